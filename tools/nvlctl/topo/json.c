// SPDX-License-Identifier: GPL-2.0
/* The tree and the matrix for programs. Documentation/topology.md gives the shape. */
#include "format/json.h"

#include "model/traffic.h"
#include "topo.h"

#define TOPO_SCHEMA 1

static struct json_object *append(struct json_object *array, struct json_object *item)
{
	json_object_array_add(array, item);
	return item;
}

static void add_end(struct json_object *parent, const char *key, const struct nvl_peer *end)
{
	struct json_object *object;

	if (end->type == NVL_DEVICE_TYPE_UNKNOWN && !*end->name)
		return;
	object = json_object_new_object();
	nvl_json_add_text(object, "type", nvl_name(&nvl_device_types, end->type));
	nvl_json_add_text(object, "name", end->name);
	nvl_json_add_s64(object, "port", end->port);
	nvl_json_add(object, "inferred", json_object_new_boolean(end->inferred));
	nvl_json_add(parent, key, object);
}

static void add_ports(struct json_object *parent, const struct nvl_domain *domain,
		      const struct nvl_reach_gpu *gpu)
{
	struct json_object *ports = nvl_json_add_array(parent, "ports");

	nvl_for_each_port(port, gpu->dev) {
		struct json_object *object = nvl_json_append_object(ports);
		struct nvl_peer end = nvl_wiring_end(domain, gpu->node, gpu->dev, port);

		nvl_json_add_text(object, "kind", nvl_name(&nvl_port_kinds, port->kind));
		nvl_json_add_s64(object, "index", port->index);
		nvl_json_add_text(object, "state",
				  nvl_name(&nvl_port_states, topo_port_state(gpu->dev, port)));
		nvl_json_add_double(object, "capacity_bytes_per_sec", port->capacity_bytes_per_sec);
		add_end(object, "peer", &end);
	}
}

static void add_adapters(struct json_object *parent, const struct nvl_reach_gpu *gpu)
{
	struct json_object *adapters = nvl_json_add_array(parent, "adapters");

	nvl_for_each_adapter(adapter, gpu->node) {
		double share = nvl_adapter_share(adapter, gpu->dev);
		struct json_object *object;

		if (!share)
			continue;
		object = nvl_json_append_object(adapters);
		nvl_json_add_text(object, "name", adapter->name);
		nvl_json_add_s64(object, "port", adapter->port);
		nvl_json_add_text(object, "pci", adapter->pci);
		if (adapter->link_layer)
			nvl_json_add_text(object, "link_layer",
					  nvl_name(&nvl_link_layers, adapter->link_layer));
		nvl_json_add_text(object, "state", nvl_name(&nvl_port_states, adapter->state));
		nvl_json_add_double(object, "capacity_bytes_per_sec",
				    adapter->capacity_bytes_per_sec);
		if (adapter->pairing)
			nvl_json_add_text(object, "pairing",
					  nvl_name(&nvl_pairings, adapter->pairing));
		nvl_json_add(object, "shared", json_object_new_boolean(share < 1));
	}
}

static void fill_gpu(struct json_object *object, const struct nvl_domain *domain,
		     const struct nvl_reach_gpu *gpu)
{
	const struct nvl_device *dev = gpu->dev;
	struct nvl_peer cpu;

	nvl_json_add_text(object, "node", gpu->node->name);
	nvl_json_add_text(object, "name", dev->name);
	nvl_json_add_text(object, "state", nvl_name(&nvl_device_states, dev->state));
	nvl_json_add_text(object, "pci", dev->pci);
	nvl_json_add_text(object, "uuid", dev->uuid);
	nvl_json_add_text(object, "model", dev->model);
	nvl_json_add_s64(object, "module_id", dev->module_id);
	nvl_json_add_s64(object, "clique_id", dev->fabric.clique_id);
	nvl_json_add_text(object, "net_adapters", dev->net_adapters);
	if (nvl_wiring_cpu(domain, dev, &cpu))
		add_end(object, "cpu", &cpu);
	add_adapters(object, gpu);
}

static void add_nodes(struct json_object *parent, const struct nvl_domain *domain)
{
	struct json_object *nodes = nvl_json_add_array(parent, "nodes");
	struct json_object *missing = nvl_json_add_array(parent, "missing_trays");

	array_for_each(node, domain->nodes, domain->nr_nodes) {
		struct json_object *object = nvl_json_append_object(nodes);
		const struct nvl_device *at = nvl_node_position(*node);

		nvl_json_add_text(object, "name", (*node)->name);
		nvl_json_add_text(object, "state", nvl_name(&nvl_node_states, (*node)->state));
		nvl_json_add_text(object, "reason", (*node)->reason);
		if (!at)
			continue;
		nvl_json_add_text(object, "chassis_serial", at->chassis_serial);
		nvl_json_add_s64(object, "slot", at->slot);
		nvl_json_add_s64(object, "tray", at->tray);
	}
	array_for_each(tray, domain->missing_trays, domain->nr_missing_trays) {
		struct json_object *object = nvl_json_append_object(missing);

		nvl_json_add_text(object, "chassis_serial", tray->chassis_serial);
		nvl_json_add_s64(object, "tray", tray->tray);
	}
}

static void add_matrix(struct json_object *parent, const struct nvl_reach *reach)
{
	struct json_object *matrix = nvl_json_add_array(parent, "matrix");
	struct json_object *inferred = nvl_json_add_array(parent, "matrix_inferred");

	array_for_each(a, reach->gpus, reach->nr_gpus) {
		struct json_object *row = append(matrix, json_object_new_array());

		array_for_each(b, reach->gpus, reach->nr_gpus) {
			struct nvl_reach_path path = nvl_reach_path(a, b);
			bool known = a != b && path.links != NVL_UNKNOWN;

			append(row, known ? json_object_new_int64(path.links) : NULL);
			if (a < b && path.inferred) {
				struct json_object *pair =
					append(inferred, json_object_new_array());

				append(pair, json_object_new_int64(a - reach->gpus));
				append(pair, json_object_new_int64(b - reach->gpus));
			}
		}
	}
}

static void fill_domain(struct json_object *object, const struct nvl_domain *domain, bool links)
{
	struct json_object *gpus;
	struct nvl_reach reach;

	nvl_json_add_text(object, "id", domain->id);
	nvl_json_add_text(object, "rack_name", domain->name);
	nvl_json_add_s64(object, "rack_trays", domain->declared_trays);
	nvl_json_add_text(object, "cluster_uuid", domain->cluster_uuid);
	nvl_json_add_text(object, "system", domain->system ? domain->system->name : "");
	add_nodes(object, domain);

	nvl_reach_build(&reach, domain);
	gpus = nvl_json_add_array(object, "gpus");
	array_for_each(gpu, reach.gpus, reach.nr_gpus) {
		struct json_object *entry = nvl_json_append_object(gpus);

		fill_gpu(entry, domain, gpu);
		if (links)
			add_ports(entry, domain, gpu);
	}
	add_matrix(object, &reach);
	nvl_reach_free(&reach);
}

void topo_json(const struct topo *topo)
{
	struct json_object *root = json_object_new_object();
	struct nvl_saved_info saved = nvl_saved_info_of(topo->snap);
	struct json_object *domains;

	nvl_json_add_s64(root, "schema", TOPO_SCHEMA);
	nvl_json_add(root, "simulated",
		     json_object_new_boolean(nvl_snapshot_simulated(topo->snap)));
	nvl_json_add(root, "replayed", json_object_new_boolean(topo->snap->replayed));
	nvl_json_add_saved(root, "saved", &saved);
	domains = nvl_json_add_array(root, "domains");
	nvl_for_each_domain(domain, &topo->domains)
		fill_domain(nvl_json_append_object(domains), domain, topo->links);
	nvl_json_print(root);
}
