// SPDX-License-Identifier: GPL-2.0
#include "model/merge.h"

#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "model/domain.h"
#include "model/fields.h"

/* Everything that identifies a node of the snapshot, to that node's index. */
struct merger {
	struct nvl_snapshot *into;
	struct nvl_map index;
};

struct identities {
	char **keys;
	size_t count;
};

static void add_identity(struct identities *list, const char *kind, const char *value)
{
	/* Blanked identifiers, such as GPU-00000000-..., identify nothing. */
	if (value[strspn(value, "GPU-0x")])
		*array_add(list->keys, list->count) = xasprintf("%s\n%s", kind, value);
}

static struct identities identities_of(const struct nvl_node *node)
{
	const struct nvl_device *position = nvl_node_position(node);
	struct identities list = {};

	add_identity(&list, "instance", node->instance);
	nvl_for_each_device(dev, node) {
		add_identity(&list, "uuid", dev->uuid);
		add_identity(&list, "guid", dev->fabric_guid);
	}
	if (position && position->chassis_serial[0] && position->slot != NVL_UNKNOWN)
		*array_add(list.keys, list.count) =
			xasprintf("slot\n%s\n%lld", position->chassis_serial, position->slot);
	return list;
}

static void identities_free(struct identities *list)
{
	array_for_each(key, list->keys, list->count)
		free(*key);
	free(list->keys);
}

static bool seen_from_outside(const struct nvl_node *node)
{
	nvl_for_each_device(dev, node)
		if (dev->source != NVLFABRIC_SOURCE_REDFISH && dev->source != NVLFABRIC_SOURCE_NMX)
			return false;
	return node->nr_devices;
}

static bool same_machine(const struct nvl_node *a, const struct nvl_node *b, const char *key)
{
	const char *cluster_a = nvl_node_cluster_uuid(a), *cluster_b = nvl_node_cluster_uuid(b);

	if (!strncmp(key, "instance\n", strlen("instance\n")))
		return true;
	if (*cluster_a && *cluster_b && strcmp(cluster_a, cluster_b))
		return false;
	/* Hosts know their GPUs' UUIDs; weaker signs count only for a BMC's or a switch's view. */
	return !strncmp(key, "uuid\n", strlen("uuid\n")) || seen_from_outside(a) ||
	       seen_from_outside(b);
}

static void index_key(struct merger *merger, const char *key, size_t place)
{
	void **slot = nvl_map_slot(&merger->index, key);

	if (!*slot) {
		*slot = xzalloc(sizeof(size_t));
		*(size_t *)*slot = place;
	}
}

/* A name is a key too. No identity can equal one, since the model's text holds no newline. */
static void index_node(struct merger *merger, const struct nvl_node *node)
{
	struct identities list = identities_of(node);
	size_t place = node - merger->into->nodes;

	index_key(merger, node->name, place);
	array_for_each(key, list.keys, list.count)
		index_key(merger, *key, place);
	identities_free(&list);
}

static struct nvl_node *find_twin(const struct merger *merger, const struct nvl_node *node)
{
	struct identities list = identities_of(node);
	struct nvl_node *twin = NULL;

	array_for_each(key, list.keys, list.count) {
		const size_t *place = nvl_map_get(&merger->index, *key);

		if (!twin && place && same_machine(&merger->into->nodes[*place], node, *key))
			twin = &merger->into->nodes[*place];
	}
	identities_free(&list);
	return twin;
}

static bool same_text(const char *a, const char *b)
{
	return *a && !strcmp(a, b);
}

static struct nvl_device *find_device(const struct nvl_node *node, const struct nvl_device *dev)
{
	struct nvl_device *namesake = nvl_device_find(node, dev->name);

	nvl_for_each_device(known, node)
		if (known->type == dev->type &&
		    (same_text(known->uuid, dev->uuid) || same_text(known->pci, dev->pci) ||
		     same_text(known->fabric_guid, dev->fabric_guid) ||
		     (dev->module_id > 0 && known->module_id == dev->module_id)))
			return known;
	/* Each source numbers GPUs its own way, so a name alone does not pair two known modules. */
	if (namesake && namesake->module_id > 0 && dev->module_id > 0)
		return NULL;
	return namesake;
}

static void merge_port(struct nvl_device *dev, const struct nvl_port *theirs)
{
	struct nvl_port *mine = nvl_port_find(dev, theirs->kind, theirs->index);

	if (!mine) {
		if (dev->nr_ports < NVL_MAX_PORTS)
			*array_add(dev->ports, dev->nr_ports) = *theirs;
		return;
	}
	if (theirs->peer.name[0] && !theirs->peer.inferred &&
	    (mine->peer.inferred || !mine->peer.name[0]))
		mine->peer = theirs->peer;
	mine->state = mine->state ?: theirs->state;
	nvl_fields_fill(nvl_port_fields, mine, theirs);
}

/* The live view takes the place of the silent one, and keeps the name that the host gave. */
static void replace_device(struct nvl_device *mine, const struct nvl_device *theirs)
{
	struct nvl_device silent = *mine;

	*mine = *theirs;
	mine->ports = array_dup(theirs->ports, theirs->nr_ports);
	mine->processes = array_dup(theirs->processes, theirs->nr_processes);
	nvl_text_set(mine->name, silent.name);
	silent.reason[0] = '\0';
	silent.sample_ns = silent.epoch = silent.window_ms = NVL_UNKNOWN;
	silent.fabric.state = NVLFABRIC_FABRIC_STATE_UNKNOWN;
	silent.fabric.health = NVLFABRIC_FABRIC_HEALTH_UNKNOWN;
	silent.fabric.status = silent.fabric.health_mask = NVL_UNKNOWN;
	nvl_fields_fill(nvl_device_fields, mine, &silent);
	nvl_device_clear(&silent);
}

static void merge_device(struct nvl_node *node, const struct nvl_device *theirs)
{
	struct nvl_device *mine = find_device(node, theirs);

	if (!mine) {
		bool taken = nvl_device_find(node, theirs->name);

		if (node->nr_devices == NVL_MAX_DEVICES)
			return;
		mine = nvl_device_add_copy(node, theirs);
		if (taken)
			nvl_text_setf(mine->name, "module%lld", theirs->module_id);
	} else if (nvl_device_reporting(mine) && nvl_device_reporting(theirs)) {
		nvl_fields_fill(nvl_device_fields, mine, theirs);
		nvl_for_each_port(port, theirs)
			merge_port(mine, port);
	} else if (nvl_device_reporting(theirs) && (mine->state == NVLFABRIC_DEVICE_STATE_STALE ||
						    mine->state == NVLFABRIC_DEVICE_STATE_UNKNOWN)) {
		replace_device(mine, theirs);
	}
}

static void merge_sensors(struct nvl_node *mine, const struct nvl_node *theirs)
{
	struct nvl_map known = {};

	nvl_for_each_sensor(sensor, mine)
		*nvl_map_slot(&known, sensor->name) = mine;
	nvl_for_each_sensor(sensor, theirs)
		if (!nvl_map_get(&known, sensor->name))
			*array_add(mine->sensors, mine->nr_sensors) = *sensor;
	nvl_map_clear(&known, NULL);
}

static void merge_node(struct nvl_node *mine, const struct nvl_node *theirs)
{
	/* That its BMC answers does not make a host live. */
	if (theirs->state < mine->state && (!seen_from_outside(theirs) || seen_from_outside(mine))) {
		mine->state = theirs->state;
		mine->age_ms = theirs->age_ms;
		nvl_text_set(mine->reason, theirs->reason);
		nvl_text_set(mine->address, theirs->address);
	}
	mine->simulated |= theirs->simulated;
	nvl_for_each_device(dev, theirs)
		merge_device(mine, dev);
	merge_sensors(mine, theirs);
	/* Two views of one host saw the same events, so the longer memory serves for both. */
	if (theirs->nr_events > mine->nr_events && (!seen_from_outside(theirs) || !mine->nr_events)) {
		free(mine->events);
		mine->events = array_dup(theirs->events, theirs->nr_events);
		mine->nr_events = theirs->nr_events;
	}
}

static struct nvl_node *add_node(struct merger *merger, const struct nvl_node *node)
{
	struct nvl_node *copy = nvl_node_add_copy(merger->into, node);

	for (unsigned int n = 2; nvl_map_get(&merger->index, copy->name); n++)
		nvl_text_setf(copy->name, "%.240s#%u", node->name, n);
	return copy;
}

void nvl_snapshot_merge(struct nvl_snapshot *into, const struct nvl_snapshot *from)
{
	struct merger merger = { into };

	nvl_for_each_node(node, into)
		index_node(&merger, node);
	nvl_for_each_node(node, from) {
		struct nvl_node *twin = find_twin(&merger, node);

		if (twin)
			merge_node(twin, node);
		index_node(&merger, twin ?: add_node(&merger, node));
	}
	nvl_map_clear(&merger.index, free);

	into->whole_domains |= from->whole_domains;
	into->replayed |= from->replayed;
	into->pending |= from->pending;
	array_for_each(summary, from->summaries, from->nr_summaries)
		*array_add(into->summaries, into->nr_summaries) = *summary;
	array_for_each(problem, from->problems, from->nr_problems)
		nvl_problem_add(into, problem->source, problem->message);
}
