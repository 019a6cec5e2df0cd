// SPDX-License-Identifier: GPL-2.0
#include "link_history/evidence.h"

#include <string.h>

#include "format/json.h"

/* The year 9999, which leaves room to add and subtract times. */
#define MAX_TIME_MS 253402300799000LL

const struct nvl_evidence nvl_no_evidence = {
	NVL_UNKNOWN, NVL_UNKNOWN, NVL_UNKNOWN, NVL_UNKNOWN, NVL_UNKNOWN, NVL_UNKNOWN, NAN, NAN, NAN,
};

s64 nvl_count_add(s64 a, s64 b)
{
	if (a < 0 || b < 0)
		return a < 0 && b < 0 ? NVL_UNKNOWN : max(a, b);
	return __builtin_add_overflow(a, b, &a) ? INT64_MAX : a;
}

void nvl_evidence_add(struct nvl_evidence *sum, const struct nvl_evidence *more)
{
	sum->watched_ms = nvl_count_add(sum->watched_ms, more->watched_ms);
	sum->loaded_ms = nvl_count_add(sum->loaded_ms, more->loaded_ms);
	sum->downs = nvl_count_add(sum->downs, more->downs);
	sum->retrains = nvl_count_add(sum->retrains, more->retrains);
	sum->errors = nvl_count_add(sum->errors, more->errors);
	sum->last_ms = max(sum->last_ms, more->last_ms);
	sum->effective_ber = fmax(sum->effective_ber, more->effective_ber);
	sum->symbol_ber = fmax(sum->symbol_ber, more->symbol_ber);
	sum->raw_ber = fmax(sum->raw_ber, more->raw_ber);
}

s64 nvl_evidence_events(const struct nvl_evidence *evidence)
{
	return nvl_count_add(evidence->downs, nvl_count_add(evidence->retrains, evidence->errors));
}

static void add_count(struct nvl_long_text *list, s64 count, const char *noun)
{
	if (count > 0)
		nvl_text_join(list->text, ", ", "%lld %s%s", count, noun, count == 1 ? "" : "s");
}

struct nvl_long_text nvl_evidence_text(const struct nvl_evidence *evidence)
{
	struct nvl_long_text list = {};

	add_count(&list, evidence->downs, "down");
	add_count(&list, evidence->retrains, "retrain");
	add_count(&list, evidence->errors, "error");
	return list;
}

void nvl_evidence_to_json(const struct nvl_evidence *evidence, struct json_object *object)
{
	nvl_json_add_s64(object, "watched_ms", evidence->watched_ms);
	nvl_json_add_s64(object, "loaded_ms", evidence->loaded_ms);
	nvl_json_add_s64(object, "downs", evidence->downs);
	nvl_json_add_s64(object, "retrains", evidence->retrains);
	nvl_json_add_s64(object, "errors", evidence->errors);
	nvl_json_add_s64(object, "last_ms", evidence->last_ms);
	nvl_json_add_double(object, "effective_ber", evidence->effective_ber);
	nvl_json_add_double(object, "symbol_ber", evidence->symbol_ber);
	nvl_json_add_double(object, "raw_ber", evidence->raw_ber);
}

s64 nvl_json_count_at(struct json_object *object, const char *key)
{
	struct json_object *value = json_object_object_get(object, key);

	return nvl_json_is_count(value) ? json_object_get_int64(value) : NVL_UNKNOWN;
}

s64 nvl_json_time_at(struct json_object *object, const char *key)
{
	s64 ms = nvl_json_count_at(object, key);

	return ms <= MAX_TIME_MS ? ms : NVL_UNKNOWN;
}

static double ratio_at(struct json_object *object, const char *key)
{
	struct json_object *value = json_object_object_get(object, key);
	double ratio;

	if (!json_object_is_type(value, json_type_double) && !nvl_json_is_count(value))
		return NAN;
	ratio = json_object_get_double(value);
	return ratio >= 0 && ratio <= 1 ? ratio : NAN;
}

struct nvl_evidence nvl_evidence_from_json(struct json_object *object)
{
	return (struct nvl_evidence){
		.watched_ms = nvl_json_time_at(object, "watched_ms"),
		.loaded_ms = nvl_json_time_at(object, "loaded_ms"),
		.downs = nvl_json_count_at(object, "downs"),
		.retrains = nvl_json_count_at(object, "retrains"),
		.errors = nvl_json_count_at(object, "errors"),
		.last_ms = nvl_json_time_at(object, "last_ms"),
		.effective_ber = ratio_at(object, "effective_ber"),
		.symbol_ber = ratio_at(object, "symbol_ber"),
		.raw_ber = ratio_at(object, "raw_ber"),
	};
}

struct nvl_short_text nvl_date_text(s64 wall_ms)
{
	struct nvl_short_text date = nvl_time_text(wall_ms);

	date.text[strcspn(date.text, "T")] = '\0';
	return date;
}
