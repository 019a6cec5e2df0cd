// SPDX-License-Identifier: GPL-2.0
#include "model/reach.h"

#include <string.h>

static struct nvl_bundle *find_bundle(const struct nvl_reach_gpu *gpu, enum nvl_device_type type,
				      const char *name)
{
	return array_find(bundle, gpu->bundles, gpu->nr_bundles,
			  bundle->end.type == type && !strcmp(bundle->end.name, name));
}

static void bundle_links(const struct nvl_domain *domain, struct nvl_reach_gpu *gpu)
{
	gpu->known = nvl_device_reporting(gpu->dev);
	nvl_for_each_port(port, gpu->dev) {
		struct nvl_bundle *bundle;
		struct nvl_peer end;

		if (!nvl_port_info(port)->fabric || port->state == NVL_PORT_STATE_UNUSED)
			continue;
		end = nvl_wiring_end(domain, gpu->node, gpu->dev, port);
		if (port->state == NVL_PORT_STATE_UNKNOWN ||
		    (nvl_port_working(port) && end.type == NVL_DEVICE_TYPE_UNKNOWN))
			gpu->known = false;

		bundle = find_bundle(gpu, end.type, end.name);
		if (!bundle) {
			bundle = array_add(gpu->bundles, gpu->nr_bundles);
			bundle->end = end;
			bundle->end.port = NVL_UNKNOWN;
		}
		bundle->links++;
		bundle->working += nvl_port_working(port);
	}
	/* The system has NVLinks, but the source reported none. */
	if (domain->system && !gpu->nr_bundles)
		gpu->known = false;
}

static int by_name(const void *a, const void *b)
{
	const struct nvl_reach_gpu *x = a, *y = b;

	return strverscmp(x->dev->name, y->dev->name);
}

void nvl_reach_build(struct nvl_reach *reach, const struct nvl_domain *domain)
{
	*reach = (struct nvl_reach){};
	array_for_each(node, domain->nodes, domain->nr_nodes) {
		size_t first = reach->nr_gpus;

		nvl_for_each_device(dev, *node) {
			struct nvl_reach_gpu *gpu;

			if (dev->type != NVL_DEVICE_TYPE_GPU)
				continue;
			gpu = array_add(reach->gpus, reach->nr_gpus);
			gpu->node = *node;
			gpu->dev = dev;
			bundle_links(domain, gpu);
		}
		array_sort(reach->gpus + first, reach->nr_gpus - first, by_name);
	}
}

void nvl_reach_free(struct nvl_reach *reach)
{
	array_for_each(gpu, reach->gpus, reach->nr_gpus)
		free(gpu->bundles);
	free(reach->gpus);
}

static s64 links_to(const struct nvl_reach_gpu *gpu, enum nvl_device_type type, const char *name)
{
	const struct nvl_bundle *bundle = find_bundle(gpu, type, name);

	return bundle ? bundle->working : 0;
}

static s64 direct_links(const struct nvl_reach_gpu *a, const struct nvl_reach_gpu *b)
{
	if (a->node != b->node)
		return 0;
	return min(links_to(a, NVL_DEVICE_TYPE_GPU, b->dev->name),
		   links_to(b, NVL_DEVICE_TYPE_GPU, a->dev->name));
}

static s64 switched_links(const struct nvl_reach_gpu *gpu)
{
	s64 links = 0;

	array_for_each(bundle, gpu->bundles, gpu->nr_bundles)
		if (bundle->end.type == NVL_DEVICE_TYPE_SWITCH)
			links += bundle->working;
	return links;
}

/* Switches carry no traffic for a GPU until it has registered with the fabric manager. */
static bool registered(const struct nvl_fabric *fabric)
{
	return fabric->state != NVL_FABRIC_STATE_NOT_STARTED &&
	       fabric->state != NVL_FABRIC_STATE_IN_PROGRESS &&
	       fabric->state != NVL_FABRIC_STATE_FAILED;
}

static bool partitioned(const struct nvl_fabric *a, const struct nvl_fabric *b)
{
	return a->clique_id != NVL_UNKNOWN && b->clique_id != NVL_UNKNOWN &&
	       a->clique_id != b->clique_id;
}

static struct nvl_reach_path switched_path(const struct nvl_reach_gpu *a,
					   const struct nvl_reach_gpu *b)
{
	const struct nvl_reach_path upper_bound = { min(switched_links(a), switched_links(b)) };
	struct nvl_reach_path shared = {};

	if (!registered(&a->dev->fabric) || !registered(&b->dev->fabric) ||
	    partitioned(&a->dev->fabric, &b->dev->fabric))
		return shared;
	/* The trunks between racks are unknown, and so is the identity of an unnamed switch. */
	if (strcmp(a->dev->chassis_serial, b->dev->chassis_serial) != 0 ||
	    links_to(a, NVL_DEVICE_TYPE_SWITCH, "") || links_to(b, NVL_DEVICE_TYPE_SWITCH, ""))
		return upper_bound;

	/* Within a rack or a board, traffic passes one switch, which both GPUs must reach. */
	array_for_each(bundle, a->bundles, a->nr_bundles) {
		if (bundle->end.type != NVL_DEVICE_TYPE_SWITCH)
			continue;
		shared.links +=
			min(bundle->working, links_to(b, bundle->end.type, bundle->end.name));
		shared.inferred |= bundle->end.inferred;
	}
	return shared.links < upper_bound.links ? shared : upper_bound;
}

static bool cut_off(const struct nvl_device *dev)
{
	return dev->state == NVL_DEVICE_STATE_LOST || dev->state == NVL_DEVICE_STATE_MIG;
}

struct nvl_reach_path nvl_reach_path(const struct nvl_reach_gpu *a, const struct nvl_reach_gpu *b)
{
	struct nvl_reach_path path;

	if (cut_off(a->dev) || cut_off(b->dev))
		return (struct nvl_reach_path){ 0 };
	if (!a->known || !b->known)
		return (struct nvl_reach_path){ NVL_UNKNOWN };
	path = switched_path(a, b);
	path.links += direct_links(a, b);
	return path;
}
