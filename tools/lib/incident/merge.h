/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From the hosts' episodes to incidents. The rules judge the rack again at each moment for which
 * there is evidence. Episodes that one finding holds are one group, and those that it only lists
 * as victims are explained by that group. Each group that is not explained becomes an incident.
 */
#ifndef NVL_INCIDENT_MERGE_H
#define NVL_INCIDENT_MERGE_H

#include "incident/rack.h"

/* A GPU's errors that a verdict laid to another fault, while it held this one too. */
struct concession {
	char node[NVL_TEXT_SIZE];
	char device[NVL_TEXT_SIZE];
	s64 time_ms;
	struct member *to;
};

/* The worst finding of a group. Until the end, its victims' ages are times. */
struct worst {
	struct nvl_finding finding;
	s64 time_ms;
	s64 severity_ms; /* when it reached this severity */
	const struct evidence *evidence;
	struct nvl_acknowledged acknowledged; /* now */
	bool current; /* the present verdict has it */
	bool ongoing; /* whatever its episodes say */
	struct concession *concessions; /* one for a GPU at most */
	size_t nr_concessions;
};

struct member {
	struct episode episode; /* a copy, whose times the rack's view may correct */
	const struct timeline *timeline; /* NULL for a finding that no journal holds */
	struct member *parent; /* NULL for the one that stands for the group */
	struct worst *worst; /* only that one has it */

	s64 named_ms; /* when a finding first held it, or NVL_UNKNOWN */
	/* Of a clique: the last time before that, or the first since, at which it was no fault. */
	s64 passed_ms;
	s64 key; /* a hash of the key that it last had */
	bool explained;
	struct member *cause; /* what explains it, if that has an episode */
	unsigned int reboots;
};

struct merge {
	struct nvl_incident_sources *sources;
	s64 window_ms;
	s64 now_ms;
	struct member *members; /* those of each timeline, in the order of its episodes */
	size_t count;
};

#define for_each_member_of(member, merge) array_for_each(member, (merge)->members, (merge)->count)

/* groups.c */
struct member *nvl_member_root(struct member *member);
void nvl_members_unite(struct merge *merge, struct member *a, struct member *b);
/* Have the group take @finding if it is its worst, and its victims in any case. */
void nvl_group_add_finding(struct merge *merge, struct member *member,
			   const struct nvl_finding *finding, s64 time_ms,
			   const struct evidence *evidence);
/* A verdict that holds both groups gave @finding, of @winner, its victims. The latest decides. */
void nvl_group_concede(const struct merge *merge, struct member *loser, struct member *winner,
		       const struct nvl_finding *finding, s64 time_ms);
/* Whether one of its victims, whose age is a time, turned out to be another fault's. */
bool nvl_worst_conceded(const struct merge *merge, const struct worst *worst,
			const struct nvl_victim *victim);
void nvl_worst_free(struct worst *worst); /* takes NULL */

/* moments.c: make the members and group them. @now may be NULL. */
void nvl_merge_judge(struct merge *merge, const struct nvl_snapshot *now);

/* regroup.c: join or drop groups by what no single moment shows. */
void nvl_merge_regroup(struct merge *merge);

/* jobs_hit.c: the incident's times and victims are final. */
void nvl_incident_find_jobs(const struct merge *merge, struct nvl_incident *incident);

/* list.c: fill in the list of @incidents, whose sources and times are set. */
void nvl_incidents_merge(struct nvl_incidents *incidents, const struct nvl_snapshot *now);
void nvl_incident_clear(struct nvl_incident *incident);

/* declared.c: apply repairs and acknowledgements. @worsts has an item for each incident. */
void nvl_incidents_apply_declarations(struct nvl_incidents *incidents, struct worst **worsts,
				      bool has_present);

#endif
