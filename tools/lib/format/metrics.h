/* SPDX-License-Identifier: GPL-2.0 */
/* One daemon's snapshot in Prometheus's text format, version 0.0.4. */
#ifndef NVL_FORMAT_METRICS_H
#define NVL_FORMAT_METRICS_H

#include "health/health.h"

#define NVL_METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* What a page leaves out unless it is asked for. */
#define NVL_METRICS_FEC_BINS 0x1
#define NVL_METRICS_JOBS 0x2 /* and their users */

/*
 * The first node, which there must be, is the daemon's own: Prometheus names it by its target. The
 * series of any other get an "other_node" label. @health is the verdict on @snap under @limits.
 * Those may be NULL. The caller frees.
 */
char *nvl_metrics_text(const struct nvl_snapshot *snap, const struct nvl_health *health,
		       const struct nvl_thresholds *limits, unsigned int extras);

#endif
