// SPDX-License-Identifier: GPL-2.0
/* A GPU's SM clock, and the reasons that hold it down. */
#include <limits.h>

#include "model/driver.h"
#include "source/nvml/gpu.h"

#define KNOWN_REASONS ((1 << NVL_THROTTLE_OTHER) - 1)
/* Far below any GPU's limit, even some seconds after its load has ended. */
#define COLD_CELSIUS 50

#define SAME_BIT(ours, theirs) _Static_assert(1 << NVL_THROTTLE_##ours == NV_CLOCKS_##theirs, #ours)
SAME_BIT(IDLE, GPU_IDLE);
SAME_BIT(APPLICATION_CLOCKS, APPLICATIONS_SETTING);
SAME_BIT(POWER_CAP, SW_POWER_CAP);
SAME_BIT(HW_SLOWDOWN, HW_SLOWDOWN);
SAME_BIT(SYNC_BOOST, SYNC_BOOST);
SAME_BIT(SW_THERMAL, SW_THERMAL);
SAME_BIT(HW_THERMAL, HW_THERMAL);
SAME_BIT(HW_POWER_BRAKE, HW_POWER_BRAKE);
SAME_BIT(DISPLAY_CLOCKS, DISPLAY_SETTING);

static s64 read_reasons(struct nvml_gpu *gpu)
{
	struct nvml_thermal *thermal = &gpu->thermal;
	u64 mask = ULLONG_MAX;
	unsigned int ret = nvml_ask(gpu, clocks_reasons, &mask);

	ret = nvml_unless_empty(ret, mask != ULLONG_MAX);
	nvml_record(gpu, clocks_reasons, ret, NVML_NEEDED(THROTTLE_REASONS));
	if (ret)
		return NVL_UNKNOWN;

	thermal->seen |= !!(mask & NVL_THROTTLE_THERMAL);
	/* Healthy GB200s at 27 C have counted several seconds, so growth alone proves no heat. */
	if (thermal->missed && !(mask & NVL_THROTTLE_THERMAL) &&
	    !(gpu->dev->temperature_celsius < COLD_CELSIUS))
		mask |= NV_CLOCKS_SW_THERMAL;
	thermal->missed = false;
	return (s64)(mask & KNOWN_REASONS) | (mask > KNOWN_REASONS) << NVL_THROTTLE_OTHER;
}

static s64 read_sm_clock(struct nvml_gpu *gpu)
{
	unsigned int mhz = UINT_MAX, ret = nvml_ask(gpu, clock, NV_CLOCK_SM, &mhz);

	ret = nvml_unless_empty(ret, mhz != UINT_MAX);
	nvml_gaps_begin(&gpu->gaps, NVML_PART_CLOCK);
	nvml_record(gpu, clock, ret, NVML_OPTIONAL(ACTIVITY));
	return ret ? NVL_UNKNOWN : mhz * 1000000LL;
}

void nvml_read_clocks(struct nvml_gpu *gpu, bool status)
{
	struct nvl_device *dev = gpu->dev;
	s64 before = dev->throttle_reasons;
	bool changed;

	/* A check samples several times a second, and every other sample is enough for this. */
	gpu->reasons_skipped = !gpu->periods.activity && !status && !gpu->reasons_skipped &&
			       !nvl_slowdown_reasons(dev);
	if (gpu->reasons_skipped)
		return;

	nvml_gaps_begin(&gpu->gaps, NVML_PART_THROTTLE_REASONS);
	dev->throttle_reasons = read_reasons(gpu);
	/* A power cap comes and goes all the time under load. */
	changed = (dev->throttle_reasons ^ before) & ~(1LL << NVL_THROTTLE_POWER_CAP);

	/* The evidence of a slowdown must be of the same moment. */
	if (changed && !status && nvl_slowdown_reasons(dev))
		nvml_read_temperature(gpu);
	if (changed || status)
		dev->sm_clock_hertz = read_sm_clock(gpu);
}
