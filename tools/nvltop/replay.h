/* SPDX-License-Identifier: GPL-2.0 */
/* The controls of a recording. */
#ifndef NVLTOP_REPLAY_H
#define NVLTOP_REPLAY_H

#include "top.h"

/* False for a key that is not one of them. */
bool replay_key(struct top *top, int key);
/* After each snapshot from the source: carry on a search for the next finding. */
void replay_advance(struct top *top);
void replay_draw(const struct top *top, struct area line);

/* Saved output is replayed too, but stands still. The second says when it is from. */
bool replay_is_saved(const struct top *top);
void replay_draw_saved(const struct top *top, struct area *line);

#endif
