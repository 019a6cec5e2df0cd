// SPDX-License-Identifier: GPL-2.0
/* The course of an episode: when its fault shows, and when and how it ends. */
#include "incident/round.h"

/* New messages may have victims, so each burst has evidence. Counters get it ever more rarely. */
static void follow_activity(struct round *round, struct episode *episode)
{
	struct episode_state *state = episode->state;
	struct timeline *timeline = &round->tracker->timeline;
	struct activity seen = nvl_extent_activity(&state->extent, round->node, round->now_ms, 0);
	s64 last_ms = max(seen.event_ms, seen.errors_ms);
	s64 pause_ms = max(round->window_ms, (state->evidence_ms - episode->began_ms) / 2);

	if (seen.event_ms > state->event_ms + JITTER_MS) {
		struct evidence *latest = timeline->evidence + timeline->nr_evidence;

		if (seen.event_ms - state->event_ms > round->window_ms || !timeline->nr_evidence) {
			want_evidence(round, EVIDENCE_REPEAT);
		} else if (round->rank < 0) {
			(--latest)->last_ms = round->now_ms;
			latest->version = ++round->tracker->version;
		}
		state->event_ms = seen.event_ms;
		nvl_tracker_touch(round->tracker, episode, TRACKER_CHANGED);
	}
	if (episode->kind == EPISODE_FAULT && seen.errors_ms > state->evidence_ms &&
	    round->now_ms - state->evidence_ms >= pause_ms)
		want_evidence(round, EVIDENCE_REPEAT);
	if (state->present)
		state->active_ms = round->now_ms;
	else if (last_ms > state->active_ms + (episode->end ? JITTER_MS : 0))
		state->active_ms = last_ms;
}

static void set_end(struct round *round, struct episode *episode, s64 ended_ms,
		    enum nvl_incident_end end, s64 cleared_ms)
{
	if (episode->ended_ms == ended_ms && episode->cleared_ms == cleared_ms)
		return;
	episode->ended_ms = ended_ms;
	episode->end = end;
	episode->cleared_ms = cleared_ms;
	nvl_tracker_touch(round->tracker, episode, TRACKER_URGENT);
}

/* Its finding is still there, though that may rest only on the past. */
static void go_on(struct round *round, struct episode *episode)
{
	struct episode_state *state = episode->state;
	enum nvl_incident_end reset = NVL_END_NONE;
	s64 reset_ms = 0;

	if (state->was_present && !state->present)
		reset = nvl_extent_find_reset(&state->extent, round->node, round->now_ms,
					      state->active_ms - round->window_ms, &reset_ms);
	follow_activity(round, episode);
	state->active_ms = max(state->active_ms, reset_ms);
	if (episode->cleared_ms != NVL_UNKNOWN)
		want_evidence(round, EVIDENCE_REPEAT);

	if (!state->present && state->active_ms <= episode->ended_ms)
		set_end(round, episode, episode->ended_ms, episode->end, NVL_UNKNOWN);
	else if (state->present || (!reset && round->now_ms - state->active_ms < round->window_ms))
		set_end(round, episode, NVL_UNKNOWN, NVL_END_NONE, NVL_UNKNOWN);
	else
		set_end(round, episode, state->active_ms, reset ?: NVL_END_RECOVERED, NVL_UNKNOWN);
}

/* Whether its fault could still be there, behind missing data or within a wider fault. */
static bool may_be_hidden(const struct round *round, const struct episode *episode)
{
	if (episode->ended_ms != NVL_UNKNOWN)
		return false;
	for_each_live_episode(other, round)
		if (other->state->matched && other->state->present &&
		    nvl_extents_overlap(&other->state->extent, &episode->state->extent))
			return true;
	return nvl_extent_hidden(&episode->state->extent, round->node);
}

static void finish(struct round *round, struct episode *episode)
{
	struct episode_state *state = episode->state;
	s64 ended_ms = episode->ended_ms;
	enum nvl_incident_end end = episode->end;

	if (episode->cleared_ms != NVL_UNKNOWN || may_be_hidden(round, episode))
		return;
	if (ended_ms == NVL_UNKNOWN) {
		s64 changed_ms =
			nvl_extent_activity(&state->extent, round->node, round->now_ms, 0).event_ms;

		ended_ms = changed_ms > state->active_ms ? changed_ms :
			   state->present		 ? round->now_ms :
							   state->active_ms;
		end = nvl_extent_find_reset(&state->extent, round->node, round->now_ms,
					    state->active_ms - round->window_ms, &ended_ms);
		ended_ms = max(ended_ms, state->active_ms);
	}
	state->present = false;
	set_end(round, episode, ended_ms, end ?: NVL_END_RECOVERED, round->now_ms);
	/* Otherwise a reader would go on seeing it beside the faults that remain. */
	if (episode->kind == EPISODE_FAULT && round->entries.count)
		want_evidence(round, EVIDENCE_REPEAT);
}

void nvl_episode_follow(struct round *round, struct episode *episode)
{
	if (episode->state->matched)
		go_on(round, episode);
	else
		finish(round, episode);
}
