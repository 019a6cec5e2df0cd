// SPDX-License-Identifier: GPL-2.0
/* The rule for a GPU whose clock is held down by heat or by a fault of its power supply. */
#include "base/clock.h"
#include "health/symptom.h"
#include "model/driver.h"

/* The first row that matches names the slowdown. NVML sets the last one's bit with the others. */
static const struct kind {
	s64 reasons;
	const char *summary;
	const char *action;
} kinds[] = {
	{ 1 << NVL_THROTTLE_HW_POWER_BRAKE, "power brake slowdown",
	  "check the power supplies and their feeds, and the BMC's event log" },
	{ NVL_THROTTLE_THERMAL, "thermal slowdown",
	  "check its cooling: coolant flow or fans, and the cold plate or heat sink" },
	{ 1 << NVL_THROTTLE_HW_SLOWDOWN, "hardware slowdown",
	  "check its cooling and its power supply, and the BMC's event log" },
};

/* The journal's spell while that counts, or else what this sample alone shows. 0 reasons for none. */
static struct nvl_slowdown find_slowdown(const struct subject *at)
{
	const struct nvl_device *dev = at->dev;
	s64 now = nvl_slowdown_reasons(dev),
	    age_ms = nvl_age_ms(at->node, dev->slowdown.last_age_ms);
	double hold_ms = at->ctx->limits->slowdown_hold_seconds * MSEC_PER_SEC;

	if (!nvl_device_reporting(dev))
		return (struct nvl_slowdown){};
	if (dev->slowdown.reasons > 0 && dev->slowdown.reasons & NVL_THROTTLE_SLOWDOWNS &&
	    age_ms >= 0 && ((now && !dev->slowdown.last_age_ms) || (double)age_ms < hold_ms))
		return dev->slowdown;
	/* Saved output has no second sample that could confirm it. */
	return (struct nvl_slowdown){
		.reasons = at->node->saved || nvl_slowdown_is_certain(now) ? now : 0,
		.first_age_ms = NVL_UNKNOWN,
		.sm_clock_hertz = dev->sm_clock_hertz,
		.temperature_celsius = dev->temperature_celsius,
	};
}

bool nvl_gpu_is_slowed(const struct subject *at)
{
	return find_slowdown(at).reasons;
}

void nvl_check_slowdown(const struct subject *at)
{
	struct nvl_slowdown slowdown = find_slowdown(at);
	const struct kind *kind =
		array_find(row, kinds, ARRAY_SIZE(kinds), row->reasons & slowdown.reasons);
	bool spell = slowdown.first_age_ms >= 0;
	struct symptom *symptom;

	if (!kind)
		return;
	symptom = nvl_symptom_add(at, RULE_GPU_SLOWDOWN, NVL_VERDICT_WARN, "%s", kind->summary);
	symptom->action = kind->action;
	symptom->weight = 1;
	nvl_symptom_set_age(symptom, nvl_age_ms(at->node, slowdown.first_age_ms));
	nvl_text_set(symptom->detail, nvl_throttle_text(slowdown.reasons).text);
	if (slowdown.sm_clock_hertz >= 0)
		nvl_text_join(symptom->detail, ", ", "SM clock %s%lld MHz", spell ? "down to " : "",
			      slowdown.sm_clock_hertz / 1000000);
	if (!isnan(slowdown.temperature_celsius))
		nvl_text_join(symptom->detail, ", ", "%s%.0f C", spell ? "up to " : "",
			      slowdown.temperature_celsius);
}
