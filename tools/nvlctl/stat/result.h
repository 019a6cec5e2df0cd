/* SPDX-License-Identifier: GPL-2.0 */
/* What was measured of one run. Every output reads only this. An unknown number is NaN. */
#ifndef NVLCTL_STAT_RESULT_H
#define NVLCTL_STAT_RESULT_H

#include "model/traffic.h"

enum direction {
	TX,
	RX,
	NR_DIRECTIONS,
};

#define for_each_direction(dir) for (enum direction dir = 0; dir < NR_DIRECTIONS; dir++)
#define for_each_path(path) for (enum nvl_path path = 0; path < NVL_NR_PATHS; path++)

/* How far a count of bytes can be trusted. A sum is as good as the last of its parts in this list. */
enum accuracy {
	ACCURACY_ABSENT, /* the GPU has no such path */
	ACCURACY_EXACT,
	ACCURACY_BRACKETED, /* from a sample before the run to one after it */
	ACCURACY_ESTIMATED, /* summed from rates */
	ACCURACY_AT_LEAST,
	ACCURACY_UNKNOWN,
};

extern const struct nvl_names accuracy_names;

/* Rates are in bytes per second. */
struct path_figures {
	enum accuracy accuracy;
	bool shared; /* it holds an even share of an adapter that serves several GPUs */
	double bytes[NR_DIRECTIONS];
	double mean[NR_DIRECTIONS];
	double p95[NR_DIRECTIONS];
	double peak[NR_DIRECTIONS];
	double capacity; /* one direction */
	double measured_ms; /* the time that the bytes and the mean cover */
};

enum activity {
	ACTIVITY_BUSY,
	ACTIVITY_SM,
	ACTIVITY_TENSOR,
	ACTIVITY_MEMORY,
	ACTIVITY_CLOCK, /* in hertz; the others are ratios */
	NR_ACTIVITIES,
};

extern const struct nvl_names activity_labels;
extern const char *const activity_keys[NR_ACTIVITIES]; /* in JSON */

#define NR_THROTTLE_REASONS (NVL_THROTTLE_OTHER + 1)

/* Of one GPU, or of all. */
struct figures {
	struct path_figures paths[NVL_NR_PATHS];
	/* How far the busiest part is above the mean: of a GPU's NVLinks, or of all the GPUs. */
	double imbalance;
	double errors; /* the sum of error_counters */
	bool errors_at_least;
	struct nvl_counters error_counters; /* those of NVLinks and C2C links that grew */
	double adapter_errors;
	double xids;
	double activity[NR_ACTIVITIES];
	double throttled[NR_THROTTLE_REASONS]; /* shares of the time */
};

struct gpu_result {
	char node[NVL_TEXT_SIZE];
	char device[NVL_TEXT_SIZE];
	char uuid[NVL_TEXT_SIZE];
	char model[NVL_TEXT_SIZE];
	struct figures figures;
	double versus_median; /* of NVLink's mean: -0.5 is half the median GPU's */
};

struct result {
	bool simulated;
	char command[NVL_SENTENCE_SIZE]; /* "" for a recording */
	s64 exit_code; /* at most one of these two is known */
	s64 signal;
	s64 task; /* its rank, if the command was one of several tasks */
	s64 start_ms;
	s64 elapsed_ms;
	s64 interval_ms; /* between the samples that p95 and peak are taken from */
	s64 hosts_missing; /* that never listed their GPUs */
	struct figures total;
	struct gpu_result *gpus;
	size_t nr_gpus;
	struct nvl_sentence *notes;
	size_t nr_notes;
};

#define for_each_gpu(gpu, result) array_for_each(gpu, (result)->gpus, (result)->nr_gpus)

/* These begin with everything unknown. */
void figures_init(struct figures *figures);
void result_init(struct result *result);
struct gpu_result *result_add_gpu(struct result *result);
void result_free(struct result *result);

/* A note that is there already is not added again. */
void result_note(struct result *result, const char *fmt, ...) __printf(2, 3);

/* Sort the GPUs, and work out the total from them. Its p95 and peak are known for one GPU only. */
void result_sum(struct result *result);

/* "gpu3", or "tray14/gpu3" if the run has several hosts. */
struct nvl_long_text result_gpu_name(const struct result *result, const struct gpu_result *gpu);
size_t result_count_hosts(const struct result *result);

/* NVLink's part of the bytes that were sent over NVLink or the network. */
double figures_nvlink_share(const struct figures *figures);

/* Whether the bytes cover the whole run. */
static inline bool path_complete(const struct path_figures *path)
{
	return path->accuracy != ACCURACY_ABSENT && path->accuracy < ACCURACY_AT_LEAST;
}

static inline double busier(const double values[NR_DIRECTIONS])
{
	return fmax(values[TX], values[RX]);
}

/* NaN, not infinity, where @whole is 0. */
static inline double ratio_of(double part, double whole)
{
	return whole > 0 ? part / whole : NAN;
}

/* A sum in which an unknown term counts for nothing. */
static inline void add_known(double *sum, double term)
{
	if (!isnan(term))
		*sum = isnan(*sum) ? term : *sum + term;
}

#endif
