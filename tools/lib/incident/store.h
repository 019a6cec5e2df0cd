/* SPDX-License-Identifier: GPL-2.0 */
/* A daemon's episodes: the recent ones in memory, and all of them in its journal's file. */
#ifndef NVL_INCIDENT_STORE_H
#define NVL_INCIDENT_STORE_H

#include "health/thresholds.h"
#include "journal/history.h"

struct nvl_episode_store;

/* The host now, with its history, as the first node; NULL until the journal has been read. */
typedef struct nvl_snapshot *nvl_episode_source(void *context);

/* Before the journal's writer starts. The store belongs to @history. */
struct nvl_episode_store *nvl_episode_store_new(struct nvl_history *history,
						const struct nvl_thresholds *limits,
						nvl_episode_source *source, void *context);
/* Look at the host, and have any news saved. Any thread may call this. */
void nvl_episode_store_update(struct nvl_episode_store *store);
/* The daemon is stopping in order. The source is not called after this. */
void nvl_episode_store_stop(struct nvl_episode_store *store);

#endif
