// SPDX-License-Identifier: GPL-2.0
/* The journal's list of events: what enters it, in which order, and what leaves it. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "catalog/xid.h"
#include "journal/journal.h"
#include "model/fields.h"

/* NVML's event and the log's line for one Xid are noticed this close together. */
#define SAME_EVENT_MS (10 * MSEC_PER_SEC)
/* A fault that a reset has cleared still explains the errors that it caused on other hosts. */
#define CLEARED_FAULT_MS (7 * 24 * NVL_HISTORY_MS)
/* Bounds the memory used while the file cannot be written. */
#define MAX_REMOVALS (4 * NVL_MAX_EVENTS)

struct nvl_entry *nvl_entry_from_event(const struct nvl_event *event, s64 clock_ms)
{
	struct nvl_entry *entry = xzalloc(sizeof(*entry));

	entry->event = *event;
	entry->event.seq = entry->event.age_ms = NVL_UNKNOWN;
	entry->position.slot = entry->position.module_id = NVL_UNKNOWN;
	entry->clock_ms = clock_ms;
	entry->source_time_ms = event->time_ms;
	return entry;
}

static void name_device(struct nvl_entry *entry, const struct nvl_device *dev)
{
	nvl_text_set(entry->event.device, dev->name);
	if (dev->pci[0])
		nvl_text_set(entry->event.pci, dev->pci);
	entry->position = nvl_position_of(dev);
}

struct nvl_entry *nvl_entry_new(const struct nvl_journal *journal, enum nvl_event_kind kind,
				const struct nvl_device *dev, s64 clock_ms)
{
	struct nvl_event event = {};
	struct nvl_entry *entry;

	nvl_fields_init(nvl_event_fields, &event);
	event.kind = kind;
	event.time_ms = nvl_journal_wall_ms(journal, clock_ms);
	entry = nvl_entry_from_event(&event, clock_ms);
	if (dev) {
		name_device(entry, dev);
		nvl_text_set(entry->event.uuid, dev->uuid);
	}
	return entry;
}

bool nvl_events_same_device(const struct nvl_event *a, const struct nvl_event *b)
{
	return a->pci[0] && b->pci[0] ? !strcmp(a->pci, b->pci) : !strcmp(a->device, b->device);
}

bool nvl_device_asks_for_reset(const char *recovery_action)
{
	return nvl_text_is(recovery_action, "reset", "drain-and-reset", "bus-reset", "reboot",
			   "system-reboot");
}

static bool resets_host(const struct nvl_event *event)
{
	return event->kind == NVL_EVENT_REBOOT || event->kind == NVL_EVENT_DRIVER_RELOAD;
}

static bool resets_gpu(const struct nvl_event *event)
{
	return event->kind == NVL_EVENT_GPU_RESET || event->kind == NVL_EVENT_GPU_REPLACED;
}

static void classify(struct nvl_entry *entry)
{
	const struct nvl_event *event = &entry->event;
	struct nvl_xid xid = {};
	struct nvl_long_text key;

	if (!nvl_event_is_message(event))
		entry->rank = resets_host(event) || resets_gpu(event) ? NVL_RANK_RECOVERY :
									NVL_RANK_CHANGE;
	else if (!nvl_xid_decode(&xid, event->kind, event->code, nvl_event_text(event)))
		entry->rank = NVL_RANK_UNRELATED;
	else if (xid.class == NVL_XID_RECOVERED)
		entry->rank = NVL_RANK_RECOVERY;
	else if (xid.routine || xid.class == NVL_XID_APPLICATION ||
		 xid.class == NVL_XID_UNRECOGNIZED)
		entry->rank = NVL_RANK_MINOR;
	else
		entry->rank = xid.severity == NVL_VERDICT_FAIL ? NVL_RANK_FAULT : NVL_RANK_WARNING;
	entry->needs_reboot = xid.needs_reboot;

	/* The link that a secondary error names is arbitrary. */
	key = nvl_textf("%d %d %d %lld %u %.64s %.32s %.64s", event->kind, entry->rank, xid.class,
			event->code, xid.id, event->pci[0] ? event->pci : event->device,
			xid.class == NVL_XID_SECONDARY ? "" : event->port, event->to);
	entry->group = nvl_klog_hash(0, key.text, strlen(key.text));
}

static void count_in_group(struct nvl_journal *journal, struct nvl_entry *entry, int change)
{
	entry->group_size = 1;
	for (size_t i = 0; i < journal->nr_entries; i++) {
		struct nvl_entry *other = journal->entries[i];

		if (other != entry && other->group == entry->group) {
			other->group_size += change;
			entry->group_size++;
		}
	}
}

static bool is_recent(const struct nvl_journal *journal, const struct nvl_entry *entry)
{
	return journal->clock_ms - entry->clock_ms <= NVL_HISTORY_MS;
}

static void remove_entry(struct nvl_journal *journal, size_t index)
{
	struct nvl_entry *entry = journal->entries[index];
	s64 seq = entry->event.seq;

	if (seq != NVL_UNKNOWN && seq <= journal->saved_seq && journal->nr_removals < MAX_REMOVALS)
		*array_add(journal->removals, journal->nr_removals) =
			(struct nvl_removal){ seq, is_recent(journal, entry) };
	count_in_group(journal, entry, -1);
	free(entry);
	for (journal->nr_entries--; index < journal->nr_entries; index++)
		journal->entries[index] = journal->entries[index + 1];
}

/* A flood must not push out the one line that names its cause, or the reset that ended it. */
static size_t eviction_candidate(const struct nvl_journal *journal)
{
	struct nvl_entry *const *entries = journal->entries;
	size_t lowest = 0, largest = 0;

	for (size_t i = 0; i < journal->nr_entries; i++) {
		if (entries[i]->rank == NVL_RANK_UNRELATED ||
		    (entries[i]->rank == NVL_RANK_FAULT && entries[i]->lasting &&
		     !entries[i]->open && !is_recent(journal, entries[i])))
			return i;
		if (entries[i]->rank < entries[lowest]->rank)
			lowest = i;
		if (entries[i]->group_size > entries[largest]->group_size)
			largest = i;
	}
	/* The first and the last of a group stay. */
	for (size_t i = largest + 1; entries[largest]->group_size > 2 && i < journal->nr_entries;
	     i++)
		if (entries[i]->group == entries[largest]->group)
			return i;
	return lowest;
}

void nvl_journal_append(struct nvl_journal *journal, struct nvl_entry *entry)
{
	classify(entry);
	count_in_group(journal, entry, 1);
	journal->entries[journal->nr_entries++] = entry;
	if (journal->nr_entries > NVL_MAX_EVENTS)
		remove_entry(journal, eviction_candidate(journal));
}

void nvl_journal_renumber_after(struct nvl_journal *journal, const struct nvl_entry *reset)
{
	for (size_t i = 0; i < journal->nr_entries;) {
		struct nvl_entry *entry = journal->entries[i];

		if (!nvl_event_is_message(&entry->event) || entry->event.seq == NVL_UNKNOWN ||
		    entry->clock_ms <= reset->clock_ms ||
		    (resets_gpu(&reset->event) && (entry->event.pci[0] || entry->event.device[0]) &&
		     !nvl_events_same_device(&reset->event, &entry->event))) {
			i++;
			continue;
		}
		entry = array_dup(entry, 1);
		entry->event.seq = NVL_UNKNOWN;
		remove_entry(journal, i);
		nvl_journal_append(journal, entry);
	}
}

static bool same_message(const struct nvl_event *a, const struct nvl_event *b)
{
	return a->kind == b->kind && a->code == b->code && nvl_events_same_device(a, b);
}

static bool is_from_source(const struct nvl_entry *entry, const struct nvl_event *event)
{
	return entry->reporters & NVL_REPORTER_SOURCE && same_message(&entry->event, event) &&
	       (!event->text[0] || !strcmp(entry->event.text, event->text));
}

struct nvl_entry *nvl_journal_find_reported(const struct nvl_journal *journal,
					    const struct nvl_event *event)
{
	for (size_t i = 0; i < journal->nr_entries; i++)
		if (journal->entries[i]->source_time_ms == event->time_ms &&
		    is_from_source(journal->entries[i], event))
			return journal->entries[i];
	return NULL;
}

void nvl_journal_supersede(struct nvl_journal *journal, const struct nvl_event *event)
{
	for (size_t i = journal->nr_entries; i--;)
		if (is_from_source(journal->entries[i], event))
			remove_entry(journal, i);
}

/* Whether @later surely ends @fault. The rules decide the verdict; this decides what they see. */
static bool clears(const struct nvl_entry *later, const struct nvl_entry *fault)
{
	const struct nvl_event *event = &later->event;

	if (later->rank != NVL_RANK_RECOVERY)
		return false;
	/* The service has started again. */
	if (nvl_event_is_from_service(event))
		return event->kind == fault->event.kind && !fault->needs_reboot;
	if (!resets_host(event) && !nvl_events_same_device(event, &fault->event))
		return false;
	/* The driver has withdrawn its own request. */
	if (nvl_event_is_message(event))
		return event->kind == fault->event.kind && event->code == fault->event.code;
	return !fault->needs_reboot || event->kind == NVL_EVENT_REBOOT ||
	       event->kind == NVL_EVENT_GPU_REPLACED;
}

static struct nvl_entry *find_other_report(const struct nvl_journal *journal,
					   const struct nvl_entry *entry)
{
	const char *text = entry->event.text;
	struct nvl_entry *found = NULL;
	bool cleared = false;

	for (size_t i = journal->nr_entries; i--;) {
		struct nvl_entry *other = journal->entries[i];
		bool near = !cleared && llabs(other->clock_ms - entry->clock_ms) <= SAME_EVENT_MS;

		cleared |= other->clock_ms <= entry->clock_ms && clears(other, entry);
		if (other->reporters & entry->reporters ||
		    !same_message(&other->event, &entry->event))
			continue;
		if (text[0] && other->event.text[0] ?
			    !strcmp(text, other->event.text) &&
				    (near || (entry->undated && !cleared)) :
			    near)
			found = other;
	}
	return found;
}

void nvl_journal_add_message(struct nvl_journal *journal, struct nvl_entry *entry)
{
	struct nvl_entry *first = find_other_report(journal, entry);

	if (!first) {
		if (nvl_entry_is_xid(entry))
			++*(s64 *)nvl_map_obtain(&journal->xids, entry->event.pci, sizeof(s64));
		nvl_journal_append(journal, entry);
		return;
	}
	first->reporters |= entry->reporters;
	first->version = nvl_journal_change(journal, true);
	if (entry->reporters & NVL_REPORTER_SOURCE)
		first->source_time_ms = entry->source_time_ms;
	if (entry->reporters & NVL_REPORTER_LOG)
		first->log_position = entry->log_position;
	if (entry->event.text[0] && !first->event.text[0]) {
		nvl_event_set_text(&first->event, nvl_event_text(&entry->event));
		nvl_text_set(first->event.port, entry->event.port);
		count_in_group(journal, first, -1);
		classify(first);
		count_in_group(journal, first, 1);
	}
	free(entry);
}

static const struct nvl_device *device_of(const struct nvl_node *node,
					  const struct nvl_event *event)
{
	return event->pci[0] ? nvl_device_find_pci(node, event->pci) :
			       nvl_device_find(node, event->device);
}

/* A message from before the first sample gets no UUID: the GPU may have been reset or replaced. */
static void attribute_message(const struct nvl_journal *journal, const struct nvl_node *node,
			      struct nvl_entry *entry)
{
	const struct nvl_device *dev = device_of(node, &entry->event);
	const struct nvl_device_record *record = dev ? nvl_journal_find_device(journal, dev) : NULL;

	if (dev)
		name_device(entry, dev);
	if (record && record->first_ms != NVL_NEVER && record->first_ms <= entry->clock_ms &&
	    !entry->event.uuid[0])
		nvl_text_set(entry->event.uuid, record->uuid);
}

static void number_new_entries(struct nvl_journal *journal, const struct nvl_node *node)
{
	struct nvl_entry **entries = journal->entries;
	size_t first = journal->nr_entries;

	while (first && entries[first - 1]->event.seq == NVL_UNKNOWN)
		first--;
	/* By insertion, because entries of one moment must keep their order. */
	for (size_t i = first + 1; i < journal->nr_entries; i++) {
		struct nvl_entry *entry = entries[i];
		size_t place = i;

		for (; place > first && entries[place - 1]->clock_ms > entry->clock_ms; place--)
			entries[place] = entries[place - 1];
		entries[place] = entry;
	}
	for (size_t i = first; i < journal->nr_entries; i++) {
		if (nvl_event_is_message(&entries[i]->event))
			attribute_message(journal, node, entries[i]);
		entries[i]->event.seq = ++journal->last_seq;
		entries[i]->version = nvl_journal_change(journal, true);
	}
}

static bool is_cleared(const struct nvl_journal *journal, size_t index)
{
	for (size_t i = index + 1; i < journal->nr_entries; i++)
		if (clears(journal->entries[i], journal->entries[index]))
			return true;
	return false;
}

static bool message_lasts(const struct nvl_journal *journal, const struct nvl_node *node,
			  const struct nvl_entry *entry)
{
	const struct nvl_device *dev;

	if (entry->rank == NVL_RANK_FAULT && !entry->open)
		return journal->clock_ms - entry->clock_ms <= CLEARED_FAULT_MS;
	dev = device_of(node, &entry->event);
	if (dev && nvl_device_asks_for_reset(dev->recovery_action))
		return true;
	/* With no UUID it came before sampling began, and a reset may have gone unseen. */
	return entry->open && (journal->partial || entry->event.uuid[0] || !dev || !dev->uuid[0]);
}

static void expire(struct nvl_journal *journal, const struct nvl_node *node)
{
	bool any_lasting = false;

	for (size_t i = 0; i < journal->nr_entries;) {
		struct nvl_entry *entry = journal->entries[i];

		entry->open = entry->rank == NVL_RANK_FAULT && !is_cleared(journal, i);
		if (entry->rank == NVL_RANK_FAULT || entry->rank == NVL_RANK_WARNING)
			entry->lasting = message_lasts(journal, node, entry);
		else /* A reset must stay as long as any message that it may have cleared. */
			entry->lasting = entry->rank == NVL_RANK_RECOVERY && any_lasting;
		any_lasting |= entry->lasting;

		if (entry->lasting || is_recent(journal, entry))
			i++;
		else
			remove_entry(journal, i);
	}
}

void nvl_journal_commit(struct nvl_journal *journal, const struct nvl_node *node)
{
	number_new_entries(journal, node);
	expire(journal, node);
}
