// SPDX-License-Identifier: GPL-2.0
/* Takes a snapshot through the rules, the search for causes and the writing of findings. */
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "health/acks.h"
#include "health/incidents.h"
#include "health/policy.h"

#define CHECK_ROW(id, name, group, priority, scope, target, function, ...) \
	{ EACH_##target, nvl_check_##function },

static const struct check {
	enum rule_target target;
	void (*run)(const struct subject *at);
} checks[] = { NVL_RULES(CHECK_ROW, NO_ROW) };

/* Unrolled for a constant @target, this is a list of direct calls. It runs for each port. */
static inline __attribute__((always_inline)) void run_rules(enum rule_target target,
							    const struct subject *at)
{
#pragma GCC unroll 128
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
		if (checks[i].target == target && (!i || checks[i].run != checks[i - 1].run))
			checks[i].run(at);
}

static void rank_link(struct nvl_health *health, const struct subject *at)
{
	double score = nvl_link_risk(at->dev, at->port, NULL, 0);
	struct nvl_risk *risk;

	if (!nvl_port_working(at->port) || !(score > 0))
		return;
	risk = nvl_risk_insert(health, score);
	if (!risk)
		return;
	nvl_place_set(&risk->at, at->node, at->dev, at->port);
	nvl_text_set(risk->domain, at->ctx->domain->id);
	nvl_link_risk(at->dev, at->port, risk->reason, sizeof(risk->reason));
}

static void check_device(struct context *ctx, const struct nvl_node *node,
			 const struct nvl_device *dev)
{
	struct nvl_health *health = ctx->health;
	bool gpu = dev->type == NVL_DEVICE_TYPE_GPU;
	struct subject at = { ctx, node, dev };

	if (gpu)
		run_rules(EACH_GPU, &at);
	if (dev->state != NVL_DEVICE_STATE_OK)
		return;
	if (gpu)
		run_rules(EACH_SAMPLED_GPU, &at);
	if (gpu && dev->window_ms >= 0 &&
	    (health->window_ms < 0 || dev->window_ms < health->window_ms))
		health->window_ms = dev->window_ms;
	nvl_for_each_port(port, dev) {
		if (port->state == NVL_PORT_STATE_UNUSED)
			continue;
		at.port = port;
		run_rules(EACH_PORT, &at);
		rank_link(health, &at);
	}
}

static void check_node(struct context *ctx, const struct nvl_node *node)
{
	const struct subject at = { ctx, node };

	/* Also for a silent host: its last log lines and its BMC's sensors may say why. */
	run_rules(EACH_HOST, &at);
	nvl_for_each_device(dev, node)
		if (node->state == NVL_NODE_LIVE ||
		    (nvl_device_reporting(dev) && nvl_device_out_of_band(dev)))
			check_device(ctx, node, dev);
	if (node->saved)
		run_rules(EACH_SAVED_HOST, &at);
}

static void judge_domain(struct context *ctx, const struct nvl_domain *domain)
{
	struct nvl_health *health = ctx->health;
	size_t first = health->nr_findings;
	struct nvl_domain_verdict *result;

	ctx->domain = domain;
	ctx->logs_only = true;
	for_each_domain_node(node, domain)
		ctx->logs_only &= (*node)->saved && !(*node)->nr_devices;
	for_each_domain_node(node, domain)
		check_node(ctx, *node);
	run_rules(EACH_DOMAIN, &(struct subject){ ctx });

	nvl_apply_repairs(ctx);
	nvl_explain_domain(ctx, first);
	nvl_coverage_add_domain(ctx);
	free(ctx->symptoms);
	ctx->symptoms = NULL;
	ctx->nr_symptoms = 0;
	ctx->domain = NULL;

	if (nvl_health_of_logs(health))
		return;
	result = array_add(health->domains, health->nr_domains);
	nvl_text_set(result->id, domain->id);
	nvl_text_set(result->name, domain->name);
	nvl_text_set(result->label, nvl_domain_label(domain));
	for (size_t i = first; i < health->nr_findings; i++)
		result->verdict = nvl_verdict_worse(result->verdict, health->findings[i].severity);
}

/* Two findings seldom have one key. If they do, the later ones get a number. */
static void number_keys(struct nvl_health *health, struct nvl_map *counts, bool cleared)
{
	nvl_for_each_finding(finding, health) {
		size_t *count;

		if (finding->cleared != cleared)
			continue;
		count = nvl_map_obtain(counts, finding->key, sizeof(*count));
		if (++*count > 1)
			nvl_text_setf(finding->key, "%.1000s#%zu", finding->key, *count);
	}
}

static void judge(struct context ctx)
{
	const struct nvl_domains *domains = ctx.domains;
	struct nvl_health *health = ctx.health;
	struct nvl_thresholds defaults;
	struct nvl_map keys = {};

	nvl_thresholds_init(&defaults);
	ctx.limits = ctx.limits ?: &defaults;
	ctx.acks = nvl_acks_match(domains);
	health->totals = domains->totals;
	health->window_ms = NVL_UNKNOWN;
	nvl_coverage_begin(&ctx);
	nvl_for_each_domain(domain, domains)
		judge_domain(&ctx, domain);
	run_rules(EACH_SNAPSHOT, &(struct subject){ &ctx });
	nvl_acknowledge_rest(&ctx);
	nvl_note_findings(&ctx);

	nvl_health_finish(health);
	nvl_coverage_finish(&ctx);
	number_keys(health, &keys, false);
	number_keys(health, &keys, true);
	nvl_map_clear(&keys, free);
	free(ctx.acks.list);
}

void nvl_health_judge_domains(struct nvl_health *health, const struct nvl_snapshot *snap,
			      const struct nvl_domains *domains,
			      const struct nvl_thresholds *limits)
{
	*health = (struct nvl_health){
		.log_lines = NVL_UNKNOWN,
		.log_events = NVL_UNKNOWN,
		.simulated = nvl_snapshot_simulated(snap),
		.replayed = snap->replayed,
		.saved = nvl_saved_info_of(snap),
	};
	judge((struct context){ health, snap, limits, domains });
}

void nvl_health_judge(struct nvl_health *health, const struct nvl_snapshot *snap,
		      const struct nvl_thresholds *limits)
{
	struct nvl_domains domains;

	nvl_domains_build(&domains, snap);
	nvl_health_judge_domains(health, snap, &domains, limits);
	nvl_domains_free(&domains);
}

void nvl_health_judge_logs(struct nvl_health *health, const struct nvl_snapshot *snap,
			   const struct nvl_thresholds *limits, s64 lines, s64 messages)
{
	struct nvl_domains domains;

	*health = (struct nvl_health){ .log_lines = lines, .log_events = messages };
	nvl_domains_build(&domains, snap);
	judge((struct context){ health, snap, limits, &domains });
	nvl_domains_free(&domains);
}

void nvl_ack_note_symptoms(struct nvl_ack *ack, const struct nvl_node *node,
			   const struct nvl_snapshot *snap, const struct nvl_thresholds *limits)
{
	struct nvl_health health = { .log_lines = NVL_UNKNOWN, .log_events = NVL_UNKNOWN };
	struct nvl_domains domains;

	nvl_domains_build(&domains, snap);
	judge((struct context){ &health, snap, limits, &domains, .new_ack = ack,
				.new_ack_node = node });
	nvl_domains_free(&domains);
	nvl_health_free(&health);
}
