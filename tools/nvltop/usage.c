// SPDX-License-Identifier: GPL-2.0
#include "usage.h"

#include <string.h>

void draw_value(struct area cell, const char *text)
{
	bool known = *text && strcmp(text, "-") != 0;

	draw_right(&cell, known ? STYLE_PLAIN : STYLE_DIM, "%s", known ? text : "-");
}

void draw_name_end(struct area *line, enum style style, const char *name)
{
	if (text_width(name) > line->width)
		draw_text(line, STYLE_DIM, "%s", theme_ascii() ? "<" : glyph(GLYPH_ELLIPSIS));
	while (text_width(name) > line->width || (*name & 0xc0) == 0x80)
		name++;
	draw_text(line, style, "%s", name);
}

struct nvl_short_text gigabytes_text(double bytes)
{
	struct nvl_short_text out = {};

	if (bytes > 0 && bytes < 0.05e9)
		nvl_text_set(out.text, "<0.1");
	else if (!isnan(bytes))
		nvl_text_setf(out.text, "%.*f", bytes > 0 && bytes < 99.95e9, bytes / 1e9);
	return out;
}

struct nvl_short_text memory_text(const struct nvl_device *gpu)
{
	struct nvl_short_text out = {};

	if (gpu->memory_used_bytes >= 0 && gpu->memory_total_bytes >= 0)
		nvl_text_setf(out.text, "%.0f/%.0f", (double)gpu->memory_used_bytes / 1e9,
			      (double)gpu->memory_total_bytes / 1e9);
	return out;
}

struct nvl_short_text clock_text(const struct nvl_device *gpu)
{
	return quantity_text(gpu->sm_clock_hertz < 0 ? NAN : (double)gpu->sm_clock_hertz / 1e6,
			     "MHz");
}

void draw_throttling(struct area *line, s64 reasons)
{
	s64 vague = reasons & 1 << NVL_THROTTLE_HW_SLOWDOWN;
	s64 slowdowns = reasons & NVL_THROTTLE_SLOWDOWNS;
	/* A narrow cell shows only one, so heat or a power brake comes before "hw-slowdown". */
	const s64 groups[] = { slowdowns & ~vague, vague, reasons & ~slowdowns };
	const char *gap = "";

	if (reasons <= 0 || reasons == 1 << NVL_THROTTLE_IDLE) {
		draw_text(line, STYLE_DIM, "%s", reasons < 0 ? "-" : reasons ? "idle" : "none");
		return;
	}
	array_for_each(group, groups, ARRAY_SIZE(groups)) {
		if (!*group)
			continue;
		if (*gap && text_width(nvl_throttle_text(*group).text) >= line->width) {
			draw_text(line, STYLE_DIM, "%s", glyph(GLYPH_ELLIPSIS));
			return;
		}
		draw_text(line, *group & slowdowns ? STYLE_WARN : STYLE_PLAIN, "%s%s", gap,
			  nvl_throttle_text(*group).text);
		gap = " ";
	}
}
