// SPDX-License-Identifier: GPL-2.0
/* nvidia-smi topo -m: "NV18" in a cell says that 18 working links join two GPUs. */
#include "source/saved/format.h"

/* Tabs often turn into spaces, and people redraw the matrix as a Markdown table. */
#define GAPS " \t|"

struct matrix {
	s64 columns; /* of GPUs, by the heading; 0 if that is missing */
	s64 last_row;
	bool has_row;
};

/* "GPU3", moving *@at to the next cell. */
static bool read_label(const char **at, s64 *index)
{
	const char *digits = skip_prefix(*at + strspn(*at, GAPS), "GPU");

	if (!digits || !saved_read_number(&digits, index) || !strchr(GAPS, *digits))
		return false;
	*at = digits + strspn(digits, GAPS);
	return true;
}

/* The number of GPUs in a heading, or 0. The matrix of "topo -p2p" has no affinity. */
static s64 count_columns(const char *line)
{
	s64 count = 0, index;

	while (read_label(&line, &index) && index == count)
		count++;
	return count && (strstr(line, "CPU Affinity") || skip_prefix(line, "NIC")) ? count : 0;
}

/* The links in a cell; -1 for a GPU's own; -2 if it is no cell of this matrix. */
static int read_cell(const char **at)
{
	static const char *const paths[] = { "SYS", "NODE", "PHB", "PXB", "PIX", "SOC" };
	const char *cell = *at, *digits = skip_prefix(cell, "NV");
	size_t len = strcspn(cell, GAPS);
	s64 count;

	*at += len + strspn(cell + len, GAPS);
	if (digits && saved_read_number(&digits, &count) && count <= NVL_MAX_PORTS)
		return (int)count;
	array_for_each(path, paths, ARRAY_SIZE(paths))
		if (skip_prefix(cell, *path))
			return 0;
	return len == 1 && *cell == 'X' ? -1 : -2;
}

/* Returns how many cells the row of GPU *@row has, or 0 if the line is no such row. */
static s64 read_row(const char *line, s64 *row, u8 links[NVL_MAX_DEVICES])
{
	s64 cells = 0;

	if (!read_label(&line, row))
		return 0;
	for (int cell; cells < NVL_MAX_DEVICES && (cell = read_cell(&line)) > -2; cells++) {
		if ((cell == -1) != (cells == *row))
			return 0;
		links[cells] = max(cell, 0);
	}
	return cells > *row ? cells : 0;
}

static bool matrix_starts(const char *line)
{
	u8 links[NVL_MAX_DEVICES];
	s64 row;

	return (*line == 'G' || *line == '|') &&
	       (count_columns(line) || read_row(line, &row, links) > 1);
}

static struct saved_gpu *gpu_of(struct saved_output *output, s64 index)
{
	struct saved_gpu *gpu =
		index < NVL_MAX_DEVICES ? saved_gpu_at(&output->sample, (int)index) : NULL;

	return gpu ?: saved_output_add_gpu(output, index);
}

/* Pastes lose rows, so each count is noted at both of its ends. */
static void store_row(struct saved_output *output, s64 row, const u8 *links, s64 cells)
{
	const struct matrix *matrix = output->state;
	struct saved_gpu *gpu;

	for (s64 column = 0; column < cells; column++) {
		if (column >= matrix->columns && column != row && !links[column])
			continue;
		gpu = gpu_of(output, column);
		if (!gpu)
			return;
		gpu->parts = PART_TOPOLOGY;
		if (column > row || !gpu->links_to[row])
			gpu->links_to[row] = links[column];
	}
	gpu = gpu_of(output, row);
	if (gpu)
		memcpy(gpu->links_to, links, cells);
}

static bool matrix_read(struct saved_output *output, char *line)
{
	struct matrix *matrix = output->state;
	s64 columns = count_columns(line), row, cells;
	u8 links[NVL_MAX_DEVICES];

	if (columns) {
		if (matrix->columns || matrix->has_row)
			return false;
		matrix->columns = columns;
		for (s64 index = 0; index < columns && gpu_of(output, index); index++)
			;
		return true;
	}
	cells = read_row(line, &row, links);
	if (!cells || (matrix->has_row && row <= matrix->last_row))
		return false;
	matrix->has_row = true;
	matrix->last_row = row;
	/* In a row that is cut short, "NV1" may have been "NV18", and later GPUs would have none. */
	if (output->unfinished && (!matrix->columns || !strpbrk(line, "-/")))
		return true;
	if (cells >= matrix->columns)
		store_row(output, row, links, matrix->columns ?: cells);
	return true;
}

const struct saved_format saved_matrix_format = { matrix_starts, sizeof(struct matrix),
						  matrix_read };
