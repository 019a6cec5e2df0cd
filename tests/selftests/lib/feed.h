/* SPDX-License-Identifier: GPL-2.0 */
/* Well-formed feed messages. */
#ifndef SELFTESTS_FEED_H
#define SELFTESTS_FEED_H

#include "netlink.h"

/* The fake tray's gpu2. */
#define GPU2_PCI "0018:01:00.0"

/*
 * What is left 0 gets a default: a GPU, state ok, from NVML if it has an address and simulated if
 * not, at an interval that no test outlasts.
 */
struct feed {
	const char *name;
	const char *node;
	const char *pci;
	uint32_t type;
	uint32_t state;
	uint32_t source;
	uint32_t interval_ms;
	/* NVLink ports from 0 up, each in state up. */
	unsigned int nr_ports;
	/* Give every value that the device and its ports can have. */
	bool full;
};

#define FEED(...) (&(struct feed){ __VA_ARGS__ })

struct counter {
	int attr;
	const char *name;
	bool traffic;
};

#define NR_COUNTERS (NVLFABRIC_A_COUNTER_MAX - NVLFABRIC_A_COUNTER_PAD)
extern const struct counter all_counters[NR_COUNTERS];

#define for_each_counter(c) \
	for (const struct counter *c = all_counters; c < all_counters + NR_COUNTERS; c++)

/* In a full feed, the value of a port's integer attribute or counter. All differ. */
uint64_t fed_value(unsigned int port, unsigned int attr);
uint64_t fed_counter(unsigned int port, unsigned int attr);

/* The message, open for more attributes. */
struct message *feed_message(const struct feed *feed);
/* Open a port's nest with its kind, index and state; the caller ends it. */
struct nlattr *feed_port_start(struct message *msg, uint32_t kind, uint32_t index, uint32_t state);
void feed_port(struct message *msg, uint32_t index, uint32_t state);
void feed_fabric(struct message *msg, uint32_t state, uint32_t health);

/* 0 or -errno. */
int feed(struct genl *genl, const struct feed *feed);
int feed_end(struct genl *genl, const char *node, const char *name);
/* Aborts if the module refuses. */
void must_feed(struct genl *genl, const struct feed *values);

#endif /* SELFTESTS_FEED_H */
