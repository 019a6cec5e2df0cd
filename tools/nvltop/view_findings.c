// SPDX-License-Identifier: GPL-2.0
/* Findings, hints, past incidents, events and the checks in one list, with the detail of one below. */
#include "base/clock.h"
#include "checks.h"
#include "detail.h"
#include "hint_look.h"
#include "replay.h"
#include "table.h"
#include "top.h"

#define MIN_DETAIL_HEIGHT 8
#define NOTICE_HEIGHT 3

enum {
	KIND,
	AGE,
	BEGAN,
	PART,
	WHAT
};

static const struct column columns[] = {
	[KIND] = { "kind", 9 },
	[AGE] = { "age", 7, 0, true },
	[BEGAN] = { "time", 20, 0, false, 130 },
	[PART] = { "part", 21, 1 },
	[WHAT] = { "what", 37, 6 },
};

static struct table table = TABLE(columns);
static struct items items;
static const struct past *past; /* as last drawn */

/* In a replay, an incident may lie ahead. */
static void draw_age(const struct scene *scene, struct area *cells, s64 age_ms, s64 time_ms)
{
	if (time_ms > scene->snap->time_ms && scene->snap->replayed && age_ms < 0)
		draw_right(&cells[AGE], STYLE_DIM, "+%s", nvl_duration_text(-age_ms).text);
	else
		draw_right(&cells[AGE], STYLE_DIM, "%s", nvl_duration_text(age_ms).text);
	if (time_ms > 0)
		draw_text(&cells[BEGAN], STYLE_DIM, "%s", nvl_time_text(time_ms).text);
}

static void draw_folded(struct area *cell, size_t count, const char *what)
{
	if (count)
		draw_right(cell, STYLE_ACCENT, " +%zu %s%s", count, what, count == 1 ? "" : "s");
}

static void draw_finding_row(const struct scene *scene, const struct item *item, struct area *cells)
{
	const struct nvl_finding *finding = item->finding;
	bool cleared = item->kind == ITEM_CLEARED;

	draw_look(&cells[KIND],
		  cleared ? (struct look){ " cleared", STYLE_DIM } : finding_look(finding));
	draw_age(scene, cells, finding->age_ms,
		 finding->age_ms < 0 || scene->health.saved.any ?
			 NVL_UNKNOWN :
			 scene->snap->time_ms - finding->age_ms);
	draw_text(&cells[PART], cleared ? STYLE_STRONG : finding_style(finding), "%s",
		  finding->suspect);
	if (nvl_finding_acknowledged(finding))
		draw_acknowledged(&cells[WHAT], finding);
	else
		draw_folded(&cells[WHAT], item->folded, "victim");
	draw_text(&cells[WHAT], STYLE_PLAIN, "%s", finding->summary);
}

static void draw_incident_row(const struct scene *scene, const struct item *item,
			      struct area *cells)
{
	const struct nvl_incident *incident = item->incident;
	s64 age_ms = scene->snap->time_ms - incident->began_ms;

	draw_text(&cells[KIND], STYLE_PLAIN, " incident");
	draw_age(scene, cells, scene->snap->replayed ? age_ms : max(age_ms, 0LL),
		 incident->began_ms);
	draw_text(&cells[PART], finding_style(item->finding), "%s", item->finding->suspect);
	draw_folded(&cells[WHAT], item->folded, "victim");
	if (incident->ended_ms == NVL_UNKNOWN)
		draw_text(&cells[WHAT], STYLE_DIM, "ongoing: ");
	else
		draw_text(&cells[WHAT], STYLE_DIM,
			  "%s: ", nvl_duration_text(incident->ended_ms - incident->began_ms).text);
	draw_text(&cells[WHAT], STYLE_PLAIN, "%s", item->finding->summary);
}

static void draw_event_row(const struct scene *scene, const struct item *item, struct area *cells)
{
	const struct nvl_event *event = item->event.event;

	draw_text(&cells[KIND], STYLE_DIM, " event");
	draw_age(scene, cells, event_age_ms(&item->event), event->time_ms);
	draw_place(&cells[PART], STYLE_PLAIN, item->event.node->name,
		   *event->device ? event->device : event->pci, event->port);
	if (item->folded)
		draw_right(&cells[WHAT], STYLE_ACCENT, " +%zu of victims", item->folded);
	draw_event(&cells[WHAT], event);
}

static void draw_item(const struct scene *scene, const struct item *item, struct area *cells)
{
	const struct nvl_victim *victim = item->victim;

	switch (item->kind) {
	case ITEM_FINDING:
	case ITEM_CLEARED:
		draw_finding_row(scene, item, cells);
		break;
	case ITEM_HINT:
		draw_text(&cells[KIND], STYLE_ACCENT, " " HINT_WORD);
		draw_text(&cells[PART], STYLE_PLAIN, "%s",
			  nvl_job_title(item->hint->job, item->hint->job_label).text);
		draw_text(&cells[WHAT], STYLE_PLAIN, "%s", item->hint->summary);
		break;
	case ITEM_INCIDENT:
		draw_incident_row(scene, item, cells);
		break;
	case ITEM_VICTIM:
		draw_text(&cells[KIND], STYLE_DIM, "   victim");
		draw_place(&cells[PART], STYLE_PLAIN, victim->at.node, victim->at.device,
			   victim->at.port);
		draw_text(&cells[WHAT], STYLE_DIM, "%s", victim->message);
		break;
	case ITEM_NOT_ASKED:
		draw_text(&cells[KIND], STYLE_WARN, item->answer->reply ? " partial" : " no reply");
		draw_text(&cells[PART], STYLE_PLAIN, "%s",
			  hosts_not_asked(&past->incidents.answers, item->answer->reason).text);
		draw_text(&cells[WHAT], STYLE_PLAIN, "%s", item->answer->reason);
		break;
	case ITEM_EVENT:
		draw_event_row(scene, item, cells);
		break;
	case ITEM_CHECKS:
		draw_text(&cells[KIND], STYLE_DIM, " checks");
		draw_check_counts(&cells[WHAT], &scene->health);
		break;
	}
}

/* What the list of incidents covers, so that an empty one is not taken for a quiet rack. */
static void draw_coverage(const struct scene *scene, struct area line)
{
	const struct nvl_incidents *incidents;
	double progress = past_progress();
	struct nvl_sentence missing;

	if (!past && isnan(progress)) {
		draw_text(&line, STYLE_DIM, "Asking for past incidents");
		return;
	}
	if (!past) {
		draw_text(&line, STYLE_DIM, "Reading the recording for incidents: %s",
			  percent_text(progress).text);
		return;
	}
	incidents = &past->incidents;
	if (*past->failure.text || (!past->scanned && !nvl_answers_replied(&incidents->answers))) {
		draw_text(&line, STYLE_WARN, "Past incidents are not known: %s",
			  *past->failure.text ? past->failure.text : "no journal could be asked");
		return;
	}
	draw_text(&line, STYLE_STRONG, "%zu incident%s in ", incidents->count,
		  incidents->count == 1 ? "" : "s");
	if (scene->snap->replayed)
		draw_text(&line, STYLE_STRONG, past->scanned ? "the recording" : "the journals");
	else
		draw_text(&line, STYLE_STRONG, "%s", nvl_duration_text(PAST_SPAN_MS).text);
	if (items.nr_ongoing)
		draw_text(&line, STYLE_PLAIN, ", %zu among the findings", items.nr_ongoing);
	if (items.nr_left_out)
		draw_text(&line, STYLE_PLAIN, ", %zu on other GPUs", items.nr_left_out);
	missing = hosts_not_asked(&incidents->answers, NULL);
	if (*missing.text)
		draw_text(&line, STYLE_WARN, "; could not ask %s", missing.text);
	if (incidents->nr_unwatched)
		draw_text(&line, STYLE_DIM, "; the history is shorter on %zu host%s",
			  incidents->nr_unwatched, incidents->nr_unwatched == 1 ? "" : "s");
}

static struct area inside_margins(struct area area)
{
	cut_left(&area, 1);
	cut_right(&area, 1);
	return area;
}

static void findings_draw(struct top *top, struct area area)
{
	const struct scene *scene = &top->scene;
	struct area cells[ARRAY_SIZE(columns)], detail;
	const struct nvl_incidents *incidents;
	bool has_past = past_exists(&top->feed);
	int list_height;

	past = has_past ? past_fetch(&top->feed, &scene->health) : NULL;
	incidents = past ? &past->incidents : NULL;
	items_build(&items, scene, incidents);
	if (has_past)
		draw_coverage(scene, inside_margins(cut_top(&area, 1)));
	if (items.count == 1) {
		table.nr_rows = 0;
		draw_notice(cut_top(&area, NOTICE_HEIGHT), "No findings and no events.");
		draw_checks(inside_margins(area), &scene->health);
		return;
	}

	list_height = area.height - max(area.height * 2 / 5, MIN_DETAIL_HEIGHT);
	detail = area;
	area = cut_top(&detail, clamp((int)items.count + 2, 2, list_height));
	table_for_each_row(row, cells, &table, area, (int)items.count)
		draw_item(scene, &items.list[row], cells);
	draw_detail(inside_margins(detail), &items.list[table.cursor], scene, incidents);
}

static int findings_height(const struct top *top, int width)
{
	return MIN_DETAIL_HEIGHT + 4;
}

static void findings_click(struct top *top, int item)
{
	if (item >= 0)
		table.cursor = item;
}

/* A journal reaches back further than the recordings beside it. */
static bool go_to_time(struct top *top, s64 time_ms, const char *key)
{
	const struct nvl_snapshot *snap = top->scene.snap;

	if (!snap->replayed || replay_is_saved(top)) {
		nvl_text_set(top->notice, "Only a replay can go to another time");
		return false;
	}
	if (time_ms < snap->replay_start_ms - MSEC_PER_SEC ||
	    time_ms > snap->replay_end_ms + MSEC_PER_SEC) {
		nvl_text_setf(top->notice, "The recordings do not hold %s",
			      nvl_time_text(time_ms).text);
		return false;
	}
	replay_go_to(top, time_ms, key);
	return true;
}

static void go_to_start(struct top *top, const struct item *item)
{
	s64 age_ms = NVL_UNKNOWN;

	if (item->kind == ITEM_EVENT)
		age_ms = event_age_ms(&item->event);
	else if (item->finding)
		age_ms = item->finding->age_ms;

	if (item->incident)
		go_to_time(top, item->incident->began_ms, "");
	else if (age_ms >= 0)
		go_to_time(top, top->scene.snap->time_ms - age_ms, "");
	else
		nvl_text_set(top->notice, "This row has no time");
}

/* A journal has the time of the sample, and the frame that holds it may be a little later. */
static s64 worst_frame_ms(const struct nvl_incident *incident)
{
	s64 margin_ms = past->scanned ? 0 : MSEC_PER_SEC / 2;

	if (incident->ended_ms >= incident->worst_ms)
		margin_ms = min(margin_ms, (incident->ended_ms - incident->worst_ms) / 2);
	return incident->worst_ms + margin_ms;
}

static void open_item(struct top *top, const struct item *item)
{
	const struct nvl_victim *victim = item->victim;

	if (item->incident && top->scene.snap->replayed &&
	    !go_to_time(top, worst_frame_ms(item->incident), victim ? "" : item->finding->key))
		return;
	if (victim)
		top_open_part(top, scene_locate(&top->scene, victim->at.node, victim->at.device,
						victim->at.port));
	else if (item->kind == ITEM_EVENT)
		top_open_part(top, event_part(&top->scene, item->event));
	else if (item->hint)
		top_open_hint(top, item->hint);
	else if (item->finding)
		top_open_finding(top, item->finding);
}

static bool findings_key(struct top *top, int key)
{
	if (!table.nr_rows)
		return table_key(&table, key);
	if (key == KEY_ENTER)
		open_item(top, &items.list[table.cursor]);
	else if (key == 'v')
		table.cursor = items_toggle(&items, table.cursor);
	else if (key == 't')
		go_to_start(top, &items.list[table.cursor]);
	else
		return table_key(&table, key);
	return true;
}

const struct view findings_view = {
	.name = "Findings",
	.hints = (const struct hint[]){ { "Enter", "go to the part", KEY_ENTER },
					{ "v", "victims", 'v' },
					{ "Esc", "back", KEY_BACKSPACE },
					{ "p", "pause", 'p' },
					{ "Tab", "view", '\t' },
					{} },
	.width = 79,
	.height = findings_height,
	.parent = VIEW_RACK,
	.draw = findings_draw,
	.key = findings_key,
	.click = findings_click,
};
