/* SPDX-License-Identifier: GPL-2.0 */
/* Follows one host's findings from sample to sample, and turns them into episodes. No I/O. */
#ifndef NVL_INCIDENT_TRACKER_H
#define NVL_INCIDENT_TRACKER_H

#include "incident/evidence.h"

#define MAX_EPISODE_KEYS 80
#define MAX_SEEN 16

/* The parts of a host that a finding or an episode is about. */
struct extent {
	char device[NVL_TEXT_SIZE]; /* "" for the whole host */
	char port[NVL_TEXT_SIZE]; /* "" for the whole device */
	bool hardware; /* a fault of GPUs or links, which may pass from one rule to another */
	bool effects;
	bool slowdown; /* of GPUs' clocks, which no other fault continues */
};

/* What it takes to recognise an episode in the next sample. */
struct episode_state {
	struct extent extent;
	char uuid[NVL_TEXT_SIZE]; /* of its device */
	s64 keys[MAX_EPISODE_KEYS]; /* hashes of its findings' keys */
	size_t nr_keys;
	enum nvl_verdict severity; /* these two are of its worst finding */
	double weight;
	s64 active_ms; /* when the fault last showed */
	s64 event_ms; /* when it last gave a message, or took a link down or up */
	bool present; /* in the last sample, as against only in its history */

	/* Not saved. */
	s64 seen[MAX_SEEN]; /* hashes of the findings that have evidence */
	size_t nr_seen;
	s64 evidence_ms;
	bool matched; /* by a finding of this round */
	bool was_present; /* in the round before */
};

/* When an extent last showed something. NVL_UNKNOWN if the snapshot does not say. */
struct activity {
	s64 event_ms; /* as in struct episode_state */
	s64 errors_ms; /* a counter grew */
	s64 first_ms; /* its first message after the time that was asked for */
};

enum tracker_change {
	TRACKER_UNCHANGED,
	TRACKER_CHANGED,
	TRACKER_URGENT,
};

struct tracker {
	struct timeline timeline;
	const struct nvl_thresholds *limits;
	s64 run;
	s64 last_evidence_id;
	u64 version; /* each change takes the next one */
	enum tracker_change change; /* since the owner last reset it */
	bool started;
	s64 started_ms;
	s64 clique; /* the episode in its latest evidence */
};

/* tracker.c */
void nvl_tracker_init(struct tracker *tracker, const struct nvl_thresholds *limits);
/* @node is in @snap. With @sensors, it also follows the sensors of nodes that are no hosts. */
void nvl_tracker_update(struct tracker *tracker, const struct nvl_snapshot *snap,
			const struct nvl_node *node, bool sensors);

/* episodes.c */
void nvl_tracker_touch(struct tracker *tracker, struct episode *episode,
		       enum tracker_change change);
struct episode *nvl_tracker_begin(struct tracker *tracker, enum episode_kind kind, const char *key,
				  s64 began_ms);
/* It keeps an earlier end. */
void nvl_tracker_close(struct tracker *tracker, struct episode *episode, s64 ended_ms, s64 now_ms,
		       enum nvl_incident_end end);
bool nvl_episode_has_key(const struct episode *episode, const char *key);
void nvl_episode_add_key(struct episode *episode, const char *key);
/* Begin an episode if the host is in another clique or cluster. Returns the present one, or NULL. */
const struct episode *nvl_tracker_follow_clique(struct tracker *tracker,
						const struct nvl_node *node, s64 now_ms);
/* The daemon did not run from @from_ms until now. @stopped says that it was told to stop. */
void nvl_tracker_add_silence(struct tracker *tracker, const struct nvl_snapshot *snap, s64 from_ms,
			     bool rebooted, bool stopped);

/* extent.c */
struct extent nvl_finding_extent(const struct nvl_finding *finding);
bool nvl_extents_overlap(const struct extent *a, const struct extent *b);
void nvl_extent_widen(struct extent *extent, const struct extent *other);
struct activity nvl_extent_activity(const struct extent *extent, const struct nvl_node *node,
				    s64 now_ms, s64 after_ms);
/* Whether the snapshot could not show a fault there, since the part gives no data. */
bool nvl_extent_hidden(const struct extent *extent, const struct nvl_node *node);
/* The widest reset of the extent since @after_ms, whose time goes to @time_ms; or NVL_END_NONE. */
enum nvl_incident_end nvl_extent_find_reset(const struct extent *extent,
					    const struct nvl_node *node, s64 now_ms, s64 after_ms,
					    s64 *time_ms);
/* Judge @snap as if it had no past, except for the messages that last until a reset. */
void nvl_judge_present(struct nvl_health *health, const struct nvl_snapshot *snap,
		       const struct nvl_thresholds *limits);

#endif
