// SPDX-License-Identifier: GPL-2.0
#include "model/part.h"

#include <errno.h>
#include <string.h>

#define SEPARATORS "/ "

int nvl_part_parse(struct nvl_part *part, const char *text, struct nvl_error *err)
{
	char *const names[] = { part->node, part->device, part->port };
	const char *rest = text + strspn(text, " ");

	*part = (struct nvl_part){};
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		size_t len = strcspn(rest, SEPARATORS);

		if (!len || len >= NVL_TEXT_SIZE)
			break;
		nvl_text_copy(names[i], len + 1, rest);
		rest += len + strspn(rest + len, SEPARATORS);
	}
	if (part->node[0] && !rest[0])
		return 0;
	return nvl_fail(
		err, EINVAL,
		"'%.200s' is not a part; write one as tray14, tray14/gpu3 or tray14/gpu3/nvlink11",
		text);
}

const struct nvl_node *nvl_host_find(const struct nvl_snapshot *snap, const char *name)
{
	const struct nvl_node *found = NULL;
	size_t len = strcspn(name, "."), matches = 0;

	nvl_for_each_node(node, snap) {
		if (!strcmp(node->name, name))
			return node;
		if (strcspn(node->name, ".") == len && !strncasecmp(node->name, name, len) &&
		    (!name[len] || !node->name[len])) {
			found = node;
			matches++;
		}
	}
	return matches == 1 ? found : NULL;
}

void nvl_choices_add(struct nvl_choices *choices, const char *name)
{
	if (choices->omitted || strlen(choices->text) + strlen(name) > NVL_MAX_CHOICES_LEN)
		choices->omitted++;
	else
		nvl_text_join(choices->text, ", ", "%s", name);
}

const char *nvl_choices_text(struct nvl_choices *choices)
{
	if (choices->omitted)
		nvl_text_join(choices->text, " ", "and %zu more", choices->omitted);
	return choices->text[0] ? choices->text : "none";
}

static int resolve_port(struct nvl_part *part, const struct nvl_device *dev, struct nvl_error *err)
{
	struct nvl_choices choices = {};

	nvl_for_each_port(port, dev) {
		struct nvl_short_text name = nvl_port_name(port);

		if (!strcasecmp(name.text, part->port)) {
			nvl_text_set(part->port, name.text);
			return 0;
		}
		nvl_choices_add(&choices, name.text);
	}
	return nvl_fail(err, EINVAL, "%.64s/%.64s has no link %.64s; its links are: %s", part->node,
			part->device, part->port, nvl_choices_text(&choices));
}

static int resolve_device(struct nvl_part *part, const struct nvl_node *node, struct nvl_error *err)
{
	struct nvl_choices choices = {};

	nvl_for_each_device(dev, node) {
		if (!strcasecmp(dev->name, part->device)) {
			nvl_text_set(part->device, dev->name);
			return part->port[0] ? resolve_port(part, dev, err) : 0;
		}
		nvl_choices_add(&choices, dev->name);
	}
	return nvl_fail(err, EINVAL, "%.64s has no device %.64s; its devices are: %s", part->node,
			part->device, nvl_choices_text(&choices));
}

int nvl_part_resolve(struct nvl_part *part, const struct nvl_snapshot *snap, struct nvl_error *err)
{
	const struct nvl_node *found = nvl_host_find(snap, part->node);
	struct nvl_choices choices = {};

	if (!found) {
		nvl_for_each_node(node, snap)
			nvl_choices_add(&choices, node->name);
		return nvl_fail(err, EINVAL, "there is no host %.64s; the hosts are: %s",
				part->node, nvl_choices_text(&choices));
	}
	nvl_text_set(part->node, found->name);
	if (!part->device[0] || (found->state != NVL_NODE_LIVE && !found->nr_devices))
		return 0;
	return resolve_device(part, found, err);
}

struct nvl_part_text nvl_part_text(const struct nvl_part *part)
{
	struct nvl_part_text result;

	nvl_text_setf(result.text, "%s%s%s%s%s", part->node, part->device[0] ? "/" : "",
		      part->device, part->port[0] ? "/" : "", part->port);
	return result;
}

bool nvl_part_covers(const struct nvl_part *part, const char *node, const char *device,
		     const char *port)
{
	return (!part->node[0] || !strcmp(part->node, node)) &&
	       (!part->device[0] || !strcmp(part->device, device)) &&
	       (!part->port[0] || !strcmp(part->port, port));
}
