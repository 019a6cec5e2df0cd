// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "host.h"
#include "netlink.h"

static const void *attr_data(const struct nlattr *attr)
{
	return (const char *)attr + NLA_HDRLEN;
}

static struct attrs parse(const char *data, const char *end)
{
	struct attrs attrs = {};

	while (data + NLA_HDRLEN <= end) {
		const struct nlattr *attr = (const void *)data;

		if (attr->nla_len < NLA_HDRLEN || data + attr->nla_len > end ||
		    (attr->nla_type & NLA_TYPE_MASK) >= GENL_MAX_ATTRS)
			die("the kernel sent a malformed attribute");
		attrs.at[attr->nla_type & NLA_TYPE_MASK] = attr;
		data += NLA_ALIGN(attr->nla_len);
	}
	return attrs;
}

struct attrs attr_nest(const struct nlattr *nest)
{
	return nest ? parse(attr_data(nest), (const char *)nest + nest->nla_len) : (struct attrs){};
}

uint64_t attr_number(const struct nlattr *attr)
{
	uint64_t wide;

	if (!attr)
		return ABSENT;
	switch (attr->nla_len - NLA_HDRLEN) {
	case sizeof(uint16_t):
		return *(const uint16_t *)attr_data(attr);
	case sizeof(uint32_t):
		return *(const uint32_t *)attr_data(attr);
	case sizeof(uint64_t):
		memcpy(&wide, attr_data(attr), sizeof(wide));
		return wide;
	default:
		die("attribute %u is no integer", attr->nla_type);
	}
}

const char *attr_text(const struct nlattr *attr)
{
	return attr ? attr_data(attr) : "<absent>";
}

struct message *msg_new(uint8_t command, uint16_t flags)
{
	static __thread struct message msg;

	msg.header = (struct nlmsghdr){
		.nlmsg_len = NLMSG_LENGTH(GENL_HDRLEN),
		.nlmsg_flags = NLM_F_REQUEST | flags,
	};
	msg.genl = (struct genlmsghdr){ .cmd = command, .version = NVLFABRIC_FAMILY_VERSION };
	return &msg;
}

struct nlattr *msg_put(struct message *msg, uint16_t type, const void *data, size_t length)
{
	struct nlattr *attr = (void *)((char *)msg + msg->header.nlmsg_len);
	size_t space = NLA_HDRLEN + NLA_ALIGN(length);

	if (msg->header.nlmsg_len + space > sizeof(*msg))
		die("the message is full");
	memset(attr, 0, space);
	attr->nla_type = type;
	attr->nla_len = NLA_HDRLEN + length;
	if (length)
		memcpy(attr + 1, data, length);
	msg->header.nlmsg_len += space;
	return attr;
}

void msg_u32(struct message *msg, uint16_t type, uint32_t value)
{
	msg_put(msg, type, &value, sizeof(value));
}

void msg_u64(struct message *msg, uint16_t type, uint64_t value)
{
	msg_put(msg, type, &value, sizeof(value));
}

void msg_text(struct message *msg, uint16_t type, const char *text)
{
	msg_put(msg, type, text, strlen(text) + 1);
}

void msg_flag(struct message *msg, uint16_t type)
{
	msg_put(msg, type, NULL, 0);
}

struct nlattr *msg_nest(struct message *msg, uint16_t type)
{
	return msg_put(msg, type | NLA_F_NESTED, NULL, 0);
}

void msg_nest_end(struct message *msg, struct nlattr *nest)
{
	nest->nla_len = (char *)msg + msg->header.nlmsg_len - (char *)nest;
}

void genl_send(struct genl *genl, struct message *msg)
{
	msg->header.nlmsg_type = genl->family;
	genl->extack[0] = '\0';
	genl->interrupted = false;
	if (send(genl->fd, msg, msg->header.nlmsg_len, 0) < 0)
		die("cannot send to netlink");
}

/* An acknowledgement and a dump's end both start with an error code, and may end in attributes. */
static int read_status(struct genl *genl, const struct nlmsghdr *header)
{
	size_t size = header->nlmsg_type == NLMSG_ERROR ? sizeof(struct nlmsgerr) : sizeof(int);
	const char *data = NLMSG_DATA(header);
	struct attrs attrs;

	if (header->nlmsg_flags & NLM_F_ACK_TLVS) {
		attrs = parse(data + size, (const char *)header + header->nlmsg_len);
		if (attrs.at[NLMSGERR_ATTR_MSG])
			snprintf(genl->extack, sizeof(genl->extack), "%s",
				 attr_text(attrs.at[NLMSGERR_ATTR_MSG]));
	}
	return *(const int *)data;
}

int genl_receive(struct genl *genl, struct attrs *attrs)
{
	const struct nlmsghdr *header;
	const struct genlmsghdr *genl_header;

	if (genl->offset >= genl->length) {
		ssize_t length = recv(genl->fd, genl->received, sizeof(genl->received), 0);

		if (length < 0)
			return -errno;
		genl->offset = 0;
		genl->length = length;
	}
	header = (const void *)(genl->received + genl->offset);
	genl->offset += NLMSG_ALIGN(header->nlmsg_len);
	genl->interrupted |= !!(header->nlmsg_flags & NLM_F_DUMP_INTR);
	if (header->nlmsg_type == NLMSG_ERROR || header->nlmsg_type == NLMSG_DONE)
		return read_status(genl, header);

	if (attrs) {
		genl_header = NLMSG_DATA(header);
		*attrs = parse((const char *)genl_header + GENL_HDRLEN,
			       (const char *)header + header->nlmsg_len);
		attrs->command = genl_header->cmd;
	}
	return 1;
}

int genl_call(struct genl *genl, struct message *msg, struct attrs *reply)
{
	if (!reply)
		msg->header.nlmsg_flags |= NLM_F_ACK;
	genl_send(genl, msg);
	return genl_receive(genl, reply);
}

int genl_count(struct genl *genl, struct message *msg)
{
	int ret, count = 0;

	genl_send(genl, msg);
	while ((ret = genl_receive(genl, NULL)) > 0)
		count++;
	return ret ?: count;
}

bool genl_has_input(struct genl *genl)
{
	return genl->offset < genl->length ||
	       poll(&(struct pollfd){ .fd = genl->fd, .events = POLLIN }, 1, 0) > 0;
}

void genl_resolve(struct genl *genl)
{
	struct message *msg = msg_new(CTRL_CMD_GETFAMILY, 0);
	struct attrs reply = {}, group;

	genl->family = GENL_ID_CTRL;
	msg_text(msg, CTRL_ATTR_FAMILY_NAME, NVLFABRIC_FAMILY_NAME);
	if (genl_call(genl, msg, &reply) != 1)
		die("the kernel has no " NVLFABRIC_FAMILY_NAME " family");
	genl->family = attr_number(reply.at[CTRL_ATTR_FAMILY_ID]);
	group = attr_nest(attr_nest(reply.at[CTRL_ATTR_MCAST_GROUPS]).at[1]);
	if (strcmp(attr_text(group.at[CTRL_ATTR_MCAST_GRP_NAME]), NVLFABRIC_MCGRP_MONITOR) != 0)
		die("the family has no " NVLFABRIC_MCGRP_MONITOR " group");
	genl->monitor_group = attr_number(group.at[CTRL_ATTR_MCAST_GRP_ID]);
}

void genl_open_as(struct genl *genl, uint32_t portid)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_pid = portid };
	struct timeval timeout = { .tv_sec = PATIENCE_MS / 1000 };
	int on = 1;

	genl->offset = 0;
	genl->length = 0;
	genl->fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC);
	if (genl->fd < 0 || bind(genl->fd, (void *)&address, sizeof(address)) ||
	    setsockopt(genl->fd, SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on)) ||
	    setsockopt(genl->fd, SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on)) ||
	    setsockopt(genl->fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)))
		die("cannot open a netlink socket");
	genl_resolve(genl);
}

void genl_open(struct genl *genl)
{
	genl_open_as(genl, 0);
}

void genl_open_monitor(struct genl *genl)
{
	genl_open(genl);
	if (setsockopt(genl->fd, SOL_NETLINK, NETLINK_ADD_MEMBERSHIP, &genl->monitor_group,
		       sizeof(genl->monitor_group)))
		die("cannot join the monitor group");
}

void genl_close(struct genl *genl)
{
	close(genl->fd);
	genl->fd = -1;
}

int get_device(struct genl *genl, const char *name, struct attrs *reply)
{
	struct message *msg = msg_new(NVLFABRIC_CMD_DEVICE_GET, 0);

	msg_text(msg, NVLFABRIC_A_DEVICE_NAME, name);
	return genl_call(genl, msg, reply);
}

int get_port(struct genl *genl, const char *device, uint32_t kind, uint32_t index,
	     struct attrs *reply)
{
	struct message *msg = msg_new(NVLFABRIC_CMD_PORT_GET, 0);

	msg_text(msg, NVLFABRIC_A_PORT_DEVICE, device);
	msg_u32(msg, NVLFABRIC_A_PORT_KIND, kind);
	msg_u32(msg, NVLFABRIC_A_PORT_INDEX, index);
	return genl_call(genl, msg, reply);
}
