// SPDX-License-Identifier: GPL-2.0
/* How busy a GPU is, and its PCIe rates: from GPM, and from the plain calls where it gives none. */
#include <limits.h>

#include "base/clock.h"
#include "model/driver.h"
#include "source/nvml/gpu.h"

#define KIB 1024.0

const unsigned int nvml_activity_metrics[NVML_NR_ACTIVITY_METRICS] = {
	[NVML_BUSY] = NV_GPM_METRIC_GRAPHICS_UTIL,
	[NVML_SM] = NV_GPM_METRIC_SM_UTIL,
	[NVML_TENSOR] = NV_GPM_METRIC_ANY_TENSOR_UTIL,
	[NVML_MEMORY_BANDWIDTH] = NV_GPM_METRIC_DRAM_BW_UTIL,
	[NVML_PCIE_TX] = NV_GPM_METRIC_PCIE_TX_PER_SEC,
	[NVML_PCIE_RX] = NV_GPM_METRIC_PCIE_RX_PER_SEC,
};

void nvml_store_gpm_activity(struct nvml_gpu *gpu, const struct nvml_gpm_metric *metrics)
{
	for (unsigned int i = 0; i < NVML_NR_ACTIVITY_METRICS; i++) {
		double value = NAN;

		if (metrics && !metrics[i].nvml_return)
			value = i < NVML_PCIE_TX ? nvl_percent_to_ratio(metrics[i].value) :
						   nvml_gpm_rate(&metrics[i]);
		if (metrics)
			nvml_gaps_record(&gpu->gaps, NVML_QUERY_GPM_ACTIVITY, i,
					 nvml_unless_empty(metrics[i].nvml_return, !isnan(value)),
					 NVML_OPTIONAL(ACTIVITY));
		gpu->gpm_activity[i] = value;
	}
}

static void read_utilization(struct nvml_gpu *gpu)
{
	struct nvml_utilization percent = { UINT_MAX, UINT_MAX };
	unsigned int ret = nvml_ask(gpu, utilization, &percent);
	struct nvl_device *dev = gpu->dev;

	ret = nvml_unless_empty(ret, percent.gpu <= 100 && percent.memory <= 100);
	nvml_record(gpu, utilization, ret, NVML_OPTIONAL(ACTIVITY));
	if (ret)
		return;
	if (isnan(dev->busy_ratio))
		dev->busy_ratio = nvl_percent_to_ratio(percent.gpu);
	if (isnan(dev->memory_bandwidth_ratio))
		dev->memory_bandwidth_ratio = nvl_percent_to_ratio(percent.memory);
}

static double read_pcie_rate(struct nvml_gpu *gpu, unsigned int direction)
{
	unsigned int kib = UINT_MAX, ret = nvml_ask(gpu, pcie_throughput, direction, &kib);

	ret = nvml_unless_empty(ret, kib != UINT_MAX);
	nvml_gaps_record(&gpu->gaps, NVML_QUERY_pcie_throughput, direction, ret,
			 NVML_OPTIONAL(ACTIVITY));
	return ret ? NAN : kib * KIB;
}

/*
 * Each direction blocks for the 20 ms that it measures, so this is read rarely, and never in a
 * program's first sample. The byte counters (fields 197 and 198) cannot replace it: they are 32 bits
 * wide, and a busy link wraps them several times a second.
 */
static void read_pcie_spot_sample(struct nvml_gpu *gpu)
{
	struct nvl_device *dev = gpu->dev;
	s64 now_ms = nvl_monotonic_ms();

	if (!gpu->sampled ||
	    (gpu->pcie_ms && now_ms - gpu->pcie_ms < max(gpu->periods.status_ms, MSEC_PER_SEC)))
		return;
	nvml_gaps_begin(&gpu->gaps, NVML_PART_PCIE);
	dev->pcie_tx_bytes_per_sec = read_pcie_rate(gpu, NV_PCIE_UTIL_TX_BYTES);
	dev->pcie_rx_bytes_per_sec = read_pcie_rate(gpu, NV_PCIE_UTIL_RX_BYTES);
	dev->pcie_spot_sample = !isnan(dev->pcie_tx_bytes_per_sec) ||
				!isnan(dev->pcie_rx_bytes_per_sec);
	gpu->pcie_ms = gpu->fault ? 0 : now_ms;
}

void nvml_read_activity(struct nvml_gpu *gpu)
{
	const double *gpm = gpu->gpm_activity;
	struct nvl_device *dev = gpu->dev;

	if (!gpu->periods.activity)
		return;
	nvml_gaps_begin(&gpu->gaps, NVML_PART_UTILIZATION);
	dev->busy_ratio = gpm[NVML_BUSY];
	dev->sm_ratio = gpm[NVML_SM];
	dev->tensor_ratio = gpm[NVML_TENSOR];
	dev->memory_bandwidth_ratio = gpm[NVML_MEMORY_BANDWIDTH];
	if (!gpu->mig && !gpu->gpm_starting &&
	    (isnan(dev->busy_ratio) || isnan(dev->memory_bandwidth_ratio)))
		read_utilization(gpu);

	if (!gpu->gpm_starting && (isnan(gpm[NVML_PCIE_TX]) || isnan(gpm[NVML_PCIE_RX]))) {
		read_pcie_spot_sample(gpu);
		return;
	}
	nvml_gaps_begin(&gpu->gaps, NVML_PART_PCIE);
	dev->pcie_tx_bytes_per_sec = gpm[NVML_PCIE_TX];
	dev->pcie_rx_bytes_per_sec = gpm[NVML_PCIE_RX];
	dev->pcie_spot_sample = false;
	gpu->pcie_ms = 0;
}
