// SPDX-License-Identifier: GPL-2.0
/* Groups of episodes, each with its worst finding and all its victims. */
#include "incident/merge.h"

struct member *nvl_member_root(struct member *member)
{
	struct member *root = member;

	while (root->parent)
		root = root->parent;
	if (member != root)
		member->parent = root;
	return root;
}

void nvl_worst_free(struct worst *worst)
{
	if (!worst)
		return;
	free(worst->finding.victims);
	free(worst->concessions);
	free(worst);
}

static bool same_part(const struct nvl_place *a, const struct nvl_place *b)
{
	return !strcmp(a->node, b->node) && !strcmp(a->device, b->device) &&
	       (a->device[0] || !strcmp(a->pci, b->pci));
}

/* Its age is a time. A victim keeps its first time, and the words of the worst finding. */
static void add_victim(struct merge *merge, struct nvl_finding *finding,
		       const struct nvl_victim *victim, s64 time_ms, bool worst)
{
	struct nvl_victim *known = array_find(other, finding->victims, finding->nr_victims,
					      same_part(&other->at, &victim->at));

	if (known && known->age_ms != NVL_UNKNOWN &&
	    (time_ms == NVL_UNKNOWN || known->age_ms < time_ms))
		time_ms = known->age_ms;
	if (!known || worst) {
		known = known ?: array_add(finding->victims, finding->nr_victims);
		*known = *victim;
		known->full_message = nvl_sources_keep(merge->sources, victim->full_message);
	}
	known->age_ms = time_ms;
}

static void take_finding(struct merge *merge, struct worst *worst,
			 const struct nvl_finding *finding, s64 time_ms,
			 const struct evidence *evidence)
{
	struct nvl_victim *victims = worst->finding.victims;
	size_t count = worst->finding.nr_victims;

	if (finding->severity != worst->finding.severity)
		worst->severity_ms = time_ms;
	worst->finding = *finding;
	worst->finding.full_message = nvl_sources_keep(merge->sources, finding->full_message);
	worst->finding.victims = victims;
	worst->finding.nr_victims = count;
	/* The present has no stored evidence, and the last that there is comes closest. */
	if (evidence || !worst->evidence) {
		worst->evidence = evidence;
		worst->time_ms = time_ms;
	}
}

/* A cause comes before its effects, and what was true before a reset before what is left. */
static bool is_better(const struct nvl_finding *finding, const struct nvl_finding *than)
{
	if (!than->rule)
		return true;
	if (nvl_finding_is_effect(finding) != nvl_finding_is_effect(than))
		return nvl_finding_is_effect(than);
	return nvl_finding_outranks(finding, than->severity, than->weight);
}

void nvl_group_add_finding(struct merge *merge, struct member *member,
			   const struct nvl_finding *finding, s64 time_ms,
			   const struct evidence *evidence)
{
	struct member *root = nvl_member_root(member);
	bool better;

	root->worst = root->worst ?: xzalloc(sizeof(*root->worst));
	better = is_better(finding, &root->worst->finding);
	if (better)
		take_finding(merge, root->worst, finding, time_ms, evidence);
	nvl_for_each_victim(victim, finding)
		add_victim(merge, &root->worst->finding, victim,
			   victim->age_ms < 0 ? NVL_UNKNOWN : max(time_ms - victim->age_ms, 0LL),
			   better);
}

static struct concession *find_concession(const struct worst *worst, const char *node,
					  const char *device)
{
	return array_find(known, worst->concessions, worst->nr_concessions,
			  !strcmp(known->node, node) && !strcmp(known->device, device));
}

static bool same_errors(const struct merge *merge, s64 a_ms, s64 b_ms)
{
	return a_ms != NVL_UNKNOWN && b_ms != NVL_UNKNOWN && llabs(a_ms - b_ms) <= merge->window_ms;
}

void nvl_group_concede(const struct merge *merge, struct member *loser, struct member *winner,
		       const struct nvl_finding *finding, s64 time_ms)
{
	struct worst *lost = nvl_member_root(loser)->worst, *won = nvl_member_root(winner)->worst;

	if (lost == won)
		return;
	nvl_for_each_victim(victim, finding) {
		const struct nvl_place *at = &victim->at;
		s64 first_ms = time_before(time_ms, victim->age_ms);
		const struct nvl_victim *held;
		struct concession *known;

		if (victim->age_ms < 0 || !victim->only_warns)
			continue;
		known = find_concession(won, at->node, at->device);
		if (known && nvl_member_root(known->to)->worst == lost)
			known->time_ms = NVL_UNKNOWN;
		held = array_find(other, lost->finding.victims, lost->finding.nr_victims,
				  same_part(&other->at, at));
		if (held && !same_errors(merge, held->age_ms, first_ms))
			continue;
		known = find_concession(lost, at->node, at->device) ?:
				array_add(lost->concessions, lost->nr_concessions);
		*known = (struct concession){ .time_ms = first_ms, .to = winner };
		nvl_text_set(known->node, at->node);
		nvl_text_set(known->device, at->device);
	}
}

bool nvl_worst_conceded(const struct merge *merge, const struct worst *worst,
			const struct nvl_victim *victim)
{
	const struct concession *known = find_concession(worst, victim->at.node, victim->at.device);

	return known && victim->only_warns && same_errors(merge, known->time_ms, victim->age_ms) &&
	       !known->to->explained && nvl_member_root(known->to)->worst != worst;
}

void nvl_members_unite(struct merge *merge, struct member *a, struct member *b)
{
	struct worst *lesser;

	a = nvl_member_root(a);
	b = nvl_member_root(b);
	if (a == b)
		return;
	b->parent = a;
	lesser = b->worst;
	b->worst = NULL;
	if (lesser && (!a->worst || is_better(&lesser->finding, &a->worst->finding))) {
		struct worst *better = lesser;

		lesser = a->worst;
		a->worst = better;
	}
	if (!lesser)
		return;
	nvl_for_each_victim(victim, &lesser->finding)
		add_victim(merge, &a->worst->finding, victim, victim->age_ms, false);
	array_for_each(known, lesser->concessions, lesser->nr_concessions)
		if (!find_concession(a->worst, known->node, known->device))
			*array_add(a->worst->concessions, a->worst->nr_concessions) = *known;
	a->worst->ongoing |= lesser->ongoing;
	if (lesser->current && !a->worst->current) {
		a->worst->current = true;
		a->worst->acknowledged = lesser->acknowledged;
	}
	nvl_worst_free(lesser);
}
