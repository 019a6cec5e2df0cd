/* SPDX-License-Identifier: GPL-2.0 */
/* How far a GPU's NVLink traffic is from that of its peers, and a link's from its GPU's others. */
#ifndef NVLTOP_DIFFERENCE_H
#define NVLTOP_DIFFERENCE_H

#include "scene.h"

/* Shares of a median: -0.4 is 40% below it. NaN where there is nothing to compare. */
struct difference {
	double link; /* from the median of its GPU's links */
	double gpu;
	bool by_job; /* its peers are its job's GPUs; else those of its partition that have no job */
};

/* The medians are worked out when first asked for, and kept until difference_forget(). */
struct difference link_difference(const struct scene *scene, struct part link);
/* Before the scene takes another snapshot. */
void difference_forget(void);

#endif
