// SPDX-License-Identifier: GPL-2.0
#include "report.h"

#include <string.h>

#include "base/clock.h"
#include "words.h"

#define NAME_WIDTH 12
#define COMMAND_WIDTH 200
#define BALANCED_WITHIN 0.05
/* The readings around a run may add this much to it before the report says so. */
#define EXTRA_SHARE 0.1
#define EXTRA_MS 100

static const char *mark_of(const struct path_figures *path, bool of_one_gpu)
{
	if (isnan(path->bytes[TX]))
		return "";
	if (path->accuracy == ACCURACY_AT_LEAST)
		return ">";
	return path->accuracy != ACCURACY_EXACT || (path->shared && of_one_gpu) ? "~" : "";
}

static struct nvl_long_text bytes_cell(const struct path_figures *path, enum direction dir,
				       bool of_one_gpu)
{
	if (path->accuracy == ACCURACY_ABSENT)
		return nvl_textf("none");
	return nvl_textf("%s%s", mark_of(path, of_one_gpu), nvl_bytes_text(path->bytes[dir]).text);
}

static struct nvl_long_text gigabytes_cell(double bytes_per_sec)
{
	double rate = bytes_per_sec / 1e9;

	if (isnan(rate))
		return nvl_textf("-");
	if (rate > 0 && rate < 0.005)
		return nvl_textf("<0.01");
	return nvl_textf("%.*f", !rate || rate >= 99.95 ? 0 : rate >= 9.995 ? 1 : 2, rate);
}

/* A name that does not fit its column gives the host a line of its own. */
static void print_name(FILE *out, const struct result *result, const struct gpu_result *gpu)
{
	struct nvl_long_text name = result_gpu_name(result, gpu);

	if (strlen(name.text) > NAME_WIDTH) {
		if (gpu == result->gpus || strcmp(gpu->node, gpu[-1].node) != 0)
			print_wrapped(out, "%s", gpu->node);
		name = nvl_textf("  %s", gpu->device);
	}
	fprintf(out, "%-*s", NAME_WIDTH, name.text);
}

static void print_nvlink_rows(FILE *out, const struct result *result)
{
	fprintf(out, "\n%-*s %17s %20s %8s %7s\n", NAME_WIDTH, "NVLink", "bytes",
		"GB/s of TX or RX", "peak of", "versus");
	fprintf(out, "%-*s %8s %8s %6s %6s %6s %8s %7s %7s\n", NAME_WIDTH, "", "TX", "RX", "mean",
		"p95", "peak", "capacity", "median", "errors");
	for_each_gpu(gpu, result) {
		const struct figures *figures = &gpu->figures;
		const struct path_figures *path = &figures->paths[NVL_PATH_NVLINK];

		print_name(out, result, gpu);
		fprintf(out, " %8s %8s %6s %6s %6s %8s %7s %7s\n", bytes_cell(path, TX, true).text,
			bytes_cell(path, RX, true).text, gigabytes_cell(busier(path->mean)).text,
			gigabytes_cell(busier(path->p95)).text,
			gigabytes_cell(busier(path->peak)).text,
			percent_text(ratio_of(busier(path->peak), path->capacity)).text,
			change_text(gpu->versus_median).text,
			nvl_textf("%s%s",
				  figures->errors_at_least && !isnan(figures->errors) ? ">=" : "",
				  count_text(figures->errors).text)
				.text);
	}
}

static bool has_other_figures(const struct figures *figures)
{
	for_each_path(path)
		if (path != NVL_PATH_NVLINK && !isnan(figures->paths[path].bytes[TX]))
			return true;
	return !isnan(figures->activity[ACTIVITY_BUSY]);
}

static void print_other_rows(FILE *out, const struct result *result)
{
	fprintf(out, "\n%-*s %18s %18s %18s %10s\n", NAME_WIDTH, "Other paths", "C2C bytes",
		"network bytes", "PCIe bytes", "activity");
	fprintf(out, "%-*s", NAME_WIDTH, "");
	for (enum nvl_path path = NVL_PATH_C2C; path < NVL_NR_PATHS; path++)
		fprintf(out, " %9s %8s", direction_labels[TX], direction_labels[RX]);
	fprintf(out, " %4s %5s\n", "busy", "MHz");
	for_each_gpu(gpu, result) {
		const struct figures *figures = &gpu->figures;

		print_name(out, result, gpu);
		for (enum nvl_path path = NVL_PATH_C2C; path < NVL_NR_PATHS; path++)
			fprintf(out, " %9s %8s", bytes_cell(&figures->paths[path], TX, true).text,
				bytes_cell(&figures->paths[path], RX, true).text);
		fprintf(out, " %4s %5s\n", percent_text(figures->activity[ACTIVITY_BUSY]).text,
			count_text(round(figures->activity[ACTIVITY_CLOCK] / 1e6)).text);
	}
}

static void print_total_rows(FILE *out, const struct result *result)
{
	fprintf(out, "\n%-60s%16s\n", result->simulated ? SIMULATED_LABEL : "", "of capacity");
	fprintf(out, "%-*s %9s %12s %12s %12s %7s %7s\n", NAME_WIDTH, "All GPUs", "bytes", "mean",
		"p95", "peak", "mean", "peak");
	for_each_path(path) {
		const struct path_figures *of = &result->total.paths[path];

		if (isnan(of->bytes[TX])) {
			fprintf(out, "%-*s %9s\n", NAME_WIDTH, nvl_name(&nvl_path_labels, path),
				of->accuracy == ACCURACY_ABSENT ? "none" : "unknown");
			continue;
		}
		for_each_direction(dir)
			fprintf(out, "%-*s %s %9s %12s %12s %12s %7s %7s\n", NAME_WIDTH - 3,
				dir == TX ? nvl_name(&nvl_path_labels, path) : "",
				direction_labels[dir], bytes_cell(of, dir, false).text,
				nvl_rate_text(of->mean[dir]).text, nvl_rate_text(of->p95[dir]).text,
				nvl_rate_text(of->peak[dir]).text,
				percent_text(ratio_of(of->mean[dir], of->capacity)).text,
				percent_text(ratio_of(of->peak[dir], of->capacity)).text);
	}
	fputc('\n', out);
}

static void print_peak(FILE *out, const struct result *result)
{
	const struct path_figures *total = &result->total.paths[NVL_PATH_NVLINK];
	double peak = ratio_of(busier(total->peak), total->capacity), best = NAN;
	double mean = ratio_of(busier(total->mean), total->capacity);
	const struct gpu_result *busiest = NULL;
	char text[NVL_SENTENCE_SIZE];

	if (isnan(mean))
		return;
	nvl_text_setf(text, "NVLink averaged %s of its capacity of %s each way",
		      percent_text(mean).text, nvl_rate_text(total->capacity).text);
	if (!isnan(peak))
		nvl_text_join(text, ", ", "and peaked at %s", percent_text(peak).text);
	for_each_gpu(gpu, result) {
		const struct path_figures *path = &gpu->figures.paths[NVL_PATH_NVLINK];
		double share = ratio_of(busier(path->peak), path->capacity);

		if (share > 0 && !(best >= share)) {
			best = share;
			busiest = gpu;
		}
	}
	if (busiest && result->nr_gpus > 1)
		nvl_text_join(text, ". ", "The highest peak of one GPU was %s, on %s",
			      percent_text(best).text, result_gpu_name(result, busiest).text);
	print_wrapped(out, "Peak: %s.", text);
}

static void print_balance(FILE *out, const struct result *result)
{
	const struct gpu_result *lowest = NULL, *highest = NULL, *uneven = NULL;
	char text[NVL_SENTENCE_SIZE] = "";

	for_each_gpu(gpu, result) {
		if (gpu->versus_median < (lowest ? lowest->versus_median : -BALANCED_WITHIN))
			lowest = gpu;
		if (gpu->versus_median > (highest ? highest->versus_median : BALANCED_WITHIN))
			highest = gpu;
		if (gpu->figures.imbalance >
		    (uneven ? uneven->figures.imbalance : 5 * BALANCED_WITHIN))
			uneven = gpu;
	}
	if (!isnan(result->total.imbalance))
		nvl_text_setf(text, "on NVLink, the busiest GPU was %s above the mean",
			      percent_text(result->total.imbalance).text);
	if (highest)
		nvl_text_join(text, "; ", "%s was %s above the median",
			      result_gpu_name(result, highest).text,
			      percent_text(highest->versus_median).text);
	if (lowest)
		nvl_text_join(text, "; ", "%s was %s below the median",
			      result_gpu_name(result, lowest).text,
			      percent_text(-lowest->versus_median).text);
	if (uneven)
		nvl_text_join(text, "; ", "one link of %s was %s above the mean of its links",
			      result_gpu_name(result, uneven).text,
			      percent_text(uneven->figures.imbalance).text);
	if (text[0])
		print_wrapped(out, "Imbalance: %s.", text);
}

static void print_split(FILE *out, const struct figures *total)
{
	double share = figures_nvlink_share(total);
	char text[NVL_SENTENCE_SIZE] = "";

	if (isnan(total->paths[NVL_PATH_NETWORK].bytes[TX]))
		return;
	if (!isnan(share))
		nvl_text_setf(
			text,
			"%s of what was sent to other GPUs or hosts took NVLink, and %s the network. ",
			percent_text(share).text, percent_text(1 - share).text);
	else
		nvl_text_set(text, "see the rows above. ");
	print_wrapped(out, "Split: %sNetwork bytes also cross PCIe or C2C, so do not add the rows.",
		      text);
}

static void print_errors(FILE *out, const struct figures *total)
{
	char text[NVL_SENTENCE_SIZE] = "";

	nvl_for_each_counter(info)
		if (nvl_counter_known(&total->error_counters, info->id))
			nvl_text_join(text, ", ", "%s +%llu", info->name,
				      total->error_counters.values[info->id]);
	if (!text[0])
		nvl_text_set(text, isnan(total->errors)	  ? "unknown for the links" :
				   total->errors_at_least ? "none seen on the links" :
							    "none on the links");
	if (!isnan(total->errors) && total->errors_at_least)
		nvl_text_join(text, ", ", "%s", "but part of the run was not counted");
	if (total->adapter_errors > 0)
		nvl_text_join(text, "; ", "%s on network adapters",
			      count_text(total->adapter_errors).text);
	if (total->xids > 0)
		nvl_text_join(text, "; ", "%s Xid%s", count_text(total->xids).text,
			      total->xids > 1 ? "s" : "");
	print_wrapped(out, "Errors: %s.", text);
}

static void print_activity(FILE *out, const struct figures *total)
{
	char text[NVL_SENTENCE_SIZE] = "";

	for (size_t i = 0; i < NR_ACTIVITIES; i++)
		if (!isnan(total->activity[i]))
			nvl_text_join(text, ", ", "%s %s", nvl_name(&activity_labels, i),
				      i == ACTIVITY_CLOCK ? clock_text(total->activity[i]).text :
							    percent_text(total->activity[i]).text);
	print_wrapped(out, "Activity: %s.", text[0] ? text : "unknown");
}

static void print_throttling(FILE *out, const struct result *result)
{
	char text[NVL_SENTENCE_SIZE] = "";

	for (size_t i = NVL_THROTTLE_IDLE + 1; i < NR_THROTTLE_REASONS; i++) {
		const struct gpu_result *worst = NULL;
		size_t count = 0;

		for_each_gpu(gpu, result) {
			count += gpu->figures.throttled[i] > 0;
			if (gpu->figures.throttled[i] > (worst ? worst->figures.throttled[i] : 0))
				worst = gpu;
		}
		if (worst)
			nvl_text_join(text, "; ", "%s on %s for %s of the time%s",
				      nvl_name(&nvl_throttle_reasons, i),
				      result_gpu_name(result, worst).text,
				      percent_text(worst->figures.throttled[i]).text,
				      count > 1 ? nvl_textf(", and on %zu more", count - 1).text :
						  "");
	}
	if (!isnan(result->total.throttled[0]))
		print_wrapped(out, "Throttled: %s.", text[0] ? text : "no");
}

static bool has_accuracy(const struct result *result, enum accuracy accuracy)
{
	for_each_path(path)
		if (result->total.paths[path].accuracy == accuracy ||
		    array_find(gpu, result->gpus, result->nr_gpus,
			       gpu->figures.paths[path].accuracy == accuracy))
			return true;
	return false;
}

static void print_partial_paths(FILE *out, const struct result *result)
{
	for_each_path(path) {
		size_t count = 0;

		for_each_gpu(gpu, result)
			count += gpu->figures.paths[path].accuracy == ACCURACY_UNKNOWN;
		if (count && count < result->nr_gpus)
			print_wrapped(out, "Note: %s traffic is unknown for %zu of the GPUs",
				      nvl_name(&nvl_path_labels, path), count);
	}
}

static void print_legend(FILE *out, const struct result *result)
{
	const struct figures *total = &result->total;
	double measured_ms = total->paths[NVL_PATH_NVLINK].measured_ms;
	char text[NVL_SENTENCE_SIZE] = "";

	if (result->elapsed_ms != NVL_UNKNOWN &&
	    measured_ms - result->elapsed_ms > fmax(EXTRA_SHARE * result->elapsed_ms, EXTRA_MS))
		print_wrapped(out, "Bytes and means cover %s, which is longer than the run.",
			      elapsed_text(measured_ms).text);
	if (has_accuracy(result, ACCURACY_BRACKETED))
		nvl_text_join(text, ", or ", "%s", "counted over a little more than the run");
	if (has_accuracy(result, ACCURACY_ESTIMATED))
		nvl_text_join(text, ", or ", "%s", "summed from rates");
	if (total->paths[NVL_PATH_NETWORK].shared)
		nvl_text_join(text, ", or ", "%s", "an even share of an adapter");
	if (text[0])
		print_wrapped(out, "~ is %s.", text);
	if (has_accuracy(result, ACCURACY_AT_LEAST) ||
	    (total->errors_at_least && !isnan(total->errors)))
		print_wrapped(out, "> and >= mark lower bounds. Rates cover only what was seen.");
	if (array_find(gpu, result->gpus, result->nr_gpus,
		       !isnan(gpu->figures.paths[NVL_PATH_NVLINK].peak[TX])))
		print_wrapped(out,
			      "p95 and peak are of samples %s apart; shorter bursts go higher.",
			      nvl_duration_text(result->interval_ms).text);
	else if (result->elapsed_ms < result->interval_ms)
		print_wrapped(out, "The run was too short for p95 and peak.");
	print_wrapped(out, "%s", WHOSE_TRAFFIC);
}

static void print_heading(FILE *out, const struct result *result)
{
	struct nvl_long_text ending = ending_text(result);
	char command[COMMAND_WIDTH];

	nvl_text_shorten(command, sizeof(command), result->command);
	if (command[0])
		print_wrapped(out, "Run: %s", command);
	else
		print_wrapped(out, "Run: recorded from %s", nvl_time_text(result->start_ms).text);
	print_wrapped(out, "%s, %s%s%s", elapsed_text(result->elapsed_ms).text,
		      gpus_text(result).text, ending.text[0] ? ", " : "", ending.text);
	if (result->simulated)
		print_wrapped(out, "%s", SIMULATED_LABEL);
}

void report_print(FILE *out, const struct result *result)
{
	print_heading(out, result);
	if (result->nr_gpus) {
		print_nvlink_rows(out, result);
		if (has_other_figures(&result->total))
			print_other_rows(out, result);
		print_total_rows(out, result);
		print_peak(out, result);
		print_balance(out, result);
		print_split(out, &result->total);
		print_errors(out, &result->total);
		print_activity(out, &result->total);
		print_throttling(out, result);
		fputc('\n', out);
	}
	array_for_each(note, result->notes, result->nr_notes)
		print_wrapped(out, "Note: %s", note->text);
	print_partial_paths(out, result);
	if (result->nr_gpus)
		print_legend(out, result);
}
