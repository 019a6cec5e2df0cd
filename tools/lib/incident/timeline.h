/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What one host has seen: its episodes, and small snapshots from which a reader can judge the rack
 * again. A daemon's tracker writes a timeline, the journal keeps it, and a reader gets a copy.
 * Times are on the host's wall clock. This header is private to the folder.
 */
#ifndef NVL_INCIDENT_TIMELINE_H
#define NVL_INCIDENT_TIMELINE_H

#include "base/clock.h"
#include "incident/incident.h"
#include "model/ack.h"

#define MAX_TIME_MS (1LL << 53)
/* A fault that returns within so many times incident_seconds is the same incident. */
#define RETURN_WINDOWS 10

enum episode_kind {
	EPISODE_FAULT,
	EPISODE_EFFECT, /* one burst of errors whose cause is not on this host */
	EPISODE_CLIQUE, /* a time in one clique; only the rack shows whether that is a fault */
	EPISODE_SILENCE, /* the time between two runs of the daemon */
};

extern const struct nvl_names nvl_episode_kinds;

struct episode {
	s64 id;
	enum episode_kind kind;
	s64 began_ms;
	bool began_earlier;
	s64 ended_ms; /* these two are NVL_UNKNOWN until it happens */
	s64 cleared_ms;
	enum nvl_incident_end end;
	s64 merged_into; /* the episode that it turned out to be part of, or NVL_UNKNOWN */
	char *finding; /* its host's own worst finding as JSON, or NULL */

	/* Only a daemon has these. */
	s64 run; /* in which it began */
	u64 version; /* 0 if this run has not changed it */
	struct episode_state *state; /* NULL once it cannot return */
};

/* When the journal is full, each rank has a share of its own. */
enum evidence_rank {
	EVIDENCE_REPEAT, /* more of a fault that has better evidence */
	EVIDENCE_CONTEXT, /* effects, cliques and starts of the daemon */
	EVIDENCE_FAULT,
};

/* How the host differed from its healthy self at one moment. See evidence.h. */
struct evidence {
	s64 id;
	s64 time_ms;
	s64 last_ms; /* its messages kept coming until then */
	enum evidence_rank rank;
	s64 hardware;
	char *text;
	u64 version; /* in a daemon */
	bool judged; /* in a reader */
};

/* The host with nothing wrong, which much evidence shares. The id is a hash of the text. */
struct hardware {
	s64 id;
	char *text;
	struct nvl_snapshot *snap; /* a reader parses the text when it first needs it */
};

/* A time in which a job held some GPUs. A span with no job lists GPUs that are known to have none. */
struct job_span {
	struct nvl_job job;
	char user[NVL_TEXT_SIZE];
	char gpus[NVL_TEXT_SIZE]; /* their names, by spaces */
	bool unknown; /* it has no job, and lists the GPUs with a process whose job is unknown */
	s64 absent_ms; /* the look before the one that first saw it */
	s64 began_ms;
	s64 ended_ms; /* the first look that did not see it, or NVL_UNKNOWN */

	/* Only a tracker has these. */
	s64 id; /* unique in its run */
	enum evidence_rank
		rank; /* of the evidence near it; with 0, it is forgotten after its end */
	u64 version;
	bool matched; /* in this round */
};

struct timeline {
	char host[NVL_TEXT_SIZE];
	s64 first_ms; /* it is complete from then on; NVL_UNKNOWN if the host was never watched */
	s64 last_ms;
	bool live;
	s64 clock_error_ms; /* a reader has taken this off all its times */
	struct episode *episodes;
	size_t nr_episodes;
	struct evidence *evidence; /* oldest first */
	size_t nr_evidence;
	struct hardware *hardware;
	size_t nr_hardware;
	struct job_span *spans;
	size_t nr_spans;
};

/* A repair or acknowledgement, from any host's journal. */
struct declaration {
	struct nvl_part part;
	enum nvl_ack_kind kind;
	s64 time_ms;
	s64 until_ms;
	char reason[NVL_TEXT_SIZE];
	char user[NVL_TEXT_SIZE];
};

/* All that a list of incidents is made from. */
struct nvl_incident_sources {
	struct timeline *timelines; /* by host, and then oldest first */
	size_t nr_timelines;
	struct declaration *declarations;
	size_t nr_declarations;
	s64 from_ms; /* the journals were asked for everything after this */
	struct nvl_thresholds limits;
	char **texts; /* that findings point to */
	size_t nr_texts;
};

/* What nvl_incident_find() and nvl_incident_snapshot() need. */
struct nvl_incident_origin {
	u32 *ids;
	size_t nr_ids;
	const struct evidence *evidence; /* of its worst moment, or NULL */
};

#define for_each_episode(episode, timeline) \
	array_for_each(episode, (timeline)->episodes, (timeline)->nr_episodes)
#define for_each_evidence(item, timeline) \
	array_for_each(item, (timeline)->evidence, (timeline)->nr_evidence)
#define for_each_timeline(timeline, sources) \
	array_for_each(timeline, (sources)->timelines, (sources)->nr_timelines)

/* Symptoms this close in time may share a cause. */
static inline s64 window_ms_of(const struct nvl_thresholds *limits)
{
	return max((s64)(limits->incident_seconds * MSEC_PER_SEC), MSEC_PER_SEC);
}

/* An age that is unknown counts as 0. */
static inline s64 time_before(s64 time_ms, s64 age_ms)
{
	return age_ms < 0 ? time_ms : max(time_ms - age_ms, 0LL);
}

/* timeline.c */
struct episode *nvl_episode_add(struct timeline *timeline, enum episode_kind kind, s64 began_ms);
void nvl_episode_clear(struct episode *episode);
struct hardware *nvl_hardware_find(const struct timeline *timeline, s64 id);
void nvl_timeline_clear(struct timeline *timeline);
/* 48 bits, so that JSON holds it exactly. */
s64 nvl_incident_hash(s64 seed, const char *text);
/* A copy that is safe for a terminal, and lasts as long as @sources. NULL for NULL. */
const char *nvl_sources_keep(struct nvl_incident_sources *sources, const char *text);
void nvl_sources_free(struct nvl_incident_sources *sources);
/* NVL_UNKNOWN if it is absent or out of range. */
s64 nvl_timeline_number(struct json_object *object, const char *key);

/* finding.c */
/* Whether its rule is about the effects of a fault elsewhere. */
bool nvl_finding_is_effect(const struct nvl_finding *finding);
/* Whether it is about the machine, as against our view of it, and is worth a record. */
bool nvl_finding_is_incident(const struct nvl_finding *finding);
bool nvl_finding_outranks(const struct nvl_finding *finding, enum nvl_verdict severity,
			  double weight);
/* As JSON, without its victims; the caller frees it. */
char *nvl_finding_encode(const struct nvl_finding *finding);
bool nvl_finding_decode(struct nvl_finding *finding, const char *text,
			struct nvl_incident_sources *sources);
/* "down for 2 s" was true at one moment only, and an incident has its own times. */
void nvl_finding_drop_durations(struct nvl_finding *finding); /* its texts must be kept ones */

#endif
