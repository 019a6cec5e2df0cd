// SPDX-License-Identifier: GPL-2.0
#include "result.h"

#include <string.h>

#include "model/figures.h"

#define MAX_NOTES 32

NVL_NAMES(accuracy_names, "absent", "exact", "bracketed", "estimated", "at-least", "unknown");
NVL_NAMES(activity_labels, "busy", "SM", "tensor", "memory bandwidth", "SM clock");

const char *const activity_keys[NR_ACTIVITIES] = {
	"busy_ratio", "sm_ratio", "tensor_ratio", "memory_bandwidth_ratio", "sm_clock_hertz",
};

void figures_init(struct figures *figures)
{
	*figures = (struct figures){ .imbalance = NAN,
				     .errors = NAN,
				     .adapter_errors = NAN,
				     .xids = NAN };
	for_each_path(path) {
		struct path_figures *of = &figures->paths[path];

		for_each_direction(dir)
			of->bytes[dir] = of->mean[dir] = of->p95[dir] = of->peak[dir] = NAN;
		of->capacity = of->measured_ms = NAN;
	}
	array_for_each(value, figures->activity, NR_ACTIVITIES)
		*value = NAN;
	array_for_each(share, figures->throttled, NR_THROTTLE_REASONS)
		*share = NAN;
}

void result_init(struct result *result)
{
	*result = (struct result){};
	result->exit_code = result->signal = result->task = NVL_UNKNOWN;
	result->start_ms = result->elapsed_ms = result->interval_ms = NVL_UNKNOWN;
	figures_init(&result->total);
}

struct gpu_result *result_add_gpu(struct result *result)
{
	struct gpu_result *gpu = array_add(result->gpus, result->nr_gpus);

	figures_init(&gpu->figures);
	gpu->versus_median = NAN;
	return gpu;
}

void result_free(struct result *result)
{
	free(result->gpus);
	free(result->notes);
	result_init(result);
}

void result_note(struct result *result, const char *fmt, ...)
{
	struct nvl_sentence note;
	va_list args;

	va_start(args, fmt);
	nvl_text_vformat(note.text, sizeof(note.text), fmt, args);
	va_end(args);
	if (result->nr_notes < MAX_NOTES &&
	    !array_find(old, result->notes, result->nr_notes, !strcmp(old->text, note.text)))
		*array_add(result->notes, result->nr_notes) = note;
}

static void sum_path(struct result *result, enum nvl_path path)
{
	struct path_figures *sum = &result->total.paths[path];

	if (result->hosts_missing || !result->nr_gpus)
		sum->accuracy = ACCURACY_UNKNOWN;
	for_each_gpu(gpu, result) {
		const struct path_figures *part = &gpu->figures.paths[path];

		sum->accuracy = max(sum->accuracy, part->accuracy);
		sum->shared |= part->shared;
		sum->measured_ms = fmax(sum->measured_ms, part->measured_ms);
		add_known(&sum->capacity, part->capacity);
	}
	for_each_gpu(gpu, result) {
		const struct path_figures *part = &gpu->figures.paths[path];
		/* What a GPU did while it was not seen must not be filled in with its mean. */
		double seen = path_complete(part) ? 1 : part->measured_ms / sum->measured_ms;

		for_each_direction(dir) {
			add_known(&sum->bytes[dir], part->bytes[dir]);
			add_known(&sum->mean[dir], part->mean[dir] * seen);
			if (result->nr_gpus == 1) {
				sum->p95[dir] = part->p95[dir];
				sum->peak[dir] = part->peak[dir];
			}
		}
		/* The capacity of only some GPUs would make the share too high. */
		if (!isnan(part->bytes[TX]) && isnan(part->capacity))
			sum->capacity = NAN;
	}
	if (sum->accuracy == ACCURACY_UNKNOWN && !isnan(sum->bytes[TX]))
		sum->accuracy = ACCURACY_AT_LEAST;
}

static void sum_errors(struct result *result)
{
	struct figures *total = &result->total;

	total->errors_at_least = result->hosts_missing;
	for_each_gpu(gpu, result) {
		const struct figures *part = &gpu->figures;

		add_known(&total->errors, part->errors);
		add_known(&total->adapter_errors, part->adapter_errors);
		add_known(&total->xids, part->xids);
		total->errors_at_least |=
			part->errors_at_least ||
			(isnan(part->errors) &&
			 part->paths[NVL_PATH_NVLINK].accuracy != ACCURACY_ABSENT);
		nvl_for_each_counter(info)
			if (nvl_counter_known(&part->error_counters, info->id))
				nvl_counter_set(&total->error_counters, info->id,
						total->error_counters.values[info->id] +
							part->error_counters.values[info->id]);
	}
}

/* Of the GPUs for which the member at the same place as @member of the total is known. */
static void average(struct result *result, double *member)
{
	size_t offset = (char *)member - (char *)&result->total, count = 0;

	for_each_gpu(gpu, result) {
		double value = *(double *)((char *)&gpu->figures + offset);

		add_known(member, value);
		count += !isnan(value);
	}
	*member = ratio_of(*member, count);
}

/* Experts differ in what they receive, and a straggler in both directions: the larger counts. */
static void find_imbalance(struct result *result, enum direction dir)
{
	double *means = NULL;
	struct nvl_spread spread;
	size_t count = 0;

	for_each_gpu(gpu, result) {
		const struct path_figures *nvlink = &gpu->figures.paths[NVL_PATH_NVLINK];

		if (path_complete(nvlink) && !isnan(nvlink->mean[dir]))
			*array_add(means, count) = nvlink->mean[dir];
	}
	spread = nvl_spread_of(means, count);
	free(means);
	if (count < 2)
		return;
	result->total.imbalance =
		fmax(result->total.imbalance, fdim(ratio_of(spread.max, spread.mean), 1));
	for_each_gpu(gpu, result) {
		const struct path_figures *nvlink = &gpu->figures.paths[NVL_PATH_NVLINK];
		double difference = ratio_of(nvlink->mean[dir], spread.median) - 1;

		if (path_complete(nvlink) && !isnan(difference) &&
		    !(fabs(gpu->versus_median) >= fabs(difference)))
			gpu->versus_median = difference;
	}
}

static int compare_gpus(const void *left, const void *right)
{
	const struct gpu_result *a = left, *b = right;

	return strverscmp(a->node, b->node)		?:
		       strverscmp(a->device, b->device) ?:
							  strcmp(a->uuid, b->uuid);
}

void result_sum(struct result *result)
{
	array_sort(result->gpus, result->nr_gpus, compare_gpus);
	figures_init(&result->total);
	for_each_path(path)
		sum_path(result, path);
	sum_errors(result);
	array_for_each(value, result->total.activity, NR_ACTIVITIES)
		average(result, value);
	array_for_each(share, result->total.throttled, NR_THROTTLE_REASONS)
		average(result, share);
	for_each_gpu(gpu, result)
		gpu->versus_median = NAN;
	for_each_direction(dir)
		find_imbalance(result, dir);
}

struct nvl_long_text result_gpu_name(const struct result *result, const struct gpu_result *gpu)
{
	if (!strcmp(result->gpus[0].node, result->gpus[result->nr_gpus - 1].node))
		return nvl_textf("%s", gpu->device);
	return nvl_textf("%s/%s", gpu->node, gpu->device);
}

size_t result_count_hosts(const struct result *result)
{
	size_t count = 0;

	for_each_gpu(gpu, result)
		count += gpu == result->gpus || strcmp(gpu->node, gpu[-1].node) != 0;
	return count;
}

double figures_nvlink_share(const struct figures *figures)
{
	const struct path_figures *nvlink = &figures->paths[NVL_PATH_NVLINK];
	const struct path_figures *network = &figures->paths[NVL_PATH_NETWORK];

	if (!path_complete(nvlink) || !path_complete(network))
		return NAN;
	return ratio_of(nvlink->bytes[TX], nvlink->bytes[TX] + network->bytes[TX]);
}
