// SPDX-License-Identifier: GPL-2.0
#include "detail.h"

#include <string.h>

#include "checks.h"
#include "hint_look.h"
#include "incident/output.h"

void draw_place(struct area *line, enum style style, const char *node, const char *device,
		const char *port)
{
	draw_text(line, style, "%s%s%s%s%s", node, *device ? " " : "", device, *port ? " " : "",
		  port);
}

struct nvl_sentence hosts_not_asked(const struct nvl_answers *answers, const char *reason)
{
	struct nvl_sentence hosts = {};

	nvl_for_each_answer(answer, answers)
		if (reason ? !strcmp(answer->reason, reason) : !answer->reply)
			nvl_text_join(hosts.text, ", ", "%s", answer->node);
	return hosts;
}

/* The label stands to the left of every row of the text. */
static void draw_labelled(struct area *area, const char *label, enum style style, const char *text)
{
	struct area rest = *area;

	if (!*text)
		return;
	draw_text(&rest, STYLE_ACCENT, "%s", label);
	draw_wrapped(&rest, style, text);
	cut_top(area, rest.y - area->y);
}

static void draw_victims(const struct item *item, struct area area)
{
	const struct nvl_finding *finding = item->finding;
	struct area title = cut_top(&area, 1);

	if (!finding->nr_victims)
		return;
	draw_right(&title, STYLE_DIM, item->folded ? "v unfolds them" : "v folds them");
	draw_text(&title, STYLE_DIM, "%zu affected%s:", finding->nr_victims,
		  finding->scope == NVL_SCOPE_SOURCE ? "" : ", earliest first");
	nvl_for_each_victim(victim, finding) {
		struct area line = cut_top(&area, 1);

		cut_left(&line, 2);
		draw_place(&line, STYLE_PLAIN, victim->at.node, victim->at.device, victim->at.port);
		draw_text(&line, STYLE_DIM, "  %s", victim->message);
	}
}

static void draw_position(struct area *line, const struct nvl_place *at)
{
	draw_fact(line, "tray", "%s", number_text(at->tray).text);
	draw_fact(line, "slot", "%s", number_text(at->slot).text);
	draw_fact(line, "module", "%s", number_text(at->module_id).text);
	draw_fact(line, "PCI", "%s", at->pci);
}

static void draw_course(struct area *area, const struct nvl_incident *incident)
{
	char *jobs = nvl_incident_jobs_text(incident, false);
	struct area line = cut_top(area, 1);

	draw_fact(&line, incident->began_earlier ? "first seen" : "began", "%s",
		  nvl_time_text(incident->began_ms).text);
	if (incident->ended_ms != NVL_UNKNOWN)
		draw_fact(&line, "ended", "%s (%s)", nvl_time_text(incident->ended_ms).text,
			  nvl_name(&nvl_incident_ends, incident->end));
	else if (incident->last_seen_ms != NVL_UNKNOWN)
		draw_fact(&line, "last seen", "%s", nvl_time_text(incident->last_seen_ms).text);
	else
		draw_fact(&line, "", "ongoing");
	draw_fact(&line, "reboots", "%s",
		  incident->reboots ? number_text(incident->reboots).text : "");
	draw_labelled(area, "Repaired: ", STYLE_PLAIN, incident->repair_reason);
	draw_labelled(area, "Jobs: ", STYLE_PLAIN, jobs);
	free(jobs);
}

static void draw_cause(struct area area, const struct item *item)
{
	const struct nvl_finding *finding = item->finding;
	struct area line;

	if (item->incident)
		draw_heading(
			&area,
			nvl_textf("%s, incident %s", finding->suspect, item->incident->id).text);
	else
		draw_heading(&area, finding->suspect);
	line = cut_top(&area, 1);
	draw_fact(&line, "rule", "%s%s", finding->rule, finding->inferred ? " (inferred)" : "");
	draw_position(&line, &finding->at);
	if (item->incident)
		draw_course(&area, item->incident);
	else
		draw_fact(&line, "since", "%s", finding->began);
	if (nvl_finding_acknowledged(finding))
		draw_wrapped(&area, STYLE_STRONG, acknowledged_text(finding).text);
	draw_wrapped(&area, STYLE_PLAIN, finding->message);
	draw_labelled(&area, "Next: ", STYLE_STRONG, finding->action);
	draw_victims(item, area);
}

static void draw_victim(struct area area, const struct item *item)
{
	char name[NVL_TEXT_SIZE];
	struct area line;

	nvl_place_name(name, sizeof(name), &item->victim->at);
	draw_heading(&area, name);
	line = cut_top(&area, 1);
	draw_position(&line, &item->victim->at);
	draw_wrapped(&area, STYLE_PLAIN, item->victim->message);
	draw_labelled(&area, "Cause: ", STYLE_STRONG,
		      nvl_textf("%s %s", item->finding->suspect, item->finding->summary).text);
}

static void draw_not_asked(struct area area, const struct nvl_answer *answer,
			   const struct nvl_answers *answers)
{
	draw_heading(&area, answer->reply ? "Incomplete history" : "Could not ask");
	draw_wrapped(&area, STYLE_STRONG, hosts_not_asked(answers, answer->reason).text);
	draw_wrapped(&area, STYLE_PLAIN, answer->reason);
	draw_wrapped(&area, STYLE_DIM, "Incidents on these hosts may be missing from the list.");
}

void draw_detail(struct area area, const struct item *item, const struct scene *scene,
		 const struct nvl_incidents *incidents)
{
	switch (item->kind) {
	case ITEM_HINT:
		draw_hint_detail(area, item->hint);
		break;
	case ITEM_VICTIM:
		draw_victim(area, item);
		break;
	case ITEM_NOT_ASKED:
		draw_not_asked(area, item->answer, &incidents->answers);
		break;
	case ITEM_EVENT:
		draw_event_detail(area, item->event);
		break;
	case ITEM_CHECKS:
		draw_checks(area, &scene->health);
		break;
	default:
		draw_cause(area, item);
	}
}
