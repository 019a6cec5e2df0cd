/* SPDX-License-Identifier: GPL-2.0 */
/* The links to service, worst first. Journals and Prometheus fill the same list. No I/O. */
#ifndef NVL_LINK_HISTORY_SERVICE_H
#define NVL_LINK_HISTORY_SERVICE_H

#include "health/health.h"
#include "link_history/evidence.h"

/* From the least urgent to the most. */
enum nvl_trend {
	NVL_TREND_QUIET, /* nothing in the last day */
	NVL_TREND_ACTIVE, /* errors or a high BER in the last day, at about the usual rate */
	NVL_TREND_DOWN, /* down now, with no rise in errors before that */
	NVL_TREND_DEGRADING,
};

extern const struct nvl_names nvl_trends;

/* The lowest score of each trend. */
#define NVL_SCORE_QUIET 1
#define NVL_SCORE_ACTIVE 40
#define NVL_SCORE_DOWN 75
#define NVL_SCORE_DEGRADING 80

struct nvl_service_link {
	struct nvl_place at;
	char rack[NVL_TEXT_SIZE]; /* in a list of several racks; else "" */
	char uuid[NVL_TEXT_SIZE];
	bool down; /* now */
	/* These two do not overlap, and leave out what came before a repair. */
	struct nvl_evidence last_day;
	struct nvl_evidence earlier;
	double usual_effective_ber; /* the lowest daily reading before the last day, or NaN */
	double usual_raw_ber;
	bool acknowledged;
	char ack_reason[NVL_TEXT_SIZE];
	s64 ack_until_ms;
	const char *follows; /* after a tray swap: "slot", "tray" or "both"; else NULL */

	/* nvl_service_rank() sets these, unless the caller has set a reason. */
	enum nvl_trend trend;
	double score; /* an order from 0 to 100, not a probability */
	char reason[NVL_TEXT_SIZE];
};

/* Zeroed means empty. Free the links. */
struct nvl_service_list {
	struct nvl_service_link *links;
	size_t nr_links;
	bool simulated;
};

/* A row in which everything is unknown. */
struct nvl_service_link *nvl_service_add(struct nvl_service_list *list);
/* Score the links, drop those with nothing against them, and sort the rest. */
void nvl_service_rank(struct nvl_service_list *list, const struct nvl_thresholds *limits,
		      s64 now_ms);

#endif
