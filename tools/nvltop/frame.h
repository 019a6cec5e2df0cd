/* SPDX-License-Identifier: GPL-2.0 */
/* What surrounds every view: tabs and labels, totals, the worst finding and the keys. */
#ifndef NVLTOP_FRAME_H
#define NVLTOP_FRAME_H

#include "top.h"

/* Draws all of stdscr. Nothing is sent until refresh(), and then only what changed. */
void frame_draw(struct top *top);

#endif
