/* SPDX-License-Identifier: GPL-2.0 */
/* The last rates of every link, device, host and domain, and each link's errors and BER. */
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
	s64 now_ms; /* in a replay, samples may lie ahead of this */
	s64 recorded_ms; /* the interval of a replay's own samples, or 0 */
};

/* Newest first; NaN is unknown. */
struct series {
	int count;
	double rates[NR_DIRECTIONS][TREND_SAMPLES];
	double errors[TREND_SAMPLES]; /* of a link, since the sample before */
	double ber[TREND_SAMPLES];
	s64 age_ms[TREND_SAMPLES]; /* below zero for those that lie ahead */
};

/*
 * Adds no sample within @spacing_ms of the newest, or before it. A clock that goes back past the
 * oldest starts afresh.
 */
void trend_record(struct trend *trend, const struct nvl_snapshot *snap,
		  const struct nvl_domains *domains, s64 spacing_ms);
void trend_clear(struct trend *trend);

/* A device's or a host's rates are the sums over its NVLinks. */
void trend_of_part(const struct trend *trend, struct part part, struct series *series);
/* The sums over those that have a rate. */
void trend_of_gpus(const struct trend *trend, const struct nvl_job_gpu *gpus, size_t count,
		   struct series *series);
void trend_of_domain(const struct trend *trend, const struct nvl_domain *domain,
		     struct series *series);
/* Add the rates of another series of the same trend. A sum is unknown only if both are. */
void series_add(struct series *sum, const struct series *other);

#endif
