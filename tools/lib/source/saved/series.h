/* SPDX-License-Identifier: GPL-2.0 */
/* One host's samples over time: their order, the growth of errors, and rates. */
#ifndef NVL_SOURCE_SAVED_SERIES_H
#define NVL_SOURCE_SAVED_SERIES_H

#include "source/saved/hosts.h"

/* Both are NULL for a host that has only a log, and the same for one that was saved once. */
struct saved_series {
	struct saved_sample *earliest;
	struct saved_sample *latest; /* completed with what the earlier ones add */
};

/* Changes the host's samples, so call it once. */
struct saved_series saved_series_build(const struct saved_host *host);

#endif
