// SPDX-License-Identifier: GPL-2.0
#include "search.h"

#include "base/clock.h"
#include "reader.h"
#include "task.h"

#define PROGRESS_MS 200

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

static void find_next(struct task *task, void *arg)
{
	struct job *job = arg;
	s64 wait_ms = (s64)(job->limits.incident_seconds * MSEC_PER_SEC);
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
		    (causes.nr_onsets && time_ms - causes.onsets->time_ms >= wait_ms))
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
