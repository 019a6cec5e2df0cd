// SPDX-License-Identifier: GPL-2.0
#include "format/report.h"

#include <string.h>

#include "format/wrap.h"
#include "health/ack_match.h"
#include "health/health.h"
#include "model/narrow.h"
#include "model/traffic.h"

/* Text that came from outside is cut at this width; the JSON has it whole. */
#define WIDEST_NAME 40

void nvl_report_heading(FILE *out, const char *title)
{
	fprintf(out, "\n== %s ==\n", title);
}

void nvl_report_saved(FILE *out, const struct nvl_saved_info *saved)
{
	struct nvl_subject gaps = nvl_saved_gaps(saved);

	if (saved->any)
		fprintf(out, "SAVED output %s%s%s%s\n", nvl_saved_date(saved).text,
			saved->with_old_counts ? "; its error counts are of unknown age" : "",
			gaps.text[0] ? "; it does not hold: " : "", gaps.text);
}

void nvl_report_labels(FILE *out, const struct nvl_snapshot *snap)
{
	struct nvl_saved_info saved = nvl_saved_info_of(snap);

	if (nvl_snapshot_simulated(snap))
		fputs("SIMULATED data: not from real hardware\n", out);
	nvl_report_saved(out, &saved);
	if (snap->replayed && !saved.any)
		fprintf(out, "REPLAY of a recording, at %s\n", nvl_time_text(snap->time_ms).text);
}

static struct nvl_short_text count_text(s64 value)
{
	return nvl_number_text(value == NVL_UNKNOWN ? NAN : value, "");
}

void nvl_report_totals(FILE *out, const struct nvl_totals *totals)
{
	fprintf(out, "  %s/%lld hosts  %s/%lld GPUs", count_text(totals->nodes_live).text,
		totals->nodes, count_text(totals->gpus_reporting).text, totals->gpus);
	if (nvl_totals_links_unknown(totals))
		fputs("  link states unknown", out);
	else
		fprintf(out, "  %s/%lld links up", count_text(totals->links_up).text,
			totals->links);
	if (totals->links_asleep > 0)
		fprintf(out, " (%lld asleep)", totals->links_asleep);
	if (totals->links_rated <= 0) {
		fputs("  no traffic data\n", out);
		return;
	}
	fprintf(out, "  TX %s  RX %s  %s", nvl_rate_text(totals->tx_bytes_per_sec).text,
		nvl_rate_text(totals->rx_bytes_per_sec).text,
		nvl_number_text(100 * nvl_totals_load(totals), "%").text);
	if (totals->links_rated < totals->links)
		fprintf(out, " (over %lld links)", totals->links_rated);
	fputc('\n', out);
}

bool nvl_port_in_trouble(const struct nvl_port *port)
{
	return nvl_port_failed(port) || port->recent.growth->present || port->recent.downs > 0;
}

static void print_port(FILE *out, const struct nvl_port *port)
{
	const struct nvl_peer *peer = &port->peer;

	fprintf(out, "    %-9s %-8s TX %9s  RX %9s  of %9s", nvl_port_name(port).text,
		nvl_name(&nvl_port_states, port->state), nvl_rate_text(port->tx_bytes_per_sec).text,
		nvl_rate_text(port->rx_bytes_per_sec).text,
		nvl_rate_text(port->capacity_bytes_per_sec).text);
	if (peer->name[0] || peer->type)
		fprintf(out, "  to %s",
			peer->name[0] ? peer->name : nvl_name(&nvl_device_types, peer->type));
	if (peer->port != NVL_UNKNOWN)
		fprintf(out, " port %lld", peer->port);
	if (peer->inferred)
		fputs(" (inferred)", out);
	if (port->effective_ber > 0)
		fprintf(out, "  effective_ber %.2g", port->effective_ber);
	if (port->recent.downs > 0)
		fprintf(out, "  went down %lld times", port->recent.downs);
	nvl_for_each_counter(info) {
		if (info->class != NVL_COUNTER_ERROR ||
		    !nvl_counter_known(port->counters, info->id) ||
		    !port->counters->values[info->id])
			continue;
		fprintf(out, "  %s %llu", info->name, port->counters->values[info->id]);
		if (nvl_counter_known(port->recent.growth, info->id))
			fprintf(out, " (+%llu)", port->recent.growth->values[info->id]);
	}
	fputc('\n', out);
}

static void print_identity(FILE *out, const struct nvl_device *dev)
{
	const struct nvl_fabric *fabric = &dev->fabric;

	fprintf(out, "  %-8s %-8s", dev->name, nvl_name(&nvl_device_states, dev->state));
	if (dev->pci[0])
		fprintf(out, " %s ", dev->pci);
	if (dev->model[0])
		fprintf(out, " %.*s", WIDEST_NAME, dev->model);
	if (dev->module_id > 0)
		fprintf(out, ", module %lld", dev->module_id);
	if (fabric->state > NVL_FABRIC_STATE_UNSUPPORTED && nvl_device_reporting(dev)) {
		fprintf(out, ", fabric %s", nvl_name(&nvl_fabric_states, fabric->state));
		if (fabric->health)
			fprintf(out, ", %s", nvl_name(&nvl_fabric_healths, fabric->health));
		if (fabric->clique_id > 0)
			fprintf(out, ", clique %lld", fabric->clique_id);
	}
	fputc('\n', out);
}

static void print_traffic(FILE *out, const struct nvl_node *node, const struct nvl_device *dev)
{
	struct nvl_totals totals;
	struct nvl_traffic c2c;

	nvl_totals_init(&totals);
	nvl_totals_add_device(&totals, dev);
	if (dev->type == NVL_DEVICE_TYPE_GPU)
		c2c = nvl_gpu_traffic(node, dev, NVL_PATH_C2C);
	else
		nvl_device_rates(dev, NVL_PORT_KIND_C2C, &c2c.tx, &c2c.rx);
	if (!totals.links && isnan(c2c.tx) && isnan(dev->power_watts))
		return;

	fprintf(out, "%9s", "");
	if (node->saved && !totals.links_up && !totals.links_down)
		totals.links_up = NVL_UNKNOWN;
	if (totals.links)
		fprintf(out, "  %s/%lld up  TX %s  RX %s", count_text(totals.links_up).text,
			totals.links, nvl_rate_text(totals.tx_bytes_per_sec).text,
			nvl_rate_text(totals.rx_bytes_per_sec).text);
	if (totals.links_asleep)
		fprintf(out, "  %lld asleep", totals.links_asleep);
	if (!isnan(c2c.tx))
		fprintf(out, "  C2C TX %s  RX %s", nvl_rate_text(c2c.tx).text,
			nvl_rate_text(c2c.rx).text);
	if (!isnan(dev->power_watts))
		fprintf(out, "  %.0f W", dev->power_watts);
	if (!isnan(dev->temperature_celsius))
		fprintf(out, " %.0f C", dev->temperature_celsius);
	fputc('\n', out);
}

static void add_ratio(struct nvl_wrap *line, const char *label, double ratio)
{
	if (!isnan(ratio))
		nvl_wrap_add(line, "%s %.0f%%", label, 100 * ratio);
}

static void print_activity(FILE *out, const struct nvl_device *dev)
{
	struct nvl_wrap line = { out, 11 };

	add_ratio(&line, "busy", dev->busy_ratio);
	add_ratio(&line, "SM", dev->sm_ratio);
	add_ratio(&line, "tensor", dev->tensor_ratio);
	add_ratio(&line, "memory bandwidth", dev->memory_bandwidth_ratio);
	if (dev->sm_clock_hertz != NVL_UNKNOWN)
		nvl_wrap_add(&line, "%lld MHz", dev->sm_clock_hertz / 1000000);
	if (!isnan(dev->pcie_tx_bytes_per_sec) || !isnan(dev->pcie_rx_bytes_per_sec))
		nvl_wrap_add(&line, "PCIe TX %s  RX %s",
			     nvl_rate_text(dev->pcie_tx_bytes_per_sec).text,
			     nvl_rate_text(dev->pcie_rx_bytes_per_sec).text);
	if (dev->throttle_reasons > 0 && dev->throttle_reasons != 1 << NVL_THROTTLE_IDLE)
		nvl_wrap_add(&line, "throttled: %s", nvl_throttle_text(dev->throttle_reasons).text);
	nvl_wrap_end(&line);
}

static void print_adapter(FILE *out, const struct nvl_adapter *adapter)
{
	struct nvl_wrap line = { out, 11 };

	line.column = fprintf(out, "  %-8s %-7s",
			      adapter->port > 1 ?
				      nvl_textf("%s/%lld", adapter->name, adapter->port).text :
				      adapter->name,
			      nvl_name(&nvl_port_states, adapter->state));
	if (!isnan(adapter->tx_bytes_per_sec) || !isnan(adapter->rx_bytes_per_sec))
		nvl_wrap_add(&line, "TX %s  RX %s", nvl_rate_text(adapter->tx_bytes_per_sec).text,
			     nvl_rate_text(adapter->rx_bytes_per_sec).text);
	if (!isnan(adapter->capacity_bytes_per_sec))
		nvl_wrap_add(&line, "of %s", nvl_rate_text(adapter->capacity_bytes_per_sec).text);
	if (adapter->gpus[0])
		nvl_wrap_add(&line, "for %s%s", adapter->gpus,
			     adapter->pairing >= NVL_PAIRING_SOCKET ? " (inferred)" : "");
	nvl_for_each_counter(info)
		if (info->class == NVL_COUNTER_ERROR &&
		    nvl_counter_known(adapter->counters, info->id) &&
		    adapter->counters->values[info->id])
			nvl_wrap_add(&line, "%s %llu", info->name,
				     adapter->counters->values[info->id]);
	nvl_wrap_end(&line);
}

static void print_gaps(FILE *out, int indent, const struct nvl_gap *gaps, size_t count)
{
	array_for_each(gap, gaps, count)
		if (!gap->covered)
			fprintf(out, "%*s%s\n", indent, "", nvl_gap_text(gap, "").text);
}

static void print_device(FILE *out, const struct nvl_node *node, const struct nvl_device *dev,
			 bool all_links)
{
	print_identity(out, dev);
	if (!nvl_device_reporting(dev)) {
		if (dev->reason[0] && strcmp(dev->reason, node->reason))
			fprintf(out, "%11s%s\n", "", dev->reason);
		if (dev->age_ms != NVL_UNKNOWN && node->state == NVL_NODE_LIVE)
			fprintf(out, "%11slast read %s ago\n", "",
				nvl_duration_text(nvl_age_ms(node, dev->age_ms)).text);
		return;
	}
	print_traffic(out, node, dev);
	print_activity(out, dev);
	print_gaps(out, 11, dev->gaps, dev->nr_gaps);
	nvl_for_each_port(port, dev)
		if (all_links || nvl_port_in_trouble(port))
			print_port(out, port);
}

void nvl_report_node(FILE *out, const struct nvl_node *node, bool all_links)
{
	const struct nvl_device *position = nvl_node_position(node);

	fprintf(out, "\n%s  %s", node->name,
		node->saved ? "saved" : nvl_name(&nvl_node_states, node->state));
	if (node->saved && node->time_ms != NVL_UNKNOWN)
		fprintf(out, " %s", nvl_time_text(node->time_ms).text);
	if (node->state != NVL_NODE_LIVE && node->age_ms != NVL_UNKNOWN)
		fprintf(out, " for %s", nvl_duration_text(node->age_ms).text);
	if (node->reason[0])
		fprintf(out, ": %s", node->reason);
	if (position)
		fprintf(out, "  tray %s, slot %s", count_text(position->tray).text,
			count_text(position->slot).text);
	if (position && position->chassis_serial[0])
		fprintf(out, ", chassis %s", position->chassis_serial);
	if (node->driver_version[0])
		fprintf(out, "  driver %s", node->driver_version);
	fputc('\n', out);

	if (node->state == NVL_NODE_LIVE)
		print_gaps(out, 2, node->gaps, node->nr_gaps);
	if (node->state == NVL_NODE_LIVE && node->services.fabric_manager)
		fprintf(out, "  Fabric Manager %s\n",
			nvl_name(&nvl_service_states, node->services.fabric_manager));
	if (node->state == NVL_NODE_LIVE && node->services.imex)
		fprintf(out, "  IMEX %s\n", nvl_name(&nvl_service_states, node->services.imex));
	if (node->imex.nodes > 0)
		fprintf(out, "  IMEX %s, %s/%lld nodes ready%s%s\n",
			node->imex.state[0] ? node->imex.state : "state unknown",
			count_text(node->imex.nodes_ready).text, node->imex.nodes,
			node->imex.versions[0] ? ", version " : "", node->imex.versions);

	nvl_for_each_device(dev, node)
		print_device(out, node, dev, all_links);
	if (node->state == NVL_NODE_LIVE)
		nvl_for_each_adapter(adapter, node)
			print_adapter(out, adapter);
	nvl_for_each_sensor(sensor, node) {
		fprintf(out, "  %-11s %-8s %s", nvl_name(&nvl_sensor_kinds, sensor->kind),
			nvl_name(&nvl_sensor_states, sensor->state), sensor->name);
		if (!isnan(sensor->value))
			fprintf(out, "  %g %s", sensor->value, sensor->unit);
		fputc('\n', out);
	}
}

void nvl_report_acks(FILE *out, const struct nvl_domains *domains, const struct nvl_domain *domain,
		     const struct nvl_part *part)
{
	struct nvl_ack_matches all = nvl_acks_match(domains);

	nvl_for_each_match(match, &all) {
		const struct nvl_ack *ack = match->ack;
		const char *node = match->node ? match->node->name : ack->node;

		if (match->left_ms <= 0 || (domain && match->domain != domain) ||
		    (part && !nvl_part_overlaps(part, node, ack->device, ack->port)))
			continue;
		fprintf(out, "  %s is %s until %s: %s\n", nvl_ack_part(ack).text,
			ack->device[0] ? "acknowledged" : "under maintenance",
			nvl_time_text(ack->until_ms).text, ack->reason);
	}
	free(all.list);
}

static void print_domain(FILE *out, const struct nvl_domains *domains,
			 const struct nvl_domain *domain, bool all_links)
{
	fprintf(out, "%s %s", domain->system ? domain->system->title : "Domain",
		nvl_domain_label(domain));
	if (domain->summary)
		fprintf(out, "  %s", nvl_name(&nvl_verdicts, domain->summary->verdict));
	fputc('\n', out);
	if (domain->totals.nodes)
		nvl_report_totals(out, &domain->totals);
	array_for_each(missing, domain->missing_trays, domain->nr_missing_trays) {
		if (missing == domain->missing_trays ||
		    strcmp(missing->chassis_serial, missing[-1].chassis_serial))
			fprintf(out, "%s  missing from chassis %s: tray",
				missing == domain->missing_trays ? "" : "\n",
				missing->chassis_serial[0] ? missing->chassis_serial : "(unseen)");
		fprintf(out, " %lld", missing->tray);
	}
	if (domain->nr_missing_trays && domain->nr_vacant > 0)
		fprintf(out, " (%lld of these are declared empty)", domain->nr_vacant);
	if (domain->nr_missing_trays)
		fputc('\n', out);
	nvl_report_acks(out, domains, domain, NULL);
	array_for_each(node, domain->nodes, domain->nr_nodes)
		nvl_report_node(out, *node, all_links);
}

void nvl_report_problems(FILE *out, const struct nvl_snapshot *snap)
{
	array_for_each(problem, snap->problems, snap->nr_problems)
		fprintf(out, "%s %s: %s\n",
			nvl_problem_is_history_loss(problem) ? "Losing history in the" :
							       "No data from",
			nvl_problem_subject(problem).text, nvl_problem_message(problem));
}

void nvl_report(FILE *out, const struct nvl_snapshot *snap, bool all_links)
{
	struct nvl_domains domains;

	nvl_report_labels(out, snap);
	nvl_report_problems(out, snap);
	nvl_domains_build(&domains, snap);
	if (domains.count > 1) {
		fprintf(out, "%zu domains\n", domains.count);
		nvl_report_totals(out, &domains.totals);
	}
	nvl_for_each_domain(domain, &domains) {
		if (domains.count > 1)
			fputc('\n', out);
		print_domain(out, &domains, domain, all_links);
	}
	nvl_domains_free(&domains);
}
