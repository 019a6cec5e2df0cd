// SPDX-License-Identifier: GPL-2.0
/* The jobs that an incident hit: those on its suspect and its victims when each first showed it. */
#include "incident/merge.h"
#include "incident/round.h"
#include "model/jobs.h"

#define MAX_JOBS 256

enum holder {
	HOLDER_UNKNOWN,
	HOLDER_NONE,
	HOLDER_JOB
};

struct search {
	const struct merge *merge;
	struct nvl_incident *incident;
	const struct nvl_place *at;
	bool on_suspect;
};

static void add_job(const struct search *search, const struct job_span *span)
{
	struct nvl_incident *incident = search->incident;
	struct nvl_incident_job *hit = array_find(known, incident->jobs, incident->nr_jobs,
						  known->job.kind == span->job.kind &&
							  !strcmp(known->job.id, span->job.id));

	if (!hit && incident->nr_jobs == MAX_JOBS)
		return;
	hit = hit ?: array_add(incident->jobs, incident->nr_jobs);
	if (!hit->job.name[0])
		hit->job = span->job;
	if (!hit->user[0])
		nvl_text_set(hit->user, span->user);
	hit->on_suspect |= search->on_suspect;
}

/* With @just_begun, also those that were first seen in the next look. */
static enum holder add_spans(const struct search *search, s64 time_ms, bool just_begun, bool *doubt)
{
	const struct nvl_place *at = search->at;
	enum holder found = HOLDER_UNKNOWN;

	for_each_timeline(timeline, search->merge->sources) {
		if (strcmp(timeline->host, at->node))
			continue;
		array_for_each(span, timeline->spans, timeline->nr_spans) {
			if ((just_begun ? span->absent_ms : span->began_ms) > time_ms ||
			    (span->ended_ms != NVL_UNKNOWN &&
			     span->ended_ms + JITTER_MS < time_ms) ||
			    (at->device[0] && !nvl_text_has_word(span->gpus, at->device)))
				continue;
			/* A slow lookup that ended just before a GPU's fault leaves no doubt. */
			if (span->unknown) {
				*doubt |= !at->device[0] || span->ended_ms == NVL_UNKNOWN ||
					  span->ended_ms > time_ms;
				continue;
			}
			if (span->job.kind)
				add_job(search, span);
			found = span->job.kind ? HOLDER_JOB : found ?: HOLDER_NONE;
		}
	}
	return found;
}

/*
 * A job that was first seen just after the fault may have come before it. But if another job had
 * the GPU until then, it is more likely that job's successor. False unless all is known.
 */
static bool add_place(const struct search *search, s64 time_ms)
{
	const struct nvl_place *at = search->at;
	bool doubt = false, found;

	/* A GPU that is known by its address alone is not the whole host. */
	if (!at->device[0] && at->pci[0])
		return false;
	found = add_spans(search, time_ms, false, &doubt) == HOLDER_JOB ||
		add_spans(search, time_ms, true, &doubt);
	return found && !doubt;
}

static int compare_jobs(const void *left, const void *right)
{
	const struct nvl_incident_job *a = left, *b = right;

	return compare(b->on_suspect, a->on_suspect) ?:
		       strverscmp(nvl_job_label(&a->job), nvl_job_label(&b->job));
}

void nvl_incident_find_jobs(const struct merge *merge, struct nvl_incident *incident)
{
	const struct nvl_finding *finding = &incident->finding;
	struct search search = { merge, incident, &finding->at, true };
	size_t places = 0, known = 0;

	if (finding->scope <= NVL_SCOPE_TRAY) {
		places++;
		known += add_place(&search, incident->began_ms);
	}
	search.on_suspect = false;
	nvl_for_each_victim(victim, finding) {
		search.at = &victim->at;
		places++;
		known += add_place(&search, victim->age_ms == NVL_UNKNOWN ?
						    incident->began_ms :
						    merge->now_ms - victim->age_ms);
	}
	incident->jobs_complete = places && known == places && incident->nr_jobs < MAX_JOBS;
	array_sort(incident->jobs, incident->nr_jobs, compare_jobs);
}
