// SPDX-License-Identifier: GPL-2.0
/* Every link in one table, to sort and filter. */
#include <stdlib.h>
#include <string.h>

#include "find.h"
#include "table.h"
#include "terminal.h"
#include "top.h"

enum {
	HOST,
	DEVICE,
	LINK,
	STATE,
	SENT,
	SENT_BAR,
	RECEIVED,
	RECEIVED_BAR,
	ERRORS,
	BER,
	RISK,
	FAR_END,
	WHY
};

static const struct column columns[] = {
	[HOST] = { "host", 10, 1 },
	[DEVICE] = { "GPU", 5 },
	[LINK] = { "link", 8 },
	[STATE] = { "state", 8 },
	[SENT] = { "TX", 9, 0, true },
	[SENT_BAR] = { "", 6, 2, false, 100 },
	[RECEIVED] = { "RX", 9, 0, true },
	[RECEIVED_BAR] = { "", 6, 2, false, 100 },
	[ERRORS] = { "errors", 7, 0, true },
	[BER] = { "BER", 7, 0, true },
	[RISK] = { "risk", 5, 0, true },
	[FAR_END] = { "far end", 10, 0, false, 120 },
	[WHY] = { "why", 20, 4, false, 140 },
};

/* What "s" goes through. */
static const int sort_keys[] = { RISK, SENT, RECEIVED, ERRORS, BER, STATE, HOST };

struct entry {
	const struct nvl_domain *domain;
	struct part link;
	size_t place; /* in the rack's own order */
	double key;
};

static struct table table = { columns, ARRAY_SIZE(columns), .sorted = &columns[RISK] };
static struct entry *entries;
static size_t nr_entries;

/* Links with a finding come before those that merely look weak, and silence before health. */
static double severity_of(const struct scene *scene, struct part link)
{
	const struct nvl_finding *finding = scene_fault(scene, link);
	double risk = nvl_link_risk(link.dev, link.port, NULL, 0);

	if (isnan(risk))
		risk = nvl_device_reporting(link.dev) ? -1 : 0;
	if (finding)
		risk += finding->severity == NVL_VERDICT_FAIL ? 3000 : 2000;
	return risk + (nvl_device_reporting(link.dev) ? 0 : 200);
}

static double sort_key(const struct scene *scene, const struct entry *entry)
{
	const struct nvl_port *port = entry->link.port;

	switch (table.sorted - columns) {
	case RISK:
		return severity_of(scene, entry->link);
	case SENT:
		return port->tx_bytes_per_sec;
	case RECEIVED:
		return port->rx_bytes_per_sec;
	case ERRORS:
		return link_errors(entry->link);
	case BER:
		return link_ber(entry->link);
	case STATE:
		return -(double)link_sign(scene, entry->link);
	case LINK:
		return (double)port->kind * NVL_MAX_PORTS + (double)port->index;
	default:
		return (double)entry->place;
	}
}

/* Links without a value go last in either direction. */
static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	int order = compare(a->key, b->key);

	if (isnan(a->key) != isnan(b->key))
		return isnan(a->key) ? 1 : -1;
	return (table.ascending ? order : -order) ?: compare(a->place, b->place);
}

static void gather_node(const struct top *top, const struct nvl_domain *domain,
			const struct nvl_node *node, size_t *place)
{
	nvl_for_each_device(dev, node) {
		nvl_for_each_port(port, dev) {
			struct entry entry = { domain, { node, dev, port }, (*place)++ };

			if (!part_matches(entry.link, top->filter))
				continue;
			entry.key = sort_key(&top->scene, &entry);
			*array_add(entries, nr_entries) = entry;
		}
	}
}

/* Returns how many links there are without the filter. */
static size_t gather(const struct top *top)
{
	size_t place = 0;

	free(entries);
	entries = NULL;
	nr_entries = 0;
	nvl_for_each_domain(domain, &top->scene.domains)
		array_for_each(node, domain->nodes, domain->nr_nodes)
			gather_node(top, domain, *node, &place);
	if (entries)
		qsort(entries, nr_entries, sizeof(*entries), compare_entries);
	return place;
}

static void draw_traffic(struct part link, struct area *cells)
{
	const struct nvl_port *port = link.port;
	double capacity = port->capacity_bytes_per_sec;

	if (!nvl_device_reporting(link.dev) && link.dev->age_ms >= 0) {
		cells[SENT].width = cells[RECEIVED].x + cells[RECEIVED].width - cells[SENT].x;
		draw_text(&cells[SENT], STYLE_DIM, "%s old",
			  nvl_duration_text(nvl_age_ms(link.node, link.dev->age_ms)).text);
		return;
	}
	draw_rate(cells[SENT], STYLE_TX, port->tx_bytes_per_sec, capacity);
	draw_rate(cells[RECEIVED], STYLE_RX, port->rx_bytes_per_sec, capacity);
	draw_load_bar(cells[SENT_BAR], STYLE_TX, port->tx_bytes_per_sec / capacity);
	draw_load_bar(cells[RECEIVED_BAR], STYLE_RX, port->rx_bytes_per_sec / capacity);
}

static void draw_entry(const struct scene *scene, const struct entry *entry, struct area *cells)
{
	struct part link = entry->link;
	const struct nvl_port *port = link.port;
	const struct nvl_finding *finding = scene_finding(scene, link);
	char reason[128] = "";
	double risk = nvl_link_risk(link.dev, port, reason, sizeof(reason));

	draw_text(&cells[HOST], STYLE_PLAIN, "%s", link.node->name);
	draw_text(&cells[DEVICE], STYLE_PLAIN, "%s", link.dev->name);
	draw_text(&cells[LINK], STYLE_PLAIN, "%s", nvl_port_name(port).text);
	draw_look(&cells[STATE], link_state(scene, link));
	draw_traffic(link, cells);
	draw_errors(cells[ERRORS], link_errors(link));
	draw_right(&cells[BER], link_ber(link) > 0 ? STYLE_WARN : STYLE_DIM, "%s",
		   ber_text(link_ber(link)).text);
	draw_right(&cells[RISK], risk > 0 ? STYLE_STRONG : STYLE_DIM, "%s", count_text(risk).text);
	draw_text(&cells[FAR_END], STYLE_PLAIN, "%s", link_far_end(entry->domain, link).text);
	draw_text(&cells[WHY], STYLE_PLAIN, "%s", finding ? finding->summary : reason);
}

static void links_draw(struct top *top, struct area area)
{
	struct area cells[ARRAY_SIZE(columns)], line = cut_top(&area, area.height > 3);
	size_t in_all = gather(top);

	if (*top->filter)
		draw_text(&line, STYLE_STRONG, " %zu of %zu links match \"%s\"", nr_entries, in_all,
			  top->filter);
	else
		draw_text(&line, STYLE_STRONG, " %zu links, NVLink and C2C", in_all);
	if (table.sorted == &columns[RISK] && !table.ascending)
		draw_text(&line, STYLE_DIM, ", worst first");
	table_for_each_row(row, cells, &table, area, (int)nr_entries)
		draw_entry(&top->scene, &entries[row], cells);
}

static void sort_by(int column)
{
	table.ascending = table.sorted == &columns[column] ? !table.ascending : column <= LINK;
	table.sorted = &columns[column];
	table.cursor = 0;
}

static void sort_by_next(void)
{
	size_t next = 0;

	for (size_t i = 0; i < ARRAY_SIZE(sort_keys); i++)
		if (table.sorted == &columns[sort_keys[i]])
			next = (i + 1) % ARRAY_SIZE(sort_keys);
	sort_by(sort_keys[next]);
}

static void links_click(struct top *top, int item)
{
	int column = TABLE_TITLE_ITEM(item); /* its own inverse */

	if (item >= 0)
		table.cursor = item;
	else if (column <= RISK && column != DEVICE && *columns[column].title)
		sort_by(column);
}

static bool links_key(struct top *top, int key)
{
	if (key == 's') {
		sort_by_next();
	} else if (key == 'r') {
		sort_by((int)(table.sorted - columns));
	} else if (key == '/') {
		*top->filter = '\0';
		top->typing = top->filter;
		table.cursor = 0;
	} else if (key == KEY_ESCAPE && *top->filter) {
		*top->filter = '\0';
	} else if (key == KEY_ENTER && nr_entries) {
		top_open_part(top, entries[table.cursor].link);
	} else {
		return table_key(&table, key);
	}
	return true;
}

const struct view links_view = {
	.name = "Links",
	.hints = (const struct hint[]){ { "Enter", "open", KEY_ENTER },
					{ "s", "sort", 's' },
					{ "r", "reverse", 'r' },
					{ "/", "filter", '/' },
					{ "p", "pause", 'p' },
					{ "Tab", "view", '\t' },
					{} },
	.width = 80,
	.parent = VIEW_RACK,
	.draw = links_draw,
	.key = links_key,
	.click = links_click,
};
