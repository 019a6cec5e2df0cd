// SPDX-License-Identifier: GPL-2.0
#include "draw.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <wchar.h>

#define LINE_SIZE 1024

/* Take one character off @text. What the terminal might obey or could not show becomes '?'. */
static wchar_t next_character(const char **text, int *width)
{
	unsigned char byte = **text;
	mbstate_t state = {};
	wchar_t wide;
	size_t len;

	*width = 1;
	if (byte < 0x80) {
		++*text;
		return byte >= ' ' && byte != 0x7f ? byte : '?';
	}
	len = theme_ascii() ? (size_t)-1 : mbrtowc(&wide, *text, strnlen(*text, 4), &state);
	if (len > 4) {
		do
			++*text;
		while ((**text & 0xc0) == 0x80);
		return '?';
	}
	*text += len;
	*width = wcwidth(wide);
	if (*width > 0)
		return wide;
	*width = 1;
	return '?';
}

int text_width(const char *text)
{
	int total = 0, width;

	for (; *text; total += width)
		next_character(&text, &width);
	return total;
}

static void put(struct area *line, enum style style, const char *text)
{
	wchar_t wide[LINE_SIZE];
	int count = 0, used = 0, width;

	if (line->height <= 0)
		return;
	for (; *text && count < LINE_SIZE; count++) {
		wide[count] = next_character(&text, &width);
		if (used + width > line->width)
			break;
		used += width;
	}
	theme_apply(line->win, line->selected && style < STYLE_SELECTED ? STYLE_SELECTED : style);
	mvwaddnwstr(line->win, line->y, line->x, wide, count);
	cut_left(line, used);
}

/* Truncated text ends in an ellipsis, so that part of a number is not taken for all of it. */
static void put_fitted(struct area *line, enum style style, const char *text)
{
	struct area last;

	if (text_width(text) <= line->width) {
		put(line, style, text);
		return;
	}
	last = cut_right(line, 1);
	put(line, style, text);
	put(&last, style, glyph(GLYPH_ELLIPSIS));
	cut_left(line, line->width);
}

#define format_arguments(buffer, fmt)                         \
	do {                                                  \
		va_list args;                                 \
		va_start(args, fmt);                          \
		vsnprintf(buffer, sizeof(buffer), fmt, args); \
		va_end(args);                                 \
	} while (0)

void draw_text(struct area *line, enum style style, const char *fmt, ...)
{
	char text[LINE_SIZE];

	format_arguments(text, fmt);
	if (text[strspn(text, " ")])
		put_fitted(line, style, text);
	else
		put(line, style, text);
}

void draw_right(struct area *line, enum style style, const char *fmt, ...)
{
	char text[LINE_SIZE];
	struct area end;

	format_arguments(text, fmt);
	end = cut_right(line, text_width(text));
	put_fitted(&end, style, text);
}

void draw_repeat(struct area *line, enum style style, const char *symbol, int count)
{
	while (count-- > 0)
		put(line, style, symbol);
}

void draw_fact(struct area *line, const char *label, const char *fmt, ...)
{
	char text[LINE_SIZE];

	format_arguments(text, fmt);
	if (!*text || text_width(label) + !!*label + text_width(text) > line->width)
		return;
	put(line, STYLE_DIM, label);
	cut_left(line, !!*label);
	put(line, STYLE_PLAIN, text);
	cut_left(line, 2);
}

void draw_row(struct area *area, enum style style, const char *fmt, ...)
{
	struct area line = cut_top(area, 1);
	char text[LINE_SIZE];

	format_arguments(text, fmt);
	put_fitted(&line, style, text);
}

/* Where to end a row of @text: after the last word that fits, or within a word that never will. */
static const char *row_end(const char *text, int width)
{
	const char *end = text, *space = NULL;

	while (*end) {
		const char *next = end;
		int taken;

		if (*end == ' ')
			space = end;
		next_character(&next, &taken);
		width -= taken;
		if (width < 0)
			return space ? space : end;
		end = next;
	}
	return end;
}

void draw_wrapped(struct area *area, enum style style, const char *text)
{
	while (*text && area->height > 0) {
		const char *end = area->height > 1 ? row_end(text, area->width) : strchr(text, 0);

		draw_row(area, style, "%.*s", (int)(end - text), text);
		text = end + strspn(end, " ");
	}
}

int wrapped_height(const char *text, int width)
{
	int rows = 0;

	/* Two columns hold any character, so each row takes at least one. */
	for (; *text; rows++) {
		text = row_end(text, max(width, 2));
		text += strspn(text, " ");
	}
	return rows;
}

void draw_heading(struct area *area, const char *title)
{
	struct area line = cut_top(area, 1);

	draw_text(&line, STYLE_ACCENT, "%s", title);
	cut_left(&line, 1);
	draw_repeat(&line, STYLE_DIM, glyph(GLYPH_HORIZONTAL), line.width);
}

void draw_notice(struct area area, const char *text)
{
	int width = min(text_width(text), 72);

	cut_top(&area, area.height / 3);
	cut_left(&area, (area.width - width) / 2);
	area = cut_left(&area, width);
	draw_wrapped(&area, STYLE_PLAIN, text);
}

static void draw_edge(struct area line, enum style style, enum glyph left, const char *middle,
		      enum glyph right)
{
	put(&line, style, glyph(left));
	draw_repeat(&line, style, middle, line.width - 1);
	put(&line, style, glyph(right));
}

struct area draw_box(struct area area, enum style style)
{
	const char *rule = glyph(GLYPH_HORIZONTAL);

	draw_edge(cut_top(&area, 1), style, GLYPH_TOP_LEFT, rule, GLYPH_TOP_RIGHT);
	draw_edge(cut_bottom(&area, 1), style, GLYPH_BOTTOM_LEFT, rule, GLYPH_BOTTOM_RIGHT);
	for (struct area rest = area; rest.height > 0;)
		draw_edge(cut_top(&rest, 1), style, GLYPH_VERTICAL, " ", GLYPH_VERTICAL);
	cut_left(&area, 1);
	cut_right(&area, 1);
	return area;
}

int steps_filled(double share, int steps)
{
	return share > 0 ? max(1, (int)lround(fmin(share, 1) * steps)) : 0;
}

void draw_bar(struct area line, enum style style, double share)
{
	if (isnan(share))
		return;
	draw_repeat(&line, style, glyph(GLYPH_BAR), steps_filled(share, line.width));
	draw_repeat(&line, STYLE_DIM, glyph(GLYPH_TRACK), line.width);
}

void draw_column(struct area area, enum style style, double share)
{
	int eighths = steps_filled(share, area.height * THEME_EIGHTHS);
	struct area line;

	if (share == 0) {
		line = cut_bottom(&area, 1);
		draw_repeat(&line, STYLE_DIM, glyph(GLYPH_ZERO), line.width);
	}
	for (; eighths > 0; eighths -= THEME_EIGHTHS) {
		line = cut_bottom(&area, 1);
		draw_repeat(&line, style, glyph_eighths(min(eighths, THEME_EIGHTHS)), line.width);
	}
}

void draw_scrollbar(struct area area, int first, int shown, int count)
{
	int length, start;

	if (count <= shown)
		return;
	length = max(1, area.height * shown / count);
	start = (int)((s64)(area.height - length) * first / (count - shown));
	for (int y = 0; area.height > 0; y++) {
		bool thumb = y >= start && y < start + length;

		draw_row(&area, thumb ? STYLE_ACCENT : STYLE_DIM, "%s",
			 glyph(thumb ? GLYPH_THUMB : GLYPH_VERTICAL));
	}
}
