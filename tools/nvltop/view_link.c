// SPDX-License-Identifier: GPL-2.0
/* One link: its history, every counter, its signal quality and its events. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "days.h"
#include "events.h"
#include "journals.h"
#include "plot.h"
#include "top.h"

#define PAGE_WIDTH 79
#define HEAD_HEIGHT 2
#define FINDING_HEIGHT 4
#define MIN_PLOT_HEIGHT 5
#define MAX_PLOT_HEIGHT 12
#define PLOT_ROWS 2 /* errors and BER; traffic stands beside both */
#define HISTOGRAM_HEIGHT 4
#define SIGNAL_HEIGHT (HISTOGRAM_HEIGHT + 5)
#define NR_FEC_BINS (NVLFABRIC_A_COUNTER_FEC_BIN15 - NVLFABRIC_A_COUNTER_FEC_BIN0 + 1)
#define WIDE_TOTAL_WIDTH 22
#define GROWTH_WIDTH 9
#define MIN_SECONDS 0.5 /* for a rate: ages of one sample differ a little from read to read */
#define MAX_EVENTS ((size_t)6)
#define THREE_COLUMNS 150

/* History keeps only the growth of errors. Other counters grow from when they were first shown. */
static struct {
	char link[2 * NVL_TEXT_SIZE + 64];
	double sampled;
	struct nvl_counters counters;
} baseline;

static bool by_day; /* the plots show past days, and not the last samples */

/* In seconds, on the clock of the host that sampled if the source gives it. */
static double sample_time(const struct scene *scene)
{
	const struct nvl_device *dev = scene->at.dev;

	if (dev->sample_ns >= 0)
		return (double)dev->sample_ns / NSEC_PER_SEC;
	return dev->age_ms < 0 ? NAN : (double)(scene->snap->clock_ms - dev->age_ms) / MSEC_PER_SEC;
}

static void keep_baseline(const struct scene *scene)
{
	struct part at = scene->at;
	char link[sizeof(baseline.link)];

	nvl_text_setf(link, "%s %s %s %lld", at.node->name, at.dev->name,
		      nvl_port_name(at.port).text, at.dev->epoch);
	if (!strcmp(link, baseline.link) && baseline.counters.present &&
	    baseline.sampled <= sample_time(scene))
		return;
	nvl_text_set(baseline.link, link);
	baseline.sampled = sample_time(scene);
	baseline.counters = *at.port->counters;
}

static double growth_per_sec(const struct scene *scene, unsigned int id)
{
	const struct nvl_device *dev = scene->at.dev;
	u64 now = scene->at.port->counters->values[id], then = baseline.counters.values[id];
	double seconds = sample_time(scene) - baseline.sampled;

	if (!nvl_device_reporting(dev) || !nvl_counter_known(&baseline.counters, id) ||
	    now < then || seconds < MIN_SECONDS)
		return NAN;
	return (double)(now - then) / seconds;
}

static bool is_fec_bin(unsigned int id)
{
	return id >= NVLFABRIC_A_COUNTER_FEC_BIN0 && id <= NVLFABRIC_A_COUNTER_FEC_BIN15;
}

static void draw_counter(const struct scene *scene, const struct nvl_counter_info *info,
			 struct area line)
{
	const struct nvl_port *port = scene->at.port;
	const struct nvl_counters *recent = port->recent.growth;
	u64 total = port->counters->values[info->id];
	bool error = info->class == NVL_COUNTER_ERROR;
	bool wide = line.width >= WIDE_TOTAL_WIDTH + GROWTH_WIDTH + 23;
	struct area growth = cut_right(&line, GROWTH_WIDTH);
	enum style style = error && !total ? STYLE_DIM : STYLE_PLAIN;
	double rate = growth_per_sec(scene, info->id);

	if (error && nvl_counter_known(recent, info->id))
		draw_errors(growth, (double)recent->values[info->id]);
	else if (error)
		draw_errors(growth, isnan(link_errors(scene->at)) ? NAN : 0);
	else
		draw_right(&growth, STYLE_DIM, "%s%s", count_text(rate).text,
			   isnan(rate) ? "" : "/s");
	if (wide || total < 10000000)
		draw_right(&line, style, " %llu", total);
	else
		draw_right(&line, style, " %s", count_text((double)total).text);
	draw_text(&line, style, "%s", info->name);
}

/* Errors that grew, then those that ever counted, then traffic and the rest. */
static int counter_rank(const struct nvl_port *port, const struct nvl_counter_info *info)
{
	if (info->class != NVL_COUNTER_ERROR)
		return info->class == NVL_COUNTER_TRAFFIC ? 2 : 4;
	if (nvl_counter_known(port->recent.growth, info->id))
		return 0;
	return port->counters->values[info->id] ? 1 : 3;
}

static void draw_counters_title(struct area *area)
{
	struct area line = cut_top(area, 1);

	draw_right(&line, STYLE_DIM, "%*s", GROWTH_WIDTH, "growth");
	draw_right(&line, STYLE_DIM, " total");
	draw_heading(&line, "Counters");
}

static void draw_counters(const struct scene *scene, struct area area, struct area bins)
{
	const struct nvl_port *port = scene->at.port;

	draw_counters_title(&area);
	if (!port->counters->present)
		draw_row(&area, STYLE_DIM, "none in this sample");
	if (bins.width && nvl_counter_known(port->counters, NVLFABRIC_A_COUNTER_FEC_BIN0))
		draw_counters_title(&bins);
	for (int rank = 0; rank <= 4; rank++)
		nvl_for_each_counter(info)
			if (nvl_counter_known(port->counters, info->id) &&
			    counter_rank(port, info) == rank)
				draw_counter(scene, info,
					     cut_top(bins.width && is_fec_bin(info->id) ? &bins :
											  &area,
						     1));
}

/* On a logarithmic scale: bin 0 outnumbers the bins that matter by ten orders of magnitude. */
static void draw_histogram(const struct nvl_counters *counters, struct area area)
{
	const u64 *bins = &counters->values[NVLFABRIC_A_COUNTER_FEC_BIN0];
	struct area labels = cut_bottom(&area, 1);
	int width = clamp(area.width / NR_FEC_BINS, 1, 4);
	double highest = 10;

	for (int bin = 0; bin < NR_FEC_BINS; bin++)
		highest = fmax(highest, (double)bins[bin]);
	for (int bin = 0; bin < NR_FEC_BINS; bin++) {
		struct area column = cut_left(&area, width), label = cut_left(&labels, width);

		if (width > 2 || bin < 10 || bin % 2)
			draw_text(&label, STYLE_DIM, "%d", bin);
		cut_right(&column, width > 1);
		if (nvl_counter_known(counters, NVLFABRIC_A_COUNTER_FEC_BIN0 + bin))
			draw_column(column, STYLE_RX, log1p((double)bins[bin]) / log1p(highest));
	}
}

static void draw_signal(struct part link, struct area *area)
{
	const struct nvl_port *port = link.port;
	struct area line;

	draw_heading(area, nvl_device_reporting(link.dev) ? "Bit error rate" :
							    "Last known bit error rate");
	line = cut_top(area, 1);
	draw_fact(&line, "effective", "%s", ber_text(port->effective_ber).text);
	draw_fact(&line, "symbol", "%s", ber_text(port->symbol_ber).text);
	if (line.width < 11)
		line = cut_top(area, 1);
	draw_fact(&line, "raw", "%s", ber_text(port->raw_ber).text);

	draw_heading(area, "FEC: blocks by symbols fixed, log");
	if (nvl_counter_known(port->counters, NVLFABRIC_A_COUNTER_FEC_BIN0))
		draw_histogram(port->counters, cut_top(area, HISTOGRAM_HEIGHT + 1));
	else
		draw_row(area, STYLE_DIM, "not reported");
}

static void draw_events(const struct scene *scene, struct area *area)
{
	size_t count;
	struct host_event *events = events_gather(scene, scene->at, &count);

	draw_heading(area, count > MAX_EVENTS ? "Latest events; Findings has all" : "Events");
	if (!count)
		draw_row(area, STYLE_DIM, "none");
	array_for_each(entry, events, min(count, MAX_EVENTS)) {
		struct area line = cut_top(area, 1);

		draw_text(&line, STYLE_DIM, "%s ago ", nvl_duration_text(event_age_ms(entry)).text);
		draw_event(&line, entry->event);
	}
	free(events);
}

static void draw_head(const struct scene *scene, struct area area)
{
	struct part at = scene->at;
	const struct nvl_port *port = at.port;
	struct area line = cut_top(&area, 1);

	draw_text(&line, STYLE_STRONG, "%s %s %s  ", at.node->name, at.dev->name,
		  nvl_port_name(port).text);
	if (!draw_no_data(&line, at))
		draw_look(&line, link_state(scene, at));
	cut_left(&line, 2);
	if (port->recent.state_age_ms >= 0)
		draw_fact(&line, "for", "%s",
			  nvl_duration_text(nvl_age_ms(at.node, port->recent.state_age_ms)).text);
	draw_fact(&line, "far end", "%s", link_far_end(scene->domain, at).text);
	draw_fact(&line, "generation", "%s", number_text(port->generation).text);
	draw_fact(&line, "PCI", "%s", at.dev->pci);

	draw_fact(&area, "TX", "%s", nvl_rate_text(port->tx_bytes_per_sec).text);
	draw_fact(&area, "RX", "%s", nvl_rate_text(port->rx_bytes_per_sec).text);
	draw_fact(&area, "capacity", "%s", nvl_rate_text(port->capacity_bytes_per_sec).text);
	if (at.dev->window_ms > 0)
		draw_fact(&area, "errors over", "%s", nvl_duration_text(at.dev->window_ms).text);
	if (port->traffic_basis)
		draw_fact(&area, "counting", "%s",
			  nvl_name(&nvl_traffic_bases, port->traffic_basis));
}

static void draw_verdict(const struct nvl_finding *finding, struct area area)
{
	struct area line = cut_top(&area, 1), message = cut_top(&area, 2);

	draw_finding(&line, finding);
	draw_wrapped(&message, STYLE_PLAIN, finding->message);
	line = cut_top(&area, 1);
	if (nvl_finding_acknowledged(finding)) {
		draw_text(&line, STYLE_STRONG, "%s", acknowledged_text(finding).text);
		return;
	}
	draw_text(&line, STYLE_ACCENT, "Next: ");
	draw_text(&line, STYLE_STRONG, "%s", finding->action);
}

/* Of all that lies under the plots. */
static int lower_height(const struct scene *scene, int width)
{
	int counters = 0, bins = 0;
	size_t nr_events;

	free(events_gather(scene, scene->at, &nr_events));
	nvl_for_each_counter(info)
		if (nvl_counter_known(scene->at.port->counters, info->id))
			++*(width >= THREE_COLUMNS && is_fec_bin(info->id) ? &bins : &counters);
	counters = 1 + max(counters, bins);
	return max(counters, SIGNAL_HEIGHT + 2 + (int)min(nr_events, MAX_EVENTS));
}

static int link_height(const struct top *top, int width)
{
	const struct scene *scene = &top->scene;

	if (!scene->at.port)
		return 0;
	return HEAD_HEIGHT + (scene_finding(scene, scene->at) ? FINDING_HEIGHT : 0) +
	       journals_exist(&top->feed, scene->at.node) + PLOT_ROWS * MIN_PLOT_HEIGHT +
	       lower_height(scene, width - 1);
}

static void draw_plots(const struct top *top, struct area area)
{
	struct area traffic = cut_left(&area, area.width / 2 - 1);
	struct area faults = cut_right(&area, traffic.width);
	struct area errors = cut_top(&faults, faults.height / PLOT_ROWS);
	struct series series;

	trend_of_part(&top->trend, top->scene.at, &series);
	plot_both(traffic, &series, top->scene.at.port->capacity_bytes_per_sec);
	plot_counts(errors, "errors",
		    (struct samples){ series.errors, series.age_ms, series.count, TREND_SAMPLES });
	plot_ber(cut_top(&faults, errors.height),
		 (struct samples){ series.ber, series.age_ms, series.count, TREND_SAMPLES });
}

static void link_draw(struct top *top, struct area area)
{
	const struct scene *scene = &top->scene;
	const struct nvl_finding *finding = scene_finding(scene, scene->at);
	bool three = area.width - 1 >= THREE_COLUMNS;
	int lower, column;
	struct area counters, bins, plots;
	bool has_days;

	if (!scene->at.port) {
		draw_notice(area, scene->domain && scene->domain->summary ?
					  "Fetching the links of this domain." :
					  "No link is selected.");
		return;
	}
	keep_baseline(scene);
	lower = lower_height(scene, area.width - 1);
	cut_left(&area, 1);
	draw_head(scene, cut_top(&area, HEAD_HEIGHT));
	if (finding)
		draw_verdict(finding, cut_top(&area, FINDING_HEIGHT));

	has_days = journals_exist(&top->feed, scene->at.node);
	if (has_days) {
		days_fetch(&top->feed, scene->at);
		days_draw_row(cut_top(&area, 1));
	}
	plots = cut_top(&area, min(area.height - lower, PLOT_ROWS * MAX_PLOT_HEIGHT));
	if (has_days && by_day)
		days_draw_plots(plots);
	else
		draw_plots(top, plots);
	cut_top(&area, area.height > lower);

	column = area.width / (three ? 3 : 2);
	counters = cut_left(&area, column - 1);
	cut_left(&area, 2);
	bins = cut_left(&area, three ? column - 2 : 0);
	cut_left(&area, three ? 2 : 0);
	draw_counters(scene, counters, bins);
	draw_events(scene, &area);
	draw_signal(scene->at, &area);
}

static bool link_key(struct top *top, int key)
{
	struct part link = top->scene.at;
	int place;

	if (link.port && key == 'd') {
		if (journals_exist(&top->feed, link.node))
			by_day = !by_day;
		else
			nvl_text_set(top->notice, "Past days need nvld, or its history folder");
		return true;
	}
	if (!link.port || (key != KEY_LEFT && key != KEY_RIGHT))
		return false;
	place = (int)(link.port - link.dev->ports) + (key == KEY_LEFT ? -1 : 1);
	link.port = &link.dev->ports[clamp(place, 0, (int)link.dev->nr_ports - 1)];
	scene_select(&top->scene, link);
	return true;
}

const struct view link_view = {
	.name = "Link",
	.hints = (const struct hint[]){ { "Esc", "back", KEY_BACKSPACE },
					{ "h l", "link", 'l' },
					{ "d", "days", 'd' },
					{ "j k", "scroll", 'j' },
					{ "w b", "GPU", 'w' },
					{ "*", "inferred" },
					{ "Tab", "view", '\t' },
					{} },
	.width = PAGE_WIDTH,
	.height = link_height,
	.needs_counters = true,
	.parent = VIEW_GPU,
	.draw = link_draw,
	.key = link_key,
};
