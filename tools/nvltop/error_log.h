/* SPDX-License-Identifier: GPL-2.0 */
/* A link's errors and BER, sample by sample. Only changes are kept: most links have none. */
#ifndef NVLTOP_ERROR_LOG_H
#define NVLTOP_ERROR_LOG_H

#include "scene.h"

/* NaN is unknown. */
struct error_point {
	u32 sample; /* the first that had these values */
	float errors; /* since the sample before */
	float ber;
};

/* Zeroed means empty. */
struct error_log {
	struct error_point latest; /* here, so that a healthy link needs no memory of its own */
	u32 errors_from; /* the first sample whose errors were known; 0 until there is one */
	struct error_point *earlier; /* oldest first */
	u32 nr_earlier;

	/* As last read, to tell what is new. */
	u32 epoch;
	u64 counted; /* which counters are in the total */
	double total;
	double growth; /* within the window, or NaN */
};

/* Add @link as of @sample, which counts from 1. Without a port, that is a gap. */
void error_log_add(struct error_log *log, u32 sample, struct part link, s64 elapsed_ms);
/* Forget what came before @sample. */
void error_log_trim(struct error_log *log, u32 sample);
struct error_point error_log_at(const struct error_log *log, u32 sample);
void error_log_clear(struct error_log *log);

#endif
