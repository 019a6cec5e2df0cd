// SPDX-License-Identifier: GPL-2.0
#include "canvas.h"

#include <stdlib.h>

#include "draw.h"

static struct area page; /* all of the pad */
static struct area port; /* where it shows, on stdscr */
static struct area gutter; /* beside that, for a scroll bar */
static int left, top; /* of the visible part */

static struct area cursor, revealed;
static struct target *targets;
static size_t nr_targets;

void canvas_reset(void)
{
	free(targets);
	targets = NULL;
	nr_targets = 0;
}

struct area canvas_begin(struct area window, int width, int height)
{
	struct area rest = window;

	/* A page that just fits loses its edge under the scroll bar, and need not pan sideways. */
	gutter = cut_right(&rest, height > window.height && window.width > 1);
	if (width != window.width)
		window = rest;
	width = max(width, window.width);
	height = max(height, window.height);

	if (!page.win || width != page.width || height != page.height) {
		if (page.win)
			delwin(page.win);
		page = (struct area){ newpad(height, width), 0, 0, width, height };
	}
	if (window.width != port.width || window.height != port.height)
		revealed = (struct area){};
	port = window;
	cursor = (struct area){};
	werase(page.win);
	return page;
}

static void reveal_cursor(void)
{
	if (!cursor.win || (revealed.win && cursor.x == revealed.x && cursor.y == revealed.y))
		return;
	revealed = cursor;
	/* Its far corner, then its near one, which wins if both do not fit. */
	left = scroll_to(left, cursor.x + cursor.width - 1, port.width, page.width);
	left = scroll_to(left, cursor.x, port.width, page.width);
	top = scroll_to(top, cursor.y + cursor.height - 1, port.height, page.height);
	top = scroll_to(top, cursor.y, port.height, page.height);
}

void canvas_end(void)
{
	reveal_cursor();
	canvas_pan(0, 0);
	if (port.width > 0 && port.height > 0)
		copywin(page.win, stdscr, top, left, port.y, port.x, port.y + port.height - 1,
			port.x + port.width - 1, false);
	draw_scrollbar(gutter, top, port.height, page.height);
}

void canvas_target(struct area area, int item, bool current)
{
	*array_add(targets, nr_targets) = (struct target){ area, item, current };
	if (current)
		cursor = area;
}

void canvas_cell_targets(struct area area, int cell_width, int item, int step)
{
	*array_add(targets, nr_targets) = (struct target){ area, item, false, cell_width, step };
}

bool canvas_hit(int screen_x, int screen_y, struct target *hit)
{
	bool on_page = area_contains(port, screen_x, screen_y);
	int x = on_page ? screen_x - port.x + left : screen_x;
	int y = on_page ? screen_y - port.y + top : screen_y;

	array_for_each(target, targets, nr_targets) {
		if ((target->area.win == page.win) != on_page || !area_contains(target->area, x, y))
			continue;
		*hit = *target;
		if (target->cell_width)
			hit->item += (x - target->area.x) / target->cell_width * target->step;
		return true;
	}
	return false;
}

void canvas_pan(int columns, int rows)
{
	left = clamp(left + columns, 0, page.width - port.width);
	top = clamp(top + rows, 0, page.height - port.height);
}

void canvas_rewind(void)
{
	left = 0;
	top = 0;
	revealed = (struct area){};
}

int canvas_rows(void)
{
	return port.height;
}
