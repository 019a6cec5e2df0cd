// SPDX-License-Identifier: GPL-2.0
/*
 * A fault usually ends its job before the next look, and may end the host. So a tracker always
 * knows which jobs hold the GPUs, and remembers those that had them around the time of any news.
 */
#include "incident/rack.h"
#include "incident/round.h"
#include "model/jobs.h"

#define MAX_OPEN_SPANS 64
/* How long a span that has ended may still turn out to matter, in units of incident_seconds. */
#define MEMORY_WINDOWS 2

static void touch(struct tracker *tracker, struct job_span *span)
{
	span->version = ++tracker->version;
	tracker->change = tracker->change ?: TRACKER_CHANGED;
}

static bool same_holder(const struct job_span *a, const struct job_span *b)
{
	return a->job.kind == b->job.kind && !strcmp(a->job.id, b->job.id) &&
	       a->unknown == b->unknown && !strcmp(a->gpus, b->gpus);
}

/* A name may be found later than its job. */
static void update_names(struct tracker *tracker, struct job_span *span,
			 const struct job_span *seen)
{
	if (!strcmp(span->user, seen->user) && !strcmp(span->job.name, seen->job.name))
		return;
	span->job = seen->job;
	nvl_text_set(span->user, seen->user);
	touch(tracker, span);
}

static void begin_span(struct round *round, const struct job_span *seen)
{
	struct tracker *tracker = round->tracker;
	struct timeline *timeline = &tracker->timeline;
	struct job_span *span = array_add(timeline->spans, timeline->nr_spans);

	*span = *seen;
	span->began_ms = round->now_ms;
	span->ended_ms = NVL_UNKNOWN;
	span->absent_ms = min(timeline->last_ms, round->now_ms);
	if (!tracker->started)
		span->absent_ms = max(span->absent_ms, time_before(round->now_ms, SETTLE_MS));
	touch(tracker, span);
	span->id = (s64)span->version;
}

static void see(struct round *round, const struct job_span *seen)
{
	struct timeline *timeline = &round->tracker->timeline;
	struct job_span *span =
		array_find(open, timeline->spans, timeline->nr_spans,
			   open->ended_ms == NVL_UNKNOWN && same_holder(open, seen));

	if (span) {
		update_names(round->tracker, span, seen);
		span->matched = true;
	} else if (seen->gpus[0]) {
		begin_span(round, seen);
	}
}

/* A GPU that has stopped answering still has its last list, which soon stops being true. */
static void add_gpu(struct job_span *seen, const struct nvl_node *node,
		    const struct nvl_device *dev)
{
	if (nvl_device_is_current(node, dev) &&
	    strlen(seen->gpus) + strlen(dev->name) + 1 < sizeof(seen->gpus))
		nvl_text_join(seen->gpus, " ", "%s", dev->name);
}

static bool has_unknown_job(const struct nvl_device *dev)
{
	return array_find(gap, dev->gaps, dev->nr_gaps, gap->reading == NVL_READING_JOBS);
}

/* A source that knows nothing of jobs, as release 0.1, gives no users either. */
static bool has_no_job(const struct nvl_device *dev)
{
	return dev->type == NVL_DEVICE_TYPE_GPU && dev->process_count == (s64)dev->nr_processes &&
	       !has_unknown_job(dev) &&
	       !array_find(process, dev->processes, dev->nr_processes,
			   process->job.kind || !process->user[0]);
}

static void see_host(struct round *round)
{
	const struct nvl_snapshot host = { .nodes = (struct nvl_node *)round->node, .nr_nodes = 1 };
	struct job_span seen = { .matched = true };
	struct nvl_jobs jobs;

	nvl_for_each_device(dev, round->node)
		if (has_no_job(dev))
			add_gpu(&seen, round->node, dev);
	see(round, &seen);

	seen = (struct job_span){ .unknown = true, .matched = true };
	nvl_for_each_device(dev, round->node)
		if (has_unknown_job(dev))
			add_gpu(&seen, round->node, dev);
	see(round, &seen);

	nvl_jobs_build(&jobs, &host);
	array_for_each(group, jobs.list, min(jobs.count, (size_t)MAX_OPEN_SPANS)) {
		if (!group->job->kind)
			continue;
		seen = (struct job_span){ .job = *group->job, .matched = true };
		nvl_text_set(seen.user, group->user);
		nvl_for_each_job_gpu(gpu, group)
			add_gpu(&seen, gpu->node, gpu->dev);
		see(round, &seen);
	}
	nvl_jobs_free(&jobs);
}

/* False once it is of no more use. */
static bool follow_span(struct round *round, struct job_span *span)
{
	enum evidence_rank rank = max(round->rank, (int)EVIDENCE_CONTEXT);

	if (span->ended_ms == NVL_UNKNOWN && !span->matched) {
		span->ended_ms = max(round->now_ms, span->began_ms);
		touch(round->tracker, span);
	}
	span->matched = false;
	if (span->ended_ms != NVL_UNKNOWN &&
	    span->ended_ms < round->tracker->timeline.last_ms - MEMORY_WINDOWS * round->window_ms)
		return span->rank;

	/* Any evidence may have victims, also more of an old fault. */
	if (round->rank >= 0 && span->rank < rank) {
		span->rank = rank;
		touch(round->tracker, span);
	}
	return true;
}

void nvl_round_follow_jobs(struct round *round)
{
	struct timeline *timeline = &round->tracker->timeline;
	size_t kept = 0;

	see_host(round);
	array_for_each(span, timeline->spans, timeline->nr_spans)
		if (follow_span(round, span) && &timeline->spans[kept++] != span)
			timeline->spans[kept - 1] = *span;
	timeline->nr_spans = kept;
}
