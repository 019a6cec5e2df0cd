// SPDX-License-Identifier: GPL-2.0
#include "theme.h"

#include <langinfo.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT (-1)

struct paint {
	short fore;
	short back;
	attr_t attributes;
};

/* A level of load: darker in its lower part, and brighter in its upper. */
#define SHADES(dark, bright, basic)                               \
	{ { dark, DEFAULT }, { basic, DEFAULT, A_DIM }, A_DIM },  \
	{                                                         \
		{ bright, DEFAULT }, { basic, DEFAULT }, A_NORMAL \
	}

/*
 * The terminal's own background always shows through, so each foreground is a middle tone that
 * reads on black and on white. Load runs from violet to green: red and yellow mean trouble alone.
 */
static const struct {
	struct paint rich;
	struct paint basic;
	attr_t mono;
} styles[NR_STYLES] = {
	[STYLE_PLAIN] = { { DEFAULT, DEFAULT }, { DEFAULT, DEFAULT }, A_NORMAL },
	[STYLE_STRONG] = { { DEFAULT, DEFAULT, A_BOLD }, { DEFAULT, DEFAULT, A_BOLD }, A_BOLD },
	[STYLE_DIM] = { { 244, DEFAULT }, { DEFAULT, DEFAULT, A_DIM }, A_DIM },
	[STYLE_ACCENT] = { { 32, DEFAULT, A_BOLD }, { COLOR_CYAN, DEFAULT, A_BOLD }, A_BOLD },
	[STYLE_GOOD] = { { 29, DEFAULT }, { COLOR_GREEN, DEFAULT }, A_NORMAL },
	[STYLE_WARN] = { { 166, DEFAULT, A_BOLD }, { COLOR_MAGENTA, DEFAULT, A_BOLD }, A_BOLD },
	[STYLE_FAIL] = { { 196, DEFAULT, A_BOLD }, { COLOR_RED, DEFAULT, A_BOLD }, A_BOLD },
	[STYLE_TX] = { { 36, DEFAULT }, { COLOR_GREEN, DEFAULT }, A_NORMAL },
	[STYLE_RX] = { { 68, DEFAULT }, { COLOR_CYAN, DEFAULT }, A_DIM },
	[STYLE_LOAD] = SHADES(60, 134, COLOR_CYAN),
	SHADES(97, 135, COLOR_CYAN),
	SHADES(61, 105, COLOR_CYAN),
	SHADES(26, 33, COLOR_CYAN),
	SHADES(31, 38, COLOR_GREEN),
	SHADES(30, 37, COLOR_GREEN),
	SHADES(29, 35, COLOR_GREEN),
	[STYLE_SELECTED] = { { 231, 25 }, { COLOR_BLACK, COLOR_CYAN }, A_REVERSE },
	[STYLE_BADGE_GOOD] = { { 231, 29, A_BOLD }, { COLOR_BLACK, COLOR_GREEN }, A_BOLD },
	[STYLE_BADGE_WARN] = { { 16, 214, A_BOLD }, { COLOR_BLACK, COLOR_YELLOW }, A_REVERSE },
	[STYLE_BADGE_FAIL] = { { 231, 160, A_BOLD },
			       { COLOR_WHITE, COLOR_RED, A_BOLD },
			       A_REVERSE | A_BOLD },
	[STYLE_BADGE_UNKNOWN] = { { 231, 242 }, { DEFAULT, DEFAULT, A_REVERSE }, A_REVERSE },
	[STYLE_BADGE_LABEL] = { { 231, 91, A_BOLD },
				{ COLOR_WHITE, COLOR_MAGENTA, A_BOLD },
				A_REVERSE },
	[STYLE_BADGE_HOT] = { { 231, 56, A_BOLD }, { COLOR_WHITE, COLOR_BLUE, A_BOLD }, A_REVERSE },
};

/* UTF-8, then ASCII. */
static const char *const glyphs[NR_GLYPHS][2] = {
	[GLYPH_ZERO] = { "·", "_" },	     [GLYPH_CURSOR] = { "◆", "@" },
	[GLYPH_BAR] = { "■", "|" },	     [GLYPH_TRACK] = { "·", "." },
	[GLYPH_THUMB] = { "┃", "#" },	     [GLYPH_UP] = { "↑", "^" },
	[GLYPH_DOWN] = { "↓", "v" },	     [GLYPH_DEGREE] = { "°", " " },
	[GLYPH_ELLIPSIS] = { "…", ">" },     [GLYPH_HORIZONTAL] = { "─", "-" },
	[GLYPH_VERTICAL] = { "│", "|" },     [GLYPH_TOP_LEFT] = { "┌", "+" },
	[GLYPH_TOP_RIGHT] = { "┐", "+" },    [GLYPH_BOTTOM_LEFT] = { "└", "+" },
	[GLYPH_BOTTOM_RIGHT] = { "┘", "+" }, [GLYPH_TEE] = { "┬", "+" },
	[GLYPH_CAPACITY] = { "┈", "~" },
};

static const char *const blocks[THEME_EIGHTHS][2] = {
	{ "▁", "." }, { "▂", ":" }, { "▃", ";" }, { "▄", "=" },
	{ "▅", "+" }, { "▆", "*" }, { "▇", "#" }, { "█", "#" },
};

/* Standing, then hanging. */
static const char *const dots[2][THEME_QUARTERS][2] = {
	{ { "⣀", "." }, { "⣤", ":" }, { "⣶", "+" }, { "⣿", "#" } },
	{ { "⠉", "'" }, { "⠛", "\"" }, { "⠿", "+" }, { "⣿", "#" } },
};

static attr_t attributes[NR_STYLES];
static bool colored;
static bool ascii_only;

void theme_init(bool color, bool ascii)
{
	const char *no_color = getenv("NO_COLOR");

	ascii_only = ascii || strcmp(nl_langinfo(CODESET), "UTF-8") != 0;
	colored = color && !(no_color && *no_color) && has_colors() && start_color() == OK &&
		  use_default_colors() == OK;

	for (int style = 0; style < NR_STYLES; style++) {
		/* Direct-colour terminals read the numbers of the 256 as shades of blue. */
		const struct paint *paint = COLORS == 256 ? &styles[style].rich :
							    &styles[style].basic;

		attributes[style] = colored ? paint->attributes : styles[style].mono;
		if (colored)
			init_pair((short)(style + 1), paint->fore, paint->back);
	}
}

bool theme_ascii(void)
{
	return ascii_only;
}

void theme_apply(WINDOW *win, enum style style)
{
	bool painted = colored && style != STYLE_PLAIN;

	wattr_set(win, attributes[style], painted ? (short)(style + 1) : 0, NULL);
}

const char *glyph(enum glyph which)
{
	return glyphs[which][ascii_only];
}

const char *glyph_level(int level)
{
	return blocks[level][ascii_only];
}

const char *glyph_eighths(int eighths)
{
	return blocks[eighths - 1][ascii_only];
}

const char *glyph_quarters(int quarters, bool hanging)
{
	return dots[hanging][quarters - 1][ascii_only];
}

const char *glyph_limit(int quarters, bool hanging)
{
	static const char *const from_top[THEME_QUARTERS] = { "⠁", "⠂", "⠄", "⡀" };

	if (ascii_only)
		return glyph(GLYPH_CAPACITY);
	return from_top[hanging ? quarters - 1 : THEME_QUARTERS - quarters];
}
