// SPDX-License-Identifier: GPL-2.0
/* From groups of episodes to the list of incidents. */
#include "incident/merge.h"

struct group {
	struct nvl_incident incident;
	struct worst *worst;
	const struct member *first; /* gives the id */
};

/* By the hosts' own clocks and then their names, so that every reader chooses the same. */
static bool came_first(const struct member *a, const struct member *b)
{
	if (!a->timeline || !b->timeline)
		return a->timeline;
	return (compare(a->episode.began_ms + a->timeline->clock_error_ms,
			b->episode.began_ms + b->timeline->clock_error_ms) ?:
			compare(a, b)) < 0;
}

static void add_id(struct group *group, s64 id)
{
	struct nvl_incident_origin *origin = group->incident.origin;

	*array_add(origin->ids, origin->nr_ids) = (u32)id;
}

static void start_group(struct group *group, struct member *member)
{
	group->worst = nvl_member_root(member)->worst;
	group->first = member;
	group->incident = (struct nvl_incident){
		.began_ms = INT64_MAX,
		.last_seen_ms = NVL_UNKNOWN,
		.repaired_ms = NVL_UNKNOWN,
		.origin = xzalloc(sizeof(*group->incident.origin)),
	};
}

/* Unsigned, a time that is unknown comes after all others. */
static void add_member(struct group *group, const struct member *member)
{
	const struct episode *episode = &member->episode;
	struct nvl_incident *incident = &group->incident;

	if (came_first(member, group->first))
		group->first = member;
	if (episode->began_ms < incident->began_ms) {
		incident->began_ms = episode->began_ms;
		incident->began_earlier = episode->began_earlier;
	}
	if ((u64)episode->ended_ms >= (u64)incident->ended_ms) {
		incident->ended_ms = episode->ended_ms;
		incident->end = episode->end;
	}
	incident->cleared_ms = (s64)max((u64)incident->cleared_ms, (u64)episode->cleared_ms);
	incident->reboots += member->reboots;
	if (episode->ended_ms == NVL_UNKNOWN && member->timeline && !member->timeline->live)
		incident->last_seen_ms = max(incident->last_seen_ms, member->timeline->last_ms);
	add_id(group, episode->id);
}

static int compare_victims(const void *left, const void *right)
{
	const struct nvl_victim *a = left, *b = right;

	return compare(b->age_ms, a->age_ms)		  ?:
		       strverscmp(a->at.node, b->at.node) ?:
							    strverscmp(a->at.device, b->at.device);
}

/* Leaves out the suspect itself, and errors with another cause, as those from before it have. */
static void finish_victims(const struct merge *merge, struct group *group)
{
	struct nvl_incident *incident = &group->incident;
	struct nvl_finding *finding = &incident->finding;
	size_t kept = 0;

	nvl_for_each_victim(victim, finding) {
		bool dated = victim->age_ms != NVL_UNKNOWN;

		if ((dated && victim->only_warns && !incident->began_earlier &&
		     victim->age_ms < incident->began_ms - 2 * merge->window_ms) ||
		    nvl_worst_conceded(merge, group->worst, victim) ||
		    (finding->at.device[0] && !strcmp(victim->at.node, finding->at.node) &&
		     !strcmp(victim->at.device, finding->at.device)))
			continue;
		if (dated)
			victim->age_ms = max(merge->now_ms - victim->age_ms, 0LL);
		if (victim != &finding->victims[kept])
			finding->victims[kept] = *victim;
		kept++;
	}
	finding->nr_victims = kept;
	array_sort(finding->victims, finding->nr_victims, compare_victims);
}

static void finish_group(const struct merge *merge, struct group *group)
{
	struct nvl_incident *incident = &group->incident;
	struct nvl_finding *finding = &incident->finding;
	struct worst *worst = group->worst;

	nvl_text_setf(incident->id, "%08x", (u32)group->first->episode.id);
	*finding = worst->finding;
	worst->finding.victims = NULL;
	incident->worst_ms = worst->time_ms;
	incident->origin->evidence = worst->evidence;
	/* A present finding that no journal held was listed under this id. */
	add_id(group, nvl_incident_hash(0, finding->key));
	if (worst->ongoing) {
		incident->ended_ms = incident->cleared_ms = NVL_UNKNOWN;
		incident->end = NVL_END_NONE;
	}
	if (worst->current)
		incident->last_seen_ms = NVL_UNKNOWN;

	finding->acknowledged = worst->acknowledged;
	finding->cleared = finding->past = false;
	finding->quiet_ms = NVL_UNKNOWN;
	finding->age_ms = max(merge->now_ms - incident->began_ms, 0LL);
	nvl_text_set(finding->began, nvl_time_text(incident->began_ms).text);
	finish_victims(merge, group);
	nvl_finding_drop_durations(finding);
	nvl_incident_find_jobs(merge, incident);
}

static bool is_wanted(const struct merge *merge, const struct nvl_incident *incident, s64 since_ms)
{
	const struct nvl_finding *finding = &incident->finding;

	if (incident->ended_ms == NVL_UNKNOWN)
		return true;
	/* Data goes missing for a moment at each start of a daemon or a driver. */
	if (finding->severity == NVL_VERDICT_UNKNOWN &&
	    !nvl_text_is(finding->rule, "tray-silent", "unrecognized-error") &&
	    incident->ended_ms - incident->began_ms < merge->window_ms)
		return false;
	return incident->ended_ms >= since_ms;
}

static int compare_groups(const void *left, const void *right)
{
	const struct nvl_incident *a = &(*(struct group *const *)left)->incident;
	const struct nvl_incident *b = &(*(struct group *const *)right)->incident;

	return compare(a->began_ms, b->began_ms) ?: strcmp(a->id, b->id);
}

/* Oldest first. */
static struct group **collect_groups(struct merge *merge, size_t *count)
{
	struct group **by_root = xzalloc((merge->count + 1) * sizeof(*by_root)), **groups = NULL;

	for_each_member_of(member, merge) {
		struct member *root = nvl_member_root(member);
		struct group **group = &by_root[root - merge->members];

		if (member->explained || !root->worst)
			continue;
		if (!*group) {
			*group = *array_add(groups, *count) = xzalloc(sizeof(**group));
			start_group(*group, member);
		}
		add_member(*group, member);
	}
	/* While a tray could not be asked, the effects of its fault were listed under their ids. */
	for_each_member_of(member, merge) {
		struct group *group =
			member->explained && member->cause ?
				by_root[nvl_member_root(member->cause) - merge->members] :
				NULL;

		if (group)
			add_id(group, member->episode.id);
	}
	free(by_root);
	array_for_each(group, groups, *count)
		finish_group(merge, *group);
	array_sort(groups, *count, compare_groups);
	return groups;
}

void nvl_incident_clear(struct nvl_incident *incident)
{
	free(incident->finding.victims);
	free(incident->jobs);
	free(incident->origin->ids);
	free(incident->origin);
}

void nvl_incidents_merge(struct nvl_incidents *incidents, const struct nvl_snapshot *now)
{
	struct merge merge = { incidents->sources, window_ms_of(&incidents->sources->limits),
			       incidents->time_ms };
	size_t count = 0, kept = 0;
	struct worst **worsts;
	struct group **groups;

	nvl_sources_sort(merge.sources);
	nvl_merge_judge(&merge, now);
	nvl_merge_regroup(&merge);
	groups = collect_groups(&merge, &count);
	incidents->list = xzalloc((count + 1) * sizeof(*incidents->list));
	worsts = xzalloc((count + 1) * sizeof(*worsts));
	array_for_each(group, groups, count) {
		worsts[incidents->count] = (*group)->worst;
		incidents->list[incidents->count++] = (*group)->incident;
		free(*group);
	}
	nvl_incidents_apply_declarations(incidents, worsts, now);
	nvl_for_each_incident(incident, incidents) {
		if (is_wanted(&merge, incident, incidents->since_ms))
			incidents->list[kept++] = *incident;
		else
			nvl_incident_clear(incident);
	}
	incidents->count = kept;

	for_each_member_of(member, &merge)
		nvl_worst_free(member->worst);
	free(merge.members);
	free(worsts);
	free(groups);
}
