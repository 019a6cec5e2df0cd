// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "format/changes.h"
#include "format/json.h"
#include "format/part_report.h"
#include "format/period.h"
#include "incident/output.h"
#include "journals.h"
#include "model/narrow.h"
#include "recordings.h"
#include "sampling/select.h"
#include "source/replay/input.h"
#include "source/replay/walk.h"
#include "verb.h"

/* As diff(1). */
#define EXIT_CHANGED 1
#define EXIT_TROUBLE 2

/* Around an incident. A daemon counts errors in steps of 10 s. */
#define MARGIN_MS (15 * MSEC_PER_SEC)
#define FEW_EVENTS 4

struct diff {
	/* Both NULL for an incident of which there is no recording. */
	struct nvl_snapshot *before;
	struct nvl_snapshot *after;
	struct nvl_period between; /* its to_ms is 0 if the sides have no time between them */
	bool has_blind_spot;
	struct journals journals;
	const struct nvl_incident *incident; /* or NULL */
};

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

/* Saved output has no course in time, and nothing lies between a tray and another's baseline. */
static bool has_period(const struct nvl_snapshot *before, const struct nvl_snapshot *after)
{
	return !nvl_saved_info_of(before).any && !nvl_saved_info_of(after).any &&
	       before->time_ms != NVL_UNKNOWN && before->time_ms < after->time_ms &&
	       (before->nr_nodes != 1 || after->nr_nodes != 1 ||
		!strcmp(before->nodes->name, after->nodes->name));
}

static void narrow(struct nvl_snapshot **snap, const struct nvl_part *part)
{
	struct nvl_snapshot *whole = *snap;

	*snap = nvl_snapshot_narrow(whole, part);
	nvl_snapshot_free(whole);
}

/* What "show PART --json" left out is not new or gone. */
static void narrow_sides(struct diff *diff)
{
	struct nvl_part *part = &diff->between.part;
	const char *text = diff->before->part[0] ? diff->before->part : diff->after->part;
	struct nvl_error ignored;

	if (!diff->before->part[0] == !diff->after->part[0] ||
	    nvl_part_parse(part, text, &ignored)) {
		*part = (struct nvl_part){};
		return;
	}
	narrow(&diff->before, part);
	narrow(&diff->after, part);
}

static void read_between(struct diff *diff, struct nvl_timeline *timeline)
{
	struct nvl_period *period = &diff->between;

	period->from_ms = diff->before->time_ms;
	period->to_ms = diff->after->time_ms;
	nvl_period_exclude(period, diff->before);
	nvl_timeline_walk(timeline, period);
	nvl_for_each_node(node, diff->after)
		nvl_period_add_events(period, node, period->to_ms);
	/* Without samples in between, all that we have is the hour that the later side lists. */
	diff->has_blind_spot =
		max(timeline->start_ms, period->from_ms) - period->from_ms > NVL_HISTORY_MS ||
		period->to_ms - max(timeline->end_ms, period->from_ms) > NVL_HISTORY_MS;
}

static int load_sides(const struct nvl_settings *settings, struct diff *diff, struct nvl_error *err)
{
	const struct nvl_args *args = settings->args;
	struct nvl_snapshot **before = &diff->before, **after = &diff->after;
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
	if (!ret)
		narrow_sides(diff);
	if (!ret && has_period(*before, *after))
		read_between(diff, two_files ? &second.timeline : &first.timeline);
	nvl_period_finish(&diff->between, true);
	nvl_input_close(&first);
	nvl_input_close(&second);
	return ret;
}

/* Hosts start and stop recording at different moments, which is no change in the rack. */
static void read_common_ends(struct diff *diff, struct nvl_timeline *timeline)
{
	s64 from_ms = diff->between.from_ms, last_ms = min(diff->between.to_ms, timeline->end_ms);
	s64 to_ms = last_ms;

	array_for_each(track, timeline->tracks, timeline->nr_tracks) {
		if (nvl_track_start(*track) <= diff->incident->began_ms)
			from_ms = max(from_ms, nvl_track_start(*track));
		if (nvl_track_end(*track) >= max(last_ms - MARGIN_MS, diff->incident->worst_ms))
			to_ms = min(to_ms, nvl_track_end(*track));
	}
	diff->before = nvl_snapshot_new();
	diff->after = nvl_snapshot_new();
	nvl_timeline_read(timeline, from_ms, diff->before);
	nvl_timeline_read(timeline, to_ms, diff->after);
}

/* False if no recording holds the incident's beginning. */
static bool read_recorded_sides(struct diff *diff, const struct nvl_settings *settings)
{
	const struct nvl_incident *incident = diff->incident;
	struct nvl_period *period = &diff->between;
	struct nvl_timeline timeline = {};
	struct nvl_error ignored;
	bool recorded = (nvl_arg(settings->args, "replay") || nvl_arg(settings->args, "history")) &&
			!recordings_open(&timeline, settings, &ignored) &&
			timeline.start_ms <= incident->began_ms &&
			timeline.end_ms >= incident->began_ms;

	if (recorded) {
		read_common_ends(diff, &timeline);
		nvl_timeline_walk(&timeline, period);
		nvl_timeline_report_damage(&timeline, NULL);
	}
	nvl_timeline_close(&timeline);
	return recorded;
}

static int read_incident(const struct nvl_settings *settings, struct diff *diff,
			 struct nvl_error *err)
{
	const struct nvl_args *args = settings->args;
	struct nvl_period *period = &diff->between;
	struct nvl_snapshot *rack = NULL;
	int unread = nvl_arg(args, "replay") ? 0 : verb_snapshot_patient(settings, &rack, err), ret;
	bool recorded;

	if (unread && (unread == -EINVAL || !nvl_arg(args, "history")))
		return unread;
	ret = journals_open(&diff->journals, settings, rack, NVL_UNKNOWN, err);
	nvl_snapshot_free(rack);
	ret = ret   ?:
		      nvl_incident_find(&diff->journals.incidents, nvl_arg(args, "incident"),
					&diff->incident, err);
	if (ret)
		return ret;

	period->from_ms = diff->incident->began_ms - MARGIN_MS;
	period->to_ms = diff->journals.incidents.time_ms;
	if (diff->incident->ended_ms != NVL_UNKNOWN)
		period->to_ms = diff->incident->ended_ms + MARGIN_MS;
	recorded = read_recorded_sides(diff, settings);
	journals_read_period(&diff->journals, period, !recorded);
	journals_add_stored_events(&diff->journals, diff->incident, period);
	nvl_period_finish(period, recorded);
	return 0;
}

/* An operand is the same as --replay. */
static int load_incident(const struct nvl_settings *settings, struct diff *diff,
			 struct nvl_error *err)
{
	const struct nvl_args *given = settings->args;
	struct nvl_settings changed = *settings;
	struct nvl_args args = {};
	int ret;

	if (nvl_arg(given, "from") || nvl_arg(given, "to") || nvl_arg(given, "at"))
		return nvl_fail(err, EINVAL,
				"--incident gives both times: leave out --from, --to and --at");
	array_for_each(arg, given->given, given->nr_given)
		nvl_args_add(&args, arg->name, arg->value);
	array_for_each(operand, given->operands, given->nr_operands)
		nvl_args_add(&args, "replay", *operand);
	changed.args = &args;
	ret = read_incident(&changed, diff, err);
	nvl_args_free(&args);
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

static bool is_simulated(const struct diff *diff)
{
	return diff->between.simulated || diff->journals.incidents.simulated ||
	       (diff->before &&
		(nvl_snapshot_simulated(diff->before) || nvl_snapshot_simulated(diff->after)));
}

static const char *rack_name(const struct diff *diff)
{
	const char *name = diff->journals.incidents.rack_name;

	for (size_t i = 0; diff->after && i < diff->after->nr_nodes; i++) {
		const char *own = diff->after->nodes[i].rack_name;

		if (*name && *own && strcmp(name, own))
			return "";
		name = *own ? own : name;
	}
	return name;
}

static void add_side(struct json_object *root, const char *time_key, const char *saved_key,
		     const struct nvl_snapshot *snap)
{
	struct nvl_saved_info saved = nvl_saved_info_of(snap);

	nvl_json_add_s64(root, time_key, snap->time_ms);
	nvl_json_add_saved(root, saved_key, &saved);
}

static void print_json(const struct diff *diff, struct json_object *changes)
{
	struct json_object *root = json_object_new_object();

	nvl_json_add_s64(root, "schema", NVL_JSON_SCHEMA);
	nvl_json_add(root, "simulated", json_object_new_boolean(is_simulated(diff)));
	nvl_json_add_text(root, "rack_name", rack_name(diff));
	if (diff->incident) {
		nvl_json_add(root, "incident", nvl_json_from_incident(diff->incident));
		gather_add_gaps(root, journals_gaps(&diff->journals));
	}
	if (changes) {
		add_side(root, "before_ms", "before_saved", diff->before);
		add_side(root, "after_ms", "after_saved", diff->after);
		nvl_json_add(root, "changes", json_object_get(changes));
	}
	if (diff->between.to_ms)
		nvl_json_add(root, "between", nvl_json_from_period(&diff->between));
	if (diff->has_blind_spot)
		nvl_json_add(root, "between_incomplete", json_object_new_boolean(true));
	nvl_json_print(root);
}

static void print_text(const struct diff *diff, struct json_object *changes)
{
	const struct nvl_period *between = &diff->between;
	size_t count = changes ? json_object_array_length(changes) : 0;

	printf("%s%s%s", is_simulated(diff) ? "SIMULATED data: " : "", rack_name(diff),
	       *rack_name(diff) ? ": " : "");
	if (diff->incident) {
		printf("incident %s, %s\n", diff->incident->id,
		       incident_times(diff->incident).text);
		gather_print_gaps(stdout, journals_gaps(&diff->journals));
		nvl_finding_print_summary(stdout, &diff->incident->finding);
		putchar('\n');
	}
	if (changes) {
		printf("%zu change%s from %s to %s%s\n", count, count == 1 ? "" : "s",
		       side_text(diff->before).text, side_text(diff->after).text,
		       !count && nvl_period_count(between) ? ", but things happened" : "");
		nvl_changes_print(stdout, changes, "");
	} else {
		puts("the two ends are not compared: that needs recordings of that time (--replay DIR)");
	}
	if (nvl_period_count(between))
		puts("\nin between:");
	nvl_period_print(stdout, between, FEW_EVENTS);
	if (diff->has_blind_spot)
		puts("\nsome of the time in between is in neither side; nvlctl incidents covers it");
}

static int print_diff(const struct diff *diff, bool as_json)
{
	struct json_object *changes = diff->before ? nvl_changes(diff->before, diff->after) : NULL;
	bool changed = diff->incident || nvl_period_count(&diff->between) ||
		       json_object_array_length(changes);

	if (as_json)
		print_json(diff, changes);
	else
		print_text(diff, changes);
	json_object_put(changes);
	return changed ? EXIT_CHANGED : 0;
}

static int diff_run(const struct nvl_settings *settings, struct nvl_error *err)
{
	const struct nvl_args *args = settings->args;
	struct diff diff = {};
	int ret;

	if (nvl_arg(args, "incident"))
		ret = load_incident(settings, &diff, err);
	else if (args->nr_operands == 1 || args->nr_operands == 2)
		ret = load_sides(settings, &diff, err);
	else
		return nvl_fail(
			err, EINVAL,
			"name two snapshots or saved outputs, one to compare with now, one recording, or --incident ID");
	if (!ret)
		ret = print_diff(&diff, nvl_arg(args, "json"));
	nvl_snapshot_free(diff.before);
	nvl_snapshot_free(diff.after);
	nvl_period_free(&diff.between);
	journals_close(&diff.journals);
	return ret;
}

static const struct nvl_option diff_options[] = {
	{ "json", NULL, "print the changes as JSON" },
	{ "from", "TIME", "the earlier time in a recording: 14:05, +90s or -5m" },
	{ "to", "TIME", "the later time" },
	{ "incident", "ID", "from just before this incident to just after it" },
	GATHER_HISTORY_OPTION,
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
