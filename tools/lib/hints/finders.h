/* SPDX-License-Identifier: GPL-2.0 */
/* Private to the hints: a function for each kind, and what they write with. */
#ifndef NVL_HINTS_FINDERS_H
#define NVL_HINTS_FINDERS_H

#include "hints/hints.h"
#include "model/figures.h"

/* Each fills in the GPUs, summary and causes of a zeroed @hint, or leaves it with no GPU. */
void nvl_hint_find_network(struct nvl_hint *hint, const struct nvl_job_group *group);
void nvl_hint_find_straggler(struct nvl_hint *hint, const struct nvl_job_group *group);
void nvl_hint_find_c2c(struct nvl_hint *hint, const struct nvl_job_group *group);

/* hint.c */
void nvl_hint_add_gpu(struct nvl_hint *hint, const struct nvl_job_gpu *gpu);
void nvl_hint_add_cause(struct nvl_hint *hint, const char *fmt, ...) __printf(2, 3);
/* "tray03 gpu1", "tray03 gpu1 and tray07 gpu0", or "4 GPUs of tray03" */
struct nvl_long_text nvl_hint_gpus_text(const struct nvl_hint *hint);
/* Whether another job has a process on the device, so that its traffic may be that job's. */
bool nvl_gpu_has_other_job(const struct nvl_device *dev, const struct nvl_process *own);
/* Whether the GPU's smoothed rates rest on enough time to tell a pause from a pattern. */
bool nvl_gpu_has_settled(const struct nvl_device *dev);
/* If those of the hint's GPUs do not, say that it may be a passing @phase. */
void nvl_hint_add_caveat(struct nvl_hint *hint, const char *phase);

#endif
