// SPDX-License-Identifier: GPL-2.0
#include "model/system.h"

#include <string.h>

const struct nvl_system nvl_systems[] = {
	{ "gb200-nvl72", "GB200 NVL72", "NVIDIA GB200", 1, 18, 4, 18, 5, 18, 50e9 },
};

const size_t nvl_nr_systems = ARRAY_SIZE(nvl_systems);

const struct nvl_system *nvl_system_identify(const struct nvl_node *const *nodes, size_t nr_nodes)
{
	array_for_each(node, nodes, nr_nodes)
		nvl_for_each_device(dev, *node)
			array_for_each(system, nvl_systems, nvl_nr_systems)
				if (!strcmp(dev->model, system->gpu_model))
					return system;
	return NULL;
}
