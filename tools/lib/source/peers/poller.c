// SPDX-License-Identifier: GPL-2.0
/*
 * Waking up for each line of each stream costs several times as much as reading them together. So
 * while all streams are on time the worker sleeps, and each read empties the sockets itself.
 */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "source/peers/session.h"

#define SLOW_MS 800LL
#define PATIENT_SLOW_MS 3000LL /* under the deadline of a request */

/* Lines that wait in a socket say little about the daemon's clock, so now and then none waits. */
#define CLOCK_CHECK_EVERY_MS (60 * MSEC_PER_SEC)
#define CLOCK_CHECK_MS 1200

struct nvl_poller {
	struct nvl_session_group group;
	struct nvl_session **peers; /* changes only while the worker is stopped */

	/* Held by whoever runs the HTTP client. Take it before the worker's lock. */
	pthread_mutex_t http_lock;
	s64 watch_until_ms; /* under the worker's lock */

	/* The reader's. */
	bool had_round;
	bool focused;
	char focus[NVL_TEXT_SIZE];
};

#define for_each_peer(peer, poller) array_for_each(peer, (poller)->peers, (poller)->group.nr_peers)

static struct nvl_poller *to_poller(struct nvl_worker *worker)
{
	return container_of(worker, struct nvl_poller, group.worker);
}

/* Whether the worker has to watch the sockets. */
static bool must_watch(const struct nvl_poller *poller, s64 now_ms)
{
	const struct nvl_session_group *group = &poller->group;

	for_each_peer(peer, poller) {
		if (nvl_session_busy(*peer, now_ms))
			return true;
		if ((*peer)->activity == NVL_SESSION_STREAMING &&
		    (group->lossless || group->nr_peers == 1 || now_ms < poller->watch_until_ms))
			return true;
	}
	return false;
}

static s64 poller_work(struct nvl_worker *worker)
{
	struct nvl_poller *poller = to_poller(worker);
	s64 now_ms, next_ms = NVL_WORKER_NEVER, request_ms = NVL_WORKER_NEVER;
	bool watch;

	pthread_mutex_lock(&poller->http_lock);
	/* No stream is late whose line is waiting in its socket. */
	nvl_http_run(poller->group.http, 0);

	pthread_mutex_lock(&worker->lock);
	now_ms = nvl_monotonic_ms();
	for_each_peer(peer, poller) {
		next_ms = min(next_ms, nvl_session_work(*peer, now_ms));
		request_ms = min(request_ms, (*peer)->due_ms);
	}
	watch = must_watch(poller, now_ms) && !worker->stopping;
	if (now_ms < poller->watch_until_ms)
		next_ms = min(next_ms, poller->watch_until_ms);
	pthread_mutex_unlock(&worker->lock);

	if (watch)
		nvl_http_run(poller->group.http, next_ms);
	pthread_mutex_unlock(&poller->http_lock);
	return watch ? 0 : request_ms;
}

static void poller_interrupt(struct nvl_worker *worker)
{
	nvl_http_wake(to_poller(worker)->group.http);
}

static const struct nvl_worker_ops poller_ops = {
	.work = poller_work,
	.interrupt = poller_interrupt,
};

/* Until the next round. Requests in flight stay so. */
static void stop(struct nvl_poller *poller)
{
	nvl_worker_stop(&poller->group.worker, NVL_WORKER_NEVER);
}

struct nvl_poller *nvl_poller_new(const struct nvl_source_config *config, struct nvl_source *source)
{
	struct nvl_poller *poller = xzalloc(sizeof(*poller));
	struct nvl_session_group *group = &poller->group;

	nvl_worker_init(&group->worker, &poller_ops);
	group->http = nvl_http_new();
	group->interval_ms = config->interval_ms;
	group->window_ms = max(config->window_ms, 0LL);
	group->slow_ms = config->waits_for_peers ? PATIENT_SLOW_MS : SLOW_MS;
	group->streams = config->follows || config->interactive || config->daemon;
	group->lossless = config->follows;
	group->source = source;
	pthread_mutex_init(&poller->http_lock, NULL);
	/* No first screen shows counters. */
	poller->focused = config->interactive;
	return poller;
}

void nvl_poller_free(struct nvl_poller *poller)
{
	stop(poller);
	for_each_peer(peer, poller)
		nvl_session_free(*peer);
	free(poller->peers);
	nvl_http_free(poller->group.http);
	nvl_credentials_free(&poller->group.credentials);
	free(poller);
}

void nvl_poller_trust(struct nvl_poller *poller, struct nvl_credentials *credentials, bool insecure)
{
	stop(poller);
	nvl_credentials_free(&poller->group.credentials);
	poller->group.credentials = *credentials;
	poller->group.insecure = insecure;
	*credentials = (struct nvl_credentials){};
	/* An open stream would go on under the old ones. */
	for_each_peer(peer, poller)
		if ((*peer)->activity == NVL_SESSION_STREAMING)
			(*peer)->due_ms = nvl_monotonic_ms();
}

struct nvl_remote *nvl_poller_add(struct nvl_poller *poller, const struct nvl_address *address)
{
	struct nvl_session *peer = nvl_session_new(&poller->group, address);

	stop(poller);
	*array_add(poller->peers, poller->group.nr_peers) = peer;
	return &peer->remote;
}

void nvl_poller_remove(struct nvl_poller *poller, struct nvl_remote *remote)
{
	struct nvl_session *peer = container_of(remote, struct nvl_session, remote);

	stop(poller);
	for_each_peer(slot, poller)
		if (*slot == peer)
			*slot = poller->peers[poller->group.nr_peers - 1];
	poller->group.nr_peers--;
	nvl_session_free(peer);
}

static bool needs_counters(const struct nvl_poller *poller, const struct nvl_remote *remote)
{
	const struct nvl_snapshot *snap = remote->snap;

	if (remote->background || !poller->focused)
		return !remote->background;
	/* A name that two hosts share may come back as "name#2". */
	for (size_t i = 0; snap && i < snap->nr_nodes; i++) {
		size_t len = strlen(snap->nodes[i].name);

		if (!strncmp(poller->focus, snap->nodes[i].name, len) &&
		    strchr("#", poller->focus[len]))
			return true;
	}
	return false;
}

/* Returns until when to wait for the peers. */
static s64 schedule(struct nvl_poller *poller, s64 now_ms)
{
	struct nvl_session_group *group = &poller->group;
	s64 until_ms = 0, wait_ms = group->slow_ms;

	/* Connecting takes longer than asking again, and before that there is nothing to show. */
	if (poller->had_round)
		wait_ms = min(wait_ms, group->interval_ms * 4 / 5);
	poller->had_round = true;
	if (now_ms >= poller->watch_until_ms + CLOCK_CHECK_EVERY_MS)
		poller->watch_until_ms = now_ms + CLOCK_CHECK_MS;

	group->nr_awaited = 0;
	for_each_peer(peer, poller) {
		bool brief = !needs_counters(poller, &(*peer)->remote);

		until_ms = max(until_ms, nvl_session_schedule(*peer, brief, now_ms));
	}
	return min(until_ms, now_ms + wait_ms);
}

void nvl_poller_round(struct nvl_poller *poller)
{
	struct nvl_worker *worker = &poller->group.worker;
	bool drained = !pthread_mutex_trylock(&poller->http_lock), wake = false;
	s64 now_ms, until_ms;

	if (drained) {
		nvl_http_run(poller->group.http, 0);
		pthread_mutex_unlock(&poller->http_lock);
	}

	pthread_mutex_lock(&worker->lock);
	now_ms = nvl_monotonic_ms();
	until_ms = schedule(poller, now_ms);
	for_each_peer(peer, poller)
		wake |= (*peer)->activity != NVL_SESSION_STREAMING || (*peer)->due_ms <= now_ms;
	wake = wake || (drained && must_watch(poller, now_ms));
	pthread_mutex_unlock(&worker->lock);

	if (!worker->started)
		nvl_worker_start(worker);
	else if (wake)
		nvl_worker_wake(worker);

	pthread_mutex_lock(&worker->lock);
	while (poller->group.nr_awaited &&
	       nvl_cond_wait_until(&worker->changed, &worker->lock, until_ms))
		;
	now_ms = nvl_monotonic_ms();
	for_each_peer(peer, poller)
		nvl_session_collect(*peer, now_ms);
	pthread_mutex_unlock(&worker->lock);
}

void nvl_poller_control(struct nvl_poller *poller, const struct nvl_request *request)
{
	if (request->kind == NVL_REQUEST_INTERVAL) {
		pthread_mutex_lock(&poller->group.worker.lock);
		poller->group.interval_ms = request->value;
		pthread_mutex_unlock(&poller->group.worker.lock);
	}
	if (request->kind == NVL_REQUEST_FOCUS) {
		poller->focused = true;
		nvl_text_set(poller->focus, request->text);
	}
}
