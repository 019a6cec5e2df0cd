// SPDX-License-Identifier: GPL-2.0
/* Joins a GPU's slowdowns, which come and go from sample to sample, into one spell. */
#include "base/clock.h"
#include "journal/journal.h"
#include "model/driver.h"

/* A slowdown after a longer pause begins a new spell. */
#define PAUSE_MS (5 * 60 * MSEC_PER_SEC)
/* One that may be only a change of clocks counts if another comes this soon. */
#define CONFIRM_MS (60 * MSEC_PER_SEC)

void nvl_journal_remember_slowdown(const struct nvl_journal *journal,
				   struct nvl_device_record *record, const struct nvl_device *dev)
{
	struct nvl_slowdown_record *spell = &record->slowdown;
	s64 reasons = nvl_slowdown_reasons(dev), now_ms = journal->clock_ms;
	bool same_sample = dev->sample_ns != NVL_UNKNOWN && dev->sample_ns == record->sample_ns;
	bool continues;

	if (!reasons || (same_sample && spell->reasons))
		return;
	continues = spell->reasons &&
		    now_ms - spell->last_ms <= (spell->confirmed ? PAUSE_MS : CONFIRM_MS);
	if (!continues)
		*spell = (struct nvl_slowdown_record){ .first_ms = now_ms,
						       .sm_clock_hertz = NVL_UNKNOWN,
						       .temperature_celsius = NAN };
	spell->confirmed = continues || nvl_slowdown_is_certain(reasons);
	spell->reasons |= reasons;
	spell->last_ms = now_ms;
	spell->temperature_celsius = fmax(spell->temperature_celsius, dev->temperature_celsius);
	/* As unsigned, an unknown clock is the highest. */
	if ((u64)dev->sm_clock_hertz < (u64)spell->sm_clock_hertz)
		spell->sm_clock_hertz = dev->sm_clock_hertz;
}

void nvl_journal_annotate_slowdown(const struct nvl_journal *journal,
				   const struct nvl_device_record *record, struct nvl_device *dev,
				   s64 window_ms)
{
	const struct nvl_slowdown_record *spell = &record->slowdown;

	if (!spell->confirmed || nvl_journal_age(journal, spell->last_ms) > window_ms)
		return;
	dev->slowdown = (struct nvl_slowdown){
		.reasons = spell->reasons,
		.first_age_ms = nvl_journal_age(journal, spell->first_ms),
		.last_age_ms = nvl_journal_age(journal, spell->last_ms),
		.sm_clock_hertz = spell->sm_clock_hertz,
		.temperature_celsius = spell->temperature_celsius,
	};
}
