// SPDX-License-Identifier: GPL-2.0
/* Recordings as a source: a position on their timeline, which moves. Saved output stands still. */
#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "source/replay/input.h"
#include "source/replay/look_ahead.h"
#include "source/replay/window.h"
#include "source/source.h"

#define FASTEST_PERCENT 10000000LL

struct replay {
	struct nvl_source source;
	struct nvl_input input;
	bool interactive;
	s64 window_ms;
	/* The input again, if the window is short, so that neither position has to seek back. */
	struct nvl_timeline window_start;
	s64 position_ms;
	s64 speed_percent;
	s64 moved_ms; /* the monotonic clock when it was at that position; unknown before a read */
	struct nvl_snapshot *damage; /* shown on the screen until the user moves on */
};

static void move_to(struct replay *replay, s64 time_ms)
{
	replay->position_ms =
		min(max(time_ms, replay->input.timeline.start_ms), replay->input.timeline.end_ms);
	replay->moved_ms = nvl_monotonic_ms();
}

static void play(struct replay *replay)
{
	s64 elapsed_ms = replay->moved_ms == NVL_UNKNOWN ? 0 :
							   nvl_monotonic_ms() - replay->moved_ms;

	move_to(replay, replay->position_ms + elapsed_ms * replay->speed_percent / 100);
}

static void narrow_window(struct replay *replay, struct nvl_snapshot *snap)
{
	struct nvl_snapshot *earlier = nvl_snapshot_new();

	nvl_timeline_read(&replay->window_start, replay->position_ms - replay->window_ms, earlier);
	nvl_replay_narrow(snap, earlier, replay->window_ms);
	nvl_snapshot_free(earlier);
}

static void read_saved(struct nvl_saved *saved, struct nvl_snapshot *snap)
{
	struct nvl_snapshot *copy = nvl_snapshot_copy(nvl_saved_latest(saved));

	*snap = *copy;
	free(copy);
}

static int replay_read(struct nvl_source *source, struct nvl_snapshot *snap, struct nvl_error *err)
{
	struct replay *replay = container_of(source, struct replay, source);

	if (replay->input.saved) {
		read_saved(replay->input.saved, snap);
		return 0;
	}
	play(replay);
	nvl_timeline_read(&replay->input.timeline, replay->position_ms, snap);
	if (replay->window_start.nr_tracks)
		narrow_window(replay, snap);
	nvl_timeline_report_damage(&replay->input.timeline,
				   replay->interactive ? replay->damage : NULL);
	nvl_problems_add_copies(snap, replay->damage);
	return 0;
}

static int replay_control(struct nvl_source *source, const struct nvl_request *request,
			  struct nvl_error *err)
{
	struct replay *replay = container_of(source, struct replay, source);

	switch (request->kind) {
	case NVL_REQUEST_SEEK:
		replay->damage->nr_problems = 0;
		move_to(replay, request->value);
		break;
	case NVL_REQUEST_STEP:
		replay->damage->nr_problems = 0;
		for (s64 steps = llabs(request->value); steps; steps--)
			move_to(replay, nvl_timeline_step(&replay->input.timeline,
							  replay->position_ms, request->value < 0));
		break;
	case NVL_REQUEST_SPEED:
		play(replay);
		replay->speed_percent = min(max(request->value, 0LL), FASTEST_PERCENT);
		break;
	default:
		break;
	}
	return 0;
}

static void replay_close(struct nvl_source *source)
{
	struct replay *replay = container_of(source, struct replay, source);

	nvl_input_close(&replay->input);
	nvl_timeline_close(&replay->window_start);
	nvl_snapshot_free(replay->damage);
	free(replay);
}

static int replay_open(const struct nvl_source_config *config, struct nvl_source **source,
		       struct nvl_error *err)
{
	struct replay *replay = xzalloc(sizeof(*replay));
	bool plays = config->follows || config->interactive || config->daemon;
	const char *path;
	int ret = 0;

	replay->damage = nvl_snapshot_new();
	if (!nvl_arg(config->args, "replay"))
		ret = nvl_fail(err, EINVAL, "--at needs --replay FILE");
	for (size_t i = 0; !ret && (path = nvl_arg_nth(config->args, "replay", i)); i++) {
		ret = nvl_input_add(&replay->input, path, err);
		if (!ret && !replay->input.saved && config->window_ms < NVL_HISTORY_MS)
			ret = nvl_timeline_add(&replay->window_start, path, err);
	}
	ret = ret ?: nvl_input_check_time(&replay->input, config->args, "at", err);

	/* A single report is about how things ended. */
	replay->position_ms = plays ? replay->input.timeline.start_ms :
				      replay->input.timeline.latest_ms;
	if (!ret)
		ret = nvl_timeline_arg(&replay->input.timeline, config->args, "at",
				       &replay->position_ms, err);
	if (ret) {
		replay_close(&replay->source);
		return ret;
	}
	if (!plays && nvl_arg(config->args, "at"))
		nvl_replay_look_ahead(&replay->input.timeline, replay->position_ms, config);
	replay->interactive = config->interactive;
	replay->window_ms = config->window_ms;
	replay->speed_percent = plays ? 100 : 0;
	replay->moved_ms = NVL_UNKNOWN;
	*source = &replay->source;
	return 0;
}

static const struct nvl_option replay_options[] = {
	{ "replay", "FILE",
	  "read a recording, snapshot, history, bug report or nvidia-smi output; repeat to join" },
	{ "at", "TIME", "in the replay: 14:05, 2026-03-01T14:05Z, start, end, +90s or -5m" },
	{},
};

static const struct nvl_source_type replay_source_type = {
	.name = "replay",
	.role = NVL_SOURCE_ALONE,
	.rank = 90,
	.options = replay_options,
	.nr_selectors = 2,
	.open = replay_open,
	.read = replay_read,
	.control = replay_control,
	.close = replay_close,
};

NVL_SOURCE(replay_source_type);
