// SPDX-License-Identifier: GPL-2.0
/* One GPU: each of its links, its history and its processes. */
#include "canvas.h"
#include "plot.h"
#include "table.h"
#include "top.h"

#define PAGE_WIDTH 79
#define PAGE_HEIGHT 20
#define SIDE_WIDTH 26
#define WIDE_SIDE_WIDTH 48
#define WIDE_PAGE 150
#define NARROW_PLOTS_HEIGHT 10
#define MIN_LINK_ROWS 12UL
#define ROOM_FOR_PROCESSES 3 /* on a page of PAGE_HEIGHT */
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

static void draw_pair(struct area *area, const char *label, const char *first, const char *second)
{
	struct area line;

	if (!*first && !*second)
		return;
	line = cut_top(area, 1);
	draw_text(&line, STYLE_DIM, "%-7s", label);
	draw_text(&line, STYLE_PLAIN, "%s%s%s", first, *first && *second ? " " : "", second);
}

static void draw_facts(const struct nvl_device *dev, struct area *area)
{
	const struct nvl_fabric *fabric = &dev->fabric;
	struct nvl_short_text text = {};

	if (!nvl_device_reporting(dev))
		draw_heading(area, "Last known");
	draw_pair(area, "power", quantity_text(dev->power_watts, "W").text,
		  celsius_text(dev->temperature_celsius).text);
	if (dev->memory_used_bytes >= 0 && dev->memory_total_bytes >= 0)
		nvl_text_setf(text.text, "%s of %s",
			      nvl_bytes_text((double)dev->memory_used_bytes).text,
			      nvl_bytes_text((double)dev->memory_total_bytes).text);
	draw_pair(area, "memory", text.text, "");
	if (dev->memory_errors_uncorrected > 0)
		draw_row(area, STYLE_FAIL, "%lld uncorrected errors",
			 dev->memory_errors_uncorrected);
	if (fabric->state != NVL_FABRIC_STATE_UNKNOWN)
		draw_pair(area, "fabric", nvl_name(&nvl_fabric_states, fabric->state),
			  fabric->health ? nvl_name(&nvl_fabric_healths, fabric->health) : "");
	draw_pair(area, "clique", number_text(fabric->clique_id).text, "");
	draw_pair(area, "VBIOS", dev->vbios_version, "");
	array_for_each(gap, dev->gaps, dev->nr_gaps)
		if (!gap->covered && nvl_device_reporting(dev))
			draw_row(area, STYLE_WARN, "not read: %s",
				 nvl_name(&nvl_readings, gap->reading));
}

static void draw_processes(const struct nvl_device *dev, struct area area)
{
	draw_heading(&area, nvl_device_reporting(dev) ? "Processes" : "Last known processes");
	if (!dev->nr_processes)
		draw_row(&area, STYLE_DIM, dev->process_count ? "not known" : "none");
	array_for_each(process, dev->processes, dev->nr_processes) {
		size_t left = dev->nr_processes - (process - dev->processes);
		struct area line = cut_top(&area, 1);

		if (!area.height && left > 1) {
			draw_text(&line, STYLE_DIM, "and %zu more", left);
			return;
		}
		if (process->memory_bytes >= 0)
			draw_right(&line, STYLE_DIM, " %s",
				   nvl_bytes_text((double)process->memory_bytes).text);
		draw_text(&line, STYLE_DIM, "%s ", number_text(process->pid).text);
		draw_text(&line, STYLE_PLAIN, "%s", process->name);
	}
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

	if (!dev)
		return PAGE_HEIGHT;
	/* The page grows until every process has its row. */
	return PAGE_HEIGHT + firmware_height(dev, width - 1) +
	       max((int)dev->nr_processes + !!*dev->vbios_version - ROOM_FOR_PROCESSES, 0);
}

static void gpu_draw(struct top *top, struct area area)
{
	const struct scene *scene = &top->scene;
	const struct nvl_device *dev = scene->at.dev;
	int extra_rows = max(area.height - gpu_height(top, area.width), 0);
	struct area side, plots;
	struct nvl_totals totals;
	struct series series;
	int spare;

	if (!dev) {
		table.nr_rows = 0;
		draw_notice(area, "No GPU is selected.");
		return;
	}
	draw_head(scene, cut_top(&area, 1));
	draw_firmware(dev, cut_bottom(&area, firmware_height(dev, area.width)));

	/* The plots go under the links where there is room, and otherwise beside them. */
	spare = area.height - (int)max(dev->nr_ports, MIN_LINK_ROWS) - 2;
	plots = cut_bottom(&area, spare >= NARROW_PLOTS_HEIGHT ? spare : 0);
	cut_left(&plots, 1);
	cut_right(&plots, 1);
	side = cut_right(&area, area.width >= WIDE_PAGE ? WIDE_SIDE_WIDTH : SIDE_WIDTH);
	cut_left(&side, 1);
	if (!plots.height)
		plots = cut_top(&side, NARROW_PLOTS_HEIGHT + extra_rows);

	draw_links(scene, area);
	nvl_totals_init(&totals);
	nvl_totals_add_device(&totals, dev);
	trend_of_part(&top->trend, (struct part){ scene->at.node, dev }, &series);
	plot_both(plots, &series, totals.capacity_bytes_per_sec);
	draw_facts(dev, &side);
	draw_processes(dev, side);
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
	else
		return false;
	return true;
}

const struct view gpu_view = {
	.name = "GPU",
	.hints = (const struct hint[]){ { "Enter", "open", KEY_ENTER },
					{ "Esc", "back", KEY_BACKSPACE },
					{ "h l", "GPU", 'l' },
					{ "j k", "link", 'j' },
					{ "*", "inferred" },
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
