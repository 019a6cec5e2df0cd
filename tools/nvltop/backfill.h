/* SPDX-License-Identifier: GPL-2.0 */
/* Fills the plots of a replay from the samples around its position, without playing them. */
#ifndef NVLTOP_BACKFILL_H
#define NVLTOP_BACKFILL_H

#include "feed.h"

/* Start on the samples that lead up to the feed's snapshot. */
void backfill_start(const struct feed *feed);
bool backfill_busy(void);
/* Replace @trend, if they have been read. */
void backfill_collect(const struct feed *feed, struct trend *trend);
bool backfill_stop(void); /* as task_stop() */

#endif
