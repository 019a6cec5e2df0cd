// SPDX-License-Identifier: GPL-2.0
#include "live.h"

#include <sys/wait.h>

#include "base/clock.h"
#include "command.h"
#include "destination.h"
#include "meter.h"
#include "report.h"
#include "result_json.h"
#include "sampling/select.h"
#include "task.h"

#define DEFAULT_WAIT_MS 3000
#define LONGEST_WAIT_MS (600 * MSEC_PER_SEC)

static void describe_command(struct result *result, const struct command *command, char **argv)
{
	for (; *argv && strlen(result->command) < sizeof(result->command) - 1; argv++) {
		const char *quote = !**argv || strpbrk(*argv, " \t\n") ? "'" : "";

		nvl_text_join(result->command, " ", "%s%s%s", quote, *argv, quote);
	}
	if (WIFEXITED(command->status))
		result->exit_code = WEXITSTATUS(command->status);
	else
		result->signal = WTERMSIG(command->status);
	result->task = task_rank();
	result->start_ms = command->start_wall_ms;
	result->elapsed_ms = command->end_ms - command->begin_ms;
}

static void write_report(struct destination *destination, const struct result *result, bool json)
{
	char *text = json ? result_to_line(result) : NULL;
	size_t len;
	FILE *out = json ? NULL : open_memstream(&text, &len);

	if (out) {
		/* The command's last line may be unfinished, as a progress bar's is. */
		if (!destination->path)
			fputc('\n', out);
		report_print(out, result);
		fclose(out);
	}
	destination_write(destination, text ?: "out of memory\n");
	free(text);
}

static int run_measured(struct command *command, struct meter *meter,
			struct destination *destination, const struct nvl_args *args,
			struct nvl_error *err)
{
	int ret = command_run(command, args->after_dashes, err);
	struct result result;

	if (ret) {
		meter_stop(meter);
		destination_abandon(destination);
		nvl_log("%s", err->text);
		return ret;
	}
	meter_result(meter, command->begin_ms, command->end_ms, &result);
	meter_stop(meter);
	command_release_signals(command);
	describe_command(&result, command, args->after_dashes);
	write_report(destination, &result, nvl_arg(args, "json"));
	result_free(&result);
	return command_exit_code(command);
}

int live_run(const struct nvl_settings *settings, const struct nvl_selection *selection,
	     struct nvl_error *err)
{
	const struct nvl_args *args = settings->args;
	struct destination destination;
	struct nvl_source_config config;
	s64 wait_ms = DEFAULT_WAIT_MS;
	struct command command;
	struct meter meter;
	int ret =
		nvl_arg_duration(args, "wait", NVL_MIN_INTERVAL_MS, LONGEST_WAIT_MS, &wait_ms, err);

	ret = ret ?: nvl_source_configure(&config, settings, err);
	ret = ret ?: command_prepare(&command, err);
	ret = ret ?: destination_open(&destination, args, err);
	if (ret)
		return ret;
	ret = meter_start(&meter, settings, selection, wait_ms, err);
	if (!ret)
		return run_measured(&command, &meter, &destination, args, err);
	meter_stop(&meter);
	destination_abandon(&destination);
	return ret;
}
