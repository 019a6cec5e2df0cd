// SPDX-License-Identifier: GPL-2.0
#include "format/changes.h"

#include <string.h>

#include "base/map.h"
#include "format/json.h"
#include "model/fields.h"

static const char *const node_keys[] = { "name", "state",     "driver_version", "gpus_attached",
					 "imex", "rack_name", "rack_trays",	NULL };
static const char *const identity_keys[] = {
	"pci",	     "uuid", "model", "serial",	       "chassis_serial",
	"module_id", "slot", "tray",  "vbios_version", "nvlink_firmware_version",
	NULL,
};

static const char *const device_keys[] = { "fabric", "recovery_action", "saved", NULL };
static const char *const port_keys[] = { "generation", "capacity_bytes_per_sec", "peer", NULL };

/* Where in the snapshots the comparison stands. */
struct cursor {
	struct json_object *changes;
	const char *node;
	const char *device;
	const char *port;
	const char *sensor;
	bool partial; /* a side is saved output, in which a missing part may only be left out */
};

static struct json_object *add_change(const struct cursor *at, const char *what,
				      struct json_object *before, struct json_object *after)
{
	struct json_object *change = json_object_new_object();

	nvl_json_add_text(change, "node", at->node);
	nvl_json_add_text(change, "device", at->device);
	nvl_json_add_text(change, "port", at->port);
	nvl_json_add_text(change, "sensor", at->sensor);
	nvl_json_add_text(change, "what", what);
	nvl_json_add(change, "before", before);
	nvl_json_add(change, "after", after);
	json_object_array_add(at->changes, change);
	return change;
}

static void compare_words(const struct cursor *at, const char *what, const char *before,
			  const char *after)
{
	if (strcmp(before, after))
		add_change(at, what, json_object_new_string(before), json_object_new_string(after));
}

/* True if the part is on both sides. */
static bool on_both_sides(const struct cursor *at, const void *before, const void *after)
{
	if (!before || !after)
		add_change(at, "present", json_object_new_boolean(!!before),
			   json_object_new_boolean(!!after));
	return before && after;
}

/* Only what both sides know: another source or driver knows other things. */
static void compare_field(const struct cursor *at, const char *parent,
			  const struct nvl_field *field, const void *before, const void *after)
{
	struct nvl_value old, new;
	char what[64];

	if (field->type == NVL_FIELD_STRUCT) {
		nvl_for_each_field(member, field->fields)
			compare_field(at, field->name, member, nvl_field_of(field, before),
				      nvl_field_of(field, after));
		return;
	}
	old = nvl_field_value(field, (struct nvl_object){ (void *)before });
	new = nvl_field_value(field, (struct nvl_object){ (void *)after });
	if (!old.kind || !new.kind || nvl_value_equal(old, new))
		return;
	nvl_text_setf(what, "%s%s%s", parent, *parent ? "." : "", field->name);
	add_change(at, what, nvl_json_from_field(field, before), nvl_json_from_field(field, after));
}

static void compare_fields(const struct cursor *at, const struct nvl_field *table,
			   const char *const *keys, const void *before, const void *after)
{
	for (; *keys; keys++)
		nvl_for_each_field(field, table)
			if (!strcmp(field->name, *keys))
				compare_field(at, "", field, before, after);
}

/* After a restart, all that the counter holds is new, however high it had been. */
static void compare_counts(const struct cursor *at, const char *what, u64 before, u64 after,
			   bool restarted)
{
	struct json_object *change;

	restarted |= after < before;
	if (restarted ? !before && !after : before == after)
		return;
	change =
		add_change(at, what, json_object_new_uint64(before), json_object_new_uint64(after));
	if (restarted)
		nvl_json_add(change, "reset", json_object_new_boolean(true));
	else
		nvl_json_add(change, "growth", json_object_new_uint64(after - before));
}

static void compare_totals(const struct cursor *at, const char *what, s64 before, s64 after,
			   bool restarted)
{
	if (before != NVL_UNKNOWN && after != NVL_UNKNOWN)
		compare_counts(at, what, before, after, restarted);
}

/* A bit error rate wanders; a power of ten is a change. */
static void compare_ber(const struct cursor *at, const char *what, double before, double after)
{
	struct json_object *change;

	if (isnan(before) || isnan(after) || before == after ||
	    fmax(before, after) < 9.99 * fmin(before, after))
		return;
	change = add_change(at, what, NULL, NULL);
	nvl_json_add_double(change, "before", before);
	nvl_json_add_double(change, "after", after);
}

static void compare_ports(const struct cursor *at, const struct nvl_port *before,
			  const struct nvl_port *after, bool replaced)
{
	if ((at->partial && (!before || !after)) || !on_both_sides(at, before, after))
		return;
	if ((!nvl_port_working(before) || !nvl_port_working(after)) &&
	    (!at->partial || (before->state && after->state)))
		compare_words(at, "state", nvl_name(&nvl_port_states, before->state),
			      nvl_name(&nvl_port_states, after->state));
	compare_fields(at, nvl_port_fields, port_keys, before, after);
	compare_ber(at, "effective_ber", before->effective_ber, after->effective_ber);
	compare_ber(at, "symbol_ber", before->symbol_ber, after->symbol_ber);
	nvl_for_each_counter(info)
		if (info->class == NVL_COUNTER_ERROR &&
		    nvl_counter_known(before->counters, info->id) &&
		    nvl_counter_known(after->counters, info->id))
			compare_counts(at, info->name, before->counters->values[info->id],
				       after->counters->values[info->id], replaced);
}

static void compare_devices(struct cursor at, const struct nvl_device *before,
			    const struct nvl_device *after)
{
	bool replaced;

	if (!on_both_sides(&at, before, after))
		return;
	compare_words(&at, "state", nvl_name(&nvl_device_states, before->state),
		      nvl_name(&nvl_device_states, after->state));
	compare_fields(&at, nvl_device_fields, identity_keys, before, after);
	/* The rest of a silent device is only what was last known. */
	if (!nvl_device_reporting(before) || !nvl_device_reporting(after))
		return;

	replaced = before->uuid[0] && after->uuid[0] && strcmp(before->uuid, after->uuid);
	compare_fields(&at, nvl_device_fields, device_keys, before, after);
	compare_totals(&at, "xids", before->xids, after->xids, replaced);
	compare_totals(&at, "memory_errors_corrected", before->memory_errors_corrected,
		       after->memory_errors_corrected, replaced);
	compare_totals(&at, "memory_errors_uncorrected", before->memory_errors_uncorrected,
		       after->memory_errors_uncorrected, replaced);

	nvl_for_each_port(port, before) {
		struct nvl_short_text name = nvl_port_name(port);

		at.port = name.text;
		compare_ports(&at, port, nvl_port_find(after, port->kind, port->index), replaced);
	}
	nvl_for_each_port(port, after) {
		struct nvl_short_text name = nvl_port_name(port);

		at.port = name.text;
		if (!nvl_port_find(before, port->kind, port->index))
			compare_ports(&at, NULL, port, replaced);
	}
}

static void compare_sensors(struct cursor at, const struct nvl_node *before,
			    const struct nvl_node *after)
{
	struct nvl_map known = {};

	nvl_for_each_sensor(sensor, before)
		*nvl_map_slot(&known, sensor->name) = sensor;
	nvl_for_each_sensor(sensor, after) {
		const struct nvl_sensor *old = nvl_map_get(&known, sensor->name);

		at.sensor = sensor->name;
		if (old)
			compare_words(&at, "state", nvl_name(&nvl_sensor_states, old->state),
				      nvl_name(&nvl_sensor_states, sensor->state));
	}
	nvl_map_clear(&known, NULL);
}

/* nvidia-smi lists no CPUs or switches. */
static bool can_be_missed(const struct nvl_device *dev, const struct nvl_node *other_side)
{
	return dev->type == NVL_DEVICE_TYPE_GPU || !other_side->saved;
}

static void compare_nodes(struct cursor at, const struct nvl_node *before,
			  const struct nvl_node *after)
{
	if (!on_both_sides(&at, before, after))
		return;
	at.partial = before->saved || after->saved;
	/* Saved output seldom names its host. */
	compare_fields(&at, nvl_node_fields, node_keys + at.partial, before, after);
	compare_sensors(at, before, after);
	/* A host that never answered has no devices, which does not mean that they went. */
	if ((before->state != NVL_NODE_LIVE && !before->nr_devices) ||
	    (after->state != NVL_NODE_LIVE && !after->nr_devices))
		return;

	nvl_for_each_device(dev, before) {
		const struct nvl_device *now = nvl_device_find(after, dev->name);

		at.device = dev->name;
		if (now || can_be_missed(dev, after))
			compare_devices(at, dev, now);
	}
	nvl_for_each_device(dev, after) {
		at.device = dev->name;
		if (!nvl_device_find(before, dev->name) && can_be_missed(dev, before))
			on_both_sides(&at, NULL, dev);
	}
}

struct json_object *nvl_changes(const struct nvl_snapshot *before, const struct nvl_snapshot *after)
{
	struct cursor at = { json_object_new_array() };
	struct nvl_map unpaired = {};

	/* One host against one other is a tray against its baseline, whatever they are called. */
	if (before->nr_nodes == 1 && after->nr_nodes == 1) {
		at.node = after->nodes->name;
		compare_nodes(at, before->nodes, after->nodes);
		return at.changes;
	}
	nvl_for_each_node(node, after)
		*nvl_map_slot(&unpaired, node->name) = node;
	nvl_for_each_node(node, before) {
		void **partner = nvl_map_slot(&unpaired, node->name);

		at.node = node->name;
		compare_nodes(at, node, *partner);
		*partner = NULL;
	}
	nvl_for_each_node(node, after) {
		at.node = node->name;
		if (nvl_map_get(&unpaired, node->name))
			on_both_sides(&at, NULL, node);
	}
	nvl_map_clear(&unpaired, NULL);
	return at.changes;
}

static const char *member(struct json_object *change, const char *key)
{
	return json_object_get_string(json_object_object_get(change, key));
}

void nvl_changes_print(FILE *out, struct json_object *changes, const char *prefix)
{
	static const char *const parts[] = { "device", "port", "sensor" };

	for (size_t i = 0; i < json_object_array_length(changes); i++) {
		struct json_object *change = json_object_array_get_idx(changes, i);

		fprintf(out, "%s%s", prefix, member(change, "node"));
		array_for_each(key, &parts[0], ARRAY_SIZE(parts))
			if (member(change, *key))
				fprintf(out, " %s", member(change, *key));

		if (!strcmp(member(change, "what"), "present"))
			fputs(strcmp(member(change, "after"), "true") ? ": gone" : ": new", out);
		else
			fprintf(out, ": %s %s -> %s", member(change, "what"),
				member(change, "before"), member(change, "after"));
		if (member(change, "growth"))
			fprintf(out, " (+%s)", member(change, "growth"));
		fputs(member(change, "reset") ? " (counted afresh)\n" : "\n", out);
	}
}
