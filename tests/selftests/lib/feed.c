// SPDX-License-Identifier: GPL-2.0
#include "feed.h"
#include "host.h"
#include "uapi/nvlfabric_names.h"

#define IS_TRAFFIC_TRAFFIC true
#define IS_TRAFFIC_ERROR false
#define IS_TRAFFIC_SIGNAL false
#define COUNTER(attr, name, class, ...) { attr, #name, IS_TRAFFIC_##class },

const struct counter all_counters[] = { NVLFABRIC_COUNTERS(COUNTER) };

uint64_t fed_value(unsigned int port, unsigned int attr)
{
	return 1000 * (port + 1ULL) + attr;
}

/* Beyond what a double or 63 bits can hold. */
uint64_t fed_counter(unsigned int port, unsigned int attr)
{
	return 10000000000000000000ULL + fed_value(port, attr);
}

struct nlattr *feed_port_start(struct message *msg, uint32_t kind, uint32_t index, uint32_t state)
{
	struct nlattr *nest = msg_nest(msg, NVLFABRIC_A_DEVICE_PORT);

	msg_u32(msg, NVLFABRIC_A_PORT_KIND, kind);
	msg_u32(msg, NVLFABRIC_A_PORT_INDEX, index);
	msg_u32(msg, NVLFABRIC_A_PORT_STATE, state);
	return nest;
}

void feed_port(struct message *msg, uint32_t index, uint32_t state)
{
	msg_nest_end(msg, feed_port_start(msg, NVLFABRIC_PORT_KIND_NVLINK, index, state));
}

void feed_fabric(struct message *msg, uint32_t state, uint32_t health)
{
	struct nlattr *nest = msg_nest(msg, NVLFABRIC_A_DEVICE_FABRIC);

	msg_u32(msg, NVLFABRIC_A_FABRIC_STATE, state);
	msg_u32(msg, NVLFABRIC_A_FABRIC_HEALTH, health);
	msg_text(msg, NVLFABRIC_A_FABRIC_CLUSTER_UUID, "7b3f0c1e-5d2a-4e88-9c41-0a6f2d9e5b17");
	msg_u32(msg, NVLFABRIC_A_FABRIC_CLIQUE_ID, 32766);
	msg_u32(msg, NVLFABRIC_A_FABRIC_STATUS, 0);
	msg_u32(msg, NVLFABRIC_A_FABRIC_HEALTH_MASK, 0x1aa);
	msg_nest_end(msg, nest);
}

static void put_ber(struct message *msg, uint16_t type, uint32_t mantissa, uint32_t exponent)
{
	struct nlattr *nest = msg_nest(msg, type);

	msg_u32(msg, NVLFABRIC_A_BER_MANTISSA, mantissa);
	msg_u32(msg, NVLFABRIC_A_BER_EXPONENT, exponent);
	msg_nest_end(msg, nest);
}

static void put_full_port(struct message *msg, uint32_t index)
{
	struct nlattr *port, *counters;
	unsigned int attr;

	port = feed_port_start(msg, NVLFABRIC_PORT_KIND_NVLINK, index, NVLFABRIC_PORT_STATE_UP);
	msg_u32(msg, NVLFABRIC_A_PORT_GENERATION, 5);
	msg_u64(msg, NVLFABRIC_A_PORT_CAPACITY_BYTES_PER_SEC, 50000000000);
	msg_u64(msg, NVLFABRIC_A_PORT_LINE_RATE_BYTES_PER_SEC, 53125000000);
	msg_u32(msg, NVLFABRIC_A_PORT_PEER_TYPE, NVLFABRIC_DEVICE_TYPE_SWITCH);
	msg_text(msg, NVLFABRIC_A_PORT_PEER, "switch7");
	msg_u32(msg, NVLFABRIC_A_PORT_PEER_PORT, fed_value(index, NVLFABRIC_A_PORT_PEER_PORT));
	msg_flag(msg, NVLFABRIC_A_PORT_PEER_INFERRED);
	for (attr = NVLFABRIC_A_PORT_TX_BYTES_PER_SEC; attr <= NVLFABRIC_A_PORT_RX_BYTES_PER_SEC;
	     attr++)
		msg_u64(msg, attr, fed_value(index, attr));
	msg_u32(msg, NVLFABRIC_A_PORT_TRAFFIC_BASIS, NVLFABRIC_TRAFFIC_BASIS_WIRE);
	msg_u32(msg, NVLFABRIC_A_PORT_COUNTED_PPM, 750000);
	put_ber(msg, NVLFABRIC_A_PORT_EFFECTIVE_BER, 2, 12);
	put_ber(msg, NVLFABRIC_A_PORT_SYMBOL_BER, 0, 0);
	put_ber(msg, NVLFABRIC_A_PORT_RAW_BER, 15, 254);

	counters = msg_nest(msg, NVLFABRIC_A_PORT_COUNTERS);
	for (attr = NVLFABRIC_A_COUNTER_PAD + 1; attr <= NVLFABRIC_A_COUNTER_MAX; attr++)
		msg_u64(msg, attr, fed_counter(index, attr));
	msg_nest_end(msg, counters);
	msg_nest_end(msg, port);
}

static void put_full_device(struct message *msg)
{
	msg_text(msg, NVLFABRIC_A_DEVICE_UUID, "GPU-0e5c2b9a-31d4-4f6b-8a77-c2d1e0f49b35");
	msg_text(msg, NVLFABRIC_A_DEVICE_MODEL, "Fed Model 9");
	msg_u64(msg, NVLFABRIC_A_DEVICE_AGE_MS, 1000000);
	msg_u64(msg, NVLFABRIC_A_DEVICE_EPOCH, 7);
	msg_u32(msg, NVLFABRIC_A_DEVICE_MODULE_ID, 4);
	msg_u32(msg, NVLFABRIC_A_DEVICE_SLOT, 24);
	msg_u32(msg, NVLFABRIC_A_DEVICE_TRAY, 14);
	msg_text(msg, NVLFABRIC_A_DEVICE_CHASSIS_SERIAL, "1820000000042");
	msg_u32(msg, NVLFABRIC_A_DEVICE_SOCKET, 3);
	msg_text(msg, NVLFABRIC_A_DEVICE_NUMA_NODES, "18-25");
	msg_text(msg, NVLFABRIC_A_DEVICE_NET_ADAPTERS, "0000:03:00.0");
	feed_fabric(msg, NVLFABRIC_FABRIC_STATE_COMPLETED, NVLFABRIC_FABRIC_HEALTH_HEALTHY);
}

struct message *feed_message(const struct feed *feed)
{
	uint32_t source = feed->pci ? NVLFABRIC_SOURCE_NVML : NVLFABRIC_SOURCE_SIMULATED;
	struct message *msg = msg_new(NVLFABRIC_CMD_FEED, 0);
	unsigned int i;

	if (feed->name)
		msg_text(msg, NVLFABRIC_A_DEVICE_NAME, feed->name);
	if (feed->node)
		msg_text(msg, NVLFABRIC_A_DEVICE_NODE, feed->node);
	if (feed->pci)
		msg_text(msg, NVLFABRIC_A_DEVICE_PCI, feed->pci);
	msg_u32(msg, NVLFABRIC_A_DEVICE_TYPE, feed->type ?: NVLFABRIC_DEVICE_TYPE_GPU);
	msg_u32(msg, NVLFABRIC_A_DEVICE_STATE, feed->state ?: NVLFABRIC_DEVICE_STATE_OK);
	msg_u32(msg, NVLFABRIC_A_DEVICE_SOURCE, feed->source ?: source);
	msg_u32(msg, NVLFABRIC_A_DEVICE_INTERVAL_MS, feed->interval_ms ?: 3600000);
	if (feed->full)
		put_full_device(msg);
	for (i = 0; i < feed->nr_ports; i++) {
		if (feed->full)
			put_full_port(msg, i);
		else
			feed_port(msg, i, NVLFABRIC_PORT_STATE_UP);
	}
	return msg;
}

int feed(struct genl *genl, const struct feed *feed)
{
	return genl_call(genl, feed_message(feed), NULL);
}

void must_feed(struct genl *genl, const struct feed *values)
{
	int err = feed(genl, values);

	if (err)
		die("%s was refused with %d: %s", values->name, err, genl->extack);
}

int feed_end(struct genl *genl, const char *node, const char *name)
{
	struct message *msg = msg_new(NVLFABRIC_CMD_FEED_END, 0);

	if (node)
		msg_text(msg, NVLFABRIC_A_DEVICE_NODE, node);
	msg_text(msg, NVLFABRIC_A_DEVICE_NAME, name);
	return genl_call(genl, msg, NULL);
}
