/* SPDX-License-Identifier: GPL-2.0 */
/* The GPUs that --job, --gpus and --mine choose. config/selection.h reads those options. */
#ifndef NVL_MODEL_SELECTION_H
#define NVL_MODEL_SELECTION_H

#include "base/error.h"
#include "model/jobs.h"

/* One item of --gpus. Whatever is "" matches anything. */
struct nvl_gpu_pattern {
	char host[NVL_TEXT_SIZE];
	char device[16];
	char uuid[48]; /* or its beginning */
	bool or_host; /* @device was typed alone, and some sites call a host "gpu2" */
};

/* A GPU must match each kind of choice that was made, and any one item of it. Zeroed means all. */
struct nvl_selection {
	char **jobs; /* ids, names of pods, or patterns of those */
	size_t nr_jobs;
	struct nvl_gpu_pattern *gpus;
	size_t nr_gpus;
	char host[NVL_TEXT_SIZE]; /* for --node */
	char user[NVL_TEXT_SIZE]; /* for --mine */
	char uid[16]; /* the same user, on a host that has no name for it */
	char text[NVL_TEXT_SIZE]; /* "job 4711", "GPUs 0-3", "user alice"; "" for all */
};

static inline bool nvl_selection_active(const struct nvl_selection *selection)
{
	return selection->text[0];
}

/* Whether the choice follows processes, and so changes as they start and end. */
static inline bool nvl_selection_by_process(const struct nvl_selection *selection)
{
	return selection->nr_jobs || selection->uid[0];
}

/* Whether the GPU is one of those that were named, whatever runs on it. */
bool nvl_selection_allows(const struct nvl_selection *selection, const struct nvl_node *node,
			  const struct nvl_device *dev);
/* False for a device that is no GPU. A silent GPU is judged by its last known processes. */
bool nvl_selection_has_gpu(const struct nvl_selection *selection, const struct nvl_node *node,
			   const struct nvl_device *dev);
/* Whether it has a GPU of the host, or --gpus alone names a host whose GPUs are not known. */
bool nvl_selection_has_host(const struct nvl_selection *selection, const struct nvl_node *node);
/* Whether --job and --mine allow this user's part in this job, on whichever GPUs. */
bool nvl_selection_has_owner(const struct nvl_selection *selection, const struct nvl_job *job,
			     const char *user);
/* Whether --job and --mine choose the job, and it has one of the GPUs. */
bool nvl_selection_has_job(const struct nvl_selection *selection,
			   const struct nvl_job_group *group);

/* All the jobs of @snap, in which the pods that one pattern of --job matches are one job. */
static inline void nvl_selection_jobs(struct nvl_jobs *jobs, const struct nvl_snapshot *snap,
				      const struct nvl_selection *selection)
{
	nvl_jobs_build_joined(jobs, snap, selection->jobs, selection->nr_jobs);
}

/* Why a GPU that is not selected may still belong to the selection, or NULL. */
const char *nvl_selection_doubt(const struct nvl_selection *selection, const struct nvl_node *node,
				const struct nvl_device *dev);
/* The same for any GPU of a host, also one that it does not list. */
const char *nvl_selection_host_doubt(const struct nvl_selection *selection,
				     const struct nvl_node *node);

/*
 * 0 if every item matches something in @snap. Otherwise the reason and the choices, with -EINVAL
 * for an item of --gpus, and -ENOENT for a job or user, whose processes may yet come.
 */
int nvl_selection_resolve(const struct nvl_selection *selection, const struct nvl_snapshot *snap,
			  struct nvl_error *err);

void nvl_selection_free(struct nvl_selection *selection);

#endif
