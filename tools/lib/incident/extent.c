// SPDX-License-Identifier: GPL-2.0
/* What a snapshot says about the parts of an episode: when they last showed it, and what ended it. */
#include "incident/tracker.h"
#include "model/node.h"

struct extent nvl_finding_extent(const struct nvl_finding *finding)
{
	struct extent extent = { .effects = nvl_finding_is_effect(finding) };

	if (extent.effects)
		return extent;
	extent.slowdown = !strcmp(finding->rule, "gpu-slowdown");
	extent.hardware = finding->scope != NVL_SCOPE_SENSOR && !extent.slowdown &&
			  !nvl_text_is(finding->rule, "tray-silent", "application-xid",
				       "unrecognized-error", "imex-error", "imex-down",
				       "fabric-manager-error", "fabric-manager-down");
	if (finding->scope == NVL_SCOPE_LINK || finding->scope == NVL_SCOPE_GPU) {
		nvl_text_set(extent.device,
			     finding->at.device[0] ? finding->at.device : finding->at.pci);
		nvl_text_set(extent.port, finding->at.port);
	}
	return extent;
}

static bool names_agree(const char *a, const char *b)
{
	return !*a || !*b || !strcmp(a, b);
}

bool nvl_extents_overlap(const struct extent *a, const struct extent *b)
{
	if (a->effects || b->effects)
		return a->effects == b->effects;
	return ((a->hardware && b->hardware) || (a->slowdown && b->slowdown)) &&
	       names_agree(a->device, b->device) && names_agree(a->port, b->port);
}

void nvl_extent_widen(struct extent *extent, const struct extent *other)
{
	if (strcmp(extent->device, other->device))
		extent->device[0] = '\0';
	if (!extent->device[0] || strcmp(extent->port, other->port))
		extent->port[0] = '\0';
}

static bool holds_device(const struct extent *extent, const char *name, const char *pci)
{
	return !extent->device[0] || nvl_text_is(extent->device, name, pci);
}

static bool is_own_message(const struct extent *extent, const struct nvl_event *event)
{
	struct nvl_xid xid;
	bool software;

	if (extent->slowdown || !holds_device(extent, event->device, event->pci) ||
	    !nvl_xid_decode(&xid, event->kind, event->code, event->text) || xid.routine ||
	    xid.class == NVL_XID_RECOVERED)
		return false;
	if (extent->effects)
		return xid.class == NVL_XID_SECONDARY;
	software = xid.class == NVL_XID_APPLICATION || xid.class == NVL_XID_UNRECOGNIZED ||
		   xid.class == NVL_XID_FABRIC_MANAGER || xid.class == NVL_XID_IMEX;
	if (software == extent->hardware)
		return false;
	if (!extent->port[0])
		return true;
	return xid.class != NVL_XID_SECONDARY &&
	       (xid.links || !strcmp(extent->port, nvl_textf("nvlink%d", xid.link).text));
}

static s64 time_of(const struct nvl_node *node, s64 now_ms, s64 age_ms)
{
	age_ms = nvl_age_ms(node, age_ms);
	return age_ms < 0 ? NVL_UNKNOWN : max(now_ms - age_ms, 0LL);
}

static void add_link_activity(struct activity *activity, const struct extent *extent,
			      const struct nvl_node *node, const struct nvl_port *port, s64 now_ms)
{
	const struct nvl_recent *recent = &port->recent;

	if ((recent->state_age_ms < 0 && recent->error_age_ms < 0) ||
	    !names_agree(extent->port, nvl_port_name(port).text))
		return;
	if (extent->hardware)
		activity->event_ms =
			max(activity->event_ms, time_of(node, now_ms, recent->state_age_ms));
	if (extent->hardware ||
	    nvl_counter_known(recent->growth, NVLFABRIC_A_COUNTER_RX_REMOTE_ERRORS) ||
	    nvl_counter_known(recent->growth, NVLFABRIC_A_COUNTER_TX_DISCARDS))
		activity->errors_ms =
			max(activity->errors_ms, time_of(node, now_ms, recent->error_age_ms));
}

struct activity nvl_extent_activity(const struct extent *extent, const struct nvl_node *node,
				    s64 now_ms, s64 after_ms)
{
	struct activity activity = { NVL_UNKNOWN, NVL_UNKNOWN, NVL_UNKNOWN };

	nvl_for_each_event(event, node) {
		s64 time_ms = time_of(node, now_ms, event->age_ms);

		if (!is_own_message(extent, event))
			continue;
		activity.event_ms = max(activity.event_ms, time_ms);
		if (time_ms > after_ms && activity.first_ms == NVL_UNKNOWN)
			activity.first_ms = time_ms;
	}
	nvl_for_each_device(dev, node) {
		if (!holds_device(extent, dev->name, dev->pci))
			continue;
		if (extent->slowdown)
			activity.errors_ms = max(activity.errors_ms,
						 time_of(node, now_ms, dev->slowdown.last_age_ms));
		if (extent->hardware || extent->effects)
			nvl_for_each_port(port, dev)
				add_link_activity(&activity, extent, node, port, now_ms);
	}
	return activity;
}

bool nvl_extent_hidden(const struct extent *extent, const struct nvl_node *node)
{
	if (node->state != NVL_NODE_LIVE)
		return true;
	if (extent->slowdown)
		return nvl_node_find_device(
			dev, node,
			dev->type == NVL_DEVICE_TYPE_GPU &&
				holds_device(extent, dev->name, dev->pci) &&
				(!nvl_device_reporting(dev) ||
				 nvl_device_missed(dev, NVL_READING_THROTTLE_REASONS)));
	return extent->hardware &&
	       (!nvl_node_count_gpus(node) ||
		nvl_node_find_device(dev, node,
				     dev->type == NVL_DEVICE_TYPE_GPU &&
					     holds_device(extent, dev->name, dev->pci) &&
					     (!nvl_device_reporting(dev) ||
					      (extent->port[0] &&
					       nvl_device_missed(dev, NVL_READING_LINK_STATES)))));
}

static enum nvl_incident_end end_by(const struct extent *extent, const struct nvl_event *event)
{
	bool own = (extent->hardware || extent->effects) &&
		   holds_device(extent, event->device, event->pci);

	switch (event->kind) {
	case NVL_EVENT_REBOOT:
		return NVL_END_REBOOT;
	case NVL_EVENT_DRIVER_RELOAD:
		return NVL_END_DRIVER_RELOAD;
	case NVL_EVENT_GPU_RESET:
		return own ? NVL_END_GPU_RESET : NVL_END_NONE;
	case NVL_EVENT_GPU_REPLACED:
		return own ? NVL_END_GPU_REPLACED : NVL_END_NONE;
	default:
		return NVL_END_NONE;
	}
}

enum nvl_incident_end nvl_extent_find_reset(const struct extent *extent,
					    const struct nvl_node *node, s64 now_ms, s64 after_ms,
					    s64 *time_ms)
{
	enum nvl_incident_end found = NVL_END_NONE;

	nvl_for_each_event(event, node) {
		enum nvl_incident_end end = end_by(extent, event);

		/* A new GPU comes with a reboot, and says more. The later values are wider. */
		if (end > found && time_of(node, now_ms, event->age_ms) >= after_ms) {
			found = end;
			*time_ms = time_of(node, now_ms, event->age_ms);
		}
	}
	return found;
}

void nvl_judge_present(struct nvl_health *health, const struct nvl_snapshot *snap,
		       const struct nvl_thresholds *limits)
{
	struct nvl_thresholds present = *limits;

	present.xid_hold_seconds = present.slowdown_hold_seconds = 0;
	present.recoveries_warn = present.recoveries_fail = INFINITY;
	present.errors_warn = present.errors_fail_per_sec = INFINITY;
	present.downs_warn = present.downs_fail = INFINITY;
	nvl_health_judge(health, snap, &present);
}
