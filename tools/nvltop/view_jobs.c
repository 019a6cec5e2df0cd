// SPDX-License-Identifier: GPL-2.0
/* Jobs, and under each its GPUs, with their traffic on every path and how busy they are. */
#include <string.h>

#include "find.h"
#include "hint_look.h"
#include "job_panel.h"
#include "load.h"
#include "table.h"
#include "top.h"
#include "usage.h"

#define MIN_LIST_HEIGHT 4
#define NAMES_WIDTH 24 /* of the job and the user together, at least */
#define MIN_USER_WIDTH 5
#define SHARED_MARK "*"
/* Differences from the median, as in the Rack view's metric. */
#define NOTABLE_DIFFERENCE 0.05
#define LARGE_DIFFERENCE 0.25

/* The first two widths follow the names: see fit_names(). */
static struct column columns[NR_JOB_COLUMNS] = {
	[JOB_NAME] = { "job", 0, 1 },
	[JOB_USER] = { "user" },
	[JOB_GPUS] = { "GPUs", 5, 0, true },
	[JOB_RANK] = { "rank", 5, 0, true, 98 },
	[JOB_PID] = { "PID", 7, 0, true, 148 },
	[JOB_NVLINK] = { "NVLink", 7, 0, true },
	[JOB_LOAD] = { "load", 11, 2, false, 98 },
	[JOB_TX] = { "TX", 5, 0, true, 168 },
	[JOB_RX] = { "RX", 5, 0, true, 168 },
	[JOB_C2C] = { "C2C", 5, 0, true },
	[JOB_NETWORK] = { "net ", 6, 0, true },
	[JOB_PCIE] = { "PCIe", 5, 0, true },
	[JOB_BUSY] = { "busy", 5, 0, true },
	[JOB_SM] = { "SM", 4, 0, true, 112 },
	[JOB_TENSOR] = { "tensor", 7, 0, true, 112 },
	[JOB_MEMORY_BANDWIDTH] = { "mem BW", 7, 0, true, 168 },
	[JOB_CLOCK] = { "MHz", 5, 0, true, 118 },
	[JOB_THROTTLING] = { "throttling", 11, 1, false, 130 },
	[JOB_DIFFERENCE] = { "diff", 5, 0, true },
	[JOB_HISTORY] = { "trend", 7, 5 },
};

/* What "s" goes through, of those on screen. The first press brings stragglers to the top. */
static const enum job_column sort_keys[NR_JOB_COLUMNS] = {
	JOB_NAME,
	JOB_DIFFERENCE,
	JOB_NVLINK,
	JOB_LOAD,
	JOB_TX,
	JOB_RX,
	JOB_C2C,
	JOB_NETWORK,
	JOB_PCIE,
	JOB_BUSY,
	JOB_SM,
	JOB_TENSOR,
	JOB_MEMORY_BANDWIDTH,
	JOB_CLOCK,
	JOB_THROTTLING,
	JOB_HISTORY,
	JOB_USER,
	JOB_GPUS,
	JOB_RANK,
	JOB_PID,
};

static struct table table = { columns, NR_JOB_COLUMNS, .sorted = columns, .ascending = true };
static struct job_list list;

/* The row under the cursor, by name, since rows change places. With no section it is the first. */
static struct {
	char section[NVL_TEXT_SIZE];
	char node[NVL_TEXT_SIZE];
	char device[NVL_TEXT_SIZE];
} held;

static void hold(struct top *top, const struct section *section, const struct nvl_job_gpu *gpu)
{
	const struct nvl_job_gpu *first = gpu ?: section->group.gpus;

	memcpy(held.section, section->group.key, sizeof(held.section));
	nvl_text_set(held.node, gpu ? gpu->node->name : "");
	nvl_text_set(held.device, gpu && gpu->dev ? gpu->dev->name : "");
	if (gpu && !section->open)
		job_list_unfold(&list, section, true);
	if (section->kind != SECTION_DOUBTFUL)
		scene_select(&top->scene, (struct part){ first->node, first->dev });
}

static void hold_row(struct top *top, int row)
{
	hold(top, list.rows[row].section, list.rows[row].gpu);
}

/* If its GPU has left the job, the heading; if the job has ended, the same place in the list. */
static int held_row(void)
{
	int found = *held.section ? table.cursor : 0;

	array_for_each(row, list.rows, list.nr_rows)
		if (!strcmp(row->section->group.key, held.section) &&
		    (!row->gpu || (!strcmp(row->gpu->node->name, held.node) &&
				   !strcmp(row->gpu->dev ? row->gpu->dev->name : "", held.device))))
			found = (int)(row - list.rows);
	return min(found, (int)list.nr_rows - 1);
}

/* The heading of a long job stays on the first line, in place of a GPU. */
static const struct job_row *row_drawn_at(int row)
{
	if (row == table.first && row != table.cursor)
		while (list.rows[row].gpu)
			row--;
	return &list.rows[row];
}

/* For a GPU, only a hint that singles it out. */
static bool has_hint(const struct scene *scene, const struct section *section,
		     const struct nvl_job_gpu *gpu)
{
	return array_find(hint, scene->hints.list, scene->hints.count,
			  !strcmp(hint->job_key, section->group.key) &&
				  (!gpu ||
				   (hint->kind == NVL_HINT_STRAGGLER &&
				    nvl_hint_has_gpu(hint, gpu->node->name, gpu->dev->name))));
}

static struct area span(const struct area *cells, enum job_column first, enum job_column last)
{
	struct area area = cells[first];

	area.width = cells[last].x + cells[last].width - area.x;
	return area;
}

static void draw_heading_name(const struct scene *scene, const struct section *section,
			      struct area *cells)
{
	const struct nvl_job_group *group = &section->group;
	bool is_job = section->kind == SECTION_JOB;
	bool has_user = is_job && group->job->kind && *group->user;
	struct area name = span(cells, JOB_NAME, has_user ? JOB_NAME : JOB_USER);
	size_t rated = group->nr_gpus;

	draw_text(&name, STYLE_DIM, "%s", section->open ? "- " : "+ ");
	if (has_hint(scene, section, NULL))
		draw_right(&name, STYLE_ACCENT, " " HINT_WORD);
	draw_name_end(&name, is_job ? STYLE_STRONG : STYLE_PLAIN, group->label);
	if (has_user)
		draw_text(&cells[JOB_USER], STYLE_PLAIN, "%s", group->user);

	/* A host that has never answered has an unknown number of GPUs. */
	if (array_find(gpu, group->gpus, group->nr_gpus, !gpu->dev)) {
		draw_value(cells[JOB_GPUS], "");
		return;
	}
	nvl_for_each_job_gpu(gpu, group)
		rated -= !nvl_device_is_current(gpu->node, gpu->dev);
	if (rated < group->nr_gpus)
		draw_right(&cells[JOB_GPUS], STYLE_FAIL, "%zu/%zu", rated, group->nr_gpus);
	else
		draw_right(&cells[JOB_GPUS], STYLE_PLAIN, "%zu", group->nr_gpus);
}

static void draw_gpu_name(const struct scene *scene, const struct job_row *row, struct area *cells)
{
	const struct nvl_job_gpu *gpu = row->gpu;
	const struct nvl_finding *fault = scene_fault(scene, (struct part){ gpu->node, gpu->dev });
	struct area name = span(cells, JOB_NAME, JOB_GPUS);
	struct nvl_short_text rank = number_text(gpu->process ? gpu->process->rank : NVL_UNKNOWN);
	struct nvl_sentence text;

	nvl_text_setf(text.text, "%s %s", gpu->node->name, gpu->dev ? gpu->dev->name : "");
	cut_left(&name, 2);
	if (*rank.text && !cells[JOB_RANK].width && text_width(text.text) + 14 < name.width)
		draw_right(&name, STYLE_DIM, " rank %-3s", rank.text);
	if (has_hint(scene, row->section, gpu))
		draw_right(&name, STYLE_ACCENT, " lags");
	draw_name_end(&name, fault ? finding_style(fault) : STYLE_PLAIN, text.text);
	if (gpu->process) {
		draw_value(cells[JOB_RANK], rank.text);
		draw_value(cells[JOB_PID], number_text(gpu->process->pid).text);
	}
}

static void draw_difference(struct area cell, double difference)
{
	enum style style = fabs(difference) >= NOTABLE_DIFFERENCE ? STYLE_PLAIN : STYLE_DIM;

	if (isnan(difference))
		draw_value(cell, "");
	else if (difference >= 9.995)
		draw_right(&cell, STYLE_ACCENT, "%.0fx", difference + 1);
	else if (fabs(difference) < 0.005)
		draw_right(&cell, style, "0%%");
	else
		draw_right(&cell, fabs(difference) >= LARGE_DIFFERENCE ? STYLE_ACCENT : style,
			   "%+.0f%%", difference * 100);
}

static void draw_sum(struct area cell, double rate, bool partial)
{
	if (!partial) {
		draw_value(cell, gigabytes_text(rate).text);
	} else if (cell.width) {
		/* It may need the gap before its column. */
		cell.x--;
		cell.width++;
		draw_right(&cell, STYLE_PLAIN, AT_LEAST "%.0f", floor(rate / 1e9));
	}
}

static void draw_figures(const struct top *top, const struct job_row *row, struct area *cells)
{
	static const struct {
		enum job_column column;
		enum nvl_path path;
	} rates[] = {
		{ JOB_NVLINK, NVL_PATH_NVLINK },   { JOB_TX, NVL_PATH_NVLINK },
		{ JOB_RX, NVL_PATH_NVLINK },	   { JOB_C2C, NVL_PATH_C2C },
		{ JOB_NETWORK, NVL_PATH_NETWORK }, { JOB_PCIE, NVL_PATH_PCIE },
	};
	double load = job_row_value(row, JOB_LOAD), reasons = job_row_value(row, JOB_THROTTLING);
	struct series series;

	draw_right(&cells[JOB_NETWORK], STYLE_PLAIN, "%s",
		   job_row_traffic(row, NVL_PATH_NETWORK).shared ? SHARED_MARK : " ");
	array_for_each(rate, rates, ARRAY_SIZE(rates))
		draw_sum(cells[rate->column], job_row_value(row, rate->column),
			 job_row_is_partial(row, rate->path));
	draw_value(cut_left(&cells[JOB_LOAD], 4), percent_text(load).text);
	cut_left(&cells[JOB_LOAD], 1);
	draw_load_bar(cells[JOB_LOAD], STYLE_TX, load);
	for (enum job_column column = JOB_BUSY; column <= JOB_MEMORY_BANDWIDTH; column++)
		draw_value(cells[column], percent_text(job_row_value(row, column)).text);
	draw_value(cells[JOB_CLOCK], count_text(job_row_value(row, JOB_CLOCK) / 1e6).text);
	draw_throttling(&cells[JOB_THROTTLING], isnan(reasons) ? NVL_UNKNOWN : (s64)reasons);
	draw_difference(cells[JOB_DIFFERENCE], job_row_value(row, JOB_DIFFERENCE));
	job_row_series(&top->trend, row, &series);
	draw_sparkline(cells[JOB_HISTORY], &series, job_row_traffic(row, NVL_PATH_NVLINK).capacity);
}

static void draw_hosts(struct area *line, const struct nvl_job_group *group)
{
	nvl_for_each_job_gpu(gpu, group)
		if (starts_host(group, gpu))
			draw_text(line, STYLE_WARN, " %s", gpu->node->name);
}

static void draw_job_row(const struct top *top, const struct job_row *row, struct area *cells)
{
	const struct nvl_job_gpu *gpu = row->gpu;
	struct area rest = span(cells, JOB_NVLINK, JOB_HISTORY);

	if (gpu)
		draw_gpu_name(&top->scene, row, cells);
	else
		draw_heading_name(&top->scene, row->section, cells);

	if (gpu && row->section->kind == SECTION_DOUBTFUL)
		draw_text(&rest, STYLE_PLAIN, "%s",
			  nvl_selection_host_doubt(top->scene.selection, gpu->node));
	else if (gpu && !(gpu->dev && nvl_device_is_current(gpu->node, gpu->dev)))
		draw_no_data(&rest, (struct part){ gpu->node, gpu->dev });
	else if (section_has_figures(row->section))
		draw_figures(top, row, cells);
	else if (!row->section->open)
		draw_hosts(&rest, &row->section->group);
}

static bool shares_an_adapter(const struct section *section)
{
	return job_row_traffic(&(struct job_row){ section }, NVL_PATH_NETWORK).shared;
}

/* A source that gives no user, as those of release 0.1, gives no job either. */
static bool hides_jobs(const struct section *section)
{
	if (section->kind == SECTION_JOB)
		return !section->group.job->kind && !*section->group.user;
	return section->kind != SECTION_IDLE;
}

static void draw_caption(const struct scene *scene, struct area line)
{
	size_t nr_jobs = 0, nr_sums = 0;
	s64 nr_missing = 0;

	array_for_each(section, list.sections, list.nr_sections)
		nr_jobs += section->kind == SECTION_JOB && !hides_jobs(section);
	nvl_for_each_domain(domain, &scene->domains) {
		nr_missing += domain->nodes_missing;
		nr_sums += !!domain->summary;
	}
	if (!nr_jobs && array_find(section, list.sections, list.nr_sections, hides_jobs(section)))
		draw_text(&line, STYLE_STRONG, " Jobs not known  ");
	else
		draw_text(&line, STYLE_STRONG, " %zu job%s  ", nr_jobs, nr_jobs == 1 ? "" : "s");
	if (nr_missing)
		draw_text(&line, STYLE_FAIL, "%lld tray%s missing  ", nr_missing,
			  nr_missing == 1 ? "" : "s");
	if (nr_sums)
		draw_text(&line, STYLE_WARN, "not known for %zu domain%s  ", nr_sums,
			  nr_sums == 1 ? "" : "s");
	if (array_find(section, list.sections, list.nr_sections, shares_an_adapter(section)))
		draw_right(&line, STYLE_DIM, " " SHARED_MARK " even share of an adapter ");
	draw_text(&line, STYLE_DIM, "their GPUs' GB/s, busier direction");
	if (line.width >= 48)
		draw_text(&line, STYLE_DIM, "; diff: from the job's median on NVLink");
}

static void fit_names(int width)
{
	int user = MIN_USER_WIDTH, name = 0, spare = max(width - 80, 0) / 12;

	array_for_each(section, list.sections, list.nr_sections) {
		user = max(user, text_width(section->group.user));
		name = max(name, text_width(section->group.label) + 2);
	}
	columns[JOB_USER].width = min(user, NAMES_WIDTH / 3 + spare / 2);
	columns[JOB_NAME].width = NAMES_WIDTH - columns[JOB_USER].width;
	/* A long name takes most of the spare width from the sparkline. */
	columns[JOB_NAME].grow = name > columns[JOB_NAME].width + spare ? 6 : 2;
}

static void draw_list(const struct top *top, struct area area)
{
	struct area cells[NR_JOB_COLUMNS];

	fit_names(area.width);
	table.cursor = held_row();
	/* A GPU under the cursor must stay below the heading that covers the first line. */
	if (list.rows[table.cursor].gpu)
		table.first = min(table.first, table.cursor - 1);
	table_for_each_row(row, cells, &table, area, (int)list.nr_rows)
		draw_job_row(top, row_drawn_at(row), cells);
}

static void jobs_draw(struct top *top, struct area area)
{
	const struct scene *scene = &top->scene;
	int room;

	job_list_gather(&list, scene);
	draw_caption(scene, cut_top(&area, 1));
	room = max(area.height - job_panel_height(scene, area), MIN_LIST_HEIGHT) - 1;
	job_list_arrange(&list, table.sorted - columns, table.ascending, room);
	if (!list.nr_rows) {
		draw_notice(area, "The source lists no GPU.");
		return;
	}
	draw_list(top, cut_top(&area, min((int)list.nr_rows + 1, room) + 1));
	job_panel_draw(area, scene, &top->trend, &list.rows[table.cursor]);
}

static int jobs_height(const struct top *top, int width)
{
	return 1 + MIN_LIST_HEIGHT + job_panel_height(&top->scene, (struct area){ .width = width });
}

/* Start on the job of the selected GPU, or on that GPU itself if it lags. */
static void jobs_enter(struct top *top)
{
	struct scene *scene = &top->scene;
	const struct section *best = NULL;
	const struct nvl_job_gpu *at = NULL;

	if (!*scene->wanted.device && scene->hints.count)
		scene_select_hint(scene, scene->hints.list);
	if (!*scene->wanted.device || !scene->at.dev)
		return;
	job_list_gather(&list, scene);
	array_for_each(section, list.sections, list.nr_sections) {
		const struct nvl_job_gpu *gpu = array_find(each, section->group.gpus,
							   section->group.nr_gpus,
							   each->dev == scene->at.dev);

		if (gpu && (!best || has_hint(scene, section, NULL))) {
			best = section;
			at = gpu;
		}
	}
	if (!best)
		return;
	if (strcmp(held.node, at->node->name) != 0 || strcmp(held.device, at->dev->name) != 0) {
		struct part selected = scene->at;

		hold(top, best, has_hint(scene, best, at) ? at : NULL);
		scene_select(scene, selected);
	}
}

static void sort_by(enum job_column column)
{
	bool rises = column <= JOB_PID ? column != JOB_GPUS : column == JOB_DIFFERENCE;

	table.ascending = table.sorted == &columns[column] ? !table.ascending : rises;
	table.sorted = &columns[column];
	memset(&held, 0, sizeof(held));
}

static void sort_by_next(void)
{
	size_t next = 0;

	while (&columns[sort_keys[next]] != table.sorted)
		next++;
	do
		next = (next + 1) % NR_JOB_COLUMNS;
	while (!table.widths[sort_keys[next]]);
	sort_by(sort_keys[next]);
}

static void jobs_click(struct top *top, int item)
{
	if (item < 0)
		sort_by(TABLE_TITLE_ITEM(item));
	else
		hold_row(top, (int)(row_drawn_at(item) - list.rows));
}

/* A job that matches counts once, and not once more for each of its GPUs. */
static int jobs_find(struct top *top, int nth)
{
	struct job_row *matches = NULL;
	size_t count = 0;

	array_for_each(row, list.rows, list.nr_rows) {
		const struct nvl_job_group *group = &row->section->group;

		if (row->gpu)
			continue;
		if (group->job && job_matches(group, top->query)) {
			*array_add(matches, count) = *row;
			continue;
		}
		nvl_for_each_job_gpu(gpu, group)
			if (job_gpu_matches(gpu, top->query))
				*array_add(matches, count) = (struct job_row){ row->section, gpu };
	}
	if (count)
		hold(top, matches[nth % count].section, matches[nth % count].gpu);
	free(matches);
	return (int)count;
}

static void fold(struct top *top, bool open)
{
	const struct section *section = list.rows[table.cursor].section;

	job_list_unfold(&list, section, open);
	if (!open)
		hold(top, section, NULL);
}

static void step_gpu(struct top *top, int step)
{
	for (int row = table.cursor + step; row >= 0 && row < (int)list.nr_rows; row += step) {
		if (list.rows[row].gpu) {
			hold_row(top, row);
			return;
		}
	}
}

static void open_row(struct top *top, const struct job_row *row)
{
	if (!row->gpu)
		fold(top, !row->section->open);
	else if (row->section->kind != SECTION_DOUBTFUL)
		top_open_part(top, (struct part){ row->gpu->node, row->gpu->dev });
}

static bool jobs_key(struct top *top, int key)
{
	if (!list.nr_rows)
		return false;
	if (table_key(&table, key))
		hold_row(top, table.cursor);
	else if (key == 's')
		sort_by_next();
	else if (key == 'r')
		sort_by(table.sorted - columns);
	else if (key == KEY_LEFT || key == KEY_RIGHT)
		fold(top, key == KEY_RIGHT);
	else if (key == 'v')
		job_list_unfold_all(&list, array_find(section, list.sections, list.nr_sections,
						      !section->open));
	else if (key == 'w' || key == 'b')
		step_gpu(top, key == 'w' ? 1 : -1);
	else if (key == KEY_ENTER)
		open_row(top, &list.rows[table.cursor]);
	else
		return false;
	return true;
}

const struct view jobs_view = {
	.name = "Jobs",
	.hints = (const struct hint[]){ { "Enter", "open", KEY_ENTER },
					{ "s", "sort", 's' },
					{ "r", "reverse", 'r' },
					{ "v", "fold all", 'v' },
					{ "/", "find", '/' },
					{ "p", "pause", 'p' },
					{ "h l", "fold, unfold" },
					{ "Tab", "view", '\t' },
					{} },
	.width = 80,
	.height = jobs_height,
	.parent = VIEW_RACK,
	.enter = jobs_enter,
	.draw = jobs_draw,
	.key = jobs_key,
	.click = jobs_click,
	.find = jobs_find,
};
