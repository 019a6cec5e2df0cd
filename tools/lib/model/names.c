// SPDX-License-Identifier: GPL-2.0
#include "model/names.h"

#include <string.h>

#include "uapi/nvlfabric_names.h"

#define NAMES(table, ...)                                           \
	static const char *const table##_words[] = { __VA_ARGS__ }; \
	const struct nvl_names table = { table##_words, ARRAY_SIZE(table##_words) }

NAMES(nvl_device_types, NVLFABRIC_DEVICE_TYPE_NAMES);
NAMES(nvl_device_states, NVLFABRIC_DEVICE_STATE_NAMES);
NAMES(nvl_sources, NVLFABRIC_SOURCE_NAMES);
NAMES(nvl_port_kinds, NVLFABRIC_PORT_KIND_NAMES);
NAMES(nvl_port_states, NVLFABRIC_PORT_STATE_NAMES);
NAMES(nvl_traffic_bases, NVLFABRIC_TRAFFIC_BASIS_NAMES);
NAMES(nvl_fabric_states, NVLFABRIC_FABRIC_STATE_NAMES);
NAMES(nvl_fabric_healths, NVLFABRIC_FABRIC_HEALTH_NAMES);

/* In the order of the enums in model/snapshot.h. */
/* clang-format off */
NAMES(nvl_node_states, "live", "stale", "down");
NAMES(nvl_sensor_kinds, "other", "leak", "power", "energy", "temperature", "flow",
	"pressure", "pump");
NAMES(nvl_sensor_states, "unknown", "ok", "warning", "critical", "stale", "absent");
NAMES(nvl_event_kinds, "unknown", "xid", "sxid", "port-state", "device-state",
	"fabric-state", "counter-reset");
NAMES(nvl_verdicts, "pass", "warn", "fail", "unknown");
/* clang-format on */

#define COUNTER_ROW(id, name, class, help) { id, #name, NVL_COUNTER_##class, help },

const struct nvl_counter_info nvl_counter_table[] = { NVLFABRIC_COUNTERS(COUNTER_ROW) };
const size_t nvl_nr_counters = ARRAY_SIZE(nvl_counter_table);

const char *nvl_name(const struct nvl_names *names, unsigned int value)
{
	return value < names->count ? names->words[value] : "unknown";
}

int nvl_name_value(const struct nvl_names *names, const char *word)
{
	for (unsigned int value = 0; value < names->count; value++)
		if (!strcmp(names->words[value], word))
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
