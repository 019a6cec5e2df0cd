// SPDX-License-Identifier: GPL-2.0
/* Small documents, built as json-c trees. */
#include <stdio.h>
#include <stdlib.h>

#include "format/json.h"

/* Up to here an integral double fits an s64, and so is written exactly. */
#define MAX_EXACT 9e18

void nvl_json_add(struct json_object *object, const char *key, struct json_object *value)
{
	if (value)
		json_object_object_add_ex(object, key, value, JSON_C_OBJECT_ADD_CONSTANT_KEY);
}

void nvl_json_add_text(struct json_object *object, const char *key, const char *value)
{
	if (value && *value)
		nvl_json_add(object, key, json_object_new_string(value));
}

void nvl_json_add_s64(struct json_object *object, const char *key, s64 value)
{
	if (value >= 0)
		nvl_json_add(object, key, json_object_new_int64(value));
}

struct json_object *nvl_json_add_array(struct json_object *object, const char *key)
{
	struct json_object *array = json_object_new_array();

	nvl_json_add(object, key, array);
	return array;
}

struct json_object *nvl_json_append_object(struct json_object *array)
{
	struct json_object *object = json_object_new_object();

	json_object_array_add(array, object);
	return object;
}

static struct json_object *number_to_json(double value)
{
	struct json_object *number;

	if (value == trunc(value) && fabs(value) < MAX_EXACT)
		return json_object_new_int64((s64)value);
	/* json-c's own 17 digits would print 165.93 as 165.93000000000001. */
	number = json_object_new_double(value);
	json_object_set_serializer(number, json_object_double_to_json_string, "%.15g", NULL);
	return number;
}

void nvl_json_add_double(struct json_object *object, const char *key, double value)
{
	if (isfinite(value))
		nvl_json_add(object, key, number_to_json(value));
}

struct json_object *nvl_json_from_field(const struct nvl_field *field, const void *object)
{
	struct nvl_buffer out = {};
	struct json_object *value;

	nvl_json_write_field(&out, field, (struct nvl_object){ (void *)object }, NVL_JSON_FULL);
	value = json_tokener_parse(nvl_buffer_text(&out));
	free(out.text);
	return value;
}

struct json_object *nvl_json_from_ack(const struct nvl_ack *ack)
{
	static const struct nvl_field whole = { .type = NVL_FIELD_STRUCT,
						.fields = nvl_ack_fields };

	return nvl_json_from_field(&whole, ack);
}

const char *nvl_json_text(struct json_object *object)
{
	return json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE);
}

void nvl_json_print(struct json_object *object)
{
	puts(json_object_to_json_string_ext(object, JSON_C_TO_STRING_PRETTY |
							    JSON_C_TO_STRING_SPACED |
							    JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_put(object);
}

void nvl_json_add_saved(struct json_object *object, const char *key,
			const struct nvl_saved_info *saved)
{
	struct json_object *info;

	if (!saved->any)
		return;
	info = json_object_new_object();
	nvl_json_add_s64(info, "first_ms", saved->first_ms);
	nvl_json_add_s64(info, "last_ms", saved->last_ms);
	nvl_json_add_s64(info, "gpus_without_link_states", saved->without_link_states);
	nvl_json_add_s64(info, "gpus_without_error_counts", saved->without_error_counts);
	nvl_json_add_s64(info, "gpus_without_fabric_state", saved->without_fabric_state);
	nvl_json_add_s64(info, "gpus_without_log", saved->without_log);
	nvl_json_add_s64(info, "gpus_with_counts_of_unknown_age", saved->with_old_counts);
	nvl_json_add(object, key, info);
}
