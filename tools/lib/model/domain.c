// SPDX-License-Identifier: GPL-2.0
#include "model/domain.h"

#include <string.h>

#include "base/map.h"

/* The numbers are compared unsigned, so that an unknown one sorts last. */
static int compare_positions(const struct nvl_device *a, const struct nvl_device *b)
{
	if (!a || !b)
		return !a - !b;
	return strcmp(a->chassis_serial, b->chassis_serial) ?:
		       compare((u64)a->slot, (u64)b->slot)  ?:
							      compare((u64)a->tray, (u64)b->tray);
}

static int compare_nodes(const void *left, const void *right)
{
	const struct nvl_node *a = *(const struct nvl_node *const *)left;
	const struct nvl_node *b = *(const struct nvl_node *const *)right;
	int order = compare_positions(nvl_node_position(a), nvl_node_position(b));

	return order							 ?:
		       !nvl_node_count_gpus(a) - !nvl_node_count_gpus(b) ?:
		       strverscmp(a->name, b->name);
}

static int compare_domains(const void *left, const void *right)
{
	const struct nvl_domain *a = left, *b = right;

	return compare((u64)b->totals.gpus, (u64)a->totals.gpus) ?: strverscmp(a->id, b->id);
}

/* The maps' values point into a list with room for a domain for every node, so it never moves. */
struct grouping {
	struct nvl_domains *domains;
	struct nvl_map by_cluster;
	struct nvl_map by_chassis;
	struct nvl_domain *only; /* while there is exactly one domain; else NULL */
	struct nvl_domain ambiguous; /* stands for a chassis that several domains claim */
};

static struct nvl_domain *new_domain(struct grouping *grouping, const char *id, const char *uuid)
{
	struct nvl_domain *domain = &grouping->domains->list[grouping->domains->count++];

	grouping->only = grouping->domains->count == 1 ? domain : NULL;
	domain->id = id;
	domain->cluster_uuid = uuid;
	domain->declared_trays = NVL_UNKNOWN;
	return domain;
}

static void group_by_cluster(struct grouping *grouping, const struct nvl_node *node,
			     const char *uuid)
{
	void **slot = nvl_map_slot(&grouping->by_cluster, uuid), **claim;
	struct nvl_domain *domain = *slot ?: new_domain(grouping, uuid, uuid);

	*slot = domain;
	*array_add(domain->nodes, domain->nr_nodes) = node;
	if (!*nvl_node_chassis(node))
		return;
	claim = nvl_map_slot(&grouping->by_chassis, nvl_node_chassis(node));
	*claim = !*claim || *claim == domain ? domain : &grouping->ambiguous;
}

/* A tray that only a BMC or a switch reports has no cluster UUID, but it has a position. */
static bool placed_out_of_band(const struct nvl_node *node)
{
	const struct nvl_device *position = nvl_node_position(node);

	return position && nvl_device_out_of_band(position) && !*nvl_node_cluster_uuid(node);
}

static bool slot_is_taken(const struct nvl_domain *domain, s64 slot)
{
	return array_find(node, domain->nodes, domain->nr_nodes,
			  nvl_node_position(*node) && nvl_node_position(*node)->slot == slot);
}

static void group_by_chassis(struct grouping *grouping, const struct nvl_node *node)
{
	const char *chassis = nvl_node_chassis(node);
	void **slot = nvl_map_slot(&grouping->by_chassis, chassis);
	struct nvl_domain *domain = *slot;

	if (!*chassis && grouping->only)
		domain = grouping->only;
	else if (!domain)
		*slot = domain = new_domain(grouping, *chassis ? chassis : node->name, "");
	if (domain == &grouping->ambiguous ||
	    (!*chassis && slot_is_taken(domain, nvl_node_position(node)->slot)))
		domain = new_domain(grouping, node->name, "");
	*array_add(domain->nodes, domain->nr_nodes) = node;
}

/*
 * nvidia-smi gives no cluster UUID while the fabric is starting, nor in its lists of links, and a
 * log never does. Files that the user gave together are taken to be of one rack.
 */
static bool is_saved_tray(const struct nvl_node *node)
{
	const struct nvl_system *system;

	if (!node->saved || *nvl_node_cluster_uuid(node))
		return false;
	system = nvl_system_identify(&node, 1);
	return !nvl_node_count_gpus(node) || (system && system->wiring == NVL_WIRING_RACK);
}

static void group_saved_tray(struct grouping *grouping, const struct nvl_node *node,
			     struct nvl_domain *only)
{
	const char *chassis = nvl_node_chassis(node);
	void **slot = nvl_map_slot(&grouping->by_chassis, chassis);
	struct nvl_domain *domain = *chassis ? *slot : only ?: *slot;

	if (!domain || domain == &grouping->ambiguous)
		domain = new_domain(grouping, *chassis ? chassis : node->name, "");
	*slot = *slot ?: domain;
	*array_add(domain->nodes, domain->nr_nodes) = node;
}

static void group_nodes(struct grouping *grouping, const struct nvl_snapshot *snap)
{
	struct nvl_domain *only;

	nvl_for_each_node(node, snap) {
		const char *uuid = nvl_node_cluster_uuid(node);

		if (*uuid)
			group_by_cluster(grouping, node, uuid);
	}
	nvl_for_each_node(node, snap)
		if (placed_out_of_band(node))
			group_by_chassis(grouping, node);
	nvl_for_each_node(node, snap)
		if (is_saved_tray(node) && *nvl_node_chassis(node))
			group_saved_tray(grouping, node, NULL);
	only = grouping->only;

	nvl_for_each_node(node, snap) {
		struct nvl_domain *domain;

		if (*nvl_node_cluster_uuid(node) || placed_out_of_band(node))
			continue;
		if (is_saved_tray(node)) {
			if (!*nvl_node_chassis(node))
				group_saved_tray(grouping, node, only);
			continue;
		}
		domain = nvl_node_count_gpus(node) ? NULL : only;
		if (*nvl_node_chassis(node))
			domain = nvl_map_get(&grouping->by_chassis, nvl_node_chassis(node));
		if (!domain || domain == &grouping->ambiguous)
			domain = new_domain(grouping, node->name, "");
		*array_add(domain->nodes, domain->nr_nodes) = node;
	}
}

bool nvl_domain_has_tray(const struct nvl_domain *domain, const char *chassis, s64 tray)
{
	array_for_each(node, domain->nodes, domain->nr_nodes) {
		const struct nvl_device *position = nvl_node_position(*node);

		if (position && position->tray == tray &&
		    (!*position->chassis_serial || !strcmp(position->chassis_serial, chassis)))
			return true;
	}
	return false;
}

static void add_missing_trays(struct nvl_domain *domain, const char *chassis)
{
	for (s64 tray = 0; tray < domain->system->hosts / domain->system->racks; tray++)
		if (!nvl_domain_has_tray(domain, chassis, tray))
			*array_add(domain->missing_trays, domain->nr_missing_trays) =
				(struct nvl_missing_tray){ chassis, tray };
}

static void find_missing_trays(struct nvl_domain *domain)
{
	const char *chassis = NULL;
	unsigned int racks = 0;
	s64 unplaced = 0, places = domain->system->hosts;

	array_for_each(node, domain->nodes, domain->nr_nodes) {
		if (!nvl_node_position(*node)) {
			unplaced += nvl_node_is_host(*node);
		} else if (placed_out_of_band(*node) && !*nvl_node_chassis(*node)) {
			continue;
		} else if (!chassis || strcmp(chassis, nvl_node_chassis(*node))) {
			chassis = nvl_node_chassis(*node);
			if (racks++ < domain->system->racks)
				add_missing_trays(domain, chassis);
		}
	}
	for (; racks < domain->system->racks; racks++)
		add_missing_trays(domain, "");
	domain->nr_empty = domain->nr_missing_trays;
	domain->nr_vacant = places - nvl_expected_hosts(domain->system, domain->declared_trays);
	if ((s64)domain->nr_missing_trays <= domain->nr_vacant)
		domain->nr_missing_trays = domain->nr_vacant = 0;
	domain->nodes_missing =
		max((s64)domain->nr_missing_trays - domain->nr_vacant - unplaced, 0LL);
}

/* GPUs and links that a host of this system should have count in the totals even if absent. */
static void add_missing_parts(struct nvl_totals *totals, const struct nvl_system *system,
			      const struct nvl_node *node)
{
	s64 gpus = system->gpus_per_host;

	nvl_for_each_device(dev, node) {
		s64 links = system->links_per_gpu;

		if (dev->type != NVL_DEVICE_TYPE_GPU)
			continue;
		gpus--;
		nvl_for_each_port(port, dev)
			links -= nvl_port_info(port)->fabric;
		if (links > 0 && dev->state != NVL_DEVICE_STATE_MIG)
			totals->links += links;
	}
	if (gpus > 0) {
		totals->gpus += gpus;
		totals->links += gpus * system->links_per_gpu;
	}
}

static void compute_totals(struct nvl_domain *domain, bool selected)
{
	static const struct nvl_node absent = { .state = NVL_NODE_DOWN };
	const struct nvl_system *system = domain->system;
	struct nvl_totals *totals = &domain->totals;
	s64 hosts = system ? nvl_expected_hosts(system, domain->declared_trays) : 0;

	nvl_totals_init(totals);
	array_for_each(node, domain->nodes, domain->nr_nodes) {
		/* A silent host beyond the rack's size is a tray's alias, or not a tray. */
		bool expected = system && (nvl_node_count_gpus(*node) || totals->nodes < hosts);

		nvl_totals_add_node(totals, *node);
		if (selected)
			continue;
		if (expected && nvl_node_is_host(*node))
			add_missing_parts(totals, system, *node);
		else if ((*node)->gpus_attached > nvl_node_count_gpus(*node))
			totals->gpus += min((*node)->gpus_attached, (s64)NVL_MAX_DEVICES) -
					nvl_node_count_gpus(*node);
	}
	for (s64 i = 0; system && i < domain->nodes_missing; i++) {
		totals->nodes++;
		add_missing_parts(totals, system, &absent);
	}
}

static void add_summaries(struct grouping *grouping, const struct nvl_snapshot *snap)
{
	struct nvl_map seen = {};

	nvl_for_each_domain(domain, grouping->domains)
		*nvl_map_slot(&seen, domain->id) = domain;
	array_for_each(summary, snap->summaries, snap->nr_summaries) {
		struct nvl_domain *domain;

		if (nvl_map_get(&seen, summary->id))
			continue;
		domain = new_domain(grouping, summary->id, "");
		domain->summary = summary;
		nvl_text_set(domain->name, summary->rack_name);
		domain->declared_trays = summary->rack_trays;
		domain->totals = summary->totals;
		domain->system = nvl_system_find(summary->system);
	}
	nvl_map_clear(&seen, NULL);
}

/* Missing trays can be listed for a cluster, or for a source that covers the rack. */
static bool lists_trays(const struct nvl_domain *domain)
{
	return *domain->cluster_uuid ||
	       array_find(node, domain->nodes, domain->nr_nodes,
			  placed_out_of_band(*node) &&
				  nvl_device_source(nvl_node_position(*node))->covers_rack);
}

bool nvl_domain_is_rack(const struct nvl_domain *domain)
{
	if (domain->system && domain->system->hosts == 1)
		return false;
	return *domain->cluster_uuid || (domain->system && domain->nr_nodes > 1);
}

/* A silent host may have missed a change, so it counts only if no live one declares anything. */
void nvl_domain_declared(const struct nvl_domain *domain, struct nvl_declared *declared)
{
	*declared = (struct nvl_declared){};
	if (!nvl_domain_is_rack(domain))
		return;
	array_for_each(node, domain->nodes, domain->nr_nodes)
		if ((*node)->state == NVL_NODE_LIVE)
			nvl_declared_add(declared, (*node)->rack_name, (*node)->rack_trays, 1);
	if (declared->nr_names || declared->max_trays)
		return;
	array_for_each(node, domain->nodes, domain->nr_nodes)
		nvl_declared_add(declared, (*node)->rack_name, (*node)->rack_trays, 1);
}

static void take_declaration(struct nvl_domain *domain)
{
	struct nvl_declared declared;

	nvl_domain_declared(domain, &declared);
	nvl_text_set(domain->name, nvl_declared_name(&declared));
	domain->declared_trays = declared.max_trays ?: NVL_UNKNOWN;
	nvl_declared_clear(&declared);
}

/* One file is easily copied to two racks, and they must still be told apart. */
static void write_labels(struct nvl_domains *domains)
{
	struct nvl_map counts = {};

	nvl_for_each_domain(domain, domains)
		if (domain->name[0])
			++*(size_t *)nvl_map_obtain(&counts, domain->name, sizeof(size_t));
	nvl_for_each_domain(domain, domains) {
		const size_t *count = nvl_map_get(&counts, domain->name);

		if (count && *count > 1)
			nvl_text_setf(domain->label, "%s (%.8s)", domain->name, domain->id);
		else
			nvl_text_set(domain->label, domain->name);
	}
	nvl_map_clear(&counts, free);
}

void nvl_domains_build(struct nvl_domains *domains, const struct nvl_snapshot *snap)
{
	struct grouping grouping = { domains };

	domains->list = xzalloc((snap->nr_nodes + snap->nr_summaries) * sizeof(*domains->list));
	domains->count = 0;
	group_nodes(&grouping, snap);
	nvl_map_clear(&grouping.by_cluster, NULL);
	nvl_map_clear(&grouping.by_chassis, NULL);

	nvl_for_each_domain(domain, domains) {
		array_sort(domain->nodes, domain->nr_nodes, compare_nodes);
		domain->system = nvl_system_identify(domain->nodes, domain->nr_nodes);
		take_declaration(domain);
		if (snap->whole_domains && lists_trays(domain) && domain->system &&
		    domain->system->hosts > 1)
			find_missing_trays(domain);
		compute_totals(domain, snap->selected);
	}
	add_summaries(&grouping, snap);
	array_sort(domains->list, domains->count, compare_domains);
	write_labels(domains);

	nvl_totals_init(&domains->totals);
	nvl_for_each_domain(domain, domains)
		nvl_totals_add(&domains->totals, &domain->totals);
}

void nvl_domains_relate(struct nvl_domains *narrowed, const struct nvl_domains *whole)
{
	nvl_for_each_domain(domain, narrowed) {
		domain->whole =
			array_find(each, whole->list, whole->count, !strcmp(each->id, domain->id));
		if (domain->whole)
			domain->system = domain->whole->system;
	}
}

void nvl_domains_free(struct nvl_domains *domains)
{
	nvl_for_each_domain(domain, domains) {
		free(domain->nodes);
		free(domain->missing_trays);
	}
	free(domains->list);
	*domains = (struct nvl_domains){};
}
