// SPDX-License-Identifier: GPL-2.0
#include "tally.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "model/cache.h"

#define LONGEST_INTERVAL_MS NVL_DAY_MS
#define NAMES_IN_A_NOTE 3

#define for_each_tallied_gpu(gpu, tally) array_for_each(gpu, (tally)->gpus, (tally)->nr_gpus)

static struct gpu_tally *obtain_gpu(struct tally *tally, const struct nvl_node *node,
				    const struct nvl_device *dev)
{
	char key[2 * NVL_TEXT_SIZE];
	struct gpu_tally *gpu;

	snprintf(key, sizeof(key), "%s\n%s", node->name, dev->name);
	gpu = nvl_map_obtain(&tally->gpu_index, key, sizeof(*gpu));
	if (!gpu->interval_ms) {
		nvl_text_set(gpu->node, node->name);
		nvl_text_set(gpu->device, dev->name);
		gpu->interval_ms = MSEC_PER_SEC;
		*array_add(tally->gpus, tally->nr_gpus) = gpu;
	}
	return gpu;
}

bool tally_select(struct tally *tally, const struct nvl_snapshot *snap,
		  const struct nvl_selection *selection)
{
	bool any = false;

	tally->narrowed = nvl_selection_active(selection);
	nvl_for_each_node(node, snap) {
		nvl_for_each_device(dev, node) {
			struct gpu_tally *gpu;

			if (dev->type != NVL_DEVICE_TYPE_GPU)
				continue;
			gpu = obtain_gpu(tally, node, dev);
			if (!nvl_selection_has_gpu(selection, node, dev)) {
				nvl_text_set(gpu->doubt,
					     nvl_selection_doubt(selection, node, dev) ?: "");
				continue;
			}
			gpu->selected = true;
			/* A silent GPU lists its last processes for ever. */
			any |= !nvl_selection_by_process(selection) ||
			       nvl_device_is_current(node, dev);
		}
	}
	return any;
}

static void add_host(struct tally *tally, const struct nvl_node *node)
{
	struct host_tally *host =
		array_find(old, tally->hosts, tally->nr_hosts, !strcmp(old->name, node->name));

	if (!host) {
		host = array_add(tally->hosts, tally->nr_hosts);
		nvl_text_set(host->name, node->name);
	}
	host->answered |= node->nr_devices || node->state == NVL_NODE_LIVE;
	if (!host->answered)
		nvl_text_set(host->reason, node->reason);
}

void tally_add(struct tally *tally, const struct nvl_snapshot *snap, s64 time_ms)
{
	tally->simulated |= nvl_snapshot_simulated(snap);
	if (!tally->total_ms)
		tally->total_ms = time_ms;
	nvl_for_each_node(node, snap) {
		s64 interval_ms =
			min(max(snap->interval_ms, node->interval_ms), LONGEST_INTERVAL_MS);

		add_host(tally, node);
		nvl_for_each_device(dev, node) {
			struct gpu_tally *gpu;

			if (dev->type != NVL_DEVICE_TYPE_GPU)
				continue;
			gpu = obtain_gpu(tally, node, dev);
			if (interval_ms > 0)
				gpu->interval_ms = interval_ms;
			tally->interval_ms = max(tally->interval_ms, gpu->interval_ms);
			gpu_tally_add(gpu, node, dev, time_ms, &tally->span);
		}
	}
}

void tally_sum_rates(struct tally *tally, s64 time_ms)
{
	s64 span_ms = min(time_ms - tally->total_ms, 2 * tally->interval_ms);

	if (span_ms < SHORTEST_RATE_MS)
		return;
	tally->total_ms = time_ms;
	for_each_path(path) {
		for_each_direction(dir) {
			double sum = NAN;

			for_each_tallied_gpu(gpu, tally)
				if ((*gpu)->selected && (*gpu)->started &&
				    !nvl_overdue(time_ms - (*gpu)->last_ms, (*gpu)->interval_ms))
					add_known(&sum, (*gpu)->paths[path].rate[dir]);
			histogram_add(&tally->total_rates[path][dir], sum, span_ms);
		}
	}
}

bool tally_reached_end(const struct tally *tally)
{
	return !array_find(gpu, tally->gpus, tally->nr_gpus,
			   (*gpu)->selected && !gpu_tally_reached_end(*gpu, &tally->span));
}

static bool was_unseen(const struct gpu_tally *gpu, const struct span *span)
{
	return !gpu->started || gpu->began_silent || gpu->silent ||
	       gpu->first_ms - span->slack_ms > span->begin_ms ||
	       gpu->last_ms + span->slack_ms < span->end_ms;
}

static bool had_restart(const struct gpu_tally *gpu, const struct span *span)
{
	for_each_path(path)
		array_for_each(entry, gpu->paths[path].links, gpu->paths[path].nr_links)
			if (entry->link.restarted)
				return true;
	return false;
}

static bool had_uneven_samples(const struct gpu_tally *gpu, const struct span *span)
{
	for_each_path(path)
		array_for_each(entry, gpu->paths[path].links, gpu->paths[path].nr_links)
			if (entry->link.uneven)
				return true;
	return false;
}

static bool was_spot_sampled(const struct gpu_tally *gpu, const struct span *span)
{
	return gpu->pcie_spot_sampled;
}

static bool counted_wire_bytes(const struct gpu_tally *gpu, const struct span *span)
{
	return gpu->counts_wire_bytes;
}

static bool lacked_counter(const struct gpu_tally *gpu, const struct span *span)
{
	static const enum nvl_path counted[] = { NVL_PATH_NVLINK, NVL_PATH_NETWORK };

	if (was_unseen(gpu, span) || had_restart(gpu, span))
		return false;
	array_for_each(path, counted, ARRAY_SIZE(counted))
		array_for_each(entry, gpu->paths[*path].links, gpu->paths[*path].nr_links)
			if (link_accuracy(&entry->link, span) >= ACCURACY_AT_LEAST)
				return true;
	return false;
}

static void note_gpus(const struct tally *tally, struct result *result,
		      bool (*test)(const struct gpu_tally *, const struct span *), const char *what)
{
	char names[NVL_SENTENCE_SIZE] = "";
	const char *reason = "";
	size_t count = 0;

	for_each_tallied_gpu(gpu, tally) {
		if (!(*gpu)->selected || !test(*gpu, &tally->span))
			continue;
		if (++count <= NAMES_IN_A_NOTE)
			nvl_text_join(names, ", ", "%s/%s", (*gpu)->node, (*gpu)->device);
		if (test == was_unseen && !*reason)
			reason = (*gpu)->reason;
	}
	if (count > NAMES_IN_A_NOTE)
		nvl_text_join(names, " and ", "%zu more", count - NAMES_IN_A_NOTE);
	if (count)
		result_note(result, "%s: %s%s%s", names, what, *reason ? ": " : "", reason);
}

static void note_hosts(const struct tally *tally, struct result *result)
{
	const struct host_tally *first = NULL;
	size_t count = 0;

	array_for_each(host, tally->hosts, tally->nr_hosts)
		if (!host->answered && !count++)
			first = host;
	if (!first)
		return;
	/* Whether it held any of the chosen GPUs is not known, so the note is all that can be said. */
	result->hosts_missing = tally->narrowed ? 0 : count;
	result_note(result, "%s%s never answered, and %s left out: %s", first->name,
		    count > 1 ? nvl_textf(" and %zu more", count - 1).text : "",
		    count > 1 ? "are" : "is", first->reason);
}

static void note_doubts(const struct tally *tally, struct result *result)
{
	const char *reason = NULL;
	size_t count = 0;

	for_each_tallied_gpu(gpu, tally)
		if (!(*gpu)->selected && (*gpu)->doubt[0] && !count++)
			reason = (*gpu)->doubt;
	if (count)
		result_note(result, "%zu more GPU%s may belong to the selection: %s", count,
			    count > 1 ? "s" : "", reason);
}

void tally_result(const struct tally *tally, bool bracketed, struct result *result)
{
	result->simulated = tally->simulated;
	result->elapsed_ms = tally->span.end_ms - tally->span.begin_ms;
	result->interval_ms = tally->interval_ms ?: NVL_UNKNOWN;
	for_each_tallied_gpu(slot, tally) {
		struct gpu_result *gpu;

		if (!(*slot)->selected)
			continue;
		gpu = result_add_gpu(result);
		nvl_text_set(gpu->node, (*slot)->node);
		nvl_text_set(gpu->device, (*slot)->device);
		nvl_text_set(gpu->uuid, (*slot)->uuid);
		nvl_text_set(gpu->model, (*slot)->model);
		gpu_tally_figures(*slot, &tally->span, tally->errors_fresh_ms, &gpu->figures);
		array_for_each(path, gpu->figures.paths, NVL_NR_PATHS)
			if (bracketed && path->accuracy == ACCURACY_EXACT)
				path->accuracy = ACCURACY_BRACKETED;
	}
	note_hosts(tally, result);
	note_gpus(tally, result, was_unseen, "not seen for the whole run");
	note_gpus(tally, result, had_restart,
		  "a counter was reset or wrapped, so the bytes of that sample are missing");
	note_gpus(tally, result, lacked_counter,
		  "a link or adapter gave no byte counter for some or all of the run");
	note_gpus(tally, result, had_uneven_samples,
		  "samples were missed or a counter jumped; p95 and peak leave that time out");
	note_gpus(
		tally, result, was_spot_sampled,
		"PCIe is seen for only 20 ms in five samples, so it is rough, and unknown for a short run");
	note_gpus(tally, result, counted_wire_bytes,
		  "NVLink's bytes are wire bytes, with headers, and so can pass its capacity");
	note_doubts(tally, result);
	result_sum(result);
	for_each_path(path)
		if (result->nr_gpus > 1)
			path_set_distribution(&result->total.paths[path], tally->total_rates[path]);
}

static void free_gpu(void *gpu)
{
	gpu_tally_clear(gpu);
	free(gpu);
}

void tally_clear(struct tally *tally)
{
	nvl_map_clear(&tally->gpu_index, free_gpu);
	free(tally->gpus);
	free(tally->hosts);
	for_each_path(path)
		for_each_direction(dir)
			histogram_clear(&tally->total_rates[path][dir]);
}
