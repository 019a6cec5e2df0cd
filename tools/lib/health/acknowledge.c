// SPDX-License-Identifier: GPL-2.0
/*
 * Marks the findings that are acknowledged. A finding is, only if each of its symptoms is: one new
 * symptom makes all of it count again.
 */
#include <string.h>

#include "base/clock.h"
#include "health/coverage.h"
#include "health/policy.h"

#define for_each_in_force(match, ctx)           \
	nvl_for_each_match(match, &(ctx)->acks) \
		if ((match)->left_ms)

static void mark(struct nvl_finding *finding, const struct nvl_ack_match *match)
{
	struct nvl_acknowledged *mark = &finding->acknowledged;

	mark->until_ms = match->ack->until_ms;
	mark->left_ms = match->left_ms;
	nvl_text_set(mark->part, nvl_ack_part(match->ack).text);
	nvl_text_set(mark->reason, match->ack->reason);
	nvl_text_set(mark->user, match->ack->user);
}

/* What a tray shows while it is off, starting, or released for a reset. */
static bool comes_with_maintenance(const struct symptom *symptom, const struct nvl_ack_match *match)
{
	enum symptom_group group = nvl_rules[symptom->rule].group;

	/* A GPU that stops answering a host that is up has hung. */
	if (symptom->rule == RULE_GPU_STALE && symptom->dev &&
	    !nvl_device_out_of_band(symptom->dev))
		return false;
	if (symptom->node->state == NVL_NODE_LIVE)
		return symptom->severity == NVL_VERDICT_UNKNOWN &&
		       (group == GROUP_NO_DATA || symptom->rule == RULE_FABRIC_STATE);
	/* An open reader remembers its last messages, and a switch sees its links down. */
	if (symptom->xid.kind)
		return nvl_evidence_age(symptom) > match->age_ms;
	return group & (GROUP_NO_DATA | GROUP_DOWN | GROUP_FABRIC);
}

/* A reset was meant to end the fault, so a message that follows one is news. */
static bool came_back(const struct symptom *symptom, const struct nvl_ack_match *match)
{
	const char *then = match->ack->boot_id, *now = symptom->node->boot_id;
	s64 age_ms = nvl_evidence_age(symptom);

	if (!symptom->xid.kind || age_ms >= match->age_ms)
		return false;
	return nvl_was_reset(symptom, age_ms, match->age_ms) ||
	       (!symptom->cleared_by && *then && *now && strcmp(then, now));
}

/* A repair of one link leaves its tray acknowledged, but not that link's fault. */
static bool was_repaired_since(const struct context *ctx, const struct symptom *symptom,
			       const struct nvl_ack_match *match)
{
	return symptom->dev &&
	       array_find(later, ctx->acks.list, match - ctx->acks.list,
			  later->node == symptom->node &&
				  nvl_repair_holds(later->ack, symptom->dev, symptom->port));
}

static const struct nvl_ack_match *find_for_symptom(const struct context *ctx,
						    const struct symptom *symptom)
{
	const struct nvl_ack_match *maintenance;

	for_each_in_force(match, ctx) {
		if (match->node == symptom->node && nvl_ack_lists_symptom(match->ack, symptom) &&
		    !came_back(symptom, match) && !was_repaired_since(ctx, symptom, match) &&
		    (symptom->dev || !nvl_ack_gpu_is_gone(match->ack, symptom->node)))
			return match;
	}
	maintenance = nvl_acks_find_maintenance(&ctx->acks, ctx->domain, symptom->node);
	return maintenance && comes_with_maintenance(symptom, maintenance) ? maintenance : NULL;
}

/* Whether the effect was there when the fault was acknowledged, or was on its way. */
static bool is_old_effect(const struct context *ctx, const struct cause *cause,
			  const struct symptom *effect, const struct nvl_ack_match *match)
{
	double late_ms =
		effect->group == GROUP_SECONDARY ? ctx->limits->incident_seconds * MSEC_PER_SEC : 0;
	s64 age_ms = nvl_evidence_age(effect);

	if (age_ms < 0 || (double)(match->age_ms - age_ms) > late_ms)
		return false;
	/* Where the fault itself is not in view, only the list says whose victims these were. */
	return !(cause->lead->group & (GROUP_SECONDARY | GROUP_NO_DATA)) ||
	       nvl_ack_lists_effect(match->ack, effect);
}

/* A fault of unknown time can explain any error, and so would hide those of a new, unseen fault. */
static bool coincides(const struct context *ctx, const struct cause *cause,
		      const struct symptom *effect)
{
	for_each_member(member, cause)
		if (!nvl_is_effect(cause, member) && nvl_symptom_timed(member) &&
		    nvl_symptoms_close(ctx, member, effect))
			return true;
	return false;
}

/* A state has no time. A message of its GPU has, and is judged in its turn. */
static bool has_message(const struct cause *cause, const struct symptom *state,
			const struct nvl_ack_match *match)
{
	bool listed = nvl_ack_lists_effect(match->ack, state);

	for_each_member(member, cause)
		if (member->xid.kind && nvl_is_effect(cause, member) &&
		    nvl_symptoms_same_device(member, state) &&
		    (listed || member->rule == state->rule ||
		     nvl_evidence_age(member) < match->age_ms))
			return true;
	return false;
}

static bool covers_effect(const struct context *ctx, const struct cause *cause,
			  const struct symptom *effect, const struct nvl_ack_match *match)
{
	const struct symptom *lead = cause->lead;
	bool explained = lead->group != GROUP_SECONDARY;
	bool fatal = effect->severity == NVL_VERDICT_FAIL;

	if (fatal && explained && nvl_symptoms_same_device(effect, lead))
		return false;
	if (is_old_effect(ctx, cause, effect, match))
		return true;
	if (effect->xid.kind)
		return explained && (!fatal || effect->group == GROUP_SECONDARY) &&
		       coincides(ctx, cause, effect);
	if (effect->rule == RULE_REMOTE_ERRORS)
		return explained && lead->group != GROUP_NO_DATA;
	/* Routes may fail with no message. */
	return has_message(cause, effect, match) ||
	       (explained && effect->rule == RULE_FABRIC_HEALTH &&
		nvl_ack_lists_effect(match->ack, effect));
}

/* The victims outlast their cause when its tray is switched off or swapped. */
static const struct nvl_ack_match *find_for_orphan(const struct context *ctx,
						   const struct cause *cause,
						   const struct symptom *effect)
{
	for_each_in_force(match, ctx) {
		if (match->domain == ctx->domain && nvl_ack_lists_effect(match->ack, effect) &&
		    covers_effect(ctx, cause, effect, match))
			return match;
	}
	return NULL;
}

static bool covers_member(const struct context *ctx, const struct cause *cause,
			  const struct symptom *member, const struct nvl_ack_match *of_lead)
{
	const struct symptom *lead = cause->lead;

	if (find_for_symptom(ctx, member))
		return true;
	if (!nvl_is_effect(cause, member))
		return false;
	/* A fault that only warned has become worse if its victims now fail. */
	if (member->severity == NVL_VERDICT_FAIL && lead->severity == NVL_VERDICT_WARN &&
	    !nvl_ack_lists_effect(of_lead->ack, member))
		return false;
	return covers_effect(ctx, cause, member, of_lead) ||
	       (lead->group & (GROUP_SECONDARY | GROUP_NO_DATA) &&
		find_for_orphan(ctx, cause, member));
}

void nvl_acknowledge_cause(const struct context *ctx, const struct cause *cause,
			   struct nvl_finding *finding)
{
	const struct nvl_ack_match *match;

	if (!ctx->acks.count)
		return;
	match = find_for_symptom(ctx, cause->lead);
	if (!match && cause->lead->group == GROUP_SECONDARY)
		match = find_for_orphan(ctx, cause, cause->lead);
	if (!match)
		return;
	for_each_member(member, cause)
		if (!member->cleared_by && !covers_member(ctx, cause, member, match))
			return;
	mark(finding, match);
}

static const struct nvl_ack_match *find_for_host(const struct context *ctx,
						 const struct nvl_finding *finding,
						 const char *host)
{
	bool no_data = finding->scope == NVL_SCOPE_SOURCE &&
		       finding->severity == NVL_VERDICT_UNKNOWN;

	for_each_in_force(match, ctx) {
		if (match->node && !strcmp(match->node->name, host) && !match->ack->device[0] &&
		    (no_data || (nvl_ack_lists_finding(match->ack, finding) &&
				 !nvl_ack_gpu_is_gone(match->ack, match->node))))
			return match;
	}
	return NULL;
}

/* Hosts that could not take the same reading share one finding. */
static const struct nvl_ack_match *find_for_hosts(const struct context *ctx,
						  const struct nvl_finding *finding)
{
	const struct nvl_ack_match *match = find_for_host(ctx, finding, finding->at.node);

	nvl_for_each_victim(host, finding) {
		match = find_for_host(ctx, finding, host->at.node);
		if (!match)
			break;
	}
	return match;
}

static const struct nvl_ack_match *find_for_finding(const struct context *ctx,
						    const struct nvl_finding *finding)
{
	if (nvl_finding_has_no_symptoms(finding))
		return find_for_hosts(ctx, finding);
	nvl_for_each_domain(domain, ctx->domains)
		if (finding->rule == nvl_rules[RULE_TRAYS_MISSING].name &&
		    !strcmp(finding->domain, domain->id))
			return nvl_acks_find_absence(&ctx->acks, domain);
	return NULL;
}

static bool counts_in(const struct context *ctx, const struct nvl_finding *finding,
		      const struct nvl_domain *domain)
{
	if (nvl_finding_acknowledged(finding))
		return false;
	if (finding->scope != NVL_SCOPE_SOURCE || finding->domain[0])
		return !strcmp(finding->domain, domain->id);
	nvl_for_each_victim(host, finding)
		for_each_domain_node(node, domain)
			if (!strcmp((*node)->name, host->at.node) &&
			    !find_for_host(ctx, finding, host->at.node))
				return true;
	return false;
}

static bool names_host(const struct nvl_finding *finding, const char *host)
{
	return !strcmp(finding->at.node, host) ||
	       (finding->scope == NVL_SCOPE_SOURCE &&
		array_find(other, finding->victims, finding->nr_victims,
			   !strcmp(other->at.node, host)));
}

/* The checks that a host's acknowledged faults have stopped are no longer outstanding. */
static void excuse_host(const struct context *ctx, const struct nvl_domain *domain,
			const struct nvl_node *node)
{
	bool excused = nvl_acks_find_maintenance(&ctx->acks, domain, node);

	nvl_for_each_finding(finding, ctx->health) {
		if (!names_host(finding, node->name))
			continue;
		if (!nvl_finding_acknowledged(finding))
			return;
		excused = true;
	}
	ctx->health->coverage->hosts[node - ctx->snap->nodes].acknowledged = excused;
}

void nvl_acknowledge_rest(const struct context *ctx)
{
	struct nvl_health *health = ctx->health;

	if (!ctx->acks.count)
		return;
	nvl_for_each_finding(finding, health) {
		const struct nvl_ack_match *match = find_for_finding(ctx, finding);

		if (match)
			mark(finding, match);
	}
	array_for_each(result, health->domains, health->nr_domains) {
		const struct nvl_domain *domain = &ctx->domains->list[result - health->domains];

		result->verdict = NVL_VERDICT_PASS;
		nvl_for_each_finding(finding, health)
			if (counts_in(ctx, finding, domain))
				result->verdict =
					nvl_verdict_worse(result->verdict, finding->severity);
		for_each_domain_node(node, domain)
			excuse_host(ctx, domain, *node);
	}
}
