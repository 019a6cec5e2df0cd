/* SPDX-License-Identifier: GPL-2.0 */
/* From a host's RDMA devices to its scale-out ports, of which no two count the same traffic. */
#ifndef NVL_ADAPTERS_INVENTORY_H
#define NVL_ADAPTERS_INVENTORY_H

#include "adapters/port.h"
#include "adapters/vpd.h"

struct nvl_inventory {
	char *root; /* where the host's file system is mounted, or "" */
	char *chosen; /* the devices that the configuration names, or NULL to decide here */
	struct nvl_vpd_table vpd;
	struct nvl_rdma_port *ports;
	size_t nr_ports;
	char problem[NVL_TEXT_SIZE]; /* or "" */
};

/* A number that changes when an RDMA device comes or goes. 0 if there is none. */
u64 nvl_inventory_fingerprint(const struct nvl_inventory *inventory);
/* Make the list of ports again. A port whose devices are the same keeps its readings. */
void nvl_inventory_scan(struct nvl_inventory *inventory);
void nvl_inventory_free(struct nvl_inventory *inventory);

#endif
