// SPDX-License-Identifier: GPL-2.0
#include "difference.h"

#include <stdlib.h>

#include "model/figures.h"

#define TOO_IDLE_TO_COMPARE 0.01 /* of capacity */

struct compared_gpu {
	const struct nvl_device *dev;
	double median_link; /* bytes per second */
	double difference;
	bool by_job;
};

/* Those of the selected domain, by address. */
static struct compared_gpu *gpus;
static size_t nr_gpus;
static const struct nvl_domain *compared;

/* Smoothed where history allows, since bursts make single samples differ by chance. */
static double steady_rate(const struct nvl_port *port)
{
	double rate = fmax(port->recent.tx_bytes_per_sec, port->recent.rx_bytes_per_sec);

	return isnan(rate) ? fmax(port->tx_bytes_per_sec, port->rx_bytes_per_sec) : rate;
}

static double median_link(const struct nvl_device *dev)
{
	double rates[NVL_MAX_PORTS];
	size_t count = 0;

	nvl_for_each_port(port, dev)
		if (nvl_port_info(port)->fabric && nvl_port_working(port) &&
		    !isnan(steady_rate(port)) && count < NVL_MAX_PORTS)
			rates[count++] = steady_rate(port);
	return nvl_spread_of(rates, count).median;
}

/* Among idle links, a few bytes more are no great difference. */
static double off_median(double rate, double median, double capacity)
{
	return (rate - median) / fmax(fmax(median, capacity * TOO_IDLE_TO_COMPARE), 1);
}

static int compare_gpus(const void *left, const void *right)
{
	const struct compared_gpu *a = left, *b = right;

	return compare((uintptr_t)a->dev, (uintptr_t)b->dev);
}

static struct compared_gpu *find_gpu(const struct nvl_device *dev)
{
	struct compared_gpu key = { dev };

	return gpus ? bsearch(&key, gpus, nr_gpus, sizeof(key), compare_gpus) : NULL;
}

/* As in the Jobs view, but a busy GPU among idle ones stands out too. */
static double gpu_difference(const struct nvl_job_gpu *gpu, const struct nvl_spread *spread)
{
	struct nvl_traffic traffic =
		nvl_gpu_recent_traffic(gpu->node, gpu->dev, NVL_PORT_KIND_NVLINK);
	double difference = nvl_job_difference(gpu, spread);

	if (!isnan(difference) || spread->count < 2 || !(traffic.capacity > 0))
		return difference;
	return off_median(nvl_traffic_rate(traffic), spread->median, traffic.capacity);
}

static void compare_group(const struct scene *scene, const struct nvl_job_group *group, bool by_job)
{
	struct nvl_spread spread = nvl_job_spread(group, NVL_FIGURE_RECENT_NVLINK);

	nvl_for_each_job_gpu(member, group) {
		struct compared_gpu *gpu = find_gpu(scene_shown_gpu(scene, member).dev);

		if (gpu && !gpu->by_job) {
			gpu->difference = gpu_difference(member, &spread);
			gpu->by_job = by_job;
		}
	}
}

/* Partitions carry separate work, so each is a group. This reorders @rest. */
static void compare_partitions(const struct scene *scene, struct nvl_job_gpu *rest, size_t count)
{
	while (count) {
		struct nvl_job_group group = { .gpus = rest };
		s64 clique = rest->dev->fabric.clique_id;

		array_for_each(member, rest, count) {
			struct nvl_job_gpu moved = *member;

			if (moved.dev->fabric.clique_id != clique)
				continue;
			*member = rest[group.nr_gpus];
			rest[group.nr_gpus++] = moved;
		}
		compare_group(scene, &group, false);
		rest += group.nr_gpus;
		count -= group.nr_gpus;
	}
}

static bool has_job(const struct nvl_device *dev)
{
	return array_find(process, dev->processes, dev->nr_processes, process->job.kind);
}

static void compare_domain(const struct scene *scene)
{
	const struct nvl_domain *domain = scene->domain, *whole = domain->whole ?: domain;
	struct nvl_job_gpu *rest = NULL;
	struct nvl_jobs jobs;
	size_t nr_rest = 0;

	difference_forget();
	compared = domain;
	array_for_each(node, domain->nodes, domain->nr_nodes)
		nvl_for_each_device(dev, *node)
			if (dev->type == NVL_DEVICE_TYPE_GPU)
				*array_add(gpus, nr_gpus) =
					(struct compared_gpu){ dev, median_link(dev), NAN };
	array_sort(gpus, nr_gpus, compare_gpus);

	nvl_selection_jobs(&jobs, scene->whole, scene->selection);
	nvl_for_each_job(group, &jobs)
		if (group->job->kind)
			compare_group(scene, group, true);
	nvl_jobs_free(&jobs);

	array_for_each(node, whole->nodes, whole->nr_nodes)
		nvl_for_each_device(dev, *node)
			if (dev->type == NVL_DEVICE_TYPE_GPU && !has_job(dev))
				*array_add(rest, nr_rest) = (struct nvl_job_gpu){ *node, dev };
	compare_partitions(scene, rest, nr_rest);
	free(rest);
}

struct difference link_difference(const struct scene *scene, struct part link)
{
	const struct compared_gpu *gpu;

	if (compared != scene->domain)
		compare_domain(scene);
	gpu = find_gpu(link.dev);
	if (!gpu || !nvl_port_info(link.port)->fabric || isnan(steady_rate(link.port)))
		return (struct difference){ NAN, NAN };
	return (struct difference){ off_median(steady_rate(link.port), gpu->median_link,
					       link.port->capacity_bytes_per_sec),
				    gpu->difference, gpu->by_job };
}

void difference_forget(void)
{
	free(gpus);
	gpus = NULL;
	nr_gpus = 0;
	compared = NULL;
}
