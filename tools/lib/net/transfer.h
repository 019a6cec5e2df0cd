/* SPDX-License-Identifier: GPL-2.0 */
/* One request in libcurl's terms. Private to this folder. */
#ifndef NVL_NET_TRANSFER_H
#define NVL_NET_TRANSFER_H

#include <curl/curl.h>
#include <sys/queue.h>

#include "net/http.h"

struct nvl_transfer {
	LIST_ENTRY(nvl_transfer) link;
	nvl_http_done *done; /* NULL once nobody waits for it */
	nvl_http_sink *sink;
	void *context;
	s64 timeout_ms;
	s64 deadline_ms;

	CURL *easy;
	struct curl_slist *headers;
	struct curl_slist *connect_to;
	char curl_error[CURL_ERROR_SIZE];
	char host[NVL_TEXT_SIZE];
	bool looking_up;
	size_t header_bytes;
	size_t body_room;
	struct nvl_http_reply reply;
};

/* A request that cannot be sent comes back with its reply's error set. */
struct nvl_transfer *nvl_transfer_new(const struct nvl_http_request *request);
void nvl_transfer_free(struct nvl_transfer *transfer);

/* Complete the reply: by libcurl's verdict, or because time ran out. */
void nvl_transfer_conclude(struct nvl_transfer *transfer, CURLcode result);
void nvl_transfer_expire(struct nvl_transfer *transfer);

#endif
