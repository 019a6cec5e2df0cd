/* SPDX-License-Identifier: GPL-2.0 */
/* Snapshots as JSON: the shape of "nvlctl show --json" and of /v1/snapshot. */
#ifndef NVL_FORMAT_JSON_H
#define NVL_FORMAT_JSON_H

#include <json-c/json.h>

#include "base/error.h"
#include "format/buffer.h"
#include "model/ack.h"
#include "model/fields.h"
#include "model/saved_info.h"

#define NVL_JSON_SCHEMA 1
#define NVL_JSON_MAX_DEPTH 32
/* Nodes, devices, ports and the like in one snapshot. A rack has 2,000. */
#define NVL_JSON_MAX_OBJECTS 250000

enum nvl_json_detail {
	NVL_JSON_FULL,
	/* Without the ports' counters, most of the bulk. Rates, BER and "recent" stay. */
	NVL_JSON_BRIEF,
};

/* One line, with its newline; the caller frees it. @base (see format/update.h) may be NULL. */
char *nvl_json_snapshot_line(const struct nvl_snapshot *snap, enum nvl_json_detail detail,
			     const char *base);
/* Print a full snapshot on standard output, laid out as nvl_json_print() does. */
void nvl_json_print_snapshot(const struct nvl_snapshot *snap);

/* The parts of a line, for the other encodings. A head or a snapshot leaves its object open. */
void nvl_json_write_head(struct nvl_buffer *out, const struct nvl_snapshot *snap);
void nvl_json_write_snapshot(struct nvl_buffer *out, const struct nvl_snapshot *snap,
			     enum nvl_json_detail detail);
void nvl_json_write_domains(struct nvl_buffer *out, const struct nvl_snapshot *snap);
/* The value of a member, or null if it is unknown. */
void nvl_json_write_field(struct nvl_buffer *out, const struct nvl_field *field,
			  struct nvl_object object, enum nvl_json_detail detail);
/* Add @base, close the object and return the text. */
char *nvl_json_finish_line(struct nvl_buffer *out, const char *base);

/* Unknown keys and words are ignored; a known key of the wrong type or past a limit is refused. */
int nvl_json_to_snapshot(struct json_object *root, struct nvl_snapshot **snap,
			 struct nvl_error *err);

/* Any one JSON document, nested at most NVL_JSON_MAX_DEPTH deep. @text needs no terminator. */
int nvl_json_parse(const char *text, size_t len, struct json_object **root, struct nvl_error *err);

/* Both of the above. */
int nvl_json_parse_snapshot(const char *text, size_t len, struct nvl_snapshot **snap,
			    struct nvl_error *err);

/* One record of model/ack.h. After a failure @ack holds nothing. */
int nvl_json_parse_ack(const char *text, size_t len, struct nvl_ack *ack, struct nvl_error *err);
struct json_object *nvl_json_from_ack(const struct nvl_ack *ack);

/* One line; the text belongs to @object. */
const char *nvl_json_text(struct json_object *object);
/* Print indented, with a newline, on standard output, and drop the reference. */
void nvl_json_print(struct json_object *object);

/* One member of a struct of the model (see model/fields.h), or NULL if it is unknown. */
struct json_object *nvl_json_from_field(const struct nvl_field *field, const void *object);

/* Add a member unless its value is unknown. @key must outlive @object, as a literal does. */
void nvl_json_add(struct json_object *object, const char *key, struct json_object *value);
void nvl_json_add_text(struct json_object *object, const char *key, const char *value);
void nvl_json_add_s64(struct json_object *object, const char *key, s64 value);
void nvl_json_add_double(struct json_object *object, const char *key, double value);
/* When saved output is from, and what it lacks. Nothing for any other data. */
void nvl_json_add_saved(struct json_object *object, const char *key,
			const struct nvl_saved_info *saved);
/* These return the new, empty value. */
struct json_object *nvl_json_add_array(struct json_object *object, const char *key);
struct json_object *nvl_json_append_object(struct json_object *array);

/* An integer from 0 up. */
static inline bool nvl_json_is_count(struct json_object *value)
{
	return json_object_is_type(value, json_type_int) && json_object_get_int64(value) >= 0;
}

#endif
