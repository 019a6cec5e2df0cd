// SPDX-License-Identifier: GPL-2.0
/* Gathers the journals' timelines, and answers questions about the list that is made of them. */
#include <errno.h>
#include <strings.h>

#include "incident/merge.h"
#include "incident/query.h"

/* Asked for beyond the span, so that most incidents at its edge need no second question. */
#define MARGIN_MS (2 * NVL_HISTORY_MS)
#define MAX_QUESTIONS 3
#define MIN_ID_DIGITS 4
#define IDS_IN_ERROR 5UL

static void forget_answers(struct nvl_incidents *incidents)
{
	nvl_answers_free(&incidents->answers);
	nvl_sources_free(incidents->sources);
	incidents->sources = NULL;
}

static int ask(struct nvl_incidents *incidents, const struct nvl_incident_request *request,
	       s64 from_ms, struct nvl_error *err)
{
	struct nvl_long_text since = nvl_textf("%lldms", nvl_wall_ms() - from_ms);
	struct nvl_incident_sources *sources;
	struct nvl_args params = {};
	int ret;

	forget_answers(incidents);
	if (from_ms > 0)
		nvl_args_add(&params, "since", since.text);
	ret = request->ask(request->context, &nvl_incidents_query, &params, &incidents->answers,
			   err);
	nvl_args_free(&params);
	if (ret)
		return ret;

	sources = incidents->sources = xzalloc(sizeof(*sources));
	sources->from_ms = from_ms;
	nvl_thresholds_init(&sources->limits);
	if (request->limits)
		sources->limits = *request->limits;
	nvl_for_each_answer(answer, &incidents->answers)
		if (answer->reply)
			nvl_sources_add_answer(sources, answer);
	return 0;
}

/* An incident that reaches into the span is listed whole, with the victims of its first minute. */
static s64 earliest_needed(const struct nvl_incidents *incidents)
{
	s64 earliest_ms = INT64_MAX;

	for_each_timeline(timeline, incidents->sources)
		for_each_episode(episode, timeline)
			if (episode->kind != EPISODE_CLIQUE &&
			    (u64)episode->ended_ms >= (u64)max(incidents->since_ms, 0LL))
				earliest_ms = min(earliest_ms,
						  max(episode->began_ms, timeline->first_ms));
	return earliest_ms - 2 * window_ms_of(&incidents->sources->limits);
}

static void add_unwatched(struct nvl_incidents *incidents, const struct timeline *timeline,
			  s64 from_ms, s64 until_ms)
{
	struct nvl_unwatched *unwatched = array_add(incidents->unwatched, incidents->nr_unwatched);

	nvl_text_set(unwatched->node, timeline->host);
	unwatched->from_ms = from_ms;
	unwatched->until_ms = until_ms;
}

/* A collected journal says nothing of the time since its last write. */
static void note_ended_journals(struct nvl_incidents *incidents)
{
	if (incidents->since_ms == NVL_UNKNOWN)
		return;
	for_each_timeline(timeline, incidents->sources)
		if (!timeline->live && timeline->first_ms != NVL_UNKNOWN &&
		    timeline->last_ms < incidents->time_ms &&
		    !nvl_timeline_superseded(incidents->sources, timeline))
			add_unwatched(incidents, timeline, timeline->last_ms, incidents->time_ms);
}

/* Of a host with several journals, only the time before the first is known to be missing. */
static void note_unwatched(struct nvl_incidents *incidents)
{
	const struct timeline *previous = NULL;

	for_each_timeline(timeline, incidents->sources) {
		bool follows = previous && !strcmp(previous->host, timeline->host) &&
			       previous->first_ms != NVL_UNKNOWN;

		previous = timeline;
		if (timeline->first_ms != NVL_UNKNOWN &&
		    (follows || timeline->first_ms <= incidents->since_ms))
			continue;
		add_unwatched(incidents, timeline, NVL_UNKNOWN, timeline->first_ms);
	}
	note_ended_journals(incidents);
}

static void name_rack(struct nvl_incidents *incidents, const struct nvl_snapshot *now)
{
	const struct nvl_node *named =
		now ? array_find(node, now->nodes, now->nr_nodes, node->rack_name[0]) : NULL;
	const struct nvl_incident *incident =
		array_find(other, incidents->list, incidents->count, other->finding.rack_name[0]);

	nvl_text_set(incidents->rack_name, named    ? named->rack_name :
					   incident ? incident->finding.rack_name :
						      "");
}

int nvl_incidents_gather(struct nvl_incidents *incidents,
			 const struct nvl_incident_request *request, struct nvl_error *err)
{
	s64 now_ms = nvl_wall_ms(), from_ms;

	*incidents = (struct nvl_incidents){
		.since_ms = request->span_ms < 0 ? NVL_UNKNOWN :
						   max(now_ms - request->span_ms, 0LL),
	};
	from_ms = max(incidents->since_ms - MARGIN_MS, 0LL);
	for (int i = 0; i < MAX_QUESTIONS; i++) {
		int ret = ask(incidents, request, from_ms, err);

		if (ret) {
			nvl_incidents_free(incidents);
			return ret;
		}
		if (!from_ms || earliest_needed(incidents) >= from_ms)
			break;
		from_ms = max(earliest_needed(incidents) - MARGIN_MS, 0LL);
	}
	incidents->time_ms = now_ms;
	incidents->simulated = nvl_answers_simulated(&incidents->answers);
	nvl_incidents_merge(incidents, request->now);
	note_unwatched(incidents);
	name_rack(incidents, request->now);
	return 0;
}

void nvl_incidents_free(struct nvl_incidents *incidents)
{
	nvl_for_each_incident(incident, incidents)
		nvl_incident_clear(incident);
	forget_answers(incidents);
	free(incidents->list);
	free(incidents->unwatched);
	*incidents = (struct nvl_incidents){};
}

static bool had_id(const struct nvl_incident *incident, const char *id)
{
	return array_find(other, incident->origin->ids, incident->origin->nr_ids,
			  !strcasecmp(nvl_textf("%08x", *other).text, id));
}

int nvl_incident_find(const struct nvl_incidents *incidents, const char *id,
		      const struct nvl_incident **found, struct nvl_error *err)
{
	const struct nvl_incident *renamed = NULL;
	char choices[NVL_SENTENCE_SIZE] = "";
	size_t matches = 0;

	nvl_for_each_incident(incident, incidents) {
		if (strlen(id) >= MIN_ID_DIGITS && !strncasecmp(incident->id, id, strlen(id))) {
			*found = incident;
			matches++;
			nvl_text_join(choices, ", ", "%s", incident->id);
		} else if (had_id(incident, id)) {
			renamed = incident;
		}
	}
	if (matches > 1)
		return nvl_fail(err, EINVAL, "several incidents begin with '%s': %s", id, choices);
	if (!matches)
		*found = renamed;
	if (*found)
		return 0;
	for (size_t i = 1; i <= min(incidents->count, IDS_IN_ERROR); i++)
		nvl_text_join(choices, ", ", "%s (%.60s)", incidents->list[incidents->count - i].id,
			      incidents->list[incidents->count - i].finding.suspect);
	return nvl_fail(err, EINVAL, "no incident is called '%.64s'; %s%s; see nvlctl incidents",
			id, *choices ? "the latest are " : "the journals that answered hold none",
			choices);
}

int nvl_incidents_resolve_part(const struct nvl_incidents *incidents,
			       const struct nvl_snapshot *now, struct nvl_part *part,
			       struct nvl_error *err)
{
	struct nvl_snapshot *snap;
	struct past_rack rack;
	int ret;

	nvl_past_rack_init(&rack, incidents->sources);
	snap = nvl_past_rack_build(&rack, MAX_TIME_MS, NULL);
	nvl_past_rack_clear(&rack);
	for (size_t i = 0; now && i < now->nr_nodes; i++)
		if (!nvl_node_find(snap, now->nodes[i].name))
			nvl_node_add_shared(snap, &now->nodes[i]);
	nvl_for_each_answer(answer, &incidents->answers)
		if (answer->origin[0] && !nvl_node_find(snap, answer->node))
			nvl_node_add(snap, answer->node)->state = NVL_NODE_DOWN;
	ret = nvl_part_resolve(part, snap, err);
	nvl_snapshot_free(snap);
	return ret;
}

static bool place_meets(const struct nvl_place *at, const struct nvl_part *part)
{
	struct nvl_part own = {};

	nvl_text_set(own.node, at->node);
	nvl_text_set(own.device, at->device);
	nvl_text_set(own.port, at->port);
	return at->node[0] && (nvl_part_covers(part, own.node, own.device, own.port) ||
			       nvl_part_covers(&own, part->node, part->device, part->port));
}

bool nvl_incident_concerns(const struct nvl_incident *incident, const struct nvl_part *part)
{
	const struct nvl_finding *finding = &incident->finding;

	/* The link in a victim's message is only the one that the lost traffic happened to use. */
	return !part->node[0] || place_meets(&finding->at, part) ||
	       array_find(victim, finding->victims, finding->nr_victims,
			  (!part->port[0] || !victim->only_warns) &&
				  place_meets(&victim->at, part));
}

struct nvl_snapshot *nvl_incident_snapshot(const struct nvl_incidents *incidents,
					   const struct nvl_incident *incident)
{
	const struct evidence *evidence = incident->origin->evidence;
	struct nvl_snapshot *snap;
	struct past_rack rack;

	nvl_past_rack_init(&rack, incidents->sources);
	snap = nvl_past_rack_build(&rack, evidence ? evidence->time_ms : incident->worst_ms,
				   evidence);
	nvl_past_rack_clear(&rack);
	if (snap->nr_nodes &&
	    (!incident->finding.at.node[0] || nvl_node_find(snap, incident->finding.at.node)))
		return snap;
	nvl_snapshot_free(snap);
	return NULL;
}
