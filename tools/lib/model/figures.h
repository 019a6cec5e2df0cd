/* SPDX-License-Identifier: GPL-2.0 */
/* The figures by which a job's GPUs are compared, and the job's sums and medians of them. */
#ifndef NVL_MODEL_FIGURES_H
#define NVL_MODEL_FIGURES_H

#include "model/jobs.h"
#include "model/traffic.h"

enum nvl_figure {
	/* Bytes per second in the busier direction, in the last sample. */
	NVL_FIGURE_NVLINK = NVL_PATH_NVLINK,
	NVL_FIGURE_C2C = NVL_PATH_C2C,
	NVL_FIGURE_NETWORK = NVL_PATH_NETWORK,
	NVL_FIGURE_PCIE = NVL_PATH_PCIE,
	/* The same, smoothed. GPUs are sampled at different moments, so compare them by these. */
	NVL_FIGURE_RECENT_NVLINK,
	NVL_FIGURE_RECENT_C2C,
	/* From 0 to 1. */
	NVL_FIGURE_BUSY,
	NVL_FIGURE_SM,
	NVL_FIGURE_TENSOR,
	NVL_FIGURE_MEMORY_BANDWIDTH,
	NVL_FIGURE_SM_CLOCK, /* hertz */
	NVL_FIGURE_POWER, /* watts */
};

#define NVL_NR_FIGURES (NVL_FIGURE_POWER + 1)

/* Each of the job's figures is NaN if no GPU has that figure. */
struct nvl_spread {
	double min;
	double median;
	double high_median; /* of an even count, the higher of the middle two */
	double mean;
	double max;
	size_t count; /* of the GPUs that have it */
};

/* NaN if it is unknown, and for a GPU that does not report now. */
double nvl_gpu_figure(const struct nvl_node *node, const struct nvl_device *gpu,
		      enum nvl_figure figure);
struct nvl_spread nvl_job_spread(const struct nvl_job_group *group, enum nvl_figure figure);
/* The same for any numbers, none of which is NaN. It sorts them. */
struct nvl_spread nvl_spread_of(double *values, size_t count);

/* The sum over the job's GPUs that have a rate on @path. *@rated, unless NULL, counts them. */
struct nvl_traffic nvl_job_traffic(const struct nvl_job_group *group, enum nvl_path path,
				   size_t *rated);

/* Whether rates with this spread are enough, and high enough, for their differences to count. */
bool nvl_spread_compares(const struct nvl_spread *spread);

/*
 * How far a GPU's smoothed NVLink rate is from its job's median: -0.4 is 40% below it. @spread is
 * the job's, of NVL_FIGURE_RECENT_NVLINK. NaN for a job of one GPU, or one too idle to compare.
 */
double nvl_job_difference(const struct nvl_job_gpu *gpu, const struct nvl_spread *spread);

#endif
