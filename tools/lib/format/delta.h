/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The difference between two JSON documents, by column: the growth of one counter on every port of
 * a rack is one list of numbers, which compresses far better than a patch for each port would.
 * Documentation/recordings.md defines it. Documents hold no null.
 */
#ifndef NVL_FORMAT_DELTA_H
#define NVL_FORMAT_DELTA_H

#include <json-c/json.h>
#include <stdbool.h>

/* The result shares parts of @after. Growth is left out under keys that @is_held picks. */
struct json_object *nvl_delta_make(struct json_object *before, struct json_object *after,
				   bool (*is_held)(const char *key));

/* False if @delta does not fit @document, an object, which may then be partly changed. */
bool nvl_delta_apply(struct json_object *document, struct json_object *delta);

#endif
