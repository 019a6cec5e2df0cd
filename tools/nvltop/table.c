// SPDX-License-Identifier: GPL-2.0
#include "table.h"

#include "canvas.h"

static void share_width(struct table *table, int width)
{
	int spare = width + 1, shares = 0;

	for (int i = 0; i < table->nr_columns; i++) {
		const struct column *column = &table->columns[i];

		table->widths[i] = width >= column->from ? column->width : 0;
		if (table->widths[i]) {
			spare -= column->width + 1;
			shares += column->grow;
		}
	}
	for (int i = 0; i < table->nr_columns && shares && spare > 0; i++)
		if (table->widths[i])
			table->widths[i] += spare * table->columns[i].grow / shares;
}

void table_split(const struct table *table, struct area line, struct area *cells)
{
	for (int i = 0; i < table->nr_columns; i++) {
		cells[i] = cut_left(&line, table->widths[i]);
		cut_left(&line, table->widths[i] > 0);
	}
}

void table_titles(struct table *table, struct area line)
{
	struct area cells[TABLE_MAX_COLUMNS];

	share_width(table, line.width);
	table_split(table, line, cells);
	for (int i = 0; i < table->nr_columns; i++) {
		const struct column *column = &table->columns[i];
		enum style style = column == table->sorted ? STYLE_ACCENT : STYLE_DIM;
		const char *arrow = "";

		if (column == table->sorted)
			arrow = glyph(table->ascending ? GLYPH_UP : GLYPH_DOWN);
		canvas_target(cells[i], TABLE_TITLE_ITEM(i), false);
		if (column->right)
			draw_right(&cells[i], style, "%s%s", arrow, column->title);
		else
			draw_text(&cells[i], style, "%s%s", column->title, arrow);
	}
}

int table_begin(struct table *table, struct area area, int nr_rows)
{
	struct area gutter = cut_right(&area, 1);

	cut_left(&area, 1);
	table_titles(table, cut_top(&area, 1));
	cut_top(&gutter, 1);

	table->rest = area;
	table->nr_rows = nr_rows;
	table->shown = area.height;
	table->cursor = clamp(table->cursor, 0, nr_rows - 1);
	table->first = scroll_to(table->first, table->cursor, table->shown, nr_rows);
	draw_scrollbar(gutter, table->first, table->shown, nr_rows);
	return table->first;
}

bool table_row(struct table *table, int row, struct area *cells)
{
	struct area line = cut_top(&table->rest, 1);
	struct area fill;

	if (row >= table->nr_rows || !line.height)
		return false;
	line.selected = row == table->cursor && !table->unfocused;
	canvas_target(line, table->first_item + row, line.selected);
	fill = line;
	if (line.selected)
		draw_repeat(&fill, STYLE_SELECTED, " ", fill.width);
	table_split(table, line, cells);
	return true;
}

int key_rows(int key, int page, int count)
{
	switch (key) {
	case KEY_UP:
		return -1;
	case KEY_DOWN:
		return 1;
	case KEY_PPAGE:
		return -max(page, 1);
	case KEY_NPAGE:
		return max(page, 1);
	case KEY_HOME:
		return -max(count, 1);
	case KEY_END:
		return max(count, 1);
	default:
		return 0;
	}
}

bool table_key(struct table *table, int key)
{
	int rows = key_rows(key, table->shown, table->nr_rows);

	table->cursor = clamp(table->cursor + rows, 0, table->nr_rows - 1);
	return rows;
}
