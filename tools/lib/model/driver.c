// SPDX-License-Identifier: GPL-2.0
#include "model/driver.h"

#include <ctype.h>
#include <string.h>

#define STATUS_MAX_SAMPLES 5LL
#define STATUS_MAX_MS 5000

#define NOMINAL_SPEED_STEP 12.5e9
#define SPEED_PRECISION 10e6
#define BER_CLEAN 0xfff /* 15e-255 */

/* clang-format off */
static const struct recovery {
	const char *name;
	const char *advice;
} recoveries[] = {
	[NVL_RECOVERY_NONE] = { "none", "no action needed" },
	[NVL_RECOVERY_RESET] = { "reset", "stop the GPU's jobs and reset it" },
	[NVL_RECOVERY_REBOOT] = { "reboot", "drain the host and reboot it" },
	[NVL_RECOVERY_DRAIN_P2P] = { "drain-p2p",
		"stop the GPU's peer-to-peer traffic, then see what the driver asks for" },
	[NVL_RECOVERY_DRAIN_AND_RESET] = { "drain-and-reset",
		"let the GPU's jobs end, then reset it" },
	[NVL_RECOVERY_RECOVER_IMEX_DOMAIN] = { "recover-imex-domain",
		"restore the IMEX domain; nvidia-imex-ctl -N shows its state" },
	[NVL_RECOVERY_BUS_RESET] = { "bus-reset",
		"stop the GPU's jobs and reset its PCIe bus with nvidia-smi -r bus" },
	[NVL_RECOVERY_SYSTEM_REBOOT] = { "system-reboot", "drain the system and reboot it" },
};
/* clang-format on */

unsigned int nvl_mask_get(s64 mask, enum nvl_mask_field field)
{
	return mask < 0 ? 0 : mask >> field & (field == NVL_MASK_CONFIGURATION ? 0xf : 0x3);
}

enum nvl_fabric_health nvl_mask_health(s64 mask)
{
	if (nvl_mask_get(mask, NVL_MASK_ROUTE_UNHEALTHY) == NVL_MASK_TRUE ||
	    nvl_mask_get(mask, NVL_MASK_CONFIGURATION) > NVL_CONFIGURATION_CORRECT)
		return NVL_FABRIC_HEALTH_UNHEALTHY;
	if (nvl_mask_get(mask, NVL_MASK_DEGRADED_BANDWIDTH) == NVL_MASK_TRUE)
		return NVL_FABRIC_HEALTH_LIMITED;
	return mask > 0 && mask % (1 << NVL_MASK_PARTITION_ASSIGNED) ? NVL_FABRIC_HEALTH_HEALTHY :
								       NVL_FABRIC_HEALTH_UNKNOWN;
}

struct nvl_short_text nvl_recovery_name(s64 action)
{
	struct nvl_short_text name = {};

	if (action >= (s64)ARRAY_SIZE(recoveries))
		nvl_text_setf(name.text, "action-%lld", action);
	else if (action >= 0)
		nvl_text_set(name.text, recoveries[action].name);
	return name;
}

const char *nvl_recovery_advice(const char *name)
{
	array_for_each(recovery, recoveries, ARRAY_SIZE(recoveries))
		if (!strcmp(recovery->name, name))
			return recovery->advice;
	return "do what the driver asks; nvidia-smi -q shows the recovery action";
}

/*
 * NVLink 4 and 5 report a line rate that is 17/16 of the payload's. No such ratio is known for
 * NVLink 6, so its speed is taken as it is.
 */
double nvl_link_capacity(s64 generation, double bytes_per_sec)
{
	if ((generation != 4 && generation != 5) || !fmod(bytes_per_sec, NOMINAL_SPEED_STEP))
		return bytes_per_sec;
	return round(bytes_per_sec * 16 / 17 / SPEED_PRECISION) * SPEED_PRECISION;
}

u64 nvl_guid_parse(const char *text)
{
	char *end;
	u64 guid = strtoull(text, &end, 16);

	return isxdigit((u8)*text) && !*end && strlen(text) <= strlen("0x") + 16 ? guid : 0;
}

struct nvl_long_text nvl_guid_text(u64 guid)
{
	return nvl_textf("0x%016llx", guid);
}

const char *nvl_known_text(const char *text)
{
	return nvl_text_is(text, "NA", "N/A") ? "" : text;
}

/* A mantissa in bits 11:8 and a negative power of ten in bits 7:0. */
/* Five, or as many as come nearest to 5 s if that is fewer. */
s64 nvl_samples_per_status(s64 interval_ms)
{
	if (interval_ms <= 0 || interval_ms >= STATUS_MAX_MS)
		return 1;
	return min((STATUS_MAX_MS + interval_ms / 2) / interval_ms, STATUS_MAX_SAMPLES);
}

double nvl_ber_unpack(u64 packed)
{
	char text[sizeof("15e-255")];
	double ratio;

	if (packed == BER_CLEAN)
		return 0;
	/* By way of text, so that 1e-12 here is exactly the 1e-12 of a threshold. */
	nvl_text_setf(text, "%llue-%llu", packed >> 8 & 0xf, packed & 0xff);
	return nvl_parse_double(text, &ratio) ? ratio : NAN;
}

/* A bridge carries a fixed number of links, so a count that is short of that shows a fault. */
u64 nvl_bridged_links(u64 working, unsigned int nr_links, unsigned int links_per_bridge)
{
	u64 wired = working;

	for (unsigned int link = 0; link < nr_links; link++) {
		u64 bridge = ((1ULL << links_per_bridge) - 1) << (link - link % links_per_bridge);

		if (__builtin_popcountll(wired) % links_per_bridge && working & bridge)
			wired |= 1ULL << link;
	}
	return wired;
}

void nvl_firmware_add(struct nvl_device *gpu, const char *part, const char *version)
{
	const char *before = gpu->nvlink_firmware_version;

	nvl_text_set(gpu->nvlink_firmware_version,
		     nvl_textf("%s%s%s %s", before, *before ? ", " : "", part, version).text);
}
