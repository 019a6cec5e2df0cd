// SPDX-License-Identifier: GPL-2.0
#include "format/json.h"
#include "link_history/past.h"

static void add_flag(struct json_object *object, const char *key, bool value)
{
	nvl_json_add(object, key, json_object_new_boolean(value));
}

static struct json_object *add_object(struct json_object *object, const char *key)
{
	struct json_object *value = json_object_new_object();

	nvl_json_add(object, key, value);
	return value;
}

void nvl_service_to_json(const struct nvl_service_list *list, struct json_object *root)
{
	struct json_object *links = nvl_json_add_array(root, "links");

	array_for_each(link, list->links, list->nr_links) {
		struct json_object *item = nvl_json_append_object(links), *ack;
		struct nvl_evidence total = link->earlier;

		nvl_json_add_text(item, "rack_name", link->rack);
		nvl_json_add_text(item, "node", link->at.node);
		nvl_json_add_text(item, "device", link->at.device);
		nvl_json_add_text(item, "port", link->at.port);
		nvl_json_add_s64(item, "tray", link->at.tray);
		nvl_json_add_s64(item, "slot", link->at.slot);
		nvl_json_add_s64(item, "module_id", link->at.module_id);
		nvl_json_add_text(item, "uuid", link->uuid);
		nvl_json_add_double(item, "score", round(link->score * 10) / 10);
		nvl_json_add_text(item, "trend", nvl_name(&nvl_trends, link->trend));
		nvl_json_add_text(item, "reason", link->reason);
		nvl_json_add_text(item, "follows", link->follows ?: "");
		add_flag(item, "down", link->down);
		nvl_evidence_add(&total, &link->last_day);
		nvl_evidence_to_json(&total, item);
		nvl_evidence_to_json(&link->last_day, add_object(item, "last_day"));
		if (!link->acknowledged)
			continue;
		ack = add_object(item, "acknowledged");
		nvl_json_add_text(ack, "reason", link->ack_reason);
		nvl_json_add_s64(ack, "until_ms", link->ack_until_ms);
	}
}

static void add_days(struct json_object *object, const struct nvl_past_day *days, size_t count)
{
	struct json_object *list = nvl_json_add_array(object, "days");

	array_for_each(day, days, count) {
		struct json_object *item = nvl_json_append_object(list);

		nvl_json_add_text(item, "date", nvl_date_text(day->time_ms).text);
		nvl_json_add_s64(item, "time_ms", day->time_ms);
		nvl_evidence_to_json(&day->evidence, item);
	}
}

static void add_stay(struct json_object *item, const struct nvl_past_stay *entry)
{
	const struct nvl_stay *stay = &entry->stay;

	nvl_json_add_text(item, "node", stay->node);
	nvl_json_add_text(item, "device", stay->device);
	nvl_json_add_text(item, "uuid", stay->uuid);
	nvl_json_add_text(item, "chassis_serial", stay->chassis_serial);
	nvl_json_add_s64(item, "slot", stay->slot);
	nvl_json_add_s64(item, "module_id", stay->module_id);
	nvl_json_add_s64(item, "first_ms", stay->first_ms);
	nvl_json_add_s64(item, "last_ms", stay->last_ms);
	add_flag(item, "current", stay->current);
	add_flag(item, "elsewhere", entry->elsewhere);
	nvl_evidence_to_json(&entry->total, add_object(item, "total"));
	add_days(item, entry->days, entry->nr_days);
}

static void add_swap(struct json_object *item, const struct nvl_swap *swap)
{
	nvl_json_add_text(item, "node", swap->node);
	nvl_json_add_text(item, "device", swap->device);
	nvl_json_add_text(item, "port", swap->port);
	nvl_json_add_s64(item, "slot", swap->slot);
	nvl_json_add_s64(item, "time_ms", swap->time_ms);
	nvl_json_add_text(item, "old_uuid", swap->old_uuid);
	nvl_json_add_text(item, "new_uuid", swap->new_uuid);
	nvl_json_add_text(item, "follows", nvl_name(&nvl_follows_words, swap->follows));
	nvl_json_add_text(item, "summary", swap->summary);
	nvl_json_add_text(item, "evidence", swap->evidence);
	nvl_json_add_text(item, "action", swap->action);
}

void nvl_link_past_to_json(const struct nvl_link_past *past, struct json_object *root)
{
	struct json_object *list;

	nvl_json_add_text(root, "part", nvl_part_text(&past->part).text);
	nvl_evidence_to_json(&past->total, add_object(root, "total"));
	add_days(root, past->days, past->nr_days);
	list = nvl_json_add_array(root, "gpus");
	array_for_each(entry, past->stays, past->nr_stays)
		add_stay(nvl_json_append_object(list), entry);
	list = nvl_json_add_array(root, "swaps");
	array_for_each(swap, past->swaps, past->nr_swaps)
		add_swap(nvl_json_append_object(list), swap);
	nvl_json_add_s64(root, "unknown_before_ms", past->unknown_before_ms);
	list = nvl_json_add_array(root, "repairs");
	array_for_each(repair, past->repairs, past->nr_repairs) {
		struct json_object *item = nvl_json_append_object(list);

		nvl_json_add_text(item, "part", repair->part);
		nvl_json_add_s64(item, "time_ms", repair->time_ms);
		nvl_json_add_text(item, "reason", repair->reason);
	}
	nvl_service_to_json(&past->service, root);
}
