// SPDX-License-Identifier: GPL-2.0
/* A copy of a journal's changes, which can be written with no lock held. */
#include "journal/journal.h"

static void copy_device(struct nvl_device_record *copy, u64 since)
{
	copy->links = array_dup(copy->links, copy->nr_links);
	array_for_each(link, copy->links, copy->nr_links) {
		const struct nvl_link_record original = *link;

		link->growth = NULL;
		link->nr_growth = 0;
		link->nr_peaks = original.version < since ? 0 : original.nr_peaks;
		link->peaks = array_dup(original.peaks, link->nr_peaks);
		array_for_each(growth, original.growth,
			       original.version < since ? 0 : original.nr_growth)
			if (growth->version >= since)
				*array_add(link->growth, link->nr_growth) = *growth;
	}
}

struct nvl_journal *nvl_journal_copy(const struct nvl_journal *journal, u64 since)
{
	struct nvl_journal *copy = xzalloc(sizeof(*copy));

	*copy = *journal;
	copy->xids = (struct nvl_map){};
	copy->nr_entries = 0;
	for (size_t i = 0; i < journal->nr_entries; i++) {
		const struct nvl_entry *entry = journal->entries[i];

		if (entry->version >= since && entry->event.seq != NVL_UNKNOWN)
			copy->entries[copy->nr_entries++] = array_dup(entry, 1);
	}
	copy->boots = array_dup(journal->boots, journal->nr_boots);
	copy->removals = array_dup(journal->removals, journal->nr_removals);
	copy->devices = array_dup(journal->devices, journal->nr_devices);
	array_for_each(record, copy->devices, copy->nr_devices)
		copy_device(record, since);
	return copy;
}
