// SPDX-License-Identifier: GPL-2.0
#include "c2c.h"

#include <string.h>

bool has_c2c(const struct nvl_device *gpu)
{
	return array_find(port, gpu->ports, gpu->nr_ports, port->kind == NVL_PORT_KIND_C2C);
}

struct nvl_short_text c2c_cpu_name(const struct nvl_device *gpu)
{
	struct nvl_short_text name = {};

	if (gpu->socket >= 0)
		nvl_text_setf(name.text, "cpu%lld", gpu->socket);
	nvl_for_each_port(port, gpu)
		if (!nvl_port_info(port)->fabric && *port->peer.name)
			nvl_text_set(name.text, port->peer.name);
	return name;
}

/* The CPU's port that leads to the GPU, where the GPU has no rate of its own. Else no port. */
static struct part cpu_end(struct part gpu)
{
	const struct nvl_device *cpu = nvl_device_find(gpu.node, c2c_cpu_name(gpu.dev).text);

	if (!cpu || !isnan(nvl_gpu_traffic(gpu.node, gpu.dev, NVL_PATH_C2C).tx))
		return (struct part){};
	return (struct part){ gpu.node, cpu,
			      array_find(port, cpu->ports, cpu->nr_ports,
					 !strcmp(port->peer.name, gpu.dev->name)) };
}

struct nvl_traffic c2c_traffic(struct part gpu)
{
	struct nvl_traffic traffic = nvl_gpu_traffic(gpu.node, gpu.dev, NVL_PATH_C2C);
	const struct nvl_port *port = cpu_end(gpu).port;

	if (!port)
		return traffic;
	traffic.tx = port->rx_bytes_per_sec;
	traffic.rx = port->tx_bytes_per_sec;
	if (isnan(traffic.capacity))
		traffic.capacity = port->capacity_bytes_per_sec;
	return traffic;
}

/* The trend holds each port, so the sum is made when it is shown and takes no memory. */
void c2c_trend(const struct trend *trend, struct part gpu, struct series *series)
{
	struct part cpu = cpu_end(gpu);
	struct series link;

	trend_of_part(trend, cpu.port ? cpu : (struct part){ gpu.node, gpu.dev }, series);
	for (int i = 0; i < series->count; i++) {
		double to_gpu = series->rates[TX][i];

		series->rates[TX][i] = cpu.port ? series->rates[RX][i] : NAN;
		series->rates[RX][i] = cpu.port ? to_gpu : NAN;
	}
	nvl_for_each_port(port, gpu.dev) {
		if (cpu.port || port->kind != NVL_PORT_KIND_C2C)
			continue;
		trend_of_part(trend, (struct part){ gpu.node, gpu.dev, port }, &link);
		series_add(series, &link);
	}
}
