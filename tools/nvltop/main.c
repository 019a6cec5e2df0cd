// SPDX-License-Identifier: GPL-2.0
/* nvltop: the live view of an NVLink fabric. */
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "config/selection.h"
#include "config/thresholds.h"
#include "days.h"
#include "difference.h"
#include "footprint.h"
#include "format/findings.h"
#include "format/hints.h"
#include "format/job_report.h"
#include "frame.h"
#include "input.h"
#include "past.h"
#include "replay.h"
#include "sampling/guard.h"
#include "sampling/select.h"
#include "sampling/watch.h"
#include "task.h"
#include "terminal.h"

/* A source that fails this soon does so before the screen has been taken over. */
#define QUICK_FAILURE_MS 150
/* Then the screen catches up, however fast a paste or a held key comes in. */
#define KEYS_PER_FRAME 32

static const struct nvl_option options[] = {
	{ "once", NULL, "print one plain report, as when the output is no terminal", '1' },
	{ "window", "SECONDS", "how far back errors and events count (1h)", 0 },
	NVL_SELECTION_OPTIONS,
	NVL_THRESHOLD_OPTION,
	{ "no-color", NULL, "use no colour, as when NO_COLOR is set", 0 },
	{ "ascii", NULL, "use ASCII alone, as when the locale is not UTF-8", 0 },
	{ "no-mouse", NULL, "leave the mouse to the terminal, for selecting text", 0 },
	{}
};

static const struct view *const views[NR_VIEWS] = {
	[VIEW_RACK] = &rack_view,	  [VIEW_TRAY] = &tray_view,
	[VIEW_GPU] = &gpu_view,		  [VIEW_LINK] = &link_view,
	[VIEW_SWITCHES] = &switches_view, [VIEW_LINKS] = &links_view,
	[VIEW_FINDINGS] = &findings_view, [VIEW_DOMAINS] = &domains_view,
	[VIEW_SENSORS] = &sensors_view,	  [VIEW_JOBS] = &jobs_view,
	[VIEW_HELP] = &help_view,
};

static void print_report(const struct feed *feed, const struct nvl_snapshot *snap)
{
	struct nvl_health health;
	struct nvl_hints hints;

	nvl_report_selection(stdout, snap, &feed->selection, false);
	putchar('\n');
	nvl_health_judge(&health, snap, &feed->limits);
	nvl_health_select(&health, snap, &feed->selection);
	nvl_findings_print(stdout, &health, false);
	nvl_hints_build(&hints, snap, &feed->selection);
	nvl_hints_print(stdout, &hints, &health, true);
	nvl_hints_free(&hints);
	nvl_health_free(&health);
}

/* Also stops the sampler. */
static int print_once(struct feed *feed, struct nvl_error *err)
{
	struct nvl_snapshot *snap;
	struct nvl_guard guard;
	int ret;

	nvl_guard_start(&guard, feed->sampler);
	ret = nvl_sampler_watch(feed->sampler, feed->window_ms, false, &snap, err);
	nvl_guard_stop(&guard);
	if (ret)
		return ret;
	ret = feed_check_selection(feed, snap, err);
	if (!ret)
		print_report(feed, snap);
	nvl_snapshot_free(snap);
	if (fflush(stdout) || ferror(stdout))
		return nvl_fail(err, EIO, "cannot write the report: %s", strerror(errno));
	return ret;
}

/* Full counters are most of a snapshot's cost, and only two views show them. */
static void focus(struct top *top)
{
	const struct scene *scene = &top->scene;

	if (!scene->snap)
		return;
	if (!top->feed.fleet)
		feed_focus(&top->feed, top_view(top)->needs_counters && scene->at.node ?
					       scene->at.node->name :
					       "");
	else if (top->view != VIEW_DOMAINS && scene->domain)
		feed_focus(&top->feed, scene->domain->id);
}

/* A paused recording still moves, by seeks and steps; a paused live screen does not. */
static bool frozen(const struct top *top)
{
	return top->feed.paused && !top->scene.snap->replayed;
}

static int update(struct top *top, struct nvl_error *err)
{
	int ret = top_load(top, err);

	if (top->scene.snap && top->scene.snap->replayed)
		replay_advance(top);
	footprint_trim();
	return ret;
}

static int loop(struct top *top, struct nvl_error *err)
{
	int fd = nvl_sampler_fd(top->feed.sampler);

	for (;;) {
		enum terminal_event event;
		int nr_keys, key, ret;
		eventfd_t reads;

		replay_collect(top);
		frame_draw(top);
		for (nr_keys = 0; nr_keys < KEYS_PER_FRAME && (key = terminal_key()) != ERR;
		     nr_keys++) {
			input_handle(top, key);
			if (top->quit)
				return 0;
			frame_draw(top);
		}
		refresh();
		focus(top);

		if (nr_keys == KEYS_PER_FRAME)
			event = terminal_wait(-1, -1, 0);
		else if (frozen(top))
			event = terminal_wait(-1, task_fd(), MSEC_PER_SEC);
		else
			event = terminal_wait(fd, task_fd(), feed_timeout_ms(&top->feed));
		if (event == TERMINAL_END)
			return 0;
		if (event == TERMINAL_DATA)
			eventfd_read(fd, &reads);
		else if (frozen(top) || feed_timeout_ms(&top->feed))
			continue;
		ret = update(top, err);
		if (ret)
			return ret;
	}
}

static int watch(struct top *top, const struct nvl_args *args, struct nvl_error *err)
{
	int ret;

	nvl_sampler_wait(top->feed.sampler, 0, QUICK_FAILURE_MS);
	ret = update(top, err) ?: terminal_open(!nvl_arg(args, "no-mouse"), err);
	if (!ret) {
		theme_init(!nvl_arg(args, "no-color"), nvl_arg(args, "ascii"));
		ret = loop(top, err);
		terminal_close();
	}
	trend_clear(&top->trend);
	difference_forget();
	scene_clear(&top->scene);
	nvl_snapshot_free(top->feed.snap);
	return ret;
}

/* A task that a dead host or disk holds up still uses the settings, so nothing may be freed. */
static void stop_tasks(int status, const struct nvl_error *err)
{
	if (days_stop() && past_stop() && replay_stop())
		return;
	if (status)
		nvl_log("%s", err->text);
	terminal_pass_signal();
	_exit(status);
}

static int exit_status(const struct feed *feed, int ret)
{
	if (!ret)
		return 0;
	return feed->refused ? NVL_EXIT_USAGE : NVL_EXIT_ERROR;
}

static int run(const struct nvl_settings *settings, struct nvl_error *err)
{
	const struct nvl_args *args = settings->args;
	struct top top = { .views = views };
	struct nvl_source_config config;
	int ret;

	ret = nvl_source_configure(&config, settings, err);
	config.interactive = !nvl_arg(args, "once") && terminal_interactive();
	if (!ret)
		ret = nvl_settings_need(settings, NVL_SETTINGS_LIMITS, err);
	if (!ret)
		ret = nvl_selection_parse(&top.feed.selection, args, err);
	if (!ret)
		ret = nvl_sampler_open(&config, &top.feed.sampler, err);
	if (ret) {
		nvl_selection_free(&top.feed.selection);
		return ret == -EINVAL ? NVL_EXIT_USAGE : NVL_EXIT_ERROR;
	}
	top.feed.config = &config;
	top.feed.limits = settings->limits;
	top.feed.interval_ms = config.interval_ms;
	top.feed.window_ms = config.window_ms;

	if (config.interactive) {
		ret = watch(&top, args, err);
		nvl_sampler_stop(top.feed.sampler);
		stop_tasks(exit_status(&top.feed, ret), err);
	} else {
		ret = print_once(&top.feed, err);
	}
	nvl_selection_free(&top.feed.selection);
	return exit_status(&top.feed, ret);
}

int main(int argc, char **argv)
{
	const struct nvl_option *const tables[] = { options, nvl_source_options(), NULL };
	const struct nvl_command command = {
		.name = "nvltop",
		.summary =
			"Watch the NVLink fabric of a host, a rack or a fleet. Press ? for the keys.",
		.tables = tables,
	};
	struct nvl_settings settings;
	struct nvl_args args = {};
	struct nvl_error err;
	int ret, status;

	footprint_init();
	setlocale(LC_CTYPE, "");
	ret = nvl_args_parse(&args, &command, argc, argv, &err);
	if (ret) {
		status = ret < 0 ? NVL_EXIT_USAGE : 0;
	} else {
		nvl_settings_load(&settings, &args);
		status = run(&settings, &err);
		nvl_settings_free(&settings);
	}
	if (status)
		nvl_log("%s", err.text);
	nvl_args_free(&args);
	terminal_pass_signal();
	return status;
}
