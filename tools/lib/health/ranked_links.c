// SPDX-License-Identifier: GPL-2.0
/* The links to service that a daemon exports, from which readers rank a fleet's. */
#include <string.h>

#include "health/risk.h"

/* False if @at is no link at risk. */
static bool describe_link(struct nvl_ranked_link *link, const struct nvl_snapshot *snap,
			  const struct nvl_place *at)
{
	const struct nvl_device *dev = nvl_device_find(nvl_node_find(snap, at->node), at->device);
	const struct nvl_port *port;
	struct nvl_sign sign;
	double score;

	if (!dev)
		return false;
	port = array_find(each, dev->ports, dev->nr_ports,
			  !strcmp(nvl_port_name(each).text, at->port));
	if (!port)
		return false;
	score = nvl_link_risk_sign(dev, port, &sign);
	*link = (struct nvl_ranked_link){ *at, score, sign.name, sign.amount };
	return sign.name;
}

static bool is_listed(const struct nvl_ranked_link *list, size_t count, const struct nvl_place *at)
{
	return array_find(link, list, count,
			  !strcmp(link->at.node, at->node) &&
				  !strcmp(link->at.device, at->device) &&
				  !strcmp(link->at.port, at->port));
}

size_t nvl_ranked_links(const struct nvl_snapshot *snap, const struct nvl_health *health,
			struct nvl_ranked_link list[NVL_MAX_RANKED_LINKS])
{
	size_t count = 0;

	nvl_for_each_finding(finding, health)
		if (count < NVL_MAX_RISKS && finding->scope == NVL_SCOPE_LINK &&
		    !is_listed(list, count, &finding->at) &&
		    describe_link(&list[count], snap, &finding->at) &&
		    !strcmp(list[count].sign, NVL_SIGN_DOWN))
			count++;
	for (size_t i = 0; i < health->nr_risks; i++) {
		if (!describe_link(&list[count], snap, &health->risks[i].at))
			continue;
		list[count++].score = health->risks[i].score;
	}
	return count;
}
