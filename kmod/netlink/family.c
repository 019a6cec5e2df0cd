// SPDX-License-Identifier: GPL-2.0
/* The generic netlink family and its notifications. */
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/module.h>
#include <net/sock.h>

#include "core/device.h"
#include "netlink/family.h"
#include "netlink/ops.h"
#include "netlink/put.h"

static const struct genl_multicast_group groups[] = {
	[NVLFABRIC_NLGRP_MONITOR] = { .name = NVLFABRIC_MCGRP_MONITOR },
};

/* Devices belong to the host, so the family is in the initial network namespace only. */
struct genl_family nvl_family __ro_after_init = {
	.name = NVLFABRIC_FAMILY_NAME,
	.version = NVLFABRIC_FAMILY_VERSION,
	.parallel_ops = true,
	.module = THIS_MODULE,
	.ops = nvlfabric_nl_ops,
	.n_ops = ARRAY_SIZE(nvlfabric_nl_ops),
	.mcgrps = groups,
	.n_mcgrps = ARRAY_SIZE(groups),
};

/*
 * What counts is who opened the socket, not who holds it now. A daemon can then drop every
 * capability and still feed a module that is loaded later.
 */
bool nvl_sender_is_privileged(const struct sk_buff *request)
{
	const struct socket *socket = NETLINK_CB(request).sk->sk_socket;

	return socket && socket->file &&
	       file_ns_capable(socket->file, &init_user_ns, CAP_NET_ADMIN);
}

static int put_event(struct sk_buff *msg, const struct nvl_event *event)
{
	static const u8 commands[] = {
		[NVL_EVENT_CREATE] = NVLFABRIC_CMD_DEVICE_CREATE_NTF,
		[NVL_EVENT_DELETE] = NVLFABRIC_CMD_DEVICE_DELETE_NTF,
		[NVL_EVENT_STATE] = NVLFABRIC_CMD_DEVICE_CHANGE_NTF,
		[NVL_EVENT_FABRIC] = NVLFABRIC_CMD_FABRIC_CHANGE_NTF,
		[NVL_EVENT_PORT] = NVLFABRIC_CMD_PORT_CHANGE_NTF,
	};
	void *header = genlmsg_put(msg, 0, 0, &nvl_family, 0, commands[event->type]);
	int err;

	if (!header)
		return -EMSGSIZE;
	if (event->type == NVL_EVENT_PORT)
		err = nvl_put_port_event(msg, event);
	else
		err = nvl_put_device(msg, event->dev, event);
	if (!err)
		genlmsg_end(msg, header);
	return err;
}

static void notify(const struct nvl_event *event)
{
	struct sk_buff *msg;

	if (!genl_has_listeners(&nvl_family, &init_net, NVLFABRIC_NLGRP_MONITOR))
		return;

	msg = genlmsg_new(GENLMSG_DEFAULT_SIZE, GFP_KERNEL);
	if (msg && !put_event(msg, event)) {
		genlmsg_multicast(&nvl_family, msg, 0, NVLFABRIC_NLGRP_MONITOR, GFP_KERNEL);
		return;
	}
	nlmsg_free(msg);
	/* To a listener this is an overflow: it knows to dump and catch up. */
	genl_set_err(&nvl_family, &init_net, 0, NVLFABRIC_NLGRP_MONITOR, -ENOBUFS);
}

static struct nvl_observer observer = {
	.notify = notify,
};

int nvl_netlink_init(void)
{
	int err = genl_register_family(&nvl_family);

	if (!err)
		nvl_observer_add(&observer);
	return err;
}

void nvl_netlink_exit(void)
{
	nvl_observer_remove(&observer);
	genl_unregister_family(&nvl_family);
}
