/* SPDX-License-Identifier: GPL-2.0 */
/* Text and small graphics, clipped to an area. All that reaches the screen passes through here. */
#ifndef NVLTOP_DRAW_H
#define NVLTOP_DRAW_H

#include "layout.h"
#include "theme.h"

/* Write at one end of the area's first row, and take that room off the area. */
void draw_text(struct area *line, enum style style, const char *fmt, ...) __printf(3, 4);
void draw_right(struct area *line, enum style style, const char *fmt, ...) __printf(3, 4);
void draw_repeat(struct area *line, enum style style, const char *symbol, int count);
/* "label value  ", unless the value is empty or the pair does not fit. */
void draw_fact(struct area *line, const char *label, const char *fmt, ...) __printf(3, 4);

/* These take whole rows off the top. */
void draw_row(struct area *area, enum style style, const char *fmt, ...) __printf(3, 4);
void draw_wrapped(struct area *area, enum style style, const char *text);
void draw_heading(struct area *area, const char *title);

/* A message in the middle of an otherwise empty area. */
void draw_notice(struct area area, const char *text);
/* Returns the inside. */
struct area draw_box(struct area area, enum style style);
/* @share is from 0 to 1. NaN draws nothing, not even the track. */
void draw_bar(struct area line, enum style style, double share);
/* The same, upright. */
void draw_column(struct area area, enum style style, double share);
/* In the area's first column, and only if something is scrolled off. */
void draw_scrollbar(struct area area, int first, int shown, int count);

int text_width(const char *text);
int wrapped_height(const char *text, int width); /* the rows that draw_wrapped() would take */
/* How many of @steps a share fills. Anything above zero shows. */
int steps_filled(double share, int steps);

#endif
