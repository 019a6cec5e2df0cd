/* SPDX-License-Identifier: GPL-2.0 */
/* A fleet's links to service, from the past of its daemons' short lists. No link's series is read. */
#ifndef NVL_LINK_HISTORY_FLEET_H
#define NVL_LINK_HISTORY_FLEET_H

#include "config/settings.h"
#include "link_history/service.h"

struct nvl_fleet_ranking {
	struct nvl_service_list list; /* ranked; free its links */
	s64 hosts_ranked; /* whose daemons keep such a list now */
	bool whole_period; /* some daemon did so at the period's start too */
	bool cut; /* there were too many links, so the mildest are left out */
};

/* Over the last @period_ms, for @domains: all of the fleet's, or the one that --domain chose. */
int nvl_fleet_ranking_read(const struct nvl_settings *settings, const struct nvl_domains *domains,
			   s64 period_ms, struct nvl_fleet_ranking *service, struct nvl_error *err);

#endif
