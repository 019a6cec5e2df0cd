/* SPDX-License-Identifier: GPL-2.0 */
/* The options that choose GPUs: --job, --gpus and --mine. */
#ifndef NVL_CONFIG_SELECTION_H
#define NVL_CONFIG_SELECTION_H

#include "base/args.h"
#include "model/selection.h"

/* Rows for a table of options. */
/* clang-format off */
#define NVL_SELECTION_OPTIONS \
	{ "job", "ID", "only the GPUs of these Slurm jobs or pods: 4711,4712 or 'team/worker-*'" }, \
	{ "gpus", "LIST", "only these GPUs: 0,1 or 0-3 or tray03/gpu1 or 'tray[01-04]' or UUIDs" }, \
	{ "mine", NULL, "only the GPUs on which you have a process" }
/* clang-format on */

/* With none of the options, @selection has every GPU. After -EINVAL there is nothing to free. */
int nvl_selection_parse(struct nvl_selection *selection, const struct nvl_args *args,
			struct nvl_error *err);
/* Leave out every other host. */
void nvl_selection_keep_host(struct nvl_selection *selection, const char *host);

#endif
