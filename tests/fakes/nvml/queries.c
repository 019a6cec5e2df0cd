// SPDX-License-Identifier: GPL-2.0
/* The double's functions that only look something up. */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>

#include "call.h"

static unsigned int query(const char *function, struct nvml_device *device, int64_t arg0,
			  int64_t arg1, const struct nvml_member *layout, void *out)
{
	struct call call;

	if (call_begin(&call, function, device) && call_find(&call, arg0, arg1))
		call_fill(call.answer, layout, out);
	return call_end(&call);
}

static void copy_text(struct call *call, char *text, unsigned int size)
{
	struct json_object *value = json_object_object_get(call->answer, "value");

	if (!call->ret && snprintf(text, size, "%s", script_text(value)) >= (int)size)
		call->ret = NV_ERROR_INSUFFICIENT_SIZE;
}

static unsigned int query_text(const char *function, struct nvml_device *device, char *text,
			       unsigned int size)
{
	struct call call;

	if (call_begin(&call, function, device) && call_find(&call, NO_ARG, NO_ARG))
		copy_text(&call, text, size);
	return call_end(&call);
}

unsigned int fake_driver_version(char *text, unsigned int size)
{
	return query_text(__func__, NULL, text, size);
}

/* NVML names no GPU here, but a capture lists the name with the GPU that the process runs on. */
unsigned int fake_process_name(unsigned int pid, char *text, unsigned int size)
{
	struct call call;

	if (call_begin(&call, __func__, NULL)) {
		for (unsigned int i = 0; i < call.script->nr_gpus && !call.answer; i++) {
			call.gpu = &call.script->gpus[i];
			call_find(&call, pid, NO_ARG);
		}
		copy_text(&call, text, size);
	}
	return call_end(&call);
}

unsigned int fake_count(unsigned int *count)
{
	return query(__func__, NULL, NO_ARG, NO_ARG, nvml_layout_u32, count);
}

unsigned int fake_handle(unsigned int index, struct nvml_device **device)
{
	struct call call;

	if (index >= SCRIPT_GPUS)
		return NV_ERROR_INVALID_ARGUMENT;
	if (call_begin(&call, __func__, call_handle(index)) && call_find(&call, NO_ARG, NO_ARG))
		*device = call_handle(index);
	return call_end(&call);
}

unsigned int fake_name(struct nvml_device *device, char *text, unsigned int size)
{
	return query_text(__func__, device, text, size);
}

unsigned int fake_uuid(struct nvml_device *device, char *text, unsigned int size)
{
	return query_text(__func__, device, text, size);
}

unsigned int fake_serial(struct nvml_device *device, char *text, unsigned int size)
{
	return query_text(__func__, device, text, size);
}

unsigned int fake_vbios(struct nvml_device *device, char *text, unsigned int size)
{
	return query_text(__func__, device, text, size);
}

unsigned int fake_link_info(struct nvml_device *device, struct nvml_link_info *out)
{
	struct nvml_firmware_info *firmware = &out->firmware_info;
	struct call call;

	if (call_begin(&call, __func__, device) && call_find(&call, out->version, NO_ARG)) {
		struct json_object *list = json_object_object_get(call.answer, "firmware");
		size_t count = script_length(list);

		call_fill(call.answer, nvml_layout_link_info, out);
		for (size_t i = 0; i < count && i < NV_NVLINK_FIRMWARE_VERSION_LENGTH; i++)
			call_fill(json_object_array_get_idx(list, i), nvml_layout_firmware_version,
				  &firmware->firmware_version[i]);
		firmware->num_valid_entries = count;
	}
	return call_end(&call);
}

unsigned int fake_pci(struct nvml_device *device, struct nvml_pci_info *out)
{
	return query(__func__, device, NO_ARG, NO_ARG, nvml_layout_pci, out);
}

unsigned int fake_architecture(struct nvml_device *device, unsigned int *out)
{
	return query(__func__, device, NO_ARG, NO_ARG, nvml_layout_u32, out);
}

unsigned int fake_module_id(struct nvml_device *device, unsigned int *out)
{
	return query(__func__, device, NO_ARG, NO_ARG, nvml_layout_u32, out);
}

unsigned int fake_platform(struct nvml_device *device, struct nvml_platform *out)
{
	return query(__func__, device, out->version, NO_ARG, nvml_layout_platform, out);
}

unsigned int fake_fabric(struct nvml_device *device, struct nvml_fabric *out)
{
	return query(__func__, device, out->version, NO_ARG,
		     out->version == NV_FABRIC_V3 ? nvml_layout_fabric : nvml_layout_fabric_v2,
		     out);
}

unsigned int fake_fabric_v1(struct nvml_device *device, struct nvml_fabric_v1 *out)
{
	return query(__func__, device, NO_ARG, NO_ARG, nvml_layout_fabric_v1, out);
}

unsigned int fake_link_state(struct nvml_device *device, unsigned int link, unsigned int *out)
{
	return query(__func__, device, link, NO_ARG, nvml_layout_u32, out);
}

unsigned int fake_link_version(struct nvml_device *device, unsigned int link, unsigned int *out)
{
	return query(__func__, device, link, NO_ARG, nvml_layout_u32, out);
}

unsigned int fake_remote_type(struct nvml_device *device, unsigned int link, unsigned int *out)
{
	return query(__func__, device, link, NO_ARG, nvml_layout_u32, out);
}

unsigned int fake_remote_pci(struct nvml_device *device, unsigned int link,
			     struct nvml_pci_info *out)
{
	return query(__func__, device, link, NO_ARG, nvml_layout_pci, out);
}

unsigned int fake_link_errors(struct nvml_device *device, unsigned int link, unsigned int kind,
			      unsigned long long *out)
{
	return query(__func__, device, link, kind, nvml_layout_u64, out);
}

unsigned int fake_power(struct nvml_device *device, unsigned int *out)
{
	return query(__func__, device, NO_ARG, NO_ARG, nvml_layout_u32, out);
}

unsigned int fake_temperature(struct nvml_device *device, struct nvml_temperature *out)
{
	return query(__func__, device, out->version, NO_ARG, nvml_layout_temperature, out);
}

unsigned int fake_temperature_v1(struct nvml_device *device, unsigned int sensor, unsigned int *out)
{
	return query(__func__, device, sensor, NO_ARG, nvml_layout_u32, out);
}

unsigned int fake_memory(struct nvml_device *device, struct nvml_memory *out)
{
	return query(__func__, device, out->version, NO_ARG, nvml_layout_memory, out);
}

unsigned int fake_utilization(struct nvml_device *device, struct nvml_utilization *out)
{
	return query(__func__, device, NO_ARG, NO_ARG, nvml_layout_utilization, out);
}

unsigned int fake_clock(struct nvml_device *device, unsigned int type, unsigned int *out)
{
	return query(__func__, device, type, NO_ARG, nvml_layout_u32, out);
}

unsigned int fake_clocks_reasons(struct nvml_device *device, unsigned long long *out)
{
	return query(__func__, device, NO_ARG, NO_ARG, nvml_layout_u64, out);
}

unsigned int fake_pcie_throughput(struct nvml_device *device, unsigned int way, unsigned int *out)
{
	return query(__func__, device, way, NO_ARG, nvml_layout_u32, out);
}

unsigned int fake_gpm_support(struct nvml_device *device, struct nvml_gpm_support *out)
{
	return query(__func__, device, out->version, NO_ARG, nvml_layout_gpm_support, out);
}

unsigned int fake_mig_mode(struct nvml_device *device, unsigned int *now, unsigned int *pending)
{
	unsigned int ret = query(__func__, device, NO_ARG, NO_ARG, nvml_layout_u32, now);

	if (!ret)
		*pending = *now;
	return ret;
}

unsigned int fake_processes(struct nvml_device *device, unsigned int *count,
			    struct nvml_process *out)
{
	struct call call;

	if (call_begin(&call, __func__, device) && call_find(&call, NO_ARG, NO_ARG)) {
		struct json_object *list = json_object_object_get(call.answer, "processes");
		size_t running = script_length(list);

		if (running > *count)
			call.ret = NV_ERROR_INSUFFICIENT_SIZE;
		for (size_t i = 0; !call.ret && i < running; i++)
			call_fill(json_object_array_get_idx(list, i), nvml_layout_process, &out[i]);
		*count = running;
	}
	return call_end(&call);
}

/* The bytes that a narrow type leaves over are not zero, to catch a reader that ignores the type. */
static void store_value(struct nvml_field_value *out, const struct script_field *field,
			uint64_t value)
{
	out->value_type = field->type;
	if (field->type == NV_VALUE_TYPE_DOUBLE)
		out->value.d_val = field->real;
	else if (field->type == NV_VALUE_TYPE_UNSIGNED_SHORT)
		out->value.us_val = value;
	else if (field->type == NV_VALUE_TYPE_UNSIGNED_INT ||
		 field->type == NV_VALUE_TYPE_SIGNED_INT)
		out->value.ui_val = value;
	else
		out->value.ull_val = value;
}

static void answer_field(struct call *call, struct nvml_field_value *out, int64_t now_us)
{
	bool sum = out->scope_id == UINT_MAX;
	unsigned int scope = sum ? 0 : out->scope_id;
	const struct script_field *field = script_field(call->gpu, out->field_id, scope, now_us);
	uint64_t value;

	if (field && field->empty)
		return;
	if (field && field->frozen_us)
		out->timestamp = field->frozen_us;
	memset(&out->value, 0xa5, sizeof(out->value));
	if (!field) {
		out->nvml_return = script_field(call->gpu, out->field_id, 0, now_us) ?
					   NV_ERROR_INVALID_ARGUMENT :
					   NV_ERROR_NOT_SUPPORTED;
		return;
	}
	if (field->batch_latency_us > call->latency_us)
		call->latency_us = field->batch_latency_us;
	if (field->batch_ret)
		call->ret = field->batch_ret;
	out->nvml_return = field->ret;
	if (field->ret)
		return;

	value = script_field_value(field, now_us);
	while (sum && ++scope < SCRIPT_SCOPES) {
		const struct script_field *link =
			script_field(call->gpu, out->field_id, scope, now_us);

		if (link && !link->ret)
			value += script_field_value(link, now_us);
	}
	store_value(out, field, value);
}

/* Seen on GB200: asking for memory errors together with NVLink 5 counters blanks the counters. */
static void blank_mixed_batch(struct nvml_field_value *fields, int count)
{
	bool mixed = false;

	for (int i = 0; i < count; i++)
		mixed |= fields[i].field_id == NV_FI_DEV_ECC_SBE_VOL_TOTAL;
	for (int i = 0; mixed && i < count; i++)
		if (fields[i].field_id >= NV_FI_DEV_NVLINK_COUNT_XMIT_PACKETS &&
		    fields[i].field_id <= NV_FI_DEV_NVLINK_COUNT_SYMBOL_BER)
			fields[i].nvml_return = NV_ERROR_NOT_SUPPORTED;
}

static void log_fields(const struct call *call, const struct nvml_field_value *fields, int count)
{
	char ids[SCRIPT_FIELDS * sizeof("999 ")] = "";
	bool seen[SCRIPT_FIELDS] = {};
	int used = 0;

	for (int i = 0; i < count; i++) {
		unsigned int id = fields[i].field_id;

		if (id < SCRIPT_FIELDS && !seen[id]) {
			seen[id] = true;
			used += snprintf(ids + used, sizeof(ids) - used, "%u ", id);
		}
	}
	call_log(call, ids);
}

unsigned int fake_fields(struct nvml_device *device, int count, struct nvml_field_value *fields)
{
	struct call call;

	if (count <= 0)
		return NV_ERROR_INVALID_ARGUMENT;
	if (call_begin(&call, __func__, device)) {
		int64_t now_us = script_now_us();
		struct timeval wall;

		gettimeofday(&wall, NULL);
		for (int i = 0; i < count; i++) {
			fields[i].timestamp = wall.tv_sec * 1000000 + wall.tv_usec;
			answer_field(&call, &fields[i], now_us);
			fields[i].latency_usec = call.latency_us;
		}
		blank_mixed_batch(fields, count);
	}
	if (call.script->log)
		log_fields(&call, fields, count);
	return call_end(&call);
}
