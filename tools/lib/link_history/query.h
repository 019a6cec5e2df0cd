/* SPDX-License-Identifier: GPL-2.0 */
/* The question that "history" puts to each journal. Documentation/history.md describes it. */
#ifndef NVL_LINK_HISTORY_QUERY_H
#define NVL_LINK_HISTORY_QUERY_H

#include "journal/query.h"

extern const struct nvl_journal_query nvl_link_history_query;

/* It must not move once it is filled. Free the args. */
struct nvl_link_question {
	struct nvl_args args;
	struct nvl_short_text since, now;
};

/* The times are dates on our clock. @port is "" for every link. */
void nvl_link_question_init(struct nvl_link_question *question, s64 since_ms, s64 now_ms,
			    const char *port);

#endif
