// SPDX-License-Identifier: GPL-2.0
#include "job_list.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/node.h"

static const char *const section_labels[NR_SECTION_KINDS] = {
	[SECTION_IDLE] = "no process",
	[SECTION_UNLISTED] = "processes not known",
	[SECTION_SILENT] = "no data",
	[SECTION_DOUBTFUL] = "may belong here",
};

static void add_jobs(struct job_list *list, const struct scene *scene)
{
	struct nvl_jobs shown, whole = {};
	struct nvl_map by_key = {};

	nvl_selection_jobs(&shown, scene->snap, scene->selection);
	if (scene->narrowed)
		nvl_selection_jobs(&whole, scene->whole, scene->selection);
	nvl_for_each_job(group, &whole)
		*nvl_map_slot(&by_key, group->key) = group;

	nvl_for_each_job(group, &shown) {
		const struct nvl_job_group *all = nvl_map_get(&by_key, group->key) ?: group;

		if (!nvl_selection_has_job(scene->selection, group))
			continue;
		*array_add(list->sections, list->nr_sections) =
			(struct section){ SECTION_JOB, *group,
					  nvl_job_spread(all, NVL_FIGURE_RECENT_NVLINK),
					  all->nr_gpus };
		group->gpus = NULL; /* the section has them now */
	}
	nvl_map_clear(&by_key, NULL);
	nvl_jobs_free(&whole);
	nvl_jobs_free(&shown);
}

static void add_gpu(struct nvl_job_group *group, const struct nvl_node *node,
		    const struct nvl_device *dev)
{
	*array_add(group->gpus, group->nr_gpus) = (struct nvl_job_gpu){ node, dev };
}

/* @groups has one for each kind of section. */
static void sort_out_host(struct nvl_job_group *groups, const struct nvl_node *node)
{
	if (node->state != NVL_NODE_LIVE && nvl_node_is_host(node) && !nvl_node_count_gpus(node))
		add_gpu(&groups[SECTION_SILENT], node, NULL);
	nvl_for_each_device(dev, node) {
		if (dev->type != NVL_DEVICE_TYPE_GPU || dev->nr_processes)
			continue;
		if (!nvl_device_is_current(node, dev))
			add_gpu(&groups[SECTION_SILENT], node, dev);
		else
			add_gpu(&groups[dev->process_count ? SECTION_UNLISTED : SECTION_IDLE], node,
				dev);
	}
}

static void add_others(struct job_list *list, const struct scene *scene)
{
	struct nvl_job_group groups[NR_SECTION_KINDS] = {};

	nvl_for_each_node(node, scene->snap)
		sort_out_host(groups, node);
	nvl_for_each_node(node, scene->whole)
		if (nvl_selection_host_doubt(scene->selection, node))
			add_gpu(&groups[SECTION_DOUBTFUL], node, NULL);

	for (enum section_kind kind = SECTION_IDLE; kind < NR_SECTION_KINDS; kind++) {
		struct nvl_job_group *group = &groups[kind];

		if (!group->nr_gpus)
			continue;
		/* No job's key has a control character. */
		snprintf(group->key, sizeof(group->key), "\n%d", kind);
		nvl_text_set(group->label, section_labels[kind]);
		group->user = "";
		*array_add(list->sections, list->nr_sections) =
			(struct section){ kind, *group, nvl_spread_of(NULL, 0), group->nr_gpus };
	}
}

void job_list_gather(struct job_list *list, const struct scene *scene)
{
	array_for_each(section, list->sections, list->nr_sections)
		free(section->group.gpus);
	free(list->sections);
	free(list->rows);
	*list = (struct job_list){ .folding = list->folding, .chosen = list->chosen };
	add_jobs(list, scene);
	add_others(list, scene);
}

/* A GPU's row as a job of one, so that it and a heading are measured alike. */
static struct nvl_job_group group_of(const struct job_row *row)
{
	const struct nvl_job_group *group = &row->section->group;

	if (!section_has_figures(row->section))
		return (struct nvl_job_group){};
	if (row->gpu)
		return (struct nvl_job_group){ .gpus = group->gpus + (row->gpu - group->gpus),
					       .nr_gpus = 1 };
	return (struct nvl_job_group){ .gpus = group->gpus, .nr_gpus = group->nr_gpus };
}

struct nvl_traffic job_row_traffic(const struct job_row *row, enum nvl_path path)
{
	struct nvl_job_group group = group_of(row);

	return nvl_job_traffic(&group, path, NULL);
}

bool job_row_is_partial(const struct job_row *row, enum nvl_path path)
{
	struct nvl_job_group group = group_of(row);
	size_t rated, current = 0;

	nvl_job_traffic(&group, path, &rated);
	nvl_for_each_job_gpu(gpu, &group)
		current += nvl_device_is_current(gpu->node, gpu->dev);
	return rated && rated < current;
}

static double widest_difference(const struct nvl_job_group *group, const struct nvl_spread *spread)
{
	double widest = NAN;

	nvl_for_each_job_gpu(gpu, group) {
		double difference = nvl_job_difference(gpu, spread);

		if (isnan(widest) || fabs(difference) > fabs(widest))
			widest = difference;
	}
	return widest;
}

/* Those of any GPU, but a job is idle only if all of them are. */
static double throttle_reasons(const struct nvl_job_group *group)
{
	s64 of_any = NVL_UNKNOWN, of_all = ~0LL;

	nvl_for_each_job_gpu(gpu, group) {
		if (gpu->dev->throttle_reasons < 0 || !nvl_device_is_current(gpu->node, gpu->dev))
			continue;
		of_any = max(of_any, 0LL) | gpu->dev->throttle_reasons;
		of_all &= gpu->dev->throttle_reasons;
	}
	return of_any < 0 ? NAN : (double)(of_any & (of_all | ~(1LL << NVL_THROTTLE_IDLE)));
}

double job_row_value(const struct job_row *row, enum job_column column)
{
	const struct nvl_process *process = row->gpu ? row->gpu->process : NULL;
	struct nvl_job_group group = group_of(row);
	struct nvl_traffic traffic;
	struct nvl_spread spread;

	switch (column) {
	case JOB_GPUS:
		return row->gpu ? NAN : (double)group.nr_gpus;
	case JOB_RANK:
		return process && process->rank >= 0 ? (double)process->rank : NAN;
	case JOB_PID:
		return process && process->pid >= 0 ? (double)process->pid : NAN;
	case JOB_NVLINK:
		return nvl_traffic_rate(job_row_traffic(row, NVL_PATH_NVLINK));
	case JOB_LOAD:
		traffic = job_row_traffic(row, NVL_PATH_NVLINK);
		return nvl_traffic_rate(traffic) / traffic.capacity;
	case JOB_TX:
		return job_row_traffic(row, NVL_PATH_NVLINK).tx;
	case JOB_RX:
		return job_row_traffic(row, NVL_PATH_NVLINK).rx;
	case JOB_C2C:
		return nvl_traffic_rate(job_row_traffic(row, NVL_PATH_C2C));
	case JOB_NETWORK:
		return nvl_traffic_rate(job_row_traffic(row, NVL_PATH_NETWORK));
	case JOB_PCIE:
		return nvl_traffic_rate(job_row_traffic(row, NVL_PATH_PCIE));
	case JOB_BUSY:
		return nvl_job_spread(&group, NVL_FIGURE_BUSY).mean;
	case JOB_SM:
		return nvl_job_spread(&group, NVL_FIGURE_SM).mean;
	case JOB_TENSOR:
		return nvl_job_spread(&group, NVL_FIGURE_TENSOR).mean;
	case JOB_MEMORY_BANDWIDTH:
		return nvl_job_spread(&group, NVL_FIGURE_MEMORY_BANDWIDTH).mean;
	case JOB_CLOCK:
		return nvl_job_spread(&group, NVL_FIGURE_SM_CLOCK).mean;
	case JOB_THROTTLING:
		return throttle_reasons(&group);
	case JOB_DIFFERENCE:
		return widest_difference(&group, &row->section->spread);
	case JOB_HISTORY:
		spread = nvl_job_spread(&group, NVL_FIGURE_RECENT_NVLINK);
		return spread.mean * (double)spread.count;
	default:
		return NAN;
	}
}

static int compare_names(const struct job_row *a, const struct job_row *b)
{
	if (!a->gpu)
		return strverscmp(a->section->group.label, b->section->group.label) ?:
			       compare(a->section, b->section);
	return strverscmp(a->gpu->node->name, b->gpu->node->name) ?:
		       strverscmp(a->gpu->dev ? a->gpu->dev->name : "",
				  b->gpu->dev ? b->gpu->dev->name : "");
}

struct order {
	enum job_column column;
	bool ascending;
};

/* Both are headings, or both GPUs of one section. Those without a value go last either way. */
static int compare_rows(const void *left, const void *right, void *context)
{
	const struct job_row *a = left, *b = right;
	const struct order *by = context;
	int order = compare(a->key, b->key);

	if (a->section->kind != b->section->kind)
		return compare(a->section->kind, b->section->kind);
	if (isnan(a->key) != isnan(b->key))
		return isnan(a->key) ? 1 : -1;
	if (by->column == JOB_NAME)
		order = compare_names(a, b);
	else if (by->column == JOB_USER)
		order = strverscmp(a->section->group.user, b->section->group.user);
	return (by->ascending ? order : -order) ?: compare_names(a, b);
}

static void sort_rows(struct job_row *rows, size_t count, struct order by)
{
	array_for_each(row, rows, count) {
		row->key = job_row_value(row, by.column);
		if (by.column == JOB_THROTTLING && row->key > 0 &&
		    (s64)row->key & NVL_THROTTLE_SLOWDOWNS)
			row->key = INFINITY;
	}
	if (count)
		qsort_r(rows, count, sizeof(*rows), compare_rows, &by);
}

/* In the snapshot's order, so that sorting by a rate does not make sections open and close. */
static void fold(struct job_list *list, int room)
{
	bool one_job = list->nr_sections < 2 || list->sections[1].kind != SECTION_JOB;

	room -= (int)list->nr_sections;
	array_for_each(section, list->sections, list->nr_sections) {
		const bool *chosen = nvl_map_get(&list->chosen, section->group.key);
		bool fits = (int)section->group.nr_gpus <= room;

		if (fits)
			room -= (int)section->group.nr_gpus;
		if (chosen)
			section->open = *chosen;
		else if (list->folding == FOLD_TO_FIT)
			section->open = fits || (one_job && section == list->sections);
		else
			section->open = list->folding == FOLD_NONE;
	}
}

void job_list_arrange(struct job_list *list, enum job_column column, bool ascending, int room)
{
	const struct order by = { column, ascending };
	struct job_row *headings = NULL;
	size_t count = 0;

	fold(list, room);
	array_for_each(section, list->sections, list->nr_sections)
		array_add(headings, count)->section = section;
	sort_rows(headings, count, by);

	array_for_each(heading, headings, count) {
		const struct section *section = heading->section;
		size_t nr_gpus = section->open ? section->group.nr_gpus : 0;

		*array_add(list->rows, list->nr_rows) = *heading;
		array_for_each(gpu, section->group.gpus, nr_gpus)
			*array_add(list->rows, list->nr_rows) = (struct job_row){ section, gpu };
		sort_rows(list->rows + list->nr_rows - nr_gpus, nr_gpus, by);
	}
	free(headings);
}

void job_list_unfold(struct job_list *list, const struct section *section, bool open)
{
	*(bool *)nvl_map_obtain(&list->chosen, section->group.key, sizeof(bool)) = open;
}

void job_list_unfold_all(struct job_list *list, bool open)
{
	nvl_map_clear(&list->chosen, free);
	list->folding = open ? FOLD_NONE : FOLD_ALL;
}
