/* SPDX-License-Identifier: GPL-2.0 */
/* The controls of a recording. */
#ifndef NVLTOP_REPLAY_H
#define NVLTOP_REPLAY_H

#include "top.h"

/* False for a key that is not one of them. */
bool replay_key(struct top *top, int key);
/* Pause at this time, and select the finding with this @key if there is one then. */
void replay_go_to(struct top *top, s64 time_ms, const char *key);
/* After each snapshot from the source. */
void replay_advance(struct top *top);
/* Before each frame: take in what the search and the plots' reader have found. */
void replay_collect(struct top *top);
bool replay_stop(void); /* as task_stop() */
void replay_draw(const struct top *top, struct area line);

/* Saved output is replayed too, but stands still. The second says when it is from. */
bool replay_is_saved(const struct top *top);
void replay_draw_saved(const struct top *top, struct area *line);

#endif
