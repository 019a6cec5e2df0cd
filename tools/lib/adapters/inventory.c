// SPDX-License-Identifier: GPL-2.0
#include "adapters/inventory.h"

#include <string.h>

#include "adapters/pairing.h"
#include "adapters/sysfs.h"
#include "model/fields.h"

#define CLASS "sys/class/infiniband"
/* A device with more shows planes, or the representors of an embedded switch. */
#define MAX_PHYSICAL_PORTS 2
#define NAME_SEPARATORS ", \t"

struct rdma_device {
	const struct dirent *entry;
	char *folder;
	struct nvl_function *function; /* NULL for one in software */
	bool is_subfunction;
	enum nvl_link_layer link_layer;
	size_t nr_ports;
	bool has_hw_counters;
};

struct scan {
	struct nvl_inventory *inventory;
	struct nvl_bus bus;
	struct rdma_device *devices;
	size_t nr_devices;
	struct nvl_rdma_port *ports;
	size_t nr_ports;
};

#define for_each_rdma_device(device, scan) \
	array_for_each(device, (scan)->devices, (scan)->nr_devices)

u64 nvl_inventory_fingerprint(const struct nvl_inventory *inventory)
{
	struct nvl_listing listing = nvl_sysfs_list(inventory->root, CLASS);
	u64 hash = 0;

	array_for_each(entry, listing.entries, listing.count) {
		hash = hash * 31 + (*entry)->d_ino;
		for (const char *c = (*entry)->d_name; *c; c++)
			hash = hash * 31 + (u8)*c;
	}
	nvl_listing_free(&listing);
	return hash;
}

static enum nvl_link_layer read_link_layer(const char *folder, const struct nvl_function *function)
{
	struct nvl_short_text name;

	nvl_sysfs_read(folder, "link_layer", &name);
	if (!strcmp(name.text, "InfiniBand"))
		return NVL_LINK_LAYER_INFINIBAND;
	if (!strcmp(name.text, "Ethernet"))
		return NVL_LINK_LAYER_ROCE;
	return function && nvl_function_is_efa(function) ? NVL_LINK_LAYER_EFA :
							   NVL_LINK_LAYER_UNKNOWN;
}

static void add_device(struct scan *scan, const struct dirent *entry)
{
	struct rdma_device *device = array_add(scan->devices, scan->nr_devices);
	struct nvl_listing ports;
	char *path;

	device->entry = entry;
	device->folder = xasprintf("%s/" CLASS "/%s", scan->inventory->root, entry->d_name);
	path = nvl_sysfs_resolve(device->folder, "device");
	device->function = nvl_bus_find(&scan->bus, path);
	if (device->function) {
		device->is_subfunction = strcmp(path, device->function->path);
		device->function->has_rdma_device = true;
	}
	free(path);

	path = xasprintf("%s/ports/1", device->folder);
	device->link_layer = read_link_layer(path, device->function);
	device->has_hw_counters = nvl_sysfs_exists(path, "hw_counters");
	free(path);
	ports = nvl_sysfs_list(device->folder, "ports");
	device->nr_ports = ports.count;
	nvl_listing_free(&ports);
}

/* A ConnectX-8 has a second device for subnet management, which counts each plane again. */
static bool shows_planes(const struct scan *scan, const struct rdma_device *device)
{
	if (device->has_hw_counters || device->link_layer != NVL_LINK_LAYER_INFINIBAND)
		return false;
	return device->nr_ports > MAX_PHYSICAL_PORTS ||
	       array_find(other, scan->devices, scan->nr_devices,
			  other->function == device->function && other->has_hw_counters);
}

/* In switchdev mode, each port repeats the byte counters of the first. */
static size_t count_real_ports(const struct scan *scan, const struct rdma_device *device)
{
	if (shows_planes(scan, device))
		return 0;
	if (device->nr_ports > MAX_PHYSICAL_PORTS ||
	    nvl_sysfs_exists(device->folder, "ports/2/hw_counters/vport_rx_write_requests"))
		return 1;
	return device->nr_ports;
}

static struct nvl_function *physical_of(const struct rdma_device *device)
{
	return device->function ? device->function->physical : NULL;
}

static bool has_devices(const struct scan *scan, const struct nvl_function *physical)
{
	return array_find(device, scan->devices, scan->nr_devices,
			  physical_of(device) == physical && count_real_ports(scan, device));
}

static bool is_named(const char *list, const char *name)
{
	while (*list) {
		size_t len = strcspn(list, NAME_SEPARATORS);

		if (len == strlen(name) && !strncmp(list, name, len))
			return true;
		list += len + strspn(list + len, NAME_SEPARATORS);
	}
	return false;
}

static bool is_wanted(const struct scan *scan, const struct nvl_function *physical)
{
	const char *chosen = scan->inventory->chosen;

	if (!chosen)
		return physical->scale_out;
	return is_named(chosen, physical->address) ||
	       array_find(device, scan->devices, scan->nr_devices,
			  physical_of(device) == physical &&
				  is_named(chosen, device->entry->d_name));
}

static struct nvl_rdma_port *add_port(struct scan *scan, const char *name, s64 number,
				      const struct nvl_function *physical)
{
	struct nvl_rdma_port *port = array_add(scan->ports, scan->nr_ports);
	struct nvl_adapter *adapter = &port->adapter;

	nvl_fields_init(nvl_adapter_fields, adapter);
	nvl_text_set(adapter->name, name);
	adapter->port = number;
	adapter->pairing = NVL_PAIRING_HOST;
	port->restarted = true;
	if (physical) {
		nvl_text_set(adapter->pci, physical->address);
		nvl_text_set(adapter->gpus, physical->gpus);
		adapter->socket = physical->socket;
		adapter->pairing = physical->pairing;
	}
	return port;
}

/* An Ethernet function with no device of its own is taken to be in a bond with its card's. */
static bool is_bonded_into(const struct scan *scan, const struct nvl_function *member,
			   const struct nvl_function *physical)
{
	return member->kind == NVL_FUNCTION_PHYSICAL && member->class != NVL_CLASS_INFINIBAND &&
	       nvl_functions_share_card(member, physical) && !has_devices(scan, member) &&
	       has_devices(scan, physical);
}

static void find_other_functions(const struct scan *scan, struct nvl_rdma_port *port,
				 const struct nvl_function *physical)
{
	nvl_for_each_function(other, &scan->bus) {
		port->aggregated |= is_bonded_into(scan, other, physical);
		if (other->kind == NVL_FUNCTION_VIRTUAL && other->physical == physical &&
		    !other->has_rdma_device && nvl_sysfs_exists(other->path, "driver"))
			nvl_text_set(port->hidden, other->address);
	}
}

static void add_views(struct scan *scan, const struct rdma_device *device)
{
	const struct nvl_function *physical = physical_of(device);
	s64 nr_ports = count_real_ports(scan, device);

	for (s64 number = 1; number <= nr_ports; number++) {
		struct nvl_rdma_view view = {
			.folder = xasprintf("%s/ports/%lld", device->folder, number),
			.inode = device->entry->d_ino,
		};
		struct nvl_rdma_port *port =
			array_find(old, scan->ports, scan->nr_ports,
				   physical && old->adapter.port == number &&
					   !strcmp(old->adapter.pci, physical->address));

		if (!port) {
			port = add_port(scan, device->entry->d_name, number, physical);
			port->adapter.link_layer = read_link_layer(view.folder, physical);
			if (physical)
				find_other_functions(scan, port, physical);
		}
		*array_add(port->views, port->nr_views) = view;
	}
}

static bool is_own_device(const struct rdma_device *device, const struct nvl_function *physical)
{
	return device->function == physical && !device->is_subfunction;
}

/* One that cannot be read is listed all the same, so that no sum leaves it out unnoticed. */
static void add_unseen(struct scan *scan, const struct nvl_function *physical)
{
	if (nvl_bus_find_if(other, &scan->bus, is_bonded_into(scan, physical, other)))
		return;
	nvl_text_set(add_port(scan, physical->address, 1, physical)->hidden, physical->address);
}

static void add_pci_ports(struct scan *scan)
{
	nvl_for_each_function(physical, &scan->bus) {
		if (!nvl_function_is_adapter(physical) || !is_wanted(scan, physical))
			continue;
		if (!has_devices(scan, physical))
			add_unseen(scan, physical);
		for_each_rdma_device(device, scan)
			if (is_own_device(device, physical))
				add_views(scan, device);
		for_each_rdma_device(device, scan)
			if (physical_of(device) == physical && !is_own_device(device, physical))
				add_views(scan, device);
	}
}

/* Soft RoCE, for one. Beside real adapters it carries no GPU's traffic. */
static void add_other_ports(struct scan *scan)
{
	const char *chosen = scan->inventory->chosen;
	bool has_pci_ports = scan->nr_ports;

	for_each_rdma_device(device, scan)
		if (!device->function &&
		    (chosen ? is_named(chosen, device->entry->d_name) : !has_pci_ports))
			add_views(scan, device);
}

static void check_chosen(const struct scan *scan)
{
	struct nvl_inventory *inventory = scan->inventory;
	char *names = xstrdup(inventory->chosen ?: ""), *rest = names, *name;

	while ((name = strsep(&rest, NAME_SEPARATORS)))
		if (*name && !nvl_bus_find_if(other, &scan->bus, !strcmp(other->address, name)) &&
		    !array_find(device, scan->devices, scan->nr_devices,
				!strcmp(device->entry->d_name, name)))
			nvl_text_setf(inventory->problem,
				      "[adapters] devices names %s, which is not in /" CLASS, name);
	free(names);
}

static bool same_counters(const struct nvl_rdma_port *a, const struct nvl_rdma_port *b)
{
	if (a->nr_views != b->nr_views || strcmp(a->hidden, b->hidden) != 0 ||
	    a->aggregated != b->aggregated || a->adapter.link_layer != b->adapter.link_layer)
		return false;
	for (size_t i = 0; i < a->nr_views; i++)
		if (a->views[i].inode != b->views[i].inode ||
		    strcmp(a->views[i].folder, b->views[i].folder) != 0)
			return false;
	return true;
}

/* Swap the two, so that @port has the readings of @old but keeps its own pairing. */
static void take_readings(struct nvl_rdma_port *port, struct nvl_rdma_port *old)
{
	struct nvl_rdma_port scanned = *port;

	*port = *old;
	*old = scanned;
	nvl_text_set(port->adapter.gpus, scanned.adapter.gpus);
	port->adapter.pairing = scanned.adapter.pairing;
	port->adapter.socket = scanned.adapter.socket;
}

static void free_ports(struct nvl_inventory *inventory)
{
	array_for_each(port, inventory->ports, inventory->nr_ports)
		nvl_rdma_port_free(port);
	free(inventory->ports);
}

static void replace_ports(struct nvl_inventory *inventory, struct scan *scan)
{
	if (scan->nr_ports > NVL_MAX_ADAPTERS)
		nvl_text_setf(inventory->problem,
			      "%zu ports are more than the limit of %d; set [adapters] devices",
			      scan->nr_ports, NVL_MAX_ADAPTERS);
	while (scan->nr_ports > NVL_MAX_ADAPTERS)
		nvl_rdma_port_free(&scan->ports[--scan->nr_ports]);

	array_for_each(port, scan->ports, scan->nr_ports) {
		struct nvl_rdma_port *old = array_find(other, inventory->ports, inventory->nr_ports,
						       same_counters(port, other));

		if (old)
			take_readings(port, old);
	}
	free_ports(inventory);
	inventory->ports = scan->ports;
	inventory->nr_ports = scan->nr_ports;
}

void nvl_inventory_scan(struct nvl_inventory *inventory)
{
	struct nvl_listing listing = nvl_sysfs_list(inventory->root, CLASS);
	struct scan scan = { inventory };

	inventory->problem[0] = '\0';
	nvl_bus_scan(&scan.bus, inventory->root);
	nvl_vpd_open(&inventory->vpd, &scan.bus);
	array_for_each(entry, listing.entries, listing.count)
		add_device(&scan, *entry);
	for_each_rdma_device(device, &scan)
		if (device->function)
			device->function->physical->has_rdma_device = true;

	nvl_pair_adapters(&scan.bus, &inventory->vpd);
	add_pci_ports(&scan);
	add_other_ports(&scan);
	check_chosen(&scan);
	replace_ports(inventory, &scan);

	for_each_rdma_device(device, &scan)
		free(device->folder);
	free(scan.devices);
	nvl_bus_free(&scan.bus);
	nvl_listing_free(&listing);
}

void nvl_inventory_free(struct nvl_inventory *inventory)
{
	free_ports(inventory);
	nvl_vpd_table_free(&inventory->vpd);
	free(inventory->chosen);
	free(inventory->root);
}
