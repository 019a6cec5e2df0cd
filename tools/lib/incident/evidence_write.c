// SPDX-License-Identifier: GPL-2.0
/* Cuts a host down to its hardware, and to the evidence of its findings. */
#include "incident/evidence.h"

#define MAX_EVENTS 64

#define copy_text(to, from, member) memcpy((to)->member, (from)->member, sizeof((to)->member))

static bool is_registered(const struct nvl_device *dev)
{
	return dev->fabric.state == NVL_FABRIC_STATE_COMPLETED && dev->fabric.clique_id >= 0;
}

struct nvl_long_text nvl_host_cliques(const struct nvl_node *node)
{
	struct nvl_long_text list = {};

	nvl_for_each_device(dev, node)
		if (dev->type == NVL_DEVICE_TYPE_GPU)
			nvl_text_join(list.text, ",", "%s",
				      is_registered(dev) ?
					      nvl_textf("%lld", dev->fabric.clique_id).text :
					      "-");
	return list;
}

/* Leaves the object open. The domains and totals of a full snapshot would double its size. */
static void write_host(struct nvl_buffer *out, struct nvl_snapshot *snap)
{
	const struct nvl_field *nodes = nvl_snapshot_fields;

	while (nodes->fields != nvl_node_fields)
		nodes++;
	nvl_json_write_head(out, snap);
	nvl_buffer_key(out, nodes->name);
	nvl_json_write_field(out, nodes, (struct nvl_object){ snap }, NVL_JSON_FULL);
	nvl_snapshot_free(snap);
}

static char *finish(struct nvl_buffer *out)
{
	nvl_buffer_add(out, "}");
	return xrealloc(nvl_buffer_text(out), out->len + 1, 1);
}

static void add_healthy_device(struct nvl_node *node, const struct nvl_device *from)
{
	struct nvl_device *dev = nvl_device_add(node, from->type, from->name);
	bool mode = from->type != NVL_DEVICE_TYPE_GPU || from->state == NVL_DEVICE_STATE_MIG;

	dev->state = mode ? from->state : NVL_DEVICE_STATE_OK;
	dev->source = from->source;
	copy_text(dev, from, pci);
	copy_text(dev, from, uuid);
	copy_text(dev, from, model);
	copy_text(dev, from, serial);
	copy_text(dev, from, chassis_serial);
	copy_text(dev, from, fabric_guid);
	copy_text(dev, from, vbios_version);
	copy_text(dev, from, nvlink_firmware_version);
	copy_text(dev, from, fabric.cluster_uuid);
	dev->module_id = from->module_id;
	dev->slot = from->slot;
	dev->tray = from->tray;
	dev->fabric.state = from->fabric.state > NVL_FABRIC_STATE_UNSUPPORTED ?
				    NVL_FABRIC_STATE_COMPLETED :
				    from->fabric.state;
	if (from->recovery_action[0])
		nvl_text_set(dev->recovery_action, "none");
	array_for_each(gap, from->gaps, from->nr_gaps)
		*array_add(dev->gaps, dev->nr_gaps) = *gap;
	nvl_for_each_port(real, from) {
		struct nvl_port *port = nvl_port_add(dev, real->kind, real->index);

		port->state = real->state == NVL_PORT_STATE_UNUSED ? real->state :
								     NVL_PORT_STATE_UP;
		port->peer.type = real->peer.type;
	}
}

char *nvl_hardware_encode(const struct nvl_node *from)
{
	struct nvl_snapshot *snap = nvl_snapshot_new();
	struct nvl_node *node = nvl_node_add(snap, from->name);
	struct nvl_buffer out = {};

	node->simulated = from->simulated;
	node->logs = from->logs;
	node->rack_trays = from->rack_trays;
	copy_text(node, from, rack_name);
	copy_text(node, from, version);
	copy_text(node, from, driver_version);
	nvl_for_each_device(dev, from)
		add_healthy_device(node, dev);
	write_host(&out, snap);
	return finish(&out);
}

struct cut {
	const struct nvl_node *from;
	const struct nvl_health *health;
	const struct nvl_thresholds *limits;
};

static bool place_is(const struct nvl_place *at, const struct nvl_device *dev,
		     const struct nvl_port *port)
{
	return !strcmp(at->device, dev->name) &&
	       (!port || !strcmp(at->port, nvl_port_name(port).text));
}

/* The finding that has the device, or its @port, for its suspect. */
static const struct nvl_finding *suspected(const struct cut *cut, const struct nvl_device *dev,
					   const struct nvl_port *port)
{
	return array_find(finding, cut->health->findings, cut->health->nr_findings,
			  place_is(&finding->at, dev, port));
}

static bool shows_fault(const struct cut *cut, const struct nvl_device *dev)
{
	nvl_for_each_finding(finding, cut->health)
		nvl_for_each_victim(victim, finding)
			if (!victim->only_warns && place_is(&victim->at, dev, NULL))
				return true;
	return suspected(cut, dev, NULL) || !nvl_text_is(dev->recovery_action, "", "none") ||
	       (dev->type == NVL_DEVICE_TYPE_GPU && !nvl_device_reporting(dev));
}

static bool in_trouble(const struct cut *cut, const struct nvl_device *dev,
		       const struct nvl_port *port)
{
	return (!nvl_port_working(port) && port->state != NVL_PORT_STATE_UNUSED) ||
	       port->recent.downs > 0 || port->recent.growth->present ||
	       port->effective_ber > cut->limits->effective_ber ||
	       port->symbol_ber > cut->limits->symbol_ber || suspected(cut, dev, port);
}

/* A link lags only by comparison with its neighbours, so their loads are evidence too. */
static void add_load(struct nvl_device *dev, const struct nvl_port *from)
{
	struct nvl_port *port = nvl_port_add(dev, from->kind, from->index);

	port->state = from->state;
	port->peer = from->peer;
	port->tx_bytes_per_sec = from->tx_bytes_per_sec;
	port->rx_bytes_per_sec = from->rx_bytes_per_sec;
	port->recent.tx_bytes_per_sec = from->recent.tx_bytes_per_sec;
	port->recent.rx_bytes_per_sec = from->recent.rx_bytes_per_sec;
}

static bool has_lagging_link(const struct cut *cut, const struct nvl_device *dev)
{
	return array_find(finding, cut->health->findings, cut->health->nr_findings,
			  place_is(&finding->at, dev, NULL) && !strcmp(finding->rule, "link-lag"));
}

/* The suspect has all its counters. The other links have those of errors that they did count. */
static void add_port(const struct cut *cut, struct nvl_device *dev, const struct nvl_device *owner,
		     const struct nvl_port *from)
{
	struct nvl_port *port = nvl_port_add(dev, from->kind, from->index);
	u64 needless = 0;

	nvl_port_assign(port, from);
	if (!has_lagging_link(cut, owner))
		port->recent.tx_bytes_per_sec = port->recent.rx_bytes_per_sec = NAN;
	if (suspected(cut, owner, from))
		return;
	nvl_for_each_counter(info)
		if (info->class != NVL_COUNTER_ERROR || !from->counters->values[info->id])
			needless |= 1ULL << info->id;
	nvl_counters_drop(&port->counters, needless);
}

static void add_clocks(struct nvl_device *dev, const struct nvl_device *from)
{
	dev->slowdown = from->slowdown;
	dev->throttle_reasons = from->throttle_reasons;
	dev->sm_clock_hertz = from->sm_clock_hertz;
}

/* Only what the hardware does not say. */
static void add_device(const struct cut *cut, struct nvl_node *node, const struct nvl_device *from)
{
	bool lags = has_lagging_link(cut, from);
	struct nvl_device *dev;

	if (!shows_fault(cut, from) &&
	    !array_find(port, from->ports, from->nr_ports, in_trouble(cut, from, port)))
		return;
	dev = nvl_device_add(node, from->type, from->name);
	dev->state = from->state;
	dev->source = from->source;
	dev->age_ms = from->age_ms;
	dev->window_ms = from->window_ms;
	dev->fabric = from->fabric;
	dev->fabric.cluster_uuid[0] = '\0';
	copy_text(dev, from, reason);
	copy_text(dev, from, recovery_action);
	if (from->slowdown.reasons > 0)
		add_clocks(dev, from);
	if (suspected(cut, from, NULL)) {
		dev->power_watts = from->power_watts;
		dev->temperature_celsius = from->temperature_celsius;
		dev->memory_errors_corrected = from->memory_errors_corrected;
		dev->memory_errors_uncorrected = from->memory_errors_uncorrected;
	}
	nvl_for_each_port(port, from) {
		if (in_trouble(cut, from, port))
			add_port(cut, dev, from, port);
		else if (lags)
			add_load(dev, port);
	}
}

/* An event, and what it means if it is a message. */
struct candidate {
	const struct nvl_event *event;
	struct nvl_xid xid;
};

static bool is_repeat(const struct candidate *a, const struct candidate *b)
{
	const struct nvl_event *x = a->event, *y = b->event;

	return x->kind == y->kind && x->code == y->code && a->xid.id == b->xid.id &&
	       a->xid.class == b->xid.class && a->xid.severity == b->xid.severity &&
	       (a->xid.class == NVL_XID_SECONDARY || a->xid.link == b->xid.link) &&
	       !strcmp(x->pci, y->pci) && !strcmp(x->device, y->device) &&
	       !strcmp(x->port, y->port) && !strcmp(x->to, y->to);
}

/*
 * Of repeats, the first and the last stay. Of effects only the latest burst does, since earlier
 * evidence has the others, unless they explain why their GPU needs a reset.
 */
static bool is_needed(const struct cut *cut, const struct candidate *item,
		      const struct candidate *list, size_t count)
{
	const struct candidate *next = item + 1, *end = list + count;
	const struct nvl_device *dev = nvl_device_find(cut->from, item->event->device);
	bool last = !array_find(later, next, end - next, is_repeat(later, item));
	s64 recent_ms = item->event->age_ms - 2 * window_ms_of(cut->limits);

	if (item->xid.class != NVL_XID_SECONDARY)
		return last || !array_find(earlier, list, item - list, is_repeat(earlier, item));
	return last && ((dev && !nvl_text_is(dev->recovery_action, "", "none")) ||
			!array_find(later, next, end - next,
				    later->xid.class == NVL_XID_SECONDARY &&
					    later->event->age_ms < recent_ms));
}

static void add_events(const struct cut *cut, struct nvl_node *node)
{
	struct candidate *list = NULL;
	size_t count = 0;

	nvl_for_each_event(event, cut->from) {
		struct candidate item = { event };

		if (!nvl_xid_decode(&item.xid, event->kind, event->code, event->text))
			item.xid = (struct nvl_xid){};
		if (item.xid.class != NVL_XID_APPLICATION || !item.xid.routine)
			*array_add(list, count) = item;
	}
	array_for_each(item, list, count)
		if (is_needed(cut, item, list, count))
			*nvl_event_add(node, item->event->kind) = *item->event;
	free(list);

	/* In a flood, how it began and how it stands now tell the most. */
	if (node->nr_events > MAX_EVENTS) {
		memmove(&node->events[MAX_EVENTS / 2],
			&node->events[node->nr_events - MAX_EVENTS / 2],
			MAX_EVENTS / 2 * sizeof(*node->events));
		node->nr_events = MAX_EVENTS;
	}
}

static void write_text(struct nvl_buffer *out, const char *key, const char *text)
{
	if (!*text)
		return;
	nvl_buffer_key(out, key);
	nvl_buffer_add_quoted(out, text);
}

static void write_entries(struct nvl_buffer *out, const struct evidence_entries *entries)
{
	nvl_buffer_key(out, "findings");
	nvl_buffer_add(out, "[");
	array_for_each(entry, entries->list, entries->count) {
		nvl_buffer_comma(out);
		nvl_buffer_add(out, "{\"episode\":");
		nvl_buffer_add_u64(out, entry->episode);
		write_text(out, "key", entry->key);
		write_text(out, "device", entry->device);
		write_text(out, "port", entry->port);
		nvl_buffer_add(out, "}");
	}
	nvl_buffer_add(out, "]");
}

char *nvl_evidence_encode(const struct nvl_node *from, const struct nvl_health *health,
			  const struct evidence_entries *entries,
			  const struct nvl_thresholds *limits)
{
	struct nvl_snapshot *snap = nvl_snapshot_new();
	struct nvl_node *node = nvl_node_add(snap, from->name);
	struct cut cut = { from, health, limits };
	struct nvl_buffer out = {};

	node->state = from->state;
	node->age_ms = from->age_ms;
	node->services = from->services;
	copy_text(node, from, reason);
	nvl_for_each_device(dev, from)
		add_device(&cut, node, dev);
	nvl_for_each_sensor(sensor, from)
		if (sensor->state == NVL_SENSOR_WARNING || sensor->state == NVL_SENSOR_CRITICAL)
			*nvl_sensor_add(node, sensor->kind, sensor->name) = *sensor;
	add_events(&cut, node);
	node->elapsed_ms = from->elapsed_ms;

	write_host(&out, snap);
	write_text(&out, "cliques", nvl_host_cliques(from).text);
	nvl_buffer_key(&out, "window_ms");
	nvl_buffer_add_u64(&out, max(health->window_ms, 0LL));
	write_entries(&out, entries);
	return finish(&out);
}
