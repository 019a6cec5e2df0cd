// SPDX-License-Identifier: GPL-2.0
#include "search.h"

#include "base/clock.h"
#include "reader.h"
#include "task.h"

#define PROGRESS_MS 200
/* Each tray reads its links at its own time, so a wide fault takes a few samples to show whole. */
#define SPREAD_MS 10000LL

struct job {
	const struct nvl_source_config *config;
	struct nvl_thresholds limits;
	s64 time_ms;
	struct onset found;
};

/* These two are the task's. */
static struct reader reader;
static struct causes causes;

static _Atomic s64 position_ms;

/* From this time on, the onset can no longer turn out to be part of another fault. */
static s64 settled_ms(const struct onset *onset, const struct nvl_thresholds *limits)
{
	s64 incident_ms = (s64)(limits->incident_seconds * MSEC_PER_SEC);

	return onset->time_ms + (onset->is_effect ? incident_ms : min(incident_ms, SPREAD_MS));
}

static void find_next(struct task *task, void *arg)
{
	struct job *job = arg;
	s64 shown_ms = nvl_monotonic_ms(), time_ms = job->time_ms;
	struct nvl_snapshot *snap;

	if (!reader_open(&reader, job->config))
		return;
	causes_rewind(&causes, time_ms);
	for (snap = reader_at(&reader, time_ms); snap; snap = reader_after(&reader, time_ms)) {
		struct nvl_health health;

		time_ms = snap->time_ms;
		nvl_health_judge(&health, snap, &job->limits);
		causes_add(&causes, &health, time_ms);
		nvl_health_free(&health);
		nvl_snapshot_free(snap);
		if (task_cancelled(task) ||
		    (causes.nr_onsets && time_ms >= settled_ms(causes.onsets, &job->limits)))
			break;
		if (!causes.nr_onsets && nvl_monotonic_ms() - shown_ms >= PROGRESS_MS) {
			shown_ms = nvl_monotonic_ms();
			position_ms = time_ms;
			task_wake_screen();
		}
	}
	if (causes.nr_onsets)
		job->found = causes.onsets[0];
}

static struct task task = { &(const struct task_ops){ find_next, free } };

void search_start(const struct feed *feed, s64 from_ms)
{
	struct job *job = xzalloc(sizeof(*job));

	*job = (struct job){ feed->config, feed->limits, from_ms };
	position_ms = job->time_ms;
	task_submit(&task, job);
}

void search_cancel(void)
{
	task_cancel(&task);
}

s64 search_position_ms(void)
{
	return task.busy ? position_ms : NVL_UNKNOWN;
}

bool search_collect(struct onset *found)
{
	struct job *job = task_take(&task);

	if (!job)
		return false;
	*found = job->found;
	free(job);
	return true;
}

bool search_stop(void)
{
	if (!task_stop(&task))
		return false;
	reader_close(&reader);
	causes_clear(&causes);
	return true;
}
