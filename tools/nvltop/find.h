/* SPDX-License-Identifier: GPL-2.0 */
/* Finding parts by what the user types. */
#ifndef NVLTOP_FIND_H
#define NVLTOP_FIND_H

#include "scene.h"

/* Whether each word of @query names something about @part, in any case. */
bool part_matches(struct part part, const char *query);
/* The same for a job's own names and its user; and for one of its GPUs, with its processes there. */
bool job_matches(const struct nvl_job_group *group, const char *query);
bool job_gpu_matches(const struct nvl_job_gpu *gpu, const char *query);

/* Select match number @nth, counting round. Returns how many there are. */
int find_select(struct scene *scene, const char *query, int nth);

#endif
