/* SPDX-License-Identifier: GPL-2.0 */
/* What the Rack view adds where each GPU has a row: its use beside its links, and the processes. */
#ifndef NVLTOP_GPU_ROWS_H
#define NVLTOP_GPU_ROWS_H

#include "look.h"

/* Room beside the links for every number, and for bars as well. */
#define GPU_ROWS_FULL_WIDTH 74
#define GPU_ROWS_BARS_WIDTH 112

/* Call this first: it also shares out the width of the rows. */
void gpu_rows_titles(struct area line);
void gpu_rows_draw(struct area line, struct part gpu);

/* Takes the rows that it needs off the top. If they are too few, it shows the selected GPU's. */
void gpu_rows_processes(struct area *area, const struct scene *scene);

#endif
