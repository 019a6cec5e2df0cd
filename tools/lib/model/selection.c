// SPDX-License-Identifier: GPL-2.0
#include "model/selection.h"

#include <errno.h>
#include <string.h>

#include "base/hostlist.h"
#include "model/node.h"
#include "model/part.h"

static bool pattern_has_host(const struct nvl_gpu_pattern *pattern, const struct nvl_node *node)
{
	return !pattern->host[0] || nvl_same_host_name(pattern->host, node->name);
}

static bool pattern_has_gpu(const struct nvl_gpu_pattern *pattern, const struct nvl_node *node,
			    const struct nvl_device *dev)
{
	if (pattern->or_host && nvl_same_host_name(pattern->device, node->name))
		return true;
	return pattern_has_host(pattern, node) &&
	       (!pattern->device[0] || !strcmp(pattern->device, dev->name)) &&
	       !strncasecmp(pattern->uuid, dev->uuid, strlen(pattern->uuid));
}

static bool allows_host(const struct nvl_selection *selection, const struct nvl_node *node)
{
	return !selection->host[0] || nvl_same_host_name(selection->host, node->name);
}

bool nvl_selection_allows(const struct nvl_selection *selection, const struct nvl_node *node,
			  const struct nvl_device *dev)
{
	return dev->type == NVL_DEVICE_TYPE_GPU && allows_host(selection, node) &&
	       (!selection->nr_gpus || array_find(pattern, selection->gpus, selection->nr_gpus,
						  pattern_has_gpu(pattern, node, dev)));
}

/* A host that has never answered lists no GPU, but it has some. */
static bool hides_gpus(const struct nvl_node *node)
{
	return node->state != NVL_NODE_LIVE && !nvl_node_count_gpus(node) && nvl_node_is_host(node);
}

static bool pattern_has_hidden(const struct nvl_gpu_pattern *pattern, const struct nvl_node *node)
{
	return !pattern->uuid[0] && pattern_has_host(pattern, node) && hides_gpus(node);
}

static bool lists_hidden(const struct nvl_selection *selection, const struct nvl_node *node)
{
	if (!allows_host(selection, node))
		return false;
	if (!selection->nr_gpus)
		return hides_gpus(node);
	return array_find(pattern, selection->gpus, selection->nr_gpus,
			  pattern_has_hidden(pattern, node));
}

bool nvl_selection_has_owner(const struct nvl_selection *selection, const struct nvl_job *job,
			     const char *user)
{
	if (selection->uid[0] && !nvl_text_is(user, selection->user, selection->uid))
		return false;
	return !selection->nr_jobs ||
	       array_find(word, selection->jobs, selection->nr_jobs, nvl_job_matches(job, *word));
}

static bool has_process(const struct nvl_selection *selection, const struct nvl_process *process)
{
	return nvl_selection_has_owner(selection, &process->job, process->user);
}

bool nvl_selection_has_gpu(const struct nvl_selection *selection, const struct nvl_node *node,
			   const struct nvl_device *dev)
{
	return nvl_selection_allows(selection, node, dev) &&
	       (!nvl_selection_by_process(selection) ||
		array_find(process, dev->processes, dev->nr_processes,
			   has_process(selection, process)));
}

bool nvl_selection_has_host(const struct nvl_selection *selection, const struct nvl_node *node)
{
	return !nvl_selection_active(selection) ||
	       nvl_node_find_device(dev, node, nvl_selection_has_gpu(selection, node, dev)) ||
	       (!nvl_selection_by_process(selection) && lists_hidden(selection, node));
}

bool nvl_selection_has_job(const struct nvl_selection *selection, const struct nvl_job_group *group)
{
	return array_find(gpu, group->gpus, group->nr_gpus,
			  has_process(selection, gpu->process) &&
				  nvl_selection_allows(selection, gpu->node, gpu->dev));
}

static bool has_jobs_gap(const struct nvl_node *node, const struct nvl_device *dev)
{
	return array_find(gap, dev->gaps, dev->nr_gaps, gap->reading == NVL_READING_JOBS) ||
	       array_find(gap, node->gaps, node->nr_gaps, gap->reading == NVL_READING_JOBS);
}

/* A source that cannot tell the user, such as a daemon of 0.1, cannot tell the job either. */
static bool is_anonymous(const struct nvl_selection *selection, const struct nvl_process *process,
			 bool gap)
{
	if (selection->nr_jobs && !process->job.kind)
		return gap || !process->user[0];
	/* A pod whose name could not be read may be one more of those that a pattern means. */
	if (process->job.kind == NVL_JOB_POD && !process->job.name[0] &&
	    array_find(word, selection->jobs, selection->nr_jobs, strchr(*word, '*')))
		return true;
	return selection->uid[0] && !process->user[0];
}

const char *nvl_selection_doubt(const struct nvl_selection *selection, const struct nvl_node *node,
				const struct nvl_device *dev)
{
	if (!nvl_selection_by_process(selection) || !nvl_selection_allows(selection, node, dev) ||
	    nvl_selection_has_gpu(selection, node, dev))
		return NULL;
	if (node->state != NVL_NODE_LIVE)
		return "the host is silent";
	/* Nothing starts on a lost GPU, so its last list holds. */
	if (!nvl_device_reporting(dev) && dev->state != NVL_DEVICE_STATE_LOST)
		return "a GPU does not report";
	if (dev->process_count > (s64)dev->nr_processes ||
	    (dev->process_count == NVL_UNKNOWN && !dev->nr_processes))
		return "its processes are not listed";
	if (array_find(process, dev->processes, dev->nr_processes,
		       is_anonymous(selection, process, has_jobs_gap(node, dev))))
		return "the owner of a process is not known";
	return NULL;
}

const char *nvl_selection_host_doubt(const struct nvl_selection *selection,
				     const struct nvl_node *node)
{
	if (nvl_selection_by_process(selection) && lists_hidden(selection, node))
		return "the host is silent";
	nvl_for_each_device(dev, node) {
		const char *doubt = nvl_selection_doubt(selection, node, dev);

		if (doubt)
			return doubt;
	}
	return NULL;
}

static bool finds_pattern(const struct nvl_snapshot *snap, const struct nvl_gpu_pattern *pattern)
{
	nvl_for_each_node(node, snap)
		if (pattern_has_hidden(pattern, node) ||
		    nvl_node_find_device(dev, node,
					 dev->type == NVL_DEVICE_TYPE_GPU &&
						 pattern_has_gpu(pattern, node, dev)))
			return true;
	return false;
}

static int fail_pattern(const struct nvl_snapshot *snap, const struct nvl_gpu_pattern *pattern,
			struct nvl_error *err)
{
	struct nvl_part part = {};

	nvl_text_set(part.node, pattern->host);
	nvl_text_set(part.device, pattern->device);
	if (part.node[0] && nvl_part_resolve(&part, snap, err))
		return nvl_fail(err, EINVAL, "--gpus: %s", err->text);
	if (pattern->uuid[0])
		return nvl_fail(err, EINVAL, "--gpus: no GPU has a UUID that begins %s",
				pattern->uuid);
	return nvl_fail(err, EINVAL, "--gpus: %s has %s; nvlctl show lists the GPUs",
			part.node[0] ? part.node : "no host",
			part.node[0] ? "no GPU" : part.device);
}

static int explain_no_process(const struct nvl_selection *selection,
			      const struct nvl_snapshot *snap, const char *what,
			      struct nvl_error *err)
{
	struct nvl_choices choices = {};
	struct nvl_jobs jobs;

	nvl_for_each_node(node, snap) {
		const char *doubt = nvl_selection_host_doubt(selection, node);

		if (doubt)
			return nvl_fail(err, ENOENT, "%s was not found, but may be on %s: %s", what,
					node->name, doubt);
	}
	nvl_jobs_build(&jobs, snap);
	nvl_for_each_job(group, &jobs)
		nvl_choices_add(&choices, group->label);
	nvl_jobs_free(&jobs);
	return nvl_fail(
		err, ENOENT,
		"%s has no process on a GPU in view; it has ended, has not begun, or runs elsewhere. The jobs in view are: %s",
		what, nvl_choices_text(&choices));
}

/* A source that failed is often the reason. */
static int fail_no_process(const struct nvl_selection *selection, const struct nvl_snapshot *snap,
			   const char *what, struct nvl_error *err)
{
	int ret = explain_no_process(selection, snap, what, err);

	array_for_each(problem, snap->problems, snap->nr_problems)
		nvl_error_set(err, "%s; %s: %s", err->text, nvl_problem_subject(problem).text,
			      nvl_problem_message(problem));
	return ret;
}

static bool finds_host(const struct nvl_snapshot *snap, const struct nvl_selection *selection)
{
	return array_find(node, snap->nodes, snap->nr_nodes,
			  nvl_selection_has_host(selection, node));
}

int nvl_selection_resolve(const struct nvl_selection *selection, const struct nvl_snapshot *snap,
			  struct nvl_error *err)
{
	array_for_each(pattern, selection->gpus, selection->nr_gpus)
		if (!finds_pattern(snap, pattern))
			return fail_pattern(snap, pattern, err);
	if (!nvl_selection_by_process(selection) && selection->nr_gpus &&
	    !finds_host(snap, selection))
		return nvl_fail(err, EINVAL, "--gpus names no GPU of %s", selection->host);
	if (nvl_selection_by_process(selection) && !finds_host(snap, selection))
		return fail_no_process(selection, snap, selection->text, err);
	array_for_each(word, selection->jobs, selection->nr_jobs) {
		struct nvl_selection one = *selection;

		one.jobs = word;
		one.nr_jobs = 1;
		if (!finds_host(snap, &one))
			return fail_no_process(&one, snap, nvl_textf("job %s", *word).text, err);
	}
	return 0;
}

void nvl_selection_free(struct nvl_selection *selection)
{
	array_for_each(word, selection->jobs, selection->nr_jobs)
		free(*word);
	free(selection->jobs);
	free(selection->gpus);
	*selection = (struct nvl_selection){};
}
