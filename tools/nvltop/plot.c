// SPDX-License-Identifier: GPL-2.0
#include "plot.h"

#define AXIS_WIDTH 10
#define ROOMY_WIDTH 56 /* from here on there is an axis, and the title fits one row */

/* Capacity, so that height means load; or a tenth, a hundredth... so that light traffic shows. */
static double choose_scale(double peak, double capacity)
{
	double scale = capacity > 0 && isfinite(capacity) ? capacity : 1e15;

	while (peak > 0 && scale / 10 >= peak && scale > 1e3)
		scale /= 10;
	return scale;
}

/* The age stands beside the oldest sample, which is @gap from the axis until the plot has filled. */
static void draw_axis(struct area axis, double scale, s64 span_ms, int gap)
{
	struct area line = cut_top(&axis, 1);

	draw_right(&line, STYLE_DIM, "%s ", nvl_rate_text(scale).text);
	line = cut_bottom(&axis, 1);
	line.width += gap;
	draw_right(&line, STYLE_DIM, "-%s ", nvl_duration_text(span_ms).text);
}

void plot_direction(struct area area, const struct series *series, enum direction direction,
		    double capacity)
{
	enum style style = direction == TX ? STYLE_TX : STYLE_RX;
	const double *rates = series->rates[direction];
	bool roomy = area.width >= ROOMY_WIDTH;
	struct area title = cut_top(&area, 1);
	struct area second = cut_top(&area, !roomy);
	struct area axis = cut_left(&area, roomy ? AXIS_WIDTH : 0);
	int stretch = 1 + (area.width - 1) / TREND_SAMPLES;
	int shown = min(series->count, area.width / stretch), known = 0;
	double peak = NAN, sum = 0, scale;
	s64 span_ms = shown ? series->age_ms[shown - 1] : 0;

	for (int i = 0; i < shown; i++) {
		peak = fmax(peak, rates[i]);
		sum += isnan(rates[i]) ? 0 : rates[i];
		known += !isnan(rates[i]);
	}
	draw_text(&title, style, "%s ", direction == TX ? "TX" : "RX");
	if (!known) {
		draw_text(&title, STYLE_DIM, "no rate");
		return;
	}

	scale = choose_scale(peak, capacity);
	draw_fact(&title, "peak", "%s", nvl_rate_text(peak).text);
	if (roomy) {
		draw_fact(&title, "mean", "%s", nvl_rate_text(sum / known).text);
		draw_repeat(&title, STYLE_DIM, glyph(GLYPH_HORIZONTAL), title.width);
		draw_axis(axis, scale, span_ms, area.width - shown * stretch);
	} else {
		cut_left(&second, 3);
		draw_fact(&second, "mean", "%s", nvl_rate_text(sum / known).text);
		draw_right(&title, STYLE_DIM, "%s", nvl_duration_text(span_ms).text);
		if (scale < capacity)
			draw_right(&second, STYLE_DIM, "zoomed");
	}
	for (int i = 0; i < shown; i++)
		draw_column(cut_right(&area, stretch), style, rates[i] / scale);
}

void plot_both(struct area area, const struct series *series, double capacity)
{
	struct area first;

	if (area.width >= area.height * 6) {
		first = cut_left(&area, area.width / 2 - 1);
		area = cut_right(&area, first.width);
	} else {
		first = cut_top(&area, area.height / 2);
		area = cut_top(&area, first.height);
	}
	plot_direction(first, series, TX, capacity);
	plot_direction(area, series, RX, capacity);
}
