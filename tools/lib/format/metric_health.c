// SPDX-License-Identifier: GPL-2.0
#include "format/metric_health.h"

#include "base/clock.h"
#include "format/metric_table.h"
#include "health/risk.h"

struct verdict_writer {
	struct nvl_exposition *page;
	struct nvl_buffer *out;
	const struct nvl_snapshot *snap;
	const struct nvl_health *health;
	const struct nvl_system *system; /* of the daemon's own host, or NULL */
	const char *domain;
};

static void begin_series(const struct verdict_writer *writer)
{
	nvl_series_begin(writer->page, writer->snap->nodes->simulated);
	nvl_label_add(writer->out, "domain", writer->domain);
}

static void write_gauge(const struct verdict_writer *writer, const char *name, const char *help,
			double value)
{
	nvl_metric_begin(writer->page, name, help);
	begin_series(writer);
	nvl_series_end(writer->page, value);
}

/* Not "node": many sites put a label of that name on their targets. */
static void label_place(const struct verdict_writer *writer, const struct nvl_place *at)
{
	nvl_label_add(writer->out, "host", at->node);
	nvl_label_add(writer->out, "device", at->device);
	nvl_label_add(writer->out, "port", at->port);
	nvl_label_add_count(writer->out, "tray", at->tray);
	nvl_label_add_count(writer->out, "slot", at->slot);
}

static void label_finding(const struct verdict_writer *writer, const struct nvl_finding *finding)
{
	nvl_label_add(writer->out, "verdict", nvl_name(&nvl_verdicts, finding->severity));
	nvl_label_add(writer->out, "rule", finding->rule);
	nvl_label_add(writer->out, "suspect", finding->suspect);
}

static bool finding_repeated(const struct nvl_health *health, const struct nvl_finding *finding)
{
	return array_find(earlier, health->findings, finding - health->findings,
			  !strcmp(earlier->rule, finding->rule) &&
				  !strcmp(earlier->suspect, finding->suspect));
}

static void write_findings(const struct verdict_writer *writer)
{
	const struct nvl_health *health = writer->health;

	nvl_metric_begin(writer->page, NVL_METRIC_FINDING,
			 "A reason why the verdict is not a pass.");
	nvl_for_each_finding(finding, health) {
		if (!nvl_finding_counts(health, finding) || finding_repeated(health, finding))
			continue;
		begin_series(writer);
		label_finding(writer, finding);
		nvl_series_end_count(writer->page, 1);
	}
}

/* Nothing here may change with each sample, as a finding's summary does. */
static void write_fault(const struct verdict_writer *writer, const struct nvl_finding *finding)
{
	const struct nvl_place *at = &finding->at;
	const struct nvl_device *dev =
		nvl_device_find(nvl_node_find(writer->snap, at->node), at->device);
	bool own = !strcmp(at->node, writer->snap->nodes->name);

	begin_series(writer);
	label_finding(writer, finding);
	nvl_label_add(writer->out, "key", finding->key);
	nvl_label_add(writer->out, "scope", nvl_name(&nvl_scopes, finding->scope));
	nvl_label_add(writer->out, "other_node", own ? "" : at->node);
	label_place(writer, at);
	nvl_label_add(writer->out, "serial", dev ? dev->serial : "");
	nvl_label_add(writer->out, "action", finding->action);
	nvl_label_add(writer->out, "past", finding->past ? "true" : "");
	nvl_label_add(writer->out, "acknowledged", nvl_finding_acknowledged(finding) ? "true" : "");
	nvl_series_end_count(writer->page, 1);
}

static void write_faults(const struct verdict_writer *writer)
{
	nvl_metric_begin(writer->page, NVL_METRIC_FAULT,
			 "A finding with its place and action, acknowledged or not.");
	nvl_for_each_finding(finding, writer->health)
		write_fault(writer, finding);

	nvl_metric_begin(writer->page, NVL_METRIC_FAULT_QUIET,
			 "Age of the latest evidence of a finding that nothing shows now.");
	nvl_for_each_finding(finding, writer->health) {
		if (finding->quiet_ms < 0)
			continue;
		begin_series(writer);
		nvl_label_add(writer->out, "key", finding->key);
		label_place(writer, &finding->at);
		nvl_series_end(writer->page, (double)finding->quiet_ms / MSEC_PER_SEC);
	}
}

static void write_risks(const struct verdict_writer *writer)
{
	struct nvl_ranked_link links[NVL_MAX_RANKED_LINKS];
	size_t count = nvl_ranked_links(writer->snap, writer->health, links);

	write_gauge(writer, NVL_METRIC_RISKS, "Links in the host's service list.", (double)count);
	for (int amounts = 0; amounts < 2; amounts++) {
		nvl_metric_begin(writer->page,
				 amounts ? NVL_METRIC_RISK_AMOUNT : NVL_METRIC_RISK_SCORE,
				 amounts ?
					 "How much of its strongest sign a link to service shows." :
					 "The order of the links to service; 100 is down.");
		array_for_each(link, links, count) {
			begin_series(writer);
			label_place(writer, &link->at);
			nvl_label_add(writer->out, "sign", link->sign);
			nvl_series_end(writer->page, amounts ? link->amount : link->score);
		}
	}
}

static bool link_in_trouble(const struct verdict_writer *writer, s64 index)
{
	const struct nvl_health *health = writer->health;

	nvl_for_each_device(dev, writer->snap->nodes) {
		const struct nvl_port *port = nvl_port_find(dev, NVL_PORT_KIND_NVLINK, index);

		if (port && (nvl_port_failed(port) ||
			     array_find(finding, health->findings, health->nr_findings,
					!strcmp(finding->at.port, nvl_port_name(port).text))))
			return true;
	}
	return false;
}

/* Prometheus counts the bad links of each number. This tells it which switch tray that is. */
static void write_switches(const struct verdict_writer *writer)
{
	const struct nvl_system *system = writer->system;

	if (!system || system->wiring != NVL_WIRING_RACK || !writer->health->nr_findings)
		return;
	nvl_metric_begin(writer->page, "nvlfabric_switch_tray_info",
			 "The switch tray that links of this number are taken to reach, "
			 "while one is in trouble.");
	for (unsigned int index = 0; index < system->links_per_gpu; index++) {
		unsigned int tray = index / system->switches_per_tray;

		if (!link_in_trouble(writer, index))
			continue;
		begin_series(writer);
		nvl_label_add(writer->out, "port", nvl_textf("nvlink%u", index).text);
		nvl_label_add_count(writer->out, "switch_tray", tray);
		nvl_label_add_count(writer->out, "slot", system->trays_below_switches + 1 + tray);
		nvl_series_end_count(writer->page, 1);
	}
}

/* The settings that the alerts across trays depend on. */
static void write_settings(const struct verdict_writer *writer, const struct nvl_thresholds *limits)
{
	s64 trays = writer->snap->nodes->rack_trays;

	if (trays > 0)
		write_gauge(writer, "nvlfabric_rack_trays",
			    "Compute trays that the rack is declared to have.", (double)trays);
	if (trays > 0 && writer->system && writer->system->hosts > trays)
		write_gauge(writer, "nvlfabric_rack_empty_slots",
			    "Compute trays of the system that are declared not to be installed.",
			    (double)(writer->system->hosts - trays));
	if (limits)
		write_gauge(
			writer, "nvlfabric_odd_clique_trays",
			"The threshold of that name; 0 turns off the alert for a clique of one tray.",
			fmin(limits->odd_clique_trays, NVL_FIELD_MAX_NUMBER));
}

void nvl_write_health_metrics(struct nvl_exposition *page, const struct nvl_snapshot *snap,
			      const struct nvl_health *health, const struct nvl_thresholds *limits,
			      const char *domain)
{
	const struct nvl_node *own = snap->nodes;
	const struct verdict_writer writer = {
		page, &page->out, snap, health, nvl_system_identify(&own, 1), domain,
	};

	write_gauge(&writer, NVL_METRIC_VERDICT,
		    "What the daemon makes of its own data: 0 pass, 1 warn, 2 fail, 3 unknown.",
		    health->verdict);
	write_findings(&writer);
	write_faults(&writer);
	write_risks(&writer);
	write_switches(&writer);
	write_settings(&writer, limits);
}
