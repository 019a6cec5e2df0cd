/* SPDX-License-Identifier: GPL-2.0 */
/* Where each GPU of a domain goes in the rack view. Nothing here draws. */
#ifndef NVLTOP_GRID_H
#define NVLTOP_GRID_H

#include "model/domain.h"

#define GRID_MAX_COLUMNS 8

/* A host, part of one, or a place that no host fills. */
struct grid_row {
	const struct nvl_node *node; /* NULL for a missing tray */
	s64 tray;
	bool continued; /* the same host as the row above */
	int nr_gpus;
	const struct nvl_device *gpus[GRID_MAX_COLUMNS]; /* NULL where one is missing */
};

struct grid {
	struct grid_row *rows;
	size_t nr_rows;
	int columns;
	int links; /* of the GPU that has the most */
	int links_per_cell; /* 1, unless a host would not fit its row */
	int cells; /* of one GPU */
	bool listed; /* so few GPUs that each has a row */
	bool narrowed; /* GPUs have been left out on purpose, so a gap is no missing GPU */
	bool by_module; /* column n holds module n + 1 */
};

/* Puts as many GPUs side by side as fit @width, with cells of one character. */
void grid_build(struct grid *grid, const struct nvl_domain *domain, int width, bool narrowed);
void grid_free(struct grid *grid);

#endif
