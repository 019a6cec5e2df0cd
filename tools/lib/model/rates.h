/* SPDX-License-Identifier: GPL-2.0 */
/* Rates and epochs from successive samples. nvl_source_read() applies this to every source. */
#ifndef NVL_MODEL_RATES_H
#define NVL_MODEL_RATES_H

#include "base/clock.h"
#include "model/snapshot.h"

/* Over less than this, the time that a read takes would show as noise in the rate. */
#define NVL_SHORTEST_SPAN_NS (50 * NSEC_PER_MSEC)

/* The counters that rates come from, as a mask for struct nvl_counters. */
#define NVL_BYTE_COUNTERS \
	(1ULL << NVLFABRIC_A_COUNTER_TX_BYTES | 1ULL << NVLFABRIC_A_COUNTER_RX_BYTES)

/* The errors that are a link's own and that count towards its error rate, as such a mask. */
extern u64 nvl_link_error_counters;

struct nvl_rates;

struct nvl_rates *nvl_rates_new(void);
void nvl_rates_free(struct nvl_rates *rates);

/*
 * For each reporting device that has a sample_ns, give the ports that lack a rate the growth of
 * their byte counters over the growth of sample_ns. When any counter falls, the clock goes back, or
 * the source changes the epoch, the device starts a new epoch and has no such rate until its next
 * sample. A repeated sample keeps its rates.
 */
void nvl_rates_apply(struct nvl_rates *rates, struct nvl_snapshot *snap);

/* The same for just two samples of a device, if both report and lie in one epoch. */
void nvl_rates_between(const struct nvl_device *before, struct nvl_device *now);

#endif
