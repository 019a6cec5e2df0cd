// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "source/peers/answer.h"
#include "source/peers/poller.h"

/* An answer that takes longer makes its peer stale. No read waits longer. */
#define SLOW_MS 800LL
#define TIMEOUT_MS 4000LL
/* Retries come a step later each time. With the timeout, a peer is back well within 10 s. */
#define RETRY_STEP_MS 250LL
#define RETRY_MAX_MS 3000LL
/* A peer that is merely silent is stale for so long, then down. */
#define GIVE_UP_MS 10000LL
#define REST_MS 5000LL
#define NEVER INT64_MAX

struct peer {
	struct nvl_remote remote; /* the reader's; the thread reads its address alone */
	struct nvl_poller *poller;
	s64 aged_ms; /* when the ages in remote.snap were true */
	struct nvl_snapshot *unsilenced; /* remote.snap as it came, while that is silenced */
	struct nvl_short_text asked_base; /* the thread's */

	/* Under the lock. */
	s64 due_ms; /* of the next request */
	s64 asked_ms;
	bool in_flight;
	bool awaited;
	bool brief;
	unsigned int failures; /* in a row */
	s64 failing_since_ms;
	int error;
	char why[NVL_TEXT_SIZE];
	/* What no round has taken yet. Its base stays for as long as an update would fit. */
	struct nvl_answer answer;
	bool misfit; /* an update did not fit, as one from a later release may not */
	s64 answer_asked_ms;
	s64 took_ms;
};

struct nvl_poller {
	/* These change only while the thread is stopped. */
	struct nvl_http *http;
	struct peer **peers;
	size_t nr_peers;
	struct nvl_credentials credentials;
	bool insecure;
	s64 window_ms;

	/* The reader's. */
	pthread_t thread;
	bool running;
	bool had_round;
	s64 interval_ms;
	bool focused;
	char focus[NVL_TEXT_SIZE];

	pthread_mutex_t lock;
	pthread_cond_t all_answered;
	size_t nr_awaited;
	bool stopping;
};

static enum nvl_token_use token_use(const struct peer *peer)
{
	enum nvl_scheme scheme = peer->remote.address.scheme;

	if (!peer->poller->credentials.token || scheme == NVL_SCHEME_UNIX)
		return NVL_TOKEN_NONE;
	return scheme == NVL_SCHEME_HTTPS || peer->poller->insecure ? NVL_TOKEN_SENT :
								      NVL_TOKEN_WITHHELD;
}

static void note_failure(struct peer *peer, int error, const struct nvl_error *why, s64 now_ms)
{
	if (!peer->failures++)
		peer->failing_since_ms = peer->asked_ms;
	peer->error = error;
	nvl_text_set(peer->why, why->text);
	if (!peer->in_flight)
		peer->due_ms = max(now_ms, peer->asked_ms + min(peer->failures * RETRY_STEP_MS,
								RETRY_MAX_MS));
}

static void keep_answer(struct peer *peer, struct nvl_answer *answer, s64 now_ms)
{
	if (answer->snap)
		nvl_snapshot_free(peer->answer.snap);
	else
		answer->snap = peer->answer.snap;
	json_object_put(peer->answer.update);
	peer->answer = *answer;
	peer->answer_asked_ms = peer->asked_ms;
	peer->took_ms = now_ms - peer->asked_ms;
	peer->error = 0;
	peer->failures = 0;
}

static void take_reply(struct nvl_http_reply *reply, void *context)
{
	struct peer *peer = context;
	struct nvl_poller *poller = peer->poller;
	s64 now_ms = nvl_monotonic_ms();
	struct nvl_answer answer;
	struct nvl_error why;
	int error;

	error = nvl_answer_read(reply, &peer->remote.address, token_use(peer), &answer, &why);
	if (answer.update && strcmp(answer.base.text, peer->asked_base.text) != 0)
		error = nvl_fail(&why, EBADMSG, "bad answer: an update that was not asked for");

	pthread_mutex_lock(&poller->lock);
	peer->in_flight = false;
	if (error) {
		json_object_put(answer.update);
		note_failure(peer, error, &why, now_ms);
	} else if (answer.update && !peer->answer.base.text[0]) {
		/* What it would update has been dropped since we asked. */
		json_object_put(answer.update);
		peer->due_ms = now_ms;
	} else {
		keep_answer(peer, &answer, now_ms);
	}
	if (peer->awaited && !--poller->nr_awaited)
		pthread_cond_signal(&poller->all_answered);
	peer->awaited = false;
	pthread_mutex_unlock(&poller->lock);
}

static void ask(struct peer *peer)
{
	const struct nvl_poller *poller = peer->poller;
	char path[128], *authorization = NULL;
	const char *headers[2] = {};
	const struct nvl_http_request request = {
		.address = &peer->remote.address,
		.path = path,
		.headers = headers,
		.timeout_ms = TIMEOUT_MS,
		.ca_path = poller->credentials.ca_path,
		.host_name = poller->credentials.host_name,
	};

	peer->asked_base = peer->brief && !peer->misfit ? peer->answer.base :
							  (struct nvl_short_text){};
	snprintf(path, sizeof(path), "/v1/snapshot?window=%lld.%03lld%s%s%s",
		 poller->window_ms / MSEC_PER_SEC, poller->window_ms % MSEC_PER_SEC,
		 peer->brief ? "&detail=brief" : "", peer->asked_base.text[0] ? "&base=" : "",
		 peer->asked_base.text);
	if (token_use(peer) == NVL_TOKEN_SENT)
		authorization = xasprintf("Authorization: Bearer %s", poller->credentials.token);
	headers[0] = authorization;

	peer->asked_ms = peer->due_ms;
	peer->due_ms = NEVER;
	peer->in_flight = true;
	nvl_http_start(poller->http, &request, take_reply, peer);
	free(authorization);
}

static void *run(void *context)
{
	struct nvl_poller *poller = context;

	pthread_mutex_lock(&poller->lock);
	while (!poller->stopping) {
		s64 now_ms = nvl_monotonic_ms(), next_ms = NEVER;

		array_for_each(peer, poller->peers, poller->nr_peers) {
			if ((*peer)->due_ms <= now_ms)
				ask(*peer);
			next_ms = min(next_ms, (*peer)->due_ms);
		}
		pthread_mutex_unlock(&poller->lock);
		nvl_http_run(poller->http, next_ms);
		pthread_mutex_lock(&poller->lock);
	}
	pthread_mutex_unlock(&poller->lock);
	return NULL;
}

/* Until the next round. Requests in flight stay so. */
static void stop(struct nvl_poller *poller)
{
	if (!poller->running)
		return;
	pthread_mutex_lock(&poller->lock);
	poller->stopping = true;
	pthread_mutex_unlock(&poller->lock);
	nvl_http_wake(poller->http);
	pthread_join(poller->thread, NULL);
	poller->stopping = false;
	poller->running = false;
}

struct nvl_poller *nvl_poller_new(const struct nvl_source_config *config)
{
	struct nvl_poller *poller = xzalloc(sizeof(*poller));

	poller->http = nvl_http_new();
	poller->interval_ms = config->interval_ms;
	poller->window_ms = max(config->window_ms, 0LL);
	/* No first screen shows counters. */
	poller->focused = config->interactive;
	pthread_mutex_init(&poller->lock, NULL);
	pthread_cond_init(&poller->all_answered, NULL);
	return poller;
}

static void peer_free(struct peer *peer)
{
	nvl_snapshot_free(peer->remote.snap);
	nvl_snapshot_free(peer->unsilenced);
	nvl_snapshot_free(peer->answer.snap);
	json_object_put(peer->answer.update);
	free(peer);
}

void nvl_poller_free(struct nvl_poller *poller)
{
	stop(poller);
	nvl_http_free(poller->http);
	array_for_each(peer, poller->peers, poller->nr_peers)
		peer_free(*peer);
	free(poller->peers);
	nvl_credentials_free(&poller->credentials);
	pthread_cond_destroy(&poller->all_answered);
	pthread_mutex_destroy(&poller->lock);
	free(poller);
}

void nvl_poller_trust(struct nvl_poller *poller, struct nvl_credentials *credentials, bool insecure)
{
	stop(poller);
	nvl_credentials_free(&poller->credentials);
	poller->credentials = *credentials;
	poller->insecure = insecure;
	*credentials = (struct nvl_credentials){};
}

struct nvl_remote *nvl_poller_add(struct nvl_poller *poller, const struct nvl_address *address)
{
	struct peer *peer = xzalloc(sizeof(*peer));

	stop(poller);
	peer->poller = poller;
	peer->remote.address = *address;
	peer->remote.took_ms = NVL_UNKNOWN;
	peer->due_ms = NEVER;
	*array_add(poller->peers, poller->nr_peers) = peer;
	return &peer->remote;
}

void nvl_poller_remove(struct nvl_poller *poller, struct nvl_remote *remote)
{
	struct peer *peer = container_of(remote, struct peer, remote);

	stop(poller);
	nvl_http_cancel(poller->http, peer);
	array_for_each(slot, poller->peers, poller->nr_peers)
		if (*slot == peer)
			*slot = poller->peers[poller->nr_peers - 1];
	poller->nr_peers--;
	peer_free(peer);
}

static bool in_focus(const struct nvl_poller *poller, const struct nvl_snapshot *snap)
{
	if (!poller->focused)
		return true;
	/* A name that two hosts share may come back as "name#2". */
	for (size_t i = 0; snap && i < snap->nr_nodes; i++) {
		size_t len = strlen(snap->nodes[i].name);

		if (!strncmp(poller->focus, snap->nodes[i].name, len) &&
		    strchr("#", poller->focus[len]))
			return true;
	}
	return false;
}

/* A peer that is failing keeps to its own times. */
static void schedule(struct nvl_poller *poller, struct peer *peer, s64 now_ms)
{
	bool resting = peer->remote.resting;

	peer->brief = resting || !in_focus(poller, peer->remote.snap);
	if (peer->in_flight || peer->failures || (resting && now_ms - peer->asked_ms < REST_MS))
		return;
	peer->due_ms = now_ms;
	peer->awaited = !resting && peer->took_ms < SLOW_MS;
	poller->nr_awaited += peer->awaited;
}

static void judge(struct peer *peer, s64 now_ms)
{
	s64 waited_ms = peer->in_flight ? now_ms - peer->asked_ms : 0;
	struct nvl_remote *remote = &peer->remote;

	remote->unheard = !remote->snap && !peer->error;
	remote->state = remote->snap ? NVL_NODE_STALE : NVL_NODE_DOWN;
	if (peer->error) {
		nvl_text_set(remote->reason, peer->why);
		if (peer->error != -ETIMEDOUT || now_ms - peer->failing_since_ms >= GIVE_UP_MS)
			remote->state = NVL_NODE_DOWN;
	} else if (peer->took_ms >= SLOW_MS) {
		nvl_text_setf(remote->reason, "slow: its last answer took %s",
			      nvl_duration_text(peer->took_ms).text);
	} else if (waited_ms >= SLOW_MS) {
		nvl_text_setf(remote->reason, "no answer within %s",
			      nvl_duration_text(SLOW_MS).text);
	} else if (!remote->snap) {
		nvl_text_set(remote->reason, "no answer yet");
	} else {
		remote->state = NVL_NODE_LIVE;
		remote->reason[0] = '\0';
	}
}

static void adopt_answer(struct peer *peer, s64 now_ms)
{
	struct nvl_remote *remote = &peer->remote;
	struct nvl_answer *answer = &peer->answer;
	struct nvl_error why;

	if (peer->unsilenced) {
		nvl_snapshot_free(remote->snap);
		remote->snap = peer->unsilenced;
		peer->unsilenced = NULL;
	}
	if (answer->snap) {
		nvl_snapshot_free(remote->snap);
		remote->snap = answer->snap;
	}
	if (answer->update && nvl_answer_update(remote->snap, answer->update, &why)) {
		nvl_snapshot_free(remote->snap);
		remote->snap = NULL;
		answer->base.text[0] = '\0';
		peer->misfit = true;
		note_failure(peer, -EBADMSG, &why, now_ms);
		nvl_http_wake(peer->poller->http);
	}
	json_object_put(answer->update);
	*answer = (struct nvl_answer){ .base = answer->base };
	remote->took_ms = peer->took_ms;
	peer->aged_ms = peer->answer_asked_ms;
}

static void collect(struct peer *peer, s64 now_ms)
{
	struct nvl_remote *remote = &peer->remote;

	peer->awaited = false;
	if (peer->answer.snap || peer->answer.update)
		adopt_answer(peer, now_ms);
	judge(peer, now_ms);
	if (!remote->snap)
		return;
	/* A slow peer is the one that most needs updates, which silencing would rule out. */
	if (remote->state != NVL_NODE_LIVE && !peer->unsilenced)
		peer->unsilenced = nvl_snapshot_copy(remote->snap);

	nvl_for_each_node(node, remote->snap) {
		nvl_node_age(node, now_ms - peer->aged_ms);
		if (remote->state != NVL_NODE_LIVE)
			nvl_node_silence(node, remote->state, remote->reason);
	}
	peer->aged_ms = now_ms;
}

void nvl_poller_round(struct nvl_poller *poller)
{
	/* Connecting takes longer than asking again, and before that there is nothing to show. */
	s64 wait_ms = poller->had_round ? min(SLOW_MS, poller->interval_ms * 4 / 5) : SLOW_MS;
	s64 now_ms = nvl_monotonic_ms();

	pthread_mutex_lock(&poller->lock);
	poller->nr_awaited = 0;
	array_for_each(peer, poller->peers, poller->nr_peers)
		schedule(poller, *peer, now_ms);

	if (poller->running)
		nvl_http_wake(poller->http);
	else
		poller->thread = nvl_thread_start(run, poller);
	poller->running = true;
	poller->had_round = true;
	while (poller->nr_awaited &&
	       nvl_cond_wait_until(&poller->all_answered, &poller->lock, now_ms + wait_ms))
		;

	now_ms = nvl_monotonic_ms();
	array_for_each(peer, poller->peers, poller->nr_peers)
		collect(*peer, now_ms);
	pthread_mutex_unlock(&poller->lock);
}

void nvl_poller_control(struct nvl_poller *poller, const struct nvl_request *request)
{
	if (request->kind == NVL_REQUEST_INTERVAL)
		poller->interval_ms = request->value;
	if (request->kind == NVL_REQUEST_FOCUS) {
		poller->focused = true;
		nvl_text_set(poller->focus, request->text);
	}
}
