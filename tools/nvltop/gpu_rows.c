// SPDX-License-Identifier: GPL-2.0
#include "gpu_rows.h"

#include <stdlib.h>

#include "load.h"
#include "model/jobs.h"
#include "model/traffic.h"
#include "table.h"
#include "usage.h"

enum {
	SENT,
	SENT_BAR,
	RECEIVED,
	RECEIVED_BAR,
	BUSY,
	BUSY_BAR,
	SM,
	TENSOR,
	MEMORY,
	MEMORY_BAR,
	POWER,
	TEMPERATURE,
	CLOCK,
	THROTTLING,
};

static const struct column gpu_columns[] = {
	[SENT] = { "TX GB/s", 7, 0, true },
	[SENT_BAR] = { "", 6, 2, false, 88 },
	[RECEIVED] = { "RX GB/s", 7, 0, true, 45 },
	[RECEIVED_BAR] = { "", 6, 2, false, 88 },
	[BUSY] = { "busy", 4, 0, true, 12 },
	[BUSY_BAR] = { "", 6, 2, false, 102 },
	[SM] = { "SM", 4, 0, true, 64 },
	[TENSOR] = { "tensor", 6, 0, true, 64 },
	[MEMORY] = { "mem GB", 7, 0, true, 20 },
	[MEMORY_BAR] = { "", 6, 2, false, 102 },
	[POWER] = { "power", 6, 0, true, 52 },
	[TEMPERATURE] = { "temp", 4, 0, true, 37 },
	[CLOCK] = { "SM clock", 9, 0, true, 74 },
	[THROTTLING] = { "throttling", 11, 3, false, 32 },
};

enum {
	GPU,
	PID,
	USER,
	JOB,
	RANK,
	USED,
	COMMAND,
};

static const struct column process_columns[] = {
	[GPU] = { "GPU", 4 },
	[PID] = { "PID", 8, 0, true },
	[USER] = { "user", 5 },
	[JOB] = { "job", 4 },
	[RANK] = { "rank", 5, 0, true },
	[USED] = { "memory", 8, 0, true },
	[COMMAND] = { "process", 7, 1 },
};

static struct table gpu_table = TABLE(gpu_columns);

void gpu_rows_titles(struct area line)
{
	table_titles(&gpu_table, line);
}

void gpu_rows_draw(struct area line, struct part gpu)
{
	const struct nvl_device *dev = gpu.dev;
	struct area cells[ARRAY_SIZE(gpu_columns)];
	struct nvl_traffic traffic;

	/* Its links say why there is nothing, and its last values would pass for present ones. */
	if (!dev || !nvl_device_is_current(gpu.node, dev))
		return;
	traffic = nvl_gpu_traffic(gpu.node, dev, NVL_PATH_NVLINK);
	table_split(&gpu_table, line, cells);
	draw_value(cells[SENT], gigabytes_text(traffic.tx).text);
	draw_load_bar(cells[SENT_BAR], STYLE_TX, traffic.tx / traffic.capacity);
	draw_value(cells[RECEIVED], gigabytes_text(traffic.rx).text);
	draw_load_bar(cells[RECEIVED_BAR], STYLE_RX, traffic.rx / traffic.capacity);
	draw_value(cells[BUSY], percent_text(dev->busy_ratio).text);
	draw_bar(cells[BUSY_BAR], STYLE_GOOD, dev->busy_ratio);
	draw_value(cells[SM], percent_text(dev->sm_ratio).text);
	draw_value(cells[TENSOR], percent_text(dev->tensor_ratio).text);
	draw_value(cells[MEMORY], memory_text(dev).text);
	if (*memory_text(dev).text)
		draw_bar(cells[MEMORY_BAR], STYLE_GOOD,
			 (double)dev->memory_used_bytes / (double)dev->memory_total_bytes);
	draw_value(cells[POWER], quantity_text(dev->power_watts, "W").text);
	draw_value(cells[TEMPERATURE], celsius_text(dev->temperature_celsius).text);
	draw_value(cells[CLOCK], clock_text(dev).text);
	draw_throttling(&cells[THROTTLING], dev->throttle_reasons);
}

struct processes {
	struct nvl_job_gpu *list;
	size_t count;
	int selected; /* the last row that belongs to the selected GPU, or comes before it */
	int nr_unlisted; /* GPUs whose processes are not known */
	int nr_gpus;
};

static struct nvl_long_text gpu_name(const struct scene *scene, const struct nvl_job_gpu *entry)
{
	if (scene->domain->nr_nodes == 1)
		return nvl_textf("%s", entry->dev->name);
	return nvl_textf("%s %s", entry->node->name, entry->dev->name);
}

static void gather_node(struct processes *all, const struct scene *scene,
			const struct nvl_node *node)
{
	const struct nvl_device *gpus[NVL_MAX_DEVICES];
	size_t nr_gpus = host_gpus(node, gpus);

	array_for_each(gpu, gpus, nr_gpus) {
		const struct nvl_device *dev = *gpu;

		all->nr_gpus++;
		if (!nvl_device_is_current(node, dev) ||
		    (dev->process_count && !dev->nr_processes)) {
			all->nr_unlisted++;
			continue;
		}
		nvl_for_each_process(process, dev)
			*array_add(all->list, all->count) =
				(struct nvl_job_gpu){ node, dev, process };
		if (dev == scene->at.dev)
			all->selected = (int)all->count - 1;
	}
}

static void draw_process(const struct scene *scene, const struct nvl_job_gpu *entry,
			 struct area *cells)
{
	const struct nvl_process *process = entry->process;

	draw_name_end(&cells[GPU], entry->dev == scene->at.dev ? STYLE_ACCENT : STYLE_PLAIN,
		      gpu_name(scene, entry).text);
	draw_value(cells[PID], number_text(process->pid).text);
	draw_text(&cells[USER], *process->user ? STYLE_PLAIN : STYLE_DIM, "%s",
		  *process->user ? process->user : "-");
	draw_name_end(&cells[JOB], process->job.kind ? STYLE_PLAIN : STYLE_DIM,
		      process->job.kind ? nvl_job_label(&process->job) : "-");
	draw_value(cells[RANK], number_text(process->rank).text);
	draw_value(cells[USED], process->memory_bytes < 0 ?
					"" :
					nvl_bytes_text((double)process->memory_bytes).text);
	draw_text(&cells[COMMAND], STYLE_PLAIN, "%s", process->name);
}

static void widen(struct column *column, const char *text, int limit)
{
	column->width = max(column->width, min(text_width(text), limit));
}

static void draw_processes(struct area *area, const struct scene *scene,
			   const struct processes *all)
{
	struct column columns[ARRAY_SIZE(process_columns)];
	struct area titles = cut_top(area, 1), cells[ARRAY_SIZE(columns)];
	struct table table = TABLE(columns);
	int shown = min((int)all->count, area->height);
	int first = scroll_to(0, all->selected, shown, (int)all->count);

	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		columns[i] = process_columns[i];
	array_for_each(entry, all->list, all->count) {
		widen(&columns[GPU], gpu_name(scene, entry).text, titles.width / 6);
		widen(&columns[USER], entry->process->user, titles.width / 8);
		widen(&columns[JOB], nvl_job_label(&entry->process->job), titles.width / 4);
	}
	table_titles(&table, titles);
	if (shown < (int)all->count)
		draw_right(&titles, STYLE_STRONG, " %d of %zu", shown, all->count);
	array_for_each(entry, all->list + first, shown) {
		table_split(&table, cut_top(area, 1), cells);
		draw_process(scene, entry, cells);
	}
}

void gpu_rows_processes(struct area *area, const struct scene *scene)
{
	struct processes all = {};
	struct area rest = *area;

	array_for_each(node, scene->domain->nodes, scene->domain->nr_nodes)
		gather_node(&all, scene, *node);
	cut_left(&rest, 1);
	cut_top(&rest, rest.height > (int)all.count + 1 + !!all.nr_unlisted && all.count);
	if (all.nr_unlisted)
		draw_row(&rest, STYLE_DIM, "The processes of %d of %d GPUs are not known.",
			 all.nr_unlisted, all.nr_gpus);
	else if (!all.count)
		draw_row(&rest, STYLE_DIM, "No processes.");
	if (all.count && rest.height > 1)
		draw_processes(&rest, scene, &all);
	cut_top(area, rest.y - area->y);
	free(all.list);
}
