// SPDX-License-Identifier: GPL-2.0
/* Good feeds: what they show, whose they are, and how they age and end. */
#include "lib/harness.h"

#define GPU2 CLASS "gpu2/"
#define LINK5 GPU2 "ports/nvlink5/"
#define FULL_GPU2 FEED("gpu2", .pci = GPU2_PCI, .nr_ports = 18, .full = true)
#define NVLINK NVLFABRIC_PORT_KIND_NVLINK

TEST_F(tray, sysfs_shows_the_device)
{
	ASSERT_EQ(0, feed(&self->genl, FULL_GPU2));
	EXPECT_FILE("ok", GPU2 "state");
	EXPECT_FILE("nvml", GPU2 "source");
	EXPECT_FILE("Fed Model 9", GPU2 "model");
	EXPECT_FILE("GPU-0e5c2b9a-31d4-4f6b-8a77-c2d1e0f49b35", GPU2 "uuid");
	EXPECT_FILE("7", GPU2 "epoch");
	EXPECT_FILE("4", GPU2 "module_id");
	EXPECT_FILE("24", GPU2 "slot");
	EXPECT_FILE("14", GPU2 "tray");
	EXPECT_FILE("1820000000042", GPU2 "chassis_serial");
	EXPECT_FILE("completed", GPU2 "fabric/state");
	EXPECT_FILE("healthy", GPU2 "fabric/health");
	EXPECT_FILE("32766", GPU2 "fabric/clique_id");
	EXPECT_FILE("0", GPU2 "fabric/status");
	EXPECT_FILE("0x1aa", GPU2 "fabric/health_mask");
	/* The feed said otherwise, but the bus knows. */
	EXPECT_FILE("1", GPU2 "socket");
	EXPECT_FILE("0010:01:00.0 0012:01:00.0", GPU2 "net_adapters");
	EXPECT_FILE("unknown", CLASS "gpu1/state");
}

TEST_F(tray, sysfs_shows_the_port)
{
	ASSERT_EQ(0, feed(&self->genl, FULL_GPU2));
	EXPECT_FILE("up", LINK5 "state");
	EXPECT_FILE("5", LINK5 "generation");
	EXPECT_FILE("50000000000", LINK5 "capacity_bytes_per_sec");
	EXPECT_FILE("53125000000", LINK5 "line_rate_bytes_per_sec");
	EXPECT_FILE("switch", LINK5 "peer_type");
	EXPECT_FILE("switch7", LINK5 "peer");
	EXPECT_FILE("1", LINK5 "peer_inferred");
	EXPECT_FILE("wire", LINK5 "traffic_basis");
	EXPECT_FILE("750000", LINK5 "counted_ppm");
	EXPECT_FILE("2e-12", LINK5 "effective_ber");
	EXPECT_FILE("0", LINK5 "symbol_ber");
	EXPECT_FILE("15e-254", LINK5 "raw_ber");
	EXPECT_EQ(fed_value(5, NVLFABRIC_A_PORT_PEER_PORT), cat_number(LINK5 "peer_port"));
	EXPECT_EQ(fed_value(5, NVLFABRIC_A_PORT_TX_BYTES_PER_SEC),
		  cat_number(LINK5 "tx_bytes_per_sec"));
	EXPECT_EQ(fed_value(5, NVLFABRIC_A_PORT_RX_BYTES_PER_SEC),
		  cat_number(LINK5 "rx_bytes_per_sec"));
}

TEST_F(tray, both_views_give_every_counter_exactly)
{
	struct attrs port, counters;

	ASSERT_EQ(0, feed(&self->genl, FULL_GPU2));
	ASSERT_EQ(1, get_port(&self->genl, "gpu2", NVLINK, 5, &port));
	counters = attr_nest(port.at[NVLFABRIC_A_PORT_COUNTERS]);
	for_each_counter(counter) {
		uint64_t fed = fed_counter(5, counter->attr);

		EXPECT_EQ(fed, attr_number(counters.at[counter->attr]));
		EXPECT_EQ(fed, cat_number(fmt(LINK5 "counters/%s", counter->name)));
	}
}

TEST_F(tray, netlink_shows_the_device_and_port)
{
	struct attrs reply, nest;

	ASSERT_EQ(0, feed(&self->genl, FULL_GPU2));
	ASSERT_EQ(1, get_device(&self->genl, "gpu2", &reply));
	EXPECT_EQ(NVLFABRIC_DEVICE_STATE_OK, attr_number(reply.at[NVLFABRIC_A_DEVICE_STATE]));
	EXPECT_STREQ(GPU2_PCI, attr_text(reply.at[NVLFABRIC_A_DEVICE_PCI]));
	EXPECT_EQ(24, attr_number(reply.at[NVLFABRIC_A_DEVICE_SLOT]));
	EXPECT_EQ(NULL, reply.at[NVLFABRIC_A_DEVICE_NODE]);
	nest = attr_nest(reply.at[NVLFABRIC_A_DEVICE_FABRIC]);
	EXPECT_EQ(32766, attr_number(nest.at[NVLFABRIC_A_FABRIC_CLIQUE_ID]));

	ASSERT_EQ(1, get_port(&self->genl, "gpu2", NVLINK, 5, &reply));
	EXPECT_EQ(fed_value(5, NVLFABRIC_A_PORT_TX_BYTES_PER_SEC),
		  attr_number(reply.at[NVLFABRIC_A_PORT_TX_BYTES_PER_SEC]));
	EXPECT_NE(NULL, reply.at[NVLFABRIC_A_PORT_PEER_INFERRED]);
	nest = attr_nest(reply.at[NVLFABRIC_A_PORT_EFFECTIVE_BER]);
	EXPECT_EQ(2, attr_number(nest.at[NVLFABRIC_A_BER_MANTISSA]));
	EXPECT_EQ(12, attr_number(nest.at[NVLFABRIC_A_BER_EXPONENT]));

	EXPECT_REFUSED(ENODEV, "No device", &self->genl, get_device(&self->genl, "gpu9", &reply));
	EXPECT_REFUSED(ENODEV, "no such port", &self->genl,
		       get_port(&self->genl, "gpu2", NVLINK, 18, &reply));
}

TEST_F(tray, unsupported_is_absent_and_zero_is_zero)
{
	struct message *msg = feed_message(FEED("gpu2", .pci = GPU2_PCI));
	struct nlattr *port = feed_port_start(msg, NVLINK, 5, NVLFABRIC_PORT_STATE_UP);
	struct nlattr *counters = msg_nest(msg, NVLFABRIC_A_PORT_COUNTERS);

	msg_u64(msg, NVLFABRIC_A_COUNTER_LINK_RECOVERIES, 0);
	msg_nest_end(msg, counters);
	msg_nest_end(msg, port);
	ASSERT_EQ(0, genl_call(&self->genl, msg, NULL));
	EXPECT_STREQ("link_recoveries", ls(LINK5 "counters"));
	EXPECT_FILE("0", LINK5 "counters/link_recoveries");
	EXPECT_FILE("NVIDIA GB200", GPU2 "model");
}

TEST_F(tray, what_a_later_feed_leaves_out_is_unknown)
{
	struct attrs port;

	ASSERT_EQ(0, feed(&self->genl, FULL_GPU2));
	ASSERT_EQ(0, feed(&self->genl, FEED("gpu2", .pci = GPU2_PCI, .nr_ports = 1)));
	EXPECT_FILE("<ENODATA>", GPU2 "uuid");
	EXPECT_FILE("unknown", LINK5 "state");
	EXPECT_FILE("<ENODATA>", LINK5 "counters/tx_bytes");
	ASSERT_EQ(1, get_port(&self->genl, "gpu2", NVLINK, 5, &port));
	EXPECT_EQ(NULL, port.at[NVLFABRIC_A_PORT_COUNTERS]);
}

TEST_F(tray, age_goes_on_from_the_feeders)
{
	uint64_t start = now_ms(), age;

	ASSERT_EQ(0, feed(&self->genl, FULL_GPU2));
	while ((age = cat_number(GPU2 "age_ms")) < 1000100 && keep_waiting(start))
		;
	EXPECT_GE(age, 1000100);
	EXPECT_LE(age, 1000001 + now_ms() - start);
}

TEST_F(tray, real_hardware_is_matched_by_address)
{
	ASSERT_EQ(0, feed(&self->genl, FEED("gpu0", .pci = GPU2_PCI)));
	EXPECT_FILE("unknown", CLASS "gpu0/state");
	EXPECT_FILE("ok", GPU2 "state");

	/* A GPU that the table of ids lacks, whose number is taken. */
	for (int i = 0; i < 2; i++)
		ASSERT_EQ(0, feed(&self->genl, FEED("gpu1", .pci = "0030:01:00.0")));
	EXPECT_STREQ("gpu0 gpu1 gpu2 gpu3 gpu4", ls(CLASS));
	EXPECT_FILE("0030:01:00.0", CLASS "gpu4/pci");
	EXPECT_EQ(0, feed_end(&self->genl, NULL, "gpu1"));
	EXPECT_STREQ("gpu0 gpu1 gpu2 gpu3", ls(CLASS));
}

TEST_F(tray, three_missed_intervals_make_a_device_stale)
{
	uint64_t start = now_ms();
	struct attrs port;

	ASSERT_EQ(0, feed(&self->genl, FEED("gpu2", .pci = GPU2_PCI, .interval_ms = 300,
					    .nr_ports = 18, .full = true)));
	ASSERT_EQ(0, feed(&self->genl, FEED("gpu9")));
	AWAIT_FILE("stale", GPU2 "state");
	/* Less a tick. */
	EXPECT_GE(now_ms() - start, 3 * 300 - 10);
	EXPECT_FILE("ok", CLASS "gpu9/state");

	EXPECT_FILE("<ENODATA>", LINK5 "counters/tx_bytes");
	EXPECT_FILE("<ENODATA>", LINK5 "counters/link_recoveries");
	EXPECT_FILE("<ENODATA>", LINK5 "tx_bytes_per_sec");
	EXPECT_FILE("<ENODATA>", LINK5 "effective_ber");
	EXPECT_FILE("unknown", LINK5 "state");
	EXPECT_FILE("unknown", GPU2 "fabric/health");
	EXPECT_FILE("switch7", LINK5 "peer");
	EXPECT_FILE("24", GPU2 "slot");
	ASSERT_EQ(1, get_port(&self->genl, "gpu2", NVLINK, 5, &port));
	EXPECT_EQ(NULL, port.at[NVLFABRIC_A_PORT_COUNTERS]);
	EXPECT_EQ(NULL, port.at[NVLFABRIC_A_PORT_TX_BYTES_PER_SEC]);

	ASSERT_EQ(0, feed(&self->genl, FULL_GPU2));
	EXPECT_FILE("up", LINK5 "state");
}

TEST_F(tray, a_change_on_the_bus_does_not_revive_a_stale_device)
{
	ASSERT_EQ(0, feed(&self->genl, FULL_GPU2));
	ASSERT_EQ(0, feed_end(&self->genl, NULL, "gpu2"));
	remove_pci_device("0010:01:00.0");
	EXPECT_FILE("0012:01:00.0", GPU2 "net_adapters");
	EXPECT_FILE("stale", GPU2 "state");
	EXPECT_FILE("<ENODATA>", LINK5 "counters/tx_bytes");
}

TEST_F(tray, an_open_file_outlives_the_feeder)
{
	char text[32];
	int fd;

	ASSERT_EQ(0, feed(&self->genl, FULL_GPU2));
	ASSERT_EQ(0, feed(&self->genl, FEED("gpu9")));
	ASSERT_EQ(0, feed(&self->genl, FEED("gpu0", .node = "tray03")));
	fd = open(LINK5 "counters/tx_bytes", O_RDONLY);

	genl_close(&self->genl);
	EXPECT_STREQ("gpu0 gpu1 gpu2 gpu3", ls(CLASS));
	EXPECT_STREQ("", ls(REMOTE_CLASS));
	EXPECT_FILE("stale", GPU2 "state");
	EXPECT_EQ(-1, pread(fd, text, sizeof(text), 0));
	EXPECT_EQ(ENODATA, errno);

	genl_open(&self->genl);
	ASSERT_EQ(0, feed(&self->genl, FULL_GPU2));
	EXPECT_GT(pread(fd, text, sizeof(text), 0), 0);
	close(fd);
}

TEST_F(tray, a_second_feeder_cannot_take_over)
{
	struct genl *other = malloc(sizeof(*other));

	ASSERT_EQ(0, feed(&self->genl, FULL_GPU2));
	genl_open(other);
	EXPECT_REFUSED(EBUSY, "Another socket", other, feed(other, FEED("gpu2", .pci = GPU2_PCI)));
	EXPECT_REFUSED(ENODEV, "feeds no device", other, feed_end(other, NULL, "gpu2"));
	EXPECT_EQ(0, feed(other, FEED("gpu0", .pci = "0008:01:00.0")));
	genl_close(other);
	EXPECT_FILE("stale", CLASS "gpu0/state");
	EXPECT_FILE("up", LINK5 "state");
	free(other);
}

TEST_F(tray, a_reused_port_id_inherits_nothing)
{
	genl_close(&self->genl);
	genl_open_as(&self->genl, 4242);
	ASSERT_EQ(0, feed(&self->genl, FULL_GPU2));
	genl_close(&self->genl);
	genl_open_as(&self->genl, 4242);
	EXPECT_EQ(-ENODEV, feed_end(&self->genl, NULL, "gpu2"));
}

TEST_F(tray, mirrored_devices_are_kept_apart)
{
	struct message *msg;

	ASSERT_EQ(0, feed(&self->genl, FEED("gpu2", .node = "tray03", .pci = GPU2_PCI,
					    .nr_ports = 18, .full = true)));
	ASSERT_EQ(0, feed(&self->genl, FEED("gpu2", .node = "tray04", .nr_ports = 2)));
	EXPECT_STREQ("tray03:gpu2 tray04:gpu2", ls(REMOTE_CLASS));
	EXPECT_FILE("tray03", REMOTE_CLASS "tray03:gpu2/node");
	EXPECT_FILE("up", REMOTE_CLASS "tray03:gpu2/ports/nvlink5/state");
	EXPECT_FILE("<ENOENT>", REMOTE_CLASS "tray03:gpu2/device");
	EXPECT_FILE("unknown", GPU2 "state");

	EXPECT_EQ(4, genl_count(&self->genl, msg_new(NVLFABRIC_CMD_DEVICE_GET, NLM_F_DUMP)));
	EXPECT_EQ(72, genl_count(&self->genl, msg_new(NVLFABRIC_CMD_PORT_GET, NLM_F_DUMP)));
	msg = msg_new(NVLFABRIC_CMD_DEVICE_GET, NLM_F_DUMP);
	msg_flag(msg, NVLFABRIC_A_DEVICE_REMOTE);
	EXPECT_EQ(2, genl_count(&self->genl, msg));
	msg = msg_new(NVLFABRIC_CMD_PORT_GET, NLM_F_DUMP);
	msg_flag(msg, NVLFABRIC_A_PORT_REMOTE);
	EXPECT_EQ(20, genl_count(&self->genl, msg));
	msg = msg_new(NVLFABRIC_CMD_PORT_GET, NLM_F_DUMP);
	msg_text(msg, NVLFABRIC_A_PORT_NODE, "tray04");
	msg_text(msg, NVLFABRIC_A_PORT_DEVICE, "gpu2");
	EXPECT_EQ(2, genl_count(&self->genl, msg));

	EXPECT_EQ(0, feed_end(&self->genl, "tray03", "gpu2"));
	EXPECT_STREQ("tray04:gpu2", ls(REMOTE_CLASS));
}

static void feed_large_devices(struct genl *genl)
{
	for (int i = 4; i < 8; i++)
		must_feed(genl, FEED(fmt("gpu%d", i), .nr_ports = 40, .full = true));
}

TEST_F(tray, a_long_dump_gives_each_port_once_and_in_order)
{
	struct attrs port;
	int ret;

	feed_large_devices(&self->genl);
	genl_send(&self->genl, msg_new(NVLFABRIC_CMD_PORT_GET, NLM_F_DUMP));
	for (int gpu = 0; gpu < 8; gpu++) {
		for (int index = 0; index < (gpu < 4 ? 18 : 40); index++) {
			ASSERT_EQ(1, genl_receive(&self->genl, &port));
			ASSERT_STREQ(fmt("gpu%d", gpu),
				     attr_text(port.at[NVLFABRIC_A_PORT_DEVICE]));
			ASSERT_EQ(index, attr_number(port.at[NVLFABRIC_A_PORT_INDEX]));
		}
	}
	ret = genl_receive(&self->genl, &port);
	EXPECT_EQ(0, ret);
	EXPECT_FALSE(self->genl.interrupted);
}

TEST_F(tray, a_dump_that_a_removal_cut_across_says_so)
{
	feed_large_devices(&self->genl);
	genl_send(&self->genl, msg_new(NVLFABRIC_CMD_PORT_GET, NLM_F_DUMP));
	remove_pci_device(GPU2_PCI);
	while (genl_receive(&self->genl, NULL) > 0)
		;
	EXPECT_TRUE(self->genl.interrupted);
}

TEST_F(tray, a_feeder_does_not_pin_the_module)
{
	ASSERT_EQ(0, feed(&self->genl, FULL_GPU2));
	ASSERT_EQ(0, feed(&self->genl, FEED("gpu0", .node = "tray03")));
	unload_module();
	EXPECT_FILE("<ENOENT>", CLASS);
	EXPECT_FILE("<ENOENT>", REMOTE_CLASS);

	load_module("");
	genl_resolve(&self->genl);
	ASSERT_EQ(0, feed(&self->genl, FULL_GPU2));
	EXPECT_FILE("up", LINK5 "state");
}

TEST_HARNESS_MAIN
