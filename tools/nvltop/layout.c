// SPDX-License-Identifier: GPL-2.0
#include "layout.h"

struct area cut_top(struct area *area, int height)
{
	struct area strip = *area;

	strip.height = clamp(height, 0, area->height);
	area->y += strip.height;
	area->height -= strip.height;
	return strip;
}

struct area cut_bottom(struct area *area, int height)
{
	struct area strip = *area;

	strip.height = clamp(height, 0, area->height);
	area->height -= strip.height;
	strip.y += area->height;
	return strip;
}

struct area cut_left(struct area *area, int width)
{
	struct area strip = *area;

	strip.width = clamp(width, 0, area->width);
	area->x += strip.width;
	area->width -= strip.width;
	return strip;
}

struct area cut_right(struct area *area, int width)
{
	struct area strip = *area;

	strip.width = clamp(width, 0, area->width);
	area->width -= strip.width;
	strip.x += area->width;
	return strip;
}

bool area_contains(struct area area, int x, int y)
{
	return x >= area.x && x < area.x + area.width && y >= area.y && y < area.y + area.height;
}

int scroll_to(int first, int cursor, int shown, int count)
{
	first = clamp(first, cursor - shown + 1, cursor);
	return clamp(first, 0, count - shown);
}
