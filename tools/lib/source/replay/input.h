/* SPDX-License-Identifier: GPL-2.0 */
/* What --replay and diff take: our own recordings and snapshots, or saved output. */
#ifndef NVL_SOURCE_REPLAY_INPUT_H
#define NVL_SOURCE_REPLAY_INPUT_H

#include "source/replay/timeline.h"
#include "source/saved/saved.h"

/* Zeroed means empty. It holds one kind or the other, since saved output has no course in time. */
struct nvl_input {
	struct nvl_timeline timeline;
	struct nvl_saved *saved;
};

int nvl_input_add(struct nvl_input *input, const char *path, struct nvl_error *err);
void nvl_input_close(struct nvl_input *input);

/* -EINVAL if @input is saved output and the option @name gives a time in it. */
int nvl_input_check_time(const struct nvl_input *input, const struct nvl_args *args,
			 const char *name, struct nvl_error *err);

#endif
