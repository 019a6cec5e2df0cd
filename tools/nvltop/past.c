// SPDX-License-Identifier: GPL-2.0
#include "past.h"

#include "base/clock.h"
#include "journals.h"
#include "reader.h"
#include "task.h"

#define REFRESH_MS 60000
/* For this long after the findings change, it is sooner: a daemon takes some seconds to notice. */
#define UNSETTLED_MS 30000
#define QUICK_REFRESH_MS 5000

#define SCAN_SAMPLES 100
#define MAX_SCAN_STRIDE_MS 30000

struct job {
	const struct nvl_source_config *config;
	struct nvl_thresholds limits;
	struct journals journals;
	s64 start_ms;
	s64 end_ms;
	struct past past;
};

static struct job *latest;
static atomic_int percent_scanned = -1;

static void scan_recording(struct task *task, struct job *job)
{
	s64 length_ms = job->end_ms - job->start_ms, time_ms = job->start_ms, stride_ms;
	struct nvl_incident_scan *scan;
	struct reader reader = {};

	if (!reader_open(&reader, job->config)) {
		nvl_error_set(&job->past.failure, "the recording can no longer be read");
		return;
	}
	stride_ms = min(length_ms / SCAN_SAMPLES, (s64)MAX_SCAN_STRIDE_MS);
	scan = nvl_incident_scan_new(&job->limits);
	for (struct nvl_snapshot *snap = reader_at(&reader, time_ms); snap;) {
		int percent = (int)(100 * (double)(snap->time_ms - job->start_ms) /
				    (double)max(length_ms, 1LL));

		time_ms = snap->time_ms;
		nvl_incident_scan_add(scan, snap);
		nvl_snapshot_free(snap);
		if (atomic_exchange(&percent_scanned, percent) != percent)
			task_wake_screen();
		if (task_cancelled(task) || time_ms >= job->end_ms)
			break;
		/* Onto a frame, so that a gap in the recording costs one step. */
		snap = reader_after(&reader, min(time_ms + max(stride_ms - reader.interval_ms, 0LL),
						 job->end_ms - 1));
	}
	nvl_incident_scan_finish(scan, &job->past.incidents);
	job->past.scanned = true;
	percent_scanned = -1;
	reader_close(&reader);
}

static void fetch(struct task *task, void *arg)
{
	struct job *job = arg;
	struct nvl_incidents *incidents = &job->past.incidents;
	const struct nvl_snapshot *now = job->journals.snap;
	const struct nvl_incident_request request = {
		.span_ms = now ? PAST_SPAN_MS : NVL_UNKNOWN,
		.now = now,
		.limits = &job->limits,
		.ask = journals_ask,
		.context = &job->journals,
	};
	struct nvl_error err;

	if (nvl_incidents_gather(incidents, &request, &err)) {
		job->past.failure = err;
	} else if (!now && !nvl_answers_replied(&incidents->answers)) {
		nvl_incidents_free(incidents);
		*incidents = (struct nvl_incidents){};
		scan_recording(task, job);
	}
}

static void free_job(void *arg)
{
	struct job *job = arg;

	if (!job)
		return;
	nvl_incidents_free(&job->past.incidents);
	journals_free(&job->journals);
	free(job);
}

static struct task task = { &(const struct task_ops){ fetch, free_job } };

static bool is_due(const struct feed *feed, const struct nvl_health *health)
{
	static s64 asked_ms, changed_ms;
	static size_t nr_findings;
	s64 now_ms = nvl_monotonic_ms();

	if (health->nr_findings != nr_findings && latest)
		changed_ms = now_ms;
	nr_findings = health->nr_findings;
	if (task.busy || (latest && (feed->snap->replayed || feed->paused)))
		return false;
	if (latest && now_ms - asked_ms < (changed_ms && asked_ms - changed_ms < UNSETTLED_MS ?
						   QUICK_REFRESH_MS :
						   REFRESH_MS))
		return false;
	asked_ms = now_ms;
	return true;
}

bool past_exists(const struct feed *feed)
{
	return journals_exist(feed, NULL) ||
	       (feed->snap->replayed && feed->snap->replay_end_ms > feed->snap->replay_start_ms);
}

const struct past *past_fetch(const struct feed *feed, const struct nvl_health *health)
{
	struct job *job = task_take(&task);

	if (job) {
		free_job(latest);
		latest = job;
	}
	if (!feed->snap->pending && is_due(feed, health)) {
		job = xzalloc(sizeof(*job));
		*job = (struct job){ feed->config,
				     feed->limits,
				     {},
				     feed->snap->replay_start_ms,
				     feed->snap->replay_end_ms };
		journals_init(&job->journals, feed, NULL);
		task_submit(&task, job);
	}
	return latest ? &latest->past : NULL;
}

double past_progress(void)
{
	int percent = percent_scanned;

	return percent < 0 ? NAN : percent / 100.0;
}

bool past_stop(void)
{
	free_job(latest);
	latest = NULL;
	return task_stop(&task);
}
