/* SPDX-License-Identifier: GPL-2.0 */
/* The last rates of every link, device, host and domain, in rings of a fixed size. */
#ifndef NVLTOP_TREND_H
#define NVLTOP_TREND_H

#include "scene.h"

#define TREND_SAMPLES 120

enum direction {
	TX,
	RX,
	NR_DIRECTIONS
};

struct trend {
	struct track *tracks;
	size_t nr_tracks;
	size_t expected; /* snapshots list their parts in the same order each time */
	u64 taken;
	s64 clock_ms[TREND_SAMPLES];
};

/* Newest first; NaN where there was no rate. */
struct series {
	int count;
	double rates[NR_DIRECTIONS][TREND_SAMPLES];
	s64 age_ms[TREND_SAMPLES];
};

/* Ignores a scene within @spacing_ms of the last. A clock that goes back starts afresh. */
void trend_record(struct trend *trend, const struct scene *scene, s64 spacing_ms);
void trend_clear(struct trend *trend);

/* A device's or a host's rates are the sums over its NVLinks. */
void trend_of_part(const struct trend *trend, struct part part, struct series *series);
void trend_of_domain(const struct trend *trend, const struct nvl_domain *domain,
		     struct series *series);

#endif
