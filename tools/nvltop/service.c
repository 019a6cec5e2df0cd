// SPDX-License-Identifier: GPL-2.0
#include "service.h"

#include "table.h"

#define FIRST_ITEM (1 << 24) /* past the targets of any list of domains */

enum {
	RACK,
	LINK,
	SLOT,
	RISK,
	WHY
};

static const struct column columns[] = {
	[RACK] = { "rack", 10, 1 },
	[LINK] = { "link", 28, 1 },
	[SLOT] = { "slot", 4, 0, true, 100 },
	[RISK] = { "risk", 4, 0, true },
	[WHY] = { "why", 30, 4 },
};

static struct table table = { columns, ARRAY_SIZE(columns), .first_item = FIRST_ITEM };

int service_height(const struct scene *scene)
{
	const struct nvl_health *health = &scene->health;

	if (scene->domains.count < 2 && !scene->snap->nr_summaries)
		return 0;
	return 2 + (int)health->nr_risks + (health->hosts_unranked > 0);
}

static void draw_risk(const struct nvl_health *health, const struct nvl_risk *risk,
		      struct area *cells)
{
	char name[NVL_TEXT_SIZE];

	nvl_place_name(name, sizeof(name), &risk->at);
	draw_text(&cells[RACK], STYLE_PLAIN, "%s", nvl_health_domain_label(health, risk->domain));
	draw_text(&cells[LINK], STYLE_PLAIN, "%s", name);
	draw_right(&cells[SLOT], STYLE_PLAIN, "%s", number_text(risk->at.slot).text);
	draw_right(&cells[RISK], STYLE_STRONG, "%s", count_text(risk->score).text);
	draw_text(&cells[WHY], STYLE_PLAIN, "%s", risk->reason);
}

void service_draw(const struct scene *scene, struct area area, bool focused)
{
	const struct nvl_health *health = &scene->health;
	struct area cells[ARRAY_SIZE(columns)], line = cut_top(&area, 1);

	cut_left(&line, 1);
	cut_right(&line, 1);
	draw_heading(&line, "Links to service, worst first");
	if (health->hosts_unranked > 0) {
		line = cut_bottom(&area, 1);
		draw_text(&line, STYLE_WARN,
			  " Not ranked: %lld host%s, silent or with an older nvld",
			  (s64)health->hosts_unranked, health->hosts_unranked == 1 ? "" : "s");
	}
	if (!health->nr_risks) {
		draw_row(&area, STYLE_DIM, " none");
		return;
	}
	table.unfocused = !focused;
	table_for_each_row(row, cells, &table, area, (int)health->nr_risks)
		draw_risk(health, &health->risks[row], cells);
}

bool service_key(struct top *top, int key)
{
	const struct nvl_risk *risk = &top->scene.health.risks[table.cursor];

	if (key != KEY_ENTER)
		return table_key(&table, key);
	scene_select_place(&top->scene, risk->domain, &risk->at);
	top_open(top, VIEW_LINK);
	return true;
}

bool service_click(int item)
{
	if (item >= FIRST_ITEM)
		table.cursor = item - FIRST_ITEM;
	return item >= FIRST_ITEM;
}
