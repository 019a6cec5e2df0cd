// SPDX-License-Identifier: GPL-2.0
/* Begins and closes a tracker's episodes, and keeps the two kinds that no finding stands for. */
#include "incident/tracker.h"
#include "model/node.h"

void nvl_tracker_touch(struct tracker *tracker, struct episode *episode, enum tracker_change change)
{
	episode->version = ++tracker->version;
	tracker->change = max(tracker->change, change);
}

bool nvl_episode_has_key(const struct episode *episode, const char *key)
{
	s64 hash = nvl_incident_hash(0, key);

	return array_find(known, &episode->state->keys[0], episode->state->nr_keys, *known == hash);
}

void nvl_episode_add_key(struct episode *episode, const char *key)
{
	struct episode_state *state = episode->state;

	if (nvl_episode_has_key(episode, key))
		return;
	state->nr_keys = min(state->nr_keys, (size_t)MAX_EPISODE_KEYS - 1);
	state->keys[state->nr_keys++] = nvl_incident_hash(0, key);
}

struct episode *nvl_tracker_begin(struct tracker *tracker, enum episode_kind kind, const char *key,
				  s64 began_ms)
{
	struct episode *episode = nvl_episode_add(&tracker->timeline, kind, began_ms);
	s64 seed = nvl_incident_hash(began_ms, tracker->timeline.host);

	episode->id = nvl_incident_hash(seed + tracker->last_evidence_id, key);
	episode->run = tracker->run;
	episode->state = xzalloc(sizeof(*episode->state));
	episode->state->active_ms = began_ms;
	episode->state->event_ms = NVL_UNKNOWN;
	nvl_episode_add_key(episode, key);
	nvl_tracker_touch(tracker, episode, TRACKER_URGENT);
	return episode;
}

void nvl_tracker_close(struct tracker *tracker, struct episode *episode, s64 ended_ms, s64 now_ms,
		       enum nvl_incident_end end)
{
	if (episode->ended_ms == NVL_UNKNOWN) {
		episode->ended_ms = max(ended_ms, episode->began_ms);
		episode->end = end;
	}
	if (episode->cleared_ms == NVL_UNKNOWN)
		episode->cleared_ms = max(now_ms, episode->ended_ms);
	free(episode->state);
	episode->state = NULL;
	nvl_tracker_touch(tracker, episode, TRACKER_URGENT);
}

const struct episode *nvl_tracker_follow_clique(struct tracker *tracker,
						const struct nvl_node *node, s64 now_ms)
{
	struct timeline *timeline = &tracker->timeline;
	struct episode *episode = array_find(open, timeline->episodes, timeline->nr_episodes,
					     open->kind == EPISODE_CLIQUE && open->state);
	struct nvl_long_text cliques = nvl_host_cliques(node);
	struct nvl_long_text key = nvl_textf("%s %s", nvl_node_cluster_uuid(node), cliques.text);
	bool first = !episode;

	/* While a GPU registers again, its clique is not known to have changed. */
	if (!cliques.text[0] || strchr(cliques.text, '-') ||
	    (episode && nvl_episode_has_key(episode, key.text)))
		return episode;
	if (episode)
		nvl_tracker_close(tracker, episode, now_ms, now_ms, NVL_END_RECOVERED);
	episode = nvl_tracker_begin(tracker, EPISODE_CLIQUE, key.text, now_ms);
	episode->began_earlier = first;
	return episode;
}

void nvl_tracker_add_silence(struct tracker *tracker, const struct nvl_snapshot *snap, s64 from_ms,
			     bool rebooted, bool stopped)
{
	struct nvl_snapshot *silent = nvl_snapshot_new();
	struct nvl_node *node = nvl_node_add_shared(silent, snap->nodes);
	struct nvl_finding *finding;
	struct nvl_health health;
	struct episode *episode;

	/* The rules give its key, place and action, as they did to those who asked meanwhile. */
	nvl_node_silence(node, NVL_NODE_DOWN, "");
	nvl_health_judge(&health, silent, tracker->limits);
	finding = array_find(found, health.findings, health.nr_findings,
			     !strcmp(found->rule, "tray-silent"));
	if (finding) {
		nvl_text_set(finding->summary, rebooted ? "rebooted" : "was silent");
		nvl_text_setf(finding->message, "nvld %s, and the host %s.",
			      stopped ? "was stopped" : "ended without being stopped",
			      rebooted ? "rebooted" : "did not reboot");
		finding->full_message = NULL;
		nvl_text_set(finding->action,
			     stopped  ? "no action needed if that was planned" :
			     rebooted ? "read journalctl -b -1 on the host, and its BMC's log" :
					"read journalctl -u nvld on the host");
		episode = nvl_tracker_begin(tracker, EPISODE_SILENCE, finding->key, from_ms);
		episode->finding = nvl_finding_encode(finding);
		nvl_tracker_close(tracker, episode, snap->time_ms, snap->time_ms,
				  rebooted ? NVL_END_REBOOT : NVL_END_RECOVERED);
	}
	nvl_health_free(&health);
	nvl_snapshot_free(silent);
}
