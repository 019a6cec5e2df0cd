// SPDX-License-Identifier: GPL-2.0
#include "items.h"

#include <string.h>

/* A key names a finding only while it lasts, so several incidents can share one. */
static const char *cause_name(const struct item *item)
{
	return item->incident ? item->incident->id : item->finding->key;
}

static void add(struct items *items, struct item item)
{
	*array_add(items->list, items->count) = item;
}

static void add_cause(struct items *items, struct item cause)
{
	bool open = !strcmp(items->unfolded, cause_name(&cause));

	cause.folded = open ? 0 : cause.finding->nr_victims;
	add(items, cause);
	array_for_each(victim, cause.finding->victims, open ? cause.finding->nr_victims : 0)
		add(items, (struct item){ ITEM_VICTIM, cause.finding, cause.incident, victim });
}

/* A live rack lists such an incident as its finding. A replay needs the row to go to its time. */
static bool is_listed(const struct scene *scene, const struct nvl_incident *incident)
{
	return !scene->snap->replayed && incident->ended_ms == NVL_UNKNOWN &&
	       array_find(finding, scene->health.findings, scene->health.nr_findings,
			  !strcmp(finding->key, incident->finding.key));
}

/* Its GPUs are selected now, or it hit a selected job, which it may well have ended. */
static bool is_selected(const struct scene *scene, const struct nvl_incident *incident)
{
	const struct nvl_selection *selection = scene->selection;

	return nvl_finding_touches(&incident->finding, scene->whole, selection) ||
	       (!selection->nr_gpus &&
		array_find(hit, incident->jobs, incident->nr_jobs,
			   nvl_selection_has_owner(selection, &hit->job, hit->user)));
}

static void add_incidents(struct items *items, const struct scene *scene,
			  const struct nvl_incidents *incidents)
{
	const struct nvl_answers *answers = &incidents->answers;

	for (size_t i = incidents->count; i--;) {
		const struct nvl_incident *incident = &incidents->list[i];

		if (!is_selected(scene, incident))
			items->nr_left_out++;
		else if (is_listed(scene, incident))
			items->nr_ongoing++;
		else
			add_cause(items,
				  (struct item){ ITEM_INCIDENT, &incident->finding, incident });
	}
	nvl_for_each_answer(answer, answers)
		if (*answer->reason && answer == array_find(first, answers->list, answers->count,
							    !strcmp(first->reason, answer->reason)))
			add(items, (struct item){ ITEM_NOT_ASKED, .answer = answer });
}

/* A victim's GPU, with the finding that it is a victim of. */
struct victim_gpu {
	const struct nvl_device *dev;
	const struct nvl_finding *finding;
	s64 age_ms;
	size_t row; /* in the first for each finding: the event that stands for the others, or 0 */
};

static void list_victims(const struct scene *scene, const struct nvl_finding *finding,
			 struct victim_gpu **gpus, size_t *count)
{
	nvl_for_each_victim(victim, finding) {
		const struct nvl_device *dev =
			scene_locate(scene, victim->at.node, victim->at.device, "").dev;

		if (dev)
			*array_add(*gpus, *count) =
				(struct victim_gpu){ dev, finding, victim->age_ms };
	}
}

/* What a victim logged before its symptom began, and its resets, are its own. */
static bool is_symptom(const struct victim_gpu *gpu, const struct host_event *entry)
{
	enum nvl_event_kind kind = entry->event->kind;

	return (kind == NVL_EVENT_XID || kind == NVL_EVENT_PORT_STATE) &&
	       (gpu->age_ms < 0 || event_age_ms(entry) <= gpu->age_ms + 1000);
}

static void add_events(struct items *items, const struct scene *scene)
{
	const struct nvl_health *health = &scene->health;
	struct victim_gpu *gpus = NULL;
	size_t nr_gpus = 0, nr_events;
	struct host_event *events = events_gather(scene, (struct part){}, &nr_events);

	nvl_for_each_finding(finding, health)
		list_victims(scene, finding, &gpus, &nr_gpus);
	array_for_each(finding, health->cleared, health->nr_cleared)
		list_victims(scene, finding, &gpus, &nr_gpus);

	array_for_each(entry, events, nr_events) {
		const struct nvl_device *dev = nr_gpus ? event_part(scene, *entry).dev : NULL;
		struct victim_gpu *gpu = array_find(each, gpus, nr_gpus,
						    each->dev == dev && is_symptom(each, entry));
		const struct nvl_finding *cause = gpu ? gpu->finding : NULL;

		if (cause && strcmp(items->unfolded, cause->key) != 0) {
			gpu = array_find(first, gpus, nr_gpus, first->finding == cause);
			if (gpu->row) {
				items->list[gpu->row].folded++;
				continue;
			}
			gpu->row = items->count;
		}
		add(items, (struct item){ ITEM_EVENT, cause, .event = *entry });
	}
	free(events);
	free(gpus);
}

void items_build(struct items *items, const struct scene *scene,
		 const struct nvl_incidents *incidents)
{
	const struct nvl_health *health = &scene->health;

	free(items->list);
	items->list = NULL;
	items->count = 0;
	items->nr_ongoing = 0;
	items->nr_left_out = 0;
	nvl_for_each_finding(finding, health)
		add_cause(items, (struct item){ ITEM_FINDING, finding });
	nvl_for_each_hint(hint, &scene->hints)
		add(items, (struct item){ ITEM_HINT, .hint = hint });
	array_for_each(finding, health->cleared, health->nr_cleared)
		add_cause(items, (struct item){ ITEM_CLEARED, finding });
	if (incidents)
		add_incidents(items, scene, incidents);
	add_events(items, scene);
	add(items, (struct item){ ITEM_CHECKS });
}

int items_toggle(struct items *items, int row)
{
	const struct item *item = &items->list[row];
	bool open;

	if (!item->finding || !item->finding->nr_victims)
		return row;
	open = !strcmp(items->unfolded, cause_name(item));
	nvl_text_set(items->unfolded, open ? "" : cause_name(item));

	/* The victims that were unfolded until now leave the list. */
	row = 0;
	for (const struct item *each = items->list; each->finding != item->finding; each++)
		row += each->kind != ITEM_VICTIM;
	return row;
}
