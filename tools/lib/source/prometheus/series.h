/* SPDX-License-Identifier: GPL-2.0 */
/* One daemon's series back into the snapshot that they were written from. */
#ifndef NVL_SOURCE_PROMETHEUS_SERIES_H
#define NVL_SOURCE_PROMETHEUS_SERIES_H

#include "format/metric_table.h"
#include "health/risk.h"
#include "source/prometheus/api.h"

#define PROM_HOST_INFO NVL_METRIC_NODE_INFO "{other_node=\"\"}"
#define PROM_ACK "nvlfabric_ack_age_seconds"
#define PROM_ACK_COVER "nvlfabric_ack_cover_info"

const struct nvl_metric *prom_metric_find(const char *name);
/* Set the members of @object that the series' value and labels carry. */
void prom_series_store(const struct prom_series *series, const struct nvl_metric *metric,
		       void *object);

/* Add a record, or a symptom that one covers, to its daemon's @node. Those past a limit are dropped. */
void prom_series_add_ack(const struct prom_series *series, struct nvl_node *node);
void prom_series_add_cover(const struct prom_series *series, struct nvl_node *node);
/* From the labels "sign" and "amount". It points into @series. */
struct nvl_sign prom_series_sign(const struct prom_series *series);

/* A prom_each. @snapshot already has the daemon's own node. Unknown metrics are skipped. */
int prom_series_add(const struct prom_series *series, void *snapshot, struct nvl_error *err);
/* After the last series. */
void prom_series_finish(struct nvl_snapshot *snap);

#endif
