/* SPDX-License-Identifier: GPL-2.0 */
/* A daemon's acknowledgements, in a form that the alerting rules can match by labels alone. */
#ifndef NVL_FORMAT_METRIC_ACKS_H
#define NVL_FORMAT_METRIC_ACKS_H

#include "format/metric_page.h"
#include "model/ack.h"

/* The series of a record are named by its sequence. A replayed file may give one twice. */
bool nvl_ack_is_exported(const struct nvl_node *holder, const struct nvl_ack *ack);
void nvl_write_ack_metrics(struct nvl_exposition *page, const struct nvl_node *holder,
			   const char *domain);

#endif
