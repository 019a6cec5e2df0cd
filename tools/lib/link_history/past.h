/* SPDX-License-Identifier: GPL-2.0 */
/* The past of a link, a GPU or a tray: by day, by GPU and position, and across tray swaps. */
#ifndef NVL_LINK_HISTORY_PAST_H
#define NVL_LINK_HISTORY_PAST_H

#include <stdio.h>

#include "link_history/service.h"
#include "link_history/swaps.h"
#include "model/part.h"

struct nvl_past_day {
	s64 time_ms; /* its midnight, UTC */
	struct nvl_evidence evidence; /* all unknown if the day was not watched */
};

/* A GPU in one of the part's positions, or one of those GPUs somewhere else. */
struct nvl_past_stay {
	struct nvl_stay stay; /* has no links and no answer */
	bool elsewhere;
	struct nvl_evidence total; /* of the part's links, in the span */
	struct nvl_past_day *days; /* only those of which something is known */
	size_t nr_days;
};

struct nvl_past_repair {
	char part[NVL_TEXT_SIZE];
	char reason[NVL_TEXT_SIZE];
	s64 time_ms;
};

/* Holds no pointer into what it was made from. */
struct nvl_link_past {
	struct nvl_part part;
	s64 since_ms; /* dates */
	s64 now_ms;
	bool simulated;
	/* Every date of the span, oldest first, for the part's position whichever GPU was in it. */
	struct nvl_past_day *days;
	size_t nr_days;
	struct nvl_evidence total;
	struct nvl_past_stay *stays; /* by device, and oldest first */
	size_t nr_stays;
	struct nvl_swap *swaps;
	size_t nr_swaps;
	struct nvl_past_repair *repairs; /* newest first */
	size_t nr_repairs;
	struct nvl_service_list service; /* those of its links that have something against them */
	/* Where its journal begins, if it has errors and nothing is known from before; or unknown. */
	s64 unknown_before_ms;
};

/* @part must be one that nvl_part_parse() gave. -EINVAL, with the choices, if there is none. */
int nvl_link_past_build(struct nvl_link_past *past, const struct nvl_stays *stays,
			const struct nvl_answers *answers, const struct nvl_part *part,
			struct nvl_error *err);
/*
 * The same in one call, for the last @span_ms: from the daemons of @snap and the journals at @path,
 * of which one may be NULL. It may take seconds. With a @path, one thread at a time.
 */
int nvl_link_past_read(struct nvl_link_past *past, const struct nvl_snapshot *snap,
		       const char *path, const struct nvl_settings *settings,
		       const struct nvl_part *part, s64 span_ms, struct nvl_error *err);
void nvl_link_past_free(struct nvl_link_past *past); /* also after a failure */

/* past_text.c: the plots use block characters if @utf8. */
void nvl_link_past_print(FILE *out, const struct nvl_link_past *past, bool utf8);
void nvl_service_print(FILE *out, const struct nvl_service_list *list, size_t limit);

/* past_json.c: add members to @root. */
void nvl_link_past_to_json(const struct nvl_link_past *past, struct json_object *root);
void nvl_service_to_json(const struct nvl_service_list *list, struct json_object *root);

#endif
