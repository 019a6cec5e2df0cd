/* SPDX-License-Identifier: GPL-2.0 */
/* After a tray swap: did a link's errors move with the tray, or stay with the slot? No I/O. */
#ifndef NVL_LINK_HISTORY_SWAPS_H
#define NVL_LINK_HISTORY_SWAPS_H

#include "link_history/stays.h"

enum nvl_follows {
	NVL_FOLLOWS_UNKNOWN, /* it cannot be told yet */
	NVL_FOLLOWS_SLOT,
	NVL_FOLLOWS_TRAY,
	NVL_FOLLOWS_BOTH,
};

extern const struct nvl_names nvl_follows_words;

struct nvl_swap {
	char port[32];
	/* The position, and the GPU that left it. */
	char node[NVL_TEXT_SIZE];
	char device[NVL_TEXT_SIZE];
	s64 slot;
	char old_uuid[NVL_TEXT_SIZE];
	char new_uuid[NVL_TEXT_SIZE]; /* "" if its successor is not in view */
	s64 time_ms;
	enum nvl_follows follows;
	char summary[NVL_TEXT_SIZE];
	char evidence[2 * NVL_TEXT_SIZE];
	char action[NVL_TEXT_SIZE];
};

#define NVL_MAX_SWAPS 2

/*
 * The swaps that bear on a link of @stay: the one that brought its GPU here, and the one in which
 * that GPU left its last position. Those with no errors on either side are left out. Returns how
 * many there are.
 */
size_t nvl_swaps_find(const struct nvl_stays *stays, const struct nvl_stay *stay, const char *port,
		      struct nvl_swap swaps[NVL_MAX_SWAPS]);
/* Whether the link had errors within a month of @stay's start, and nothing is known from before. */
bool nvl_swaps_lack_past(const struct nvl_stays *stays, const struct nvl_stay *stay,
			 const char *port);

#endif
