/* SPDX-License-Identifier: GPL-2.0 */
/* Every domain's sums and verdict, from one query that touches no series of a link. */
#ifndef NVL_SOURCE_PROMETHEUS_FLEET_H
#define NVL_SOURCE_PROMETHEUS_FLEET_H

#include "source/own_rack.h"
#include "source/prometheus/series.h"

/* How long a host whose scrapes fail is still known by its name and place. */
#define PROM_LOOKBACK "[6h]"

/* The last info series of each host that is still a target of Prometheus but does not answer. */
#define PROM_SILENT_HOSTS                                                                         \
	"((last_over_time(" PROM_HOST_INFO PROM_LOOKBACK ") unless on (instance) " PROM_HOST_INFO \
	") and on (job, instance) up)"

/* How many hosts of each domain have a current list of their links to service. */
#define PROM_RANKED_HOSTS                                                 \
	"count by (domain) (max by (domain, instance) (" NVL_METRIC_RISKS \
	") and on (instance) nvlfabric_node_live == 1)"

/* The links of the highest @scores, with their @amounts as a label. @top follows "topk". */
#define PROM_RISK_LABELS "(domain, host, device, port, tray, slot, sign)"
#define PROM_TOP_RISKS(top, scores, amounts)                                           \
	"topk " top "max by " PROM_RISK_LABELS " (" scores ")) * on " PROM_RISK_LABELS \
	" group_left (amount) count_values by " PROM_RISK_LABELS                       \
	" (\"amount\", max by " PROM_RISK_LABELS " (" amounts "))"

/* Add each domain's summary and links to watch to @snap. Fails if there is no domain. */
int prom_fleet_read(struct prom_api *api, const struct nvl_own_rack *own,
		    const struct nvl_thresholds *limits, struct nvl_snapshot *snap,
		    struct nvl_error *err);

#endif
