/* SPDX-License-Identifier: GPL-2.0 */
/* The bytes and errors of one link or adapter, followed from sample to sample. */
#ifndef NVLCTL_STAT_LINK_H
#define NVLCTL_STAT_LINK_H

#include "result.h"

/* Over less than this, the time that a read takes would show as noise in a rate. */
#define SHORTEST_RATE_MS 50

/* The run, on the clock that samples are dated by. */
struct span {
	s64 begin_ms;
	s64 end_ms; /* INT64_MAX until it has ended */
	s64 slack_ms; /* how far inside it the first and the last sample may lie */
};

struct link_sample {
	s64 time_ms;
	s64 clock_ns; /* of the host that read it, for intervals */
	s64 interval_ms; /* that its host samples at */
	u64 origin; /* changes when the counters may have started again */
	u64 owner; /* changes when they are those of other hardware */
	bool working;
	bool counts_bytes; /* if not, the rates are summed */
	const struct nvl_counters *counters;
	double rate[NR_DIRECTIONS];
	double capacity;
};

/* Zeroed means never seen. */
struct link {
	/* The first and the last sample in which its traffic could be followed. */
	bool started;
	s64 first_ms;
	s64 last_ms;
	s64 clock_ns;
	u64 origin;
	bool has_base;
	u64 base[NR_DIRECTIONS];

	bool expected; /* it worked, so it may have carried traffic */
	bool restarted; /* a counter was reset, wrapped or jumped */
	bool gapped; /* some time is missing from the bytes */
	bool estimated;
	bool uneven; /* an interval that is in the bytes has no rate */
	double bytes[NR_DIRECTIONS];
	double measured_ns;
	double rate[NR_DIRECTIONS]; /* the latest, or NaN */
	double capacity; /* the highest, or 0 */

	bool errors_started;
	bool errors_gapped;
	u64 errors_origin;
	u64 errors_owner;
	s64 errors_ms;
	u64 errors_present; /* in the last sample */
	struct nvl_counters errors_base;
	struct nvl_counters errors;
};

/* A sample that is no newer than the last is ignored, and so is traffic after the end. */
void link_add(struct link *link, const struct link_sample *sample, const struct span *span);
bool link_reached_end(const struct link *link, const struct span *span);
enum accuracy link_accuracy(const struct link *link, const struct span *span);
/* Whether no error can have been missed, if its last sample had to be from @fresh_ms or later. */
bool link_errors_complete(const struct link *link, s64 fresh_ms);

#endif
