// SPDX-License-Identifier: GPL-2.0
#include "model/jobs.h"

#include <stdlib.h>
#include <string.h>

#include "base/map.h"

/* @places maps a group's key to its place in the list, plus one. */
static struct nvl_job_group *group_of(struct nvl_jobs *jobs, struct nvl_map *places,
				      const struct nvl_node *node,
				      const struct nvl_process *process)
{
	const struct nvl_job *job = &process->job;
	struct nvl_job_group *group;
	struct nvl_long_text key;
	void **place;

	if (job->kind)
		key = nvl_textf("%s:%s", nvl_name(&nvl_job_kinds, job->kind), job->id);
	else
		key = nvl_textf("%s%s%s", process->user, process->user[0] ? "@" : "", node->name);
	place = nvl_map_slot(places, key.text);
	if (*place)
		return &jobs->list[(uintptr_t)*place - 1];

	group = array_add(jobs->list, jobs->count);
	*place = (void *)(uintptr_t)jobs->count;
	nvl_text_set(group->key, key.text);
	nvl_text_set(group->label, job->kind ? nvl_job_label(job) : key.text);
	group->job = job;
	group->user = process->user;
	return group;
}

void nvl_jobs_build(struct nvl_jobs *jobs, const struct nvl_snapshot *snap)
{
	struct nvl_map places = {};

	*jobs = (struct nvl_jobs){};
	nvl_for_each_node(node, snap) {
		nvl_for_each_device(dev, node) {
			nvl_for_each_process(process, dev) {
				struct nvl_job_group *group =
					group_of(jobs, &places, node, process);

				if (!group->nr_gpus || group->gpus[group->nr_gpus - 1].dev != dev)
					*array_add(group->gpus, group->nr_gpus) =
						(struct nvl_job_gpu){ node, dev, process };
			}
		}
	}
	nvl_map_clear(&places, NULL);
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
