/* SPDX-License-Identifier: GPL-2.0 */
/* A GPU's traffic on each of the four paths that lead from it. */
#ifndef NVL_MODEL_TRAFFIC_H
#define NVL_MODEL_TRAFFIC_H

#include "model/snapshot.h"

enum nvl_path {
	NVL_PATH_NVLINK,
	NVL_PATH_C2C,
	NVL_PATH_NETWORK,
	NVL_PATH_PCIE,
};

#define NVL_NR_PATHS (NVL_PATH_PCIE + 1)

extern const struct nvl_names nvl_paths; /* in JSON: "nvlink" */
extern const struct nvl_names nvl_path_labels; /* in a sentence: "NVLink" */

/* In bytes per second, each NaN if it is unknown. TX leaves the GPU. */
struct nvl_traffic {
	double tx;
	double rx;
	double capacity; /* one direction */
	/* An adapter serves other GPUs too, and this is an even share of its traffic. */
	bool shared;
};

struct nvl_cpu_end {
	const struct nvl_device *cpu;
	const struct nvl_port *port; /* its RX is the GPU's TX */
};

/* Where the GPU has no C2C rate of its own: the CPU's port that leads to it. Otherwise zeroed. */
struct nvl_cpu_end nvl_c2c_stand_in(const struct nvl_node *node, const struct nvl_device *gpu);

/* The rates are unknown unless every working link of that path has one, or a CPU stands in. */
struct nvl_traffic nvl_gpu_traffic(const struct nvl_node *node, const struct nvl_device *gpu,
				   enum nvl_path path);
/* The same for NVLink or C2C, smoothed over about ten seconds where the source has a history. */
struct nvl_traffic nvl_gpu_recent_traffic(const struct nvl_node *node, const struct nvl_device *gpu,
					  enum nvl_port_kind kind);

/* The busier direction. */
static inline double nvl_traffic_rate(struct nvl_traffic traffic)
{
	return fmax(traffic.tx, traffic.rx);
}

/* The same as a share of capacity, or NaN. Counters that include overhead can pass the capacity. */
static inline double nvl_traffic_load(struct nvl_traffic traffic)
{
	return traffic.capacity > 0 ? min(1.0, nvl_traffic_rate(traffic) / traffic.capacity) : NAN;
}

/* The part of the adapter's traffic that counts for @gpu: 0, 1, or an even share. */
double nvl_adapter_share(const struct nvl_adapter *adapter, const struct nvl_device *gpu);

#endif
