// SPDX-License-Identifier: GPL-2.0
/*
 * Repairs, and the findings that one would end. A snapshot gives a link's growth as one sum, so here
 * it is cleared only as a whole. The link's own daemon can cut it at the time of the repair.
 */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "health/policy.h"

#define for_each_repair(repair, ctx)             \
	nvl_for_each_match(repair, &(ctx)->acks) \
		if ((repair)->ack->kind == NVL_ACK_REPAIR && (repair)->age_ms >= 0)

static bool holds(const struct nvl_ack_match *repair, const struct symptom *symptom)
{
	if (repair->node != symptom->node)
		return false;
	return symptom->dev ? nvl_repair_holds(repair->ack, symptom->dev, symptom->port) :
			      !repair->ack->device[0];
}

/* The evidence of a fault that is still there shows its cause, and a victim's shows its innocence. */
static bool is_still_broken(const struct symptom *symptom, const struct nvl_ack_match *repair)
{
	const struct nvl_device *dev = symptom->dev;
	const struct nvl_port *port = symptom->port;

	if (port && nvl_port_failed(port))
		return (u64)nvl_age_ms(symptom->node, port->recent.state_age_ms) >
		       (u64)repair->age_ms;
	return dev && symptom->xid.kind &&
	       (dev->state == NVL_DEVICE_STATE_LOST ||
		!nvl_text_is(dev->recovery_action, "", "none"));
}

static void clear_if_earlier(struct symptom *symptom, const struct nvl_ack_match *repair)
{
	if (!symptom->cleared_by && nvl_evidence_age(symptom) > repair->age_ms &&
	    !is_still_broken(symptom, repair))
		symptom->cleared_by = "a repair";
}

/* Whether the repaired part may be the cause of @effect, for which none is in view. */
static bool may_have_caused(const struct context *ctx, const struct nvl_ack_match *repair,
			    const struct symptom *effect)
{
	s64 age_ms = nvl_evidence_age(effect);

	if (repair->domain != ctx->domain || !repair->node)
		return false;
	/* A tray that was swapped in has no record of that time. */
	return nvl_ack_lists_effect(repair->ack, effect) ||
	       nvl_node_find_device(dev, repair->node,
				    dev->type == NVL_DEVICE_TYPE_GPU && dev->window_ms >= 0 &&
					    nvl_age_ms(repair->node, dev->window_ms) < age_ms);
}

static void clear_effect(const struct context *ctx, struct symptom *effect,
			 const struct nvl_ack_match *repair)
{
	const struct symptom *lead = effect->cause->lead;

	if (lead->group == GROUP_SECONDARY ? may_have_caused(ctx, repair, effect) :
					     lead->cleared_by && holds(repair, lead))
		clear_if_earlier(effect, repair);
}

/* Only the search for causes knows whose victims the other GPUs are, so it runs once more here. */
void nvl_apply_repairs(const struct context *ctx)
{
	struct cause *causes;

	if (!ctx->nr_symptoms ||
	    !array_find(match, ctx->acks.list, ctx->acks.count, match->ack->kind == NVL_ACK_REPAIR))
		return;
	causes = nvl_find_causes(ctx, ctx->symptoms, ctx->nr_symptoms);
	array_for_each(symptom, ctx->symptoms, ctx->nr_symptoms) {
		for_each_repair(repair, ctx) {
			if (holds(repair, symptom))
				clear_if_earlier(symptom, repair);
		}
	}
	array_for_each(symptom, ctx->symptoms, ctx->nr_symptoms) {
		for_each_repair(repair, ctx) {
			if (symptom->cause && nvl_is_effect(symptom->cause, symptom))
				clear_effect(ctx, symptom, repair);
		}
	}

	array_for_each(symptom, ctx->symptoms, ctx->nr_symptoms) {
		symptom->cause = NULL;
		symptom->origin = NULL;
		symptom->next = NULL;
	}
	for (struct cause *next; causes; causes = next) {
		next = causes->next;
		free(causes);
	}
}

/* The smallest part that holds all of the suspect's own evidence. */
static void name_part(struct nvl_finding *finding, const struct cause *cause)
{
	const struct symptom *lead = cause->lead;
	bool one_device = lead->dev, one_port = lead->port && lead->group != GROUP_SECONDARY;

	/* Only a daemon can store a repair. */
	if (cause->hostless || !lead->node->instance[0])
		return;
	for_each_member(member, cause) {
		if (lead->group != GROUP_SECONDARY && nvl_is_effect(cause, member))
			continue;
		if (member->node != lead->node)
			return;
		one_device &= member->dev == lead->dev;
		one_port &= member->port == lead->port;
	}
	nvl_text_set(finding->repair_part, lead->node->name);
	if (one_device)
		nvl_text_join(finding->repair_part, "/", "%s", lead->dev->name);
	if (one_device && one_port)
		nvl_text_join(finding->repair_part, "/", "%s", nvl_port_name(lead->port).text);
}

void nvl_mark_past(const struct context *ctx, const struct cause *cause,
		   struct nvl_finding *finding)
{
	s64 quiet_ms = INT64_MAX;

	for_each_member(member, cause) {
		/* Of a silent host or GPU, the present is not known. */
		if (member->node->state != NVL_NODE_LIVE ||
		    (member->dev && !nvl_device_reporting(member->dev)))
			return;
		if (!member->cleared_by)
			quiet_ms = min(quiet_ms, nvl_evidence_age(member));
	}
	if (quiet_ms < 0)
		return;
	finding->quiet_ms = quiet_ms;
	finding->past = (double)quiet_ms >= ctx->limits->incident_seconds * MSEC_PER_SEC ||
			nvl_was_reset(cause->lead, 0, quiet_ms);
	if (finding->past)
		name_part(finding, cause);
}
