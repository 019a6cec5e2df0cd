// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "journal/ack_table.h"
#include "journal/local.h"
#include "model/fields.h"

/* Rows read at the start. Many of them have been replaced by later ones. */
#define MAX_LOADED 4096
/* Longer than a bucket of growth, or the time between two peaks. */
#define MARK_MS (60 * MSEC_PER_SEC)

/* The history's lock covers it. */
struct nvl_ack_store {
	struct nvl_journal_table table;
	struct nvl_stored_ack *list;
	size_t count;
	u64 version;
	u64 written_version; /* in the last write, which may have failed */
	u64 saved_version;
};

#define for_each_stored(stored, store) array_for_each(stored, (store)->list, (store)->count)

static struct nvl_ack_store *to_store(struct nvl_journal_table *table)
{
	return container_of(table, struct nvl_ack_store, table);
}

/*
 * A repair is compared with the journal's events, so it ages as they do. An acknowledgement also
 * follows the wall clock forwards. Neither grows younger if that clock is set back.
 */
static s64 age_of(const struct nvl_ack_store *store, const struct nvl_stored_ack *stored)
{
	const struct nvl_journal *journal = &store->table.history->local;
	s64 since_sample_ms = nvl_monotonic_ms() - journal->clock_ms;
	s64 age_ms = since_sample_ms + (stored->clock_ms < journal->clock_ms ?
						nvl_journal_age(journal, stored->clock_ms) :
						journal->clock_ms - stored->clock_ms);

	if (stored->ack.kind != NVL_ACK_REPAIR)
		age_ms = max(age_ms, nvl_wall_ms() - stored->ack.time_ms);
	return max(age_ms, 0LL);
}

static bool is_listed(const struct nvl_ack_store *store, const struct nvl_stored_ack *stored)
{
	return !stored->replaced &&
	       age_of(store, stored) < stored->ack.keep_until_ms - stored->ack.time_ms;
}

static bool is_in_force(const struct nvl_ack_store *store, const struct nvl_stored_ack *stored)
{
	return !stored->replaced && stored->ack.kind == NVL_ACK_ACK &&
	       age_of(store, stored) < stored->ack.until_ms - stored->ack.time_ms;
}

static bool replaces(const struct nvl_ack *later, const struct nvl_ack *ack)
{
	if (strcmp(later->node, ack->node) || later->sequence <= ack->sequence)
		return false;
	return nvl_ack_ends(later, ack) ||
	       (later->kind == ack->kind && !strcmp(later->device, ack->device) &&
		!strcmp(later->port, ack->port));
}

static int compare_stored(const void *a, const void *b)
{
	return compare(((const struct nvl_stored_ack *)a)->ack.sequence,
		       ((const struct nvl_stored_ack *)b)->ack.sequence);
}

static bool fits(size_t records, size_t covers)
{
	return records <= NVL_MAX_ACKS && covers <= NVL_MAX_STORED_COVERS;
}

/* The oldest make room, but an acknowledgement that is in force goes last. */
static void keep_within_limits(struct nvl_ack_store *store)
{
	size_t records = 0, covers = 0;

	for_each_stored(stored, store) {
		records += !stored->replaced;
		covers += stored->replaced ? 0 : stored->ack.nr_covers;
	}
	for (int pass = 0; pass < 2; pass++) {
		for_each_stored(stored, store) {
			if (fits(records, covers) || stored->replaced ||
			    (!pass && is_in_force(store, stored)))
				continue;
			stored->replaced = true;
			records--;
			covers -= stored->ack.nr_covers;
		}
	}
}

/* With no disk nothing is ever saved, so only the latest of the replaced records wait for that. */
static void tidy(struct nvl_ack_store *store)
{
	size_t kept = 0;

	array_sort(store->list, store->count, compare_stored);
	for_each_stored(stored, store)
		stored->replaced |= !!array_find(later, stored, store->list + store->count - stored,
						 replaces(&later->ack, &stored->ack));
	keep_within_limits(store);
	for_each_stored(stored, store) {
		if (stored->replaced && (stored->version <= store->saved_version ||
					 stored->version + NVL_MAX_ACKS < store->version))
			nvl_ack_clear(&stored->ack);
		else
			store->list[kept++] = *stored;
	}
	store->count = kept;
}

static void store_load(struct nvl_journal_table *table, struct nvl_db *db)
{
	struct nvl_ack_store *store = to_store(table);
	size_t count;
	struct nvl_stored_ack *rows = nvl_ack_table_read(db, nvl_wall_ms(), MAX_LOADED, &count);

	pthread_mutex_lock(&table->history->lock);
	array_for_each(row, rows, count) {
		if (db->error || array_find(known, store->list, store->count,
					    known->ack.sequence == row->ack.sequence))
			nvl_ack_clear(&row->ack);
		else
			*array_add(store->list, store->count) = *row;
	}
	tidy(store);
	pthread_mutex_unlock(&table->history->lock);
	free(rows);
}

static void free_list(struct nvl_stored_ack *list, size_t count)
{
	array_for_each(stored, list, count)
		nvl_ack_clear(&stored->ack);
	free(list);
}

static void store_save(struct nvl_journal_table *table, struct nvl_db *db, bool whole)
{
	struct nvl_ack_store *store = to_store(table);
	struct nvl_stored_ack *changes = NULL;
	size_t count = 0;

	pthread_mutex_lock(&table->history->lock);
	for_each_stored(stored, store) {
		if (!whole && stored->version <= store->saved_version)
			continue;
		array_add(changes, count)->clock_ms = stored->clock_ms;
		nvl_ack_copy(&changes[count - 1].ack, &stored->ack);
	}
	store->written_version = store->version;
	pthread_mutex_unlock(&table->history->lock);
	nvl_ack_table_write(db, changes, count);
	free_list(changes, count);
}

static void store_saved(struct nvl_journal_table *table)
{
	pthread_mutex_lock(&table->history->lock);
	to_store(table)->saved_version = to_store(table)->written_version;
	pthread_mutex_unlock(&table->history->lock);
}

static void store_release(struct nvl_journal_table *table)
{
	free_list(to_store(table)->list, to_store(table)->count);
	free(to_store(table));
}

static const struct nvl_journal_table_ops store_ops = {
	.load = store_load,
	.save = store_save,
	.saved = store_saved,
	.release = store_release,
};

void nvl_history_keep_acks(struct nvl_history *history)
{
	history->acks = xzalloc(sizeof(*history->acks));
	nvl_history_add_table(history, &history->acks->table, &store_ops);
}

static bool has_room(const struct nvl_ack_store *store, const struct nvl_ack *ack)
{
	size_t records = 1, covers = ack->nr_covers;

	for_each_stored(stored, store) {
		if (!is_in_force(store, stored) || replaces(ack, &stored->ack))
			continue;
		records++;
		covers += stored->ack.nr_covers;
	}
	return fits(records, covers);
}

static void set_date(const struct nvl_ack_store *store, struct nvl_ack *ack)
{
	s64 shift_ms = nvl_wall_ms() - ack->time_ms;

	ack->time_ms += shift_ms;
	ack->keep_until_ms += shift_ms;
	ack->until_ms = ack->kind == NVL_ACK_ACK ? ack->until_ms + shift_ms : NVL_UNKNOWN;
	ack->age_ms = NVL_UNKNOWN;
	ack->sequence = max(ack->sequence, ack->time_ms);
	for_each_stored(stored, store)
		ack->sequence = max(ack->sequence, stored->ack.sequence + 1);
	/* What it replaces may have been all that ended an acknowledgement on another host. */
	for_each_stored(stored, store)
		if (replaces(ack, &stored->ack))
			ack->keep_until_ms = max(ack->keep_until_ms, stored->ack.keep_until_ms);
}

int nvl_history_add_ack(struct nvl_history *history, struct nvl_ack *ack, struct nvl_error *err)
{
	struct nvl_ack_store *store = history->acks;
	bool room;

	pthread_mutex_lock(&history->lock);
	set_date(store, ack);
	room = has_room(store, ack);
	if (room) {
		struct nvl_stored_ack *stored = array_add(store->list, store->count);

		nvl_ack_copy(&stored->ack, ack);
		stored->clock_ms = nvl_monotonic_ms();
		stored->version = ++store->version;
		tidy(store);
	}
	pthread_mutex_unlock(&history->lock);
	if (!room)
		return nvl_fail(
			err, ENOSPC,
			"one tray stores at most %d acknowledgements with %d symptoms in all; clear some, or run this on another tray",
			NVL_MAX_ACKS, NVL_MAX_STORED_COVERS);
	nvl_journal_table_changed(&store->table, true);
	return 0;
}

void nvl_history_list_acks(struct nvl_history *history, struct nvl_node *node)
{
	struct nvl_ack_store *store = history->acks;

	pthread_mutex_lock(&history->lock);
	for_each_stored(stored, store) {
		struct nvl_ack *ack;

		if (node->nr_acks == NVL_MAX_ACKS || !is_listed(store, stored))
			continue;
		ack = nvl_ack_add(node);
		nvl_ack_copy(ack, &stored->ack);
		ack->age_ms = age_of(store, stored);
	}
	pthread_mutex_unlock(&history->lock);
}

static bool is_repair_of(const struct nvl_stored_ack *stored, const struct nvl_node *node)
{
	return stored->ack.kind == NVL_ACK_REPAIR && !strcmp(stored->ack.node, node->name);
}

static void mark_device(const struct nvl_journal *journal, const struct nvl_device *dev,
			const struct nvl_stored_ack *repair)
{
	const struct nvl_device_record *record = nvl_journal_find_device(journal, dev);

	nvl_for_each_port(port, dev) {
		struct nvl_link_record *link =
			record ? nvl_record_find_link(record, port->kind, port->index) : NULL;

		if (link && nvl_repair_holds(&repair->ack, dev, port))
			link->repaired_ms = repair->clock_ms;
	}
}

void nvl_history_mark_repairs(struct nvl_history *history, const struct nvl_node *node)
{
	for_each_stored(stored, history->acks)
		if (history->local.clock_ms - stored->clock_ms < MARK_MS &&
		    is_repair_of(stored, node))
			nvl_for_each_device(dev, node)
				mark_device(&history->local, dev, stored);
}

void nvl_history_apply_repairs(struct nvl_history *history, struct nvl_node *node, s64 window_ms)
{
	const struct nvl_journal *journal = &history->local;

	/* Oldest first, so a link's latest repair has the last word. */
	for_each_stored(stored, history->acks) {
		s64 age_ms = nvl_journal_age(journal, stored->clock_ms);

		if (age_ms > window_ms || !is_repair_of(stored, node))
			continue;
		nvl_for_each_device(dev, node)
			nvl_for_each_port(port, dev)
				if (nvl_repair_holds(&stored->ack, dev, port))
					nvl_journal_narrow_port(journal, dev, port, age_ms - 1);
	}
}
