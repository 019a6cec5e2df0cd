/* SPDX-License-Identifier: GPL-2.0 */
/* Every domain's sums and verdict, from one query that touches no series of a link. */
#ifndef NVL_SOURCE_PROMETHEUS_FLEET_H
#define NVL_SOURCE_PROMETHEUS_FLEET_H

#include "format/metric_table.h"
#include "source/own_rack.h"
#include "source/prometheus/api.h"

/* How long a host whose scrapes fail is still known by its name and place. */
#define PROM_LOOKBACK "[6h]"
#define PROM_HOST_INFO NVL_METRIC_NODE_INFO "{other_node=\"\"}"

/* The last info series of each host that is still a target of Prometheus but does not answer. */
#define PROM_SILENT_HOSTS                                                                         \
	"((last_over_time(" PROM_HOST_INFO PROM_LOOKBACK ") unless on (instance) " PROM_HOST_INFO \
	") and on (job, instance) up)"

/* How many hosts of each domain have a current list of their links to service. */
#define PROM_RANKED_HOSTS                                                 \
	"count by (domain) (max by (domain, instance) (" NVL_METRIC_RISKS \
	") and on (instance) nvlfabric_node_live == 1)"

/* Add each domain's summary and links to watch to @snap. Fails if there is no domain. */
int prom_fleet_read(struct prom_api *api, const struct nvl_own_rack *own, struct nvl_snapshot *snap,
		    struct nvl_error *err);

#endif
