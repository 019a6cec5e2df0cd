/* SPDX-License-Identifier: GPL-2.0 */
/* What happened between two times, which comparing the two ends does not show. */
#ifndef NVL_MODEL_PERIOD_H
#define NVL_MODEL_PERIOD_H

#include "base/map.h"
#include "model/part.h"

#define NVL_PERIOD_MAX_EVENTS 4096 /* different ones; repeats are counted */

/* An event and its repeats. Times are on the period's clock, or NVL_UNKNOWN in an undated log. */
struct nvl_period_event {
	char node[NVL_TEXT_SIZE];
	struct nvl_event event; /* the first */
	s64 first_ms;
	s64 last_ms;
	s64 count;
};

/* How much a link's error counters grew, through any number of resets. */
struct nvl_period_link {
	struct nvl_part at;
	struct nvl_counters growth;
	bool reset; /* a counter started again, so the two ends hide some of it */
};

/* A time without samples of a host. */
struct nvl_period_silence {
	char node[NVL_TEXT_SIZE];
	s64 from_ms;
	s64 to_ms;
};

/* Set the first three members, and zero the rest. */
struct nvl_period {
	s64 from_ms;
	s64 to_ms;
	struct nvl_part part; /* keep only what bears on it */

	struct nvl_period_event *events; /* oldest first, once finished */
	size_t nr_events;
	s64 events_omitted;
	struct nvl_period_link *links;
	size_t nr_links;
	struct nvl_period_silence *silences;
	size_t nr_silences;
	bool simulated;

	struct nvl_map seen, groups, link_index, hosts;
};

/* Events that @snap already holds did not happen in the period. Call it first. */
void nvl_period_exclude(struct nvl_period *period, const struct nvl_snapshot *snap);
/* The events of a host whose ages count from @time_ms. Each counts once, however often it comes. */
void nvl_period_add_events(struct nvl_period *period, const struct nvl_node *node, s64 time_ms);
/* Take "recent" as the growth within the period, as in a journal's answer. */
void nvl_period_add_growth(struct nvl_period *period, const struct nvl_node *node);
/* One of a series of samples, oldest first: its events, and its counters against the last one's. */
void nvl_period_add_sample(struct nvl_period *period, const struct nvl_snapshot *snap, s64 time_ms);
void nvl_period_add_silence(struct nvl_period *period, const char *node, s64 from_ms, s64 to_ms);
/* Put the lists in order. With @only_reset, drop the growth that the two ends show anyway. */
void nvl_period_finish(struct nvl_period *period, bool only_reset);
void nvl_period_free(struct nvl_period *period);

static inline size_t nvl_period_count(const struct nvl_period *period)
{
	return period->nr_events + period->nr_links + period->nr_silences;
}

#endif
