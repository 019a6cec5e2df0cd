// SPDX-License-Identifier: GPL-2.0
/*
 * What a capture asks of each GPU: all that the nvml source asks, on every generation, and the
 * neighbouring fields too. Refusals are recorded as well as values.
 */
#include <stdlib.h>

#include "base/clock.h"
#include "capture.h"
#include "source/nvml/gpu.h"

#define MAX_PROCESSES 1024
#define MIN_LINKS 18U /* asked about, whatever NVML counts */
#define GPM_C2C_METRICS (4 + 4 * NVML_MAX_C2C_LINKS)
#define MIN_GAP_NS (110 * NSEC_PER_MSEC) /* GPM wants over 100 ms between its samples */

enum scope {
	WHOLE_GPU,
	EACH_LINK,
	EACH_C2C_LINK,
	NR_SCOPES
};

/* Each row is one call, for the field ids in its ranges. */
static const struct batch {
	enum scope scope;
	struct {
		unsigned int first, last;
	} ranges[4];
} batches[] = {
	/* clang-format off */
	{ EACH_LINK, {
		{ NV_FI_DEV_NVLINK_GET_SPEED, NV_FI_DEV_NVLINK_GET_POWER_STATE },
		{ NV_FI_DEV_NVLINK_THROUGHPUT_DATA_TX, NV_FI_DEV_NVLINK_THROUGHPUT_RAW_RX },
		{ NV_FI_DEV_NVLINK_COUNT_XMIT_PACKETS, NV_FI_DEV_NVLINK_COUNT_RCV_BYTES } } },
	{ EACH_LINK, {
		{ NV_FI_DEV_NVLINK_COUNT_MALFORMED_PACKET_ERRORS, NV_FI_DEV_NVLINK_COUNT_SYMBOL_BER },
		{ NV_FI_DEV_NVLINK_COUNT_RAW_ERRORS_LANE0, NV_FI_DEV_NVLINK_PLR_XMIT_RETRY_BLOCKS } } },
	{ EACH_LINK, {
		{ NV_FI_DEV_NVLINK_COUNT_FEC_HISTORY_0, NV_FI_DEV_NVLINK_COUNT_FEC_HISTORY_15 } } },
	{ EACH_LINK, {
		{ NV_FI_DEV_NVLINK_ERROR_DL_REPLAY, NV_FI_DEV_NVLINK_ERROR_DL_CRC },
		{ NV_FI_DEV_NVLINK_REMOTE_NVLINK_ID, NV_FI_DEV_NVLINK_REMOTE_NVLINK_ID } } },
	{ EACH_C2C_LINK, {
		{ NV_FI_DEV_C2C_LINK_GET_STATUS, NV_FI_DEV_C2C_LINK_GET_MAX_BW },
		{ NV_FI_DEV_C2C_LINK_ERROR_INTR, NV_FI_DEV_C2C_LINK_POWER_STATE } } },
	{ WHOLE_GPU, {
		{ NV_FI_DEV_NVLINK_SPEED_MBPS_COMMON, NV_FI_DEV_NVLINK_SPEED_MBPS_COMMON },
		{ NV_FI_DEV_NVSWITCH_CONNECTED_LINK_COUNT,
		  NV_FI_DEV_NVSWITCH_CONNECTED_LINK_COUNT } } },
	{ WHOLE_GPU, {
		{ NV_FI_DEV_ECC_SBE_VOL_TOTAL, NV_FI_DEV_ECC_DBE_VOL_TOTAL },
		{ NV_FI_DEV_PERF_POLICY_THERMAL, NV_FI_DEV_PERF_POLICY_THERMAL },
		{ NV_FI_DEV_TOTAL_ENERGY_CONSUMPTION, NV_FI_DEV_TOTAL_ENERGY_CONSUMPTION },
		{ NV_FI_DEV_GET_GPU_RECOVERY_ACTION, NV_FI_DEV_GET_GPU_RECOVERY_ACTION } } },
	{ WHOLE_GPU, {
		{ NV_FI_DEV_PCIE_COUNT_TX_BYTES, NV_FI_DEV_PCIE_COUNT_RX_BYTES } } },
	/* clang-format on */
};

#define ask(probe, name, ...) probe_call(probe, name, (probe)->handle, __VA_ARGS__)

/* The shapes that most questions have. */
#define ask_text(probe, name)                                 \
	do {                                                  \
		char __text[NVL_TEXT_SIZE] = "";              \
		ask(probe, name, __text, sizeof(__text) - 1); \
		probe_text(probe, __text);                    \
	} while (0)

#define ask_plain(probe, name, type, layout)          \
	do {                                          \
		type __out = { 0 };                   \
		ask(probe, name, &__out);             \
		probe_members(probe, layout, &__out); \
	} while (0)

#define ask_about(probe, name, subject, type, layout) \
	do {                                          \
		unsigned int __subject = (subject);   \
		type __out = { 0 };                   \
		ask(probe, name, __subject, &__out);  \
		probe_arg(probe, __subject);          \
		probe_members(probe, layout, &__out); \
	} while (0)

#define ask_version(probe, name, number, type, layout) \
	do {                                           \
		unsigned int __number = (number);      \
		type __out = { .version = __number };  \
		ask(probe, name, &__out);              \
		probe_arg(probe, __number);            \
		probe_members(probe, layout, &__out);  \
	} while (0)

static unsigned int ask_count(struct probe *probe, unsigned int id, u64 limit)
{
	struct nvml_field_value field = { .field_id = id };
	bool answered = ask(probe, fields, 1, &field);
	u64 count;

	probe_fields(probe, &field, 1);
	return answered && nvml_field_u64(&field, &count) ? min(count, limit) : 0;
}

static void ask_batch(struct probe *probe, const struct batch *batch, unsigned int nr_scopes)
{
	struct nvml_field_value *fields = NULL;
	size_t count = 0;

	array_for_each(range, batch->ranges, ARRAY_SIZE(batch->ranges))
		for (unsigned int id = range->first; id && id <= range->last; id++)
			for (unsigned int scope = 0; scope < nr_scopes; scope++)
				*array_add(fields, count) = (struct nvml_field_value){ id, scope };
	if (!count)
		return;
	ask(probe, fields, (int)count, fields);
	probe_fields(probe, fields, count);
	free(fields);
}

static void ask_identity(struct probe *probe)
{
	ask_text(probe, name);
	ask_text(probe, uuid);
	ask_text(probe, serial);
	ask_plain(probe, pci, struct nvml_pci_info, nvml_layout_pci);
	ask_plain(probe, architecture, u32, nvml_layout_u32);
	ask_plain(probe, module_id, u32, nvml_layout_u32);
	ask_version(probe, platform, NV_PLATFORM_V2, struct nvml_platform, nvml_layout_platform);
	ask_version(probe, platform, NV_PLATFORM_V1, struct nvml_platform, nvml_layout_platform);
	ask_version(probe, gpm_support, NV_GPM_SUPPORT_VERSION, struct nvml_gpm_support,
		    nvml_layout_gpm_support);
}

static void ask_firmware(struct probe *probe)
{
	struct nvml_link_info info = { .version = NV_LINK_INFO_V2 };

	ask_text(probe, vbios);
	ask(probe, link_info, &info);
	probe_arg(probe, NV_LINK_INFO_V2);
	probe_members(probe, nvml_layout_link_info, &info);
	probe_firmware(probe, &info.firmware_info);
}

static void ask_far_ends(struct probe *probe, unsigned int nr_links)
{
	for (unsigned int link = 0; link < nr_links; link++) {
		ask_about(probe, link_version, link, u32, nvml_layout_u32);
		ask_about(probe, remote_type, link, u32, nvml_layout_u32);
		ask_about(probe, remote_pci, link, struct nvml_pci_info, nvml_layout_pci);
	}
	for (unsigned int link = nr_links; link < NVML_MAX_LINKS; link++)
		ask_about(probe, link_state, link, u32, nvml_layout_u32);
}

static void ask_link(struct probe *probe, unsigned int link)
{
	ask_about(probe, link_state, link, u32, nvml_layout_u32);
	for (unsigned int kind = 0; kind <= NV_NVLINK_ERROR_DL_ECC_DATA; kind++) {
		u64 count = 0;

		ask(probe, link_errors, link, kind, &count);
		probe_arg(probe, link);
		probe_arg(probe, kind);
		probe_members(probe, nvml_layout_u64, &count);
	}
}

static void ask_status(struct probe *probe)
{
	unsigned int mig = 0, pending;

	ask(probe, mig_mode, &mig, &pending);
	probe_members(probe, nvml_layout_u32, &mig);
	ask_version(probe, fabric, NV_FABRIC_V3, struct nvml_fabric, nvml_layout_fabric);
	ask_version(probe, fabric, NV_FABRIC_V2, struct nvml_fabric, nvml_layout_fabric_v2);
	ask_plain(probe, fabric_v1, struct nvml_fabric_v1, nvml_layout_fabric_v1);
	ask_plain(probe, power, u32, nvml_layout_u32);
	ask_version(probe, temperature, NV_TEMPERATURE_V1, struct nvml_temperature,
		    nvml_layout_temperature);
	ask_about(probe, temperature_v1, NV_TEMPERATURE_GPU, u32, nvml_layout_u32);
	ask_version(probe, memory, NV_MEMORY_V2, struct nvml_memory, nvml_layout_memory);
}

static void ask_activity(struct probe *probe)
{
	ask_plain(probe, clocks_reasons, u64, nvml_layout_u64);
	ask_about(probe, clock, NV_CLOCK_SM, u32, nvml_layout_u32);
	ask_plain(probe, utilization, struct nvml_utilization, nvml_layout_utilization);
	ask_about(probe, pcie_throughput, NV_PCIE_UTIL_TX_BYTES, u32, nvml_layout_u32);
	ask_about(probe, pcie_throughput, NV_PCIE_UTIL_RX_BYTES, u32, nvml_layout_u32);
}

static void ask_processes(struct probe *probe)
{
	struct nvml_process list[MAX_PROCESSES] = {};
	unsigned int count = ARRAY_SIZE(list);

	if (!ask(probe, processes, &count, list))
		return;
	probe_processes(probe, list, count);

	array_for_each(process, list, count) {
		char name[NVL_TEXT_SIZE] = "";

		probe_call(probe, process_name, process->pid, name, sizeof(name) - 1);
		probe_arg(probe, process->pid);
		probe_text(probe, name);
	}
}

static void add_metrics(struct nvml_gpm_request *request, unsigned int first, unsigned int last)
{
	for (unsigned int id = first; id <= last; id++)
		request->metrics[request->num_metrics++].metric_id = id;
}

/* False if there is no new sample. */
static bool ask_gpm(struct probe *probe, unsigned int nr_links, struct nvml_gpm_sample *before,
		    struct nvml_gpm_sample *now)
{
	struct nvml_gpm_request request = { NV_GPM_METRICS_GET_VERSION, 0, before, now };

	if (!now || !ask(probe, gpm_sample, now))
		return false;
	if (!before)
		return true;

	array_for_each(id, nvml_activity_metrics, ARRAY_SIZE(nvml_activity_metrics))
		add_metrics(&request, *id, *id);
	add_metrics(&request, NV_GPM_METRIC_NVLINK_TOTAL_RX_PER_SEC,
		    NV_GPM_METRIC_NVLINK_L17_TX_PER_SEC);
	add_metrics(&request, NV_GPM_METRIC_C2C_TOTAL_TX_PER_SEC,
		    NV_GPM_METRIC_C2C_TOTAL_TX_PER_SEC + GPM_C2C_METRICS - 1);
	/* An older driver might refuse the whole request for ids that it does not know. */
	if (nr_links > MIN_LINKS)
		add_metrics(&request, NV_GPM_METRIC_NVLINK_L18_RX_PER_SEC,
			    NV_GPM_METRIC_NVLINK_L35_TX_PER_SEC);
	probe_call(probe, gpm_metrics, &request);
	probe_metrics(probe, &request);
	return true;
}

static void ask_rounds(struct probe *probe, const unsigned int *nr_scopes)
{
	s64 gap_ns = probe->capture->duration_ms * NSEC_PER_MSEC / (CAPTURE_ROUNDS - 1);
	struct nvml_gpm_sample *samples[2] = {}, *before = NULL;
	s64 next_ns = 0;

	array_for_each(sample, samples, ARRAY_SIZE(samples))
		if (!probe_call(probe, gpm_alloc, sample))
			*sample = NULL;

	for (int round = 0; round < CAPTURE_ROUNDS; round++) {
		struct nvml_gpm_sample *now = samples[round % 2];

		probe_pause(probe, next_ns);
		next_ns = nvl_monotonic_ns() + gap_ns;
		array_for_each(batch, batches, ARRAY_SIZE(batches))
			ask_batch(probe, batch, nr_scopes[batch->scope]);
		for (unsigned int link = 0; link < nr_scopes[EACH_LINK]; link++)
			ask_link(probe, link);
		ask_status(probe);
		ask_activity(probe);
		before = ask_gpm(probe, nr_scopes[EACH_LINK], before, now) ? now : NULL;
		next_ns = max(next_ns, nvl_monotonic_ns() + MIN_GAP_NS);
	}

	array_for_each(sample, samples, ARRAY_SIZE(samples))
		if (*sample)
			probe_call(probe, gpm_free, *sample);
}

s64 probe_gpu(struct nvl_worker *worker)
{
	unsigned int nr_scopes[NR_SCOPES] = { [WHOLE_GPU] = 1 };
	struct probe *probe = container_of(worker, struct probe, worker);

	if (probe_call(probe, handle, probe->index, &probe->handle)) {
		ask_identity(probe);
		ask_firmware(probe);
		nr_scopes[EACH_LINK] = max(
			ask_count(probe, NV_FI_DEV_NVLINK_LINK_COUNT, NVML_MAX_LINKS), MIN_LINKS);
		nr_scopes[EACH_C2C_LINK] =
			ask_count(probe, NV_FI_DEV_C2C_LINK_COUNT, NVML_MAX_C2C_LINKS);
		ask_far_ends(probe, nr_scopes[EACH_LINK]);
		ask_processes(probe);
		ask_rounds(probe, nr_scopes);
	}
	probe_finish(probe);
	return NVL_WORKER_DONE;
}
