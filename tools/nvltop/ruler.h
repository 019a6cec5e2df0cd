/* SPDX-License-Identifier: GPL-2.0 */
/* What stands over a column of the rack: its GPUs' name, their module, and link numbers. */
#ifndef NVLTOP_RULER_H
#define NVLTOP_RULER_H

#include "draw.h"
#include "grid.h"

/* Over cells of @cell_width. In a @block of one row, a short title covers the first numbers. */
void draw_column_title(struct area block, enum style style, const struct grid *grid, int column,
		       int cell_width);
/* Only the numbers. Each begins over its link. */
void draw_ruler(struct area line, const struct grid *grid, int cell_width);

#endif
