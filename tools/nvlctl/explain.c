// SPDX-License-Identifier: GPL-2.0
/* nvlctl explain: findings from saved logs, bug reports and nvidia-smi output. */
#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "config/config.h"
#include "config/thresholds.h"
#include "klog/lines.h"
#include "source/replay/timeline.h"
#include "source/saved/saved.h"
#include "verb.h"
#include "verdict.h"

/* Also as a log writes it, so that the time at which a finding began can be pasted back. */
static int read_time(const struct nvl_args *args, const char *name, s64 *time_ms,
		     struct nvl_error *err)
{
	int ret = nvl_time_arg(args, name, time_ms, err);
	struct nvl_log_clock clock = nvl_log_clock_now();
	const char *text = nvl_arg(args, name), *end;
	enum nvl_log_time kind;

	/* strptime() would take February 30th. */
	if (!ret || !isalpha((u8)*text))
		return ret;
	end = nvl_log_time_read(text, &clock, &kind, time_ms);
	return end && !*end ? 0 : ret;
}

static int read_window(const struct nvl_args *args, s64 *since_ms, s64 *until_ms,
		       struct nvl_error *err)
{
	int ret = read_time(args, "since", since_ms, err);

	ret = ret ?: read_time(args, "until", until_ms, err);
	/* The whole of the last second is included. */
	if (!ret && *until_ms != NVL_UNKNOWN && !(*until_ms % MSEC_PER_SEC))
		*until_ms += MSEC_PER_SEC - 1;
	if (!ret && *until_ms != NVL_UNKNOWN && *since_ms > *until_ms)
		return nvl_fail(err, EINVAL, "--since %s is after --until %s",
				nvl_time_text(*since_ms).text, nvl_time_text(*until_ms).text);
	return ret;
}

static int explain_run(const struct nvl_settings *settings, struct nvl_error *err)
{
	const struct nvl_args *args = settings->args;
	s64 since_ms = NVL_UNKNOWN, until_ms = NVL_UNKNOWN;
	struct nvl_health health;
	struct nvl_saved *saved;
	int ret;

	if (!args->nr_operands && isatty(STDIN_FILENO))
		return nvl_fail(err, EINVAL, "name a file, or pipe one in: dmesg | nvlctl explain");
	ret = nvl_settings_need(settings, NVL_SETTINGS_LIMITS, err);
	ret = ret ?: read_window(args, &since_ms, &until_ms, err);
	if (ret)
		return ret;

	/* A file that cannot be read does not end the run: it becomes a finding. */
	saved = nvl_saved_new(&settings->limits);
	nvl_saved_set_window(saved, since_ms, until_ms);
	if (!args->nr_operands)
		nvl_saved_add_path(saved, "-", err);
	for (size_t i = 0; i < args->nr_operands; i++)
		nvl_saved_add_path(saved, args->operands[i], err);
	nvl_saved_judge(saved, &health);
	nvl_saved_free(saved);
	return verdict_print(args, &health, NULL);
}

static const struct nvl_option explain_options[] = {
	{ "since", "TIME", "count log messages from then on: 2026-03-01, 2026-03-01T14:05Z or 2h" },
	{ "until", "TIME", "count log messages up to then" },
	VERDICT_JSON_OPTION,
	VERDICT_ALL_OPTION,
	NVL_THRESHOLD_OPTION,
	NVL_OPTION_CONFIG,
	{},
};

static const struct verb explain_verb = {
	.name = "explain",
	.summary = "Find the cause in kernel logs, bug reports and saved nvidia-smi output",
	.operands = "[FILE...]",
	.options = explain_options,
	.error_exit = NVL_VERDICT_UNKNOWN,
	.run = explain_run,
};

VERB(explain_verb);
