// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "config/selection.h"
#include "follow.h"
#include "format/hints.h"
#include "format/job_report.h"
#include "format/json.h"
#include "format/part_report.h"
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

static void print_report(const struct nvl_args *args, const struct nvl_snapshot *snap,
			 const struct nvl_selection *selection)
{
	struct nvl_hints hints;

	nvl_report_selection(stdout, snap, selection, nvl_arg(args, "links"));
	nvl_hints_build(&hints, snap, selection);
	nvl_hints_print(stdout, &hints, NULL, nvl_selection_active(selection));
	nvl_hints_free(&hints);
}

static void mention_doubt(const struct nvl_snapshot *snap, const struct nvl_selection *selection)
{
	const struct nvl_node *node = array_find(each, snap->nodes, snap->nr_nodes,
						 nvl_selection_host_doubt(selection, each));

	if (node)
		nvl_log("%s may also be on %s: %s", selection->text, node->name,
			nvl_selection_host_doubt(selection, node));
}

static int print(const struct nvl_settings *settings, const struct nvl_snapshot *snap,
		 const struct nvl_part *part, const struct nvl_selection *selection)
{
	const struct nvl_args *args = settings->args;
	struct nvl_snapshot *excerpt = nvl_snapshot_excerpt_of(snap, part, selection);
	const struct nvl_node *silent = host_without_data(excerpt ?: snap);

	if (nvl_arg(args, "json"))
		nvl_json_print_snapshot(excerpt ?: snap);
	else if (part->node[0])
		nvl_report_part(stdout, snap, part, &settings->limits, nvl_arg(args, "links"));
	else
		print_report(args, snap, selection);
	mention_doubt(snap, selection);
	if (silent)
		nvl_log("%s%s: %s", excerpt ? "no data from " : "no host gave any data; ",
			silent->name, silent->reason);
	nvl_snapshot_free(excerpt);
	return silent ? NVL_EXIT_ERROR : 0;
}

static int show(const struct nvl_settings *settings, struct nvl_part *part,
		const struct nvl_selection *selection, struct nvl_error *err)
{
	const struct nvl_args *args = settings->args;
	struct nvl_snapshot *snap;
	int ret;

	if (part->node[0] && nvl_selection_active(selection))
		return nvl_fail(err, EINVAL,
				"name a PART or use --job, --gpus and --mine, not both");
	if (nvl_arg(args, "follow"))
		return nvl_arg(args, "json") ? follow_run(settings, part, selection, err) :
					       nvl_fail(err, EINVAL, "--follow needs --json");
	ret = nvl_arg(args, "window") ? verb_snapshot_watched(settings, &snap, err) :
					verb_snapshot(settings, &snap, err);
	if (ret)
		return ret;
	ret = part->node[0] ? nvl_part_resolve(part, snap, err) :
			      nvl_selection_resolve(selection, snap, err);
	if (!ret)
		ret = print(settings, snap, part, selection);
	nvl_snapshot_free(snap);
	return ret;
}

static int show_run(const struct nvl_settings *settings, struct nvl_error *err)
{
	const struct nvl_args *args = settings->args;
	struct nvl_selection selection;
	struct nvl_part part = {};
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
	ret = ret ?: nvl_selection_parse(&selection, args, err);
	if (ret)
		return ret;
	if (nvl_selection_by_process(&selection) &&
	    nvl_settings_need(settings, NVL_SETTINGS_FILE, err))
		nvl_log("%s; until that is fixed, processes are listed only by a daemon",
			err->text);
	ret = show(settings, &part, &selection, err);
	nvl_selection_free(&selection);
	return ret;
}

static const struct nvl_option show_options[] = {
	{ "json", NULL, "print everything as JSON" },
	{ "follow", NULL, "with --json, go on printing, one snapshot a line" },
	{ "links", NULL, "list every link, not only those in trouble", 'l' },
	NVL_SELECTION_OPTIONS,
	{ "window", "SECONDS",
	  "how far back to look (1h); with no daemon, how long to watch first" },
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
