// SPDX-License-Identifier: GPL-2.0
#include "model/ack.h"

#include <string.h>

#include "model/fields.h"
#include "model/node.h"

void nvl_ack_init(struct nvl_ack *ack)
{
	*ack = (struct nvl_ack){};
	nvl_fields_init(nvl_ack_fields, ack);
}

struct nvl_ack *nvl_ack_add(struct nvl_node *node)
{
	struct nvl_ack *ack;

	nvl_node_edit(node);
	ack = array_add(node->acks, node->nr_acks);
	nvl_ack_init(ack);
	return ack;
}

struct nvl_ack_cover *nvl_ack_add_cover(struct nvl_ack *ack)
{
	return array_add(ack->covers, ack->nr_covers);
}

void nvl_ack_copy(struct nvl_ack *copy, const struct nvl_ack *ack)
{
	*copy = *ack;
	nvl_lists_copy(nvl_ack_fields, copy);
}

void nvl_ack_clear(struct nvl_ack *ack)
{
	nvl_lists_clear(nvl_ack_fields, ack);
}

struct nvl_long_text nvl_ack_part(const struct nvl_ack *ack)
{
	return nvl_textf("%s%s%s%s%s", ack->node, ack->device[0] ? "/" : "", ack->device,
			 ack->port[0] ? "/" : "", ack->port);
}

bool nvl_ack_holds(const struct nvl_ack *ack, const char *device, const char *port)
{
	return (!ack->device[0] || !strcmp(ack->device, device)) &&
	       (!ack->port[0] || !strcmp(ack->port, port));
}

s64 nvl_ack_left_ms(const struct nvl_node *holder, const struct nvl_ack *ack)
{
	s64 age_ms = nvl_age_ms(holder, ack->age_ms);

	if (ack->kind != NVL_ACK_ACK || age_ms < 0 || ack->time_ms < 0 ||
	    ack->until_ms < ack->time_ms)
		return 0;
	return max(min(ack->until_ms - ack->time_ms, NVL_MAX_ACK_MS) - age_ms, 0LL);
}

bool nvl_ack_gpu_is_gone(const struct nvl_ack *ack, const struct nvl_node *tray)
{
	return ack->uuid[0] && nvl_node_find_device(dev, tray, dev->uuid[0]) &&
	       !nvl_node_find_device(dev, tray, !strcmp(dev->uuid, ack->uuid));
}

bool nvl_ack_ends(const struct nvl_ack *later, const struct nvl_ack *ack)
{
	if (!later->kind || ack->kind != NVL_ACK_ACK || later->sequence <= ack->sequence ||
	    !nvl_ack_holds(later, ack->device, ack->port))
		return false;
	return later->kind != NVL_ACK_ACK || nvl_ack_holds(ack, later->device, later->port);
}

bool nvl_repair_holds(const struct nvl_ack *repair, const struct nvl_device *dev,
		      const struct nvl_port *port)
{
	/* The names shift when a GPU is missing. */
	bool by_module = repair->device[0] && repair->module_id > 0 && dev->module_id > 0 &&
			 dev->type == NVL_DEVICE_TYPE_GPU;

	if (repair->kind != NVL_ACK_REPAIR || (by_module && repair->module_id != dev->module_id))
		return false;
	return nvl_ack_holds(repair, by_module ? repair->device : dev->name,
			     port ? nvl_port_name(port).text : "");
}
