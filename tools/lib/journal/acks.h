/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The acknowledgements and repairs that a daemon stores. Memory holds those that readers still need,
 * and the journal's "acks" table holds every one for a year. Any thread may call these.
 */
#ifndef NVL_JOURNAL_ACKS_H
#define NVL_JOURNAL_ACKS_H

#include "journal/database.h"
#include "model/ack.h"

/* Over all the records in memory, since every snapshot carries them. */
#define NVL_MAX_STORED_COVERS 1024

struct nvl_history;

/* Before the writer starts. */
void nvl_history_keep_acks(struct nvl_history *history);
/*
 * Date @ack now, keeping the spans between its times, and store a copy in place of the records that
 * it ends. -ENOSPC, with nothing changed, if the acknowledgements in force leave no room.
 */
int nvl_history_add_ack(struct nvl_history *history, struct nvl_ack *ack, struct nvl_error *err);
/* Add the records to @node, which is this host. */
void nvl_history_list_acks(struct nvl_history *history, struct nvl_node *node);

/* For history.c, with the history locked. Before a sample: have repaired links count afresh. */
void nvl_history_mark_repairs(struct nvl_history *history, const struct nvl_node *node);
/* After annotating: leave out of "recent" what preceded a link's repair. */
void nvl_history_apply_repairs(struct nvl_history *history, struct nvl_node *node, s64 window_ms);

#endif
