// SPDX-License-Identifier: GPL-2.0
/* The results of a self-test, as text. */
#include <string.h>

#include "selftest.h"

#define MAX_DIFFERENCES 20
#define WIDTH 80
#define USEC_PER_MSEC 1000.0

/* A list of short items, broken into lines. */
struct list {
	FILE *out;
	int column;
};

static void list_add(struct list *list, const char *item)
{
	if (list->column)
		list->column += fprintf(list->out, ",");
	if (list->column && list->column + (int)strlen(item) + 2 > WIDTH) {
		fputc('\n', list->out);
		list->column = 0;
	}
	list->column += fprintf(list->out, "%s%s", list->column ? " " : "    ", item);
}

static void print_names(FILE *out, const char *heading, struct json_object *names)
{
	struct list list = { out };

	fprintf(out, "  %s:%s\n", heading, nr_items(names) ? "" : " nothing");
	for_each_item(name, names)
		list_add(&list, json_object_get_string(name));
	if (list.column)
		fputc('\n', out);
}

static void print_counts(FILE *out, const char *heading, struct json_object *counts)
{
	struct list list = { out };
	char item[NVL_TEXT_SIZE];

	if (!json_object_object_length(counts))
		return;
	fprintf(out, "  %s:\n", heading);
	json_object_object_foreach(counts, name, count) {
		nvl_text_setf(item, "%s (%d)", name, json_object_get_int(count));
		list_add(&list, item);
	}
	fputc('\n', out);
}

static void print_difference(FILE *out, struct json_object *difference)
{
	fprintf(out, "    %s %s: ours", member_text(difference, "place"),
		member_text(difference, "name"));
	for_each_item(ours, member(difference, "ours")) {
		const char *joint = json_object_is_type(ours, json_type_string) ? " or " : " to ";

		fprintf(out, "%s%s", ours_index ? joint : " ", json_object_get_string(ours));
	}
	fprintf(out, ", nvidia-smi %s", member_text(difference, "nvidia_smi"));
	if (member(difference, "note"))
		fprintf(out, " (%s)", member_text(difference, "note"));
	fputc('\n', out);
}

static void print_comparison(FILE *out, struct json_object *results)
{
	struct json_object *comparison = member(results, "comparison");
	struct json_object *differences = member(comparison, "differences");

	fputs("Comparison with nvidia-smi\n", out);
	for_each_item(run, member(results, "nvidia_smi"))
		if (member_s64(run, "status"))
			fprintf(out, "  %s exited with status %lld.\n", member_text(run, "command"),
				member_s64(run, "status"));
	if (!comparison) {
		fputs("  Nothing was compared.\n", out);
		return;
	}
	print_counts(out, "Agree", member(comparison, "agreed"));
	print_counts(out, "Not compared, since only we have them", member(comparison, "only_ours"));
	print_counts(out, "Not compared, since only nvidia-smi has them",
		     member(comparison, "only_nvidia_smi"));

	if (nr_items(differences))
		fputs("  Differ:\n", out);
	for_each_item(difference, differences)
		if (difference_index < MAX_DIFFERENCES)
			print_difference(out, difference);
	if (nr_items(differences) > MAX_DIFFERENCES)
		fprintf(out, "    and %zu more, which are in the file\n",
			nr_items(differences) - MAX_DIFFERENCES);
}

static double milliseconds(struct json_object *object, const char *key_us)
{
	return (double)member_s64(object, key_us) / USEC_PER_MSEC;
}

static void print_costs(FILE *out, struct json_object *costs)
{
	fputs("Cost of the NVML calls that were answered\n"
	      "  median ms    max ms  calls  function, and field ids\n",
	      out);
	for_each_item(cost, costs)
		fprintf(out, "  %9.3f %9.3f %6lld  %s\n", milliseconds(cost, "median_us"),
			milliseconds(cost, "max_us"), member_s64(cost, "count"),
			member_text(cost, "call"));
}

static void print_byte_counter(FILE *out, size_t gpu, struct json_object *counter)
{
	const char *result = member_text(counter, "result");

	fprintf(out, "  gpu%zu %s: ", gpu, member_text(counter, "name"));
	if (!strcmp(result, "every-reading"))
		fprintf(out, "at every reading, so every %.0f ms or faster\n",
			milliseconds(counter, "reading_interval_us"));
	else if (!strcmp(result, "periodic"))
		fprintf(out, "about every %.0f ms (read every %.0f ms)\n",
			milliseconds(counter, "change_interval_us"),
			milliseconds(counter, "reading_interval_us"));
	else if (!strcmp(result, "idle"))
		fputs("cannot tell: it never moved\n", out);
	else
		fprintf(out, "cannot tell from %lld changes in %lld readings\n",
			member_s64(counter, "changes"), member_s64(counter, "readings"));
}

static void print_byte_counters(FILE *out, struct json_object *watched)
{
	bool any_counter = false, any_interval = false;

	fputs("How often the byte counters move\n", out);
	if (member(watched, "error"))
		fprintf(out, "  Not measured: %s\n", member_text(watched, "error"));

	for_each_item(gpu, member(watched, "gpus")) {
		bool has_counter = false;

		for_each_item(counter, member(gpu, "counters")) {
			if (!member(counter, "readings"))
				continue;
			print_byte_counter(out, gpu_index, counter);
			has_counter = any_counter = true;
			any_interval |= !!member(counter, "change_interval_us");
		}
		if (!has_counter)
			fprintf(out, "  gpu%zu: %s\n", gpu_index,
				member(gpu, "error") ? member_text(gpu, "error") :
						       "NVML gives no byte counter");
	}
	if (any_counter && !any_interval)
		fputs("  The links seem to be idle. Run this again while a job uses NVLink.\n",
		      out);
}

static void print_privileges(FILE *out, struct json_object *privileges)
{
	fputs("What needs root\n", out);
	if (member(privileges, "root_only"))
		print_names(out, "Answered for root, and not for the user nobody",
			    member(privileges, "root_only"));
	else if (member(privileges, "error"))
		fprintf(out, "  Could not be told apart. As the user nobody: %s\n",
			member_text(privileges, "error"));
	if (!json_object_get_boolean(member(privileges, "root")))
		print_names(out, "Refused to this user", member(privileges, "refused"));
	else if (nr_items(member(privileges, "refused")))
		print_names(out, "Refused even to root", member(privileges, "refused"));
}

static double added_mib(struct json_object *memory, const char *key)
{
	return (double)(member_s64(member(memory, "after"), key) -
			member_s64(member(memory, "before"), key)) /
	       (1 << 20);
}

static void print_memory(FILE *out, struct json_object *memory)
{
	fputs("Memory\n", out);
	if (!member(member(memory, "before"), "resident_bytes") || !member(memory, "after"))
		fputs("  Not measured.\n", out);
	else
		fprintf(out,
			"  Loading NVML and sampling added %.1f MiB resident, %.1f MiB of it anonymous.\n",
			added_mib(memory, "resident_bytes"), added_mib(memory, "anonymous_bytes"));
}

static void print_verdict(FILE *out, struct json_object *results)
{
	struct json_object *comparison = member(results, "comparison");
	size_t nr_differences = nr_items(member(comparison, "differences"));
	s64 nr_compared = member_s64(comparison, "compared");

	for_each_item(problem, member(results, "problems"))
		fprintf(out, "Problem: %s\n", json_object_get_string(problem));
	if (nr_differences)
		fprintf(out, "DIFFER: %zu of %lld values are not what nvidia-smi says.\n",
			nr_differences, nr_compared);
	else if (!strcmp(member_text(results, "verdict"), "agree"))
		fprintf(out, "AGREE: all %lld values that both have are the same.\n", nr_compared);
	else if (nr_compared)
		fprintf(out, "INCOMPLETE: %lld values agree, but others could not be compared.\n",
			nr_compared);
	else
		fputs("INCOMPLETE: nothing was compared.\n", out);
}

void selftest_report(FILE *out, struct json_object *results)
{
	print_costs(out, member(results, "costs"));
	fputc('\n', out);
	print_byte_counters(out, member(results, "byte_counters"));
	fputc('\n', out);
	print_privileges(out, member(results, "privileges"));
	fputc('\n', out);
	print_memory(out, member(results, "memory"));
	fputc('\n', out);
	print_comparison(out, results);
	fputc('\n', out);
	print_verdict(out, results);
}
