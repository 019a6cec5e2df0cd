// SPDX-License-Identifier: GPL-2.0
#include "histogram.h"

#include <math.h>

/* Bin 0 holds what is below FIRST_RATE. Each later one is 2% wide, which reaches past 1 PB/s. */
#define FIRST_RATE 1000.0
#define BIN_RATIO 1.02
#define NR_BINS 1400

static size_t bin_of(double rate)
{
	if (rate < FIRST_RATE)
		return 0;
	return fmin(1 + log(rate / FIRST_RATE) / log(BIN_RATIO), NR_BINS - 1);
}

static double middle_of(size_t bin)
{
	return bin ? FIRST_RATE * pow(BIN_RATIO, bin - 0.5) : 0;
}

void histogram_add(struct histogram *histogram, double bytes_per_sec, s64 ms)
{
	if (isnan(bytes_per_sec) || ms <= 0)
		return;
	if (!histogram->bins_ms) {
		histogram->bins_ms = xzalloc(NR_BINS * sizeof(*histogram->bins_ms));
		histogram->lowest = bytes_per_sec;
	}
	histogram->bins_ms[bin_of(bytes_per_sec)] += ms;
	histogram->total_ms += ms;
	histogram->lowest = fmin(histogram->lowest, bytes_per_sec);
	histogram->highest = fmax(histogram->highest, bytes_per_sec);
}

double histogram_quantile(const struct histogram *histogram, double share)
{
	u64 below_ms = 0;
	size_t bin;

	if (!histogram->total_ms)
		return NAN;
	for (bin = 0; bin < NR_BINS - 1; bin++) {
		below_ms += histogram->bins_ms[bin];
		if ((double)below_ms >= share * (double)histogram->total_ms)
			break;
	}
	return fmin(fmax(middle_of(bin), histogram->lowest), histogram->highest);
}

double histogram_peak(const struct histogram *histogram)
{
	return histogram->total_ms ? histogram->highest : NAN;
}

void histogram_clear(struct histogram *histogram)
{
	free(histogram->bins_ms);
	*histogram = (struct histogram){};
}
