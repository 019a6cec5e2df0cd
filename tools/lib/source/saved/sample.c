// SPDX-License-Identifier: GPL-2.0
#include "source/saved/sample.h"

#include <stdlib.h>
#include <string.h>

#include "model/fields.h"
#include "model/rates.h"

void saved_sample_init(struct saved_sample *sample)
{
	*sample = (struct saved_sample){ .time_ms = NVL_UNKNOWN, .gpus_attached = NVL_UNKNOWN };
}

void saved_sample_clear(struct saved_sample *sample)
{
	for_each_gpu(gpu, sample)
		nvl_device_clear(&gpu->dev);
	free(sample->gpus);
	free(sample->driver_version);
	free(sample->failure);
	if (sample->imex)
		free(sample->imex->all_not_ready);
	free(sample->imex);
	*sample = (struct saved_sample){ sample->file,
					 sample->number,
					 sample->name,
					 sample->host,
					 .time_ms = NVL_UNKNOWN,
					 .has_log = sample->has_log,
					 .has_messages = sample->has_messages,
					 .gpus_attached = NVL_UNKNOWN };
}

bool saved_sample_has_state(const struct saved_sample *sample)
{
	return sample->nr_gpus || sample->imex || sample->failure || sample->is_report ||
	       sample->gpus_attached != NVL_UNKNOWN;
}

size_t saved_sample_size(const struct saved_sample *sample)
{
	size_t size = 0;

	for_each_gpu(gpu, sample)
		size += 4 + gpu->dev.nr_ports + gpu->dev.nr_processes;
	return size;
}

struct saved_gpu *saved_gpu_add(struct saved_sample *sample, s64 index)
{
	struct saved_gpu *gpu;

	if (sample->nr_gpus == NVL_MAX_DEVICES || index >= NVL_MAX_DEVICES)
		return NULL;
	gpu = array_add(sample->gpus, sample->nr_gpus);
	nvl_fields_init(nvl_device_fields, &gpu->dev);
	gpu->dev.type = NVL_DEVICE_TYPE_GPU;
	gpu->dev.state = NVL_DEVICE_STATE_OK;
	gpu->index = (int)index;
	gpu->generation = NVL_UNKNOWN;
	gpu->traffic_ms = NVL_UNKNOWN;
	gpu->errors_ms = NVL_UNKNOWN;
	gpu->growth_since_ms = NVL_UNKNOWN;
	return gpu;
}

struct nvl_port *saved_gpu_port(struct saved_gpu *gpu, enum nvl_port_kind kind, s64 index)
{
	struct nvl_port *port = nvl_port_find(&gpu->dev, kind, index);

	if (port || index >= NVL_MAX_PORTS || gpu->dev.nr_ports == NVL_MAX_PORTS)
		return port;
	return nvl_port_add(&gpu->dev, kind, index);
}

struct saved_gpu *saved_gpu_at(const struct saved_sample *sample, int index)
{
	return find_gpu(gpu, sample, gpu->index == index);
}

static bool same_text(const char *a, const char *b)
{
	return *a && !strcmp(a, b);
}

static bool texts_differ(const char *a, const char *b)
{
	return *a && *b && strcmp(a, b);
}

static bool index_is_sure(const struct saved_gpu *gpu)
{
	return gpu->index >= 0 && !gpu->index_guessed;
}

/* People mask UUIDs, often all alike, so an equal one is evidence and not proof. */
static int similarity(const struct saved_gpu *a, const struct saved_gpu *b)
{
	bool same_index = a->index >= 0 && a->index == b->index;

	if (texts_differ(a->dev.uuid, b->dev.uuid) || texts_differ(a->dev.pci, b->dev.pci) ||
	    (index_is_sure(a) && index_is_sure(b) && !same_index))
		return 0;
	return 4 * same_text(a->dev.pci, b->dev.pci) + 2 * same_text(a->dev.uuid, b->dev.uuid) +
	       same_index;
}

struct saved_gpu *saved_gpu_match(const struct saved_sample *sample, const struct saved_gpu *gpu)
{
	struct saved_gpu *best = NULL;
	int best_score = 0;

	for_each_gpu(other, sample) {
		int score = similarity(other, gpu);

		if (score > best_score) {
			best = other;
			best_score = score;
		}
	}
	return best;
}

void saved_sample_number_gpus(struct saved_sample *sample)
{
	for (int index = 0; saved_gpu_at(sample, -1); index++) {
		struct saved_gpu *first = NULL;

		if (saved_gpu_at(sample, index))
			continue;
		for_each_gpu(gpu, sample)
			if (gpu->index < 0 && (!first || strcmp(gpu->dev.pci, first->dev.pci) < 0))
				first = gpu;
		if (first) {
			first->index = index;
			first->index_guessed = true;
		}
	}
}

static bool places_differ(const struct nvl_device *a, const struct nvl_device *b)
{
	return texts_differ(a->chassis_serial, b->chassis_serial) ||
	       (a->slot != NVL_UNKNOWN && b->slot != NVL_UNKNOWN && a->slot != b->slot);
}

bool saved_samples_conflict(const struct saved_sample *a, const struct saved_sample *b)
{
	bool shared = false, clash = false;

	for_each_gpu(mine, a) {
		for_each_gpu(theirs, b) {
			bool same_uuid = same_text(mine->dev.uuid, theirs->dev.uuid);

			if (places_differ(&mine->dev, &theirs->dev) ||
			    (same_uuid && texts_differ(mine->dev.model, theirs->dev.model)))
				return true;
			shared |= same_uuid;
			clash |= mine->index >= 0 && mine->index == theirs->index &&
				 (texts_differ(mine->dev.uuid, theirs->dev.uuid) ||
				  texts_differ(mine->dev.model, theirs->dev.model));
		}
	}
	return clash && !shared;
}

bool saved_samples_overlap(const struct saved_sample *a, const struct saved_sample *b)
{
	if ((a->imex && b->imex) || (a->failure && b->nr_gpus) || (b->failure && a->nr_gpus))
		return true;
	for_each_gpu(gpu, b) {
		const struct saved_gpu *known = saved_gpu_match(a, gpu);
		unsigned int repeated = known ? known->parts & gpu->parts : 0;

		/* Every nvlink command prints the same sentence for a GPU with no working link. */
		if (repeated && !gpu->dev.nr_ports && known->all_inactive == gpu->all_inactive &&
		    known->no_nvlink == gpu->no_nvlink && (gpu->all_inactive || gpu->no_nvlink))
			repeated &= ~PART_STATES;
		if (repeated)
			return true;
	}
	return false;
}

static void copy_counters(struct nvl_port *into, const struct nvl_port *from, u64 mask)
{
	nvl_for_each_counter(info)
		if (mask >> info->id & 1 && nvl_counter_known(from->counters, info->id))
			nvl_counter_set(nvl_counters_edit(&into->counters), info->id,
					from->counters->values[info->id]);
}

static void fill_port(struct nvl_port *into, const struct nvl_port *from, unsigned int parts,
		      bool traffic)
{
	if (parts & (from->kind == NVL_PORT_KIND_C2C ? PART_C2C : PART_STATES)) {
		into->state = from->state;
		into->line_rate_bytes_per_sec = from->line_rate_bytes_per_sec;
	}
	if (parts & PART_REMOTES)
		into->peer = from->peer;
	if (parts & PART_ERRORS) {
		copy_counters(into, from, ~NVL_BYTE_COUNTERS);
		into->effective_ber = from->effective_ber;
		into->symbol_ber = from->symbol_ber;
		into->raw_ber = from->raw_ber;
		nvl_counters_assign(&into->recent.growth, from->recent.growth);
		into->recent.errors_counted = from->recent.errors_counted;
	}
	into->recent.downs = max(into->recent.downs, from->recent.downs);
	if (traffic) {
		nvl_counters_drop(&into->counters, NVL_BYTE_COUNTERS);
		copy_counters(into, from, NVL_BYTE_COUNTERS);
		into->traffic_basis = from->traffic_basis;
		into->tx_bytes_per_sec = from->tx_bytes_per_sec;
		into->rx_bytes_per_sec = from->rx_bytes_per_sec;
	}
}

static void fill_links(struct saved_gpu *into, const struct saved_gpu *from, bool older)
{
	unsigned int parts = from->parts & ~into->parts;
	/* Payload is what users mean by traffic. */
	bool traffic = !find_port(port, into, port->traffic_basis) ||
		       (!older && parts & PART_PAYLOAD);

	nvl_for_each_port(port, &from->dev) {
		struct nvl_port *mine = saved_gpu_port(into, port->kind, port->index);

		if (mine)
			fill_port(mine, port, parts, traffic);
	}
	if (traffic)
		into->traffic_ms = from->traffic_ms;
	if (parts & PART_ERRORS) {
		into->errors_ms = from->errors_ms;
		into->growth_since_ms = from->growth_since_ms;
	}
	if (parts & PART_STATES) {
		into->all_inactive = from->all_inactive;
		into->no_nvlink = from->no_nvlink;
		into->before_ellipsis = from->before_ellipsis;
	}
	if (parts & PART_TOPOLOGY) {
		memcpy(into->links_to, from->links_to, sizeof(into->links_to));
		into->links_to_switches = from->links_to_switches;
	}
	into->parts |= parts;
}

static unsigned int parts_of(enum nvl_reading reading)
{
	if (reading == NVL_READING_ERROR_COUNTERS || reading == NVL_READING_BER)
		return PART_ERRORS;
	return reading == NVL_READING_TRAFFIC ? PART_PAYLOAD | PART_WIRE : PART_QUERY;
}

/* A later output of the same kind ends a gap. */
static void fill_gaps(struct saved_gpu *into, const struct saved_gpu *from, bool older)
{
	array_for_each(gap, from->dev.gaps, from->dev.nr_gaps)
		if (!older || !(into->parts & parts_of(gap->reading)))
			nvl_gap_add(&into->dev, gap->reading, gap->cause, gap->covered, "%s",
				    gap->reason);
}

static void fill_gpu(struct saved_gpu *into, const struct saved_gpu *from, bool older)
{
	struct nvl_device known = from->dev;
	bool outdated = older && !(from->parts & ~into->parts);

	if (into->index < 0 || (into->index_guessed && index_is_sure(from))) {
		into->index = from->index;
		into->index_guessed = from->index_guessed;
	}
	if (into->generation == NVL_UNKNOWN)
		into->generation = from->generation;
	if (into->dev.state == NVL_DEVICE_STATE_OK && !outdated)
		into->dev.state = from->dev.state;
	if (outdated)
		known.reason[0] = '\0';
	/* A fabric that is registering anew has no clique, and must not get its old one. */
	if (into->dev.fabric.state)
		known.fabric = into->dev.fabric;
	if (!older && known.recovery_action[0] && !strcmp(into->dev.recovery_action, "none"))
		nvl_text_set(into->dev.recovery_action, known.recovery_action);
	nvl_device_fill(&into->dev, &known);
	if (!older || !(into->parts & PART_QUERY)) {
		into->dev.saved.remap_pending |= known.saved.remap_pending;
		into->dev.saved.remap_failed |= known.saved.remap_failed;
	}
	fill_gaps(into, from, older);
	if (!(into->parts & PART_QUERY) && !into->dev.nr_processes) {
		into->dev.processes = array_dup(known.processes, known.nr_processes);
		into->dev.nr_processes = known.nr_processes;
	}
	fill_links(into, from, older);
}

/* Whether another GPU stands in @gpu's place, as after a replacement. */
static bool is_replaced(const struct saved_sample *sample, const struct saved_gpu *gpu)
{
	return find_gpu(other, sample,
			same_text(other->dev.pci, gpu->dev.pci) ||
				(gpu->index >= 0 && other->index == gpu->index));
}

void saved_sample_fill(struct saved_sample *into, const struct saved_sample *from, bool older)
{
	for_each_gpu(gpu, from) {
		struct saved_gpu *mine = saved_gpu_match(into, gpu);
		bool added = !mine && !(older && is_replaced(into, gpu));

		if (added)
			mine = saved_gpu_add(into, -1);
		if (mine)
			fill_gpu(mine, gpu, older && !added);
	}
	if (into->time_ms == NVL_UNKNOWN && !older)
		into->time_ms = from->time_ms;
	if (into->gpus_attached == NVL_UNKNOWN)
		into->gpus_attached = from->gpus_attached;
	if (!into->driver_version && from->driver_version)
		into->driver_version = xstrdup(from->driver_version);
	if (!into->failure && from->failure && !(older && into->nr_gpus))
		into->failure = xstrdup(from->failure);
	if (!into->imex && from->imex) {
		into->imex = xzalloc(sizeof(*into->imex));
		*into->imex = nvl_imex_copy(from->imex);
	}
	into->states_asked |= from->states_asked;
	into->is_report |= from->is_report && !older;
}
