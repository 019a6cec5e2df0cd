/* SPDX-License-Identifier: GPL-2.0 */
/* The journals behind what the screen shows: those of its daemons, or of the replayed folders. */
#ifndef NVLTOP_JOURNALS_H
#define NVLTOP_JOURNALS_H

#include "feed.h"
#include "link_history/past.h"
#include "sampling/gather.h"

/* Holds all that a task needs to ask them. */
struct journals {
	const struct nvl_settings *settings;
	struct nvl_snapshot *snap; /* the hosts to ask; NULL in a replay */
};

/* Whether there can be one for this @node, or if that is NULL for any host. */
bool journals_exist(const struct feed *feed, const struct nvl_node *node);
void journals_init(struct journals *journals, const struct feed *feed, const struct nvl_node *node);
void journals_free(struct journals *journals);
/* Add each one's answer, or its reason for giving none. @context is a struct journals. */
int journals_ask(void *context, const struct nvl_journal_query *query,
		 const struct nvl_args *params, struct nvl_answers *answers, struct nvl_error *err);
/* Free @past unless this fails. */
int journals_read_link(const struct journals *journals, const struct nvl_part *link, s64 span_ms,
		       struct nvl_link_past *past, struct nvl_error *err);

#endif
