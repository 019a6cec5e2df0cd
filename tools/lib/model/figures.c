// SPDX-License-Identifier: GPL-2.0
#include "model/figures.h"

/* Below this median, in bytes per second, a difference is noise. */
#define MIN_COMPARED_RATE 100e6

double nvl_gpu_figure(const struct nvl_node *node, const struct nvl_device *gpu,
		      enum nvl_figure figure)
{
	if (!nvl_device_is_current(node, gpu))
		return NAN;
	switch (figure) {
	case NVL_FIGURE_NVLINK:
	case NVL_FIGURE_C2C:
	case NVL_FIGURE_NETWORK:
	case NVL_FIGURE_PCIE:
		return nvl_traffic_rate(nvl_gpu_traffic(node, gpu, (enum nvl_path)figure));
	case NVL_FIGURE_RECENT_NVLINK:
		return nvl_traffic_rate(nvl_gpu_recent_traffic(node, gpu, NVL_PORT_KIND_NVLINK));
	case NVL_FIGURE_RECENT_C2C:
		return nvl_traffic_rate(nvl_gpu_recent_traffic(node, gpu, NVL_PORT_KIND_C2C));
	case NVL_FIGURE_BUSY:
		return gpu->busy_ratio;
	case NVL_FIGURE_SM:
		return gpu->sm_ratio;
	case NVL_FIGURE_TENSOR:
		return gpu->tensor_ratio;
	case NVL_FIGURE_MEMORY_BANDWIDTH:
		return gpu->memory_bandwidth_ratio;
	case NVL_FIGURE_POWER:
		return gpu->power_watts;
	case NVL_FIGURE_SM_CLOCK:
		break;
	}
	return gpu->sm_clock_hertz < 0 ? NAN : (double)gpu->sm_clock_hertz;
}

static int compare_values(const void *a, const void *b)
{
	return compare(*(const double *)a, *(const double *)b);
}

struct nvl_spread nvl_spread_of(double *values, size_t count)
{
	double sum = 0;

	if (!count)
		return (struct nvl_spread){ NAN, NAN, NAN, NAN, NAN };
	qsort(values, count, sizeof(*values), compare_values);
	array_for_each(value, values, count)
		sum += *value;
	return (struct nvl_spread){
		.min = values[0],
		.median = (values[(count - 1) / 2] + values[count / 2]) / 2,
		.high_median = values[count / 2],
		.mean = sum / (double)count,
		.max = values[count - 1],
		.count = count,
	};
}

struct nvl_spread nvl_job_spread(const struct nvl_job_group *group, enum nvl_figure figure)
{
	struct nvl_spread spread;
	double *values = NULL;
	size_t count = 0;

	nvl_for_each_job_gpu(gpu, group) {
		double value = nvl_gpu_figure(gpu->node, gpu->dev, figure);

		if (!isnan(value))
			*array_add(values, count) = value;
	}
	spread = nvl_spread_of(values, count);
	free(values);
	return spread;
}

struct nvl_traffic nvl_job_traffic(const struct nvl_job_group *group, enum nvl_path path,
				   size_t *rated)
{
	struct nvl_traffic sum = {};
	size_t count = 0;

	nvl_for_each_job_gpu(gpu, group) {
		struct nvl_traffic traffic = nvl_gpu_traffic(gpu->node, gpu->dev, path);

		if (!nvl_device_is_current(gpu->node, gpu->dev) || isnan(traffic.tx) ||
		    isnan(traffic.rx))
			continue;
		count++;
		sum.tx += traffic.tx;
		sum.rx += traffic.rx;
		sum.capacity += traffic.capacity;
		sum.shared |= traffic.shared;
	}
	if (rated)
		*rated = count;
	return count ? sum : (struct nvl_traffic){ NAN, NAN, NAN };
}

bool nvl_spread_compares(const struct nvl_spread *spread)
{
	return spread->count >= 2 && spread->median >= MIN_COMPARED_RATE;
}

double nvl_job_difference(const struct nvl_job_gpu *gpu, const struct nvl_spread *spread)
{
	if (!nvl_spread_compares(spread))
		return NAN;
	return nvl_gpu_figure(gpu->node, gpu->dev, NVL_FIGURE_RECENT_NVLINK) / spread->median - 1;
}
