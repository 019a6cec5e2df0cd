// SPDX-License-Identifier: GPL-2.0
#include "model/fields.h"

#include <stdlib.h>
#include <string.h>

#include "model/ack.h"
#include "uapi/nvlfabric_names.h"

/* A node or a sensor takes some hundred times the room of the "{}" that asks for it. */
#define MAX_ITEMS 4096
#define MAX_GAPS 64

/* clang-format off */
#define FIELD(parent, member, kind, ...) \
	{ #member, NVL_FIELD_##kind, offsetof(struct nvl_##parent, member), __VA_ARGS__ }
#define AGE(parent, member) FIELD(parent, member, S64, .moves = true, .age = true)
#define SIZED_TEXT(parent, member) \
	FIELD(parent, member, TEXT, .text_size = sizeof(((struct nvl_##parent *)NULL)->member))
#define LIST(parent, member, table, limit, ...) \
	FIELD(parent, member, LIST, .fields = table, .max_items = limit, \
	      .count_offset = offsetof(struct nvl_##parent, nr_##member), \
	      .item_size = sizeof(*((struct nvl_##parent *)NULL)->member), __VA_ARGS__)
#define COUNTER(id, name, class, help) \
	{ #name, NVL_FIELD_COUNTER, .counter_id = id, .counter_class = NVL_COUNTER_##class },

static const struct nvl_field counter_fields[] = { NVLFABRIC_COUNTERS(COUNTER) {} };
/* clang-format on */

static const struct nvl_field gap_fields[] = {
	FIELD(gap, reading, STATE, &nvl_readings),
	FIELD(gap, cause, STATE, &nvl_gap_causes),
	FIELD(gap, covered, BOOL),
	FIELD(gap, reason, TEXT),
	{},
};

static const struct nvl_field peer_fields[] = {
	FIELD(peer, type, ENUM, &nvl_device_types),
	FIELD(peer, name, TEXT),
	FIELD(peer, port, S64),
	FIELD(peer, inferred, BOOL),
	{},
};

static const struct nvl_field recent_fields[] = {
	FIELD(recent, errors_counted, BOOL),
	FIELD(recent, growth, COUNTERS, .fields = counter_fields),
	FIELD(recent, downs, S64),
	AGE(recent, state_age_ms),
	AGE(recent, error_age_ms),
	FIELD(recent, peak_errors_per_sec, DOUBLE, .moves = true),
	AGE(recent, peak_age_ms),
	FIELD(recent, tx_bytes_per_sec, RATE, .moves = true),
	FIELD(recent, rx_bytes_per_sec, RATE, .moves = true),
	{},
};

const struct nvl_field nvl_port_fields[] = {
	FIELD(port, kind, STATE, &nvl_port_kinds),
	FIELD(port, index, S64),
	FIELD(port, state, STATE, &nvl_port_states, .moves = true),
	FIELD(port, generation, S64),
	FIELD(port, capacity_bytes_per_sec, RATE),
	FIELD(port, line_rate_bytes_per_sec, RATE),
	FIELD(port, peer, STRUCT, .fields = peer_fields),
	FIELD(port, tx_bytes_per_sec, RATE, .moves = true),
	FIELD(port, rx_bytes_per_sec, RATE, .moves = true),
	FIELD(port, traffic_basis, ENUM, &nvl_traffic_bases),
	FIELD(port, down_blame, ENUM, &nvl_blames),
	FIELD(port, counted_ppm, S64, .moves = true),
	FIELD(port, effective_ber, DOUBLE, .moves = true),
	FIELD(port, symbol_ber, DOUBLE, .moves = true),
	FIELD(port, raw_ber, DOUBLE, .moves = true),
	FIELD(port, counters, COUNTERS, .fields = counter_fields, .bulky = true),
	FIELD(port, recent, STRUCT, .fields = recent_fields),
	{},
};

static const struct nvl_field fabric_fields[] = {
	FIELD(fabric, state, ENUM, &nvl_fabric_states),
	AGE(fabric, state_age_ms),
	FIELD(fabric, status, S64),
	FIELD(fabric, cluster_uuid, TEXT),
	FIELD(fabric, clique_id, S64),
	FIELD(fabric, health, ENUM, &nvl_fabric_healths),
	FIELD(fabric, health_mask, S64),
	{},
};

static const struct nvl_field slowdown_fields[] = {
	FIELD(slowdown, reasons, S64, .bits = &nvl_throttle_reasons),
	AGE(slowdown, first_age_ms),
	AGE(slowdown, last_age_ms),
	FIELD(slowdown, sm_clock_hertz, S64, .moves = true),
	FIELD(slowdown, temperature_celsius, DOUBLE, .moves = true),
	{},
};

static const struct nvl_field job_fields[] = {
	FIELD(job, kind, ENUM, &nvl_job_kinds),
	SIZED_TEXT(job, id),
	FIELD(job, name, TEXT),
	{},
};

const struct nvl_field nvl_process_fields[] = {
	FIELD(process, pid, S64),
	FIELD(process, name, TEXT),
	FIELD(process, memory_bytes, S64, .moves = true),
	FIELD(process, user, TEXT),
	FIELD(process, rank, S64),
	FIELD(process, job, STRUCT, .fields = job_fields),
	{},
};

static const struct nvl_field saved_gpu_fields[] = {
	FIELD(saved_gpu, link_states, BOOL),	   FIELD(saved_gpu, topology_links, S64),
	FIELD(saved_gpu, topology_switched, BOOL), FIELD(saved_gpu, remap_pending, BOOL),
	FIELD(saved_gpu, remap_failed, BOOL),	   {},
};

const struct nvl_field nvl_device_fields[] = {
	FIELD(device, name, TEXT),
	FIELD(device, type, STATE, &nvl_device_types),
	FIELD(device, state, STATE, &nvl_device_states),
	FIELD(device, reason, TEXT),
	FIELD(device, source, ENUM, &nvl_sources),
	AGE(device, age_ms),
	FIELD(device, sample_ns, S64, .moves = true),
	FIELD(device, epoch, S64),
	FIELD(device, window_ms, S64, .moves = true),
	FIELD(device, pci, TEXT),
	FIELD(device, uuid, TEXT),
	FIELD(device, model, TEXT),
	FIELD(device, serial, TEXT),
	FIELD(device, vbios_version, TEXT),
	FIELD(device, nvlink_firmware_version, TEXT),
	FIELD(device, chassis_serial, TEXT),
	FIELD(device, fabric_guid, TEXT),
	FIELD(device, module_id, S64),
	FIELD(device, slot, S64),
	FIELD(device, tray, S64),
	FIELD(device, socket, S64),
	FIELD(device, numa_nodes, TEXT),
	FIELD(device, net_adapters, TEXT),
	FIELD(device, fabric, STRUCT, .fields = fabric_fields),
	FIELD(device, power_watts, DOUBLE, .moves = true),
	FIELD(device, temperature_celsius, DOUBLE, .moves = true),
	FIELD(device, busy_ratio, DOUBLE, .moves = true),
	FIELD(device, sm_ratio, DOUBLE, .moves = true),
	FIELD(device, tensor_ratio, DOUBLE, .moves = true),
	FIELD(device, memory_bandwidth_ratio, DOUBLE, .moves = true),
	FIELD(device, sm_clock_hertz, S64, .moves = true),
	FIELD(device, throttle_reasons, S64, .bits = &nvl_throttle_reasons, .moves = true),
	FIELD(device, pcie_tx_bytes_per_sec, RATE, .moves = true),
	FIELD(device, pcie_rx_bytes_per_sec, RATE, .moves = true),
	FIELD(device, pcie_spot_sample, BOOL),
	FIELD(device, slowdown, STRUCT, .fields = slowdown_fields),
	FIELD(device, memory_used_bytes, S64, .moves = true),
	FIELD(device, memory_total_bytes, S64),
	FIELD(device, process_count, S64),
	FIELD(device, memory_errors_corrected, S64),
	FIELD(device, memory_errors_uncorrected, S64),
	FIELD(device, xids, S64),
	FIELD(device, recovery_action, TEXT),
	FIELD(device, saved, STRUCT, .fields = saved_gpu_fields),
	LIST(device, ports, nvl_port_fields, NVL_MAX_PORTS, .always = true),
	LIST(device, processes, nvl_process_fields, MAX_ITEMS),
	LIST(device, gaps, gap_fields, MAX_GAPS),
	{},
};

const struct nvl_field nvl_adapter_fields[] = {
	SIZED_TEXT(adapter, name),
	FIELD(adapter, port, S64),
	FIELD(adapter, state, STATE, &nvl_port_states, .moves = true),
	FIELD(adapter, link_layer, ENUM, &nvl_link_layers),
	SIZED_TEXT(adapter, pci),
	FIELD(adapter, socket, S64),
	FIELD(adapter, gpus, TEXT, .words = true),
	FIELD(adapter, pairing, ENUM, &nvl_pairings),
	FIELD(adapter, sample_ns, S64, .moves = true),
	FIELD(adapter, epoch, S64),
	FIELD(adapter, capacity_bytes_per_sec, RATE),
	FIELD(adapter, tx_bytes_per_sec, RATE, .moves = true),
	FIELD(adapter, rx_bytes_per_sec, RATE, .moves = true),
	FIELD(adapter, retransmits, S64, .moves = true),
	FIELD(adapter, sequence_errors, S64, .moves = true),
	FIELD(adapter, ack_timeouts, S64, .moves = true),
	FIELD(adapter, congestion_notifications, S64, .moves = true),
	FIELD(adapter, counters, COUNTERS, .fields = counter_fields, .bulky = true),
	{},
};

const struct nvl_field nvl_sensor_fields[] = {
	FIELD(sensor, name, TEXT),
	FIELD(sensor, kind, STATE, &nvl_sensor_kinds),
	FIELD(sensor, state, STATE, &nvl_sensor_states),
	FIELD(sensor, value, DOUBLE, .moves = true),
	FIELD(sensor, unit, TEXT),
	AGE(sensor, age_ms),
	{},
};

const struct nvl_field nvl_event_fields[] = {
	FIELD(event, kind, STATE, &nvl_event_kinds),
	FIELD(event, seq, S64),
	FIELD(event, time_ms, S64),
	AGE(event, age_ms),
	FIELD(event, uptime_ms, S64),
	FIELD(event, count, S64),
	FIELD(event, device, TEXT),
	FIELD(event, pci, TEXT),
	FIELD(event, uuid, TEXT),
	FIELD(event, port, TEXT),
	FIELD(event, code, S64),
	FIELD(event, from, TEXT),
	FIELD(event, to, TEXT),
	FIELD(event, text, TEXT),
	SIZED_TEXT(event, full_text),
	{},
};

const struct nvl_field nvl_imex_fields[] = {
	FIELD(imex, state, TEXT),
	FIELD(imex, nodes, S64),
	FIELD(imex, nodes_ready, S64),
	FIELD(imex, broken_connections, S64),
	FIELD(imex, not_ready, TEXT),
	FIELD(imex, mismatch, TEXT),
	FIELD(imex, versions, TEXT),
	FIELD(imex, all_not_ready, HEAP_TEXT, .text_size = NVL_IMEX_LIST_SIZE),
	{},
};

static const struct nvl_field services_fields[] = {
	FIELD(services, fabric_manager, ENUM, &nvl_service_states),
	FIELD(services, imex, ENUM, &nvl_service_states),
	{},
};

static const struct nvl_field logs_fields[] = {
	FIELD(logs, kernel, BOOL),
	FIELD(logs, fabric_manager, BOOL),
	FIELD(logs, imex, BOOL),
	{},
};

static const struct nvl_field history_fields[] = {
	FIELD(history_losses, samples_lost, S64),
	FIELD(history_losses, journal_losses, S64),
	{},
};

static const struct nvl_field ack_cover_fields[] = {
	FIELD(ack_cover, rule, TEXT),	 FIELD(ack_cover, severity, STATE, &nvl_verdicts),
	FIELD(ack_cover, victims, BOOL), FIELD(ack_cover, device, TEXT),
	FIELD(ack_cover, uuid, TEXT),	 FIELD(ack_cover, port, TEXT),
	FIELD(ack_cover, summary, TEXT), {},
};

const struct nvl_field nvl_ack_fields[] = {
	FIELD(ack, kind, STATE, &nvl_ack_kinds),
	FIELD(ack, node, TEXT),
	FIELD(ack, device, TEXT),
	FIELD(ack, port, TEXT),
	FIELD(ack, reason, TEXT),
	FIELD(ack, user, TEXT),
	FIELD(ack, sequence, S64),
	FIELD(ack, time_ms, S64),
	FIELD(ack, until_ms, S64),
	FIELD(ack, keep_until_ms, S64),
	AGE(ack, age_ms),
	FIELD(ack, address, TEXT),
	FIELD(ack, boot_id, TEXT),
	FIELD(ack, chassis_serial, TEXT),
	FIELD(ack, tray, S64),
	FIELD(ack, slot, S64),
	FIELD(ack, module_id, S64),
	FIELD(ack, uuid, TEXT),
	FIELD(ack, serial, TEXT),
	LIST(ack, covers, ack_cover_fields, NVL_MAX_ACK_COVERS),
	{},
};

const struct nvl_field nvl_node_fields[] = {
	FIELD(node, name, TEXT),
	FIELD(node, state, STATE, &nvl_node_states),
	FIELD(node, reason, TEXT),
	FIELD(node, simulated, BOOL),
	FIELD(node, saved, BOOL),
	FIELD(node, age_ms, S64, .moves = true),
	FIELD(node, time_ms, S64, .moves = true),
	FIELD(node, interval_ms, S64),
	FIELD(node, instance, TEXT),
	FIELD(node, boot_id, TEXT),
	FIELD(node, address, TEXT),
	FIELD(node, version, TEXT),
	FIELD(node, driver_version, TEXT),
	FIELD(node, rack_name, TEXT),
	FIELD(node, rack_trays, S64),
	FIELD(node, gpus_attached, S64),
	FIELD(node, imex, STRUCT, .fields = nvl_imex_fields),
	FIELD(node, services, STRUCT, .fields = services_fields),
	FIELD(node, logs, STRUCT, .fields = logs_fields),
	FIELD(node, history, STRUCT, .fields = history_fields),
	LIST(node, devices, nvl_device_fields, NVL_MAX_DEVICES, .always = true),
	LIST(node, sensors, nvl_sensor_fields, MAX_ITEMS),
	LIST(node, events, nvl_event_fields, MAX_ITEMS),
	LIST(node, gaps, gap_fields, MAX_GAPS),
	LIST(node, acks, nvl_ack_fields, NVL_MAX_ACKS),
	LIST(node, adapters, nvl_adapter_fields, NVL_MAX_ADAPTERS),
	{},
};

const struct nvl_field nvl_totals_fields[] = {
	FIELD(totals, nodes, S64),
	FIELD(totals, nodes_live, S64),
	FIELD(totals, gpus, S64),
	FIELD(totals, gpus_reporting, S64),
	FIELD(totals, links, S64),
	FIELD(totals, links_up, S64),
	FIELD(totals, links_asleep, S64),
	FIELD(totals, links_down, S64),
	FIELD(totals, links_rated, S64),
	FIELD(totals, tx_bytes_per_sec, RATE),
	FIELD(totals, rx_bytes_per_sec, RATE),
	FIELD(totals, capacity_bytes_per_sec, RATE),
	{},
};

const struct nvl_field nvl_summary_fields[] = {
	FIELD(summary, id, TEXT),
	FIELD(summary, system, TEXT),
	FIELD(summary, simulated, BOOL),
	FIELD(summary, verdict, STATE, &nvl_verdicts),
	FIELD(summary, reason, TEXT),
	FIELD(summary, totals, STRUCT, .fields = nvl_totals_fields),
	FIELD(summary, rack_name, TEXT),
	FIELD(summary, rack_trays, S64),
	FIELD(summary, hosts_unranked, S64),
	FIELD(summary, acknowledged, S64),
	{},
};

static const struct nvl_field reported_risk_fields[] = {
	FIELD(reported_risk, domain, TEXT),
	FIELD(reported_risk, node, TEXT),
	FIELD(reported_risk, device, TEXT),
	FIELD(reported_risk, port, TEXT),
	FIELD(reported_risk, tray, S64),
	FIELD(reported_risk, slot, S64),
	FIELD(reported_risk, score, DOUBLE),
	FIELD(reported_risk, reason, TEXT),
	{},
};

const struct nvl_field nvl_problem_fields[] = {
	FIELD(problem, source, TEXT),	   FIELD(problem, message, TEXT),
	FIELD(problem, node, TEXT),	   FIELD(problem, has_gap, BOOL),
	SIZED_TEXT(problem, full_message), {},
};

const struct nvl_field nvl_snapshot_fields[] = {
	FIELD(snapshot, time_ms, S64, .moves = true),
	FIELD(snapshot, interval_ms, S64),
	FIELD(snapshot, whole_domains, BOOL),
	FIELD(snapshot, replayed, BOOL),
	FIELD(snapshot, replay_start_ms, S64),
	FIELD(snapshot, replay_end_ms, S64),
	FIELD(snapshot, part, TEXT),
	LIST(snapshot, problems, nvl_problem_fields, MAX_ITEMS),
	LIST(snapshot, summaries, nvl_summary_fields, MAX_ITEMS),
	LIST(snapshot, risks, reported_risk_fields, MAX_ITEMS),
	LIST(snapshot, nodes, nvl_node_fields, MAX_ITEMS, .always = true),
	{},
};

void nvl_fields_init(const struct nvl_field *table, void *object)
{
	nvl_for_each_field(field, table) {
		void *value = nvl_field_of(field, object);

		if (field->type == NVL_FIELD_S64)
			*(s64 *)value = NVL_UNKNOWN;
		else if (field->type == NVL_FIELD_DOUBLE || field->type == NVL_FIELD_RATE)
			*(double *)value = NAN;
		else if (field->type == NVL_FIELD_COUNTERS)
			*nvl_field_counters(field, object) = &nvl_no_counters;
		else if (field->type == NVL_FIELD_STRUCT)
			nvl_fields_init(field->fields, value);
	}
}

static struct nvl_value value_if(bool known, int kind, u64 count)
{
	return (struct nvl_value){ known ? kind : NVL_VALUE_UNKNOWN, .count = known ? count : 0 };
}

struct nvl_value nvl_number_value(double number)
{
	if (!(fabs(number) <= NVL_FIELD_MAX_NUMBER))
		return (struct nvl_value){};
	if (number >= 0 && number == (double)(s64)number)
		return value_if(true, NVL_VALUE_COUNT, (s64)number);
	return (struct nvl_value){ NVL_VALUE_REAL, .real = number };
}

static bool any_known(const struct nvl_field *table, const void *object)
{
	nvl_for_each_field(field, table)
		if (nvl_field_known(field, object))
			return true;
	return false;
}

static s64 fold_unnamed_bits(const struct nvl_names *bits, s64 mask)
{
	s64 other = 1LL << (bits->count - 1);

	return (mask & (other - 1)) | other;
}

struct nvl_value __nvl_field_value(const struct nvl_field *field, struct nvl_object object)
{
	const void *member = nvl_field_of(field, object.data);
	s64 integer;

	switch (field->type) {
	case NVL_FIELD_HEAP_TEXT:
	case NVL_FIELD_TEXT:
		if (field->type == NVL_FIELD_HEAP_TEXT)
			member = *(char *const *)member ?: "";
		if (!*(const char *)member)
			break;
		return (struct nvl_value){ NVL_VALUE_TEXT, .text = member };
	case NVL_FIELD_S64:
		integer = *(const s64 *)member;
		if (field->bits && integer >= 1LL << field->bits->count)
			integer = fold_unnamed_bits(field->bits, integer);
		if (field->age && object.node)
			integer = nvl_age_ms(object.node, integer);
		return value_if(integer >= 0 && integer <= NVL_FIELD_MAX_INTEGER, NVL_VALUE_COUNT,
				integer);
	case NVL_FIELD_DOUBLE:
		return nvl_number_value(*(const double *)member);
	case NVL_FIELD_RATE:
		if (!(*(const double *)member >= 0))
			break;
		return nvl_number_value(round(*(const double *)member));
	case NVL_FIELD_BOOL:
		return value_if(*(const bool *)member, NVL_VALUE_TRUE, 0);
	case NVL_FIELD_ENUM:
	case NVL_FIELD_STATE:
		if (field->type == NVL_FIELD_ENUM && !*(const unsigned int *)member)
			break;
		return (struct nvl_value){ NVL_VALUE_TEXT,
					   .text = nvl_name(field->names,
							    *(const unsigned int *)member) };
	case NVL_FIELD_COUNTER: /* nvl_field_value() reads these */
		break;
	case NVL_FIELD_COUNTERS:
		return value_if((*nvl_field_counters(field, object.data))->present,
				NVL_VALUE_CHILDREN, 1);
	case NVL_FIELD_STRUCT:
		return value_if(any_known(field->fields, member), NVL_VALUE_CHILDREN, 1);
	case NVL_FIELD_LIST:
		integer = *nvl_list_count(field, object.data);
		return value_if(integer || field->always, NVL_VALUE_CHILDREN, integer);
	}
	return (struct nvl_value){};
}

bool nvl_field_known(const struct nvl_field *field, const void *object)
{
	return nvl_field_value(field, (struct nvl_object){ (void *)object }).kind;
}

static void fill_counters(const struct nvl_counters **into, const struct nvl_counters *from)
{
	nvl_for_each_counter(info)
		if (nvl_counter_known(from, info->id) && !nvl_counter_known(*into, info->id))
			nvl_counter_set(nvl_counters_edit(into), info->id, from->values[info->id]);
}

static void fill_heap_text(char **into, const char *from)
{
	if (!*into && from)
		*into = xstrdup(from);
}

void nvl_fields_fill(const struct nvl_field *table, void *into, const void *from)
{
	/* A flag has no unknown to fill, so its size here is 0. */
	static const size_t sizes[NVL_FIELD_LIST] = {
		[NVL_FIELD_TEXT] = NVL_TEXT_SIZE,	 [NVL_FIELD_S64] = sizeof(s64),
		[NVL_FIELD_DOUBLE] = sizeof(double),	 [NVL_FIELD_RATE] = sizeof(double),
		[NVL_FIELD_ENUM] = sizeof(unsigned int),
	};

	nvl_for_each_field(field, table) {
		void *mine = nvl_field_of(field, into), *theirs = nvl_field_of(field, from);

		if (field->type == NVL_FIELD_STRUCT)
			nvl_fields_fill(field->fields, mine, theirs);
		else if (field->type == NVL_FIELD_COUNTERS)
			fill_counters(mine, *nvl_field_counters(field, from));
		else if (field->type == NVL_FIELD_HEAP_TEXT)
			fill_heap_text(mine, *(char **)theirs);
		else if (!nvl_field_known(field, into))
			memcpy(mine, theirs, field->text_size ?: sizes[field->type]);
	}
}

void nvl_device_fill(struct nvl_device *into, const struct nvl_device *from)
{
	if (isnan(into->pcie_tx_bytes_per_sec) || isnan(into->pcie_rx_bytes_per_sec))
		into->pcie_spot_sample |= from->pcie_spot_sample;
	nvl_fields_fill(nvl_device_fields, into, from);
}

const struct nvl_field *nvl_lists(const struct nvl_field *table)
{
	while (table->name && table->type != NVL_FIELD_LIST)
		table++;
	return table;
}

static const struct nvl_field *find_from(const struct nvl_field *first, const char *name)
{
	for_each_member(field, first)
		if (field->name[0] == name[0] && !strcmp(field->name, name))
			return field;
	return NULL;
}

const struct nvl_field *nvl_field_find(const struct nvl_field *table, const struct nvl_field **next,
				       const char *name)
{
	const struct nvl_field *field = find_from(*next, name) ?: find_from(table, name);

	if (field)
		*next = field + 1;
	return field;
}

static void *list_item(const struct nvl_field *list, const void *object, size_t index)
{
	return *(char **)nvl_field_of(list, object) + index * list->item_size;
}

/* How many items of @list hold lists of their own: all or none. */
static size_t nested_items(const struct nvl_field *list, const void *object)
{
	return nvl_lists(list->fields)->name ? *nvl_list_count(list, object) : 0;
}

size_t nvl_lists_count_items(const struct nvl_field *table, const void *object)
{
	size_t total = 0;

	for_each_member(list, nvl_lists(table)) {
		total += *nvl_list_count(list, object);
		for (size_t i = nested_items(list, object); i--;)
			total += nvl_lists_count_items(list->fields, list_item(list, object, i));
	}
	return total;
}

void nvl_port_unshare(struct nvl_port *port)
{
	nvl_counters_unshare(&port->counters);
	nvl_counters_unshare(&port->recent.growth);
}

void nvl_port_clear(struct nvl_port *port)
{
	nvl_counters_clear(&port->counters);
	nvl_counters_clear(&port->recent.growth);
}

void nvl_lists_copy(const struct nvl_field *table, void *object)
{
	for_each_member(list, nvl_lists(table)) {
		void **items = nvl_field_of(list, object);

		*items = __array_dup(*items, *nvl_list_count(list, object), list->item_size);
		for (size_t i = nested_items(list, object); i--;)
			nvl_lists_copy(list->fields, list_item(list, object, i));
	}
	if (table == nvl_device_fields)
		nvl_for_each_port(port, (struct nvl_device *)object)
			nvl_port_unshare(port);
	if (table == nvl_node_fields)
		nvl_for_each_adapter(adapter, (struct nvl_node *)object)
			nvl_counters_unshare(&adapter->counters);
}

void nvl_lists_clear(const struct nvl_field *table, void *object)
{
	if (table == nvl_device_fields)
		nvl_for_each_port(port, (struct nvl_device *)object)
			nvl_port_clear(port);
	if (table == nvl_node_fields)
		nvl_for_each_adapter(adapter, (struct nvl_node *)object)
			nvl_counters_clear(&adapter->counters);
	for_each_member(list, nvl_lists(table)) {
		void **items = nvl_field_of(list, object);

		for (size_t i = nested_items(list, object); i--;)
			nvl_lists_clear(list->fields, list_item(list, object, i));
		free(*items);
		*items = NULL;
		*nvl_list_count(list, object) = 0;
	}
}

struct nvl_object nvl_object_child(struct nvl_object parent, const struct nvl_field *field,
				   size_t index)
{
	void *child = field->type == NVL_FIELD_LIST ? list_item(field, parent.data, index) :
						      nvl_field_of(field, parent.data);

	if (field->type == NVL_FIELD_COUNTERS)
		child = *(void **)child;
	return (struct nvl_object){ child, field->fields == nvl_node_fields ? child : parent.node };
}

void nvl_column_add(struct nvl_column *column, struct nvl_object parent,
		    const struct nvl_field *field)
{
	size_t count = field->type == NVL_FIELD_LIST ? *nvl_list_count(field, parent.data) : 1;

	if (column->count + count > column->room) {
		column->room = 4 * (column->count + count) + 64;
		column->rows = xrealloc(column->rows, column->room, sizeof(*column->rows));
	}
	for (size_t i = 0; i < count; i++)
		column->rows[column->count++] = nvl_object_child(parent, field, i);
}

struct nvl_column nvl_column_children(const struct nvl_column *parents,
				      const struct nvl_field *field)
{
	struct nvl_column column = {};

	array_for_each(parent, parents->rows, parents->count)
		nvl_column_add(&column, *parent, field);
	return column;
}
