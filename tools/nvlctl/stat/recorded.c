// SPDX-License-Identifier: GPL-2.0
#include "recorded.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "tally.h"

/* Hosts are out of step, and a recorder may see a sample one interval late. */
#define SLACK_INTERVALS 2

struct reading {
	struct nvl_timeline *timeline;
	const struct nvl_selection *selection;
	struct tally tally;
	/* Of the samples that held a chosen GPU. */
	s64 first_ms;
	s64 last_ms;
	int mismatch; /* 0 once the whole selection has matched */
	struct nvl_error why;
	bool adding;
};

static void visit(struct reading *self, const struct nvl_snapshot *snap, s64 time_ms)
{
	if (self->adding)
		tally_add(&self->tally, snap, time_ms);
	if (self->mismatch)
		self->mismatch = nvl_selection_resolve(self->selection, snap, &self->why);
	if (!tally_select(&self->tally, snap, self->selection))
		return;
	if (self->first_ms == NVL_UNKNOWN)
		self->first_ms = time_ms;
	self->last_ms = time_ms;
}

/* NVL_UNKNOWN if none is left up to @to_ms. */
static s64 earliest(const s64 *next_ms, size_t count, s64 to_ms)
{
	s64 time_ms = INT64_MAX;

	for (size_t i = 0; i < count; i++)
		if (next_ms[i] != NVL_UNKNOWN)
			time_ms = min(time_ms, next_ms[i]);
	return time_ms > to_ms || time_ms == INT64_MAX ? NVL_UNKNOWN : time_ms;
}

/* Whether the next sample would replace rates that are not in the total yet, or there is none. */
static bool round_is_over(const s64 *next_ms, const bool *had_turn, size_t count, s64 to_ms)
{
	s64 time_ms = earliest(next_ms, count, to_ms);

	for (size_t i = 0; i < count; i++)
		if (had_turn[i] && next_ms[i] == time_ms)
			return true;
	return time_ms == NVL_UNKNOWN;
}

/* Every sample of every track, in the order of time. */
static void walk(struct reading *self, s64 from_ms, s64 to_ms)
{
	struct nvl_track **tracks = self->timeline->tracks;
	size_t count = self->timeline->nr_tracks;
	s64 *next_ms = xzalloc(count * sizeof(*next_ms));
	bool *had_turn = xzalloc(count * sizeof(*had_turn));

	for (size_t i = 0; i < count; i++)
		next_ms[i] = nvl_track_next(tracks[i], from_ms - 1);
	for (;;) {
		s64 time_ms = earliest(next_ms, count, to_ms), sample_ms;

		if (time_ms == NVL_UNKNOWN)
			break;
		for (size_t i = 0; i < count; i++) {
			const struct nvl_snapshot *snap;

			if (next_ms[i] != time_ms)
				continue;
			snap = nvl_track_at(tracks[i], time_ms, &sample_ms);
			/* For a frame that does not decode, the one before it comes again. */
			if (snap && sample_ms == time_ms)
				visit(self, snap, time_ms);
			next_ms[i] = nvl_track_next(tracks[i], time_ms);
			had_turn[i] = true;
		}
		/* With a recorder for each host, the total waits until each has had its turn. */
		if (self->adding && round_is_over(next_ms, had_turn, count, to_ms)) {
			tally_sum_rates(&self->tally, time_ms);
			memset(had_turn, 0, count * sizeof(*had_turn));
		}
	}
	free(had_turn);
	free(next_ms);
}

static int add_up(struct reading *self, s64 from_ms, s64 to_ms, struct nvl_error *err)
{
	struct tally *tally = &self->tally;

	/* Which GPUs a job held, and when, must be known before their rates are summed. */
	if (nvl_selection_by_process(self->selection)) {
		walk(self, from_ms, to_ms);
		from_ms = self->first_ms;
		to_ms = self->last_ms;
	}
	self->adding = true;
	if (from_ms != NVL_UNKNOWN)
		walk(self, from_ms, to_ms);
	if (self->mismatch && self->why.text[0])
		return nvl_fail(err, -self->mismatch, "%s", self->why.text);
	if (self->first_ms == NVL_UNKNOWN)
		return nvl_fail(err, ENODATA, "it has no sample of a GPU in that time");
	if (self->first_ms == self->last_ms)
		return nvl_fail(err, ENODATA,
				"it has only one sample in that time, and a run needs two");
	tally->span = (struct span){ self->first_ms, self->last_ms,
				     SLACK_INTERVALS * tally->interval_ms };
	tally->errors_fresh_ms = self->last_ms - tally->span.slack_ms;
	return 0;
}

int recorded_result(struct nvl_timeline *timeline, const struct nvl_args *args,
		    const struct nvl_selection *selection, struct result *result,
		    struct nvl_error *err)
{
	s64 from_ms = timeline->start_ms, to_ms = timeline->end_ms;
	struct reading self = {
		.timeline = timeline,
		.selection = selection,
		.tally.span.end_ms = INT64_MAX,
		.first_ms = NVL_UNKNOWN,
		.last_ms = NVL_UNKNOWN,
		.mismatch = -ENOENT,
	};
	int ret = nvl_timeline_arg(timeline, args, "from", &from_ms, err) ?:
			  nvl_timeline_arg(timeline, args, "to", &to_ms, err);

	if (!ret && from_ms > to_ms)
		ret = nvl_fail(err, EINVAL, "--from is later than --to");
	ret = ret ?: add_up(&self, from_ms, to_ms, err);
	nvl_timeline_report_damage(timeline, NULL);
	if (!ret) {
		tally_result(&self.tally, false, result);
		result->start_ms = self.first_ms;
	}
	tally_clear(&self.tally);
	return ret;
}
