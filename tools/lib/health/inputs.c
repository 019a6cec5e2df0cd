// SPDX-License-Identifier: GPL-2.0
#include "health/inputs.h"

#include "model/driver.h"
#include "uapi/nvlfabric_names.h"

#define INPUT_ROW(id, reading, noun, command) { NVL_READING_##reading, noun, command },
#define ERROR_BIT(id, name, class, help) | (u64)(NVL_COUNTER_##class == NVL_COUNTER_ERROR) << id
#define COUNTER_BIT(name) (1ULL << NVLFABRIC_A_COUNTER_##name)
#define IF(condition, id) ((u64) !!(condition) << INPUT_##id)

const struct input nvl_inputs[NR_INPUTS] = { NVL_INPUTS(INPUT_ROW) };

static u64 counter_inputs(u64 present)
{
	return IF(present & (0 NVLFABRIC_COUNTERS(ERROR_BIT)), ERRORS) |
	       IF(present & COUNTER_BIT(LINK_RECOVERIES), RECOVERIES) |
	       IF(present & (COUNTER_BIT(RX_REMOTE_ERRORS) | COUNTER_BIT(TX_DISCARDS)), DISCARDS);
}

/* A brief snapshot leaves the counters out. NVLink 5 brought BER and the count of discards. */
static u64 brief_inputs(u64 inputs)
{
	return INPUTS(ERRORS, RECOVERIES) | IF(inputs & INPUTS(BER), DISCARDS);
}

/* NVML gives both rates or neither, and the symbol rate alone can hide a bad link. */
static bool has_ber(const struct nvl_device *dev, const struct nvl_port *port)
{
	return port->effective_ber >= 0 ||
	       (port->symbol_ber >= 0 && dev->source != NVL_DATA_SOURCE_NVML);
}

static u64 link_inputs(const struct nvl_device *dev)
{
	u64 inputs = 0, counters = 0;
	bool counted = false;

	nvl_for_each_port(port, dev) {
		if (port->state == NVL_PORT_STATE_UNUSED)
			continue;
		if (port->kind == NVL_PORT_KIND_C2C) {
			inputs |= IF(port->state, C2C);
			continue;
		}
		inputs |= IF(port->state, STATES) | IF(port->capacity_bytes_per_sec >= 0, SPEEDS) |
			  IF(has_ber(dev, port), BER) |
			  IF(port->recent.tx_bytes_per_sec >= 0, TRAFFIC);
		counted |= port->recent.errors_counted;
		/* These two lie in other cache lines, and a device's links seldom differ. */
		if (!(inputs & INPUTS(PEERS)))
			inputs |= IF(port->peer.type, PEERS);
		if (!counter_inputs(counters))
			counters = port->counters->present;
	}
	inputs |= counter_inputs(counters);
	if (counted && !(inputs & INPUTS(ERRORS)))
		inputs |= brief_inputs(inputs);
	return inputs | IF(dev->window_ms > 0 || (counted && dev->saved.link_states), EARLIER);
}

u64 nvl_device_inputs(const struct nvl_device *dev)
{
	const struct nvl_fabric *fabric = &dev->fabric;

	if (dev->type != NVL_DEVICE_TYPE_GPU)
		return link_inputs(dev);
	return link_inputs(dev) | INPUTS(GPUS) | IF(dev->model[0] || dev->uuid[0], IDENTITY) |
	       IF(fabric->state > NVL_FABRIC_STATE_UNSUPPORTED, FABRIC) |
	       IF(fabric->health || fabric->health_mask > 0, HEALTH) |
	       IF(nvl_mask_get(fabric->health_mask, NVL_MASK_MANAGER_CONNECTED), MANAGER) |
	       IF(nvl_mask_get(fabric->health_mask, NVL_MASK_PARTITION_ASSIGNED), PARTITION) |
	       IF(dev->recovery_action[0], ACTION) | IF(dev->throttle_reasons >= 0, THROTTLE) |
	       IF(dev->saved.topology_links != NVL_UNKNOWN, TOPOLOGY) |
	       IF(dev->xids != NVL_UNKNOWN, XIDS);
}

u64 nvl_host_inputs(const struct nvl_node *node)
{
	const struct nvl_logs *logs = &node->logs;
	u64 inputs =
		IF(!node->saved, LIVE) | IF(logs->kernel, XIDS) | IF(logs->kernel, KERNEL_LOG) |
		IF(logs->fabric_manager, FM_LOG) | IF(logs->imex, IMEX_LOG) |
		IF(logs->kernel || logs->fabric_manager || logs->imex, ANY_LOG) |
		IF(node->services.fabric_manager, FM_STATE) | IF(node->services.imex, IMEX_STATE) |
		IF(node->imex.nodes > 0 || node->imex.state[0], IMEX_TABLE) |
		IF(node->history.samples_lost >= 0 || node->history.journal_losses >= 0, HISTORY);

	nvl_for_each_sensor(sensor, node)
		if (sensor->state != NVL_SENSOR_UNKNOWN && sensor->state != NVL_SENSOR_ABSENT &&
		    (sensor->state != NVL_SENSOR_STALE || node->state != NVL_NODE_LIVE))
			inputs |= INPUTS(SENSORS) | IF(sensor->kind == NVL_SENSOR_LEAK, LEAKS);
	return inputs;
}

u64 nvl_reading_inputs(enum nvl_reading reading)
{
	u64 inputs = 0;

	for (unsigned int id = 0; reading && id < NR_INPUTS; id++)
		inputs |= (u64)(nvl_inputs[id].reading == reading) << id;
	return inputs;
}
