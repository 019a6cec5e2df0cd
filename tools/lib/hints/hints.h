/* SPDX-License-Identifier: GPL-2.0 */
/* What may be slowing a job down, though nothing is broken. No I/O, and no part of a verdict. */
#ifndef NVL_HINTS_HINTS_H
#define NVL_HINTS_HINTS_H

#include "model/selection.h"

enum nvl_hint_kind {
	NVL_HINT_NETWORK,
	NVL_HINT_STRAGGLER,
	NVL_HINT_C2C,
};

/* "network-not-nvlink", "straggler", "c2c-near-capacity" */
extern const struct nvl_names nvl_hint_kinds;

/* It points into its snapshot. A job has at most one of each kind. */
struct nvl_hint {
	enum nvl_hint_kind kind;
	char job_key[NVL_TEXT_SIZE]; /* these three as in its struct nvl_job_group */
	char job_label[NVL_TEXT_SIZE];
	const struct nvl_job *job;
	struct nvl_job_gpu *gpus; /* those that it is about */
	size_t nr_gpus;
	char summary[NVL_TEXT_SIZE]; /* follows the job: "tray03 gpu1 lags: 12 GB/s on NVLink..." */
	char **causes; /* likeliest first */
	size_t nr_causes;
};

struct nvl_hints {
	struct nvl_hint *list;
	size_t count;
};

#define nvl_for_each_hint(hint, hints) array_for_each(hint, (hints)->list, (hints)->count)

/* Give it the whole snapshot. It keeps the hints about @selection, or all if that is NULL. */
void nvl_hints_build(struct nvl_hints *hints, const struct nvl_snapshot *snap,
		     const struct nvl_selection *selection);
void nvl_hints_free(struct nvl_hints *hints);

/* "job 4711: tray03 gpu1 lags: ..." */
struct nvl_sentence nvl_hint_text(const struct nvl_hint *hint);
/* By names, so that it also works for the GPUs of a narrowed copy of the snapshot. */
bool nvl_hint_has_gpu(const struct nvl_hint *hint, const char *node, const char *device);

#endif
