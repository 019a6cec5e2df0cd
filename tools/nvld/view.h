/* SPDX-License-Identifier: GPL-2.0 */
/* This host as the daemon shows it to clients and to its history. */
#ifndef NVLD_VIEW_H
#define NVLD_VIEW_H

#include "health/thresholds.h"
#include "journal/writer.h"
#include "sampling/sampler.h"

/* Constant once the listeners and the mirror have started. */
struct view {
	struct nvl_sampler *sampler;
	struct nvl_history *history; /* belongs to the sampler, once there is one */
	struct nvl_archive *archive; /* these two are NULL if no history is kept */
	struct nvl_journal_writer *journal;
	const struct nvl_thresholds *limits;
	const char *host_name;
	char instance[33];
	s64 interval_ms;
	bool job_labels; /* its metrics name jobs and users */
};

void view_init(struct view *view, const struct nvl_source_config *config,
	       const struct nvl_thresholds *limits);

/*
 * The latest sample, aged to now; this host's node comes first. Until there is a sample, the node
 * is down and says why. Never waits for the source.
 */
struct nvl_snapshot *view_snapshot(const struct view *view, s64 window_ms);
/* Add what only the daemon knows to a snapshot of its sampler. view_snapshot() does this. */
void view_label(const struct view *view, struct nvl_snapshot *snap);

#endif
