/* SPDX-License-Identifier: GPL-2.0 */
/* All that a snapshot says of a tray, a GPU or a link, a fact on each line. */
#ifndef NVL_FORMAT_PART_FACTS_H
#define NVL_FORMAT_PART_FACTS_H

#include <stdio.h>

#include "model/snapshot.h"

/* Its position and driver, and each GPU's serial number and firmware. Unknown ones say so. */
void nvl_facts_print_tray(FILE *out, const struct nvl_node *node);
/* Its state, far end, traffic, BER and every counter. */
void nvl_facts_print_link(FILE *out, const struct nvl_node *node, const struct nvl_device *dev,
			  const struct nvl_port *port);

#endif
