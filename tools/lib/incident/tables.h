/* SPDX-License-Identifier: GPL-2.0 */
/* A timeline in the journal's file. Documentation/incidents.md describes the tables. */
#ifndef NVL_INCIDENT_TABLES_H
#define NVL_INCIDENT_TABLES_H

#include "incident/tracker.h"

#define EPISODE_COLUMNS \
	"id, kind, began_ms, began_earlier, ended_ms, cleared_ms, ended_by, merged_into, finding"

#define JOB_COLUMNS "kind, job, name, user, gpus, absent_ms, began_ms, ended_ms"

/* How the last run of the daemon ended. */
struct last_run {
	s64 last_ms; /* NVL_UNKNOWN if it kept no episodes */
	s64 last_seq; /* of the journal's events */
	bool stopped;
};

struct timeline_changes {
	struct timeline timeline; /* only what is to be written */
	s64 run;
	s64 last_run_ended_ms;
	bool stopped;
	s64 step_ms; /* the wall clock was set forward by this, since the last write */
	bool prune;
};

/* Read the episodes that may still go on into a new @tracker. */
void nvl_timeline_load(struct nvl_db *db, struct tracker *tracker, struct last_run *last);
void nvl_timeline_save(struct nvl_db *db, const struct timeline_changes *changes);

#endif
