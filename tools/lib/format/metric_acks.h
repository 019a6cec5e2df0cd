/* SPDX-License-Identifier: GPL-2.0 */
/* A daemon's acknowledgements, in a form that the alerting rules can match by labels alone. */
#ifndef NVL_FORMAT_METRIC_ACKS_H
#define NVL_FORMAT_METRIC_ACKS_H

#include "format/metric_page.h"
#include "model/snapshot.h"

void nvl_write_ack_metrics(struct nvl_exposition *page, const struct nvl_node *holder,
			   const char *domain);

#endif
