/* SPDX-License-Identifier: GPL-2.0 */
/* One tray, GPU or link as plain text, with the findings that bear on it. */
#ifndef NVL_FORMAT_PART_REPORT_H
#define NVL_FORMAT_PART_REPORT_H

#include <stdio.h>

#include "health/health.h"
#include "model/part.h"

/* A finding with all its evidence, and its victims in a few lines however many they are. */
void nvl_finding_print_summary(FILE *out, const struct nvl_finding *finding);

/* @part is in @snap. The whole rack is judged, since it tells a cause from a victim. */
void nvl_report_part(FILE *out, const struct nvl_snapshot *snap, const struct nvl_part *part,
		     const struct nvl_thresholds *limits, bool all_links);

#endif
