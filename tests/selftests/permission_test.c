// SPDX-License-Identifier: GPL-2.0
/* Who may feed, and who may read traffic. */
#include <sched.h>

#include "lib/harness.h"

#define LINK5 CLASS "gpu2/ports/nvlink5/"
#define FULL_GPU2 FEED("gpu2", .pci = GPU2_PCI, .nr_ports = 18, .full = true)

/* The test itself stays root, to unload the modules. */
static void in_child(struct __test_metadata *_metadata,
		     void (*body)(struct __test_metadata *, struct genl *), struct genl *genl)
{
	pid_t child = fork();
	int status;

	ASSERT_GE(child, 0);
	if (!child) {
		body(_metadata, genl);
		_exit(_metadata->exit_code);
	}
	ASSERT_EQ(child, waitpid(child, &status, 0));
	EXPECT_EQ(0, status);
}

static void expect_traffic(struct __test_metadata *_metadata, struct genl *genl, bool in_sysfs,
			   bool in_netlink)
{
	struct attrs port, nest;

	ASSERT_EQ(1, get_port(genl, "gpu2", NVLFABRIC_PORT_KIND_NVLINK, 5, &port));
	nest = attr_nest(port.at[NVLFABRIC_A_PORT_COUNTERS]);
	for_each_counter(c) {
		EXPECT_EQ(in_netlink || !c->traffic, nest.at[c->attr] != NULL);
		EXPECT_FILE(in_sysfs || !c->traffic ? fmt("%lu", fed_counter(5, c->attr)) :
						      "<EACCES>",
			    fmt(LINK5 "counters/%s", c->name));
	}
	EXPECT_EQ(in_netlink, port.at[NVLFABRIC_A_PORT_TX_BYTES_PER_SEC] != NULL);
	EXPECT_EQ(in_netlink, port.at[NVLFABRIC_A_PORT_RX_BYTES_PER_SEC] != NULL);
	EXPECT_EQ(in_netlink, port.at[NVLFABRIC_A_PORT_TRAFFIC_HIDDEN] == NULL);
	EXPECT_EQ(in_sysfs, strcmp("<EACCES>", cat(LINK5 "tx_bytes_per_sec")) != 0);
	EXPECT_EQ(in_sysfs, strcmp("<EACCES>", cat(LINK5 "rx_bytes_per_sec")) != 0);
	EXPECT_FILE("up", LINK5 "state");

	genl_send(genl, msg_new(NVLFABRIC_CMD_PORT_GET, NLM_F_DUMP));
	while (genl_receive(genl, &port) > 0)
		if (!strcmp("gpu2", attr_text(port.at[NVLFABRIC_A_PORT_DEVICE])))
			EXPECT_EQ(in_netlink, port.at[NVLFABRIC_A_PORT_TX_BYTES_PER_SEC] != NULL);
}

static void expect_no_feed(struct __test_metadata *_metadata, struct genl *genl)
{
	EXPECT_REFUSED(EPERM, "CAP_NET_ADMIN", genl, feed(genl, FEED("gpu9")));
	EXPECT_REFUSED(EPERM, "CAP_NET_ADMIN", genl, feed_end(genl, NULL, "gpu2"));
	EXPECT_FILE("<ENOENT>", CLASS "gpu9");
}

static void expect_no_privilege(struct __test_metadata *_metadata, struct genl *genl)
{
	genl_open(genl);
	expect_traffic(_metadata, genl, false, false);
	expect_no_feed(_metadata, genl);
	EXPECT_EQ(-EACCES, put(LINK5 "state", "down"));
}

static void as_ordinary_user(struct __test_metadata *_metadata, struct genl *genl)
{
	become_nobody();
	expect_no_privilege(_metadata, genl);
	EXPECT_EQ(-EACCES, put(PARAMETERS "c2c", "N"));
}

/* The hardest case: to the files' modes this is still the host's root. */
static void as_root_in_a_user_namespace(struct __test_metadata *_metadata, struct genl *genl)
{
	ASSERT_EQ(0, unshare(CLONE_NEWUSER));
	ASSERT_EQ(0, put("/proc/self/uid_map", "0 0 1"));
	ASSERT_EQ(0, getuid());
	expect_no_privilege(_metadata, genl);
}

static void as_daemon_that_dropped_privilege(struct __test_metadata *_metadata, struct genl *genl)
{
	become_nobody();
	genl_resolve(genl);
	EXPECT_EQ(0, feed(genl, FULL_GPU2));
	expect_traffic(_metadata, genl, false, true);
}

static void as_root_with_a_users_socket(struct __test_metadata *_metadata, struct genl *genl)
{
	ASSERT_EQ(0, seteuid(NOBODY));
	genl_open(genl);
	ASSERT_EQ(0, seteuid(0));
	expect_traffic(_metadata, genl, true, false);
	expect_no_feed(_metadata, genl);
}

static void as_user_of_public_counters(struct __test_metadata *_metadata, struct genl *genl)
{
	become_nobody();
	genl_open(genl);
	expect_traffic(_metadata, genl, true, true);
	expect_no_feed(_metadata, genl);
}

TEST_F(tray, root_reads_traffic)
{
	ASSERT_EQ(0, feed(&self->genl, FULL_GPU2));
	expect_traffic(_metadata, &self->genl, true, true);
}

TEST_F(tray, an_ordinary_user_neither_feeds_nor_reads_traffic)
{
	ASSERT_EQ(0, feed(&self->genl, FULL_GPU2));
	in_child(_metadata, as_ordinary_user, &self->genl);
}

TEST_F(tray, root_in_a_user_namespace_neither_feeds_nor_reads_traffic)
{
	ASSERT_EQ(0, feed(&self->genl, FULL_GPU2));
	in_child(_metadata, as_root_in_a_user_namespace, &self->genl);
}

TEST_F(tray, a_socket_keeps_its_privilege_for_a_module_loaded_later)
{
	unload_module();
	load_module("");
	in_child(_metadata, as_daemon_that_dropped_privilege, &self->genl);
}

TEST_F(tray, a_socket_gains_none_from_its_holder)
{
	ASSERT_EQ(0, feed(&self->genl, FULL_GPU2));
	in_child(_metadata, as_root_with_a_users_socket, &self->genl);
}

TEST_F(tray, public_counters_opens_traffic_but_not_the_feed)
{
	unload_module();
	load_module("public_counters=1");
	genl_resolve(&self->genl);
	ASSERT_EQ(0, feed(&self->genl, FULL_GPU2));
	in_child(_metadata, as_user_of_public_counters, &self->genl);
}

TEST_HARNESS_MAIN
