/* SPDX-License-Identifier: GPL-2.0 */
/* This process's place in a parallel job, as its launcher gives it in the environment. */
#ifndef NVLCTL_STAT_TASK_H
#define NVLCTL_STAT_TASK_H

#include "model/snapshot.h"

/* Unknown unless this is one of several tasks. */
s64 task_rank(void);
s64 task_slurm_job(void); /* or unknown */

#endif
