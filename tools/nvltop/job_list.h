/* SPDX-License-Identifier: GPL-2.0 */
/* The rows of the Jobs view and their figures, sorted and folded. Nothing here draws. */
#ifndef NVLTOP_JOB_LIST_H
#define NVLTOP_JOB_LIST_H

#include "base/map.h"
#include "model/figures.h"
#include "scene.h"

#define AT_LEAST ">=" /* before a partial sum */

enum job_column {
	JOB_NAME,
	JOB_USER,
	JOB_GPUS,
	JOB_RANK,
	JOB_PID,
	JOB_NVLINK,
	JOB_LOAD,
	JOB_TX,
	JOB_RX,
	JOB_C2C,
	JOB_NETWORK,
	JOB_PCIE,
	JOB_BUSY,
	JOB_SM,
	JOB_TENSOR,
	JOB_MEMORY_BANDWIDTH,
	JOB_CLOCK,
	JOB_THROTTLING,
	JOB_DIFFERENCE,
	JOB_HISTORY,
	NR_JOB_COLUMNS
};

/* In the order of the list. Only the first kind has a job and processes. */
enum section_kind {
	SECTION_JOB,
	SECTION_IDLE, /* GPUs with no process */
	SECTION_UNLISTED, /* GPUs whose processes are not known */
	SECTION_SILENT, /* GPUs and hosts that give no data, and had no known process */
	SECTION_DOUBTFUL, /* hosts that the selection leaves out, but may have GPUs of */
	NR_SECTION_KINDS
};

/* A heading and the GPUs under it. An entry without a device stands for a whole host. */
struct section {
	enum section_kind kind;
	struct nvl_job_group group;
	/* These two are of the whole job, however the screen is narrowed. */
	struct nvl_spread spread; /* of smoothed NVLink rates */
	size_t nr_gpus;
	bool open;
};

struct job_row {
	const struct section *section;
	const struct nvl_job_gpu *gpu; /* NULL for the heading */
	double key;
};

enum folding {
	FOLD_TO_FIT,
	FOLD_ALL,
	FOLD_NONE,
};

/* Zeroed means empty, and folded to fit. It points into the scene. */
struct job_list {
	struct section *sections;
	size_t nr_sections;
	struct job_row *rows;
	size_t nr_rows;

	enum folding folding;
	struct nvl_map chosen; /* sections that the user has folded or unfolded, by key */
};

void job_list_gather(struct job_list *list, const struct scene *scene);
/* Make the rows. Unless the user chose, a section is unfolded only if all headings fit @room. */
void job_list_arrange(struct job_list *list, enum job_column column, bool ascending, int room);

/* These take effect when the rows are next made. */
void job_list_unfold(struct job_list *list, const struct section *section, bool open);
void job_list_unfold_all(struct job_list *list, bool open);

/* Of a GPU, or the sum over a heading's. */
struct nvl_traffic job_row_traffic(const struct job_row *row, enum nvl_path path);
/* Whether that sum lacks a GPU which gives data, but has no rate on this path. */
bool job_row_is_partial(const struct job_row *row, enum nvl_path path);
/* NaN if it is unknown. A heading has the sum of rates, the mean of ratios, and the widest difference. */
double job_row_value(const struct job_row *row, enum job_column column);

static inline bool starts_host(const struct nvl_job_group *group, const struct nvl_job_gpu *gpu)
{
	return gpu == group->gpus || gpu->node != gpu[-1].node;
}

static inline bool section_has_figures(const struct section *section)
{
	return section->kind < SECTION_SILENT;
}

#endif
