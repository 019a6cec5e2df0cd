// SPDX-License-Identifier: GPL-2.0
/* Compares a device's sample with the last one: changes of state, error growth and mean rates. */
#include <string.h>

#include "journal/journal.h"
#include "model/driver.h"
#include "model/rates.h"

#define SMOOTHING_MS 10000.0

static struct nvl_entry *state_change(const struct nvl_journal *journal, enum nvl_event_kind kind,
				      const struct nvl_device *dev, const struct nvl_names *names,
				      unsigned int from, unsigned int to)
{
	struct nvl_entry *entry = nvl_entry_new(journal, kind, dev, journal->clock_ms);

	nvl_text_set(entry->event.from, nvl_name(names, from));
	nvl_text_set(entry->event.to, nvl_name(names, to));
	return entry;
}

static void track_state(struct nvl_journal *journal, const struct nvl_device *dev,
			struct nvl_link_record *link, const struct nvl_port *port)
{
	bool worked = link->state == NVL_PORT_STATE_UP || link->state == NVL_PORT_STATE_SLEEP;
	bool works = nvl_port_working(port);
	struct nvl_entry *entry;

	/* Links sleep and wake many times a second, which would drown every other event. */
	if (!port->state || !link->state || link->state == port->state || (worked && works))
		return;

	entry = state_change(journal, NVL_EVENT_PORT_STATE, dev, &nvl_port_states, link->state,
			     port->state);
	nvl_text_set(entry->event.port, nvl_port_name(port).text);
	nvl_journal_append(journal, entry);
	link->version = nvl_journal_change(journal, true);
	if (worked != works) {
		link->changed_ms = journal->clock_ms;
		link->rate_samples = 0;
	}
	if (worked && port->state != NVL_PORT_STATE_UNUSED)
		nvl_journal_add_growth(journal, link, journal->clock_ms, NVL_GROWTH_DOWNS, 1);
}

/* For how long the samples of @dev may repeat the error counters of an earlier one. */
static s64 repeat_ms(const struct nvl_journal *journal, const struct nvl_device *dev)
{
	if (dev->source != NVL_DATA_SOURCE_NVML)
		return 0;
	return (nvl_samples_per_status(journal->interval_ms) - 1) * journal->interval_ms;
}

/* A rate runs from the reading before, so that a gap between readings does not look like a burst. */
static void track_peak(const struct nvl_journal *journal, const struct nvl_device_record *record,
		       const struct nvl_device *dev, struct nvl_link_record *link, u64 errors)
{
	s64 read_ms = journal->clock_ms - max(dev->age_ms, 0LL);
	bool first = link->counted_ms == NVL_NEVER;

	if (!first)
		nvl_link_count_errors(link, link->counted_ms, read_ms, errors);
	else if (record->last_ms != NVL_NEVER)
		nvl_link_count_errors(link, record->last_ms - repeat_ms(journal, dev), read_ms,
				      errors);
	if (first || errors)
		link->counted_ms = read_ms;
	else
		link->counted_ms = max(link->counted_ms, read_ms - repeat_ms(journal, dev));
}

/* Returns how many of the link's own errors are new. */
static u64 track_growth(struct nvl_journal *journal, struct nvl_link_record *link,
			const struct nvl_port *port)
{
	u64 both = link->counters.present & port->counters->present, errors = 0;

	nvl_for_each_counter(info) {
		u64 before = link->counters.values[info->id],
		    now = port->counters->values[info->id];

		if (now <= before || info->class != NVL_COUNTER_ERROR || !(both >> info->id & 1))
			continue;
		nvl_journal_add_growth(journal, link, journal->clock_ms, info->id, now - before);
		if (nvl_link_error_counters >> info->id & 1)
			errors += now - before;
	}
	return errors;
}

static void track_rates(struct nvl_link_record *link, const struct nvl_port *port, double weight)
{
	if (isnan(port->tx_bytes_per_sec) || isnan(port->rx_bytes_per_sec))
		return;
	/* A plain mean at first, so that the first sample does not outweigh the rest. */
	link->rate_samples = min(link->rate_samples + 1, 1000U);
	weight = fmax(weight, 1.0 / link->rate_samples);
	link->tx += weight * (port->tx_bytes_per_sec - link->tx);
	link->rx += weight * (port->rx_bytes_per_sec - link->rx);
}

static void track_sample(struct nvl_journal *journal, struct nvl_device_record *record,
			 const struct nvl_device *dev)
{
	bool repeated = dev->sample_ns != NVL_UNKNOWN && dev->sample_ns == record->sample_ns;
	double weight =
		1 - exp(((double)record->last_ms - (double)journal->clock_ms) / SMOOTHING_MS);

	if (record->fabric_state && dev->fabric.state && dev->fabric.state != record->fabric_state)
		nvl_journal_append(journal, state_change(journal, NVL_EVENT_FABRIC_STATE, dev,
							 &nvl_fabric_states, record->fabric_state,
							 dev->fabric.state));
	nvl_for_each_port(port, dev) {
		struct nvl_link_record *link = nvl_record_link(record, port->kind, port->index);
		u64 errors;

		track_state(journal, dev, link, port);
		errors = track_growth(journal, link, port);
		if (port->counters->present & nvl_link_error_counters)
			track_peak(journal, record, dev, link, errors);
		if (!repeated)
			track_rates(link, port, weight);
	}
}

/* What changed while the daemon was stopped for longer than the window cannot be dated in it. */
static void forget_if_outdated(const struct nvl_journal *journal, struct nvl_device_record *record)
{
	if (!record->restored || record->last_ms == NVL_NEVER ||
	    journal->clock_ms - record->last_ms <= NVL_HISTORY_MS)
		return;
	record->watched_ms = NVL_NEVER;
	array_for_each(link, record->links, record->nr_links) {
		link->counters.present = 0;
		link->state = NVL_PORT_STATE_UNKNOWN;
	}
}

static void remember_link(struct nvl_journal *journal, struct nvl_link_record *link,
			  const struct nvl_port *port)
{
	u64 present = port->counters->present;

	if (present & ~link->counters.present || (port->state && !link->state))
		link->version = nvl_journal_change(journal, true);
	link->state = port->state ?: link->state;
	link->traffic_basis = port->traffic_basis;
	link->counters.present |= present;
	for (; present; present &= present - 1) {
		unsigned int id = __builtin_ctzll(present);

		link->moved |= link->counters.values[id] != port->counters->values[id];
		link->counters.values[id] = port->counters->values[id];
	}
}

static void remember_registration(const struct nvl_journal *journal,
				  struct nvl_device_record *record, enum nvl_fabric_state state)
{
	if (!state)
		return;
	record->fabric_state = state;
	if (state != NVL_FABRIC_STATE_NOT_STARTED && state != NVL_FABRIC_STATE_IN_PROGRESS)
		record->registering_ms = NVL_NEVER;
	else if (record->registering_ms == NVL_NEVER)
		record->registering_ms = journal->clock_ms;
}

static void remember_sample(struct nvl_journal *journal, struct nvl_device_record *record,
			    const struct nvl_device *dev)
{
	nvl_for_each_port(port, dev)
		remember_link(journal, nvl_record_link(record, port->kind, port->index), port);
	if (dev->recovery_action[0] && strcmp(record->recovery_action, dev->recovery_action)) {
		nvl_text_set(record->recovery_action, dev->recovery_action);
		nvl_journal_change(journal, true);
	}
	if (record->first_ms == NVL_NEVER)
		record->first_ms = journal->clock_ms;
	if (record->watched_ms == NVL_NEVER)
		record->watched_ms = journal->clock_ms;
	record->last_ms = journal->clock_ms;
	record->position = nvl_position_of(dev);
	remember_registration(journal, record, dev->fabric.state);
	nvl_journal_remember_slowdown(journal, record, dev);
	record->energy_millijoules = dev->energy_millijoules ?: record->energy_millijoules;
	record->source = dev->source;
	record->sample_ns = dev->sample_ns;
	record->epoch = dev->epoch;
	record->session = dev->session;
	record->comparable = true;
	record->interrupted = record->was_lost = record->restored = false;
}

static void remember(struct nvl_journal *journal, struct nvl_device_record *record,
		     const struct nvl_device *dev)
{
	nvl_text_set(record->name, dev->name);
	if (dev->uuid[0])
		nvl_text_set(record->uuid, dev->uuid);
	if (!record->position.pci[0])
		nvl_text_set(record->position.pci, dev->pci);
	record->state = dev->state;
	record->listed_ms = journal->clock_ms;
	record->was_lost |= dev->state == NVL_DEVICE_STATE_LOST;
	record->interrupted |= record->was_lost || dev->state == NVL_DEVICE_STATE_RELEASED;
	if (nvl_device_reporting(dev))
		remember_sample(journal, record, dev);
}

static struct nvl_device_record *record_of(struct nvl_journal *journal,
					   const struct nvl_device *dev)
{
	return nvl_journal_find_device(journal, dev) ?: nvl_journal_add_device(journal);
}

struct nvl_device_record *nvl_journal_remember(struct nvl_journal *journal,
					       const struct nvl_device *dev)
{
	struct nvl_device_record *record = record_of(journal, dev);

	remember(journal, record, dev);
	return record;
}

void nvl_journal_track(struct nvl_journal *journal, const struct nvl_device *dev)
{
	struct nvl_device_record *record = record_of(journal, dev);

	if (record->state && dev->state != record->state)
		nvl_journal_append(journal,
				   state_change(journal, NVL_EVENT_DEVICE_STATE, dev,
						&nvl_device_states, record->state, dev->state));
	if (nvl_device_reporting(dev)) {
		u64 version = journal->version;

		forget_if_outdated(journal, record);
		track_sample(journal, record, dev);
		nvl_journal_watch(journal, record, dev, journal->version != version);
	}
	remember(journal, record, dev);
}
