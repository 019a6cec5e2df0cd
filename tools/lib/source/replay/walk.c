// SPDX-License-Identifier: GPL-2.0
#include "source/replay/walk.h"

#include <errno.h>

#include "base/clock.h"

/* Up to this long, every sample is read. Beyond it, about so many key frames of each track. */
#define SHORT_SPAN_MS (90 * MSEC_PER_SEC)
#define KEY_FRAMES 120
/* A host is silent if it has missed this many samples, and this much time. */
#define MISSED_SAMPLES 3
#define SHORTEST_SILENCE_MS (5 * MSEC_PER_SEC)

/*
 * A sample lists the last hour's events, so few samples are needed. Each file's last one is among
 * them: it has the counters from before a reboot, and shows where the host fell silent.
 */
static s64 next_stop(struct nvl_track *track, s64 time_ms, s64 from_ms, s64 to_ms)
{
	s64 stride_ms = min((to_ms - from_ms) / KEY_FRAMES, NVL_HISTORY_MS / 2);
	s64 file_end_ms = nvl_track_file_end(track, time_ms), next_ms;

	if (to_ms - from_ms <= SHORT_SPAN_MS || file_end_ms <= time_ms)
		next_ms = nvl_track_next(track, time_ms);
	else
		next_ms = nvl_track_next_key(track, min(time_ms + stride_ms, file_end_ms - 1));
	if (time_ms >= to_ms || next_ms == NVL_UNKNOWN)
		return NVL_UNKNOWN;
	return min(next_ms, to_ms);
}

static void walk_track(struct nvl_track *track, struct nvl_period *period)
{
	for (s64 time_ms = period->from_ms; time_ms != NVL_UNKNOWN;
	     time_ms = next_stop(track, time_ms, period->from_ms, period->to_ms)) {
		s64 next_ms = nvl_track_next(track, time_ms), sample_ms;
		const struct nvl_snapshot *snap = nvl_track_at(track, time_ms, &sample_ms);

		if (!snap)
			continue;
		nvl_period_add_sample(period, snap, sample_ms);
		if (next_ms == NVL_UNKNOWN || next_ms > period->to_ms)
			continue;
		nvl_for_each_node(node, snap) {
			s64 gap_ms = next_ms - sample_ms;

			if (node->state == NVL_NODE_LIVE && gap_ms > SHORTEST_SILENCE_MS &&
			    gap_ms / MISSED_SAMPLES > max(snap->interval_ms, node->interval_ms))
				nvl_period_add_silence(period, node->name, sample_ms, next_ms);
		}
	}
}

void nvl_timeline_walk(struct nvl_timeline *timeline, struct nvl_period *period)
{
	array_for_each(track, timeline->tracks, timeline->nr_tracks)
		walk_track(*track, period);
}

/* Gives -EINVAL if some sample shows the host's devices and not the part, else -ENOENT. */
static int resolve_in_track(struct nvl_track *track, s64 from_ms, s64 to_ms, struct nvl_part *part,
			    struct nvl_error *err)
{
	int ret = -ENOENT;

	for (s64 time_ms = from_ms; time_ms != NVL_UNKNOWN;
	     time_ms = next_stop(track, time_ms, from_ms, to_ms)) {
		s64 sample_ms;
		const struct nvl_snapshot *snap = nvl_track_at(track, time_ms, &sample_ms);
		const struct nvl_node *node = snap ? nvl_host_find(snap, part->node) : NULL;

		if (!node || (part->device[0] && !node->nr_devices))
			continue;
		ret = nvl_part_resolve(part, snap, err);
		if (!ret)
			break;
	}
	return ret;
}

int nvl_timeline_resolve(struct nvl_timeline *timeline, s64 from_ms, s64 to_ms,
			 struct nvl_part *part, struct nvl_error *err)
{
	struct nvl_snapshot *last = nvl_snapshot_new();
	int ret, at_end;
	bool refused = false;

	nvl_timeline_read(timeline, to_ms, last);
	at_end = nvl_part_resolve(part, last, err);
	ret = at_end || !nvl_node_find(last, part->node)->nr_devices ? -ENOENT : 0;
	nvl_snapshot_free(last);

	for (size_t i = 0; ret && i < timeline->nr_tracks; i++) {
		ret = resolve_in_track(timeline->tracks[i], from_ms, to_ms, part, err);
		refused |= ret == -EINVAL;
	}
	return !ret ? 0 : refused ? -EINVAL : at_end;
}
