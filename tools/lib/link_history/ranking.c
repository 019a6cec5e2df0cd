// SPDX-License-Identifier: GPL-2.0
/* Fills the service list from the journals. */
#include "link_history/ranking.h"

#include <errno.h>
#include <string.h>

#include "link_history/swaps.h"

/* Below this, nvl_link_risk() goes by old counts and weak signs. */
#define MIN_RISK 20

/* One stay's links since a repair, which is asked for once however many links it was of. */
struct since_repair {
	const struct nvl_ack *repair;
	struct json_object *device;
};

static void add_summary(struct nvl_service_link *row, const struct nvl_link_summary *link)
{
	nvl_evidence_add(&row->last_day, &link->last_day);
	nvl_evidence_add(&row->earlier, &link->earlier);
	row->usual_effective_ber = fmin(row->usual_effective_ber, link->lowest.effective_ber);
	row->usual_raw_ber = fmin(row->usual_raw_ber, link->lowest.raw_ber);
}

static int add_since_repair(struct nvl_service_link *row, const struct nvl_stays *stays,
			    const struct nvl_stay *stay, const struct nvl_ack *repair,
			    struct since_repair *known, struct nvl_error *err)
{
	struct json_object *links;

	if (known->repair != repair) {
		json_object_put(known->device);
		known->repair = repair;
		known->device = nvl_stays_ask(stays, stay, "exact", repair->port,
					      max(repair->time_ms, stays->since_ms), err);
	}
	if (!known->device)
		return -EIO;
	links = json_object_object_get(known->device, "links");
	for (size_t i = 0; i < nvl_json_length(links); i++) {
		struct nvl_link_summary link;

		if (strcmp(nvl_json_text_at(nvl_json_item(links, i), "port"), row->at.port))
			continue;
		link = nvl_link_summary_from_json(nvl_json_item(links, i));
		add_summary(row, &link);
	}
	return 0;
}

static void forget_ber(struct nvl_evidence *evidence)
{
	evidence->effective_ber = evidence->symbol_ber = evidence->raw_ber = NAN;
}

static int add_evidence(struct nvl_service_link *row, const struct nvl_stays *stays,
			const struct nvl_stay *stay, struct since_repair *known,
			struct nvl_error *err)
{
	const struct nvl_ack *repair = nvl_stays_repair(stays, stay, row->at.port);
	int ret = 0;

	if (repair && repair->time_ms < stays->since_ms - NVL_DAY_MS)
		repair = NULL;
	for (const struct nvl_stay *other = stays->list; other <= stay && !ret; other++) {
		const struct nvl_link_summary *link =
			nvl_stays_alike(stay, other) ? nvl_stay_link(other, row->at.port) : NULL;

		if (!link)
			continue;
		if (!repair || other->first_ms > repair->time_ms) {
			add_summary(row, link);
		} else if (max(link->last_day.last_ms, link->earlier.last_ms) >= repair->time_ms) {
			known->repair = other == stay ? known->repair : NULL;
			ret = add_since_repair(row, stays, other, repair, known, err);
			known->repair = other == stay ? known->repair : NULL;
		}
	}
	/* The driver's BER is a mean since its counters began, so it outlasts a repair. */
	if (repair && stay->first_ms <= repair->time_ms &&
	    nvl_count_add(nvl_evidence_events(&row->last_day),
			  nvl_evidence_events(&row->earlier)) <= 0) {
		forget_ber(&row->last_day);
		forget_ber(&row->earlier);
	}
	return ret;
}

static void describe(struct nvl_service_link *row, const struct nvl_stays *stays,
		     const struct nvl_stay *stay, const char *port)
{
	const struct nvl_device *dev =
		nvl_device_find(nvl_node_find(stays->snap, stay->node), stay->device);
	const struct nvl_ack *ack = nvl_stays_ack(stays, stay, port);

	nvl_text_set(row->at.node, stay->node);
	nvl_text_set(row->at.device, stay->device);
	nvl_text_set(row->at.port, port);
	nvl_text_set(row->at.pci, dev ? dev->pci : "");
	nvl_text_set(row->uuid, stay->uuid);
	row->at.tray = dev ? dev->tray : NVL_UNKNOWN;
	row->at.slot = stay->slot;
	row->at.module_id = stay->module_id;
	row->acknowledged = ack;
	if (ack) {
		nvl_text_set(row->ack_reason, ack->reason);
		row->ack_until_ms = ack->until_ms;
	}
}

static const char *find_follows(const struct nvl_stays *stays, const struct nvl_stay *stay,
				const char *port)
{
	struct nvl_swap swaps[NVL_MAX_SWAPS];
	size_t count = nvl_swaps_find(stays, stay, port, swaps);
	const struct nvl_swap *swap = array_find(item, &swaps[0], count, item->follows);

	return swap ? nvl_name(&nvl_follows_words, swap->follows) : NULL;
}

int nvl_service_add_stay(struct nvl_service_list *list, const struct nvl_stays *stays,
			 const struct nvl_stay *stay, const char *port, struct nvl_error *err)
{
	struct since_repair known = {};
	int ret = 0;

	array_for_each(link, stay->links, stay->current ? stay->nr_links : 0) {
		const struct nvl_ack *repair;
		struct nvl_service_link *row;

		if (ret || (port[0] && strcmp(link->port, port)))
			continue;
		row = nvl_service_add(list);
		describe(row, stays, stay, link->port);
		row->follows = find_follows(stays, stay, link->port);
		ret = add_evidence(row, stays, stay, &known, err);
		/* A collected journal knows only how the link was when it ended. */
		repair = nvl_stays_repair(stays, stay, link->port);
		row->down = link->down && stay->last_ms >= stays->since_ms &&
			    (stay->live || !repair || repair->time_ms < stay->last_ms);
	}
	json_object_put(known.device);
	list->simulated = stays->simulated;
	return ret;
}

static void add_other(struct nvl_service_list *list, const struct nvl_stays *stays,
		      const struct nvl_node *node, const struct nvl_device *dev,
		      const struct nvl_port *port)
{
	struct nvl_stay stay = { .slot = dev->slot, .module_id = dev->module_id };
	struct nvl_short_text name = nvl_port_name(port);
	char reason[NVL_TEXT_SIZE];
	double risk = nvl_link_risk(dev, port, reason, sizeof(reason));
	const struct nvl_ack *repair;
	struct nvl_service_link *row;

	if (!(risk >= MIN_RISK))
		return;
	nvl_text_set(stay.node, node->name);
	nvl_text_set(stay.device, dev->name);
	nvl_text_set(stay.uuid, dev->uuid);
	nvl_text_set(stay.chassis_serial, dev->chassis_serial);
	repair = nvl_stays_repair(stays, &stay, name.text);
	if (repair && nvl_port_working(port) &&
	    (port->recent.error_age_ms < 0 ||
	     nvl_age_ms(node, port->recent.error_age_ms) > stays->now_ms - repair->time_ms))
		return;
	row = nvl_service_add(list);
	describe(row, stays, &stay, name.text);
	row->down = !nvl_port_working(port);
	row->trend = row->down ? NVL_TREND_DOWN : NVL_TREND_ACTIVE;
	row->score = row->down ?
			     NVL_SCORE_DOWN :
			     NVL_SCORE_ACTIVE + (NVL_SCORE_DOWN - NVL_SCORE_ACTIVE) * risk / 100;
	nvl_text_setf(row->reason, "%s (from its last hour alone)", reason);
}

void nvl_service_add_others(struct nvl_service_list *list, const struct nvl_stays *stays)
{
	if (!stays->snap)
		return;
	nvl_for_each_node(node, stays->snap) {
		if (array_find(stay, stays->list, stays->count,
			       stay->current && !strcmp(stay->node, node->name)))
			continue;
		nvl_for_each_device(dev, node)
			array_for_each(port, dev->ports,
				       nvl_device_is_current(node, dev) ? dev->nr_ports : 0)
				add_other(list, stays, node, dev, port);
	}
}
