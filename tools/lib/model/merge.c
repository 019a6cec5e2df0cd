// SPDX-License-Identifier: GPL-2.0
#include "model/merge.h"

#include <string.h>

#include "base/map.h"
#include "model/ack.h"
#include "model/fields.h"
#include "model/node.h"
#include "model/rates.h"

/* The index maps each key that identifies a node to that node's place in the snapshot. */
struct merger {
	struct nvl_snapshot *into;
	struct nvl_map index;
	char chassis[NVL_TEXT_SIZE]; /* the only one that any node names, or "" */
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

static struct identities identities_of(const struct merger *merger, const struct nvl_node *node)
{
	const struct nvl_device *position = nvl_node_position(node);
	struct identities list = {};
	const char *chassis;

	add_identity(&list, "instance", node->instance);
	nvl_for_each_device(dev, node) {
		add_identity(&list, "uuid", dev->uuid);
		add_identity(&list, "guid", dev->fabric_guid);
	}
	if (!position || position->slot == NVL_UNKNOWN)
		return list;
	/* Early BMCs know their slot but not their chassis, which is enough in one rack. */
	chassis = position->chassis_serial[0] ? position->chassis_serial : merger->chassis;
	if (*chassis)
		*array_add(list.keys, list.count) =
			xasprintf("slot\n%s\n%lld", chassis, position->slot);
	return list;
}

static void identities_free(struct identities *list)
{
	array_for_each(key, list->keys, list->count)
		free(*key);
	free(list->keys);
}

static bool has_bmc_view(const struct nvl_node *node)
{
	return nvl_node_find_device(dev, node, nvl_device_source(dev)->one_per_tray);
}

static bool same_machine(const struct nvl_node *a, const struct nvl_node *b, const char *key)
{
	const char *cluster_a = nvl_node_cluster_uuid(a), *cluster_b = nvl_node_cluster_uuid(b);

	if (!strncmp(key, "instance\n", strlen("instance\n")))
		return true;
	if (*cluster_a && *cluster_b && strcmp(cluster_a, cluster_b))
		return false;
	/* A tray has one BMC, so two that report the same slot are in different racks. */
	if (!strncmp(key, "slot\n", strlen("slot\n")) && has_bmc_view(a) && has_bmc_view(b))
		return false;
	/* Two hosts match only by GPU UUID. Weaker keys count only for out-of-band data. */
	return !strncmp(key, "uuid\n", strlen("uuid\n")) || nvl_node_out_of_band(a) ||
	       nvl_node_out_of_band(b);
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
static void index_as(struct merger *merger, const struct nvl_node *node,
		     const struct identities *list)
{
	size_t place = node - merger->into->nodes;

	index_key(merger, node->name, place);
	array_for_each(key, list->keys, list->count)
		index_key(merger, *key, place);
}

static void index_node(struct merger *merger, const struct nvl_node *node)
{
	struct identities list = identities_of(merger, node);

	index_as(merger, node, &list);
	identities_free(&list);
}

static struct nvl_node *find_same_node(const struct merger *merger, const struct nvl_node *node,
				       const struct identities *list)
{
	const size_t *place = nvl_map_get(&merger->index, node->name);
	struct nvl_node *existing = place ? &merger->into->nodes[*place] : NULL;

	/* A BMC has a host's name only if the user assigned it to that host. */
	if (existing && (nvl_node_out_of_band(node) || nvl_node_out_of_band(existing)))
		return existing;

	array_for_each(key, list->keys, list->count) {
		place = nvl_map_get(&merger->index, *key);
		if (place && same_machine(&merger->into->nodes[*place], node, *key))
			return &merger->into->nodes[*place];
	}
	return NULL;
}

static bool same_text(const char *a, const char *b)
{
	return *a && !strcmp(a, b);
}

static bool same_device(const struct nvl_device *a, const struct nvl_device *b)
{
	return a->type == b->type && (same_text(a->uuid, b->uuid) || same_text(a->pci, b->pci) ||
				      same_text(a->fabric_guid, b->fabric_guid));
}

static struct nvl_device *find_device(const struct nvl_node *node, const struct nvl_device *dev)
{
	struct nvl_device *same_name = nvl_device_find(node, dev->name);

	nvl_for_each_device(known, node)
		if (same_device(known, dev))
			return known;
	nvl_for_each_device(known, node)
		if (known->type == dev->type && dev->module_id > 0 &&
		    known->module_id == dev->module_id)
			return known;
	/* Each source numbers GPUs its own way, so a name alone does not pair two known modules. */
	if (same_name && ((same_name->module_id > 0 && dev->module_id > 0) ||
			  (nvl_device_out_of_band(dev) && same_name->source != dev->source)))
		return NULL;
	return same_name;
}

/* Bytes counted on another basis, or at another time, would spoil the rates of @mine. */
static void drop_traffic(struct nvl_port *theirs, const struct nvl_port *mine)
{
	if (!(mine->counters->present & NVL_BYTE_COUNTERS) && isnan(mine->tx_bytes_per_sec))
		return;
	theirs->traffic_basis = NVL_TRAFFIC_BASIS_UNKNOWN;
	theirs->tx_bytes_per_sec = theirs->rx_bytes_per_sec = NAN;
	theirs->recent.tx_bytes_per_sec = theirs->recent.rx_bytes_per_sec = NAN;
}

static void merge_port(struct nvl_device *dev, struct nvl_port theirs, bool out_of_band)
{
	struct nvl_port *mine = nvl_port_find(dev, theirs.kind, theirs.index);
	struct nvl_counters counters = *theirs.counters;

	if (!mine) {
		if (dev->nr_ports < NVL_MAX_PORTS)
			nvl_port_assign(nvl_port_add(dev, theirs.kind, theirs.index), &theirs);
		return;
	}
	if (theirs.peer.name[0] && !theirs.peer.inferred &&
	    (mine->peer.inferred || !mine->peer.name[0]))
		mine->peer = theirs.peer;
	mine->state = mine->state ?: theirs.state;
	if (out_of_band) {
		counters.present &= ~NVL_BYTE_COUNTERS;
		theirs.counters = &counters;
		drop_traffic(&theirs, mine);
	}
	if (mine->state != theirs.state)
		theirs.capacity_bytes_per_sec = theirs.line_rate_bytes_per_sec = NAN;
	nvl_fields_fill(nvl_port_fields, mine, &theirs);
}

/* Replace a stale device with live data, but keep the name that the host gave it. */
static void replace_device(struct nvl_device *mine, const struct nvl_device *theirs)
{
	struct nvl_device silent = *mine;

	*mine = *theirs;
	nvl_lists_copy(nvl_device_fields, mine);
	nvl_text_set(mine->name, silent.name);
	silent.reason[0] = '\0';
	silent.sample_ns = silent.epoch = silent.window_ms = NVL_UNKNOWN;
	silent.fabric.state = NVL_FABRIC_STATE_UNKNOWN;
	silent.fabric.health = NVL_FABRIC_HEALTH_UNKNOWN;
	silent.fabric.status = silent.fabric.health_mask = NVL_UNKNOWN;
	nvl_fields_fill(nvl_device_fields, mine, &silent);
	nvl_device_clear(&silent);
}

static bool port_has_reading(const struct nvl_port *port, enum nvl_reading reading)
{
	if (!nvl_port_info(port)->fabric)
		return reading == NVL_READING_C2C && port->state;
	return (reading == NVL_READING_LINK_STATES && port->state) ||
	       (reading == NVL_READING_LINK_SPEEDS && port->capacity_bytes_per_sec >= 0) ||
	       (reading == NVL_READING_LINK_PEERS && port->peer.type) ||
	       (reading == NVL_READING_ERROR_COUNTERS &&
		(port->recent.errors_counted || nvl_port_counts_errors(port))) ||
	       (reading == NVL_READING_BER && port->effective_ber >= 0) ||
	       (reading == NVL_READING_TRAFFIC && port->tx_bytes_per_sec >= 0);
}

static bool has_reading(const struct nvl_device *dev, enum nvl_reading reading)
{
	return (reading == NVL_READING_IDENTITY && dev->uuid[0]) ||
	       (reading == NVL_READING_FABRIC && dev->fabric.state) ||
	       (reading == NVL_READING_RECOVERY_ACTION && dev->recovery_action[0]) ||
	       array_find(port, dev->ports, dev->nr_ports, port_has_reading(port, reading));
}

/* The first source's gaps stay whatever the second gives: a driver that fails is itself a sign. */
static void merge_gaps(struct nvl_device *mine, const struct nvl_device *theirs)
{
	array_for_each(gap, theirs->gaps, theirs->nr_gaps)
		nvl_gap_add(mine, gap->reading, gap->cause,
			    gap->covered || has_reading(mine, gap->reading), "%s", gap->reason);
}

static void complete_device(struct nvl_device *mine, const struct nvl_device *theirs)
{
	bool out_of_band = nvl_device_out_of_band(theirs);
	s64 window_ms = mine->window_ms;

	merge_gaps(mine, theirs);
	nvl_device_fill(mine, theirs);
	/* An out-of-band source's history window does not apply to this device's counters. */
	if (out_of_band)
		mine->window_ms = window_ms;
	nvl_for_each_port(port, theirs)
		merge_port(mine, *port, out_of_band);
}

static void add_device(struct nvl_node *node, const struct nvl_device *theirs)
{
	bool taken = nvl_device_find(node, theirs->name);
	struct nvl_device *mine;

	if (node->nr_devices == NVL_MAX_DEVICES)
		return;
	mine = nvl_device_add_copy(node, theirs);
	if (taken)
		nvl_text_setf(mine->name, "module%lld", theirs->module_id);
}

/*
 * Whether an out-of-band device that matches none of @mine is an additional device, and not one of
 * them under another name. A host that answers knows best which GPUs it has.
 */
static bool is_additional(const struct nvl_node *mine, const struct nvl_node *theirs,
			  enum nvl_device_type type, bool host_answers)
{
	nvl_for_each_device(known, mine) {
		if (known->type != type)
			continue;
		if (host_answers && !nvl_device_out_of_band(known))
			return false;
		if (!nvl_node_find_device(dev, theirs, find_device(mine, dev) == known))
			return false;
	}
	return true;
}

static void merge_devices(struct nvl_node *node, const struct nvl_node *other)
{
	bool host_answers = node->state == NVL_NODE_LIVE && !nvl_node_out_of_band(node);
	bool out_of_band = nvl_node_out_of_band(other);

	nvl_for_each_device(theirs, other) {
		struct nvl_device *mine = find_device(node, theirs);

		if (!mine) {
			if (!out_of_band || is_additional(node, other, theirs->type, host_answers))
				add_device(node, theirs);
		} else if (!nvl_device_reporting(theirs)) {
			continue;
		} else if (nvl_device_reporting(mine)) {
			complete_device(mine, theirs);
		} else if (mine->state == NVL_DEVICE_STATE_STALE ||
			   mine->state == NVL_DEVICE_STATE_UNKNOWN) {
			/* A GPU that hangs its driver stays stale even if its links are up. */
			if (!out_of_band || !host_answers)
				replace_device(mine, theirs);
		}
	}
}

static void merge_sensors(struct nvl_node *mine, const struct nvl_node *theirs)
{
	struct nvl_sensor *earlier = array_dup(mine->sensors, mine->nr_sensors);
	struct nvl_map known = {};

	/* The map points into a copy, since the node's own array moves as it grows. */
	array_for_each(sensor, earlier, mine->nr_sensors)
		*nvl_map_slot(&known, sensor->name) = sensor;
	nvl_for_each_sensor(sensor, theirs) {
		const struct nvl_sensor *old = nvl_map_get(&known, sensor->name);

		if (!old)
			*array_add(mine->sensors, mine->nr_sensors) = *sensor;
		else if (old->state == NVL_SENSOR_STALE || old->state == NVL_SENSOR_UNKNOWN ||
			 (sensor->state > old->state && sensor->state <= NVL_SENSOR_CRITICAL))
			mine->sensors[old - earlier] = *sensor;
	}
	nvl_map_clear(&known, NULL);
	free(earlier);
}

/* What a silent view of the host last knew says nothing of the present. */
static void merge_coverage(struct nvl_node *mine, const struct nvl_node *theirs)
{
	if (theirs->state != NVL_NODE_LIVE)
		return;
	array_for_each(gap, theirs->gaps, theirs->nr_gaps)
		nvl_gap_add(mine, gap->reading, gap->cause,
			    gap->covered ||
				    (gap->reading == NVL_READING_KERNEL_LOG && mine->logs.kernel),
			    "%s", gap->reason);
	mine->services.fabric_manager = mine->services.fabric_manager ?:
						theirs->services.fabric_manager;
	mine->services.imex = mine->services.imex ?: theirs->services.imex;
	mine->logs.kernel |= theirs->logs.kernel;
	mine->logs.fabric_manager |= theirs->logs.fabric_manager;
	mine->logs.imex |= theirs->logs.imex;
}

/* A record that a daemon has since replaced is ended by its successor, so old ones do no harm. */
static void merge_acks(struct nvl_node *mine, const struct nvl_node *theirs)
{
	nvl_for_each_ack(ack, theirs)
		if (mine->nr_acks < NVL_MAX_ACKS &&
		    !array_find(known, mine->acks, mine->nr_acks, known->sequence == ack->sequence))
			nvl_ack_copy(nvl_ack_add(mine), ack);
}

/* Each view numbers the GPUs that it can see, and gives the others by their PCI addresses. */
static void rename_gpus(struct nvl_adapter *adapter, const struct nvl_node *view,
			const struct nvl_node *merged)
{
	struct nvl_long_text names = nvl_textf("%s", adapter->gpus);
	char *rest = names.text, *name;

	adapter->gpus[0] = '\0';
	while ((name = strsep(&rest, " ")) && *name) {
		const struct nvl_device *gpu = nvl_device_find(view, name);

		if (gpu && view != merged)
			gpu = find_device(merged, gpu);
		gpu = gpu ?: nvl_device_find_pci(merged, name);
		nvl_text_join(adapter->gpus, " ", "%s", gpu ? gpu->name : name);
	}
}

/* Only the host itself sees its adapters, so one view has them all. The devices are merged by now. */
static void merge_adapters(struct nvl_node *mine, const struct nvl_node *theirs, bool fresher)
{
	bool take = theirs->nr_adapters && (fresher || !mine->nr_adapters);

	if (take) {
		nvl_for_each_adapter(adapter, mine)
			nvl_counters_clear(&adapter->counters);
		free(mine->adapters);
		mine->adapters = array_dup(theirs->adapters, theirs->nr_adapters);
		mine->nr_adapters = theirs->nr_adapters;
		nvl_for_each_adapter(adapter, mine)
			nvl_counters_unshare(&adapter->counters);
	}
	nvl_for_each_adapter(adapter, mine)
		rename_gpus(adapter, take ? theirs : mine, mine);
}

static void merge_node(struct nvl_node *mine, const struct nvl_node *theirs)
{
	bool out_of_band = nvl_node_out_of_band(theirs), fresher = theirs->state < mine->state;

	/* A host is not live just because its BMC answers. */
	if (fresher && (!out_of_band || nvl_node_out_of_band(mine))) {
		mine->state = theirs->state;
		mine->age_ms = theirs->age_ms;
		nvl_text_set(mine->reason, theirs->reason);
		nvl_text_set(mine->address, theirs->address);
		mine->nr_gaps = 0;
		mine->services = (struct nvl_services){};
		mine->logs = (struct nvl_logs){};
	}
	merge_coverage(mine, theirs);
	mine->simulated |= theirs->simulated;
	merge_devices(mine, theirs);
	merge_adapters(mine, theirs, fresher);
	merge_sensors(mine, theirs);
	merge_acks(mine, theirs);
	/* Two views of one host saw the same events, so keep the longer list. */
	if (theirs->nr_events > mine->nr_events && !out_of_band) {
		free(mine->events);
		mine->events = array_dup(theirs->events, theirs->nr_events);
		mine->nr_events = theirs->nr_events;
	}
}

static void merge_same_node(struct merger *merger, struct nvl_node *existing,
			    const struct nvl_node *node)
{
	struct nvl_snapshot *scratch = nvl_snapshot_new();
	struct nvl_node *other = nvl_node_add_copy(scratch, node);

	nvl_node_edit(existing);
	/* A host's own data comes first, even if a daemon passed on a BMC's or a switch's earlier. */
	if (nvl_node_out_of_band(existing) && !nvl_node_out_of_band(node)) {
		struct nvl_node host = *other;

		*other = *existing;
		*existing = host;
		if (nvl_map_get(&merger->index, node->name))
			nvl_text_set(existing->name, other->name);
	}
	merge_node(existing, other);
	index_node(merger, existing);
	nvl_snapshot_free(scratch);
}

/* False if the nodes name more than one. */
static bool find_only_chassis(struct merger *merger, const struct nvl_snapshot *snap)
{
	nvl_for_each_node(node, snap) {
		const char *chassis = nvl_node_chassis(node);

		if (*chassis && merger->chassis[0] && strcmp(merger->chassis, chassis))
			return false;
		if (*chassis)
			nvl_text_set(merger->chassis, chassis);
	}
	return true;
}

static struct nvl_node *add_node(struct merger *merger, const struct nvl_node *node)
{
	struct nvl_node *added = nvl_node_add_shared(merger->into, node);

	for (unsigned int n = 2; nvl_map_get(&merger->index, added->name); n++)
		nvl_text_setf(added->name, "%.240s#%u", node->name, n);
	return added;
}

void nvl_snapshot_merge(struct nvl_snapshot *into, const struct nvl_snapshot *from)
{
	struct merger merger = { into };

	if (!find_only_chassis(&merger, into) || !find_only_chassis(&merger, from))
		merger.chassis[0] = '\0';
	nvl_for_each_node(node, into)
		index_node(&merger, node);
	nvl_for_each_node(node, from) {
		struct identities list = identities_of(&merger, node);
		struct nvl_node *existing = find_same_node(&merger, node, &list);

		if (existing)
			merge_same_node(&merger, existing, node);
		else
			index_as(&merger, add_node(&merger, node), &list);
		identities_free(&list);
	}
	nvl_map_clear(&merger.index, free);

	into->whole_domains |= from->whole_domains;
	into->replayed |= from->replayed;
	into->pending |= from->pending;
	nvl_summaries_add_copies(into, from);
	nvl_problems_add_copies(into, from);
}
