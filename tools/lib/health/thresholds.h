/* SPDX-License-Identifier: GPL-2.0 */
/* The limits that the rules apply, and where each default comes from. */
#ifndef NVL_HEALTH_THRESHOLDS_H
#define NVL_HEALTH_THRESHOLDS_H

#include "base/error.h"

/* X(name, default, largest value, help, origin). Counts are of growth within the window. */
#define NVL_THRESHOLDS(X)                                                                        \
	X(effective_ber, 1e-12, INFINITY, "fail above this bit error ratio after FEC",           \
	  "NVIDIA DCGM; Google's A4X check uses 1e-9")                                           \
	X(symbol_ber, 1e-25, INFINITY, "warn above this symbol error ratio",                     \
	  "Google's A4X check; DCGM fails above 0")                                              \
	X(recoveries_warn, 1, INFINITY, "warn from this many new link recoveries",               \
	  "NVIDIA DCGM, which fails there")                                                      \
	X(recoveries_fail, 60, INFINITY, "fail from this many new link recoveries", "ours")      \
	X(errors_warn, 1, INFINITY, "warn from this many new errors on a link",                  \
	  "NVIDIA DCGM, for CRC errors; it fails there for the others")                          \
	X(errors_fail_per_sec, 100, INFINITY, "fail from this rate of errors on a link",         \
	  "NVIDIA DCGM, for CRC errors")                                                         \
	X(downs_warn, 2, INFINITY, "warn if a working link went down this often",                \
	  "ours; NVIDIA's Xid catalogue tolerates one a day for one reason")                     \
	X(downs_fail, 4, INFINITY, "fail if a working link went down this often", "ours")        \
	X(slow_percent, 90, 100, "fail below this share of a link's full speed",                 \
	  "ours; NVIDIA and Oracle ask for full speed")                                          \
	X(link_lag_percent, 70, 100, "warn below this share of the neighbouring links' load",    \
	  "ours")                                                                                \
	X(gpu_lag_percent, 60, 100, "warn below this share of the next slowest GPU's load",      \
	  "ours")                                                                                \
	X(busy_percent, 2, 100, "look for lag only from this share of capacity", "ours")         \
	X(odd_clique_trays, 1, 8, "warn if at most this many trays stand apart in a clique",     \
	  "ours")                                                                                \
	X(incident_seconds, 60, 86400, "symptoms this close in time may share a cause", "ours")  \
	X(xid_hold_seconds, 3600, 3600, "an Xid that is not fatal counts this long", "ours")     \
	X(slowdown_hold_seconds, 300, 3600, "a slowdown counts this long after it ends", "ours") \
	X(accept_load_percent, 20, 100,                                                          \
	  "--accept: a link is under load from this share of capacity", "ours")                  \
	X(accept_time_percent, 80, 100,                                                          \
	  "--accept: links must be under load for this share of the window", "ours")             \
	X(accept_gap_seconds, 30, 3600, "--accept: data may be missing for this long in all",    \
	  "ours")

/* INFINITY ("off") turns a limit off. */
#define NVL_THRESHOLD_MEMBER(name, ...) double name;
struct nvl_thresholds {
	NVL_THRESHOLDS(NVL_THRESHOLD_MEMBER)
};

struct nvl_threshold_info {
	const char *name;
	size_t offset;
	double default_value;
	double max; /* INFINITY where it may be turned off */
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
