/* SPDX-License-Identifier: GPL-2.0 */
/* What the NVIDIA driver's values mean. They are the same from NVML and from nvidia-smi. */
#ifndef NVL_MODEL_DRIVER_H
#define NVL_MODEL_DRIVER_H

#include "model/snapshot.h"

/* The fields of a fabric health mask, each as the number of its lowest bit. */
enum nvl_mask_field {
	NVL_MASK_DEGRADED_BANDWIDTH = 0,
	NVL_MASK_ROUTE_RECOVERY = 2,
	NVL_MASK_ROUTE_UNHEALTHY = 4,
	NVL_MASK_ACCESS_TIMEOUT_RECOVERY = 6,
	NVL_MASK_CONFIGURATION = 8, /* four bits: enum nvl_configuration */
	NVL_MASK_PARTITION_ASSIGNED = 12, /* from driver 595 */
	NVL_MASK_MANAGER_CONNECTED = 14, /* from driver 615: "Global Fabric Manager State" */
};

/* The value of each two-bit field. */
enum nvl_mask_flag {
	NVL_MASK_UNSUPPORTED,
	NVL_MASK_TRUE,
	NVL_MASK_FALSE,
};

enum nvl_configuration {
	NVL_CONFIGURATION_UNSUPPORTED,
	NVL_CONFIGURATION_CORRECT,
	NVL_CONFIGURATION_WRONG_SYSTEM_GUID,
	NVL_CONFIGURATION_WRONG_CHASSIS_SERIAL,
	NVL_CONFIGURATION_NO_PARTITION,
	NVL_CONFIGURATION_TOO_FEW_LINKS,
	NVL_CONFIGURATION_WRONG_FIRMWARE,
	NVL_CONFIGURATION_WRONG_LOCATION,
	NVL_CONFIGURATION_WRONG_GPU_STATE,
};

/* An unknown mask has every field unsupported. To build a mask, add up value << field. */
unsigned int nvl_mask_get(s64 mask, enum nvl_mask_field field);
/* The health that @mask implies, for drivers that give no summary. Unknown bits are ignored. */
enum nvl_fabric_health nvl_mask_health(s64 mask);

/* In NVML's numbering. */
enum nvl_recovery {
	NVL_RECOVERY_NONE,
	NVL_RECOVERY_RESET,
	NVL_RECOVERY_REBOOT,
	NVL_RECOVERY_DRAIN_P2P,
	NVL_RECOVERY_DRAIN_AND_RESET,
	NVL_RECOVERY_RECOVER_IMEX_DOMAIN,
	NVL_RECOVERY_BUS_RESET, /* these two from driver 615 */
	NVL_RECOVERY_SYSTEM_REBOOT,
};

/* The value of a device's recovery_action: "bus-reset", "action-9", or "" for NVL_UNKNOWN. */
struct nvl_short_text nvl_recovery_name(s64 action);
/* What a person should do about the recovery action called @name. */
const char *nvl_recovery_advice(const char *name);

/* The payload capacity of an NVLink whose speed the driver gives as @bytes_per_sec. */
double nvl_link_capacity(s64 generation, double bytes_per_sec);

/* A fabric GUID in hexadecimal, or 0 if @text is not one; and a GUID as the model writes it. */
u64 nvl_guid_parse(const char *text);
struct nvl_long_text nvl_guid_text(u64 guid);
/* @text, or "" if it is one of the words that NVIDIA's BMCs and switches use for "unknown". */
const char *nvl_known_text(const char *text);

/* Add one part to a GPU's NVLink firmware version: "MSE 14:4:0, NETIR 36:2014:1862". */
void nvl_firmware_add(struct nvl_device *gpu, const char *part, const char *version);

/* Error counters are costly to read from NVML, so only one sample in this many has new ones. */
s64 nvl_samples_per_status(s64 interval_ms);

/* A bit error rate that the driver packs into one word. */
double nvl_ber_unpack(u64 packed);

/* Which links of a PCIe card its bridges should carry, as a mask, if those in @working do work. */
u64 nvl_bridged_links(u64 working, unsigned int nr_links, unsigned int links_per_bridge);

#define NVL_THROTTLE_THERMAL (1 << NVL_THROTTLE_SW_THERMAL | 1 << NVL_THROTTLE_HW_THERMAL)

/* The driver may also report a hardware slowdown, with no cause, while it changes the clocks. */
static inline bool nvl_slowdown_is_certain(s64 slowdown_reasons)
{
	return slowdown_reasons & ~(1LL << NVL_THROTTLE_HW_SLOWDOWN);
}

/*
 * A ratio to three decimals, or NaN for what is no percentage. GPM divides two counters that are not
 * read at the same instant, so a little over 100 is taken for full.
 */
static inline double nvl_percent_to_ratio(double percent)
{
	return percent >= 0 && percent <= 105 ? round(fmin(percent, 100) * 10) / 1000 : NAN;
}

#endif
