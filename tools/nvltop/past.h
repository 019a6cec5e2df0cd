/* SPDX-License-Identifier: GPL-2.0 */
/* Fetches incidents for the Findings view: from the journals, or else from the recording itself. */
#ifndef NVLTOP_PAST_H
#define NVLTOP_PAST_H

#include "base/clock.h"
#include "feed.h"
#include "incident/incident.h"

struct past {
	struct nvl_incidents incidents;
	bool scanned; /* they are from the recording's samples */
	struct nvl_error failure; /* empty if they were read */
};

#define PAST_SPAN_MS (7 * NVL_DAY_MS) /* of a live rack */

/* Whether the feed has journals or a recording. */
bool past_exists(const struct feed *feed);
/*
 * Call it for each frame that shows them: it starts a fetch when one is due. NULL until the first
 * has ended. The result is valid until the next call.
 */
const struct past *past_fetch(const struct feed *feed, const struct nvl_health *health);
/* How much of the recording has been read, from 0 to 1; NaN if none is being read. */
double past_progress(void);
bool past_stop(void); /* as task_stop() */

#endif
