// SPDX-License-Identifier: GPL-2.0
/* The rules for what no GPU reports: sensors, and the state of our own sources. */
#include <string.h>

#include "health/symptom.h"

void nvl_check_sensors(const struct subject *at)
{
	nvl_for_each_sensor(sensor, at->node) {
		bool leak = sensor->kind == NVL_SENSOR_LEAK;
		bool critical = sensor->state == NVL_SENSOR_CRITICAL;
		bool alarm = critical || sensor->state == NVL_SENSOR_WARNING;
		bool unread = sensor->state == NVL_SENSOR_UNKNOWN ||
			      sensor->state == NVL_SENSOR_STALE;
		enum nvl_verdict severity = leak || critical ? NVL_VERDICT_FAIL : NVL_VERDICT_WARN;
		struct nvl_finding *finding;

		if (!alarm && !(leak && unread && at->node->state == NVL_NODE_LIVE))
			continue;
		finding = nvl_finding_add(at->ctx, leak && alarm ? RULE_LEAK : RULE_SENSOR,
					  alarm ? severity : NVL_VERDICT_UNKNOWN, at->node->name,
					  sensor->name);
		nvl_place_set(&finding->at, at->node, NULL, NULL);
		nvl_text_setf(finding->suspect, "%s %s", at->node->name, sensor->name);
		nvl_text_setf(finding->summary, "is %s",
			      nvl_name(&nvl_sensor_states, sensor->state));
		if (!isnan(sensor->value))
			nvl_text_setf(finding->summary, "%s at %g %s", finding->summary,
				      sensor->value, sensor->unit);
		nvl_text_setf(finding->message, "%s sensor %s %s.",
			      nvl_name(&nvl_sensor_kinds, sensor->kind), sensor->name,
			      finding->summary);
		if (sensor->kind == NVL_SENSOR_OTHER)
			nvl_text_setf(finding->message, "the BMC says that %s %s.", sensor->name,
				      finding->summary);
		if (leak)
			nvl_text_set(finding->summary,
				     alarm ? "detects a coolant leak" :
					     "cannot be read, so a leak would be missed");
	}
}

/* A saved text's problem reads "what is wrong (a quote); what to give instead". Returns the length without that advice. */
static size_t split_saved_problem(struct nvl_finding *finding, const char *message)
{
	const char *advice = strstr(strrchr(message, ')') ?: message, "; ");
	size_t len = advice ? (size_t)(advice - message) : strlen(message);
	const char *quote = strstr(message, " (\"") ?: strstr(message, ": a command");

	nvl_text_set(finding->action,
		     advice ? advice + strlen("; ") : "save it again, or leave it out");
	nvl_text_setf(finding->summary, "%.*s", (int)(quote ? (size_t)(quote - message) : len),
		      message);
	return len;
}

static void add_problem(const struct context *ctx, const struct nvl_problem *problem)
{
	bool history = nvl_problem_is_history_loss(problem);
	struct nvl_finding *finding = nvl_finding_add(
		ctx, history ? RULE_HISTORY_LOSS : RULE_SOURCE_FAILED,
		history ? NVL_VERDICT_WARN : NVL_VERDICT_UNKNOWN, problem->node, problem->source);
	const char *message = nvl_problem_message(problem);
	size_t len = strlen(message);

	nvl_text_setf(finding->suspect, "%s%s%s:", problem->source, problem->node[0] ? " on " : "",
		      problem->node);
	nvl_text_shorten(finding->summary, sizeof(finding->summary), message);
	if (nvl_health_of_logs(ctx->health) || ctx->health->saved.any)
		len = split_saved_problem(finding, message);
	nvl_message_append(ctx->health, &finding->full_message, "%.*s", (int)len, message);
	nvl_text_shorten(finding->message, sizeof(finding->message), finding->full_message);
}

bool nvl_problem_is_history_loss(const struct nvl_problem *problem)
{
	return !strcmp(problem->source, "history") || !strcmp(problem->source, "journal");
}

void nvl_check_problems(const struct subject *at)
{
	const struct context *ctx = at->ctx;
	bool empty = !ctx->domains->count && !nvl_health_of_logs(ctx->health);

	array_for_each(problem, ctx->snap->problems, ctx->snap->nr_problems) {
		if (problem->has_gap)
			continue;
		add_problem(ctx, problem);
		empty &= nvl_problem_is_history_loss(problem);
	}
	if (empty)
		add_problem(ctx, &(struct nvl_problem){ "source", "gave no hosts" });
}
