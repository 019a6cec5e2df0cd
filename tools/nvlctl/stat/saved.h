/* SPDX-License-Identifier: GPL-2.0 */
/* A run, from the results that "nvlctl stat --json" wrote for it: one, or one for each task. */
#ifndef NVLCTL_STAT_SAVED_H
#define NVLCTL_STAT_SAVED_H

#include "model/selection.h"
#include "result.h"

/*
 * @path is a file, which may also hold a job's other output, or a folder of *.json files. Returns
 * 1 if it is a recording or history folder, or may be one. Free @result whatever this returns.
 */
int saved_result(const char *path, const struct nvl_selection *selection, struct result *result,
		 struct nvl_error *err);

#endif
