// SPDX-License-Identifier: GPL-2.0
/*
 * Each round judges the host, gives each finding to an episode, ends the episodes that got none,
 * and takes evidence if there is news.
 */
#include "incident/round.h"
#include "model/node.h"

/* The rules count a link's drops together for an hour, at the default incident_seconds. */
#define LINK_RETURN_WINDOWS 60

void nvl_tracker_init(struct tracker *tracker, const struct nvl_thresholds *limits)
{
	*tracker = (struct tracker){ .limits = limits, .run = 1 };
	nvl_timeline_clear(&tracker->timeline);
}

static bool is_tracked(const struct round *round, const struct nvl_finding *finding)
{
	const struct nvl_node *node = round->node;

	if (finding->at.node[0] && strcmp(finding->at.node, node->name))
		return finding->scope == NVL_SCOPE_SENSOR;
	/* A daemon's first sample may take a while. */
	if (node->state != NVL_NODE_LIVE && !node->nr_devices &&
	    round->now_ms - round->tracker->started_ms < round->window_ms)
		return false;
	return nvl_finding_is_incident(finding);
}

static bool was_repaired(const struct round *round, const struct episode *episode)
{
	const struct extent *extent = &episode->state->extent;
	const struct nvl_node *node = round->node;

	return array_find(ack, node->acks, node->nr_acks,
			  ack->kind == NVL_ACK_REPAIR && !strcmp(ack->node, node->name) &&
				  ack->time_ms >= episode->state->active_ms - JITTER_MS &&
				  nvl_ack_holds(ack, extent->device, extent->port));
}

/* A fault after a repair, on a new GPU or after a long pause is another incident. */
static void retire_episodes(struct round *round)
{
	const struct nvl_node *node = round->node;

	for_each_live_episode(episode, round) {
		const struct episode_state *state = episode->state;
		s64 windows = state->extent.port[0] ? LINK_RETURN_WINDOWS : RETURN_WINDOWS;

		if (state->uuid[0] &&
		    array_find(event, node->events, node->nr_events,
			       event->kind == NVL_EVENT_GPU_REPLACED &&
				       !strcmp(event->from, state->uuid)) &&
		    !nvl_node_find_device(dev, node, !strcmp(dev->uuid, state->uuid)))
			nvl_tracker_close(round->tracker, episode,
					  state->present ? round->now_ms : state->active_ms,
					  round->now_ms, NVL_END_GPU_REPLACED);
		else if (episode->cleared_ms != NVL_UNKNOWN &&
			 (round->now_ms - episode->ended_ms > windows * round->window_ms ||
			  was_repaired(round, episode)))
			nvl_tracker_close(round->tracker, episode, 0, 0, NVL_END_NONE);
	}
}

/* The effects of two faults look the same, so each burst of messages is an episode. */
static struct episode *find_burst(struct round *round, const struct extent *extent, s64 *began_ms)
{
	for_each_live_episode(episode, round) {
		s64 last_ms = max(episode->state->event_ms, episode->began_ms), next_ms;

		if (episode->kind != EPISODE_EFFECT)
			continue;
		next_ms =
			nvl_extent_activity(extent, round->node, round->now_ms, last_ms + JITTER_MS)
				.first_ms;
		if (episode->state->matched || next_ms - last_ms <= round->window_ms)
			return episode;
		nvl_tracker_close(round->tracker, episode, last_ms, round->now_ms,
				  NVL_END_RECOVERED);
		*began_ms = next_ms;
	}
	return NULL;
}

static struct episode *find_by_key(struct round *round, const struct nvl_finding *finding)
{
	for_each_live_episode(episode, round)
		if (episode->kind == EPISODE_FAULT && nvl_episode_has_key(episode, finding->key))
			return episode;
	return NULL;
}

/* Whether a finding with a new key is the episode's fault under another rule. */
static bool continues(const struct round *round, const struct episode *episode,
		      const struct extent *extent)
{
	const struct episode_state *state = episode->state;
	const struct nvl_health *health = &round->health;

	if (episode->kind != EPISODE_FAULT || !nvl_extents_overlap(&state->extent, extent) ||
	    array_find(finding, health->findings, health->nr_findings,
		       !finding->cleared && nvl_episode_has_key(episode, finding->key)))
		return false;
	if (!state->extent.device[0])
		return episode->cleared_ms == NVL_UNKNOWN;
	/* A link that has long been bad is not the start of a fault of its whole tray. */
	if (!extent->device[0])
		return round->now_ms - episode->began_ms <= round->window_ms;
	return state->present ||
	       round->now_ms - state->active_ms <= RETURN_WINDOWS * round->window_ms;
}

/* The oldest episode that the finding continues. Any others become part of that one. */
static struct episode *find_by_extent(struct round *round, const struct extent *extent)
{
	struct episode *oldest = NULL;

	for_each_live_episode(episode, round)
		if (continues(round, episode, extent) &&
		    (!oldest || episode->began_ms < oldest->began_ms))
			oldest = episode;
	for_each_live_episode(episode, round) {
		if (!oldest || episode == oldest || episode->state->matched ||
		    !continues(round, episode, extent))
			continue;
		episode->merged_into = oldest->id;
		nvl_tracker_close(round->tracker, episode, round->now_ms, round->now_ms,
				  NVL_END_RECOVERED);
	}
	return oldest;
}

static struct episode *begin(struct round *round, const struct nvl_finding *finding,
			     const struct extent *extent, s64 began_ms)
{
	const struct nvl_device *dev = nvl_device_find(round->node, extent->device);
	struct tracker *tracker = round->tracker;
	bool dated = began_ms != NVL_UNKNOWN || finding->age_ms >= 0;
	struct episode *episode;

	if (began_ms == NVL_UNKNOWN)
		began_ms = time_before(round->now_ms, finding->age_ms);
	if (!dated) {
		struct activity seen = nvl_extent_activity(extent, round->node, round->now_ms, 0);
		s64 last_ms = max(seen.event_ms, seen.errors_ms);

		/* Counters have no time, but they grew after the last round. */
		if (last_ms > tracker->timeline.last_ms)
			began_ms = min(last_ms, began_ms);
	}
	episode = nvl_tracker_begin(tracker, extent->effects ? EPISODE_EFFECT : EPISODE_FAULT,
				    finding->key, began_ms);
	episode->began_earlier = !dated && !tracker->started;
	episode->state->extent = *extent;
	nvl_text_set(episode->state->uuid, dev ? dev->uuid : "");
	return episode;
}

static void add_entry(struct round *round, const struct episode *episode,
		      const struct nvl_finding *finding)
{
	struct evidence_entry *entry = array_add(round->entries.list, round->entries.count);
	const struct nvl_place *at = &finding->at;
	const struct nvl_victim *victim =
		array_find(other, finding->victims, finding->nr_victims,
			   episode->kind == EPISODE_EFFECT || !other->only_warns);

	if (victim && (finding->cleared || (!at->device[0] && !at->pci[0])))
		at = &victim->at;
	entry->episode = episode->id;
	nvl_text_set(entry->key, episode->kind == EPISODE_FAULT ? finding->key : "");
	nvl_text_set(entry->device, at->device[0] ? at->device : at->pci);
	nvl_text_set(entry->port, at->port);
}

/* Whether the fault shows without the past. Its finding may then have a narrower key. */
static bool is_present(const struct round *round, const struct nvl_finding *finding,
		       const struct extent *extent)
{
	const struct nvl_health *health = &round->health;

	nvl_for_each_finding(now, &round->present) {
		struct extent its = nvl_finding_extent(now);

		if (!strcmp(now->key, finding->key) && now->cleared == finding->cleared)
			return true;
		if (nvl_extents_overlap(extent, &its) && nvl_finding_is_incident(now) &&
		    !array_find(other, health->findings, health->nr_findings,
				!strcmp(other->key, now->key)))
			return true;
	}
	return false;
}

static void note_finding(struct round *round, struct episode *episode,
			 const struct nvl_finding *finding)
{
	s64 hash = nvl_incident_hash(nvl_incident_hash(finding->severity, finding->rule) +
					     (s64)finding->nr_victims,
				     finding->key);
	struct episode_state *state = episode->state;
	bool worse = nvl_finding_outranks(finding, state->severity, state->weight);

	if (array_find(seen, &state->seen[0], min(state->nr_seen, (size_t)MAX_SEEN), *seen == hash))
		return;
	state->seen[state->nr_seen++ % MAX_SEEN] = hash;
	want_evidence(round, episode->kind == EPISODE_EFFECT ? EVIDENCE_CONTEXT :
			     worse			     ? EVIDENCE_FAULT :
							       EVIDENCE_REPEAT);
	nvl_tracker_touch(round->tracker, episode, TRACKER_CHANGED);
	if (!worse || episode->kind == EPISODE_EFFECT)
		return;
	state->severity = finding->severity;
	state->weight = finding->weight;
	free(episode->finding);
	episode->finding = nvl_finding_encode(finding);
}

static void assign(struct round *round, const struct nvl_finding *finding)
{
	struct extent extent = nvl_finding_extent(finding);
	s64 began_ms = NVL_UNKNOWN;
	struct episode *episode = extent.effects ? find_burst(round, &extent, &began_ms) :
						   find_by_key(round, finding);
	struct episode_state *state;

	if (!episode && !extent.effects)
		episode = find_by_extent(round, &extent);
	episode = episode ?: begin(round, finding, &extent, began_ms);
	state = episode->state;
	state->present = (state->matched && state->present) || is_present(round, finding, &extent);
	state->matched = true;
	nvl_extent_widen(&state->extent, &extent);
	nvl_episode_add_key(episode, finding->key);
	note_finding(round, episode, finding);
	add_entry(round, episode, finding);
}

/* A fault that came and was reset between two rounds, or before the host was ever watched. */
static void add_missed(struct round *round, const struct nvl_finding *finding)
{
	struct nvl_finding fault = *finding;
	s64 began_ms = round->now_ms - finding->age_ms, ended_ms = began_ms;
	enum nvl_incident_end end;
	struct episode *episode;
	struct extent extent;

	fault.cleared = false;
	fault.nr_victims = 0;
	extent = nvl_finding_extent(&fault);
	if (finding->age_ms < 0 || began_ms <= round->tracker->timeline.last_ms + JITTER_MS ||
	    extent.effects || !is_tracked(round, &fault))
		return;
	for_each_live_episode(open, round)
		if (nvl_episode_has_key(open, fault.key) ||
		    nvl_extents_overlap(&open->state->extent, &extent))
			return;
	end = nvl_extent_find_reset(&extent, round->node, round->now_ms, began_ms, &ended_ms);
	episode = begin(round, &fault, &extent, began_ms);
	note_finding(round, episode, &fault);
	add_entry(round, episode, &fault);
	nvl_tracker_close(round->tracker, episode, ended_ms, ended_ms, end ?: NVL_END_RECOVERED);
}

static void take_evidence(struct round *round)
{
	struct tracker *tracker = round->tracker;
	struct timeline *timeline = &tracker->timeline;
	char *hardware = nvl_hardware_encode(round->node);
	s64 id = nvl_incident_hash(0, hardware);

	if (nvl_hardware_find(timeline, id))
		free(hardware);
	else
		*array_add(timeline->hardware, timeline->nr_hardware) =
			(struct hardware){ id, hardware };
	*array_add(timeline->evidence, timeline->nr_evidence) = (struct evidence){
		.id = ++tracker->last_evidence_id,
		.time_ms = round->now_ms,
		.last_ms = round->now_ms,
		.rank = round->rank,
		.hardware = id,
		.text = nvl_evidence_encode(round->node, &round->health, &round->entries,
					    tracker->limits),
		.version = ++tracker->version,
	};
	for_each_live_episode(episode, round)
		episode->state->evidence_ms = round->now_ms;
	if (tracker->change != TRACKER_URGENT)
		tracker->change = round->rank == EVIDENCE_REPEAT ? TRACKER_CHANGED : TRACKER_URGENT;
}

static void follow_clique(struct round *round)
{
	struct tracker *tracker = round->tracker;
	const struct episode *clique =
		nvl_tracker_follow_clique(tracker, round->node, round->now_ms);

	if (!tracker->started || (clique && clique->id != tracker->clique))
		want_evidence(round, EVIDENCE_CONTEXT);
	if (!clique)
		return;
	tracker->clique = clique->id;
	array_add(round->entries.list, round->entries.count)->episode = clique->id;
}

static void judge(struct round *round, const struct nvl_snapshot *snap, bool sensors)
{
	struct nvl_snapshot *own = nvl_snapshot_new();

	own->time_ms = snap->time_ms;
	nvl_for_each_node(node, snap)
		if (node == round->node || (sensors && !nvl_node_is_host(node)))
			nvl_node_add_shared(own, node);
	nvl_health_judge(&round->health, own, round->tracker->limits);
	if (array_find(finding, round->health.findings, round->health.nr_findings,
		       is_tracked(round, finding)))
		nvl_judge_present(&round->present, own, round->tracker->limits);
	nvl_snapshot_free(own);
}

void nvl_tracker_update(struct tracker *tracker, const struct nvl_snapshot *snap,
			const struct nvl_node *node, bool sensors)
{
	struct round round = { tracker, node, snap->time_ms, window_ms_of(tracker->limits),
			       .rank = -1 };

	if (!tracker->started) {
		nvl_text_set(tracker->timeline.host, node->name);
		tracker->timeline.first_ms = tracker->started_ms = round.now_ms;
	}
	judge(&round, snap, sensors);
	retire_episodes(&round);
	for_each_live_episode(episode, &round) {
		episode->state->matched = false;
		episode->state->was_present = episode->state->present;
	}
	nvl_for_each_finding(finding, &round.health)
		if (is_tracked(&round, finding))
			assign(&round, finding);
	array_for_each(finding, round.health.cleared, round.health.nr_cleared)
		add_missed(&round, finding);
	for_each_live_episode(episode, &round)
		nvl_episode_follow(&round, episode);
	follow_clique(&round);
	nvl_round_follow_jobs(&round);
	if (round.rank >= 0)
		take_evidence(&round);

	tracker->timeline.last_ms = round.now_ms;
	tracker->started = true;
	free(round.entries.list);
	nvl_health_free(&round.health);
	nvl_health_free(&round.present);
}
