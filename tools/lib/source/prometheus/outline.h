/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Just enough of a fleet to apply its acknowledgements and repairs: the records, the hosts that they
 * may name, and those hosts' findings. Prometheus sends none of it while no daemon has a record.
 */
#ifndef NVL_SOURCE_PROMETHEUS_OUTLINE_H
#define NVL_SOURCE_PROMETHEUS_OUTLINE_H

#include "base/map.h"
#include "health/ack_match.h"
#include "health/health.h"
#include "source/prometheus/api.h"

/* A finding, as its daemon exports it. */
struct prom_fault {
	char key[NVL_TEXT_SIZE];
	char rule[NVL_TEXT_SIZE];
	char suspect[NVL_TEXT_SIZE];
	enum nvl_verdict severity; /* pass until its series has come */
	enum nvl_scope scope;
	struct nvl_place at;
	bool acknowledged; /* by a record of that daemon */
	s64 quiet_ms; /* the age of its latest evidence; unknown while it shows */
};

struct prom_outline_host {
	char instance[NVL_TEXT_SIZE];
	char domain[NVL_TEXT_SIZE];
	size_t index; /* of its node, which has GPUs and records but no ports */
	s64 xid_age_ms; /* of its latest Xid */
	s64 links_down;
	struct prom_fault *faults;
	size_t nr_faults;
};

/* Zeroed means empty. */
struct prom_outline {
	struct nvl_snapshot *snap;
	struct prom_outline_host **hosts; /* in the order of the nodes */
	size_t nr_hosts;
	struct nvl_map by_instance;
	/* These two are set by prom_outline_finish(). */
	struct nvl_domains domains;
	struct nvl_ack_matches matches;
};

/* Add its parts to a query, for prom_add_part(). */
void prom_outline_ask(char **query);
/* False if the series is of no such part. */
bool prom_outline_add(struct prom_outline *outline, const struct prom_series *series);
/* A host that is not scraped, from its last info series. */
void prom_outline_add_silent(struct prom_outline *outline, const struct prom_series *series);
void prom_outline_finish(struct prom_outline *outline);
void prom_outline_clear(struct prom_outline *outline);

static inline const struct prom_outline_host *prom_outline_host(const struct prom_outline *outline,
								const struct nvl_node *node)
{
	return outline->hosts[node - outline->snap->nodes];
}

#endif
