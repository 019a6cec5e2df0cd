// SPDX-License-Identifier: GPL-2.0
/* Judges the rack at each moment that has evidence, and finds each episode in those findings. */
#include "incident/merge.h"

/* Where one episode stands in a verdict on the rack. */
struct match {
	struct member *member;
	const struct nvl_finding *finding;
	bool victim; /* it only suffers from that finding's fault */
	s64 key; /* of its host's own finding */
};

struct moment {
	struct merge *merge;
	struct past_rack *rack;
	struct member **firsts; /* of each timeline */
	const struct nvl_health *health;
	s64 time_ms;
	const struct evidence *anchor;
	bool present;
	struct match *matches;
	size_t nr_matches;
};

static bool is_at(const struct nvl_place *at, const char *host, const char *device)
{
	return !strcmp(at->node, host) && (!device || nvl_text_is(device, at->device, at->pci));
}

static const struct nvl_finding *find_key(const struct nvl_finding *list, size_t count,
					  const char *host, const char *key)
{
	return array_find(finding, list, count,
			  !strcmp(finding->at.node, host) && !strcmp(finding->key, key));
}

/* By its key; or else by its device, in a wider finding or among the victims of another's. */
static void match_fault(const struct moment *moment, const struct evidence_entry *entry,
			struct match *match)
{
	const struct nvl_health *health = moment->health;
	const char *host = match->member->timeline->host;

	match->finding = find_key(health->findings, health->nr_findings, host, entry->key) ?:
				 find_key(health->cleared, health->nr_cleared, host, entry->key);
	if (match->finding || !entry->device[0])
		return;
	nvl_for_each_finding(finding, health) {
		const struct nvl_victim *victim =
			array_find(other, finding->victims, finding->nr_victims,
				   is_at(&other->at, host, entry->device));
		bool reaches = !finding->at.node[0] || is_at(&finding->at, host, NULL);

		if (!nvl_finding_is_incident(finding))
			continue;
		if ((victim && !victim->only_warns && reaches) ||
		    (is_at(&finding->at, host, entry->device) &&
		     (!entry->port[0] || !finding->at.port[0]) && finding->scope <= NVL_SCOPE_GPU &&
		     !nvl_finding_is_effect(finding))) {
			*match = (struct match){ match->member, finding, false, match->key };
			return;
		}
		/* The fault of a link is never only an effect. */
		if (victim && !entry->port[0]) {
			match->finding = finding;
			match->victim = finding->cleared || !nvl_finding_is_effect(finding);
		}
	}
}

static void match_effect(const struct moment *moment, struct match *match)
{
	const struct member *member = match->member;
	s64 max_age_ms = moment->time_ms - member->episode.began_ms + moment->merge->window_ms;
	const char *host = member->timeline->host;

	nvl_for_each_finding(finding, moment->health) {
		bool unexplained = nvl_finding_is_effect(finding) && !finding->cleared;

		if (!(unexplained && is_at(&finding->at, host, NULL)) &&
		    !array_find(victim, finding->victims, finding->nr_victims,
				victim->only_warns && victim->age_ms <= max_age_ms &&
					is_at(&victim->at, host, NULL)))
			continue;
		match->finding = finding;
		match->victim = !unexplained;
		if (match->victim)
			return;
	}
}

static void match_clique(const struct moment *moment, const struct past_host *host,
			 struct match *match)
{
	struct member *member = match->member;
	struct episode *episode = &member->episode;
	const struct nvl_health *health = moment->health;

	match->finding = array_find(finding, health->findings, health->nr_findings,
				    nvl_text_is(finding->rule, "wrong-clique", "wrong-domain") &&
					    is_at(&finding->at, host->timeline->host, NULL));
	/* It was the other trays that moved. */
	if (match->finding && member->named_ms == NVL_UNKNOWN &&
	    member->passed_ms > episode->began_ms + SETTLE_MS) {
		episode->began_ms = moment->time_ms;
		episode->began_earlier = false;
	}
	if (match->finding || host->silence || moment->present ||
	    (episode->ended_ms != NVL_UNKNOWN && episode->ended_ms <= moment->time_ms))
		return;
	if (member->named_ms == NVL_UNKNOWN || member->passed_ms == NVL_UNKNOWN)
		member->passed_ms = moment->time_ms;
}

static void add_match(struct moment *moment, const struct past_host *host,
		      const struct episode *episode, const struct evidence_entry *entry)
{
	const struct timeline *timeline = host->timeline;
	struct match match = {
		moment->firsts[host - moment->rack->hosts] + (episode - timeline->episodes),
		.key = nvl_incident_hash(0, entry->key),
	};
	bool over = episode->cleared_ms != NVL_UNKNOWN && episode->cleared_ms < moment->time_ms;

	if (over && !host->recent)
		return;
	if (episode->kind == EPISODE_CLIQUE)
		match_clique(moment, host, &match);
	else if (episode->kind != EPISODE_EFFECT)
		match_fault(moment, entry, &match);
	else if (host->recent || moment->present)
		match_effect(moment, &match);
	if (match.finding)
		*array_add(moment->matches, moment->nr_matches) = match;
}

static void match_host(struct moment *moment, const struct past_host *host)
{
	struct evidence_entry entry = {};

	array_for_each(own, host->state.entries.list, host->state.entries.count) {
		const struct episode *episode = nvl_episode_find(host->timeline, own->episode);

		if (episode)
			add_match(moment, host, episode, own);
	}
	/* Effects may come before their cause is seen, and the host's finding is then the cause's. */
	for_each_episode(episode, host->timeline)
		if (episode->kind == EPISODE_EFFECT &&
		    episode->cleared_ms == host->evidence->time_ms)
			add_match(moment, host, episode, &entry);
	if (host->silence) {
		nvl_text_setf(entry.key, "tray-silent:%s", host->timeline->host);
		add_match(moment, host, host->silence, &entry);
	}
}

/* What was once seen to be an effect stays one, also when its cause has gone from view. */
static bool is_known_effect(const struct match *match)
{
	return match->member->explained && match->member->key == match->key;
}

static struct member *unite_holders(const struct moment *moment, const struct nvl_finding *finding)
{
	struct member *holder = NULL;

	array_for_each(match, moment->matches, moment->nr_matches) {
		struct member *member = match->member;

		if (match->finding != finding || match->victim || is_known_effect(match))
			continue;
		holder = holder ?: member;
		nvl_members_unite(moment->merge, holder, member);
		member->explained = false;
		member->key = match->key;
		member->passed_ms = NVL_UNKNOWN;
		if (member->named_ms == NVL_UNKNOWN)
			member->named_ms = moment->time_ms;
	}
	return holder;
}

/* The suspect has been reset, but its victims still show the fault. */
static struct member *find_cleared(const struct moment *moment, const struct nvl_finding *finding)
{
	s64 key = nvl_incident_hash(0, finding->key);
	struct member *latest = NULL;

	for_each_member_of(member, moment->merge)
		if (member->key == key && member->episode.kind == EPISODE_FAULT &&
		    (!latest || member->named_ms > latest->named_ms))
			latest = member;
	return latest;
}

static void explain_victims(const struct moment *moment, const struct nvl_finding *finding,
			    struct member *cause)
{
	s64 lately_ms = moment->time_ms - 2 * max(moment->merge->window_ms, SETTLE_MS);

	array_for_each(match, moment->matches, moment->nr_matches) {
		struct member *member = match->member;

		/* A fault that stood on its own for a while is no effect of a later one. */
		if (match->finding != finding || !match->victim || member->explained ||
		    (member->named_ms != NVL_UNKNOWN && member->named_ms < lately_ms))
			continue;
		member->explained = true;
		member->key = match->key;
		member->cause = cause;
	}
}

static bool is_watched_now(const struct moment *moment, const char *name)
{
	return array_find(host, moment->rack->hosts, moment->rack->count,
			  host->evidence && !strcmp(host->timeline->host, name));
}

/* A present finding with no episode: of a host that keeps none, or one that takes the rack to see. */
static struct member *add_unrecorded(struct moment *moment, const struct nvl_finding *finding)
{
	struct merge *merge = moment->merge;
	const char *host = finding->at.node[0] || !finding->nr_victims ? finding->at.node :
									 finding->victims->at.node;
	struct member *member;

	if (!nvl_finding_is_incident(finding) || finding->cleared ||
	    (is_watched_now(moment, host) &&
	     !nvl_text_is(finding->rule, "gpu-lag", "links-missing", "gpus-missing")))
		return NULL;
	/* Effects that no journal explains are taken to be this fault's, and give it their id. */
	array_for_each(match, moment->matches, moment->nr_matches)
		match->victim &= match->finding != finding;
	member = unite_holders(moment, finding);
	if (member)
		return member;

	member = &merge->members[merge->count++];
	member->named_ms = moment->time_ms;
	member->episode = (struct episode){
		.id = nvl_incident_hash(0, finding->key),
		.began_ms = time_before(moment->time_ms, finding->age_ms),
		.began_earlier = finding->age_ms < 0,
		.ended_ms = NVL_UNKNOWN,
		.cleared_ms = NVL_UNKNOWN,
	};
	if (finding->past) {
		member->episode.ended_ms = max(moment->time_ms - finding->quiet_ms, 0LL);
		member->episode.began_ms = min(member->episode.began_ms, member->episode.ended_ms);
		member->episode.end = NVL_END_RECOVERED;
	}
	return member;
}

/* Returns one of the members that hold it, or NULL. */
static struct member *take_finding(struct moment *moment, const struct nvl_finding *finding)
{
	struct member *holder = unite_holders(moment, finding);
	bool unrecorded = false;
	struct worst *worst;

	if (!holder && finding->cleared)
		holder = find_cleared(moment, finding);
	if (!holder && moment->present) {
		holder = add_unrecorded(moment, finding);
		unrecorded = true;
	}
	explain_victims(moment, finding, holder);
	if (!holder)
		return NULL;
	nvl_group_add_finding(moment->merge, holder, finding, moment->time_ms, moment->anchor);
	if (!moment->present || finding->cleared)
		return holder;
	worst = nvl_member_root(holder)->worst;
	worst->ongoing |= unrecorded && !finding->past;
	if (!worst->current || !nvl_finding_acknowledged(finding))
		worst->acknowledged = finding->acknowledged;
	worst->current = true;
	return holder;
}

/* Of two faults at once, the one seen first has the other's victims until both are in view. */
static void take_findings(struct moment *moment)
{
	const struct nvl_finding *findings = moment->health->findings;
	size_t count = moment->health->nr_findings;
	struct member **causes = xzalloc((count + 1) * sizeof(*causes));

	for (size_t i = 0; i < count; i++) {
		struct member *holder = take_finding(moment, &findings[i]);

		causes[i] = nvl_finding_is_effect(&findings[i]) ? NULL : holder;
	}
	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; causes[i] && findings[i].nr_victims && j < count; j++)
			if (causes[j])
				nvl_group_concede(moment->merge, causes[j], causes[i], &findings[i],
						  moment->time_ms);
	free(causes);
}

static void take_verdict(struct moment *moment, const struct nvl_health *health)
{
	moment->health = health;
	moment->nr_matches = 0;
	for_each_past_host(host, moment->rack)
		if (host->evidence)
			match_host(moment, host);
	take_findings(moment);
	array_for_each(finding, health->cleared, health->nr_cleared) {
		struct member *holder = unite_holders(moment, finding);

		if (holder)
			nvl_group_add_finding(moment->merge, holder, finding, moment->time_ms,
					      moment->anchor);
	}
	moment->health = NULL;
}

static void judge_past(struct moment *moment, s64 time_ms, const struct evidence *anchor)
{
	struct nvl_snapshot *snap = nvl_past_rack_build(moment->rack, time_ms, anchor);
	struct nvl_health health;

	moment->time_ms = snap->time_ms;
	moment->anchor = anchor;
	nvl_health_judge(&health, snap, &moment->merge->sources->limits);
	take_verdict(moment, &health);
	nvl_health_free(&health);
	nvl_snapshot_free(snap);
}

static int compare_times(const void *left, const void *right)
{
	const struct evidence *a = *(struct evidence *const *)left;
	const struct evidence *b = *(struct evidence *const *)right;

	return compare(a->time_ms, b->time_ms) ?: compare(a->id, b->id);
}

/* Every piece of evidence is judged once at least, together with what other hosts saw then. */
static void judge_all_past(struct moment *moment)
{
	struct nvl_incident_sources *sources = moment->merge->sources;
	struct evidence **anchors = NULL;
	size_t count = 0;

	for_each_timeline(timeline, sources)
		for_each_evidence(evidence, timeline)
			*array_add(anchors, count) = evidence;
	array_sort(anchors, count, compare_times);
	array_for_each(anchor, anchors, count) {
		s64 time_ms = (*anchor)->time_ms;

		if ((*anchor)->judged)
			continue;
		/* Of an earlier time, other hosts have sent only their last evidence. */
		judge_past(moment,
			   (*anchor)->last_ms < sources->from_ms ? sources->from_ms : time_ms,
			   *anchor);
		/* The others have yet to be seen together with the rest of that host's news. */
		if (moment->rack->forced)
			continue;
		for_each_past_host(host, moment->rack)
			if (host->evidence &&
			    (host->evidence->last_ms < sources->from_ms ||
			     llabs(host->evidence->time_ms - time_ms) <= SETTLE_MS))
				((struct evidence *)host->evidence)->judged = true;
	}
	free(anchors);
}

static void add_members(struct moment *moment, size_t spare)
{
	struct merge *merge = moment->merge;
	size_t total = spare, index = 0;

	for_each_timeline(timeline, merge->sources)
		total += timeline->nr_episodes;
	merge->members = xzalloc((total + 1) * sizeof(*merge->members));
	moment->firsts = xzalloc((merge->sources->nr_timelines + 1) * sizeof(*moment->firsts));
	for_each_timeline(timeline, merge->sources) {
		struct member *first = moment->firsts[index++] = merge->members + merge->count;

		for_each_episode(episode, timeline)
			merge->members[merge->count++] =
				(struct member){ *episode, timeline, .named_ms = NVL_UNKNOWN,
						 .passed_ms = NVL_UNKNOWN };
		for_each_episode(episode, timeline) {
			const struct episode *whole =
				nvl_episode_find(timeline, episode->merged_into);

			if (whole && episode->merged_into != NVL_UNKNOWN)
				nvl_members_unite(merge, first + (whole - timeline->episodes),
						  first + (episode - timeline->episodes));
		}
	}
}

void nvl_merge_judge(struct merge *merge, const struct nvl_snapshot *now)
{
	struct nvl_health present = {};
	struct past_rack rack;
	struct moment moment = { merge, &rack };

	if (now)
		nvl_health_judge(&present, now, &merge->sources->limits);
	add_members(&moment, present.nr_findings);
	nvl_past_rack_init(&rack, merge->sources);
	rack.ahead = nvl_read_ahead_start(merge->sources);
	judge_all_past(&moment);
	if (now) {
		nvl_past_rack_seek_latest(&rack);
		moment.time_ms = merge->now_ms;
		moment.anchor = NULL;
		moment.present = true;
		take_verdict(&moment, &present);
	}
	nvl_past_rack_clear(&rack);
	nvl_health_free(&present);
	free(moment.matches);
	free(moment.firsts);
}
