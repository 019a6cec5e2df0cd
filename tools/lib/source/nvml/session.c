// SPDX-License-Identifier: GPL-2.0
#include "source/nvml/session.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"

#define RETRY_MS 1000
#define XID_POLL_MS 2000 /* when no sample asks for them sooner */
#define STUCK_MS 500 /* in one call */
#define STOP_WAIT_MS 3000
#define STOP_POLL_MS 50

static void set_busy(struct nvml_worker *worker)
{
	worker->busy = true;
	worker->gpu.call_started_ms = nvl_monotonic_ms();
}

void nvml_session_ask(struct nvml_session *session)
{
	array_for_each(worker, session->workers, session->nr_workers) {
		worker->awaited = !worker->busy || (!worker->seated && !nvml_worker_stuck(worker));
		if (!worker->busy)
			set_busy(worker);
	}
	/* A thread that is woken under the lock only goes to sleep again on it. */
	pthread_mutex_unlock(&session->lock);
	pthread_cond_signal(&session->orders);
	pthread_cond_broadcast(&session->work);
	pthread_mutex_lock(&session->lock);
}

bool nvml_worker_stuck(const struct nvml_worker *worker)
{
	return worker->busy && nvl_monotonic_ms() - worker->gpu.call_started_ms > STUCK_MS;
}

bool nvml_samples_due(const struct nvml_session *session)
{
	array_for_each(worker, session->workers, session->nr_workers)
		if (worker->awaited && worker->busy)
			return true;
	return false;
}

static bool must_detach(const struct nvml_session *session)
{
	return session->released || session->closing || session->broken;
}

/* A GPU that was never found will not be found by starting again. */
static bool kills_handles(const struct nvml_gpu *gpu, unsigned int fault)
{
	return fault == NV_ERROR_UNINITIALIZED || fault == NV_ERROR_DRIVER_NOT_LOADED ||
	       fault == NV_ERROR_LIB_RM_VERSION_MISMATCH ||
	       (fault == NV_ERROR_GPU_NOT_FOUND && gpu->active);
}

static void publish(struct nvml_worker *worker, unsigned int fault)
{
	struct nvml_session *session = worker->session;
	const struct nvl_device *dev = worker->gpu.dev;

	worker->seat = nvml_roster_seat(&session->roster, worker->gpu.index, dev->pci);
	worker->seated = true;
	nvml_roster_update(&session->roster, worker->seat, dev, fault);

	if (kills_handles(&worker->gpu, fault)) {
		session->broken = true;
		session->error = -EIO;
		nvml_explain(fault, &session->why);
	}
	worker->busy = false;
	if (!nvml_samples_due(session))
		pthread_cond_broadcast(&session->progress);
	if (must_detach(session))
		pthread_cond_signal(&session->orders);
}

static void *work(void *arg)
{
	struct nvml_worker *worker = arg;
	struct nvml_session *session = worker->session;
	struct nvml_gpu *gpu = &worker->gpu;

	pthread_mutex_lock(&session->lock);
	while (session->phase == NVML_ATTACHED) {
		struct nvml_periods periods = session->periods;
		bool listen = !worker->watched && session->events && !session->events_spoilt;
		unsigned int fault, refusal = NV_ERROR_NOT_SUPPORTED;

		if (!worker->busy) {
			pthread_cond_wait(&session->work, &session->lock);
			continue;
		}
		pthread_mutex_unlock(&session->lock);

		fault = nvml_gpu_sample(gpu, &periods);
		if (!fault && listen)
			refusal = nvml_ask(gpu, events_register, NV_EVENT_XID, session->events);

		pthread_mutex_lock(&session->lock);
		session->events_spoilt |= refusal == NV_ERROR_UNKNOWN;
		if (session->events_spoilt)
			gpu->dev->xids = NVL_UNKNOWN;
		else if (!refusal)
			gpu->dev->xids = 0;
		if (!fault)
			worker->watched = gpu->handle;
		publish(worker, fault);
	}
	pthread_mutex_unlock(&session->lock);
	return NULL;
}

static void enter_phase(struct nvml_session *session, enum nvml_phase phase)
{
	session->phase = phase;
	pthread_cond_broadcast(&session->progress);
}

static void start_workers(struct nvml_session *session, unsigned int nr_gpus)
{
	nvml_roster_attach(&session->roster, nr_gpus);
	session->workers = xzalloc(nr_gpus * sizeof(*session->workers));
	session->nr_workers = nr_gpus;
	array_for_each(worker, session->workers, session->nr_workers) {
		worker->session = session;
		nvml_gpu_init(&worker->gpu, &session->lib, worker - session->workers, nr_gpus == 1);
		set_busy(worker);
		worker->thread = nvl_thread_start(work, worker);
	}
}

/* This and the three functions after it are entered with the lock, and drop it to call NVML. */
static bool attach(struct nvml_session *session)
{
	char version[NVL_TEXT_SIZE] = "";
	unsigned int nr_gpus;
	struct nvl_error why;
	int error;

	enter_phase(session, NVML_ATTACHING);
	pthread_mutex_unlock(&session->lock);
	error = nvml_library_open(&session->lib, &nr_gpus, &why);
	/* The simulator can replace this source, but is of no use to the library's other users. */
	if (!session->lib.dl)
		nvl_error_set(&why, "%s, or try --sim gb200-nvl72", why.text);
	if (!error && nvml_call(&session->lib, driver_version, version, sizeof(version) - 1))
		version[0] = '\0';
	if (!error && nvml_call(&session->lib, events_create, &session->events))
		session->events = NULL;
	pthread_mutex_lock(&session->lock);

	session->error = error;
	session->broken = false;
	session->events_spoilt = false;
	if (error) {
		session->why = why;
		return false;
	}
	nvl_text_set(session->driver_version, version);
	start_workers(session, nr_gpus);
	enter_phase(session, NVML_ATTACHED);
	return true;
}

static void collect_xids(struct nvml_session *session)
{
	for (int i = 0; session->events && !session->events_spoilt && i < NVL_MAX_EVENTS; i++) {
		struct nvml_event event;
		unsigned int ret;

		pthread_mutex_unlock(&session->lock);
		ret = nvml_call(&session->lib, events_wait, session->events, &event, 0);
		pthread_mutex_lock(&session->lock);
		if (ret)
			return;

		array_for_each(worker, session->workers, session->nr_workers)
			if (event.event_type == NV_EVENT_XID && worker->watched &&
			    worker->watched == event.device)
				nvml_roster_add_xid(&session->roster, worker->seat,
						    (u32)event.event_data);
	}
}

/* NVML cannot be shut down under a call in progress, so a stuck worker keeps it attached. */
static void stay_attached(struct nvml_session *session)
{
	for (;;) {
		bool busy = false;

		array_for_each(worker, session->workers, session->nr_workers)
			busy |= worker->busy;
		if (must_detach(session) && !busy)
			return;
		nvl_cond_wait_until(&session->orders, &session->lock,
				    nvl_monotonic_ms() + XID_POLL_MS);
		collect_xids(session);
	}
}

static void detach(struct nvml_session *session)
{
	struct nvml_worker *workers = session->workers;
	unsigned int nr_workers = session->nr_workers;

	enter_phase(session, NVML_DETACHING);
	session->workers = NULL;
	session->nr_workers = 0;
	pthread_cond_broadcast(&session->work);
	pthread_mutex_unlock(&session->lock);

	array_for_each(worker, workers, nr_workers) {
		pthread_join(worker->thread, NULL);
		nvml_gpu_clear(&worker->gpu);
	}
	free(workers);
	if (session->events)
		nvml_call(&session->lib, events_free, session->events);
	nvml_library_close(&session->lib);

	pthread_mutex_lock(&session->lock);
}

static void free_session(struct nvml_session *session)
{
	nvml_roster_clear(&session->roster);
	pthread_cond_destroy(&session->work);
	pthread_cond_destroy(&session->orders);
	pthread_cond_destroy(&session->progress);
	pthread_mutex_destroy(&session->lock);
	free(session);
}

static void *supervise(void *arg)
{
	struct nvml_session *session = arg;
	bool abandoned;

	pthread_mutex_lock(&session->lock);
	while (!session->closing) {
		if (session->released) {
			pthread_cond_wait(&session->orders, &session->lock);
		} else if (nvl_monotonic_ms() < session->retry_ms) {
			nvl_cond_wait_until(&session->orders, &session->lock, session->retry_ms);
		} else {
			if (attach(session)) {
				stay_attached(session);
				detach(session);
			}
			if (session->error)
				session->retry_ms = nvl_monotonic_ms() + RETRY_MS;
			enter_phase(session, NVML_DETACHED);
		}
	}
	abandoned = session->abandoned;
	pthread_mutex_unlock(&session->lock);

	if (abandoned)
		free_session(session);
	return NULL;
}

struct nvml_session *nvml_session_start(const struct nvml_periods *periods)
{
	struct nvml_session *session = xzalloc(sizeof(*session));

	pthread_mutex_init(&session->lock, NULL);
	pthread_cond_init(&session->progress, NULL);
	pthread_cond_init(&session->orders, NULL);
	pthread_cond_init(&session->work, NULL);
	session->periods = *periods;
	session->supervisor = nvl_thread_start(supervise, session);
	return session;
}

static bool worth_waiting_for(const struct nvml_session *session, s64 deadline_ms)
{
	array_for_each(worker, session->workers, session->nr_workers)
		if (nvml_worker_stuck(worker))
			return false;
	return session->phase != NVML_DETACHED && session->phase != NVML_ATTACHING &&
	       nvl_monotonic_ms() < deadline_ms;
}

void nvml_session_stop(struct nvml_session *session)
{
	s64 deadline_ms = nvl_monotonic_ms() + STOP_WAIT_MS;
	pthread_t supervisor = session->supervisor;
	bool abandoned;

	pthread_mutex_lock(&session->lock);
	session->closing = true;
	pthread_cond_signal(&session->orders);
	while (worth_waiting_for(session, deadline_ms))
		nvl_cond_wait_until(&session->progress, &session->lock,
				    nvl_monotonic_ms() + STOP_POLL_MS);
	abandoned = session->phase != NVML_DETACHED;
	session->abandoned = abandoned;
	pthread_mutex_unlock(&session->lock);

	if (abandoned) {
		pthread_detach(supervisor);
		return;
	}
	pthread_join(supervisor, NULL);
	free_session(session);
}
