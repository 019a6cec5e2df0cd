// SPDX-License-Identifier: GPL-2.0
#include "model/snapshot.h"

#include <stdlib.h>
#include <string.h>

#include "model/ack.h"
#include "model/fields.h"

struct nvl_snapshot *nvl_snapshot_new(void)
{
	struct nvl_snapshot *snap = xzalloc(sizeof(*snap));

	nvl_fields_init(nvl_snapshot_fields, snap);
	return snap;
}

static atomic_uint *first_reference(void)
{
	atomic_uint *refs = xzalloc(sizeof(*refs));

	atomic_init(refs, 1);
	return refs;
}

struct nvl_node *nvl_node_add(struct nvl_snapshot *snap, const char *name)
{
	struct nvl_node *node = array_add(snap->nodes, snap->nr_nodes);

	nvl_fields_init(nvl_node_fields, node);
	nvl_text_set(node->name, name);
	node->refs = first_reference();
	return node;
}

struct nvl_device *nvl_device_add(struct nvl_node *node, enum nvl_device_type type,
				  const char *name)
{
	struct nvl_device *dev;

	nvl_node_edit(node);
	dev = array_add(node->devices, node->nr_devices);
	nvl_fields_init(nvl_device_fields, dev);
	dev->type = type;
	nvl_text_set(dev->name, name);
	return dev;
}

struct nvl_port *nvl_port_add(struct nvl_device *dev, enum nvl_port_kind kind, s64 index)
{
	struct nvl_port *port = array_add(dev->ports, dev->nr_ports);

	nvl_fields_init(nvl_port_fields, port);
	port->kind = kind;
	port->index = index;
	return port;
}

struct nvl_process *nvl_process_add(struct nvl_device *dev)
{
	struct nvl_process *process = array_add(dev->processes, dev->nr_processes);

	nvl_fields_init(nvl_process_fields, process);
	return process;
}

struct nvl_adapter *nvl_adapter_add(struct nvl_node *node, const char *name, s64 port)
{
	struct nvl_adapter *adapter;

	nvl_node_edit(node);
	adapter = array_add(node->adapters, node->nr_adapters);
	nvl_fields_init(nvl_adapter_fields, adapter);
	nvl_text_set(adapter->name, name);
	adapter->port = port;
	return adapter;
}

struct nvl_sensor *nvl_sensor_add(struct nvl_node *node, enum nvl_sensor_kind kind,
				  const char *name)
{
	struct nvl_sensor *sensor;

	nvl_node_edit(node);
	sensor = array_add(node->sensors, node->nr_sensors);
	nvl_fields_init(nvl_sensor_fields, sensor);
	sensor->kind = kind;
	nvl_text_set(sensor->name, name);
	return sensor;
}

struct nvl_event *nvl_event_add(struct nvl_node *node, enum nvl_event_kind kind)
{
	struct nvl_event *event;

	nvl_node_edit(node);
	if (node->nr_events == NVL_MAX_EVENTS)
		memmove(node->events, node->events + 1, --node->nr_events * sizeof(*event));
	event = array_add(node->events, node->nr_events);
	nvl_fields_init(nvl_event_fields, event);
	event->kind = kind;
	return event;
}

struct nvl_summary *nvl_summary_add(struct nvl_snapshot *snap, const char *id)
{
	struct nvl_summary *summary = array_add(snap->summaries, snap->nr_summaries);

	nvl_fields_init(nvl_summary_fields, summary);
	summary->verdict = NVL_VERDICT_UNKNOWN;
	nvl_text_set(summary->id, id);
	return summary;
}

struct nvl_problem *nvl_problem_add(struct nvl_snapshot *snap, const char *source,
				    const char *message)
{
	struct nvl_problem *problem = array_add(snap->problems, snap->nr_problems);

	nvl_text_set(problem->source, source);
	nvl_text_shorten(problem->message, sizeof(problem->message), message);
	if (strlen(message) >= sizeof(problem->message))
		nvl_text_shorten(problem->full_message, sizeof(problem->full_message), message);
	return problem;
}

static int gap_rank(const struct nvl_gap *gap)
{
	return gap->covered ? 0 : gap->cause == NVL_GAP_REFUSED ? 1 : 2;
}

void __nvl_gap_add(struct nvl_gap **gaps, size_t *count, struct nvl_gap gap, const char *fmt, ...)
{
	struct nvl_gap *known = array_find(other, *gaps, *count, other->reading == gap.reading);
	va_list args;

	if (known && gap_rank(known) >= gap_rank(&gap))
		return;
	va_start(args, fmt);
	nvl_text_vformat(gap.reason, sizeof(gap.reason), fmt, args);
	va_end(args);
	*(known ?: array_add(*gaps, *count)) = gap;
}

const char *nvl_reading_label(enum nvl_reading reading)
{
	static const char *const labels[NVL_NR_READINGS] = {
		[NVL_READING_UNKNOWN] = "a value that this release does not know",
		[NVL_READING_IDENTITY] = "device identity",
		[NVL_READING_LINK_STATES] = "link states",
		[NVL_READING_LINK_SPEEDS] = "link speeds",
		[NVL_READING_LINK_PEERS] = "link peers",
		[NVL_READING_ERROR_COUNTERS] = "error counters",
		[NVL_READING_BER] = "BER",
		[NVL_READING_TRAFFIC] = "traffic",
		[NVL_READING_C2C] = "C2C links",
		[NVL_READING_FABRIC] = "fabric state",
		[NVL_READING_RECOVERY_ACTION] = "the recovery action",
		[NVL_READING_SENSORS] = "sensors",
		[NVL_READING_KERNEL_LOG] = "the kernel log",
		[NVL_READING_FABRIC_MANAGER] = "Fabric Manager's state",
		[NVL_READING_IMEX] = "IMEX's state",
		[NVL_READING_ACTIVITY] = "GPU activity",
		[NVL_READING_THROTTLE_REASONS] = "throttle reasons",
		[NVL_READING_ADAPTERS] = "network adapters",
		[NVL_READING_JOBS] = "the jobs of processes",
	};

	return labels[reading];
}

void nvl_event_set_text(struct nvl_event *event, const char *text)
{
	bool fits = nvl_text_set(event->text, text);

	nvl_text_shorten(event->full_text, sizeof(event->full_text), fits ? "" : text);
}

struct nvl_sentence nvl_gap_text(const struct nvl_gap *gap, const char *where)
{
	struct nvl_sentence text;

	nvl_text_setf(text.text, "%s %s%s%s%s",
		      gap->cause == NVL_GAP_REFUSED ? "may not read" : "could not read",
		      nvl_reading_label(gap->reading), where, gap->reason[0] ? ": " : "",
		      gap->reason);
	return text;
}

struct nvl_long_text nvl_throttle_text(s64 reasons)
{
	struct nvl_long_text words = {};

	for (unsigned int bit = 0; reasons > 0 && bit < nvl_throttle_reasons.count; bit++)
		if (reasons >> bit & 1)
			nvl_text_join(words.text, " ", "%s", nvl_name(&nvl_throttle_reasons, bit));
	return words;
}

struct nvl_subject nvl_problem_subject(const struct nvl_problem *problem)
{
	struct nvl_subject subject;

	nvl_text_setf(subject.text, "%s%s%s", problem->source, problem->node[0] ? " on " : "",
		      problem->node);
	return subject;
}

void nvl_problems_add_copies(struct nvl_snapshot *snap, const struct nvl_snapshot *from)
{
	array_for_each(problem, from->problems, from->nr_problems)
		*array_add(snap->problems, snap->nr_problems) = *problem;
}

struct nvl_device *nvl_device_add_copy(struct nvl_node *node, const struct nvl_device *dev)
{
	struct nvl_device *copy;

	nvl_node_edit(node);
	copy = array_add(node->devices, node->nr_devices);
	*copy = *dev;
	nvl_lists_copy(nvl_device_fields, copy);
	return copy;
}

struct nvl_imex nvl_imex_copy(const struct nvl_imex *imex)
{
	struct nvl_imex copy = *imex;

	if (imex->all_not_ready)
		copy.all_not_ready = xstrdup(imex->all_not_ready);
	return copy;
}

static void copy_node(struct nvl_node *copy, const struct nvl_node *node)
{
	*copy = *node;
	copy->refs = first_reference();
	copy->imex = nvl_imex_copy(&node->imex);
	nvl_lists_copy(nvl_node_fields, copy);
}

/* @copy is a struct assignment of @node. */
static void share_node(struct nvl_node *copy, const struct nvl_node *node)
{
	if (node->refs)
		++*node->refs;
	else
		copy_node(copy, node);
}

struct nvl_node *nvl_node_add_shared(struct nvl_snapshot *snap, const struct nvl_node *node)
{
	struct nvl_node *added = array_add(snap->nodes, snap->nr_nodes);

	*added = *node;
	share_node(added, node);
	return added;
}

void nvl_node_edit(struct nvl_node *node)
{
	if (node->refs && *node->refs > 1) {
		struct nvl_node shared = *node;

		copy_node(node, &shared);
		nvl_node_clear(&shared);
	}
	if (!node->elapsed_ms)
		return;
	nvl_for_each_event(event, node)
		event->age_ms = nvl_age_ms(node, event->age_ms);
	nvl_for_each_ack(ack, node)
		ack->age_ms = nvl_age_ms(node, ack->age_ms);
	nvl_for_each_sensor(sensor, node)
		sensor->age_ms = nvl_age_ms(node, sensor->age_ms);
	nvl_for_each_device(dev, node) {
		dev->age_ms = nvl_age_ms(node, dev->age_ms);
		dev->fabric.state_age_ms = nvl_age_ms(node, dev->fabric.state_age_ms);
		dev->slowdown.first_age_ms = nvl_age_ms(node, dev->slowdown.first_age_ms);
		dev->slowdown.last_age_ms = nvl_age_ms(node, dev->slowdown.last_age_ms);
		nvl_for_each_port(port, dev) {
			port->recent.peak_age_ms = nvl_age_ms(node, port->recent.peak_age_ms);
			port->recent.state_age_ms = nvl_age_ms(node, port->recent.state_age_ms);
			port->recent.error_age_ms = nvl_age_ms(node, port->recent.error_age_ms);
		}
	}
	node->elapsed_ms = 0;
}

struct nvl_node *nvl_node_add_copy(struct nvl_snapshot *snap, const struct nvl_node *node)
{
	struct nvl_node *copy = nvl_node_add_shared(snap, node);

	nvl_node_edit(copy);
	return copy;
}

void nvl_summaries_add_copies(struct nvl_snapshot *snap, const struct nvl_snapshot *from)
{
	array_for_each(summary, from->summaries, from->nr_summaries)
		*array_add(snap->summaries, snap->nr_summaries) = *summary;
	array_for_each(risk, from->risks, from->nr_risks)
		*array_add(snap->risks, snap->nr_risks) = *risk;
}

struct nvl_snapshot *nvl_snapshot_share(const struct nvl_snapshot *snap)
{
	struct nvl_snapshot *copy = xzalloc(sizeof(*copy));

	*copy = *snap;
	copy->summaries = array_dup(snap->summaries, snap->nr_summaries);
	copy->risks = array_dup(snap->risks, snap->nr_risks);
	copy->problems = array_dup(snap->problems, snap->nr_problems);
	copy->nodes = array_dup(snap->nodes, snap->nr_nodes);
	for (size_t i = 0; i < snap->nr_nodes; i++)
		share_node(&copy->nodes[i], &snap->nodes[i]);
	return copy;
}

struct nvl_snapshot *nvl_snapshot_copy(const struct nvl_snapshot *snap)
{
	struct nvl_snapshot *copy = nvl_snapshot_share(snap);

	nvl_for_each_node(node, copy)
		nvl_node_edit(node);
	return copy;
}

void nvl_port_assign(struct nvl_port *port, const struct nvl_port *from)
{
	nvl_port_clear(port);
	*port = *from;
	nvl_port_unshare(port);
}

void nvl_device_clear(struct nvl_device *dev)
{
	nvl_lists_clear(nvl_device_fields, dev);
}

void nvl_node_clear(struct nvl_node *node)
{
	if (!node->refs || !--*node->refs) {
		nvl_lists_clear(nvl_node_fields, node);
		free(node->imex.all_not_ready);
		free(node->refs);
	}
	node->refs = NULL;
	node->imex.all_not_ready = NULL;
	node->devices = NULL;
	node->sensors = NULL;
	node->events = NULL;
	node->gaps = NULL;
	node->acks = NULL;
	node->adapters = NULL;
	node->nr_devices = 0;
	node->nr_sensors = 0;
	node->nr_events = 0;
	node->nr_gaps = 0;
	node->nr_acks = 0;
	node->nr_adapters = 0;
}

void nvl_snapshot_free(struct nvl_snapshot *snap)
{
	if (!snap)
		return;
	nvl_for_each_node(node, snap)
		nvl_node_clear(node);
	free(snap->nodes);
	free(snap->summaries);
	free(snap->risks);
	free(snap->problems);
	free(snap);
}

struct nvl_node *nvl_node_find(const struct nvl_snapshot *snap, const char *name)
{
	for (size_t i = 0; snap && i < snap->nr_nodes; i++)
		if (!strcmp(snap->nodes[i].name, name))
			return &snap->nodes[i];
	return NULL;
}

struct nvl_device *nvl_device_find(const struct nvl_node *node, const char *name)
{
	for (size_t i = 0; node && i < node->nr_devices; i++)
		if (!strcmp(node->devices[i].name, name))
			return &node->devices[i];
	return NULL;
}

struct nvl_device *nvl_device_find_pci(const struct nvl_node *node, const char *pci)
{
	for (size_t i = 0; node && *pci && i < node->nr_devices; i++)
		if (!strcmp(node->devices[i].pci, pci))
			return &node->devices[i];
	return NULL;
}

struct nvl_port *nvl_port_find(const struct nvl_device *dev, enum nvl_port_kind kind, s64 index)
{
	for (size_t i = 0; dev && i < dev->nr_ports; i++)
		if (dev->ports[i].kind == kind && dev->ports[i].index == index)
			return &dev->ports[i];
	return NULL;
}

struct nvl_adapter *nvl_adapter_find(const struct nvl_node *node, const char *name, s64 port)
{
	if (!node)
		return NULL;
	return array_find(adapter, node->adapters, node->nr_adapters,
			  adapter->port == port && !strcmp(adapter->name, name));
}

struct nvl_short_text nvl_port_name(const struct nvl_port *port)
{
	struct nvl_short_text name;

	nvl_text_setf(name.text, "%s%lld", nvl_name(&nvl_port_kinds, port->kind), port->index);
	return name;
}

bool nvl_port_counts_errors(const struct nvl_port *port)
{
	nvl_for_each_counter(info)
		if (info->class == NVL_COUNTER_ERROR && nvl_counter_known(port->counters, info->id))
			return true;
	return false;
}

bool nvl_snapshot_simulated(const struct nvl_snapshot *snap)
{
	nvl_for_each_node(node, snap) {
		if (node->simulated)
			return true;
		nvl_for_each_device(dev, node)
			if (dev->source == NVL_DATA_SOURCE_SIMULATED)
				return true;
	}
	array_for_each(summary, snap->summaries, snap->nr_summaries)
		if (summary->simulated)
			return true;
	return false;
}

/* By insertion: the list is short and nearly in order, and equal ages must keep their order. */
void nvl_events_sort(struct nvl_node *node)
{
	nvl_node_edit(node);
	for (size_t i = 1; i < node->nr_events; i++) {
		struct nvl_event event;
		size_t place = i;

		while (place && node->events[place - 1].age_ms < node->events[i].age_ms)
			place--;
		if (place == i)
			continue;
		event = node->events[i];
		memmove(&node->events[place + 1], &node->events[place],
			(i - place) * sizeof(event));
		node->events[place] = event;
	}
}

void nvl_device_silence(struct nvl_device *dev, enum nvl_device_state state, const char *reason)
{
	dev->state = state;
	nvl_text_set(dev->reason, reason);
	dev->power_watts = NAN;
	dev->temperature_celsius = NAN;
	dev->busy_ratio = NAN;
	dev->sm_ratio = NAN;
	dev->tensor_ratio = NAN;
	dev->memory_bandwidth_ratio = NAN;
	dev->sm_clock_hertz = NVL_UNKNOWN;
	dev->throttle_reasons = NVL_UNKNOWN;
	dev->pcie_tx_bytes_per_sec = NAN;
	dev->pcie_rx_bytes_per_sec = NAN;
	dev->pcie_spot_sample = false;
	nvl_for_each_port(port, dev) {
		port->tx_bytes_per_sec = NAN;
		port->rx_bytes_per_sec = NAN;
		port->recent.tx_bytes_per_sec = NAN;
		port->recent.rx_bytes_per_sec = NAN;
	}
}

void nvl_node_silence(struct nvl_node *node, enum nvl_node_state state, const char *reason)
{
	nvl_node_edit(node);
	node->state = state;
	nvl_text_set(node->reason, reason);
	nvl_for_each_device(dev, node)
		if (nvl_device_reporting(dev))
			nvl_device_silence(dev, NVL_DEVICE_STATE_STALE, reason);
	nvl_for_each_adapter(adapter, node) {
		adapter->state = NVL_PORT_STATE_UNKNOWN;
		adapter->tx_bytes_per_sec = NAN;
		adapter->rx_bytes_per_sec = NAN;
	}
	/* A leak does not stop because its detector fell silent. */
	nvl_for_each_sensor(sensor, node)
		if (sensor->state == NVL_SENSOR_OK || sensor->state == NVL_SENSOR_UNKNOWN)
			sensor->state = NVL_SENSOR_STALE;
}

void nvl_node_age(struct nvl_node *node, s64 elapsed_ms)
{
	node->age_ms = nvl_age_add(node->age_ms, elapsed_ms);
	if (__builtin_add_overflow(node->elapsed_ms, elapsed_ms, &node->elapsed_ms))
		node->elapsed_ms = INT64_MAX;
}
