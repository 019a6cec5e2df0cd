// SPDX-License-Identifier: GPL-2.0
/*
 * Which candidates are this rack. Peers that the user named all are. One that was discovered is
 * left out only on evidence: a tray whose driver or fabric is broken is just the one to show.
 */
#include <arpa/inet.h>
#include <ifaddrs.h>
#include <stdlib.h>
#include <string.h>

#include "model/domain.h"
#include "model/merge.h"
#include "base/hostlist.h"
#include "source/peers/rack.h"

static const struct nvl_node *answered_as(const struct nvl_member *member)
{
	const struct nvl_snapshot *snap = member->remote ? member->remote->snap : NULL;

	return snap && snap->nr_nodes ? &snap->nodes[0] : NULL;
}

static const char *first_gpu_uuid(const struct nvl_node *node)
{
	nvl_for_each_device(dev, node)
		if (dev->type == NVL_DEVICE_TYPE_GPU && dev->uuid[0])
			return dev->uuid;
	return "";
}

/* PCI alone shows no UUID, and too little to say that a host stands alone. */
static bool stands_alone(const struct nvl_node *node)
{
	const struct nvl_system *system;

	if (nvl_node_cluster_uuid(node)[0] || !first_gpu_uuid(node)[0])
		return false;
	system = nvl_system_identify(&node, 1);
	return system ? system->hosts == 1 : !nvl_node_chassis(node)[0];
}

void nvl_rack_locate(struct nvl_rack *rack, const struct nvl_node *host)
{
	const struct nvl_system *system = nvl_system_identify(&host, 1);
	struct nvl_home *home = &rack->home;

	/* A host that has lost its driver has not moved. */
	if (home->known && !first_gpu_uuid(host)[0])
		return;
	home->known = true;
	home->standalone = stands_alone(host);
	home->hosts = system ? system->hosts : 0;
	nvl_text_set(home->name, host->name);
	nvl_text_set(home->gpu_uuid, first_gpu_uuid(host));
	nvl_text_set(home->cluster_uuid, nvl_node_cluster_uuid(host));
	nvl_text_set(home->chassis_serial, nvl_node_chassis(host));
}

static bool is_home(const struct nvl_rack *rack, const struct nvl_node *node)
{
	if (rack->home.gpu_uuid[0] && first_gpu_uuid(node)[0])
		return !strcmp(rack->home.gpu_uuid, first_gpu_uuid(node));
	return nvl_same_host_name(node->name, rack->home.known ? rack->home.name : rack->host_name);
}

/* Without a cluster UUID of its own, this host takes that of its chassis. */
static const char *home_cluster(const struct nvl_rack *rack)
{
	const struct nvl_home *home = &rack->home;

	if (home->cluster_uuid[0] || !home->chassis_serial[0])
		return home->cluster_uuid;
	array_for_each(member, rack->members, rack->nr_members) {
		const struct nvl_node *node = answered_as(member);

		if (node && nvl_node_cluster_uuid(node)[0] &&
		    !strcmp(nvl_node_chassis(node), home->chassis_serial))
			return nvl_node_cluster_uuid(node);
	}
	return "";
}

static bool cluster_holds_chassis(const struct nvl_rack *rack, const char *cluster,
				  const char *chassis)
{
	array_for_each(member, rack->members, rack->nr_members) {
		const struct nvl_node *node = answered_as(member);

		if (node && !strcmp(nvl_node_chassis(node), chassis) &&
		    !strcmp(nvl_node_cluster_uuid(node), cluster))
			return true;
	}
	return false;
}

/* Why @node is not of this host's domain, or NULL. */
static const char *why_foreign(const struct nvl_rack *rack, const char *cluster,
			       const struct nvl_node *node)
{
	const char *theirs = nvl_node_cluster_uuid(node), *chassis = nvl_node_chassis(node);
	const char *home_chassis = rack->home.chassis_serial;

	if (cluster[0] && theirs[0])
		return strcmp(cluster, theirs) ? "it has another cluster UUID" : NULL;
	if (!cluster[0] && !home_chassis[0])
		return NULL;
	if (stands_alone(node))
		return "it is a domain of its own";
	if (!chassis[0] || !home_chassis[0] || !strcmp(chassis, home_chassis) ||
	    (cluster[0] && cluster_holds_chassis(rack, cluster, chassis)))
		return NULL;
	return "it is in another rack";
}

static void confirm(struct nvl_rack *rack)
{
	const char *cluster = home_cluster(rack);

	array_for_each(member, rack->members, rack->nr_members) {
		const struct nvl_node *node = answered_as(member);

		if (!member->remote)
			continue;
		member->left_out = NULL;
		/* With no rack to find, our own list can only mean "show me these too". */
		if (rack->home.standalone && !member->candidate.origins[NVL_ORIGIN_CONFIG].listed)
			member->left_out = "this host is a domain of its own";
		else if (node && !rack->home.standalone)
			member->left_out = why_foreign(rack, cluster, node);
		member->membership = member->left_out ? NVL_MEMBERSHIP_FOREIGN :
							NVL_MEMBERSHIP_SHOWN;
		member->remote->background = member->left_out;
	}
}

static int compare_nodes(const void *a, const void *b)
{
	const struct nvl_node *x = a, *y = b;

	return strverscmp(x->name, y->name) ?: strcmp(x->address, y->address);
}

/* Sorted, so that the order of a list does not decide which of two hosts of one name is "name#2". */
static void merge_answers(const struct nvl_rack *rack, struct nvl_snapshot *snap)
{
	struct nvl_snapshot borrowed = {};
	bool all_replayed = true;
	s64 time_ms = NVL_UNKNOWN;

	array_for_each(member, rack->members, rack->nr_members) {
		struct nvl_snapshot *answer = member->remote ? member->remote->snap : NULL;

		if (!answer || member->membership != NVL_MEMBERSHIP_SHOWN)
			continue;
		snap->replayed = snap->replayed || answer->replayed;
		snap->pending = snap->pending || answer->pending;
		all_replayed = all_replayed && answer->replayed;
		time_ms = max(time_ms, answer->time_ms);
		nvl_for_each_node(node, answer)
			*array_add(borrowed.nodes, borrowed.nr_nodes) = *node;
		if (member->remote->state == NVL_NODE_LIVE)
			nvl_problems_add_copies(snap, answer);
	}
	/* Findings in a recording are dated by its own clock. */
	if (all_replayed && time_ms != NVL_UNKNOWN)
		snap->time_ms = time_ms;
	array_sort(borrowed.nodes, borrowed.nr_nodes, compare_nodes);
	nvl_snapshot_merge(snap, &borrowed);
	free(borrowed.nodes);
}

static bool is_own_address(const struct ifaddrs *interfaces, const char *host)
{
	char text[INET6_ADDRSTRLEN];

	for (const struct ifaddrs *entry = interfaces; entry; entry = entry->ifa_next) {
		const struct sockaddr *address = entry->ifa_addr;
		const void *number;

		if (address && address->sa_family == AF_INET)
			number = &((const struct sockaddr_in *)address)->sin_addr;
		else if (address && address->sa_family == AF_INET6)
			number = &((const struct sockaddr_in6 *)address)->sin6_addr;
		else
			continue;
		if (inet_ntop(address->sa_family, number, text, sizeof(text)) &&
		    !strcmp(text, host))
			return true;
	}
	return false;
}

/* Why a discovered host that never answered is not shown as down, or NULL. */
static const char *why_surplus(const struct nvl_rack *rack, const struct nvl_candidate *candidate,
			       const struct nvl_snapshot *snap, const struct ifaddrs *interfaces)
{
	const struct nvl_home *home = &rack->home;
	size_t hosts = snap->nr_nodes + 1;

	if (home->known && !candidate->address.port &&
	    (nvl_same_host_name(candidate->name, home->name) ||
	     is_own_address(interfaces, candidate->address.host)))
		return "it is this host";
	nvl_for_each_node(node, snap) {
		if (nvl_same_host_name(candidate->name, node->name))
			return "it is listed under another address";
		hosts -= is_home(rack, node);
	}
	if (home->hosts > 1 && hosts >= home->hosts)
		return "the rack has no place left for it";
	return NULL;
}

/*
 * A list often names every place of a rack, installed or not. Nobody knows which silent names are
 * the empty places, so they are left out only when all the declared trays have answered.
 */
static bool has_declared_trays(const struct nvl_rack *rack, const struct nvl_snapshot *snap)
{
	s64 declared = 0, answered = 0;
	bool has_home = false;

	nvl_for_each_node(node, snap) {
		declared = max(declared, node->rack_trays);
		answered += nvl_node_is_host(node);
		has_home |= is_home(rack, node);
	}
	declared = declared ?: rack->declared.trays;
	answered += !has_home && rack->home.hosts > 1;
	return declared > 0 && answered >= declared && !rack->home.standalone;
}

static void add_unreachable(struct nvl_rack *rack, struct nvl_snapshot *snap)
{
	bool complete = has_declared_trays(rack, snap);
	struct ifaddrs *interfaces = NULL;

	array_for_each(member, rack->members, rack->nr_members) {
		struct nvl_node *node;

		if (member->membership != NVL_MEMBERSHIP_SHOWN || member->remote->snap)
			continue;
		if (rack->discovered) {
			if (!interfaces && getifaddrs(&interfaces))
				interfaces = NULL;
			member->left_out = why_surplus(rack, &member->candidate, snap, interfaces);
			if (!member->left_out && complete)
				member->left_out = "all the declared trays have answered";
		}
		if (member->left_out) {
			member->membership = NVL_MEMBERSHIP_SURPLUS;
			continue;
		}
		node = nvl_node_add(snap, nvl_node_find(snap, member->candidate.name) ?
						  nvl_address_text(&member->remote->address).text :
						  member->candidate.name);
		nvl_text_set(node->address, nvl_address_text(&member->remote->address).text);
		nvl_node_silence(node, NVL_NODE_DOWN, member->remote->reason);
	}
	if (interfaces)
		freeifaddrs(interfaces);
}

void nvl_rack_gather(struct nvl_rack *rack, struct nvl_snapshot *snap)
{
	if (rack->discovered) {
		/* Where no local source says who this host is, its own daemon may. */
		array_for_each(member, rack->members, rack->nr_members)
			if (answered_as(member) && is_home(rack, answered_as(member)))
				nvl_rack_locate(rack, answered_as(member));
		confirm(rack);
	}
	merge_answers(rack, snap);
	add_unreachable(rack, snap);
	array_for_each(member, rack->members, rack->nr_members)
		if (member->remote)
			snap->whole_domains = true;
}
