// SPDX-License-Identifier: GPL-2.0
/* Runs one test: waits for good data, watches the window, and leaves the record. */
#include "accept.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "feed.h"
#include "format/json.h"
#include "model/part.h"
#include "record.h"
#include "text.h"

#define FIRST_ANSWER_MS (30 * MSEC_PER_SEC)
#define WARM_UP_STEP_MS 100
/* After a failure, long enough for the error counters and the driver's messages to follow. */
#define AFTERMATH_MS (10 * MSEC_PER_SEC)
#define CHECKPOINT_MS (300 * MSEC_PER_SEC)

struct run {
	const struct nvl_args *args;
	struct feed feed;
	struct burn_in test;
	struct record_file file;
	struct progress progress;
	s64 start_ms; /* on the feed's clock */
};

static int check_thresholds(const struct nvl_thresholds *limits, struct nvl_error *err)
{
	if (limits->accept_load_percent > 0 && limits->accept_time_percent > 0)
		return 0;
	return nvl_fail(
		err, EINVAL,
		"accept_load_percent and accept_time_percent must be above 0, or an idle rack would pass");
}

static int first_snapshot(struct run *run, struct nvl_snapshot **snap, struct nvl_error *err)
{
	struct feed *feed = &run->feed;
	s64 opened_ms = feed->now_ms, time_ms = opened_ms;

	for (;; time_ms = feed->now_ms + WARM_UP_STEP_MS) {
		int ret = feed_next(feed, time_ms, snap, err);
		s64 waited_ms = feed->now_ms - opened_ms;

		if (ret == -EAGAIN && waited_ms < FIRST_ANSWER_MS)
			continue;
		if (ret)
			return ret;
		if (burn_in_ready(&run->test, *snap) || feed->now_ms == feed->end_ms ||
		    waited_ms >= ((*snap)->pending ? FIRST_ANSWER_MS : feed->warm_up_ms))
			return 0;
		nvl_snapshot_free(*snap);
	}
}

static int choose_host(struct burn_in *test, const struct nvl_snapshot *snap, struct nvl_error *err)
{
	struct nvl_part part = {};
	int ret;

	if (!test->only[0])
		return 0;
	nvl_text_set(part.node, test->only);
	ret = nvl_part_resolve(&part, snap, err);
	nvl_text_set(test->only, part.node);
	return ret;
}

static int start(struct run *run, struct nvl_error *err)
{
	struct burn_in *test = &run->test;
	struct nvl_snapshot *snap;
	int ret = first_snapshot(run, &snap, err);

	if (ret)
		return ret;
	ret = choose_host(test, snap, err);
	if (!ret)
		burn_in_add(test, snap, 0);
	nvl_snapshot_free(snap);
	run->start_ms = run->feed.now_ms;
	ret = ret ?: record_open(&run->file, run->args, err);
	if (ret)
		return ret;
	ret = record_write(&run->file, test, err);
	if (ret && run->file.rewritable && !nvl_arg(run->args, "force"))
		unlink(run->file.path);
	return ret;
}

/* A partial record stays behind even if this program is killed. */
static void checkpoint(struct run *run)
{
	struct nvl_error err;

	if (!record_write(&run->file, &run->test, &err))
		return;
	progress_erase(&run->progress);
	nvl_log("%s; the test goes on, and will try again", err.text);
}

static void check_length(struct run *run)
{
	struct burn_in *test = &run->test;
	struct accept_finding *finding;

	if (run->feed.length_ms >= test->window_ms)
		return;
	finding = accept_report(test, NEED_OBSERVED, NVL_VERDICT_UNKNOWN, "length", "the recording",
				"holds only %s of the %s", text_clock(test->elapsed_ms).text,
				text_clock(test->window_ms).text);
	nvl_text_set(finding->action, "record for longer, or give a shorter --window");
}

static enum burn_in_state watch(struct run *run)
{
	struct burn_in *test = &run->test;
	struct feed *feed = &run->feed;
	s64 checkpoint_ms = nvl_monotonic_ms() + CHECKPOINT_MS;

	for (;;) {
		/* Errors are read less often than traffic, so wait for the last of them. */
		s64 end_ms =
			run->start_ms + test->window_ms + (feed->replay ? 0 : test->error_lag_ms);
		struct nvl_snapshot *snap;
		struct nvl_error ignored;

		progress_update(&run->progress, test);
		if (feed->now_ms >= min(end_ms, feed->end_ms))
			return BURN_IN_FINISHED;
		if (accept_ruled_out(test) && !nvl_arg(run->args, "keep-going") &&
		    test->elapsed_ms - test->failed_ms > AFTERMATH_MS)
			return BURN_IN_STOPPED;
		/* A source that has answered once goes on giving snapshots, if only stale ones. */
		if (feed_next(feed, min(feed->now_ms + feed->step_ms, end_ms), &snap, &ignored))
			return BURN_IN_INTERRUPTED;
		burn_in_add(test, snap, feed->now_ms - run->start_ms);
		nvl_snapshot_free(snap);
		if (nvl_monotonic_ms() >= checkpoint_ms) {
			checkpoint(run);
			checkpoint_ms = nvl_monotonic_ms() + CHECKPOINT_MS;
		}
	}
}

static int finish(struct run *run, enum burn_in_state state, struct nvl_error *err)
{
	bool to_stdout = !strcmp(run->file.path, "-");
	struct burn_in *test = &run->test;
	enum nvl_verdict verdict;
	int ret;

	if (state == BURN_IN_FINISHED)
		check_length(run);
	burn_in_end(test, state);
	verdict = accept_verdict(test);
	progress_erase(&run->progress);
	ret = record_write(&run->file, test, err);
	if (to_stdout)
		nvl_log("%s", text_headline(test).text);
	else if (nvl_arg(run->args, "json"))
		nvl_json_print(record_json(test));
	else
		text_print(test, nvl_arg(run->args, "all"), ret ? NULL : run->file.path);
	if (ret && verdict != NVL_VERDICT_FAIL)
		return ret;
	if (ret)
		nvl_log("%s", err->text);
	return verdict;
}

int accept_run(const struct nvl_settings *settings, struct nvl_error *err)
{
	struct run run = { settings->args, .test.limits = &settings->limits, .file.fd = -1 };
	const char *only = nvl_arg(settings->args, "node");
	int ret = check_thresholds(&settings->limits, err);

	if (ret)
		return ret;
	if (only && !*only)
		return nvl_fail(err, EINVAL, "--node takes the name of a host");
	nvl_text_set(run.test.only, only ?: "");
	ret = feed_open(&run.feed, settings, err);
	run.test.window_ms = run.feed.window_ms;
	run.test.step_ms = run.feed.step_ms;
	ret = ret ?: start(&run, err);
	if (!ret) {
		progress_start(&run.progress, &run.test, run.file.path);
		ret = finish(&run, watch(&run), err);
	}
	record_close(&run.file);
	burn_in_free(&run.test);
	feed_close(&run.feed);
	return ret;
}
