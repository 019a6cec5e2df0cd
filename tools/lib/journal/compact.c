// SPDX-License-Identifier: GPL-2.0
/* Keeps a journal's file small: old growth is summed, and detail makes way when space runs out. */
#include "base/clock.h"
#include "journal/days.h"
#include "journal/file.h"

#define HOUR_MS NVL_HISTORY_MS
#define COARSE_MS (600 * MSEC_PER_SEC)
/* Over the first size, detail is dropped down to the second. The file then stays under 50 MB. */
#define HIGH_BYTES 45000000
#define LOW_BYTES 38000000

/* Make one row of each link's and counter's growth in each @step_ms. The ends must be whole steps. */
static void sum_growth(struct nvl_db *db, s64 from_ms, s64 to_ms, s64 step_ms)
{
	struct sqlite3_stmt *next = nvl_db_prepare(
		db, "SELECT clock_ms - clock_ms % ?3 FROM growth WHERE clock_ms >= ?1 "
		    "AND clock_ms < ?2 AND clock_ms % ?3 LIMIT 1");
	struct sqlite3_stmt *sum = nvl_db_prepare(
		db,
		"INSERT OR REPLACE INTO growth (clock_ms, device_id, kind, number, counter, count, "
		"last_ms, time_ms) SELECT ?1, device_id, kind, number, counter, "
		"CAST(total(count) AS INTEGER), max(last_ms), max(time_ms) FROM growth "
		"WHERE clock_ms >= ?1 AND clock_ms < ?2 GROUP BY device_id, kind, number, counter");
	struct sqlite3_stmt *drop =
		nvl_db_prepare(db, "DELETE FROM growth WHERE clock_ms > ? AND clock_ms < ?");

	/* One step at a time, since SQLite sorts in memory. */
	while (nvl_db_run(db, next, "ccc", max(from_ms, 0LL), to_ms, step_ms)) {
		nvl_db_scan(db, next, "c", &from_ms);
		if (from_ms < 0)
			break;
		nvl_db_run(db, sum, "cc", from_ms, from_ms + step_ms);
		nvl_db_run(db, drop, "cc", from_ms, from_ms + step_ms);
		from_ms += step_ms;
	}
}

static void run(struct nvl_db *db, const char *sql, s64 clock_ms)
{
	nvl_db_run(db, nvl_db_prepare(db, sql), "c", clock_ms);
}

/* Once an hour: sum growth that is over two hours old by the hour, and drop what is too old. */
static void expire(struct nvl_db *db, s64 now_ms)
{
	s64 from_ms = nvl_db_integer(db, "SELECT compacted_ms FROM host");
	s64 to_ms = (now_ms / HOUR_MS - 2) * HOUR_MS;

	if (to_ms <= from_ms)
		return;
	run(db, "DELETE FROM growth WHERE clock_ms < ?", to_ms - NVL_GROWTH_RETENTION_MS);
	sum_growth(db, from_ms, to_ms, HOUR_MS);
	run(db, "DELETE FROM peak WHERE clock_ms < ?", to_ms);
	run(db, "UPDATE host SET compacted_ms = ?", to_ms);
	if (to_ms / NVL_DAY_MS == from_ms / NVL_DAY_MS)
		return;
	run(db, "DELETE FROM event WHERE clock_ms < ? AND NOT listed", to_ms - NVL_RETENTION_MS);
	run(db, "DELETE FROM link_day WHERE clock_ms < ?", to_ms - NVL_RETENTION_MS);
	run(db, "DELETE FROM watch WHERE last_ms < ?", to_ms - NVL_RETENTION_MS);
}

static s64 used_bytes(struct nvl_db *db)
{
	return (nvl_db_integer(db, "PRAGMA page_count") -
		nvl_db_integer(db, "PRAGMA freelist_count")) *
	       nvl_db_integer(db, "PRAGMA page_size");
}

/* Repeat @sql until the file is small enough, or it deletes no more. */
static void drop_oldest(struct nvl_db *db, const char *sql, s64 before_ms, s64 limit_bytes)
{
	while (!db->error && used_bytes(db) > limit_bytes) {
		run(db, sql, before_ms);
		if (nvl_db_integer(db, "SELECT changes()") <= 0)
			break;
	}
}

#define DROP_EVENTS(which)                                                                  \
	"DELETE FROM event WHERE seq IN (SELECT seq FROM event WHERE NOT listed AND " which \
	" clock_ms < ? ORDER BY seq LIMIT 2000)"

/* In the order in which they are missed least. Each link's days hold the sums of the first three. */
static void make_room(struct nvl_db *db, s64 now_ms)
{
	s64 hourly_ms = nvl_db_integer(db, "SELECT compacted_ms FROM host");

	/* The newest growth is not in its day yet. */
	sum_growth(db, hourly_ms, (now_ms - COARSE_MS / 2) / COARSE_MS * COARSE_MS, COARSE_MS);
	drop_oldest(db,
		    "DELETE FROM growth WHERE clock_ms < "
		    "min(?, (SELECT min(clock_ms) FROM growth) + 6 * 3600000)",
		    hourly_ms, LOW_BYTES);
	drop_oldest(db, DROP_EVENTS("kind LIKE '%-state' AND"), now_ms, LOW_BYTES);
	drop_oldest(db, DROP_EVENTS(""), now_ms, LOW_BYTES);
	/* Only a host with many times a tray's links, or with many boots a day, gets this far. */
	drop_oldest(db,
		    "DELETE FROM link_day WHERE clock_ms < "
		    "min(?, (SELECT min(clock_ms) FROM link_day) + 7 * 86400000)",
		    now_ms - 30 * NVL_DAY_MS, (LOW_BYTES + HIGH_BYTES) / 2);
}

void nvl_journal_file_compact(struct nvl_db *db, s64 now_ms)
{
	s64 offset_ms = db->clock_offset_ms;
	struct nvl_calendar calendar;

	db->clock_offset_ms = 0;
	nvl_calendar_load(&calendar, db);
	nvl_days_sum(db, &calendar, now_ms);
	free(calendar.boots);
	expire(db, now_ms);
	if (used_bytes(db) > HIGH_BYTES)
		make_room(db, now_ms);
	db->clock_offset_ms = offset_ms;
}
