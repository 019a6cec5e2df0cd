/* SPDX-License-Identifier: GPL-2.0 */
/* From one sample of each host, and the hosts' logs, to a snapshot. */
#ifndef NVL_SOURCE_SAVED_SNAPSHOT_H
#define NVL_SOURCE_SAVED_SNAPSHOT_H

#include "source/saved/series.h"

/* @series has an entry for each of @hosts. Takes the earliest samples, or else the latest. */
struct nvl_snapshot *saved_snapshot_build(const struct saved_store *store,
					  const struct saved_hosts *hosts,
					  const struct saved_series *series, bool earliest);

#endif
