// SPDX-License-Identifier: GPL-2.0
/* What must hold of anything that a parser accepts, beyond that nothing crashes on it. */
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "format/changes.h"
#include "format/findings.h"
#include "format/hints.h"
#include "format/job_report.h"
#include "format/json.h"
#include "format/metrics.h"
#include "format/part_report.h"
#include "format/period.h"
#include "format/report.h"
#include "fuzz.h"
#include "journal/history.h"
#include "model/merge.h"
#include "model/reach.h"

struct output {
	FILE *file;
	char *text;
	size_t len;
};

static FILE *output_open(struct output *output)
{
	output->file = open_memstream(&output->text, &output->len);
	return output->file;
}

/* Bytewise, so as not to share a mistake with nvl_text_copy(). C1 controls are c2 80 to c2 9f. */
static void check_plain(const char *what, const char *text)
{
	for (const u8 *byte = (const u8 *)text; *byte; byte++)
		if ((*byte < ' ' && *byte != '\n') || *byte == 0x7f ||
		    (*byte == 0xc2 && byte[1] < 0xa0))
			fuzz_fail("%s holds the control character %#x", what, *byte);
}

static void output_close(struct output *output, const char *what)
{
	fclose(output->file);
	check_plain(what, output->text);
}

void fuzz_check_error(const struct nvl_error *err)
{
	if (!err->text[0] || strchr(err->text, '\n'))
		fuzz_fail("a refusal must be one sentence, not '%s'", err->text);
	check_plain("a refusal", err->text);
}

void fuzz_check_health(struct nvl_health *health)
{
	struct json_object *json = nvl_json_from_health(health);
	struct output output;

	nvl_for_each_finding(finding, health)
		if (health->verdict == NVL_VERDICT_PASS &&
		    (!nvl_finding_acknowledged(finding) || !strcmp(finding->rule, "leak")))
			fuzz_fail("a pass despite the finding %s", finding->rule);
	nvl_findings_print(output_open(&output), health, true);
	output_close(&output, "the verdict");
	free(output.text);
	json_object_put(json);
	nvl_health_free(health);
}

/* Prometheus drops a series that a scrape holds twice. */
static void check_metrics(const struct nvl_snapshot *snap, const struct nvl_health *health)
{
	struct nvl_map seen = {};
	char *text = nvl_metrics_text(snap, health, NULL, NVL_METRICS_FEC_BINS | NVL_METRICS_JOBS),
	     *cursor, *line;
	struct output output;

	fputs(text, output_open(&output));
	free(text);
	output_close(&output, "the metrics");
	for (cursor = output.text; (line = strsep(&cursor, "\n"));) {
		char *value = strrchr(line, ' ');
		double number;
		void **slot;

		if (!value || *line == '#')
			continue;
		*value++ = '\0';
		if (!nvl_parse_double(value, &number))
			fuzz_fail("%s has the value %s", line, value);
		slot = nvl_map_slot(&seen, line);
		if (*slot)
			fuzz_fail("the metrics hold %s twice", line);
		*slot = line;
	}
	nvl_map_clear(&seen, NULL);
	free(output.text);
}

/* Whatever one program writes, another must take: one odd value must not cost a whole tray. */
static void check_json(const struct nvl_snapshot *snap)
{
	char *text = nvl_json_snapshot_line(snap, NVL_JSON_FULL, NULL);
	struct json_object *changes;
	struct nvl_snapshot *again;
	struct nvl_error err;

	if (nvl_json_parse_snapshot(text, strlen(text), &again, &err))
		fuzz_fail("our own JSON is refused: %s\n%s", err.text, text);
	changes = nvl_changes(snap, again);
	if (json_object_array_length(changes))
		fuzz_fail("JSON changes the snapshot: %s", nvl_json_text(changes));
	json_object_put(changes);
	nvl_snapshot_free(again);
	free(text);
}

static void check_rates(const struct nvl_snapshot *snap)
{
	nvl_for_each_node(node, snap)
		nvl_for_each_device(dev, node)
			nvl_for_each_port(port, dev)
				if (port->tx_bytes_per_sec < 0 || port->rx_bytes_per_sec < 0)
					fuzz_fail("a negative rate on %s", dev->name);
}

/* As "nvlctl topo" asks. A path is the same from both ends. */
static void check_topology(const struct nvl_domain *domain)
{
	struct nvl_reach reach;
	struct nvl_peer grace;

	nvl_reach_build(&reach, domain);
	array_for_each(gpu, reach.gpus, reach.nr_gpus) {
		nvl_wiring_cpu(domain, gpu->dev, &grace);
		if (gpu != reach.gpus &&
		    nvl_reach_path(gpu, reach.gpus).links != nvl_reach_path(reach.gpus, gpu).links)
			fuzz_fail("the path of %s differs by direction", gpu->dev->name);
	}
	nvl_reach_free(&reach);
}

/* A journal's answer about a period has the shape of a snapshot too. */
static void check_part_and_period(const struct nvl_snapshot *snap)
{
	const struct nvl_node *node = snap->nodes;
	struct nvl_period period = { 0, NVL_FIELD_MAX_INTEGER };
	struct nvl_part part = {};
	struct output output;
	FILE *out = output_open(&output);

	nvl_text_set(part.node, node->name);
	if (node->nr_devices)
		nvl_text_set(part.device, node->devices->name);
	if (node->nr_devices && node->devices->nr_ports)
		nvl_text_set(part.port, nvl_port_name(node->devices->ports).text);
	nvl_report_part(out, snap, &part, NULL, false);

	nvl_period_add_events(&period, node, snap->time_ms);
	nvl_period_add_growth(&period, node);
	nvl_period_finish(&period, false);
	nvl_period_print(out, &period, 2);
	json_object_put(nvl_json_from_period(&period));
	nvl_period_free(&period);
	output_close(&output, "the report of a part");
	free(output.text);
}

static void check_jobs(const struct nvl_snapshot *snap)
{
	char pattern[] = "*", *patterns[] = { pattern };
	const struct nvl_selection selections[] = { {}, { patterns, 1, .text = "job *" } };

	array_for_each(selection, selections, ARRAY_SIZE(selections)) {
		struct nvl_health health;
		struct nvl_hints hints;
		struct output output;

		nvl_health_judge(&health, snap, NULL);
		nvl_health_select(&health, snap, selection);
		nvl_hints_build(&hints, snap, selection);
		nvl_report_selection(output_open(&output), snap, selection, false);
		nvl_hints_print(output.file, &hints, &health, true);
		output_close(&output, "the report of jobs");
		free(output.text);
		nvl_hints_free(&hints);
		fuzz_check_health(&health);
	}
}

void fuzz_check_snapshot(const struct nvl_snapshot *given)
{
	struct nvl_history *history = nvl_history_new();
	struct nvl_snapshot *snap = nvl_snapshot_new();
	struct nvl_domains domains;
	struct nvl_health health;
	struct output output;

	/* The way that a source's snapshot takes to a program. */
	nvl_snapshot_merge(snap, given);
	snap->whole_domains = given->whole_domains;
	nvl_history_update(history, snap);
	nvl_history_annotate(history, snap, NVL_HISTORY_MS);

	check_rates(snap);
	check_json(snap);
	nvl_report(output_open(&output), snap, true);
	output_close(&output, "the report");
	free(output.text);
	if (snap->nr_nodes)
		check_part_and_period(snap);
	check_jobs(snap);

	nvl_domains_build(&domains, snap);
	nvl_for_each_domain(domain, &domains)
		check_topology(domain);
	nvl_domains_free(&domains);

	nvl_health_judge(&health, snap, NULL);
	if (snap->nr_nodes)
		check_metrics(snap, &health);
	fuzz_check_health(&health);
	if (snap->nr_nodes > 1) {
		nvl_health_judge(&health, snap, NULL);
		nvl_health_narrow(&health, snap->nodes->name);
		fuzz_check_health(&health);
	}

	nvl_history_free(history);
	nvl_snapshot_free(snap);
}
