// SPDX-License-Identifier: GPL-2.0
#include "metric.h"

#include "difference.h"

#define LOWEST_BER_DECADE (-16)
#define ALIKE 0.05 /* a difference below this is not shown */
#define FAR_APART 0.25

const struct metric_info metrics[NR_METRICS] = {
	[METRIC_TX] = { "TX", "of capacity; height, then shade" },
	[METRIC_RX] = { "RX", "of capacity; height, then shade" },
	[METRIC_ERRORS] = { "errors", "growth; a step is tenfold" },
	[METRIC_BER] = { "BER", "bit error rate, 1e-16 to 1e-10" },
	[METRIC_DIFFERENCE] = { "difference", "v slow, ^ hot" },
};

int count_links(const struct nvl_device *dev)
{
	int count = 0;

	nvl_for_each_port(port, dev)
		count += nvl_port_info(port)->fabric;
	return count;
}

const struct nvl_port *nth_nvlink(const struct nvl_device *dev, int nth)
{
	nvl_for_each_port(port, dev)
		if (nvl_port_info(port)->fabric && nth-- == 0)
			return port;
	return NULL;
}

/* The link's own where that is large, so that it shows on a hot or a slow GPU too. */
static double difference(const struct gauge *gauge, struct part link)
{
	struct difference from = link_difference(gauge->scene, link);

	return fabs(from.link) < fmin(fabs(from.gpu), FAR_APART) ? from.gpu : from.link;
}

static struct look difference_cell(double share)
{
	if (isnan(share))
		return signs[SIGN_NO_VALUE].cell;
	if (fabs(share) < ALIKE)
		return (struct look){ glyph(GLYPH_ZERO), STYLE_DIM };
	if (share > 0)
		return (struct look){ "^", share < FAR_APART ? STYLE_ACCENT : STYLE_BADGE_HOT };
	return (struct look){ "v", share > -FAR_APART ? STYLE_WARN : STYLE_BADGE_WARN };
}

/* @step is where @value lies on the scale; any value above zero gets the lowest level at least. */
static struct look level_cell(double value, double step)
{
	int level;

	if (value == 0)
		return (struct look){ glyph(GLYPH_ZERO), STYLE_DIM };
	if (isnan(step))
		return signs[SIGN_NO_VALUE].cell;
	level = (int)fmax(0, fmin(step, THEME_LEVELS - 1));
	return (struct look){ glyph_level(level), STYLE_WARN };
}

static struct look metric_cell(const struct gauge *gauge, struct part link)
{
	const struct nvl_port *port = link.port;
	double value;

	switch (gauge->metric) {
	case METRIC_ERRORS:
		value = link_errors(link);
		return level_cell(value, log10(value) + 1);
	case METRIC_BER:
		value = link_ber(link);
		return level_cell(value, log10(value) - LOWEST_BER_DECADE);
	case METRIC_DIFFERENCE:
		return difference_cell(difference(gauge, link));
	default:
		value = gauge->metric == METRIC_TX ? port->tx_bytes_per_sec :
						     port->rx_bytes_per_sec;
		return load_look(value == 0 ? 0 : value / port->capacity_bytes_per_sec);
	}
}

struct look gauge_cell(const struct gauge *gauge, struct part link)
{
	enum sign sign = link_sign(gauge->scene, link);

	return sign == SIGN_NONE ? metric_cell(gauge, link) : sign_look(gauge->scene, link, sign);
}

/* Higher is worse, and NaN is no value. Links share their traffic, so less of it is worse. */
static double severity_of(const struct gauge *gauge, struct part link)
{
	switch (gauge->metric) {
	case METRIC_ERRORS:
		return link_errors(link);
	case METRIC_BER:
		return link_ber(link);
	case METRIC_DIFFERENCE:
		return fabs(difference(gauge, link));
	case METRIC_TX:
		return -link.port->tx_bytes_per_sec;
	default:
		return -link.port->rx_bytes_per_sec;
	}
}

/*
 * Lower comes first: a link's own fault; a finding, which may be about its whole GPU; a link that
 * is simply up; and last the harmless signs.
 */
static int sign_rank(enum sign sign)
{
	if (sign == SIGN_FAULTY)
		return LAST_FAULT_SIGN + 1;
	if (sign == SIGN_NONE)
		return LAST_FAULT_SIGN + 2;
	return sign <= LAST_FAULT_SIGN ? (int)sign : (int)sign + 2;
}

static bool is_worse(const struct gauge *gauge, struct part a, struct part b)
{
	int order = sign_rank(link_sign(gauge->scene, a)) - sign_rank(link_sign(gauge->scene, b));

	if (order)
		return order < 0;
	return fmax(severity_of(gauge, a), -INFINITY) > fmax(severity_of(gauge, b), -INFINITY);
}

/* @ports has room for NVL_MAX_PORTS. */
static int list_nvlinks(const struct nvl_device *dev, const struct nvl_port **ports)
{
	int count = 0;

	nvl_for_each_port(port, dev)
		if (nvl_port_info(port)->fabric && count < NVL_MAX_PORTS)
			ports[count++] = port;
	return count;
}

/* @count is at least 1. */
static struct part worst_of(const struct gauge *gauge, struct part device,
			    const struct nvl_port *const *ports, int count)
{
	struct part worst = { device.node, device.dev, ports[0] };

	for (int i = 1; i < count; i++) {
		device.port = ports[i];
		if (is_worse(gauge, device, worst))
			worst = device;
	}
	return worst;
}

struct part gauge_worst(const struct gauge *gauge, struct part device, int first, int count)
{
	const struct nvl_port *ports[NVL_MAX_PORTS];
	int links = list_nvlinks(device.dev, ports);

	if (first >= links)
		return (struct part){ device.node, device.dev };
	return worst_of(gauge, device, ports + first, min(count, links - first));
}

static struct nvl_short_text difference_text(struct difference from)
{
	struct nvl_short_text out = {};

	if (!isnan(from.gpu))
		nvl_text_setf(out.text, "%+.0f%%, GPU %+.0f%% in %s", from.link * 100,
			      from.gpu * 100, from.by_job ? "job" : "domain");
	else if (!isnan(from.link))
		nvl_text_setf(out.text, "%+.0f%%", from.link * 100);
	return out;
}

struct nvl_short_text gauge_text(const struct gauge *gauge, struct part link)
{
	struct nvl_short_text out = {};

	if (gauge->metric == METRIC_ERRORS)
		nvl_text_setf(out.text, "errors %s", count_text(link_errors(link)).text);
	else if (gauge->metric == METRIC_BER)
		nvl_text_setf(out.text, "BER %s", ber_text(link_ber(link)).text);
	else if (gauge->metric == METRIC_DIFFERENCE)
		out = difference_text(link_difference(gauge->scene, link));
	return out;
}

void draw_metric_legend(struct area *area, enum metric metric)
{
	struct area line;

	draw_row(area, STYLE_PLAIN, "%s: %s", metrics[metric].name, metrics[metric].legend);
	if (metric == METRIC_TX || metric == METRIC_RX) {
		draw_load_legend(area);
		return;
	}
	line = cut_top(area, 1);
	if (metric != METRIC_DIFFERENCE) {
		for (int level = 0; level < THEME_LEVELS; level++)
			draw_look(&line, level_cell(1, level));
		return;
	}
	draw_look(&line, difference_cell(-ALIKE));
	draw_look(&line, difference_cell(ALIKE));
	draw_text(&line, STYLE_PLAIN, " %.0f%% off the median; ", ALIKE * 100);
	draw_look(&line, difference_cell(-FAR_APART));
	draw_look(&line, difference_cell(FAR_APART));
	draw_text(&line, STYLE_PLAIN, " %.0f%%", FAR_APART * 100);
	draw_row(area, STYLE_DIM, "a link in its GPU, a GPU in its job");
}

void draw_cell(struct area cell, struct look look)
{
	bool badge = look.style >= STYLE_SELECTED;

	draw_repeat(&cell, look.style, look.text, badge ? cell.width : max(cell.width - 1, 1));
}

static void draw_links(struct area area, const struct gauge *gauge, struct part device,
		       int cell_width, int links_per_cell)
{
	const struct nvl_port *ports[NVL_MAX_PORTS];
	int links = list_nvlinks(device.dev, ports);
	int cells = divide_up(links, links_per_cell);
	int cells_per_row = divide_up(cells, max(area.height, 1));
	struct area line = {};

	for (int cell = 0, first = 0; first < links; cell++, first += links_per_cell) {
		struct part link =
			worst_of(gauge, device, ports + first, min(links_per_cell, links - first));

		if (cell % cells_per_row == 0)
			line = cut_top(&area, 1);
		draw_cell(cut_left(&line, cell_width), gauge_cell(gauge, link));
	}
}

static const char *why_no_links(struct part device)
{
	if (device.dev->state == NVL_DEVICE_STATE_MIG)
		return "mig: NVLink off";
	return nvl_device_lacks_link_states(device.node, device.dev) ? "links unknown" :
								       "no NVLink";
}

void draw_cells(struct area area, const struct gauge *gauge, struct part device, int cell_width,
		int links_per_cell)
{
	const struct nvl_device *dev = device.dev;

	if (!nvl_device_reporting(dev)) {
		struct look fill = signs[link_sign(gauge->scene, device)].cell;

		draw_repeat(&area, fill.style, fill.text, 1);
		draw_no_data(&area, device);
		draw_repeat(&area, fill.style, fill.text, area.width);
	} else if (!count_links(dev)) {
		draw_text(&area, STYLE_DIM, "%s", why_no_links(device));
	} else {
		draw_links(area, gauge, device, cell_width, links_per_cell);
	}
}
