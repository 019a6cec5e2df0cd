/* SPDX-License-Identifier: GPL-2.0 */
/* People know when a job died to the minute, so --at often names a time just before the fault. */
#ifndef NVL_SOURCE_REPLAY_LOOK_AHEAD_H
#define NVL_SOURCE_REPLAY_LOOK_AHEAD_H

#include "source/replay/timeline.h"
#include "source/source.h"

/* Log the faults that begin or get worse in the minute from @time_ms, and the time to ask for. */
void nvl_replay_look_ahead(struct nvl_timeline *timeline, s64 time_ms,
			   const struct nvl_source_config *config);

#endif
