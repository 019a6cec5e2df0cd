// SPDX-License-Identifier: GPL-2.0
#include "load.h"

#define RATE_WIDTH 9 /* "41.2 GB/s" */
#define BARE_RATE_WIDTH 4
#define MIN_BAR_WIDTH 4
#define LIGHT_LOAD 0.245 /* what rounds to less than 25% */
#define LEGEND_PITCH 5

/* The percentage at which each height begins, and then its brighter shade. */
static const int step_percent[THEME_LOAD_STEPS] = {
	0, 1, 2, 3, 5, 7, 10, 13, 25, 37, 50, 62, 75, 90,
};

static struct look step_look(int step)
{
	return (struct look){ glyph_level(step / THEME_SHADES), STYLE_LOAD + step };
}

struct look load_look(double share)
{
	int step = THEME_LOAD_STEPS - 1;

	if (!(share >= 0))
		return signs[SIGN_NO_VALUE].cell;
	if (share == 0)
		return (struct look){ glyph(GLYPH_ZERO), STYLE_DIM };
	/* Rounded as the percentage beside it is. */
	while (rint(share * 100) < step_percent[step])
		step--;
	return step_look(step);
}

void draw_load_bar(struct area line, enum style style, double share)
{
	struct look look = { glyph(GLYPH_BAR), style };

	if (isnan(share))
		return;
	if (share < LIGHT_LOAD)
		look = load_look(share);
	draw_repeat(&line, look.style, look.text, steps_filled(share, line.width));
	draw_repeat(&line, STYLE_DIM, glyph(GLYPH_ZERO), line.width);
}

void draw_rate(struct area line, enum style style, double rate, double capacity)
{
	bool bare = line.width < RATE_WIDTH + MIN_BAR_WIDTH && line.width > RATE_WIDTH;
	struct area number = cut_left(&line, bare ? BARE_RATE_WIDTH : RATE_WIDTH);

	if (isnan(rate))
		draw_right(&number, STYLE_DIM, "-");
	else if (bare)
		draw_right(&number, STYLE_PLAIN, "%.*f", rate > 0 && rate < 99.95e9, rate / 1e9);
	else
		draw_right(&number, STYLE_PLAIN, "%s", nvl_rate_text(rate).text);
	cut_left(&line, 1);
	draw_load_bar(line, style, rate / capacity);
}

static double busier_rate(const struct series *series, int nth)
{
	return fmax(series->rates[TX][nth], series->rates[RX][nth]);
}

void draw_sparkline(struct area line, const struct series *series, double capacity)
{
	int first = 0, end;

	while (first < series->count && series->age_ms[first] < 0)
		first++;
	end = min(series->count, first + line.width);
	if (!(capacity > 0)) {
		capacity = 1;
		for (int i = first; i < end; i++)
			capacity = fmax(capacity, busier_rate(series, i));
	}
	for (int i = first; i < end; i++) {
		struct area cell = cut_right(&line, 1);

		if (!isnan(busier_rate(series, i)))
			draw_look(&cell, load_look(busier_rate(series, i) / capacity));
	}
}

void draw_load_legend(struct area *area)
{
	struct area cells = cut_top(area, 1), numbers = cut_top(area, 1);

	for (int step = 0; step < THEME_LOAD_STEPS; step += THEME_SHADES) {
		struct area cell = cut_left(&cells, LEGEND_PITCH);
		struct area number = cut_left(&numbers, LEGEND_PITCH);

		for (int shade = 0; shade < THEME_SHADES; shade++)
			draw_look(&cell, step_look(step + shade));
		draw_text(&number, STYLE_PLAIN, "%s%d%%", step ? "" : ">", step_percent[step]);
	}
}
