// SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause)
/* Do not edit directly, auto-generated from: */
/*	uapi/nvlfabric.yaml */
/* YNL-GEN kernel source */

#include <net/netlink.h>
#include <net/genetlink.h>

#include "ops.h"

#include <uapi/nvlfabric.h>

/* Common nested types */
const struct nla_policy nvlfabric_ber_nl_policy[NVLFABRIC_A_BER_EXPONENT + 1] = {
	[NVLFABRIC_A_BER_MANTISSA] = { .type = NLA_U32, },
	[NVLFABRIC_A_BER_EXPONENT] = NLA_POLICY_MAX(NLA_U32, 255),
};

const struct nla_policy nvlfabric_counter_nl_policy[NVLFABRIC_A_COUNTER_FEC_BIN15 + 1] = {
	[NVLFABRIC_A_COUNTER_TX_BYTES] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_RX_BYTES] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_TX_PACKETS] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_RX_PACKETS] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_CPU_TX_BYTES] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_CPU_RX_BYTES] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_LINK_RECOVERIES] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_LINK_RECOVERY_FAILURES] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_LINK_DOWNS] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_REPLAY_ERRORS] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_REPLAY_B2B_ERRORS] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_CRC_ERRORS] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_CRC_DATA_ERRORS] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_ECC_ERRORS] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_SYMBOL_ERRORS] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_EFFECTIVE_ERRORS] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_RX_ERRORS] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_RX_REMOTE_ERRORS] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_RX_GENERAL_ERRORS] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_MALFORMED_PACKETS] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_BUFFER_OVERRUNS] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_LINK_INTEGRITY_ERRORS] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_TX_DISCARDS] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_RAW_ERRORS_LANE0] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_RAW_ERRORS_LANE1] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_PLR_RETRY_BLOCKS] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_FEC_BIN0] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_FEC_BIN1] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_FEC_BIN2] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_FEC_BIN3] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_FEC_BIN4] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_FEC_BIN5] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_FEC_BIN6] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_FEC_BIN7] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_FEC_BIN8] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_FEC_BIN9] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_FEC_BIN10] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_FEC_BIN11] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_FEC_BIN12] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_FEC_BIN13] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_FEC_BIN14] = { .type = NLA_U64, },
	[NVLFABRIC_A_COUNTER_FEC_BIN15] = { .type = NLA_U64, },
};

const struct nla_policy nvlfabric_fabric_nl_policy[NVLFABRIC_A_FABRIC_PREVIOUS_HEALTH + 1] = {
	[NVLFABRIC_A_FABRIC_STATE] = NLA_POLICY_MAX(NLA_U32, 5),
	[NVLFABRIC_A_FABRIC_CLUSTER_UUID] = { .type = NLA_NUL_STRING, .len = NVLFABRIC_MAX_TEXT_LEN, },
	[NVLFABRIC_A_FABRIC_CLIQUE_ID] = { .type = NLA_U32, },
	[NVLFABRIC_A_FABRIC_HEALTH] = NLA_POLICY_MAX(NLA_U32, 3),
	[NVLFABRIC_A_FABRIC_STATUS] = { .type = NLA_U32, },
	[NVLFABRIC_A_FABRIC_HEALTH_MASK] = { .type = NLA_U32, },
	[NVLFABRIC_A_FABRIC_PREVIOUS_STATE] = NLA_POLICY_MAX(NLA_U32, 5),
	[NVLFABRIC_A_FABRIC_PREVIOUS_HEALTH] = NLA_POLICY_MAX(NLA_U32, 3),
};

const struct nla_policy nvlfabric_port_sample_nl_policy[NVLFABRIC_A_PORT_COUNTERS + 1] = {
	[NVLFABRIC_A_PORT_KIND] = NLA_POLICY_MAX(NLA_U32, 1),
	[NVLFABRIC_A_PORT_INDEX] = { .type = NLA_U32, },
	[NVLFABRIC_A_PORT_STATE] = NLA_POLICY_MAX(NLA_U32, 6),
	[NVLFABRIC_A_PORT_GENERATION] = { .type = NLA_U32, },
	[NVLFABRIC_A_PORT_CAPACITY_BYTES_PER_SEC] = { .type = NLA_U64, },
	[NVLFABRIC_A_PORT_LINE_RATE_BYTES_PER_SEC] = { .type = NLA_U64, },
	[NVLFABRIC_A_PORT_PEER_TYPE] = NLA_POLICY_MAX(NLA_U32, 3),
	[NVLFABRIC_A_PORT_PEER] = { .type = NLA_NUL_STRING, .len = NVLFABRIC_MAX_TEXT_LEN, },
	[NVLFABRIC_A_PORT_PEER_PORT] = { .type = NLA_U32, },
	[NVLFABRIC_A_PORT_PEER_INFERRED] = { .type = NLA_FLAG, },
	[NVLFABRIC_A_PORT_TX_BYTES_PER_SEC] = { .type = NLA_U64, },
	[NVLFABRIC_A_PORT_RX_BYTES_PER_SEC] = { .type = NLA_U64, },
	[NVLFABRIC_A_PORT_TRAFFIC_BASIS] = NLA_POLICY_MAX(NLA_U32, 2),
	[NVLFABRIC_A_PORT_COUNTED_PPM] = { .type = NLA_U32, },
	[NVLFABRIC_A_PORT_EFFECTIVE_BER] = NLA_POLICY_NESTED(nvlfabric_ber_nl_policy),
	[NVLFABRIC_A_PORT_SYMBOL_BER] = NLA_POLICY_NESTED(nvlfabric_ber_nl_policy),
	[NVLFABRIC_A_PORT_RAW_BER] = NLA_POLICY_NESTED(nvlfabric_ber_nl_policy),
	[NVLFABRIC_A_PORT_COUNTERS] = NLA_POLICY_NESTED(nvlfabric_counter_nl_policy),
};

/* NVLFABRIC_CMD_DEVICE_GET - do */
const struct nla_policy nvlfabric_device_get_nl_policy[NVLFABRIC_A_DEVICE_REMOTE + 1] = {
	[NVLFABRIC_A_DEVICE_NAME] = { .type = NLA_NUL_STRING, .len = NVLFABRIC_MAX_TEXT_LEN, },
	[NVLFABRIC_A_DEVICE_NODE] = { .type = NLA_NUL_STRING, .len = NVLFABRIC_MAX_NODE_LEN, },
	[NVLFABRIC_A_DEVICE_REMOTE] = { .type = NLA_FLAG, },
};

/* NVLFABRIC_CMD_PORT_GET - do */
const struct nla_policy nvlfabric_port_get_nl_policy[NVLFABRIC_A_PORT_INDEX + 1] = {
	[NVLFABRIC_A_PORT_DEVICE] = { .type = NLA_NUL_STRING, .len = NVLFABRIC_MAX_TEXT_LEN, },
	[NVLFABRIC_A_PORT_NODE] = { .type = NLA_NUL_STRING, .len = NVLFABRIC_MAX_NODE_LEN, },
	[NVLFABRIC_A_PORT_REMOTE] = { .type = NLA_FLAG, },
	[NVLFABRIC_A_PORT_KIND] = NLA_POLICY_MAX(NLA_U32, 1),
	[NVLFABRIC_A_PORT_INDEX] = { .type = NLA_U32, },
};

/* NVLFABRIC_CMD_FEED - do */
const struct nla_policy nvlfabric_feed_nl_policy[NVLFABRIC_A_DEVICE_PORT + 1] = {
	[NVLFABRIC_A_DEVICE_NAME] = { .type = NLA_NUL_STRING, .len = NVLFABRIC_MAX_TEXT_LEN, },
	[NVLFABRIC_A_DEVICE_NODE] = { .type = NLA_NUL_STRING, .len = NVLFABRIC_MAX_NODE_LEN, },
	[NVLFABRIC_A_DEVICE_TYPE] = NLA_POLICY_MAX(NLA_U32, 3),
	[NVLFABRIC_A_DEVICE_STATE] = NLA_POLICY_MAX(NLA_U32, 5),
	[NVLFABRIC_A_DEVICE_SOURCE] = NLA_POLICY_MAX(NLA_U32, 7),
	[NVLFABRIC_A_DEVICE_PCI] = { .type = NLA_NUL_STRING, .len = NVLFABRIC_MAX_TEXT_LEN, },
	[NVLFABRIC_A_DEVICE_UUID] = { .type = NLA_NUL_STRING, .len = NVLFABRIC_MAX_TEXT_LEN, },
	[NVLFABRIC_A_DEVICE_MODEL] = { .type = NLA_NUL_STRING, .len = NVLFABRIC_MAX_TEXT_LEN, },
	[NVLFABRIC_A_DEVICE_AGE_MS] = { .type = NLA_U64, },
	[NVLFABRIC_A_DEVICE_INTERVAL_MS] = { .type = NLA_U32, },
	[NVLFABRIC_A_DEVICE_EPOCH] = { .type = NLA_U64, },
	[NVLFABRIC_A_DEVICE_MODULE_ID] = { .type = NLA_U32, },
	[NVLFABRIC_A_DEVICE_SLOT] = { .type = NLA_U32, },
	[NVLFABRIC_A_DEVICE_TRAY] = { .type = NLA_U32, },
	[NVLFABRIC_A_DEVICE_CHASSIS_SERIAL] = { .type = NLA_NUL_STRING, .len = NVLFABRIC_MAX_TEXT_LEN, },
	[NVLFABRIC_A_DEVICE_SOCKET] = { .type = NLA_U32, },
	[NVLFABRIC_A_DEVICE_NUMA_NODES] = { .type = NLA_NUL_STRING, .len = NVLFABRIC_MAX_TEXT_LEN, },
	[NVLFABRIC_A_DEVICE_NET_ADAPTERS] = { .type = NLA_NUL_STRING, .len = NVLFABRIC_MAX_TEXT_LEN, },
	[NVLFABRIC_A_DEVICE_FABRIC] = NLA_POLICY_NESTED(nvlfabric_fabric_nl_policy),
	[NVLFABRIC_A_DEVICE_PORT] = NLA_POLICY_NESTED(nvlfabric_port_sample_nl_policy),
};

/* NVLFABRIC_CMD_FEED_END - do */
const struct nla_policy nvlfabric_feed_end_nl_policy[NVLFABRIC_A_DEVICE_NODE + 1] = {
	[NVLFABRIC_A_DEVICE_NAME] = { .type = NLA_NUL_STRING, .len = NVLFABRIC_MAX_TEXT_LEN, },
	[NVLFABRIC_A_DEVICE_NODE] = { .type = NLA_NUL_STRING, .len = NVLFABRIC_MAX_NODE_LEN, },
};

/* Ops table for nvlfabric */
const struct genl_ops nvlfabric_nl_ops[4] = {
	{
		.cmd		= NVLFABRIC_CMD_DEVICE_GET,
		.doit		= nvlfabric_nl_device_get_doit,
		.dumpit		= nvlfabric_nl_device_get_dumpit,
		.policy		= nvlfabric_device_get_nl_policy,
		.maxattr	= NVLFABRIC_A_DEVICE_REMOTE,
	},
	{
		.cmd		= NVLFABRIC_CMD_PORT_GET,
		.doit		= nvlfabric_nl_port_get_doit,
		.dumpit		= nvlfabric_nl_port_get_dumpit,
		.policy		= nvlfabric_port_get_nl_policy,
		.maxattr	= NVLFABRIC_A_PORT_INDEX,
	},
	{
		.cmd		= NVLFABRIC_CMD_FEED,
		.doit		= nvlfabric_nl_feed_doit,
		.policy		= nvlfabric_feed_nl_policy,
		.maxattr	= NVLFABRIC_A_DEVICE_PORT,
	},
	{
		.cmd		= NVLFABRIC_CMD_FEED_END,
		.doit		= nvlfabric_nl_feed_end_doit,
		.policy		= nvlfabric_feed_end_nl_policy,
		.maxattr	= NVLFABRIC_A_DEVICE_NODE,
	},
};

static const struct genl_multicast_group nvlfabric_nl_mcgrps[] = {
	[NVLFABRIC_NLGRP_MONITOR] = { "monitor", },
};
