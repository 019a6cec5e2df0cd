/* SPDX-License-Identifier: GPL-2.0 */
/* Private to the search for causes: symptoms by device and by host, and how a cause claims them. */
#ifndef NVL_HEALTH_GROUP_H
#define NVL_HEALTH_GROUP_H

#include "health/symptom.h"

/* Sets of families. */
#define ONLY(family) (1U << FAMILY_##family)
#define ANY_FAULT (~(ONLY(CLEARED) | ONLY(BLIND)))

/* The symptoms of one device, gravest first. Those of a host as a whole form one too. */
struct unit {
	struct symptom *symptoms;
	size_t count;
};

struct host {
	struct unit *units;
	size_t count;
	const struct nvl_node *node; /* NULL for a saved log */
	size_t gpus; /* with or without symptoms; 0 for a saved log */
};

struct groups {
	struct exam *exam;
	struct unit *units;
	size_t nr_units;
	struct host *hosts;
	size_t nr_hosts;
	size_t live_gpus; /* in the domain, with or without symptoms; 0 for saved logs */
	size_t live_hosts;
};

#define for_each_host(host, groups) array_for_each(host, (groups)->hosts, (groups)->nr_hosts)
#define for_each_unit(unit, groups) array_for_each(unit, (groups)->units, (groups)->nr_units)
#define for_each_host_unit(unit, host) array_for_each(unit, (host)->units, (host)->count)
#define for_each_unit_symptom(symptom, unit) \
	array_for_each(symptom, (unit)->symptoms, (unit)->count)

static inline bool unclaimed(const struct symptom *symptom, unsigned int families)
{
	return !symptom->cause && families >> symptom->family & 1;
}

void nvl_groups_build(struct groups *groups, struct exam *exam);
void nvl_groups_free(struct groups *groups);

/* The gravest unclaimed symptom of these families, or NULL. */
struct symptom *nvl_unit_open(const struct unit *unit, unsigned int families);
/* How many of its NVLinks have one. */
unsigned int nvl_unit_open_links(const struct unit *unit, unsigned int families);

struct cause *nvl_cause_add(struct exam *exam, enum nvl_scope scope, struct symptom *lead);
void nvl_cause_claim(struct cause *cause, struct symptom *symptom);
void nvl_cause_claim_unit(struct cause *cause, const struct unit *unit, unsigned int families);

/* Whether the domain is one host by design, so that its switches are that host's own. */
bool nvl_exam_single_host(const struct exam *exam);

/* The steps of nvl_find_causes() that look at switches, and at effects of faults elsewhere. */
void nvl_blame_switches(struct groups *groups);
void nvl_blame_echoes(struct groups *groups);

#endif
