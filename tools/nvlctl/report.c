// SPDX-License-Identifier: GPL-2.0
/* nvlctl report: one plain file with all that a support ticket needs. */
#include <errno.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "config/thresholds.h"
#include "format/changes.h"
#include "format/findings.h"
#include "format/json.h"
#include "format/period.h"
#include "format/report.h"
#include "model/domain.h"
#include "record/archive.h"
#include "recordings.h"
#include "sampling/select.h"
#include "ticket.h"
#include "verb.h"

#define HISTORY_ROWS 60

static void print_fact(FILE *out, const char *name, const char *value)
{
	if (*value)
		fprintf(out, "  %s %s", name, value);
}

static void print_place(FILE *out, const char *name, s64 value)
{
	if (value != NVL_UNKNOWN)
		fprintf(out, "  %s %lld", name, value);
}

static void print_versions(FILE *out, const struct nvl_snapshot *snap)
{
	struct utsname host;
	char line[3 * NVL_TEXT_SIZE];

	nvl_report_heading(out, "Versions");
	uname(&host);
	nvl_text_setf(line, "%s, Linux %s %s", host.nodename, host.release, host.machine);
	fprintf(out, "written by nvlctl %s on %s\n", NVL_VERSION, line);
	nvl_for_each_node(node, snap) {
		fputs(node->name, out);
		print_fact(out, "driver",
			   node->driver_version[0] ? node->driver_version : "unknown");
		print_fact(out, "nvld", node->version);
		fputc('\n', out);
	}
}

static void print_identities(FILE *out, const struct nvl_snapshot *snap)
{
	nvl_report_heading(out, "Identity and position");
	nvl_for_each_node(node, snap) {
		nvl_for_each_device(dev, node) {
			fprintf(out, "%s %s", node->name, dev->name);
			print_fact(out, "model", dev->model);
			print_fact(out, "chassis", dev->chassis_serial);
			print_place(out, "slot", dev->slot);
			print_place(out, "tray", dev->tray);
			print_place(out, "module", dev->module_id);
			print_fact(out, "pci", dev->pci);
			print_fact(out, "serial", dev->serial);
			print_fact(out, "uuid", dev->uuid);
			print_fact(out, "vbios", dev->vbios_version);
			print_fact(out, "nvlink-firmware", dev->nvlink_firmware_version);
			fputc('\n', out);
		}
	}
}

static void print_events(FILE *out, const struct nvl_snapshot *snap)
{
	size_t count = 0;

	nvl_report_heading(out, "Log lines and events, by each host's own clock");
	nvl_for_each_node(node, snap) {
		nvl_for_each_event(event, node)
			nvl_event_print(out, node->name, event);
		count += node->nr_events;
	}
	if (!count)
		fputs("none was seen\n", out);
}

static void print_history_row(FILE *out, const struct nvl_snapshot *before,
			      const struct nvl_snapshot *now)
{
	struct nvl_domains domains;

	nvl_domains_build(&domains, now);
	fputs(nvl_time_text(now->time_ms).text, out);
	nvl_report_totals(out, &domains.totals);
	nvl_domains_free(&domains);
	if (before) {
		struct json_object *changes = nvl_changes(before, now);

		nvl_changes_print(out, changes, "    ");
		json_object_put(changes);
	}
}

static void print_timeline(FILE *out, struct nvl_timeline *timeline, s64 end_ms, s64 window_ms)
{
	s64 start_ms = max(end_ms - window_ms, timeline->start_ms);
	s64 rows = min((end_ms - start_ms + MSEC_PER_SEC - 1) / MSEC_PER_SEC, (s64)HISTORY_ROWS);
	struct nvl_snapshot *before = NULL;

	for (s64 row = 0; row <= rows; row++) {
		struct nvl_snapshot *now = nvl_snapshot_new();

		nvl_timeline_read(timeline,
				  rows ? start_ms + (end_ms - start_ms) * row / rows : end_ms, now);
		if (!before && nvl_snapshot_simulated(now))
			fputs("SIMULATED data\n", out);
		print_history_row(out, before, now);
		nvl_snapshot_free(before);
		before = now;
	}
	nvl_snapshot_free(before);
	nvl_timeline_report_damage(timeline, NULL);
}

static void print_history(FILE *out, const struct nvl_source_config *config,
			  const struct nvl_snapshot *snap)
{
	struct nvl_timeline timeline = {};
	struct nvl_error why;

	nvl_report_heading(out, "Recent history");
	if (nvl_saved_info_of(snap).any)
		fputs("saved output has none\n", out);
	else if (recordings_open(&timeline, config->settings, &why))
		fprintf(out, "none on disk: %s\n", why.text);
	else
		print_timeline(out, &timeline, min(snap->time_ms, timeline.end_ms),
			       config->window_ms);
	nvl_timeline_close(&timeline);
}

static void print_report(FILE *out, const struct nvl_source_config *config,
			 const struct nvl_snapshot *snap, const struct nvl_thresholds *limits)
{
	char *line = nvl_json_snapshot_line(snap, NVL_JSON_FULL, NULL);
	struct nvl_health health;

	fprintf(out, "nvlfabric report of %s\n",
		snap->time_ms == NVL_UNKNOWN ? "unknown date" : nvl_time_text(snap->time_ms).text);
	nvl_report_labels(out, snap);
	nvl_report_heading(out, "Findings");
	nvl_health_judge(&health, snap, limits);
	nvl_findings_print(out, &health, true);
	nvl_health_free(&health);

	print_identities(out, snap);
	print_versions(out, snap);
	print_events(out, snap);
	print_history(out, config, snap);
	nvl_report_heading(out, "Every link");
	nvl_report(out, snap, true);
	nvl_report_heading(out, "Snapshot: save the last line, and nvltop --replay opens it");
	fputs(line, out);
	free(line);
}

static int write_ticket(const struct nvl_settings *settings, struct nvl_error *err)
{
	const struct nvl_args *args = settings->args;
	struct ticket ticket;
	FILE *out;
	int ret = ticket_collect(&ticket, settings, err);

	ret = ret ?: verb_open_stream(args, &out, err);
	if (!ret) {
		if (nvl_arg(args, "json"))
			ticket_print_json(out, &ticket);
		else
			ticket_print(out, &ticket);
		ret = verb_close_stream(args, out, err);
	}
	ticket_free(&ticket);
	return ret;
}

static int report_run(const struct nvl_settings *settings, struct nvl_error *err)
{
	const struct nvl_args *args = settings->args;
	struct nvl_source_config config;
	struct nvl_snapshot *snap;
	FILE *out;
	int ret = nvl_settings_need(settings, NVL_SETTINGS_LIMITS, err);

	if (ret)
		return ret;
	if (nvl_arg(args, "node") || nvl_arg(args, "incident"))
		return write_ticket(settings, err);
	if (nvl_arg(args, "json") || nvl_arg(args, "since"))
		return nvl_fail(err, EINVAL,
				"--json and --since need --node NAME or --incident ID");
	ret = nvl_source_configure(&config, settings, err);
	if (ret)
		return ret;
	ret = verb_snapshot(settings, &snap, err);
	if (ret)
		return ret;

	ret = verb_open_stream(args, &out, err);
	if (!ret) {
		print_report(out, &config, snap, &settings->limits);
		ret = verb_close_stream(args, out, err);
	}
	nvl_snapshot_free(snap);
	return ret;
}

static const struct nvl_option report_options[] = {
	VERB_OUTPUT_OPTIONS,
	{ "node", "NAME", "a few pages on this tray: serials, firmware, faults and log lines" },
	{ "incident", "ID", "the same on an incident, with the tray as it was then" },
	{ "since", "DURATION", "with --node, list the incidents of this long (30d)" },
	{ "json", NULL, "with --node or --incident, write JSON" },
	{ "window", "SECONDS", "how far back to look (1h, which is also the most)" },
	NVL_OPTION_HISTORY,
	NVL_OPTION_CONFIG,
	{},
};

static const struct verb report_verb = {
	.name = "report",
	.summary = "Write one file for a support ticket: findings, identity, logs, history",
	.options = report_options,
	.reads_source = true,
	.run = report_run,
};

VERB(report_verb);
