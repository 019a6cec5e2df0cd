/* SPDX-License-Identifier: GPL-2.0 */
/* A verdict and its findings, as text and as JSON. */
#ifndef NVL_FORMAT_FINDINGS_H
#define NVL_FORMAT_FINDINGS_H

#include <json-c/json.h>
#include <stdio.h>

#include "health/health.h"

#define NVL_HEADLINE_SIZE 121

/* "FAIL tray01 gpu1 nvlink5 down for 42 s (Xid 149, signal)": short enough for a drain reason. */
void nvl_findings_headline(char line[NVL_HEADLINE_SIZE], const struct nvl_health *health);

/* The headline, the findings and the links to watch. Unless @all, long lists are cut short. */
void nvl_findings_print(FILE *out, const struct nvl_health *health, bool all);

/* One of them, after an empty line. */
void nvl_finding_print(FILE *out, const struct nvl_finding *finding, bool name_domain, bool all);

struct json_object *nvl_json_from_finding(const struct nvl_finding *finding);
struct json_object *nvl_json_from_health(const struct nvl_health *health);

#endif
