/* SPDX-License-Identifier: GPL-2.0 */
/* What one recorder saw, by time: a recording, a host's history files, or one saved snapshot. */
#ifndef NVL_SOURCE_REPLAY_TRACK_H
#define NVL_SOURCE_REPLAY_TRACK_H

#include "base/error.h"
#include "model/snapshot.h"

struct nvl_track;

/* Takes over @paths and each of its strings. Files that are no use are skipped, if any is. */
int nvl_track_open(char **paths, size_t nr_paths, struct nvl_track **track, struct nvl_error *err);
void nvl_track_close(struct nvl_track *track);

s64 nvl_track_start(const struct nvl_track *track);
s64 nvl_track_end(const struct nvl_track *track);
/* The time of the first sample after @time_ms, or unknown. */
s64 nvl_track_next(struct nvl_track *track, s64 time_ms);
/* The last sample at or before @time_ms, or NULL. It is valid until the next call on the track. */
const struct nvl_snapshot *nvl_track_at(struct nvl_track *track, s64 time_ms, s64 *sample_ms);

/* Take the oldest message about damage that nobody has taken yet. */
bool nvl_track_damage(struct nvl_track *track, struct nvl_error *message);

#endif
