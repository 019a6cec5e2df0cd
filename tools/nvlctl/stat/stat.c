// SPDX-License-Identifier: GPL-2.0
/* The traffic of one run: of a command, or afterwards; or two runs compared. */
#include <errno.h>
#include <strings.h>
#include <unistd.h>

#include "../verb.h"
#include "comparison.h"
#include "config/selection.h"
#include "live.h"
#include "recorded.h"
#include "report.h"
#include "result_json.h"
#include "sampling/select.h"
#include "saved.h"

#define MAX_RUNS 2

static int load_run(const char *path, const struct nvl_args *args,
		    const struct nvl_selection *selection, struct result *run,
		    struct nvl_error *err)
{
	struct nvl_timeline timeline = {};
	int ret;

	if (access(path, F_OK))
		return nvl_fail(err, errno,
				"cannot read %s: %m; to run a command, put -- before it", path);
	ret = saved_result(path, selection, run, err);
	if (!ret && (nvl_arg(args, "from") || nvl_arg(args, "to")))
		return nvl_fail(err, EINVAL,
				"%s holds only totals: --from and --to need a recording", path);
	if (ret <= 0)
		return ret;
	ret = nvl_timeline_add(&timeline, path, err);
	if (!ret) {
		ret = recorded_result(&timeline, args, selection, run, err);
		if (ret)
			nvl_error_set(err, "%s: %s", path, err->text);
	}
	nvl_timeline_close(&timeline);
	return ret;
}

static void print_runs(FILE *out, const struct nvl_args *args, const struct result *runs)
{
	struct changes changes;
	char *line;

	if (args->nr_operands == MAX_RUNS) {
		changes_find(&changes, &runs[0], &runs[1]);
		if (nvl_arg(args, "json"))
			comparison_print_json(out, &changes);
		else
			comparison_print(out, &changes, args->operands);
		changes_free(&changes);
	} else if (nvl_arg(args, "json")) {
		line = result_to_line(runs);
		fputs(line, out);
		free(line);
	} else {
		report_print(out, runs);
	}
}

static int report_afterwards(const struct nvl_args *given, const struct nvl_selection *selection,
			     struct nvl_error *err)
{
	struct nvl_args args = *given;
	char *replayed = (char *)nvl_arg(given, "replay");
	struct result runs[MAX_RUNS];
	FILE *out;
	int ret = 0;

	if (replayed && !args.nr_operands) {
		args.operands = &replayed;
		args.nr_operands = 1;
	}
	if (!args.nr_operands || args.nr_operands > MAX_RUNS)
		return nvl_fail(
			err, EINVAL,
			"give -- COMMAND, one run, or two to compare; the results of a run's tasks go in a folder");
	array_for_each(run, runs, MAX_RUNS)
		result_init(run);
	for (size_t i = 0; !ret && i < args.nr_operands; i++)
		ret = load_run(args.operands[i], &args, selection, &runs[i], err);
	ret = ret ?: verb_open_stream(&args, &out, err);
	if (!ret) {
		print_runs(out, &args, runs);
		ret = verb_close_stream(&args, out, err);
	}
	array_for_each(run, runs, MAX_RUNS)
		result_free(run);
	return ret;
}

static const char *first_given(const struct nvl_args *args, const char *const *names)
{
	while (*names && !nvl_arg(args, *names))
		names++;
	return *names;
}

static int check_options(const struct nvl_args *args, struct nvl_error *err)
{
	static const char *const for_recordings[] = { "from", "to", "replay", NULL };
	static const char *const for_commands[] = { "append", "wait", "interval", NULL };
	const char *source = nvl_source_chosen_by(args), *wrong;

	if (!args->after_dashes) {
		wrong = first_given(args, for_commands) ?: source;
		if (nvl_arg(args, "replay") &&
		    (args->nr_operands || nvl_arg_nth(args, "replay", 1)))
			return nvl_fail(
				err, EINVAL,
				"--replay names one run; put several recordings in a folder");
		if (wrong && strcmp(wrong, "replay") != 0)
			return nvl_fail(err, EINVAL,
					"--%s is for measuring a command: add -- COMMAND", wrong);
		return 0;
	}
	wrong = first_given(args, for_recordings);
	if (wrong)
		return nvl_fail(err, EINVAL, "--%s is for a recording, not for a command", wrong);
	if (!*args->after_dashes)
		return nvl_fail(err, EINVAL, "name a command after --");
	if (args->operands != args->after_dashes)
		return nvl_fail(err, EINVAL, "unexpected argument '%s' before --",
				args->operands[0] ?: "--");
	return 0;
}

static int stat_run(const struct nvl_settings *settings, struct nvl_error *err)
{
	const struct nvl_args *args = settings->args;
	struct nvl_selection selection;
	struct nvl_snapshot *unused;
	int ret;

	/* The simulator prints its choices and ends the program. */
	if (!strcasecmp(nvl_arg(args, "sim") ?: "", "list"))
		return verb_snapshot(settings, &unused, err);
	ret = check_options(args, err) ?: nvl_selection_parse(&selection, args, err);
	if (ret)
		return ret;
	ret = args->after_dashes ? live_run(settings, &selection, err) :
				   report_afterwards(args, &selection, err);
	nvl_selection_free(&selection);
	return ret;
}

static const struct nvl_option stat_options[] = {
	{ "json", NULL, "write one line of JSON, which stat can read again" },
	{ "output", "FILE", "write to FILE; for a command, %h is the host, %t the task, %j the job",
	  'o' },
	VERB_OUTPUT_OPTIONS,
	{ "append", NULL, "add to FILE, which tasks may then share" },
	{ "wait", "SECONDS",
	  "the longest wait for the GPUs before and after the command (default 3)" },
	{ "from", "TIME", "in a recording, start here: 14:05, 2026-03-01T14:05Z, +90s or -5m" },
	{ "to", "TIME", "end here" },
	NVL_SELECTION_OPTIONS,
	{},
};

static const struct verb stat_verb = {
	.name = "stat",
	.summary = "Measure the traffic of a command or a recording, or compare two runs",
	.operands = "-- COMMAND... | FILE [FILE]",
	.options = stat_options,
	.reads_source = true,
	.run = stat_run,
};

VERB(stat_verb);
