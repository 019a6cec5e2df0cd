// SPDX-License-Identifier: GPL-2.0
#include "model/names.h"

#include <string.h>

#include "uapi/nvlfabric_names.h"

/* In the order of the enums in model/snapshot.h. */
/* clang-format off */
NVL_NAMES(nvl_node_states, "live", "stale", "down");
NVL_NAMES(nvl_sensor_kinds, "other", "leak", "power", "energy", "temperature", "flow",
	"pressure", "pump");
NVL_NAMES(nvl_sensor_states, "unknown", "ok", "warning", "critical", "stale", "absent");
NVL_NAMES(nvl_event_kinds, "unknown", "xid", "sxid", "port-state", "device-state",
	"fabric-state", "counter-reset", "reboot", "driver-reload", "gpu-reset", "gpu-replaced",
	"driver-message", "fabric-manager-message", "imex-message");
NVL_NAMES(nvl_readings, "unknown", "identity", "link-states", "link-speeds", "link-peers",
	"error-counters", "ber", "traffic", "c2c", "fabric", "recovery-action", "sensors",
	"kernel-log", "fabric-manager", "imex", "activity", "throttle-reasons", "adapters", "jobs");
NVL_NAMES(nvl_gap_causes, "failed", "refused");
NVL_NAMES(nvl_blames, "unknown", "local", "peer");
NVL_NAMES(nvl_service_states, "unknown", "running", "starting", "stopped", "failed");
NVL_NAMES(nvl_verdicts, "pass", "warn", "fail", "unknown");
NVL_NAMES(nvl_ack_kinds, "unknown", "ack", "clear", "repair");
NVL_NAMES(nvl_job_kinds, "unknown", "slurm", "pod");
NVL_NAMES(nvl_pairings, "unknown", "data-direct", "pcie-switch", "socket", "host");
NVL_NAMES(nvl_link_layers, "unknown", "infiniband", "roce", "efa");
NVL_NAMES(nvl_throttle_reasons, "idle", "application-clocks", "power-cap", "hw-slowdown",
	"sync-boost", "sw-thermal", "hw-thermal", "hw-power-brake", "display-clocks", "other");
/* clang-format on */

#define COUNTER_ROW(id, name, class, help) { id, #name, NVL_COUNTER_##class, help },

const struct nvl_counter_info nvl_counter_table[] = { NVLFABRIC_COUNTERS(COUNTER_ROW) };
const size_t nvl_nr_counters = ARRAY_SIZE(nvl_counter_table);

const char *nvl_name(const struct nvl_names *names, unsigned int value)
{
	if (value >= names->count)
		return "unknown";
	return *(const char *const *)((const char *)names->first + value * names->stride);
}

int nvl_name_value(const struct nvl_names *names, const char *word)
{
	for (unsigned int value = 0; value < names->count; value++)
		if (!strcmp(nvl_name(names, value), word))
			return value;
	return -1;
}

const struct nvl_counter_info *nvl_counter_by_name(const char *name)
{
	nvl_for_each_counter(info)
		if (!strcmp(info->name, name))
			return info;
	return NULL;
}
