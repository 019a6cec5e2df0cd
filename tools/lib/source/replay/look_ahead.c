// SPDX-License-Identifier: GPL-2.0
#include "source/replay/look_ahead.h"

#include <string.h>

#include "base/clock.h"
#include "base/map.h"
#include "health/health.h"
#include "model/part.h"

#define MINUTE_MS (60 * MSEC_PER_SEC)
#define FEW_FAULTS 3

/* A finding at its worst, as first seen. */
struct fault {
	char text[2 * NVL_SENTENCE_SIZE];
	enum nvl_verdict severity;
	s64 time_ms;
	s64 last_ms;
	bool provisional; /* of a kind that comes and goes while hosts report one by one */
};

struct outlook {
	struct nvl_timeline *timeline;
	const struct nvl_thresholds *limits;
	const char *node; /* from --node, or NULL */
	struct nvl_map faults; /* by key */
	struct fault **new_faults;
	size_t nr_new;
	bool simulated;
};

static void note(struct outlook *outlook, const struct nvl_finding *finding, s64 time_ms,
		 bool known)
{
	struct fault *fault = nvl_map_obtain(&outlook->faults, finding->key, sizeof(*fault));

	fault->last_ms = time_ms;
	if (nvl_verdict_worse(fault->severity, finding->severity) == fault->severity)
		return;
	fault->severity = finding->severity;
	if (known)
		return;
	if (!fault->text[0])
		*array_add(outlook->new_faults, outlook->nr_new) = fault;
	fault->time_ms = time_ms;
	fault->provisional =
		finding->severity == NVL_VERDICT_WARN ||
		(finding->severity != NVL_VERDICT_FAIL && finding->scope == NVL_SCOPE_DOMAIN);
	nvl_text_setf(fault->text, "%s %s%s", finding->suspect, finding->summary,
		      nvl_finding_acknowledged(finding) ? " (acknowledged)" : "");
}

static void judge(struct outlook *outlook, s64 time_ms, bool known)
{
	struct nvl_snapshot *snap = nvl_snapshot_new();
	const struct nvl_node *node;
	struct nvl_health health;

	nvl_timeline_read(outlook->timeline, time_ms, snap);
	node = outlook->node ? nvl_host_find(snap, outlook->node) : NULL;
	nvl_health_judge(&health, snap, outlook->limits);
	if (node)
		nvl_health_narrow(&health, node->name);
	outlook->simulated |= health.simulated;
	nvl_for_each_finding(finding, &health)
		if (finding->scope != NVL_SCOPE_SOURCE)
			note(outlook, finding, time_ms, known);
	nvl_health_free(&health);
	nvl_snapshot_free(snap);
}

/* A victim's warning may come a moment before its cause, which then takes it over. */
static void drop_superseded(struct outlook *outlook, s64 end_ms)
{
	size_t kept = 0;

	array_for_each(fault, outlook->new_faults, outlook->nr_new)
		if (!(*fault)->provisional || (*fault)->last_ms == end_ms ||
		    (outlook->nr_new == 1 && (*fault)->severity == NVL_VERDICT_WARN))
			outlook->new_faults[kept++] = *fault;
	outlook->nr_new = kept;
}

static int compare_faults(const void *left, const void *right)
{
	const struct fault *a = *(struct fault *const *)left, *b = *(struct fault *const *)right;

	if (a->severity != b->severity)
		return nvl_verdict_worse(a->severity, b->severity) == a->severity ? -1 : 1;
	return compare(a->time_ms, b->time_ms) ?: strverscmp(a->text, b->text);
}

static void log_fault(const struct outlook *outlook, const struct fault *fault, s64 asked_ms)
{
	s64 fraction_ms = fault->time_ms % MSEC_PER_SEC;

	nvl_log("a fault follows %s later; --at %.19s%sZ shows it: %s %s%s",
		nvl_duration_text(fault->time_ms - asked_ms).text,
		nvl_time_text(fault->time_ms).text,
		fraction_ms ? nvl_textf(".%03lld", fraction_ms).text : "",
		nvl_name(&nvl_verdicts, fault->severity), outlook->simulated ? "[simulated] " : "",
		fault->text);
}

void nvl_replay_look_ahead(struct nvl_timeline *timeline, s64 time_ms,
			   const struct nvl_source_config *config)
{
	s64 end_ms = min(time_ms + MINUTE_MS, timeline->end_ms);
	struct outlook outlook = { timeline, .node = nvl_arg(config->args, "node") };
	struct nvl_error ignored;

	if (time_ms >= end_ms)
		return;
	if (config->settings && !nvl_settings_need(config->settings, NVL_SETTINGS_LIMITS, &ignored))
		outlook.limits = &config->settings->limits;
	judge(&outlook, time_ms, true);
	/* Whole seconds are easy to type back. */
	for (s64 next_ms = time_ms; next_ms < end_ms;) {
		next_ms = min((next_ms / MSEC_PER_SEC + 1) * MSEC_PER_SEC, end_ms);
		judge(&outlook, next_ms, false);
	}

	drop_superseded(&outlook, end_ms);
	array_sort(outlook.new_faults, outlook.nr_new, compare_faults);
	array_for_each(fault, outlook.new_faults, min(outlook.nr_new, (size_t)FEW_FAULTS))
		log_fault(&outlook, *fault, time_ms);
	if (outlook.nr_new > FEW_FAULTS)
		nvl_log("and %zu more follow within that minute", outlook.nr_new - FEW_FAULTS);
	free(outlook.new_faults);
	nvl_map_clear(&outlook.faults, free);
}
