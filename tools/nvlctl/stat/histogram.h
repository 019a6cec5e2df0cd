/* SPDX-License-Identifier: GPL-2.0 */
/* The distribution of a rate over time, in a fixed amount of memory. */
#ifndef NVLCTL_STAT_HISTOGRAM_H
#define NVLCTL_STAT_HISTOGRAM_H

#include "base/util.h"

/* Zeroed means empty. */
struct histogram {
	u64 *bins_ms; /* how long the rate was in each bin */
	u64 total_ms;
	double lowest;
	double highest;
};

/* An unknown rate is left out. */
void histogram_add(struct histogram *histogram, double bytes_per_sec, s64 ms);
/* The rate that was not exceeded for @share of the time, to within 1% or 1 kB/s. NaN if empty. */
double histogram_quantile(const struct histogram *histogram, double share);
double histogram_peak(const struct histogram *histogram); /* NaN if empty */
void histogram_clear(struct histogram *histogram);

#endif
