// SPDX-License-Identifier: GPL-2.0
#include "backfill.h"

#include "model/narrow.h"
#include "reader.h"
#include "task.h"

/* A rack's sample takes 20 ms to decode, so those that a small terminal shows are read first. */
#define FIRST_SAMPLES 40

struct job {
	const struct nvl_source_config *config;
	s64 time_ms;
	s64 start_ms;
	s64 end_ms;
	s64 spacing_ms; /* that playing gives the plots */
	int count;
	const struct nvl_selection *selection;
	struct trend trend;
};

static struct reader reader; /* the task's */

static void record_at(struct job *job, s64 time_ms)
{
	struct nvl_snapshot *snap, *whole = reader_at(&reader, time_ms);
	struct nvl_domains domains;

	if (!whole)
		return;
	snap = nvl_snapshot_select(whole, job->selection);
	nvl_snapshot_free(whole);
	nvl_domains_build(&domains, snap);
	trend_record(&job->trend, snap, &domains, 1);
	nvl_domains_free(&domains);
	nvl_snapshot_free(snap);
}

/* Near the start there is too little past, so the samples that follow take the rest of the room. */
static void fill(struct task *task, void *arg)
{
	struct job *job = arg;
	s64 spacing_ms, time_ms;

	if (!reader_open(&reader, job->config))
		return;
	spacing_ms = min(job->spacing_ms, (job->end_ms - job->start_ms) / TREND_SAMPLES);
	spacing_ms = max(spacing_ms, reader.interval_ms ?: 1);
	time_ms = job->time_ms -
		  min((job->time_ms - job->start_ms) / spacing_ms, job->count - 1LL) * spacing_ms;
	for (int i = 0; i < job->count && time_ms <= job->end_ms && !task_cancelled(task); i++) {
		record_at(job, time_ms);
		time_ms += spacing_ms;
	}
	job->trend.recorded_ms = reader.interval_ms;
}

static void free_job(void *arg)
{
	struct job *job = arg;

	trend_clear(&job->trend);
	free(job);
}

static struct task task = { &(const struct task_ops){ fill, free_job } };

static void submit(const struct feed *feed, int count)
{
	const struct nvl_snapshot *snap = feed->snap;
	struct job *job;

	/* Saved output and a single snapshot have no course in time. */
	if (snap->replay_end_ms <= snap->replay_start_ms)
		return;
	job = xzalloc(sizeof(*job));
	*job = (struct job){ feed->config,	  snap->time_ms,     snap->replay_start_ms,
			     snap->replay_end_ms, feed->interval_ms, count,
			     &feed->selection };
	task_submit(&task, job);
}

void backfill_start(const struct feed *feed)
{
	submit(feed, FIRST_SAMPLES);
}

bool backfill_busy(void)
{
	return task.busy;
}

void backfill_collect(const struct feed *feed, struct trend *trend)
{
	struct job *job = task_take(&task);

	if (!job)
		return;
	if (job->count < TREND_SAMPLES)
		submit(feed, TREND_SAMPLES);
	if (job->trend.taken) {
		trend_clear(trend);
		*trend = job->trend;
		trend->now_ms = feed->snap->clock_ms;
	}
	free(job);
}

bool backfill_stop(void)
{
	if (!task_stop(&task))
		return false;
	reader_close(&reader);
	return true;
}
