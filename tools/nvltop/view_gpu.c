// SPDX-License-Identifier: GPL-2.0
/* One GPU: its activity, its traffic on each path, each of its links, and its processes. */
#include "c2c.h"
#include "canvas.h"
#include "model/jobs.h"
#include "model/traffic.h"
#include "plot.h"
#include "table.h"
#include "top.h"
#include "usage.h"

#define PAGE_WIDTH 79
#define PAGE_HEIGHT 20
#define MIN_PLOTS_WIDTH 26
#define MAX_LINKS_WIDTH 92
#define PATH_WIDTH 9
#define SHARE_WIDTH 4
#define STATUS_HEIGHT 2
#define PROCESS_NAME_WIDTH 20
#define USER_WIDTH 14
#define RANK_WIDTH 10
#define MEMORY_WIDTH 8
#define MAX_PROCESS_WIDTH 140
#define FIRMWARE_LABEL "NVLink firmware"
#define WRAP_SLACK 10 /* columns of a row that breaking between words may leave empty */

enum {
	LINK,
	STATE,
	SENT,
	RECEIVED,
	FAR_END,
	ERRORS,
	BER,
	CAPACITY
};

static const struct column columns[] = {
	[LINK] = { "link", 4 },
	[STATE] = { "state", 8 },
	[SENT] = { "TX GB/s", 10, 3 },
	[RECEIVED] = { "RX GB/s", 10, 3 },
	[FAR_END] = { "far end", 9, 1 },
	[ERRORS] = { "errs", 5, 0, true },
	[BER] = { "BER", 8, 0, true, 80 },
	[CAPACITY] = { "capacity", 10, 0, true, 90 },
};

static struct table table = TABLE(columns);
static bool links_only; /* the user gave the links the whole page */

static void draw_link(const struct scene *scene, struct part link, struct area *cells)
{
	const struct nvl_port *port = link.port;

	draw_right(&cells[LINK], STYLE_PLAIN, "%s%lld",
		   nvl_port_info(port)->fabric ? "" : nvl_port_info(port)->name, port->index);
	draw_look(&cells[STATE], link_state(scene, link));
	draw_rate(cells[SENT], STYLE_TX, port->tx_bytes_per_sec, port->capacity_bytes_per_sec);
	draw_rate(cells[RECEIVED], STYLE_RX, port->rx_bytes_per_sec, port->capacity_bytes_per_sec);
	draw_text(&cells[FAR_END], STYLE_PLAIN, "%s", link_far_end(scene->domain, link).text);
	draw_errors(cells[ERRORS], link_errors(link));
	draw_right(&cells[BER], link_ber(link) > 0 ? STYLE_WARN : STYLE_DIM, "%s",
		   ber_text(link_ber(link)).text);
	draw_right(&cells[CAPACITY], STYLE_DIM, "%s",
		   nvl_rate_text(port->capacity_bytes_per_sec).text);
}

static void draw_links(const struct scene *scene, struct area area)
{
	const struct nvl_device *dev = scene->at.dev;
	struct area cells[ARRAY_SIZE(columns)];

	if (!dev->nr_ports) {
		table.nr_rows = 0;
		draw_notice(area, dev->state == NVL_DEVICE_STATE_MIG ?
					  "MIG is on, which turns NVLink off." :
					  "No link of this device is known.");
		return;
	}
	table.cursor = (int)(scene->at.port - dev->ports);
	table_for_each_row(row, cells, &table, area, (int)dev->nr_ports)
		draw_link(scene, (struct part){ scene->at.node, dev, &dev->ports[row] }, cells);
}

static void draw_head(const struct scene *scene, struct area line)
{
	const struct nvl_device *dev = scene->at.dev;

	draw_text(&line, STYLE_STRONG, " %s %s  ", scene->at.node->name, dev->name);
	if (draw_no_data(&line, scene->at))
		cut_left(&line, 1);
	draw_fact(&line, "", "%s", dev->model);
	draw_fact(&line, "module", "%s", number_text(dev->module_id).text);
	draw_fact(&line, "PCI", "%s", dev->pci);
	draw_fact(&line, "", "%s", dev->uuid);
	draw_fact(&line, "serial", "%s", dev->serial);
	draw_fact(&line, "source", "%s", nvl_name(&nvl_sources, dev->source));
}

static void draw_ratio(struct area *line, const char *label, double ratio)
{
	draw_fact(line, label, "%-4s", percent_text(ratio).text);
}

static void draw_activity(struct part gpu, struct area line)
{
	const struct nvl_device *dev = gpu.dev;

	if (!nvl_device_is_current(gpu.node, dev)) {
		draw_heading(&line, "Last known");
		return;
	}
	draw_ratio(&line, "busy", dev->busy_ratio);
	draw_ratio(&line, "SM", dev->sm_ratio);
	draw_ratio(&line, "tensor", dev->tensor_ratio);
	draw_ratio(&line, "memory bandwidth", dev->memory_bandwidth_ratio);
	draw_fact(&line, "SM clock", "%s", *clock_text(dev).text ? clock_text(dev).text : "-");
}

static void draw_status(struct part gpu, struct area area)
{
	const struct nvl_device *dev = gpu.dev;

	cut_left(&area, 1);
	draw_activity(gpu, cut_top(&area, 1));
	draw_fact(&area, "power", "%s", quantity_text(dev->power_watts, "W").text);
	draw_fact(&area, "", "%s", celsius_text(dev->temperature_celsius).text);
	if (*memory_text(dev).text)
		draw_fact(&area, "memory", "%s GB", memory_text(dev).text);
	draw_text(&area, STYLE_DIM, "throttling ");
	draw_throttling(&area,
			nvl_device_is_current(gpu.node, dev) ? dev->throttle_reasons : NVL_UNKNOWN);
}

/* Returns its rows. With an empty @area, it only counts them. */
static int draw_warnings(const struct nvl_device *dev, struct area area)
{
	int rows = dev->memory_errors_uncorrected > 0;

	if (rows)
		draw_row(&area, STYLE_FAIL, " %lld uncorrected errors",
			 dev->memory_errors_uncorrected);
	array_for_each(gap, dev->gaps, dev->nr_gaps) {
		if (gap->covered || !nvl_device_reporting(dev))
			continue;
		draw_row(&area, STYLE_WARN, " not read: %s", nvl_name(&nvl_readings, gap->reading));
		rows++;
	}
	return rows;
}

static void draw_fabric(const struct nvl_device *dev, struct area line)
{
	const struct nvl_fabric *fabric = &dev->fabric;

	cut_left(&line, 1);
	if (fabric->state != NVL_FABRIC_STATE_UNKNOWN)
		draw_fact(&line, "fabric", "%s%s%s", nvl_name(&nvl_fabric_states, fabric->state),
			  fabric->health ? " " : "",
			  fabric->health ? nvl_name(&nvl_fabric_healths, fabric->health) : "");
	draw_fact(&line, "clique", "%s", number_text(fabric->clique_id).text);
	draw_fact(&line, "VBIOS", "%s", dev->vbios_version);
}

static struct nvl_traffic path_traffic(struct part gpu, enum nvl_path path)
{
	/* The CPU still counts the C2C traffic of a GPU that is lost. */
	if (path != NVL_PATH_C2C && !nvl_device_is_current(gpu.node, gpu.dev))
		return (struct nvl_traffic){ NAN, NAN, NAN };
	return nvl_gpu_traffic(gpu.node, gpu.dev, path);
}

static void draw_direction(struct area cell, enum direction direction, double rate, double capacity)
{
	draw_text(&cell, STYLE_DIM, direction == TX ? "TX " : "RX ");
	cut_right(&cell, 1);
	draw_rate(cell, direction == TX ? STYLE_TX : STYLE_RX, rate, capacity);
}

/* A row for each path, which ends in the busier direction's share of its capacity. */
static void draw_totals(struct part gpu, struct area *area)
{
	for (enum nvl_path path = 0; path < NVL_NR_PATHS; path++) {
		struct nvl_traffic traffic = path_traffic(gpu, path);
		struct area line, cell;

		if (path == NVL_PATH_C2C && !has_c2c(gpu.dev))
			continue;
		line = cut_top(area, 1);
		cut_left(&line, 1);
		cut_right(&line, 1);
		cell = cut_left(&line, PATH_WIDTH);
		draw_text(&cell, STYLE_STRONG, "%s%s", nvl_name(&nvl_path_labels, path),
			  traffic.shared ? "*" : "");
		draw_value(cut_right(&line, SHARE_WIDTH),
			   percent_text(nvl_traffic_rate(traffic) / traffic.capacity).text);
		cell = cut_left(&line, line.width / 2);
		draw_direction(cell, TX, traffic.tx, traffic.capacity);
		draw_direction(cut_left(&line, cell.width), RX, traffic.rx, traffic.capacity);
	}
}

static void draw_plots(const struct top *top, struct part gpu, struct area area)
{
	struct area c2c = cut_bottom(&area, has_c2c(gpu.dev) ? area.height / 2 : 0);
	struct nvl_totals totals;
	struct series series;

	nvl_totals_init(&totals);
	nvl_totals_add_device(&totals, gpu.dev);
	trend_of_part(&top->trend, gpu, &series);
	plot_traffic(area, "NVLink", &series, totals.capacity_bytes_per_sec);
	if (!c2c.height)
		return;
	c2c_trend(&top->trend, gpu, &series);
	plot_traffic(c2c, "C2C", &series, path_traffic(gpu, NVL_PATH_C2C).capacity);
}

/* Unlike draw_fact(), this cuts a long value short and shows an unknown one. */
static void draw_field(struct area cell, const char *label, const char *value)
{
	draw_text(&cell, STYLE_DIM, " %s ", label);
	draw_text(&cell, *value ? STYLE_PLAIN : STYLE_DIM, "%s", *value ? value : "-");
}

static void draw_process(const struct nvl_process *process, struct area line)
{
	int spare = max(line.width - PAGE_WIDTH, 0) / 3;
	struct area name;

	draw_value(cut_right(&line, MEMORY_WIDTH),
		   process->memory_bytes < 0 ? "" :
					       nvl_bytes_text((double)process->memory_bytes).text);
	name = cut_left(&line, PROCESS_NAME_WIDTH + spare);
	draw_text(&name, STYLE_DIM, "%s ", number_text(process->pid).text);
	draw_text(&name, STYLE_PLAIN, "%s", process->name);
	draw_field(cut_left(&line, USER_WIDTH + spare), "user", process->user);
	draw_field(cut_right(&line, RANK_WIDTH), "rank", number_text(process->rank).text);
	draw_field(line, "job", process->job.kind ? nvl_job_label(&process->job) : "");
}

static int processes_height(const struct nvl_device *dev)
{
	return 1 + max((int)dev->nr_processes, 1);
}

static void draw_processes(const struct nvl_device *dev, struct area area)
{
	cut_left(&area, 1);
	draw_heading(&area, nvl_device_reporting(dev) ? "Processes" : "Last known processes");
	if (!dev->nr_processes)
		draw_row(&area, STYLE_DIM, dev->process_count ? "not known" : "none");
	area.width = min(area.width, MAX_PROCESS_WIDTH);
	nvl_for_each_process(process, dev)
		draw_process(process, cut_top(&area, 1));
}

/* It names several parts, so it needs the width of the page. */
static int firmware_height(const struct nvl_device *dev, int width)
{
	int length = text_width(dev->nvlink_firmware_version);

	width -= (int)sizeof(FIRMWARE_LABEL) + 2;
	return length <= width ? length > 0 : divide_up(length, width - WRAP_SLACK);
}

static void draw_firmware(const struct nvl_device *dev, struct area area)
{
	draw_text(&area, STYLE_DIM, " " FIRMWARE_LABEL " ");
	draw_wrapped(&area, STYLE_PLAIN, dev->nvlink_firmware_version);
}

static int gpu_height(const struct top *top, int width)
{
	const struct nvl_device *dev = top->scene.at.dev;

	if (!dev || links_only)
		return 0;
	/* The page grows until every process has its row. */
	return PAGE_HEIGHT + draw_warnings(dev, (struct area){}) + firmware_height(dev, width - 1) +
	       max((int)dev->nr_processes - 1, 0);
}

static void gpu_draw(struct top *top, struct area area)
{
	const struct scene *scene = &top->scene;
	const struct nvl_device *dev = scene->at.dev;
	struct part gpu = { scene->at.node, dev };
	struct area plots;

	if (!dev) {
		table.nr_rows = 0;
		draw_notice(area, "No GPU is selected.");
		return;
	}
	draw_head(scene, cut_top(&area, 1));
	if (links_only) {
		draw_links(scene, area);
		return;
	}
	draw_status(gpu, cut_top(&area, STATUS_HEIGHT));
	cut_top(&area, draw_warnings(dev, area));
	draw_firmware(dev, cut_bottom(&area, firmware_height(dev, area.width)));
	draw_fabric(dev, cut_bottom(&area, 1));
	draw_processes(dev, cut_bottom(&area, processes_height(dev)));

	plots = cut_right(&area, max(area.width - MAX_LINKS_WIDTH, MIN_PLOTS_WIDTH));
	cut_left(&plots, 1);
	draw_plots(top, gpu, plots);
	cut_top(&area, area.height > (int)dev->nr_ports + NVL_NR_PATHS + 2);
	draw_totals(gpu, &area);
	cut_top(&area, area.height > (int)dev->nr_ports + 1);
	draw_links(scene, area);
}

static void gpu_click(struct top *top, int item)
{
	struct part link = top->scene.at;

	if (item < 0 || !table.nr_rows)
		return;
	link.port = &link.dev->ports[item];
	scene_select(&top->scene, link);
}

static bool gpu_key(struct top *top, int key)
{
	if (table_key(&table, key))
		gpu_click(top, table.cursor);
	else if (key == KEY_LEFT || key == KEY_RIGHT)
		scene_step_gpu(&top->scene, key == KEY_LEFT ? -1 : 1);
	else if (key == KEY_ENTER && top->scene.at.port)
		top_open(top, VIEW_LINK);
	else if (key == 'a')
		links_only = !links_only;
	else
		return false;
	return true;
}

const struct view gpu_view = {
	.name = "GPU",
	.hints = (const struct hint[]){ { "Enter", "open", KEY_ENTER },
					{ "Esc", "back", KEY_BACKSPACE },
					{ "h l", "GPU", 'l' },
					{ "a", "all links", 'a' },
					{ "*", "inferred" },
					{ "j k", "link", 'j' },
					{ "Tab", "view", '\t' },
					{} },
	.width = PAGE_WIDTH,
	.height = gpu_height,
	.needs_counters = true,
	.parent = VIEW_TRAY,
	.draw = gpu_draw,
	.key = gpu_key,
	.click = gpu_click,
};
