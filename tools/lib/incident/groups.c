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
	if (worst)
		free(worst->finding.victims);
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
	a->worst->ongoing |= lesser->ongoing;
	if (lesser->current && !a->worst->current) {
		a->worst->current = true;
		a->worst->acknowledged = lesser->acknowledged;
	}
	nvl_worst_free(lesser);
}
