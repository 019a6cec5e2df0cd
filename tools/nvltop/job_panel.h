/* SPDX-License-Identifier: GPL-2.0 */
/* Below the list of jobs: the one under the cursor, with its balance, its hints and its plot. */
#ifndef NVLTOP_JOB_PANEL_H
#define NVLTOP_JOB_PANEL_H

#include "job_list.h"
#include "layout.h"
#include "trend.h"

/* How much of @area it needs. That is the same for every job, so the list stays still. */
int job_panel_height(const struct scene *scene, struct area area);
void job_panel_draw(struct area area, const struct scene *scene, const struct trend *trend,
		    const struct job_row *row);

/* NVLink rates of a GPU, or the sums over those of a heading. */
void job_row_series(const struct trend *trend, const struct job_row *row, struct series *series);

#endif
