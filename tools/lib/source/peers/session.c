// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "source/peers/session.h"

#define TIMEOUT_MS 4000LL
/* Retries come a step later each time. With the timeout, a peer is back well within 10 s. */
#define RETRY_STEP_MS 250LL
#define RETRY_MAX_MS 3000LL
/* A peer that is merely silent is stale for so long, then down. */
#define GIVE_UP_MS 10000LL
#define BACKGROUND_INTERVAL_MS 5000LL
#define NEVER NVL_WORKER_NEVER

#define MAX_STREAM_PERIOD_MS 1000LL
/* Heartbeats come this much after the period, so that samples on time make them unnecessary. */
#define HEARTBEAT_DELAY_MS 100LL
/* If we were the ones who stalled, a late line is waiting in the socket. */
#define LATE_LINE_WAIT_MS 50LL
/* Poll for this long after a stream that did not work, as behind a gateway that buffers it. */
#define STREAM_RETRY_MS (300 * MSEC_PER_SEC)
/* Samples kept for a lossless reader that has fallen behind: in all, and for each peer. */
#define QUEUE_TOTAL 1024UL
#define QUEUE_MIN 8UL
#define QUEUE_MAX 64UL

static enum nvl_token_use token_use(const struct nvl_session *peer)
{
	return nvl_token_use_for(&peer->remote.address, peer->group->credentials.token,
				 peer->group->insecure);
}

static void note_failure(struct nvl_session *peer, int error, s64 now_ms)
{
	if (!peer->failures++)
		peer->failing_since_ms = peer->asked_ms;
	peer->error = error;
	peer->due_ms =
		max(now_ms, peer->asked_ms + min(peer->failures * RETRY_STEP_MS, RETRY_MAX_MS));
}

static void stop_awaiting(struct nvl_session *peer)
{
	if (peer->awaited && !--peer->group->nr_awaited)
		pthread_cond_broadcast(&peer->group->worker.changed);
	peer->awaited = false;
}

static struct nvl_session_sample dequeue(struct nvl_session *peer)
{
	struct nvl_session_sample first = peer->queue[0];

	memmove(peer->queue, peer->queue + 1, --peer->nr_queued * sizeof(first));
	return first;
}

static void enqueue(struct nvl_session *peer, s64 time_ms)
{
	const struct nvl_session_group *group = peer->group;
	const struct nvl_snapshot *snap = peer->decoder.latest;
	size_t limit = min(max(QUEUE_TOTAL / group->nr_peers, QUEUE_MIN), QUEUE_MAX);
	s64 sample_ms = snap->nr_nodes ? snap->nodes[0].time_ms : NVL_UNKNOWN;
	bool repeat = sample_ms == peer->last_sample_ms;

	/* Only distinct samples are worth a place of their own. */
	if (peer->nr_queued && (repeat || peer->queue[peer->nr_queued - 1].repeat)) {
		const struct nvl_session_sample *last = &peer->queue[--peer->nr_queued];

		repeat = repeat && last->repeat;
		nvl_snapshot_free(last->snap);
	}
	if (peer->nr_queued >= (group->lossless ? limit : 1))
		nvl_snapshot_free(dequeue(peer).snap);
	*array_add(peer->queue, peer->nr_queued) =
		(struct nvl_session_sample){ nvl_snapshot_share(snap), time_ms, repeat };
	peer->last_sample_ms = sample_ms;
}

/*
 * A lone daemon's sample is read at once. With many, that would be a read for each of them, so
 * the reader is woken only when one is a whole sample ahead of it.
 */
static void wake_reader_if_behind(const struct nvl_session *peer)
{
	const struct nvl_session_group *group = peer->group;
	size_t may_wait = group->nr_peers > 1 || peer->awaited;

	if (group->source && peer->nr_queued > may_wait && !peer->queue[may_wait].repeat)
		nvl_source_wake(group->source);
}

static s64 offered_interval(const struct nvl_http_reply *reply, const struct nvl_snapshot *snap)
{
	const char *link = nvl_http_header(reply, "Link");

	if (!link || !strstr(link, "<stream>") || !snap->nr_nodes)
		return 0;
	return max(snap->nodes[0].interval_ms, 0LL);
}

static void take_reply(struct nvl_http_reply *reply, void *context)
{
	struct nvl_session *peer = context;
	s64 now_ms = nvl_monotonic_ms();
	bool had_mismatch = peer->decoder.mismatch;
	struct nvl_error why;
	int error = nvl_decode_reply(&peer->decoder, reply, token_use(peer), &why);

	pthread_mutex_lock(&peer->group->worker.lock);
	peer->activity = NVL_SESSION_IDLE;
	if (error) {
		peer->why = why;
		peer->discard |= peer->decoder.mismatch && !had_mismatch;
		note_failure(peer, error, now_ms);
		/* If a stream has just ended, the stream was not to blame. */
		peer->no_stream_until_ms = 0;
	} else {
		enqueue(peer, peer->asked_ms);
		peer->took_ms = now_ms - peer->asked_ms;
		peer->error = 0;
		peer->failures = 0;
		peer->stream_interval_ms = offered_interval(reply, peer->decoder.latest);
	}
	stop_awaiting(peer);
	pthread_mutex_unlock(&peer->group->worker.lock);
}

static void take_line(bool is_sample, s64 sent_ms, void *context)
{
	struct nvl_session *peer = context;
	s64 next_ms = sent_ms + peer->stream_period_ms;

	pthread_mutex_lock(&peer->group->worker.lock);
	if (is_sample) {
		enqueue(peer, sent_ms);
		wake_reader_if_behind(peer);
	}
	/* A stream that lags far behind counts as silent, and so times out. */
	if (next_ms + peer->group->slow_ms > nvl_monotonic_ms() && peer->due_ms == NEVER) {
		peer->asked_ms = next_ms;
		/* The first line sets the clock, so only later ones can show that the peer keeps up. */
		if (peer->stream_heard)
			peer->took_ms = 0;
		stop_awaiting(peer);
	}
	peer->stream_heard = true;
	pthread_mutex_unlock(&peer->group->worker.lock);
}

static bool take_stream_data(const char *data, size_t len, void *context)
{
	struct nvl_session *peer = context;
	struct nvl_error ignored;

	return !nvl_decode_stream(&peer->decoder, data, len, take_line, peer, &ignored);
}

/* The request that follows finds out whether anything is wrong with the daemon, and what. */
static void end_stream(struct nvl_session *peer, bool worked, s64 now_ms)
{
	if (!worked)
		peer->no_stream_until_ms = now_ms + STREAM_RETRY_MS;
	nvl_decoder_end_stream(&peer->decoder);
	peer->activity = NVL_SESSION_IDLE;
	peer->due_ms = now_ms;
}

static void take_stream_end(struct nvl_http_reply *reply, void *context)
{
	struct nvl_session *peer = context;

	pthread_mutex_lock(&peer->group->worker.lock);
	end_stream(peer, peer->stream_heard && reply->error != -EFBIG, nvl_monotonic_ms());
	pthread_mutex_unlock(&peer->group->worker.lock);
}

static s64 stream_period(const struct nvl_session_group *group)
{
	return min(group->interval_ms, MAX_STREAM_PERIOD_MS);
}

static void start_request(struct nvl_session *peer, bool stream, s64 now_ms)
{
	const struct nvl_session_group *group = peer->group;
	char path[192], heartbeat[48] = "", *authorization = NULL;
	char *base = peer->decoder.base.text;
	const char *headers[2] = {};
	const struct nvl_http_request request = {
		.address = &peer->remote.address,
		.path = path,
		.headers = headers,
		.timeout_ms = stream ? NVL_HTTP_NO_TIMEOUT : TIMEOUT_MS,
		.sink = stream ? take_stream_data : NULL,
		.ca_path = group->credentials.ca_path,
		.host_name = group->credentials.host_name,
	};

	if (stream) {
		s64 heartbeat_ms = stream_period(group) + HEARTBEAT_DELAY_MS;

		nvl_text_setf(heartbeat, "&heartbeat=%lld.%03lld", heartbeat_ms / MSEC_PER_SEC,
			      heartbeat_ms % MSEC_PER_SEC);
		peer->stream_period_ms = stream_period(group);
		peer->stream_heard = false;
		peer->may_stream = false;
	}
	if (!peer->brief || peer->decoder.mismatch)
		base[0] = '\0';
	snprintf(path, sizeof(path), "/v1/%s?window=%lld.%03lld%s%s%s%s",
		 stream ? "stream" : "snapshot", group->window_ms / MSEC_PER_SEC,
		 group->window_ms % MSEC_PER_SEC, peer->brief ? "&detail=brief" : "",
		 base[0] ? "&base=" : "", base, heartbeat);
	if (token_use(peer) == NVL_TOKEN_SENT)
		authorization = xasprintf("Authorization: Bearer %s", group->credentials.token);
	headers[0] = authorization;

	peer->asked_ms = min(peer->due_ms, now_ms);
	peer->due_ms = NEVER;
	peer->activity = stream ? NVL_SESSION_STREAMING : NVL_SESSION_POLLING;
	nvl_http_start(group->http, &request, stream ? take_stream_end : take_reply, peer);
	free(authorization);
}

/* A reader that is slower than the daemon wants only some samples, and polling gets it fresher ones. */
static bool stream_suits(const struct nvl_session *peer)
{
	return !peer->background && peer->stream_interval_ms >= peer->group->interval_ms;
}

static bool can_start_stream(const struct nvl_session *peer, s64 now_ms)
{
	return peer->may_stream && stream_suits(peer) && !peer->failures &&
	       !peer->decoder.mismatch && now_ms >= peer->no_stream_until_ms;
}

s64 nvl_session_work(struct nvl_session *peer, s64 now_ms)
{
	bool timed_out = now_ms >= peer->asked_ms + TIMEOUT_MS;

	if (peer->activity == NVL_SESSION_STREAMING && (timed_out || peer->due_ms <= now_ms)) {
		nvl_http_cancel(peer->group->http, peer);
		/* If requests were slow too, the stream is not to blame, and is the cheaper way. */
		end_stream(peer,
			   peer->stream_heard || !timed_out ||
				   peer->took_ms >= peer->group->slow_ms,
			   now_ms);
		if (timed_out) {
			nvl_error_set(&peer->why, "no answer within %s",
				      nvl_duration_text(TIMEOUT_MS).text);
			note_failure(peer, -ETIMEDOUT, now_ms);
		}
	}
	if (peer->due_ms <= now_ms)
		start_request(peer, false, now_ms);
	else if (peer->activity == NVL_SESSION_IDLE && can_start_stream(peer, now_ms))
		start_request(peer, true, now_ms);
	return peer->activity == NVL_SESSION_STREAMING ? peer->asked_ms + TIMEOUT_MS : peer->due_ms;
}

bool nvl_session_busy(const struct nvl_session *peer, s64 now_ms)
{
	if (peer->activity == NVL_SESSION_POLLING || peer->due_ms <= now_ms)
		return true;
	return peer->activity == NVL_SESSION_STREAMING &&
	       (!peer->stream_heard || now_ms > peer->asked_ms + HEARTBEAT_DELAY_MS);
}

s64 nvl_session_schedule(struct nvl_session *peer, bool brief, s64 now_ms)
{
	s64 until_ms = peer->asked_ms + peer->group->slow_ms;
	bool changed = peer->brief != brief;

	peer->brief = brief;
	peer->background = peer->remote.background;
	peer->may_stream = peer->group->streams;
	/* A peer that is failing keeps to its own times. */
	if (peer->failures || (peer->background && peer->activity == NVL_SESSION_IDLE &&
			       now_ms - peer->asked_ms < BACKGROUND_INTERVAL_MS))
		return 0;
	/* It has just answered, and the worker is about to open its stream. */
	if (peer->activity == NVL_SESSION_IDLE && peer->nr_queued && !changed &&
	    can_start_stream(peer, now_ms))
		return 0;

	if (peer->activity == NVL_SESSION_IDLE ||
	    (peer->activity == NVL_SESSION_STREAMING &&
	     (changed || !stream_suits(peer) ||
	      peer->stream_period_ms != stream_period(peer->group)))) {
		peer->due_ms = now_ms;
		until_ms = now_ms + peer->group->slow_ms;
	} else if (peer->activity == NVL_SESSION_STREAMING && peer->remote.state == NVL_NODE_LIVE) {
		until_ms = max(until_ms, now_ms + LATE_LINE_WAIT_MS);
	}
	peer->awaited = nvl_session_busy(peer, now_ms) && !peer->background &&
			peer->took_ms < peer->group->slow_ms && until_ms > now_ms;
	peer->group->nr_awaited += peer->awaited;
	return peer->awaited ? until_ms : 0;
}

static void judge(struct nvl_session *peer, s64 now_ms)
{
	s64 waited_ms = peer->activity != NVL_SESSION_IDLE ? now_ms - peer->asked_ms : 0;
	struct nvl_remote *remote = &peer->remote;

	remote->pending = !peer->cache.latest && !peer->error;
	remote->state = peer->cache.latest ? NVL_NODE_STALE : NVL_NODE_DOWN;
	if (peer->error) {
		nvl_text_set(remote->reason, peer->why.text);
		if (peer->error != -ETIMEDOUT || now_ms - peer->failing_since_ms >= GIVE_UP_MS)
			remote->state = NVL_NODE_DOWN;
	} else if (peer->took_ms >= peer->group->slow_ms) {
		nvl_text_setf(remote->reason, "slow: its last answer took %s",
			      nvl_duration_text(peer->took_ms).text);
	} else if (waited_ms >= peer->group->slow_ms) {
		nvl_text_setf(remote->reason, "no answer within %s",
			      nvl_duration_text(peer->group->slow_ms).text);
	} else if (!peer->cache.latest) {
		nvl_text_set(remote->reason, "no answer yet");
	} else if (peer->freshness.frozen[0]) {
		nvl_text_set(remote->reason, peer->freshness.frozen);
	} else {
		remote->state = NVL_NODE_LIVE;
		remote->reason[0] = '\0';
	}
}

void nvl_session_collect(struct nvl_session *peer, s64 now_ms)
{
	struct nvl_remote *remote = &peer->remote;
	bool is_new = false;

	peer->awaited = false;
	if (peer->discard)
		nvl_cache_clear(&peer->cache);
	peer->discard = false;
	if (peer->nr_queued) {
		struct nvl_session_sample sample = dequeue(peer);

		nvl_freshness_update(&peer->freshness, sample.snap, sample.time_ms, nvl_wall_ms());
		nvl_cache_store(&peer->cache, sample.snap, sample.time_ms);
		remote->took_ms = peer->took_ms;
		is_new = !sample.repeat;
		wake_reader_if_behind(peer);
	}
	judge(peer, now_ms);
	/* A lossless reader gets a daemon's last samples as they were, and then its failure. */
	if (is_new && peer->group->lossless && peer->took_ms < peer->group->slow_ms &&
	    remote->state != NVL_NODE_LIVE && !peer->freshness.frozen[0]) {
		remote->state = NVL_NODE_LIVE;
		remote->reason[0] = '\0';
		if (peer->group->source)
			nvl_source_wake(peer->group->source);
	}
	nvl_cache_fail(&peer->cache,
		       remote->state == NVL_NODE_LIVE ? 0 :
		       peer->error		      ?:
							-ETIMEDOUT,
		       remote->state, remote->reason);
	nvl_snapshot_free(remote->snap);
	remote->snap = nvl_cache_read(&peer->cache, now_ms);
	if (!remote->snap)
		return;
	remote->snap->pending = peer->freshness.undecided && !peer->error;
	nvl_silence_overdue(remote->snap);
}

struct nvl_session *nvl_session_new(struct nvl_session_group *group,
				    const struct nvl_address *address)
{
	struct nvl_session *peer = xzalloc(sizeof(*peer));

	peer->group = group;
	peer->remote.address = *address;
	peer->remote.took_ms = NVL_UNKNOWN;
	peer->decoder.address = &peer->remote.address;
	peer->due_ms = NEVER;
	peer->last_sample_ms = INT64_MIN;
	return peer;
}

void nvl_session_free(struct nvl_session *peer)
{
	nvl_http_cancel(peer->group->http, peer);
	array_for_each(sample, peer->queue, peer->nr_queued)
		nvl_snapshot_free(sample->snap);
	free(peer->queue);
	nvl_snapshot_free(peer->remote.snap);
	nvl_cache_clear(&peer->cache);
	nvl_decoder_clear(&peer->decoder);
	free(peer);
}
