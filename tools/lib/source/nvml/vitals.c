// SPDX-License-Identifier: GPL-2.0
/* A GPU's power, temperature, memory and faults. */
#include <limits.h>

#include "model/driver.h"
#include "source/nvml/gpu.h"

/* A shorter slowdown than this, between two readings of its counter, costs a job nothing. */
#define MIN_THERMAL_NS 100000000ULL

static double read_temperature(struct nvml_gpu *gpu)
{
	struct nvml_temperature reading = { NV_TEMPERATURE_V1, NV_TEMPERATURE_GPU, INT_MIN };
	unsigned int celsius = UINT_MAX, ret = nvml_ask(gpu, temperature, &reading);

	ret = nvml_unless_empty(ret, reading.temperature != INT_MIN);
	nvml_record(gpu, temperature, ret, NVML_OPTIONAL(SENSORS));
	if (!ret)
		return reading.temperature;

	ret = nvml_ask(gpu, temperature_v1, NV_TEMPERATURE_GPU, &celsius);
	ret = nvml_unless_empty(ret, celsius != UINT_MAX);
	nvml_record(gpu, temperature_v1, ret, NVML_OPTIONAL(SENSORS));
	return ret ? NAN : (double)celsius;
}

static double read_power(struct nvml_gpu *gpu)
{
	unsigned int milliwatts = UINT_MAX, ret = nvml_ask(gpu, power, &milliwatts);

	ret = nvml_unless_empty(ret, milliwatts != UINT_MAX);
	nvml_record(gpu, power, ret, NVML_OPTIONAL(SENSORS));
	return ret ? NAN : milliwatts / 1e3;
}

static void read_memory(struct nvml_gpu *gpu)
{
	struct nvml_memory memory = { .version = NV_MEMORY_V2 };
	unsigned int ret = nvml_ask(gpu, memory, &memory);

	ret = nvml_unless_empty(ret, memory.total);
	nvml_record(gpu, memory, ret, NVML_OPTIONAL(SENSORS));
	gpu->dev->memory_total_bytes = ret ? NVL_UNKNOWN : nvml_known(memory.total);
	gpu->dev->memory_used_bytes = ret ? NVL_UNKNOWN : nvml_known(memory.used);
}

static s64 gpu_field(struct nvml_gpu *gpu, unsigned int id, struct nvml_use use)
{
	u64 value = 0;
	unsigned int ret = nvml_batch_value(gpu, id, 0, &value);

	ret = nvml_unless_empty(ret, nvml_known(value) != NVL_UNKNOWN);
	nvml_gaps_record(&gpu->gaps, id, 0, ret, use);
	return ret ? NVL_UNKNOWN : (s64)value;
}

static void store_thermal_time(struct nvml_gpu *gpu, s64 total_ns)
{
	struct nvml_thermal *thermal = &gpu->thermal;

	if (total_ns == NVL_UNKNOWN)
		return;
	thermal->missed = thermal->counted && !thermal->seen && total_ns > thermal->total_ns &&
			  (u64)(total_ns - thermal->total_ns) >= MIN_THERMAL_NS;
	thermal->total_ns = total_ns;
	thermal->counted = true;
	thermal->seen = false;
}

/* These get a batch of their own: on GB200, memory errors blank the link counters beside them. */
static void read_faults(struct nvml_gpu *gpu)
{
	static const unsigned int ids[] = {
		NV_FI_DEV_ECC_SBE_VOL_TOTAL,	   NV_FI_DEV_ECC_DBE_VOL_TOTAL,
		NV_FI_DEV_PERF_POLICY_THERMAL,	   NV_FI_DEV_TOTAL_ENERGY_CONSUMPTION,
		NV_FI_DEV_GET_GPU_RECOVERY_ACTION,
	};
	const struct nvml_use sensor = NVML_OPTIONAL(SENSORS);
	struct nvl_device *dev = gpu->dev;
	s64 action;

	nvml_batch_read(gpu, ids, ARRAY_SIZE(ids), 1);
	dev->memory_errors_corrected = gpu_field(gpu, NV_FI_DEV_ECC_SBE_VOL_TOTAL, sensor);
	dev->memory_errors_uncorrected = gpu_field(gpu, NV_FI_DEV_ECC_DBE_VOL_TOTAL, sensor);
	dev->energy_millijoules =
		max(gpu_field(gpu, NV_FI_DEV_TOTAL_ENERGY_CONSUMPTION, sensor), 0LL);
	action = gpu_field(gpu, NV_FI_DEV_GET_GPU_RECOVERY_ACTION, NVML_NEEDED(RECOVERY_ACTION));
	nvl_text_set(dev->recovery_action, nvl_recovery_name(action).text);
	store_thermal_time(gpu, gpu_field(gpu, NV_FI_DEV_PERF_POLICY_THERMAL,
					  NVML_OPTIONAL(THROTTLE_REASONS)));
}

void nvml_read_temperature(struct nvml_gpu *gpu)
{
	nvml_gaps_begin(&gpu->gaps, NVML_PART_TEMPERATURE);
	gpu->dev->temperature_celsius = read_temperature(gpu);
}

void nvml_read_vitals(struct nvml_gpu *gpu)
{
	gpu->dev->power_watts = read_power(gpu);
	read_memory(gpu);
	read_faults(gpu);
	nvml_read_processes(gpu);
}
