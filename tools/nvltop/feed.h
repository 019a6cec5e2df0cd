/* SPDX-License-Identifier: GPL-2.0 */
/* The screen's side of the sampler: what to fetch, how often, and whether to show it. */
#ifndef NVLTOP_FEED_H
#define NVLTOP_FEED_H

#include "sampling/sampler.h"
#include "trend.h"

struct feed {
	const struct nvl_source_config *config;
	struct nvl_sampler *sampler;
	struct nvl_thresholds limits;
	struct nvl_selection selection; /* never changes, so tasks may read it */
	bool refused; /* the selection does not suit this source */
	s64 interval_ms;
	s64 window_ms;

	struct nvl_snapshot *snap; /* NULL until the first arrives */
	s64 fetched_ms; /* on the monotonic clock */
	bool paused;
	bool fleet; /* the source gives sums, and the links of one domain on request */
	char focus[NVL_TEXT_SIZE];
	bool focused;
};

void feed_request(struct feed *feed, int kind, s64 value);
/* How long to wait for the sampler before looking anyway: a hung source must turn stale. */
s64 feed_timeout_ms(const struct feed *feed);
/* Replace or age the snapshot. Fails if the source gave up before its first. */
int feed_fetch(struct feed *feed, struct nvl_error *err);
/* -EINVAL for a selection that does not suit the source; -ENOENT if its processes are not there. */
int feed_check_selection(struct feed *feed, const struct nvl_snapshot *snap, struct nvl_error *err);
/* Ask for the counters of this node or domain alone; "" for none. */
void feed_focus(struct feed *feed, const char *name);
/* Move to the next longer or shorter of the usual intervals. */
void feed_change_interval(struct feed *feed, bool longer);

#endif
