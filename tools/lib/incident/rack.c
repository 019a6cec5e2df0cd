// SPDX-License-Identifier: GPL-2.0
#include "incident/rack.h"

static int compare_timelines(const void *left, const void *right)
{
	const struct timeline *a = left, *b = right;

	return strverscmp(a->host, b->host) ?: a->live - b->live ?: compare(a->last_ms, b->last_ms);
}

static int compare_episodes(const void *a, const void *b)
{
	return compare(((const struct episode *)a)->id, ((const struct episode *)b)->id);
}

static int compare_evidence(const void *left, const void *right)
{
	const struct evidence *a = left, *b = right;

	return compare(a->time_ms, b->time_ms) ?: compare(a->id, b->id);
}

void nvl_sources_sort(struct nvl_incident_sources *sources)
{
	array_sort(sources->timelines, sources->nr_timelines, compare_timelines);
	for_each_timeline(timeline, sources) {
		array_sort(timeline->episodes, timeline->nr_episodes, compare_episodes);
		array_sort(timeline->evidence, timeline->nr_evidence, compare_evidence);
	}
}

const struct episode *nvl_episode_find(const struct timeline *timeline, s64 id)
{
	if (!timeline->nr_episodes)
		return NULL;
	return bsearch(&(struct episode){ id }, timeline->episodes, timeline->nr_episodes,
		       sizeof(*timeline->episodes), compare_episodes);
}

bool nvl_timeline_superseded(const struct nvl_incident_sources *sources,
			     const struct timeline *timeline)
{
	return timeline + 1 < sources->timelines + sources->nr_timelines &&
	       !strcmp(timeline[1].host, timeline->host);
}

void nvl_past_rack_init(struct past_rack *rack, const struct nvl_incident_sources *sources)
{
	*rack = (struct past_rack){ sources };
	for_each_timeline(timeline, sources)
		array_add(rack->hosts, rack->count)->timeline = timeline;
}

void nvl_past_rack_clear(struct past_rack *rack)
{
	nvl_read_ahead_stop(rack->ahead);
	for_each_past_host(host, rack) {
		nvl_host_state_clear(&host->state);
		nvl_snapshot_free(host->healthy);
	}
	free(rack->hosts);
}

/* How many of its pieces of evidence are from @time_ms or earlier. */
static size_t count_until(const struct timeline *timeline, s64 time_ms)
{
	size_t low = 0, high = timeline->nr_evidence;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (timeline->evidence[middle].time_ms <= time_ms)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static s64 distance_ms(const struct evidence *evidence, s64 time_ms)
{
	if (time_ms < evidence->time_ms)
		return evidence->time_ms - time_ms;
	return max(time_ms - evidence->last_ms, 0LL);
}

/* Of what was seen at about the same time, a new fault comes first, and then the latest. */
static const struct evidence *choose(const struct timeline *timeline, s64 time_ms, s64 window_ms)
{
	size_t count = count_until(timeline, time_ms + SETTLE_MS);
	const struct evidence *list = timeline->evidence;
	const struct evidence *last = count ? &list[count - 1] : NULL;
	const struct evidence *next = count < timeline->nr_evidence ? &list[count] : NULL;

	for (size_t i = count; i-- && list[i].time_ms >= time_ms - SETTLE_MS;)
		if (list[i].rank == EVIDENCE_FAULT)
			return &list[i];
	if (next && distance_ms(next, time_ms) <= window_ms &&
	    (!last || distance_ms(next, time_ms) < distance_ms(last, time_ms)))
		return next;
	return last;
}

static void set_evidence(struct past_rack *rack, struct past_host *host,
			 const struct evidence *evidence)
{
	struct host_state *state = &host->state;

	if (evidence && evidence != host->decoded) {
		struct host_state before = *state;

		nvl_read_ahead_take(rack->ahead, state, host->timeline, evidence);
		if (state->hardware != before.hardware || strcmp(state->cliques, before.cliques)) {
			nvl_snapshot_free(host->healthy);
			host->healthy = NULL;
		}
		nvl_host_state_clear(&before);
		host->decoded = evidence;
	}
	host->evidence = state->snap ? evidence : NULL;
	host->recent = false;
	host->silence = NULL;
}

static bool has_fault_at(const struct past_host *host, s64 time_ms)
{
	array_for_each(entry, host->state.entries.list, host->state.entries.count) {
		const struct episode *episode = nvl_episode_find(host->timeline, entry->episode);

		if (episode && episode->kind == EPISODE_FAULT &&
		    (episode->cleared_ms == NVL_UNKNOWN || episode->cleared_ms > time_ms))
			return true;
	}
	return false;
}

static void add_host(struct nvl_snapshot *snap, struct past_host *host, s64 window_ms)
{
	const struct timeline *timeline = host->timeline;
	s64 time_ms = snap->time_ms;
	struct nvl_node *node;

	if (host->recent || has_fault_at(host, time_ms)) {
		node = nvl_node_add_shared(snap, host->state.snap->nodes);
		nvl_node_age(node, max(time_ms - host->evidence->last_ms, 0LL));
	} else {
		host->healthy = host->healthy ?: nvl_host_state_healthy(&host->state, timeline);
		node = nvl_node_add_shared(snap, host->healthy->nodes);
	}
	node->time_ms = time_ms;
	if (host->recent)
		return;
	host->silence = array_find(episode, timeline->episodes, timeline->nr_episodes,
				   episode->kind == EPISODE_SILENCE &&
					   episode->began_ms - window_ms <= time_ms &&
					   time_ms < episode->ended_ms);
	if (host->silence) {
		nvl_node_silence(node, NVL_NODE_DOWN, "its nvld did not run");
		node->age_ms = max(time_ms - host->silence->began_ms, 0LL);
	}
}

static bool holds(const struct timeline *timeline, const struct evidence *evidence)
{
	return (uintptr_t)evidence - (uintptr_t)timeline->evidence <
	       timeline->nr_evidence * sizeof(*evidence);
}

/* Of several journals with one host name, only one can be in the snapshot. */
static void leave_out_namesakes(struct past_rack *rack, struct past_host *host,
				const struct evidence *anchor, s64 time_ms)
{
	array_for_each(older, rack->hosts, host - rack->hosts) {
		if (!older->evidence || !host->evidence ||
		    strcmp(older->timeline->host, host->timeline->host))
			continue;
		if (older->evidence == anchor ||
		    (host->evidence != anchor && time_ms <= older->timeline->last_ms))
			host->evidence = NULL;
		else
			older->evidence = NULL;
	}
}

struct nvl_snapshot *nvl_past_rack_build(struct past_rack *rack, s64 time_ms,
					 const struct evidence *anchor)
{
	s64 window_ms = window_ms_of(&rack->sources->limits);
	struct nvl_snapshot *snap = nvl_snapshot_new();

	snap->time_ms = time_ms;
	snap->replayed = true;
	for_each_past_host(host, rack) {
		const struct timeline *timeline = host->timeline;
		const struct evidence *evidence = choose(timeline, time_ms, window_ms);

		if (holds(timeline, anchor)) {
			rack->forced = evidence != anchor;
			evidence = anchor;
		} else if (nvl_timeline_superseded(rack->sources, timeline) &&
			   time_ms > timeline->last_ms + window_ms) {
			evidence = NULL;
		}
		set_evidence(rack, host, evidence);
		leave_out_namesakes(rack, host, anchor, time_ms);
	}
	for_each_past_host(host, rack) {
		host->recent = host->evidence &&
			       distance_ms(host->evidence, time_ms) <= max(window_ms, SETTLE_MS);
		if (host->recent)
			snap->time_ms = max(snap->time_ms, host->evidence->time_ms);
	}
	for_each_past_host(host, rack)
		if (host->evidence)
			add_host(snap, host, window_ms);
	return snap;
}

void nvl_past_rack_seek_latest(struct past_rack *rack)
{
	for_each_past_host(host, rack) {
		const struct timeline *timeline = host->timeline;

		set_evidence(rack, host,
			     timeline->live && timeline->nr_evidence ?
				     &timeline->evidence[timeline->nr_evidence - 1] :
				     NULL);
	}
}
