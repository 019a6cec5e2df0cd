// SPDX-License-Identifier: GPL-2.0
#include "link_history/stays.h"

#include <string.h>

#include "link_history/query.h"

/* Of one answer. They bound the work that a wrong reply can cause. */
#define MAX_STAYS 512
#define MAX_FORMER_JOURNALS 16
#define MAX_ACKS 2000
#define MAX_LINKS (2 * (size_t)NVL_MAX_PORTS)

struct nvl_link_summary nvl_link_summary_from_json(struct json_object *object)
{
	struct nvl_link_summary link = {
		.down = json_object_get_boolean(nvl_json_at(object, "down")),
		.last_day = nvl_evidence_from_json(nvl_json_at(object, "last_day")),
		.earlier = nvl_evidence_from_json(nvl_json_at(object, "earlier")),
		.lowest = nvl_evidence_from_json(nvl_json_at(object, "lowest")),
		.first_month = nvl_evidence_from_json(nvl_json_at(object, "first_month")),
		.last_month = nvl_evidence_from_json(nvl_json_at(object, "last_month")),
	};

	nvl_text_set(link.port, nvl_json_text_at(object, "port"));
	return link;
}

static void read_stay(struct nvl_stay *stay, struct json_object *device)
{
	struct json_object *links = nvl_json_at(device, "links");

	nvl_text_set(stay->device, nvl_json_text_at(device, "name"));
	nvl_text_set(stay->uuid, nvl_json_text_at(device, "uuid"));
	nvl_text_set(stay->chassis_serial, nvl_json_text_at(device, "chassis_serial"));
	stay->id = nvl_json_count_at(device, "id");
	stay->slot = nvl_json_count_at(device, "slot");
	stay->module_id = nvl_json_count_at(device, "module_id");
	stay->first_ms = max(nvl_json_time_at(device, "first_ms"), 0LL);
	stay->last_ms = max(nvl_json_time_at(device, "last_ms"), stay->first_ms);
	stay->current = json_object_get_boolean(nvl_json_at(device, "installed"));
	for (size_t i = 0; i < min(nvl_json_length(links), MAX_LINKS); i++)
		*array_add(stay->links, stay->nr_links) =
			nvl_link_summary_from_json(nvl_json_item(links, i));
}

/* @in_force is false for a journal that the running rack does not read. */
static void read_ack(struct nvl_stays *stays, struct json_object *record, bool in_force)
{
	const char *text = nvl_json_text(record);
	struct nvl_error ignored;
	struct nvl_ack ack;

	if (nvl_json_parse_ack(text, strlen(text), &ack, &ignored))
		return;
	ack.time_ms = min(ack.time_ms, stays->now_ms);
	ack.until_ms = in_force ? nvl_json_time_at(record, "until_ms") : NVL_UNKNOWN;
	if (ack.kind && ack.time_ms >= 0)
		*array_add(stays->acks, stays->nr_acks) = ack;
	else
		nvl_ack_clear(&ack);
}

static void read_journal(struct nvl_stays *stays, const struct nvl_answer *answer,
			 struct json_object *reply)
{
	struct json_object *devices = nvl_json_at(reply, "devices"),
			   *acks = nvl_json_at(reply, "acks");
	bool former = reply != answer->reply;

	for (size_t i = 0; i < min(nvl_json_length(devices), (size_t)MAX_STAYS); i++) {
		struct nvl_stay *stay = array_add(stays->list, stays->count);

		read_stay(stay, nvl_json_item(devices, i));
		nvl_text_set(stay->node, former ? nvl_json_text_at(reply, "node") : answer->node);
		stay->answer = answer;
		stay->former_journal = former ? nvl_json_text_at(reply, "journal_id") : NULL;
		stay->current &= !former;
		stay->live = stay->current && answer->live;
	}
	for (size_t i = 0; i < min(nvl_json_length(acks), (size_t)MAX_ACKS); i++)
		read_ack(stays, nvl_json_item(acks, i), !former && (answer->live || !stays->snap));
}

/* Hosts that share a folder see each other's journals, and a user may have collected one too. */
static void read_former_journals(struct nvl_stays *stays, const struct nvl_answers *answers,
				 const struct nvl_answer *answer)
{
	struct json_object *list = nvl_json_at(answer->reply, "former_journals");

	for (size_t i = 0; i < min(nvl_json_length(list), (size_t)MAX_FORMER_JOURNALS); i++) {
		const char *id = nvl_json_text_at(nvl_json_item(list, i), "journal_id");

		if (!array_find(other, answers->list, answers->count,
				!strcmp(nvl_json_text_at(other->reply, "journal_id"), id)) &&
		    !array_find(stay, stays->list, stays->count,
				stay->former_journal && !strcmp(stay->former_journal, id)))
			read_journal(stays, answer, nvl_json_item(list, i));
	}
}

/* What a daemon has installed is the latest, whatever the dates in other journals say. */
static int oldest_first(const void *left, const void *right)
{
	const struct nvl_stay *a = left, *b = right;

	return compare(a->live, b->live)	       ?:
		       compare(a->last_ms, b->last_ms) ?:
							 strverscmp(a->device, b->device);
}

static int newest_first(const void *left, const void *right)
{
	return compare(((const struct nvl_ack *)right)->sequence,
		       ((const struct nvl_ack *)left)->sequence);
}

/* A host whose journal could not be asked may still show that it has another GPU now. */
static bool shown_replaced(const struct nvl_stays *stays, const struct nvl_stay *stay)
{
	const struct nvl_device *dev =
		nvl_device_find(nvl_node_find(stays->snap, stay->node), stay->device);

	return dev && dev->uuid[0] && stay->uuid[0] && strcmp(dev->uuid, stay->uuid) != 0;
}

void nvl_stays_read(struct nvl_stays *stays, const struct nvl_answers *answers)
{
	stays->simulated = nvl_answers_simulated(answers);
	array_for_each(answer, answers->list, answers->count) {
		read_journal(stays, answer, answer->reply);
		read_former_journals(stays, answers, answer);
	}
	array_sort(stays->list, stays->count, oldest_first);
	array_sort(stays->acks, stays->nr_acks, newest_first);
	array_for_each(stay, stays->list, stays->count) {
		size_t nr_later = stays->count - (stay - stays->list) - 1;

		if (stay->current && !stay->live)
			stay->current =
				!shown_replaced(stays, stay) &&
				!array_find(later, stay + 1, nr_later,
					    later->answer != stay->answer &&
						    (nvl_stays_share_position(stay, later) ||
						     nvl_stays_share_gpu(stay, later)));
	}
}

void nvl_stays_free(struct nvl_stays *stays)
{
	array_for_each(stay, stays->list, stays->count)
		free(stay->links);
	array_for_each(ack, stays->acks, stays->nr_acks)
		nvl_ack_clear(ack);
	free(stays->list);
	free(stays->acks);
}

static bool is_in_tray(const struct nvl_stay *stay, const char *node, const char *chassis, s64 slot)
{
	if (stay->slot >= 0 && slot >= 0 && stay->chassis_serial[0] && chassis[0])
		return stay->slot == slot && !strcmp(stay->chassis_serial, chassis);
	return !strcmp(stay->node, node) && (stay->slot < 0 || slot < 0 || stay->slot == slot);
}

static bool is_module(const struct nvl_stay *stay, const char *device, s64 module_id)
{
	if (stay->module_id > 0 && module_id > 0)
		return stay->module_id == module_id;
	return !strcmp(stay->device, device);
}

bool nvl_stays_share_position(const struct nvl_stay *a, const struct nvl_stay *b)
{
	/* Some machines give several GPUs one module id. */
	if (a != b && a->answer == b->answer && a->current && b->current)
		return false;
	return is_module(a, b->device, b->module_id) &&
	       is_in_tray(a, b->node, b->chassis_serial, b->slot);
}

bool nvl_stays_share_gpu(const struct nvl_stay *a, const struct nvl_stay *b)
{
	return a == b || (a->uuid[0] && !strcmp(a->uuid, b->uuid));
}

bool nvl_stays_alike(const struct nvl_stay *a, const struct nvl_stay *b)
{
	return (nvl_stays_share_gpu(a, b) || !a->uuid[0] || !b->uuid[0]) &&
	       nvl_stays_share_position(a, b);
}

const struct nvl_link_summary *nvl_stay_link(const struct nvl_stay *stay, const char *port)
{
	return array_find(link, stay->links, stay->nr_links, !strcmp(link->port, port));
}

struct nvl_long_text nvl_stay_position(const struct nvl_stay *stay)
{
	return stay->slot >= 0 ? nvl_textf("slot %lld", stay->slot) : nvl_textf("%s", stay->node);
}

bool nvl_stay_is_named(const struct nvl_stay *stay, const struct nvl_ack *ack, const char *port)
{
	return (!ack->port[0] || !port[0] || !strcmp(ack->port, port)) &&
	       (!ack->device[0] || is_module(stay, ack->device, ack->module_id)) &&
	       is_in_tray(stay, ack->node, ack->chassis_serial, ack->slot);
}

static bool was_ended(const struct nvl_stays *stays, const struct nvl_stay *stay,
		      const struct nvl_ack *ack)
{
	return array_find(later, stays->acks, ack - stays->acks,
			  nvl_stay_is_named(stay, later, "") && nvl_ack_ends(later, ack));
}

const struct nvl_ack *nvl_stays_ack(const struct nvl_stays *stays, const struct nvl_stay *stay,
				    const char *port)
{
	return array_find(ack, stays->acks, stays->nr_acks,
			  ack->kind == NVL_ACK_ACK && ack->until_ms > stays->now_ms &&
				  nvl_stay_is_named(stay, ack, port) &&
				  !was_ended(stays, stay, ack));
}

const struct nvl_ack *nvl_stays_repair(const struct nvl_stays *stays, const struct nvl_stay *stay,
				       const char *port)
{
	return array_find(ack, stays->acks, stays->nr_acks,
			  ack->kind == NVL_ACK_REPAIR && nvl_stay_is_named(stay, ack, port));
}

static int ask_again(const struct nvl_stays *stays, const struct nvl_answer *first,
		     const struct nvl_args *params, struct nvl_answers *answers,
		     struct nvl_error *err)
{
	struct nvl_snapshot *one;

	if (!first->live)
		return nvl_gather_files(answers, first->origin, &nvl_link_history_query, params,
					err);
	one = nvl_snapshot_new();
	nvl_for_each_node(node, stays->snap)
		if (!strcmp(node->name, first->node) && !strcmp(node->address, first->origin))
			nvl_node_add_shared(one, node);
	nvl_gather_daemons(answers, one, stays->settings, &nvl_link_history_query, params);
	nvl_snapshot_free(one);
	return 0;
}

struct json_object *nvl_stays_ask(const struct nvl_stays *stays, const struct nvl_stay *stay,
				  const char *mode, const char *port, s64 since_ms,
				  struct nvl_error *err)
{
	struct nvl_long_text id = nvl_textf("%lld", stay->id);
	struct json_object *reply, *device = NULL;
	struct nvl_link_question question;
	struct nvl_answers answers = {};

	nvl_link_question_init(&question, since_ms, stays->now_ms, port);
	nvl_args_add(&question.args, "device_id", id.text);
	nvl_args_add(&question.args, mode, "1");
	if (stay->former_journal)
		nvl_args_add(&question.args, "former_journal", stay->former_journal);
	if (!ask_again(stays, stay->answer, &question.args, &answers, err)) {
		reply = answers.count ? answers.list->reply : NULL;
		if (stay->former_journal)
			reply = nvl_json_item(nvl_json_at(reply, "former_journals"), 0);
		device = json_object_get(nvl_json_item(nvl_json_at(reply, "devices"), 0));
		if (!device)
			nvl_error_set(err, "could not ask %s: %s", stay->node,
				      answers.count && answers.list->reason[0] ?
					      answers.list->reason :
					      "its journal changed meanwhile; try again");
	}
	nvl_answers_free(&answers);
	nvl_args_free(&question.args);
	return device;
}
