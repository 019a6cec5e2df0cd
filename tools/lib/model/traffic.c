// SPDX-License-Identifier: GPL-2.0
#include "model/traffic.h"

#include <string.h>

NVL_NAMES(nvl_paths, "nvlink", "c2c", "network", "pcie");
NVL_NAMES(nvl_path_labels, "NVLink", "C2C", "network", "PCIe");

static const struct nvl_traffic unknown = { NAN, NAN, NAN };

double nvl_adapter_share(const struct nvl_adapter *adapter, const struct nvl_device *gpu)
{
	unsigned int served = 0;
	bool found = false;

	for (const char *name = adapter->gpus; *name; served++) {
		size_t len = strcspn(name, " ");

		found |= !strncmp(name, gpu->name, len) && !gpu->name[len];
		name += len + strspn(name + len, " ");
	}
	return found ? 1.0 / served : 0;
}

static struct nvl_traffic port_traffic(const struct nvl_device *gpu, enum nvl_port_kind kind,
				       bool smoothed)
{
	struct nvl_traffic sum = {};
	bool any = false;

	nvl_for_each_port(port, gpu) {
		double tx = port->tx_bytes_per_sec, rx = port->rx_bytes_per_sec;
		bool rated = !isnan(tx) && !isnan(rx);

		if (port->kind != kind || (!rated && !nvl_port_working(port)))
			continue;
		if (smoothed && !isnan(port->recent.tx_bytes_per_sec)) {
			tx = port->recent.tx_bytes_per_sec;
			rx = port->recent.rx_bytes_per_sec;
		}
		any = true;
		sum.tx += tx;
		sum.rx += rx;
		if (nvl_port_working(port) || port->state == NVL_PORT_STATE_UNKNOWN)
			sum.capacity += port->capacity_bytes_per_sec;
	}
	return any ? sum : unknown;
}

struct nvl_traffic nvl_gpu_recent_traffic(const struct nvl_device *gpu, enum nvl_port_kind kind)
{
	return port_traffic(gpu, kind, true);
}

static struct nvl_traffic network_traffic(const struct nvl_node *node, const struct nvl_device *gpu)
{
	struct nvl_traffic sum = {};
	bool any = false;

	nvl_for_each_adapter(adapter, node) {
		double share = nvl_adapter_share(adapter, gpu);

		if (!share)
			continue;
		any = true;
		sum.shared |= share < 1;
		if (adapter->state != NVL_PORT_STATE_UP && adapter->state != NVL_PORT_STATE_UNKNOWN)
			continue;
		sum.tx += share * adapter->tx_bytes_per_sec;
		sum.rx += share * adapter->rx_bytes_per_sec;
		sum.capacity += share * adapter->capacity_bytes_per_sec;
	}
	return any ? sum : unknown;
}

struct nvl_traffic nvl_gpu_traffic(const struct nvl_node *node, const struct nvl_device *gpu,
				   enum nvl_path path)
{
	switch (path) {
	case NVL_PATH_NVLINK:
		return port_traffic(gpu, NVL_PORT_KIND_NVLINK, false);
	case NVL_PATH_C2C:
		return port_traffic(gpu, NVL_PORT_KIND_C2C, false);
	case NVL_PATH_NETWORK:
		return network_traffic(node, gpu);
	case NVL_PATH_PCIE:
		break;
	}
	return (struct nvl_traffic){ gpu->pcie_tx_bytes_per_sec, gpu->pcie_rx_bytes_per_sec, NAN };
}
