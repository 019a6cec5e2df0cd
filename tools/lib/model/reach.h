/* SPDX-License-Identifier: GPL-2.0 */
/* Which GPUs of a domain can reach which, and over how many NVLinks. */
#ifndef NVL_MODEL_REACH_H
#define NVL_MODEL_REACH_H

#include "model/wiring.h"

/* The wired links of one GPU that share a far end. */
struct nvl_bundle {
	struct nvl_peer end; /* as nvl_wiring_end(); without a port, and maybe without a name */
	s64 links;
	s64 working;
};

/* Points into the snapshot that it was made from. */
struct nvl_reach_gpu {
	const struct nvl_node *node;
	const struct nvl_device *dev;
	bool known; /* the present state of each of its links is known */
	struct nvl_bundle *bundles;
	size_t nr_bundles;
};

struct nvl_reach {
	struct nvl_reach_gpu *gpus; /* host by host, and within one as nvidia-smi numbers them */
	size_t nr_gpus;
};

struct nvl_reach_path {
	s64 links; /* or NVL_UNKNOWN */
	bool inferred; /* inferred wiring lowered the count */
};

void nvl_reach_build(struct nvl_reach *reach, const struct nvl_domain *domain);
void nvl_reach_free(struct nvl_reach *reach);

/* The links that two different GPUs of one domain can use to each other now. */
struct nvl_reach_path nvl_reach_path(const struct nvl_reach_gpu *a, const struct nvl_reach_gpu *b);

#endif
