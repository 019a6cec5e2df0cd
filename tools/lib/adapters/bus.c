// SPDX-License-Identifier: GPL-2.0
#include "adapters/bus.h"

#include <fnmatch.h>
#include <string.h>

#include "adapters/sysfs.h"
#include "uapi/nvlfabric_pci_ids.h"

#define BASE_CLASS_NETWORK 0x02
#define CLASS_DMA_CONTROLLER 0x0801
#define DEVICE_DATA_DIRECT 0x2100
#define VENDOR_AMAZON 0x1d0f
#define DEVICE_EFA 0xefa0 /* the last digit is its generation */

static bool identify(struct nvl_function *function, const char *folder)
{
	unsigned int base_class;

	function->class = (u16)(nvl_sysfs_number(folder, "class") >> 8);
	base_class = function->class >> 8;
	if (base_class != BASE_CLASS_NETWORK && base_class != NVLFABRIC_PCI_GPU_BASE_CLASS &&
	    function->class != CLASS_DMA_CONTROLLER)
		return false;

	function->vendor = nvl_sysfs_number(folder, "vendor");
	function->device = nvl_sysfs_number(folder, "device");
	function->numa_node = nvl_sysfs_number(folder, "numa_node");
	if (base_class == BASE_CLASS_NETWORK) {
		function->kind = NVL_FUNCTION_PHYSICAL;
		return true;
	}
	if (base_class == NVLFABRIC_PCI_GPU_BASE_CLASS) {
		function->kind = NVL_FUNCTION_GPU;
		return function->vendor == NVLFABRIC_PCI_VENDOR;
	}
	function->kind = NVL_FUNCTION_DATA_DIRECT;
	return function->vendor == NVL_VENDOR_MELLANOX && function->device == DEVICE_DATA_DIRECT;
}

static void find_physical(const struct nvl_bus *bus, struct nvl_function *function)
{
	char *path = nvl_sysfs_resolve(function->path, "physfn");

	function->physical = nvl_bus_find(bus, path) ?: function;
	if (function->physical != function && function->kind == NVL_FUNCTION_PHYSICAL)
		function->kind = NVL_FUNCTION_VIRTUAL;
	free(path);
}

/* -1 for a node with no CPU, such as a GPU's memory. */
static s64 package_of(const char *system, s64 node)
{
	s64 cpu = nvl_sysfs_number(system, nvl_textf("node/node%lld/cpulist", node).text);

	if (cpu < 0)
		return -1;
	return nvl_sysfs_number(system,
				nvl_textf("cpu/cpu%lld/topology/physical_package_id", cpu).text);
}

/* Arm's package ids are arbitrary numbers, so sockets are counted in the order of their nodes. */
static void find_sockets(struct nvl_bus *bus, const char *root)
{
	char *system = xasprintf("%s/sys/devices/system", root);
	struct nvl_listing nodes = nvl_sysfs_list(system, "node");
	size_t nr_packages = 0;
	s64 *packages = NULL;

	array_for_each(entry, nodes.entries, nodes.count) {
		s64 node, package, *known;

		if (strncmp((*entry)->d_name, "node", 4) != 0 ||
		    !nvl_parse_s64((*entry)->d_name + 4, &node))
			continue;
		package = package_of(system, node);
		if (package < 0)
			continue;
		known = array_find(other, packages, nr_packages, *other == package) ?:
				array_add(packages, nr_packages);
		*known = package;
		nvl_for_each_function(function, bus)
			if (function->numa_node == node)
				function->socket = known - packages;
	}
	free(packages);
	nvl_listing_free(&nodes);
	free(system);
}

static int compare_addresses(const void *left, const void *right)
{
	const struct nvl_function *a = left, *b = right;

	return strcmp(a->address, b->address);
}

void nvl_bus_scan(struct nvl_bus *bus, const char *root)
{
	char *pci = xasprintf("%s/sys/bus/pci", root);
	struct nvl_listing listing = nvl_sysfs_list(pci, "devices");

	*bus = (struct nvl_bus){};
	array_for_each(entry, listing.entries, listing.count) {
		char *folder = xasprintf("%s/devices/%s", pci, (*entry)->d_name);
		struct nvl_function function = { .socket = NVL_UNKNOWN };

		if (identify(&function, folder))
			function.path = realpath(folder, NULL);
		nvl_text_set(function.address, (*entry)->d_name);
		if (function.path)
			*array_add(bus->functions, bus->nr_functions) = function;
		free(folder);
	}
	nvl_listing_free(&listing);
	free(pci);

	array_sort(bus->functions, bus->nr_functions, compare_addresses);
	nvl_for_each_function(function, bus)
		find_physical(bus, function);
	find_sockets(bus, root);
}

void nvl_bus_free(struct nvl_bus *bus)
{
	nvl_for_each_function(function, bus)
		free(function->path);
	free(bus->functions);
}

struct nvl_function *nvl_bus_find(const struct nvl_bus *bus, const char *path)
{
	nvl_for_each_function(function, bus) {
		size_t len = strlen(function->path);

		if (path && !strncmp(path, function->path, len) && (!path[len] || path[len] == '/'))
			return function;
	}
	return NULL;
}

bool nvl_function_is_efa(const struct nvl_function *function)
{
	return function->vendor == VENDOR_AMAZON && (function->device & ~0xfU) == DEVICE_EFA;
}

bool nvl_function_is_adapter(const struct nvl_function *function)
{
	return function->kind == NVL_FUNCTION_PHYSICAL &&
	       (function->has_rdma_device || function->vendor == NVL_VENDOR_MELLANOX ||
		nvl_function_is_efa(function));
}

bool nvl_functions_share_card(const struct nvl_function *a, const struct nvl_function *b)
{
	return !strncmp(a->address, b->address, strcspn(a->address, ".") + 1);
}

unsigned int nvl_shared_bridges(const struct nvl_function *a, const struct nvl_function *b)
{
	unsigned int bridges = 0;
	size_t start = 0;

	for (size_t i = 0; a->path[i] && a->path[i] == b->path[i]; i++) {
		if (a->path[i] != '/')
			continue;
		bridges += !fnmatch("*:??:??.?",
				    nvl_textf("%.*s", (int)(i - start), a->path + start).text, 0);
		start = i + 1;
	}
	return bridges;
}
