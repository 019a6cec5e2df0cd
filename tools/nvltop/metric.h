/* SPDX-License-Identifier: GPL-2.0 */
/* A link as one cell: a sign if it is not simply up, otherwise the metric of the user's choice. */
#ifndef NVLTOP_METRIC_H
#define NVLTOP_METRIC_H

#include "load.h"

enum metric {
	METRIC_TX,
	METRIC_RX,
	METRIC_ERRORS,
	METRIC_BER,
	METRIC_DIFFERENCE,
	NR_METRICS
};

struct metric_info {
	const char *name;
	const char *legend;
};

extern const struct metric_info metrics[NR_METRICS];

/* What cells are drawn from. */
struct gauge {
	const struct scene *scene;
	enum metric metric;
};

struct look gauge_cell(const struct gauge *gauge, struct part link);
/* The value behind the cell, for the metrics that are not a rate: "BER 2e-12". Otherwise "". */
struct nvl_short_text gauge_text(const struct gauge *gauge, struct part link);

/*
 * Which of the device's @count NVLinks from the @first stands for them all in one cell: the most severe
 * fault, or else the worst value of the metric. They are numbered as by nth_nvlink(). If the device
 * has none of them, the result has no port.
 */
struct part gauge_worst(const struct gauge *gauge, struct part device, int first, int count);

/* Up to three rows. */
void draw_metric_legend(struct area *area, enum metric metric);
/* A cell @width wide. A sign fills it; a level leaves a gap to the next. */
void draw_cell(struct area cell, struct look look);
/* The device's NVLinks, spread over the rows of @area; or, if it has nothing to show, the reason. */
void draw_cells(struct area area, const struct gauge *gauge, struct part device, int cell_width,
		int links_per_cell);

int count_links(const struct nvl_device *dev); /* to the fabric */
/* The @nth NVLink in the device's list, or NULL. */
const struct nvl_port *nth_nvlink(const struct nvl_device *dev, int nth);

#endif
