// SPDX-License-Identifier: GPL-2.0
/* Joins or drops groups of episodes by what no single moment shows. */
#include "base/map.h"
#include "incident/merge.h"

/* So many trays that fall silent together have one cause, such as the rack's power. */
#define MIN_SILENT_TRAYS 3

static bool is_listed(const struct member *member)
{
	return !member->explained && nvl_member_root((struct member *)member)->worst;
}

static void end_at(struct episode *episode, s64 time_ms, enum nvl_incident_end end)
{
	if (episode->ended_ms == NVL_UNKNOWN || episode->ended_ms > time_ms) {
		episode->ended_ms = max(time_ms, episode->began_ms);
		episode->end = end;
	}
	if (episode->cleared_ms == NVL_UNKNOWN || episode->cleared_ms > time_ms)
		episode->cleared_ms = max(time_ms, episode->ended_ms);
}

/*
 * The host's own finding stands in where the evidence is gone, or where the reader's thresholds
 * find nothing in it. A silence always keeps its own words, which say whether the host rebooted.
 */
static void use_own_finding(struct merge *merge, struct member *member)
{
	const struct episode *episode = &member->episode;
	struct worst *worst = nvl_member_root(member)->worst;
	struct nvl_finding own;

	if (member->explained || !nvl_finding_decode(&own, episode->finding, merge->sources))
		return;
	if (!worst || nvl_finding_outranks(&own, worst->finding.severity, INFINITY) ||
	    worst->finding.cleared) {
		nvl_group_add_finding(merge, member, &own, episode->began_ms, NULL);
	} else if (episode->kind == EPISODE_SILENCE) {
		nvl_text_setf(worst->finding.summary, "%s%s", own.summary,
			      worst->finding.nr_victims ?
				      ", and is the likely cause of errors on other trays" :
				      "");
		nvl_text_set(worst->finding.message, own.message);
		nvl_text_set(worst->finding.action, own.action);
		worst->finding.full_message = NULL;
	}
}

static void settle(struct merge *merge, struct member *member)
{
	struct episode *episode = &member->episode;

	use_own_finding(merge, member);
	/* Trays do not all change their clique in the same instant. */
	if (episode->kind == EPISODE_CLIQUE && member->named_ms != NVL_UNKNOWN &&
	    member->passed_ms != NVL_UNKNOWN) {
		member->explained = member->passed_ms - episode->began_ms < merge->window_ms;
		end_at(episode, member->passed_ms, NVL_END_RECOVERED);
	}
	if (member->timeline && nvl_timeline_superseded(merge->sources, member->timeline))
		end_at(episode, member->timeline->last_ms, NVL_END_GPU_REPLACED);
}

static const struct nvl_finding *finding_of(struct member *member)
{
	return &nvl_member_root(member)->worst->finding;
}

static int compare_beginnings(const void *left, const void *right)
{
	const struct member *a = *(struct member *const *)left, *b = *(struct member *const *)right;

	return compare(a->episode.began_ms, b->episode.began_ms) ?: compare(a, b);
}

struct members {
	struct member **list; /* oldest first */
	size_t count;
};

static struct members select_members(struct merge *merge, bool (*wanted)(struct member *member))
{
	struct members found = {};

	for_each_member_of(member, merge)
		if (is_listed(member) && wanted(member))
			*array_add(found.list, found.count) = member;
	array_sort(found.list, found.count, compare_beginnings);
	return found;
}

static bool lists_victim(const struct merge *merge, const struct nvl_finding *cause,
			 const struct nvl_place *at, s64 time_ms)
{
	return time_ms != NVL_UNKNOWN &&
	       array_find(victim, cause->victims, cause->nr_victims,
			  llabs(victim->age_ms - time_ms) <= merge->window_ms &&
				  !strcmp(victim->at.node, at->node) &&
				  !strcmp(victim->at.device, at->device));
}

static bool has_all_victims(const struct merge *merge, const struct nvl_finding *cause,
			    struct member *effects)
{
	const struct nvl_finding *finding = finding_of(effects);

	if (!finding->nr_victims)
		return lists_victim(merge, cause, &finding->at, effects->episode.began_ms);
	return !array_find(victim, finding->victims, finding->nr_victims,
			   !lists_victim(merge, cause, &victim->at, victim->age_ms));
}

static bool is_unexplained_effect(struct member *member)
{
	return member->episode.kind == EPISODE_EFFECT && nvl_finding_is_effect(finding_of(member));
}

static bool is_cause(struct member *member)
{
	return member->episode.kind == EPISODE_FAULT && finding_of(member)->nr_victims &&
	       !nvl_finding_is_effect(finding_of(member));
}

/* When a cause goes from view before its effects do, those seem for a while to have none. */
static void drop_left_over_effects(struct merge *merge)
{
	struct members effects = select_members(merge, is_unexplained_effect);
	struct members causes = select_members(merge, is_cause);

	array_for_each(effect, effects.list, effects.count) {
		s64 began_ms = (*effect)->episode.began_ms;
		struct member **cause =
			array_find(other, causes.list, causes.count,
				   (*other)->episode.began_ms <= began_ms + merge->window_ms &&
					   (u64)(*other)->episode.cleared_ms >= (u64)began_ms &&
					   has_all_victims(merge, finding_of(*other), *effect));

		(*effect)->explained = cause;
		(*effect)->cause = cause ? *cause : NULL;
	}
	free(effects.list);
	free(causes.list);
}

static bool may_repeat(struct member *member)
{
	return member->episode.kind == EPISODE_EFFECT ||
	       finding_of(member)->scope == NVL_SCOPE_SENSOR;
}

/* Effects with no cause come in bursts, and several daemons may read one sensor. */
static void join_repeats(struct merge *merge)
{
	struct members members = select_members(merge, may_repeat);
	struct nvl_map latest = {};

	array_for_each(item, members.list, members.count) {
		struct member *member = *item;
		struct member **last =
			(struct member **)nvl_map_slot(&latest, finding_of(member)->key);
		bool effect = member->episode.kind == EPISODE_EFFECT;
		s64 ended_ms = *last ? (*last)->episode.ended_ms : 0;

		if (*last && (ended_ms == NVL_UNKNOWN ||
			      member->episode.began_ms - ended_ms <=
				      (effect ? RETURN_WINDOWS * merge->window_ms : 0)))
			nvl_members_unite(merge, *last, member);
		if (!*last || (u64)member->episode.ended_ms > (u64)ended_ms)
			*last = member;
	}
	nvl_map_clear(&latest, NULL);
	free(members.list);
}

static bool is_plain_silence(struct member *member)
{
	return member->episode.kind == EPISODE_SILENCE && !finding_of(member)->nr_victims;
}

/* A tray that has failed is rebooted to fix it, so that is part of its incident. */
static void join_remedy(struct merge *merge, struct member *silence)
{
	s64 time_ms = silence->episode.began_ms;

	for_each_member_of(fault, merge) {
		const struct episode *episode = &fault->episode;

		if (fault->timeline != silence->timeline || episode->kind != EPISODE_FAULT ||
		    !is_listed(fault) || finding_of(fault)->severity != NVL_VERDICT_FAIL ||
		    episode->began_ms > time_ms || (u64)episode->cleared_ms < (u64)time_ms)
			continue;
		fault->reboots += silence->episode.end == NVL_END_REBOOT;
		silence->explained = true;
		silence->cause = fault;
	}
}

static void describe_silent_trays(struct merge *merge, struct member **list, size_t count)
{
	struct nvl_finding all = *finding_of(*list);
	size_t reboots = 0;

	all.victims = NULL;
	array_for_each(member, list, count) {
		struct nvl_victim *victim = array_add(all.victims, all.nr_victims);

		victim->at = finding_of(*member)->at;
		victim->age_ms = (*member)->episode.began_ms;
		nvl_text_set(victim->message, finding_of(*member)->summary);
		reboots += (*member)->episode.end == NVL_END_REBOOT;
	}
	array_for_each(member, list, count)
		nvl_members_unite(merge, *list, *member);
	all.scope = NVL_SCOPE_DOMAIN;
	all.at = (struct nvl_place){ .tray = NVL_UNKNOWN,
				     .slot = NVL_UNKNOWN,
				     .module_id = NVL_UNKNOWN };
	nvl_text_setf(all.key, "tray-silent:%s", all.domain);
	nvl_text_setf(all.suspect, "%zu trays", count);
	nvl_text_set(all.summary, reboots == count ? "rebooted together" : "were silent together");
	nvl_text_setf(all.message, "nvld did not run on %zu trays, of which %zu rebooted.", count,
		      reboots);
	nvl_text_set(all.action, "unless that was planned, check the rack's power and cooling");
	nvl_member_root(*list)->worst->finding = all;
}

static void join_silences(struct merge *merge)
{
	struct members members = select_members(merge, is_plain_silence);
	struct member **list = members.list;

	array_for_each(silence, list, members.count)
		join_remedy(merge, *silence);
	free(list);
	members = select_members(merge, is_plain_silence);
	list = members.list;
	for (size_t first = 0, next; first < members.count; first = next) {
		s64 until_ms = list[first]->episode.began_ms + RETURN_WINDOWS * merge->window_ms;

		for (next = first + 1; next < members.count &&
				       list[next]->episode.began_ms <= until_ms &&
				       !array_find(other, list + first, next - first,
						   (*other)->timeline == list[next]->timeline);)
			next++;
		if (next - first >= MIN_SILENT_TRAYS)
			describe_silent_trays(merge, list + first, next - first);
		else
			next = first + 1;
	}
	free(list);
}

void nvl_merge_regroup(struct merge *merge)
{
	for_each_member_of(member, merge)
		settle(merge, member);
	drop_left_over_effects(merge);
	join_repeats(merge);
	join_silences(merge);
}
