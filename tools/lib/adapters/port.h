/* SPDX-License-Identifier: GPL-2.0 */
/* One physical port of an adapter, and reading it. Each read may be a slow firmware command. */
#ifndef NVL_ADAPTERS_PORT_H
#define NVL_ADAPTERS_PORT_H

#include "model/snapshot.h"

#define NVL_RDMA_MAX_COUNTERS 20

/* An RDMA device's view of the port. It counts the traffic of its own PCI function only. */
struct nvl_rdma_view {
	char *folder; /* /sys/class/infiniband/NAME/ports/N */
	u64 inode; /* of NAME, which changes if the device is removed and added again */
	u32 seen; /* bit n: counter n has had a value */
	u32 known; /* bit n: its last read gave values[n] */
	u64 values[NVL_RDMA_MAX_COUNTERS];
};

/* What is read together. Each has its own period. */
enum nvl_rdma_group {
	NVL_RDMA_STATE,
	NVL_RDMA_BYTES,
	NVL_RDMA_ERRORS, /* and packets */
};

#define NVL_NR_RDMA_GROUPS (NVL_RDMA_ERRORS + 1)

struct nvl_rdma_port {
	struct nvl_adapter adapter; /* its gpus are all PCI addresses */
	struct nvl_rdma_view *views; /* the physical function's comes first */
	size_t nr_views;
	char hidden[32]; /* a PCI function of this port whose counters cannot be seen, or "" */
	bool aggregated; /* it sends on other ports too, so sysfs gives too low a speed */

	s64 read_ms[NVL_NR_RDMA_GROUPS]; /* 0 if never */
	char *problems[NVL_NR_RDMA_GROUPS]; /* of the last read, or NULL */
	bool restarted; /* it needs a new epoch */
	s64 base_ns; /* the sample that the next rates are measured from; 0 if there is none */
	u64 base_tx_bytes, base_rx_bytes;
};

void nvl_rdma_port_read(struct nvl_rdma_port *port, enum nvl_rdma_group group);
void nvl_rdma_port_free(struct nvl_rdma_port *port);

#endif
