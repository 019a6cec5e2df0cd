/* SPDX-License-Identifier: GPL-2.0 */
/* A snapshot's GPUs, grouped by the jobs that have processes on them. */
#ifndef NVL_MODEL_JOBS_H
#define NVL_MODEL_JOBS_H

#include "model/snapshot.h"

struct nvl_job_gpu {
	const struct nvl_node *node;
	const struct nvl_device *dev;
	const struct nvl_process *process; /* the job's first one there */
};

/*
 * A Slurm job, a pod, or one user's processes on one host that belong to neither. It points into
 * its snapshot. A GPU that two jobs use is in both.
 */
struct nvl_job_group {
	char key[NVL_TEXT_SIZE]; /* the same in every snapshot */
	char label[NVL_TEXT_SIZE]; /* "4711", "team/worker-0", or "alice@tray03" for no job */
	const struct nvl_job *job; /* of unknown kind for no job */
	const char *user; /* "" if unknown */
	struct nvl_job_gpu *gpus; /* in the snapshot's order */
	size_t nr_gpus;
};

struct nvl_jobs {
	struct nvl_job_group *list; /* in the order in which the snapshot first names them */
	size_t count;
};

#define nvl_for_each_job(group, jobs) array_for_each(group, (jobs)->list, (jobs)->count)
#define nvl_for_each_job_gpu(gpu, group) array_for_each(gpu, (group)->gpus, (group)->nr_gpus)

void nvl_jobs_build(struct nvl_jobs *jobs, const struct nvl_snapshot *snap);
/*
 * Nothing on a host says which pods work together, but a user can. The pods that match one of
 * @patterns with a '*' in it are one group, which has the pattern as label and the first's job.
 */
void nvl_jobs_build_joined(struct nvl_jobs *jobs, const struct nvl_snapshot *snap,
			   char *const *patterns, size_t nr_patterns);
void nvl_jobs_free(struct nvl_jobs *jobs);

/* What people call it: its name, or else its id. */
static inline const char *nvl_job_label(const struct nvl_job *job)
{
	return job->name[0] ? job->name : job->id;
}

/* "job 4711", "pod team/worker-0" or "alice@tray03", from a group's job and label. */
struct nvl_long_text nvl_job_title(const struct nvl_job *job, const char *label);
/* Whether a shell pattern matches its id, its name, or a pod's name without the namespace. */
bool nvl_job_matches(const struct nvl_job *job, const char *pattern);
/* Whether two processes of one host are in one group. */
bool nvl_same_job(const struct nvl_process *a, const struct nvl_process *b);

#endif
