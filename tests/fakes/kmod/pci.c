// SPDX-License-Identifier: GPL-2.0
/*
 * A PCI root bus for each domain of a system, with nothing behind it but config space. Hot removal
 * and hot add are the kernel's own: write to a function's "remove", and to /sys/bus/pci/rescan.
 */
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/property.h>
#include <linux/slab.h>

#include "fake.h"

#define NVIDIA 0x10de
#define MELLANOX 0x15b3
#define PLX 0x10b5
#define MAX_ROOTS 16

/* A function, as the scan will find it. Bridges come with their buses already numbered. */
struct function {
	u16 domain;
	u8 node;
	u8 bus;
	u8 slot;
	u16 vendor;
	u16 device;
	u16 class;
	u8 secondary;
	u8 subordinate;
};

/* clang-format off */
#define BRIDGE(domain, node, bus, slot, vendor, id, first, last) \
	{ domain, node, bus, slot, vendor, id, PCI_CLASS_BRIDGE_PCI, first, last }
#define GPU(domain, node, bus, id)	{ domain, node, bus, 0, NVIDIA, id, PCI_CLASS_DISPLAY_3D }
#define NIC(domain, node, bus)		{ domain, node, bus, 0, MELLANOX, 0x1021, 0x0207 }
#define NVSWITCH(domain, slot, id)	{ domain, 0, 0, slot, NVIDIA, id, PCI_CLASS_BRIDGE_OTHER }

/* On Grace each device has a domain and a root port of its own. */
#define GRACE_GPU(domain, node, id) \
	BRIDGE(domain, node, 0, 0, NVIDIA, 0x22b1, 1, 1), GPU(domain, node, 1, id)
#define GRACE_NIC(domain, node) \
	BRIDGE(domain, node, 0, 0, NVIDIA, 0x22b2, 1, 1), NIC(domain, node, 1)

/* On HGX a GPU shares a PCIe switch with its adapter. There are four such pairs to a socket. */
#define HGX_PAIR(domain, node, n, id) \
	BRIDGE(domain, node, 0, n, PLX, 0xc030, 3 * (n) + 1, 3 * (n) + 3), \
	BRIDGE(domain, node, 3 * (n) + 1, 0, PLX, 0xc030, 3 * (n) + 2, 3 * (n) + 2), \
	BRIDGE(domain, node, 3 * (n) + 1, 1, PLX, 0xc030, 3 * (n) + 3, 3 * (n) + 3), \
	GPU(domain, node, 3 * (n) + 2, id), NIC(domain, node, 3 * (n) + 3)
#define HGX_SOCKET(domain, node, id) \
	HGX_PAIR(domain, node, 0, id), HGX_PAIR(domain, node, 1, id), \
	HGX_PAIR(domain, node, 2, id), HGX_PAIR(domain, node, 3, id)

/* The second socket is found first, so that the order of discovery is not that of addresses. */
static const struct function gb200[] = {
	GRACE_GPU(0x18, 1, 0x2941), GRACE_GPU(0x19, 1, 0x2941),
	GRACE_NIC(0x10, 1), GRACE_NIC(0x12, 1),
	GRACE_GPU(0x08, 0, 0x2941), GRACE_GPU(0x09, 0, 0x2941),
	GRACE_NIC(0x02, 0), GRACE_NIC(0x03, 0),
	{}
};

static const struct function gh200[] = {
	GRACE_GPU(0x09, 0, 0x2342), GRACE_GPU(0x19, 1, 0x2342), GRACE_NIC(0x02, 0),
	{}
};

/* Two GPUs to a domain. The last has the id of the earlier samples. */
#define VERA_GPU(domain, node, slot, bus, id) \
	BRIDGE(domain, node, 0, slot, NVIDIA, 0x2f98, bus, bus), GPU(domain, node, bus, id)

static const struct function vr[] = {
	VERA_GPU(0x02, 0, 0, 0x81, 0x3041), VERA_GPU(0x02, 0, 1, 0xc1, 0x3041),
	VERA_GPU(0x0a, 1, 0, 0x81, 0x3041), VERA_GPU(0x0a, 1, 1, 0xe1, 0x307f),
	{}
};

/* No NVLink here: the L4 is an ordinary PCIe card. */
static const struct function grace[] = {
	GRACE_NIC(0x02, 0), GRACE_GPU(0x06, 0, 0x27b8),
	{}
};

static const struct function hgx_h100[] = {
	HGX_SOCKET(0x01, 0, 0x2330), HGX_SOCKET(0x02, 1, 0x2330),
	NVSWITCH(0x03, 0, 0x22a3), NVSWITCH(0x03, 1, 0x22a3),
	NVSWITCH(0x03, 2, 0x22a3), NVSWITCH(0x03, 3, 0x22a3),
	{}
};

static const struct function hgx_a100[] = {
	HGX_SOCKET(0x01, 0, 0x20b2), HGX_SOCKET(0x02, 1, 0x20b2),
	NVSWITCH(0x03, 0, 0x1af1), NVSWITCH(0x03, 1, 0x1af1), NVSWITCH(0x03, 2, 0x1af1),
	NVSWITCH(0x03, 3, 0x1af1), NVSWITCH(0x03, 4, 0x1af1), NVSWITCH(0x03, 5, 0x1af1),
	{}
};

/* clang-format on */

static const char *const system_names[] = {
	"gb200", "gh200", "vr", "grace", "hgx-h100", "hgx-a100"
};
static const struct function *const systems[] = { gb200, gh200, vr, grace, hgx_h100, hgx_a100 };

static char *system_name = "gb200";
module_param_named(system, system_name, charp, 0444);
MODULE_PARM_DESC(system, "gb200 (default), gh200, vr, grace, hgx-h100 or hgx-a100");

struct root {
#ifdef CONFIG_X86
	struct pci_sysdata sysdata;
#endif
	struct resource buses;
	struct pci_bus *bus;
	struct device *parent;
	u16 domain;
};

static const struct function *functions;
static struct root roots[MAX_ROOTS];
static unsigned int nr_roots;

static const struct function *find_function(struct pci_bus *bus, unsigned int devfn)
{
	const struct function *f;

	for (f = functions; f->vendor; f++)
		if (f->domain == pci_domain_nr(bus) && f->bus == bus->number &&
		    PCI_DEVFN(f->slot, 0) == devfn)
			return f;
	return NULL;
}

static u32 config_word(const struct function *f, int where)
{
	switch (where) {
	case PCI_VENDOR_ID:
		return (u32)f->device << 16 | f->vendor;
	case PCI_CLASS_REVISION:
		return (u32)f->class << 16 | 0xa1;
	case PCI_CACHE_LINE_SIZE:
		return f->secondary ? PCI_HEADER_TYPE_BRIDGE << 16 : 0;
	case PCI_PRIMARY_BUS:
		return f->secondary ? f->subordinate << 16 | f->secondary << 8 | f->bus : 0;
	default:
		return 0;
	}
}

static int config_read(struct pci_bus *bus, unsigned int devfn, int where, int size, u32 *value)
{
	const struct function *f = find_function(bus, devfn);

	*value = f ? config_word(f, where & ~3) >> 8 * (where & 3) : ~0U;
	*value &= ~0U >> (32 - 8 * size);
	return PCIBIOS_SUCCESSFUL;
}

static int config_write(struct pci_bus *bus, unsigned int devfn, int where, int size, u32 value)
{
	return PCIBIOS_SUCCESSFUL;
}

static struct pci_ops config_ops = {
	.read = config_read,
	.write = config_write,
};

static int add_root(struct root *root, const struct function *first)
{
	int node = first->node < nr_node_ids && node_online(first->node) ? first->node : 0;
	struct pci_host_bridge *bridge;
	char name[32];
	int err;

	/*
	 * Outside x86 a bus takes its NUMA node from the device above its bridge. On x86 the bridge
	 * goes without, so that paths are as long as on a real host, and take as long to open.
	 */
	snprintf(name, sizeof(name), KBUILD_MODNAME ".%04x", first->domain);
	root->parent = root_device_register(name);
	if (IS_ERR(root->parent))
		return PTR_ERR(root->parent);
	set_dev_node(root->parent, node);

	bridge = pci_alloc_host_bridge(0);
	if (!bridge) {
		root_device_unregister(root->parent);
		return -ENOMEM;
	}
	root->domain = first->domain;
	root->buses = (struct resource){ .name = "buses", .end = 0xff, .flags = IORESOURCE_BUS };
	pci_add_resource(&bridge->windows, &root->buses);
	bridge->ops = &config_ops;
#ifdef CONFIG_X86
	root->sysdata.domain = first->domain;
	root->sysdata.node = node;
	bridge->sysdata = &root->sysdata;
#else
	bridge->dev.parent = root->parent;
	bridge->domain_nr = first->domain;
#endif

	err = pci_scan_root_bus_bridge(bridge);
	if (err) {
		pci_free_host_bridge(bridge);
		root_device_unregister(root->parent);
		return err;
	}
	root->bus = bridge->bus;
	pci_bus_add_devices(root->bus);
	return 0;
}

static void remove_root(struct root *root)
{
	struct pci_host_bridge *bridge = to_pci_host_bridge(root->bus->bridge);

	pci_stop_root_bus(root->bus);
	pci_remove_root_bus(root->bus);
	pci_free_host_bridge(bridge);
	root_device_unregister(root->parent);
}

/* Firmware's second way to name a GPU's memory nodes. All claim the two that any guest has. */
static int describe_gpu(struct notifier_block *block, unsigned long action, void *data)
{
	struct pci_dev *pdev = to_pci_dev((struct device *)data);
	const struct property_entry properties[] = {
		PROPERTY_ENTRY_U64("nvidia,gpu-mem-pxm-start", 0),
		PROPERTY_ENTRY_U64("nvidia,gpu-mem-pxm-count", 2),
		{}
	};

	if (action == BUS_NOTIFY_ADD_DEVICE && pdev->bus->ops == &config_ops &&
	    (pdev->device == 0x2941 || pdev->device == 0x2342) &&
	    device_create_managed_software_node(&pdev->dev, properties, NULL))
		pci_warn(pdev, "cannot add firmware properties\n");
	return NOTIFY_DONE;
}

static struct notifier_block firmware = {
	.notifier_call = describe_gpu,
	.priority = 1,
};

void fake_pci_exit(void)
{
	pci_lock_rescan_remove();
	while (nr_roots)
		remove_root(&roots[--nr_roots]);
	pci_unlock_rescan_remove();
	bus_unregister_notifier(&pci_bus_type, &firmware);
}

int fake_pci_init(void)
{
	int which = match_string(system_names, ARRAY_SIZE(system_names), system_name);
	const struct function *f;
	int err;

	if (which < 0)
		return which;
	functions = systems[which];
	err = bus_register_notifier(&pci_bus_type, &firmware);
	if (err)
		return err;

	pci_lock_rescan_remove();
	for (f = functions; !err && f->vendor; f++) {
		if (nr_roots && roots[nr_roots - 1].domain == f->domain)
			continue;
		err = add_root(&roots[nr_roots], f);
		nr_roots += !err;
	}
	pci_unlock_rescan_remove();

	if (err)
		fake_pci_exit();
	return err;
}
