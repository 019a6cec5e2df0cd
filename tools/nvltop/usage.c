// SPDX-License-Identifier: GPL-2.0
#include "usage.h"

#include <string.h>

#include "model/names.h"

void draw_value(struct area cell, const char *text)
{
	bool known = *text && strcmp(text, "-") != 0;

	draw_right(&cell, known ? STYLE_PLAIN : STYLE_DIM, "%s", known ? text : "-");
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

static void draw_reasons(struct area *line, enum style style, s64 reasons)
{
	/* The later reasons are the more specific: "hw-thermal" says why there is "hw-slowdown". */
	for (int bit = NVL_THROTTLE_OTHER; bit >= 0; bit--) {
		if (reasons & 1 << bit) {
			draw_text(line, style, "%s", nvl_name(&nvl_throttle_reasons, bit));
			cut_left(line, 1);
		}
	}
}

void draw_throttling(struct area *line, s64 reasons)
{
	if (reasons <= 0) {
		draw_text(line, STYLE_DIM, reasons ? "-" : "none");
		return;
	}
	draw_reasons(line, STYLE_WARN, reasons & NVL_THROTTLE_SLOWDOWNS);
	draw_reasons(line, reasons == 1 << NVL_THROTTLE_IDLE ? STYLE_DIM : STYLE_PLAIN,
		     reasons & ~NVL_THROTTLE_SLOWDOWNS);
}
