// SPDX-License-Identifier: GPL-2.0
/* Moving between views. */
#include "top.h"

#include <string.h>

#include "canvas.h"

const struct view *const views[] = {
	&rack_view,  &tray_view,     &gpu_view,	    &link_view,	   &switches_view,
	&links_view, &findings_view, &domains_view, &sensors_view,
};

const int nr_views = ARRAY_SIZE(views);

static void arrive(struct top *top, const struct view *view)
{
	top->view = view;
	canvas_rewind();
	if (view->enter)
		view->enter(top);
}

void top_show(struct top *top, const struct view *view)
{
	top->nr_trail = 0;
	arrive(top, view);
}

void top_open(struct top *top, const struct view *view)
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
	} else if (top->view->parent) {
		arrive(top, top->view->parent);
	} else if (top->view == &rack_view && top->scene.domains.count > 1) {
		arrive(top, &domains_view);
	}
}

void top_open_part(struct top *top, struct part part)
{
	if (!part.node)
		return;
	scene_select(&top->scene, part);
	if (part.port)
		top_open(top, &link_view);
	else
		top_open(top, part.dev ? &gpu_view : &tray_view);
}

void top_open_finding(struct top *top, const struct nvl_finding *finding)
{
	static const struct view *const by_scope[] = {
		[NVL_SCOPE_LINK] = &link_view,	 [NVL_SCOPE_GPU] = &gpu_view,
		[NVL_SCOPE_TRAY] = &tray_view,	 [NVL_SCOPE_SWITCH] = &switches_view,
		[NVL_SCOPE_DOMAIN] = &rack_view, [NVL_SCOPE_SENSOR] = &sensors_view,
		[NVL_SCOPE_SOURCE] = &rack_view,
	};
	const struct view *view = by_scope[finding->scope];

	/* A tray that is missing altogether shows only as a gap in its rack. */
	if (view == &tray_view && !nvl_node_find(top->scene.snap, finding->at.node))
		view = &rack_view;
	scene_select_finding(&top->scene, finding);
	if (scene_lacks_links(&top->scene, finding)) {
		top->steered = false;
		top->domain_chosen = true;
	}
	top_open(top, view);
}

/* The view that this machine fills. */
static const struct view *first_view(const struct scene *scene)
{
	const struct nvl_totals *totals = &scene->domains.totals;
	size_t with_gpus = 0;

	nvl_for_each_domain(domain, &scene->domains)
		with_gpus += domain->totals.gpus > 0;
	if (with_gpus > 1 || scene->snap->nr_summaries)
		return &domains_view;
	if (totals->gpus == 1 && scene->at.dev)
		return &gpu_view;
	if (!totals->gpus && scene->at.node && scene->at.node->nr_sensors)
		return &sensors_view;
	return &rack_view;
}

void top_follow(struct top *top)
{
	struct scene *scene = &top->scene;

	if (top->steered)
		return;
	nvl_for_each_finding(finding, &scene->health) {
		if (!top->domain_chosen || !strcmp(finding->domain, scene->wanted.domain)) {
			scene_select_finding(scene, finding);
			return;
		}
	}
}

int top_load(struct top *top, struct nvl_error *err)
{
	struct scene *scene = &top->scene;
	/* Until every source has answered, it is too soon to say what machine this is. */
	bool first = !scene->snap || scene->snap->pending;
	const struct nvl_snapshot *snap;
	int ret;

	scene_clear(scene);
	ret = feed_fetch(&top->feed, err);
	snap = top->feed.snap;
	if (!snap)
		return ret;
	scene_load(scene, snap, &top->feed.limits);
	/* A read that a key brought forward would crowd the plots; a recording's frames all count. */
	trend_record(&top->trend, scene, snap->replayed ? 1 : top->feed.interval_ms / 2);
	top_follow(top);
	if (first && !top->steered && !top->nr_trail)
		top_show(top, first_view(scene));
	return 0;
}
