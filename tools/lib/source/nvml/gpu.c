// SPDX-License-Identifier: GPL-2.0
/* In which order, and how often, a GPU's parts are read. */
#include "source/nvml/gpu.h"

#include <limits.h>
#include <string.h>

#include "base/clock.h"

/* @last_ms is 0 for what must be read again whatever its period. */
static bool due(s64 last_ms, s64 period_ms, s64 now_ms)
{
	return !last_ms || now_ms - last_ms >= period_ms;
}

/* The fabric's state and the MIG mode decide what an inactive link means, so they come first. */
static void read_modes(struct nvml_gpu *gpu)
{
	enum nvl_fabric_state fabric_before = gpu->dev->fabric.state;
	bool mig_before = gpu->mig;
	unsigned int mode = UINT_MAX, pending, ret = nvml_ask(gpu, mig_mode, &mode, &pending);

	ret = nvml_unless_empty(ret, mode != UINT_MAX);
	if (!ret)
		gpu->mig = mode == NV_DEVICE_MIG_ENABLE;
	/* MIG changes what the GPU supports. */
	if (gpu->mig != mig_before)
		memset(gpu->gaps.answered, 0, sizeof(gpu->gaps.answered));

	nvml_gaps_begin(&gpu->gaps, NVML_PART_MODES);
	gpu->mig_unknown = nvml_record(gpu, mig_mode, ret, NVML_NEEDED(IDENTITY));
	nvml_read_fabric(gpu);
	if (gpu->mig != mig_before || gpu->dev->fabric.state != fabric_before)
		gpu->identity_ms = 0;
}

static void mark_inactive_links(struct nvml_gpu *gpu)
{
	u64 wired = nvml_wired_links(gpu);

	nvl_for_each_port(port, gpu->dev) {
		if (!nvl_port_info(port)->fabric || nvl_port_working(port))
			continue;
		if (gpu->mig)
			port->state = NVL_PORT_STATE_UNKNOWN;
		else if (port->state == NVL_PORT_STATE_DOWN && !(wired >> port->index & 1))
			port->state = NVL_PORT_STATE_UNUSED;
	}
}

static void read_parts(struct nvml_gpu *gpu)
{
	s64 now_ms = nvl_monotonic_ms();
	bool status = due(gpu->status_ms, gpu->periods.status_ms, now_ms) ||
		      due(gpu->identity_ms, gpu->periods.identity_ms, now_ms);
	bool identity, changed;

	if (status)
		read_modes(gpu);
	identity = due(gpu->identity_ms, gpu->periods.identity_ms, now_ms);
	if (identity) {
		nvml_gaps_begin(&gpu->gaps, NVML_PART_IDENTITY);
		nvml_read_identity(gpu);
		nvml_read_firmware(gpu);
		nvml_count_links(gpu);
		nvml_count_c2c_links(gpu);
	}

	/* When a link changes state, its errors and the fabric's view are wanted at once. */
	changed = nvml_read_links(gpu);
	if (changed && !status)
		read_modes(gpu);
	mark_inactive_links(gpu);

	if (identity || changed)
		nvml_read_far_ends(gpu);
	if (status || changed) {
		nvml_gaps_begin(&gpu->gaps, NVML_PART_STATUS);
		nvml_read_speeds(gpu);
		nvml_read_c2c_status(gpu);
		nvml_read_errors(gpu);
		nvml_read_vitals(gpu);
		nvml_read_temperature(gpu);
		gpu->status_ms = now_ms;
	}
	if (identity)
		nvml_start_gpm(gpu);
	nvml_read_gpm(gpu);
	nvml_read_clocks(gpu, status || changed);
	nvml_read_activity(gpu);

	if (identity)
		gpu->identity_ms = now_ms;
}

unsigned int nvml_gpu_sample(struct nvml_gpu *gpu)
{
	gpu->fault = 0;
	if (!gpu->handle) {
		struct nvml_device *handle = NULL;
		unsigned int ret = nvml_gpu_call(gpu, handle, gpu->index, &handle);

		if (ret || !handle)
			return nvml_unless_empty(ret, handle);
		gpu->handle = handle;
	}

	read_parts(gpu);
	if (gpu->fault) {
		gpu->identity_ms = 0;
		return gpu->fault;
	}

	gpu->sampled = true;
	nvml_gaps_report(&gpu->gaps, gpu->dev);
	gpu->dev->state = gpu->mig ? NVL_DEVICE_STATE_MIG : NVL_DEVICE_STATE_OK;
	nvl_text_set(gpu->dev->reason, gpu->mig ? "MIG is on, which turns NVLink off" : "");
	return NV_SUCCESS;
}

void nvml_gpu_init(struct nvml_gpu *gpu, const struct nvml_library *lib, unsigned int index,
		   bool alone)
{
	gpu->lib = lib;
	gpu->index = index;
	gpu->alone = alone;
	gpu->dev = nvl_device_add(&gpu->holder, NVL_DEVICE_TYPE_GPU, "");
	gpu->dev->source = NVL_DATA_SOURCE_NVML;
	gpu->dev->epoch = 0;
	nvml_store_gpm_activity(gpu, NULL);
}

void nvml_gpu_clear(struct nvml_gpu *gpu)
{
	nvml_free_gpm(gpu);
	nvml_gaps_clear(&gpu->gaps);
	nvl_node_clear(&gpu->holder);
}
