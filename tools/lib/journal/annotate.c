// SPDX-License-Identifier: GPL-2.0
/* Derives a snapshot's events and each port's "recent" from the journal. */
#include <string.h>

#include "journal/journal.h"
#include "model/node.h"
#include "model/tracked.h"

static void annotate_port(const struct nvl_journal *journal, const struct nvl_link_record *link,
			  struct nvl_port *port, s64 window_ms)
{
	struct nvl_recent *recent = &port->recent;

	array_for_each(growth, link->growth, link->nr_growth) {
		s64 age_ms = nvl_journal_age(journal, growth->last_ms);

		if (age_ms > window_ms)
			continue;
		if (growth->id == NVL_GROWTH_DOWNS) {
			recent->downs = max(recent->downs, 0LL) + growth->count;
			continue;
		}
		nvl_counter_set(nvl_counters_edit(&recent->growth), growth->id,
				recent->growth->values[growth->id] + growth->count);
		if (recent->error_age_ms == NVL_UNKNOWN || age_ms < recent->error_age_ms)
			recent->error_age_ms = age_ms;
	}
	nvl_link_find_peak(journal, link, window_ms, recent);
	if (link->changed_ms != NVL_NEVER)
		recent->state_age_ms = nvl_journal_age(journal, link->changed_ms);
	if (link->rate_samples && !isnan(port->tx_bytes_per_sec)) {
		recent->tx_bytes_per_sec = link->tx;
		recent->rx_bytes_per_sec = link->rx;
	}
}

void nvl_journal_narrow_port(const struct nvl_journal *journal, const struct nvl_device *dev,
			     struct nvl_port *port, s64 window_ms)
{
	const struct nvl_device_record *record = nvl_journal_find_device(journal, dev);
	const struct nvl_link_record *link =
		record ? nvl_record_find_link(record, port->kind, port->index) : NULL;
	struct nvl_recent *recent = &port->recent;

	if (!link)
		return;
	nvl_counters_clear(&recent->growth);
	recent->downs = recent->error_age_ms = recent->peak_age_ms = NVL_UNKNOWN;
	recent->peak_errors_per_sec = NAN;
	annotate_port(journal, link, port, window_ms);
	/* A peak that closely follows a higher one is not read back after a restart. */
	if (recent->growth->present && isnan(recent->peak_errors_per_sec))
		nvl_link_find_peak(journal, link, window_ms + NVL_PEAK_SPACING_MS, recent);
}

static void annotate_device(const struct nvl_journal *journal, struct nvl_device *dev,
			    s64 window_ms)
{
	const struct nvl_device_record *record = nvl_journal_find_device(journal, dev);
	const s64 *xids = dev->pci[0] ? nvl_map_get(&journal->xids, dev->pci) : NULL;
	u64 errors = 0;

	if (!record)
		return;
	if (xids)
		dev->xids = max(dev->xids, *xids);
	if (record->registering_ms != NVL_NEVER && dev->fabric.state)
		dev->fabric.state_age_ms = max(dev->fabric.state_age_ms,
					       nvl_journal_age(journal, record->registering_ms));
	nvl_journal_annotate_slowdown(journal, record, dev, window_ms);
	dev->window_ms = record->watched_ms == NVL_NEVER ?
				 0 :
				 min(nvl_journal_age(journal, record->watched_ms), window_ms);
	nvl_for_each_counter(info)
		errors |= (u64)(info->class == NVL_COUNTER_ERROR) << info->id;
	nvl_for_each_port(port, dev) {
		const struct nvl_link_record *link =
			nvl_record_find_link(record, port->kind, port->index);

		if (!link)
			continue;
		port->recent.errors_counted = link->counters.present & port->counters->present &
					      errors;
		annotate_port(journal, link, port, window_ms);
	}
}

/* Names can shift at a reboot. An event must not point at a GPU that has only taken its name. */
static void rename_device(const struct nvl_node *node, struct nvl_event *event)
{
	const struct nvl_device *dev =
		nvl_node_find_device(other, node, event->uuid[0] && !strcmp(other->uuid, event->uuid)) ?:
			nvl_device_find_pci(node, event->pci);
	const struct nvl_device *namesake = nvl_device_find(node, event->device);

	/* A GPU that is lost from the start has neither a UUID nor an address to differ by. */
	if (dev)
		nvl_text_set(event->device, dev->name);
	else if (namesake && event->pci[0] &&
		 (namesake->pci[0] || (namesake->uuid[0] && event->uuid[0])))
		event->device[0] = '\0';
}

static bool follows_open_fault(const struct nvl_journal *journal, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (journal->entries[i]->open &&
		    nvl_events_same_device(&journal->entries[i]->event,
					   &journal->entries[index]->event))
			return true;
	return false;
}

static void add_event(const struct nvl_journal *journal, size_t index, struct nvl_node *node,
		      s64 window_ms)
{
	const struct nvl_entry *entry = journal->entries[index];
	s64 age_ms = nvl_journal_age(journal, entry->clock_ms);
	/* A short window must hide neither a message nor what cleared it. */
	bool windowed = entry->rank == NVL_RANK_CHANGE && !entry->event.text[0];
	struct nvl_event *event;

	if (entry->event.seq == NVL_UNKNOWN || node->nr_events == NVL_MAX_EVENTS ||
	    (!entry->lasting && age_ms > (windowed ? window_ms : NVL_HISTORY_MS)))
		return;
	event = nvl_event_add(node, entry->event.kind);
	*event = entry->event;
	event->age_ms = age_ms;
	rename_device(node, event);

	/* Release 0.1 takes this event for a reset of the GPU that it names, and would pass it. */
	if (event->kind == NVL_EVENT_COUNTER_RESET && follows_open_fault(journal, index)) {
		nvl_text_setf(event->text, "of %s, which was not reset", event->device);
		event->device[0] = event->pci[0] = '\0';
	}
}

void nvl_journal_annotate(const struct nvl_journal *journal, struct nvl_node *node, s64 window_ms)
{
	nvl_for_each_device(dev, node)
		if (!nvl_device_tracked_elsewhere(dev))
			annotate_device(journal, dev, window_ms);
	for (size_t i = 0; i < journal->nr_entries; i++)
		add_event(journal, i, node, window_ms);
	nvl_events_sort(node);
}
