// SPDX-License-Identifier: GPL-2.0
/* nvlctl check: one verdict, as an exit code. */
#include <errno.h>
#include <unistd.h>

#include "accept/accept.h"
#include "base/clock.h"
#include "base/worker.h"
#include "config/config.h"
#include "config/selection.h"
#include "config/thresholds.h"
#include "sampling/guard.h"
#include "sampling/select.h"
#include "sampling/watch.h"
#include "verb.h"
#include "verdict.h"

/* Of the time limit, this much is left for the program's start and for printing the verdict. */
#define RESERVE_MS 400LL

/* A check in progress. The watchdog gives the verdict if a source holds it up past the deadline. */
struct check {
	const struct nvl_settings *settings;
	struct nvl_selection selection;
	s64 timeout_ms; /* or 0 */
	s64 deadline_ms;
	struct nvl_worker watchdog;
	/* Under the watchdog's lock. */
	struct nvl_sampler *sampler; /* while it is open */
	bool observed;
	struct nvl_snapshot *snap; /* once observed; NULL after a failure */
	struct nvl_error err;
};

static int list_thresholds(const struct nvl_thresholds *limits)
{
	puts("[thresholds]");
	array_for_each(info, nvl_threshold_table, nvl_nr_thresholds) {
		double value = nvl_threshold_get(limits, info);

		printf("\n# %s\n# default %g: %s\n", info->help, info->default_value, info->origin);
		if (isinf(value))
			printf("%s = off\n", info->name);
		else
			printf("%s = %g\n", info->name, value);
	}
	return 0;
}

static void judge(struct check *check, struct nvl_health *health, struct nvl_hints *hints)
{
	const char *host = nvl_arg(check->settings->args, "node");
	struct nvl_selection *selection = &check->selection;
	bool selects = nvl_selection_active(selection);

	if (host)
		nvl_selection_keep_host(selection, host);
	verdict_judge(health, check->snap, &check->settings->limits, selects ? NULL : host);
	if (selects)
		nvl_health_select(health, check->snap, selection);
	nvl_hints_build(hints, check->snap, selection);
}

static int print_verdict(struct check *check)
{
	struct nvl_hints hints = {};
	struct nvl_health health;
	int code;

	if (check->snap)
		judge(check, &health, &hints);
	else
		verdict_judge_nothing(&health, check->err.text);
	code = verdict_print(check->settings->args, &health, &hints);
	nvl_hints_free(&hints);
	nvl_snapshot_free(check->snap);
	return code;
}

/* What has been read so far can show a fault, but cannot pass. */
static void take_partial_snapshot(struct check *check)
{
	struct nvl_error ignored;

	nvl_error_set(&check->err, "the sources did not finish within the time limit of %s",
		      nvl_duration_text(check->timeout_ms).text);
	if (check->sampler &&
	    !nvl_sampler_get(check->sampler, NVL_HISTORY_MS, &check->snap, &ignored))
		nvl_problem_add(check->snap, "timeout", check->err.text);
}

/* Nothing can interrupt a call that is stuck in the driver, so this ends the program itself. */
static s64 watchdog_work(struct nvl_worker *worker)
{
	struct check *check = container_of(worker, struct check, watchdog);
	int code;

	if (nvl_monotonic_ms() < check->deadline_ms)
		return check->deadline_ms;
	pthread_mutex_lock(&worker->lock);
	if (!check->observed)
		take_partial_snapshot(check);
	code = print_verdict(check);
	_exit(fflush(stdout) ? NVL_VERDICT_UNKNOWN : code);
}

static const struct nvl_worker_ops watchdog_ops = { .work = watchdog_work };

static int observe(struct check *check, const struct nvl_source_config *config,
		   struct nvl_error *err)
{
	pthread_mutex_t *lock = &check->watchdog.lock;
	struct nvl_snapshot *snap = NULL;
	struct nvl_sampler *sampler;
	struct nvl_guard guard;
	int ret = nvl_sampler_open(config, &sampler, err);

	if (!ret) {
		pthread_mutex_lock(lock);
		check->sampler = sampler;
		pthread_mutex_unlock(lock);
		nvl_guard_start(&guard, sampler);
		ret = nvl_sampler_watch_until(sampler, config->window_ms,
					      nvl_arg(config->args, "window"), check->deadline_ms,
					      &snap, err);
	}
	pthread_mutex_lock(lock);
	check->observed = true;
	check->snap = snap;
	if (ret)
		check->err = *err;
	pthread_mutex_unlock(lock);
	if (sampler)
		nvl_guard_stop(&guard);
	return ret;
}

static int check_mode_options(const struct nvl_args *args, struct nvl_error *err)
{
	static const char *const of_accept[] = { "output", "force", "keep-going" };
	static const char *const of_selection[] = { "job", "gpus", "mine" };

	if (nvl_arg(args, "accept") && nvl_arg(args, "timeout"))
		return nvl_fail(err, EINVAL,
				"--accept runs for its --window, and takes no --timeout");
	array_for_each(name, of_accept, ARRAY_SIZE(of_accept))
		if (nvl_arg(args, *name) && !nvl_arg(args, "accept"))
			return nvl_fail(err, EINVAL, "--%s needs --accept", *name);
	array_for_each(name, of_selection, ARRAY_SIZE(of_selection))
		if (nvl_arg(args, *name) && nvl_arg(args, "accept"))
			return nvl_fail(err, EINVAL,
					"--accept tests a rack or one --node, and takes no --%s",
					*name);
	return 0;
}

static int check_run(const struct nvl_settings *settings, struct nvl_error *err)
{
	struct check check = { .settings = settings, .deadline_ms = NVL_WORKER_NEVER };
	const struct nvl_args *args = settings->args;
	struct nvl_source_config config;
	int ret = nvl_settings_need(settings, NVL_SETTINGS_LIMITS, err) ?:
			  check_mode_options(args, err);

	if (ret)
		return ret;
	if (nvl_arg(args, "list-thresholds"))
		return list_thresholds(&settings->limits);
	if (nvl_arg(args, "accept"))
		return accept_run(settings, err);
	ret = nvl_source_configure(&config, settings, err) ?:
		      nvl_arg_duration(args, "timeout", 0, INT32_MAX, &check.timeout_ms, err);
	ret = ret ?: nvl_selection_parse(&check.selection, args, err);
	config.verdict_only = true;
	if (ret)
		return ret;

	nvl_worker_init(&check.watchdog, &watchdog_ops);
	if (check.timeout_ms) {
		check.deadline_ms = nvl_monotonic_ms() + check.timeout_ms -
				    min(RESERVE_MS, check.timeout_ms / 4);
		nvl_worker_start(&check.watchdog);
	}
	ret = observe(&check, &config, err);
	if (check.timeout_ms)
		nvl_worker_stop(&check.watchdog, NVL_WORKER_NEVER);
	if (ret != -EINVAL)
		ret = print_verdict(&check);
	nvl_selection_free(&check.selection);
	return ret;
}

static const struct nvl_option check_options[] = {
	VERDICT_JSON_OPTION,
	VERDICT_ALL_OPTION,
	{ "window", "SECONDS", "how far back to look (1h); with no daemon, how long to watch (2)" },
	{ "timeout", "SECONDS", "give a verdict within this time, whatever hangs (no limit)" },
	{ "node", "NAME", "give the verdict on this host alone; its rack tells cause from victim" },
	NVL_SELECTION_OPTIONS,
	{ "accept", NULL, "burn-in test: watch for --window (8h) under load, and write a record" },
	{ "keep-going", NULL, "with --accept: watch the whole window even after a failure" },
	{ "output", "FILE", "with --accept: write the record to FILE; - is standard output", 'o' },
	{ "force", NULL, "with --accept: overwrite FILE if it exists", 'f' },
	NVL_THRESHOLD_OPTION,
	{ "list-thresholds", NULL, "print the limits in force, and where the defaults are from" },
	NVL_OPTION_CONFIG,
	{},
};

static const struct verb check_verb = {
	.name = "check",
	.summary = "Judge this host or its rack: exit 0 pass, 1 warn, 2 fail, 3 unknown",
	.options = check_options,
	.reads_source = true,
	.error_exit = NVL_VERDICT_UNKNOWN,
	.run = check_run,
};

VERB(check_verb);
