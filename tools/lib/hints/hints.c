// SPDX-License-Identifier: GPL-2.0
#include "hints/finders.h"

static void (*const finders[])(struct nvl_hint *hint, const struct nvl_job_group *group) = {
	[NVL_HINT_NETWORK] = nvl_hint_find_network,
	[NVL_HINT_STRAGGLER] = nvl_hint_find_straggler,
	[NVL_HINT_C2C] = nvl_hint_find_c2c,
};

static void find_hints(struct nvl_hints *hints, const struct nvl_job_group *group)
{
	for (enum nvl_hint_kind kind = 0; kind < ARRAY_SIZE(finders); kind++) {
		struct nvl_hint hint = { .kind = kind, .job = group->job };

		finders[kind](&hint, group);
		if (!hint.nr_gpus)
			continue;
		nvl_text_set(hint.job_key, group->key);
		nvl_text_set(hint.job_label, group->label);
		*array_add(hints->list, hints->count) = hint;
	}
}

/* A straggler holds up its whole job, so any selected GPU of the job keeps the job's hints. */
void nvl_hints_build(struct nvl_hints *hints, const struct nvl_snapshot *snap,
		     const struct nvl_selection *selection)
{
	static const struct nvl_selection all;
	struct nvl_jobs jobs;

	*hints = (struct nvl_hints){};
	nvl_selection_jobs(&jobs, snap, selection ?: &all);
	nvl_for_each_job(group, &jobs)
		if (!selection || nvl_selection_has_job(selection, group))
			find_hints(hints, group);
	nvl_jobs_free(&jobs);
}

void nvl_hints_free(struct nvl_hints *hints)
{
	nvl_for_each_hint(hint, hints) {
		array_for_each(cause, hint->causes, hint->nr_causes)
			free(*cause);
		free(hint->causes);
		free(hint->gpus);
	}
	free(hints->list);
	*hints = (struct nvl_hints){};
}
