// SPDX-License-Identifier: GPL-2.0
/* Each change gives a netlink notification, wakes poll() and fires a tracepoint. */
#include <poll.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/vfs.h>

#include <linux/magic.h>

#include "lib/harness.h"

#define GPU2 CLASS "gpu2/"
#define TRACING "/sys/kernel/tracing/"
#define UP NVLFABRIC_PORT_STATE_UP

/* clang-format off */
FIXTURE(event) {
	struct genl genl;
	struct genl monitor;
};

/* clang-format on */

static int feed_gpu2(struct genl *genl, uint32_t link1_state, uint32_t health, uint32_t interval_ms)
{
	struct message *msg = feed_message(
		FEED("gpu2", .pci = GPU2_PCI, .interval_ms = interval_ms, .nr_ports = 1));
	struct nlattr *port = feed_port_start(msg, NVLFABRIC_PORT_KIND_NVLINK, 1, link1_state);

	msg_u64(msg, NVLFABRIC_A_PORT_TX_BYTES_PER_SEC, 5);
	msg_nest_end(msg, port);
	feed_fabric(msg, NVLFABRIC_FABRIC_STATE_COMPLETED,
		    health ?: NVLFABRIC_FABRIC_HEALTH_HEALTHY);
	return genl_call(genl, msg, NULL);
}

FIXTURE_SETUP(event)
{
	struct statfs fs;

	if (!in_test_guest())
		SKIP(return, GUEST_ONLY);
	load_tray(&self->genl);
	ASSERT_EQ(0, feed_gpu2(&self->genl, UP, 0, 0));
	genl_open_monitor(&self->monitor);

	ASSERT_EQ(0, statfs(TRACING, &fs));
	if (fs.f_type != TRACEFS_MAGIC)
		ASSERT_EQ(0, mount("tracefs", TRACING, "tracefs", 0, NULL));
	ASSERT_EQ(0, put(TRACING "events/nvlfabric/enable", "1"));
	close(open(TRACING "trace", O_WRONLY | O_TRUNC));
}

FIXTURE_TEARDOWN(event)
{
	put(TRACING "events/nvlfabric/enable", "0");
	genl_close(&self->genl);
	genl_close(&self->monitor);
	unload_all();
}

/* Open a file and read it, after which poll() waits for its next change. */
static int watch(const char *path)
{
	int fd = open(path, O_RDONLY);
	char text[64];

	if (fd < 0 || read(fd, text, sizeof(text)) < 0)
		die("cannot read %s", path);
	return fd;
}

static bool wakes_within(int fd, int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLPRI }, 1, timeout_ms) > 0;
}

static bool was_traced(const char *text)
{
	FILE *trace = fopen(TRACING "trace", "r");
	bool found = false;
	char line[512];

	while (trace && !found && fgets(line, sizeof(line), trace))
		found = strstr(line, text);
	if (trace)
		fclose(trace);
	return found;
}

#define NEXT_EVENT(kind, event)                                     \
	do {                                                        \
		ASSERT_EQ(1, genl_receive(&self->monitor, &event)); \
		ASSERT_EQ(NVLFABRIC_CMD_##kind, event.command);     \
	} while (0)

TEST_F(event, a_link_goes_down)
{
	int link0 = watch(GPU2 "ports/nvlink0/state"), link1 = watch(GPU2 "ports/nvlink1/state");
	struct attrs event;

	ASSERT_EQ(0, feed_gpu2(&self->genl, NVLFABRIC_PORT_STATE_DOWN, 0, 0));
	NEXT_EVENT(PORT_CHANGE_NTF, event);
	EXPECT_STREQ("gpu2", attr_text(event.at[NVLFABRIC_A_PORT_DEVICE]));
	EXPECT_EQ(1, attr_number(event.at[NVLFABRIC_A_PORT_INDEX]));
	EXPECT_EQ(NVLFABRIC_PORT_STATE_DOWN, attr_number(event.at[NVLFABRIC_A_PORT_STATE]));
	EXPECT_EQ(UP, attr_number(event.at[NVLFABRIC_A_PORT_PREVIOUS_STATE]));
	EXPECT_EQ(NULL, event.at[NVLFABRIC_A_PORT_TX_BYTES_PER_SEC]);
	EXPECT_FALSE(genl_has_input(&self->monitor));

	EXPECT_TRUE(wakes_within(link1, 0));
	EXPECT_FALSE(wakes_within(link0, 0));
	EXPECT_TRUE(was_traced(
		"nvlfabric_port_change: node= device=gpu2 port=nvlink1 state=down previous_state=up"));
}

TEST_F(event, sleep_is_no_link_down)
{
	struct attrs event;

	ASSERT_EQ(0, feed_gpu2(&self->genl, NVLFABRIC_PORT_STATE_SLEEP, 0, 0));
	NEXT_EVENT(PORT_CHANGE_NTF, event);
	EXPECT_EQ(NVLFABRIC_PORT_STATE_SLEEP, attr_number(event.at[NVLFABRIC_A_PORT_STATE]));
	EXPECT_FALSE(genl_has_input(&self->monitor));
	EXPECT_TRUE(was_traced("state=sleep"));
	EXPECT_FALSE(was_traced("state=down"));
}

TEST_F(event, a_sample_without_change_is_silent)
{
	int state = watch(GPU2 "state"), link = watch(GPU2 "ports/nvlink1/state");

	ASSERT_EQ(0, feed_gpu2(&self->genl, UP, 0, 0));
	EXPECT_FALSE(genl_has_input(&self->monitor));
	EXPECT_FALSE(wakes_within(state, 0));
	EXPECT_FALSE(wakes_within(link, 0));
	EXPECT_FALSE(was_traced("nvlfabric_"));
}

TEST_F(event, the_fabric_turns_unhealthy)
{
	int health = watch(GPU2 "fabric/health");
	struct attrs event, fabric;

	ASSERT_EQ(0, feed_gpu2(&self->genl, UP, NVLFABRIC_FABRIC_HEALTH_UNHEALTHY, 0));
	NEXT_EVENT(FABRIC_CHANGE_NTF, event);
	fabric = attr_nest(event.at[NVLFABRIC_A_DEVICE_FABRIC]);
	EXPECT_EQ(NVLFABRIC_FABRIC_HEALTH_UNHEALTHY,
		  attr_number(fabric.at[NVLFABRIC_A_FABRIC_HEALTH]));
	EXPECT_EQ(NVLFABRIC_FABRIC_HEALTH_HEALTHY,
		  attr_number(fabric.at[NVLFABRIC_A_FABRIC_PREVIOUS_HEALTH]));
	EXPECT_TRUE(wakes_within(health, 0));
	EXPECT_TRUE(was_traced("health=unhealthy previous_health=healthy"));
}

TEST_F(event, a_device_turns_stale)
{
	int state = watch(GPU2 "state"), link = watch(GPU2 "ports/nvlink1/state");
	struct attrs event;

	ASSERT_EQ(0, feed_gpu2(&self->genl, UP, 0, 100));
	EXPECT_TRUE(wakes_within(state, PATIENCE_MS));
	NEXT_EVENT(DEVICE_CHANGE_NTF, event);
	EXPECT_EQ(NVLFABRIC_DEVICE_STATE_STALE, attr_number(event.at[NVLFABRIC_A_DEVICE_STATE]));
	EXPECT_EQ(NVLFABRIC_DEVICE_STATE_OK,
		  attr_number(event.at[NVLFABRIC_A_DEVICE_PREVIOUS_STATE]));
	EXPECT_TRUE(wakes_within(link, 0));
	EXPECT_TRUE(was_traced("device=gpu2 state=stale previous_state=ok"));
	EXPECT_FALSE(genl_has_input(&self->monitor));
}

TEST_F(event, recovery_reports_only_what_changed_meanwhile)
{
	struct attrs event;

	ASSERT_EQ(0, feed(&self->genl,
			  FEED("gpu2", .pci = GPU2_PCI, .state = NVLFABRIC_DEVICE_STATE_STALE)));
	NEXT_EVENT(DEVICE_CHANGE_NTF, event);
	ASSERT_EQ(0, feed_gpu2(&self->genl, NVLFABRIC_PORT_STATE_DOWN, 0, 0));
	NEXT_EVENT(DEVICE_CHANGE_NTF, event);
	NEXT_EVENT(PORT_CHANGE_NTF, event);
	EXPECT_EQ(1, attr_number(event.at[NVLFABRIC_A_PORT_INDEX]));
	EXPECT_EQ(UP, attr_number(event.at[NVLFABRIC_A_PORT_PREVIOUS_STATE]));
	EXPECT_FALSE(genl_has_input(&self->monitor));
}

TEST_F(event, a_device_goes_and_comes)
{
	int devices = watch(PARAMETERS "devices");
	struct attrs event;

	remove_pci_device(GPU2_PCI);
	NEXT_EVENT(DEVICE_DELETE_NTF, event);
	EXPECT_STREQ("gpu2", attr_text(event.at[NVLFABRIC_A_DEVICE_NAME]));
	EXPECT_TRUE(wakes_within(devices, 0));
	EXPECT_TRUE(was_traced("nvlfabric_device_delete: node= device=gpu2"));

	devices = watch(PARAMETERS "devices");
	rescan_pci();
	NEXT_EVENT(DEVICE_CREATE_NTF, event);
	EXPECT_STREQ(GPU2_PCI, attr_text(event.at[NVLFABRIC_A_DEVICE_PCI]));
	EXPECT_TRUE(wakes_within(devices, 0));
	EXPECT_TRUE(was_traced("nvlfabric_device_create: node= device=gpu2"));
}

/* A removed file always polls as ready, so the poller must be asleep before the removal. */
TEST_F(event, removal_wakes_a_sleeping_poller)
{
	int status, link = watch(GPU2 "ports/nvlink1/state");
	uint64_t start = now_ms();
	pid_t poller = fork();
	char text[16];

	if (!poller)
		_exit(!wakes_within(link, -1) || pread(link, text, sizeof(text), 0) >= 0);
	while (!strstr(cat(fmt("/proc/%d/stat", poller)), ") S ") && keep_waiting(start))
		;
	remove_pci_device(GPU2_PCI);
	ASSERT_EQ(poller, waitpid(poller, &status, 0));
	EXPECT_EQ(0, status);
}

TEST_F(event, mirrored_devices_name_their_node)
{
	struct attrs event;

	ASSERT_EQ(0, feed(&self->genl, FEED("gpu0", .node = "tray03")));
	NEXT_EVENT(DEVICE_CREATE_NTF, event);
	EXPECT_STREQ("tray03", attr_text(event.at[NVLFABRIC_A_DEVICE_NODE]));
	ASSERT_EQ(0, feed(&self->genl, FEED("gpu0", .node = "tray03", .nr_ports = 1)));
	NEXT_EVENT(PORT_CHANGE_NTF, event);
	EXPECT_STREQ("tray03", attr_text(event.at[NVLFABRIC_A_PORT_NODE]));
	EXPECT_TRUE(was_traced("node=tray03 device=gpu0 source=simulated"));
	EXPECT_TRUE(was_traced("port=nvlink0 state=up previous_state=unknown source=simulated"));
}

TEST_F(event, a_slow_listener_is_told_and_holds_nobody_up)
{
	int size = 1;

	ASSERT_EQ(0, setsockopt(self->monitor.fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof(size)));
	for (int i = 0; i < 50; i++)
		ASSERT_EQ(0, feed_gpu2(&self->genl, i % 2 ? UP : NVLFABRIC_PORT_STATE_DOWN, 0, 0));
	EXPECT_EQ(-ENOBUFS, genl_receive(&self->monitor, NULL));
}

TEST_F(event, unloading_announces_each_device)
{
	struct attrs event;
	int deleted = 0;

	unload_module();
	while (genl_has_input(&self->monitor) && genl_receive(&self->monitor, &event) == 1)
		deleted += event.command == NVLFABRIC_CMD_DEVICE_DELETE_NTF;
	EXPECT_EQ(4, deleted);
}

TEST_HARNESS_MAIN
