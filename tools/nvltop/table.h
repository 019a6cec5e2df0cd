/* SPDX-License-Identifier: GPL-2.0 */
/* A list with a heading, a cursor and a scroll bar, whose columns share out the width. */
#ifndef NVLTOP_TABLE_H
#define NVLTOP_TABLE_H

#include "draw.h"

#define TABLE_MAX_COLUMNS 28

struct column {
	const char *title;
	int width; /* at least */
	int grow; /* its share of the spare width */
	bool right; /* the title's alignment */
	int from; /* left out of tables narrower than this */
};

struct table {
	const struct column *columns;
	int nr_columns;
	int cursor;
	const struct column *sorted; /* marked in the heading, or NULL */
	bool ascending;
	/* For two tables in one view. */
	bool unfocused; /* its cursor is not drawn */
	int first_item; /* added to the targets of its rows */

	/* As last drawn. */
	int nr_rows;
	int first;
	int shown;
	int widths[TABLE_MAX_COLUMNS];
	struct area rest;
};

#define TABLE(array)                                                \
	{                                                           \
		.columns = (array), .nr_columns = ARRAY_SIZE(array) \
	}

/* A row's target is its number; a title's is below zero. */
#define TABLE_TITLE_ITEM(column) (-1 - (column))

/* Draws the heading, and returns the first visible row. */
int table_begin(struct table *table, struct area area, int nr_rows);
/* Fills @cells with an area for each column. False past the last visible row. */
bool table_row(struct table *table, int row, struct area *cells);

#define table_for_each_row(row, cells, table, area, nr_rows) \
	for (int row = table_begin(table, area, nr_rows); table_row(table, row, cells); row++)

/* For rows that the caller places itself: share out the width and draw the heading; then each row. */
void table_titles(struct table *table, struct area line);
void table_split(const struct table *table, struct area line, struct area *cells);

/* Move the cursor. False for a key that does not. */
bool table_key(struct table *table, int key);
/* How far a key moves a cursor down a list, or 0. */
int key_rows(int key, int page, int count);

#endif
