/* SPDX-License-Identifier: GPL-2.0 */
/* The systems that we know. One row describes each. */
#ifndef NVL_MODEL_SYSTEM_H
#define NVL_MODEL_SYSTEM_H

#include "model/snapshot.h"

struct nvl_system {
	const char *name; /* "gb200-nvl72" */
	const char *title; /* "GB200 NVL72" */
	const char *gpu_model; /* "NVIDIA GB200" */
	unsigned int racks;
	unsigned int hosts; /* in all racks */
	unsigned int gpus_per_host;
	unsigned int links_per_gpu;
	unsigned int c2c_links_per_gpu;
	unsigned int switches;
	double link_bytes_per_sec; /* payload, one direction */
};

extern const struct nvl_system nvl_systems[];
extern const size_t nvl_nr_systems;

/* The system that these hosts of one domain belong to, or NULL. */
const struct nvl_system *nvl_system_identify(const struct nvl_node *const *nodes, size_t nr_nodes);

#endif
