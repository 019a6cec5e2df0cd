/* SPDX-License-Identifier: GPL-2.0 */
/* The rack's incidents, for the verbs that take one. */
#ifndef NVLCTL_INCIDENTS_H
#define NVLCTL_INCIDENTS_H

#include "gather.h"
#include "incident/output.h"

/* Those of the last @span_ms, or all for NVL_UNKNOWN, from the journals of an open @gather. */
int incidents_gather(const struct gather *gather, s64 span_ms, struct nvl_incidents *incidents,
		     struct nvl_error *err);

#endif
