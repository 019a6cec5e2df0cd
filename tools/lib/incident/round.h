/* SPDX-License-Identifier: GPL-2.0 */
/* One look of a tracker at its host. */
#ifndef NVL_INCIDENT_ROUND_H
#define NVL_INCIDENT_ROUND_H

#include "incident/tracker.h"

/* A time that is worked out from an age differs a little from round to round. */
#define JITTER_MS 500

struct round {
	struct tracker *tracker;
	const struct nvl_node *node;
	s64 now_ms;
	s64 window_ms;
	struct nvl_health health;
	struct nvl_health present;
	struct evidence_entries entries;
	int rank; /* of the evidence to take, or -1 */
};

#define for_each_live_episode(episode, round)                  \
	for_each_episode(episode, &(round)->tracker->timeline) \
		if (episode->state && episode->kind != EPISODE_CLIQUE)

static inline void want_evidence(struct round *round, enum evidence_rank rank)
{
	round->rank = max(round->rank, (int)rank);
}

/* course.c. Once the round's findings have their episodes: go on with this one, or end it. */
void nvl_episode_follow(struct round *round, struct episode *episode);

/* job_spans.c. Once the round knows whether it wants evidence. */
void nvl_round_follow_jobs(struct round *round);

#endif
