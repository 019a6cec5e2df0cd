/* SPDX-License-Identifier: GPL-2.0 */
/* The values of a host that are compared with nvidia-smi's, and how closely each must agree. */
#ifndef NVLCTL_SELFTEST_VALUES_H
#define NVLCTL_SELFTEST_VALUES_H

#include "../capture/disguise.h"
#include "model/snapshot.h"

/*
 * A state or a name must equal one that we read. A number must lie between the lowest and the
 * highest that we read, widened at each end by @margin plus @share of that end.
 */
struct rule {
	const char *name; /* the key in a snapshot's JSON: "fabric.clique_id" */
	double margin;
	double share;
	enum identifier identifier;
};

const struct rule *rule_of(const char *name);

/* Called with the place of a known value ("gpu0 nvlink3"), its name, and a reference to drop. */
typedef void value_visitor(void *arg, const char *place, const char *name,
			   struct json_object *value);

void visit_host_values(const struct nvl_node *node, value_visitor *visit, void *arg);
/* The GPU goes by @name in the places. With @all_links, no ports means that it has no links. */
void visit_gpu_values(const struct nvl_device *gpu, const char *name, bool all_links,
		      value_visitor *visit, void *arg);

#endif
