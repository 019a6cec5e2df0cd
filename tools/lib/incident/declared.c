// SPDX-License-Identifier: GPL-2.0
/*
 * Applies "nvlctl ack" to incidents. A record may be in any tray's journal, and daemons do not
 * talk to each other, so the tray at fault may know nothing of its repair.
 */
#include "incident/merge.h"

static bool covers(const struct declaration *declared, const struct nvl_incident *incident)
{
	const struct nvl_place *at = &incident->finding.at;

	return declared->time_ms >= incident->began_ms && at->node[0] &&
	       nvl_part_covers(&declared->part, at->node, at->device, at->port);
}

/* A repair does not end a fault that goes on after it. */
static bool is_over_by(const struct nvl_incident *incident, const struct worst *worst,
		       bool has_present, s64 time_ms)
{
	if (incident->ended_ms != NVL_UNKNOWN)
		return incident->ended_ms <= time_ms + SETTLE_MS;
	if (incident->last_seen_ms != NVL_UNKNOWN && incident->last_seen_ms <= time_ms + SETTLE_MS)
		return true;
	return has_present && !worst->current && incident->last_seen_ms == NVL_UNKNOWN;
}

/* A link is fixed first, and its repair is recorded a moment later. */
static bool still_counted(const struct nvl_incident *incident, s64 time_ms)
{
	return incident->cleared_ms == NVL_UNKNOWN ||
	       incident->cleared_ms + (incident->end == NVL_END_RECOVERED ? SETTLE_MS : 0) >=
		       time_ms;
}

static void note_repair(struct nvl_incident *incident, const struct declaration *repair)
{
	incident->repaired_ms = repair->time_ms;
	nvl_text_set(incident->repair_reason, repair->reason);
}

/* It ends the incidents that still counted. If none did, it was for the last one of its part. */
static void apply_repair(struct nvl_incidents *incidents, struct worst **worsts, bool has_present,
			 const struct declaration *repair)
{
	struct nvl_incident *last = NULL;
	s64 time_ms = repair->time_ms;
	bool applied = false;

	nvl_for_each_incident(incident, incidents) {
		if (!covers(repair, incident) ||
		    !is_over_by(incident, worsts[incident - incidents->list], has_present, time_ms))
			continue;
		last = incident;
		if (!still_counted(incident, time_ms))
			continue;
		note_repair(incident, repair);
		incident->end = NVL_END_REPAIRED;
		incident->ended_ms = (s64)min((u64)incident->ended_ms, (u64)time_ms);
		incident->cleared_ms = (s64)min((u64)incident->cleared_ms, (u64)time_ms);
		incident->last_seen_ms = NVL_UNKNOWN;
		applied = true;
	}
	if (!applied && last && last->repaired_ms == NVL_UNKNOWN)
		note_repair(last, repair);
}

/* With no present verdict to say so, the last record counts, unless the fault grew worse since. */
static void apply_ack(const struct nvl_incidents *incidents, struct nvl_incident *incident,
		      const struct worst *worst, const struct declaration *declared)
{
	struct nvl_acknowledged *ack = &incident->finding.acknowledged;

	if (incident->cleared_ms != NVL_UNKNOWN || !covers(declared, incident) ||
	    declared->time_ms + SETTLE_MS < worst->severity_ms ||
	    !strcmp(incident->finding.rule, "leak"))
		return;
	*ack = (struct nvl_acknowledged){};
	if (declared->kind != NVL_ACK_ACK || declared->until_ms <= incidents->time_ms)
		return;
	ack->until_ms = declared->until_ms;
	ack->left_ms = declared->until_ms - incidents->time_ms;
	nvl_text_set(ack->part, nvl_part_text(&declared->part).text);
	nvl_text_set(ack->reason, declared->reason);
	nvl_text_set(ack->user, declared->user);
}

static int compare_declarations(const void *a, const void *b)
{
	return compare(((const struct declaration *)a)->time_ms,
		       ((const struct declaration *)b)->time_ms);
}

void nvl_incidents_apply_declarations(struct nvl_incidents *incidents, struct worst **worsts,
				      bool has_present)
{
	struct nvl_incident_sources *sources = incidents->sources;

	array_sort(sources->declarations, sources->nr_declarations, compare_declarations);
	array_for_each(declared, sources->declarations, sources->nr_declarations) {
		for (size_t i = 0; !has_present && i < incidents->count; i++)
			apply_ack(incidents, &incidents->list[i], worsts[i], declared);
		if (declared->kind == NVL_ACK_REPAIR)
			apply_repair(incidents, worsts, has_present, declared);
	}
}
