/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVL_LINK_HISTORY_RANKING_H
#define NVL_LINK_HISTORY_RANKING_H

#include "link_history/service.h"
#include "link_history/stays.h"

/*
 * Add the links of a stay that is current to @list, with what came after their last repair. That
 * may ask its journal again. Call nvl_service_rank() after the last.
 */
int nvl_service_add_stay(struct nvl_service_list *list, const struct nvl_stays *stays,
			 const struct nvl_stay *stay, const char *port, struct nvl_error *err);

/* Add the links of running hosts whose journal is not in view, going by their last hour alone. */
void nvl_service_add_others(struct nvl_service_list *list, const struct nvl_stays *stays);

#endif
