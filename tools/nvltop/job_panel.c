// SPDX-License-Identifier: GPL-2.0
#include "job_panel.h"

#include <ctype.h>
#include <string.h>

#include "hint_look.h"
#include "plot.h"
#include "usage.h"

#define FACTS_HEIGHT 4 /* the heading, the paths or the GPU, the spread and one row of bars */
#define MAX_HINTS_HEIGHT 6
#define MAX_BARS_HEIGHT 16
#define MAX_BAR_PITCH 12
#define MIN_LABELLED_HEIGHT 3
#define MIN_PLOT_HEIGHT 7
/* From this size on, the plot has a place of its own beside the rest. */
#define LARGE_WIDTH 158
#define LARGE_HEIGHT 32
#define LARGE_PANEL_HEIGHT 13

void job_row_series(const struct trend *trend, const struct job_row *row, struct series *series)
{
	const struct nvl_job_group *group = &row->section->group;

	trend_of_gpus(trend, row->gpu ?: group->gpus, row->gpu ? 1 : group->nr_gpus, series);
}

static int facts_width(struct area area)
{
	return area.width >= LARGE_WIDTH ? area.width / 2 - 2 : area.width - 2;
}

static int hints_height(const struct scene *scene, const char *job_key, int width)
{
	int height = 0;

	nvl_for_each_hint(hint, &scene->hints)
		if (!strcmp(hint->job_key, job_key))
			height += hint_causes_height(hint, width);
	return height;
}

int job_panel_height(const struct scene *scene, struct area area)
{
	int height = 0;

	nvl_for_each_hint(hint, &scene->hints)
		height = max(height, hints_height(scene, hint->job_key, facts_width(area)));
	height = FACTS_HEIGHT + clamp(height, 1, MAX_HINTS_HEIGHT);
	return area.height >= LARGE_HEIGHT ? max(height, LARGE_PANEL_HEIGHT) : height;
}

static size_t count_hosts(const struct nvl_job_group *group)
{
	size_t count = 0;

	nvl_for_each_job_gpu(gpu, group)
		count += starts_host(group, gpu);
	return count;
}

static void draw_title(struct area *area, const struct section *section)
{
	static const char *const meanings[NR_SECTION_KINDS] = {
		[SECTION_IDLE] = "GPUs on which nothing runs",
		[SECTION_UNLISTED] = "GPUs whose source does not list their processes",
		[SECTION_SILENT] = "GPUs and hosts that give no data, so their jobs are not known",
		[SECTION_DOUBTFUL] = "Hosts that may have more of the chosen GPUs",
	};
	const struct nvl_job_group *group = &section->group;
	size_t nr_hosts = count_hosts(group);
	struct nvl_sentence title;

	if (section->kind != SECTION_JOB) {
		draw_heading(area, meanings[section->kind]);
		return;
	}
	nvl_text_setf(title.text, "%s", nvl_job_title(group->job, group->label).text);
	if (!group->job->kind)
		nvl_text_join(title.text, ", ", "%s", "in no known job");
	else if (*group->user)
		nvl_text_join(title.text, " of ", "%s", group->user);
	nvl_text_join(title.text, ": ", "%zu", group->nr_gpus);
	if (group->nr_gpus < section->nr_gpus)
		nvl_text_join(title.text, " of its ", "%zu", section->nr_gpus);
	nvl_text_join(title.text, " ", "GPU%s on %zu host%s", section->nr_gpus == 1 ? "" : "s",
		      nr_hosts, nr_hosts == 1 ? "" : "s");
	draw_heading(area, title.text);
}

static void draw_paths(struct area line, const struct job_row *row)
{
	for (enum nvl_path path = 0; path < NVL_NR_PATHS; path++) {
		struct nvl_traffic traffic = job_row_traffic(row, path);
		double rate = nvl_traffic_rate(traffic), load = rate / traffic.capacity;

		if (isnan(rate))
			continue;
		draw_fact(&line, nvl_name(&nvl_path_labels, path), "%s%s%s%s%s",
			  job_row_is_partial(row, path) ? AT_LEAST : "", nvl_rate_text(rate).text,
			  isnan(load) ? "" : " (", isnan(load) ? "" : percent_text(load).text,
			  isnan(load) ? "" : ")");
	}
}

static void draw_gpu(struct area line, const struct nvl_job_gpu *gpu)
{
	const struct nvl_process *process = gpu->process;
	const struct nvl_device *dev = gpu->dev;

	draw_text(&line, STYLE_STRONG, "%s %s  ", gpu->node->name, dev ? dev->name : "");
	if (!dev || !nvl_device_is_current(gpu->node, dev)) {
		draw_no_data(&line, (struct part){ gpu->node, dev });
		return;
	}
	if (dev->throttle_reasons > 0) {
		draw_throttling(&line, dev->throttle_reasons);
		cut_left(&line, 2);
	}
	draw_fact(&line, "", "%s", clock_text(dev).text);
	if (process) {
		draw_fact(&line, "PID", "%s", number_text(process->pid).text);
		draw_fact(&line, "", "%s", process->name);
	}
	draw_fact(&line, "", "%s", celsius_text(dev->temperature_celsius).text);
	draw_fact(&line, "SM", "%s", isnan(dev->sm_ratio) ? "" : percent_text(dev->sm_ratio).text);
	draw_fact(&line, "tensor", "%s",
		  isnan(dev->tensor_ratio) ? "" : percent_text(dev->tensor_ratio).text);
	draw_fact(&line, "", "%s", quantity_text(dev->power_watts, "W").text);
}

static void draw_spread(struct area line, const struct nvl_spread *spread)
{
	draw_text(&line, STYLE_DIM, "NVLink by GPU over 10 s: ");
	draw_fact(&line, "min", "%s", gigabytes_text(spread->min).text);
	draw_fact(&line, "median", "%s", gigabytes_text(spread->median).text);
	draw_fact(&line, "max", "%s GB/s", gigabytes_text(spread->max).text);
	if (spread->mean > 0)
		draw_fact(&line, "max/mean", "%.2f", spread->max / spread->mean);
}

static double recent_rate(const struct nvl_job_gpu *gpu)
{
	return nvl_gpu_figure(gpu->node, gpu->dev, NVL_FIGURE_RECENT_NVLINK);
}

/* Under the bars: the GPUs of one host, or else the hosts, by as much of their names as fits. */
static void draw_bar_labels(struct area line, const struct nvl_job_group *group, int pitch)
{
	const struct nvl_job_gpu *gpu = group->gpus, *end = gpu + group->nr_gpus;
	bool one_host = gpu->node == end[-1].node;

	while (gpu < end) {
		const char *name = one_host ? gpu->dev->name : gpu->node->name;
		int length = (int)strcspn(name, "."), width = 0, start = length;
		struct area label;

		do
			width += pitch;
		while (++gpu < end && !one_host && !starts_host(group, gpu));
		label = cut_left(&line, width);
		while (start && (length < width || isdigit((unsigned char)name[start - 1])))
			start--;
		if (length - start < width)
			draw_text(&label, STYLE_DIM, "%.*s", length - start, name + start);
	}
}

/* A bar for each GPU. Where they are too many, a bar shows the one furthest from the median. */
static void draw_bars(struct area area, const struct job_row *row)
{
	const struct nvl_job_group *group = &row->section->group;
	const struct nvl_spread *spread = &row->section->spread;
	int count = (int)group->nr_gpus, per_bar = divide_up(count, max(area.width, 1));
	int pitch = clamp(area.width / count, 1, MAX_BAR_PITCH);
	bool shaded = false; /* every other host */

	if (area.height >= MIN_LABELLED_HEIGHT && per_bar == 1)
		draw_bar_labels(cut_bottom(&area, 1), group, pitch);
	for (int first = 0; first < count; first += per_bar) {
		struct area bar = cut_left(&area, pitch);
		double rate = recent_rate(&group->gpus[first]);
		enum style style;

		shaded ^= starts_host(group, &group->gpus[first]);
		style = shaded ? STYLE_GOOD : STYLE_TX;
		array_for_each(gpu, group->gpus + first, min(per_bar, count - first)) {
			if (fabs(recent_rate(gpu) - spread->median) > fabs(rate - spread->median))
				rate = recent_rate(gpu);
			if (gpu == row->gpu)
				style = STYLE_STRONG;
		}
		cut_right(&bar, pitch > 1);
		if (isnan(rate)) {
			bar = cut_bottom(&bar, 1);
			draw_repeat(&bar, STYLE_DIM, "?", bar.width);
		} else {
			draw_column(bar, style, rate > 0 ? rate / spread->max : 0);
		}
	}
}

void job_panel_draw(struct area area, const struct scene *scene, const struct trend *trend,
		    const struct job_row *row)
{
	const struct section *section = row->section;
	int width = facts_width(area);
	int nr_hint_rows = hints_height(scene, section->group.key, width);
	int spare = area.height - FACTS_HEIGHT - nr_hint_rows;
	struct series series;
	struct area plot;

	cut_left(&area, 1);
	cut_right(&area, 1);
	if (area.width > width) {
		plot = cut_right(&area, area.width - width - 2);
		cut_right(&area, 2);
	} else {
		plot = cut_bottom(&area, spare >= MIN_PLOT_HEIGHT ? spare - spare / 4 : 0);
		spare -= plot.height;
	}

	draw_title(&area, section);
	if (row->gpu)
		draw_gpu(cut_top(&area, 1), row->gpu);
	else
		draw_paths(cut_top(&area, 1), row);
	if (section->spread.count > 1) {
		draw_spread(cut_top(&area, 1), &section->spread);
		draw_bars(cut_top(&area, clamp(spare + 1, 1, MAX_BARS_HEIGHT)), row);
	}
	if (nr_hint_rows > area.height) {
		struct area last = cut_bottom(&area, 1);

		draw_right(&last, STYLE_DIM, "Findings (7) has the rest");
	}
	nvl_for_each_hint(hint, &scene->hints)
		if (!strcmp(hint->job_key, section->group.key))
			draw_hint_causes(&area, hint);

	if (plot.height < MIN_PLOT_HEIGHT || !section_has_figures(section))
		return;
	job_row_series(trend, row, &series);
	plot_traffic(plot,
		     row->gpu ?
			     nvl_textf("%.40s %s", row->gpu->node->name, row->gpu->dev->name).text :
			     "NVLink",
		     &series, job_row_traffic(row, NVL_PATH_NVLINK).capacity);
}
