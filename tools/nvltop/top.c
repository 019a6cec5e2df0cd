// SPDX-License-Identifier: GPL-2.0
/* Moving between views. */
#include "top.h"

#include <errno.h>
#include <string.h>

#include "canvas.h"
#include "difference.h"

static void arrive(struct top *top, enum view_id view)
{
	top->view = view;
	canvas_rewind();
	if (top_view(top)->enter)
		top_view(top)->enter(top);
}

void top_show(struct top *top, enum view_id view)
{
	top->nr_trail = 0;
	arrive(top, view);
}

void top_open(struct top *top, enum view_id view)
{
	if (view == top->view)
		return;
	top->nr_trail = min(top->nr_trail, MAX_TRAIL - 1);
	top->trail[top->nr_trail++] = top->view;
	arrive(top, view);
}

void top_back(struct top *top)
{
	if (top->nr_trail) {
		top->view = top->trail[--top->nr_trail];
		canvas_rewind();
	} else if (top_view(top)->parent != top->view) {
		arrive(top, top_view(top)->parent);
	} else if (top->view == VIEW_RACK && top->scene.domains.count > 1) {
		arrive(top, VIEW_DOMAINS);
	}
}

void top_open_part(struct top *top, struct part part)
{
	if (!part.node)
		return;
	scene_select(&top->scene, part);
	if (part.port)
		top_open(top, VIEW_LINK);
	else
		top_open(top, part.dev ? VIEW_GPU : VIEW_TRAY);
}

void top_open_finding(struct top *top, const struct nvl_finding *finding)
{
	static const enum view_id by_scope[] = {
		[NVL_SCOPE_LINK] = VIEW_LINK,	[NVL_SCOPE_GPU] = VIEW_GPU,
		[NVL_SCOPE_TRAY] = VIEW_TRAY,	[NVL_SCOPE_SWITCH] = VIEW_SWITCHES,
		[NVL_SCOPE_DOMAIN] = VIEW_RACK, [NVL_SCOPE_SENSOR] = VIEW_SENSORS,
		[NVL_SCOPE_SOURCE] = VIEW_TRAY,
	};
	enum view_id view = by_scope[finding->scope];

	/* A missing tray shows only as a gap in its rack, and not every source has a host. */
	if (view == VIEW_TRAY && !nvl_node_find(top->scene.snap, finding->at.node))
		view = VIEW_RACK;
	scene_select_finding(&top->scene, finding);
	if (scene_lacks_links(&top->scene, finding)) {
		top->user_moved = false;
		top->domain_chosen = true;
	}
	top_open(top, view);
}

void top_open_hint(struct top *top, const struct nvl_hint *hint)
{
	scene_select_hint(&top->scene, hint);
	top_open(top, VIEW_JOBS);
}

/* The view that suits the size of this machine. */
static enum view_id first_view(const struct scene *scene)
{
	const struct nvl_totals *totals = &scene->domains.totals;
	size_t with_gpus = 0;

	nvl_for_each_domain(domain, &scene->domains)
		with_gpus += domain->totals.gpus > 0;
	if (with_gpus > 1 || scene->snap->nr_summaries)
		return VIEW_DOMAINS;
	if (totals->gpus == 1 && scene->at.dev)
		return VIEW_GPU;
	if (!totals->gpus && scene->at.node && scene->at.node->nr_sensors)
		return VIEW_SENSORS;
	return VIEW_RACK;
}

void top_follow(struct top *top)
{
	struct scene *scene = &top->scene;

	if (top->user_moved)
		return;
	array_for_each(finding, scene->health.findings, scene->nr_counted) {
		/* A gap blames no part, and every host has one until its second sample. */
		if (finding->scope == NVL_SCOPE_SOURCE)
			continue;
		if (!top->domain_chosen || !strcmp(finding->domain, scene->wanted.domain)) {
			scene_select_finding(scene, finding);
			top->follows_unknown = finding->severity == NVL_VERDICT_UNKNOWN;
			return;
		}
	}
	/* A part that was only slow to answer is of no more interest than any other. */
	if (top->follows_unknown)
		scene_select_first(scene);
	top->follows_unknown = false;
}

int top_load(struct top *top, struct nvl_error *err)
{
	struct scene *scene = &top->scene;
	/* Until every source has answered, it is too soon to say what machine this is. */
	bool first = !scene->snap || scene->snap->pending;
	const struct nvl_snapshot *snap;
	int ret;

	difference_forget();
	scene_clear(scene);
	ret = feed_fetch(&top->feed, err);
	snap = top->feed.snap;
	if (!snap)
		return ret;
	/* A job that is not there may yet start. */
	if (first && !snap->pending && feed_check_selection(&top->feed, snap, err) == -EINVAL)
		return -EINVAL;
	scene_load(scene, snap, &top->feed.limits, &top->feed.selection);
	/* A read that a key brought forward would crowd the plots; a recording's frames all count. */
	trend_record(&top->trend, scene->snap, &scene->domains,
		     snap->replayed ? 1 : top->feed.interval_ms / 2);
	top_follow(top);
	if (first && !top->user_moved && !top->nr_trail)
		top_show(top, first_view(scene));
	return 0;
}
