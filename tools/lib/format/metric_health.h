/* SPDX-License-Identifier: GPL-2.0 */
/* The metrics that come from a verdict: what the alerts and a fleet's service list are made of. */
#ifndef NVL_FORMAT_METRIC_HEALTH_H
#define NVL_FORMAT_METRIC_HEALTH_H

#include "format/metric_page.h"
#include "health/health.h"

/* @domain labels every series. The other arguments are those of nvl_metrics_text(). */
void nvl_write_health_metrics(struct nvl_exposition *page, const struct nvl_snapshot *snap,
			      const struct nvl_health *health, const struct nvl_thresholds *limits,
			      const char *domain);

#endif
