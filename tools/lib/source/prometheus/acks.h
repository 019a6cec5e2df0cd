/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Acknowledgements and repairs in the fleet's list. A daemon applies only the records that it
 * stores, so those of a rack's other trays are applied here, to the findings that it exports.
 */
#ifndef NVL_SOURCE_PROMETHEUS_ACKS_H
#define NVL_SOURCE_PROMETHEUS_ACKS_H

#include "source/prometheus/outline.h"
#include "source/prometheus/tally.h"

/* Take what the records cover out of @tally's verdict, and count its excused hosts. */
void prom_acks_apply(const struct prom_outline *outline, const struct nvl_thresholds *limits,
		     struct tally *tally);

#endif
