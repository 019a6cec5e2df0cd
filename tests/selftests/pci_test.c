// SPDX-License-Identifier: GPL-2.0
/* What a bare insmod finds on the PCI bus. */
#include <limits.h>

#include "lib/harness.h"

static const char *linked_address(const char *device)
{
	char target[PATH_MAX];

	if (!realpath(fmt(CLASS "%s/device", device), target))
		return "<no link>";
	return fmt("%s", strrchr(target, '/') + 1);
}

TEST_F(bare, lists_nothing_without_hardware)
{
	load_module("");
	EXPECT_STREQ("", ls(CLASS));
	EXPECT_STREQ("", ls(REMOTE_CLASS));
	genl_open(&self->genl);
	EXPECT_EQ(0, genl_count(&self->genl, msg_new(NVLFABRIC_CMD_DEVICE_GET, NLM_F_DUMP)));
	EXPECT_EQ(0, genl_count(&self->genl, msg_new(NVLFABRIC_CMD_PORT_GET, NLM_F_DUMP)));
}

TEST_F(bare, numbers_a_tray_by_address)
{
	static const char *const addresses[] = { "0008:01:00.0", "0009:01:00.0", "0018:01:00.0",
						 "0019:01:00.0" };

	load_fake("system=gb200");
	load_module("");
	/* Grace's root ports are NVIDIA bridges too, and are no switches. */
	ASSERT_STREQ("gpu0 gpu1 gpu2 gpu3", ls(CLASS));
	for (int i = 0; i < 4; i++) {
		EXPECT_FILE(addresses[i], fmt(CLASS "gpu%d/pci", i));
		EXPECT_STREQ(addresses[i], linked_address(fmt("gpu%d", i)));
		EXPECT_EQ(18, count_entries(fmt(CLASS "gpu%d/ports", i)));
	}
}

TEST_F(bare, claims_only_what_the_bus_tells)
{
	load_fake("system=gb200");
	load_module("");
	EXPECT_FILE("gpu", CLASS "gpu2/type");
	EXPECT_FILE("NVIDIA GB200", CLASS "gpu2/model");
	EXPECT_FILE("pci", CLASS "gpu2/source");
	EXPECT_FILE("unknown", CLASS "gpu2/state");
	EXPECT_FILE("unknown", CLASS "gpu2/fabric/state");
	EXPECT_FILE("unknown", CLASS "gpu2/ports/nvlink17/state");
	EXPECT_FILE("<ENOENT>", CLASS "gpu2/uuid");
	EXPECT_FILE("<ENOENT>", CLASS "gpu2/ports/nvlink17/tx_bytes_per_sec");
	EXPECT_STREQ("", ls(CLASS "gpu2/ports/nvlink17/counters"));
}

TEST_F(bare, binds_and_pins_nothing)
{
	load_fake("system=gb200");
	load_module("");
	EXPECT_FILE("<ENOENT>", CLASS "gpu0/device/driver");
	EXPECT_FILE("0", CLASS "gpu0/device/enable");
	EXPECT_FILE("0", "/sys/module/nvlfabric_fake/refcnt");
}

TEST_F(bare, finds_an_h100_board_and_its_switches)
{
	load_fake("system=hgx-h100");
	load_module("");
	EXPECT_STREQ("gpu0 gpu1 gpu2 gpu3 gpu4 gpu5 gpu6 gpu7 switch0 switch1 switch2 switch3",
		     ls(CLASS));
	EXPECT_FILE("switch", CLASS "switch3/type");
	EXPECT_FILE("0003:00:03.0", CLASS "switch3/pci");
	EXPECT_FILE("<ENOENT>", CLASS "switch3/fabric");
	EXPECT_FILE("<ENOENT>", CLASS "gpu0/numa_nodes");
}

TEST_F(bare, finds_an_a100_board_and_its_switches)
{
	load_fake("system=hgx-a100");
	load_module("");
	EXPECT_EQ(8 + 6, count_entries(CLASS));
	EXPECT_FILE("NVIDIA A100", CLASS "gpu7/model");
	EXPECT_EQ(12, count_entries(CLASS "gpu7/ports"));
}

TEST_F(bare, passes_over_a_gpu_without_nvlink)
{
	load_fake("system=grace");
	load_module("");
	EXPECT_FILE("0x27b8", "/sys/bus/pci/devices/0006:01:00.0/device");
	EXPECT_STREQ("", ls(CLASS));
}

TEST_F(bare, follows_hardware_that_comes_after_it)
{
	load_module("");
	load_fake("system=gb200");
	EXPECT_STREQ("gpu0 gpu1 gpu2 gpu3", ls(CLASS));
	EXPECT_FILE("4", PARAMETERS "devices");
}

TEST_F(bare, a_gpu_comes_back_under_its_own_name)
{
	load_fake("system=gb200");
	load_module("");
	remove_pci_device("0008:01:00.0");
	remove_pci_device(GPU2_PCI);
	EXPECT_STREQ("gpu1 gpu3", ls(CLASS));

	ASSERT_EQ(0, put("/sys/bus/pci/devices/0018:00:00.0/rescan", "1"));
	EXPECT_STREQ("gpu1 gpu2 gpu3", ls(CLASS));
	rescan_pci();
	EXPECT_FILE("0008:01:00.0", CLASS "gpu0/pci");
	EXPECT_FILE(GPU2_PCI, CLASS "gpu2/pci");
}

TEST_F(bare, a_gpu_takes_its_place_back_from_a_feeder)
{
	load_fake("system=gb200");
	load_module("");
	genl_open(&self->genl);
	remove_pci_device(GPU2_PCI);
	ASSERT_EQ(0, feed(&self->genl,
			  FEED("gpu2", .pci = GPU2_PCI, .state = NVLFABRIC_DEVICE_STATE_LOST)));
	EXPECT_FILE("lost", CLASS "gpu2/state");
	EXPECT_STREQ("<no link>", linked_address("gpu2"));

	rescan_pci();
	EXPECT_STREQ(GPU2_PCI, linked_address("gpu2"));
	ASSERT_EQ(0, feed(&self->genl, FEED("gpu2", .pci = GPU2_PCI)));
	EXPECT_FILE("ok", CLASS "gpu2/state");
	EXPECT_STREQ("gpu0 gpu1 gpu2 gpu3", ls(CLASS));
}

TEST_F(bare, a_grace_gpu_shows_its_socket_and_memory)
{
	/* Proximity domains are ACPI's: a guest with a device tree has none. */
	bool has_srat = !access("/sys/firmware/acpi/tables/SRAT", F_OK);

	load_fake("system=gb200");
	load_module("");
	EXPECT_FILE("0", CLASS "gpu1/socket");
	EXPECT_FILE("1", CLASS "gpu2/socket");
	/* The SRAT has the nodes of the first two, and the third falls back on its properties. */
	EXPECT_FILE(has_srat ? "2-3" : "<ENOENT>", CLASS "gpu0/numa_nodes");
	EXPECT_FILE(has_srat ? "4" : "<ENOENT>", CLASS "gpu1/numa_nodes");
	EXPECT_FILE(has_srat ? "0-1" : "<ENOENT>", CLASS "gpu2/numa_nodes");
}

TEST_F(bare, on_grace_the_nearest_adapters_are_the_sockets)
{
	load_fake("system=gb200");
	load_module("");
	EXPECT_FILE("0002:01:00.0 0003:01:00.0", CLASS "gpu1/net_adapters");
	EXPECT_FILE("0010:01:00.0 0012:01:00.0", CLASS "gpu2/net_adapters");

	remove_pci_device("0010:01:00.0");
	EXPECT_FILE("0012:01:00.0", CLASS "gpu2/net_adapters");
	remove_pci_device("0012:01:00.0");
	EXPECT_FILE("<ENODATA>", CLASS "gpu2/net_adapters");
	rescan_pci();
	EXPECT_FILE("0010:01:00.0 0012:01:00.0", CLASS "gpu2/net_adapters");
}

TEST_F(bare, on_hgx_the_nearest_adapter_shares_a_switch)
{
	load_fake("system=hgx-h100");
	load_module("");
	EXPECT_FILE("0002:05:00.0", CLASS "gpu5/pci");
	EXPECT_FILE("0002:06:00.0", CLASS "gpu5/net_adapters");
	remove_pci_device("0002:06:00.0");
	EXPECT_FILE("0002:03:00.0 0002:09:00.0 0002:0c:00.0", CLASS "gpu5/net_adapters");
}

TEST_HARNESS_MAIN
