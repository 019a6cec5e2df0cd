// SPDX-License-Identifier: GPL-2.0
#include "model/jobs.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"

bool nvl_job_matches(const struct nvl_job *job, const char *pattern)
{
	const char *slash = strchr(job->name, '/');

	if (!job->kind)
		return false;
	/* A pattern for names would match some of the random UIDs too. */
	if (job->name[0] ? !strcmp(pattern, job->id) : !fnmatch(pattern, job->id, 0))
		return true;
	return job->name[0] &&
	       (!fnmatch(pattern, job->name, 0) || (slash && !fnmatch(pattern, slash + 1, 0)));
}

static const char *joining_pattern(const struct nvl_job *job, char *const *patterns, size_t count)
{
	for (size_t i = 0; job->kind == NVL_JOB_POD && i < count; i++)
		if (strchr(patterns[i], '*') && nvl_job_matches(job, patterns[i]))
			return patterns[i];
	return NULL;
}

/* @places maps a group's key to its place in the list, plus one. */
static struct nvl_job_group *group_of(struct nvl_jobs *jobs, struct nvl_map *places,
				      const struct nvl_node *node,
				      const struct nvl_process *process, const char *joined)
{
	const struct nvl_job *job = &process->job;
	struct nvl_job_group *group;
	struct nvl_long_text key;
	void **place;

	if (job->kind)
		key = nvl_textf("%s:%s", nvl_name(&nvl_job_kinds, job->kind), joined ?: job->id);
	else
		key = nvl_textf("%s%s%s", process->user, process->user[0] ? "@" : "", node->name);
	place = nvl_map_slot(places, key.text);
	if (*place)
		return &jobs->list[(uintptr_t)*place - 1];

	group = array_add(jobs->list, jobs->count);
	*place = (void *)(uintptr_t)jobs->count;
	nvl_text_set(group->key, key.text);
	nvl_text_set(group->label, joined ?: job->kind ? nvl_job_label(job) : key.text);
	group->job = job;
	group->user = process->user;
	return group;
}

void nvl_jobs_build_joined(struct nvl_jobs *jobs, const struct nvl_snapshot *snap,
			   char *const *patterns, size_t nr_patterns)
{
	struct nvl_map places = {};

	*jobs = (struct nvl_jobs){};
	nvl_for_each_node(node, snap) {
		nvl_for_each_device(dev, node) {
			nvl_for_each_process(process, dev) {
				const char *joined =
					joining_pattern(&process->job, patterns, nr_patterns);
				struct nvl_job_group *group =
					group_of(jobs, &places, node, process, joined);

				if (!group->nr_gpus || group->gpus[group->nr_gpus - 1].dev != dev)
					*array_add(group->gpus, group->nr_gpus) =
						(struct nvl_job_gpu){ node, dev, process };
			}
		}
	}
	nvl_map_clear(&places, NULL);
}

void nvl_jobs_build(struct nvl_jobs *jobs, const struct nvl_snapshot *snap)
{
	nvl_jobs_build_joined(jobs, snap, NULL, 0);
}

void nvl_jobs_free(struct nvl_jobs *jobs)
{
	nvl_for_each_job(group, jobs)
		free(group->gpus);
	free(jobs->list);
	*jobs = (struct nvl_jobs){};
}

struct nvl_long_text nvl_job_title(const struct nvl_job *job, const char *label)
{
	return nvl_textf("%s%s",
			 job->kind == NVL_JOB_POD ? "pod " :
			 job->kind		  ? "job " :
						    "",
			 label);
}

bool nvl_same_job(const struct nvl_process *a, const struct nvl_process *b)
{
	if (a->job.kind != b->job.kind)
		return false;
	return a->job.kind ? !strcmp(a->job.id, b->job.id) : !strcmp(a->user, b->user);
}
