/* SPDX-License-Identifier: GPL-2.0 */
/* Instant queries of Prometheus's HTTP API. */
#ifndef NVL_SOURCE_PROMETHEUS_API_H
#define NVL_SOURCE_PROMETHEUS_API_H

#include "base/json_path.h"
#include "config/settings.h"
#include "net/http.h"

struct prom_api {
	struct nvl_http *http;
	struct nvl_address address;
	const char *ca_path;
	char *authorization; /* a complete header line, or NULL */
	char *user; /* or NULL; owns the password too */
	const char *password;
	struct nvl_error warning; /* the server's latest warning about an answer, or "" */
	double time; /* of its latest answer, on its own clock */
	s64 time_seen_ms; /* when an answer first had that time */
};

/* Set up a zeroed @api from the options; -EINVAL for a wrong one. Close it whatever the result. */
int prom_api_open(struct prom_api *api, const struct nvl_settings *settings, struct nvl_error *err);
void prom_api_close(struct prom_api *api);
/* Put "Prometheus at URL: " before the error. */
void prom_api_name_server(const struct prom_api *api, struct nvl_error *err);

/* One element of a vector. It is valid only during the callback. */
struct prom_series {
	struct json_object *labels;
	double time; /* of the query, in seconds on the server's clock */
	double value; /* NaN unless finite */
};

/* A failure ends the query. */
typedef int prom_each(const struct prom_series *series, void *context, struct nvl_error *err);

struct prom_query {
	char *text;
	prom_each *each;
	void *context;
	struct prom_batch *batch; /* set by prom_api_run() */
};

/* Run the queries, several at a time, and free their texts. One failure fails them all. */
int prom_api_run(struct prom_api *api, struct prom_query *queries, size_t count,
		 struct nvl_error *err);

/* "" if the series has no such label, as in PromQL. Not sanitised. */
const char *prom_label(const struct prom_series *series, const char *name);
/* A label that is a number from 0 up, or NVL_UNKNOWN. */
s64 prom_label_count(const struct prom_series *series, const char *name);
/* The value as a count, or NVL_UNKNOWN. */
s64 prom_count(double value);
/* @text as a PromQL string. Free it. */
char *prom_quote(const char *text);

/* Append to the union in *@text, which may be NULL, a query whose series get the label part=@name. */
void prom_add_part(char **text, const char *name, const char *query);

#endif
