// SPDX-License-Identifier: GPL-2.0
/* Domain, tray, CPU, GPU, adapter, link and switch, a line each. */
#include <string.h>

#include "format/report.h"
#include "model/traffic.h"
#include "topo.h"

#define INFERRED " (inferred)"

/* The lines that run down past a branch. */
struct stem {
	char text[32];
};

/* Begin a branch's line, and return the stem for its own branches. */
static struct stem branch(const struct stem *stem, bool last)
{
	struct stem below;

	printf("%s%s", stem->text, last ? "`- " : "|- ");
	nvl_text_setf(below.text, "%s%s", stem->text, last ? "   " : "|  ");
	return below;
}

static void print_text(const char *label, const char *value)
{
	if (*value)
		printf("  %s%s", label, value);
}

static void print_number(const char *label, s64 value)
{
	if (value != NVL_UNKNOWN)
		printf("  %s %lld", label, value);
}

static void print_link(const struct nvl_port *port, const struct nvl_peer *end)
{
	printf("%-9s %s", nvl_port_name(port).text, nvl_name(&nvl_port_states, port->state));
	if (nvl_port_working(port) && !isnan(port->capacity_bytes_per_sec))
		printf("  %s", nvl_rate_text(port->capacity_bytes_per_sec).text);
	if (end->type != NVL_DEVICE_TYPE_UNKNOWN || *end->name) {
		const char *type = nvl_name(&nvl_device_types, end->type);

		printf("  -> ");
		if (!*end->name)
			printf("unnamed %s", type);
		else if (strncmp(end->name, type, strlen(type)) != 0)
			printf("%s %s", type, end->name);
		else
			printf("%s", end->name);
		if (end->port != NVL_UNKNOWN)
			printf(" port %lld", end->port);
		printf("%s", end->inferred ? INFERRED : "");
	}
	putchar('\n');
}

static void print_adapter(const struct nvl_adapter *adapter, const struct nvl_device *gpu)
{
	static const char *const pairings[] = {
		[NVL_PAIRING_UNKNOWN] = "",
		[NVL_PAIRING_DATA_DIRECT] = "by Data Direct",
		[NVL_PAIRING_PCIE_SWITCH] = "by PCIe switch",
		[NVL_PAIRING_SOCKET] = "by socket" INFERRED,
		[NVL_PAIRING_HOST] = "by host" INFERRED,
	};

	printf("%s", adapter->name);
	if (adapter->port > 1)
		printf("/%lld", adapter->port);
	if (strcmp(adapter->pci, adapter->name) != 0)
		print_text("", adapter->pci);
	if (adapter->link_layer)
		print_text("", nvl_name(&nvl_link_layers, adapter->link_layer));
	print_text("", nvl_name(&nvl_port_states, adapter->state));
	if (!isnan(adapter->capacity_bytes_per_sec))
		print_text("", nvl_rate_text(adapter->capacity_bytes_per_sec).text);
	print_text("", nvl_adapter_share(adapter, gpu) < 1 ? "shared" : "");
	print_text("", pairings[adapter->pairing]);
	putchar('\n');
}

/* Returns how many ports of @kind there are, wired or not. */
static size_t print_port_count(const struct nvl_device *gpu, enum nvl_port_kind kind)
{
	size_t all = 0, wired = 0, working = 0, unknown = 0;
	const char *name = nvl_name(&nvl_port_kinds, kind);

	nvl_for_each_port(port, gpu) {
		if (port->kind != kind)
			continue;
		all++;
		wired += port->state != NVL_PORT_STATE_UNUSED;
		unknown += port->state == NVL_PORT_STATE_UNKNOWN;
		working += nvl_port_working(port);
	}
	if (wired && (unknown == wired || !nvl_device_reporting(gpu)))
		printf("  %s ?/%zu", name, wired);
	else if (wired)
		printf("  %s %zu/%zu", name, working, wired);
	return all;
}

static void print_gpu(const struct topo *topo, const struct nvl_domain *domain,
		      const struct nvl_node *node, const struct nvl_device *gpu, struct stem stem)
{
	size_t left;

	printf("%s", gpu->name);
	print_number("module", gpu->module_id);
	print_text("", gpu->pci);
	print_text("", gpu->model);
	if (*nvl_node_cluster_uuid(node))
		print_number("clique", gpu->fabric.clique_id);
	left = print_port_count(gpu, NVL_PORT_KIND_NVLINK);
	print_port_count(gpu, NVL_PORT_KIND_C2C);
	print_text("adapters ", gpu->net_adapters);
	if (gpu->state != NVL_DEVICE_STATE_OK)
		printf("  [%s]", nvl_name(&nvl_device_states, gpu->state));
	putchar('\n');

	left = topo->links ? left : 0;
	nvl_for_each_adapter(adapter, node)
		left += nvl_adapter_share(adapter, gpu) > 0;
	nvl_for_each_adapter(adapter, node) {
		if (!nvl_adapter_share(adapter, gpu))
			continue;
		branch(&stem, !--left);
		print_adapter(adapter, gpu);
	}
	nvl_for_each_port(port, gpu) {
		struct nvl_port now;
		struct nvl_peer end;

		if (!topo->links || !nvl_port_info(port)->fabric)
			continue;
		now = *port;
		now.state = topo_port_state(gpu, port);
		end = nvl_wiring_end(domain, node, gpu, port);
		branch(&stem, !--left);
		print_link(&now, &end);
	}
}

/* Whether GPUs @a and @b hang on one CPU. */
static bool share_cpu(const struct nvl_domain *domain, const struct nvl_device *a,
		      const struct nvl_device *b)
{
	struct nvl_peer x, y;

	return nvl_wiring_cpu(domain, a, &x) && nvl_wiring_cpu(domain, b, &y) &&
	       !strcmp(x.name, y.name);
}

static void print_node(const struct topo *topo, const struct nvl_domain *domain,
		       const struct nvl_node *node, struct stem stem)
{
	const struct nvl_device *gpus[NVL_MAX_DEVICES], *at = nvl_node_position(node);
	size_t count = nvl_node_gpus(node, gpus);

	printf("%s", node->name);
	if (at) {
		print_number("tray", at->tray);
		print_number("slot", at->slot);
		print_text("chassis ", at->chassis_serial);
	}
	if (node->state != NVL_NODE_LIVE)
		printf("  [%s%s%s]", nvl_name(&nvl_node_states, node->state),
		       *node->reason ? ": " : "", node->reason);
	putchar('\n');

	/* The GPUs of one CPU have neighbouring module ids. */
	for (size_t first = 0, end = 1; first < count; first = end++) {
		struct nvl_peer cpu;
		struct stem below;

		while (end < count && share_cpu(domain, gpus[first], gpus[end]))
			end++;
		below = branch(&stem, end == count);
		if (!nvl_wiring_cpu(domain, gpus[first], &cpu)) {
			print_gpu(topo, domain, node, gpus[first], below);
			continue;
		}
		printf("%s  %s%s\n", cpu.name, nvl_system_cpu_name(domain->system, gpus[first]),
		       cpu.inferred ? INFERRED : "");
		for (size_t i = first; i < end; i++)
			print_gpu(topo, domain, node, gpus[i], branch(&below, i + 1 == end));
	}
}

void topo_tree(const struct topo *topo)
{
	const struct stem root = {};

	nvl_report_labels(stdout, topo->snap);
	nvl_for_each_domain(domain, &topo->domains) {
		size_t left = domain->nr_nodes + domain->nr_missing_trays;

		if (domain != topo->domains.list)
			putchar('\n');
		topo_print_title(domain);
		array_for_each(node, domain->nodes, domain->nr_nodes)
			print_node(topo, domain, *node, branch(&root, !--left));
		array_for_each(missing, domain->missing_trays, domain->nr_missing_trays) {
			branch(&root, !--left);
			printf("[%s]", domain->nr_vacant ? "empty or missing" : "missing");
			print_number("tray", missing->tray);
			print_text("chassis ", missing->chassis_serial);
			putchar('\n');
		}
	}
}
