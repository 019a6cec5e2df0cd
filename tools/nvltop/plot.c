// SPDX-License-Identifier: GPL-2.0
#include "plot.h"

#include "look.h"

#define AXIS_WIDTH 10
#define ROOMY_WIDTH 56 /* from here on there is an axis, and the title fits one row */
#define LOWEST_BER_DECADE (-16)
#define HIGHEST_BER_DECADE (-10) /* unless a value is higher */

/* The part of some samples that fits an area. */
struct plot {
	struct area title, axis, body;
	bool roomy;
	struct samples shown;
	int stretch;

	double highest; /* of all that are shown */
	/* What lies ahead in a replay is drawn, but counts in no number. */
	double peak, sum;
	int known;
};

static struct plot plot_begin(struct area area, struct samples samples)
{
	struct plot plot = { .roomy = area.width >= ROOMY_WIDTH, .highest = NAN, .peak = NAN };
	int columns;

	plot.title = cut_top(&area, 1);
	plot.axis = cut_left(&area, plot.roomy ? AXIS_WIDTH : 0);
	plot.body = area;
	plot.stretch = samples.room < TREND_SAMPLES ? max(area.width / samples.room, 1) :
						      1 + (area.width - 1) / samples.room;
	columns = area.width / plot.stretch;
	for (; samples.count > columns && *samples.age_ms < 0; samples.count--) {
		samples.values++;
		samples.age_ms++;
	}
	samples.count = min(samples.count, columns);
	plot.shown = samples;

	for (int i = 0; i < samples.count; i++) {
		plot.highest = fmax(plot.highest, samples.values[i]);
		if (samples.age_ms[i] < 0 || isnan(samples.values[i]))
			continue;
		plot.peak = fmax(plot.peak, samples.values[i]);
		plot.sum += samples.values[i];
		plot.known++;
	}
	return plot;
}

/* The age stands beside the oldest sample, which is far from the axis until the plot has filled. */
static void finish_title(struct plot *plot, const char *top_label)
{
	const struct samples *shown = &plot->shown;
	s64 span_ms = max(shown->age_ms[shown->count - 1], 0LL);
	struct area line;

	if (*shown->age_ms < 0 && plot->title.width > 8)
		draw_right(&plot->title, STYLE_DIM, " +%s",
			   nvl_duration_text(-*shown->age_ms).text);
	else if (!plot->roomy && plot->title.width >= text_width(nvl_duration_text(span_ms).text))
		draw_right(&plot->title, STYLE_DIM, "%s", nvl_duration_text(span_ms).text);
	if (!plot->roomy)
		return;
	draw_repeat(&plot->title, STYLE_DIM, glyph(GLYPH_HORIZONTAL), plot->title.width);
	line = cut_top(&plot->axis, 1);
	draw_right(&line, STYLE_DIM, "%s ", top_label);
	line = cut_bottom(&plot->axis, 1);
	line.width += plot->body.width - shown->count * plot->stretch;
	draw_right(&line, STYLE_DIM, "-%s ", nvl_duration_text(span_ms).text);
}

/* The @nth from the right. An arrow points to the present where later samples follow it. */
static void draw_sample(struct plot *plot, int nth, enum style style, double share)
{
	struct area column = cut_right(&plot->body, plot->stretch);
	const s64 *age_ms = &plot->shown.age_ms[nth];

	draw_column(column, *age_ms < 0 ? STYLE_DIM : style, share);
	if (nth && age_ms[0] >= 0 && age_ms[-1] < 0)
		draw_text(&column, STYLE_ACCENT, "%s", glyph(GLYPH_DOWN));
}

/* Most links have no errors, and a blank could be taken for that. */
static void draw_fault_sample(struct plot *plot, int nth, double share)
{
	struct area base = plot->body;

	draw_sample(plot, nth, STYLE_WARN, share);
	if (!isnan(share))
		return;
	base = cut_right(&base, plot->stretch);
	base = cut_bottom(&base, 1);
	draw_repeat(&base, STYLE_DIM, signs[SIGN_UNKNOWN].cell.text, base.width);
}

/* Capacity, so that height means load; or a tenth, a hundredth... so that light traffic shows. */
static double choose_scale(double peak, double capacity)
{
	double scale = capacity > 0 && isfinite(capacity) ? capacity : 1e15;

	while (peak > 0 && scale / 10 >= peak && scale > 1e3)
		scale /= 10;
	return scale;
}

static void plot_direction(struct area area, const struct series *series, enum direction direction,
			   double capacity)
{
	enum style style = direction == TX ? STYLE_TX : STYLE_RX;
	struct plot plot =
		plot_begin(area, (struct samples){ series->rates[direction], series->age_ms,
						   series->count, TREND_SAMPLES });
	struct area second = cut_top(&plot.body, !plot.roomy);
	double scale = choose_scale(plot.highest, capacity);

	draw_text(&plot.title, style, "%s ", direction == TX ? "TX" : "RX");
	if (isnan(plot.highest)) {
		draw_text(&plot.title, STYLE_DIM, "no rate");
		return;
	}
	draw_fact(&plot.title, "peak", "%s", nvl_rate_text(plot.peak).text);
	cut_left(&second, 3);
	draw_fact(plot.roomy ? &plot.title : &second, "mean", "%s",
		  nvl_rate_text(plot.known ? plot.sum / plot.known : NAN).text);
	if (scale < capacity)
		draw_right(&second, STYLE_DIM, "zoomed");
	finish_title(&plot, nvl_rate_text(scale).text);
	for (int i = 0; i < plot.shown.count; i++)
		draw_sample(&plot, i, style, plot.shown.values[i] / scale);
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

/* False if there is nothing more to draw. */
static bool begin_fault_title(struct plot *plot, const char *name)
{
	draw_text(&plot->title, plot->peak > 0 ? STYLE_WARN : STYLE_STRONG, "%s ", name);
	if (isnan(plot->highest))
		draw_text(&plot->title, STYLE_DIM, "not known");
	return !isnan(plot->highest);
}

void plot_counts(struct area area, const char *name, struct samples samples)
{
	struct plot plot = plot_begin(area, samples);
	double scale = fmax(plot.highest, 1);

	if (!begin_fault_title(&plot, name))
		return;
	draw_fact(&plot.title, "sum", "%s", count_text(plot.known ? plot.sum : NAN).text);
	draw_fact(&plot.title, "peak", "%s", count_text(plot.peak).text);
	finish_title(&plot, count_text(scale).text);
	for (int i = 0; i < plot.shown.count; i++)
		draw_fault_sample(&plot, i, plot.shown.values[i] / scale);
}

/* A BER below the scale is still no zero, and gets the lowest step. */
static double ber_share(double ber, double top)
{
	if (!(ber > 0))
		return ber;
	return fmax((log10(ber) - LOWEST_BER_DECADE) / (top - LOWEST_BER_DECADE), 1e-9);
}

void plot_ber(struct area area, struct samples samples)
{
	struct plot plot = plot_begin(area, samples);
	double top = fmin(fmax(ceil(log10(plot.highest)), HIGHEST_BER_DECADE), 0);

	if (!begin_fault_title(&plot, "BER"))
		return;
	draw_fact(&plot.title, "peak", "%s", ber_text(plot.peak).text);
	draw_fact(&plot.title, "log", "1e%d..1e%.0f", LOWEST_BER_DECADE, top);
	finish_title(&plot, ber_text(pow(10, top)).text);
	for (int i = 0; i < plot.shown.count; i++)
		draw_fault_sample(&plot, i, ber_share(plot.shown.values[i], top));
}
