/* SPDX-License-Identifier: GPL-2.0 */
/* Events, and what happened in a period, as text and as JSON. */
#ifndef NVL_FORMAT_PERIOD_H
#define NVL_FORMAT_PERIOD_H

#include <json-c/json.h>
#include <stdio.h>

#include "model/period.h"

/* The time by its host's clock, the place, and the log line or the change. */
void nvl_event_print(FILE *out, const char *node, const struct nvl_event *event);
struct nvl_sentence nvl_event_title(const struct nvl_event *event); /* "Xid 149" */
/* Of many like events, such as one Xid on every GPU of a job, only the first @few get a line. */
void nvl_period_print(FILE *out, const struct nvl_period *period, size_t few);
struct json_object *nvl_json_from_period(const struct nvl_period *period);

#endif
