// SPDX-License-Identifier: GPL-2.0
/*
 * GPM's samples, which take no profiling lock. They give the GPU's activity, the traffic of C2C
 * links, and that of NVLinks whose byte counters do not answer.
 */
#include <limits.h>

#include "base/clock.h"
#include "source/nvml/gpu.h"

#define GPM_MIN_GAP_NS (101 * NSEC_PER_MSEC) /* GPM wants more than 100 ms between samples */
#define METRICS_PER_C2C_LINK \
	(NV_GPM_METRIC_C2C_LINK1_TOTAL_TX_PER_SEC - NV_GPM_METRIC_C2C_LINK0_TOTAL_TX_PER_SEC)
#define LINKS_IN_FIRST_RANGE \
	((NV_GPM_METRIC_NVLINK_L17_TX_PER_SEC + 1 - NV_GPM_METRIC_NVLINK_L0_RX_PER_SEC) / 2)

_Static_assert(NV_GPM_METRIC_NVLINK_L18_RX_PER_SEC + 2 * (NVML_MAX_LINKS - LINKS_IN_FIRST_RANGE) ==
		       NV_GPM_METRIC_NVLINK_L35_TX_PER_SEC + 1,
	       "more links need another range of metrics");

static bool gives_traffic(const struct nvml_gpu *gpu)
{
	return gpu->nr_c2c_links || gpu->nvlinks_by_gpm;
}

/* Under MIG, GPM's data about the whole GPU needs privileges. */
static bool gives_activity(const struct nvml_gpu *gpu)
{
	return gpu->periods.activity && !gpu->mig;
}

/* No rule judges C2C traffic or activity. */
static void record(struct nvml_gpu *gpu, unsigned int query, unsigned int ret)
{
	if (gives_traffic(gpu))
		nvml_gaps_record(&gpu->gaps, query, 0, ret,
				 NVML_USE(TRAFFIC, !gpu->nvlinks_by_gpm));
	if (gives_activity(gpu))
		nvml_gaps_record(&gpu->gaps, query, 0, ret, NVML_OPTIONAL(ACTIVITY));
}

void nvml_start_gpm(struct nvml_gpu *gpu)
{
	struct nvml_gpm_support support = { NV_GPM_SUPPORT_VERSION, UINT_MAX };
	unsigned int ret;

	if (!gives_traffic(gpu) && !gives_activity(gpu))
		return;
	ret = nvml_ask(gpu, gpm_support, &support);
	ret = nvml_unless_empty(ret, support.is_supported_device != UINT_MAX);
	nvml_gaps_begin(&gpu->gaps, NVML_PART_GPM_START);
	record(gpu, NVML_QUERY_gpm_support, ret);
	if (ret || !support.is_supported_device)
		return;
	array_for_each(sample, gpu->gpm, ARRAY_SIZE(gpu->gpm)) {
		if (*sample)
			continue;
		ret = nvml_gpu_call(gpu, gpm_alloc, sample);
		if (ret)
			*sample = NULL;
		record(gpu, NVML_QUERY_gpm_alloc, ret);
	}
}

unsigned int nvml_gpm_nvlink_rx(unsigned int link)
{
	if (link < LINKS_IN_FIRST_RANGE)
		return NV_GPM_METRIC_NVLINK_L0_RX_PER_SEC + 2 * link;
	return NV_GPM_METRIC_NVLINK_L18_RX_PER_SEC + 2 * (link - LINKS_IN_FIRST_RANGE);
}

static bool read_by_gpm(const struct nvml_gpu *gpu, const struct nvl_port *port)
{
	return !nvl_port_info(port)->fabric ||
	       (gpu->nvlinks_by_gpm && port->state != NVL_PORT_STATE_UNUSED);
}

static void add_metric(struct nvml_gpm_request *request, unsigned int id)
{
	request->metrics[request->num_metrics++] =
		(struct nvml_gpm_metric){ .metric_id = id, .nvml_return = NV_ERROR_NO_DATA };
}

/* Asks for TX, then RX. */
static void add_link_metrics(struct nvml_gpm_request *request, const struct nvl_port *port)
{
	unsigned int link = port->index;

	if (port->kind == NVL_PORT_KIND_C2C) {
		add_metric(request,
			   NV_GPM_METRIC_C2C_LINK0_DATA_TX_PER_SEC + link * METRICS_PER_C2C_LINK);
		add_metric(request,
			   NV_GPM_METRIC_C2C_LINK0_DATA_RX_PER_SEC + link * METRICS_PER_C2C_LINK);
	} else {
		add_metric(request, nvml_gpm_nvlink_rx(link) + 1);
		add_metric(request, nvml_gpm_nvlink_rx(link));
	}
}

/* GPM gives the mean rate between its samples; the byte counter is our sum of those. */
static double account(struct nvml_gpu *gpu, struct nvl_port *port, unsigned int counter,
		      const struct nvml_gpm_metric *metric, double seconds)
{
	bool c2c = port->kind == NVL_PORT_KIND_C2C;
	double rate = metric ? nvml_gpm_rate(metric) : NAN;
	unsigned int ret =
		nvml_unless_empty(metric ? metric->nvml_return : NV_SUCCESS, !isnan(rate));

	if (metric)
		nvml_record_port(gpu, port, c2c ? NVML_QUERY_C2C_RATE : NVML_QUERY_NVLINK_RATE, ret,
				 NVML_USE(TRAFFIC, c2c));
	if (ret) {
		nvl_counters_drop(&port->counters, 1ULL << counter);
		return NAN;
	}
	nvl_counter_set(nvl_counters_edit(&port->counters), counter,
			port->counters->values[counter] + (u64)(rate * seconds));
	port->traffic_basis = NVL_TRAFFIC_BASIS_PAYLOAD;
	return rate;
}

/* @metrics holds TX and RX for each link, or is NULL if there is no answer. */
static void store_traffic(struct nvml_gpu *gpu, const struct nvml_gpm_metric *metrics,
			  double seconds)
{
	nvl_for_each_port(port, gpu->dev) {
		if (!read_by_gpm(gpu, port))
			continue;
		port->tx_bytes_per_sec = account(gpu, port, NVLFABRIC_A_COUNTER_TX_BYTES,
						 metrics ? metrics++ : NULL, seconds);
		port->rx_bytes_per_sec = account(gpu, port, NVLFABRIC_A_COUNTER_RX_BYTES,
						 metrics ? metrics++ : NULL, seconds);
	}
}

static void compare_samples(struct nvml_gpu *gpu, double seconds)
{
	struct nvml_gpm_request request = {
		.version = NV_GPM_METRICS_GET_VERSION,
		.sample1 = gpu->gpm[1],
		.sample2 = gpu->gpm[0],
	};
	const struct nvml_gpm_metric *activity;
	unsigned int ret;

	nvl_for_each_port(port, gpu->dev)
		if (read_by_gpm(gpu, port))
			add_link_metrics(&request, port);
	activity = &request.metrics[request.num_metrics];
	for (unsigned int i = 0; gives_activity(gpu) && i < NVML_NR_ACTIVITY_METRICS; i++)
		add_metric(&request, nvml_activity_metrics[i]);
	ret = nvml_gpu_call(gpu, gpm_metrics, &request);
	record(gpu, NVML_QUERY_gpm_metrics, ret);
	store_traffic(gpu, ret ? NULL : request.metrics, seconds);
	nvml_store_gpm_activity(gpu, ret || !gives_activity(gpu) ? NULL : activity);
}

void nvml_read_gpm(struct nvml_gpu *gpu)
{
	struct nvml_gpm_sample *next = gpu->gpm[1];
	s64 before_ns = gpu->gpm_ns;
	unsigned int ret;

	if (!gives_activity(gpu)) {
		gpu->gpm_starting = false;
		nvml_store_gpm_activity(gpu, NULL);
	}
	if (!gives_traffic(gpu) && !gives_activity(gpu)) {
		gpu->gpm_ns = 0;
		nvml_gaps_begin(&gpu->gaps, NVML_PART_GPM_START);
		nvml_gaps_begin(&gpu->gaps, NVML_PART_GPM);
		return;
	}
	if (!gpu->gpm[0] || !next || nvl_monotonic_ns() - before_ns < GPM_MIN_GAP_NS)
		return;
	ret = nvml_ask(gpu, gpm_sample, next);
	nvml_gaps_begin(&gpu->gaps, NVML_PART_GPM);
	record(gpu, NVML_QUERY_gpm_sample, ret);
	gpu->gpm_starting = !ret && !before_ns && !gpu->sampled && gives_activity(gpu);
	if (ret) {
		gpu->gpm_ns = 0;
		store_traffic(gpu, NULL, 0);
		nvml_store_gpm_activity(gpu, NULL);
		return;
	}

	gpu->gpm[1] = gpu->gpm[0];
	gpu->gpm[0] = next;
	gpu->gpm_ns = nvl_monotonic_ns();
	if (before_ns)
		compare_samples(gpu, (double)(gpu->gpm_ns - before_ns) / NSEC_PER_SEC);
}

void nvml_free_gpm(struct nvml_gpu *gpu)
{
	array_for_each(sample, gpu->gpm, ARRAY_SIZE(gpu->gpm))
		if (*sample)
			nvml_call(gpu->lib, gpm_free, *sample);
}
