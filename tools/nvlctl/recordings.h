/* SPDX-License-Identifier: GPL-2.0 */
/* The recordings that a verb looks back through. */
#ifndef NVLCTL_RECORDINGS_H
#define NVLCTL_RECORDINGS_H

#include "config/settings.h"
#include "source/replay/timeline.h"

/* Add those of --replay. If @timeline is still empty, add this host's history folder. */
int recordings_open(struct nvl_timeline *timeline, const struct nvl_settings *given,
		    struct nvl_error *err);

#endif
