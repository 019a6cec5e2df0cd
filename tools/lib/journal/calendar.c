// SPDX-License-Identifier: GPL-2.0
#include "journal/calendar.h"

#include <stdlib.h>

#include "journal/journal.h"

/* Wall clocks drift, so a boot may seem to begin a little before the last one ended. */
#define DRIFT_MS 60000
/* Two clocks are read one after the other and rounded, so their difference wobbles by this much. */
#define JITTER_MS 100

void nvl_calendar_load(struct nvl_calendar *calendar, struct nvl_db *db)
{
	struct sqlite3_stmt *rows =
		nvl_db_prepare(db, "SELECT clock_ms, time_ms FROM boot ORDER BY clock_ms");
	s64 offset_ms = db->clock_offset_ms;

	*calendar = (struct nvl_calendar){};
	db->clock_offset_ms = 0;
	while (nvl_db_next(db, rows)) {
		s64 clock_ms, time_ms;

		nvl_db_scan(db, rows, "cc", &clock_ms, &time_ms);
		if (clock_ms != NVL_NEVER && time_ms != NVL_NEVER)
			*array_add(calendar->boots, calendar->nr_boots) =
				(struct nvl_calendar_boot){ clock_ms, time_ms - clock_ms };
	}
	db->clock_offset_ms = offset_ms;
	if (!calendar->nr_boots)
		*array_add(calendar->boots, calendar->nr_boots) = (struct nvl_calendar_boot){};
}

/*
 * An earlier boot's clock was right, or as wrong as the present one. Of the guesses that are
 * possible, the later one counts, which errs towards showing evidence. NVL_NEVER if none is.
 */
static s64 guess_offset(s64 own_ms, s64 skew_ms, s64 last_ms)
{
	const s64 guesses[] = { own_ms, own_ms - skew_ms };
	s64 best_ms = NVL_NEVER;

	array_for_each(guess, &guesses[0], ARRAY_SIZE(guesses))
		if (*guess <= last_ms + DRIFT_MS && *guess > last_ms - NVL_RETENTION_MS)
			best_ms = max(best_ms, min(*guess, last_ms));
	return best_ms;
}

void nvl_calendar_anchor(struct nvl_calendar *calendar, s64 clock_ms, s64 date_ms, s64 skew_ms)
{
	struct nvl_calendar_boot *boots = calendar->boots;
	s64 last_ms = date_ms - clock_ms, before_ms = NVL_NEVER;
	size_t last = calendar->nr_boots - 1;

	if (llabs(last_ms - boots[last].own_offset_ms) <= JITTER_MS)
		last_ms = boots[last].own_offset_ms;
	/* A boot with an impossible date follows the one before it, or else leads up to the next. */
	for (size_t i = 0; i < last; i++)
		boots[i].offset_ms = before_ms =
			max(before_ms, guess_offset(boots[i].own_offset_ms, skew_ms, last_ms));
	boots[last].offset_ms = last_ms;
	for (size_t i = last; i--;)
		if (boots[i].offset_ms == NVL_NEVER)
			boots[i].offset_ms = boots[i + 1].offset_ms;
}

/* The first boot also stands for what was imported from before it. */
static size_t boot_at(const struct nvl_calendar *calendar, s64 clock_ms)
{
	size_t low = 0, high = calendar->nr_boots;

	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		*(calendar->boots[middle].clock_ms <= clock_ms ? &low : &high) = middle;
	}
	return low;
}

s64 nvl_calendar_date(const struct nvl_calendar *calendar, s64 clock_ms)
{
	return max(clock_ms + calendar->boots[boot_at(calendar, clock_ms)].offset_ms, 0LL);
}

s64 nvl_calendar_clock(const struct nvl_calendar *calendar, s64 date_ms)
{
	const struct nvl_calendar_boot *boot = calendar->boots,
				       *last = boot + calendar->nr_boots - 1;

	while (boot < last && date_ms - boot->offset_ms >= boot[1].clock_ms)
		boot++;
	return boot == calendar->boots ? date_ms - boot->offset_ms :
					 max(date_ms - boot->offset_ms, boot->clock_ms);
}

static s64 midnight_before(const struct nvl_calendar_boot *boot, s64 clock_ms)
{
	return clock_ms - ((clock_ms + boot->own_offset_ms) % NVL_DAY_MS + NVL_DAY_MS) % NVL_DAY_MS;
}

s64 nvl_calendar_day_start(const struct nvl_calendar *calendar, s64 clock_ms)
{
	const struct nvl_calendar_boot *boot = &calendar->boots[boot_at(calendar, clock_ms)];
	s64 midnight_ms = midnight_before(boot, clock_ms);

	return boot == calendar->boots ? midnight_ms : max(midnight_ms, boot->clock_ms);
}

s64 nvl_calendar_day_end(const struct nvl_calendar *calendar, s64 clock_ms)
{
	size_t index = boot_at(calendar, clock_ms);
	s64 end_ms = midnight_before(&calendar->boots[index], clock_ms) + NVL_DAY_MS;

	return index + 1 < calendar->nr_boots ? min(end_ms, calendar->boots[index + 1].clock_ms) :
						end_ms;
}
