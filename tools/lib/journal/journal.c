// SPDX-License-Identifier: GPL-2.0
/* The journal's clock, and its records of devices and links. */
#include "journal/journal.h"

#include <stdlib.h>
#include <string.h>

/* Growth within this long is one entry, which bounds what a failing link can cost. */
#define BUCKET_MS 10000
/* Growth after this long a pause is news, and is saved at once. */
#define QUIET_MS 60000
/* The wall clock has been set if it moves by this much against the monotonic clock. */
#define CLOCK_STEP_MS 2000

static void free_links(struct nvl_device_record *record)
{
	array_for_each(link, record->links, record->nr_links) {
		free(link->growth);
		free(link->peaks);
	}
	free(record->links);
}

void nvl_journal_clear(struct nvl_journal *journal)
{
	for (size_t i = 0; i < journal->nr_entries; i++)
		free(journal->entries[i]);
	array_for_each(record, journal->devices, journal->nr_devices)
		free_links(record);
	nvl_map_clear(&journal->xids, free);
	free(journal->devices);
	free(journal->boots);
	free(journal->removals);
	*journal = (struct nvl_journal){};
}

void nvl_journal_free(struct nvl_journal *journal)
{
	if (journal)
		nvl_journal_clear(journal);
	free(journal);
}

u64 nvl_journal_change(struct nvl_journal *journal, bool urgent)
{
	journal->version++;
	if (urgent)
		journal->urgent_version = journal->version;
	return journal->version;
}

void nvl_journal_advance(struct nvl_journal *journal, s64 clock_ms, s64 time_ms)
{
	struct nvl_boot *boot;

	if (!journal->nr_boots) {
		array_add(journal->boots, journal->nr_boots)->time_ms = time_ms - clock_ms;
		journal->clock_ms = clock_ms;
	}
	journal->previous_ms = journal->clock_ms;
	journal->clock_ms = clock_ms;
	journal->time_ms = time_ms;

	boot = &journal->boots[journal->nr_boots - 1];
	if (llabs(time_ms - clock_ms - boot->time_ms) > CLOCK_STEP_MS) {
		boot->time_ms = time_ms - clock_ms;
		nvl_journal_change(journal, false);
	}
}

/*
 * Only the wall clock knows how long the host was off. It is read anew for each sample, so ages
 * come right when the clock does. Where the clocks of several boots disagree, the least downtime
 * counts, which errs towards showing evidence.
 */
static s64 downtime_since(const struct nvl_journal *journal, s64 clock_ms)
{
	s64 downtime_ms = 0;

	for (size_t i = 0; i < journal->nr_boots && clock_ms < 0; i++) {
		const struct nvl_boot *boot = &journal->boots[i];
		s64 off_ms = journal->boots[journal->nr_boots - 1].time_ms -
			     (boot->time_ms - boot->clock_ms);

		if (i && boot->clock_ms > clock_ms)
			break;
		downtime_ms = i ? min(downtime_ms, off_ms) : off_ms;
	}
	return max(downtime_ms, 0LL);
}

s64 nvl_journal_age(const struct nvl_journal *journal, s64 clock_ms)
{
	return max(journal->clock_ms - clock_ms, 0LL) + downtime_since(journal, clock_ms);
}

s64 nvl_journal_wall_ms(const struct nvl_journal *journal, s64 clock_ms)
{
	if (journal->time_ms == NVL_UNKNOWN)
		return NVL_UNKNOWN;
	return max(journal->time_ms - nvl_journal_age(journal, clock_ms), 0LL);
}

struct nvl_position nvl_position_of(const struct nvl_device *dev)
{
	struct nvl_position position = { .slot = dev->slot, .module_id = dev->module_id };

	nvl_text_set(position.pci, dev->pci);
	nvl_text_set(position.chassis_serial, dev->chassis_serial);
	return position;
}

/* A GPU that is lost from the start has no UUID yet. Names shift when a GPU is missing at boot. */
static bool is_same_device(const struct nvl_device_record *record, const struct nvl_device *dev)
{
	if (record->uuid[0] && dev->uuid[0])
		return !strcmp(record->uuid, dev->uuid);
	if (record->position.pci[0] && dev->pci[0])
		return !strcmp(record->position.pci, dev->pci);
	return !strcmp(record->name, dev->name);
}

struct nvl_device_record *nvl_journal_find_device(const struct nvl_journal *journal,
						  const struct nvl_device *dev)
{
	struct nvl_device_record *renamed = NULL;

	array_for_each(record, journal->devices, journal->nr_devices) {
		if (!is_same_device(record, dev))
			continue;
		if (!strcmp(record->name, dev->name))
			return record;
		/* A source may give two devices one UUID, and each needs a record. */
		if (record->listed_ms != journal->clock_ms)
			renamed = record;
	}
	return renamed;
}

struct nvl_device_record *nvl_journal_add_device(struct nvl_journal *journal)
{
	struct nvl_device_record *record = array_add(journal->devices, journal->nr_devices);

	record->first_ms = record->last_ms = record->watched_ms = record->listed_ms = NVL_NEVER;
	record->position.slot = record->position.module_id = NVL_UNKNOWN;
	record->registering_ms = NVL_NEVER;
	record->sample_ns = NVL_UNKNOWN;
	nvl_journal_change(journal, true);
	return record;
}

void nvl_journal_remove_device(struct nvl_journal *journal, struct nvl_device_record *record)
{
	free_links(record);
	*record = journal->devices[--journal->nr_devices];
	nvl_journal_change(journal, true);
}

struct nvl_link_record *nvl_record_find_link(const struct nvl_device_record *record,
					     enum nvl_port_kind kind, s64 index)
{
	/* A GPU's NVLinks come first, in order. */
	if ((u64)index < record->nr_links && record->links[index].index == index &&
	    record->links[index].kind == kind)
		return &record->links[index];
	return array_find(link, record->links, record->nr_links,
			  link->kind == kind && link->index == index);
}

struct nvl_link_record *nvl_record_link(struct nvl_device_record *record, enum nvl_port_kind kind,
					s64 index)
{
	struct nvl_link_record *link = nvl_record_find_link(record, kind, index);

	if (!link) {
		link = array_add(record->links, record->nr_links);
		link->kind = kind;
		link->index = index;
		link->changed_ms = link->counted_ms = NVL_NEVER;
	}
	return link;
}

void nvl_journal_add_growth(struct nvl_journal *journal, struct nvl_link_record *link, s64 clock_ms,
			    unsigned int id, u64 count)
{
	bool news = !link->nr_growth ||
		    clock_ms - link->growth[link->nr_growth - 1].first_ms > QUIET_MS;
	size_t expired = 0;

	link->version = nvl_journal_change(journal, news);
	for (size_t i = link->nr_growth; i-- && clock_ms - link->growth[i].first_ms < BUCKET_MS;) {
		struct nvl_growth *bucket = &link->growth[i];

		if (nvl_link_repaired_between(link, bucket->first_ms, clock_ms))
			break;
		if (bucket->id == id) {
			bucket->last_ms = max(bucket->last_ms, clock_ms);
			bucket->count += count;
			bucket->version = link->version;
			return;
		}
	}
	while (expired < link->nr_growth &&
	       clock_ms - link->growth[expired].last_ms > NVL_HISTORY_MS)
		expired++;
	if (expired) {
		link->nr_growth -= expired;
		memmove(link->growth, link->growth + expired,
			link->nr_growth * sizeof(*link->growth));
	}
	*array_add(link->growth, link->nr_growth) =
		(struct nvl_growth){ clock_ms, clock_ms, id, count, link->version };
}
