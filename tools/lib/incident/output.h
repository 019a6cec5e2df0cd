/* SPDX-License-Identifier: GPL-2.0 */
/* Incidents as text and as JSON. */
#ifndef NVL_INCIDENT_OUTPUT_H
#define NVL_INCIDENT_OUTPUT_H

#include "incident/incident.h"

/* After an empty line. Unless @all, its victims take one line. */
void nvl_incident_print(FILE *out, const struct nvl_incident *incident, bool all);
/* "4711 (alice), team/worker-0 (bob)", "none", or "" if that is not known. The caller frees it. */
char *nvl_incident_jobs_text(const struct nvl_incident *incident, bool all);
/* A line for each group of hosts whose journals do not reach back as far as was asked. */
void nvl_incidents_print_unwatched(FILE *out, const struct nvl_incidents *incidents);

/* The members of its finding, and its own. */
struct json_object *nvl_json_from_incident(const struct nvl_incident *incident);
/* The list "not_watched". */
void nvl_json_add_unwatched(struct json_object *root, const struct nvl_incidents *incidents);

#endif
