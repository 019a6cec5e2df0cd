/* SPDX-License-Identifier: GPL-2.0 */
/* The work of the process that reads the GPUs while a command runs. meter.h is its other end. */
#ifndef NVLCTL_STAT_MEASURE_H
#define NVLCTL_STAT_MEASURE_H

#include "config/settings.h"
#include "model/selection.h"

/* It sends lines, each beginning with one of these. */
enum measure_message {
	MEASURE_READY = 'R', /* the first sample is taken; any text is a warning */
	MEASURE_USAGE = 'U', /* the command line is wrong, and this is why */
	MEASURE_RESULT = '{', /* JSON. A later one replaces an earlier one */
};

/* What it is sent once the command has ended, by nvl_monotonic_ms(). */
struct measure_request {
	s64 begin_ms;
	s64 end_ms;
	s64 deadline_ms; /* for the result */
};

void measure(int fd, const struct nvl_settings *settings, const struct nvl_selection *selection);

#endif
