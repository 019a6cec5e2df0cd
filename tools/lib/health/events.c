// SPDX-License-Identifier: GPL-2.0
/* The rule for the messages of the driver and the services, live or from saved logs. */
#include "health/events.h"

#include <stdlib.h>

#include "base/clock.h"
#include "health/symptom.h"

/* Leaves room in a symptom's detail for the count. */

static bool is_service(const struct nvl_xid *xid)
{
	return xid->class == NVL_XID_FABRIC_MANAGER || xid->class == NVL_XID_IMEX;
}

static struct host_messages read_messages(const struct nvl_node *node)
{
	struct host_messages all = {};

	nvl_for_each_event(event, node) {
		struct message message = { node, event, .pci = event->pci };

		if (!nvl_xid_decode(&message.xid, event->kind, event->code, nvl_event_text(event)))
			continue;
		/* A service's fault is its host's, whichever device the line mentions. */
		if (is_service(&message.xid))
			message.pci = "";
		else
			message.dev = nvl_event_device(node, event);
		*array_add(all.list, all.count) = message;
	}
	return all;
}

/* For each SXid of each switch: its first lines, then "Severity", then "Data". */
static int compare_sxids(const void *left, const void *right)
{
	const struct message *a = *(struct message *const *)left,
			     *b = *(struct message *const *)right;
	int order = strcmp(a->pci, b->pci) ?: compare(a->xid.code, b->xid.code);

	order = order ?: compare(a->xid.id, b->xid.id);
	return order ?: compare(b->xid.severity, a->xid.severity);
}

/* The lines that continue an SXid count only where its first line is missing. */
static void drop_sxid_details(struct host_messages *all)
{
	struct message **sxids = NULL;
	size_t count = 0;

	for_each_message(message, all)
		if (message->xid.kind == NVL_EVENT_SXID)
			*array_add(sxids, count) = message;
	array_sort(sxids, count, compare_sxids);
	for (size_t i = 1; i < count; i++)
		sxids[i]->redundant = sxids[i]->xid.detail &&
				      sxids[i]->xid.code == sxids[i - 1]->xid.code &&
				      !strcmp(sxids[i]->pci, sxids[i - 1]->pci);
	free(sxids);
}

static double ms_apart(const struct nvl_event *a, const struct nvl_event *b)
{
	if (a->age_ms >= 0 && b->age_ms >= 0)
		return (double)llabs(a->age_ms - b->age_ms);
	return a->uptime_ms >= 0 && b->uptime_ms >= 0 ? (double)llabs(a->uptime_ms - b->uptime_ms) :
							0;
}

/* The driver writes many lines about a GPU that is gone or cannot start, and names it in few. */
static void find_unnamed_gpu(struct message *message, const struct host_messages *all,
			     double limit_ms)
{
	const struct message *nearest = NULL;

	if (message->dev || message->pci[0] ||
	    (message->xid.class != NVL_XID_INIT_FAILED && message->xid.class != NVL_XID_GPU_LOST))
		return;
	for_each_message(other, all) {
		if (other->xid.class != message->xid.class || !other->event->pci[0] ||
		    ms_apart(message->event, other->event) > limit_ms)
			continue;
		nearest = other;
		limit_ms = ms_apart(message->event, other->event);
	}
	if (!nearest)
		return;
	message->dev = nearest->dev;
	message->pci = nearest->pci;
}

static bool is_reset_request(const struct nvl_xid *xid)
{
	return xid->kind == NVL_EVENT_XID && xid->code == NVL_XID_RECOVERY_ACTION;
}

static bool awaits_reset(const struct nvl_node *node, const struct host_messages *all)
{
	nvl_for_each_device(dev, node)
		if (dev->recovery_action[0] && !driver_asks_nothing(dev))
			return true;
	return array_find(message, all->list, all->count,
			  is_reset_request(&message->xid) &&
				  message->xid.severity == NVL_VERDICT_FAIL &&
				  !nvl_message_cleared_by(message, all));
}

/*
 * The driver's calls fail on a GPU that waits for a reset, even if it is only a victim. The request
 * names the GPU and can be traced to its cause, so it stands for them.
 */
static void drop_effects_of_reset_requests(const struct nvl_node *node, struct host_messages *all)
{
	if (!array_find(message, all->list, all->count, message->xid.class == NVL_XID_DRIVER) ||
	    !awaits_reset(node, all))
		return;
	for_each_message(message, all)
		if (message->xid.class == NVL_XID_DRIVER && message->xid.follows)
			message->redundant = true;
}

static bool never_expires(const struct message *message)
{
	const struct nvl_device *dev = message->dev;

	if (is_reset_request(&message->xid))
		return !driver_asks_nothing(dev);
	/* A secondary error shows that the GPU's request for a reset is another part's fault. */
	return message->xid.severity == NVL_VERDICT_FAIL ||
	       (message->xid.class == NVL_XID_SECONDARY && dev && dev->recovery_action[0] &&
		!driver_asks_nothing(dev));
}

static enum rule_id rule_of(const struct nvl_xid *xid)
{
	static const enum rule_id by_class[] = {
		[NVL_XID_LINK_DOWN] = RULE_LINK_DOWN,
		[NVL_XID_PEER_DOWN] = RULE_LINK_DOWN,
		[NVL_XID_LINK_NOISE] = RULE_LINK_XID,
		[NVL_XID_GPU] = RULE_GPU_XID,
		[NVL_XID_GPU_LOST] = RULE_GPU_LOST,
		[NVL_XID_FIRMWARE] = RULE_GPU_FIRMWARE,
		[NVL_XID_SECONDARY] = RULE_REMOTE_ERRORS,
		[NVL_XID_SWITCH] = RULE_SWITCH_SXID,
		[NVL_XID_MEMORY] = RULE_GPU_MEMORY,
		[NVL_XID_INIT_FAILED] = RULE_GPU_INIT_FAILED,
		[NVL_XID_DRIVER] = RULE_DRIVER_ERROR,
		[NVL_XID_FABRIC_MANAGER] = RULE_FABRIC_MANAGER_ERROR,
		[NVL_XID_IMEX] = RULE_IMEX_ERROR,
		[NVL_XID_APPLICATION] = RULE_APPLICATION_XID,
		[NVL_XID_UNRECOGNIZED] = RULE_UNRECOGNIZED_ERROR,
	};

	return is_reset_request(xid) ? RULE_GPU_NEEDS_RESET : by_class[xid->class];
}

static struct nvl_long_text summarize(const struct message *message)
{
	const struct nvl_xid *xid = &message->xid;

	if (xid->kind == NVL_EVENT_XID || xid->kind == NVL_EVENT_SXID)
		return nvl_textf("%s %lld, %s", xid->kind == NVL_EVENT_SXID ? "SXid" : "Xid",
				 message->event->code,
				 is_reset_request(xid) && xid->unit[0] ? xid->unit : xid->meaning);
	if (is_service(xid) && message->event->pci[0])
		return nvl_textf("%s: %s", xid->meaning, message->event->pci);
	return nvl_textf("%s%s%s", xid->meaning, xid->unit[0] ? ": " : "", xid->unit);
}

static void add_detail(struct symptom *symptom, const struct nvl_event *event)
{
	const struct nvl_xid *xid = &symptom->xid;

	if (event->text[0] && (!xid->code || xid->class == NVL_XID_UNRECOGNIZED))
		nvl_text_join(symptom->detail, ", ", "\"%s\"", nvl_event_text(event));
	else if (xid->unit[0] && !is_reset_request(xid))
		nvl_text_setf(symptom->detail, "%s %s", xid->unit,
			      xid->severity == NVL_VERDICT_FAIL ? "fatal" : "non-fatal");
	if (xid->link >= 0 && symptom->link < 0)
		nvl_text_join(symptom->detail, ", ", "%s %d",
			      xid->kind == NVL_EVENT_SXID ? "port" : "link", xid->link);
	if (xid->subcode >= 0)
		nvl_text_join(symptom->detail, ", ", "sub-code %d", xid->subcode);
	if (event->count > 1)
		nvl_text_join(symptom->detail, ", ", "%lld times", event->count);
}

static struct symptom *add_symptom(struct context *ctx, const struct message *message,
				   const char *cleared_by)
{
	const struct nvl_xid *xid = &message->xid;
	struct symptom *symptom =
		nvl_symptom_add(&(struct subject){ ctx, message->node, message->dev }, rule_of(xid),
				xid->severity, "%s", summarize(message).text);

	symptom->xid = *xid;
	symptom->action = xid->action;
	symptom->cleared_by = cleared_by;
	/* Of the messages of one fault, a cause leads its effects, and a number leads words. */
	symptom->weight -= 2 * xid->follows + !xid->code;
	if (!message->dev)
		symptom->pci = message->pci;
	/* Repeats of a secondary error are counted together, whichever link they name. */
	if (ctx->logs_only && symptom->group == GROUP_SECONDARY)
		symptom->xid.link = symptom->xid.subcode = -1;
	/* The link in a secondary error is only the one that the lost traffic happened to use. */
	if (symptom->group & (GROUP_DOWN | GROUP_NOISE)) {
		symptom->link = xid->link;
		symptom->port = nvl_port_find(symptom->dev, NVL_PORT_KIND_NVLINK, xid->link);
	}
	add_detail(symptom, message->event);
	nvl_symptom_set_age(symptom, nvl_age_ms(message->node, message->event->age_ms));
	return symptom;
}

/* A rack's switch trays run Fabric Manager, but its package may be on the hosts as well. */
static bool is_needless_service(const struct message *message)
{
	if (message->xid.kind != NVL_EVENT_FABRIC_MANAGER_MESSAGE || !message->xid.at_start)
		return false;
	nvl_for_each_device(dev, message->node)
		array_for_each(system, nvl_systems, nvl_nr_systems)
			if (system->wiring == NVL_WIRING_RACK &&
			    nvl_text_has_word(dev->model, system->gpu_family))
				return true;
	return false;
}

static void add_saved(struct context *ctx, const struct message *message,
		      const struct host_messages *all)
{
	struct symptom *symptom = add_symptom(ctx, message, nvl_message_cleared_by(message, all));
	const struct nvl_event *event = message->event;

	/* Its age counts from when it was saved, which is not the time of a daemon's snapshot. */
	if (event->time_ms >= 0) {
		nvl_text_set(symptom->stamp, nvl_time_text(event->time_ms).text);
	} else if (!symptom->when.clock && event->uptime_ms >= 0) {
		symptom->when = (struct span){ SPAN_UPTIME, event->uptime_ms, event->uptime_ms };
		nvl_text_setf(symptom->stamp, "%.3f s after boot",
			      (double)event->uptime_ms / MSEC_PER_SEC);
	}
	symptom->when.last_ms += max(event->duration_ms, 0LL);
	if (event->stamp[0])
		nvl_text_set(symptom->stamp, event->stamp);
	if (symptom->group == GROUP_DOWN && symptom->port && nvl_port_working(symptom->port))
		nvl_text_setf(symptom->detail, "%s; up again in the saved output", symptom->detail);
}

static void add_live(struct context *ctx, const struct message *message,
		     const struct host_messages *all)
{
	const struct nvl_event *event = message->event;
	bool doubtful = nvl_message_may_be_cleared(message, ctx->limits->incident_seconds);
	struct symptom *symptom;

	if ((double)nvl_age_ms(message->node, event->age_ms) >
		    ctx->limits->xid_hold_seconds * MSEC_PER_SEC &&
	    (!from_journal(event) || doubtful || !never_expires(message)))
		return;
	symptom = add_symptom(ctx, message, nvl_message_cleared_by(message, all));
	if (!symptom->cleared_by && doubtful && symptom->severity == NVL_VERDICT_FAIL) {
		symptom->severity = NVL_VERDICT_WARN;
		symptom->action = "no action needed if the GPU has been reset since then";
	}
}

/* A message that names several links gives a symptom for each. */
static void add_each_link(struct context *ctx, struct message message,
			  const struct host_messages *all)
{
	u64 links = message.xid.links;

	do {
		if (links)
			message.xid.link = __builtin_ctzll(links);
		if (message.node->saved)
			add_saved(ctx, &message, all);
		else
			add_live(ctx, &message, all);
	} while (links &= links - 1);
}

void nvl_check_xids(const struct subject *at)
{
	struct host_messages all = read_messages(at->node);

	drop_sxid_details(&all);
	drop_effects_of_reset_requests(at->node, &all);
	for_each_message(message, &all) {
		if (message->redundant || message->xid.class == NVL_XID_RECOVERED)
			continue;
		if (at->node->saved && is_needless_service(message)) {
			nvl_note_add(
				at->ctx, RULE_FABRIC_MANAGER_ERROR,
				"Fabric Manager did not start, but a rack's compute tray needs none");
			continue;
		}
		/* As a symptom, it would put the blame for a GPU's fault on the switch. */
		if (message->xid.kind == NVL_EVENT_SXID && message->xid.routine) {
			nvl_note_add(
				at->ctx, RULE_SWITCH_SXID,
				"SXid %d was logged, as it is on healthy hosts while links train",
				message->xid.code);
			continue;
		}
		find_unnamed_gpu(message, &all, at->ctx->limits->incident_seconds * MSEC_PER_SEC);
		add_each_link(at->ctx, *message, &all);
	}
	free(all.list);
}
