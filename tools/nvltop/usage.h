/* SPDX-License-Identifier: GPL-2.0 */
/* How jobs, activity, memory and throttling fill a cell of a table. Unknown is a dim "-". */
#ifndef NVLTOP_USAGE_H
#define NVLTOP_USAGE_H

#include "look.h"

/* Right-aligned. "" stands for unknown too. */
void draw_value(struct area cell, const char *text);
/* A name that does not fit loses its beginning, since related jobs and hosts differ at the end. */
void draw_name_end(struct area *line, enum style style, const char *name);
/* Without the unit, which the column's title gives: "41.2", "650". Only zero is "0". */
struct nvl_short_text gigabytes_text(double bytes);
struct nvl_short_text memory_text(const struct nvl_device *gpu); /* "71/86", in GB */
struct nvl_short_text clock_text(const struct nvl_device *gpu); /* "1980 MHz" */
/* Slowdowns come first, as warnings. */
void draw_throttling(struct area *line, s64 reasons);

#endif
