/* SPDX-License-Identifier: GPL-2.0 */
/* Private to the health library: what coverage.c records and checks.c reports. */
#ifndef NVL_HEALTH_COVERAGE_H
#define NVL_HEALTH_COVERAGE_H

#include "health/symptom.h"

/* Why a host did not give some inputs that apply to it. */
struct miss {
	u64 inputs;
	char reason[NVL_SENTENCE_SIZE / 2];
};

struct host_coverage {
	char name[NVL_TEXT_SIZE];
	bool saved;
	bool acknowledged; /* so is whatever it misses */
	u64 seen; /* inputs of which it gave a present value */
	u64 missed; /* those of all its misses; some device may still have given them */
	u64 left_out; /* of the saved text, for some GPU */
	struct miss *misses;
	size_t nr_misses;
	struct miss *waivers; /* covered gaps: they leave rules out, but not the verdict unknown */
	size_t nr_waivers;
	struct nvl_gap *gaps; /* that no source reported, but that the values show */
	size_t nr_gaps;
	bool found[NR_RULES];
};

struct nvl_coverage {
	size_t nr_hosts;
	struct host_coverage hosts[]; /* as in the snapshot, then a nameless one for the whole */
};

#endif
