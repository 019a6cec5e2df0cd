// SPDX-License-Identifier: GPL-2.0
/* The memory of this process. smaps_rollup counts pages; the figures in "status" are estimates. */
#include <stdlib.h>
#include <string.h>

#include "selftest.h"

#define KIB 1024

static void add_if_named(struct json_object *memory, const char *key, const char *line,
			 const char *name)
{
	if (!strncmp(line, name, strlen(name)))
		nvl_json_add_s64(memory, key, strtoll(line + strlen(name), NULL, 10) * KIB);
}

struct json_object *selftest_memory(void)
{
	FILE *rollup = fopen("/proc/self/smaps_rollup", "re");
	struct json_object *memory;
	char line[NVL_TEXT_SIZE];

	if (!rollup)
		return NULL;
	memory = json_object_new_object();
	while (fgets(line, sizeof(line), rollup)) {
		add_if_named(memory, "resident_bytes", line, "Rss:");
		add_if_named(memory, "anonymous_bytes", line, "Anonymous:");
	}
	fclose(rollup);
	return memory;
}
