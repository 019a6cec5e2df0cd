// SPDX-License-Identifier: GPL-2.0
#include "journal/days.h"

#include <string.h>

#include "base/clock.h"
#include "journal/journal.h"
#include "model/rates.h"

/* A row of growth can grow for ten seconds, so a newer one is not summed yet. */
#define SETTLE_MS (30 * MSEC_PER_SEC)
#define SUM_EVERY_MS (60 * MSEC_PER_SEC)

static const char tables[] =
	"CREATE TABLE link_day (\n"
	"  device_id INTEGER NOT NULL REFERENCES device, kind TEXT NOT NULL,\n"
	"  number INTEGER NOT NULL, clock_ms INTEGER NOT NULL, last_ms INTEGER, downs INTEGER,\n"
	"  link_downs INTEGER, link_recovery_failures INTEGER, retrains INTEGER, errors INTEGER,\n"
	"  effective_ber REAL, symbol_ber REAL, raw_ber REAL,\n"
	"  PRIMARY KEY (device_id, kind, number, clock_ms)) WITHOUT ROWID;\n"
	"CREATE TABLE link_day_sum (summed_ms INTEGER);\n"
	"INSERT INTO link_day_sum VALUES (NULL);\n"
	"CREATE TABLE watch (\n"
	"  device_id INTEGER NOT NULL REFERENCES device, clock_ms INTEGER NOT NULL,\n"
	"  last_ms INTEGER NOT NULL, watched_ms INTEGER, loaded_ms INTEGER,\n"
	"  PRIMARY KEY (device_id, clock_ms)) WITHOUT ROWID;\n";

/*
 * An older file says only since when a GPU has been watched with no long gap, and has dropped the
 * growth of over 90 days ago. A GPU that moved took that time along to its new row.
 */
#define OLDER_WATCHES                                                                               \
	"SELECT * FROM (SELECT id, max(watched_ms, (SELECT clock_ms FROM host) - 90 * 86400000, "   \
	"  coalesce((SELECT max(last_ms) FROM device AS earlier WHERE earlier.uuid = device.uuid "  \
	"    AND earlier.last_ms < device.last_ms), watched_ms)) AS begin_ms, last_ms, NULL, NULL " \
	"  FROM device) WHERE begin_ms <= last_ms"

const char *nvl_days_watch_query(struct nvl_db *db)
{
	return nvl_db_has_table(db, "watch") ?
		       "SELECT device_id, clock_ms, last_ms, watched_ms, loaded_ms FROM watch" :
		       OLDER_WATCHES;
}

void nvl_days_create(struct nvl_db *db)
{
	if (nvl_db_has_table(db, "watch"))
		return;
	nvl_db_exec(db, tables);
	nvl_db_exec(db, "INSERT INTO watch " OLDER_WATCHES);
}

static void add_count(s64 *sum, s64 count)
{
	if (count > 0 && __builtin_add_overflow(*sum, count, sum))
		*sum = INT64_MAX;
}

void nvl_day_counts_add(struct nvl_day_counts *sum, const struct nvl_day_counts *more)
{
	add_count(&sum->downs, more->downs);
	add_count(&sum->link_downs, more->link_downs);
	add_count(&sum->link_recovery_failures, more->link_recovery_failures);
	add_count(&sum->retrains, more->retrains);
	add_count(&sum->errors, more->errors);
	sum->last_ms = max(sum->last_ms, more->last_ms);
}

/* NULL for a counter of other links' faults, or of a later release. */
static s64 *column_of(struct nvl_day_counts *counts, const char *counter)
{
	const struct nvl_counter_info *info = nvl_counter_by_name(counter);

	if (!info)
		return strcmp(counter, "downs") ? NULL : &counts->downs;
	if (info->id == NVLFABRIC_A_COUNTER_LINK_DOWNS)
		return &counts->link_downs;
	if (info->id == NVLFABRIC_A_COUNTER_LINK_RECOVERY_FAILURES)
		return &counts->link_recovery_failures;
	if (info->id == NVLFABRIC_A_COUNTER_LINK_RECOVERIES)
		return &counts->retrains;
	return nvl_link_error_counters >> info->id & 1 ? &counts->errors : NULL;
}

static bool same_row(const struct nvl_day_growth *a, const struct nvl_day_growth *b)
{
	return a->number == b->number && a->device_id == b->device_id && a->kind == b->kind &&
	       a->clock_ms == b->clock_ms;
}

/*
 * Growth comes in order of time, and then of link. So the row that it belongs to is most often the
 * one at *@at or the next, and else among the last. A second row for one day does no harm.
 */
static void add_growth(struct nvl_day_growths *out, size_t *at, const struct nvl_day_growth *growth)
{
	size_t found = *at;

	if (found < out->nr_rows && !same_row(&out->rows[found], growth))
		found++;
	if (found >= out->nr_rows || !same_row(&out->rows[found], growth)) {
		size_t oldest = out->nr_rows - min(out->nr_rows, (size_t)2 * NVL_MAX_DEVICES);

		for (found = out->nr_rows; found > oldest; found--)
			if (same_row(&out->rows[found - 1], growth))
				break;
		found = found > oldest ? found - 1 : out->nr_rows;
	}
	if (found == out->nr_rows)
		*array_add(out->rows, out->nr_rows) = *growth;
	else
		nvl_day_counts_add(&out->rows[found].counts, &growth->counts);
	*at = found;
}

void nvl_days_read_growth(struct nvl_db *db, const struct nvl_calendar *calendar, s64 from_ms,
			  s64 to_ms, s64 after_ms, struct nvl_day_growths *out)
{
	struct sqlite3_stmt *rows = nvl_db_prepare(
		db, "SELECT device_id, number, clock_ms, last_ms, count, kind, counter FROM growth "
		    "WHERE clock_ms >= ? AND clock_ms < ?");
	size_t at = 0;

	for (bool more = nvl_db_run(db, rows, "cc", max(from_ms, NVL_NEVER + 1), to_ms); more;
	     more = nvl_db_next(db, rows)) {
		int kind = nvl_name_value(&nvl_port_kinds, nvl_db_raw_text(rows, 5));
		struct nvl_day_growth growth = { .kind = kind };
		s64 *column = column_of(&growth.counts, nvl_db_raw_text(rows, 6));
		s64 first_ms, last_ms, count;

		nvl_db_scan(db, rows, "iicci", &growth.device_id, &growth.number, &first_ms,
			    &last_ms, &count);
		if (kind < 0 || !column || count <= 0 || growth.number < 0 ||
		    last_ms == NVL_NEVER || last_ms < after_ms)
			continue;
		*column = first_ms < after_ms ? 1 : count;
		growth.counts.last_ms = last_ms;
		growth.clock_ms = nvl_calendar_day_start(calendar, last_ms);
		add_growth(out, &at, &growth);
	}
}

s64 nvl_days_summed_ms(struct nvl_db *db)
{
	struct sqlite3_stmt *row;
	s64 summed_ms = NVL_NEVER;

	if (!nvl_db_has_table(db, "link_day_sum"))
		return NVL_NEVER;
	row = nvl_db_prepare(db, "SELECT summed_ms FROM link_day_sum");
	if (nvl_db_next(db, row))
		nvl_db_scan(db, row, "c", &summed_ms);
	return summed_ms;
}

/* SQL for a column's new value, where either may be NULL. A sum that overflows stops at the top. */
#define NEW(column) "excluded." #column
#define EITHER(both, column) "coalesce(" both ", " #column ", " NEW(column) ")"
#define SUM(column) EITHER("CAST(" #column " + " NEW(column) " AS INTEGER)", column)
#define MAX(column) EITHER("max(" #column ", " NEW(column) ")", column)

void nvl_days_sum(struct nvl_db *db, const struct nvl_calendar *calendar, s64 now_ms)
{
	/* clang-format off */
	static const char add[] =
		"INSERT INTO link_day (device_id, kind, number, clock_ms, last_ms, downs, "
		"link_downs, link_recovery_failures, retrains, errors) VALUES (?, ?, ?, ?, ?, "
		"nullif(?, 0), nullif(?, 0), nullif(?, 0), nullif(?, 0), nullif(?, 0)) "
		"ON CONFLICT (device_id, kind, number, clock_ms) DO UPDATE SET "
		"last_ms = " MAX(last_ms) ", downs = " SUM(downs) ", link_downs = " SUM(link_downs)
		", link_recovery_failures = " SUM(link_recovery_failures)
		", retrains = " SUM(retrains) ", errors = " SUM(errors);
	/* clang-format on */
	s64 from_ms = nvl_days_summed_ms(db), to_ms = now_ms - SETTLE_MS;
	struct nvl_day_growths waiting = {};
	struct sqlite3_stmt *row;

	if (from_ms > to_ms - SUM_EVERY_MS)
		return;
	nvl_days_read_growth(db, calendar, from_ms, to_ms, NVL_NEVER, &waiting);
	if (!waiting.nr_rows)
		return;
	row = nvl_db_prepare(db, add);
	array_for_each(day, waiting.rows, waiting.nr_rows)
		nvl_db_run(db, row, "iticciiiii", day->device_id,
			   nvl_name(&nvl_port_kinds, day->kind), day->number, day->clock_ms,
			   day->counts.last_ms, day->counts.downs, day->counts.link_downs,
			   day->counts.link_recovery_failures, day->counts.retrains,
			   day->counts.errors);
	nvl_db_run(db, nvl_db_prepare(db, "UPDATE link_day_sum SET summed_ms = ?"), "c", to_ms);
	free(waiting.rows);
}

static s64 zero_if(bool known)
{
	return known ? 0 : NVL_UNKNOWN;
}

void nvl_days_save_watches(struct nvl_db *db, const struct nvl_calendar *calendar,
			   const struct nvl_device_record *record, s64 device_id)
{
	/* The last line leaves a row's page alone if nothing is new, as in most writes. */
	/* clang-format off */
#define COLUMNS "(downs, retrains, errors, effective_ber, symbol_ber, raw_ber)"
#define VALUES "(" MAX(downs) ", " MAX(retrains) ", " MAX(errors) ", " MAX(effective_ber) ", " \
	       MAX(symbol_ber) ", " MAX(raw_ber) ")"
	static const char update[] =
		"INSERT INTO link_day (device_id, kind, number, clock_ms, downs, retrains, errors, "
		"effective_ber, symbol_ber, raw_ber) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) "
		"ON CONFLICT (device_id, kind, number, clock_ms) DO UPDATE SET " COLUMNS " = " VALUES
		" WHERE " COLUMNS " IS NOT " VALUES;
	/* clang-format on */
	struct sqlite3_stmt *watch_row, *link_row;

	if (!record->watches[0].begun)
		return;
	watch_row = nvl_db_prepare(db,
				   "INSERT OR REPLACE INTO watch (device_id, clock_ms, last_ms, "
				   "watched_ms, loaded_ms) VALUES (?, ?, ?, ?, ?)");
	link_row = nvl_db_prepare(db, update);
	for (size_t i = 0; i < ARRAY_SIZE(record->watches) && record->watches[i].begun; i++) {
		const struct nvl_device_watch *watch = &record->watches[i];
		s64 middle_ms = (watch->first_ms + watch->last_ms) / 2 + db->clock_offset_ms;
		s64 day_ms = nvl_calendar_day_start(calendar, middle_ms) - db->clock_offset_ms;

		nvl_db_run(db, watch_row, "iccii", device_id, watch->first_ms, watch->last_ms,
			   watch->watched_ms, watch->loaded_ms);
		array_for_each(link, record->links, record->nr_links) {
			const struct nvl_link_readings *readings = &link->readings[i];

			if (readings->taken && link->index != NVL_UNKNOWN)
				nvl_db_run(db, link_row, "iticiiiddd", device_id,
					   nvl_name(&nvl_port_kinds, link->kind), link->index,
					   day_ms, zero_if(readings->has_state),
					   zero_if(readings->has_retrains),
					   zero_if(readings->has_errors), readings->effective_ber,
					   readings->symbol_ber, readings->raw_ber);
		}
	}
}
