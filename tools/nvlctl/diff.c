// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "format/changes.h"
#include "format/json.h"
#include "source/replay/input.h"
#include "sampling/select.h"
#include "verb.h"

/* As diff(1). */
#define EXIT_CHANGED 1
#define EXIT_TROUBLE 2

/* The sample at the time that @option names, or else the first or the last. */
static int pick(struct nvl_input *input, const struct nvl_args *args, const char *option,
		bool first, struct nvl_snapshot **snap, struct nvl_error *err)
{
	struct nvl_timeline *timeline = &input->timeline;
	s64 time_ms = first ? timeline->start_ms : timeline->latest_ms;
	int ret = nvl_input_check_time(input, args, option, err);

	ret = ret ?: nvl_timeline_arg(timeline, args, option, &time_ms, err);
	if (ret)
		return ret;
	if (input->saved) {
		*snap = nvl_snapshot_copy((first ? nvl_saved_earliest(input->saved) : NULL) ?:
						  nvl_saved_latest(input->saved));
		array_for_each(problem, (*snap)->problems, first ? 0 : (*snap)->nr_problems)
			nvl_log("%s: %s", problem->source, nvl_problem_message(problem));
		return 0;
	}
	*snap = nvl_snapshot_new();
	nvl_timeline_read(timeline, time_ms, *snap);
	nvl_timeline_report_damage(timeline, NULL);
	return 0;
}

static bool holds_one_time(struct nvl_input *input)
{
	if (input->saved)
		return !nvl_saved_earliest(input->saved);
	return input->timeline.start_ms == input->timeline.end_ms;
}

static int load_sides(const struct nvl_settings *settings, struct nvl_snapshot **before,
		      struct nvl_snapshot **after, struct nvl_error *err)
{
	const struct nvl_args *args = settings->args;
	struct nvl_input first = {}, second = {};
	bool two_files = args->nr_operands == 2;
	int ret = nvl_input_add(&first, args->operands[0], err);
	bool with_now = !ret && !two_files && holds_one_time(&first) && !nvl_arg(args, "to");

	if (!ret && !with_now && nvl_source_chosen_by(args))
		ret = nvl_fail(err, EINVAL,
			       "--%s is for comparing one saved snapshot with now; "
			       "these files hold both sides",
			       nvl_source_chosen_by(args));
	if (!ret)
		ret = pick(&first, args, "from", !two_files && !with_now, before, err);
	if (!ret && two_files)
		ret = nvl_input_add(&second, args->operands[1], err) ?:
			      pick(&second, args, "to", false, after, err);
	else if (!ret && !with_now)
		ret = pick(&first, args, "to", false, after, err);
	else if (!ret)
		ret = verb_snapshot(settings, after, err);
	if (!ret && !two_files && nvl_arg(args, "to") && (*before)->time_ms > (*after)->time_ms)
		ret = nvl_fail(err, EINVAL, "--from is later than --to");
	nvl_input_close(&first);
	nvl_input_close(&second);
	return ret;
}

static struct nvl_subject side_text(const struct nvl_snapshot *snap)
{
	struct nvl_saved_info saved = nvl_saved_info_of(snap);
	struct nvl_subject text;

	if (!saved.any)
		nvl_text_set(text.text, nvl_time_text(snap->time_ms).text);
	else if (saved.last_ms == NVL_UNKNOWN)
		nvl_text_set(text.text, "SAVED output of unknown date");
	else
		nvl_text_setf(text.text, "SAVED output of %s", nvl_time_text(saved.last_ms).text);
	return text;
}

static int print_changes(const struct nvl_snapshot *before, const struct nvl_snapshot *after,
			 bool as_json)
{
	bool simulated = nvl_snapshot_simulated(before) || nvl_snapshot_simulated(after);
	struct json_object *changes = nvl_changes(before, after), *root;
	const struct nvl_saved_info infos[] = { nvl_saved_info_of(before),
						nvl_saved_info_of(after) };
	size_t count = json_object_array_length(changes);

	if (as_json) {
		root = json_object_new_object();
		nvl_json_add_s64(root, "schema", NVL_JSON_SCHEMA);
		nvl_json_add(root, "simulated", json_object_new_boolean(simulated));
		nvl_json_add_s64(root, "before_ms", before->time_ms);
		nvl_json_add_s64(root, "after_ms", after->time_ms);
		nvl_json_add_saved(root, "before_saved", &infos[0]);
		nvl_json_add_saved(root, "after_saved", &infos[1]);
		nvl_json_add(root, "changes", changes);
		nvl_json_print(root);
	} else {
		printf("%s%zu change%s from %s to %s\n", simulated ? "SIMULATED data: " : "", count,
		       count == 1 ? "" : "s", side_text(before).text, side_text(after).text);
		nvl_changes_print(stdout, changes, "");
		json_object_put(changes);
	}
	return count ? EXIT_CHANGED : 0;
}

static int diff_run(const struct nvl_settings *settings, struct nvl_error *err)
{
	const struct nvl_args *args = settings->args;
	struct nvl_snapshot *before = NULL, *after = NULL;
	int ret;

	if (args->nr_operands < 1 || args->nr_operands > 2)
		return nvl_fail(
			err, EINVAL,
			"name two snapshots or saved outputs, one to compare with now, or one recording");
	ret = load_sides(settings, &before, &after, err);
	if (!ret)
		ret = print_changes(before, after, nvl_arg(args, "json"));
	nvl_snapshot_free(before);
	nvl_snapshot_free(after);
	return ret;
}

static const struct nvl_option diff_options[] = {
	{ "json", NULL, "print the changes as JSON" },
	{ "from", "TIME", "the earlier time in a recording: 14:05, +90s or -5m" },
	{ "to", "TIME", "the later time" },
	{},
};

static const struct verb diff_verb = {
	.name = "diff",
	.summary =
		"Compare two snapshots or saved outputs, two times of a recording, or one with now",
	.operands = "BEFORE [AFTER]",
	.options = diff_options,
	.reads_source = true,
	.error_exit = EXIT_TROUBLE,
	.run = diff_run,
};

VERB(diff_verb);
