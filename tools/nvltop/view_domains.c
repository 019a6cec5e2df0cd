// SPDX-License-Identifier: GPL-2.0
/* A line for each rack, worst first, and under a partitioned one a line for each partition. */
#include <stdlib.h>
#include <string.h>

#include "plot.h"
#include "service.h"
#include "table.h"
#include "top.h"

#define MIN_PLOT_HEIGHT 7
#define MAX_PLOT_HEIGHT 20
#define FINDING_FROM 160 /* in a narrower table, a domain's finding has a row of its own */

enum {
	VERDICT,
	NAME,
	SYSTEM,
	TRAYS,
	GPUS,
	LINKS,
	LOAD,
	SENT,
	RECEIVED,
	FINDING
};

static const struct column columns[] = {
	[VERDICT] = { "verdict", 9 },
	[NAME] = { "domain", 26, 3 },
	[SYSTEM] = { "system", 13, 0, false, 100 },
	[TRAYS] = { "usable", 7, 0, true },
	[GPUS] = { "GPUs", 7, 0, true },
	[LINKS] = { "links up", 10, 0, true },
	[LOAD] = { " load", 13, 1 },
	[SENT] = { "TX", 10, 0, true, 120 },
	[RECEIVED] = { "RX", 10, 0, true, 120 },
	[FINDING] = { "worst finding", 30, 4, false, FINDING_FROM },
};

struct entry {
	const struct nvl_domain *domain;
	s64 clique; /* NVL_UNKNOWN for the whole domain */
	enum nvl_verdict verdict;
	struct nvl_totals totals;
	s64 usable; /* hosts that a job could run on; NVL_UNKNOWN if only sums are known */
	const struct nvl_node *first;
	bool continued; /* the second row of the entry above */
};

static struct table table = TABLE(columns);
static struct entry *entries;
static size_t nr_entries;

static bool usable(enum nvl_verdict verdict)
{
	return verdict == NVL_VERDICT_PASS || verdict == NVL_VERDICT_WARN;
}

static struct entry *clique_entry(size_t domain_row, s64 clique)
{
	struct entry *entry;

	for (size_t i = domain_row + 1; i < nr_entries; i++)
		if (entries[i].clique == clique)
			return &entries[i];
	entry = array_add(entries, nr_entries);
	*entry = (struct entry){ entries[domain_row].domain, clique };
	nvl_totals_init(&entry->totals);
	return entry;
}

static void add_node(const struct scene *scene, size_t domain_row, const struct nvl_node *node)
{
	enum nvl_verdict verdict = nvl_health_node_verdict(&scene->health, node->name);
	const struct nvl_device *gpus[NVL_MAX_DEVICES];
	size_t count = nvl_node_gpus(node, gpus);
	struct nvl_health counted = scene->health;

	/* An acknowledged fault still keeps jobs off its tray, but changes no partition's verdict. */
	counted.nr_findings = scene->nr_counted;
	entries[domain_row].usable += count && usable(verdict);
	for (size_t i = 0; i < count; i++) {
		struct entry *entry;
		bool seen = false;

		if (gpus[i]->fabric.clique_id < 0)
			continue;
		entry = clique_entry(domain_row, gpus[i]->fabric.clique_id);
		nvl_totals_add_device(&entry->totals, gpus[i]);
		entry->totals.lacks_link_states |= nvl_device_lacks_link_states(node, gpus[i]);
		for (size_t earlier = 0; earlier < i; earlier++)
			seen |= gpus[earlier]->fabric.clique_id == entry->clique;
		entry->totals.nodes += !seen;
		entry->usable += !seen && usable(verdict);
		entry->verdict = nvl_verdict_worse(entry->verdict,
						   nvl_health_node_verdict(&counted, node->name));
		entry->first = entry->first ?: node;
	}
}

static const struct nvl_finding *worst_finding(const struct scene *scene,
					       const struct nvl_domain *domain)
{
	return array_find(finding, scene->health.findings, scene->health.nr_findings,
			  !strcmp(finding->domain, domain->id));
}

static bool has_finding(const struct scene *scene, const struct nvl_domain *domain)
{
	if (domain->summary)
		return *domain->summary->reason || domain->summary->acknowledged > 0;
	return worst_finding(scene, domain);
}

static void add_domain(const struct scene *scene, const struct nvl_domain *domain,
		       enum nvl_verdict verdict, bool narrow)
{
	size_t row = nr_entries, first_clique;

	*array_add(entries, nr_entries) = (struct entry){ domain, NVL_UNKNOWN, verdict,
							  domain->totals,
							  domain->summary ? NVL_UNKNOWN : 0 };
	if (narrow && has_finding(scene, domain))
		*array_add(entries, nr_entries) =
			(struct entry){ domain, NVL_UNKNOWN, .continued = true };
	first_clique = nr_entries;
	array_for_each(node, domain->nodes, domain->nr_nodes)
		add_node(scene, row, *node);
	/* One clique is no partition. */
	if (nr_entries == first_clique + 1)
		nr_entries--;
}

static void gather(const struct scene *scene, bool narrow)
{
	static const enum nvl_verdict worst_first[] = { NVL_VERDICT_FAIL, NVL_VERDICT_UNKNOWN,
							NVL_VERDICT_WARN, NVL_VERDICT_PASS };

	free(entries);
	entries = NULL;
	nr_entries = 0;
	array_for_each(verdict, worst_first, ARRAY_SIZE(worst_first))
		nvl_for_each_domain(domain, &scene->domains)
			if (*verdict == (domain->summary ? domain->summary->verdict :
							   nvl_health_domain_verdict(&scene->health,
										     domain->id)))
				add_domain(scene, domain, *verdict, narrow);
}

static void draw_count(struct area *cell, s64 count, s64 total)
{
	draw_right(cell, count < total ? STYLE_FAIL : STYLE_PLAIN, "%lld/%lld", count, total);
}

/* Nobody knows a rack by its UUID, so its first host stands beside the start of that. */
static void draw_name(const struct nvl_domain *domain, struct area cell)
{
	if (*domain->name || !*domain->cluster_uuid || !domain->nr_nodes) {
		draw_text(&cell, STYLE_STRONG, "%s", nvl_domain_label(domain));
		return;
	}
	draw_text(&cell, STYLE_STRONG, "%.8s", domain->id);
	draw_text(&cell, STYLE_PLAIN, " %s", domain->nodes[0]->name);
	if (domain->nr_nodes > 1)
		draw_text(&cell, STYLE_DIM, " +%zu", domain->nr_nodes - 1);
}

static void draw_worst(const struct scene *scene, const struct nvl_domain *domain, struct area cell)
{
	const struct nvl_finding *finding = worst_finding(scene, domain);

	if (domain->summary) {
		if (domain->summary->acknowledged > 0)
			draw_right(&cell, STYLE_DIM, " %lld ACK", domain->summary->acknowledged);
		draw_text(&cell, STYLE_PLAIN, "%s", domain->summary->reason);
	} else if (finding) {
		draw_text(&cell, finding_style(finding), "%s%s",
			  nvl_finding_acknowledged(finding) ? "ACK " : "", finding->suspect);
		draw_text(&cell, STYLE_PLAIN, " %s", finding->summary);
	}
}

static void draw_second_row(const struct scene *scene, const struct entry *entry,
			    struct area *cells)
{
	struct area line = cells[VERDICT];

	line.width = table.rest.width;
	draw_text(&line, STYLE_DIM, "  %s ", glyph(GLYPH_BOTTOM_LEFT));
	draw_worst(scene, entry->domain, line);
}

static void draw_entry(const struct scene *scene, const struct entry *entry, struct area *cells)
{
	const struct nvl_totals *totals = &entry->totals;
	struct area percent = cut_left(&cells[LOAD], 5);

	if (entry->continued) {
		draw_second_row(scene, entry, cells);
		return;
	}
	cut_left(&cells[LOAD], 1);

	draw_look(&cells[VERDICT], verdict_look(entry->verdict));
	if (entry->clique >= 0) {
		draw_text(&cells[NAME], STYLE_PLAIN, " clique %lld", entry->clique);
		draw_text(&cells[NAME], STYLE_DIM, " %s", entry->first->name);
	} else {
		draw_name(entry->domain, cells[NAME]);
		draw_text(&cells[SYSTEM], STYLE_PLAIN, "%s", domain_title(entry->domain));
	}
	/* Sums say how many hosts are live, but not how many of those are healthy. */
	if (entry->usable < 0 &&
	    (!usable(entry->verdict) || entry->domain->summary->acknowledged > 0))
		draw_right(&cells[TRAYS], STYLE_WARN, "<=%lld/%lld", totals->nodes_live,
			   totals->nodes);
	else
		draw_count(&cells[TRAYS], entry->usable < 0 ? totals->nodes_live : entry->usable,
			   totals->nodes);
	draw_count(&cells[GPUS], totals->gpus_reporting, totals->gpus);
	if (nvl_totals_links_unknown(totals))
		draw_right(&cells[LINKS], STYLE_DIM, "unknown");
	else
		draw_count(&cells[LINKS], totals->links_up, totals->links);
	draw_load_bar(cells[LOAD], STYLE_TX, nvl_totals_load(totals));
	draw_right(&percent, STYLE_PLAIN, "%s", percent_text(nvl_totals_load(totals)).text);
	draw_right(&cells[SENT], STYLE_PLAIN, "%s", nvl_rate_text(totals->tx_bytes_per_sec).text);
	draw_right(&cells[RECEIVED], STYLE_PLAIN, "%s",
		   nvl_rate_text(totals->rx_bytes_per_sec).text);
	if (entry->clique < 0)
		draw_worst(scene, entry->domain, cells[FINDING]);
}

/* The domain under the cursor; kept by name, since the order changes with the verdicts. */
static struct {
	char id[NVL_TEXT_SIZE];
	s64 clique;
} held;

static bool in_service_list; /* the cursor is there, and not among the domains */

static void hold(int row)
{
	if (row < 0 || !nr_entries)
		return;
	nvl_text_set(held.id, entries[row].domain->id);
	held.clique = entries[row].clique;
}

static void domains_draw(struct top *top, struct area area)
{
	struct area cells[ARRAY_SIZE(columns)], plots;
	const struct nvl_domain *domain;
	struct series series;
	int service_rows = service_height(&top->scene);

	gather(&top->scene, area.width - 2 < FINDING_FROM);
	if (!nr_entries) {
		draw_notice(area, "The source has no hosts.");
		return;
	}
	table.cursor = 0;
	array_for_each(entry, entries, nr_entries)
		if (!entry->continued && !strcmp(entry->domain->id, held.id) &&
		    (entry->clique < 0 || entry->clique == held.clique))
			table.cursor = (int)(entry - entries);

	/* A fleet too long for the screen still leaves the list a third of it. */
	service_rows = min(service_rows, max(area.height - (int)nr_entries - 2, area.height / 3));
	in_service_list &= service_rows && top->scene.health.nr_risks;
	table.unfocused = in_service_list;
	service_draw(&top->scene, cut_bottom(&area, service_rows), in_service_list);

	plots = area;
	if (area.height >= (int)nr_entries + 2 + MIN_PLOT_HEIGHT)
		area = cut_top(&plots, (int)nr_entries + 2);
	else
		plots.height = 0;
	/* Scroll far enough to show both rows of the cursor's domain. */
	if (table.cursor + 1 < (int)nr_entries && entries[table.cursor + 1].continued)
		table.first = max(table.first, table.cursor + 3 - area.height);
	table_for_each_row(row, cells, &table, area, (int)nr_entries)
		draw_entry(&top->scene, &entries[row], cells);

	domain = entries[table.cursor].domain;
	cut_left(&plots, 1);
	cut_right(&plots, 1);
	draw_heading(&plots, nvl_domain_label(domain));
	trend_of_domain(&top->trend, domain, &series);
	plot_both(cut_top(&plots, MAX_PLOT_HEIGHT), &series, domain->totals.capacity_bytes_per_sec);
}

/* Until the user has chosen a domain, the cursor stays on the worst. */
static void domains_enter(struct top *top)
{
	nvl_text_set(held.id, top->user_moved && top->scene.domain ? top->scene.domain->id : "");
	held.clique = NVL_UNKNOWN;
}

static void domains_click(struct top *top, int item)
{
	in_service_list = service_click(item);
	if (item < 0 || !nr_entries || in_service_list)
		return;
	hold(item);
	scene_select_domain(&top->scene, held.id);
}

static bool domains_key(struct top *top, int key)
{
	if (key == 's') {
		in_service_list = !in_service_list;
		if (!service_height(&top->scene))
			nvl_text_set(top->notice, "The Links view ranks the links of one rack");
		return true;
	}
	if (in_service_list)
		return service_key(top, key);
	if (!nr_entries || (key != KEY_ENTER && !table_key(&table, key)))
		return false;
	/* A second row selects its domain, so a step down must pass over it. */
	if (key == KEY_DOWN && entries[table.cursor].continued)
		table_key(&table, key);
	domains_click(top, table.cursor);
	if (key == KEY_ENTER) {
		scene_select(&top->scene, (struct part){ entries[table.cursor].first });
		/* So that the cursor lands on this domain's worst link once it is here. */
		top->user_moved = entries[table.cursor].first;
		top->domain_chosen = true;
		top_follow(top);
		top_open(top, VIEW_RACK);
	}
	return true;
}

const struct view domains_view = {
	.name = "Domains",
	.hints = (const struct hint[]){ { "Enter", "open", KEY_ENTER },
					{ "s", "service list", 's' },
					{ "/", "find", '/' },
					{ "p", "pause", 'p' },
					{ "Tab", "view", '\t' },
					{} },
	.width = 80,
	.parent = VIEW_DOMAINS,
	.enter = domains_enter,
	.draw = domains_draw,
	.key = domains_key,
	.click = domains_click,
};
