// SPDX-License-Identifier: GPL-2.0
/* The rules for load: links and GPUs that carry less than their neighbours. */
#include <stdlib.h>
#include <string.h>

#include "health/links.h"
#include "model/jobs.h"

/* GPUs or links whose loads are this close are taken to do the same work. */
#define SAME_LOAD 0.9
/* A sleeping link that has carried less than this share of the busiest one's load is switched off. */
#define OFF_LOAD 0.05

/* The busier direction, smoothed; NaN unless the link works and has done for a while. */
static inline double settled_load(const struct nvl_node *node, const struct nvl_port *port)
{
	const struct nvl_recent *recent = &port->recent;

	if (!nvl_port_info(port)->fabric || !nvl_port_working(port) ||
	    (recent->state_age_ms >= 0 && nvl_age_ms(node, recent->state_age_ms) < SETTLE_MS))
		return NAN;
	return larger(recent->tx_bytes_per_sec, recent->rx_bytes_per_sec);
}

/* Traffic is spread evenly over all links to switches, and over the links to any one GPU. */
static bool share_traffic(const struct nvl_port *a, const struct nvl_port *b)
{
	if (a->peer.type != b->peer.type)
		return false;
	return a->peer.type == NVL_DEVICE_TYPE_SWITCH ||
	       (a->peer.name[0] && !strcmp(a->peer.name, b->peer.name));
}

static int compare_doubles(const void *a, const void *b)
{
	return compare(*(const double *)a, *(const double *)b);
}

/* The same, but NaN for a sleeping link whose load is below @min_asleep. */
static inline double load_in_use(const struct nvl_node *node, const struct nvl_port *port,
				 double min_asleep)
{
	double load = settled_load(node, port);

	return port->state == NVL_PORT_STATE_SLEEP && load < min_asleep ? NAN : load;
}

/* The busier direction in the last sample. */
static double present_load(const struct nvl_port *port)
{
	return larger(port->tx_bytes_per_sec, port->rx_bytes_per_sec);
}

/* A link that has just woken carries its share long before its smoothed load shows that. */
static bool has_caught_up(const struct subject *at, double min_load)
{
	double load = present_load(at->port);

	return load >= min_load && !array_find(other, at->dev->ports, at->dev->nr_ports,
					       share_traffic(other, at->port) &&
						       load < present_load(other) * SAME_LOAD);
}

static void check_lag(const struct subject *at, double min_asleep)
{
	const struct nvl_thresholds *limits = at->ctx->limits;
	double loads[NVL_MAX_PORTS], load = settled_load(at->node, at->port), median;
	size_t count = 0;

	nvl_for_each_port(other, at->dev)
		if (other != at->port && share_traffic(other, at->port) &&
		    !isnan(load_in_use(at->node, other, min_asleep)) && count < ARRAY_SIZE(loads))
			loads[count++] = settled_load(at->node, other);
	if (count < 3)
		return;
	qsort(loads, count, sizeof(*loads), compare_doubles);
	median = loads[(count - 1) / 2];

	if (median >= at->port->capacity_bytes_per_sec * limits->busy_percent / 100 &&
	    load < median * limits->link_lag_percent / 100 &&
	    !has_caught_up(at, median * SAME_LOAD))
		nvl_symptom_add(at, RULE_LINK_LAG, NVL_VERDICT_WARN,
				"carries %s while its neighbours carry %s",
				nvl_rate_text(load).text, nvl_rate_text(median).text)
			->weight--;
}

/*
 * All of a GPU's links sleep in a pause of its job, and their smoothed loads still compare. In
 * reduced-bandwidth mode, some sleep while the others carry the load.
 */
void nvl_check_link_lag(const struct subject *at)
{
	double busiest = 0, limit, min_asleep;
	bool awake = false;

	nvl_for_each_port(port, at->dev) {
		busiest = larger(busiest, settled_load(at->node, port));
		awake |= port->state == NVL_PORT_STATE_UP && nvl_port_info(port)->fabric;
	}
	limit = busiest * at->ctx->limits->link_lag_percent / 100;
	min_asleep = awake ? INFINITY : busiest * OFF_LOAD;
	nvl_for_each_port(port, at->dev)
		if (load_in_use(at->node, port, min_asleep) < limit)
			check_lag(&(struct subject){ at->ctx, at->node, at->dev, port },
				  min_asleep);
}

/* The mean share of capacity over the GPU's settled links that are awake, or NaN. */
static double gpu_load(const struct nvl_node *node, const struct nvl_device *dev)
{
	double sum = 0, capacity = 0;

	if (dev->type != NVL_DEVICE_TYPE_GPU || dev->state != NVL_DEVICE_STATE_OK)
		return NAN;
	nvl_for_each_port(port, dev) {
		double load = load_in_use(node, port, INFINITY);

		if (load >= 0 && port->capacity_bytes_per_sec > 0) {
			sum += load;
			capacity += port->capacity_bytes_per_sec;
		}
	}
	return capacity ? sum / capacity : NAN;
}

/* A job may have a pod for each GPU, so only their namespaces tell that two pods work apart. */
static bool may_work_together(const struct nvl_process *a, const struct nvl_process *b)
{
	if (a->job.kind != NVL_JOB_POD || b->job.kind != NVL_JOB_POD)
		return nvl_same_job(a, b);
	return !a->job.name[0] || !b->job.name[0] ||
	       !strncmp(a->job.name, b->job.name, strcspn(a->job.name, "/") + 1);
}

/* Whether both have processes, and no job has one on both. */
static bool run_different_jobs(const struct nvl_device *a, const struct nvl_device *b)
{
	nvl_for_each_process(process, a)
		if (array_find(other, b->processes, b->nr_processes,
			       may_work_together(process, other)))
			return false;
	return a->nr_processes && b->nr_processes;
}

/* Whether its job's other GPUs on the host all reach @min_load, and about equally: as in one collective. */
static bool others_equally_busy(const struct subject *at, double min_load)
{
	double lowest = INFINITY, highest = 0;
	size_t count = 0;

	nvl_for_each_device(dev, at->node) {
		double load = dev == at->dev || run_different_jobs(dev, at->dev) ?
				      NAN :
				      gpu_load(at->node, dev);

		lowest = fmin(lowest, load);
		highest = fmax(highest, load);
		count += !isnan(load);
	}
	return count >= 3 && lowest >= min_load && lowest >= highest * SAME_LOAD;
}

static unsigned int count_asleep(const struct nvl_device *dev)
{
	unsigned int count = 0;

	nvl_for_each_port(port, dev)
		count += port->state == NVL_PORT_STATE_SLEEP && nvl_port_info(port)->fabric;
	return count;
}

static void add_gpu_lag(const struct subject *at, double load, double next)
{
	struct symptom *symptom = nvl_symptom_add(
		at, RULE_GPU_LAG, NVL_VERDICT_WARN,
		"is at %.0f%% of capacity; every other busy GPU is at %.0f%% or more", load * 100,
		next * 100);

	/* A slowdown explains it, so the two make one finding. */
	if (nvl_gpu_is_slowed(at))
		nvl_symptom_treat_as(symptom, RULE_GPU_SLOWDOWN);
}

/*
 * Jobs differ and GPUs may be idle, so a low load alone says nothing. But NVLink traffic has two
 * ends: a GPU that carries some, yet far less than every other busy one, lags in its job.
 */
void nvl_check_gpu_lag(const struct subject *at)
{
	const struct nvl_thresholds *limits = at->ctx->limits;
	double lowest = INFINITY, next = INFINITY;
	struct subject slowest = {};
	unsigned int asleep = 0, reduced = 0;

	for_each_domain_node(node, at->ctx->domain) {
		nvl_for_each_device(dev, *node) {
			double load = gpu_load(*node, dev);

			if (!(load > limits->busy_percent / 100))
				continue;
			asleep += count_asleep(dev);
			reduced += count_asleep(dev) > 0;
			next = min(next, max(load, lowest));
			if (load < lowest) {
				lowest = load;
				slowest = (struct subject){ at->ctx, *node, dev };
			}
		}
	}
	if (asleep)
		nvl_note_add(
			at->ctx, RULE_LINK_LAG,
			"%u link%s of %u busy GPU%s asleep, as in reduced-bandwidth mode; that is no fault",
			asleep, asleep == 1 ? "" : "s", reduced, reduced == 1 ? "" : "s");
	if (slowest.dev && lowest < next * limits->gpu_lag_percent / 100 &&
	    others_equally_busy(&slowest, next))
		add_gpu_lag(&slowest, lowest, next);
}
