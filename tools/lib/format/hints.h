/* SPDX-License-Identifier: GPL-2.0 */
/* Hints as text and as JSON. */
#ifndef NVL_FORMAT_HINTS_H
#define NVL_FORMAT_HINTS_H

#include <json-c/json.h>
#include <stdio.h>

#include "health/health.h"
#include "hints/hints.h"

/*
 * Each after an empty line, and unless @all, only the first few. One that a finding of @health,
 * which may be NULL, has already stated gives only its causes.
 */
void nvl_hints_print(FILE *out, const struct nvl_hints *hints, const struct nvl_health *health,
		     bool all);
void nvl_json_add_hints(struct json_object *object, const struct nvl_hints *hints);

#endif
