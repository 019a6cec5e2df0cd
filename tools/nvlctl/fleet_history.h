/* SPDX-License-Identifier: GPL-2.0 */
/* "nvlctl history --prometheus": the links to service of many racks. */
#ifndef NVLCTL_FLEET_HISTORY_H
#define NVLCTL_FLEET_HISTORY_H

#include "config/settings.h"

/* A @part, which is NULL for none, is refused with the command that shows it. */
int fleet_history_run(const struct nvl_settings *settings, const char *part, s64 period_ms,
		      struct nvl_error *err);

#endif
