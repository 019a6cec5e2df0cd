// SPDX-License-Identifier: GPL-2.0
/* The search for causes: whose fault made healthy GPUs log errors. */
#include "health/search.h"
#include "model/driver.h"

/* A score is this times the likelihood, plus a little for how well the times agree. */
#define SCORE_STEP 8

/* How likely a fault like @lead is to give @error, from 0 for not at all to 4. */
static int likelihood(const struct symptom *lead, const struct symptom *error)
{
	if (lead->group == GROUP_NO_DATA)
		return lead->rule == RULE_TRAY_SILENT && lead->when.clock ? 2 : 0;
	if (lead->group & (GROUP_FABRIC | GROUP_SECONDARY | GROUP_APPLICATION | GROUP_UNRECOGNIZED |
			   GROUP_SLOWDOWN))
		return 0;
	if (lead->severity == NVL_VERDICT_FAIL)
		return lead->group == GROUP_SERVICE ? 2 : lead->group == GROUP_NOISE ? 3 : 4;
	if (lead->group == GROUP_SERVICE || lead->rule == RULE_GPU_MEMORY)
		return 0;
	/* NVML's events do not say whether they were fatal. */
	if (lead->group == GROUP_GPU)
		return !lead->xid.unit[0] && (lead->xid.code == 149 || lead->xid.code == 74);
	/* A noisy link spoils packets and shows at its far end, but ends no job. */
	return error->xid.code ? error->xid.class == NVL_XID_SWITCH :
				 error->severity != NVL_VERDICT_FAIL;
}

/* How well @cause explains @error; 0 if it does not. */
static int score_cause(const struct context *ctx, const struct cause *cause,
		       const struct symptom *error)
{
	bool timed = false, comparable = false, close = false, cleared = cause->lead->cleared_by;
	int score = likelihood(cause->lead, error);
	bool direct = false;

	for (const struct symptom *member = cause->evidence;
	     score && member && (cleared || !timed || !direct); member = member->next) {
		if (member->group == GROUP_SECONDARY || !nvl_symptoms_close(ctx, member, error))
			continue;
		/* What its reset did not clear on the faulty GPU is a fault of its own. */
		if (cleared && !error->cleared_by && nvl_symptoms_same_device(member, error))
			return 0;
		/* Counters give no time, but they grew within the window. */
		close |= !cleared || error->when.clock ||
			 (error->dev && -member->when.last_ms <= error->dev->window_ms);
		direct |= !member->origin;
		timed |= nvl_symptom_timed(member) && error->when.clock;
		comparable |= timed && nvl_symptoms_same_clock(member, error);
	}
	/* A GPU can need a reset for reasons of its own, so only a matching time excuses that. */
	if (!close || (error->rule == RULE_GPU_NEEDS_RESET && !timed))
		return 0;
	/* A fault that came with the error is likelier than the aftermath of an older one. */
	if (!direct)
		score = min(score, 3);
	return SCORE_STEP * score + 4 * timed + 2 * comparable + !cleared;
}

/* @own is the cause of a lesser fault on the same GPU, or NULL. */
static void claim_for_best_cause(const struct search *search, struct symptom *error,
				 struct cause *own)
{
	struct cause *best = NULL;
	int best_score = 0;

	for_each_cause(cause, search) {
		int score = score_cause(search->ctx, cause, error);

		if (score && (score > best_score ||
			      (score == best_score &&
			       cause->lead->when.first_ms <= best->lead->when.first_ms))) {
			best = cause;
			best_score = score;
		}
	}
	if (own && best_score < 2 * SCORE_STEP && error->severity != NVL_VERDICT_FAIL)
		best = own;
	if (best)
		nvl_cause_claim(best, error);
}

static struct cause *own_fault(const struct part *part)
{
	const struct symptom *fault = find_symptom(
		symptom, part,
		symptom->cause && symptom->rule != RULE_GPU_MEMORY &&
			symptom->group & (GROUP_NOISE | GROUP_GPU | GROUP_SWITCH | GROUP_LOST));

	return fault ? fault->cause : NULL;
}

/* Whether the fabric's only complaint about a GPU is that its routes or accesses failed. */
static bool is_route_error(const struct symptom *symptom)
{
	s64 mask = symptom->rule == RULE_FABRIC_HEALTH ? symptom->dev->fabric.health_mask : 0;

	return mask > 0 && nvl_mask_get(mask, NVL_MASK_DEGRADED_BANDWIDTH) != NVL_MASK_TRUE &&
	       nvl_mask_get(mask, NVL_MASK_CONFIGURATION) <= NVL_CONFIGURATION_CORRECT;
}

/* A GPU whose peer has failed says so in its health mask too. */
void nvl_defer_route_errors(struct search *search)
{
	for_each_part(part, search) {
		const struct symptom *error =
			find_symptom(symptom, part,
				     !symptom->cause && symptom->rule == RULE_REMOTE_ERRORS &&
					     symptom->xid.kind);
		bool explained = false;

		if (!error || !find_symptom(symptom, part, is_route_error(symptom)))
			continue;
		for_each_cause(cause, search)
			explained |= cause->lead->severity == NVL_VERDICT_FAIL &&
				     likelihood(cause->lead, error) &&
				     nvl_symptoms_close(search->ctx, cause->lead, error);
		explained |= !!find_symptom(symptom, search, symptom->rule == RULE_TRAY_SILENT);
		for_each_symptom(symptom, part)
			if (explained && !symptom->cause && is_route_error(symptom))
				symptom->origin = error;
	}
}

/* Routes of several hosts do not fail together by chance, even if no GPU has logged an error. */
void nvl_claim_route_errors(struct search *search, struct cause *failed)
{
	const struct symptom *first = find_symptom(symptom, search, is_route_error(symptom));

	if (!failed || !first ||
	    !find_symptom(symptom, search, is_route_error(symptom) && symptom->node != first->node))
		return;
	for_each_symptom(symptom, search)
		if (unclaimed(symptom, GROUP_FABRIC) && is_route_error(symptom))
			nvl_cause_claim(failed, symptom);
}

/* Where no time ties a request for a reset to a cause, the same GPU's other messages can. */
static void claim_reset_request(const struct part *part)
{
	struct symptom *explained =
		find_symptom(symptom, part, symptom->group == GROUP_SECONDARY && symptom->cause);

	for_each_symptom(symptom, part)
		if (explained && symptom->rule == RULE_GPU_NEEDS_RESET)
			nvl_cause_claim(explained->cause, symptom);
}

/* A request for a reset, alone, is no sign of a fault in the fabric. */
static struct symptom *remote_error(const struct part *part)
{
	return find_symptom(symptom, part, !symptom->cause && symptom->rule == RULE_REMOTE_ERRORS);
}

bool nvl_may_hide_cause(const struct context *ctx, const struct symptom *silence,
			const struct symptom *error)
{
	const struct nvl_node *node = silence->node;
	bool suspect = !node->nr_devices || !silence->when.clock;

	nvl_for_each_device(dev, node) {
		suspect |= dev->state == NVL_DEVICE_STATE_LOST;
		nvl_for_each_port(port, dev)
			suspect |= nvl_port_failed(port);
	}
	return suspect && nvl_node_is_host(node) &&
	       (nvl_symptoms_close(ctx, silence, error) ||
		silence->when.first_ms > error->when.first_ms);
}

/* A tray that has failed is often switched off, and then cannot show its fault. */
static struct cause *find_silent_tray(const struct search *search, const struct symptom *error)
{
	struct cause *found = NULL;
	size_t count = 0;

	for_each_cause(cause, search) {
		if (cause->rule == RULE_TRAY_SILENT &&
		    nvl_may_hide_cause(search->ctx, cause->lead, error)) {
			found = cause;
			count++;
		}
	}
	if (count > 1)
		found->note = "Other trays are silent too, and any of them may be the cause.";
	return found;
}

static void blame_unseen(struct search *search)
{
	struct cause *unseen = NULL, *cause;
	size_t count = 0;

	for_each_part(part, search)
		count += !!remote_error(part);

	for_each_part(part, search) {
		struct symptom *lead = remote_error(part);

		/* A fatal error on one GPU alone is that GPU's own. */
		if (lead && (count >= 2 || lead->severity != NVL_VERDICT_FAIL)) {
			cause = search->ctx->logs_only ? NULL : find_silent_tray(search, lead);
			if (!cause && count >= 2)
				cause = unseen = unseen ?: nvl_cause_add(search, lead);
			if (cause)
				nvl_cause_claim_part(cause, part, GROUP_SECONDARY);
		}
		lead = nvl_part_worst(part, GROUP_SECONDARY);
		if (!lead)
			continue;
		cause = nvl_cause_add(search, lead);
		if (lead->rule == RULE_REMOTE_ERRORS)
			cause->note = "A healthy GPU logs this too when the fault is elsewhere.";
		nvl_cause_claim_part(cause, part, GROUP_SECONDARY);
	}
	if (!unseen)
		return;
	nvl_cause_set_rule(unseen, RULE_CAUSE_UNSEEN);
	unseen->hostless = !search->single_host;
	unseen->note = "These GPUs show only the effects of a fault elsewhere.";
}

void nvl_blame_secondary_errors(struct search *search)
{
	for_each_part(part, search) {
		struct cause *own = own_fault(part);

		for_each_symptom(symptom, part)
			if (unclaimed(symptom, GROUP_SECONDARY))
				claim_for_best_cause(search, symptom, own);
		claim_reset_request(part);
	}
	blame_unseen(search);
}
