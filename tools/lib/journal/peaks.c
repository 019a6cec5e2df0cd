// SPDX-License-Identifier: GPL-2.0
/*
 * A link's highest error rates. Only those that no later rate has reached are kept, so the first
 * one within any window that ends now is that window's peak.
 */
#include <string.h>

#include "base/clock.h"
#include "journal/journal.h"

/* A rate is taken over this long at least, so that a few errors in a short sample are no burst. */
#define MIN_SPAN_MS MSEC_PER_SEC

static double rate_of(const struct nvl_peak *peak)
{
	return (double)peak->count * MSEC_PER_SEC / (double)max(peak->span_ms, (s64)MIN_SPAN_MS);
}

void nvl_link_add_peak(struct nvl_link_record *link, struct nvl_peak peak)
{
	size_t expired = 0;

	while (link->nr_peaks && rate_of(&link->peaks[link->nr_peaks - 1]) <= rate_of(&peak))
		link->nr_peaks--;
	while (expired < link->nr_peaks &&
	       peak.clock_ms - link->peaks[expired].clock_ms > NVL_HISTORY_MS)
		expired++;
	if (expired) {
		link->nr_peaks -= expired;
		memmove(link->peaks, link->peaks + expired, link->nr_peaks * sizeof(peak));
	}
	if (!link->nr_peaks ||
	    peak.clock_ms - link->peaks[link->nr_peaks - 1].clock_ms >= NVL_PEAK_SPACING_MS ||
	    nvl_link_repaired_between(link, link->peaks[link->nr_peaks - 1].clock_ms,
				      peak.clock_ms))
		*array_add(link->peaks, link->nr_peaks) = peak;
}

void nvl_link_count_errors(struct nvl_link_record *link, s64 from_ms, s64 to_ms, u64 count)
{
	struct nvl_peak *burst = &link->burst;
	s64 start_ms = burst->clock_ms - burst->span_ms;

	if (!count)
		return;
	/* Samples that are less than a second apart add up. */
	if (!burst->count || from_ms - start_ms >= MIN_SPAN_MS ||
	    nvl_link_repaired_between(link, burst->clock_ms, to_ms)) {
		start_ms = from_ms;
		burst->count = 0;
	}
	*burst = (struct nvl_peak){ to_ms, max(to_ms - start_ms, 0LL), burst->count + count };
	nvl_link_add_peak(link, *burst);
}

void nvl_link_find_peak(const struct nvl_journal *journal, const struct nvl_link_record *link,
			s64 window_ms, struct nvl_recent *recent)
{
	const struct nvl_peak *peak =
		array_find(known, link->peaks, link->nr_peaks,
			   nvl_journal_age(journal, known->clock_ms) <= window_ms);

	if (!peak)
		return;
	recent->peak_errors_per_sec = rate_of(peak);
	recent->peak_age_ms = nvl_journal_age(journal, peak->clock_ms);
}
