// SPDX-License-Identifier: GPL-2.0
/* A job whose trays could reach each other over NVLink, but use the network. */
#include <string.h>

#include "hints/finders.h"
#include "model/node.h"

/* Of each GPU, in bytes per second and in each direction. Storage seldom does that both ways. */
#define MIN_NETWORK_RATE 1e9
/* Peers send about as much as they receive. A checkpoint or a data set flows one way. */
#define BALANCE 0.5
/* NVLink is idle below this share of the network's rate. */
#define IDLE_SHARE 0.1

/* A host's part of the job. */
struct tray {
	const struct nvl_job_gpu *gpus;
	size_t nr_gpus;
	struct nvl_traffic network;
	double nvlink; /* smoothed */
};

static bool same_clique(const struct nvl_device *a, const struct nvl_device *b)
{
	return a->fabric.clique_id == b->fabric.clique_id &&
	       !strcmp(a->fabric.cluster_uuid, b->fabric.cluster_uuid);
}

static bool is_in_clique(const struct nvl_job_gpu *gpu)
{
	const struct nvl_fabric *fabric = &gpu->dev->fabric;

	return fabric->state == NVL_FABRIC_STATE_COMPLETED && fabric->status <= 0 &&
	       fabric->clique_id != NVL_UNKNOWN && *nvl_node_cluster_uuid(gpu->node);
}

/* Whether an adapter of the GPU also serves a GPU of another job, whose traffic it may carry. */
static bool shares_adapter(const struct nvl_job_gpu *gpu)
{
	nvl_for_each_adapter(adapter, gpu->node)
		if (nvl_adapter_share(adapter, gpu->dev) > 0 &&
		    nvl_node_find_device(dev, gpu->node,
					 nvl_adapter_share(adapter, dev) > 0 &&
						 nvl_gpu_has_other_job(dev, gpu->process)))
			return true;
	return false;
}

/* Sums the tray's traffic, and tells whether it looks like that of a collective. */
static bool talks_over_network(struct tray *tray)
{
	struct nvl_traffic *network = &tray->network;
	double lesser;

	array_for_each(gpu, tray->gpus, tray->nr_gpus) {
		struct nvl_traffic own = nvl_gpu_traffic(gpu->node, gpu->dev, NVL_PATH_NETWORK);

		if (!is_in_clique(gpu) || shares_adapter(gpu))
			return false;
		network->tx += own.tx;
		network->rx += own.rx;
		tray->nvlink += nvl_gpu_figure(gpu->node, gpu->dev, NVL_FIGURE_RECENT_NVLINK);
	}
	lesser = min(network->tx, network->rx);
	return !isnan(tray->nvlink + network->tx + network->rx) &&
	       lesser >= MIN_NETWORK_RATE * (double)tray->nr_gpus &&
	       lesser >= nvl_traffic_rate(*network) * BALANCE;
}

/* The trays that talk over the network. Free the list. */
static struct tray *list_trays(const struct nvl_job_group *group, size_t *count, size_t *all)
{
	const struct nvl_job_gpu *gpu = group->gpus, *end = gpu + group->nr_gpus;
	struct tray *trays = NULL;

	for (*count = *all = 0; gpu < end; ++*all) {
		struct tray tray = { gpu };

		for (; gpu < end && gpu->node == tray.gpus->node; gpu++)
			tray.nr_gpus++;
		if (talks_over_network(&tray))
			*array_add(trays, *count) = tray;
	}
	return trays;
}

/* A ComputeDomain runs an IMEX of its own, of which the host's service says nothing. */
static bool lacks_imex(const struct nvl_job_gpu *gpu)
{
	const struct nvl_node *node = gpu->node;

	return gpu->process->job.kind != NVL_JOB_POD &&
	       (node->services.imex >= NVL_SERVICE_STOPPED || !strcmp(node->imex.state, "down"));
}

static bool has_imex(const struct nvl_node *node)
{
	return node->services.imex == NVL_SERVICE_RUNNING || !strcmp(node->imex.state, "up");
}

/* Whether the job is seen to have GPUs that only the network can reach. */
static bool reaches_further(const struct nvl_job_group *group)
{
	return array_find(gpu, group->gpus, group->nr_gpus,
			  !same_clique(gpu->dev, group->gpus->dev) ||
				  gpu->process->rank >= (s64)group->nr_gpus);
}

static bool nvlink_is_idle(const struct tray *tray)
{
	return tray->nvlink < nvl_traffic_rate(tray->network) * IDLE_SHARE;
}

/* A ring that enters and leaves a tray by the network takes one NVLink hop for each other GPU. */
static bool nvlink_stays_inside(const struct tray *tray)
{
	return tray->nvlink < nvl_traffic_rate(tray->network) * (double)tray->nr_gpus;
}

/* A GPU that has not registered keeps NCCL off NVLink between all the trays of its job. */
static const struct nvl_job_gpu *find_unregistered(const struct nvl_job_group *group)
{
	return array_find(gpu, group->gpus, group->nr_gpus,
			  nvl_device_is_current(gpu->node, gpu->dev) &&
				  gpu->dev->fabric.state > NVL_FABRIC_STATE_UNSUPPORTED &&
				  gpu->dev->fabric.state != NVL_FABRIC_STATE_COMPLETED);
}

/* What the snapshot shows comes first. */
static void add_causes(struct nvl_hint *hint, const struct nvl_job_group *group)
{
	const struct nvl_job_gpu *unregistered = find_unregistered(group);
	const struct nvl_job_gpu *without =
		array_find(gpu, hint->gpus, hint->nr_gpus, lacks_imex(gpu));
	bool pod = hint->job->kind == NVL_JOB_POD;

	if (unregistered)
		nvl_hint_add_cause(hint, "%s %s has not joined the fabric, and NCCL needs all to",
				   unregistered->node->name, unregistered->dev->name);
	if (pod)
		nvl_hint_add_cause(hint, "maybe the pods claim no channel of a ComputeDomain");
	else if (without)
		nvl_hint_add_cause(hint, "IMEX is not running on %s", without->node->name);
	nvl_hint_add_cause(hint, "maybe NCCL_MNNVL_ENABLE=0 is set, in the job or in nccl.conf");
	if (!pod && !without && array_find(gpu, hint->gpus, hint->nr_gpus, !has_imex(gpu->node)))
		nvl_hint_add_cause(hint, "maybe IMEX is not running: see nvidia-imex-ctl -N");
	if (!pod)
		nvl_hint_add_cause(
			hint, "maybe the job has no channel in /dev/nvidia-caps-imex-channels");
	nvl_hint_add_cause(hint, "maybe NCCL_CUMEM_ENABLE=0 or NCCL_P2P_DISABLE=1 is set");
	nvl_hint_add_cause(hint, "maybe NCCL is older than 2.21, or the job uses another library");
}

/*
 * Counters cannot tell NVLink traffic inside a tray from that between trays, and a job of several
 * cliques needs the network. So a busy NVLink takes more evidence than an idle one.
 */
static bool avoids_nvlink(const struct tray *tray, bool alone, bool unregistered)
{
	return nvlink_is_idle(tray) || unregistered || lacks_imex(tray->gpus) ||
	       (alone && nvlink_stays_inside(tray));
}

void nvl_hint_find_network(struct nvl_hint *hint, const struct nvl_job_group *group)
{
	size_t count, all, found = 0;
	struct tray *trays = list_trays(group, &count, &all);
	bool alone = count == all && !reaches_further(group), idle = true;
	bool unregistered = find_unregistered(group);
	double sent = 0;

	array_for_each(tray, trays, count) {
		if (!avoids_nvlink(tray, alone, unregistered) ||
		    !array_find(other, trays, count,
				other != tray && same_clique(other->gpus->dev, tray->gpus->dev) &&
					avoids_nvlink(other, alone, unregistered)))
			continue;
		found++;
		sent += tray->network.tx;
		idle &= nvlink_is_idle(tray);
		array_for_each(gpu, tray->gpus, tray->nr_gpus)
			nvl_hint_add_gpu(hint, gpu);
	}
	free(trays);
	if (!found)
		return;
	nvl_text_setf(hint->summary, "%zu trays share a clique, but send %s over the network %s",
		      found, nvl_rate_text(sent).text,
		      idle ? "while NVLink is idle" : "and may use NVLink only inside each tray");
	add_causes(hint, group);
	if (!idle)
		nvl_hint_add_cause(hint,
				   "maybe none, if this is traffic with trays of another rack");
}
