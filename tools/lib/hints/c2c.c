// SPDX-License-Identifier: GPL-2.0
/* A job that fills the link between its GPUs and their CPU. */
#include "hints/finders.h"

/* Copies do not reach the nominal rate, so a link is full well before 100%. */
#define NEAR_CAPACITY 0.8
/* A few samples may be one burst, so they must show more. */
#define BRIEFLY_FULL 0.85

void nvl_hint_find_c2c(struct nvl_hint *hint, const struct nvl_job_group *group)
{
	struct nvl_traffic sum = {};
	bool to_cpu;

	nvl_for_each_job_gpu(gpu, group) {
		struct nvl_traffic c2c =
			nvl_gpu_recent_traffic(gpu->node, gpu->dev, NVL_PORT_KIND_C2C);

		if (!nvl_device_is_current(gpu->node, gpu->dev) ||
		    !(nvl_traffic_load(c2c) >=
		      (nvl_gpu_has_settled(gpu->dev) ? NEAR_CAPACITY : BRIEFLY_FULL)))
			continue;
		nvl_hint_add_gpu(hint, gpu);
		sum.tx += c2c.tx;
		sum.rx += c2c.rx;
		sum.capacity += c2c.capacity;
	}
	if (!hint->nr_gpus)
		return;

	to_cpu = sum.tx > sum.rx;
	nvl_text_setf(hint->summary, "C2C is at %.0f%% of capacity %s the CPU on %s",
		      100 * nvl_traffic_load(sum), to_cpu ? "to" : "from",
		      nvl_hint_gpus_text(hint).text);
	nvl_hint_add_cause(hint,
			   "maybe weights, optimizer state or a KV cache are offloaded to the CPU");
	nvl_hint_add_cause(hint, "maybe kernels %s managed or pinned memory that lies on the CPU",
			   to_cpu ? "write" : "read");
	nvl_hint_add_cause(hint, "maybe %s",
			   to_cpu ? "a checkpoint is being copied out" :
				    "batches or a checkpoint are being copied in");
	nvl_hint_add_caveat(hint, "a burst");
}
