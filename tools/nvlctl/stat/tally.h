/* SPDX-License-Identifier: GPL-2.0 */
/* A run's snapshots, added up as they come. Its size does not depend on how many there are. */
#ifndef NVLCTL_STAT_TALLY_H
#define NVLCTL_STAT_TALLY_H

#include "base/map.h"
#include "gpu.h"
#include "model/selection.h"

struct host_tally {
	char name[NVL_TEXT_SIZE];
	char reason[NVL_TEXT_SIZE]; /* why it lists nothing */
	bool answered;
};

/* Set the first members, and zero the rest. */
struct tally {
	struct span span;
	s64 errors_fresh_ms; /* errors last read before this are a lower bound */

	bool simulated;
	s64 interval_ms; /* the longest of any host */
	struct gpu_tally **gpus;
	size_t nr_gpus;
	struct nvl_map gpu_index;
	struct host_tally *hosts;
	size_t nr_hosts;
	bool narrowed;
	s64 total_ms; /* when the GPUs' rates were last summed */
	struct histogram total_rates[NVL_NR_PATHS][NR_DIRECTIONS];
};

/* Report on the GPUs of @snap that @selection names, for all of the run. False if it names none. */
bool tally_select(struct tally *tally, const struct nvl_snapshot *snap,
		  const struct nvl_selection *selection);
/* The ages in @snap count back from @time_ms. */
void tally_add(struct tally *tally, const struct nvl_snapshot *snap, s64 time_ms);
/* Take the sum of the GPUs' latest rates as one sample of the total. */
void tally_sum_rates(struct tally *tally, s64 time_ms);
/* Whether every GPU that still answers has given a sample from the end or later. */
bool tally_reached_end(const struct tally *tally);
/* Fill @result, which is as result_init() left it. @bracketed: no counter was read on demand. */
void tally_result(const struct tally *tally, bool bracketed, struct result *result);
void tally_clear(struct tally *tally);

#endif
