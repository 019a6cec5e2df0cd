// SPDX-License-Identifier: GPL-2.0
/*
 * libcurl looks names up on threads, and whatever ends a transfer during the lookup, its own
 * timeouts included, waits for that thread. So deadlines are kept here, and such a transfer is
 * only abandoned: it stays until the lookup ends, which also leaves the result in libcurl's cache.
 */
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "net/transfer.h"

#define MAX_IDLE_CONNECTIONS 2048L

LIST_HEAD(transfer_list, nvl_transfer);

struct nvl_http {
	CURLM *multi;
	struct transfer_list active;
	struct transfer_list abandoned;
	size_t nr_active;
	atomic_bool woken;
};

static void init_libcurl(void)
{
	curl_global_init(CURL_GLOBAL_DEFAULT);
}

struct nvl_http *nvl_http_new(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct nvl_http *http = xzalloc(sizeof(*http));

	pthread_once(&once, init_libcurl);
	http->multi = curl_multi_init();
	curl_multi_setopt(http->multi, CURLMOPT_MAXCONNECTS, MAX_IDLE_CONNECTIONS);
	return http;
}

static void retire(struct nvl_http *http, struct nvl_transfer *transfer)
{
	LIST_REMOVE(transfer, link);
	if (transfer->done)
		http->nr_active--;
	transfer->done = NULL;
	if (transfer->looking_up) {
		LIST_INSERT_HEAD(&http->abandoned, transfer, link);
		return;
	}
	curl_multi_remove_handle(http->multi, transfer->easy);
	nvl_transfer_free(transfer);
}

static void *destroy(void *context)
{
	struct nvl_transfer *transfer, *next;
	struct nvl_http *http = context;

	for (transfer = LIST_FIRST(&http->abandoned); transfer; transfer = next) {
		next = LIST_NEXT(transfer, link);
		transfer->looking_up = false;
		retire(http, transfer);
	}
	curl_multi_cleanup(http->multi);
	free(http);
	return NULL;
}

void nvl_http_free(struct nvl_http *http)
{
	struct nvl_transfer *transfer, *next;

	if (!http)
		return;
	for (transfer = LIST_FIRST(&http->active); transfer; transfer = next) {
		next = LIST_NEXT(transfer, link);
		retire(http, transfer);
	}
	if (LIST_EMPTY(&http->abandoned))
		destroy(http);
	else
		pthread_detach(nvl_thread_start(destroy, http));
}

static bool lookup_is_stuck(const struct nvl_http *http, const char *host)
{
	const struct nvl_transfer *transfer;

	for (transfer = LIST_FIRST(&http->abandoned); transfer;
	     transfer = LIST_NEXT(transfer, link))
		if (!strcmp(transfer->host, host))
			return true;
	return false;
}

void nvl_http_start(struct nvl_http *http, const struct nvl_http_request *request,
		    nvl_http_done *done, void *context)
{
	struct nvl_transfer *transfer = nvl_transfer_new(request);
	struct nvl_http_reply *reply = &transfer->reply;

	transfer->done = done;
	transfer->context = context;
	LIST_INSERT_HEAD(&http->active, transfer, link);
	http->nr_active++;

	/* One thread for each stuck name is enough. */
	if (lookup_is_stuck(http, transfer->host))
		reply->error = nvl_fail(&reply->why, ETIMEDOUT, "the name has not resolved yet");
	else if (!reply->error && curl_multi_add_handle(http->multi, transfer->easy))
		reply->error = nvl_fail(&reply->why, EIO, "libcurl cannot start a request");
	if (!reply->error)
		transfer->deadline_ms = nvl_monotonic_ms() + request->timeout_ms;
}

void nvl_http_cancel(struct nvl_http *http, void *context)
{
	struct nvl_transfer *transfer, *next;

	for (transfer = LIST_FIRST(&http->active); transfer; transfer = next) {
		next = LIST_NEXT(transfer, link);
		if (transfer->context == context)
			retire(http, transfer);
	}
}

/* These two return whether they called anyone back. */
static bool finish_completed(struct nvl_http *http)
{
	struct nvl_transfer *transfer;
	bool any = false;
	CURLMsg *message;
	char *private;
	int left;

	while ((message = curl_multi_info_read(http->multi, &left))) {
		curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &private);
		transfer = (struct nvl_transfer *)private;
		nvl_transfer_conclude(transfer, message->data.result);
		if (transfer->done) {
			transfer->done(&transfer->reply, transfer->context);
			any = true;
		}
		retire(http, transfer);
	}
	return any;
}

/* Also brings *@next_ms forward to the first deadline that is still to come. */
static bool finish_expired(struct nvl_http *http, s64 now_ms, s64 *next_ms)
{
	struct nvl_transfer *transfer, *next;
	bool any = false;

	for (transfer = LIST_FIRST(&http->active); transfer; transfer = next) {
		next = LIST_NEXT(transfer, link);
		if (transfer->deadline_ms > now_ms) {
			*next_ms = min(*next_ms, transfer->deadline_ms);
			continue;
		}
		nvl_transfer_expire(transfer);
		transfer->done(&transfer->reply, transfer->context);
		retire(http, transfer);
		any = true;
	}
	return any;
}

size_t nvl_http_run(struct nvl_http *http, s64 until_ms)
{
	for (;;) {
		s64 now_ms = nvl_monotonic_ms(), next_ms = until_ms;
		bool ended;
		int running;

		curl_multi_perform(http->multi, &running);
		ended = finish_completed(http);
		if (finish_expired(http, now_ms, &next_ms) || ended || now_ms >= until_ms)
			break;

		next_ms = min(next_ms - nvl_monotonic_ms(), 60 * MSEC_PER_SEC);
		curl_multi_poll(http->multi, NULL, 0, next_ms > 0 ? (int)next_ms : 0, NULL);
		if (atomic_exchange(&http->woken, false))
			break;
	}
	return http->nr_active;
}

void nvl_http_wake(struct nvl_http *http)
{
	http->woken = true;
	curl_multi_wakeup(http->multi);
}

struct fetch {
	struct nvl_http_reply *reply;
	bool done;
};

static void keep_reply(struct nvl_http_reply *reply, void *context)
{
	struct fetch *fetch = context;

	*fetch->reply = *reply;
	*reply = (struct nvl_http_reply){};
	fetch->done = true;
}

int nvl_http_fetch(struct nvl_http *http, const struct nvl_http_request *request,
		   struct nvl_http_reply *reply)
{
	struct fetch fetch = { .reply = reply };

	nvl_http_start(http, request, keep_reply, &fetch);
	while (!fetch.done)
		nvl_http_run(http, INT64_MAX);
	return reply->error;
}

void nvl_http_reply_free(struct nvl_http_reply *reply)
{
	array_for_each(header, reply->headers, reply->nr_headers)
		free(*header);
	free(reply->headers);
	free(reply->body);
	reply->headers = NULL;
	reply->nr_headers = 0;
	reply->body = NULL;
	reply->len = 0;
}

const char *nvl_http_header(const struct nvl_http_reply *reply, const char *name)
{
	char **headers = reply->headers;
	size_t len = strlen(name);

	array_for_each(header, headers, reply->nr_headers)
		if (!strncasecmp(*header, name, len) && (*header)[len] == ':')
			return *header + len + 1 + strspn(*header + len + 1, " \t");
	return NULL;
}

char *nvl_http_escape(const char *text)
{
	char *escaped = curl_easy_escape(NULL, text, 0);
	char *copy = xstrdup(escaped ? escaped : "");

	curl_free(escaped);
	return copy;
}
