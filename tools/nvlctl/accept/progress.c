// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "text.h"

#define FEW_REPORTS 20
#define LOG_LINES 10 /* in a short window */
#define LOG_EVERY_MS (300 * MSEC_PER_SEC)
#define FIRST_RATES_MS (3 * MSEC_PER_SEC) /* before these, a busy link would count as idle */
#define IDLE_WARNING_MS (10 * MSEC_PER_SEC)

static const char *label(const struct burn_in *test)
{
	return test->simulated ? "[simulated] " : "";
}

void progress_start(struct progress *progress, const struct burn_in *test, const char *path)
{
	const char *term = getenv("TERM");

	progress->terminal = isatty(STDERR_FILENO) && term && strcmp(term, "dumb");
	nvl_log("%s%s %lld links for %s; the record is %s", label(test),
		test->replayed ? "replaying" : "watching", accept_totals(test).links,
		text_clock(test->window_ms).text, strcmp(path, "-") ? path : "standard output");
}

void progress_erase(struct progress *progress)
{
	if (progress->drawn)
		fputs("\r\033[K", stderr);
	progress->drawn = false;
}

static void report_findings(struct progress *progress, struct burn_in *test)
{
	array_for_each(finding, test->findings, test->nr_findings) {
		if (finding->tolerated || finding->reported)
			continue;
		finding->reported = true;
		if (++progress->reported > FEW_REPORTS + 1)
			continue;
		progress_erase(progress);
		if (progress->reported > FEW_REPORTS)
			nvl_log("further findings are in the record");
		else
			nvl_log("%s%s cannot pass: %s %s", label(test),
				text_clock(test->elapsed_ms).text, finding->suspect,
				finding->summary);
	}
}

/* It takes a fifth of the window to fail for load, and the user may simply have started no job. */
static void warn_if_idle(struct progress *progress, const struct burn_in *test,
			 const struct link_totals *totals)
{
	if (progress->warned_idle || totals->loaded_now || !totals->links || test->replayed ||
	    test->elapsed_ms < IDLE_WARNING_MS || accept_ruled_out(test))
		return;
	progress->warned_idle = true;
	progress_erase(progress);
	nvl_log("no link is under load: start a job on every GPU, such as all_reduce_perf of nccl-tests");
}

void progress_update(struct progress *progress, struct burn_in *test)
{
	struct link_totals totals = accept_totals(test);
	s64 done_ms = min(test->elapsed_ms, test->window_ms);
	s64 every_ms = test->window_ms / LOG_LINES;
	struct nvl_long_text line;

	report_findings(progress, test);
	warn_if_idle(progress, test, &totals);
	if ((totals.rated < totals.links && done_ms < FIRST_RATES_MS) ||
	    (!progress->terminal && done_ms < progress->next_ms))
		return;
	line = nvl_textf("%s%s of %s (%lld%%), %lld/%lld links loaded, %llu error%s", label(test),
			 text_clock(done_ms).text, text_clock(test->window_ms).text,
			 100 * done_ms / test->window_ms, totals.loaded_now, totals.links,
			 totals.errors, totals.errors == 1 ? "" : "s");
	if (progress->terminal) {
		fprintf(stderr, "\r%s\033[K", line.text);
		progress->drawn = true;
		return;
	}
	nvl_log("%s", line.text);
	if (!test->replayed)
		every_ms = min(every_ms, LOG_EVERY_MS);
	progress->next_ms = done_ms + max(every_ms, MSEC_PER_SEC);
}
