/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The GPUs are read by a process of their own. The driver can crash it or hang it for good, and
 * nvlctl still passes on the command's signals and exit code.
 */
#ifndef NVLCTL_STAT_METER_H
#define NVLCTL_STAT_METER_H

#include <sys/types.h>

#include "format/buffer.h"
#include "measure.h"
#include "result.h"

struct meter {
	s64 wait_ms; /* the most that it may delay the start, and the end */
	pid_t pid; /* 0 if there is none */
	int fd;
	int error; /* why there is none */
	struct nvl_buffer received;
	size_t taken; /* of that text */
};

/*
 * Start it, with every signal blocked, and wait for its first sample. This fails only for a mistake
 * on the command line, with -EINVAL.
 */
int meter_start(struct meter *meter, const struct nvl_settings *settings,
		const struct nvl_selection *selection, s64 wait_ms, struct nvl_error *err);
/* If nothing could be measured, @result has no GPU and a note that says why. */
void meter_result(struct meter *meter, s64 begin_ms, s64 end_ms, struct result *result);
void meter_stop(struct meter *meter);

#endif
