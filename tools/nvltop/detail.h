/* SPDX-License-Identifier: GPL-2.0 */
/* All that is known of a finding, an incident or a victim, for the lower part of Findings. */
#ifndef NVLTOP_DETAIL_H
#define NVLTOP_DETAIL_H

#include "items.h"

/* @incidents are those that the item was built from. */
void draw_detail(struct area area, const struct item *item, const struct scene *scene,
		 const struct nvl_incidents *incidents);
/* "tray03, tray07": the hosts that have this reason, or if it is NULL those that gave no reply. */
struct nvl_sentence hosts_not_asked(const struct nvl_answers *answers, const char *reason);
void draw_place(struct area *line, enum style style, const char *node, const char *device,
		const char *port);

#endif
