/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A rack's incidents: each fault once, from its first symptom to its end. Every daemon keeps
 * episodes of its own tray, and a reader merges them. See Documentation/incidents.md.
 */
#ifndef NVL_INCIDENT_INCIDENT_H
#define NVL_INCIDENT_INCIDENT_H

#include "health/health.h"
#include "model/part.h"
#include "sampling/gather.h"

#define NVL_INCIDENT_ID_SIZE 9 /* eight hexadecimal digits */

enum nvl_incident_end {
	NVL_END_NONE, /* it is ongoing */
	NVL_END_RECOVERED, /* its symptoms stopped */
	NVL_END_GPU_RESET,
	NVL_END_DRIVER_RELOAD,
	NVL_END_REBOOT,
	NVL_END_GPU_REPLACED,
	NVL_END_REPAIRED, /* "nvlctl ack --repaired" */
};

extern const struct nvl_names nvl_incident_ends;

struct nvl_incident_job {
	struct nvl_job job;
	char user[NVL_TEXT_SIZE];
	bool on_suspect; /* as against only on its victims */
};

/* Times are on the reader's wall clock. */
struct nvl_incident {
	char id[NVL_INCIDENT_ID_SIZE];
	/* At its worst, with every victim that it has had. Its texts belong to the list. */
	struct nvl_finding finding;
	s64 began_ms;
	bool began_earlier; /* began_ms is only when it was first seen */
	s64 worst_ms; /* when the finding was true */
	s64 ended_ms; /* NVL_UNKNOWN while it is ongoing */
	enum nvl_incident_end end;
	s64 cleared_ms; /* when verdicts stopped counting it; NVL_UNKNOWN if they still do */
	/* If it is ongoing and no daemon confirms that now: its journal's last write. Else unknown. */
	s64 last_seen_ms;
	unsigned int reboots; /* of the trays at fault, while it lasted or to end it */
	s64 repaired_ms; /* of the "nvlctl ack --repaired" that followed it, or NVL_UNKNOWN */
	char repair_reason[NVL_TEXT_SIZE];
	struct nvl_incident_job *jobs; /* that it hit; those on its suspect first */
	size_t nr_jobs;
	bool jobs_complete; /* the journals say, of its suspect and each victim, who had it */
	struct nvl_incident_origin *origin;
};

/* A host whose journal does not cover all the time that was asked for. */
struct nvl_unwatched {
	char node[NVL_TEXT_SIZE];
	s64 until_ms; /* NVL_UNKNOWN if it holds no incidents at all */
	s64 from_ms; /* if this is known, the time after it is meant, and @until_ms is now */
};

/* Zeroed means empty. */
struct nvl_incidents {
	struct nvl_incident *list; /* by began_ms, oldest first */
	size_t count;
	s64 since_ms; /* NVL_UNKNOWN if all were asked for */
	s64 time_ms; /* now */
	bool simulated;
	char rack_name[NVL_TEXT_SIZE];
	struct nvl_answers answers; /* who was asked, and why one gave no reply or part of one */
	struct nvl_unwatched *unwatched;
	size_t nr_unwatched;
	struct nvl_incident_sources *sources;
};

#define nvl_for_each_incident(incident, incidents) \
	array_for_each(incident, (incidents)->list, (incidents)->count)

/**
 * struct nvl_incident_request - what to list
 * @span_ms: how far back from now; NVL_UNKNOWN for all that the journals hold
 * @now: the rack at present, with its history, or NULL. It adds acknowledgements, and the
 *	faults that no journal holds, such as a tray that is silent now
 * @limits: or NULL for the defaults
 * @ask: fill @answers, with nvl_gather_daemons() or nvl_gather_files(). It may be called again
 * @context: for @ask
 */
struct nvl_incident_request {
	s64 span_ms;
	const struct nvl_snapshot *now;
	const struct nvl_thresholds *limits;
	int (*ask)(void *context, const struct nvl_journal_query *query,
		   const struct nvl_args *params, struct nvl_answers *answers,
		   struct nvl_error *err);
	void *context;
};

/* Any thread may call this. It fails only if @ask does. */
int nvl_incidents_gather(struct nvl_incidents *incidents,
			 const struct nvl_incident_request *request, struct nvl_error *err);
void nvl_incidents_free(struct nvl_incidents *incidents);

/* By an id that it has or has had, or four or more of its first digits. -EINVAL lists some ids. */
int nvl_incident_find(const struct nvl_incidents *incidents, const char *id,
		      const struct nvl_incident **incident, struct nvl_error *err);
/* As nvl_part_resolve(), among the hosts of @now, which may be NULL, and of the journals. */
int nvl_incidents_resolve_part(const struct nvl_incidents *incidents,
			       const struct nvl_snapshot *now, struct nvl_part *part,
			       struct nvl_error *err);
/* Whether its suspect or a victim is @part, lies within it, or holds it. */
bool nvl_incident_concerns(const struct nvl_incident *incident, const struct nvl_part *part);
/*
 * The rack at worst_ms, as the journals kept it, or NULL if they no longer do. Each host has its
 * devices' identities and versions and its messages. Only links in trouble have counters, and none
 * has traffic unless it lags. The caller frees it.
 */
struct nvl_snapshot *nvl_incident_snapshot(const struct nvl_incidents *incidents,
					   const struct nvl_incident *incident);

/* Incidents from snapshots alone, such as a recording's. Their ids are not the daemons'. */
struct nvl_incident_scan *nvl_incident_scan_new(const struct nvl_thresholds *limits);
/* Oldest first, each with its history. One every 10 to 30 s is enough. */
void nvl_incident_scan_add(struct nvl_incident_scan *scan, const struct nvl_snapshot *snap);
/* Frees @scan. @incidents may be NULL, to give up. */
void nvl_incident_scan_finish(struct nvl_incident_scan *scan, struct nvl_incidents *incidents);

#endif
