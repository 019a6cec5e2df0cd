/* SPDX-License-Identifier: GPL-2.0 */
/* Snapshots for a test: from a live source as time passes, or from a recording without waiting. */
#ifndef NVLCTL_ACCEPT_FEED_H
#define NVLCTL_ACCEPT_FEED_H

#include "sampling/sampler.h"

struct feed {
	s64 window_ms; /* of the test */
	s64 step_ms; /* between two snapshots */
	s64 warm_up_ms; /* how long to wait for a source's second sample, and for slow peers */
	s64 now_ms; /* of the last snapshot: the monotonic clock, or the recording's */
	s64 end_ms; /* these two are INT64_MAX for a live source */
	s64 length_ms; /* of a recording up to there, with the interval of its last sample */

	struct nvl_source *replay;
	struct nvl_sampler *sampler;
	s64 history_ms;
	struct nvl_settings settings;
	struct nvl_args args;
	int signal_fd;
};

/* From here on, SIGINT, SIGTERM and SIGHUP end feed_next() and not the program. */
int feed_open(struct feed *feed, const struct nvl_settings *settings, struct nvl_error *err);
/*
 * The snapshot of @time_ms on the feed's clock, or as soon after as it can be had. -EINTR after a
 * signal, and -EAGAIN while a live source has yet to give its first answer.
 */
int feed_next(struct feed *feed, s64 time_ms, struct nvl_snapshot **snap, struct nvl_error *err);
void feed_close(struct feed *feed);

#endif
