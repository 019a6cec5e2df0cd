/* SPDX-License-Identifier: GPL-2.0 */
/* What "nvlctl export" hands to each of its formats. */
#ifndef NVLCTL_EXPORT_EXPORT_H
#define NVLCTL_EXPORT_EXPORT_H

#include <string.h>

#include "model/part.h"
#include "model/selection.h"
#include "profile.h"

struct exporter {
	const struct export_format *format;
	FILE *out;
	bool by_link;
	struct nvl_part part;
	struct nvl_selection selection;
	bool any_items;
	s64 from_ms;
	s64 to_ms;
	struct profile profile; /* to merge into; its path is NULL if there is none */
	struct trace *trace;
};

/* One device in one sample. */
struct export_item {
	s64 time_ms;
	const struct nvl_snapshot *snap;
	const struct nvl_node *node;
	const struct nvl_device *dev; /* NULL for a host that lists none */
};

/* Items come one recording after another, and by time within each. */
struct export_format {
	bool earliest_first; /* the recordings; otherwise they come as they were named */
	int (*begin)(struct exporter *exporter, struct nvl_error *err);
	void (*add)(struct exporter *exporter, const struct export_item *item);
	int (*end)(struct exporter *exporter, struct nvl_error *err); /* may be NULL */
};

extern const struct export_format export_csv, export_trace;

static inline bool export_is_simulated(const struct nvl_node *node, const struct nvl_device *dev)
{
	return node->simulated || (dev && dev->source == NVL_DATA_SOURCE_SIMULATED);
}

static inline bool export_wants_port(const struct exporter *exporter, const struct nvl_port *port)
{
	return !exporter->part.port[0] || !strcmp(exporter->part.port, nvl_port_name(port).text);
}

#endif
