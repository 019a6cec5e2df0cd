// SPDX-License-Identifier: GPL-2.0
#include "local_daemon.h"

#include <errno.h>
#include <string.h>

#include "net/http.h"

#define TIMEOUT_MS 30000

static int explain_failure(const char *socket_path, const struct nvl_http_reply *reply,
			   struct nvl_error *err)
{
	if (!reply->error && reply->status == 404)
		return nvl_fail(err, EIO, "the nvld at %s is too old for this; upgrade it",
				socket_path);
	if (!reply->error)
		return nvl_fail(err, EIO, "nvld: %.*s", (int)strcspn(reply->body, "\n"),
				reply->body);
	return nvl_fail(err, EIO, "cannot reach nvld at %s: %s; %s", socket_path, reply->why.text,
			reply->error == -EACCES ? "try sudo" :
						  "check that it runs, or give its --socket");
}

int local_daemon_ask(const struct nvl_settings *settings, const char *path, const char *body,
		     char **answer, struct nvl_error *err)
{
	struct nvl_address address = { .scheme = NVL_SCHEME_UNIX };
	const struct nvl_http_request request = {
		.address = &address,
		.path = path,
		.method = body ? "POST" : NULL,
		.body = body,
		.timeout_ms = TIMEOUT_MS,
	};
	struct nvl_http_reply reply;
	struct nvl_http *http;
	int ret = nvl_settings_need(settings, NVL_SETTINGS_NETWORK, err);

	if (ret)
		return ret;
	nvl_text_set(address.path, settings->network.socket_path);

	http = nvl_http_new();
	if (nvl_http_fetch(http, &request, &reply) || reply.status != 200)
		ret = explain_failure(address.path, &reply, err);
	else
		*answer = xstrdup(reply.body);
	nvl_http_reply_free(&reply);
	nvl_http_free(http);
	return ret;
}
