// SPDX-License-Identifier: GPL-2.0
/* Records, for each host, which inputs the rules had, which they missed, and what they found. */
#include "health/coverage.h"

#include <stdlib.h>
#include <string.h>

/* What a GPU that never gave a sample might have given. */
#define GPU_INPUTS                                                             \
	(INPUTS(GPUS, IDENTITY, STATES) | INPUTS(SPEEDS, ERRORS, RECOVERIES) | \
	 INPUTS(DISCARDS, BER, TRAFFIC) | INPUTS(C2C, FABRIC, HEALTH) |        \
	 INPUTS(MANAGER, PARTITION, ACTION) | INPUTS(THROTTLE))

/* What GPUs of one model, with working links, give all alike. */
#define ALIKE_INPUTS (INPUTS(SPEEDS, ERRORS, BER) | INPUTS(FABRIC, ACTION, THROTTLE))

#define SAVED_ERROR_INPUTS (INPUTS(ERRORS, RECOVERIES) | INPUTS(DISCARDS, BER))

/* A verdict on a host that gives none of one of these says so. */
#define MAIN_INPUTS INPUTS(ERRORS, ACTION, XIDS)

static __printf(3, 4) void add_miss(struct host_coverage *host, u64 inputs, const char *fmt, ...)
{
	struct miss *miss;
	va_list args;

	if (!(inputs & ~host->missed))
		return;
	miss = array_add(host->misses, host->nr_misses);
	miss->inputs = inputs & ~host->missed;
	host->missed |= inputs;
	va_start(args, fmt);
	nvl_text_vformat(miss->reason, sizeof(miss->reason), fmt, args);
	va_end(args);
}

static void add_gaps(struct host_coverage *host, const struct nvl_gap *gaps, size_t count)
{
	array_for_each(gap, gaps, count)
		if (!gap->covered)
			add_miss(host, nvl_reading_inputs(gap->reading), "%s",
				 nvl_gap_text(gap, "").text);
}

/* NVML's events stand in for the kernel log, for example, but give no SXid. */
static void add_waivers(struct host_coverage *host, const struct nvl_node *node)
{
	array_for_each(gap, node->gaps, node->nr_gaps) {
		u64 lacking = nvl_reading_inputs(gap->reading) & ~host->seen;
		struct miss *waiver;

		if (!gap->covered || !lacking)
			continue;
		waiver = array_add(host->waivers, host->nr_waivers);
		waiver->inputs = lacking;
		nvl_text_set(waiver->reason, nvl_gap_text(gap, "").text);
	}
}

/* A silent device keeps its last values, which show what it supports, but not its rates or clocks. */
static u64 lost_inputs(const struct nvl_device *dev)
{
	u64 asked = dev->source == NVL_DATA_SOURCE_NVML ? INPUTS(THROTTLE) : 0;
	u64 inputs = nvl_device_inputs(dev);

	if (dev->type != NVL_DEVICE_TYPE_GPU)
		return 0;
	return inputs & INPUTS(STATES) ? (inputs | INPUTS(TRAFFIC) | asked) & GPU_INPUTS :
					 GPU_INPUTS;
}

static bool has_link_up(const struct nvl_device *dev)
{
	return dev->state == NVL_DEVICE_STATE_OK &&
	       array_find(port, dev->ports, dev->nr_ports,
			  port->state == NVL_PORT_STATE_UP && nvl_port_info(port)->fabric);
}

/* Returns the inputs of a GPU that is being sampled, and otherwise none. */
static u64 add_device(struct host_coverage *host, const struct nvl_node *node,
		      const struct nvl_device *dev)
{
	bool lost = dev->state == NVL_DEVICE_STATE_LOST;
	u64 inputs;

	if (!nvl_device_is_current(node, dev)) {
		host->seen |= lost ? INPUTS(GPUS) : 0;
		add_miss(host, lost_inputs(dev) & ~(lost ? INPUTS(GPUS) : 0), "%s %s%s", dev->name,
			 dev->state ? "is " : "has no data",
			 dev->state ? nvl_name(&nvl_device_states, dev->state) : "");
		return 0;
	}
	inputs = nvl_device_inputs(dev);
	host->seen |= inputs;
	add_gaps(host, dev->gaps, dev->nr_gaps);
	if (dev->type != NVL_DEVICE_TYPE_GPU || dev->state != NVL_DEVICE_STATE_OK)
		return 0;
	if (node->saved && (!dev->saved.link_states || has_link_up(dev)))
		host->left_out |= (GPU_INPUTS & ~inputs) |
				  (nvl_device_lacks_error_counts(dev) ? SAVED_ERROR_INPUTS : 0);
	if (!nvl_device_lacks_link_states(node, dev) &&
	    array_find(port, dev->ports, dev->nr_ports,
		       port->state == NVL_PORT_STATE_UNKNOWN && nvl_port_info(port)->fabric))
		add_miss(host, INPUTS(STATES), "the state of some links is not known");
	return inputs;
}

/* Whether the host's own sampler reads it, and so will read it again. */
static bool is_sampled_here(const struct nvl_device *dev)
{
	return nvl_device_source(dev)->xids && has_link_up(dev);
}

static void imply_gaps_between(struct host_coverage *host, const struct nvl_device *dev,
			       const struct nvl_device *other, u64 inputs)
{
	for (inputs &= ALIKE_INPUTS; inputs; inputs &= inputs - 1) {
		enum nvl_reading reading = nvl_inputs[__builtin_ctzll(inputs)].reading;

		if (!array_find(gap, dev->gaps, dev->nr_gaps, gap->reading == reading))
			nvl_gap_add(host, reading, NVL_GAP_FAILED, false,
				    "%s gives none, though %s does", dev->name, other->name);
	}
}

/* A daemon of 0.1 and its recordings name no gaps, but a GPU's neighbours can show one. */
static void imply_gaps(struct host_coverage *host, const struct nvl_node *node, const u64 *inputs)
{
	nvl_for_each_device(dev, node) {
		u64 own = inputs[dev - node->devices];

		if (!own || !(host->seen & ~own & ALIKE_INPUTS) ||
		    dev->source != NVL_DATA_SOURCE_NVML || !has_link_up(dev))
			continue;
		nvl_for_each_device(other, node)
			if (other->source == dev->source && !strcmp(other->model, dev->model))
				imply_gaps_between(host, dev, other,
						   inputs[other - node->devices] & ~own);
	}
}

/* A BMC or a switch that is polled once, a recording and saved text give no second sample. */
static void await_second_sample(struct host_coverage *host, const struct nvl_node *node)
{
	if (!nvl_node_find_device(dev, node, !dev->window_ms && is_sampled_here(dev)))
		return;
	add_miss(host, INPUTS(EARLIER), "there is only one sample so far");
	nvl_gap_add(host, NVL_READING_ERROR_COUNTERS, NVL_GAP_FAILED, false,
		    "there is only one sample so far, so their growth is not known");
}

static void add_silent_host(struct host_coverage *host, const struct nvl_node *node)
{
	u64 inputs = nvl_host_inputs(node) & ~INPUTS(HISTORY);

	if (!node->nr_devices && !node->nr_sensors)
		inputs |= GPU_INPUTS | INPUTS(XIDS);
	nvl_for_each_device(dev, node) {
		inputs |= nvl_device_inputs(dev) & INPUTS(XIDS);
		if (!nvl_device_is_current(node, dev))
			inputs |= lost_inputs(dev);
	}
	add_miss(host, inputs, "the host is silent");
}

static void add_host(struct host_coverage *host, const struct context *ctx,
		     const struct nvl_node *node)
{
	bool live = node->state == NVL_NODE_LIVE;
	u64 inputs[NVL_MAX_DEVICES];

	nvl_text_set(host->name, node->name);
	host->saved = node->saved;
	host->seen = ctx->snap->nr_nodes > 1 ? INPUTS(OTHERS) : 0;
	if (ctx->domain->system)
		host->seen |= INPUTS(SYSTEM);
	if (live) {
		host->seen |= nvl_host_inputs(node);
		add_gaps(host, node->gaps, node->nr_gaps);
	} else {
		add_silent_host(host, node);
	}
	nvl_for_each_device(dev, node)
		inputs[dev - node->devices] = add_device(host, node, dev);
	if (live && !node->saved) {
		imply_gaps(host, node, inputs);
		add_waivers(host, node);
	}
	add_gaps(host, host->gaps, host->nr_gaps);
	if (live && !node->saved && !ctx->snap->replayed)
		await_second_sample(host, node);
	nvl_for_each_sensor(sensor, node)
		if (sensor->kind == NVL_SENSOR_LEAK &&
		    (sensor->state == NVL_SENSOR_UNKNOWN || sensor->state == NVL_SENSOR_STALE))
			add_miss(host, INPUTS(LEAKS), "%s is %s", sensor->name,
				 nvl_name(&nvl_sensor_states, sensor->state));
}

void nvl_coverage_begin(const struct context *ctx)
{
	size_t hosts = ctx->snap->nr_nodes;
	struct nvl_coverage *coverage =
		xzalloc(sizeof(*coverage) + (hosts + 1) * sizeof(*coverage->hosts));

	coverage->nr_hosts = hosts + 1;
	ctx->health->coverage = coverage;
}

void nvl_coverage_add_domain(const struct context *ctx)
{
	struct host_coverage *hosts = ctx->health->coverage->hosts;
	struct host_coverage *whole = &hosts[ctx->snap->nr_nodes];
	const struct nvl_domain *domain = ctx->domain;

	for_each_domain_node(node, domain)
		add_host(&hosts[*node - ctx->snap->nodes], ctx, *node);
	array_for_each(symptom, ctx->symptoms, ctx->nr_symptoms)
		if (symptom->node && !symptom->cleared_by && !symptom->noted)
			hosts[symptom->node - ctx->snap->nodes].found[symptom->rule] = true;
	if (domain->summary)
		whole->seen |= INPUTS(SUMS);
	else if (ctx->snap->whole_domains && domain->system && domain->system->hosts > 1)
		whole->seen |= INPUTS(RACK);
}

static bool any_link_up(const struct nvl_snapshot *snap)
{
	nvl_for_each_node(node, snap)
		if (nvl_node_find_device(dev, node, has_link_up(dev)))
			return true;
	return false;
}

/* Saved output has a line of its own for this. */
static void note_unchecked(const struct context *ctx)
{
	const struct nvl_coverage *coverage = ctx->health->coverage;
	char nouns[NVL_TEXT_SIZE] = "";
	u64 known = 0;

	array_for_each(host, coverage->hosts, coverage->nr_hosts)
		known |= host->saved ? ALL_INPUTS : host->seen | host->missed;
	/* A link that is down or unused has no counters, whatever the hardware can do. */
	if (!any_link_up(ctx->snap))
		known |= INPUTS(ERRORS);
	for (u64 left = MAIN_INPUTS & ~known; left && known & INPUTS(GPUS); left &= left - 1)
		nvl_text_join(nouns, ", ", "%s", nvl_inputs[__builtin_ctzll(left)].noun);
	if (nouns[0])
		nvl_note_add(ctx, RULE_NO_DATA,
			     "not checked, as this hardware or source has none: %s", nouns);
}

/* Saved text that was not read may have held more of whatever the rest holds. */
static void add_unread_text(struct host_coverage *whole, const struct nvl_coverage *coverage)
{
	u64 inputs = 0;

	array_for_each(host, coverage->hosts, coverage->nr_hosts)
		inputs |= host->seen;
	add_miss(whole, inputs ?: ALL_INPUTS, "part of the input is missing or was not understood");
}

void nvl_coverage_finish(const struct context *ctx)
{
	const struct nvl_health *health = ctx->health;
	struct host_coverage *whole = &health->coverage->hosts[ctx->snap->nr_nodes];

	whole->saved = health->saved.any || nvl_health_of_logs(health);
	if (whole->saved && ctx->snap->nr_problems)
		add_unread_text(whole, health->coverage);
	else if (!ctx->domains->count && health->verdict != NVL_VERDICT_PASS)
		add_miss(whole, ALL_INPUTS, "no source gave data");
	nvl_for_each_finding(finding, health)
		if (finding->rule == nvl_rules[RULE_TRAYS_MISSING].name &&
		    !nvl_finding_acknowledged(finding))
			add_miss(whole, INPUTS(GPUS, STATES), "some trays are in no source");
	note_unchecked(ctx);
}
