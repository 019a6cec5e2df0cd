// SPDX-License-Identifier: GPL-2.0
#include "grid.h"

#include <stdlib.h>
#include <string.h>

#include "metric.h"

#define MAX_GPUS_LISTED 16
#define LINKS_IF_UNKNOWN 18 /* room enough for the words that stand in for links */
#define CELLS_IF_SHARED 18 /* four such GPUs fit 80 columns */

/* Spread @gpus out by module id, if the ids allow it. Returns the number of places. */
static size_t place_by_module(const struct nvl_device **gpus, size_t count, size_t places)
{
	const struct nvl_device *spread[NVL_MAX_DEVICES] = {};

	for (size_t i = 0; i < count; i++) {
		s64 id = gpus[i]->module_id;

		if (id < 1 || id > (s64)places || spread[id - 1])
			return 0;
		spread[id - 1] = gpus[i];
	}
	memcpy(gpus, spread, places * sizeof(*gpus));
	return places;
}

static void add_node(struct grid *grid, const struct nvl_domain *domain,
		     const struct nvl_node *node)
{
	const struct nvl_device *gpus[NVL_MAX_DEVICES], *position = nvl_node_position(node);
	size_t count = host_gpus(node, gpus), places = 0, placed = 0;

	/* The BMC of a switch tray or a power shelf. The Sensors and Switches views have it. */
	if (!nvl_node_is_host(node) && domain->totals.gpus)
		return;

	if (position && !(grid->narrowed && grid->listed))
		places = place_by_module(gpus, count,
					 domain->system ? domain->system->gpus_per_host : count);
	if (count)
		grid->by_module &= places && places <= (size_t)grid->columns;
	places = places ?: count;
	do {
		struct grid_row *row = array_add(grid->rows, grid->nr_rows);

		row->node = node;
		row->tray = position ? position->tray : NVL_UNKNOWN;
		row->continued = placed;
		while (placed < places && row->nr_gpus < grid->columns)
			row->gpus[row->nr_gpus++] = gpus[placed++];
	} while (placed < places);
}

static bool comes_before(const struct nvl_missing_tray *missing, const struct nvl_node *node)
{
	const struct nvl_device *position = nvl_node_position(node);
	int order;

	if (!position)
		return true;
	order = strcmp(missing->chassis_serial, position->chassis_serial);
	return *missing->chassis_serial && (order ? order < 0 : missing->tray < position->tray);
}

static void measure(struct grid *grid, const struct nvl_domain *domain, int width)
{
	int max_gpus = domain->system ? (int)domain->system->gpus_per_host : 1, total = 0;

	array_for_each(node, domain->nodes, domain->nr_nodes) {
		int count = 0;

		nvl_for_each_device(dev, *node) {
			if (dev->type != NVL_DEVICE_TYPE_GPU)
				continue;
			count++;
			grid->links = max(grid->links, count_links(dev));
		}
		max_gpus = max(max_gpus, count);
		total += count;
	}
	grid->links = grid->links ?: LINKS_IF_UNKNOWN;
	grid->listed = total <= MAX_GPUS_LISTED && !domain->nr_missing_trays;

	grid->columns = grid->listed ? 1 : min(max_gpus, GRID_MAX_COLUMNS);
	grid->links_per_cell = 1;
	if (!grid->listed && grid->columns * (grid->links + 1) - 1 > width)
		grid->links_per_cell = divide_up(grid->links, CELLS_IF_SHARED);
	grid->cells = divide_up(grid->links, grid->links_per_cell);

	/* Halving keeps the rows of one host equally long. */
	while (grid->columns > 1 && grid->columns * (grid->cells + 1) - 1 > width)
		grid->columns = (grid->columns + 1) / 2;
}

void grid_build(struct grid *grid, const struct nvl_domain *domain, int width, bool narrowed)
{
	/* If hosts that never answered account for every gap, their rows say more than the gaps. */
	size_t nr_missing_trays = domain->nodes_missing ? domain->nr_missing_trays : 0, next = 0;

	*grid = (struct grid){ .narrowed = narrowed, .by_module = true };
	measure(grid, domain, width);
	for (size_t i = 0; i <= domain->nr_nodes; i++) {
		const struct nvl_node *node = i < domain->nr_nodes ? domain->nodes[i] : NULL;

		while (next < nr_missing_trays &&
		       (!node || comes_before(&domain->missing_trays[next], node)))
			array_add(grid->rows, grid->nr_rows)->tray =
				domain->missing_trays[next++].tray;
		if (node)
			add_node(grid, domain, node);
	}
}

void grid_free(struct grid *grid)
{
	free(grid->rows);
	*grid = (struct grid){};
}
