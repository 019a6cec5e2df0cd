/* SPDX-License-Identifier: GPL-2.0 */
/* Every colour and symbol, for 256 colours, 8 or none, in UTF-8 or ASCII. */
#ifndef NVLTOP_THEME_H
#define NVLTOP_THEME_H

#include <curses.h>

#include "base/util.h"

#define THEME_LEVELS 7 /* of load; the tallest still leaves a gap to the row above */
#define THEME_SHADES 2 /* of each level */
#define THEME_LOAD_STEPS (THEME_LEVELS * THEME_SHADES)
#define THEME_EIGHTHS 8
#define THEME_QUARTERS 4

enum style {
	STYLE_PLAIN,
	STYLE_STRONG,
	STYLE_DIM,
	STYLE_ACCENT,
	STYLE_GOOD,
	STYLE_WARN,
	STYLE_FAIL,
	STYLE_TX,
	STYLE_RX,
	STYLE_LOAD, /* the first of THEME_LOAD_STEPS */
	STYLE_SELECTED = STYLE_LOAD + THEME_LOAD_STEPS,
	/* Badges have a background of their own, which they keep on a selected row. */
	STYLE_BADGE_GOOD,
	STYLE_BADGE_WARN,
	STYLE_BADGE_FAIL,
	STYLE_BADGE_UNKNOWN,
	STYLE_BADGE_LABEL,
	STYLE_BADGE_HOT,
	NR_STYLES
};

enum glyph {
	GLYPH_ZERO,
	GLYPH_CURSOR,
	GLYPH_BAR,
	GLYPH_TRACK,
	GLYPH_THUMB,
	GLYPH_UP,
	GLYPH_DOWN,
	GLYPH_DEGREE,
	GLYPH_ELLIPSIS,
	GLYPH_HORIZONTAL,
	GLYPH_VERTICAL,
	GLYPH_TOP_LEFT,
	GLYPH_TOP_RIGHT,
	GLYPH_BOTTOM_LEFT,
	GLYPH_BOTTOM_RIGHT,
	GLYPH_TEE,
	GLYPH_CAPACITY,
	NR_GLYPHS
};

/* After terminal_open(). The locale and NO_COLOR may ask for less than the caller does. */
void theme_init(bool color, bool ascii);
bool theme_ascii(void);
void theme_apply(WINDOW *win, enum style style);

const char *glyph(enum glyph which);
const char *glyph_level(int level); /* 0 to THEME_LEVELS - 1 */
const char *glyph_eighths(int eighths); /* a cell filled from below, 1 to THEME_EIGHTHS */
/* 1 to THEME_QUARTERS. Blocks cannot hang from the top of a cell in steps, so these are dots. */
const char *glyph_quarters(int quarters, bool hanging);
/* A piece of a dotted line, where that many quarters would end. */
const char *glyph_limit(int quarters, bool hanging);

#endif
