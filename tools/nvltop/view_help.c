// SPDX-License-Identifier: GPL-2.0
/* The keys, and a legend of the cells. */
#include "top.h"

#define PAGE_WIDTH 79
#define KEYS_WIDTH 41
#define MAX_WIDTH 110

/* A row without an action is a heading. */
static const struct hint keys[] = {
	{ "Keys" },
	{ "arrows hjkl", "move; or click, or scroll" },
	{ "Enter  Esc", "go in; go back" },
	{ "Tab  1-9  0", "next view; that view; Jobs" },
	{ "w  b", "next GPU; the one before" },
	{ "f", "open the next finding, hint" },
	{ "/  n", "find a part or job; next" },
	{ "m", "change what cells show" },
	{ "s  r", "Jobs, Links: sort; reverse" },
	{ "v", "unfold jobs or victims" },
	{ "a  d", "GPU: all links; Link: by day" },
	{ "p  Space", "pause" },
	{ "+  -", "longer, shorter interval" },
	{ "H J K L", "pan in a small terminal" },
	{ "q", "quit" },
	{ "In a replay" },
	{ "[ ]  { }", "seek by 10 s; by 5 min" },
	{ ", .", "step back, forward" },
	{ "< >", "slower, faster" },
	{ "F", "run to the next fault" },
	{ "t", "Findings: go to its time" },
	{ "In Jobs" },
	{ "h  l", "fold, unfold one job" },
	{ "diff", "from the job's median" },
	{ "*", "even share of an adapter" },
	{ "hint  lags", "advice; never a fault" },
};

static void draw_keys(struct area area)
{
	array_for_each(hint, keys, ARRAY_SIZE(keys)) {
		struct area line;

		if (!hint->action) {
			draw_heading(&area, hint->keys);
			continue;
		}
		line = cut_top(&area, 1);
		draw_text(&line, STYLE_STRONG, "%-12s", hint->keys);
		draw_text(&line, STYLE_PLAIN, "%s", hint->action);
	}
}

static void draw_meaning(struct area *area, struct look cell, const char *meaning)
{
	struct area line = cut_top(area, 1);

	draw_look(&line, cell);
	draw_text(&line, STYLE_PLAIN, "  %s", meaning);
}

static void draw_legend(const struct top *top, struct area area)
{
	struct area line;

	draw_heading(&area, "A cell: a link, or the worse of two");
	draw_metric_legend(&area, top->metric);
	draw_meaning(&area, (struct look){ glyph(GLYPH_ZERO), STYLE_DIM },
		     "up, and the value is zero");
	array_for_each(sign, signs, NR_SIGNS)
		draw_meaning(&area, sign->cell, sign->meaning);
	line = cut_top(&area, 1);
	draw_look(&line, acknowledged_cell);
	draw_text(&line, STYLE_PLAIN, "  acknowledged;  ");
	draw_meaning(&line, (struct look){ glyph(GLYPH_CURSOR), STYLE_STRONG }, "the cursor");
	draw_row(&area, STYLE_PLAIN, "* marks wiring that is inferred.");
	draw_row(&area, STYLE_PLAIN, "- for a number is unknown, never 0.");
	draw_row(&area, STYLE_PLAIN, "Rates are one direction, and decimal.");
	draw_row(&area, STYLE_PLAIN, "m1 is module 1; gpu? names differ.");
	draw_row(&area, STYLE_PLAIN, "Plots: TX up, RX down. %s capacity is", glyph(GLYPH_UP));
	draw_row(&area, STYLE_PLAIN, "off the scale; %s it is the line.", glyph(GLYPH_CAPACITY));
}

static int help_height(const struct top *top, int width)
{
	return max(NR_SIGNS + 12, (int)ARRAY_SIZE(keys));
}

static void help_draw(struct top *top, struct area area)
{
	area = cut_left(&area, MAX_WIDTH);
	cut_left(&area, 1);
	draw_keys(cut_left(&area, max(KEYS_WIDTH - 1, area.width / 2 - 1)));
	cut_left(&area, 1);
	draw_legend(top, area);
}

const struct view help_view = {
	.name = "Help",
	.hints = (const struct hint[]){ { "Esc", "back", KEY_BACKSPACE },
					{ "m", "metric", 'm' },
					{} },
	.width = PAGE_WIDTH,
	.height = help_height,
	.parent = VIEW_RACK,
	.draw = help_draw,
};
