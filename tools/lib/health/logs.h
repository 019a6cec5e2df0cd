/* SPDX-License-Identifier: GPL-2.0 */
/* The verdict on saved logs that come with no state of the GPUs. */
#ifndef NVL_HEALTH_LOGS_H
#define NVL_HEALTH_LOGS_H

#include "health/health.h"
#include "health/messages.h"

/* Reorders @bursts. Each of the snapshot's @problems is a file that could not be judged. */
void nvl_logs_judge(struct nvl_health *health, struct nvl_bursts *bursts, s64 lines,
		    const struct nvl_snapshot *problems, const struct nvl_thresholds *limits);

#endif
