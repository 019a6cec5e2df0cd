// SPDX-License-Identifier: GPL-2.0
/* Takes a domain's symptoms to findings, one incident at a time. */
#include "health/incidents.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "health/search.h"

/*
 * Jobs crash and IMEX's peers leave all day, and a warning that is always there is never read. A
 * daemon sees every job end, but who saves IMEX's log wants to know of a lost peer.
 */
static bool is_routine(const struct cause *cause)
{
	for_each_member(member, cause)
		if (!member->xid.routine ||
		    (member->xid.class == NVL_XID_IMEX && member->node->saved))
			return false;
	return cause->members;
}

/* The notes are few, so the first host that logs a message stands for all. */
static void write_note(const struct context *ctx, struct cause *cause)
{
	const struct nvl_health *health = ctx->health;
	const struct symptom *lead = cause->lead;
	char where[NVL_SENTENCE_SIZE];
	struct nvl_place place;

	for (struct symptom *member = cause->members; member; member = member->next)
		member->noted = true;
	if (lead->cleared_by ||
	    array_find(note, health->notes, health->nr_notes, strstr(note->text, lead->summary)))
		return;
	nvl_place_set(&place, lead->node, lead->dev, NULL);
	nvl_text_set(place.pci, lead->pci);
	nvl_place_name(where, sizeof(where), &place);
	nvl_note_add(ctx, lead->rule, "%s logged %s: %s", where[0] ? where : "the host",
		     lead->summary,
		     lead->xid.culprit == NVL_CULPRIT_APPLICATION ? "an application's own error" :
								    "healthy hosts do so too");
}

static void explain_symptoms(const struct context *ctx, struct symptom *symptoms, size_t count)
{
	struct cause *causes = nvl_find_causes(ctx, symptoms, count);

	for (struct cause *cause = causes, *next; cause; cause = next) {
		next = cause->next;
		if (is_routine(cause))
			write_note(ctx, cause);
		else
			nvl_write_findings(ctx, cause);
		free(cause);
	}
}

static int compare_onsets(const void *a, const void *b)
{
	return compare(((const struct symptom *)a)->incident_ms,
		       ((const struct symptom *)b)->incident_ms);
}

/* An effect belongs to the incident of its origin, even after a pause. */
static void sort_by_incident(const struct context *ctx)
{
	nvl_symptoms_sort(ctx->symptoms, ctx->nr_symptoms);
	nvl_find_origins(ctx, ctx->symptoms, ctx->nr_symptoms);
	array_for_each(symptom, ctx->symptoms, ctx->nr_symptoms)
		symptom->incident_ms = nvl_first_origin(symptom)->when.first_ms;
	qsort(ctx->symptoms, ctx->nr_symptoms, sizeof(*ctx->symptoms), compare_onsets);
}

/* Logs may span months, and no present state ties their messages. So a pause ends an incident. */
static void explain_incidents(const struct context *ctx)
{
	s64 pause_ms = (s64)(ctx->limits->incident_seconds * MSEC_PER_SEC), latest_ms = LONG_AGO;
	struct symptom *first = ctx->symptoms;
	bool one_clock = true;

	array_for_each(symptom, ctx->symptoms, ctx->nr_symptoms)
		one_clock &= nvl_symptoms_same_clock(symptom, first);
	sort_by_incident(ctx);
	array_for_each(symptom, ctx->symptoms, ctx->nr_symptoms) {
		if (one_clock && symptom > first && symptom->incident_ms - pause_ms > latest_ms) {
			explain_symptoms(ctx, first, symptom - first);
			first = symptom;
		}
		/* A late fault can have victims of its own. Other late effects prolong nothing. */
		if (is_fatal(symptom, HARDWARE) ||
		    symptom->when.first_ms - pause_ms <= symptom->incident_ms)
			latest_ms = max(latest_ms, symptom->when.last_ms);
		latest_ms = max(latest_ms, symptom->incident_ms);
	}
	explain_symptoms(ctx, first, ctx->symptoms + ctx->nr_symptoms - first);
}

static int compare_subjects(const struct nvl_finding *a, const struct nvl_finding *b)
{
	return strcmp(a->suspect, b->suspect) ?: strcmp(a->rule, b->rule);
}

static int compare_repeats(const void *left, const void *right)
{
	const struct nvl_finding *a = left, *b = right;
	int order = compare_subjects(a, b) ?: compare(b->severity, a->severity);

	return order ?: compare(b->weight, a->weight) ?: strcmp(a->began, b->began);
}

/* A lesser message from another time is often the first warning of the fault. */
static void note_repeats(struct nvl_health *health, struct nvl_finding *worst, size_t count)
{
	const struct nvl_finding *other =
		array_find(repeat, worst, count, strcmp(repeat->summary, worst->summary));
	char sentence[2 * NVL_SENTENCE_SIZE];

	if (other) {
		nvl_text_setf(sentence, "At %s it %s.",
			      other->began[0] ? other->began : "another time", other->summary);
		nvl_finding_add_sentence(health, worst, sentence);
	}
	if (count > 1 + !!other)
		nvl_finding_add_sentence(
			health, worst,
			nvl_textf("It happened at %zu or more separate times.", count).text);
}

/* A part that fails in the same way in several incidents gets one finding, for the worst. */
static void merge_repeats(struct nvl_health *health, size_t kept)
{
	struct nvl_finding *list = health->findings;

	if (health->nr_findings == kept)
		return;
	qsort(list + kept, health->nr_findings - kept, sizeof(*list), compare_repeats);
	for (size_t i = kept, next; i < health->nr_findings; i = next) {
		for (next = i + 1;
		     next < health->nr_findings && !compare_subjects(&list[next], &list[i]); next++)
			free(list[next].victims);
		note_repeats(health, &list[i], next - i);
		list[kept++] = list[i];
	}
	health->nr_findings = kept;
}

void nvl_explain_domain(const struct context *ctx, size_t first_finding)
{
	if (ctx->nr_symptoms && ctx->logs_only) {
		explain_incidents(ctx);
		merge_repeats(ctx->health, first_finding);
	} else if (ctx->nr_symptoms) {
		explain_symptoms(ctx, ctx->symptoms, ctx->nr_symptoms);
	}
}
