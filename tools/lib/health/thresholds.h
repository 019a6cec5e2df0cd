/* SPDX-License-Identifier: GPL-2.0 */
/* The limits that the rules apply, and where each default comes from. */
#ifndef NVL_HEALTH_THRESHOLDS_H
#define NVL_HEALTH_THRESHOLDS_H

#include "base/error.h"

/* Counts are of growth within the window. INFINITY ("off") turns a limit off. */
struct nvl_thresholds {
	double effective_ber;
	double symbol_ber;
	double recoveries_warn;
	double recoveries_fail;
	double errors_warn;
	double errors_fail_per_sec;
	double downs_warn;
	double downs_fail;
	double slow_percent;
	double link_lag_percent;
	double gpu_lag_percent;
	double busy_percent;
	double incident_seconds;
	double xid_hold_seconds;
};

struct nvl_threshold_info {
	const char *name;
	size_t offset;
	double standard; /* the default */
	double most; /* INFINITY where it may be turned off */
	const char *help;
	const char *origin;
};

extern const struct nvl_threshold_info nvl_threshold_table[];
extern const size_t nvl_nr_thresholds;

void nvl_thresholds_init(struct nvl_thresholds *limits);
double nvl_threshold_get(const struct nvl_thresholds *limits,
			 const struct nvl_threshold_info *info);
/* Returns 0 or -EINVAL. */
int nvl_threshold_set(struct nvl_thresholds *limits, const char *name, const char *value,
		      struct nvl_error *err);

#endif
