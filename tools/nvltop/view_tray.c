// SPDX-License-Identifier: GPL-2.0
/* One host as it is wired: its CPUs, the C2C links down to its GPUs, their NVLinks and adapters. */
#include <stdio.h>
#include <string.h>

#include "adapters.h"
#include "c2c.h"
#include "canvas.h"
#include "model/traffic.h"
#include "plot.h"
#include "top.h"

#define CARD_WIDTH 20 /* 18 links and a border */
#define MAX_BANDS (NVL_MAX_DEVICES / BAND_MAX_CARDS)
#define CARD_BORDERS 2
#define CARD_HEIGHT 8 /* and the rows of its links */
#define CPU_HEIGHT 4
#define WIRE_HEIGHT 3
#define HEAD_HEIGHT 2
#define MIN_PLOT_HEIGHT 7
#define MIN_CARD_PLOT_HEIGHT 10

struct tray {
	const struct nvl_device *gpus[NVL_MAX_DEVICES];
	int nr_gpus;
	int across;
	int nr_bands; /* rows of cards */
	int links; /* of the GPU that has the most */
	bool wired; /* to CPUs, by C2C */
	int cursor;
};

static void measure_tray(struct tray *tray, const struct scene *scene)
{
	*tray = (struct tray){};
	if (scene->at.node)
		tray->nr_gpus = (int)host_gpus(scene->at.node, tray->gpus);
	tray->across = clamp(tray->nr_gpus, 1, BAND_MAX_CARDS);
	tray->nr_bands = (tray->nr_gpus + tray->across - 1) / tray->across;
	for (int i = 0; i < tray->nr_gpus; i++) {
		tray->links = max(tray->links, count_links(tray->gpus[i]));
		tray->wired |= (size_t)count_links(tray->gpus[i]) < tray->gpus[i]->nr_ports;
		if (tray->gpus[i] == scene->at.dev)
			tray->cursor = i;
	}
}

/* @width is the view's. */
static int link_rows(const struct tray *tray, int width)
{
	return divide_up(max(tray->links, 1), max(width / tray->across, CARD_WIDTH) - CARD_BORDERS);
}

static int band_height(const struct tray *tray, int width)
{
	return CARD_HEIGHT + link_rows(tray, width) + (tray->wired ? CPU_HEIGHT + WIRE_HEIGHT : 0);
}

/* @bands has room for all of the tray's. */
static void split_bands(const struct tray *tray, const struct nvl_node *node, int width,
			struct band *bands)
{
	for (int i = 0, first = 0; i < tray->nr_bands; i++, first += tray->across)
		bands[i] = (struct band){ node, tray->gpus + first,
					  min(tray->across, tray->nr_gpus - first),
					  width / tray->across };
}

static int tray_height(const struct top *top, int width)
{
	struct band bands[MAX_BANDS] = {};
	int height = HEAD_HEIGHT;
	struct tray tray;

	measure_tray(&tray, &top->scene);
	if (!tray.nr_gpus)
		return height;
	split_bands(&tray, top->scene.at.node, width, bands);
	array_for_each(band, bands, tray.nr_bands)
		height += band_height(&tray, width) + draw_band_adapters((struct area){}, band);
	return height + draw_other_adapters((struct area){}, bands, tray.nr_bands);
}

static void draw_flow(struct area *area, const char *label, enum style style, double rate,
		      double capacity)
{
	struct area line = cut_top(area, 1);

	draw_text(&line, STYLE_DIM, "%s ", label);
	draw_rate(line, style, rate, capacity);
}

static void draw_cpu(const struct nvl_node *node, const char *name, struct area area)
{
	const struct nvl_device *cpu = nvl_device_find(node, name);
	struct area inside = draw_box(area, STYLE_DIM), title = cut_top(&area, 1);
	double tx = NAN, rx = NAN, capacity = 0;

	cut_left(&title, 1);
	cut_right(&title, 1);
	draw_text(&title, STYLE_STRONG, " %s ", *name ? name : "CPU");
	if (cpu && *cpu->model && text_width(cpu->model) < title.width)
		draw_text(&title, STYLE_PLAIN, "%s ", cpu->model);
	if (!cpu) {
		draw_row(&inside, STYLE_DIM, " no CPU counters");
		return;
	}
	if (!isnan(cpu->power_watts))
		draw_right(&title, STYLE_PLAIN, " %s ", quantity_text(cpu->power_watts, "W").text);
	nvl_device_rates(cpu, NVL_PORT_KIND_C2C, &tx, &rx);
	nvl_for_each_port(port, cpu)
		capacity += port->capacity_bytes_per_sec;
	draw_flow(&inside, inside.width > CARD_WIDTH ? " to GPUs  " : "TX", STYLE_TX, tx,
		  capacity ?: NAN);
	draw_flow(&inside, inside.width > CARD_WIDTH ? " from GPUs" : "RX", STYLE_RX, rx,
		  capacity ?: NAN);
}

static void draw_c2c_flow(struct area *area, enum glyph arrow, double rate, double capacity)
{
	struct area line = cut_top(area, 1);

	draw_text(&line, STYLE_PLAIN, "%s %-9s ", glyph(arrow), nvl_rate_text(rate).text);
	if (!isnan(rate / capacity))
		draw_text(&line, STYLE_PLAIN, "%3s", percent_text(rate / capacity).text);
}

static void draw_wire(const struct top *top, struct part gpu, struct area area)
{
	struct nvl_traffic traffic = nvl_gpu_traffic(gpu.node, gpu.dev, NVL_PATH_C2C);
	struct area wire, line;

	cut_left(&area, 2);
	wire = cut_left(&area, 2);
	line = wire;
	line.y--;
	draw_text(&line, STYLE_DIM, "%s", glyph(GLYPH_TEE));
	while (wire.height)
		draw_row(&wire, STYLE_DIM, "%s", glyph(GLYPH_VERTICAL));

	line = cut_top(&area, 1);
	draw_text(&line, STYLE_DIM, "C2C ");
	nvl_for_each_port(port, gpu.dev) {
		struct part link = { gpu.node, gpu.dev, port };
		enum sign sign = link_sign(&top->scene, link);

		if (!nvl_port_info(port)->fabric)
			draw_look(&line, sign == SIGN_NONE ?
						 (struct look){ glyph(GLYPH_BAR), STYLE_GOOD } :
						 sign_look(&top->scene, link, sign));
	}
	draw_c2c_flow(&area, GLYPH_DOWN, traffic.rx, traffic.capacity);
	draw_c2c_flow(&area, GLYPH_UP, traffic.tx, traffic.capacity);
}

static void draw_card(const struct top *top, struct part gpu, bool current, struct area area)
{
	const struct nvl_device *dev = gpu.dev;
	const struct nvl_finding *finding = scene_finding(&top->scene, gpu);
	struct gauge gauge = { &top->scene, top->metric };
	struct area inside = draw_box(area, current ? STYLE_ACCENT : STYLE_DIM);
	struct area line = cut_top(&area, 1);
	int links = max(count_links(dev), 1);
	int rows = max(inside.height - (CARD_HEIGHT - CARD_BORDERS), 1);
	int links_per_row = divide_up(links, rows);
	struct nvl_totals totals;

	cut_left(&line, 1);
	cut_right(&line, 1);
	draw_text(&line, current ? STYLE_SELECTED : STYLE_STRONG, " %s ", dev->name);
	if (dev->module_id >= 0)
		draw_right(&line, STYLE_DIM, " module %lld ", dev->module_id);
	if (inside.width > links_per_row + 2) {
		cut_left(&inside, 1);
		cut_right(&inside, 1);
	}

	line = cut_top(&inside, 1);
	draw_right(&line, STYLE_PLAIN, "%s", celsius_text(dev->temperature_celsius).text);
	draw_text(&line, STYLE_PLAIN, "%s", quantity_text(dev->power_watts, "W").text);
	line = cut_top(&inside, 1);
	if (nvl_device_reporting(dev) && dev->memory_used_bytes >= 0)
		draw_fact(&line, "memory", "%s",
			  nvl_bytes_text((double)dev->memory_used_bytes).text);
	draw_row(&inside, STYLE_DIM, "%s", dev->pci);

	nvl_totals_init(&totals);
	nvl_totals_add_device(&totals, dev);
	draw_flow(&inside, "TX", STYLE_TX, totals.tx_bytes_per_sec, totals.capacity_bytes_per_sec);
	draw_flow(&inside, "RX", STYLE_RX, totals.rx_bytes_per_sec, totals.capacity_bytes_per_sec);
	draw_cells(cut_top(&inside, rows), &gauge, gpu, clamp(inside.width / links_per_row, 1, 3),
		   1);
	if (finding)
		draw_right(&inside, finding_look(finding).style, "%s", finding_look(finding).text);
	if (nvl_device_reporting(dev) && totals.links &&
	    (totals.links_up || !nvl_device_lacks_link_states(gpu.node, dev)))
		draw_text(&inside, totals.links_down ? STYLE_FAIL : STYLE_PLAIN, "%lld/%lld up",
			  totals.links_up, totals.links);
}

/* Neighbours on one CPU share its box. */
static void draw_cpus(const struct nvl_node *node, const struct nvl_device *const *gpus, int count,
		      struct area area, int width)
{
	for (int first = 0, end; first < count; first = end) {
		struct nvl_short_text name = c2c_cpu_name(gpus[first]);

		end = first + 1;
		while (end < count && !strcmp(c2c_cpu_name(gpus[end]).text, name.text))
			end++;
		draw_cpu(node, name.text, cut_left(&area, (end - first) * width));
	}
}

/* The worst finding on the host itself, or else on its sources or its history. */
static const struct nvl_finding *host_finding(const struct scene *scene)
{
	const struct nvl_health *health = &scene->health;
	const struct nvl_node *node = scene->at.node;

	return scene_finding(scene, (struct part){ node }) ?:
		       array_find(finding, health->findings, health->nr_findings,
				  finding->scope == NVL_SCOPE_SOURCE &&
					  !strcmp(finding->at.node, node->name));
}

static void draw_head(const struct top *top, struct area area)
{
	const struct nvl_node *node = top->scene.at.node;
	const struct nvl_device *position = nvl_node_position(node), *gpu = top->scene.at.dev;
	const struct nvl_finding *finding = host_finding(&top->scene);
	struct area line = cut_top(&area, 1);
	double watts = NAN;

	draw_text(&line, STYLE_STRONG, " %s  ", node->name);
	draw_no_data(&line, (struct part){ node });
	nvl_for_each_device(dev, node)
		if (!isnan(dev->power_watts) && dev->type == NVL_DEVICE_TYPE_GPU)
			watts = dev->power_watts + (isnan(watts) ? 0 : watts);
	if (position) {
		draw_fact(&line, "tray", "%s", number_text(position->tray).text);
		draw_fact(&line, "slot", "%s", number_text(position->slot).text);
		draw_fact(&line, "chassis", "%s", position->chassis_serial);
	}
	if (node->history.samples_lost > 0)
		draw_fact(&line, "samples not recorded", "%lld", node->history.samples_lost);
	if (node->history.journal_losses > 0)
		draw_fact(&line, "journal losses", "%lld", node->history.journal_losses);
	draw_fact(&line, "GPUs draw", "%s", quantity_text(watts, "W").text);
	draw_fact(&line, "at", "%s", node->address);

	cut_left(&area, 1);
	if (finding) {
		draw_finding(&area, finding);
		cut_left(&area, 2);
	}
	draw_fact(&area, "", "%s", gpu ? gpu->model : "");
	draw_fact(&area, "driver", "%s", node->driver_version);
	draw_fact(&area, "clique", "%s",
		  number_text(gpu ? gpu->fabric.clique_id : NVL_UNKNOWN).text);
}

/* Of any of the GPUs, in their last @count samples. */
static double busiest_rate(const struct top *top, const struct tray *tray, int count)
{
	struct series series;
	double peak = 0;

	array_for_each(gpu, tray->gpus, tray->nr_gpus) {
		trend_of_part(&top->trend, (struct part){ top->scene.at.node, *gpu }, &series);
		for (int i = 0; i < min(series.count, count); i++)
			peak = fmax(peak, fmax(series.rates[TX][i], series.rates[RX][i]));
	}
	return peak;
}

/* A plot for each GPU under its card or, with several bands of cards, one for them all. */
static void draw_plots(const struct top *top, const struct tray *tray, struct area area)
{
	struct part part = { top->scene.at.node };
	int width = area.width / tray->across;
	struct nvl_totals totals;
	struct series series;
	double peak;

	if (area.height < MIN_PLOT_HEIGHT)
		return;
	cut_top(&area, 1);
	if (tray->nr_bands > 1 || area.height < MIN_CARD_PLOT_HEIGHT) {
		nvl_totals_init(&totals);
		nvl_totals_add_node(&totals, part.node);
		trend_of_part(&top->trend, part, &series);
		cut_left(&area, 1);
		plot_both(area, &series, totals.capacity_bytes_per_sec);
		return;
	}
	/* On a scale of its own, a slow GPU would look like the others. */
	peak = busiest_rate(top, tray, width);
	array_for_each(gpu, tray->gpus, tray->nr_gpus) {
		struct area column = cut_left(&area, width);

		part.dev = *gpu;
		nvl_totals_init(&totals);
		nvl_totals_add_device(&totals, *gpu);
		trend_of_part(&top->trend, part, &series);
		cut_left(&column, 1);
		cut_right(&column, 1);
		plot_traffic_up_to(column, "", &series, totals.capacity_bytes_per_sec, peak);
	}
}

static void draw_band(const struct top *top, const struct tray *tray, const struct band *band,
		      struct area area)
{
	if (tray->wired)
		draw_cpus(band->node, band->gpus, band->count, cut_top(&area, CPU_HEIGHT),
			  band->card_width);
	array_for_each(dev, band->gpus, band->count) {
		struct area card = cut_left(&area, band->card_width);
		struct part gpu = { band->node, *dev };
		int place = (int)(dev - tray->gpus);
		struct area target = card;

		/* Scrolling down to a card shows its adapters too. The first band keeps the head. */
		if (band->gpus != tray->gpus)
			target.height += draw_band_adapters((struct area){}, band);
		canvas_target(target, place, place == tray->cursor);
		if (tray->wired)
			draw_wire(top, gpu, cut_top(&card, WIRE_HEIGHT));
		draw_card(top, gpu, place == tray->cursor, card);
	}
}

static void tray_draw(struct top *top, struct area area)
{
	const struct nvl_node *node = top->scene.at.node;
	struct band bands[MAX_BANDS] = {};
	struct tray tray;

	if (!node) {
		draw_notice(area, "No host is selected.");
		return;
	}
	measure_tray(&tray, &top->scene);
	draw_head(top, cut_top(&area, HEAD_HEIGHT));
	if (!tray.nr_gpus) {
		draw_notice(area, "No GPU of this host is known.");
		return;
	}

	split_bands(&tray, node, area.width, bands);
	array_for_each(band, bands, tray.nr_bands) {
		draw_band(top, &tray, band, cut_top(&area, band_height(&tray, area.width)));
		cut_top(&area, draw_band_adapters(area, band));
	}
	cut_top(&area, draw_other_adapters(area, bands, tray.nr_bands));
	draw_plots(top, &tray, area);
}

static void tray_click(struct top *top, int item)
{
	struct tray tray;

	measure_tray(&tray, &top->scene);
	if (item >= 0 && item < tray.nr_gpus)
		scene_select(&top->scene, (struct part){ top->scene.at.node, tray.gpus[item] });
}

static void step_host(struct scene *scene, int step)
{
	const struct nvl_domain *domain = scene->domain;

	for (size_t i = 0; i < domain->nr_nodes; i++) {
		if (domain->nodes[i] == scene->at.node && i + step < domain->nr_nodes) {
			scene_select(scene, (struct part){ domain->nodes[i + step] });
			return;
		}
	}
}

static bool tray_key(struct top *top, int key)
{
	int step = key == KEY_UP || key == KEY_LEFT ? -1 : 1;
	struct tray tray;
	int next;

	if (!top->scene.at.node)
		return false;
	measure_tray(&tray, &top->scene);
	switch (key) {
	case KEY_LEFT:
	case KEY_RIGHT:
		tray_click(top, tray.cursor + step);
		return true;
	case KEY_UP:
	case KEY_DOWN:
		next = tray.cursor + step * tray.across;
		if (next >= 0 && next < tray.nr_bands * tray.across)
			tray_click(top, min(next, tray.nr_gpus - 1));
		else
			step_host(&top->scene, step);
		return true;
	case KEY_ENTER:
		if (top->scene.at.dev)
			top_open(top, VIEW_GPU);
		return true;
	default:
		return false;
	}
}

const struct view tray_view = {
	.name = "Tray",
	.hints = (const struct hint[]){ { "Enter", "open", KEY_ENTER },
					{ "Esc", "back", KEY_BACKSPACE },
					{ "h l", "GPU", 'l' },
					{ "j k", "tray", 'j' },
					{ "J K", "scroll", 'J' },
					{ "m", "metric", 'm' },
					{ "Tab", "view", '\t' },
					{} },
	.width = BAND_MAX_CARDS * CARD_WIDTH,
	.height = tray_height,
	.needs_counters = true,
	.parent = VIEW_RACK,
	.draw = tray_draw,
	.key = tray_key,
	.click = tray_click,
};
