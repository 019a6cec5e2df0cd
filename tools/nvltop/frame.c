// SPDX-License-Identifier: GPL-2.0
#include "frame.h"

#include <string.h>

#include "base/clock.h"
#include "canvas.h"
#include "hint_look.h"
#include "replay.h"

/* The bottom row gives way to the replay bar in a terminal that a rack just fills. */
#define RACK_SCREEN_HEIGHT 24
#define MIN_REPLAY_BAR 24
#define TOTALS_WIDTH 65
#define MIN_TITLE_WIDTH 14
#define MAX_TITLE_WIDTH 48
#define ROOM_FOR_HINT_COUNT 120

static const struct hint last_hints[] = { { "?", "help", '?' }, { "q", "quit", 'q' }, {} };
static const struct hint replay_hints[] = {
	{ "[]", "seek", ']' },
	{ ",.", "step", '.' },
	{ "<>", "speed", '>' },
	{ "F", "fault", 'F' },
	{},
};

static int tabs_width(const struct top *top, int first, int last, int padding)
{
	int width = 0;

	for (int i = first; i <= last; i++)
		width += (int)strlen(top->views[i]->name) + padding;
	return width;
}

/* These come before anything else that wants the room. */
static void draw_labels(const struct top *top, struct area *line)
{
	const struct nvl_snapshot *snap = top->scene.whole;
	const char *const labels[] = { nvl_snapshot_simulated(snap) ? "SIMULATED" : NULL,
				       replay_is_saved(top) ? "SAVED" :
				       snap->replayed	    ? "REPLAY" :
							      NULL };
	int spare = line->width - tabs_width(top, 0, NR_TABS - 1, 1);
	const char *gap;

	/* They give up their margins before a tab has to go. */
	array_for_each(label, labels, ARRAY_SIZE(labels))
		spare -= *label ? text_width(*label) + 3 : 0;
	gap = spare >= 0 ? " " : "";
	array_for_each(label, labels, ARRAY_SIZE(labels)) {
		if (*label) {
			draw_right(line, STYLE_BADGE_LABEL, "%s%s%s", gap, *label, gap);
			cut_right(line, 1);
		}
	}
}

/* Beside the labels, unless a tab would have to go. */
static void draw_paused(const struct top *top, struct area *tabs, struct area *status)
{
	s64 held_ms = nvl_monotonic_ms() - top->feed.fetched_ms;
	struct nvl_long_text badge = nvl_textf(" PAUSED ");
	int spare = tabs->width - tabs_width(top, 0, NR_TABS - 1, 1);

	if (!top->scene.snap->replayed)
		badge = nvl_textf(" PAUSED %s ",
				  nvl_duration_text(held_ms - held_ms % MSEC_PER_SEC).text);
	draw_right(text_width(badge.text) <= spare || !status->height ? tabs : status,
		   STYLE_BADGE_WARN, "%s", badge.text);
}

static void draw_tabs(const struct top *top, struct area line)
{
	int padding = tabs_width(top, 0, NR_TABS - 1, 2) <= line.width ? 2 : 1;
	int first = 0, current = top->view < NR_TABS ? (int)top->view : 0;
	bool margin = tabs_width(top, 0, NR_TABS - 1, 1) <= line.width;

	while (first < current && tabs_width(top, first, current, padding) - !margin > line.width)
		first++;

	for (int i = first; i < NR_TABS; i++) {
		bool shown = i == (int)top->view, follows = i == (int)top->view + 1;
		/* Where room is short, the space on each side of the selected tab is its own. */
		const char *before = (i == first && !margin) || (follows && padding == 1) ? "" :
											    " ";
		int width = text_width(before) + text_width(top->views[i]->name);
		struct area tab;

		if (width > line.width && !shown)
			break;
		tab = cut_left(&line, width + (shown || padding == 2));
		canvas_target(tab, view_key(i), false);
		draw_text(&tab, shown ? STYLE_SELECTED : STYLE_PLAIN, "%s%s", before,
			  top->views[i]->name);
		draw_text(&tab, shown ? STYLE_SELECTED : STYLE_PLAIN, " ");
	}
	if (line.width >= 40 && !top->scene.snap->replayed)
		draw_right(&line, STYLE_DIM, "every %s  %s  ",
			   nvl_duration_text(top->feed.interval_ms).text,
			   nvl_time_text(top->scene.snap->time_ms).text);
}

static void draw_share(struct area *line, s64 count, s64 total, const char *what)
{
	draw_text(line, count < total ? STYLE_FAIL : STYLE_STRONG, "%lld/%lld", count, total);
	draw_text(line, STYLE_PLAIN, " %s", what);
	cut_left(line, 2);
}

/* A rack's own name says more than its model, so it comes first where room is short. */
static void draw_domain_name(const struct scene *scene, struct area *title)
{
	const struct nvl_domain *domain = scene->domain;

	if (*domain->name) {
		draw_text(title, STYLE_ACCENT, "%s", nvl_domain_label(domain));
		if (title->width > text_width(domain_title(domain)))
			draw_text(title, STYLE_PLAIN, " %s", domain_title(domain));
		return;
	}
	draw_text(title, STYLE_ACCENT, "%s", domain_title(domain));
	if (scene->domains.count > 1 && title->width > 9)
		draw_text(title, STYLE_PLAIN, " %.*s", *domain->cluster_uuid ? 8 : 32, domain->id);
}

static void draw_totals(const struct top *top, struct area line)
{
	const struct scene *scene = &top->scene;
	bool all = !scene->domain || (top->view == VIEW_DOMAINS && scene->domains.count > 1);
	const struct nvl_totals *totals = all ? &scene->domains.totals : &scene->domain->totals;
	struct area title;

	if (scene->narrowed) {
		title = cut_left(&line,
				 min(text_width(scene->selection->text) + 7, line.width / 2));
		draw_text(&title, STYLE_BADGE_LABEL, " only %s ", scene->selection->text);
		if (!scene->domain)
			return;
	}
	cut_left(&line, 1);
	title = cut_left(&line, clamp(line.width - TOTALS_WIDTH, 0, MAX_TITLE_WIDTH));
	line.x = title.x;
	line.width += title.width;
	if (scene->narrowed && title.width < MIN_TITLE_WIDTH)
		title.width = 0;
	if (all)
		draw_text(&title, STYLE_ACCENT, "%zu domains", scene->domains.count);
	else
		draw_domain_name(scene, &title);
	if (title.x > line.x)
		cut_left(&line, title.x - line.x + 2);

	draw_share(&line, totals->gpus_reporting, totals->gpus, "GPUs");
	if (nvl_totals_links_unknown(totals))
		draw_fact(&line, "links", "unknown");
	else
		draw_share(&line, totals->links_up, totals->links, "links");
	draw_fact(&line, "TX", "%s", nvl_rate_text(totals->tx_bytes_per_sec).text);
	draw_fact(&line, "RX", "%s", nvl_rate_text(totals->rx_bytes_per_sec).text);
	if (!totals->links_rated)
		return;
	draw_fact(&line, "", "%s", percent_text(nvl_totals_load(totals)).text);
	if (totals->links_rated < totals->links_up)
		draw_fact(&line, "from", "%lld links", totals->links_rated);
	draw_fact(&line, "of", "%s each way", nvl_rate_text(totals->capacity_bytes_per_sec).text);
}

/* A hint leaves the verdict as it is, so that stays in front of it. */
static void draw_first_hint(const struct scene *scene, struct area line)
{
	canvas_target(line, 'f', false);
	draw_look(&line, verdict_look(scene->health.verdict));
	cut_left(&line, 1);
	if (scene->health.nr_findings)
		draw_right(&line, STYLE_DIM, " %zu ACK ", scene->health.nr_findings);
	if (scene->hints.count > 1)
		draw_right(&line, STYLE_DIM, " +%zu more ", scene->hints.count - 1);
	draw_hint(&line, scene->hints.list);
}

static void draw_status(const struct top *top, struct area line)
{
	const struct nvl_health *health = &top->scene.health;
	const struct nvl_finding *worst = health->nr_findings ? health->findings : NULL;
	size_t nr_acknowledged = health->nr_findings - top->scene.nr_counted;
	size_t nr_hints = top->scene.hints.count;

	if (*top->notice) {
		draw_text(&line, STYLE_STRONG, " %s", top->notice);
		return;
	}
	if (nr_hints && (!worst || health->verdict == NVL_VERDICT_PASS)) {
		draw_first_hint(&top->scene, line);
		return;
	}
	if (!worst) {
		draw_look(&line, verdict_look(health->verdict));
		if (health->verdict == NVL_VERDICT_PASS)
			draw_text(&line, STYLE_PLAIN, " no findings");
		return;
	}
	canvas_target(line, 'f', false);
	if (!top->scene.nr_counted) {
		draw_look(&line, verdict_look(health->verdict));
		cut_left(&line, 1);
		if (nr_acknowledged > 1)
			draw_right(&line, STYLE_DIM, " +%zu more ", nr_acknowledged - 1);
		draw_finding(&line, worst);
		return;
	}
	if (nr_hints && line.width >= ROOM_FOR_HINT_COUNT)
		draw_right(&line, STYLE_ACCENT, " %zu hint%s ", nr_hints, nr_hints == 1 ? "" : "s");
	if (nr_acknowledged)
		draw_right(&line, STYLE_DIM, " %zu ACK ", nr_acknowledged);
	if (top->scene.nr_counted > 1)
		draw_right(&line, STYLE_STRONG, " +%zu more ", top->scene.nr_counted - 1);
	draw_finding(&line, worst);
	if (scene_lacks_links(&top->scene, worst))
		draw_text(&line, STYLE_PLAIN, ": f opens it");
	else if (*worst->action && line.width > 10)
		draw_text(&line, STYLE_PLAIN, ": %s", worst->action);
}

static int hint_width(const struct hint *hint)
{
	return text_width(hint->keys) + text_width(hint->action) + 3;
}

static int hints_width(const struct hint *hints)
{
	int width = 0;

	for (; hints->keys; hints++)
		width += hint_width(hints);
	return width;
}

static void draw_hints(struct area *line, const struct hint *hints)
{
	for (; hints->keys && hint_width(hints) <= line->width; hints++) {
		struct area area = cut_left(line, hint_width(hints));

		if (hints->key)
			canvas_target(area, hints->key, false);
		draw_text(&area, STYLE_ACCENT, " %s", hints->keys);
		draw_text(&area, STYLE_PLAIN, " %s", hints->action);
	}
}

static void draw_prompt(const struct top *top, struct area line)
{
	draw_text(&line, STYLE_ACCENT, " %s: ", top->typing == top->query ? "Find" : "Filter");
	draw_text(&line, STYLE_PLAIN, "%s", top->typing);
	draw_text(&line, STYLE_SELECTED, " ");
	if (!*top->typing)
		draw_text(&line, STYLE_DIM,
			  " host, GPU, link, state, PCI address, UUID, job, user, process or PID");
}

static void draw_keys(const struct top *top, struct area line, bool with_replay_bar)
{
	struct area end;

	if (top->typing) {
		draw_prompt(top, line);
		return;
	}
	end = cut_right(&line, hints_width(last_hints));
	draw_hints(&end, last_hints);
	if (with_replay_bar && replay_is_saved(top))
		replay_draw_saved(top, &line);
	else if (with_replay_bar)
		replay_draw(top, cut_left(&line, max(line.width - hints_width(replay_hints),
						     MIN_REPLAY_BAR)));
	if (top->scene.snap->replayed && !replay_is_saved(top))
		draw_hints(&line, replay_hints);
	draw_hints(&line, top_view(top)->hints);
}

/* Findings says why a selection has no verdict, and Help needs no data. */
static void explain_empty_selection(const struct top *top, struct area window)
{
	const struct scene *scene = &top->scene;
	struct nvl_sentence text;
	struct nvl_error why;

	if (!scene->narrowed || scene->snap->nr_nodes || top->view == VIEW_FINDINGS ||
	    top->view == VIEW_HELP || !nvl_selection_resolve(scene->selection, scene->whole, &why))
		return;
	for (struct area rest = window; rest.height;) {
		struct area line = cut_top(&rest, 1);

		draw_repeat(&line, STYLE_PLAIN, " ", line.width);
	}
	nvl_text_setf(text.text, "Waiting: %s.", why.text);
	draw_notice(window, text.text);
}

static void draw_body(struct top *top, struct area window)
{
	const struct view *view = top_view(top);
	int width = max(window.width, view->width);
	int height = view->height ? view->height(top, width) : 0;

	view->draw(top, canvas_begin(window, view->width, max(height, 2)));
	canvas_end();
	explain_empty_selection(top, window);
}

void frame_draw(struct top *top)
{
	struct area screen = { stdscr, 0, 0, COLS, LINES }, tabs, status;
	bool replayed = top->scene.snap && top->scene.snap->replayed;

	erase();
	canvas_reset();
	if (!top->scene.snap) {
		draw_notice(screen, "Waiting for the first sample; q quits.");
		return;
	}

	/* As rows run out, the frame gives up its own before the view does. */
	tabs = cut_top(&screen, 1);
	if (LINES >= 8 || top->typing)
		draw_keys(top, cut_bottom(&screen, 1), replayed && LINES <= RACK_SCREEN_HEIGHT);
	if (replayed && LINES > RACK_SCREEN_HEIGHT)
		replay_draw(top, cut_bottom(&screen, 1));
	status = cut_bottom(&screen, 1);
	draw_labels(top, &tabs);
	if (top->feed.paused)
		draw_paused(top, &tabs, &status);
	draw_tabs(top, tabs);
	draw_status(top, status);
	draw_totals(top, cut_top(&screen, LINES >= 6 || LINES == 3));
	draw_body(top, screen);
}
