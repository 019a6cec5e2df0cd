// SPDX-License-Identifier: GPL-2.0
#include "feed.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"

static const s64 intervals_ms[] = { 100, 200, 500, 1000, 2000, 5000, 10000, 30000, 60000 };

void feed_request(struct feed *feed, int kind, s64 value)
{
	nvl_sampler_post(feed->sampler, &(struct nvl_request){ .kind = kind, .value = value });
}

s64 feed_timeout_ms(const struct feed *feed)
{
	s64 due_ms = feed->fetched_ms + feed->interval_ms + MSEC_PER_SEC / 2;

	return max(due_ms - nvl_monotonic_ms(), 0);
}

int feed_fetch(struct feed *feed, struct nvl_error *err)
{
	struct nvl_snapshot *snap;
	int ret = nvl_sampler_get(feed->sampler, feed->window_ms, &snap, err);

	feed->fetched_ms = nvl_monotonic_ms();
	if (ret)
		return ret == -EAGAIN ? 0 : ret;
	nvl_snapshot_free(feed->snap);
	feed->snap = snap;
	feed->fleet |= feed->snap->nr_summaries > 0;
	return 0;
}

int feed_check_selection(struct feed *feed, const struct nvl_snapshot *snap, struct nvl_error *err)
{
	int ret = nvl_selection_resolve(&feed->selection, snap, err);

	if (nvl_selection_active(&feed->selection) && snap->nr_summaries)
		ret = nvl_fail(
			err, EINVAL,
			"--job, --gpus and --mine choose among GPUs, but this source gives the sums of a fleet: add --domain");
	feed->refused = ret == -EINVAL;
	return ret;
}

void feed_focus(struct feed *feed, const char *name)
{
	struct nvl_request request = { .kind = NVL_REQUEST_FOCUS };

	if (feed->focused && !strcmp(name, feed->focus))
		return;
	feed->focused = true;
	nvl_text_set(feed->focus, name);
	nvl_text_set(request.text, name);
	nvl_sampler_post(feed->sampler, &request);
}

void feed_change_interval(struct feed *feed, bool longer)
{
	for (size_t i = 0; i < ARRAY_SIZE(intervals_ms); i++) {
		s64 next_ms = intervals_ms[longer ? i : ARRAY_SIZE(intervals_ms) - 1 - i];

		if (longer ? next_ms > feed->interval_ms : next_ms < feed->interval_ms) {
			feed->interval_ms = next_ms;
			feed_request(feed, NVL_REQUEST_INTERVAL, next_ms);
			return;
		}
	}
}
