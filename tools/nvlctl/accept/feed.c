// SPDX-License-Identifier: GPL-2.0
#include "feed.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/signals.h"
#include "model/saved_info.h"
#include "sampling/select.h"

#define DEFAULT_WINDOW_MS (8 * 3600 * MSEC_PER_SEC)
#define MIN_WINDOW_MS MSEC_PER_SEC
#define MAX_WINDOW_MS (30 * 86400 * MSEC_PER_SEC)

#define WARM_UP_MS (5 * MSEC_PER_SEC)
#define MIN_STEPS 10
/* Counters and events cover the frames between two steps, so most need no verdict of their own. */
#define REPLAY_STEPS 100
#define MAX_REPLAY_STEP_MS (5 * MSEC_PER_SEC)

/* A terminal that closes leaves a record too, unless nohup has said to carry on. */
static int catch_signals(struct feed *feed, struct nvl_error *err)
{
	int ret = nvl_signals_catch(&feed->signal_fd, err);
	struct sigaction hangup;
	sigset_t ends;

	if (ret || sigaction(SIGHUP, NULL, &hangup) || hangup.sa_handler == SIG_IGN)
		return ret;
	sigemptyset(&ends);
	sigaddset(&ends, SIGINT);
	sigaddset(&ends, SIGTERM);
	sigaddset(&ends, SIGHUP);
	if (signalfd(feed->signal_fd, &ends, 0) >= 0)
		sigprocmask(SIG_BLOCK, &ends, NULL);
	return 0;
}

/* --window is the test's length. The ordinary verdict looks back as far as plain check does. */
static int configure(struct feed *feed, const struct nvl_settings *settings,
		     struct nvl_source_config *config, struct nvl_error *err)
{
	array_for_each(arg, settings->args->given, settings->args->nr_given)
		if (strcmp(arg->name, "window"))
			nvl_args_add(&feed->args, arg->name, arg->value);
	feed->settings = *settings;
	feed->settings.args = &feed->args;
	return nvl_source_configure(config, &feed->settings, err);
}

static s64 longest_interval(const struct nvl_snapshot *snap)
{
	s64 interval_ms = max(snap->interval_ms, NVL_MIN_INTERVAL_MS);

	nvl_for_each_node(node, snap)
		interval_ms = max(interval_ms, node->interval_ms);
	return interval_ms;
}

/* The window ends where the replay stands: at its end, or at --at. */
static int place_window(struct feed *feed, const struct nvl_snapshot *last, struct nvl_error *err)
{
	s64 length_ms = last->time_ms - last->replay_start_ms;
	s64 interval_ms = longest_interval(last);

	if (nvl_saved_info_of(last).any || length_ms < MIN_WINDOW_MS)
		return nvl_fail(
			err, EINVAL,
			"--accept needs a recording of 1 s or more, as from nvlctl record; this input shows one moment");
	feed->window_ms = feed->window_ms ?: min(length_ms, MAX_WINDOW_MS);
	feed->end_ms = last->time_ms;
	feed->now_ms = last->time_ms - min(length_ms, feed->window_ms);
	feed->length_ms = length_ms + interval_ms;
	/* Only the start of a recording is skipped, and only a small part of the window. */
	if (length_ms <= feed->window_ms + WARM_UP_MS)
		feed->warm_up_ms = min(WARM_UP_MS, feed->window_ms / 4);
	feed->step_ms = min(max(feed->window_ms / REPLAY_STEPS, interval_ms), MAX_REPLAY_STEP_MS);
	return 0;
}

static int open_replay(struct feed *feed, const struct nvl_source_config *config,
		       struct nvl_error *err)
{
	struct nvl_snapshot *last;
	int ret = nvl_source_select(config, &feed->replay, err);

	ret = ret ?: nvl_source_read(feed->replay, &last, err);
	if (ret)
		return ret;
	ret = place_window(feed, last, err);
	nvl_snapshot_free(last);
	return ret;
}

static int open_live(struct feed *feed, struct nvl_source_config *config, struct nvl_error *err)
{
	config->follows = true;
	feed->history_ms = config->window_ms;
	feed->step_ms = min(config->interval_ms, feed->window_ms / MIN_STEPS);
	feed->now_ms = nvl_monotonic_ms();
	feed->warm_up_ms = WARM_UP_MS;
	feed->end_ms = feed->length_ms = INT64_MAX;
	return nvl_sampler_open(config, &feed->sampler, err);
}

int feed_open(struct feed *feed, const struct nvl_settings *settings, struct nvl_error *err)
{
	const struct nvl_args *args = settings->args;
	struct nvl_source_config config;
	int ret;

	*feed = (struct feed){ .signal_fd = -1 };
	ret = nvl_arg_duration(args, "window", MIN_WINDOW_MS, MAX_WINDOW_MS, &feed->window_ms, err);
	ret = ret ?: configure(feed, settings, &config, err);
	if (ret)
		return ret;
	if (nvl_arg(args, "replay"))
		return open_replay(feed, &config, err) ?: catch_signals(feed, err);
	feed->window_ms = feed->window_ms ?: DEFAULT_WINDOW_MS;
	return open_live(feed, &config, err) ?: catch_signals(feed, err);
}

int feed_next(struct feed *feed, s64 time_ms, struct nvl_snapshot **snap, struct nvl_error *err)
{
	s64 wait_ms = feed->replay ? 0 : max(time_ms - nvl_monotonic_ms(), 0LL);
	struct pollfd signals = { feed->signal_fd, POLLIN };

	if (poll(&signals, 1, (int)wait_ms) > 0)
		return nvl_fail(err, EINTR, "interrupted before the test began");
	if (!feed->replay) {
		feed->now_ms = nvl_monotonic_ms();
		return nvl_sampler_get(feed->sampler, feed->history_ms, snap, err);
	}
	feed->now_ms = min(time_ms, feed->end_ms);
	return nvl_source_control(feed->replay, &(struct nvl_request){ NVL_REQUEST_SEEK, feed->now_ms }, err) ?:
		       nvl_source_read(feed->replay, snap, err);
}

void feed_close(struct feed *feed)
{
	if (feed->sampler)
		nvl_sampler_stop(feed->sampler);
	if (feed->replay)
		nvl_source_close(feed->replay);
	if (feed->signal_fd >= 0)
		close(feed->signal_fd);
	nvl_args_free(&feed->args);
}
