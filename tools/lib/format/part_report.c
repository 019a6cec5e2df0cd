// SPDX-License-Identifier: GPL-2.0
#include "format/part_report.h"

#include <string.h>

#include "format/findings.h"
#include "format/part_facts.h"
#include "format/period.h"
#include "format/report.h"
#include "health/ack_match.h"
#include "model/narrow.h"

#define FEW_SYMPTOMS 4
#define FEW_HOSTS 3
#define FEW_EVENTS 10

/* The victims that show one symptom. */
struct group {
	const char *message;
	const struct nvl_victim *first;
	size_t count;
	struct nvl_map hosts;
	size_t nr_hosts;
	struct nvl_sentence names;
};

static void add_victim(struct group *group, const struct nvl_victim *victim)
{
	void **host = nvl_map_slot(&group->hosts, victim->at.node);

	group->first = group->first ?: victim;
	group->count++;
	if (!*host && group->nr_hosts++ < FEW_HOSTS)
		nvl_text_join(group->names.text, ", ", "%s", victim->at.node);
	*host = group;
}

static void print_group(FILE *out, const struct group *group)
{
	struct nvl_place first = group->first->at;
	struct nvl_sentence name;

	/* The message names the links. */
	first.port[0] = '\0';
	nvl_place_name(name.text, sizeof(name.text), &first);
	if (group->count > 1)
		nvl_text_setf(name.text, "%zu on %s%s", group->count, group->names.text,
			      group->nr_hosts > FEW_HOSTS ?
				      nvl_textf(" and %zu more", group->nr_hosts - FEW_HOSTS).text :
				      "");
	fprintf(out, "           %s: %s\n", name.text, group->message ?: "other symptoms");
}

void nvl_finding_print_summary(FILE *out, const struct nvl_finding *finding)
{
	struct nvl_finding alone = *finding;
	struct group groups[FEW_SYMPTOMS + 1] = {};

	alone.nr_victims = 0;
	nvl_finding_print(out, &alone, false, true);
	if (finding->nr_victims)
		fprintf(out, "  %-8s %zu\n",
			finding->scope == NVL_SCOPE_SOURCE ? "hosts" : "victims",
			finding->nr_victims);
	nvl_for_each_victim(victim, finding) {
		const char *message = nvl_victim_message(victim);
		struct group *group =
			array_find(known, &groups[0], FEW_SYMPTOMS,
				   !known->message || !strcmp(known->message, message));

		if (group)
			group->message = message;
		add_victim(group ?: &groups[FEW_SYMPTOMS], victim);
	}
	array_for_each(group, &groups[0], ARRAY_SIZE(groups)) {
		if (group->count)
			print_group(out, group);
		nvl_map_clear(&group->hosts, NULL);
	}
}

static bool overlaps(const struct nvl_part *part, const struct nvl_place *at)
{
	return nvl_part_overlaps(part, at->node, at->device, at->port);
}

static void print_findings(FILE *out, const struct nvl_health *health, const struct nvl_part *part)
{
	bool any = false;

	nvl_for_each_finding(finding, health) {
		const struct nvl_victim *victim = array_find(
			other, finding->victims, finding->nr_victims, overlaps(part, &other->at));

		if (!victim && !overlaps(part, &finding->at))
			continue;
		any = true;
		nvl_finding_print_summary(out, finding);
		if (!overlaps(part, &finding->at) && finding->scope != NVL_SCOPE_SOURCE)
			fprintf(out, "           %s%s%s is one of them: %s\n", victim->at.node,
				victim->at.device[0] ? " " : "", victim->at.device,
				nvl_victim_message(victim));
	}
	if (!any)
		fprintf(out, "\nno finding names %s\n", nvl_part_text(part).text);
}

static void print_events(FILE *out, const struct nvl_snapshot *snap)
{
	struct nvl_period period = { 0, INT64_MAX };

	nvl_period_add_events(&period, snap->nodes, snap->time_ms);
	nvl_period_finish(&period, false);
	if (period.nr_events)
		fputs("\nlog lines and events:\n", out);
	nvl_period_print(out, &period, FEW_EVENTS);
	nvl_period_free(&period);
}

static void print_details(FILE *out, const struct nvl_node *node, const struct nvl_part *part)
{
	if (!node->nr_devices)
		return;
	fputc('\n', out);
	nvl_facts_print_tray(out, node);
	if (!part->port[0] || !node->devices->nr_ports)
		return;
	fputc('\n', out);
	nvl_facts_print_link(out, node, node->devices, node->devices->ports);
}

void nvl_report_part(FILE *out, const struct nvl_snapshot *snap, const struct nvl_part *part,
		     const struct nvl_thresholds *limits, bool all_links)
{
	const struct nvl_node *node = nvl_node_find(snap, part->node);
	struct nvl_snapshot *narrow = nvl_snapshot_narrow(snap, part);
	const struct nvl_domain *domain;
	struct nvl_domains domains;
	struct nvl_health health;

	nvl_domains_build(&domains, snap);
	domain = nvl_domain_of_node(&domains, node);
	nvl_report_labels(out, narrow);
	nvl_report_problems(out, narrow);
	fputs(narrow->part, out);
	if (domain && strcmp(nvl_domain_label(domain), node->name))
		fprintf(out, " in %s", nvl_domain_label(domain));
	else if (node->rack_name[0])
		fprintf(out, " in %s", node->rack_name);
	fputc('\n', out);
	nvl_report_acks(out, &domains, NULL, part);

	/* The sums over a GPU's links would mislead with one link left. */
	if (!part->port[0] || !narrow->nodes->nr_devices || node->state != NVL_NODE_LIVE)
		nvl_report_node(out, narrow->nodes, all_links || part->device[0]);
	print_details(out, narrow->nodes, part);
	nvl_health_judge_domains(&health, snap, &domains, limits);
	print_findings(out, &health, part);
	print_events(out, narrow);

	nvl_health_free(&health);
	nvl_domains_free(&domains);
	nvl_snapshot_free(narrow);
}
