/* SPDX-License-Identifier: GPL-2.0 */
/* What one link, or a group of links, did in some span of time. */
#ifndef NVL_LINK_HISTORY_EVIDENCE_H
#define NVL_LINK_HISTORY_EVIDENCE_H

#include "base/json_path.h"
#include "journal/calendar.h"

#define NVL_MONTH_MS (30 * NVL_DAY_MS)
/* Two clocks that seem this close are taken to agree, since a reply may take as long. */
#define NVL_CLOCK_SLACK_MS 5000

/* NVL_UNKNOWN and NaN where nobody watched, or the hardware gives no such value. */
struct nvl_evidence {
	s64 watched_ms;
	s64 loaded_ms; /* the part of that in which the GPU's links carried traffic */
	s64 downs;
	s64 retrains;
	s64 errors; /* the link's own: see nvl_link_error_counters */
	s64 last_ms; /* the date of the last down, retrain or error */
	/* The highest readings. */
	double effective_ber;
	double symbol_ber;
	double raw_ber;
};

extern const struct nvl_evidence nvl_no_evidence; /* everything is unknown */

/* Add two counts, of which either may be unknown. The sum stops at the largest value. */
s64 nvl_count_add(s64 a, s64 b);
/* Add what another span of time showed. */
void nvl_evidence_add(struct nvl_evidence *sum, const struct nvl_evidence *more);
/* Downs, retrains and errors together. */
s64 nvl_evidence_events(const struct nvl_evidence *evidence);
/* "2 downs, 1 retrain, 4210 errors", without those that are 0; or "". */
struct nvl_long_text nvl_evidence_text(const struct nvl_evidence *evidence);
struct nvl_short_text nvl_date_text(s64 wall_ms); /* "2026-03-01", UTC */

/* As members of @object, named as in the struct. */
void nvl_evidence_to_json(const struct nvl_evidence *evidence, struct json_object *object);
/* A member that is missing or makes no sense is unknown. @object may be NULL. */
struct nvl_evidence nvl_evidence_from_json(struct json_object *object);
/* The same for one count, and for one date or duration. */
s64 nvl_json_count_at(struct json_object *object, const char *key);
s64 nvl_json_time_at(struct json_object *object, const char *key);

#endif
