/* SPDX-License-Identifier: GPL-2.0 */
/* A running count of each device's Xid messages, which a snapshot lists for an hour only. */
#ifndef NVLD_XIDS_H
#define NVLD_XIDS_H

#include "base/map.h"
#include "model/snapshot.h"

struct seen_xid;

/* Zeroed means empty. */
struct xids {
	struct nvl_map counts; /* of s64, by device name */
	struct seen_xid *seen; /* in the sample before */
	size_t nr_seen;
};

/* Count the node's new messages, and set each device's xids. */
void xids_count(struct xids *xids, struct nvl_node *node);
void xids_free(struct xids *xids);

#endif
