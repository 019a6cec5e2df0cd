// SPDX-License-Identifier: GPL-2.0
/* Replies of Prometheus's query API, a line for each request: the fleet, a rack, and its hosts. */
#include <string.h>

#include "fuzz.h"

static const char *next_line(const struct nvl_http_request *request, void *cursor)
{
	return strsep(cursor, "\n");
}

static void run(char *input, size_t size)
{
	fuzz_remote_source("prometheus", 2, next_line, &input);
}

static const struct fuzz_target prometheus_target = { "prometheus", run, .json_lines = true };
FUZZ_TARGET(prometheus_target);
