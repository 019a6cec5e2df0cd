// SPDX-License-Identifier: GPL-2.0
#include "causes.h"

#include <string.h>

/* A fault that returns within this time is flapping. */
#define QUIET_MS 600000

/* A finding's key, with the times at which it was seen. */
struct sighting {
	char *key;
	s64 first_ms;
	s64 failed_ms; /* the first at which it failed, or INT64_MAX */
	s64 last_ms;
};

/* These rules show that something is wrong elsewhere. */
static bool is_effect(const struct nvl_finding *finding)
{
	return nvl_text_is(finding->rule, "remote-errors", "gpu-needs-reset", "cause-unseen");
}

static bool shows_cause(const struct nvl_health *health, const char *domain)
{
	return array_find(finding, health->findings, health->nr_findings,
			  finding->severity == NVL_VERDICT_FAIL && !is_effect(finding) &&
				  finding->scope != NVL_SCOPE_SENSOR &&
				  !strcmp(finding->domain, domain));
}

static bool contains(const struct nvl_place *whole, const struct nvl_place *part)
{
	return *whole->node && !strcmp(whole->node, part->node) &&
	       (!*whole->device || !strcmp(whole->device, part->device)) &&
	       (!*whole->port || !strcmp(whole->port, part->port));
}

/* Whether the onset's finding has given way to a wider or a more exact one. */
static bool is_absorbed(const struct onset *onset, const struct nvl_health *health, s64 time_ms,
			const struct causes *causes)
{
	if (array_find(finding, health->findings, health->nr_findings,
		       !strcmp(finding->key, onset->key)))
		return false;
	nvl_for_each_finding(finding, health) {
		bool is_new =
			array_find(other, causes->onsets, causes->nr_onsets,
				   other->time_ms == time_ms && !strcmp(other->key, finding->key));

		if (array_find(victim, finding->victims, finding->nr_victims,
			       contains(&onset->at, &victim->at)))
			return true;
		/* Effects in the whole domain name no host. */
		if (is_new && (contains(&finding->at, &onset->at) ||
			       (onset->is_effect && !is_effect(finding))))
			return true;
	}
	return false;
}

/* True if the finding is new, or fails for the first time. */
static bool note(struct causes *causes, const struct nvl_finding *finding, s64 time_ms)
{
	struct sighting *seen = array_find(each, causes->sightings, causes->nr_sightings,
					   !strcmp(each->key, finding->key));
	/* Between its downs, a flapping link only warns. */
	bool fails = finding->severity == NVL_VERDICT_FAIL ||
		     !strcmp(finding->rule, "link-flapping");
	bool is_new = !seen || time_ms - seen->last_ms > QUIET_MS;

	if (!seen) {
		seen = array_add(causes->sightings, causes->nr_sightings);
		seen->key = xstrdup(finding->key);
	}
	if (is_new)
		*seen = (struct sighting){ seen->key, time_ms, INT64_MAX };
	seen->last_ms = time_ms;
	if (!fails || seen->failed_ms <= time_ms)
		return is_new;
	seen->failed_ms = time_ms;
	return true;
}

static bool is_worth_a_stop(const struct nvl_health *health, const struct nvl_finding *finding)
{
	/* A gap in our own data blames no part, and a suspect that was reset has only victims left. */
	if (finding->scope == NVL_SCOPE_SOURCE || finding->cleared ||
	    nvl_finding_acknowledged(finding))
		return false;
	/* The histories of a rack's trays do not all start at one time. */
	if (!strcmp(finding->rule, "trays-missing"))
		return false;
	return !is_effect(finding) || !shows_cause(health, finding->domain);
}

void causes_add(struct causes *causes, const struct nvl_health *health, s64 time_ms)
{
	size_t kept = 0;

	nvl_for_each_finding(finding, health) {
		struct onset *onset;

		if (!note(causes, finding, time_ms) || time_ms <= causes->start_ms ||
		    !is_worth_a_stop(health, finding))
			continue;
		onset = array_add(causes->onsets, causes->nr_onsets);
		*onset = (struct onset){ time_ms, .at = finding->at,
					 .is_effect = is_effect(finding) };
		nvl_text_set(onset->key, finding->key);
	}
	for (size_t i = 0; i < causes->nr_onsets; i++)
		if (!is_absorbed(&causes->onsets[i], health, time_ms, causes))
			causes->onsets[kept++] = causes->onsets[i];
	causes->nr_onsets = kept;
}

void causes_rewind(struct causes *causes, s64 time_ms)
{
	size_t kept = 0;

	array_for_each(seen, causes->sightings, causes->nr_sightings) {
		if (seen->first_ms > time_ms || time_ms - seen->last_ms > QUIET_MS) {
			free(seen->key);
			continue;
		}
		if (seen->failed_ms > time_ms)
			seen->failed_ms = INT64_MAX;
		seen->last_ms = min(seen->last_ms, time_ms);
		causes->sightings[kept++] = *seen;
	}
	causes->nr_sightings = kept;
	causes->nr_onsets = 0;
	causes->start_ms = time_ms;
}

void causes_clear(struct causes *causes)
{
	array_for_each(seen, causes->sightings, causes->nr_sightings)
		free(seen->key);
	free(causes->sightings);
	free(causes->onsets);
	*causes = (struct causes){};
}
