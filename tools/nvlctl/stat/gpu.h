/* SPDX-License-Identifier: GPL-2.0 */
/* One GPU's samples, added up. */
#ifndef NVLCTL_STAT_GPU_H
#define NVLCTL_STAT_GPU_H

#include "histogram.h"
#include "link.h"

struct path_link {
	char adapter[64]; /* "" for a GPU's own port */
	s64 index;
	double share; /* of its traffic that is this GPU's */
	bool inferred; /* that share, since the adapter's own GPUs are not known */
	struct link link;
};

struct path_tally {
	struct path_link *links;
	size_t nr_links;
	bool listed; /* its source lists such links, so having none means that there is none */
	double rate[NR_DIRECTIONS]; /* in the GPU's last sample, or NaN */
	struct histogram rates[NR_DIRECTIONS];
};

/* Weighted by time. */
struct average {
	double sum;
	double ms;
};

/* Zeroed means never seen. */
struct gpu_tally {
	char node[NVL_TEXT_SIZE];
	char device[NVL_TEXT_SIZE];
	char uuid[NVL_TEXT_SIZE];
	char model[NVL_TEXT_SIZE];
	bool selected;
	char doubt[NVL_TEXT_SIZE]; /* why it may belong to the selection all the same; or "" */

	bool started;
	bool began_silent;
	bool silent; /* in its last sample */
	char reason[NVL_TEXT_SIZE]; /* why it last was */
	s64 first_ms;
	s64 last_ms;
	s64 clock_ns;
	s64 interval_ms;
	u64 origin;
	struct path_tally paths[NVL_NR_PATHS];
	bool paired; /* it has had an adapter that was known to be its own */
	bool pcie_spot_sampled;
	bool counts_wire_bytes;

	bool missed_first_errors;
	bool missed_last_errors;
	s64 xids_base;
	double xids;
	struct average activity[NR_ACTIVITIES];
	struct average throttled[NR_THROTTLE_REASONS];
};

/* @dev's ages count back from @time_ms. */
void gpu_tally_add(struct gpu_tally *gpu, const struct nvl_node *node, const struct nvl_device *dev,
		   s64 time_ms, const struct span *span);
/* Whether another sample could add nothing to its bytes. */
bool gpu_tally_reached_end(const struct gpu_tally *gpu, const struct span *span);
/* Errors are complete if they were last read at @errors_fresh_ms or later. */
void gpu_tally_figures(const struct gpu_tally *gpu, const struct span *span, s64 errors_fresh_ms,
		       struct figures *figures);
void gpu_tally_clear(struct gpu_tally *gpu);

/* Fill in p95 and peak, once the mean is there. */
void path_set_distribution(struct path_figures *path, const struct histogram rates[NR_DIRECTIONS]);

#endif
