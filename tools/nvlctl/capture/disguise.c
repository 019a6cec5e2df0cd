// SPDX-License-Identifier: GPL-2.0
/*
 * Replaces serial numbers, UUIDs and process names with numbered stand-ins. Equal values stay
 * equal and empty ones stay empty, since both have a meaning. No stand-in derives from its value.
 */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "capture.h"

#define ID_BYTES 16

enum shape {
	GPU_UUID,
	SERIAL,
	PROCESS,
	CHASSIS,
	CLUSTER,
	GUID,
	NR_SHAPES
};

static const struct secret {
	const char *call;
	const char *member;
	enum shape shape;
} secrets[] = {
	{ "nvmlDeviceGetUUID", "value", GPU_UUID },
	{ "nvmlDeviceGetSerial", "value", SERIAL },
	{ "nvmlSystemGetProcessName", "value", PROCESS },
	{ "nvmlDeviceGetPlatformInfo", "chassis_serial_number", CHASSIS },
	{ "nvmlDeviceGetPlatformInfo", "ib_guid", GUID },
	{ "nvmlDeviceGetGpuFabricInfoV", "cluster_uuid", CLUSTER },
	{ "nvmlDeviceGetGpuFabricInfo", "cluster_uuid", CLUSTER },
};

struct disguise {
	struct json_object *numbers[NR_SHAPES]; /* by the value that each stands for */
	u32 host; /* keeps the GPUs of separate captures apart, so that they replay as one rack */
};

static bool is_blank(struct json_object *value)
{
	if (json_object_is_type(value, json_type_string))
		return !json_object_get_string_len(value);
	for (size_t i = 0; i < json_object_array_length(value); i++)
		if (json_object_get_int(json_object_array_get_idx(value, i)))
			return false;
	return true;
}

static unsigned int number_of(struct json_object *numbers, struct json_object *value)
{
	const char *key = json_object_to_json_string(value);

	if (!json_object_object_get(numbers, key))
		capture_put(numbers, key, json_object_object_length(numbers) + 1);
	return json_object_get_int(json_object_object_get(numbers, key));
}

static struct json_object *stand_in(enum shape shape, u32 host, unsigned int number)
{
	char text[NVL_TEXT_SIZE] = "";
	struct json_object *bytes;

	switch (shape) {
	case GPU_UUID:
		nvl_text_setf(text, "GPU-%08x-0000-0000-0000-%012x", host, number);
		return json_object_new_string(text);
	case SERIAL:
		nvl_text_setf(text, "%010u%03u", host, number);
		return json_object_new_string(text);
	case PROCESS:
		nvl_text_setf(text, "process%u", number);
		return json_object_new_string(text);
	case CHASSIS:
		nvl_text_setf(text, "%013u", number);
		break;
	case GUID:
		memcpy(text, &number, sizeof(number));
		memcpy(text + sizeof(number), &host, sizeof(host));
		break;
	default:
		text[ID_BYTES - 2] = (char)(number >> 8);
		text[ID_BYTES - 1] = (char)number;
		break;
	}

	bytes = json_object_new_array();
	for (int i = 0; i < ID_BYTES; i++)
		json_object_array_add(bytes, json_object_new_int((u8)text[i]));
	return bytes;
}

static void disguise_call(struct disguise *disguise, struct json_object *call)
{
	const char *symbol = json_object_get_string(json_object_object_get(call, "call"));

	array_for_each(secret, secrets, ARRAY_SIZE(secrets)) {
		struct json_object *value = json_object_object_get(call, secret->member);
		unsigned int number;

		if (strcmp(symbol, secret->call) != 0 || !value || is_blank(value))
			continue;
		number = number_of(disguise->numbers[secret->shape], value);
		json_object_object_add(call, secret->member,
				       stand_in(secret->shape, disguise->host, number));
	}
}

void capture_disguise(struct json_object *root)
{
	struct json_object *gpus = json_object_object_get(root, "gpus");
	struct disguise disguise = { .host = (u32)nvl_monotonic_ns() };

	array_for_each(numbers, disguise.numbers, NR_SHAPES)
		*numbers = json_object_new_object();

	for (size_t gpu = 0; gpu < json_object_array_length(gpus); gpu++) {
		struct json_object *calls =
			json_object_object_get(json_object_array_get_idx(gpus, gpu), "calls");

		for (size_t i = 0; i < json_object_array_length(calls); i++)
			disguise_call(&disguise, json_object_array_get_idx(calls, i));
	}

	array_for_each(numbers, disguise.numbers, NR_SHAPES)
		json_object_put(*numbers);
}
