// SPDX-License-Identifier: GPL-2.0
#include "hint_look.h"

#define LABEL_WIDTH 6 /* "hint: " */
#define WRAP_SLACK 8 /* columns of a row that breaking between words may leave empty */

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

static int paragraph_height(const char *text, int width)
{
	int length = text_width(text);

	width -= LABEL_WIDTH;
	return length <= width ? 1 : divide_up(length, max(width - WRAP_SLACK, 1));
}

int hint_causes_height(const struct nvl_hint *hint, int width)
{
	int height = paragraph_height(hint->summary, width);

	array_for_each(cause, hint->causes, hint->nr_causes)
		height += paragraph_height(*cause, width);
	return height;
}

void draw_hint_detail(struct area area, const struct nvl_hint *hint)
{
	draw_heading(&area, nvl_job_title(hint->job, hint->job_label).text);
	draw_hint_causes(&area, hint);
	draw_wrapped(&area, STYLE_DIM, "A hint is not a fault, and does not change the verdict.");
}
