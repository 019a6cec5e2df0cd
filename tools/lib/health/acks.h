/* SPDX-License-Identifier: GPL-2.0 */
/* For those who make an acknowledgement, or apply one without the snapshot behind a finding. */
#ifndef NVL_HEALTH_ACKS_H
#define NVL_HEALTH_ACKS_H

#include "health/ack_match.h"
#include "health/health.h"

/* Add to @ack's covers what its part of @node shows now, and the effects of that on other trays. */
void nvl_ack_note_symptoms(struct nvl_ack *ack, const struct nvl_node *node,
			   const struct nvl_snapshot *snap, const struct nvl_thresholds *limits);

/*
 * Whether an acknowledgement of the finding's tray covers it, going by its rule, severity and place
 * alone. The rules compare each symptom, and so also notice a new fault inside a known finding.
 */
bool nvl_ack_covers_finding(const struct nvl_ack *ack, const struct nvl_finding *finding);

#endif
