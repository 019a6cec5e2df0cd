/* SPDX-License-Identifier: GPL-2.0 */
/* What changed between two snapshots, as an operator means it: parts, states and errors. */
#ifndef NVL_FORMAT_CHANGES_H
#define NVL_FORMAT_CHANGES_H

#include <json-c/json.h>
#include <stdio.h>

#include "model/snapshot.h"

/*
 * A list of {"node", "device", "port", "what", "before", "after"}, with "growth" or "reset" for a
 * counter. Traffic, power and the like always differ, and are left out.
 */
struct json_object *nvl_changes(const struct nvl_snapshot *before,
				const struct nvl_snapshot *after);

/* A line for each, after @prefix. */
void nvl_changes_print(FILE *out, struct json_object *changes, const char *prefix);

#endif
