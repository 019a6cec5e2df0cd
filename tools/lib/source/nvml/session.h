/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The threads that talk to NVML, any of whose calls may never return. A supervisor attaches to the
 * driver and lets go of it; a worker for each GPU takes a sample when asked. The source's own
 * thread makes no call into NVML, and waits for these only up to a deadline.
 */
#ifndef NVL_SOURCE_NVML_SESSION_H
#define NVL_SOURCE_NVML_SESSION_H

#include <pthread.h>

#include "source/nvml/gpu.h"
#include "source/nvml/roster.h"

struct nvml_worker {
	struct nvml_session *session;
	pthread_t thread;
	bool busy; /* asked for a sample, and not yet done */
	bool awaited; /* by the read in progress */
	bool seated;
	size_t seat;
	struct nvml_device *watched; /* its handle, once its Xids are asked for */
	struct nvml_gpu gpu; /* the worker's own, and not under the lock */
};

enum nvml_phase {
	NVML_DETACHED, /* no handle is open */
	NVML_ATTACHING,
	NVML_ATTACHED,
	NVML_DETACHING,
};

struct nvml_session {
	pthread_mutex_t lock; /* covers all that follows; never held across a call into NVML */
	pthread_cond_t progress; /* the awaited samples are done, or the phase has changed */
	pthread_cond_t orders; /* for the supervisor */
	pthread_cond_t work; /* for the workers */
	pthread_t supervisor;

	bool released;
	bool closing;
	bool abandoned; /* the supervisor is to free the session, if it ever can */
	struct nvml_periods periods;

	enum nvml_phase phase;
	bool events_spoilt; /* NVML says that the set may only be freed */
	bool broken; /* the handles are dead, and need opening again */
	s64 retry_ms;
	int error; /* why it is not attached */
	struct nvl_error why;
	char driver_version[NVL_TEXT_SIZE];
	struct nvml_worker *workers;
	unsigned int nr_workers;
	struct nvml_roster roster;

	/* Set before the workers start, and constant until they have ended. */
	struct nvml_library lib;
	struct nvml_event_set *events;
};

struct nvml_session *nvml_session_start(const struct nvml_periods *periods);
/* Waits for NVML to close, unless a call is stuck in it. */
void nvml_session_stop(struct nvml_session *session);

/*
 * With the lock, which it drops for a moment: ask for the Xids and a sample of each GPU. One that is
 * still busy with an earlier sample is not awaited again.
 */
void nvml_session_ask(struct nvml_session *session);

/* These need the lock. */
bool nvml_worker_stuck(const struct nvml_worker *worker);
bool nvml_samples_due(const struct nvml_session *session);

#endif
