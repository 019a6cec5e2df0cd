/* SPDX-License-Identifier: GPL-2.0 */
/* A run, from a recording or a history folder. */
#ifndef NVLCTL_STAT_RECORDED_H
#define NVLCTL_STAT_RECORDED_H

#include "model/selection.h"
#include "result.h"
#include "source/replay/timeline.h"

/* Between --from and --to; with --job or --mine, only while that had a GPU. */
int recorded_result(struct nvl_timeline *timeline, const struct nvl_args *args,
		    const struct nvl_selection *selection, struct result *result,
		    struct nvl_error *err);

#endif
