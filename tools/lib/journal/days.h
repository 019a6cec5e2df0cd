/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Each link's year, in the tables "link_day" and "watch". Growth is added to its day within a few
 * minutes. A reader adds the growth that is still waiting, which in an older file is all of it.
 * Every clock_ms here is the file's own, with no offset.
 */
#ifndef NVL_JOURNAL_DAYS_H
#define NVL_JOURNAL_DAYS_H

#include "journal/calendar.h"

/* By the file's own clock, so that a wrong date deletes nothing. */
#define NVL_GROWTH_RETENTION_MS (90 * NVL_DAY_MS)

struct nvl_device_record;

/* What a link counted. 0 where it counted nothing, whether or not the hardware counts that. */
struct nvl_day_counts {
	/* Three views of the same events; a short drop can fall between two samples. */
	s64 downs;
	s64 link_downs;
	s64 link_recovery_failures;
	s64 retrains;
	s64 errors;
	s64 last_ms; /* of the last of any of these, or NVL_NEVER */
};

struct nvl_day_growth {
	s64 device_id;
	enum nvl_port_kind kind;
	s64 number;
	s64 clock_ms; /* the start of the day */
	struct nvl_day_counts counts;
};

/* Zeroed means empty. Free the rows. */
struct nvl_day_growths {
	struct nvl_day_growth *rows;
	size_t nr_rows;
};

void nvl_day_counts_add(struct nvl_day_counts *sum, const struct nvl_day_counts *more);
/* The growth that began before this is in "link_day". */
s64 nvl_days_summed_ms(struct nvl_db *db);
/*
 * Sum by link and day the growth that began from @from_ms and before @to_ms. What ended before
 * @after_ms is left out, and a row that spans that moment counts as one.
 */
void nvl_days_read_growth(struct nvl_db *db, const struct nvl_calendar *calendar, s64 from_ms,
			  s64 to_ms, s64 after_ms, struct nvl_day_growths *out);
/* A query for the rows of "watch", or for those that an older file will get. */
const char *nvl_days_watch_query(struct nvl_db *db);

/* For the writer. Creating the tables must come before any change to "device". */
void nvl_days_create(struct nvl_db *db);
void nvl_days_save_watches(struct nvl_db *db, const struct nvl_calendar *calendar,
			   const struct nvl_device_record *record, s64 device_id);
void nvl_days_sum(struct nvl_db *db, const struct nvl_calendar *calendar, s64 now_ms);

#endif
