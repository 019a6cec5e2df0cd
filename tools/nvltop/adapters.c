// SPDX-License-Identifier: GPL-2.0
#include "adapters.h"

#include "model/traffic.h"
#include "usage.h"

#define ONE_ROW_WIDTH 40
#define TWO_UNITS_WIDTH 31 /* "TX 41.2 GB/s  RX 41.2 GB/s  82%" */
#define MAX_NAME_WIDTH 24

/* Of a band's cards. */
struct span {
	int first;
	int count;
};

/* No cards, unless all the adapter's GPUs are neighbours in this band. */
static struct span span_of(const struct nvl_adapter *adapter, const struct band *band)
{
	struct span span = {};
	int served = 0;

	nvl_for_each_device(dev, band->node)
		served += nvl_adapter_share(adapter, dev) > 0;
	while (span.first < band->count && !nvl_adapter_share(adapter, band->gpus[span.first]))
		span.first++;
	while (span.first + span.count < band->count &&
	       nvl_adapter_share(adapter, band->gpus[span.first + span.count]))
		span.count++;
	return span.count == served ? span : (struct span){};
}

/* Since its counters began. NaN if it has none. */
static double adapter_errors(const struct nvl_adapter *adapter)
{
	double sum = NAN;

	nvl_for_each_counter(info)
		if (info->class == NVL_COUNTER_ERROR &&
		    nvl_counter_known(adapter->counters, info->id))
			sum = fmax(sum, 0) + (double)adapter->counters->values[info->id];
	return sum;
}

static struct look adapter_state(const struct nvl_node *node, const struct nvl_adapter *adapter)
{
	const char *word = nvl_name(&nvl_port_states, adapter->state);

	if (node->state != NVL_NODE_LIVE)
		return (struct look){ signs[SIGN_STALE].word, signs[SIGN_STALE].cell.style };
	if (adapter->state == NVL_PORT_STATE_UNKNOWN)
		return (struct look){ word, STYLE_DIM };
	return (struct look){ word, adapter->state == NVL_PORT_STATE_UP ? STYLE_GOOD : STYLE_WARN };
}

/* A host's adapters differ in how their names end, so a long one loses its beginning. */
static void draw_name(struct area cell, const char *name)
{
	if (text_width(name) > cell.width)
		draw_text(&cell, STYLE_STRONG, "%s", glyph(GLYPH_ELLIPSIS));
	while (text_width(name) > cell.width)
		name++;
	draw_text(&cell, STYLE_STRONG, "%s", name);
}

/* The name gives way to the state and the errors. */
static void draw_identity(struct area *line, const struct nvl_node *node,
			  const struct nvl_adapter *adapter)
{
	struct nvl_long_text name = adapter->port > 1 ?
					    nvl_textf("%s/%lld", adapter->name, adapter->port) :
					    nvl_textf("%s", adapter->name);
	struct look state = adapter_state(node, adapter);
	double errors = adapter_errors(adapter);
	struct area cell;

	draw_right(line, errors > 0 ? STYLE_WARN : STYLE_DIM, " %s err", count_text(errors).text);
	cell = cut_left(line, clamp(line->width - text_width(state.text) - 1, 0,
				    min(text_width(name.text), MAX_NAME_WIDTH)));
	draw_name(cell, name.text);
	cut_left(line, 1);
	draw_look(line, state);
	cut_left(line, 1);
}

static void draw_count(struct area *line, const char *label, s64 count)
{
	if (count > 0)
		draw_fact(line, label, "%s", count_text((double)count).text);
}

static void draw_bare_rate(struct area *line, const char *label, double rate)
{
	draw_text(line, STYLE_DIM, "%s ", label);
	draw_text(line, STYLE_PLAIN, "%s", isnan(rate) ? "-" : gigabytes_text(rate).text);
}

/* Networks are rated in bits, so even the shortest form says that these are bytes. */
static void draw_rates(struct area *line, double tx, double rx)
{
	if (line->width >= TWO_UNITS_WIDTH) {
		draw_fact(line, "TX", "%s", nvl_rate_text(tx).text);
		draw_fact(line, "RX", "%s", nvl_rate_text(rx).text);
		return;
	}
	draw_bare_rate(line, "TX", tx);
	draw_bare_rate(line, " RX", rx);
	cut_left(line, line->width > text_width("GB/s"));
	draw_text(line, STYLE_DIM, "GB/s");
	cut_left(line, 1);
}

static void draw_traffic(struct area *line, const struct nvl_node *node,
			 const struct nvl_adapter *adapter)
{
	double tx = node->state == NVL_NODE_LIVE ? adapter->tx_bytes_per_sec : NAN;
	double rx = node->state == NVL_NODE_LIVE ? adapter->rx_bytes_per_sec : NAN;

	draw_rates(line, tx, rx);
	if (!isnan(fmax(tx, rx) / adapter->capacity_bytes_per_sec))
		draw_fact(line, "", "%s",
			  percent_text(fmax(tx, rx) / adapter->capacity_bytes_per_sec).text);
	draw_count(line, "retransmits", adapter->retransmits);
	draw_count(line, "timeouts", adapter->ack_timeouts);
	draw_count(line, "out of sequence", adapter->sequence_errors);
	draw_count(line, "congestion", adapter->congestion_notifications);
	if (adapter->link_layer)
		draw_fact(line, "", "%s", nvl_name(&nvl_link_layers, adapter->link_layer));
	if (adapter->capacity_bytes_per_sec > 0)
		draw_fact(line, "capacity", "%s",
			  nvl_rate_text(adapter->capacity_bytes_per_sec).text);
}

/* Corners show how far it reaches. */
static void draw_under_cards(struct area area, const struct nvl_node *node,
			     const struct nvl_adapter *adapter)
{
	struct area line = cut_top(&area, 1);

	draw_text(&line, STYLE_DIM, "%s", glyph(GLYPH_BOTTOM_LEFT));
	draw_right(&line, STYLE_DIM, "%s", glyph(GLYPH_BOTTOM_RIGHT));
	draw_identity(&line, node, adapter);
	cut_left(&area, 1);
	draw_traffic(area.height ? &area : &line, node, adapter);
}

int draw_band_adapters(struct area area, const struct band *band)
{
	int used[BAND_MAX_CARDS] = {}, height = 0;

	nvl_for_each_adapter(adapter, band->node) {
		struct span span = span_of(adapter, band);
		int width = span.count * band->card_width, rows = width < ONE_ROW_WIDTH ? 2 : 1;
		struct area place = area;
		int row = 0;

		if (!span.count)
			continue;
		array_for_each(taken, used + span.first, span.count)
			row = max(row, *taken);
		array_for_each(taken, used + span.first, span.count)
			*taken = row + rows;
		height = max(height, row + rows);
		cut_left(&place, span.first * band->card_width);
		cut_top(&place, row);
		place = cut_left(&place, width);
		draw_under_cards(cut_top(&place, rows), band->node, adapter);
	}
	return height;
}

int draw_other_adapters(struct area area, const struct band *bands, int nr_bands)
{
	int height = 0;

	cut_left(&area, 1);
	cut_right(&area, 1);
	nvl_for_each_adapter(adapter, bands->node) {
		struct area line, owner;

		if (array_find(band, bands, nr_bands, span_of(adapter, band).count))
			continue;
		height++;
		line = cut_top(&area, 1);
		owner = cut_left(&line, line.width / 4);
		if (adapter->socket >= 0)
			draw_text(&owner, STYLE_PLAIN, "socket %lld ", adapter->socket);
		draw_text(&owner, STYLE_DIM, "%s", *adapter->gpus ? adapter->gpus : "no GPU");
		cut_left(&line, 1);
		draw_identity(&line, bands->node, adapter);
		draw_traffic(&line, bands->node, adapter);
	}
	return height;
}
