/* SPDX-License-Identifier: GPL-2.0 */
/* GET /v1/incidents: one journal's timeline as JSON, and back. */
#ifndef NVL_INCIDENT_QUERY_H
#define NVL_INCIDENT_QUERY_H

#include "incident/timeline.h"

extern const struct nvl_journal_query nvl_incidents_query;

/* Add the timeline and the declarations of @answer's reply, on the reader's clock. */
void nvl_sources_add_answer(struct nvl_incident_sources *sources, const struct nvl_answer *answer);

#endif
