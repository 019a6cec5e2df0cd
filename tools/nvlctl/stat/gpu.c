// SPDX-License-Identifier: GPL-2.0
#include "gpu.h"

#include <string.h>

#include "base/clock.h"
#include "model/cache.h"
#include "model/node.h"

#define FIRST_GENERATION_READ_BY_GPM 6
/* Without GPM, one in five samples has a new PCIe rate, of 20 ms. Fewer than four say nothing. */
#define SPOT_SAMPLED_INTERVALS 20
#define OLDEST_MS (365 * NVL_DAY_MS)
#define FNV_PRIME 0x100000001b3ULL

#define for_each_link(entry, path) array_for_each(entry, (path)->links, (path)->nr_links)

static u64 mix(u64 hash, u64 value)
{
	return (hash ^ value) * FNV_PRIME;
}

static u64 mix_text(u64 hash, const char *text)
{
	do
		hash = mix(hash, (u8)*text);
	while (*text++);
	return hash;
}

static struct path_link *obtain_link(struct path_tally *path, const char *adapter, s64 index)
{
	struct path_link *entry;

	/* Ports come in order, so this is nearly always it. */
	if (!*adapter && (size_t)index < path->nr_links && path->links[index].index == index)
		return &path->links[index];
	entry = array_find(old, path->links, path->nr_links,
			   old->index == index && !strcmp(old->adapter, adapter));
	if (!entry) {
		entry = array_add(path->links, path->nr_links);
		nvl_text_set(entry->adapter, adapter);
		entry->index = index;
		entry->share = 1;
	}
	return entry;
}

/* Where GPM stands in, the byte counters are sums of its rates. Such a link counts no packets. */
static bool counts_bytes(const struct nvl_device *dev, const struct nvl_port *port)
{
	return port->kind == NVL_PORT_KIND_NVLINK &&
	       (dev->source != NVL_DATA_SOURCE_NVML ||
		port->generation < FIRST_GENERATION_READ_BY_GPM ||
		nvl_counter_known(port->counters, NVLFABRIC_A_COUNTER_TX_PACKETS) ||
		isnan(port->tx_bytes_per_sec));
}

/* The CPU counts all of a GPU's C2C links as one, so each gets an even share. */
static void take_cpu_rates(struct link_sample *sample, const struct nvl_port *cpu_end,
			   size_t nr_links)
{
	sample->rate[TX] = cpu_end->rx_bytes_per_sec / (double)nr_links;
	sample->rate[RX] = cpu_end->tx_bytes_per_sec / (double)nr_links;
}

static void add_ports(struct gpu_tally *gpu, const struct nvl_node *node,
		      const struct nvl_device *dev, const struct link_sample *common,
		      const struct span *span)
{
	const struct nvl_port *cpu_end = nvl_c2c_stand_in(node, dev).port;
	size_t nr_c2c = 0;

	nvl_for_each_port(port, dev)
		nr_c2c += port->kind == NVL_PORT_KIND_C2C;
	nvl_for_each_port(port, dev) {
		enum nvl_path path = port->kind == NVL_PORT_KIND_C2C ? NVL_PATH_C2C :
								       NVL_PATH_NVLINK;
		struct link_sample sample = *common;

		sample.working = nvl_port_working(port) || (port->state == NVL_PORT_STATE_UNKNOWN &&
							    dev->state != NVL_DEVICE_STATE_MIG);
		gpu->counts_wire_bytes |= path == NVL_PATH_NVLINK &&
					  port->traffic_basis == NVL_TRAFFIC_BASIS_WIRE;
		sample.counts_bytes = counts_bytes(dev, port);
		sample.counters = port->counters;
		sample.rate[TX] = port->tx_bytes_per_sec;
		sample.rate[RX] = port->rx_bytes_per_sec;
		if (cpu_end && path == NVL_PATH_C2C)
			take_cpu_rates(&sample, cpu_end, nr_c2c);
		sample.capacity = sample.working ? port->capacity_bytes_per_sec : NAN;
		link_add(&obtain_link(&gpu->paths[path], "", port->index)->link, &sample, span);
	}
	if (cpu_end && !nr_c2c) {
		struct link_sample sample = *common;

		sample.working = true;
		take_cpu_rates(&sample, cpu_end, 1);
		link_add(&obtain_link(&gpu->paths[NVL_PATH_C2C], "", 0)->link, &sample, span);
	}
}

static void add_pcie(struct gpu_tally *gpu, const struct nvl_device *dev, struct link_sample sample,
		     const struct span *span)
{
	gpu->pcie_spot_sampled |= dev->pcie_spot_sample;
	sample.working = true;
	sample.rate[TX] = dev->pcie_tx_bytes_per_sec;
	sample.rate[RX] = dev->pcie_rx_bytes_per_sec;
	link_add(&obtain_link(&gpu->paths[NVL_PATH_PCIE], "", 0)->link, &sample, span);
}

/*
 * A pairing may be found only after the first samples, but it was so all along. The bytes are kept
 * by adapter, so they follow it. The rates until then were those of the wrong adapters.
 */
static void correct_share(struct gpu_tally *gpu, const struct nvl_adapter *adapter, double share)
{
	struct path_tally *path = &gpu->paths[NVL_PATH_NETWORK];
	struct path_link *entry = array_find(old, path->links, path->nr_links,
					     old->inferred && old->index == adapter->port &&
						     !strcmp(old->adapter, adapter->name));

	if (!entry)
		return;
	entry->share = share;
	if (!share)
		*entry = path->links[--path->nr_links];
	for_each_direction(dir)
		if (!gpu->paired)
			histogram_clear(&path->rates[dir]);
}

static void add_adapters(struct gpu_tally *gpu, const struct nvl_node *node,
			 const struct nvl_device *dev, const struct link_sample *common,
			 s64 received_ms, const struct span *span)
{
	nvl_for_each_adapter(adapter, node) {
		double share = nvl_adapter_share(adapter, dev);
		struct link_sample sample = *common;
		bool inferred = adapter->pairing >= NVL_PAIRING_SOCKET;
		struct path_link *entry;

		if (!inferred)
			correct_share(gpu, adapter, share);
		if (!share)
			continue;
		gpu->paired |= !inferred;
		if (adapter->sample_ns != NVL_UNKNOWN && dev->sample_ns != NVL_UNKNOWN) {
			sample.clock_ns = adapter->sample_ns;
			sample.time_ms += (adapter->sample_ns - dev->sample_ns) / NSEC_PER_MSEC;
			/* The GPU's age leaves out any wait for the adapters. */
			sample.time_ms = min(sample.time_ms, received_ms);
		}
		sample.owner = mix_text(0, adapter->pci);
		sample.origin = mix(mix_text(mix_text(sample.owner, node->boot_id), node->instance),
				    adapter->epoch);
		sample.working = adapter->state == NVL_PORT_STATE_UP ||
				 adapter->state == NVL_PORT_STATE_UNKNOWN;
		sample.counts_bytes = true;
		sample.counters = adapter->counters;
		sample.rate[TX] = adapter->tx_bytes_per_sec;
		sample.rate[RX] = adapter->rx_bytes_per_sec;
		sample.capacity = adapter->capacity_bytes_per_sec;
		entry = obtain_link(&gpu->paths[NVL_PATH_NETWORK], adapter->name, adapter->port);
		/* If its GPUs change, the least share keeps their sum within the adapter's bytes. */
		entry->link.gapped |= entry->link.started && share != entry->share;
		entry->share = fmin(entry->share, share);
		entry->inferred = inferred;
		link_add(&entry->link, &sample, span);
	}
}

static void add_rates(struct gpu_tally *gpu, struct path_tally *path, s64 span_ms)
{
	for_each_direction(dir) {
		double sum = NAN;

		for_each_link(entry, path)
			if (!nvl_overdue(gpu->last_ms - entry->link.last_ms, gpu->interval_ms))
				add_known(&sum, entry->share * entry->link.rate[dir]);
		path->rate[dir] = sum;
		histogram_add(&path->rates[dir], sum, span_ms);
	}
}

static void average_add(struct average *average, double value, s64 ms)
{
	if (isnan(value))
		return;
	average->sum += value * ms;
	average->ms += ms;
}

static void add_activity(struct gpu_tally *gpu, const struct nvl_device *dev, s64 span_ms)
{
	const double values[NR_ACTIVITIES] = {
		dev->busy_ratio,
		dev->sm_ratio,
		dev->tensor_ratio,
		dev->memory_bandwidth_ratio,
		dev->sm_clock_hertz == NVL_UNKNOWN ? NAN : (double)dev->sm_clock_hertz,
	};

	for (size_t i = 0; i < NR_ACTIVITIES; i++)
		average_add(&gpu->activity[i], values[i], span_ms);
	for (size_t i = 0; dev->throttle_reasons != NVL_UNKNOWN && i < NR_THROTTLE_REASONS; i++)
		average_add(&gpu->throttled[i], dev->throttle_reasons >> i & 1, span_ms);
}

static void add_xids(struct gpu_tally *gpu, const struct nvl_device *dev)
{
	if (dev->xids == NVL_UNKNOWN)
		return;
	if (gpu->xids_base != NVL_UNKNOWN)
		add_known(&gpu->xids, max(dev->xids - gpu->xids_base, 0LL));
	gpu->xids_base = dev->xids;
}

static struct link_sample common_sample(const struct nvl_node *node, const struct nvl_device *dev,
					s64 time_ms, s64 interval_ms)
{
	struct link_sample sample = {
		.time_ms = time_ms - min(max(nvl_age_ms(node, dev->age_ms), 0LL), OLDEST_MS),
		.clock_ns = dev->sample_ns,
		.interval_ms = interval_ms,
		.owner = mix_text(0, dev->uuid),
		.counters = &nvl_no_counters,
		.capacity = NAN,
	};

	if (dev->sample_ns == NVL_UNKNOWN)
		sample.clock_ns = (u64)sample.time_ms * NSEC_PER_MSEC;
	sample.origin =
		mix(mix_text(mix_text(sample.owner, node->boot_id), node->instance), dev->epoch);
	return sample;
}

static void note_silence(struct gpu_tally *gpu, const struct nvl_node *node,
			 const struct nvl_device *dev, const struct span *span)
{
	const char *reason = node->state != NVL_NODE_LIVE ? node->reason : dev->reason;

	if (gpu->started && gpu->last_ms >= span->end_ms)
		return;
	gpu->silent = true;
	gpu->began_silent |= !gpu->started;
	nvl_text_set(gpu->reason, *reason ? reason : nvl_name(&nvl_device_states, dev->state));
	for_each_path(path)
		gpu->paths[path].rate[TX] = gpu->paths[path].rate[RX] = NAN;
}

static void note_listed_paths(struct gpu_tally *gpu, const struct nvl_node *node,
			      const struct nvl_device *dev)
{
	gpu->paths[NVL_PATH_NVLINK].listed |= nvl_device_source(dev)->link_states &&
					      !nvl_device_missed(dev, NVL_READING_LINK_STATES);
	gpu->paths[NVL_PATH_C2C].listed |=
		(dev->source == NVL_DATA_SOURCE_NVML || dev->source == NVL_DATA_SOURCE_SIMULATED) &&
		!nvl_device_missed(dev, NVL_READING_C2C);
	gpu->paths[NVL_PATH_NETWORK].listed |= node->nr_adapters > 0;
}

static void start(struct gpu_tally *gpu, const struct nvl_device *dev,
		  const struct link_sample *sample)
{
	gpu->started = true;
	gpu->first_ms = gpu->last_ms = sample->time_ms;
	gpu->clock_ns = sample->clock_ns;
	gpu->missed_first_errors = nvl_device_missed(dev, NVL_READING_ERROR_COUNTERS);
	gpu->xids_base = NVL_UNKNOWN;
	gpu->xids = NAN;
	for_each_path(path)
		gpu->paths[path].rate[TX] = gpu->paths[path].rate[RX] = NAN;
}

void gpu_tally_add(struct gpu_tally *gpu, const struct nvl_node *node, const struct nvl_device *dev,
		   s64 time_ms, const struct span *span)
{
	struct link_sample sample = common_sample(node, dev, time_ms, gpu->interval_ms);
	s64 span_ms;
	bool ended;

	if (!gpu->uuid[0])
		nvl_text_set(gpu->uuid, dev->uuid);
	if (!gpu->model[0])
		nvl_text_set(gpu->model, dev->model);
	if (!nvl_device_is_current(node, dev)) {
		note_silence(gpu, node, dev, span);
		return;
	}
	ended = gpu->started && gpu->last_ms >= span->end_ms;
	if (!gpu->started)
		start(gpu, dev, &sample);
	gpu->silent = false;
	gpu->missed_last_errors = nvl_device_missed(dev, NVL_READING_ERROR_COUNTERS);
	note_listed_paths(gpu, node, dev);
	add_ports(gpu, node, dev, &sample, span);
	add_pcie(gpu, dev, sample, span);
	add_adapters(gpu, node, dev, &sample, time_ms, span);
	add_xids(gpu, dev);

	span_ms = ((double)sample.clock_ns - (double)gpu->clock_ns) / NSEC_PER_MSEC;
	if (ended || (sample.origin == gpu->origin && sample.clock_ns <= gpu->clock_ns))
		return;
	gpu->origin = sample.origin;
	gpu->last_ms = sample.time_ms;
	gpu->clock_ns = sample.clock_ns;
	if (span_ms < SHORTEST_RATE_MS)
		return;
	/* One sample does not speak for a long silence before it. */
	span_ms = min(span_ms, 2 * gpu->interval_ms);
	for_each_path(path)
		add_rates(gpu, &gpu->paths[path], span_ms);
	add_activity(gpu, dev, span_ms);
}

bool gpu_tally_reached_end(const struct gpu_tally *gpu, const struct span *span)
{
	return !gpu->started || gpu->silent || gpu->last_ms >= span->end_ms;
}

void path_set_distribution(struct path_figures *path, const struct histogram rates[NR_DIRECTIONS])
{
	if (isnan(path->bytes[TX]))
		return;
	for_each_direction(dir) {
		path->p95[dir] = histogram_quantile(&rates[dir], 0.95);
		path->peak[dir] = histogram_peak(&rates[dir]);
		/* The last few milliseconds have no rate of their own, but they are in the mean. */
		if (path->peak[dir] < path->mean[dir] && !(path->mean[dir] > path->capacity))
			path->peak[dir] = path->mean[dir];
	}
}

static void sum_links(const struct path_tally *tally, const struct span *span,
		      struct path_figures *path)
{
	bool lacks_capacity = false;

	for_each_link(entry, tally) {
		const struct link *link = &entry->link;

		path->accuracy = max(path->accuracy, link_accuracy(link, span));
		path->shared |= entry->share < 1;
		if (!link->measured_ns)
			continue;
		for_each_direction(dir)
			add_known(&path->bytes[dir], entry->share * link->bytes[dir]);
		path->measured_ms = fmax(path->measured_ms, link->measured_ns / NSEC_PER_MSEC);
		add_known(&path->capacity, entry->share * link->capacity);
		lacks_capacity |= link->expected && !link->capacity;
	}
	if (lacks_capacity || !path->capacity)
		path->capacity = NAN;
	for_each_direction(dir)
		path->mean[dir] = ratio_of(path->bytes[dir] * MSEC_PER_SEC, path->measured_ms);
	if (path->accuracy == ACCURACY_UNKNOWN && !isnan(path->bytes[TX]))
		path->accuracy = ACCURACY_AT_LEAST;
}

static double link_imbalance(const struct path_tally *tally, const struct path_figures *path)
{
	double imbalance = NAN;

	if (!path_complete(path))
		return NAN;
	for_each_direction(dir) {
		double busiest = 0;
		size_t count = 0;

		for_each_link(entry, tally) {
			busiest = fmax(busiest, entry->link.bytes[dir]);
			count += entry->link.expected;
		}
		imbalance = fmax(imbalance, fdim(ratio_of(busiest * count, path->bytes[dir]), 1));
	}
	return imbalance;
}

static void sum_errors(const struct path_tally *tally, s64 fresh_ms, struct figures *figures)
{
	struct nvl_counters *sums = &figures->error_counters;

	for_each_link(entry, tally) {
		const struct link *link = &entry->link;
		double count = 0;

		if (!link->errors_base.present)
			continue;
		nvl_for_each_counter(info) {
			u64 growth = link->errors.values[info->id];

			count += growth;
			if (growth && !entry->adapter[0])
				nvl_counter_set(sums, info->id, sums->values[info->id] + growth);
		}
		if (entry->adapter[0]) {
			/* No errors is a claim that only a whole run supports. */
			if (count || link_errors_complete(link, 0))
				add_known(&figures->adapter_errors, entry->share * count);
			continue;
		}
		add_known(&figures->errors, count);
		figures->errors_at_least |= !link_errors_complete(link, fresh_ms);
	}
}

void gpu_tally_figures(const struct gpu_tally *gpu, const struct span *span, s64 errors_fresh_ms,
		       struct figures *figures)
{
	bool cut = !gpu->started || gpu->began_silent || gpu->silent ||
		   gpu->first_ms - span->slack_ms > span->begin_ms;

	/* A driver that woke up only after the end has counted nothing of the run. */
	if (gpu->started && gpu->first_ms > span->end_ms) {
		for_each_path(path)
			figures->paths[path].accuracy = ACCURACY_UNKNOWN;
		return;
	}
	for_each_path(path) {
		struct path_figures *of = &figures->paths[path];

		if (path == NVL_PATH_PCIE && gpu->pcie_spot_sampled &&
		    gpu->last_ms - gpu->first_ms < SPOT_SAMPLED_INTERVALS * gpu->interval_ms)
			of->accuracy = ACCURACY_UNKNOWN;
		else
			sum_links(&gpu->paths[path], span, of);
		if (cut && path_complete(of))
			of->accuracy = ACCURACY_AT_LEAST;
		if (of->accuracy == ACCURACY_ABSENT && !gpu->paths[path].listed)
			of->accuracy = ACCURACY_UNKNOWN;
		path_set_distribution(of, gpu->paths[path].rates);
		sum_errors(&gpu->paths[path], errors_fresh_ms, figures);
	}
	figures->imbalance =
		link_imbalance(&gpu->paths[NVL_PATH_NVLINK], &figures->paths[NVL_PATH_NVLINK]);
	figures->errors_at_least |= cut || gpu->missed_first_errors || gpu->missed_last_errors;
	if (gpu->started && (gpu->xids || !cut))
		figures->xids = gpu->xids;
	for (size_t i = 0; i < NR_ACTIVITIES; i++)
		figures->activity[i] = ratio_of(gpu->activity[i].sum, gpu->activity[i].ms);
	for (size_t i = 0; i < NR_THROTTLE_REASONS; i++)
		figures->throttled[i] = ratio_of(gpu->throttled[i].sum, gpu->throttled[i].ms);
}

void gpu_tally_clear(struct gpu_tally *gpu)
{
	for_each_path(path) {
		free(gpu->paths[path].links);
		for_each_direction(dir)
			histogram_clear(&gpu->paths[path].rates[dir]);
	}
}
