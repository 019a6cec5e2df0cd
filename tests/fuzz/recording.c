// SPDX-License-Identifier: GPL-2.0
/*
 * A recording, played forward and back. No mutation gets past a frame's checksum, so an input is
 * the lines inside the frames. One that starts with zstd's magic number is the file itself. A
 * last line "--at TIME" is also read as that option.
 */
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "fuzz.h"
#include "source/replay/walk.h"

#define AT_OPTION "\n--at "
#define MAX_STEPS 8

static const char *pack(const char *input, size_t size)
{
	static ZSTD_CCtx *zstd;
	const char *path;
	char *file = NULL;
	size_t used = 0;

	zstd = zstd ?: ZSTD_createCCtx();
	for (const char *line = input, *end; line < input + size; line = end) {
		size_t room;

		end = memchr(line, '\n', input + size - line);
		end = end ? end + 1 : input + size;
		room = ZSTD_compressBound(end - line);
		file = xrealloc(file, used + room, 1);
		used += ZSTD_compressCCtx(zstd, file + used, room, line, end - line, -5);
	}
	path = fuzz_file("input.nvlrec", file, used);
	free(file);
	return path;
}

static void show(struct nvl_timeline *timeline, s64 time_ms, bool check)
{
	struct nvl_snapshot *snap = nvl_snapshot_new();

	nvl_timeline_read(timeline, time_ms, snap);
	nvl_timeline_report_damage(timeline, snap);
	if (check)
		fuzz_check_snapshot(snap);
	nvl_snapshot_free(snap);
}

static void play(struct nvl_timeline *timeline)
{
	struct nvl_period period = { timeline->start_ms, timeline->end_ms };
	s64 time_ms = timeline->start_ms;

	for (int i = 0; i < MAX_STEPS && time_ms < timeline->end_ms; i++) {
		s64 next_ms = nvl_timeline_step(timeline, time_ms, false);

		if (next_ms < time_ms)
			fuzz_fail("a step forward went from %lld to %lld", time_ms, next_ms);
		show(timeline, time_ms, false);
		time_ms = next_ms;
	}
	show(timeline, timeline->end_ms, true);
	nvl_timeline_walk(timeline, &period);
	nvl_period_finish(&period, true);
	nvl_period_free(&period);
	if (nvl_timeline_step(timeline, timeline->end_ms, true) > timeline->end_ms)
		fuzz_fail("a step back went past the end");
}

static void seek(struct nvl_timeline *timeline, const char *input)
{
	const char *option = strstr(input, AT_OPTION);
	s64 time_ms = timeline->start_ms;
	struct nvl_args args = {};
	struct nvl_error err;

	if (!option)
		return;
	nvl_args_add(&args, "at", option + strlen(AT_OPTION));
	if (nvl_timeline_arg(timeline, &args, "at", &time_ms, &err))
		fuzz_check_error(&err);
	else if (time_ms < timeline->start_ms || time_ms > timeline->end_ms)
		fuzz_fail("--at gave %lld, outside the recording", time_ms);
	nvl_args_free(&args);
}

static void run(char *input, size_t size)
{
	bool packed = !strncmp(input, "\x28\xb5\x2f\xfd", 4);
	const char *path = packed ? fuzz_file("input.nvlrec", input, size) : pack(input, size);
	struct nvl_timeline timeline = {};
	struct nvl_error err;

	if (nvl_timeline_add(&timeline, path, &err)) {
		fuzz_check_error(&err);
	} else {
		seek(&timeline, input);
		play(&timeline);
	}
	nvl_timeline_close(&timeline);
}

static const struct fuzz_target recording_target = { "recording", run, .json_lines = true };
FUZZ_TARGET(recording_target);
