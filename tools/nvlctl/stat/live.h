/* SPDX-License-Identifier: GPL-2.0 */
/* "nvlctl stat -- COMMAND" */
#ifndef NVLCTL_STAT_LIVE_H
#define NVLCTL_STAT_LIVE_H

#include "config/settings.h"
#include "model/selection.h"

/* Returns the command's exit code, or a negative errno if it was not run for a fault of ours. */
int live_run(const struct nvl_settings *settings, const struct nvl_selection *selection,
	     struct nvl_error *err);

#endif
