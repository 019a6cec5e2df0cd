/* SPDX-License-Identifier: GPL-2.0 */
/* Rates, errors and BER over time. */
#ifndef NVLTOP_PLOT_H
#define NVLTOP_PLOT_H

#include "draw.h"
#include "trend.h"

/* One column of a plot for each. Newest first; NaN is unknown. */
struct samples {
	const double *values;
	const s64 *age_ms; /* below zero for those that lie ahead in a replay */
	int count;
	int room; /* how many there are at most, which sets the width of a column */
};

/* The scale reaches @min_top at least, so that plots side by side can have the same one. */
void plot_traffic_up_to(struct area area, const char *name, const struct series *series,
			double capacity, double min_top);

/* TX upward and RX downward, on one scale that fits the data. @name may be "". */
static inline void plot_traffic(struct area area, const char *name, const struct series *series,
				double capacity)
{
	plot_traffic_up_to(area, name, series, capacity, 0);
}

static inline void plot_both(struct area area, const struct series *series, double capacity)
{
	plot_traffic(area, "", series, capacity);
}

/* Counts, with the sum and the peak of the visible ones. */
void plot_counts(struct area area, const char *name, struct samples samples);
/* On a logarithmic scale. */
void plot_ber(struct area area, struct samples samples);

#endif
