/* SPDX-License-Identifier: GPL-2.0 */
/* The links of one domain. A host's series are fetched again only after a new scrape. */
#ifndef NVL_SOURCE_PROMETHEUS_RACK_H
#define NVL_SOURCE_PROMETHEUS_RACK_H

#include "model/snapshot.h"
#include "source/prometheus/api.h"

struct prom_host;

/* Zeroed means empty. */
struct prom_rack {
	struct prom_host *hosts;
	size_t nr_hosts;
};

/* Add the domain's hosts to @snap. */
int prom_rack_read(struct prom_rack *rack, struct prom_api *api, const char *domain,
		   struct nvl_snapshot *snap, struct nvl_error *err);
bool prom_rack_has_node(const struct prom_rack *rack, const char *name);
void prom_rack_clear(struct prom_rack *rack);

#endif
