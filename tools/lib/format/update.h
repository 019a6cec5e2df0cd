/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Updates: a snapshot for a reader that holds an earlier one. Most of a snapshot seldom changes,
 * and a digest of that part is its "base". While the base stays the same, the members that
 * model/fields.h marks as moving are all that the reader lacks. Documentation/daemon.md defines it.
 */
#ifndef NVL_FORMAT_UPDATE_H
#define NVL_FORMAT_UPDATE_H

#include "format/json.h"

/* Both leave out the ports' counters, as NVL_JSON_BRIEF does. */
struct nvl_short_text nvl_update_base(const struct nvl_snapshot *snap);
struct json_object *nvl_update_make(const struct nvl_snapshot *snap);

/* Apply a document's "update" to a snapshot of its base. A failure may leave that half changed. */
int nvl_update_apply(struct nvl_snapshot *snap, struct json_object *update, struct nvl_error *err);

#endif
