/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A bare client of the nvlfabric family. It shares no code with the programs, and unlike libnl it
 * will send whatever it is told to.
 */
#ifndef SELFTESTS_NETLINK_H
#define SELFTESTS_NETLINK_H

#include <linux/genetlink.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "uapi/nvlfabric.h"

#define GENL_MAX_ATTRS 64

struct genl {
	int fd;
	uint16_t family;
	uint32_t monitor_group;
	/* The kernel's sentence on the last error, or "". */
	char extack[256];
	/* A message of the last dump had NLM_F_DUMP_INTR. */
	bool interrupted;
	size_t offset;
	size_t length;
	char received[32768] __attribute__((aligned(8)));
};

struct message {
	struct nlmsghdr header;
	struct genlmsghdr genl;
	char attrs[160 * 1024];
};

/* Attributes by type. They point into the socket's buffer, until its next receive. */
struct attrs {
	uint8_t command;
	const struct nlattr *at[GENL_MAX_ATTRS];
};

/* With @portid 0 the kernel picks one. Aborts unless the module is loaded. */
void genl_open_as(struct genl *genl, uint32_t portid);
void genl_open(struct genl *genl);
void genl_open_monitor(struct genl *genl);
/* Look the family up again, as after a reload of the module. */
void genl_resolve(struct genl *genl);
void genl_close(struct genl *genl);

/* Start the calling thread's one message. */
struct message *msg_new(uint8_t command, uint16_t flags);
struct nlattr *msg_put(struct message *msg, uint16_t type, const void *data, size_t length);
void msg_u32(struct message *msg, uint16_t type, uint32_t value);
void msg_u64(struct message *msg, uint16_t type, uint64_t value);
void msg_text(struct message *msg, uint16_t type, const char *text);
void msg_flag(struct message *msg, uint16_t type);
struct nlattr *msg_nest(struct message *msg, uint16_t type);
void msg_nest_end(struct message *msg, struct nlattr *nest);

void genl_send(struct genl *genl, struct message *msg);
/* 1 for a message; 0 for an acknowledgement or a dump's end; or -errno. -EAGAIN is a timeout. */
int genl_receive(struct genl *genl, struct attrs *attrs);
/* Send, then receive once: 1 and @reply for a get, 0 for a feed that was taken, or -errno. */
int genl_call(struct genl *genl, struct message *msg, struct attrs *reply);
/* Send a dump request and count the answers, or -errno. */
int genl_count(struct genl *genl, struct message *msg);
bool genl_has_input(struct genl *genl);

/* As genl_call(). */
int get_device(struct genl *genl, const char *name, struct attrs *reply);
int get_port(struct genl *genl, const char *device, uint32_t kind, uint32_t index,
	     struct attrs *reply);

/* An integer of either width; ABSENT if @attr is NULL. */
#define ABSENT UINT64_MAX
uint64_t attr_number(const struct nlattr *attr);
/* "<absent>" if @attr is NULL. */
const char *attr_text(const struct nlattr *attr);
/* Empty if @nest is NULL. */
struct attrs attr_nest(const struct nlattr *nest);

#endif /* SELFTESTS_NETLINK_H */
