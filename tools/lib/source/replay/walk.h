/* SPDX-License-Identifier: GPL-2.0 */
/* Questions about a stretch of a timeline, as against one moment. */
#ifndef NVL_SOURCE_REPLAY_WALK_H
#define NVL_SOURCE_REPLAY_WALK_H

#include "model/period.h"
#include "source/replay/timeline.h"

/* Add what was recorded within @period to it. */
void nvl_timeline_walk(struct nvl_timeline *timeline, struct nvl_period *period);
/* As nvl_part_resolve(), for a part that may be there at any time from @from_ms to @to_ms. */
int nvl_timeline_resolve(struct nvl_timeline *timeline, s64 from_ms, s64 to_ms,
			 struct nvl_part *part, struct nvl_error *err);

#endif
