// SPDX-License-Identifier: GPL-2.0
/* Puts a host together again from its hardware and its evidence. Both are outside data. */
#include "base/json_path.h"
#include "incident/evidence.h"

#define swap(a, b)                     \
	do {                           \
		__auto_type __t = (a); \
		(a) = (b);             \
		(b) = __t;             \
	} while (0)

const struct nvl_node *nvl_hardware_node(const struct timeline *timeline, s64 id)
{
	struct hardware *hardware = nvl_hardware_find(timeline, id);
	struct nvl_error ignored;

	if (!hardware)
		return NULL;
	if (!hardware->snap && nvl_json_parse_snapshot(hardware->text, strlen(hardware->text),
						       &hardware->snap, &ignored))
		hardware->snap = nvl_snapshot_new();
	return hardware->snap->nr_nodes == 1 ? hardware->snap->nodes : NULL;
}

static struct nvl_snapshot *copy_hardware(const struct host_state *state,
					  const struct timeline *timeline, s64 window_ms)
{
	struct nvl_snapshot *snap = nvl_snapshot_new();
	struct nvl_node *node =
		nvl_node_add_copy(snap, nvl_hardware_node(timeline, state->hardware));
	char list[sizeof(state->cliques)], *rest = list;

	nvl_text_set(list, state->cliques);
	nvl_text_set(node->name, timeline->host);
	nvl_for_each_device(dev, node) {
		const char *clique = dev->type == NVL_DEVICE_TYPE_GPU ? strsep(&rest, ",") : NULL;

		dev->window_ms = window_ms;
		if (!clique || !nvl_parse_s64(clique, &dev->fabric.clique_id))
			dev->fabric.clique_id = NVL_UNKNOWN;
	}
	return snap;
}

struct nvl_snapshot *nvl_host_state_healthy(const struct host_state *state,
					    const struct timeline *timeline)
{
	return copy_hardware(state, timeline, NVL_HISTORY_MS);
}

/* What @node had is left in @stored, to be freed with it. */
static void lay_over(struct nvl_node *node, struct nvl_node *stored)
{
	node->state = stored->state;
	node->age_ms = stored->age_ms;
	node->services = stored->services;
	nvl_text_set(node->reason, stored->reason);
	swap(node->events, stored->events);
	swap(node->nr_events, stored->nr_events);
	swap(node->sensors, stored->sensors);
	swap(node->nr_sensors, stored->nr_sensors);
	nvl_for_each_device(dev, stored) {
		struct nvl_device *healthy = nvl_device_find(node, dev->name);

		if (!healthy)
			continue;
		nvl_for_each_port(port, dev) {
			struct nvl_port *own = nvl_port_find(healthy, port->kind, port->index);

			if (own)
				swap(*own, *port);
		}
		swap(healthy->ports, dev->ports);
		swap(healthy->nr_ports, dev->nr_ports);
		swap(healthy->gaps, dev->gaps);
		swap(healthy->nr_gaps, dev->nr_gaps);
		nvl_fields_fill(nvl_device_fields, dev, healthy);
		swap(*healthy, *dev);
	}
}

static void read_entries(struct evidence_entries *entries, struct json_object *array)
{
	for (size_t i = 0; i < min(nvl_json_length(array), (size_t)NVL_MAX_EVENTS); i++) {
		struct evidence_entry *entry = array_add(entries->list, entries->count);
		struct json_object *item = nvl_json_item(array, i);

		entry->episode = json_object_get_int64(nvl_json_at(item, "episode"));
		nvl_text_set(entry->key, nvl_json_text_at(item, "key"));
		nvl_text_set(entry->device, nvl_json_text_at(item, "device"));
		nvl_text_set(entry->port, nvl_json_text_at(item, "port"));
	}
}

bool nvl_evidence_decode(struct host_state *state, const struct timeline *timeline,
			 const struct evidence *evidence)
{
	struct nvl_snapshot *stored = NULL;
	struct nvl_error ignored;
	struct json_object *root;

	*state = (struct host_state){ .hardware = evidence->hardware };
	if (!nvl_hardware_node(timeline, evidence->hardware) ||
	    nvl_json_parse(evidence->text, strlen(evidence->text), &root, &ignored))
		return false;
	if (!nvl_json_to_snapshot(root, &stored, &ignored) && stored->nr_nodes == 1) {
		s64 window_ms = json_object_get_int64(nvl_json_at(root, "window_ms"));

		nvl_text_set(state->cliques, nvl_json_text_at(root, "cliques"));
		state->snap = copy_hardware(state, timeline, min(max(window_ms, 0LL), MAX_TIME_MS));
		lay_over(state->snap->nodes, stored->nodes);
		read_entries(&state->entries, nvl_json_at(root, "findings"));
	}
	nvl_snapshot_free(stored);
	json_object_put(root);
	return state->snap;
}

void nvl_host_state_clear(struct host_state *state)
{
	nvl_snapshot_free(state->snap);
	free(state->entries.list);
	*state = (struct host_state){};
}
