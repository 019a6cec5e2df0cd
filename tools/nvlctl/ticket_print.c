// SPDX-License-Identifier: GPL-2.0
/* A ticket as a few pages of text, or as JSON with nothing left out. */
#include <string.h>

#include "format/findings.h"
#include "format/json.h"
#include "format/part_facts.h"
#include "format/part_report.h"
#include "format/period.h"
#include "format/report.h"
#include "incident/output.h"
#include "ticket.h"

#define FEW_FINDINGS 8UL
#define FEW_INCIDENTS 12UL
#define FEW_LINKS 2UL
#define FEW_EVENTS 8

static void print_head(FILE *out, const struct ticket *ticket)
{
	struct nvl_saved_info saved = ticket->now ? nvl_saved_info_of(ticket->now) :
						    (struct nvl_saved_info){};

	fprintf(out, "nvlfabric report of %s%s%s%s, as of %s\n",
		ticket->of_incident ? "incident " : "",
		ticket->of_incident ? ticket->faults->incident->id : ticket->tray.node,
		ticket->rack_name[0] ? " in rack " : "", ticket->rack_name,
		ticket->time_ms == NVL_UNKNOWN ? "an unknown date" :
						 nvl_time_text(ticket->time_ms).text);
	if (ticket->simulated)
		fputs("SIMULATED data: not from real hardware\n", out);
	if (ticket->now && ticket->now->replayed && !saved.any)
		fprintf(out, "REPLAY of a recording: \"now\" is %s\n",
			nvl_time_text(ticket->now->time_ms).text);
	fprintf(out, "written by nvlctl %s; times are UTC\n", NVL_VERSION);
}

static bool is_suspect(const struct nvl_place *at, const struct nvl_device *dev,
		       const struct nvl_port *port)
{
	return at && !strcmp(at->device, dev->name) && !strcmp(at->port, nvl_port_name(port).text);
}

/* The link at @suspect, which may be NULL, in full, and the other links in trouble as they fit. */
static size_t print_links(FILE *out, const struct nvl_node *node, const struct nvl_place *suspect)
{
	size_t count = 0;

	for (int others = 0; others < 2; others++) {
		nvl_for_each_device(dev, node) {
			nvl_for_each_port(port, dev) {
				if (is_suspect(suspect, dev, port) == others ||
				    (others && !nvl_port_in_trouble(port)))
					continue;
				if (count++ < FEW_LINKS)
					nvl_facts_print_link(out, node, dev, port);
			}
		}
	}
	if (count > FEW_LINKS)
		fprintf(out, "and %zu more links in trouble (--json lists them)\n",
			count - FEW_LINKS);
	return count;
}

static const struct nvl_place *suspect_on_tray(const struct ticket *ticket,
					       const struct nvl_finding *finding)
{
	return !strcmp(finding->at.node, ticket->tray.node) ? &finding->at : NULL;
}

static bool differ(const char *a, const char *b)
{
	return *a && *b && strcmp(a, b);
}

/* How the tray in view differs from the one that had the fault: "" if in nothing that we know. */
static const char *changed_since(const struct nvl_node *then, const struct nvl_node *now)
{
	const char *change = differ(then->driver_version, now->driver_version) ? "its driver" : "";

	nvl_for_each_device(old, then) {
		const struct nvl_device *dev = nvl_device_find(now, old->name);

		if (!dev)
			continue;
		if (differ(old->uuid, dev->uuid) || differ(old->serial, dev->serial))
			return "its GPUs";
		if (differ(old->vbios_version, dev->vbios_version) ||
		    differ(old->nvlink_firmware_version, dev->nvlink_firmware_version))
			change = "its firmware";
	}
	return change;
}

/* A lost GPU, or a daemon that started while it was lost, no longer gives its serial number. */
static bool knows_all_gpus(const struct nvl_node *then, const struct nvl_node *now)
{
	nvl_for_each_device(old, then) {
		const struct nvl_device *dev = nvl_device_find(now, old->name);

		if (old->serial[0] && (!dev || !dev->serial[0]))
			return false;
	}
	return true;
}

static void print_tray_then(FILE *out, const struct ticket *ticket, const struct nvl_node *then)
{
	const struct nvl_node *now = ticket->now ? ticket->now->nodes : NULL;
	const char *change = now ? changed_since(then, now) : "";

	if (*change)
		fprintf(out, "%s has changed %s since; these are from the time of the fault\n",
			then->name, change);
	if (*change || ticket->of_incident || !now || !knows_all_gpus(then, now))
		nvl_facts_print_tray(out, then);
	else
		fputs("serial numbers and versions were as they are now\n", out);
}

static void print_fault(FILE *out, const struct ticket *ticket, const struct ticket_fault *fault)
{
	const struct nvl_incident *incident = fault->incident;
	char *jobs = nvl_incident_jobs_text(incident, true);

	nvl_report_heading(out, nvl_textf("Incident %s", incident->id).text);
	fprintf(out, "%s\n", incident_times(incident).text);
	if (*jobs)
		fprintf(out, "jobs: %s\n", jobs);
	free(jobs);
	if (incident->reboots)
		fprintf(out, "reboots: %u\n", incident->reboots);
	if (incident->repair_reason[0])
		fprintf(out, "repair: %s\n", incident->repair_reason);
	nvl_finding_print_summary(out, &incident->finding);
	if (!ticket->tray.node[0])
		return;

	fprintf(out, "\n-- %s%s at %s --\n", ticket->tray.node,
		suspect_on_tray(ticket, &incident->finding) ? "" : ", a victim,",
		nvl_time_text(incident->worst_ms).text);
	if (!fault->then) {
		fputs("no journal that was read holds its serial numbers and counters of that time\n",
		      out);
		return;
	}
	print_tray_then(out, ticket, fault->then->nodes);
	print_links(out, fault->then->nodes, suspect_on_tray(ticket, &incident->finding));
}

static void print_findings(FILE *out, const struct ticket *ticket)
{
	const struct nvl_health *health = &ticket->health;
	char headline[NVL_HEADLINE_SIZE];
	struct nvl_domains domains;

	nvl_findings_headline(headline, health);
	fprintf(out, "%s\n", headline);
	nvl_report_saved(out, &health->saved);
	nvl_domains_build(&domains, ticket->rack);
	nvl_report_acks(out, &domains, NULL, &ticket->tray);
	nvl_domains_free(&domains);
	if (ticket->of_incident)
		return;
	array_for_each(finding, health->findings, min(health->nr_findings, FEW_FINDINGS))
		nvl_finding_print_summary(out, finding);
	if (health->nr_findings > FEW_FINDINGS)
		fprintf(out, "\nand %zu more findings (--json lists them)\n",
			health->nr_findings - FEW_FINDINGS);
	/* With no journal, these alone show a fault from before the last reboot. */
	if (!ticket->nr_faults)
		array_for_each(finding, health->cleared, min(health->nr_cleared, FEW_FINDINGS))
			nvl_finding_print_summary(out, finding);
}

static void print_now(FILE *out, const struct ticket *ticket)
{
	const struct ticket_fault *fault = ticket->faults;
	const struct nvl_finding *finding = ticket_finding(ticket);
	const struct nvl_node *node = ticket->now ? ticket->now->nodes : NULL;

	nvl_report_heading(out, nvl_textf("%.200s now", ticket->tray.node).text);
	if (!node) {
		fputs("it is not in view\n", out);
		return;
	}
	print_findings(out, ticket);
	fputc('\n', out);
	if (node->state != NVL_NODE_LIVE)
		fprintf(out, "%s is %s (%s); these are its last values\n", node->name,
			nvl_name(&nvl_node_states, node->state), node->reason);
	if (!ticket->of_incident || !fault->then || *changed_since(fault->then->nodes, node))
		nvl_facts_print_tray(out, node);
	if (!print_links(out, node, finding ? suspect_on_tray(ticket, finding) : NULL) &&
	    node->nr_devices)
		fputs("no link is known to be down, or to have had errors in the window\n", out);
}

static void print_incident_row(FILE *out, const struct ticket *ticket,
			       const struct nvl_incident *incident)
{
	const struct nvl_finding *finding = &incident->finding;

	fprintf(out, "%s  %s\n    %s%s: %s %s%s\n", incident->id, incident_times(incident).text,
		suspect_on_tray(ticket, finding) ? "" : "victim of ", finding->rule,
		finding->suspect, finding->summary,
		nvl_finding_acknowledged(finding) ? " [acknowledged]" : "");
}

/* On a busy rack a tray is the victim of many, which must not push out its own. */
static void print_incidents(FILE *out, const struct ticket *ticket)
{
	size_t shown = 0;

	nvl_report_heading(out, ticket->span_ms == NVL_UNKNOWN ?
					"Incidents of this tray" :
					nvl_textf("Incidents of this tray in the last %s",
						  nvl_duration_text(ticket->span_ms).text)
						.text);
	if (ticket->no_journals.text[0])
		fprintf(out, "unknown: %s\n", ticket->no_journals.text);
	else if (!ticket->nr_incidents)
		fputs("none is in the journals that were read\n", out);
	if (ticket->span_ms != NVL_UNKNOWN)
		nvl_incidents_print_unwatched(out, &ticket->journals.incidents);
	for (int as_victim = 0; as_victim < 2; as_victim++)
		array_for_each(incident, ticket->incidents, ticket->nr_incidents)
			if ((!suspect_on_tray(ticket, &(*incident)->finding)) == as_victim &&
			    shown++ < FEW_INCIDENTS)
				print_incident_row(out, ticket, *incident);
	if (shown > FEW_INCIDENTS)
		fprintf(out, "and %zu more (--json lists them)\n", shown - FEW_INCIDENTS);
}

static void print_period(FILE *out, const struct nvl_period *period)
{
	nvl_report_heading(out, "Log lines, events and error growth");
	if (period->from_ms > 0)
		fprintf(out, "from %s to %s\n", nvl_time_text(period->from_ms).text,
			nvl_time_text(period->to_ms).text);
	nvl_period_print(out, period, FEW_EVENTS);
	if (!nvl_period_count(period))
		fputs("none was seen\n", out);
}

static void print_past(FILE *out, const struct ticket *ticket)
{
	if (ticket->no_past.text[0]) {
		nvl_report_heading(out, "History");
		fprintf(out, "unknown: %s\n", ticket->no_past.text);
		return;
	}
	nvl_report_heading(out,
			   nvl_textf("History of %s", nvl_part_text(&ticket->past.part).text).text);
	/* A ticket system may not keep anything but ASCII. */
	nvl_link_past_print(out, &ticket->past, false);
}

void ticket_print(FILE *out, const struct ticket *ticket)
{
	print_head(out, ticket);
	gather_print_gaps(out, journals_gaps(&ticket->journals));
	if (ticket->of_incident)
		print_fault(out, ticket, ticket->faults);
	if (ticket->tray.node[0]) {
		print_incidents(out, ticket);
		print_now(out, ticket);
	}
	if (!ticket->of_incident)
		array_for_each(fault, &ticket->faults[0], ticket->nr_faults)
			print_fault(out, ticket, fault);
	print_period(out, &ticket->period);
	if (ticket->tray.node[0])
		print_past(out, ticket);
}

static void add_snapshot(struct json_object *object, const struct nvl_snapshot *snap)
{
	char *line = snap ? nvl_json_snapshot_line(snap, NVL_JSON_FULL, NULL) : NULL;

	if (line)
		nvl_json_add(object, "snapshot", json_tokener_parse(line));
	free(line);
}

static struct json_object *json_from_incident(const struct ticket *ticket,
					      const struct nvl_incident *incident)
{
	const struct ticket_fault *fault = array_find(other, &ticket->faults[0], ticket->nr_faults,
						      other->incident == incident);
	struct json_object *object = nvl_json_from_incident(incident);

	add_snapshot(object, fault ? fault->then : NULL);
	return object;
}

void ticket_print_json(FILE *out, const struct ticket *ticket)
{
	struct json_object *root = json_object_new_object(), *array;

	nvl_json_add_s64(root, "schema", NVL_JSON_SCHEMA);
	nvl_json_add(root, "simulated", json_object_new_boolean(ticket->simulated));
	nvl_json_add_s64(root, "time_ms", ticket->time_ms);
	nvl_json_add_text(root, "rack_name", ticket->rack_name);
	nvl_json_add_text(root, "node", ticket->tray.node);
	if (ticket->of_incident)
		nvl_json_add(root, "incident",
			     json_from_incident(ticket, ticket->faults->incident));
	if (ticket->now)
		nvl_json_add(root, "check", nvl_json_from_health(&ticket->health));
	add_snapshot(root, ticket->now);
	nvl_json_add_text(root, "no_incidents_reason", ticket->no_journals.text);
	array = ticket->no_journals.text[0] ? NULL : nvl_json_add_array(root, "incidents");
	array_for_each(incident, ticket->incidents, ticket->nr_incidents)
		json_object_array_add(array, json_from_incident(ticket, *incident));
	nvl_json_add(root, "period", nvl_json_from_period(&ticket->period));
	if (!ticket->no_past.text[0]) {
		struct json_object *history = json_object_new_object();

		nvl_link_past_to_json(&ticket->past, history);
		nvl_json_add(root, "history", history);
	}
	gather_add_gaps(root, journals_gaps(&ticket->journals));
	nvl_json_add_unwatched(root, &ticket->journals.incidents);
	fprintf(out, "%s\n",
		json_object_to_json_string_ext(root, JSON_C_TO_STRING_PRETTY |
							     JSON_C_TO_STRING_SPACED |
							     JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_put(root);
}
