/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The GPUs and network functions on the PCI bus. The bus lists them all, also those that a cgroup
 * or a network namespace hides from this process.
 */
#ifndef NVL_ADAPTERS_BUS_H
#define NVL_ADAPTERS_BUS_H

#include "model/snapshot.h"

#define NVL_VENDOR_MELLANOX 0x15b3
#define NVL_CLASS_INFINIBAND 0x0207

enum nvl_function_kind {
	NVL_FUNCTION_GPU,
	NVL_FUNCTION_PHYSICAL, /* a network function; in a guest, also a virtual one */
	NVL_FUNCTION_VIRTUAL, /* a network function that shares the port of a physical one */
	NVL_FUNCTION_DATA_DIRECT, /* a ConnectX-8's second PCIe link, which leads to one GPU */
};

struct nvl_function {
	enum nvl_function_kind kind;
	char address[32];
	char *path; /* under /sys/devices, so it names every bridge above it */
	unsigned int vendor, device, class;
	s64 numa_node;
	s64 socket;
	struct nvl_function *physical; /* itself, unless it is virtual */
	bool has_rdma_device; /* that this process can see */

	/* Set by nvl_pair_adapters(), for physical functions. */
	bool scale_out;
	enum nvl_pairing pairing;
	char gpus[NVL_TEXT_SIZE]; /* PCI addresses, by spaces */
};

struct nvl_bus {
	struct nvl_function *functions;
	size_t nr_functions;
};

/* @root is where the host's file system is mounted, or "". This reads nothing from a device. */
void nvl_bus_scan(struct nvl_bus *bus, const char *root);
void nvl_bus_free(struct nvl_bus *bus);

/* The function that has @path, or that has it below itself; or NULL. */
struct nvl_function *nvl_bus_find(const struct nvl_bus *bus, const char *path);

bool nvl_function_is_efa(const struct nvl_function *function);
/* A physical function that has an RDMA device, or would have one if nothing hid it. */
bool nvl_function_is_adapter(const struct nvl_function *function);
bool nvl_functions_share_card(const struct nvl_function *a, const struct nvl_function *b);
/* How many PCI bridges lie above both. */
unsigned int nvl_shared_bridges(const struct nvl_function *a, const struct nvl_function *b);

#define nvl_for_each_function(function, bus) \
	array_for_each(function, (bus)->functions, (bus)->nr_functions)
#define nvl_bus_find_if(function, bus, condition) \
	array_find(function, (bus)->functions, (bus)->nr_functions, condition)

#endif
