/* SPDX-License-Identifier: GPL-2.0 */
/* The systems that we know. One row describes each; model/wiring.h follows their links. */
#ifndef NVL_MODEL_SYSTEM_H
#define NVL_MODEL_SYSTEM_H

#include "model/snapshot.h"

#define NVL_SYSTEM_MAX_GPUS 8 /* of one host */
#define NVL_SYSTEM_MAX_BOARD_SWITCHES 6

enum nvl_wiring {
	/* These two come in any number, so their rows are examples and are never identified. */
	NVL_WIRING_NONE,
	NVL_WIRING_BRIDGED, /* PCIe cards in pairs */
	NVL_WIRING_MESH, /* each GPU straight to every other */
	NVL_WIRING_BOARD, /* switches on the host's board; a link's number does not say which */
	NVL_WIRING_RACK, /* switch trays; link n is taken to reach switch n of its rack */
};

struct nvl_system {
	const char *name; /* "gb200-nvl72" */
	const char *title; /* "GB200 NVL72" */
	const char *gpu_model; /* "NVIDIA GB200" */
	const char *gpu_family; /* "GB200": a word in the model of every GPU that fits */
	bool known_by_links; /* its GPUs may have a generic name; their links then identify it */
	const char *cpu_name; /* "Grace", where the GPUs are attached by C2C */
	unsigned int racks; /* 1 for a single host */
	unsigned int hosts; /* in all racks */
	unsigned int gpus_per_host;
	unsigned int cpus_per_host; /* those with C2C */
	unsigned int generation; /* of NVLink */
	unsigned int links_per_gpu;
	unsigned int unused_links_per_gpu; /* on the chip, but not wired */
	unsigned int c2c_links_per_gpu; /* 1 stands for all, if the number is not known */
	unsigned int switches; /* chips, in all racks */
	double link_bytes_per_sec; /* payload, one direction */
	double line_bytes_per_sec;
	double c2c_link_bytes_per_sec;

	enum nvl_wiring wiring;
	u8 links_per_switch[NVL_SYSTEM_MAX_BOARD_SWITCHES]; /* on a board, from each GPU */
	bool switches_on_pci;
	unsigned int switches_per_tray;
	unsigned int trays_below_switches; /* compute trays, in each rack */

	/* Typical values, for the simulator only, since real machines vary. */
	const char *driver_version; /* NULL for the simulator's usual one */
	bool cpu_counters; /* the module can count C2C traffic on its CPUs */
	unsigned int gpu_memory_mib;
	unsigned int gpu_watts;
	unsigned int gpu_mhz; /* the highest SM clock */
	u16 gpu_pci[NVL_SYSTEM_MAX_GPUS]; /* domain << 8 | bus */
	u8 module_ids[NVL_SYSTEM_MAX_GPUS]; /* in PCI order */
};

extern const struct nvl_system nvl_systems[];
extern const size_t nvl_nr_systems;

/* By name, in any case; or NULL. */
const struct nvl_system *nvl_system_find(const char *name);

/*
 * The system that these hosts of one domain belong to, or NULL. Once a system is identified, its
 * absent parts are reported as missing. So PCIe cards, GPUs without NVLink and a guest with half a
 * board or less get NULL.
 */
const struct nvl_system *nvl_system_identify(const struct nvl_node *const *nodes, size_t nr_nodes);

/* "Grace" or "Vera": the CPU that @gpu is attached to. @system may be NULL. "CPU" if not known. */
const char *nvl_system_cpu_name(const struct nvl_system *system, const struct nvl_device *gpu);

/* The slot that compute tray @tray of a rack is expected in, or NVL_UNKNOWN. */
s64 nvl_system_slot(const struct nvl_system *system, s64 tray);

#endif
