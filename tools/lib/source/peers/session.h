/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The exchange with one daemon, private to the poller. It begins with a request for a snapshot.
 * If the reply offers a stream, that follows; whenever a stream ends, requests take over again.
 */
#ifndef NVL_SOURCE_PEERS_SESSION_H
#define NVL_SOURCE_PEERS_SESSION_H

#include "base/worker.h"
#include "model/cache.h"
#include "source/peers/answer.h"
#include "source/peers/freshness.h"
#include "source/peers/poller.h"

/* What the peers of one poller share. */
struct nvl_session_group {
	struct nvl_worker worker;

	/* These change only while the worker is stopped. */
	struct nvl_http *http;
	struct nvl_credentials credentials;
	bool insecure;
	s64 window_ms;
	s64 slow_ms; /* an answer that takes longer makes its peer stale; no read waits longer */
	bool streams; /* the reader stays, so streams are worth opening */
	bool lossless; /* the reader wants every sample, not just the latest */
	struct nvl_source *source; /* to wake, or NULL */
	size_t nr_peers;

	/* Under the worker's lock. */
	s64 interval_ms;
	size_t nr_awaited;
};

struct nvl_session_sample {
	struct nvl_snapshot *snap;
	s64 time_ms; /* when its ages were true */
	bool repeat; /* the daemon had sent this sample before */
};

struct nvl_session {
	struct nvl_remote remote; /* the reader's; the worker reads its address alone */
	struct nvl_cache cache; /* the reader's */
	struct nvl_freshness freshness; /* the reader's */
	struct nvl_session_group *group;
	struct nvl_decoder decoder; /* for whoever runs the HTTP client */

	/* Under the worker's lock. */
	enum {
		NVL_SESSION_IDLE,
		NVL_SESSION_POLLING,
		NVL_SESSION_STREAMING
	} activity;
	s64 due_ms; /* of the next request for a snapshot */
	s64 asked_ms; /* when the last one began, or when the stream's next line is due */
	s64 took_ms;
	bool awaited;
	bool brief;
	bool background;
	bool discard; /* an update did not fit, so the cached snapshot may have been misread */
	unsigned int failures; /* in a row */
	s64 failing_since_ms;
	int error;
	struct nvl_error why;

	bool may_stream; /* the last read allowed one new stream */
	bool stream_heard; /* the stream has brought a line */
	s64 stream_interval_ms; /* of the daemon's samples, or 0 if it offers no stream */
	s64 stream_period_ms; /* the stream has a line at least this often */
	s64 no_stream_until_ms;

	struct nvl_session_sample *queue; /* what no read has taken yet, oldest first */
	size_t nr_queued;
	s64 last_sample_ms; /* time_ms of the host in the latest */
};

struct nvl_session *nvl_session_new(struct nvl_session_group *group,
				    const struct nvl_address *address);
void nvl_session_free(struct nvl_session *peer);

/* The rest need the lock. */

/* For the worker: start or end what is due. Returns when to call again. */
s64 nvl_session_work(struct nvl_session *peer, s64 now_ms);
/* Whether the worker has something to start or to wait for, besides a stream that is on time. */
bool nvl_session_busy(const struct nvl_session *peer, s64 now_ms);

/* Before a read: ask if necessary. Returns until when the read should wait for it, or 0. */
s64 nvl_session_schedule(struct nvl_session *peer, bool brief, s64 now_ms);
/* After the wait: bring peer->remote up to date. */
void nvl_session_collect(struct nvl_session *peer, s64 now_ms);

#endif
