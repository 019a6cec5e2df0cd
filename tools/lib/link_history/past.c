// SPDX-License-Identifier: GPL-2.0
#include "link_history/past.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "link_history/query.h"
#include "link_history/ranking.h"
#include "model/node.h"

static void add_choices(struct nvl_snapshot *choices, const struct nvl_stay *stay)
{
	struct nvl_node *node = nvl_node_find(choices, stay->node) ?:
					nvl_node_add(choices, stay->node);
	struct nvl_device *dev;

	if (nvl_device_find(node, stay->device) || node->nr_devices == NVL_MAX_DEVICES)
		return;
	dev = nvl_device_add(node, NVL_DEVICE_TYPE_GPU, stay->device);
	array_for_each(link, stay->links, stay->nr_links) {
		for (unsigned int kind = 0; kind < nvl_port_kinds.count; kind++) {
			const char *name = nvl_name(&nvl_port_kinds, kind);
			s64 index;

			if (!strncmp(link->port, name, strlen(name)) &&
			    nvl_parse_s64(link->port + strlen(name), &index) &&
			    dev->nr_ports < NVL_MAX_PORTS)
				nvl_port_add(dev, kind, index);
		}
	}
}

/* Against the journals, which also know a tray that is off, and are all that a folder has. */
static int resolve(struct nvl_part *part, const struct nvl_stays *stays,
		   const struct nvl_answers *answers, struct nvl_error *err)
{
	struct nvl_snapshot *choices = nvl_snapshot_new();
	const struct nvl_answer *answer;
	const struct nvl_node *host;
	int ret;

	array_for_each(known, answers->list, answers->count)
		if (known->origin[0] && !nvl_node_find(choices, known->node))
			nvl_node_add(choices, known->node);
	for (size_t i = stays->count; i--;)
		add_choices(choices, &stays->list[i]);
	nvl_for_each_node(node, choices)
		nvl_node_sort_devices(node);
	host = nvl_host_find(choices, part->node);
	answer = array_find(known, answers->list, answers->count,
			    host ? !host->nr_devices && !strcmp(known->node, host->name) :
				   !strcmp(known->node, part->node));
	if (answer && !answer->reply)
		ret = nvl_fail(
			err, ENODATA,
			"could not ask %s: %s; a copy of its journal can be added with --history DIR",
			answer->node, answer->reason);
	else if (answer)
		ret = nvl_fail(err, ENODATA, "the journal of %s has no links yet", answer->node);
	else
		ret = nvl_part_resolve(part, choices, err);
	/* A host that does not answer may be known by its address alone. */
	if (!host && !answer &&
	    array_find(known, answers->list, answers->count, !known->reply && known->origin[0]))
		nvl_error_set(err, "%s; for a tray that is off, add its journal with --history DIR",
			      err->text);
	nvl_snapshot_free(choices);
	return ret;
}

/* The latest stay under each of the part's names stands for that position. */
static bool is_named(const struct nvl_link_past *past, const struct nvl_stays *stays,
		     const struct nvl_stay *stay)
{
	size_t nr_later = stays->count - (stay - stays->list) - 1;

	return nvl_part_covers(&past->part, stay->node, stay->device, past->part.port) &&
	       !array_find(later, stay + 1, nr_later,
			   !strcmp(later->node, stay->node) &&
				   (!strcmp(later->device, stay->device) ||
				    nvl_stays_share_position(stay, later)));
}

/* The GPUs of a tray are watched at the same time, so their times do not add up. */
static void add_beside(struct nvl_evidence *sum, const struct nvl_evidence *more)
{
	s64 watched_ms = max(sum->watched_ms, more->watched_ms);
	s64 loaded_ms = max(sum->loaded_ms, more->loaded_ms);

	nvl_evidence_add(sum, more);
	sum->watched_ms = watched_ms;
	sum->loaded_ms = loaded_ms;
}

static int add_stay(struct nvl_link_past *past, const struct nvl_stays *stays,
		    const struct nvl_stay *stay, struct nvl_evidence *position_days,
		    struct nvl_error *err)
{
	struct nvl_past_stay *entry = array_add(past->stays, past->nr_stays);
	struct json_object *device, *days;

	*entry = (struct nvl_past_stay){ *stay, !position_days, nvl_no_evidence };
	entry->stay.links = NULL;
	entry->stay.nr_links = 0;
	entry->stay.answer = NULL;
	entry->stay.former_journal = NULL;
	device = nvl_stays_ask(stays, stay, "days", past->part.port, past->since_ms, err);
	if (!device)
		return -EIO;
	days = json_object_object_get(device, "days");
	for (size_t i = 0; i < min(nvl_json_length(days), past->nr_days); i++) {
		struct json_object *item = nvl_json_item(days, i);
		struct nvl_past_day day = { nvl_json_time_at(item, "time_ms"),
					    nvl_evidence_from_json(item) };
		size_t index = (day.time_ms - past->days->time_ms) / NVL_DAY_MS;

		if (day.time_ms < past->days->time_ms || index >= past->nr_days)
			continue;
		*array_add(entry->days, entry->nr_days) = day;
		nvl_evidence_add(&entry->total, &day.evidence);
		if (position_days)
			nvl_evidence_add(&position_days[index], &day.evidence);
	}
	json_object_put(device);
	return 0;
}

static bool was_in_position(const struct nvl_stays *stays, const struct nvl_stay *named,
			    const struct nvl_stay *stay)
{
	return array_find(other, stays->list, stays->count,
			  nvl_stays_share_gpu(stay, other) &&
				  nvl_stays_share_position(named, other));
}

static int add_position(struct nvl_link_past *past, const struct nvl_stays *stays,
			const struct nvl_stay *named, struct nvl_error *err)
{
	struct nvl_evidence *days = xzalloc(past->nr_days * sizeof(*days));
	int ret = 0;

	array_for_each(day, days, past->nr_days)
		*day = nvl_no_evidence;
	array_for_each(stay, stays->list, stays->count) {
		if (ret || (stay != named && stay->last_ms < past->days->time_ms))
			continue;
		if (nvl_stays_share_position(named, stay))
			ret = add_stay(past, stays, stay, days, err);
		else if (was_in_position(stays, named, stay))
			ret = add_stay(past, stays, stay, NULL, err);
	}
	for (size_t i = 0; i < past->nr_days; i++)
		add_beside(&past->days[i].evidence, &days[i]);
	free(days);
	return ret;
}

static void add_swaps(struct nvl_link_past *past, const struct nvl_stays *stays,
		      const struct nvl_stay *stay)
{
	array_for_each(link, stay->links, stay->nr_links) {
		struct nvl_swap swaps[NVL_MAX_SWAPS];
		size_t count;

		if (past->part.port[0] && strcmp(link->port, past->part.port))
			continue;
		count = nvl_swaps_find(stays, stay, link->port, swaps);
		array_for_each(swap, &swaps[0], count)
			*array_add(past->swaps, past->nr_swaps) = *swap;
		if (!count && nvl_swaps_lack_past(stays, stay, link->port))
			past->unknown_before_ms = stay->first_ms;
	}
}

static void add_repairs(struct nvl_link_past *past, const struct nvl_stays *stays)
{
	array_for_each(ack, stays->acks, stays->nr_acks) {
		struct nvl_past_repair *repair;

		if (ack->kind != NVL_ACK_REPAIR || ack->time_ms < past->days->time_ms ||
		    !array_find(entry, past->stays, past->nr_stays,
				!entry->elsewhere &&
					nvl_stay_is_named(&entry->stay, ack, past->part.port)))
			continue;
		repair = array_add(past->repairs, past->nr_repairs);
		nvl_text_set(repair->part, nvl_ack_part(ack).text);
		nvl_text_set(repair->reason, ack->reason);
		repair->time_ms = ack->time_ms;
	}
}

static int by_device_and_time(const void *left, const void *right)
{
	const struct nvl_stay *a = &((const struct nvl_past_stay *)left)->stay;
	const struct nvl_stay *b = &((const struct nvl_past_stay *)right)->stay;

	return strverscmp(a->device, b->device) ?: compare(a->first_ms, b->first_ms);
}

int nvl_link_past_build(struct nvl_link_past *past, const struct nvl_stays *stays,
			const struct nvl_answers *answers, const struct nvl_part *part,
			struct nvl_error *err)
{
	int ret;

	*past = (struct nvl_link_past){
		.part = *part,
		.since_ms = stays->since_ms,
		.now_ms = stays->now_ms,
		.simulated = stays->simulated,
		.total = nvl_no_evidence,
		.unknown_before_ms = NVL_UNKNOWN,
	};
	ret = resolve(&past->part, stays, answers, err);
	if (ret)
		return ret;
	for (s64 day = past->since_ms / NVL_DAY_MS; day <= past->now_ms / NVL_DAY_MS; day++)
		*array_add(past->days, past->nr_days) =
			(struct nvl_past_day){ day * NVL_DAY_MS, nvl_no_evidence };
	array_for_each(stay, stays->list, stays->count) {
		if (!is_named(past, stays, stay))
			continue;
		ret = add_position(past, stays, stay, err) ?:
			      nvl_service_add_stay(&past->service, stays, stay, past->part.port,
						   err);
		if (ret)
			return ret;
		add_swaps(past, stays, stay);
	}
	array_for_each(day, past->days, past->nr_days)
		nvl_evidence_add(&past->total, &day->evidence);
	array_sort(past->stays, past->nr_stays, by_device_and_time);
	add_repairs(past, stays);
	nvl_service_rank(&past->service, &stays->settings->limits, past->now_ms);
	return 0;
}

int nvl_link_past_read(struct nvl_link_past *past, const struct nvl_snapshot *snap,
		       const char *path, const struct nvl_settings *settings,
		       const struct nvl_part *part, s64 span_ms, struct nvl_error *err)
{
	struct nvl_stays stays = { .now_ms = nvl_wall_ms(), .snap = snap, .settings = settings };
	struct nvl_link_question question;
	struct nvl_answers answers = {};
	int ret = 0;

	*past = (struct nvl_link_past){};
	stays.since_ms = max(stays.now_ms - min(span_ms, NVL_RETENTION_MS), 0LL);
	nvl_link_question_init(&question, stays.since_ms, stays.now_ms, part->port);
	if (snap)
		nvl_gather_daemons(&answers, snap, settings, &nvl_link_history_query,
				   &question.args);
	if (path)
		ret = nvl_gather_files(&answers, path, &nvl_link_history_query, &question.args,
				       err);
	if (!ret) {
		nvl_stays_read(&stays, &answers);
		ret = nvl_link_past_build(past, &stays, &answers, part, err);
	}
	nvl_stays_free(&stays);
	nvl_answers_free(&answers);
	nvl_args_free(&question.args);
	return ret;
}

void nvl_link_past_free(struct nvl_link_past *past)
{
	array_for_each(entry, past->stays, past->nr_stays)
		free(entry->days);
	free(past->days);
	free(past->stays);
	free(past->swaps);
	free(past->repairs);
	free(past->service.links);
	*past = (struct nvl_link_past){};
}
