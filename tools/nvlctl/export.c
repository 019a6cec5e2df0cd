// SPDX-License-Identifier: GPL-2.0
/* Recordings as CSV: a row for each port in each sample. An unknown value is an empty cell. */
#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "format/recording.h"
#include "model/narrow.h"
#include "record/archive.h"
#include "recordings.h"
#include "source/replay/walk.h"
#include "verb.h"

static void put_text(FILE *out, const char *text)
{
	/* A spreadsheet runs a cell that starts like a formula, quoted or not. */
	bool formula = *text && strchr("=+-@", text[strspn(text, " ")] ?: 'x');

	if (!formula && !strpbrk(text, ",;\"")) {
		fprintf(out, ",%s", text);
		return;
	}
	fputs(formula ? ",\"'" : ",\"", out);
	for (; *text; text++) {
		if (*text == '"')
			fputc('"', out);
		fputc(*text, out);
	}
	fputc('"', out);
}

static void put_count(FILE *out, s64 value)
{
	fputc(',', out);
	if (value != NVL_UNKNOWN)
		fprintf(out, "%lld", value);
}

static void put_number(FILE *out, double value)
{
	fputc(',', out);
	if (!isnan(value))
		fprintf(out, "%.15g", value);
}

static void put_header(FILE *out)
{
	fputs("time,simulated,node,node_state,tray,slot,device,device_state,pci,module_id,epoch,"
	      "port,state,capacity_bytes_per_sec,tx_bytes_per_sec,rx_bytes_per_sec,effective_ber,"
	      "symbol_ber,raw_ber",
	      out);
	nvl_for_each_counter(info)
		fprintf(out, ",%s", info->name);
	fputc('\n', out);
}

/* A host or device with nothing below it still gets a row, with NULL for what it lacks. */
static void put_row(FILE *out, s64 time_ms, const struct nvl_node *node,
		    const struct nvl_device *dev, const struct nvl_port *port)
{
	bool current = port && nvl_device_reporting(dev);

	fprintf(out, "%.19s.%03lldZ,%s", nvl_time_text(time_ms).text, time_ms % 1000,
		node->simulated || (dev && dev->source == NVL_DATA_SOURCE_SIMULATED) ? "true" :
										       "false");
	put_text(out, node->name);
	put_text(out, nvl_name(&nvl_node_states, node->state));
	put_count(out, dev ? dev->tray : NVL_UNKNOWN);
	put_count(out, dev ? dev->slot : NVL_UNKNOWN);
	put_text(out, dev ? dev->name : "");
	put_text(out, dev ? nvl_name(&nvl_device_states, dev->state) : "");
	put_text(out, dev ? dev->pci : "");
	put_count(out, dev ? dev->module_id : NVL_UNKNOWN);
	put_count(out, dev ? dev->epoch : NVL_UNKNOWN);
	put_text(out, port ? nvl_port_name(port).text : "");
	put_text(out, current ? nvl_name(&nvl_port_states, port->state) : "");
	put_number(out, current ? round(port->capacity_bytes_per_sec) : NAN);
	put_number(out, current ? round(port->tx_bytes_per_sec) : NAN);
	put_number(out, current ? round(port->rx_bytes_per_sec) : NAN);
	put_number(out, current ? port->effective_ber : NAN);
	put_number(out, current ? port->symbol_ber : NAN);
	put_number(out, current ? port->raw_ber : NAN);
	nvl_for_each_counter(info) {
		fputc(',', out);
		if (current && nvl_counter_known(port->counters, info->id))
			fprintf(out, "%llu", port->counters->values[info->id]);
	}
	fputc('\n', out);
}

static void put_sample(FILE *out, s64 time_ms, const struct nvl_snapshot *snap,
		       const struct nvl_part *part)
{
	nvl_for_each_node(node, snap) {
		if (!node->nr_devices && nvl_part_overlaps(part, node->name, "", ""))
			put_row(out, time_ms, node, NULL, NULL);
		nvl_for_each_device(dev, node) {
			if (!nvl_part_overlaps(part, node->name, dev->name, ""))
				continue;
			if (!dev->nr_ports)
				put_row(out, time_ms, node, dev, NULL);
			nvl_for_each_port(port, dev)
				if (!part->port[0] || !strcmp(part->port, nvl_port_name(port).text))
					put_row(out, time_ms, node, dev, port);
		}
	}
}

static void put_track(FILE *out, struct nvl_track *track, s64 from_ms, s64 to_ms,
		      const struct nvl_part *part)
{
	for (s64 time_ms = nvl_track_next(track, from_ms - 1);
	     time_ms != NVL_UNKNOWN && time_ms <= to_ms && !ferror(out);
	     time_ms = nvl_track_next(track, time_ms)) {
		s64 sample_ms;
		const struct nvl_snapshot *snap = nvl_track_at(track, time_ms, &sample_ms);

		/* For a frame that does not decode, the one before it comes again. */
		if (snap && sample_ms == time_ms)
			put_sample(out, time_ms, snap, part);
	}
}

static int export_timeline(struct nvl_timeline *timeline, struct nvl_part *part,
			   const struct nvl_args *args, struct nvl_error *err)
{
	s64 from_ms = timeline->start_ms, to_ms = timeline->end_ms;
	FILE *out;
	int ret = nvl_timeline_arg(timeline, args, "from", &from_ms, err);

	if (!ret)
		ret = nvl_timeline_arg(timeline, args, "to", &to_ms, err);
	if (!ret && from_ms > to_ms)
		ret = nvl_fail(err, EINVAL, "--from is later than --to");
	if (!ret && part->node[0]) {
		ret = nvl_timeline_resolve(timeline, from_ms, to_ms, part, err);
		if (ret && !nvl_arg(args, "part"))
			nvl_error_set(err, "%s is no file, and %s", nvl_part_text(part).text,
				      err->text);
	}
	if (!ret)
		ret = verb_open_stream(args, &out, err);
	if (ret)
		return ret;
	put_header(out);
	array_for_each(track, timeline->tracks, timeline->nr_tracks)
		put_track(out, *track, from_ms, to_ms, part);
	nvl_timeline_report_damage(timeline, NULL);
	return verb_close_stream(args, out, err);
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
	struct nvl_part part = {};
	int ret = open_operands(settings, &timeline, &part, err);

	if (!ret)
		ret = export_timeline(&timeline, &part, settings->args, err);
	nvl_timeline_close(&timeline);
	return ret;
}

static const struct nvl_option export_options[] = {
	VERB_OUTPUT_OPTIONS,
	{ "from", "TIME", "start here: 14:05, 2026-03-01T14:05Z, +90s or -5m" },
	{ "to", "TIME", "end here" },
	{ "part", "PART", "only this tray, GPU or link, even if a file has that name" },
	{ "replay", "FILE", "the same as naming FILE" },
	NVL_OPTION_HISTORY,
	NVL_OPTION_CONFIG,
	{},
};

static const struct verb export_verb = {
	.name = "export",
	.summary = "Write recordings as CSV, a row for each link in each sample",
	.operands = "[PART] [FILE...]",
	.options = export_options,
	.run = export_run,
};

VERB(export_verb);
