// SPDX-License-Identifier: GPL-2.0
#include "source/prometheus/series.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "model/ack.h"
#include "model/node.h"

/* Of one daemon. */
#define MAX_NODES 128
#define MAX_SENSORS 1024
#define MAX_PROBLEMS 128
#define MAX_JOBS 1024 /* of one GPU */

const struct nvl_metric *prom_metric_find(const char *name)
{
	return array_find(metric, nvl_metric_table, nvl_nr_metrics, !strcmp(metric->name, name));
}

static void store_number(const struct nvl_field *field, void *object, double number)
{
	void *member = nvl_field_of(field, object);
	s64 count = prom_count(number);

	if (field->names)
		*(unsigned int *)member = count >= 0 && count < field->names->count ? count : 0;
	else if (field->type == NVL_FIELD_S64)
		*(s64 *)member = count;
	else if (field->type == NVL_FIELD_BOOL)
		*(bool *)member = count > 0;
	else if (field->type == NVL_FIELD_RATE)
		*(double *)member = count >= 0 ? number : NAN;
	else
		*(double *)member = number;
}

static void store_label(const struct nvl_field *field, void *object, const char *text)
{
	void *member = nvl_field_of(field, object);
	double number;

	if (field->type == NVL_FIELD_TEXT)
		nvl_text_copy(member, field->text_size ?: NVL_TEXT_SIZE, text);
	else if (field->type == NVL_FIELD_BOOL)
		*(bool *)member = !strcmp(text, "true");
	else if (field->names)
		store_number(field, object, nvl_name_value(field->names, text));
	else if (nvl_parse_double(text, &number))
		store_number(field, object, number);
}

void prom_series_store(const struct prom_series *series, const struct nvl_metric *metric,
		       void *object)
{
	if (metric->value.name)
		store_number(&metric->value, object, series->value / (metric->factor ?: 1));
	if (!metric->labels)
		return;
	nvl_for_each_field(field, metric->labels) {
		const char *text = prom_label(series, field->name);

		if (*text)
			store_label(field, object, text);
	}
}

/* These five find what the labels name, or add it. NULL past a limit, or for an invalid name. */
static struct nvl_node *node_of(const struct prom_series *series, struct nvl_snapshot *snap)
{
	struct nvl_long_text name = nvl_textf("%s", prom_label(series, "other_node"));
	struct nvl_node *node = *name.text ? nvl_node_find(snap, name.text) : snap->nodes;

	if (!node && snap->nr_nodes < MAX_NODES)
		node = nvl_node_add(snap, name.text);
	return node;
}

static struct nvl_device *device_of(const struct prom_series *series, struct nvl_node *node)
{
	struct nvl_long_text name = nvl_textf("%s", prom_label(series, "device"));
	struct nvl_device *dev = nvl_device_find(node, name.text);

	if (!dev && *name.text && node->nr_devices < NVL_MAX_DEVICES)
		dev = nvl_device_add(node, NVL_DEVICE_TYPE_UNKNOWN, name.text);
	return dev;
}

static struct nvl_port *port_of(const struct prom_series *series, struct nvl_node *node)
{
	struct nvl_device *dev = device_of(series, node);
	const char *name = prom_label(series, "port");

	for (unsigned int kind = 0; dev && kind < nvl_port_kinds.count; kind++) {
		const char *word = nvl_name(&nvl_port_kinds, kind);
		struct nvl_port *port;
		s64 index;

		if (strncmp(name, word, strlen(word)) ||
		    !nvl_parse_s64(name + strlen(word), &index) || index < 0 || index > INT16_MAX)
			continue;
		port = nvl_port_find(dev, kind, index);
		if (!port && dev->nr_ports < NVL_MAX_PORTS)
			port = nvl_port_add(dev, kind, index);
		return port;
	}
	return NULL;
}

static struct nvl_adapter *adapter_of(const struct prom_series *series, struct nvl_node *node)
{
	s64 port = prom_label_count(series, "port");
	char name[sizeof(node->adapters->name)];
	struct nvl_adapter *adapter;

	nvl_text_set(name, prom_label(series, "adapter"));
	adapter = nvl_adapter_find(node, name, port);
	if (!adapter && *name && node->nr_adapters < NVL_MAX_ADAPTERS)
		adapter = nvl_adapter_add(node, name, port);
	return adapter;
}

static struct nvl_sensor *sensor_of(const struct prom_series *series, struct nvl_node *node)
{
	int kind = max(nvl_name_value(&nvl_sensor_kinds, prom_label(series, "kind")), 0);
	struct nvl_long_text name = nvl_textf("%s", prom_label(series, "sensor"));

	nvl_for_each_sensor(sensor, node)
		if (!strcmp(sensor->name, name.text))
			return sensor;
	return node->nr_sensors < MAX_SENSORS ? nvl_sensor_add(node, kind, name.text) : NULL;
}

static void add_gap(const struct prom_series *series, const struct nvl_metric *metric,
		    struct nvl_node *node)
{
	struct nvl_device *dev = device_of(series, node);
	struct nvl_gap gap = {};

	prom_series_store(series, metric, &gap);
	if (dev)
		nvl_gap_add(dev, gap.reading, gap.cause, gap.covered, "%s", gap.reason);
	else
		nvl_gap_add(node, gap.reading, gap.cause, gap.covered, "%s", gap.reason);
}

/* A record's series come in any order. */
static struct nvl_ack *ack_of(const struct prom_series *series, struct nvl_node *node)
{
	s64 sequence = prom_label_count(series, "sequence");
	struct nvl_ack *ack =
		array_find(each, node->acks, node->nr_acks, each->sequence == sequence);

	if (!ack && node->nr_acks < NVL_MAX_ACKS) {
		ack = nvl_ack_add(node);
		ack->sequence = sequence;
	}
	return ack;
}

void prom_series_add_ack(const struct prom_series *series, struct nvl_node *node)
{
	struct nvl_ack *ack = ack_of(series, node);

	if (ack)
		prom_series_store(series, prom_metric_find(PROM_ACK), ack);
}

void prom_series_add_cover(const struct prom_series *series, struct nvl_node *node)
{
	struct nvl_ack *ack = ack_of(series, node);

	if (ack && ack->nr_covers < NVL_MAX_ACK_COVERS)
		prom_series_store(series, prom_metric_find(PROM_ACK_COVER), nvl_ack_add_cover(ack));
}

struct nvl_sign prom_series_sign(const struct prom_series *series)
{
	struct nvl_sign sign = { prom_label(series, "sign") };

	if (!nvl_parse_double(prom_label(series, "amount"), &sign.amount))
		sign.amount = NAN;
	return sign;
}

static void *object_of(const struct prom_series *series, const struct nvl_metric *metric,
		       struct nvl_snapshot *snap, struct nvl_node *node)
{
	struct nvl_sensor *sensor;
	struct nvl_device *dev;

	switch (metric->scope) {
	case NVL_METRIC_DEVICE:
		return device_of(series, node);
	case NVL_METRIC_PORT:
		return port_of(series, node);
	case NVL_METRIC_JOB:
		/* One process, of no known id or name, stands for all that the job has there. */
		dev = device_of(series, node);
		return dev && dev->nr_processes < MAX_JOBS ? nvl_process_add(dev) : NULL;
	case NVL_METRIC_ADAPTER:
		return adapter_of(series, node);
	case NVL_METRIC_SENSOR:
		sensor = sensor_of(series, node);
		if (sensor && metric->unit)
			nvl_text_set(sensor->unit, metric->unit);
		return sensor;
	case NVL_METRIC_EVENT:
		return nvl_event_add(node, NVL_EVENT_UNKNOWN);
	case NVL_METRIC_PROBLEM:
		if (snap->nr_problems == MAX_PROBLEMS)
			return NULL;
		return array_add(snap->problems, snap->nr_problems);
	default:
		return node;
	}
}

static const struct nvl_counter_info *counter_of(const char *name, const char *start)
{
	size_t prefix = strlen(start), len = strlen(name);
	size_t suffix = strlen(NVL_METRIC_COUNTER_SUFFIX);

	if (len <= prefix + suffix || strncmp(name, start, prefix) ||
	    strcmp(name + len - suffix, NVL_METRIC_COUNTER_SUFFIX))
		return NULL;
	return nvl_counter_by_name(
		nvl_textf("%.*s", (int)(len - prefix - suffix), name + prefix).text);
}

static bool is_count(const struct prom_series *series)
{
	return series->value >= 0 && series->value < 0x1p64;
}

static bool add_port_counter(const struct prom_series *series, const char *name,
			     struct nvl_node *node)
{
	bool recent = !strcmp(name, NVL_METRIC_RECENT_ERRORS);
	const struct nvl_counter_info *info =
		recent ? nvl_counter_by_name(prom_label(series, "counter")) :
			 counter_of(name, NVL_METRIC_COUNTER_PREFIX);
	struct nvl_port *port;

	if (!info || !is_count(series))
		return true;
	port = port_of(series, node);
	if (port)
		nvl_counter_set(nvl_counters_edit(recent ? &port->recent.growth : &port->counters),
				info->id, (u64)series->value);
	return port;
}

static bool add_adapter_counter(const struct prom_series *series,
				const struct nvl_counter_info *info, struct nvl_node *node)
{
	struct nvl_adapter *adapter = adapter_of(series, node);

	if (adapter && is_count(series))
		nvl_counter_set(nvl_counters_edit(&adapter->counters), info->id,
				(u64)series->value);
	return adapter;
}

/* A series that has no row in the table of metrics. */
static bool add_count(const struct prom_series *series, const char *name, struct nvl_node *node)
{
	const struct nvl_counter_info *info = counter_of(name, NVL_METRIC_ADAPTER_PREFIX);
	struct nvl_device *dev;

	if (info)
		return add_adapter_counter(series, info, node);
	if (strcmp(name, NVL_METRIC_JOB_COUNT))
		return add_port_counter(series, name, node);
	dev = device_of(series, node);
	if (dev)
		dev->process_count = prom_count(series->value);
	return dev;
}

static bool add_member(const struct prom_series *series, const struct nvl_metric *metric,
		       struct nvl_snapshot *snap, struct nvl_node *node)
{
	void *object;

	if (metric->scope == NVL_METRIC_ACK) {
		prom_series_add_ack(series, node);
		return true;
	}
	if (metric->scope == NVL_METRIC_ACK_COVER) {
		prom_series_add_cover(series, node);
		return true;
	}
	/* The other totals follow from the devices. */
	if (metric->scope == NVL_METRIC_TOTALS) {
		if (metric->value.offset == offsetof(struct nvl_totals, nodes_live) &&
		    series->value != 1)
			node->state = NVL_NODE_STALE;
		return true;
	}
	if (metric->scope == NVL_METRIC_GAP) {
		add_gap(series, metric, node);
		return true;
	}
	object = object_of(series, metric, snap, node);
	if (object)
		prom_series_store(series, metric, object);
	return object;
}

/* A later release may add a kind of port. Skip it, and keep the known ones. */
static bool of_unknown_kind(const char *port)
{
	size_t len = strlen(port);

	while (len && isdigit((u8)port[len - 1]))
		len--;
	return len && port[len] && isalpha((u8)port[len - 1]) &&
	       nvl_name_value(&nvl_port_kinds, nvl_textf("%.*s", (int)len, port).text) < 0;
}

int prom_series_add(const struct prom_series *series, void *snapshot, struct nvl_error *err)
{
	const char *name = prom_label(series, "__name__");
	const struct nvl_metric *metric = prom_metric_find(name);
	struct nvl_node *node = node_of(series, snapshot);

	if (of_unknown_kind(prom_label(series, "port")) &&
	    !(metric && metric->scope == NVL_METRIC_EVENT))
		return 0;
	if (node &&
	    (metric ? add_member(series, metric, snapshot, node) : add_count(series, name, node))) {
		node->simulated |= *prom_label(series, "simulated") != '\0';
		return 0;
	}
	return nvl_fail(
		err, EBADMSG,
		"%s of %s names no device or port, or is past the limit of %d devices, %d ports, %d adapters, %d jobs or %d sensors",
		name, prom_label(series, "instance"), NVL_MAX_DEVICES, NVL_MAX_PORTS,
		NVL_MAX_ADAPTERS, MAX_JOBS, MAX_SENSORS);
}

static int compare_adapters(const void *left, const void *right)
{
	const struct nvl_adapter *a = left, *b = right;

	return strverscmp(a->name, b->name) ?: compare(a->port, b->port);
}

void prom_series_finish(struct nvl_snapshot *snap)
{
	nvl_for_each_node(node, snap) {
		nvl_node_sort_devices(node);
		array_sort(node->adapters, node->nr_adapters, compare_adapters);
		nvl_events_sort(node);
		if (node->state != NVL_NODE_LIVE)
			nvl_node_silence(node, node->state, "its daemon has no current sample");
	}
	array_for_each(problem, snap->problems, snap->nr_problems) {
		nvl_text_set(problem->node, snap->nodes[0].name);
		nvl_text_setf(problem->message, "fails in the daemon of %s", snap->nodes[0].name);
	}
}
