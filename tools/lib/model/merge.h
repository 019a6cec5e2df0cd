/* SPDX-License-Identifier: GPL-2.0 */
/* Several sources' views of the same machines, made one. */
#ifndef NVL_MODEL_MERGE_H
#define NVL_MODEL_MERGE_H

#include "model/snapshot.h"

/*
 * Add @from to @into. A node that is already there (same daemon instance, or a GPU in common) is
 * not added twice; where the two disagree, live data wins, then @into.
 */
void nvl_snapshot_merge(struct nvl_snapshot *into, const struct nvl_snapshot *from);

#endif
