// SPDX-License-Identifier: GPL-2.0
#include "c2c.h"

#include "model/traffic.h"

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

/* The trend holds each port, so the sum is made when it is shown and takes no memory. */
void c2c_trend(const struct trend *trend, struct part gpu, struct series *series)
{
	struct nvl_cpu_end end = nvl_c2c_stand_in(gpu.node, gpu.dev);
	struct part cpu = { gpu.node, end.cpu, end.port };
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
