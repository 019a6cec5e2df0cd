// SPDX-License-Identifier: GPL-2.0
/* From a PART to a place in this rack. A tray that is off may be there under no name at all. */
#include <errno.h>
#include <string.h>

#include "ack.h"
#include "model/part.h"

#define DIGITS "0123456789"

/* Names such as tray01 to tray18, in which the last number follows the position. */
struct naming {
	char prefix[NVL_TEXT_SIZE];
	char suffix[NVL_TEXT_SIZE];
	int width;
	s64 offset;
};

static struct nvl_long_text name_at(const struct naming *naming, s64 tray)
{
	return nvl_textf("%s%0*lld%s", naming->prefix, naming->width, tray + naming->offset,
			 naming->suffix);
}

static bool read_naming(const struct nvl_node *node, struct naming *naming)
{
	size_t end = strcspn(node->name, "."), start;

	while (end && !strchr(DIGITS, node->name[end - 1]))
		end--;
	for (start = end; start && strchr(DIGITS, node->name[start - 1]);)
		start--;
	if (start == end || end - start > 9)
		return false;
	nvl_text_copy(naming->prefix, start + 1, node->name);
	nvl_text_set(naming->suffix, node->name + end);
	naming->width = (int)(end - start);
	naming->offset = strtoll(node->name + start, NULL, 10) - nvl_node_position(node)->tray;
	return true;
}

static bool has_tray_number(const struct nvl_node *node)
{
	return nvl_node_position(node) && nvl_node_position(node)->tray >= 0 &&
	       nvl_node_position(node)->tray < NVL_MAX_DEVICES;
}

static bool all_follow(const struct nvl_domain *domain, const struct naming *naming)
{
	return !array_find(node, domain->nodes, domain->nr_nodes,
			   has_tray_number(*node) &&
				   strcmp((*node)->name,
					  name_at(naming, nvl_node_position(*node)->tray).text));
}

/* What the host in a position would be called, going by the others. */
static struct nvl_long_text name_position(const struct nvl_domain *domain, s64 tray)
{
	struct naming naming;

	array_for_each(node, domain->nodes, domain->nr_nodes)
		if (has_tray_number(*node) && read_naming(*node, &naming) &&
		    all_follow(domain, &naming))
			return name_at(&naming, tray);
	return nvl_textf("position%lld", tray);
}

static const struct nvl_missing_tray *find_position(const struct nvl_domain *home, const char *name)
{
	size_t len = strcspn(name, ".");

	array_for_each(place, home->missing_trays, home->nr_missing_trays) {
		struct nvl_long_text usual = name_position(home, place->tray);

		if (!strcmp(name, nvl_textf("position%lld", place->tray).text) ||
		    (len == strcspn(usual.text, ".") && !strncasecmp(name, usual.text, len)))
			return place;
	}
	return NULL;
}

static int refuse_host(const struct ack_view *view, const struct nvl_domain *home,
		       struct nvl_part *part, struct nvl_error *err)
{
	char missing[NVL_TEXT_SIZE] = "";

	nvl_part_resolve(part, view->snap, err);
	array_for_each(place, home->missing_trays, home->nr_missing_trays) {
		struct nvl_long_text name = name_position(home, place->tray);

		if (!nvl_node_find(view->snap, name.text))
			nvl_text_join(missing, ", ", "%s", name.text);
	}
	if (missing[0])
		return nvl_fail(err, EINVAL, "%s; not answering: %s", err->text, missing);
	if (view->snap->nr_nodes == 1)
		return nvl_fail(err, EINVAL, "%s; to name another tray, give --peers", err->text);
	return -EINVAL;
}

/* A rack's trays are alike, so a neighbour shows which GPUs and links a silent one has. */
static int resolve_like_neighbour(const struct ack_view *view, const struct nvl_domain *home,
				  struct nvl_part *part, struct nvl_error *err)
{
	struct nvl_node like = *view->own;
	const struct nvl_snapshot alone = { .nodes = &like, .nr_nodes = 1 };

	array_for_each(node, home->nodes, home->nr_nodes)
		if ((*node)->nr_devices > like.nr_devices && nvl_node_count_gpus(*node))
			like = **node;
	nvl_text_set(like.name, part->node);
	return nvl_part_resolve(part, &alone, err);
}

static bool is_in_rack(const struct ack_view *view, const struct nvl_domain *home,
		       const struct nvl_node *node)
{
	const char *chassis = nvl_node_chassis(node);

	return nvl_domain_of_node(&view->domains, node) == home || nvl_node_unheard(node) ||
	       (*chassis && array_find(other, home->nodes, home->nr_nodes,
				       !strcmp(nvl_node_chassis(*other), chassis)));
}

static void take_identity(const struct ack_view *view, const struct nvl_node *node,
			  struct nvl_ack *ack)
{
	const struct nvl_device *position = nvl_node_position(node);
	const struct nvl_device *gpu = ack->device[0] ?
					       nvl_device_find(node, ack->device) :
					       nvl_node_find_device(dev, node, dev->uuid[0]);

	/* The local socket has the same address on every tray. */
	if (node != view->own)
		nvl_text_set(ack->address, node->address);
	nvl_text_set(ack->boot_id, node->boot_id);
	if (position) {
		nvl_text_set(ack->chassis_serial, position->chassis_serial);
		ack->tray = position->tray;
		ack->slot = position->slot;
	}
	if (!gpu)
		return;
	nvl_text_set(ack->uuid, gpu->uuid);
	nvl_text_set(ack->serial, gpu->serial);
	ack->module_id = gpu->module_id;
}

/* If one position is empty and @node alone has none, it stands there. */
static const struct nvl_missing_tray *only_place_for(const struct nvl_domain *home,
						     const struct nvl_node *node)
{
	if (!node || home->nr_missing_trays != 1 ||
	    array_find(other, home->nodes, home->nr_nodes,
		       *other != node && nvl_node_is_host(*other) && !nvl_node_position(*other)))
		return NULL;
	return home->missing_trays;
}

/* Of a tray that does not answer, an earlier record or its name may still give the place. */
static void take_place(const struct nvl_domain *home, const struct nvl_node *known,
		       const struct nvl_ack_match *earlier, struct nvl_ack *ack)
{
	const struct nvl_missing_tray *place = find_position(home, ack->node) ?:
						       only_place_for(home, known);

	if (earlier && earlier->ack->tray >= 0) {
		nvl_text_set(ack->chassis_serial, earlier->ack->chassis_serial);
		ack->tray = earlier->ack->tray;
		ack->slot = earlier->ack->slot;
	} else if (place) {
		nvl_text_set(ack->chassis_serial, place->chassis_serial);
		ack->tray = place->tray;
	}
	array_for_each(node, home->nodes, home->nr_nodes)
		if (!ack->chassis_serial[0])
			nvl_text_set(ack->chassis_serial, nvl_node_chassis(*node));
}

/* An acknowledgement can be ended under the name that it is listed by, even if its part is gone. */
static bool is_listed(const struct ack_view *view, const struct nvl_part *part)
{
	return array_find(match, view->acks.list, view->acks.count,
			  match->left_ms &&
				  !strcmp(nvl_ack_part(match->ack).text, nvl_part_text(part).text));
}

int ack_find_part(const struct ack_view *view, const char *text, struct nvl_ack *ack,
		  struct nvl_error *err)
{
	const struct nvl_domain *home = nvl_domain_of_node(&view->domains, view->own);
	const struct nvl_node *node = nvl_node_find(view->snap, text);
	const struct nvl_ack_match *earlier;
	struct nvl_part part = {};
	int ret = 0;

	/* A peer that never answered is named by its address, which may have slashes. */
	if (node)
		nvl_text_set(part.node, text);
	else if (nvl_part_parse(&part, text, err))
		return -EINVAL;
	node = node ?: nvl_host_find(view->snap, part.node);
	if (node)
		nvl_text_set(part.node, node->name);
	earlier = array_find(match, view->acks.list, view->acks.count,
			     match->domain == home && !strcmp(match->ack->node, part.node));
	if (!node && !earlier && !find_position(home, part.node))
		return refuse_host(view, home, &part, err);
	if (node && !is_in_rack(view, home, node))
		return nvl_fail(
			err, EINVAL,
			"%s is not in the same rack as %s; run this on it, or on a tray of its rack",
			node->name, view->own->name);

	if (ack->kind == NVL_ACK_ACK || !is_listed(view, &part))
		ret = node && !nvl_node_unheard(node) ?
			      nvl_part_resolve(&part, view->snap, err) :
			      resolve_like_neighbour(view, home, &part, err);
	if (ret)
		return ret;
	nvl_text_set(ack->node, part.node);
	nvl_text_set(ack->device, part.device);
	nvl_text_set(ack->port, part.port);
	node = node ?: earlier ? earlier->node : NULL;
	if (node)
		take_identity(view, node, ack);
	if (ack->tray < 0)
		take_place(home, node, earlier, ack);
	return 0;
}
