// SPDX-License-Identifier: GPL-2.0
#include "source/own_rack.h"

#include <string.h>

#include "base/hostlist.h"

/* Whoever reads these peers reports a mistake in the list. */
static void list_peers(struct nvl_own_rack *own)
{
	const struct nvl_origin origin = { NVL_ORIGIN_CONFIG, own->settings.path };
	struct nvl_error ignored;

	nvl_candidates_free(&own->listed);
	own->listed = (struct nvl_candidates){};
	if (own->settings.peers && nvl_rack_settings_any(&own->settings))
		nvl_candidates_add_list(&own->listed, own->settings.peers, &origin, &ignored);
}

int nvl_own_rack_load(struct nvl_own_rack *own, const struct nvl_settings *settings,
		      struct nvl_error *err)
{
	int ret;

	*own = (struct nvl_own_rack){};
	ret = nvl_rack_settings_load(&own->settings, settings, err);
	list_peers(own);
	return ret;
}

void nvl_own_rack_follow(struct nvl_own_rack *own)
{
	struct nvl_error ignored;

	if (nvl_rack_settings_follow(&own->settings, &ignored) > 0)
		list_peers(own);
}

void nvl_own_rack_free(struct nvl_own_rack *own)
{
	nvl_candidates_free(&own->listed);
	nvl_rack_settings_free(&own->settings);
}

/* Whether anything says which rack the settings describe. If not, they describe the only one. */
static bool is_located(const struct nvl_own_rack *own)
{
	return own->place.cluster_uuid[0] || own->place.chassis_serial[0] || own->listed.count;
}

static bool holds_this_host(const struct nvl_own_rack *own, const struct nvl_domain *domain)
{
	const struct nvl_own_place *place = &own->place;

	if (place->cluster_uuid[0] && !strcmp(place->cluster_uuid, domain->cluster_uuid))
		return true;
	if (place->chassis_serial[0])
		return array_find(node, domain->nodes, domain->nr_nodes,
				  !strcmp(nvl_node_chassis(*node), place->chassis_serial));
	return !place->cluster_uuid[0] &&
	       array_find(node, domain->nodes, domain->nr_nodes,
			  nvl_same_host_name((*node)->name, own->host_name));
}

static bool same_server(const struct nvl_address *a, const struct nvl_address *b)
{
	return !strcmp(a->host, b->host) && !strcmp(a->path, b->path) &&
	       (a->port == b->port || !a->port || !b->port);
}

static bool is_listed(const struct nvl_own_rack *own, const struct nvl_node *node)
{
	struct nvl_address address;
	struct nvl_error ignored;
	bool reached = own->listed.count && !nvl_address_parse(&address, node->address, &ignored);

	return array_find(peer, own->listed.list, own->listed.count,
			  nvl_same_host_name(peer->name, node->name) ||
				  (reached && same_server(&peer->address, &address)));
}

static bool holds_listed_peer(const struct nvl_own_rack *own, const struct nvl_domain *domain)
{
	return array_find(node, domain->nodes, domain->nr_nodes, is_listed(own, *node));
}

static bool any_rack(const struct nvl_own_rack *own, const struct nvl_domain *domain)
{
	return true;
}

/* A tray that registered with another cluster UUID is a domain, but not a second rack. */
static bool is_stray(const struct nvl_domain *domain, const struct nvl_domain *larger)
{
	const char *chassis = nvl_node_chassis(domain->nodes[0]);

	return *chassis && array_find(node, larger->nodes, larger->nr_nodes,
				      !strcmp(nvl_node_chassis(*node), chassis));
}

/* The only rack that @fits, or NULL. */
static const struct nvl_domain *only_rack(const struct nvl_own_rack *own,
					  const struct nvl_domains *domains,
					  bool (*fits)(const struct nvl_own_rack *own,
						       const struct nvl_domain *domain))
{
	const struct nvl_domain *found = NULL;

	nvl_for_each_domain(domain, domains) {
		if (!domain->nr_nodes || !nvl_domain_is_rack(domain) || !fits(own, domain))
			continue;
		if (found && !is_stray(domain, found))
			return NULL;
		if (!found || domain->nr_nodes > found->nr_nodes)
			found = domain;
	}
	return found;
}

static const struct nvl_domain *find_rack(const struct nvl_own_rack *own,
					  const struct nvl_domains *domains)
{
	const struct nvl_domain *rack = only_rack(own, domains, holds_this_host);

	rack = rack ?: only_rack(own, domains, holds_listed_peer);
	if (rack || own->of_fleet || (is_located(own) && !own->found_by_itself))
		return rack;
	return only_rack(own, domains, any_rack);
}

bool nvl_own_rack_has_id(const struct nvl_own_rack *own, const char *id, size_t nr_racks)
{
	return is_located(own) ? !strcmp(id, own->place.cluster_uuid) : nr_racks == 1;
}

void nvl_own_rack_complete(const struct nvl_own_rack *own, struct nvl_declared *declared)
{
	const struct nvl_rack_settings *settings = &own->settings;
	const char *name = nvl_declared_name(declared);

	if (*name && settings->name[0] && strcmp(name, settings->name))
		return;
	nvl_declared_add(declared, *name ? "" : settings->name,
			 declared->max_trays ? NVL_UNKNOWN : settings->trays, 1);
}

/* As where the daemons read the same file. */
static bool all_declare(const struct nvl_rack_settings *settings, const struct nvl_snapshot *snap)
{
	return !array_find(node, snap->nodes, snap->nr_nodes,
			   (settings->name[0] && !node->rack_name[0]) ||
				   (settings->trays > 0 && node->rack_trays <= 0));
}

static void declare_rack(const struct nvl_own_rack *own, struct nvl_snapshot *snap,
			 const struct nvl_domain *rack)
{
	struct nvl_declared declared = {};

	nvl_declared_add(&declared, rack->name, rack->declared_trays, 1);
	nvl_own_rack_complete(own, &declared);
	array_for_each(member, rack->nodes, rack->nr_nodes) {
		struct nvl_node *node = &snap->nodes[*member - snap->nodes];

		if (!rack->name[0])
			nvl_text_set(node->rack_name, nvl_declared_name(&declared));
		if (rack->declared_trays <= 0)
			node->rack_trays = declared.max_trays ?: NVL_UNKNOWN;
	}
	nvl_declared_clear(&declared);
}

void nvl_own_rack_declare(struct nvl_own_rack *own, struct nvl_snapshot *snap)
{
	const struct nvl_domain *rack;
	struct nvl_domains domains;

	nvl_own_rack_follow(own);
	if (all_declare(&own->settings, snap))
		return;
	nvl_domains_build(&domains, snap);
	rack = find_rack(own, &domains);
	if (rack)
		declare_rack(own, snap, rack);
	nvl_domains_free(&domains);
}
