// SPDX-License-Identifier: GPL-2.0
#include "incident/timeline.h"

#include "base/json_path.h"
#include "klog/klog.h"

NVL_NAMES(nvl_episode_kinds, "fault", "effect", "clique", "silence");
NVL_NAMES(nvl_incident_ends, "none", "recovered", "gpu-reset", "driver-reload", "reboot",
	  "gpu-replaced", "repaired");

struct episode *nvl_episode_add(struct timeline *timeline, enum episode_kind kind, s64 began_ms)
{
	struct episode *episode = array_add(timeline->episodes, timeline->nr_episodes);

	*episode = (struct episode){ .kind = kind,
				     .began_ms = began_ms,
				     .ended_ms = NVL_UNKNOWN,
				     .cleared_ms = NVL_UNKNOWN,
				     .merged_into = NVL_UNKNOWN };
	return episode;
}

void nvl_episode_clear(struct episode *episode)
{
	free(episode->finding);
	free(episode->state);
}

struct hardware *nvl_hardware_find(const struct timeline *timeline, s64 id)
{
	return array_find(known, timeline->hardware, timeline->nr_hardware, known->id == id);
}

void nvl_timeline_clear(struct timeline *timeline)
{
	for_each_episode(episode, timeline)
		nvl_episode_clear(episode);
	for_each_evidence(evidence, timeline)
		free(evidence->text);
	array_for_each(hardware, timeline->hardware, timeline->nr_hardware) {
		free(hardware->text);
		nvl_snapshot_free(hardware->snap);
	}
	free(timeline->episodes);
	free(timeline->evidence);
	free(timeline->hardware);
	free(timeline->spans);
	*timeline = (struct timeline){ .first_ms = NVL_UNKNOWN, .last_ms = NVL_UNKNOWN };
}

s64 nvl_incident_hash(s64 seed, const char *text)
{
	u64 hash = nvl_klog_hash(nvl_klog_hash(0, (const char *)&seed, sizeof(seed)), text,
				 strlen(text));

	return (s64)((hash ^ hash >> 29) & ((1ULL << 48) - 1));
}

const char *nvl_sources_keep(struct nvl_incident_sources *sources, const char *text)
{
	char *copy;

	if (!text)
		return NULL;
	copy = xzalloc(strlen(text) + 1);
	nvl_text_copy(copy, strlen(text) + 1, text);
	*array_add(sources->texts, sources->nr_texts) = copy;
	return copy;
}

void nvl_sources_free(struct nvl_incident_sources *sources)
{
	if (!sources)
		return;
	for_each_timeline(timeline, sources)
		nvl_timeline_clear(timeline);
	array_for_each(text, sources->texts, sources->nr_texts)
		free(*text);
	free(sources->timelines);
	free(sources->declarations);
	free(sources->texts);
	free(sources);
}

s64 nvl_timeline_number(struct json_object *object, const char *key)
{
	struct json_object *value = nvl_json_at(object, key);

	return nvl_json_is_count(value) && json_object_get_int64(value) <= MAX_TIME_MS ?
		       json_object_get_int64(value) :
		       NVL_UNKNOWN;
}
