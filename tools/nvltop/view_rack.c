// SPDX-License-Identifier: GPL-2.0
/* Every link of a domain, in cells: a row for each tray, or in a small machine for each GPU. */
#include <stdio.h>

#include "canvas.h"
#include "gpu_rows.h"
#include "grid.h"
#include "plot.h"
#include "ruler.h"
#include "table.h"
#include "top.h"

#define TRAY_WIDTH 4
#define MAX_NAME_WIDTH 24
#define RATES_WIDTH 24 /* for both, at least */
#define MIN_PLOT_HEIGHT 5
#define MAX_PLOT_HEIGHT 18
#define MAX_FINDINGS 8

/* A place in the grid. As a target, its three numbers are packed into one. */
struct spot {
	int row;
	int column;
	int link;
};

/* As last drawn. */
static struct grid grid;
static struct spot cursor;
static int first_row, rows_shown;

struct measures {
	int label;
	int cell;
	int pitch; /* rows of the screen to a row of the grid */
};

static int pack(struct spot spot)
{
	return (spot.row * GRID_MAX_COLUMNS + spot.column) * NVL_MAX_PORTS + spot.link;
}

static struct spot unpack(int item)
{
	return (struct spot){ item / NVL_MAX_PORTS / GRID_MAX_COLUMNS,
			      item / NVL_MAX_PORTS % GRID_MAX_COLUMNS, item % NVL_MAX_PORTS };
}

static struct part part_at(struct spot spot)
{
	const struct grid_row *row = &grid.rows[spot.row];
	const struct nvl_device *gpu = row->gpus[spot.column];

	return (struct part){ row->node, gpu, gpu ? nth_nvlink(gpu, spot.link) : NULL };
}

static struct spot locate(struct part at)
{
	struct spot spot = {};

	array_for_each(row, grid.rows, grid.nr_rows) {
		if (row->node == at.node && !row->continued)
			spot.row = (int)(row - grid.rows);
		for (int column = 0; at.dev && column < row->nr_gpus; column++)
			if (row->gpus[column] == at.dev)
				spot = (struct spot){ (int)(row - grid.rows), column };
	}
	for (int link = 0; at.port && nth_nvlink(at.dev, link); link++)
		if (nth_nvlink(at.dev, link) == at.port)
			spot.link = link;
	return spot;
}

static int blocks_width(int cell)
{
	return grid.columns * (grid.cells * cell + 1) - 1;
}

static void label_text(char *text, size_t size, const struct top *top, const struct grid_row *row,
		       bool named)
{
	const char *host = row->node && !row->continued ? row->node->name : "";

	if (grid.listed && top->scene.domain->nr_nodes == 1)
		snprintf(text, size, " %s", row->gpus[0] ? row->gpus[0]->name : "");
	else if (grid.listed)
		snprintf(text, size, " %s %s", row->node->name,
			 row->gpus[0] ? row->gpus[0]->name : "");
	else
		snprintf(text, size, "%3s%s%s",
			 row->continued ? "" :
			 row->tray < 0	? "?" :
					  number_text(row->tray).text,
			 named ? " " : "", named ? host : "");
}

/* What must remain beside the links before their cells grow to @cell columns. */
static int side_width(int cell)
{
	if (grid.listed)
		return cell > 2 ? GPU_ROWS_BARS_WIDTH : GPU_ROWS_FULL_WIDTH;
	return RATES_WIDTH;
}

static struct measures measure(const struct top *top, struct area area)
{
	struct measures m = { .label = TRAY_WIDTH, .cell = 1, .pitch = 1 };
	char text[2 * NVL_TEXT_SIZE + 8];
	int widest = 0;

	array_for_each(row, grid.rows, grid.nr_rows) {
		label_text(text, sizeof(text), top, row, true);
		widest = max(widest, min(text_width(text), MAX_NAME_WIDTH) + 1);
	}
	if (grid.listed || widest + blocks_width(1) < area.width)
		m.label = widest;
	while (m.cell < (grid.listed ? 4 : 2) &&
	       m.label + blocks_width(m.cell + 1) + side_width(m.cell + 1) < area.width)
		m.cell++;
	/* Most GPUs have a process, which takes a third row. */
	if (grid.listed && (int)grid.nr_rows * 3 + MAX_PLOT_HEIGHT < area.height)
		m.pitch = 2;
	return m;
}

static void draw_titles(struct area line, struct measures m)
{
	struct area label = cut_left(&line, m.label), rates;

	draw_text(&label, STYLE_DIM, "%s", grid.listed ? " link" : "tray");
	for (int column = 0; column < grid.columns; column++) {
		struct area block = cut_left(&line, grid.cells * m.cell + 1);

		if (grid.listed)
			draw_ruler(block, &grid, m.cell);
		else
			draw_column_title(block,
					  column == cursor.column ? STYLE_STRONG : STYLE_PLAIN,
					  &grid, column, m.cell);
	}
	cut_top(&line, line.height > 1);
	if (grid.listed)
		gpu_rows_titles(line);
	if (grid.listed || line.width < RATES_WIDTH)
		return;
	rates = cut_left(&line, line.width / 2);
	draw_text(&rates, STYLE_DIM, " TX");
	draw_text(&line, STYLE_DIM, " RX");
}

static void draw_cursor(const struct gauge *gauge, struct part device, struct area block, int width)
{
	int before = cursor.link / grid.links_per_cell;
	struct spot spot = { cursor.row, cursor.column, before * grid.links_per_cell };
	struct part link = gauge_worst(gauge, device, spot.link, grid.links_per_cell);

	cut_left(&block, before * width);
	block = cut_left(&block, width);
	canvas_target(block, pack(spot), true);
	/* A fault matters more than the cursor, so the cursor never covers one. */
	if (link.port && (link_sign(gauge->scene, link) == SIGN_NONE ||
			  gauge_cell(gauge, link).style < STYLE_SELECTED))
		draw_cell(block, (struct look){ glyph(GLYPH_CURSOR), STYLE_STRONG });
}

static void draw_block(const struct gauge *gauge, struct area block, struct spot spot, int width)
{
	struct part device = part_at(spot);

	if (!device.dev) {
		if (!grid.narrowed)
			draw_text(&block, STYLE_BADGE_FAIL, "%-*s", block.width, " GPU missing");
		return;
	}
	draw_cells(block, gauge, device, width, grid.links_per_cell);
	if (spot.row == cursor.row && spot.column == cursor.column)
		draw_cursor(gauge, device, block, width);
	canvas_cell_targets(block, width, pack(spot), grid.links_per_cell);
}

static void draw_row_rates(struct area line, const struct grid_row *row)
{
	struct area tx = cut_left(&line, line.width / 2);
	struct nvl_totals totals;

	nvl_totals_init(&totals);
	array_for_each(gpu, row->gpus, row->nr_gpus)
		if (*gpu)
			nvl_totals_add_device(&totals, *gpu);
	cut_left(&tx, 1);
	cut_left(&line, 1);
	draw_rate(tx, STYLE_TX, totals.tx_bytes_per_sec, totals.capacity_bytes_per_sec);
	draw_rate(cut_left(&line, tx.width), STYLE_RX, totals.rx_bytes_per_sec,
		  totals.capacity_bytes_per_sec);
}

static void draw_empty_row(struct area line, const struct grid_row *row, const struct scene *scene)
{
	const struct nvl_finding *finding = scene_finding(scene, (struct part){ row->node });
	const struct look fill = signs[SIGN_STALE].cell;
	const struct nvl_domain *domain = scene->domain;

	if (row->node && row->node->state == NVL_NODE_LIVE) {
		draw_text(&line, STYLE_DIM, "%s has no GPU", row->node->name);
		return;
	}
	/* The rack declares how many trays it has, and not in which positions. */
	if (!row->node && domain->nr_vacant) {
		draw_text(&line, fill.style,
			  "%s empty or missing: %lld of these %zu should hold a tray ", fill.text,
			  (s64)domain->nr_missing_trays - domain->nr_vacant,
			  domain->nr_missing_trays);
	} else if (!row->node) {
		draw_text(&line, fill.style, "%s missing: no host reports this tray ", fill.text);
	} else {
		draw_text(&line, fill.style, "%s %s", fill.text, row->node->name);
		if (finding && nvl_finding_acknowledged(finding)) {
			draw_look(&line, finding_look(finding));
			draw_acknowledged(&line, finding);
		}
		draw_no_data(&line, (struct part){ row->node });
	}
	draw_repeat(&line, fill.style, fill.text, line.width);
}

/* A BMC or a switch may see the links of a host that is down. */
static bool has_fresh_links(const struct grid_row *row)
{
	array_for_each(gpu, row->gpus, row->nr_gpus)
		if (row->node->state == NVL_NODE_LIVE || (*gpu && nvl_device_reporting(*gpu)))
			return true;
	return false;
}

static void draw_grid_row(const struct top *top, struct area line, int index, struct measures m)
{
	const struct grid_row *row = &grid.rows[index];
	struct area label = cut_left(&line, m.label);
	struct area gap = cut_right(&label, 1);
	struct area blocks = cut_left(&line, blocks_width(m.cell));
	char text[2 * NVL_TEXT_SIZE + 8];
	struct gauge gauge = { &top->scene, top->metric };

	label_text(text, sizeof(text), top, row, m.label > TRAY_WIDTH);
	draw_text(&label, index == cursor.row ? STYLE_SELECTED : STYLE_PLAIN, "%s", text);

	if (!has_fresh_links(row)) {
		if (row->node)
			canvas_target(blocks, pack((struct spot){ index }), index == cursor.row);
		draw_empty_row(blocks, row, &top->scene);
		return;
	}
	if (row->node->state != NVL_NODE_LIVE)
		draw_cell(gap, signs[SIGN_STALE].cell);
	for (int column = 0; column < row->nr_gpus; column++) {
		draw_block(&gauge, cut_left(&blocks, grid.cells * m.cell),
			   (struct spot){ index, column }, m.cell);
		cut_left(&blocks, 1);
	}
	cut_left(&line, 1);
	if (grid.listed)
		gpu_rows_draw(line, part_at((struct spot){ index }));
	else if (line.width >= RATES_WIDTH)
		draw_row_rates(line, row);
}

/* The link under the cursor, in words. */
static void draw_caption(const struct top *top, struct area line)
{
	struct part at = part_at(cursor);
	struct gauge gauge = { &top->scene, top->metric };

	draw_right(&line, STYLE_STRONG, "%s ", metrics[top->metric].name);
	if (grid.links_per_cell > 1)
		draw_right(&line, STYLE_DIM, " %d links/cell: ", grid.links_per_cell);
	else
		draw_right(&line, STYLE_DIM, " cells: ");
	if (!at.node)
		return;
	draw_text(&line, STYLE_STRONG, " %s %s %s %s ", glyph(GLYPH_CURSOR), at.node->name,
		  at.dev ? at.dev->name : "", at.port ? nvl_port_name(at.port).text : "");
	if (draw_no_data(&line, at) || !at.port)
		return;
	draw_look(&line, link_state(&top->scene, at));
	cut_left(&line, 2);
	draw_fact(&line, "", "%s", gauge_text(&gauge, at).text);
	draw_fact(&line, "TX", "%s", nvl_rate_text(at.port->tx_bytes_per_sec).text);
	draw_fact(&line, "RX", "%s", nvl_rate_text(at.port->rx_bytes_per_sec).text);
	draw_fact(&line, "to", "%s", link_far_end(top->scene.domain, at).text);
	draw_fact(&line, "module", "%s", number_text(at.dev->module_id).text);
	draw_fact(&line, "PCI", "%s", at.dev->pci);
}

/* What a taller terminal has room for. */
static void draw_extras(const struct top *top, struct area area)
{
	const struct nvl_health *health = &top->scene.health;
	const struct nvl_domain *domain = top->scene.domain;
	int room = min(area.height - 2 * MIN_PLOT_HEIGHT - 2, MAX_FINDINGS);
	/* The frame already shows the first. */
	int nr_findings = health->nr_findings > 1 ? clamp((int)health->nr_findings, 0, room) : 0;
	struct series series;

	cut_left(&area, 1);
	if (nr_findings) {
		struct area list = cut_bottom(&area, nr_findings + 2);

		draw_heading(&list, "Findings");
		cut_bottom(&area, 1);
		array_for_each(finding, health->findings, nr_findings) {
			struct area line = cut_top(&list, 1);

			draw_finding(&line, finding);
			draw_text(&line, STYLE_DIM, "  %s", finding->action);
		}
	}
	if (area.height < MIN_PLOT_HEIGHT)
		return;
	cut_top(&area, area.height > 2 * MIN_PLOT_HEIGHT);
	trend_of_domain(&top->trend, domain, &series);
	plot_both(area, &series, domain->totals.capacity_bytes_per_sec);
}

static void rack_draw(struct top *top, struct area area)
{
	const struct nvl_domain *domain = top->scene.domain;
	struct area gutter, body;
	struct measures m;
	bool own_ruler;

	grid_free(&grid);
	if (domain)
		grid_build(&grid, domain, area.width - TRAY_WIDTH - 1, top->scene.narrowed);
	if (!domain || !grid.nr_rows) {
		draw_notice(area, domain ? "Fetching the links of this domain." :
					   "The source has no hosts.");
		return;
	}
	gutter = cut_right(&area, 1);
	m = measure(top, area);
	cursor = locate(top->scene.at);

	/* The ruler gets a row of its own only if no tray loses one. */
	own_ruler = !grid.listed && area.height >= (int)grid.nr_rows + 3;
	draw_titles(cut_top(&area, (area.height > 3) + own_ruler), m);
	rows_shown = min((int)grid.nr_rows, area.height - 1);
	first_row = scroll_to(first_row, cursor.row, rows_shown, (int)grid.nr_rows);
	body = cut_top(&area, rows_shown * m.pitch);
	cut_top(&gutter, body.y - gutter.y);
	draw_scrollbar(cut_top(&gutter, body.height), first_row, rows_shown, (int)grid.nr_rows);
	for (int row = first_row; row < first_row + rows_shown; row++) {
		draw_grid_row(top, cut_top(&body, 1), row, m);
		cut_top(&body, m.pitch - 1);
	}
	draw_caption(top, cut_top(&area, 1));
	if (grid.listed && domain->totals.gpus)
		gpu_rows_processes(&area, &top->scene);
	draw_extras(top, area);
}

static void select_spot(struct top *top, struct spot spot)
{
	const struct grid_row *row = &grid.rows[spot.row];

	/* The nearest GPU that is there. */
	for (int distance = 0, column = spot.column; distance < 2 * GRID_MAX_COLUMNS; distance++) {
		column += distance % 2 ? -distance : distance;
		if (column >= 0 && column < row->nr_gpus && row->gpus[column]) {
			spot.column = column;
			break;
		}
	}
	scene_select(&top->scene, part_at(spot));
}

static bool selectable(int index)
{
	const struct grid_row *row = &grid.rows[index];

	array_for_each(gpu, row->gpus, row->nr_gpus)
		if (*gpu)
			return true;
	return row->node && !row->nr_gpus;
}

static void move_down(struct top *top, int rows)
{
	struct spot spot = cursor;
	int step = rows > 0 ? 1 : -1;

	for (int row = cursor.row + step; row >= 0 && row < (int)grid.nr_rows; row += step) {
		if (!selectable(row))
			continue;
		spot.row = row;
		if ((row - cursor.row) * step >= rows * step)
			break;
	}
	select_spot(top, spot);
}

static void move_across(struct top *top, int step)
{
	int end = grid.rows[cursor.row].nr_gpus * grid.links;

	for (int x = cursor.column * grid.links + cursor.link + step; x >= 0 && x < end;
	     x += step) {
		struct spot spot = { cursor.row, x / grid.links, x % grid.links };
		struct part part = part_at(spot);

		if (part.port || (part.dev && !spot.link)) {
			scene_select(&top->scene, part);
			return;
		}
	}
}

static bool rack_key(struct top *top, int key)
{
	int rows = key_rows(key, rows_shown, (int)grid.nr_rows);

	if (!grid.nr_rows)
		return false;
	if (rows)
		move_down(top, rows);
	else if (key == KEY_LEFT || key == KEY_RIGHT)
		move_across(top, key == KEY_LEFT ? -1 : 1);
	else if (key == KEY_ENTER)
		top_open(top, grid.listed && top->scene.at.dev ? VIEW_GPU : VIEW_TRAY);
	else
		return false;
	return true;
}

static void rack_click(struct top *top, int item)
{
	struct spot spot = unpack(item);
	struct gauge gauge = { &top->scene, top->metric };
	struct part part;

	if (item < 0) /* a column's title */
		return;
	part = part_at(spot);
	if (!part.port) {
		select_spot(top, spot);
		return;
	}
	/* Of the links in that cell, the one that it shows. */
	scene_select(&top->scene, gauge_worst(&gauge, part, spot.link, grid.links_per_cell));
}

const struct view rack_view = {
	.name = "Rack",
	.hints = (const struct hint[]){ { "Enter", "open", KEY_ENTER },
					{ "Tab", "view", '\t' },
					{ "0", "jobs", '0' },
					{ "f", "fault", 'f' },
					{ "m", "metric", 'm' },
					{ "/", "find", '/' },
					{ "p", "pause", 'p' },
					{ "arrows", "move" },
					{ "w b", "next GPU", 'w' },
					{ "+ -", "interval", '+' },
					{} },
	.width = 28,
	.parent = VIEW_RACK,
	.draw = rack_draw,
	.key = rack_key,
	.click = rack_click,
};
