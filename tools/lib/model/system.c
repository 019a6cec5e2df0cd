// SPDX-License-Identifier: GPL-2.0
#include "model/system.h"

#include <string.h>
#include <strings.h>

#include "model/node.h"

/* clang-format off */
#define NVLINK3 .generation = 3, .link_bytes_per_sec = 25e9, .line_bytes_per_sec = 25e9
#define NVLINK4 .generation = 4, .link_bytes_per_sec = 25e9, .line_bytes_per_sec = 26.562e9
#define NVLINK5 .generation = 5, .link_bytes_per_sec = 50e9, .line_bytes_per_sec = 53.125e9
#define NVLINK6 .generation = 6, .link_bytes_per_sec = 41e9, .line_bytes_per_sec = 41e9
#define GRACE(cpus, links) \
	.cpu_name = "Grace", .cpus_per_host = (cpus), .cpu_counters = true, \
	.c2c_links_per_gpu = (links), .c2c_link_bytes_per_sec = 44.712e9
/* NVIDIA gives 1.8 TB/s for a Vera: two GPUs, both directions. It gives no number of links. */
#define VERA(cpus) \
	.cpu_name = "Vera", .cpus_per_host = (cpus), \
	.c2c_links_per_gpu = 1, .c2c_link_bytes_per_sec = 450e9
#define HOST(gpus) .racks = 1, .hosts = 1, .gpus_per_host = (gpus)
#define TRAYS(bus) \
	NVLINK5, GRACE(2, 5), .wiring = NVL_WIRING_RACK, .hosts = 18, .gpus_per_host = 4, \
	.links_per_gpu = 18, .switches_per_tray = 2, .module_ids = { 2, 1, 4, 3 }, \
	.gpu_pci = { 0x0800 | (bus), 0x0900 | (bus), 0x1800 | (bus), 0x1900 | (bus) }
#define BOARD \
	HOST(8), .wiring = NVL_WIRING_BOARD, \
	.gpu_pci = { 0x1b, 0x43, 0x52, 0x61, 0x9d, 0xb3, 0xd1, 0xdf }

/* Where two rows fit a domain equally well, the first is taken. */
const struct nvl_system nvl_systems[] = {
	{ "gb200-nvl72", "GB200 NVL72", "NVIDIA GB200", "GB200", TRAYS(0x01),
	  .racks = 1, .switches = 18, .trays_below_switches = 8,
	  .gpu_mhz = 2062, .gpu_memory_mib = 189471, .gpu_watts = 1200 },
	{ "gb300-nvl72", "GB300 NVL72", "NVIDIA GB300", "GB300", TRAYS(0x06),
	  .racks = 1, .switches = 18, .trays_below_switches = 8,
	  .gpu_mhz = 2070, .gpu_memory_mib = 284208, .gpu_watts = 1400 },
	{ "gb200-nvl36x2", "GB200 NVL36x2", "NVIDIA GB200", "GB200", TRAYS(0x01),
	  .racks = 2, .switches = 36, .trays_below_switches = 4,
	  .gpu_mhz = 2062, .gpu_memory_mib = 189471, .gpu_watts = 1200 },
	/* The switch trays are inferred, and so are the slots above them. */
	{ "vr-nvl72", "Rubin NVL72", "NVIDIA Graphics Device", "Rubin", .known_by_links = true,
	  NVLINK6, VERA(2), .wiring = NVL_WIRING_RACK, .racks = 1, .hosts = 18, .gpus_per_host = 4,
	  .links_per_gpu = 36, .switches = 36, .switches_per_tray = 4, .trays_below_switches = 8,
	  .driver_version = "615.71.09", .gpu_mhz = 2100,
	  .gpu_memory_mib = 286524, .gpu_watts = 2300,
	  .module_ids = { 1, 2, 3, 4 }, .gpu_pci = { 0x0281, 0x02c1, 0x0a81, 0x0ae1 } },
	{ "dgx-b200", "DGX/HGX B200", "NVIDIA B200", "B200", BOARD, NVLINK5,
	  .links_per_gpu = 18, .switches = 2, .links_per_switch = { 9, 9 }, .gpu_mhz = 1965,
	  .gpu_memory_mib = 183359, .gpu_watts = 1000, .module_ids = { 6, 8, 7, 5, 2, 4, 3, 1 } },
	{ "dgx-h100", "DGX/HGX H100", "NVIDIA H100 80GB HBM3", "H100", BOARD, NVLINK4,
	  .links_per_gpu = 18, .switches = 4, .links_per_switch = { 4, 5, 5, 4 },
	  .switches_on_pci = true, .gpu_mhz = 1980,
	  .gpu_memory_mib = 81559, .gpu_watts = 700, .module_ids = { 7, 5, 6, 8, 1, 3, 4, 2 } },
	{ "dgx-h200", "DGX/HGX H200", "NVIDIA H200", "H200", BOARD, NVLINK4,
	  .links_per_gpu = 18, .switches = 4, .links_per_switch = { 4, 5, 5, 4 },
	  .switches_on_pci = true, .gpu_mhz = 1980,
	  .gpu_memory_mib = 143771, .gpu_watts = 700, .module_ids = { 7, 5, 6, 8, 1, 3, 4, 2 } },
	{ "dgx-a100", "DGX/HGX A100", "NVIDIA A100-SXM4-80GB", "A100", BOARD, NVLINK3,
	  .links_per_gpu = 12, .switches = 6, .links_per_switch = { 2, 2, 2, 2, 2, 2 },
	  .switches_on_pci = true, .gpu_mhz = 1410,
	  .gpu_memory_mib = 81920, .gpu_watts = 400, .module_ids = { 3, 4, 1, 2, 7, 8, 5, 6 } },
	{ "gh200-quad", "Quad GH200", "NVIDIA GH200 120GB", "GH200", HOST(4), NVLINK4, GRACE(4, 10),
	  .wiring = NVL_WIRING_MESH, .links_per_gpu = 18,
	  .gpu_memory_mib = 97871, .gpu_watts = 700, .module_ids = { 1, 2, 3, 4 },
	  .gpu_mhz = 1980, .gpu_pci = { 0x0901, 0x1901, 0x2901, 0x3901 } },
	{ "pcie-bridged", "H100 PCIe pairs", "NVIDIA H100 PCIe", "H100", HOST(4), NVLINK4,
	  .wiring = NVL_WIRING_BRIDGED, .links_per_gpu = 12, .unused_links_per_gpu = 6,
	  .gpu_mhz = 1755,
	  .gpu_memory_mib = 81559, .gpu_watts = 350, .gpu_pci = { 0x17, 0x2a, 0xbd, 0xca } },
	{ "no-nvlink", "L40S, no NVLink", "NVIDIA L40S", "L40S", HOST(2),
	  .wiring = NVL_WIRING_NONE,
	  .gpu_mhz = 2520, .gpu_memory_mib = 46068, .gpu_watts = 350, .gpu_pci = { 0x17, 0xca } },
};
/* clang-format on */

const size_t nvl_nr_systems = ARRAY_SIZE(nvl_systems);

const struct nvl_system *nvl_system_find(const char *name)
{
	return array_find(system, nvl_systems, nvl_nr_systems, !strcasecmp(system->name, name));
}

s64 nvl_system_slot(const struct nvl_system *system, s64 tray)
{
	if (system->wiring != NVL_WIRING_RACK || tray < 0 || tray >= system->hosts / system->racks)
		return NVL_UNKNOWN;
	if (tray < system->trays_below_switches)
		return tray + 1;
	return tray + 1 + system->switches / system->racks / system->switches_per_tray;
}

const char *nvl_system_cpu_name(const struct nvl_system *system, const struct nvl_device *gpu)
{
	if (system && system->cpu_name)
		return system->cpu_name;
	array_for_each(row, nvl_systems, nvl_nr_systems)
		if (row->cpu_name && nvl_text_has_word(gpu->model, row->gpu_family))
			return row->cpu_name;
	return "CPU";
}

/* What one host's devices show about its system. */
struct evidence {
	const char *model;
	unsigned int gpus;
	size_t links_per_gpu; /* the most that any GPU lists */
	s64 generation; /* the newest of any link, or 0 */
	bool switched;
	bool direct;
	bool unwired; /* it has NVLinks, and none is wired */
};

static struct evidence gather_evidence(const struct nvl_node *node)
{
	struct evidence seen = { .model = "" };
	size_t links = 0, unused = 0;

	nvl_for_each_device(dev, node) {
		size_t links_before = links;

		seen.switched |= dev->type == NVL_DEVICE_TYPE_SWITCH;
		if (dev->type != NVL_DEVICE_TYPE_GPU)
			continue;
		seen.gpus++;
		if (strlen(dev->model) > strlen(seen.model))
			seen.model = dev->model;
		nvl_for_each_port(port, dev) {
			if (!nvl_port_info(port)->fabric)
				continue;
			links++;
			unused += port->state == NVL_PORT_STATE_UNUSED;
			seen.switched |= port->peer.type == NVL_DEVICE_TYPE_SWITCH;
			seen.direct |= port->peer.type == NVL_DEVICE_TYPE_GPU;
			seen.generation = max(seen.generation, port->generation);
		}
		seen.links_per_gpu = max(seen.links_per_gpu, links - links_before);
	}
	seen.unwired = links && unused == links;
	return seen;
}

/* Every GPU is "NVIDIA Graphics Device" before its release, so that name is no evidence. */
static bool links_fit(const struct nvl_system *system, const struct evidence *seen)
{
	if (!system->known_by_links || seen->links_per_gpu > system->links_per_gpu)
		return false;
	return seen->generation ? seen->generation == system->generation :
				  seen->links_per_gpu == system->links_per_gpu;
}

static bool host_fits(const struct nvl_system *system, const struct nvl_node *node,
		      const struct evidence *seen)
{
	bool by_links = links_fit(system, seen);

	/* Clouds rent out an eighth, a quarter or half of a board, but not seven eighths. */
	if (seen->gpus <= system->gpus_per_host / 2 || seen->gpus > system->gpus_per_host)
		return false;
	if (!by_links && !nvl_text_has_word(seen->model, system->gpu_family))
		return false;
	if (nvl_text_has_word(seen->model, "PCIe") || nvl_text_has_word(seen->model, "NVL") ||
	    seen->unwired)
		return false;

	switch (system->wiring) {
	case NVL_WIRING_MESH:
		return !seen->switched;
	case NVL_WIRING_BOARD:
		/* A PCI id alone does not distinguish an A100 module from an A100 card. */
		return !seen->direct && (seen->switched || strstr(seen->model, "SXM") ||
					 !strcmp(seen->model, system->gpu_model));
	case NVL_WIRING_RACK:
		/* Saved link speeds name no far end, but only the rack is known to have them. */
		return !seen->direct && (seen->switched || *nvl_node_cluster_uuid(node) ||
					 nvl_node_position(node) || (by_links && seen->generation));
	default:
		return false;
	}
}

/* Hosts that name a chassis other than the commonest one. */
static size_t hosts_in_other_racks(const struct nvl_node *const *nodes, size_t nr_nodes)
{
	const char **serials = NULL;
	size_t count = 0, largest = 0;

	array_for_each(node, nodes, nr_nodes)
		if (*nvl_node_chassis(*node))
			*array_add(serials, count) = nvl_node_chassis(*node);
	array_for_each(serial, serials, count) {
		size_t same = 0;

		array_for_each(other, serials, count)
			same += !strcmp(*serial, *other);
		largest = max(largest, same);
	}
	free(serials);
	return count - largest;
}

/* How badly the hosts' positions fit. The slot pattern is inferred, so a chassis counts double. */
static size_t mismatch(const struct nvl_system *system, const struct nvl_node *const *nodes,
		       size_t nr_nodes)
{
	size_t score = system->racks == 1 ? 2 * hosts_in_other_racks(nodes, nr_nodes) : 0;

	array_for_each(node, nodes, nr_nodes) {
		const struct nvl_device *gpu = nvl_node_position(*node);

		score += gpu && gpu->slot != nvl_system_slot(system, gpu->tray);
	}
	return score;
}

const struct nvl_system *nvl_system_identify(const struct nvl_node *const *nodes, size_t nr_nodes)
{
	array_for_each(node, nodes, nr_nodes) {
		const struct evidence seen = gather_evidence(*node);
		const struct nvl_system *best = NULL;

		array_for_each(system, nvl_systems, nvl_nr_systems) {
			if (!host_fits(system, *node, &seen))
				continue;
			if (!best ||
			    mismatch(system, nodes, nr_nodes) < mismatch(best, nodes, nr_nodes))
				best = system;
		}
		if (best)
			return best;
	}
	return NULL;
}
