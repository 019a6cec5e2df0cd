// SPDX-License-Identifier: GPL-2.0
/* Send COUNT damaged feed messages. Each is taken, or refused with a sentence and no effect. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/feed.h"
#include "lib/host.h"

/* Comparing the whole state costs far more than a feed. */
#define COMPARE_EVERY 100
/* Accepted messages add devices and ports, which stay. */
#define NEW_SOCKET_EVERY 2000
#define RELOAD_EVERY 20000
#define HOUR_MS 3600000

static struct genl genl;

static size_t pick(size_t count)
{
	return lrand48() % count;
}

static struct message *sound_message(void)
{
	bool full = pick(2);

	switch (pick(3)) {
	case 0:
		return feed_message(
			FEED(.name = "gpu2", .pci = GPU2_PCI, .nr_ports = 2, .full = full));
	case 1:
		return feed_message(FEED(.name = "gpu9", .nr_ports = 1, .full = full));
	default:
		return feed_message(
			FEED(.name = "gpu0", .node = "peer", .nr_ports = 2, .full = full));
	}
}

static void mutate(struct message *msg)
{
	static const uint32_t edges[] = { 0,	      1,	 3,	  4,	   5,
					  127,	      128,	 255,	  256,	   0x7fff,
					  0x8000,     0xffff,	 0x10000, 1000001, 0x7fffffff,
					  0x80000000, 0xffffffff };
	uint32_t edge = edges[pick(sizeof(edges) / sizeof(*edges))];
	size_t length = msg->header.nlmsg_len - NLMSG_LENGTH(GENL_HDRLEN);
	size_t at = length ? pick(length) : 0, word = at & ~3UL;
	size_t span = length ? NLA_ALIGN(pick(length - word) % 64) : 0;
	uint16_t half = edge;

	switch (length < 8 ? -1 : (int)pick(7)) {
	case 0:
		msg->attrs[at] ^= 1 << pick(8);
		break;
	case 1:
		msg->attrs[at] = pick(256);
		break;
	case 2:
		memcpy(msg->attrs + word, &edge, sizeof(edge));
		break;
	case 3: /* often an attribute's length or type */
		memcpy(msg->attrs + (at & ~1UL), &half, sizeof(half));
		break;
	case 4:
		msg->header.nlmsg_len -= length - at;
		break;
	case 5: /* repeat a stretch */
		memmove(msg->attrs + word + span, msg->attrs + word, length - word);
		msg->header.nlmsg_len += span;
		break;
	case 6: /* drop a stretch */
		if (word + span <= length) {
			memmove(msg->attrs + word, msg->attrs + word + span, length - word - span);
			msg->header.nlmsg_len -= span;
		}
		break;
	}
}

static uint64_t mix(uint64_t hash, const struct nlattr *attr)
{
	for (size_t i = 0; attr && i < attr->nla_len; i++)
		hash = (hash ^ ((const unsigned char *)attr)[i]) * 0x100000001b3;
	return hash;
}

/* A hash of all that the module holds but ages; 0 if a device may turn stale by itself. */
static uint64_t digest(void)
{
	uint64_t hash = 0xcbf29ce484222325;
	bool steady = true;
	struct attrs reply;
	int ret;

	for (int i = 0; i < 4; i++) {
		bool ports = i & 1;
		struct message *msg = msg_new(
			ports ? NVLFABRIC_CMD_PORT_GET : NVLFABRIC_CMD_DEVICE_GET, NLM_F_DUMP);

		if (i & 2)
			msg_flag(msg, ports ? NVLFABRIC_A_PORT_REMOTE : NVLFABRIC_A_DEVICE_REMOTE);
		genl_send(&genl, msg);
		while ((ret = genl_receive(&genl, &reply)) > 0) {
			if (!ports) {
				reply.at[NVLFABRIC_A_DEVICE_AGE_MS] = NULL;
				steady &= attr_number(reply.at[NVLFABRIC_A_DEVICE_INTERVAL_MS]) >=
						  HOUR_MS / 10 ||
					  attr_number(reply.at[NVLFABRIC_A_DEVICE_STATE]) ==
						  NVLFABRIC_DEVICE_STATE_STALE;
			}
			for (int attr = 0; attr < GENL_MAX_ATTRS; attr++)
				hash = mix(hash, reply.at[attr]);
		}
		if (ret)
			die("a dump failed: %s", strerror(-ret));
	}
	return steady ? hash : 0;
}

int main(int argc, char **argv)
{
	long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
	long taken = 0, compared = 0;

	if (count <= 0)
		die("usage: mutations COUNT SEED");
	srand48(strtol(argv[2], NULL, 10));
	load_fake("system=gb200");
	genl.fd = -1;
	for (long i = 0; i < count; i++) {
		struct message *msg;
		uint64_t before;
		int ret;

		if (i % RELOAD_EVERY == 0) {
			unload_module();
			load_module("");
		}
		if (i % NEW_SOCKET_EVERY == 0) {
			genl_close(&genl);
			genl_open(&genl);
		}
		before = i % COMPARE_EVERY ? 0 : digest();
		msg = sound_message();
		for (size_t changes = 1 + pick(3); changes; changes--)
			mutate(msg);
		ret = genl_call(&genl, msg, NULL);
		taken += !ret;
		if (ret && !genl.extack[0])
			die("message %ld was refused with no sentence: %s", i, strerror(-ret));
		if (ret && before && digest() != before)
			die("message %ld was refused, yet changed something", i);
		compared += ret && before;
	}
	printf("%ld taken, %ld refused, %ld refusals checked for effects\n", taken, count - taken,
	       compared);
	if (!taken || !compared)
		die("the mutations are too wild or too mild to show anything");
	return 0;
}
