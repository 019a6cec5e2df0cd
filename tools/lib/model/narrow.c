// SPDX-License-Identifier: GPL-2.0
#include "model/narrow.h"

#include <string.h>

#include "model/fields.h"
#include "model/node.h"
#include "model/traffic.h"

static bool may_be_same(const char *a, const char *b)
{
	return !*a || !*b || !strcmp(a, b);
}

bool nvl_part_overlaps(const struct nvl_part *part, const char *node, const char *device,
		       const char *port)
{
	return (!part->node[0] || !strcmp(part->node, node)) && may_be_same(part->device, device) &&
	       may_be_same(part->port, port);
}

static void narrow_ports(struct nvl_device *dev, const char *name)
{
	size_t kept = 0;

	nvl_for_each_port(port, dev) {
		if (may_be_same(name, nvl_port_name(port).text))
			dev->ports[kept++] = *port;
		else
			nvl_port_clear(port);
	}
	dev->nr_ports = kept;
}

/* Keep those that serve the node's one remaining device, unless only a link of it is wanted. */
static void narrow_adapters(struct nvl_node *node, const struct nvl_part *part)
{
	size_t kept = 0;

	nvl_for_each_adapter(adapter, node) {
		if (node->nr_devices && !part->port[0] && nvl_adapter_share(adapter, node->devices))
			node->adapters[kept++] = *adapter;
		else
			nvl_counters_clear(&adapter->counters);
	}
	node->nr_adapters = kept;
}

static void narrow_node(struct nvl_node *node, const struct nvl_part *part)
{
	size_t devices = 0, events = 0;

	nvl_for_each_device(dev, node) {
		if (strcmp(dev->name, part->device)) {
			nvl_device_clear(dev);
			continue;
		}
		narrow_ports(dev, part->port);
		node->devices[devices++] = *dev;
	}
	node->nr_devices = devices;
	node->nr_sensors = 0;
	narrow_adapters(node, part);
	nvl_for_each_event(event, node)
		if (nvl_part_overlaps(part, node->name, event->device, event->port))
			node->events[events++] = *event;
	node->nr_events = events;
}

struct nvl_snapshot *nvl_snapshot_narrow(const struct nvl_snapshot *snap,
					 const struct nvl_part *part)
{
	const struct nvl_node *node = nvl_node_find(snap, part->node);
	struct nvl_snapshot *narrow = nvl_snapshot_new();

	narrow->time_ms = snap->time_ms;
	narrow->clock_ms = snap->clock_ms;
	narrow->interval_ms = snap->interval_ms;
	narrow->replayed = snap->replayed;
	narrow->replay_start_ms = snap->replay_start_ms;
	narrow->replay_end_ms = snap->replay_end_ms;
	nvl_text_set(narrow->part, nvl_part_text(part).text);
	array_for_each(problem, snap->problems, snap->nr_problems)
		if (may_be_same(problem->node, part->node))
			*array_add(narrow->problems, narrow->nr_problems) = *problem;
	if (!node)
		return narrow;

	nvl_node_add_copy(narrow, node)->simulated |= nvl_snapshot_simulated(snap);
	if (part->device[0])
		narrow_node(narrow->nodes, part);
	return narrow;
}

static struct nvl_snapshot *mark_excerpt(struct nvl_snapshot *excerpt, const char *held)
{
	nvl_problem_add(
		excerpt, "part",
		nvl_textf("this snapshot was saved with only %s, and not the rest", held).text);
	return excerpt;
}

struct nvl_snapshot *nvl_snapshot_excerpt(const struct nvl_snapshot *snap,
					  const struct nvl_part *part)
{
	struct nvl_snapshot *excerpt = nvl_snapshot_narrow(snap, part);

	return mark_excerpt(excerpt, excerpt->part);
}

static bool is_left_out(const struct nvl_selection *selection, const struct nvl_node *node,
			const struct nvl_device *dev)
{
	return dev && dev->type == NVL_DEVICE_TYPE_GPU &&
	       !nvl_selection_has_gpu(selection, node, dev);
}

/* A CPU's port that names no GPU counts all those of its socket. */
static bool leads_to_selection(const struct nvl_selection *selection, const struct nvl_node *node,
			       const struct nvl_device *cpu, const struct nvl_port *port)
{
	if (port->peer.name[0])
		return !is_left_out(selection, node, nvl_device_find(node, port->peer.name));
	return nvl_node_find_device(dev, node,
				    nvl_selection_has_gpu(selection, node, dev) &&
					    (dev->socket == cpu->socket ||
					     min(dev->socket, cpu->socket) < 0));
}

static void select_cpu_ports(const struct nvl_node *node, struct nvl_device *cpu,
			     const struct nvl_selection *selection)
{
	size_t kept = 0;

	nvl_for_each_port(port, cpu) {
		if (leads_to_selection(selection, node, cpu, port))
			cpu->ports[kept++] = *port;
		else
			nvl_port_clear(port);
	}
	cpu->nr_ports = kept;
}

static void select_in_node(struct nvl_node *node, const struct nvl_selection *selection)
{
	size_t devices = 0, events = 0, adapters = 0;

	nvl_node_edit(node);
	nvl_for_each_event(event, node)
		if (!is_left_out(selection, node, nvl_device_find(node, event->device)))
			node->events[events++] = *event;
	node->nr_events = events;
	nvl_for_each_device(dev, node)
		if (dev->type == NVL_DEVICE_TYPE_CPU)
			select_cpu_ports(node, dev, selection);
	nvl_for_each_device(dev, node) {
		if (is_left_out(selection, node, dev))
			nvl_device_clear(dev);
		else
			node->devices[devices++] = *dev;
	}
	node->nr_devices = devices;
	nvl_for_each_adapter(adapter, node) {
		if (adapter->gpus[0] &&
		    !nvl_node_find_device(dev, node, nvl_adapter_share(adapter, dev) > 0))
			nvl_counters_clear(&adapter->counters);
		else
			node->adapters[adapters++] = *adapter;
	}
	node->nr_adapters = adapters;
}

struct nvl_snapshot *nvl_snapshot_select(const struct nvl_snapshot *snap,
					 const struct nvl_selection *selection)
{
	struct nvl_snapshot *narrow = nvl_snapshot_share(snap);
	bool simulated = nvl_snapshot_simulated(snap);
	size_t kept = 0;

	if (!nvl_selection_active(selection))
		return narrow;
	narrow->selected = true;
	narrow->whole_domains = false;
	narrow->nr_summaries = 0;
	narrow->nr_risks = 0;
	nvl_for_each_node(node, narrow) {
		if (!nvl_selection_has_host(selection, node)) {
			nvl_node_clear(node);
			continue;
		}
		if (nvl_node_find_device(dev, node, is_left_out(selection, node, dev)))
			select_in_node(node, selection);
		node->simulated |= simulated;
		narrow->nodes[kept++] = *node;
	}
	narrow->nr_nodes = kept;
	return narrow;
}

struct nvl_snapshot *nvl_snapshot_excerpt_of(const struct nvl_snapshot *snap,
					     const struct nvl_part *part,
					     const struct nvl_selection *selection)
{
	if (part->node[0])
		return nvl_snapshot_excerpt(snap, part);
	if (!nvl_selection_active(selection))
		return NULL;
	return mark_excerpt(nvl_snapshot_select(snap, selection), selection->text);
}
