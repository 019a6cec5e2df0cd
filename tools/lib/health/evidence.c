// SPDX-License-Identifier: GPL-2.0
/* What acknowledgements and repairs ask of a symptom: where it is, how old, and whose fault. */
#include "health/events.h"
#include "health/policy.h"

static s64 growth_age(const struct symptom *symptom)
{
	const struct nvl_recent *recent = &symptom->port->recent;
	s64 age_ms = recent->error_age_ms;

	/* A link's drops show in its state, in its counters or in both. */
	if (symptom->rule == RULE_LINK_FLAPPING && recent->downs > 0)
		age_ms = age_ms < 0 ? recent->state_age_ms : min(age_ms, recent->state_age_ms);
	return nvl_age_ms(symptom->node, age_ms);
}

s64 nvl_evidence_age(const struct symptom *symptom)
{
	if (symptom->node->saved)
		return NVL_UNKNOWN;
	if (symptom->xid.kind)
		return symptom->when.clock == SPAN_COMMON ? -symptom->when.last_ms : NVL_UNKNOWN;
	if (symptom->port &&
	    (symptom->rule == RULE_LINK_FLAPPING || symptom->rule == RULE_LINK_RECOVERIES ||
	     symptom->rule == RULE_LINK_ERRORS || symptom->rule == RULE_REMOTE_ERRORS))
		return growth_age(symptom);
	if (symptom->rule == RULE_GPU_SLOWDOWN && !nvl_slowdown_reasons(symptom->dev))
		return nvl_age_ms(symptom->node, symptom->dev->slowdown.last_age_ms);
	return NVL_UNKNOWN;
}

bool nvl_is_effect(const struct cause *cause, const struct symptom *member)
{
	if (member->origin || member->group == GROUP_SECONDARY)
		return true;
	/* Other hosts' routes fail with the part that they lead to. */
	return member->rule == RULE_FABRIC_HEALTH && cause->lead->group != GROUP_FABRIC &&
	       member->node != cause->lead->node;
}

const char *nvl_symptom_device(const struct symptom *symptom)
{
	return symptom->dev ? symptom->dev->name : symptom->pci;
}

struct nvl_short_text nvl_symptom_port(const struct symptom *symptom)
{
	struct nvl_short_text name = {};

	if (symptom->port)
		return nvl_port_name(symptom->port);
	if (symptom->link >= 0)
		nvl_text_setf(name.text, "nvlink%d", symptom->link);
	return name;
}

static bool resets(const struct nvl_event *event, const struct symptom *symptom)
{
	if (event->kind == NVL_EVENT_REBOOT || event->kind == NVL_EVENT_DRIVER_RELOAD)
		return true;
	return (event->kind == NVL_EVENT_GPU_RESET || event->kind == NVL_EVENT_GPU_REPLACED) &&
	       (!symptom->dev || nvl_event_device(symptom->node, event) == symptom->dev);
}

bool nvl_was_reset(const struct symptom *symptom, s64 after_ms, s64 before_ms)
{
	nvl_for_each_event(event, symptom->node) {
		s64 age_ms = nvl_age_ms(symptom->node, event->age_ms);

		if (age_ms >= after_ms && age_ms < before_ms && resets(event, symptom))
			return true;
	}
	return false;
}
