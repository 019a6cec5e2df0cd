/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Traffic as a share of capacity, in cells, bars and sparklines. Most jobs use a small part of
 * their links, so the scale is finest at its low end.
 */
#ifndef NVLTOP_LOAD_H
#define NVLTOP_LOAD_H

#include "look.h"
#include "trend.h"

/* One cell. @share is from 0 to 1, or NaN. */
struct look load_look(double share);
/* Its length is linear. A light load, which length alone cannot show, has its cell's look. */
void draw_load_bar(struct area line, enum style style, double share);
/* The rate and its bar. Where both just fit, the rate is GB/s without its unit. */
void draw_rate(struct area line, enum style style, double rate, double capacity);
/* The busier direction, newest at the right. Without a capacity, the peak stands in for it. */
void draw_sparkline(struct area line, const struct series *series, double capacity);
/* Two rows: each height in both its shades, and the percentage at which it begins. */
void draw_load_legend(struct area *area);

#endif
