// SPDX-License-Identifier: GPL-2.0
#include "text.h"

#include "base/clock.h"
#include "format/findings.h"

#define FEW_FINDINGS 10UL
#define WIDTH 80
#define INDENT 11

static const char *const labels[] = { "PASS", "WARN", "FAIL", "UNKNOWN" };

static const char *const requirement_texts[NR_REQUIREMENTS] = {
	[NEED_VERDICT] = "nvlctl check found nothing at any time",
	[NEED_PRESENT] = "every expected tray, GPU and link was there",
	[NEED_LINKS_UP] = "no link went down",
	[NEED_NO_ERRORS] = "no error counter grew",
	[NEED_NO_RESETS] = "nothing was reset, rebooted or replaced",
	[NEED_VERSIONS] = "driver, VBIOS and NVLink firmware match",
	[NEED_OBSERVED] = "the whole window was observed",
	[NEED_LOAD] = "every link carried real load",
};

struct nvl_short_text text_clock(s64 ms)
{
	s64 seconds = ms / MSEC_PER_SEC;
	struct nvl_short_text clock;

	nvl_text_setf(clock.text, "%lld:%02lld:%02lld", seconds / 3600, seconds / 60 % 60,
		      seconds % 60);
	return clock;
}

static const char *plural(s64 count)
{
	return count == 1 ? "" : "s";
}

static struct nvl_long_text lead_text(const struct burn_in *test)
{
	const struct accept_finding *first =
		array_find(finding, test->findings, test->nr_findings, !finding->tolerated);
	struct nvl_short_text watched = text_clock(min(test->elapsed_ms, test->window_ms));

	if (first)
		return nvl_textf("not accepted: %s %s", first->suspect, first->summary);
	if (test->state != BURN_IN_FINISHED)
		return nvl_textf("not accepted: %s after %s of %s",
				 test->state == BURN_IN_RUNNING ? "unfinished" : "interrupted",
				 watched.text, text_clock(test->window_ms).text);
	if (accept_verdict(test) != NVL_VERDICT_PASS)
		return nvl_textf("not accepted: too much data is missing");
	if (test->nr_hosts == 1)
		return nvl_textf("accepted: %s, after %s under load", test->hosts->name,
				 watched.text);
	return nvl_textf("accepted: %zu trays, after %s under load%s", test->nr_hosts, watched.text,
			 test->nr_absent ? "; others are declared absent" : "");
}

struct nvl_long_text text_headline(const struct burn_in *test)
{
	struct nvl_long_text line;

	nvl_text_shorten(line.text, NVL_HEADLINE_SIZE,
			 nvl_textf("%s %s%s%s", labels[accept_verdict(test)],
				   test->simulated ? "[simulated] " : "",
				   test->replayed ? "[replay] " : "", lead_text(test).text)
				 .text);
	return line;
}

/* Folded at spaces, below its label. */
static void print_fact(const char *label, const char *text)
{
	for (; *text; label = "") {
		size_t len = strlen(text);

		if (len > WIDTH - INDENT) {
			const char *space = memrchr(text, ' ', WIDTH - INDENT + 1);

			len = space ? (size_t)(space - text) : strcspn(text, " ");
		}
		printf("  %-*s%.*s\n", INDENT - 2, label, (int)len, text);
		text += len + strspn(text + len, " ");
	}
}

static void print_coverage(const struct burn_in *test)
{
	struct link_totals totals = accept_totals(test);

	printf("%zu host%s, %lld GPU%s, %lld link%s, watched for %s from %s\n", test->nr_hosts,
	       plural(test->nr_hosts), totals.gpus, plural(totals.gpus), totals.links,
	       plural(totals.links), text_clock(test->elapsed_ms).text,
	       nvl_time_text(test->started_ms).text);
	if (!isnan(totals.mean_load))
		printf("mean load %.0f%% of capacity, and %.0f%% on the quietest link; %llu new error%s\n",
		       100 * totals.mean_load, 100 * totals.min_load, totals.errors,
		       plural(totals.errors));
	if (test->state == BURN_IN_STOPPED)
		puts("stopped early, since it could no longer pass; --keep-going watches to the end");
	if (test->state == BURN_IN_INTERRUPTED)
		puts("interrupted, so the record is partial and is no pass");
}

static void print_findings(const struct burn_in *test, bool all)
{
	size_t count = 0;

	array_for_each(finding, test->findings, test->nr_findings) {
		if (finding->tolerated || (count++ >= FEW_FINDINGS && !all))
			continue;
		printf("\n%s %s: %s %s\n", nvl_name(&nvl_verdicts, finding->severity),
		       nvl_name(&requirement_names, finding->requirement), finding->suspect,
		       finding->summary);
		print_fact("seen", nvl_time_text(finding->first_ms).text);
		print_fact("evidence", finding->evidence);
		print_fact("action", finding->action);
	}
	if (count > FEW_FINDINGS && !all)
		printf("\nand %zu more, which the record and --all list\n", count - FEW_FINDINGS);
	if (test->findings_left_out)
		printf("\nonly %d findings are kept; the record has every link's figures\n",
		       MAX_FINDINGS);
}

static void print_notes(const struct burn_in *test)
{
	array_for_each(absence, test->absent, test->nr_absent)
		printf("note: not tested: %s (%s)\n", absence->name, absence->reason);
	if (test->firmware_unsupported)
		puts("note: NVLink firmware is not compared: it needs NVLink 5 and driver 580");
	if (test->unobserved_ms && !test->results[NEED_OBSERVED])
		printf("note: data was missing for %s, which the counters cover\n",
		       nvl_duration_text(test->unobserved_ms).text);
}

void text_print(const struct burn_in *test, bool all, const char *record_path)
{
	puts(text_headline(test).text);
	print_coverage(test);
	print_notes(test);
	putchar('\n');
	for (enum requirement requirement = 0; requirement < NR_REQUIREMENTS; requirement++)
		printf("  %-8s %-10s %s\n",
		       nvl_name(&nvl_verdicts, accept_result(test, requirement)),
		       nvl_name(&requirement_names, requirement), requirement_texts[requirement]);
	print_findings(test, all);
	if (record_path)
		printf("\nrecord: %s\n", nvl_textf("%s", record_path).text);
}
