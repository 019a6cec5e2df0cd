/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause) */
/* Do not edit directly, auto-generated from: */
/*	uapi/nvlfabric.yaml */
/* YNL-GEN kernel header */

#ifndef _LINUX_NVLFABRIC_GEN_H
#define _LINUX_NVLFABRIC_GEN_H

#include <net/netlink.h>
#include <net/genetlink.h>

#include <uapi/nvlfabric.h>

/* Common nested types */
extern const struct nla_policy nvlfabric_ber_nl_policy[NVLFABRIC_A_BER_EXPONENT + 1];
extern const struct nla_policy nvlfabric_counter_nl_policy[NVLFABRIC_A_COUNTER_FEC_BIN15 + 1];
extern const struct nla_policy nvlfabric_fabric_nl_policy[NVLFABRIC_A_FABRIC_PREVIOUS_HEALTH + 1];
extern const struct nla_policy nvlfabric_port_sample_nl_policy[NVLFABRIC_A_PORT_COUNTERS + 1];

extern const struct nla_policy nvlfabric_device_get_nl_policy[NVLFABRIC_A_DEVICE_REMOTE + 1];

extern const struct nla_policy nvlfabric_port_get_nl_policy[NVLFABRIC_A_PORT_INDEX + 1];

extern const struct nla_policy nvlfabric_feed_nl_policy[NVLFABRIC_A_DEVICE_PORT + 1];

extern const struct nla_policy nvlfabric_feed_end_nl_policy[NVLFABRIC_A_DEVICE_NODE + 1];

/* Ops table for nvlfabric */
extern const struct genl_ops nvlfabric_nl_ops[4];

int nvlfabric_nl_device_get_doit(struct sk_buff *skb, struct genl_info *info);
int nvlfabric_nl_device_get_dumpit(struct sk_buff *skb,
				   struct netlink_callback *cb);
int nvlfabric_nl_port_get_doit(struct sk_buff *skb, struct genl_info *info);
int nvlfabric_nl_port_get_dumpit(struct sk_buff *skb,
				 struct netlink_callback *cb);
int nvlfabric_nl_feed_doit(struct sk_buff *skb, struct genl_info *info);
int nvlfabric_nl_feed_end_doit(struct sk_buff *skb, struct genl_info *info);

enum {
	NVLFABRIC_NLGRP_MONITOR,
};

#endif /* _LINUX_NVLFABRIC_GEN_H */
