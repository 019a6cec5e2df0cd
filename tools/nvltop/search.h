/* SPDX-License-Identifier: GPL-2.0 */
/* Reads ahead in a replay for the next fault. */
#ifndef NVLTOP_SEARCH_H
#define NVLTOP_SEARCH_H

#include "causes.h"
#include "feed.h"

void search_start(const struct feed *feed, s64 from_ms);
void search_cancel(void);
/* The time that it has reached, or NVL_UNKNOWN if no search is running. */
s64 search_position_ms(void);
/* True once it has ended. If it reached the end of the recording, @found has no key. */
bool search_collect(struct onset *found);
bool search_stop(void); /* as task_stop() */

#endif
