// SPDX-License-Identifier: GPL-2.0
#include "format/metrics.h"

#include <stdlib.h>

#include "catalog/xid.h"
#include "format/metric_acks.h"
#include "format/metric_health.h"
#include "format/metric_table.h"
#include "model/ack.h"
#include "model/domain.h"
#include "model/jobs.h"
#include "model/traffic.h"

#define USUAL_PAGE_BYTES (192 << 10)

/* What a series is about. The labels that name it are written once, and copied into each series. */
struct subject {
	struct nvl_object object;
	const struct nvl_device *dev; /* or NULL */
	bool silent; /* its device, or an adapter's host, has stopped reporting */
	size_t labels_start; /* in the writer's labels */
	size_t labels_len;
};

struct subjects {
	struct subject *list;
	size_t count;
};

struct writer {
	struct nvl_exposition page;
	struct nvl_buffer labels;
	struct subjects scopes[NVL_NR_METRIC_SCOPES];
	const struct nvl_snapshot *snap;
	const char *domain;
	const struct nvl_system *system;
};

#define for_each_item(subject, writer, scope) \
	array_for_each(subject, (writer)->scopes[scope].list, (writer)->scopes[scope].count)

static void add_subject(struct writer *writer, enum nvl_metric_scope scope,
			const struct nvl_node *node, const struct nvl_device *dev, const void *data)
{
	struct subjects *subjects = &writer->scopes[scope];
	struct nvl_buffer *labels = &writer->labels;
	bool silent = dev && !nvl_device_reporting(dev);
	size_t start = labels->len;

	nvl_label_add(labels, "other_node", node == writer->snap->nodes ? "" : node->name);
	nvl_label_add(labels, "device", dev ? dev->name : "");
	if (scope == NVL_METRIC_NODE || scope == NVL_METRIC_TOTALS || scope == NVL_METRIC_ACK ||
	    scope == NVL_METRIC_ACK_COVER) {
		nvl_label_add(labels, "domain", writer->domain);
	} else if (scope == NVL_METRIC_PORT) {
		nvl_label_add(labels, "port", nvl_port_name(data).text);
	} else if (scope == NVL_METRIC_ADAPTER) {
		const struct nvl_adapter *adapter = data;

		nvl_label_add(labels, "adapter", adapter->name);
		nvl_label_add_count(labels, "port", adapter->port);
		silent = node->state != NVL_NODE_LIVE;
	} else if (scope == NVL_METRIC_SENSOR) {
		const struct nvl_sensor *sensor = data;

		nvl_label_add(labels, "sensor", sensor->name);
		nvl_label_add(labels, "kind", nvl_name(&nvl_sensor_kinds, sensor->kind));
	}
	*array_add(subjects->list, subjects->count) =
		(struct subject){ { (void *)data, node }, dev, silent, start, labels->len - start };
}

/* Events of one kind and code may still differ in meaning, which only their text shows. */
struct meaning {
	enum nvl_verdict severity;
	u32 id;
};

static struct meaning meaning_of(const struct nvl_event *event)
{
	struct nvl_xid xid = {};

	if (!event->text[0] || !nvl_xid_decode(&xid, event->kind, event->code, event->text))
		return (struct meaning){};
	return (struct meaning){ xid.severity, xid.id };
}

/* A scrape must not hold one series twice, and a storm of messages must not make hundreds. */
static bool superseded(const struct nvl_node *node, const struct meaning *meanings, size_t index)
{
	const struct nvl_event *event = &node->events[index];

	for (size_t i = index + 1; i < node->nr_events; i++) {
		const struct nvl_event *later = &node->events[i];

		if (later->kind == event->kind && later->code == event->code &&
		    meanings[i].severity == meanings[index].severity &&
		    meanings[i].id == meanings[index].id && !strcmp(later->device, event->device) &&
		    !strcmp(later->pci, event->pci) && !strcmp(later->uuid, event->uuid) &&
		    !strcmp(later->port, event->port) && !strcmp(later->to, event->to))
			return true;
	}
	return false;
}

static void add_events(struct writer *writer, const struct nvl_node *node)
{
	struct meaning *meanings = NULL;
	size_t count = 0;

	nvl_for_each_event(event, node)
		*array_add(meanings, count) = meaning_of(event);
	for (size_t i = 0; i < count; i++)
		if (!superseded(node, meanings, i))
			add_subject(writer, NVL_METRIC_EVENT, node, NULL, &node->events[i]);
	free(meanings);
}

/* A source has one series: that of its first problem with no gap, or else of its first. */
static bool repeated(const struct nvl_snapshot *snap, const struct nvl_problem *problem)
{
	return array_find(other, snap->problems, snap->nr_problems,
			  !strcmp(other->source, problem->source) &&
				  (other->has_gap == problem->has_gap ? other < problem :
									problem->has_gap));
}

static void add_cover(struct writer *writer, const struct nvl_node *node, const struct nvl_ack *ack,
		      const struct nvl_ack_cover *cover)
{
	struct subjects *covers = &writer->scopes[NVL_METRIC_ACK_COVER];
	struct subject *subject;

	add_subject(writer, NVL_METRIC_ACK_COVER, node, NULL, cover);
	subject = &covers->list[covers->count - 1];
	nvl_label_add_count(&writer->labels, "sequence", ack->sequence);
	nvl_label_add_count(&writer->labels, "cover", cover - ack->covers);
	subject->labels_len = writer->labels.len - subject->labels_start;
}

static void add_jobs(struct writer *writer, const struct nvl_snapshot *snap)
{
	struct nvl_jobs jobs;

	nvl_jobs_build(&jobs, snap);
	nvl_for_each_job(group, &jobs)
		nvl_for_each_job_gpu(gpu, group)
			add_subject(writer, NVL_METRIC_JOB, gpu->node, gpu->dev, gpu->process);
	nvl_jobs_free(&jobs);
}

static void add_subjects(struct writer *writer, const struct nvl_snapshot *snap)
{
	nvl_for_each_node(node, snap) {
		add_subject(writer, NVL_METRIC_NODE, node, NULL, node);
		nvl_for_each_device(dev, node) {
			add_subject(writer, NVL_METRIC_DEVICE, node, dev, dev);
			nvl_for_each_port(port, dev)
				add_subject(writer, NVL_METRIC_PORT, node, dev, port);
			array_for_each(gap, dev->gaps, dev->nr_gaps)
				add_subject(writer, NVL_METRIC_GAP, node, dev, gap);
		}
		nvl_for_each_adapter(adapter, node)
			if (nvl_adapter_find(node, adapter->name, adapter->port) == adapter)
				add_subject(writer, NVL_METRIC_ADAPTER, node, NULL, adapter);
		nvl_for_each_sensor(sensor, node)
			add_subject(writer, NVL_METRIC_SENSOR, node, NULL, sensor);
		array_for_each(gap, node->gaps, node->nr_gaps)
			add_subject(writer, NVL_METRIC_GAP, node, NULL, gap);
		add_events(writer, node);
		nvl_for_each_ack(ack, node) {
			if (!nvl_ack_is_exported(node, ack))
				continue;
			add_subject(writer, NVL_METRIC_ACK, node, NULL, ack);
			nvl_for_each_cover(cover, ack)
				add_cover(writer, node, ack, cover);
		}
		array_for_each(problem, snap->problems, snap->nr_problems)
			if (node == snap->nodes && !repeated(snap, problem))
				add_subject(writer, NVL_METRIC_PROBLEM, node, NULL, problem);
	}
}

static void begin_series(struct writer *writer, const struct subject *subject)
{
	nvl_series_begin(&writer->page, subject->object.node->simulated);
	nvl_buffer_add_bytes(&writer->page.out, writer->labels.text + subject->labels_start,
			     subject->labels_len);
}

static void field_label(struct nvl_buffer *out, const struct nvl_field *field,
			struct nvl_object object)
{
	struct nvl_value value = nvl_field_value(field, object);

	if (value.kind == NVL_VALUE_COUNT)
		nvl_label_add_count(out, field->name, (s64)value.count);
	else if (value.kind)
		nvl_label_add(out, field->name, value.kind == NVL_VALUE_TEXT ? value.text : "true");
}

/* NaN if there is no such series. */
static double metric_value(const struct nvl_metric *metric, const struct subject *subject)
{
	const struct nvl_sensor *sensor = subject->object.data; /* if the metric has a unit */
	struct nvl_value value;

	if (metric->unit &&
	    (strcmp(metric->unit, sensor->unit) || sensor->state == NVL_SENSOR_STALE))
		return NAN;
	/* A silent device keeps its ports' state series, as unknown, and no values. */
	if (subject->silent && !metric->lasting)
		return metric->value.names == &nvl_port_states ? NVL_PORT_STATE_UNKNOWN : NAN;
	if (!metric->value.name)
		return 1;
	value = nvl_field_value(&metric->value, subject->object);
	if (!value.kind)
		return NAN;
	if (value.kind == NVL_VALUE_TRUE)
		return 1;
	if (metric->value.names)
		return *(const unsigned int *)nvl_field_of(&metric->value, subject->object.data);
	return (value.kind == NVL_VALUE_REAL ? value.real : value.count) * (metric->factor ?: 1);
}

static void write_series(struct writer *writer, const struct nvl_metric *metric,
			 const struct subject *subject)
{
	double value = metric_value(metric, subject);

	if (isnan(value))
		return;
	begin_series(writer, subject);
	if (metric->labels) {
		if (metric->scope == NVL_METRIC_NODE && writer->system)
			nvl_label_add(&writer->page.out, "system", writer->system->name);
		nvl_for_each_field(field, metric->labels)
			field_label(&writer->page.out, field, subject->object);
	}
	nvl_series_end(&writer->page, value);
}

static void write_up(struct writer *writer)
{
	nvl_metric_begin(&writer->page, "nvlfabric_port_up",
			 "1 for a link that is up or asleep, 0 for one that is down or training.");
	for_each_item(subject, writer, NVL_METRIC_PORT) {
		const struct nvl_port *port = subject->object.data;

		if (subject->silent || port->state == NVL_PORT_STATE_UNKNOWN ||
		    port->state == NVL_PORT_STATE_UNUSED)
			continue;
		begin_series(writer, subject);
		nvl_series_end_count(&writer->page, nvl_port_working(port));
	}
}

/* PromQL cannot test a bit of a mask. */
static void write_throttle_reasons(struct writer *writer)
{
	nvl_metric_begin(&writer->page, "nvlfabric_device_throttle_info",
			 "A reason why the GPU's clock is held down.");
	for_each_item(subject, writer, NVL_METRIC_DEVICE) {
		const struct nvl_device *dev = subject->object.data;
		s64 mask = subject->silent ? 0 : max(dev->throttle_reasons, 0LL);

		for (unsigned int bit = 0; bit <= NVL_THROTTLE_OTHER; bit++) {
			if (!(bit == NVL_THROTTLE_OTHER ? mask >> bit : mask >> bit & 1))
				continue;
			begin_series(writer, subject);
			nvl_label_add(&writer->page.out, "reason",
				      nvl_name(&nvl_throttle_reasons, bit));
			nvl_series_end_count(&writer->page, 1);
		}
	}
}

/* So that a query can give each GPU its network traffic, as model/traffic.h does. */
static void write_adapter_shares(struct writer *writer)
{
	nvl_metric_begin(&writer->page, NVL_METRIC_ADAPTER_PREFIX "share_ratio",
			 "The part of the adapter's traffic that counts for this GPU.");
	for_each_item(subject, writer, NVL_METRIC_ADAPTER) {
		nvl_for_each_device(dev, subject->object.node) {
			double share = nvl_adapter_share(subject->object.data, dev);

			if (!share)
				continue;
			begin_series(writer, subject);
			nvl_label_add(&writer->page.out, "device", dev->name);
			nvl_series_end(&writer->page, share);
		}
	}
}

static size_t count_jobs(const struct writer *writer, const struct nvl_device *dev)
{
	size_t count = 0;

	for_each_item(subject, writer, NVL_METRIC_JOB)
		count += subject->dev == dev;
	return count;
}

/* Only this tells a GPU that is free from one whose processes are not known. */
static void write_job_counts(struct writer *writer)
{
	nvl_metric_begin(
		&writer->page, NVL_METRIC_JOB_COUNT,
		"Jobs, and users outside any job, on a GPU whose processes are all known.");
	for_each_item(subject, writer, NVL_METRIC_DEVICE) {
		const struct nvl_device *dev = subject->object.data;

		if (subject->silent || dev->process_count != (s64)dev->nr_processes)
			continue;
		begin_series(writer, subject);
		nvl_series_end_count(&writer->page, count_jobs(writer, dev));
	}
}

static const struct nvl_counters *counters_of(const struct subject *subject,
					      enum nvl_metric_scope scope, bool growth)
{
	const struct nvl_adapter *adapter = subject->object.data;
	const struct nvl_port *port = subject->object.data;

	if (scope == NVL_METRIC_ADAPTER)
		return adapter->counters;
	return growth ? port->recent.growth : port->counters;
}

static void write_counter(struct writer *writer, enum nvl_metric_scope scope,
			  const struct nvl_counter_info *info, bool growth)
{
	for_each_item(subject, writer, scope) {
		const struct nvl_counters *set = counters_of(subject, scope, growth);

		if (subject->silent || !nvl_counter_known(set, info->id))
			continue;
		begin_series(writer, subject);
		if (growth)
			nvl_label_add(&writer->page.out, "counter", info->name);
		nvl_series_end_count(&writer->page, set->values[info->id]);
	}
}

static void write_counters(struct writer *writer, enum nvl_metric_scope scope, const char *prefix,
			   bool fec_bins)
{
	char name[128];

	nvl_for_each_counter(info) {
		if (!fec_bins && info->id >= NVLFABRIC_A_COUNTER_FEC_BIN0 &&
		    info->id <= NVLFABRIC_A_COUNTER_FEC_BIN15)
			continue;
		nvl_text_setf(name, "%s%s" NVL_METRIC_COUNTER_SUFFIX, prefix, info->name);
		nvl_metric_begin(&writer->page, name, info->help);
		write_counter(writer, scope, info, false);
	}
}

static void write_growth(struct writer *writer)
{
	nvl_metric_begin(&writer->page, NVL_METRIC_RECENT_ERRORS,
			 "Growth within the window of each error counter that grew.");
	nvl_for_each_counter(info)
		write_counter(writer, NVL_METRIC_PORT, info, true);
}

char *nvl_metrics_text(const struct nvl_snapshot *snap, const struct nvl_health *health,
		       const struct nvl_thresholds *limits, unsigned int extras)
{
	const struct nvl_node *own = snap->nodes;
	const char *cluster_uuid = nvl_node_cluster_uuid(own);
	struct writer writer = {
		.page = { .out = { xrealloc(NULL, USUAL_PAGE_BYTES, 1), .room = USUAL_PAGE_BYTES },
			  .replayed = snap->replayed,
			  .name = "" },
		.snap = snap,
		.domain = *cluster_uuid ? cluster_uuid : own->name,
		.system = nvl_system_identify(&own, 1),
	};
	struct nvl_totals totals;

	/* A tray outside any cluster must not pass for a rack that lacks all its other trays. */
	if (!*cluster_uuid && writer.system && writer.system->hosts > 1)
		writer.system = NULL;

	nvl_totals_init(&totals);
	nvl_totals_add_node(&totals, own);
	totals = nvl_totals_for_output(&totals);
	add_subject(&writer, NVL_METRIC_TOTALS, own, NULL, &totals);
	add_subjects(&writer, snap);
	if (extras & NVL_METRICS_JOBS)
		add_jobs(&writer, snap);
	nvl_buffer_text(&writer.labels); /* so that it is not NULL */

	nvl_write_health_metrics(&writer.page, snap, health, limits, writer.domain);
	array_for_each(metric, nvl_metric_table, nvl_nr_metrics) {
		if (strcmp(metric->name, writer.page.name))
			nvl_metric_begin(&writer.page, metric->name, metric->help);
		for_each_item(subject, &writer, metric->scope)
			write_series(&writer, metric, subject);
	}
	nvl_write_ack_metrics(&writer.page, own, writer.domain);
	write_up(&writer);
	write_throttle_reasons(&writer);
	if (extras & NVL_METRICS_JOBS)
		write_job_counts(&writer);
	write_counters(&writer, NVL_METRIC_PORT, NVL_METRIC_COUNTER_PREFIX,
		       extras & NVL_METRICS_FEC_BINS);
	write_growth(&writer);
	write_counters(&writer, NVL_METRIC_ADAPTER, NVL_METRIC_ADAPTER_PREFIX, false);
	write_adapter_shares(&writer);

	array_for_each(subjects, writer.scopes, NVL_NR_METRIC_SCOPES)
		free(subjects->list);
	free(writer.labels.text);
	return nvl_buffer_text(&writer.page.out);
}
