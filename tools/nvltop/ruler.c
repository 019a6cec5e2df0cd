// SPDX-License-Identifier: GPL-2.0
#include "ruler.h"

#include <string.h>

#include "metric.h"

#define NUMBER_WIDTH 3 /* two digits and a gap */
#define FIRST_TITLE_X 5 /* leaves a gap after "tray" */

/* Names follow each host's PCI order, so they may differ down a column. Then none is given. */
static const char *column_name(const struct grid *grid, int column)
{
	const char *name = NULL;

	array_for_each(row, grid->rows, grid->nr_rows) {
		const struct nvl_device *gpu = column < row->nr_gpus ? row->gpus[column] : NULL;

		if (gpu && name && strcmp(gpu->name, name) != 0)
			return "gpu?";
		if (gpu)
			name = gpu->name;
	}
	return name ?: "gpu?";
}

/* The number of the link in the @nth place of each GPU, or NVL_UNKNOWN unless they agree. */
static s64 link_number(const struct grid *grid, int nth)
{
	s64 number = NVL_UNKNOWN;

	array_for_each(row, grid->rows, grid->nr_rows) {
		array_for_each(gpu, row->gpus, row->nr_gpus) {
			const struct nvl_port *port = *gpu ? nth_nvlink(*gpu, nth) : NULL;

			if (port && number >= 0 && port->index != number)
				return NVL_UNKNOWN;
			if (port)
				number = port->index;
		}
	}
	return number;
}

/* The first @covered columns are left alone. */
static void draw_numbers(struct area line, const struct grid *grid, int cell_width, int covered)
{
	int stride = divide_up(NUMBER_WIDTH, cell_width);

	for (int cell = 0; cell < grid->cells; cell += stride) {
		struct area part = cut_left(&line, min(stride, grid->cells - cell) * cell_width);
		struct nvl_short_text number;

		if (cell * cell_width < covered)
			continue;
		number = number_text(link_number(grid, cell * grid->links_per_cell));
		if (text_width(number.text) <= part.width)
			draw_text(&part, STYLE_DIM, "%s", number.text);
	}
}

void draw_ruler(struct area line, const struct grid *grid, int cell_width)
{
	draw_numbers(line, grid, cell_width, 0);
}

void draw_column_title(struct area block, enum style style, const struct grid *grid, int column,
		       int cell_width)
{
	struct area line = cut_top(&block, 1), title = line;

	if (grid->narrowed && !array_find(row, grid->rows, grid->nr_rows, row->gpus[column]))
		return;
	cut_left(&title, !column && block.x < FIRST_TITLE_X);
	draw_text(&title, style, "%s", column_name(grid, column));
	if (grid->by_module)
		draw_text(&title, style, " %s%d", block.height ? "module " : "m", column + 1);
	if (block.height)
		draw_ruler(block, grid, cell_width);
	else
		draw_numbers(line, grid, cell_width, title.x - line.x + 1);
}
