// SPDX-License-Identifier: GPL-2.0
#include "scene.h"

#include <stdlib.h>
#include <string.h>

#include "model/narrow.h"

/* Sorted by object, so that a rack with a thousand findings draws as fast as a healthy one. */
struct blame {
	const void *object; /* a node, device or port */
	const struct nvl_finding *finding;
};

static int compare_names(const void *a, const void *b)
{
	return strverscmp((*(const struct nvl_device *const *)a)->name,
			  (*(const struct nvl_device *const *)b)->name);
}

size_t host_gpus(const struct nvl_node *node, const struct nvl_device **gpus)
{
	size_t count = nvl_node_gpus(node, gpus);

	if (!nvl_node_position(node))
		qsort(gpus, count, sizeof(const struct nvl_device *), compare_names);
	return count;
}

static const struct nvl_port *find_port(const struct nvl_device *dev, const char *name)
{
	if (!dev || !*name)
		return NULL;
	return array_find(port, dev->ports, dev->nr_ports, !strcmp(nvl_port_name(port).text, name));
}

struct part scene_locate(const struct scene *scene, const char *node, const char *device,
			 const char *port)
{
	struct part part = { .node = nvl_node_find(scene->snap, node) };

	part.dev = nvl_device_find(part.node, device);
	part.port = find_port(part.dev, port);
	return part;
}

struct part scene_shown_gpu(const struct scene *scene, const struct nvl_job_gpu *gpu)
{
	if (scene->narrowed)
		return scene_locate(scene, gpu->node->name, gpu->dev->name, "");
	return (struct part){ gpu->node, gpu->dev };
}

static struct part locate_place(const struct scene *scene, const struct nvl_place *at)
{
	return scene_locate(scene, at->node, at->device, at->port);
}

static void blame(struct scene *scene, const struct nvl_place *at,
		  const struct nvl_finding *finding)
{
	struct part part = locate_place(scene, at);
	const void *object = part.node;

	if (*at->port)
		object = part.port;
	else if (*at->device)
		object = part.dev;
	if (object)
		*array_add(scene->blames, scene->nr_blames) = (struct blame){ object, finding };
}

static int compare_objects(const void *left, const void *right)
{
	uintptr_t a = (uintptr_t)((const struct blame *)left)->object;
	uintptr_t b = (uintptr_t)((const struct blame *)right)->object;

	return compare(a, b);
}

/* Findings lie in one array, worst first. */
static int compare_blames(const void *left, const void *right)
{
	const struct blame *a = left, *b = right;

	return compare_objects(a, b) ?: compare(a->finding, b->finding);
}

static void index_findings(struct scene *scene)
{
	nvl_for_each_finding(finding, &scene->health) {
		scene->nr_counted += !nvl_finding_acknowledged(finding);
		if (finding->scope == NVL_SCOPE_SOURCE)
			continue;
		if (!finding->cleared)
			blame(scene, &finding->at, finding);
		/*
		 * Marking victims would hide the cause. But a switch shows only through its links,
		 * and a suspect that has been reset only through its victims.
		 */
		nvl_for_each_victim(victim, finding)
			if (finding->cleared ||
			    (finding->scope == NVL_SCOPE_SWITCH && *victim->at.port))
				blame(scene, &victim->at, finding);
	}
	if (scene->blames)
		qsort(scene->blames, scene->nr_blames, sizeof(*scene->blames), compare_blames);
}

static const struct nvl_finding *worst_finding(const struct scene *scene, struct part part,
					       bool faults_only)
{
	const struct blame keys[] = { { part.port }, { part.dev }, { part.node } };
	const struct blame *end;
	const struct nvl_finding *worst = NULL;

	if (!scene->blames)
		return NULL;
	end = scene->blames + scene->nr_blames;
	array_for_each(key, keys, ARRAY_SIZE(keys)) {
		const struct blame *found = bsearch(key, scene->blames, scene->nr_blames,
						    sizeof(*key), compare_objects);

		while (found && found > scene->blames && found[-1].object == key->object)
			found--;
		for (; found && found < end && found->object == key->object; found++)
			if (!(faults_only && found->finding->severity == NVL_VERDICT_UNKNOWN) &&
			    (!worst || found->finding < worst))
				worst = found->finding;
	}
	return worst;
}

const struct nvl_finding *scene_finding(const struct scene *scene, struct part part)
{
	return worst_finding(scene, part, false);
}

const struct nvl_finding *scene_fault(const struct scene *scene, struct part part)
{
	return worst_finding(scene, part, true);
}

bool scene_lacks_links(const struct scene *scene, const struct nvl_finding *finding)
{
	nvl_for_each_domain(domain, &scene->domains)
		if (!strcmp(domain->id, finding->domain))
			return domain->summary;
	return false;
}

static const struct nvl_domain *resolve_domain(const struct scene *scene,
					       const struct nvl_node *node)
{
	const struct nvl_domain *named = scene->domains.count ? scene->domains.list : NULL;

	nvl_for_each_domain(domain, &scene->domains) {
		array_for_each(member, domain->nodes, domain->nr_nodes)
			if (*member == node)
				return domain;
		if (!strcmp(domain->id, scene->wanted.domain))
			named = domain;
	}
	return named;
}

static void resolve(struct scene *scene)
{
	const struct nvl_device *gpus[NVL_MAX_DEVICES];
	struct part *at = &scene->at;

	*at = scene_locate(scene, scene->wanted.node, scene->wanted.device, "");
	scene->domain = resolve_domain(scene, at->node);
	if (!at->node && scene->domain && scene->domain->nr_nodes)
		at->node = scene->domain->nodes[0];
	if (!at->dev && at->node && host_gpus(at->node, gpus))
		at->dev = gpus[0];
	at->port = find_port(at->dev, *scene->wanted.port ? scene->wanted.port : "nvlink0");
	if (!at->port && at->dev && at->dev->nr_ports)
		at->port = at->dev->ports;
}

void scene_clear(struct scene *scene)
{
	if (!scene->snap)
		return;
	free(scene->blames);
	nvl_health_free(&scene->health);
	nvl_hints_free(&scene->hints);
	nvl_domains_free(&scene->domains);
	nvl_domains_free(&scene->whole_domains);
	nvl_snapshot_free(scene->narrowed);
	*scene = (struct scene){ .wanted = scene->wanted };
}

/* A fault that the selection does not suffer from must not fail its row in Domains either. */
static void narrow_domain_verdicts(struct nvl_health *health)
{
	array_for_each(domain, health->domains, health->nr_domains) {
		domain->verdict = NVL_VERDICT_PASS;
		nvl_for_each_finding(finding, health)
			if (!*finding->domain || !strcmp(finding->domain, domain->id))
				domain->verdict =
					nvl_verdict_worse(domain->verdict, finding->severity);
	}
}

/* Causes lie outside a job as often as within it, so the whole has been judged first. */
static void narrow(struct scene *scene)
{
	nvl_health_select(&scene->health, scene->whole, scene->selection);
	narrow_domain_verdicts(&scene->health);
	scene->narrowed = nvl_snapshot_select(scene->whole, scene->selection);
	scene->snap = scene->narrowed;
	scene->whole_domains = scene->domains;
	nvl_domains_build(&scene->domains, scene->snap);
	nvl_domains_relate(&scene->domains, &scene->whole_domains);
}

void scene_load(struct scene *scene, const struct nvl_snapshot *snap,
		const struct nvl_thresholds *limits, const struct nvl_selection *selection)
{
	scene->snap = scene->whole = snap;
	scene->selection = selection;
	nvl_domains_build(&scene->domains, snap);
	nvl_health_judge_domains(&scene->health, snap, &scene->domains, limits);
	nvl_hints_build(&scene->hints, snap, selection);
	if (nvl_selection_active(selection))
		narrow(scene);
	index_findings(scene);
	resolve(scene);
}

void scene_select(struct scene *scene, struct part part)
{
	if (!part.node)
		return;
	nvl_text_set(scene->wanted.node, part.node->name);
	if (part.dev)
		nvl_text_set(scene->wanted.device, part.dev->name);
	if (part.port)
		nvl_text_set(scene->wanted.port, nvl_port_name(part.port).text);
	resolve(scene);
	nvl_text_set(scene->wanted.domain, scene->domain->id);
}

void scene_select_domain(struct scene *scene, const char *id)
{
	if (!scene->domain || strcmp(scene->domain->id, id) != 0)
		nvl_text_set(scene->wanted.node, "");
	nvl_text_set(scene->wanted.domain, id);
	resolve(scene);
}

void scene_select_place(struct scene *scene, const char *domain, const struct nvl_place *at)
{
	nvl_text_set(scene->wanted.domain, domain);
	nvl_text_set(scene->wanted.node, at->node);
	nvl_text_set(scene->wanted.device, at->device);
	nvl_text_set(scene->wanted.port, at->port);
	resolve(scene);
}

void scene_select_first(struct scene *scene)
{
	scene->wanted.node[0] = scene->wanted.device[0] = '\0';
	resolve(scene);
}

void scene_select_finding(struct scene *scene, const struct nvl_finding *finding)
{
	struct part part = locate_place(scene, &finding->at);

	if (!part.node && finding->nr_victims)
		part = locate_place(scene, &finding->victims[0].at);
	if (part.node)
		scene_select(scene, part);
	else if (*finding->domain)
		scene_select_domain(scene, finding->domain);
}

static bool select_any(struct scene *scene, const struct nvl_job_gpu *gpus, size_t count)
{
	array_for_each(gpu, gpus, count) {
		struct part part = scene_shown_gpu(scene, gpu);

		if (part.dev) {
			scene_select(scene, part);
			return true;
		}
	}
	return false;
}

void scene_select_hint(struct scene *scene, const struct nvl_hint *hint)
{
	struct nvl_jobs jobs;

	if (select_any(scene, hint->gpus, hint->nr_gpus))
		return;
	nvl_selection_jobs(&jobs, scene->snap, scene->selection);
	nvl_for_each_job(group, &jobs)
		if (!strcmp(group->key, hint->job_key))
			select_any(scene, group->gpus, group->nr_gpus);
	nvl_jobs_free(&jobs);
}

void scene_step_gpu(struct scene *scene, int steps)
{
	const struct nvl_device *gpus[NVL_MAX_DEVICES];
	struct part *all = NULL;
	size_t count = 0;
	s64 place = 0;

	if (!scene->domain)
		return;
	array_for_each(node, scene->domain->nodes, scene->domain->nr_nodes) {
		size_t nr_gpus = host_gpus(*node, gpus);

		if (*node == scene->at.node)
			place = (s64)count;
		for (size_t i = 0; i < nr_gpus; i++) {
			if (gpus[i] == scene->at.dev)
				place = (s64)count;
			*array_add(all, count) = (struct part){ *node, gpus[i] };
		}
	}
	place = min(place + steps, (s64)count - 1);
	if (count)
		scene_select(scene, all[max(place, 0)]);
	free(all);
}
