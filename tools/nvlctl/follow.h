/* SPDX-License-Identifier: GPL-2.0 */
/* nvlctl show --json --follow */
#ifndef NVLCTL_FOLLOW_H
#define NVLCTL_FOLLOW_H

#include "config/settings.h"
#include "model/part.h"
#include "model/selection.h"

/* Print a snapshot a line until a signal comes, the output is closed or a recording ends. */
/* @part is zeroed for everything. */
int follow_run(const struct nvl_settings *settings, struct nvl_part *part,
	       const struct nvl_selection *selection, struct nvl_error *err);

#endif
