/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of "nvlctl ack" share. */
#ifndef NVLCTL_ACK_H
#define NVLCTL_ACK_H

#include "format/json.h"
#include "health/acks.h"

/* The rack as the command found it. */
struct ack_view {
	struct nvl_snapshot *snap;
	struct nvl_domains domains;
	struct nvl_ack_matches acks;
	struct nvl_node *own; /* whose daemon is to store a record; NULL for a list */
	const struct nvl_thresholds *limits;
};

/* ack_part.c */
/* Give @ack the names and the identity of the part that @text names. -EINVAL, with the choices. */
int ack_find_part(const struct ack_view *view, const char *text, struct nvl_ack *ack,
		  struct nvl_error *err);

/* ack_output.c */
/* @part may be NULL. Without @all, only the acknowledgements in force. */
int ack_list(const struct ack_view *view, const char *part, bool all, bool json,
	     struct nvl_error *err);
/* Say what @ack, which is in the view's snapshot by now, has changed. @unsaved says why, or is NULL. */
void ack_report(const struct ack_view *view, const struct nvl_ack *ack, const char *unsaved,
		bool json);

#endif
