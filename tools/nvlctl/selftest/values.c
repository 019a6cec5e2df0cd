// SPDX-License-Identifier: GPL-2.0
#include "values.h"

#include <string.h>

#include "format/json.h"
#include "model/domain.h"
#include "model/fields.h"
#include "model/rates.h"

#define MIB 1048576.0
#define SPEED_MARGIN 1e6 /* nvidia-smi prints GB/s to three decimals */

/* A counter has no row: it must lie between our readings, with no margin. */
static const struct rule rules[] = {
	{ "pci" },
	{ "model" },
	{ "uuid", .identifier = ID_GPU_UUID },
	{ "serial", .identifier = ID_SERIAL },
	{ "chassis_serial", .identifier = ID_CHASSIS },
	{ "fabric_guid", .identifier = ID_GUID },
	{ "vbios_version" },
	{ "nvlink_firmware_version" },
	{ "module_id" },
	{ "slot" },
	{ "tray" },
	{ "fabric.state" },
	{ "fabric.status" },
	{ "fabric.cluster_uuid", .identifier = ID_CLUSTER },
	{ "fabric.clique_id" },
	{ "fabric.health" },
	{ "fabric.health_mask" },
	{ "power_watts", .margin = 5, .share = 0.1 },
	{ "temperature_celsius", .margin = 2 },
	/*
	 * These two change from moment to moment, so only a wrong unit shows. nvidia-smi's memory
	 * utilisation is not GPM's quantity, and its PCIe rates are of another 20 ms.
	 */
	{ "busy_ratio", .margin = 0.25 },
	{ "sm_clock_hertz", .share = 0.25 },
	{ "memory_total_bytes", .margin = MIB },
	{ "memory_used_bytes", .margin = 16 * MIB, .share = 0.01 },
	{ "memory_errors_corrected" },
	{ "memory_errors_uncorrected" },
	{ "recovery_action" },
	{ "line_rate_bytes_per_sec", .margin = SPEED_MARGIN },
	{ "capacity_bytes_per_sec", .margin = SPEED_MARGIN },
	{ "peer.type" },
	{ "peer.name" },
	{ "peer.port" },
	/* These have one significant digit, and go down as well as up. */
	{ "effective_ber", .share = 0.5 },
	{ "symbol_ber", .share = 0.5 },
	{ "raw_ber", .share = 0.5 },
};

struct walk {
	value_visitor *visit;
	void *arg;
	char place[NVL_TEXT_SIZE];
	bool all_links;
};

static const struct rule *find_rule(const char *name)
{
	array_for_each(rule, rules, ARRAY_SIZE(rules))
		if (!strcmp(rule->name, name))
			return rule;
	return NULL;
}

const struct rule *rule_of(const char *name)
{
	static const struct rule exact;

	return find_rule(name) ?: &exact;
}

static void emit(const struct walk *walk, const char *name, struct json_object *value)
{
	if (value)
		walk->visit(walk->arg, walk->place, name, value);
}

static void visit_fields(const struct walk *walk, const struct nvl_field *table, const void *object)
{
	char name[NVL_TEXT_SIZE];

	nvl_for_each_field(field, table) {
		if (find_rule(field->name))
			emit(walk, field->name, nvl_json_from_field(field, object));
		if (field->type != NVL_FIELD_STRUCT)
			continue;
		nvl_for_each_field(inner, field->fields) {
			nvl_text_setf(name, "%s.%s", field->name, inner->name);
			if (find_rule(name))
				emit(walk, name,
				     nvl_json_from_field(inner, nvl_field_of(field, object)));
		}
	}
}

/* Payload and wire bytes are different counters, so they get different names. */
static void visit_counters(const struct walk *walk, const struct nvl_port *port)
{
	char name[NVL_TEXT_SIZE];

	nvl_for_each_counter(info) {
		bool bytes = NVL_BYTE_COUNTERS >> info->id & 1;

		if (!nvl_counter_known(port->counters, info->id))
			continue;
		nvl_text_setf(name, "%s%s",
			      bytes && port->traffic_basis == NVL_TRAFFIC_BASIS_WIRE ? "wire_" : "",
			      info->name);
		emit(walk, name, json_object_new_uint64(port->counters->values[info->id]));
	}
}

/*
 * nvidia-smi does not tell a failed link from one that was never wired, and a link may fall asleep
 * or wake between its reading and ours.
 */
static const char *port_state(const struct nvl_port *port)
{
	if (nvl_port_working(port))
		return "active";
	if (port->state == NVL_PORT_STATE_DOWN || port->state == NVL_PORT_STATE_UNUSED)
		return "inactive";
	return nvl_name(&nvl_port_states, port->state);
}

/* With this count, an active link that only one side lists is a difference. */
static void visit_active_links(const struct walk *walk, const struct nvl_device *gpu,
			       enum nvl_port_kind kind, const char *name)
{
	bool known = walk->all_links;
	s64 active = 0;

	nvl_for_each_port(port, gpu) {
		if (port->kind != kind)
			continue;
		known |= port->state != NVL_PORT_STATE_UNKNOWN;
		active += nvl_port_working(port);
	}
	if (known)
		emit(walk, name, json_object_new_int64(active));
}

void visit_gpu_values(const struct nvl_device *gpu, const char *name, bool all_links,
		      value_visitor *visit, void *arg)
{
	struct walk walk = { visit, arg, .all_links = all_links };

	nvl_text_set(walk.place, name);
	if (gpu->state != NVL_DEVICE_STATE_UNKNOWN)
		emit(&walk, "state",
		     json_object_new_string(nvl_name(&nvl_device_states, gpu->state)));
	visit_fields(&walk, nvl_device_fields, gpu);
	/* Idleness and the power cap come and go too fast to compare. */
	if (gpu->throttle_reasons >= 0)
		emit(&walk, "slowdown_reasons",
		     json_object_new_string(
			     nvl_slowdown_reasons(gpu) ?
				     nvl_throttle_text(nvl_slowdown_reasons(gpu)).text :
				     "none"));
	visit_active_links(&walk, gpu, NVL_PORT_KIND_NVLINK, "active_nvlinks");
	visit_active_links(&walk, gpu, NVL_PORT_KIND_C2C, "active_c2c_links");

	nvl_for_each_port(port, gpu) {
		nvl_text_setf(walk.place, "%s %s", name, nvl_port_name(port).text);
		if (port->state != NVL_PORT_STATE_UNKNOWN)
			emit(&walk, "link_state", json_object_new_string(port_state(port)));
		visit_fields(&walk, nvl_port_fields, port);
		visit_counters(&walk, port);
	}
}

void visit_host_values(const struct nvl_node *node, value_visitor *visit, void *arg)
{
	struct walk walk = { visit, arg, "host" };

	emit(&walk, "gpus", json_object_new_int64(nvl_node_count_gpus(node)));
	if (node->driver_version[0])
		emit(&walk, "driver_version", json_object_new_string(node->driver_version));
}
