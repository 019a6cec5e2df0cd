// SPDX-License-Identifier: GPL-2.0
#include "disguise.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"

#define ID_BYTES 16

static const struct secret {
	const char *call;
	const char *member;
	enum identifier kind;
} secrets[] = {
	{ "nvmlDeviceGetUUID", "value", ID_GPU_UUID },
	{ "nvmlDeviceGetSerial", "value", ID_SERIAL },
	{ "nvmlSystemGetProcessName", "value", ID_PROCESS },
	{ "nvmlDeviceGetPlatformInfo", "chassis_serial_number", ID_CHASSIS },
	{ "nvmlDeviceGetPlatformInfo", "ib_guid", ID_GUID },
	{ "nvmlDeviceGetGpuFabricInfoV", "cluster_uuid", ID_CLUSTER },
	{ "nvmlDeviceGetGpuFabricInfo", "cluster_uuid", ID_CLUSTER },
};

struct stand_in {
	char text[NVL_TEXT_SIZE];
	u8 bytes[ID_BYTES]; /* of the kinds that NVML gives as bytes */
};

struct disguise {
	struct nvl_map stand_ins[NR_IDENTIFIERS]; /* by the text of the real value */
	u32 counts[NR_IDENTIFIERS];
	u32 host; /* keeps the GPUs of separate captures apart, so that they replay as one rack */
};

struct disguise *disguise_new(void)
{
	struct disguise *disguise = xzalloc(sizeof(*disguise));

	disguise->host = (u32)nvl_monotonic_ns();
	return disguise;
}

void disguise_free(struct disguise *disguise)
{
	array_for_each(map, disguise->stand_ins, NR_IDENTIFIERS)
		nvl_map_clear(map, free);
	free(disguise);
}

static void spell_bytes(enum identifier kind, const u8 *id, char text[NVL_TEXT_SIZE])
{
	uint64_t guid;

	if (kind == ID_CHASSIS) {
		nvl_text_format(text, NVL_TEXT_SIZE, "%.*s", ID_BYTES, (const char *)id);
	} else if (kind == ID_CLUSTER) {
		nvl_text_format(
			text, NVL_TEXT_SIZE,
			"%02x%02x%02x%02x-%02x%02x-%02x%02x-%02x%02x-%02x%02x%02x%02x%02x%02x",
			id[0], id[1], id[2], id[3], id[4], id[5], id[6], id[7], id[8], id[9],
			id[10], id[11], id[12], id[13], id[14], id[15]);
	} else {
		memcpy(&guid, id, sizeof(guid));
		nvl_text_format(text, NVL_TEXT_SIZE, "0x%016llx", (u64)le64toh(guid));
	}
}

static struct stand_in *new_stand_in(enum identifier kind, u32 host, u32 number)
{
	struct stand_in *new = xzalloc(sizeof(*new));
	uint64_t guid = htole64((u64)host << 32 | number);

	switch (kind) {
	case ID_GPU_UUID:
		nvl_text_setf(new->text, "GPU-%08x-0000-0000-0000-%012x", host, number);
		return new;
	case ID_SERIAL:
		nvl_text_setf(new->text, "%010u%03u", host, number);
		return new;
	case ID_PROCESS:
		nvl_text_setf(new->text, "process%u", number);
		return new;
	case ID_CHASSIS:
		nvl_text_format((char *)new->bytes, ID_BYTES, "%013u", number);
		break;
	case ID_CLUSTER:
		new->bytes[ID_BYTES - 2] = (u8)(number >> 8);
		new->bytes[ID_BYTES - 1] = (u8)number;
		break;
	default:
		memcpy(new->bytes, &guid, sizeof(guid));
		break;
	}
	spell_bytes(kind, new->bytes, new->text);
	return new;
}

static const struct stand_in *stand_in(struct disguise *disguise, enum identifier kind,
				       const char *value)
{
	void **slot = nvl_map_slot(&disguise->stand_ins[kind], value);

	if (!*slot)
		*slot = new_stand_in(kind, disguise->host, ++disguise->counts[kind]);
	return *slot;
}

const char *disguise_value(struct disguise *disguise, enum identifier kind, const char *value)
{
	bool zero = (kind == ID_CLUSTER || kind == ID_GUID) && !value[strspn(value, "0x-")];

	return kind == ID_NONE || !*value || zero ? value : stand_in(disguise, kind, value)->text;
}

const char *disguise_known(const struct disguise *disguise, enum identifier kind, const char *value)
{
	const struct stand_in *known = nvl_map_get(&disguise->stand_ins[kind], value);

	return known ? known->text : NULL;
}

static void disguise_bytes(struct disguise *disguise, enum identifier kind,
			   struct json_object *array)
{
	static const u8 blank[ID_BYTES];
	const struct stand_in *replacement;
	char text[NVL_TEXT_SIZE];
	u8 bytes[ID_BYTES];

	for (size_t i = 0; i < ID_BYTES; i++)
		bytes[i] = json_object_get_int(json_object_array_get_idx(array, i));
	if (!memcmp(bytes, blank, ID_BYTES))
		return;

	spell_bytes(kind, bytes, text);
	replacement = stand_in(disguise, kind, text);
	for (size_t i = 0; i < ID_BYTES; i++)
		json_object_array_put_idx(array, i, json_object_new_int(replacement->bytes[i]));
}

static void disguise_call(struct disguise *disguise, struct json_object *call)
{
	const char *symbol = json_object_get_string(json_object_object_get(call, "call"));

	array_for_each(secret, secrets, ARRAY_SIZE(secrets)) {
		struct json_object *value = json_object_object_get(call, secret->member);
		const char *text;

		if (strcmp(symbol, secret->call) != 0 || !value)
			continue;
		if (json_object_is_type(value, json_type_array)) {
			disguise_bytes(disguise, secret->kind, value);
			continue;
		}
		text = disguise_value(disguise, secret->kind, json_object_get_string(value));
		json_object_object_add(call, secret->member, json_object_new_string(text));
	}
}

void disguise_capture(struct disguise *disguise, struct json_object *root)
{
	struct json_object *gpus = json_object_object_get(root, "gpus");

	for (size_t gpu = 0; gpu < json_object_array_length(gpus); gpu++) {
		struct json_object *calls =
			json_object_object_get(json_object_array_get_idx(gpus, gpu), "calls");

		for (size_t i = 0; i < json_object_array_length(calls); i++)
			disguise_call(disguise, json_object_array_get_idx(calls, i));
	}
}
