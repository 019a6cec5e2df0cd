// SPDX-License-Identifier: GPL-2.0
/* Each trend has its own band of scores. Within a band, the amount of evidence decides. */
#include "link_history/service.h"

#include <string.h>

/* Healthy links stay below these. FEC gives out near a raw BER of 2e-4. */
#define NOTABLE_EFFECTIVE_BER 1e-14
#define NOTABLE_RAW_BER 1e-5
/* A down or a retrain stalls a job, so it weighs as much as this many errors. */
#define DOWN_WEIGHT 1000
#define RETRAIN_WEIGHT 100
/* A link is degrading when the last day has this many times its usual rate, or its usual BER. */
#define RISE 1.5
#define BER_RISE 10
#define HALF_LIFE_MS (7.0 * NVL_DAY_MS)

NVL_NAMES(nvl_trends, "quiet", "active", "down", "degrading");

struct nvl_service_link *nvl_service_add(struct nvl_service_list *list)
{
	struct nvl_service_link *link = array_add(list->links, list->nr_links);

	link->at.tray = link->at.slot = link->at.module_id = link->ack_until_ms = NVL_UNKNOWN;
	link->last_day = link->earlier = nvl_no_evidence;
	link->usual_effective_ber = link->usual_raw_ber = NAN;
	return link;
}

static double amount(s64 count)
{
	return (double)max(count, 0LL);
}

/* From 0 towards 1. */
static double severity(const struct nvl_evidence *evidence)
{
	double weight = DOWN_WEIGHT * amount(evidence->downs) +
			RETRAIN_WEIGHT * amount(evidence->retrains) + amount(evidence->errors);
	double digits;

	if (evidence->effective_ber >= NOTABLE_EFFECTIVE_BER)
		weight += evidence->effective_ber / NOTABLE_EFFECTIVE_BER;
	if (evidence->raw_ber >= NOTABLE_RAW_BER)
		weight += pow(evidence->raw_ber / NOTABLE_RAW_BER, 3);
	digits = log10(1 + weight);
	return digits / (digits + 4);
}

/* How many of @earlier's @count would fall in the last day. */
static double usual(const struct nvl_service_link *link, s64 count)
{
	if (link->earlier.watched_ms <= 0)
		return 0;
	return amount(count) / (double)link->earlier.watched_ms *
	       (double)(link->last_day.watched_ms > 0 ? link->last_day.watched_ms : NVL_DAY_MS);
}

/* The square root allows for chance, which moves small counts the most. */
static bool count_rose(const struct nvl_service_link *link, s64 count, s64 earlier, s64 min_count)
{
	double expected = usual(link, earlier);

	return count >= min_count && (double)count > RISE * expected + 3 * sqrt(expected);
}

static bool counts_rose(const struct nvl_service_link *link)
{
	const struct nvl_evidence *day = &link->last_day, *earlier = &link->earlier;

	return count_rose(link, day->downs, earlier->downs, 2) ||
	       count_rose(link, day->retrains, earlier->retrains, 2) ||
	       count_rose(link, day->errors, earlier->errors, 10);
}

/* Adds the BER to the reason if it is worth a look. Returns whether it rose. */
static bool note_ber(struct nvl_service_link *link, const char *name, double ber, double usual_ber,
		     double notable)
{
	bool rose = ber >= notable && ber >= BER_RISE * usual_ber;

	if (ber >= notable)
		nvl_text_join(link->reason, "; ", "%s BER %.2g%s", name, ber,
			      rose ? nvl_textf(", up from %.2g", usual_ber).text : "");
	return rose;
}

static void note_counts(struct nvl_service_link *link, bool rose)
{
	struct nvl_long_text counts = nvl_evidence_text(&link->last_day);
	s64 earlier = nvl_evidence_events(&link->earlier), watched_ms = link->earlier.watched_ms;

	if (!counts.text[0])
		return;
	nvl_text_join(link->reason, "; ", "%s since yesterday", counts.text);
	if (earlier > 0 && watched_ms >= NVL_DAY_MS)
		nvl_text_join(link->reason, ", ", "%s %.*f a day", rose ? "up from" : "usually",
			      earlier / 10 < watched_ms / NVL_DAY_MS,
			      (double)earlier * NVL_DAY_MS / (double)watched_ms);
	else if (earlier > 0)
		nvl_text_join(link->reason, ", ", "%lld before", earlier);
	else if (!earlier && watched_ms > 0)
		nvl_text_join(link->reason, ", ", "%s", "none before");
}

static void score_quiet(struct nvl_service_link *link, const struct nvl_thresholds *limits,
			s64 now_ms)
{
	const struct nvl_evidence *earlier = &link->earlier;
	s64 age_ms = earlier->last_ms >= 0 ? max(now_ms - earlier->last_ms, 0LL) : NVL_UNKNOWN;

	nvl_text_set(link->reason, nvl_evidence_text(earlier).text);
	if (link->reason[0] && age_ms >= 0)
		nvl_text_join(link->reason, ", ", "the last %s ago",
			      nvl_duration_text(age_ms).text);
	if (earlier->effective_ber > limits->effective_ber)
		nvl_text_join(link->reason, "; ", "effective BER was %.2g", earlier->effective_ber);
	if (link->reason[0])
		link->score = NVL_SCORE_QUIET +
			      38 * severity(earlier) /
				      (1 + (age_ms >= 0 ? (double)age_ms / HALF_LIFE_MS : 1));
}

static void score(struct nvl_service_link *link, const struct nvl_thresholds *limits, s64 now_ms)
{
	const struct nvl_evidence *day = &link->last_day;
	bool rose = counts_rose(link);

	if (link->down)
		nvl_text_set(link->reason, "down now");
	note_counts(link, rose);
	rose |= note_ber(link, "effective", day->effective_ber, link->usual_effective_ber,
			 fmin(NOTABLE_EFFECTIVE_BER, limits->effective_ber));
	rose |= note_ber(link, "raw", day->raw_ber, link->usual_raw_ber, NOTABLE_RAW_BER);
	if (day->symbol_ber > limits->symbol_ber)
		nvl_text_join(link->reason, "; ", "symbol BER %.2g", day->symbol_ber);

	if (rose) {
		link->trend = NVL_TREND_DEGRADING;
		link->score = link->down ? 100 : NVL_SCORE_DEGRADING + 19 * severity(day);
	} else if (link->down) {
		link->trend = NVL_TREND_DOWN;
		link->score = NVL_SCORE_DOWN + 4 * severity(day);
	} else if (link->reason[0]) {
		link->trend = NVL_TREND_ACTIVE;
		link->score = NVL_SCORE_ACTIVE + 34 * severity(day);
	} else {
		score_quiet(link, limits, now_ms);
	}
}

static int worst_first(const void *left, const void *right)
{
	const struct nvl_service_link *a = left, *b = right;

	return compare(b->score, a->score)		      ?:
		       strverscmp(a->rack, b->rack)	      ?:
		       strverscmp(a->at.node, b->at.node)     ?:
		       strverscmp(a->at.device, b->at.device) ?:
								strverscmp(a->at.port, b->at.port);
}

void nvl_service_rank(struct nvl_service_list *list, const struct nvl_thresholds *limits,
		      s64 now_ms)
{
	size_t kept = 0;

	array_for_each(link, list->links, list->nr_links) {
		if (!link->reason[0])
			score(link, limits, now_ms);
		if (link->score > 0)
			list->links[kept++] = *link;
	}
	list->nr_links = kept;
	array_sort(list->links, list->nr_links, worst_first);
}
