// SPDX-License-Identifier: GPL-2.0
/* The requests device-get and port-get. */
#include "core/device.h"
#include "netlink/family.h"
#include "netlink/ops.h"
#include "netlink/put.h"

/* Where a dump resumes. */
struct cursor {
	unsigned long device_id;
	unsigned int position;
};

static struct cursor *dump_cursor(struct netlink_callback *cb)
{
	BUILD_BUG_ON(sizeof(struct cursor) > sizeof(cb->ctx));
	return (struct cursor *)cb->ctx;
}

static bool may_read_traffic(const struct sk_buff *request)
{
	return nvl_public_counters || nvl_sender_is_privileged(request);
}

static struct nvl_device *find_device(const struct nlattr *node, const struct nlattr *name,
				      struct netlink_ext_ack *extack)
{
	struct nvl_device *dev;

	if (!name) {
		NL_SET_ERR_MSG(extack, "The request names no device");
		return ERR_PTR(-EINVAL);
	}
	dev = nvl_device_find(node ? nla_data(node) : "", nla_data(name));
	if (!dev) {
		NL_SET_ERR_MSG_ATTR(extack, name, "No device has this name");
		return ERR_PTR(-ENODEV);
	}
	return dev;
}

static int put_requested_device(struct sk_buff *msg, const struct sk_buff *request,
				struct genl_info *info)
{
	struct nvl_device *dev = find_device(info->attrs[NVLFABRIC_A_DEVICE_NODE],
					     info->attrs[NVLFABRIC_A_DEVICE_NAME], info->extack);

	return IS_ERR(dev) ? PTR_ERR(dev) : nvl_put_device(msg, dev, NULL);
}

static int put_requested_port(struct sk_buff *msg, const struct sk_buff *request,
			      struct genl_info *info)
{
	const struct nlattr *index = info->attrs[NVLFABRIC_A_PORT_INDEX];
	const struct nlattr *kind = info->attrs[NVLFABRIC_A_PORT_KIND];
	struct nvl_device *dev;
	int position;

	dev = find_device(info->attrs[NVLFABRIC_A_PORT_NODE], info->attrs[NVLFABRIC_A_PORT_DEVICE],
			  info->extack);
	if (IS_ERR(dev))
		return PTR_ERR(dev);
	if (!kind || !index) {
		GENL_SET_ERR_MSG(info, "A port is named by its kind and index");
		return -EINVAL;
	}
	position =
		nvl_sample_find_port(nvl_device_sample(dev), nla_get_u32(kind), nla_get_u32(index));
	if (position < 0) {
		NL_SET_ERR_MSG_ATTR(info->extack, index, "The device has no such port");
		return -ENODEV;
	}
	return nvl_put_port(msg, dev, position, may_read_traffic(request));
}

static int reply(const struct sk_buff *request, struct genl_info *info,
		 int (*put)(struct sk_buff *, const struct sk_buff *, struct genl_info *))
{
	struct sk_buff *msg;
	void *header;
	int err;

	msg = genlmsg_new(GENLMSG_DEFAULT_SIZE, GFP_KERNEL);
	if (!msg)
		return -ENOMEM;
	header = genlmsg_put_reply(msg, info, &nvl_family, 0, info->genlhdr->cmd);

	mutex_lock(&nvl_lock);
	err = header ? put(msg, request, info) : -EMSGSIZE;
	mutex_unlock(&nvl_lock);
	if (err) {
		nlmsg_free(msg);
		return err;
	}
	genlmsg_end(msg, header);
	return genlmsg_reply(msg, info);
}

int nvlfabric_nl_device_get_doit(struct sk_buff *skb, struct genl_info *info)
{
	return reply(skb, info, put_requested_device);
}

int nvlfabric_nl_port_get_doit(struct sk_buff *skb, struct genl_info *info)
{
	return reply(skb, info, put_requested_port);
}

/* The request has passed its policy. Where the parsed copy is kept depends on the kernel. */
static const struct nlattr *dump_attr(const struct netlink_callback *cb, int attr)
{
	return nlmsg_find_attr(cb->nlh, GENL_HDRLEN, attr);
}

static void *dump_begin(struct sk_buff *skb, struct netlink_callback *cb, u8 command)
{
	return genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq, &nvl_family,
			   NLM_F_MULTI, command);
}

/* Keep the message that dump_begin() started, or drop it if it did not fit. */
static int dump_end(struct sk_buff *skb, struct netlink_callback *cb, void *header, int err)
{
	if (err) {
		genlmsg_cancel(skb, header);
		return err;
	}
	genl_dump_check_consistent(cb, header);
	genlmsg_end(skb, header);
	return 0;
}

/* A full buffer means "call again", unless not even one message fitted. */
static int dump_result(const struct sk_buff *skb, int err)
{
	return err == -EMSGSIZE && skb->len ? skb->len : err;
}

int nvlfabric_nl_device_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	bool remote = dump_attr(cb, NVLFABRIC_A_DEVICE_REMOTE);
	struct cursor *cursor = dump_cursor(cb);
	struct nvl_device *dev;
	void *header;
	int err = 0;

	mutex_lock(&nvl_lock);
	cb->seq = nvl_generation;
	nvl_for_each_device(dev) {
		if (dev->id < cursor->device_id || nvl_device_is_remote(dev) != remote)
			continue;
		header = dump_begin(skb, cb, NVLFABRIC_CMD_DEVICE_GET);
		err = dump_end(skb, cb, header,
			       header ? nvl_put_device(skb, dev, NULL) : -EMSGSIZE);
		if (err)
			break;
		cursor->device_id = dev->id + 1;
	}
	mutex_unlock(&nvl_lock);
	return dump_result(skb, err);
}

static int dump_ports(struct sk_buff *skb, struct netlink_callback *cb,
		      const struct nvl_device *dev, bool with_traffic)
{
	struct cursor *cursor = dump_cursor(cb);
	void *header;
	int err;

	if (dev->id < cursor->device_id)
		return 0;
	if (dev->id > cursor->device_id)
		*cursor = (struct cursor){ .device_id = dev->id };

	for (; cursor->position < nvl_device_sample(dev)->nr_ports; cursor->position++) {
		header = dump_begin(skb, cb, NVLFABRIC_CMD_PORT_GET);
		err = header ? nvl_put_port(skb, dev, cursor->position, with_traffic) : -EMSGSIZE;
		if (dump_end(skb, cb, header, err))
			return err;
	}
	return 0;
}

int nvlfabric_nl_port_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	const struct nlattr *name = dump_attr(cb, NVLFABRIC_A_PORT_DEVICE);
	bool remote = dump_attr(cb, NVLFABRIC_A_PORT_REMOTE);
	bool with_traffic = may_read_traffic(cb->skb);
	struct nvl_device *dev;
	int err = 0;

	mutex_lock(&nvl_lock);
	cb->seq = nvl_generation;
	if (name) {
		dev = find_device(dump_attr(cb, NVLFABRIC_A_PORT_NODE), name, cb->extack);
		err = IS_ERR(dev) ? PTR_ERR(dev) : dump_ports(skb, cb, dev, with_traffic);
	} else {
		nvl_for_each_device(dev) {
			if (nvl_device_is_remote(dev) == remote)
				err = dump_ports(skb, cb, dev, with_traffic);
			if (err)
				break;
		}
	}
	mutex_unlock(&nvl_lock);
	return dump_result(skb, err);
}
