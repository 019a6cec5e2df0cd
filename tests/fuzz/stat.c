// SPDX-License-Identifier: GPL-2.0
/* What "nvlctl stat" reads: saved results, or else a snapshot on each line, as a recording gives. */
#include <string.h>

#include "fuzz.h"
#include "tools/nvlctl/stat/comparison.h"
#include "tools/nvlctl/stat/report.h"
#include "tools/nvlctl/stat/result_json.h"
#include "tools/nvlctl/stat/saved.h"
#include "tools/nvlctl/stat/tally.h"

static const struct nvl_selection everything;

static void check_result(const struct result *result)
{
	char *const names[] = { "a", "b" };
	struct json_object *root = result_to_json(result);
	struct changes changes;
	struct nvl_error err;
	struct result again;
	size_t len;
	char *text;
	FILE *out = open_memstream(&text, &len);

	report_print(out, result);
	/* Absurd numbers are refused, but must not crash. */
	if (result_from_json(&again, root, &err))
		fuzz_check_error(&err);
	changes_find(&changes, &again, result);
	comparison_print(out, &changes, names);
	comparison_print_json(out, &changes);
	fclose(out);
	if (strchr(text, '\033'))
		fuzz_fail("an escape reached the terminal");
	free(text);
	changes_free(&changes);
	result_free(&again);
	json_object_put(root);
}

static void add_snapshots(char *input, struct result *result)
{
	struct tally tally = { .span = { 1000, INT64_MAX } };
	s64 time_ms = 0;

	for (const char *line; (line = strsep(&input, "\n"));) {
		struct nvl_snapshot *snap;
		struct nvl_error err;

		if (nvl_json_parse_snapshot(line, strlen(line), &snap, &err))
			continue;
		time_ms += 1000;
		tally_select(&tally, snap, &everything);
		tally_add(&tally, snap, time_ms);
		tally_sum_rates(&tally, time_ms);
		nvl_snapshot_free(snap);
	}
	tally.span.end_ms = time_ms;
	tally_result(&tally, false, result);
	tally_clear(&tally);
}

static void run(char *input, size_t size)
{
	struct nvl_error err;
	struct result result;
	int ret = 0;

	result_init(&result);
	if (strstr(input, RESULT_FORMAT))
		ret = saved_result(fuzz_file("saved.json", input, size), &everything, &result,
				   &err);
	else
		add_snapshots(input, &result);
	if (ret < 0)
		fuzz_check_error(&err);
	else
		check_result(&result);
	result_free(&result);
}

static const struct fuzz_target stat_target = { "stat", run, .json_lines = true };
FUZZ_TARGET(stat_target);
