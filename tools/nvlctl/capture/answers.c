// SPDX-License-Identifier: GPL-2.0
/* Times each call to NVML and writes its answer down as it came. */
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "capture.h"

#define NSEC_PER_USEC 1000

void capture_put(struct json_object *object, const char *key, u64 value)
{
	json_object_object_add(object, key, json_object_new_uint64(value));
}

static struct json_object *new_text(const char *text, size_t max_length)
{
	char safe[NVL_TEXT_SIZE];

	nvl_text_setf(safe, "%.*s", (int)max_length, text);
	return json_object_new_string(safe);
}

/* JSON has no NaN. */
static struct json_object *new_real(double value)
{
	return isfinite(value) ? json_object_new_double(value) : NULL;
}

static struct json_object *array_in(struct json_object *object, const char *key)
{
	if (!json_object_object_get(object, key))
		json_object_object_add(object, key, json_object_new_array());
	return json_object_object_get(object, key);
}

static struct json_object *add_item(struct probe *probe, const char *key)
{
	struct json_object *item = json_object_new_object();

	json_object_array_add(array_in(probe->answer, key), item);
	return item;
}

static void set_state(struct probe *probe, s64 busy_since_ms, bool done)
{
	pthread_mutex_lock(&probe->capture->lock);
	if (probe->answer)
		json_object_array_add(probe->calls, probe->answer);
	probe->answer = NULL;
	probe->busy_since_ms = busy_since_ms;
	probe->done = done;
	if (done)
		pthread_cond_signal(&probe->capture->progress);
	pthread_mutex_unlock(&probe->capture->lock);
}

void probe_begin(struct probe *probe, const char *name)
{
#define ROW(name, symbol, ...) { #name, #symbol },
	static const char *const symbols[][2] = { NVML_FUNCTIONS(ROW) };

	set_state(probe, nvl_monotonic_ms(), false);
	probe->answer = json_object_new_object();
	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++)
		if (!strcmp(symbols[i][0], name))
			json_object_object_add(probe->answer, "call",
					       json_object_new_string(symbols[i][1]));
	probe->call_ns = nvl_monotonic_ns();
}

bool probe_end(struct probe *probe, unsigned int ret)
{
	s64 end_ns = nvl_monotonic_ns();

	capture_put(probe->answer, "at_us",
		    (probe->call_ns - probe->capture->start_ns) / NSEC_PER_USEC);
	capture_put(probe->answer, "latency_us", (end_ns - probe->call_ns) / NSEC_PER_USEC);
	capture_put(probe->answer, "ret", ret);
	probe->ret = ret;
	return !ret;
}

void probe_pause(struct probe *probe, s64 until_ns)
{
	set_state(probe, 0, false);
	usleep(max(until_ns - nvl_monotonic_ns(), 0LL) / NSEC_PER_USEC);
}

void probe_finish(struct probe *probe)
{
	set_state(probe, 0, true);
}

void probe_arg(struct probe *probe, u64 arg)
{
	json_object_array_add(array_in(probe->answer, "args"), json_object_new_uint64(arg));
}

void probe_text(struct probe *probe, const char *text)
{
	if (!probe->ret)
		json_object_object_add(probe->answer, "value", new_text(text, NVL_TEXT_SIZE));
}

static struct json_object *new_member(const struct nvml_member *member, const void *from)
{
	struct json_object *bytes;

	if (member->kind == NVML_MEMBER_TEXT)
		return new_text(from, member->size);
	if (member->kind == NVML_MEMBER_NUMBER)
		return json_object_new_uint64(member->size == sizeof(u8)  ? *(const u8 *)from :
					      member->size == sizeof(u32) ? *(const u32 *)from :
									    *(const u64 *)from);

	bytes = json_object_new_array();
	for (size_t i = 0; i < member->size; i++)
		json_object_array_add(bytes, json_object_new_int(((const u8 *)from)[i]));
	return bytes;
}

static void put_members(struct json_object *object, const struct nvml_member *layout,
			const void *from)
{
	for (const struct nvml_member *member = layout; member->name; member++)
		json_object_object_add(object, member->name,
				       new_member(member, (const char *)from + member->offset));
}

void probe_members(struct probe *probe, const struct nvml_member *layout, const void *from)
{
	if (!probe->ret)
		put_members(probe->answer, layout, from);
}

static struct json_object *new_field_value(const struct nvml_field_value *field)
{
	u64 value;

	if (field->value_type == NV_VALUE_TYPE_DOUBLE)
		return new_real(field->value.d_val);
	if (field->value_type == NV_VALUE_TYPE_SIGNED_INT)
		return json_object_new_int(field->value.si_val);
	if (field->value_type == NV_VALUE_TYPE_SIGNED_LONG_LONG)
		return json_object_new_int64(field->value.sll_val);
	return json_object_new_uint64(nvml_field_u64(field, &value) ? value : field->value.ull_val);
}

void probe_fields(struct probe *probe, const struct nvml_field_value *fields, size_t count)
{
	array_for_each(field, fields, count) {
		struct json_object *item = add_item(probe, "fields");

		capture_put(item, "field", field->field_id);
		capture_put(item, "scope", field->scope_id);
		capture_put(item, "ret", probe->ret ? probe->ret : field->nvml_return);
		if (probe->ret || field->nvml_return)
			continue;
		capture_put(item, "type", field->value_type);
		json_object_object_add(item, "value", new_field_value(field));
		json_object_object_add(item, "timestamp_us",
				       json_object_new_int64(field->timestamp));
		json_object_object_add(item, "latency_us",
				       json_object_new_int64(field->latency_usec));
	}
}

void probe_metrics(struct probe *probe, const struct nvml_gpm_request *request)
{
	array_for_each(metric, request->metrics, probe->ret ? 0 : request->num_metrics) {
		struct json_object *item = add_item(probe, "metrics");

		capture_put(item, "metric", metric->metric_id);
		capture_put(item, "ret", metric->nvml_return);
		if (!metric->nvml_return)
			json_object_object_add(item, "value", new_real(metric->value));
	}
}

void probe_processes(struct probe *probe, const struct nvml_process *list, size_t count)
{
	array_for_each(process, list, probe->ret ? 0 : count)
		put_members(add_item(probe, "processes"), nvml_layout_process, process);
}

void probe_firmware(struct probe *probe, const struct nvml_firmware_info *list)
{
	size_t count = min((size_t)list->num_valid_entries, ARRAY_SIZE(list->firmware_version));

	array_for_each(ucode, list->firmware_version, probe->ret ? 0 : count)
		put_members(add_item(probe, "firmware"), nvml_layout_firmware_version, ucode);
}
