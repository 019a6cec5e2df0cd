/* SPDX-License-Identifier: GPL-2.0 */
/* Tells a new fault from the victims and repeats of an earlier one, in a run of verdicts. No I/O. */
#ifndef NVLTOP_CAUSES_H
#define NVLTOP_CAUSES_H

#include "health/health.h"

/* When a fault first showed, or first failed after it had only warned. */
struct onset {
	s64 time_ms;
	char key[sizeof(((struct nvl_finding *)NULL)->key)];
	struct nvl_place at;
	bool is_effect; /* its rule points to a fault elsewhere */
};

/* Zeroed means empty. */
struct causes {
	/* Oldest first. One is withdrawn if a later verdict makes it part of another fault. */
	struct onset *onsets;
	size_t nr_onsets;

	struct sighting *sightings;
	size_t nr_sightings;
	s64 start_ms;
};

/* Begin a run. What earlier runs saw up to @time_ms stays known, and nothing at that time is new. */
void causes_rewind(struct causes *causes, s64 time_ms);
void causes_add(struct causes *causes, const struct nvl_health *health, s64 time_ms);
void causes_clear(struct causes *causes);

#endif
