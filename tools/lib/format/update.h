/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Updates: a snapshot for a reader that holds an earlier one. Most of a snapshot seldom changes,
 * and a digest of that part is its "base". While the base stays the same, the members that
 * model/fields.h marks as moving are all that the reader lacks. Documentation/daemon.md defines it.
 */
#ifndef NVL_FORMAT_UPDATE_H
#define NVL_FORMAT_UPDATE_H

#include "format/json.h"

/* A full update also carries the ports' counters. Release 0.1 reads only brief ones. */
struct nvl_short_text nvl_base_digest(const struct nvl_snapshot *snap, enum nvl_json_detail detail);
/* One line, with its newline; the caller frees it. */
char *nvl_update_line(const struct nvl_snapshot *snap, enum nvl_json_detail detail,
		      const char *base);
/*
 * The same, left open for more members. nvl_json_finish_line() ends it. Returns a mask of the
 * columns that are wholly unknown. @blank is that mask for the sample that the reader holds, or
 * else 0: columns that stay blank are then left out, and a healthy host has many.
 */
u64 nvl_update_write(struct nvl_buffer *out, const struct nvl_snapshot *snap,
		     enum nvl_json_detail detail, u64 blank);

/* Apply a document's "update" to a snapshot of its base. A failure may leave that half changed. */
int nvl_update_apply(struct nvl_snapshot *snap, struct json_object *update, struct nvl_error *err);

#endif
