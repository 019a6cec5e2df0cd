// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "follow.h"
#include "format/json.h"
#include "format/part_report.h"
#include "format/report.h"
#include "model/narrow.h"
#include "verb.h"

/* The node whose reason explains an empty report, or NULL if there is anything to see. */
static const struct nvl_node *host_without_data(const struct nvl_snapshot *snap)
{
	nvl_for_each_node(node, snap)
		if (node->state == NVL_NODE_LIVE || node->nr_devices || node->nr_sensors)
			return NULL;
	return snap->nr_summaries ? NULL : snap->nodes;
}

static int print(const struct nvl_settings *settings, const struct nvl_snapshot *snap,
		 const struct nvl_part *part)
{
	const struct nvl_args *args = settings->args;
	struct nvl_snapshot *excerpt = part->node[0] ? nvl_snapshot_excerpt(snap, part) : NULL;
	const struct nvl_node *silent = host_without_data(excerpt ?: snap);

	if (nvl_arg(args, "json"))
		nvl_json_print_snapshot(excerpt ?: snap);
	else if (excerpt)
		nvl_report_part(stdout, snap, part, &settings->limits, nvl_arg(args, "links"));
	else
		nvl_report(stdout, snap, nvl_arg(args, "links"));
	if (silent)
		nvl_log("%s%s: %s", excerpt ? "no data from " : "no host gave any data; ",
			silent->name, silent->reason);
	nvl_snapshot_free(excerpt);
	return silent ? NVL_EXIT_ERROR : 0;
}

static int show_run(const struct nvl_settings *settings, struct nvl_error *err)
{
	const struct nvl_args *args = settings->args;
	struct nvl_part part = {};
	struct nvl_snapshot *snap;
	int ret = 0;

	if (args->nr_operands > 1)
		return nvl_fail(
			err, EINVAL,
			"unexpected argument '%s'; name one part, as in tray14/gpu3/nvlink11",
			args->operands[1]);
	if (args->nr_operands)
		ret = nvl_part_parse(&part, args->operands[0], err);
	if (!ret && part.node[0] && !nvl_arg(args, "json"))
		ret = nvl_settings_need(settings, NVL_SETTINGS_LIMITS, err);
	if (ret)
		return ret;
	if (nvl_arg(args, "follow"))
		return nvl_arg(args, "json") ? follow_run(settings, &part, err) :
					       nvl_fail(err, EINVAL, "--follow needs --json");
	ret = verb_snapshot(settings, &snap, err);
	if (ret)
		return ret;
	if (part.node[0])
		ret = nvl_part_resolve(&part, snap, err);
	if (!ret)
		ret = print(settings, snap, &part);
	nvl_snapshot_free(snap);
	return ret;
}

static const struct nvl_option show_options[] = {
	{ "json", NULL, "print everything as JSON" },
	{ "follow", NULL, "with --json, go on printing, one snapshot a line" },
	{ "links", NULL, "list every link, not only those in trouble", 'l' },
	{},
};

static const struct verb show_verb = {
	.name = "show",
	.summary = "Print one report of hosts, GPUs, links and their rates, or of one part",
	.operands = "[PART]",
	.options = show_options,
	.reads_source = true,
	.run = show_run,
};

VERB(show_verb);
