// SPDX-License-Identifier: GPL-2.0
/*
 * The Chrome trace format: a process for each GPU, with a counter for each value. A viewer draws a
 * counter from its time onwards, while a rate describes the interval that ended at its sample. So
 * each value is written at the time of the sample before.
 */
#include <errno.h>

#include "base/clock.h"
#include "base/map.h"
#include "export.h"
#include "format/buffer.h"
#include "format/period.h"
#include "model/cache.h"
#include "model/traffic.h"

/* Above any that Linux gives out, so that a profiler's own processes keep theirs. */
#define FIRST_PID 10000000
#define GAP_GRACE_MS 1000
/* A daemon waits for a slow driver for up to three quarters of an interval. */
#define MISSED_INTERVALS 1.875
#define LATEST_MS (INT64_MAX / 1000LL) /* that fits in microseconds */
/* The format has no unknown, and a counter that is left alone keeps its last value. */
#define NO_VALUE (-1)
#define NO_DATA "no data"

struct counter {
	struct nvl_short_text name;
	const char *unit;
	double value; /* as last written */
};

struct lane {
	s64 pid;
	s64 end_ms; /* of what has been written */
	s64 sample_id; /* of the sample that ended there; NVL_UNKNOWN after a gap */
	s64 host_ms; /* of its host's last sample, on that host's clock */
	struct nvl_map index; /* of the counters, by name */
	struct counter **counters;
	size_t nr_counters;
	struct nvl_map events; /* those that have been written */
	struct nvl_long_text state; /* "no data", throttle reasons or "" */
	s64 state_ms; /* since when */
};

struct trace {
	FILE *out;
	s64 base_ns;
	struct nvl_buffer line;
	size_t nr_events;
	struct nvl_map index; /* of the lanes, by host and GPU */
	struct lane **lanes;
	size_t nr_lanes;
};

static void add_text(struct trace *trace, const char *key, const char *text)
{
	nvl_buffer_key(&trace->line, key);
	nvl_buffer_add_quoted(&trace->line, text);
}

static void add_integer(struct trace *trace, const char *key, s64 value)
{
	nvl_buffer_key(&trace->line, key);
	nvl_buffer_add(&trace->line, value < 0 ? "-" : "");
	nvl_buffer_add_u64(&trace->line, llabs(value));
}

static void begin_event(struct trace *trace, const struct lane *lane, const char *phase,
			const char *name, s64 time_ms)
{
	trace->line.len = 0;
	nvl_buffer_add(&trace->line, trace->nr_events++ ? ",\n{" : "\n{");
	add_text(trace, "ph", phase);
	add_text(trace, "cat", "nvlfabric");
	add_text(trace, "name", name);
	add_integer(trace, "pid", lane->pid);
	add_integer(trace, "tid", lane->pid);
	add_integer(trace, "ts", time_ms * 1000 - trace->base_ns / 1000);
}

static void begin_args(struct trace *trace)
{
	nvl_buffer_key(&trace->line, "args");
	nvl_buffer_add(&trace->line, "{");
}

static void end_event(struct trace *trace)
{
	nvl_buffer_add(&trace->line, "}}");
	fwrite(trace->line.text, 1, trace->line.len, trace->out);
}

static void write_name(struct trace *trace, const struct lane *lane, const char *what,
		       const char *name)
{
	begin_event(trace, lane, "M", what, lane->end_ms);
	begin_args(trace);
	add_text(trace, "name", name);
	end_event(trace);
}

static void write_counter(struct trace *trace, const struct lane *lane,
			  const struct counter *counter)
{
	begin_event(trace, lane, "C", counter->name.text, lane->end_ms);
	begin_args(trace);
	nvl_buffer_key(&trace->line, counter->unit);
	nvl_buffer_add_real(&trace->line, counter->value);
	end_event(trace);
}

/* A counter begins with its first known value. Each has one series, since viewers stack several. */
static void set_counter(struct trace *trace, struct lane *lane, const char *name, const char *unit,
			double value)
{
	struct counter *counter = nvl_map_get(&lane->index, name);

	value = value >= 0 ? round(value * 1e4) / 1e4 : NO_VALUE;
	if (counter ? counter->value == value : value == NO_VALUE)
		return;
	if (!counter) {
		counter = nvl_map_obtain(&lane->index, name, sizeof(*counter));
		nvl_text_set(counter->name.text, name);
		counter->unit = unit;
		*array_add(lane->counters, lane->nr_counters) = counter;
	}
	counter->value = value;
	write_counter(trace, lane, counter);
}

static void set_rates(struct trace *trace, struct lane *lane, const char *name, double tx,
		      double rx)
{
	set_counter(trace, lane, nvl_textf("%s TX", name).text, "GB/s", tx / 1e9);
	set_counter(trace, lane, nvl_textf("%s RX", name).text, "GB/s", rx / 1e9);
}

/* The state is a slice, which is written when it ends. */
static void set_state(struct trace *trace, struct lane *lane, const char *state)
{
	if (!strcmp(lane->state.text, state))
		return;
	if (lane->state.text[0] && lane->end_ms > lane->state_ms) {
		begin_event(trace, lane, "X", lane->state.text, lane->state_ms);
		add_integer(trace, "dur", (lane->end_ms - lane->state_ms) * 1000);
		begin_args(trace);
		end_event(trace);
	}
	nvl_text_set(lane->state.text, state);
	lane->state_ms = lane->end_ms;
}

static void add_gap(struct trace *trace, struct lane *lane, s64 until_ms)
{
	array_for_each(counter, lane->counters, lane->nr_counters)
		set_counter(trace, lane, (*counter)->name.text, (*counter)->unit, NAN);
	set_state(trace, lane, NO_DATA);
	lane->end_ms = until_ms;
}

static void add_gpu_values(struct trace *trace, struct lane *lane, const struct export_item *item)
{
	const struct nvl_device *gpu = item->dev;

	for (enum nvl_path path = 0; path < NVL_NR_PATHS; path++) {
		struct nvl_traffic traffic = nvl_gpu_traffic(item->node, gpu, path);

		set_rates(trace, lane, nvl_name(&nvl_path_labels, path), traffic.tx, traffic.rx);
	}
	set_counter(trace, lane, "busy", "%", gpu->busy_ratio * 100);
	set_counter(trace, lane, "SM", "%", gpu->sm_ratio * 100);
	set_counter(trace, lane, "tensor", "%", gpu->tensor_ratio * 100);
	set_counter(trace, lane, "memory bandwidth", "%", gpu->memory_bandwidth_ratio * 100);
	set_counter(trace, lane, "SM clock", "MHz", (double)gpu->sm_clock_hertz / 1e6);
}

static void add_interval(struct exporter *exporter, struct lane *lane,
			 const struct export_item *item, s64 until_ms)
{
	s64 reasons = max(item->dev->throttle_reasons, 0LL) & ~(1 << NVL_THROTTLE_IDLE);

	if (!exporter->part.port[0])
		add_gpu_values(exporter->trace, lane, item);
	nvl_for_each_port(port, item->dev)
		if (exporter->by_link && export_wants_port(exporter, port))
			set_rates(exporter->trace, lane, nvl_port_name(port).text,
				  port->tx_bytes_per_sec, port->rx_bytes_per_sec);
	set_state(exporter->trace, lane,
		  reasons ? nvl_textf("throttled: %s", nvl_throttle_text(reasons).text).text : "");
	lane->end_ms = until_ms;
}

/*
 * A profiler runs on the GPU's host, so a merge goes by that host's clock. Otherwise the recorder's
 * clock puts all hosts on one axis.
 */
static s64 time_of_sample(const struct exporter *exporter, const struct export_item *item)
{
	const struct nvl_node *node = item->node;

	if (exporter->profile.path && node->time_ms != NVL_UNKNOWN)
		return min(node->time_ms + max(node->age_ms, 0LL), LATEST_MS);
	return min(item->time_ms, LATEST_MS);
}

/* When something happened that is @age_ms old. With no age, it is as old as its host's data. */
static s64 time_of(const struct exporter *exporter, const struct export_item *item, s64 age_ms)
{
	age_ms = age_ms == NVL_UNKNOWN ? item->node->age_ms : nvl_age_ms(item->node, age_ms);
	age_ms = max(age_ms, 0LL);
	return max(time_of_sample(exporter, item) - age_ms, 0LL);
}

/* Each sample repeats the last hour's events. */
static void add_events(struct exporter *exporter, struct lane *lane, const struct export_item *item)
{
	nvl_for_each_event(event, item->node) {
		s64 time_ms = time_of(exporter, item, event->age_ms);
		struct nvl_sentence title;
		void **seen;

		if (strcmp(event->device, item->dev->name) || event->age_ms == NVL_UNKNOWN ||
		    time_ms < exporter->from_ms)
			continue;
		nvl_text_setf(title.text, "%s%s%s", event->port, event->port[0] ? " " : "",
			      nvl_event_title(event).text);
		seen = nvl_map_slot(&lane->events,
				    nvl_textf("%lld %s", event->time_ms, title.text).text);
		if (*seen)
			continue;
		*seen = lane;
		begin_event(exporter->trace, lane, "i", title.text, time_ms);
		begin_args(exporter->trace);
		add_text(exporter->trace, "text", nvl_event_text(event));
		end_event(exporter->trace);
	}
}

static struct lane *lane_of(struct trace *trace, const struct export_item *item, s64 time_ms)
{
	struct nvl_sentence name;
	struct lane *lane;

	nvl_text_setf(name.text, "%s%s %s",
		      export_is_simulated(item->node, item->dev) ? "SIMULATED " : "",
		      item->node->name, item->dev->name);
	lane = nvl_map_obtain(&trace->index, name.text, sizeof(*lane));
	if (lane->pid)
		return lane;
	lane->pid = FIRST_PID + (s64)trace->nr_lanes;
	lane->end_ms = time_ms;
	lane->sample_id = lane->host_ms = NVL_UNKNOWN;
	*array_add(trace->lanes, trace->nr_lanes) = lane;
	write_name(trace, lane, "process_name", name.text);
	write_name(trace, lane, "thread_name", "state");
	return lane;
}

/* A daemon went on sampling meanwhile, so its rates cover only its last interval. */
static bool missed_samples(const struct lane *lane, const struct nvl_node *node, s64 interval_ms)
{
	return node->instance[0] && node->interval_ms > 0 && lane->host_ms != NVL_UNKNOWN &&
	       (double)node->time_ms - (double)lane->host_ms > MISSED_INTERVALS * interval_ms;
}

static void trace_add(struct exporter *exporter, const struct export_item *item)
{
	const struct nvl_device *gpu = item->dev;
	s64 time_ms, sample_id, interval_ms;
	struct lane *lane;
	bool current, missed;

	if (!gpu || gpu->type != NVL_DEVICE_TYPE_GPU)
		return;
	current = nvl_device_is_current(item->node, gpu);
	time_ms = current ? time_of(exporter, item, gpu->age_ms) : time_of_sample(exporter, item);
	sample_id = gpu->sample_ns != NVL_UNKNOWN ? gpu->sample_ns : time_ms;
	interval_ms = max(item->node->interval_ms, item->snap->interval_ms);
	lane = lane_of(exporter->trace, item, time_ms);
	add_events(exporter, lane, item);
	missed = missed_samples(lane, item->node, interval_ms);
	lane->host_ms = item->node->time_ms;
	if (time_ms < lane->end_ms || (current && sample_id == lane->sample_id))
		return;

	if (!current || lane->sample_id == NVL_UNKNOWN ||
	    nvl_overdue(time_ms - lane->end_ms - GAP_GRACE_MS, max(interval_ms, 0LL)))
		add_gap(exporter->trace, lane, time_ms);
	else if (missed && time_ms - interval_ms > lane->end_ms)
		add_gap(exporter->trace, lane, time_ms - interval_ms);
	if (time_ms > lane->end_ms)
		add_interval(exporter, lane, item, time_ms);
	lane->sample_id = current ? sample_id : NVL_UNKNOWN;
}

static int trace_begin(struct exporter *exporter, struct nvl_error *err)
{
	const struct profile *profile = &exporter->profile;
	int ret = 0;

	if (profile->path)
		ret = profile_copy(profile, 0, profile->events_offset, exporter->out, err);
	else
		fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[", exporter->out);
	if (ret)
		return ret;
	exporter->trace = xzalloc(sizeof(*exporter->trace));
	exporter->trace->out = exporter->out;
	exporter->trace->base_ns = profile->base_ns;
	return 0;
}

static void lane_free(void *data)
{
	struct lane *lane = data;

	nvl_map_clear(&lane->index, free);
	nvl_map_clear(&lane->events, NULL);
	free(lane->counters);
	free(lane);
}

/* A GPU whose samples end early must not seem to keep its last rates. */
static void end_lane(struct trace *trace, struct lane *lane, s64 end_ms)
{
	if (lane->end_ms < end_ms)
		add_gap(trace, lane, end_ms);
	set_state(trace, lane, "");
	array_for_each(counter, lane->counters, lane->nr_counters)
		write_counter(trace, lane, *counter);
}

static int trace_end(struct exporter *exporter, struct nvl_error *err)
{
	const struct profile *profile = &exporter->profile;
	struct trace *trace = exporter->trace;
	s64 end_ms = profile->last_ms;
	size_t nr_events;

	array_for_each(lane, trace->lanes, trace->nr_lanes)
		end_ms = max(end_ms, (*lane)->end_ms);
	array_for_each(lane, trace->lanes, trace->nr_lanes)
		end_lane(trace, *lane, end_ms);
	nr_events = trace->nr_events;
	nvl_map_clear(&trace->index, lane_free);
	free(trace->lanes);
	free(trace->line.text);
	free(trace);

	if (!nr_events)
		return nvl_fail(err, ENODATA, "the samples hold no GPU to draw");
	fputs(profile->path ? "," : "\n]}\n", exporter->out);
	if (!profile->path)
		return 0;
	return profile_copy(profile, profile->events_offset, INT64_MAX, exporter->out, err);
}

const struct export_format export_trace = {
	.earliest_first = true,
	.begin = trace_begin,
	.add = trace_add,
	.end = trace_end,
};
