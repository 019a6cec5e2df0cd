/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The parts of "nvlctl selftest". Each adds its results to one JSON object, which is saved in a
 * capture under the key "selftest", and from which the report is printed. Documentation/capture.md
 * describes it.
 */
#ifndef NVLCTL_SELFTEST_H
#define NVLCTL_SELFTEST_H

#include <stdio.h>

#include "../capture/disguise.h"
#include "format/json.h"

#define SELFTEST_VERSION 1

static inline struct json_object *member(struct json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

static inline s64 member_s64(struct json_object *object, const char *key)
{
	return json_object_get_int64(member(object, key));
}

static inline const char *member_text(struct json_object *object, const char *key)
{
	return json_object_get_string(member(object, key)) ?: "";
}

/* 0 for anything but an array. */
static inline size_t nr_items(struct json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

/* It skips items that are null, and "break" works as "continue" does. */
#define for_each_item(item, array)                                                              \
	for (size_t item##_index = 0; item##_index < nr_items(array); item##_index++)           \
		for (struct json_object *item = json_object_array_get_idx(array, item##_index); \
		     item; item = NULL)

static inline void append_text(struct json_object *array, const char *text)
{
	json_object_array_add(array, json_object_new_string(text));
}

/* smi.c: reads this host through our NVML source and through nvidia-smi at the same time. */
void selftest_against_smi(s64 timeout_ms, struct json_object *results);

/* memory.c: this process's memory now, or NULL if /proc does not say. */
struct json_object *selftest_memory(void);

/* costs.c: the time that each kind of call took in @capture, slowest first. */
struct json_object *selftest_costs(struct json_object *capture);

/* byte_counters.c: a child_task that watches them for *@duration_ms. */
int selftest_byte_counters(const void *duration_ms, struct json_object **result,
			   struct nvl_error *err);

/* privileges.c: a child_task that takes a capture as a user with no privileges. */
int selftest_capture_as_nobody(const void *unused, struct json_object **result,
			       struct nvl_error *err);
/* What was refused for lack of permission. */
struct json_object *selftest_refused(struct json_object *capture);
/* What was answered in @capture, and asked for in vain in @unprivileged. */
struct json_object *selftest_root_only(struct json_object *capture,
				       struct json_object *unprivileged);

/* redact.c: disguise the identifiers in nvidia-smi's text and in the comparison. */
void selftest_redact(struct disguise *disguise, struct json_object *results);

/* report.c */
void selftest_report(FILE *out, struct json_object *results);

#endif
