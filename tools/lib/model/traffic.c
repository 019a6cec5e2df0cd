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

static struct nvl_traffic port_rates(const struct nvl_port *port, bool smoothed)
{
	if (smoothed && !isnan(port->recent.tx_bytes_per_sec))
		return (struct nvl_traffic){ port->recent.tx_bytes_per_sec,
					     port->recent.rx_bytes_per_sec };
	return (struct nvl_traffic){ port->tx_bytes_per_sec, port->rx_bytes_per_sec };
}

static struct nvl_traffic port_traffic(const struct nvl_device *gpu, enum nvl_port_kind kind,
				       bool smoothed)
{
	struct nvl_traffic sum = {};
	bool any = false;

	nvl_for_each_port(port, gpu) {
		bool rated = !isnan(port->tx_bytes_per_sec) && !isnan(port->rx_bytes_per_sec);
		struct nvl_traffic rates = port_rates(port, smoothed);

		if (port->kind != kind || (!rated && !nvl_port_working(port)))
			continue;
		any = true;
		sum.tx += rates.tx;
		sum.rx += rates.rx;
		if (nvl_port_working(port) || port->state == NVL_PORT_STATE_UNKNOWN)
			sum.capacity += port->capacity_bytes_per_sec;
	}
	return any ? sum : unknown;
}

struct nvl_cpu_end nvl_c2c_stand_in(const struct nvl_node *node, const struct nvl_device *gpu)
{
	if (!isnan(port_traffic(gpu, NVL_PORT_KIND_C2C, false).tx))
		return (struct nvl_cpu_end){};
	nvl_for_each_device(cpu, node) {
		if (cpu->type != NVL_DEVICE_TYPE_CPU)
			continue;
		nvl_for_each_port(port, cpu)
			if (!strcmp(port->peer.name, gpu->name))
				return (struct nvl_cpu_end){ cpu, port };
	}
	return (struct nvl_cpu_end){};
}

static struct nvl_traffic c2c_traffic(const struct nvl_node *node, const struct nvl_device *gpu,
				      bool smoothed)
{
	struct nvl_traffic own = port_traffic(gpu, NVL_PORT_KIND_C2C, smoothed), far;
	const struct nvl_port *port = nvl_c2c_stand_in(node, gpu).port;

	if (!port)
		return own;
	far = port_rates(port, smoothed);
	return (struct nvl_traffic){ far.rx, far.tx,
				     isnan(own.capacity) ? port->capacity_bytes_per_sec :
							   own.capacity };
}

struct nvl_traffic nvl_gpu_recent_traffic(const struct nvl_node *node, const struct nvl_device *gpu,
					  enum nvl_port_kind kind)
{
	return kind == NVL_PORT_KIND_C2C ? c2c_traffic(node, gpu, true) :
					   port_traffic(gpu, kind, true);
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
		/* The state is read less often than the bytes, so it may be out of date. */
		if (adapter->state != NVL_PORT_STATE_UP &&
		    adapter->state != NVL_PORT_STATE_UNKNOWN &&
		    !(fmax(adapter->tx_bytes_per_sec, adapter->rx_bytes_per_sec) > 0))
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
		return c2c_traffic(node, gpu, false);
	case NVL_PATH_NETWORK:
		return network_traffic(node, gpu);
	case NVL_PATH_PCIE:
		break;
	}
	return (struct nvl_traffic){ gpu->pcie_tx_bytes_per_sec, gpu->pcie_rx_bytes_per_sec, NAN };
}
