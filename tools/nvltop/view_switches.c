// SPDX-License-Identifier: GPL-2.0
/* Load and faults by switch chip, added up from the GPUs' ends of the links. */
#include <stdlib.h>
#include <string.h>

#include "model/wiring.h"
#include "table.h"
#include "top.h"

#define STATE_WIDTH 9

enum {
	NAME,
	LINKS,
	SENT,
	RECEIVED,
	ERRORS,
	FAULTS,
	CELLS
};

static const struct column columns[] = {
	[NAME] = { "switch", 11 },
	[LINKS] = { "links up ", 9, 0, true },
	[SENT] = { "from GPUs", 16, 1 },
	[RECEIVED] = { "to GPUs", 16, 1 },
	[ERRORS] = { "errors", 6, 0, true },
	[FAULTS] = { "faults", 15, 1 },
	[CELLS] = { "its link to each GPU", 72, 0, false, 160 },
};

struct chip {
	char name[NVL_TEXT_SIZE]; /* "" for the links whose switch is unknown */
	bool inferred;
	struct part *links;
	size_t nr_links;
	bool far_side; /* the links are the switch's own ports, not the GPUs' */
};

struct sums {
	int by_sign[NR_SIGNS + 1];
	int up;
	double tx, rx, capacity, errors;
	struct part worst;
};

static struct table table = TABLE(columns);
static struct chip *chips;
static size_t nr_chips;
static bool arrived;

static struct chip *find_chip(const char *name)
{
	array_for_each(chip, chips, nr_chips)
		if (!strcmp(chip->name, name))
			return chip;
	return NULL;
}

static void add_link(const char *name, struct part link, bool inferred)
{
	struct chip *chip = find_chip(name);

	if (!chip) {
		chip = array_add(chips, nr_chips);
		nvl_text_set(chip->name, name);
		chip->far_side = link.dev->type == NVL_DEVICE_TYPE_SWITCH;
	}
	chip->inferred |= inferred;
	*array_add(chip->links, chip->nr_links) = link;
}

static void gather_device(const struct nvl_domain *domain, const struct nvl_node *node,
			  const struct nvl_device *dev)
{
	struct nvl_peer end;

	nvl_for_each_port(port, dev) {
		struct part link = { node, dev, port };

		if (dev->type == NVL_DEVICE_TYPE_SWITCH) {
			nvl_text_setf(end.name, "%s %s", node->name, dev->name);
			add_link(end.name, link, false);
		} else if (nvl_wiring_switch(domain, dev, port, &end)) {
			add_link(end.name, link, end.inferred);
		} else if (port->peer.type == NVL_DEVICE_TYPE_SWITCH) {
			add_link("", link, false);
		}
	}
}

/* The GPUs come in the Rack view's order. */
static void gather_node(const struct nvl_domain *domain, const struct nvl_node *node)
{
	const struct nvl_device *gpus[NVL_MAX_DEVICES];
	size_t nr_gpus = host_gpus(node, gpus);

	array_for_each(gpu, gpus, nr_gpus)
		gather_device(domain, node, *gpu);
	nvl_for_each_device(dev, node) {
		const struct chip *listed = find_chip(dev->name);

		/* Hosts come before switch trays, so a switch that GPUs name has its row by now. */
		if (dev->type == NVL_DEVICE_TYPE_SWITCH && (!listed || listed->inferred))
			gather_device(domain, node, dev);
	}
}

static int compare_chips(const void *a, const void *b)
{
	return strverscmp(((const struct chip *)a)->name, ((const struct chip *)b)->name);
}

static void gather(const struct nvl_domain *domain)
{
	array_for_each(chip, chips, nr_chips)
		free(chip->links);
	free(chips);
	chips = NULL;
	nr_chips = 0;
	if (domain)
		array_for_each(node, domain->nodes, domain->nr_nodes)
			gather_node(domain, *node);
	if (chips)
		qsort(chips, nr_chips, sizeof(*chips), compare_chips);
}

static void accumulate(double *sum, double value)
{
	if (!isnan(value))
		*sum = value + (isnan(*sum) ? 0 : *sum);
}

static struct sums add_up(const struct scene *scene, const struct chip *chip)
{
	struct sums sums = { .tx = NAN,
			     .rx = NAN,
			     .capacity = NAN,
			     .errors = NAN,
			     .worst = chip->links[0] };

	array_for_each(link, chip->links, chip->nr_links) {
		const struct nvl_port *port = link->port;
		enum sign sign = link_sign(scene, *link);

		sums.by_sign[sign]++;
		if (sign < link_sign(scene, sums.worst))
			sums.worst = *link;
		sums.up += nvl_device_reporting(link->dev) && nvl_port_working(port);
		accumulate(chip->far_side ? &sums.rx : &sums.tx, port->tx_bytes_per_sec);
		accumulate(chip->far_side ? &sums.tx : &sums.rx, port->rx_bytes_per_sec);
		accumulate(&sums.errors, link_errors(*link));
		if (!isnan(port->tx_bytes_per_sec))
			accumulate(&sums.capacity, port->capacity_bytes_per_sec);
	}
	return sums;
}

static void draw_faults(const struct sums *sums, struct area line)
{
	for (int sign = 0; sign <= LAST_FAULT_SIGN; sign++) {
		if (!sums->by_sign[sign])
			continue;
		draw_text(&line, signs[sign].cell.style, "%d %s", sums->by_sign[sign],
			  sign == SIGN_FAULTY ? "suspect" : signs[sign].word);
		cut_left(&line, 1);
	}
}

static void draw_chip(const struct top *top, const struct chip *chip, struct area *cells)
{
	struct sums sums = add_up(&top->scene, chip);
	int due = (int)chip->nr_links - sums.by_sign[SIGN_UNUSED];
	struct gauge gauge = { &top->scene, top->metric };

	/* A switch tray's own name for its chip is long, and may take the next column's margin. */
	if (chip->far_side)
		cells[NAME].width += cut_left(&cells[LINKS], 2).width;
	draw_text(&cells[NAME], STYLE_PLAIN, "%s%s", *chip->name ? chip->name : "all",
		  chip->inferred ? "*" : "");
	draw_right(&cells[LINKS], sums.up < due ? STYLE_FAIL : STYLE_PLAIN, "%d/%d ", sums.up, due);
	draw_rate(cells[SENT], STYLE_TX, sums.tx, sums.capacity);
	draw_rate(cells[RECEIVED], STYLE_RX, sums.rx, sums.capacity);
	draw_errors(cells[ERRORS], sums.errors);
	draw_faults(&sums, cells[FAULTS]);
	array_for_each(link, chip->links, chip->nr_links) {
		if (cells[CELLS].width <= 0)
			break;
		draw_cell(cut_left(&cells[CELLS], 1), gauge_cell(&gauge, *link));
	}
}

/* What a taller terminal has room for: the links behind the selected switch's faults. */
static void draw_troubled_links(const struct scene *scene, const struct chip *chip,
				struct area area)
{
	bool titled = false;

	cut_top(&area, 1);
	cut_left(&area, 1);
	for (enum sign sign = 0; sign <= LAST_FAULT_SIGN && area.height > !titled; sign++) {
		array_for_each(link, chip->links, chip->nr_links) {
			const struct nvl_finding *finding = scene_fault(scene, *link);
			struct area line, state;

			if (link_sign(scene, *link) != sign)
				continue;
			if (!titled)
				draw_heading(&area, *chip->name ? chip->name : "all");
			titled = true;
			line = cut_top(&area, 1);
			state = cut_left(&line, STATE_WIDTH);
			draw_look(&state, link_state(scene, *link));
			draw_text(&line, STYLE_STRONG, "%s %s %s  ", link->node->name,
				  link->dev->name, nvl_port_name(link->port).text);
			draw_text(&line, STYLE_PLAIN, "%s", finding ? finding->summary : "");
		}
	}
}

static const char *footnote(void)
{
	array_for_each(chip, chips, nr_chips) {
		if (chip->inferred)
			return "* inferred: link N of every GPU is taken to reach switch N";
		if (!*chip->name)
			return "These GPUs do not say which switch a link reaches.";
	}
	return "";
}

static void switches_draw(struct top *top, struct area area)
{
	struct area cells[ARRAY_SIZE(columns)], note;

	gather(top->scene.domain);
	if (!nr_chips) {
		draw_notice(area, "No link in this domain is known to reach a switch.");
		return;
	}
	array_for_each(chip, chips, arrived ? nr_chips : 0)
		array_for_each(link, chip->links, chip->nr_links)
			if (link->port == top->scene.at.port)
				table.cursor = (int)(chip - chips);
	arrived = false;

	note = area;
	area = cut_top(&note, clamp((int)nr_chips + 1, 2, area.height - 1));
	table_for_each_row(row, cells, &table, area, (int)nr_chips)
		draw_chip(top, &chips[row], cells);
	cut_top(&note, note.height > 1);
	draw_row(&note, STYLE_DIM, " %s", footnote());
	draw_troubled_links(&top->scene, &chips[table.cursor], note);
}

static void switches_enter(struct top *top)
{
	arrived = true;
}

static void switches_click(struct top *top, int item)
{
	if (item >= 0)
		table.cursor = item;
}

static bool switches_key(struct top *top, int key)
{
	if (key != KEY_ENTER || !nr_chips)
		return table_key(&table, key);
	top_open_part(top, add_up(&top->scene, &chips[table.cursor]).worst);
	return true;
}

const struct view switches_view = {
	.name = "Switches",
	.hints = (const struct hint[]){ { "Enter", "its worst link", KEY_ENTER },
					{ "Esc", "back", KEY_BACKSPACE },
					{ "p", "pause", 'p' },
					{ "Tab", "view", '\t' },
					{} },
	.width = 80,
	.parent = VIEW_RACK,
	.enter = switches_enter,
	.draw = switches_draw,
	.key = switches_key,
	.click = switches_click,
};
