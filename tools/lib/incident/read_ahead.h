/* SPDX-License-Identifier: GPL-2.0 */
/* Decodes evidence on a second thread, in order of time, a little before it is judged. */
#ifndef NVL_INCIDENT_READ_AHEAD_H
#define NVL_INCIDENT_READ_AHEAD_H

#include "incident/evidence.h"

struct read_ahead;

/* NULL if there is too little to gain. The evidence must not move until it is stopped. */
struct read_ahead *nvl_read_ahead_start(const struct nvl_incident_sources *sources);
/* As nvl_evidence_decode(), which it calls if that has not been done. These two take NULL. */
void nvl_read_ahead_take(struct read_ahead *ahead, struct host_state *state,
			 const struct timeline *timeline, const struct evidence *evidence);
void nvl_read_ahead_stop(struct read_ahead *ahead);

#endif
