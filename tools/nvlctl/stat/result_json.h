/* SPDX-License-Identifier: GPL-2.0 */
/* A result as JSON, both ways. Documentation/stat.md lists the keys. */
#ifndef NVLCTL_STAT_RESULT_JSON_H
#define NVLCTL_STAT_RESULT_JSON_H

#include "format/json.h"
#include "result.h"

#define RESULT_FORMAT "nvlfabric-stat"

struct json_object *result_to_json(const struct result *result);
/* One line, with its newline, so that the results of several tasks can share a file. Free it. */
char *result_to_line(const struct result *result);
/* Unknown keys are ignored. Free @result whatever this returns. */
int result_from_json(struct result *result, struct json_object *root, struct nvl_error *err);

#endif
