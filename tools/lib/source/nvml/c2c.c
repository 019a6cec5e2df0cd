// SPDX-License-Identifier: GPL-2.0
/* The C2C links between a GPU and its Grace, seen from the GPU. Only GPM knows their traffic. */
#include "base/clock.h"
#include "source/nvml/gpu.h"

#define MIB 1048576.0
#define GPM_MIN_GAP_NS (101 * NSEC_PER_MSEC) /* GPM wants more than 100 ms between samples */
#define GPM_MAX_BYTES_PER_SEC 1e15
#define GPM_METRICS_PER_LINK \
	(NV_GPM_METRIC_C2C_LINK1_TOTAL_TX_PER_SEC - NV_GPM_METRIC_C2C_LINK0_TOTAL_TX_PER_SEC)

static void start_gpm(struct nvml_gpu *gpu)
{
	struct nvml_gpm_support support = { .version = NV_GPM_SUPPORT_VERSION };

	if (nvml_ask(gpu, gpm_support, &support) || !support.is_supported_device)
		return;
	array_for_each(sample, gpu->gpm, ARRAY_SIZE(gpu->gpm))
		if (!*sample && nvml_gpu_call(gpu, gpm_alloc, sample))
			*sample = NULL;
}

void nvml_count_c2c_links(struct nvml_gpu *gpu)
{
	const unsigned int id = NV_FI_DEV_C2C_LINK_COUNT;
	u64 count;

	nvml_batch_read(gpu, &id, 1, 1);
	if (!nvml_batch_get(gpu, id, 0, &count) || !count)
		return;

	for (; gpu->nr_c2c_links < min(count, NVML_MAX_C2C_LINKS); gpu->nr_c2c_links++)
		nvl_port_add(gpu->dev, NVLFABRIC_PORT_KIND_C2C, gpu->nr_c2c_links)->peer.type =
			NVLFABRIC_DEVICE_TYPE_CPU;
	start_gpm(gpu);
}

void nvml_read_c2c_status(struct nvml_gpu *gpu)
{
	static const unsigned int ids[] = {
		NV_FI_DEV_C2C_LINK_GET_STATUS,
		NV_FI_DEV_C2C_LINK_POWER_STATE,
		NV_FI_DEV_C2C_LINK_GET_MAX_BW,
	};

	nvml_batch_read(gpu, ids, ARRAY_SIZE(ids), gpu->nr_c2c_links);
	for (unsigned int link = 0; link < gpu->nr_c2c_links; link++) {
		struct nvl_port *port = nvml_c2c_link(gpu, link);
		u64 active, low_power, mbps;

		if (!nvml_batch_get(gpu, NV_FI_DEV_C2C_LINK_GET_STATUS, link, &active))
			port->state = NVLFABRIC_PORT_STATE_UNKNOWN;
		else if (!active)
			port->state = NVLFABRIC_PORT_STATE_DOWN;
		else if (nvml_batch_get(gpu, NV_FI_DEV_C2C_LINK_POWER_STATE, link, &low_power) &&
			 low_power)
			port->state = NVLFABRIC_PORT_STATE_SLEEP;
		else
			port->state = NVLFABRIC_PORT_STATE_UP;

		if (nvml_batch_get(gpu, NV_FI_DEV_C2C_LINK_GET_MAX_BW, link, &mbps) && mbps)
			port->capacity_bytes_per_sec = (double)mbps * 1e6;
	}
}

/* GPM gives the mean rate between its samples; the byte counter is our sum of those. */
static double account(struct nvl_port *port, unsigned int counter,
		      const struct nvml_gpm_metric *metric, double seconds)
{
	double rate = metric ? metric->value * MIB : NAN;

	if (!metric || metric->nvml_return || !(rate >= 0 && rate < GPM_MAX_BYTES_PER_SEC)) {
		port->counters.present &= ~(1ULL << counter);
		return NAN;
	}
	nvl_counter_set(&port->counters, counter,
			port->counters.values[counter] + (u64)(rate * seconds));
	port->traffic_basis = NVLFABRIC_TRAFFIC_BASIS_PAYLOAD;
	return rate;
}

/* @metrics holds TX and RX for each link, or is NULL if there is no answer. */
static void store_traffic(struct nvml_gpu *gpu, const struct nvml_gpm_metric *metrics,
			  double seconds)
{
	for (unsigned int link = 0; link < gpu->nr_c2c_links; link++) {
		struct nvl_port *port = nvml_c2c_link(gpu, link);

		port->tx_bytes_per_sec = account(port, NVLFABRIC_A_COUNTER_TX_BYTES,
						 metrics ? metrics++ : NULL, seconds);
		port->rx_bytes_per_sec = account(port, NVLFABRIC_A_COUNTER_RX_BYTES,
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

	for (unsigned int link = 0; link < gpu->nr_c2c_links; link++) {
		request.metrics[request.num_metrics++].metric_id =
			NV_GPM_METRIC_C2C_LINK0_DATA_TX_PER_SEC + link * GPM_METRICS_PER_LINK;
		request.metrics[request.num_metrics++].metric_id =
			NV_GPM_METRIC_C2C_LINK0_DATA_RX_PER_SEC + link * GPM_METRICS_PER_LINK;
	}
	store_traffic(gpu, nvml_gpu_call(gpu, gpm_metrics, &request) ? NULL : request.metrics,
		      seconds);
}

void nvml_read_c2c_traffic(struct nvml_gpu *gpu)
{
	struct nvml_gpm_sample *next = gpu->gpm[1];
	s64 before_ns = gpu->gpm_ns;

	if (!gpu->gpm[0] || !next || nvl_monotonic_ns() - before_ns < GPM_MIN_GAP_NS)
		return;
	if (nvml_ask(gpu, gpm_sample, next)) {
		gpu->gpm_ns = 0;
		store_traffic(gpu, NULL, 0);
		return;
	}

	gpu->gpm[1] = gpu->gpm[0];
	gpu->gpm[0] = next;
	gpu->gpm_ns = nvl_monotonic_ns();
	if (before_ns)
		compare_samples(gpu, (double)(gpu->gpm_ns - before_ns) / NSEC_PER_SEC);
}

void nvml_free_c2c(struct nvml_gpu *gpu)
{
	array_for_each(sample, gpu->gpm, ARRAY_SIZE(gpu->gpm))
		if (*sample)
			nvml_call(gpu->lib, gpm_free, *sample);
}
