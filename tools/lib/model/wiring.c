// SPDX-License-Identifier: GPL-2.0
#include "model/wiring.h"

#include <string.h>

/* Racks count from 0 in the order of their serials, which is that of the domain's hosts. */
static s64 rack_of(const struct nvl_domain *domain, const struct nvl_device *gpu)
{
	const char *last = "";
	s64 rack = -1;

	if (domain->system->racks == 1)
		return 0;
	array_for_each(node, domain->nodes, domain->nr_nodes) {
		const struct nvl_device *at = nvl_node_position(*node);

		if (!at || !*at->chassis_serial || !strcmp(at->chassis_serial, last))
			continue;
		last = at->chassis_serial;
		rack++;
		if (!strcmp(last, gpu->chassis_serial))
			return rack;
	}
	return NVL_UNKNOWN;
}

bool nvl_wiring_switch(const struct nvl_domain *domain, const struct nvl_device *gpu,
		       const struct nvl_port *port, struct nvl_peer *end)
{
	const struct nvl_system *system = domain->system;
	s64 rack, per_rack;

	if (!nvl_port_info(port)->fabric || port->state == NVL_PORT_STATE_UNUSED)
		return false;
	if (port->peer.type == NVL_DEVICE_TYPE_SWITCH && *port->peer.name) {
		*end = port->peer;
		return true;
	}
	if (!system || system->wiring != NVL_WIRING_RACK || port->peer.type == NVL_DEVICE_TYPE_GPU)
		return false;

	rack = rack_of(domain->whole ?: domain, gpu);
	per_rack = system->switches / system->racks;
	if (rack == NVL_UNKNOWN || port->index < 0 || port->index >= per_rack)
		return false;
	end->type = NVL_DEVICE_TYPE_SWITCH;
	nvl_text_setf(end->name, "switch%lld", rack * per_rack + port->index);
	end->port = NVL_UNKNOWN;
	end->inferred = true;
	return true;
}

const struct nvl_device *nvl_wiring_gpu(const struct nvl_node *node, const struct nvl_port *port)
{
	if (!nvl_port_info(port)->fabric || port->peer.type != NVL_DEVICE_TYPE_GPU ||
	    !*port->peer.name)
		return NULL;
	return nvl_device_find(node, port->peer.name) ?: nvl_device_find_pci(node, port->peer.name);
}

struct nvl_peer nvl_wiring_end(const struct nvl_domain *domain, const struct nvl_node *node,
			       const struct nvl_device *gpu, const struct nvl_port *port)
{
	const struct nvl_device *far = nvl_wiring_gpu(node, port);
	struct nvl_peer end = port->peer;

	if (far)
		nvl_text_set(end.name, far->name);
	else
		nvl_wiring_switch(domain, gpu, port, &end);
	return end;
}

bool nvl_wiring_cpu(const struct nvl_domain *domain, const struct nvl_device *gpu,
		    struct nvl_peer *end)
{
	const struct nvl_system *system = domain->system;
	unsigned int cpus = system ? system->cpus_per_host : 0;

	*end = (struct nvl_peer){ .type = NVL_DEVICE_TYPE_CPU, .port = NVL_UNKNOWN };
	if (gpu->socket != NVL_UNKNOWN && (cpus || nvl_port_find(gpu, NVL_PORT_KIND_C2C, 0))) {
		nvl_text_setf(end->name, "cpu%lld", gpu->socket);
		return true;
	}
	if (!cpus || gpu->module_id < 1 || gpu->module_id > system->gpus_per_host)
		return false;
	nvl_text_setf(end->name, "cpu%lld", (gpu->module_id - 1) * cpus / system->gpus_per_host);
	end->inferred = true;
	return true;
}
