// SPDX-License-Identifier: GPL-2.0
#include "incidents.h"

#include "base/clock.h"
#include "base/worker.h"
#include "incident/store.h"

/* The journal keeps what links and logs show between two looks, so it need not be every sample. */
#define SAMPLES_PER_LOOK 5
#define MAX_PAUSE_MS (5 * MSEC_PER_SEC)

struct incidents {
	struct nvl_worker worker;
	const struct view *view;
	struct nvl_episode_store *store;
	bool started;
};

static struct nvl_snapshot *look_at_host(void *context)
{
	const struct incidents *incidents = context;
	const struct view *view = incidents->view;
	struct nvl_snapshot *snap;

	if (!incidents->started || (view->journal && nvl_journal_writer_unread(view->journal)))
		return NULL;
	snap = view_snapshot(view, NVL_HISTORY_MS);
	/* Its ages count from now, and its times from a sample that may be old. */
	snap->time_ms = nvl_wall_ms();
	snap->clock_ms = nvl_monotonic_ms();
	/* A replay's faults are not of this time. */
	if (!snap->replayed)
		return snap;
	nvl_snapshot_free(snap);
	return NULL;
}

static s64 incidents_work(struct nvl_worker *worker)
{
	struct incidents *incidents = container_of(worker, struct incidents, worker);
	s64 interval_ms = incidents->view->interval_ms;

	nvl_episode_store_update(incidents->store);
	return nvl_monotonic_ms() + min(SAMPLES_PER_LOOK * interval_ms, MAX_PAUSE_MS);
}

static const struct nvl_worker_ops incidents_ops = { .work = incidents_work };

struct incidents *incidents_open(const struct view *view)
{
	struct incidents *incidents = xzalloc(sizeof(*incidents));

	incidents->view = view;
	incidents->store =
		nvl_episode_store_new(view->history, view->limits, look_at_host, incidents);
	nvl_worker_init(&incidents->worker, &incidents_ops);
	return incidents;
}

void incidents_start(struct incidents *incidents)
{
	incidents->started = true;
	nvl_worker_start(&incidents->worker);
}

void incidents_close(struct incidents *incidents)
{
	if (!incidents)
		return;
	if (incidents->started)
		nvl_worker_stop(&incidents->worker, NVL_WORKER_NEVER);
	nvl_episode_store_stop(incidents->store);
	free(incidents);
}
