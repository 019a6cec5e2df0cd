// SPDX-License-Identifier: GPL-2.0
/* Recordings as CSV or as a trace: the options, and the walk over the samples. */
#include "export.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "config/selection.h"
#include "format/recording.h"
#include "model/narrow.h"
#include "record/archive.h"
#include "../recordings.h"
#include "source/replay/walk.h"
#include "../verb.h"

/* A rate needs the sample before it, and a host's clock may be a little off. */
#define PROFILE_MARGIN_MS 5000

static void add_item(struct exporter *exporter, const struct export_item *item)
{
	const struct nvl_selection *selection = &exporter->selection;
	const struct nvl_device *dev = item->dev;

	if (!nvl_part_overlaps(&exporter->part, item->node->name, dev ? dev->name : "", ""))
		return;
	if (nvl_selection_active(selection) &&
	    !(dev ? nvl_selection_has_gpu(selection, item->node, dev) :
		    nvl_selection_has_host(selection, item->node)))
		return;
	exporter->any_items = true;
	if (exporter->out)
		exporter->format->add(exporter, item);
}

static void add_sample(struct exporter *exporter, s64 time_ms, const struct nvl_snapshot *snap)
{
	nvl_for_each_node(node, snap) {
		if (!node->nr_devices)
			add_item(exporter, &(struct export_item){ time_ms, snap, node });
		nvl_for_each_device(dev, node)
			add_item(exporter, &(struct export_item){ time_ms, snap, node, dev });
	}
}

/* Until the output is open, the walk only looks for a first item. */
static bool wants_more(const struct exporter *exporter)
{
	return exporter->out ? !ferror(exporter->out) : !exporter->any_items;
}

static void add_track(struct exporter *exporter, struct nvl_track *track)
{
	for (s64 time_ms = nvl_track_next(track, exporter->from_ms - 1);
	     time_ms != NVL_UNKNOWN && time_ms <= exporter->to_ms && wants_more(exporter);
	     time_ms = nvl_track_next(track, time_ms)) {
		s64 sample_ms;
		const struct nvl_snapshot *snap = nvl_track_at(track, time_ms, &sample_ms);

		/* For a frame that does not decode, the one before it comes again. */
		if (snap && sample_ms == time_ms)
			add_sample(exporter, time_ms, snap);
	}
}

static int choose_format(struct exporter *exporter, const struct nvl_args *args,
			 struct nvl_error *err)
{
	const char *merge = nvl_arg(args, "merge"), *by = nvl_arg(args, "by");
	const char *format = nvl_arg(args, "format") ?: merge ? "trace" : "csv";

	if (!nvl_text_is(format, "csv", "trace"))
		return nvl_fail(err, EINVAL, "--format is csv or trace, not \"%s\"", format);
	if (by && !nvl_text_is(by, "link", "gpu"))
		return nvl_fail(err, EINVAL, "--by is link or gpu, not \"%s\"", by);
	exporter->format = strcmp(format, "csv") ? &export_trace : &export_csv;
	exporter->by_link = by ? !strcmp(by, "link") :
				 exporter->format == &export_csv || exporter->part.port[0];
	if (merge && exporter->format == &export_csv)
		return nvl_fail(err, EINVAL, "--merge needs --format trace");
	if (exporter->part.port[0] && !exporter->by_link)
		return nvl_fail(err, EINVAL, "%s is one link: leave out --by gpu, or name its GPU",
				nvl_part_text(&exporter->part).text);
	return 0;
}

/* Keep only the samples around the profile. */
static int fit_profile(struct exporter *exporter, const char *path, struct nvl_error *err)
{
	struct profile *profile = &exporter->profile;
	int ret = profile_scan(profile, path, err);

	if (ret)
		return ret;
	if (profile->last_ms + PROFILE_MARGIN_MS < exporter->from_ms ||
	    profile->first_ms - PROFILE_MARGIN_MS > exporter->to_ms)
		return nvl_fail(
			err, ERANGE,
			"%s covers %s to %s, and the samples %s to %s: record while the profiler runs",
			path, nvl_time_text(profile->first_ms).text,
			nvl_time_text(profile->last_ms).text, nvl_time_text(exporter->from_ms).text,
			nvl_time_text(exporter->to_ms).text);
	exporter->from_ms = max(exporter->from_ms, profile->first_ms - PROFILE_MARGIN_MS);
	exporter->to_ms = min(exporter->to_ms, profile->last_ms + PROFILE_MARGIN_MS);
	return 0;
}

static int choose_samples(struct exporter *exporter, struct nvl_timeline *timeline,
			  const struct nvl_args *args, struct nvl_error *err)
{
	struct nvl_part *part = &exporter->part;
	int ret;

	exporter->from_ms = timeline->start_ms;
	exporter->to_ms = timeline->end_ms;
	ret = nvl_timeline_arg(timeline, args, "from", &exporter->from_ms, err);
	ret = ret ?: nvl_timeline_arg(timeline, args, "to", &exporter->to_ms, err);
	if (!ret && exporter->from_ms > exporter->to_ms)
		ret = nvl_fail(err, EINVAL, "--from is later than --to");
	if (!ret && nvl_arg(args, "merge"))
		ret = fit_profile(exporter, nvl_arg(args, "merge"), err);
	if (ret || !part->node[0])
		return ret;
	ret = nvl_timeline_resolve(timeline, exporter->from_ms, exporter->to_ms, part, err);
	if (ret && !nvl_arg(args, "part"))
		nvl_error_set(err, "%s is no file, and %s", nvl_part_text(part).text, err->text);
	return ret;
}

/* Before the output is opened, so that a mistake replaces no file and leaves none behind. */
static int find_first_item(struct exporter *exporter, struct nvl_timeline *timeline,
			   struct nvl_error *err)
{
	bool narrowed = nvl_selection_active(&exporter->selection);

	for (size_t i = 0; i < timeline->nr_tracks; i++)
		add_track(exporter, timeline->tracks[i]);
	if (exporter->any_items || (!narrowed && exporter->format == &export_csv))
		return 0;
	nvl_timeline_report_damage(timeline, NULL);
	if (narrowed)
		return nvl_fail(err, ENOENT, "no sample has %s", exporter->selection.text);
	return nvl_fail(err, ENODATA, "there is no sample to draw in that time");
}

static int earliest_first(const void *left, const void *right)
{
	return compare(nvl_track_start(*(struct nvl_track *const *)left),
		       nvl_track_start(*(struct nvl_track *const *)right));
}

static int write_output(struct exporter *exporter, struct nvl_timeline *timeline,
			const struct nvl_args *args, struct nvl_error *err)
{
	int ret = verb_open_stream(args, &exporter->out, err);

	if (ret)
		return ret;
	if (exporter->format->earliest_first)
		array_sort(timeline->tracks, timeline->nr_tracks, earliest_first);
	ret = exporter->format->begin(exporter, err);
	for (size_t i = 0; !ret && i < timeline->nr_tracks; i++)
		add_track(exporter, timeline->tracks[i]);
	if (!ret && exporter->format->end)
		ret = exporter->format->end(exporter, err);
	nvl_timeline_report_damage(timeline, NULL);
	if (!ret)
		return verb_close_stream(args, exporter->out, err);
	fclose(exporter->out);
	return ret;
}

/* An operand that exists is a file, as it always was. So is one that is written as a path. */
static bool is_file(const char *operand)
{
	struct stat info;

	return !lstat(operand, &info) || operand[0] == '/' || operand[0] == '.' ||
	       !fnmatch("*" NVL_RECORDING_SUFFIX, operand, 0) || !fnmatch("*.json", operand, 0);
}

static int open_operands(const struct nvl_settings *settings, struct nvl_timeline *timeline,
			 struct nvl_part *part, struct nvl_error *err)
{
	const struct nvl_args *args = settings->args;
	const char *name = nvl_arg(args, "part");
	int ret = 0;

	array_for_each(operand, args->operands, args->nr_operands) {
		if (name || is_file(*operand) || nvl_part_parse(part, *operand, err))
			ret = nvl_timeline_add(timeline, *operand, err);
		else
			name = *operand;
		if (ret)
			return ret;
	}
	if (!name && !timeline->nr_tracks && !nvl_arg(args, "replay") && !nvl_arg(args, "history"))
		return nvl_fail(err, EINVAL, "name a recording or a history folder to export");
	if (name)
		ret = nvl_part_parse(part, name, err);
	if (ret)
		return ret;
	ret = recordings_open(timeline, settings, err);
	if (ret && name && !nvl_arg(args, "part") && !nvl_arg(args, "replay"))
		nvl_error_set(err,
			      "%s is no file, and there is no history to find that part in: %s",
			      name, err->text);
	return ret;
}

static int export_run(const struct nvl_settings *settings, struct nvl_error *err)
{
	struct nvl_timeline timeline = {};
	struct exporter exporter = {};
	int ret = nvl_selection_parse(&exporter.selection, settings->args, err);

	if (ret)
		return ret;
	ret = open_operands(settings, &timeline, &exporter.part, err);
	ret = ret ?: choose_format(&exporter, settings->args, err);
	ret = ret ?: choose_samples(&exporter, &timeline, settings->args, err);
	ret = ret ?: find_first_item(&exporter, &timeline, err);
	ret = ret ?: write_output(&exporter, &timeline, settings->args, err);
	nvl_timeline_close(&timeline);
	nvl_selection_free(&exporter.selection);
	return ret;
}

static const struct nvl_option export_options[] = {
	VERB_OUTPUT_OPTIONS,
	{ "format", "FORMAT", "csv (the default), or trace to open in Perfetto" },
	{ "by", "UNIT", "link or gpu; the default is link for CSV and gpu for a trace" },
	{ "merge", "FILE", "add the trace to this one from PyTorch's profiler, on its clock" },
	{ "from", "TIME", "start here: 14:05, 2026-03-01T14:05Z, +90s or -5m" },
	{ "to", "TIME", "end here" },
	{ "part", "PART", "only this tray, GPU or link, even if a file has that name" },
	NVL_SELECTION_OPTIONS,
	{ "replay", "FILE", "the same as naming FILE" },
	NVL_OPTION_HISTORY,
	NVL_OPTION_CONFIG,
	{},
};

static const struct verb export_verb = {
	.name = "export",
	.summary = "Write recordings as CSV, or as a trace for Perfetto",
	.operands = "[PART] [FILE...]",
	.options = export_options,
	.run = export_run,
};

VERB(export_verb);
