/* SPDX-License-Identifier: GPL-2.0 */
/* The journals, for verbs that also work without them: their incidents, and a period's events. */
#ifndef NVLCTL_JOURNALS_H
#define NVLCTL_JOURNALS_H

#include "incidents.h"
#include "link_history/past.h"
#include "model/period.h"

struct journals {
	struct nvl_args args;
	struct nvl_settings settings; /* the verb's, with these arguments */
	struct gather gather;
	struct nvl_incidents incidents;
	struct nvl_answers answers; /* to journals_read_period() */
};

/*
 * Read the incidents of the last @span_ms, or all for NVL_UNKNOWN, from the daemons of @snap, which
 * may be NULL or a replay, and from --replay and --history. Close it whatever the result.
 */
int journals_open(struct journals *journals, const struct nvl_settings *settings,
		  const struct nvl_snapshot *snap, s64 span_ms, struct nvl_error *err);
/* Add the events of @period and, if asked, the errors. False if no journal of its part answered. */
bool journals_read_period(struct journals *journals, struct nvl_period *period, bool with_growth);
/* Add the messages that were stored with @incident. They outlast the journal's own events. */
void journals_add_stored_events(const struct journals *journals,
				const struct nvl_incident *incident, struct nvl_period *period);
/* A part's errors by day since @since_ms. Free @past whatever the result. */
int journals_read_past(const struct journals *journals, const struct nvl_part *part, s64 since_ms,
		       struct nvl_link_past *past, struct nvl_error *err);
/* Which journals gave no answer, or part of one. */
const struct nvl_answers *journals_gaps(const struct journals *journals);
void journals_close(struct journals *journals);

/* "from 2026-03-01T03:12:40Z to 2026-03-01T03:40:02Z (reboot)" */
struct nvl_long_text incident_times(const struct nvl_incident *incident);

#endif
