// SPDX-License-Identifier: GPL-2.0
#include "source/prometheus/api.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "format/json.h"

#define TIMEOUT_MS 10000
#define MAX_IN_FLIGHT 6
#define MAX_FROZEN_MS (10 * MSEC_PER_SEC)

struct prom_batch {
	struct prom_api *api;
	int ret;
	struct nvl_error *err;
};

const char *prom_label(const struct prom_series *series, const char *name)
{
	return nvl_json_text_at(series->labels, name);
}

s64 prom_count(double value)
{
	return value >= 0 && value < 0x1p62 ? llround(value) : NVL_UNKNOWN;
}

s64 prom_label_count(const struct prom_series *series, const char *name)
{
	double value;

	return nvl_parse_double(prom_label(series, name), &value) ? prom_count(value) : NVL_UNKNOWN;
}

void prom_add_part(char **text, const char *name, const char *query)
{
	char *longer = xasprintf("%s%slabel_replace(%s, \"part\", \"%s\", \"\", \"\")", *text ?: "",
				 *text ? " or " : "", query, name);

	free(*text);
	*text = longer;
}

char *prom_quote(const char *text)
{
	char *quoted = xzalloc(4 * strlen(text) + 3), *end = quoted;

	*end++ = '"';
	for (const u8 *byte = (const u8 *)text; *byte; byte++) {
		if (*byte < ' ' || *byte == '"' || *byte == '\\' || *byte > '~')
			end += sprintf(end, "\\x%02x", *byte);
		else
			*end++ = (char)*byte;
	}
	*end = '"';
	return quoted;
}

/* Each query is evaluated at the server's present time, so only a cache repeats a time. */
static int check_time(struct prom_api *api, double time, struct nvl_error *err)
{
	s64 now_ms = nvl_monotonic_ms();

	if (!api->time_seen_ms || time != api->time) {
		api->time = time;
		api->time_seen_ms = now_ms;
	}
	if (now_ms - api->time_seen_ms <= MAX_FROZEN_MS)
		return 0;
	return nvl_fail(err, ESTALE,
			"its answers have had the same time for %s; is a cache in between?",
			nvl_duration_text(now_ms - api->time_seen_ms).text);
}

static int read_vector(struct json_object *vector, const struct prom_query *query,
		       struct nvl_error *err)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < nvl_json_length(vector); i++) {
		struct json_object *item = nvl_json_item(vector, i);
		struct json_object *pair = nvl_json_at(item, "value");
		struct prom_series series = { nvl_json_at(item, "metric") };
		const char *value;

		if (!json_object_is_type(series.labels, json_type_object) ||
		    nvl_json_length(pair) != 2)
			return nvl_fail(err, EBADMSG,
					"a series in its reply has no labels or value");
		series.time = json_object_get_double(nvl_json_item(pair, 0));
		value = json_object_get_string(nvl_json_item(pair, 1));
		if (!value || !nvl_parse_double(value, &series.value))
			series.value = NAN;
		ret = i ? 0 : check_time(query->batch->api, series.time, err);
		ret = ret ?: query->each(&series, query->context, err);
	}
	return ret;
}

static int parse_reply(const char *body, size_t len, long status, const struct prom_query *query,
		       struct nvl_error *warning, struct nvl_error *err)
{
	struct json_object *root = NULL, *vector, *warnings;
	int ret;

	if (status == 401 || status == 403)
		return nvl_fail(err, EACCES,
				"the login is missing or wrong (HTTP %ld); see --prometheus-login",
				status);
	if (nvl_json_parse(body, len, &root, err)) {
		if (status == 200)
			return nvl_fail(err, EBADMSG, "its reply is not Prometheus's: %s",
					err->text);
		/* Prometheus answers 503, in plain text, until it has replayed its log. */
		return nvl_fail(err, EBADMSG, "HTTP %ld where its API should be; %s", status,
				status >= 500 ? "it may be starting, or down behind a proxy" :
						"check the URL");
	}

	vector = nvl_json_at(root, "data/result");
	warnings = nvl_json_at(root, "warnings");
	if (nvl_json_length(warnings))
		nvl_error_set(warning, "its answer may be incomplete: %s",
			      json_object_get_string(nvl_json_item(warnings, 0)) ?: "");

	if (*nvl_json_text_at(root, "error"))
		ret = nvl_fail(err, EIO, "the query failed: %s", nvl_json_text_at(root, "error"));
	else if (status != 200 || strcmp(nvl_json_text_at(root, "status"), "success") ||
		 !json_object_is_type(vector, json_type_array) ||
		 strcmp(nvl_json_text_at(root, "data/resultType"), "vector"))
		ret = nvl_fail(err, EBADMSG, "its reply (HTTP %ld) holds no vector; check the URL",
			       status);
	else
		ret = read_vector(vector, query, err);
	json_object_put(root);
	return ret;
}

static void on_reply(struct nvl_http_reply *reply, void *context)
{
	const struct prom_query *query = context;
	struct prom_batch *batch = query->batch;

	if (batch->ret)
		return;
	if (reply->error)
		batch->ret = nvl_fail(batch->err, EIO, "%s%s", reply->why.text,
				      reply->error == -EKEYREJECTED ? "; see --prometheus-ca" : "");
	else
		batch->ret = parse_reply(reply->body, reply->len, reply->status, query,
					 &batch->api->warning, batch->err);
}

static void send_query(struct prom_api *api, struct prom_query *query)
{
	char *escaped = nvl_http_escape(query->text);
	char *path = xasprintf("/api/v1/query?query=%s", escaped);
	const struct nvl_http_request request = {
		.address = &api->address,
		.path = path,
		.headers = (const char *const[]){ api->authorization, NULL },
		.user = api->user,
		.password = api->password,
		.timeout_ms = TIMEOUT_MS,
		.ca_path = api->ca_path,
	};

	nvl_http_start(api->http, &request, on_reply, query);
	free(path);
	free(escaped);
}

int prom_api_run(struct prom_api *api, struct prom_query *queries, size_t count,
		 struct nvl_error *err)
{
	struct prom_batch batch = { .api = api, .err = err };
	size_t sent = 0, in_flight = 0;

	while (!batch.ret && (sent < count || in_flight)) {
		for (; sent < count && in_flight < MAX_IN_FLIGHT; sent++, in_flight++) {
			queries[sent].batch = &batch;
			send_query(api, &queries[sent]);
		}
		in_flight = nvl_http_run(api->http, nvl_monotonic_ms() + TIMEOUT_MS);
	}

	array_for_each(query, queries, count) {
		if (batch.ret)
			nvl_http_cancel(api->http, query);
		free(query->text);
	}
	return batch.ret;
}
