// SPDX-License-Identifier: GPL-2.0
#include "changes.h"

#include <string.h>

#include "words.h"

#define NOTABLE_WEIGHT 0.05
#define MAX_LEADING 6
#define MAX_LEADING_GPUS 3
/* A GPU's traffic below this share of its busiest path, or below this rate, is noise. */
#define MINOR_SHARE 0.1
#define MINOR_RATE 1e8
/* p95 and peak lead only if they moved much more than the mean. */
#define BESIDE_MEAN 0.7
#define MINOR_MS 1000.0

struct finder {
	struct changes *changes;
	int topic;
	double divisor[2]; /* of each run's bytes and rates */
	double minor_rate;
};

/* @scale: a difference counts in full only against a value at least this large. */
static struct change *add(struct finder *finder, const char *figure, const char *label,
			  enum unit unit, double before, double after, double scale)
{
	struct change *change = array_add(finder->changes->list, finder->changes->count);

	nvl_text_set(change->figure, figure);
	nvl_text_set(change->label, label);
	change->unit = unit;
	change->before = before;
	change->after = after;
	change->topic = finder->topic;
	change->weight = fabs(after - before) / fmax(fmax(before, after), scale);
	if (isnan(change->weight))
		change->weight = 0;
	/* Still the caller's to write to. */
	finder->changes->count -= isnan(before) && isnan(after);
	return change;
}

static void set_inexact(struct change *change, bool inexact)
{
	change->inexact = inexact;
	if (inexact)
		change->weight = 0;
}

static void add_direction(struct finder *finder, enum nvl_path path, enum direction dir)
{
	const struct path_figures *a = &finder->changes->before->total.paths[path];
	const struct path_figures *b = &finder->changes->after->total.paths[path];
	const char *way = dir == TX ? "tx" : "rx";
	const struct {
		const char *name;
		const double *before, *after;
	} rows[] = {
		{ "bytes", a->bytes, b->bytes },
		{ "mean", a->mean, b->mean },
		{ "p95", a->p95, b->p95 },
		{ "peak", a->peak, b->peak },
	};

	array_for_each(row, rows, ARRAY_SIZE(rows)) {
		bool bytes = row == rows;
		char key[64], label[64];
		struct change *change;

		nvl_text_setf(key, "%s.%s%s%s_bytes%s", nvl_name(&nvl_paths, path),
			      bytes ? "" : row->name, bytes ? "" : "_", way,
			      bytes ? "" : "_per_sec");
		nvl_text_setf(label, "%s %s %s", nvl_name(&nvl_path_labels, path),
			      direction_labels[dir], row->name);
		change = add(finder, key, label, bytes ? UNIT_BYTES : UNIT_RATE,
			     row->before[dir] / finder->divisor[0],
			     row->after[dir] / finder->divisor[1], finder->minor_rate);
		set_inexact(change,
			    a->accuracy == ACCURACY_AT_LEAST || b->accuracy == ACCURACY_AT_LEAST);
		/* The mean speaks for its path. Bytes follow from it and from the elapsed time. */
		if (row->before != a->mean)
			change->weight *= bytes ? 0 : BESIDE_MEAN;
	}
}

static void add_path(struct finder *finder, enum nvl_path path)
{
	const struct path_figures *a = &finder->changes->before->total.paths[path];
	const struct path_figures *b = &finder->changes->after->total.paths[path];
	const char *key = nvl_name(&nvl_paths, path), *label = nvl_name(&nvl_path_labels, path);

	finder->topic++;
	for_each_direction(dir)
		add_direction(finder, path, dir);
	add(finder, nvl_textf("%s.peak_capacity_ratio", key).text,
	    nvl_textf("%s peak of capacity", label).text, UNIT_RATIO,
	    ratio_of(busier(a->peak), a->capacity), ratio_of(busier(b->peak), b->capacity), 1)
		->weight = 0;
}

static void add_own_topic(struct finder *finder, const char *figure, const char *label,
			  enum unit unit, double before, double after)
{
	finder->topic++;
	add(finder, figure, label, unit, before, after, unit == UNIT_MS ? MINOR_MS : 1);
}

/* One such GPU holds up all the others, which a mean over them would hide. */
static double count_slowed_gpus(const struct result *result)
{
	double count = NAN;

	for_each_gpu(gpu, result) {
		double slowed = NAN;

		for (size_t i = 0; i < NR_THROTTLE_REASONS; i++)
			if (NVL_THROTTLE_SLOWDOWNS >> i & 1)
				slowed = fmax(slowed, ceil(gpu->figures.throttled[i]));
		add_known(&count, slowed);
	}
	return count;
}

static void add_health(struct finder *finder, const struct figures *a, const struct figures *b)
{
	struct change *errors;

	finder->topic++;
	errors = add(finder, "errors", "link errors", UNIT_COUNT, a->errors, b->errors, 1);
	/* A lower bound that is above the other run's count is a real change. */
	set_inexact(errors, b->errors > a->errors ? a->errors_at_least : b->errors_at_least);
	add_own_topic(finder, "adapter_errors", "adapter errors", UNIT_COUNT, a->adapter_errors,
		      b->adapter_errors);
	add_own_topic(finder, "xids", "Xids", UNIT_COUNT, a->xids, b->xids);
	finder->topic++;
	for (size_t i = 0; i < NR_ACTIVITIES; i++)
		add(finder, activity_keys[i], nvl_name(&activity_labels, i),
		    i == ACTIVITY_CLOCK ? UNIT_HERTZ : UNIT_RATIO, a->activity[i], b->activity[i],
		    1);
	add_own_topic(finder, "slowed_gpus", "GPUs in a slowdown", UNIT_COUNT,
		      count_slowed_gpus(finder->changes->before),
		      count_slowed_gpus(finder->changes->after));
	for (size_t i = NVL_THROTTLE_IDLE + 1; i < NR_THROTTLE_REASONS; i++) {
		const char *reason = nvl_name(&nvl_throttle_reasons, i);

		if (a->throttled[i] > 0 || b->throttled[i] > 0)
			add(finder, nvl_textf("throttled_ratios.%s", reason).text,
			    nvl_textf("GPU time in %s", reason).text, UNIT_RATIO, a->throttled[i],
			    b->throttled[i], 1);
	}
}

static bool same_gpus(const struct result *a, const struct result *b)
{
	if (a->nr_gpus != b->nr_gpus)
		return false;
	for (size_t i = 0; i < a->nr_gpus; i++)
		if (strcmp(a->gpus[i].node, b->gpus[i].node) != 0 ||
		    strcmp(a->gpus[i].device, b->gpus[i].device) != 0)
			return false;
	return true;
}

/* By the difference from the median, so that a change of the whole run is not told of each GPU. */
static void add_gpus(struct finder *finder)
{
	const struct changes *changes = finder->changes;

	for_each_gpu(gpu, changes->after) {
		const struct gpu_result *old = &changes->before->gpus[gpu - changes->after->gpus];
		const struct path_figures *a = &old->figures.paths[NVL_PATH_NVLINK];
		const struct path_figures *b = &gpu->figures.paths[NVL_PATH_NVLINK];
		double before = 1 + old->versus_median, after = 1 + gpu->versus_median;
		double weight = fabs(after - before) / fmax(before, after);
		struct change *change;

		if (!(weight >= 2 * NOTABLE_WEIGHT))
			continue;
		finder->topic++;
		change = add(finder, "nvlink.mean_bytes_per_sec", "NVLink mean", UNIT_RATE,
			     busier(a->mean), busier(b->mean),
			     finder->minor_rate / finder->changes->after->nr_gpus);
		change->gpu = gpu;
		change->weight = fmin(change->weight, weight);
	}
}

static int heaviest_first(const void *left, const void *right)
{
	const struct change *a = *(const struct change *const *)left;
	const struct change *b = *(const struct change *const *)right;

	return compare(b->weight, a->weight) ?: compare(a, b);
}

static void find_leading(struct changes *changes)
{
	const struct change **notable = NULL;
	size_t count = 0, nr_gpus = 0;

	array_for_each(change, changes->list, changes->count)
		if (change->weight >= NOTABLE_WEIGHT)
			*array_add(notable, count) = change;
	array_sort(notable, count, heaviest_first);
	for (size_t i = 0; i < count && changes->nr_leading < MAX_LEADING; i++)
		if (!array_find(old, changes->leading, changes->nr_leading,
				(*old)->topic == notable[i]->topic) &&
		    (!notable[i]->gpu || nr_gpus++ < MAX_LEADING_GPUS))
			*array_add(changes->leading, changes->nr_leading) = notable[i];
	free(notable);
}

static double elapsed_of(const struct result *result)
{
	return result->elapsed_ms == NVL_UNKNOWN ? NAN : (double)result->elapsed_ms;
}

void changes_find(struct changes *changes, const struct result *before, const struct result *after)
{
	const struct figures *a = &before->total, *b = &after->total;
	struct finder finder = { changes, .divisor = { 1, 1 } };

	*changes = (struct changes){
		.before = before,
		.after = after,
		.per_gpu = before->nr_gpus != after->nr_gpus && before->nr_gpus && after->nr_gpus,
		.same_gpus = same_gpus(before, after),
	};
	if (changes->per_gpu) {
		finder.divisor[0] = before->nr_gpus;
		finder.divisor[1] = after->nr_gpus;
	}
	finder.minor_rate = MINOR_RATE * after->nr_gpus / finder.divisor[1];
	for_each_path(path)
		finder.minor_rate =
			fmax(finder.minor_rate,
			     MINOR_SHARE * fmax(busier(a->paths[path].mean) / finder.divisor[0],
						busier(b->paths[path].mean) / finder.divisor[1]));

	add_own_topic(&finder, "elapsed_ms", "elapsed time", UNIT_MS, elapsed_of(before),
		      elapsed_of(after));
	for_each_path(path)
		add_path(&finder, path);
	add_own_topic(&finder, "nvlink_sent_ratio", "sent by NVLink, not network", UNIT_RATIO,
		      figures_nvlink_share(a), figures_nvlink_share(b));
	add_own_topic(&finder, "imbalance_ratio", "imbalance of the GPUs", UNIT_RATIO, a->imbalance,
		      b->imbalance);
	add_health(&finder, a, b);
	if (changes->same_gpus)
		add_gpus(&finder);
	find_leading(changes);
}

void changes_free(struct changes *changes)
{
	free(changes->list);
	free(changes->leading);
}
