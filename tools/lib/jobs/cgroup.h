/* SPDX-License-Identifier: GPL-2.0 */
/* The job that a process's cgroups put it in. No I/O. */
#ifndef NVL_JOBS_CGROUP_H
#define NVL_JOBS_CGROUP_H

#include "model/snapshot.h"

/* From the least to the most telling. With cgroup v1, the most telling hierarchy decides. */
enum nvl_cgroup_owner {
	NVL_CGROUP_UNREADABLE, /* the text names no cgroup */
	NVL_CGROUP_NO_JOB,
	NVL_CGROUP_UNCLEAR, /* a scheduler's, but it names no job in a place that can be trusted */
	NVL_CGROUP_POD,
	NVL_CGROUP_SLURM,
};

struct nvl_cgroup {
	enum nvl_cgroup_owner owner;
	struct nvl_job job; /* with no name */
	char step[32]; /* Slurm's: "0", "batch"; or "" */
	char sluid_path[NVL_TEXT_SIZE]; /* the job's cgroup, if a SLUID stands for its number */
};

/* @text is that of /proc/PID/cgroup, and is cut up. */
struct nvl_cgroup nvl_cgroup_parse(char *text);

#endif
