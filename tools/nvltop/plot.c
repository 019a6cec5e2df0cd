// SPDX-License-Identifier: GPL-2.0
#include "plot.h"

#include "look.h"

#define AXIS_WIDTH 10
#define SHORT_AXIS_WIDTH 5 /* "500G " */
#define MIN_ROWS_FOR_ZERO 10 /* from here on, a line always parts TX from RX */
#define UNITS_WIDTH 33 /* "TX peak 41.2 GB/s  mean 30.1 GB/s" */
#define MIN_SCALE 1e3 /* bytes per second */
#define ROOMY_WIDTH 56 /* from here on there is an axis, and the title fits one row */
#define ONE_TITLE_WIDTH 66 /* and from here on, so do a traffic plot's name and capacity */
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

/* @min_axis is the width of the axis where the plot is not roomy. */
static struct plot plot_place(struct area title, struct area area, int min_axis,
			      struct samples samples)
{
	struct plot plot = { title, .roomy = area.width >= ROOMY_WIDTH, .highest = NAN,
			     .peak = NAN };
	int columns;

	plot.axis = cut_left(&area, plot.roomy ? AXIS_WIDTH : min_axis);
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

static struct plot plot_begin(struct area area, struct samples samples)
{
	struct area title = cut_top(&area, 1);

	return plot_place(title, area, 0, samples);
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

/* An arrow points to the present where later samples follow it. */
static void mark_present(const struct plot *plot, int nth, struct area column)
{
	const s64 *age_ms = &plot->shown.age_ms[nth];

	if (nth && age_ms[0] >= 0 && age_ms[-1] < 0)
		draw_text(&column, STYLE_ACCENT, "%s", glyph(GLYPH_DOWN));
}

/* The @nth from the right. Most links have no errors, and a blank could be taken for that. */
static void draw_fault_sample(struct plot *plot, int nth, double share)
{
	struct area column = cut_right(&plot->body, plot->stretch), base;

	draw_column(column, plot->shown.age_ms[nth] < 0 ? STYLE_DIM : STYLE_WARN, share);
	mark_present(plot, nth, column);
	base = cut_bottom(&column, 1);
	if (isnan(share))
		draw_repeat(&base, STYLE_DIM, signs[SIGN_UNKNOWN].cell.text, base.width);
}

/* The next round number above the data, or the capacity if that comes first. */
static double choose_scale(double highest, double capacity)
{
	static const double steps[] = { 1, 1.5, 2, 3, 4, 5, 6, 8, 10 };
	const double *step = steps;
	double decade;

	if (highest == 0 && capacity > 0)
		return capacity;
	/* The trend rounds its rates, which must not push a steady one over a step. */
	highest = fmax(highest * 0.999, MIN_SCALE);
	decade = pow(10, floor(log10(highest)));
	while (*step < 10 && *step * decade < highest)
		step++;
	return capacity >= highest ? fmin(*step * decade, capacity) : *step * decade;
}

/* The next row away from zero. RX hangs from it. */
static struct area cut_outward(struct area *area, enum direction direction)
{
	return direction == TX ? cut_bottom(area, 1) : cut_top(area, 1);
}

static void draw_rate_column(struct area column, enum direction direction, enum style style,
			     double share)
{
	int quarters = steps_filled(share, column.height * THEME_QUARTERS);
	struct area line;

	if (share == 0) {
		line = cut_outward(&column, direction);
		draw_repeat(&line, STYLE_DIM, glyph(GLYPH_ZERO), line.width);
	}
	for (; quarters > 0; quarters -= THEME_QUARTERS) {
		line = cut_outward(&column, direction);
		draw_repeat(&line, style,
			    glyph_quarters(min(quarters, THEME_QUARTERS), direction == RX),
			    line.width);
	}
}

static void draw_capacity_line(struct area body, enum direction direction, double share)
{
	int quarters = steps_filled(share, body.height * THEME_QUARTERS);
	struct area line = cut_outward(&body, direction);

	for (; quarters > THEME_QUARTERS; quarters -= THEME_QUARTERS)
		line = cut_outward(&body, direction);
	draw_repeat(&line, STYLE_PLAIN, glyph_limit(quarters, direction == RX), line.width);
}

static struct nvl_short_text rate_text(double rate, bool brief)
{
	return brief ? count_text(rate) : nvl_rate_text(rate);
}

static void draw_half(struct plot *plot, enum direction direction, double scale, double capacity)
{
	enum style style = direction == TX ? STYLE_TX : STYLE_RX;
	struct area label = direction == TX ? cut_top(&plot->axis, 1) : cut_bottom(&plot->axis, 1);
	bool brief = plot->title.width < UNITS_WIDTH;

	draw_text(&plot->title, style, "%s ", direction == TX ? "TX" : "RX");
	if (isnan(plot->highest)) {
		draw_text(&plot->title, STYLE_DIM, "no rate ");
		return;
	}
	draw_fact(&plot->title, "peak", "%s", rate_text(plot->peak, brief).text);
	draw_fact(&plot->title, "mean", "%s",
		  rate_text(plot->known ? plot->sum / plot->known : NAN, brief).text);
	draw_right(&label, STYLE_DIM, "%s ", rate_text(scale, !plot->roomy).text);
	if (capacity > 0 && capacity <= scale && plot->body.height)
		draw_capacity_line(plot->body, direction, capacity / scale);
	for (int i = 0; i < plot->shown.count; i++) {
		struct area column = cut_right(&plot->body, plot->stretch);

		draw_rate_column(column, direction, plot->shown.age_ms[i] < 0 ? STYLE_DIM : style,
				 plot->shown.values[i] / scale);
		if (direction == TX)
			mark_present(plot, i, column);
	}
}

/* An arrow says that it lies beyond the scale. Otherwise this is the legend of its line. */
static void draw_capacity(struct area *line, double capacity, double scale, bool brief)
{
	if (capacity > 0)
		draw_right(line, STYLE_PLAIN, " %s %s %s",
			   glyph(capacity > scale ? GLYPH_UP : GLYPH_CAPACITY),
			   brief ? "cap" : "capacity", rate_text(capacity, brief).text);
}

/* How far back the plot reaches or, in a replay, how far ahead. */
static void draw_span(struct area *line, const struct plot *plot)
{
	const struct samples *shown = &plot->shown;
	bool ahead = *shown->age_ms < 0;
	s64 span_ms = ahead ? -*shown->age_ms : shown->age_ms[shown->count - 1];

	draw_right(line, STYLE_DIM, "%s%s",
		   ahead       ? " +" :
		   plot->roomy ? " last " :
				 "",
		   nvl_duration_text(span_ms).text);
}

void plot_traffic_up_to(struct area area, const char *name, const struct series *series,
			double capacity, double min_top)
{
	struct samples samples = { series->rates[TX], series->age_ms, series->count,
				   TREND_SAMPLES };
	struct area head = cut_top(&area, area.width < ONE_TITLE_WIDTH);
	struct area top = cut_top(&area, 1), zero, body;
	int half = (area.height - 1 - (area.height > MIN_ROWS_FOR_ZERO)) / 2;
	struct plot tx = plot_place(top, cut_top(&area, half), SHORT_AXIS_WIDTH, samples), rx;
	struct area *first = head.height ? &head : &tx.title;
	double highest, scale;

	/* Both halves have one scale and one height. */
	zero = cut_top(&area, area.height > half + 1);
	samples.values = series->rates[RX];
	body = cut_top(&area, half);
	rx = plot_place(cut_top(&area, 1), body, SHORT_AXIS_WIDTH, samples);
	highest = fmax(tx.highest, rx.highest);
	scale = choose_scale(fmax(highest, min_top), capacity);

	draw_text(first, STYLE_ACCENT, "%s%s", name, *name ? " " : "");
	if (!isnan(highest))
		draw_capacity(first, capacity, scale, area.width < UNITS_WIDTH);
	draw_half(&tx, TX, scale, capacity);
	draw_half(&rx, RX, scale, capacity);
	if (isnan(highest))
		return;
	draw_span(head.height ? &head : &rx.title, &rx);
	if (tx.roomy) {
		draw_repeat(&tx.title, STYLE_DIM, glyph(GLYPH_HORIZONTAL), tx.title.width);
		draw_repeat(&rx.title, STYLE_DIM, glyph(GLYPH_HORIZONTAL), rx.title.width);
	}
	draw_text(&zero, STYLE_DIM, "%*s ", tx.axis.width - 1, "0");
	draw_repeat(&zero, STYLE_DIM, glyph(GLYPH_HORIZONTAL), zero.width);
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
