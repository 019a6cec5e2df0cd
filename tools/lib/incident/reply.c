// SPDX-License-Identifier: GPL-2.0
/* Reads a reply to the query. It is outside data: an item that makes no sense is left out. */
#include "base/json_path.h"
#include "incident/query.h"

/* A smaller error may be the time that the reply took, and all readers should give the same times. */
#define MIN_CLOCK_ERROR_MS 3000
#define MAX_ITEMS 20000
#define MAX_HARDWARE 256

#define for_each_item(item, reply, key, limit)                                                \
	for (size_t __i = 0,                                                                  \
		    __count = min(nvl_json_length(nvl_json_at(reply, key)), (size_t)(limit)); \
	     __i < __count && ((item) = nvl_json_item(nvl_json_at(reply, key), __i), true); __i++)

static s64 time_at(const struct timeline *timeline, struct json_object *item, const char *key)
{
	s64 time_ms = nvl_timeline_number(item, key);

	return time_ms == NVL_UNKNOWN ? time_ms : max(time_ms - timeline->clock_error_ms, 0LL);
}

static void read_episode(struct timeline *timeline, struct json_object *item)
{
	int kind = nvl_name_value(&nvl_episode_kinds, nvl_json_text_at(item, "kind"));
	int end = nvl_name_value(&nvl_incident_ends, nvl_json_text_at(item, "ended_by"));
	const char *finding = nvl_json_text_at(item, "finding");
	s64 began_ms = time_at(timeline, item, "began_ms");
	struct episode *episode;

	if (kind < 0 || began_ms == NVL_UNKNOWN)
		return;
	episode = nvl_episode_add(timeline, kind, began_ms);
	episode->id = nvl_timeline_number(item, "id");
	episode->merged_into = nvl_timeline_number(item, "merged_into");
	episode->began_earlier = nvl_timeline_number(item, "began_earlier") > 0;
	episode->finding = *finding ? xstrdup(finding) : NULL;
	episode->ended_ms = time_at(timeline, item, "ended_ms");
	if (episode->ended_ms == NVL_UNKNOWN)
		return;
	episode->ended_ms = max(episode->ended_ms, began_ms);
	episode->cleared_ms = time_at(timeline, item, "cleared_ms");
	episode->end = end > 0 ? end : NVL_END_RECOVERED;
}

static void read_evidence(struct timeline *timeline, struct json_object *item)
{
	s64 time_ms = time_at(timeline, item, "time_ms"), id = (s64)timeline->nr_evidence;

	if (time_ms == NVL_UNKNOWN)
		return;
	*array_add(timeline->evidence, timeline->nr_evidence) = (struct evidence){
		.id = id,
		.time_ms = time_ms,
		.last_ms = max(time_at(timeline, item, "last_ms"), time_ms),
		.rank = min(max(nvl_timeline_number(item, "rank"), 0LL), (s64)EVIDENCE_FAULT),
		.hardware = nvl_timeline_number(item, "hardware"),
		.text = xstrdup(nvl_json_text_at(item, "snapshot")),
	};
}

static void read_job_span(struct timeline *timeline, struct json_object *item)
{
	const char *kind_name = nvl_json_text_at(item, "kind");
	int kind = *kind_name ? nvl_name_value(&nvl_job_kinds, kind_name) : NVL_JOB_UNKNOWN;
	struct job_span span = {
		.absent_ms = time_at(timeline, item, "absent_ms"),
		.began_ms = time_at(timeline, item, "began_ms"),
		.ended_ms = time_at(timeline, item, "ended_ms"),
	};

	nvl_text_set(span.job.id, nvl_json_text_at(item, "id"));
	if (kind < 0 || !kind != !span.job.id[0] || min(span.absent_ms, span.began_ms) < 0)
		return;
	span.job.kind = kind;
	span.unknown = *kind_name && !kind;
	nvl_text_set(span.job.name, nvl_json_text_at(item, "name"));
	nvl_text_set(span.user, nvl_json_text_at(item, "user"));
	nvl_text_set(span.gpus, nvl_json_text_at(item, "gpus"));
	*array_add(timeline->spans, timeline->nr_spans) = span;
}

static void read_declaration(struct nvl_incident_sources *sources, const struct timeline *timeline,
			     struct json_object *item)
{
	const char *kind = nvl_json_text_at(item, "kind");
	struct declaration *declared;

	if (!nvl_text_is(kind, "ack", "clear", "repair") || !*nvl_json_text_at(item, "node"))
		return;
	declared = array_add(sources->declarations, sources->nr_declarations);
	declared->kind = !strcmp(kind, "ack")	? NVL_ACK_ACK :
			 !strcmp(kind, "clear") ? NVL_ACK_CLEAR :
						  NVL_ACK_REPAIR;
	declared->time_ms = time_at(timeline, item, "time_ms");
	declared->until_ms = time_at(timeline, item, "until_ms");
	nvl_text_set(declared->part.node, nvl_json_text_at(item, "node"));
	nvl_text_set(declared->part.device, nvl_json_text_at(item, "device"));
	nvl_text_set(declared->part.port, nvl_json_text_at(item, "port"));
	nvl_text_set(declared->reason, nvl_json_text_at(item, "reason"));
	nvl_text_set(declared->user, nvl_json_text_at(item, "user"));
}

void nvl_sources_add_answer(struct nvl_incident_sources *sources, const struct nvl_answer *answer)
{
	struct timeline *timeline = array_add(sources->timelines, sources->nr_timelines);
	struct json_object *reply = answer->reply, *item;

	nvl_text_set(timeline->host, answer->node);
	timeline->live = answer->live;
	if (llabs(answer->clock_error_ms) >= MIN_CLOCK_ERROR_MS)
		timeline->clock_error_ms = answer->clock_error_ms;
	timeline->first_ms = time_at(timeline, reply, "watched_since_ms");
	timeline->last_ms = max(answer->time_ms - timeline->clock_error_ms, 0LL);

	for_each_item(item, reply, "episodes", MAX_ITEMS)
		read_episode(timeline, item);
	for_each_item(item, reply, "evidence", MAX_ITEMS)
		read_evidence(timeline, item);
	for_each_item(item, reply, "hardware", MAX_HARDWARE)
		*array_add(timeline->hardware, timeline->nr_hardware) =
			(struct hardware){ nvl_timeline_number(item, "id"),
					   xstrdup(nvl_json_text_at(item, "snapshot")) };
	for_each_item(item, reply, "jobs", MAX_ITEMS)
		read_job_span(timeline, item);
	for_each_item(item, reply, "acks", MAX_ITEMS)
		read_declaration(sources, timeline, item);
}
