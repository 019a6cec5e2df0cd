// SPDX-License-Identifier: GPL-2.0
/* net/http.h without a network: a target's fuzz_server answers, whatever address is asked. */
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"

struct flight {
	struct nvl_http_reply reply;
	nvl_http_done *done;
	void *context;
};

struct nvl_http {
	struct flight *flights;
	size_t count;
};

static fuzz_server *server;
static void *server_context;

struct nvl_http *nvl_http_new(void)
{
	return xzalloc(sizeof(struct nvl_http));
}

void nvl_http_free(struct nvl_http *http)
{
	if (!http)
		return;
	array_for_each(flight, http->flights, http->count)
		nvl_http_reply_free(&flight->reply);
	free(http->flights);
	free(http);
}

int nvl_http_fetch(struct nvl_http *http, const struct nvl_http_request *request,
		   struct nvl_http_reply *reply)
{
	const char *body = server(request, server_context);

	/* Anything else could run on from the host's name, or break the request line. */
	if (request->path[0] != '/' || strpbrk(request->path, " \r\n"))
		fuzz_fail("a request for '%s'", request->path);
	*reply = (struct nvl_http_reply){ .status = body ? 200 : 404, .body = xstrdup(body ?: "") };
	reply->len = strlen(reply->body);
	return 0;
}

void nvl_http_reply_free(struct nvl_http_reply *reply)
{
	free(reply->body);
	*reply = (struct nvl_http_reply){};
}

void nvl_http_start(struct nvl_http *http, const struct nvl_http_request *request,
		    nvl_http_done *done, void *context)
{
	struct flight *flight = array_add(http->flights, http->count);

	*flight = (struct flight){ .done = done, .context = context };
	nvl_http_fetch(http, request, &flight->reply);
}

static struct flight take_flight(struct nvl_http *http, size_t place)
{
	struct flight flight = http->flights[place];

	memmove(&http->flights[place], &http->flights[place + 1],
		(--http->count - place) * sizeof(flight));
	return flight;
}

void nvl_http_cancel(struct nvl_http *http, void *context)
{
	for (size_t i = http->count; i--;) {
		if (http->flights[i].context == context) {
			struct flight flight = take_flight(http, i);

			nvl_http_reply_free(&flight.reply);
		}
	}
}

size_t nvl_http_run(struct nvl_http *http, s64 until_ms)
{
	if (http->count) {
		struct flight flight = take_flight(http, 0);

		flight.done(&flight.reply, flight.context);
		nvl_http_reply_free(&flight.reply);
	}
	return http->count;
}

void nvl_http_wake(struct nvl_http *http)
{
}

const char *nvl_http_header(const struct nvl_http_reply *reply, const char *name)
{
	return NULL;
}

char *nvl_http_escape(const char *text)
{
	return xstrdup("query");
}

void fuzz_serve(fuzz_server *serve, void *context)
{
	server = serve;
	server_context = context;
}

void fuzz_remote_source(const char *option, int reads, fuzz_server *serve, void *context)
{
	struct nvl_args args = {};
	struct nvl_settings settings;
	struct nvl_source_config config = { &args, &settings, "tray00", .interval_ms = 1000 };
	struct nvl_source *source;
	struct nvl_error err;

	fuzz_serve(serve, context);
	nvl_args_add(&args, "config", "/dev/null");
	nvl_args_add(&args, option, "http://127.0.0.1:1");
	nvl_settings_load(&settings, &args);
	if (nvl_source_open(nvl_source_type_find(option), &config, &source, &err))
		fuzz_fail("--%s: %s", option, err.text);

	while (reads--) {
		struct nvl_snapshot *snap;

		if (nvl_source_read(source, &snap, &err))
			fuzz_check_error(&err);
		else
			fuzz_check_snapshot(snap);
		nvl_snapshot_free(snap);
	}
	nvl_source_close(source);
	nvl_settings_free(&settings);
	nvl_args_free(&args);
}
