// SPDX-License-Identifier: GPL-2.0
#include "comparison.h"

#include "result_json.h"
#include "words.h"

#define LABEL_WIDTH 34

static struct nvl_short_text value_text(enum unit unit, double value)
{
	switch (unit) {
	case UNIT_MS:
		return elapsed_text(value);
	case UNIT_BYTES:
		return nvl_bytes_text(value);
	case UNIT_RATE:
		return nvl_rate_text(value);
	case UNIT_RATIO:
		return percent_text(value);
	case UNIT_HERTZ:
		return clock_text(value);
	case UNIT_COUNT:
		break;
	}
	return count_text(value);
}

static struct nvl_long_text difference_text(const struct change *change)
{
	double difference = change->after - change->before;
	double points = round(100 * difference);

	if (isnan(difference))
		return nvl_textf("-");
	if (change->inexact)
		return nvl_textf("incomplete");
	if (change->unit == UNIT_RATIO ? !points : !difference)
		return nvl_textf("same");
	if (change->unit == UNIT_RATIO)
		return nvl_textf("%+.6g point%s", points, fabs(points) == 1 ? "" : "s");
	if (change->unit == UNIT_COUNT)
		return nvl_textf("%+.6g", difference);
	if (!change->before)
		return nvl_textf("from 0");
	if (change->after >= 3 * change->before)
		return nvl_textf("x %.3g", change->after / change->before);
	return nvl_textf("%s", change_text(difference / change->before).text);
}

static void print_row(FILE *out, const struct changes *changes, const struct change *change)
{
	struct nvl_long_text label = nvl_textf("%s", change->label);

	if (change->gpu)
		label = nvl_textf("%s %s", result_gpu_name(changes->after, change->gpu).text,
				  change->label);
	if (strlen(label.text) > LABEL_WIDTH) {
		print_wrapped(out, "  %s", label.text);
		label.text[0] = '\0';
	}
	fprintf(out, "  %-*s %13s %13s %14s\n", LABEL_WIDTH, label.text,
		value_text(change->unit, change->before).text,
		value_text(change->unit, change->after).text, difference_text(change).text);
}

static void print_heading(FILE *out, const char *title)
{
	fprintf(out, "\n%-*s %13s %13s %14s\n", LABEL_WIDTH + 2, title, "A", "B", "change");
}

static void print_run(FILE *out, char letter, const char *name, const struct result *run)
{
	struct nvl_long_text ending = ending_text(run);

	print_wrapped(out, "%c: %s: %s, %s%s%s%s", letter, name, nvl_time_text(run->start_ms).text,
		      gpus_text(run).text, ending.text[0] ? ", " : "", ending.text,
		      run->simulated ? ", " SIMULATED_LABEL : "");
}

static void print_differences(FILE *out, const struct changes *changes)
{
	const struct result *a = changes->before, *b = changes->after;

	if (a->command[0] && b->command[0] && strcmp(a->command, b->command) != 0) {
		print_wrapped(out, "A ran: %.200s", a->command);
		print_wrapped(out, "B ran: %.200s", b->command);
	}
	if (!a->nr_gpus || !b->nr_gpus)
		return;
	if (strcmp(a->gpus->model, b->gpus->model) != 0)
		print_wrapped(out, "The GPUs differ: %s in A, %s in B.", a->gpus->model,
			      b->gpus->model);
	if (changes->per_gpu)
		print_wrapped(out, "The runs differ in size, so bytes and rates are per GPU.");
	else if (!changes->same_gpus)
		print_wrapped(out, "The runs were on different GPUs, so only totals are compared.");
	if (a->interval_ms != b->interval_ms)
		print_wrapped(out,
			      "Samples are %s apart in A and %s in B, which moves p95 and peak.",
			      nvl_duration_text(a->interval_ms).text,
			      nvl_duration_text(b->interval_ms).text);
}

static void print_notes(FILE *out, char letter, const struct result *run)
{
	array_for_each(note, run->notes, run->nr_notes)
		print_wrapped(out, "Note on %c: %s", letter, note->text);
}

static bool lacks_traffic(const struct result *run)
{
	return run->total.paths[NVL_PATH_NVLINK].accuracy >= ACCURACY_AT_LEAST;
}

void comparison_print(FILE *out, const struct changes *changes, char *const names[2])
{
	print_run(out, 'A', names[0], changes->before);
	print_run(out, 'B', names[1], changes->after);
	print_differences(out, changes);
	if (lacks_traffic(changes->before) || lacks_traffic(changes->after))
		print_wrapped(
			out,
			"Traffic was not measured in full, so it is not ranked; see the notes.");

	if (changes->nr_leading)
		print_heading(out, "What changed most");
	else
		fputs("\nNothing that both runs measured changed by much.\n", out);
	for (size_t i = 0; i < changes->nr_leading; i++)
		print_row(out, changes, changes->leading[i]);

	print_heading(out, changes->per_gpu ? "All figures, per GPU" : "All figures");
	array_for_each(change, changes->list, changes->count)
		if (!change->gpu)
			print_row(out, changes, change);
	fputc('\n', out);
	print_notes(out, 'A', changes->before);
	print_notes(out, 'B', changes->after);
	print_wrapped(out, "%s", WHOSE_TRAFFIC);
}

static void add_change(struct json_object *list, const struct change *change)
{
	struct json_object *object = nvl_json_append_object(list);

	nvl_json_add_text(object, "figure", change->figure);
	if (change->gpu) {
		nvl_json_add_text(object, "node", change->gpu->node);
		nvl_json_add_text(object, "device", change->gpu->device);
	}
	nvl_json_add_double(object, "before", change->before);
	nvl_json_add_double(object, "after", change->after);
	nvl_json_add_double(object, "weight", round(change->weight * 1000) / 1000);
}

void comparison_print_json(FILE *out, const struct changes *changes)
{
	struct json_object *root = json_object_new_object(), *list;

	nvl_json_add(root, "simulated",
		     json_object_new_boolean(changes->before->simulated ||
					     changes->after->simulated));
	nvl_json_add(root, "per_gpu", json_object_new_boolean(changes->per_gpu));
	list = nvl_json_add_array(root, "changes");
	for (size_t i = 0; i < changes->nr_leading; i++)
		add_change(list, changes->leading[i]);
	nvl_json_add(root, "before", result_to_json(changes->before));
	nvl_json_add(root, "after", result_to_json(changes->after));
	fprintf(out, "%s\n", nvl_json_text(root));
	json_object_put(root);
}
