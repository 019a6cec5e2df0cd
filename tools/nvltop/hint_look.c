// SPDX-License-Identifier: GPL-2.0
#include "hint_look.h"

#define LABEL_WIDTH 6 /* "hint: " */

void draw_hint(struct area *line, const struct nvl_hint *hint)
{
	draw_text(line, STYLE_ACCENT, HINT_WORD ": ");
	draw_text(line, STYLE_PLAIN, "%s", nvl_hint_text(hint).text);
}

static void draw_paragraph(struct area *area, const char *label, enum style style, const char *text)
{
	struct area rest = *area;

	draw_text(&rest, STYLE_ACCENT, "%-*s", LABEL_WIDTH, label);
	draw_wrapped(&rest, style, text);
	cut_top(area, rest.y - area->y);
}

void draw_hint_causes(struct area *area, const struct nvl_hint *hint)
{
	draw_paragraph(area, HINT_WORD ":", STYLE_STRONG, hint->summary);
	array_for_each(cause, hint->causes, hint->nr_causes)
		draw_paragraph(area, cause == hint->causes ? "why:" : "", STYLE_PLAIN, *cause);
}

int hint_causes_height(const struct nvl_hint *hint, int width)
{
	int height = wrapped_height(hint->summary, width - LABEL_WIDTH);

	array_for_each(cause, hint->causes, hint->nr_causes)
		height += wrapped_height(*cause, width - LABEL_WIDTH);
	return height;
}

void draw_hint_detail(struct area area, const struct nvl_hint *hint)
{
	draw_heading(&area, nvl_job_title(hint->job, hint->job_label).text);
	draw_hint_causes(&area, hint);
	draw_wrapped(&area, STYLE_DIM, "A hint is not a fault, and does not change the verdict.");
}
