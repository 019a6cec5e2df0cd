/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Dates for a file's clock, from its table of boots. The days of a link are stored by that clock and
 * get their dates when they are read, so a wall clock that is corrected later corrects them too.
 * Every clock_ms here is the file's own, with no offset.
 */
#ifndef NVL_JOURNAL_CALENDAR_H
#define NVL_JOURNAL_CALENDAR_H

#include "base/clock.h"
#include "journal/database.h"
#include "model/snapshot.h"

/* How long days and events are kept: a year, and a month to compare with. */
#define NVL_RETENTION_MS (400 * NVL_DAY_MS)

struct nvl_calendar_boot {
	s64 clock_ms;
	s64 own_offset_ms; /* from the file's clock to the wall clock of that boot */
	s64 offset_ms; /* to the best guess of the true date; it never falls from boot to boot */
};

/* Free the boots. There is at least one. */
struct nvl_calendar {
	struct nvl_calendar_boot *boots;
	size_t nr_boots;
};

void nvl_calendar_load(struct nvl_calendar *calendar, struct nvl_db *db);
/*
 * Date every boot, given that @clock_ms of the last is @date_ms, and that its host's wall clock is
 * @skew_ms ahead of that. The two functions below need this.
 */
void nvl_calendar_anchor(struct nvl_calendar *calendar, s64 clock_ms, s64 date_ms, s64 skew_ms);
s64 nvl_calendar_date(const struct nvl_calendar *calendar, s64 clock_ms);
/* The first moment on the file's clock whose date is not before @date_ms. */
s64 nvl_calendar_clock(const struct nvl_calendar *calendar, s64 date_ms);

/* A stored day begins at a midnight, UTC, by the host's own clock, or at a boot. */
s64 nvl_calendar_day_start(const struct nvl_calendar *calendar, s64 clock_ms);
s64 nvl_calendar_day_end(const struct nvl_calendar *calendar, s64 clock_ms);

#endif
