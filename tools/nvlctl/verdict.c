// SPDX-License-Identifier: GPL-2.0
#include "verdict.h"

#include <string.h>

#include "format/findings.h"
#include "format/hints.h"
#include "format/json.h"
#include "model/part.h"

void verdict_judge_nothing(struct nvl_health *health, const char *why)
{
	struct nvl_snapshot *empty = nvl_snapshot_new();

	nvl_problem_add(empty, "no data", why);
	nvl_health_judge(health, empty, NULL);
	nvl_snapshot_free(empty);
}

/* A failed source may hide a fault of @own, unless it is another host's or only lists the rack. */
static void assign_problems(struct nvl_snapshot *snap, const struct nvl_node *own)
{
	array_for_each(problem, snap->problems, snap->nr_problems) {
		const struct nvl_node *owner = nvl_host_find(snap, problem->node);

		if (owner ? owner == own : strcmp(problem->source, "peers"))
			nvl_text_set(problem->node, own->name);
	}
}

void verdict_judge(struct nvl_health *health, struct nvl_snapshot *snap,
		   const struct nvl_thresholds *limits, const char *only)
{
	const struct nvl_node *node = only ? nvl_host_find(snap, only) : NULL;
	struct nvl_error why;

	if (only && !node) {
		nvl_error_set(&why, "the source has no host %s; nvlctl show lists its hosts", only);
		verdict_judge_nothing(health, why.text);
		health->simulated = nvl_snapshot_simulated(snap);
		return;
	}
	if (node)
		assign_problems(snap, node);
	nvl_health_judge(health, snap, limits);
	if (!node)
		return;
	nvl_health_narrow(health, node->name);
	nvl_totals_init(&health->totals);
	nvl_totals_add_node(&health->totals, node);
}

int verdict_print(const struct nvl_args *args, struct nvl_health *health,
		  const struct nvl_hints *hints)
{
	int code = (int)health->verdict;

	if (nvl_arg(args, "json")) {
		struct json_object *root = nvl_json_from_health(health);

		if (hints)
			nvl_json_add_hints(root, hints);
		nvl_json_print(root);
	} else {
		nvl_findings_print(stdout, health, nvl_arg(args, "all"));
		if (hints)
			nvl_hints_print(stdout, hints, health, nvl_arg(args, "all"));
	}
	nvl_health_free(health);
	return code;
}
