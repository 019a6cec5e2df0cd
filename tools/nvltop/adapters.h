/* SPDX-License-Identifier: GPL-2.0 */
/* A host's network adapters, each under the cards of the GPUs that it serves. */
#ifndef NVLTOP_ADAPTERS_H
#define NVLTOP_ADAPTERS_H

#include "look.h"

#define BAND_MAX_CARDS 4

/* One row of a host's GPU cards. */
struct band {
	const struct nvl_node *node;
	const struct nvl_device *const *gpus;
	int count;
	int card_width;
};

/* Both return the rows that they take. With an empty @area, they only measure. */
int draw_band_adapters(struct area area, const struct band *band);
/* Those that belong under no band: they serve no GPU, or GPUs that are not side by side. */
int draw_other_adapters(struct area area, const struct band *bands, int nr_bands);

#endif
