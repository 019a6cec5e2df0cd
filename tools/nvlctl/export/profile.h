/* SPDX-License-Identifier: GPL-2.0 */
/* A profiler's Chrome trace, such as PyTorch's, into which our events are merged. */
#ifndef NVLCTL_EXPORT_PROFILE_H
#define NVLCTL_EXPORT_PROFILE_H

#include <stdio.h>

#include "base/error.h"

struct profile {
	const char *path;
	s64 base_ns; /* the wall clock at its time 0 */
	s64 first_ms; /* of its events, on the wall clock */
	s64 last_ms;
	s64 events_offset; /* just after the "[" of its events, in the uncompressed text */
};

/* Read all of it, one event at a time: traces run to gigabytes. */
int profile_scan(struct profile *profile, const char *path, struct nvl_error *err);
/* Copy its text from offset @from up to @to, or to its end. */
int profile_copy(const struct profile *profile, s64 from, s64 to, FILE *out, struct nvl_error *err);

#endif
