/* SPDX-License-Identifier: GPL-2.0 */
/* Hosts grouped into NVLink domains and placed in their racks, with totals. */
#ifndef NVL_MODEL_DOMAIN_H
#define NVL_MODEL_DOMAIN_H

#include "model/declared.h"
#include "model/node.h"
#include "model/system.h"

/* A tray position in a rack that no host of the snapshot is known to occupy. */
struct nvl_missing_tray {
	const char *chassis_serial; /* "" for a rack of which nothing was seen */
	s64 tray;
};

/* Points into the snapshot that it was made from. */
struct nvl_domain {
	const char *id; /* the cluster UUID, or the name of a host that has none */
	const char *cluster_uuid; /* "" if none */
	char name[NVL_TEXT_SIZE]; /* its [rack] name, or "" */
	char label[NVL_TEXT_SIZE]; /* see nvl_domain_label() */
	s64 declared_trays; /* its [rack] trays, or NVL_UNKNOWN */
	const struct nvl_system *system; /* or NULL */
	/* By chassis serial, slot and name. Hosts that never answered come last. */
	const struct nvl_node **nodes;
	size_t nr_nodes;
	/* Empty unless the snapshot has whole_domains. Some may be hosts that never answered. */
	struct nvl_missing_tray *missing_trays;
	size_t nr_missing_trays;
	size_t nr_empty; /* the length of that list, even if [rack] trays accounts for all of it */
	s64 nr_vacant; /* how many missing trays are meant to be so; nobody knows which */
	s64 nodes_missing; /* missing trays beyond those, and beyond the number of such hosts */
	struct nvl_totals totals;
	const struct nvl_summary *summary; /* if the source gave only sums; then it has no nodes */
	const struct nvl_domain *whole; /* after nvl_domains_relate(); or NULL */
};

struct nvl_domains {
	struct nvl_domain *list; /* largest first, then by id */
	size_t count;
	struct nvl_totals totals; /* of them all */
};

#define nvl_for_each_domain(domain, domains) \
	array_for_each(domain, (domains)->list, (domains)->count)

/*
 * Hosts that report the same non-zero cluster UUID share a domain. A host without one joins the
 * domain of its chassis, if exactly one domain has that chassis. Trays known only from BMCs or
 * switches are grouped by chassis. A node with no known GPU (it never answered, or it is a BMC)
 * joins the only domain, if there is just one. Trays from saved output that lacks a cluster UUID
 * form one domain. Any other host is a domain of its own.
 */
void nvl_domains_build(struct nvl_domains *domains, const struct nvl_snapshot *snap);
/* A few GPUs do not show which system they are in, or where. @whole must outlive @narrowed. */
void nvl_domains_relate(struct nvl_domains *narrowed, const struct nvl_domains *whole);
void nvl_domains_free(struct nvl_domains *domains);
bool nvl_domain_has_tray(const struct nvl_domain *domain, const char *chassis, s64 tray);

/* Whether it is, or is part of, a domain of several hosts. Only those take a name and a size. */
bool nvl_domain_is_rack(const struct nvl_domain *domain);
/* What its hosts declare. Clear @declared afterwards. */
void nvl_domain_declared(const struct nvl_domain *domain, struct nvl_declared *declared);

/* What to call it in text: its name, or else its id. Racks of one name get "name (46b7a1c2)". */
static inline const char *nvl_domain_label(const struct nvl_domain *domain)
{
	return domain->label[0] ? domain->label : domain->id;
}

void nvl_totals_init(struct nvl_totals *totals);
void nvl_totals_add_device(struct nvl_totals *totals, const struct nvl_device *dev);
void nvl_totals_add_node(struct nvl_totals *totals, const struct nvl_node *node);
void nvl_totals_add(struct nvl_totals *totals, const struct nvl_totals *part);
/* Whether saved output describes the GPU, and does not say which of its links are up. */
bool nvl_device_lacks_link_states(const struct nvl_node *node, const struct nvl_device *dev);
/* Whether, for that reason, no link is known to be up or down. */
bool nvl_totals_links_unknown(const struct nvl_totals *totals);
/* A copy for output, in which the link counts are NVL_UNKNOWN, not 0, in that case. */
struct nvl_totals nvl_totals_for_output(const struct nvl_totals *totals);
/* The busier direction as a share of capacity, from 0 to 1, or NaN. */
double nvl_totals_load(const struct nvl_totals *totals);

/* Rates summed over the device's ports of one kind; NaN where no port has one. */
void nvl_device_rates(const struct nvl_device *dev, enum nvl_port_kind kind, double *tx,
		      double *rx);

/* Wired, and known not to carry traffic: down, training or disabled. */
static inline bool nvl_port_failed(const struct nvl_port *port)
{
	return port->state == NVL_PORT_STATE_DOWN || port->state == NVL_PORT_STATE_TRAINING ||
	       port->state == NVL_PORT_STATE_DISABLED;
}

#endif
