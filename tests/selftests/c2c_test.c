// SPDX-License-Identifier: GPL-2.0
/* C2C traffic from look-alikes of Grace's PMUs. */
#include <sys/syscall.h>

#include <linux/perf_event.h>

#include "lib/harness.h"
#include "tests/fakes/kmod/traffic.h"

#define QUICK "c2c_interval_ms=200"
#define CPU0 CLASS "cpu0/"
#define BOTH_PORTS 3
#define LOCAL 1
#define LOCAL_AND_REMOTE 3

/* What the GPUs on a mask of ports read from, or write to, a mask of memories. */
static uint64_t gpu_traffic(bool writes, int socket, int ports, int memories)
{
	uint64_t sum = 0;

	for (int term = 0; term < 8; term++) {
		int port = term & 1, class = term >> 1 & 1, remote = term >> 2;

		if ((ports >> port & 1) && (memories >> remote & 1))
			sum += writes ? FAKE_GPU_WRITES(socket, port, class, remote) :
					FAKE_GPU_READS(socket, port, class, remote);
	}
	return sum;
}

/* Within 2 %. The smallest term of any sum is 2.5 % of it. */
static bool is_near(double value, double expected)
{
	return value > 0.98 * expected && value < 1.02 * expected;
}

static bool rate_settles(const char *device, int port, const char *file, uint64_t expected)
{
	uint64_t start = now_ms();
	double rate;

	do
		rate = strtod(cat(fmt(CLASS "%s/ports/c2c%d/%s", device, port, file)), NULL);
	while (!is_near(rate, expected) && keep_waiting(start));
	if (!is_near(rate, expected))
		fprintf(stderr, "# %s c2c%d %s is %.0f, not %lu\n", device, port, file, rate,
			expected);
	return is_near(rate, expected);
}

#define EXPECT_RATES(socket, port, ports, memories)                                     \
	do {                                                                            \
		EXPECT_TRUE(rate_settles("cpu" #socket, port, "tx_bytes_per_sec",       \
					 gpu_traffic(false, socket, ports, memories))); \
		EXPECT_TRUE(rate_settles("cpu" #socket, port, "rx_bytes_per_sec",       \
					 gpu_traffic(true, socket, ports, memories)));  \
	} while (0)

/*
 * The fake's traffic is steady, so two counters of one sample stand in the ratio of their rates,
 * whatever the guest's clock has been through.
 */
static bool ratio_settles(struct genl *genl, const char *device, int attr, int base_attr,
			  double expected)
{
	uint64_t start = now_ms();
	struct attrs port, counters;

	do {
		if (get_port(genl, device, NVLFABRIC_PORT_KIND_C2C, 0, &port) != 1)
			return false;
		counters = attr_nest(port.at[NVLFABRIC_A_PORT_COUNTERS]);
		if (is_near((double)attr_number(counters.at[attr]) /
				    (double)attr_number(counters.at[base_attr]),
			    expected))
			return true;
	} while (keep_waiting(start));
	return false;
}

/* A guest that stands still for three intervals finds its sockets stale, until the next sample. */
static uint64_t live_number(const char *path)
{
	uint64_t start = now_ms();
	const char *text;

	while ((text = cat(path))[0] == '<')
		if (!keep_waiting(start))
			die("%s gives %s", path, text);
	return strtoull(text, NULL, 10);
}

/* Through three samples, since the first may be of an interval that began before the call. */
static bool keeps_growing(const char *path)
{
	uint64_t start = now_ms();

	for (int i = 0; i < 3; i++) {
		uint64_t bytes = live_number(path);

		while (live_number(path) <= bytes)
			if (!keep_waiting(start))
				return false;
	}
	return true;
}

static int open_perf_event(const char *pmu)
{
	struct perf_event_attr attr = {
		.type = cat_number(fmt("/sys/bus/event_source/devices/%s/type", pmu)),
		.size = sizeof(attr),
		.pinned = 1,
	};
	int fd = syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0);

	if (fd < 0)
		die("cannot open an event on %s", pmu);
	return fd;
}

/* A pinned event that found no counter reads as empty. */
static bool has_a_counter(int fd)
{
	uint64_t count;

	return read(fd, &count, sizeof(count)) == sizeof(count);
}

static void set_cpu_online(int cpu, bool online)
{
	if (put(fmt("/sys/devices/system/cpu/cpu%d/online", cpu), online ? "1" : "0"))
		die("cannot turn CPU %d %s", cpu, online ? "on" : "off");
}

TEST_F(bare, without_pmus_it_says_why)
{
	load_fake("system=gb200");
	load_module("");
	EXPECT_STREQ("gpu0 gpu1 gpu2 gpu3", ls(CLASS));
	EXPECT_CONTAINS("no Grace C2C PMU", cat(PARAMETERS "c2c_status"));
}

TEST_F(bare, with_the_filter_each_gpu_has_a_port)
{
	load_fake("system=gb200 pmu=filter");
	load_module(QUICK);
	EXPECT_STREQ("cpu0 cpu1 gpu0 gpu1 gpu2 gpu3", ls(CLASS));
	EXPECT_FILE("pmu", CPU0 "source");
	EXPECT_STREQ("c2c0 c2c1", ls(CLASS "cpu1/ports"));
	EXPECT_FILE("gpu2", CLASS "cpu1/ports/c2c0/peer");
	EXPECT_FILE("gpu3", CLASS "cpu1/ports/c2c1/peer");
	EXPECT_FILE("1", CLASS "cpu1/ports/c2c1/peer_inferred");
	EXPECT_CONTAINS("local memory only", cat(PARAMETERS "c2c_status"));

	EXPECT_RATES(0, 0, 1, LOCAL);
	EXPECT_RATES(0, 1, 2, LOCAL);
	EXPECT_RATES(1, 0, 1, LOCAL);
	EXPECT_RATES(1, 1, 2, LOCAL);
	AWAIT_FILE("1000000", CPU0 "ports/c2c0/counted_ppm");
}

TEST_F(bare, without_the_filter_the_total_is_given_once)
{
	load_fake("system=gb200 pmu=nofilter");
	load_module(QUICK);
	EXPECT_STREQ("c2c0", ls(CPU0 "ports"));
	EXPECT_FILE("gpu", CPU0 "ports/c2c0/peer_type");
	EXPECT_FILE("<ENOENT>", CPU0 "ports/c2c0/peer");
	EXPECT_RATES(0, 0, BOTH_PORTS, LOCAL_AND_REMOTE);
	EXPECT_RATES(1, 0, BOTH_PORTS, LOCAL_AND_REMOTE);
}

TEST_F(bare, a_lone_gpu_has_both_of_the_hardwares_ports)
{
	load_fake("system=gh200 pmu=filter");
	load_module(QUICK);
	EXPECT_STREQ("c2c0", ls(CLASS "cpu1/ports"));
	EXPECT_FILE("gpu1", CLASS "cpu1/ports/c2c0/peer");
	EXPECT_FILE("0", CLASS "cpu1/ports/c2c0/peer_inferred");
	EXPECT_RATES(1, 0, BOTH_PORTS, LOCAL_AND_REMOTE);
}

TEST_F(bare, a_grace_without_a_gpu_shows_no_link)
{
	load_fake("system=grace pmu=filter");
	load_module(QUICK);
	EXPECT_STREQ("cpu0 cpu1", ls(CLASS));
	EXPECT_STREQ("", ls(CPU0 "ports"));
	EXPECT_FILE("0", FAKE_PARAMETERS "open_events");
	EXPECT_CONTAINS("no GPU", cat(PARAMETERS "c2c_status"));
}

TEST_F(bare, the_cpus_own_traffic_has_its_own_counters)
{
	double reads = gpu_traffic(false, 1, 1, LOCAL);

	load_fake("system=gb200 pmu=filter");
	load_module(QUICK);
	genl_open(&self->genl);
	EXPECT_TRUE(ratio_settles(&self->genl, "cpu1", NVLFABRIC_A_COUNTER_CPU_RX_BYTES,
				  NVLFABRIC_A_COUNTER_TX_BYTES, FAKE_CPU_LOADS(1) / reads));
	EXPECT_TRUE(ratio_settles(&self->genl, "cpu1", NVLFABRIC_A_COUNTER_CPU_TX_BYTES,
				  NVLFABRIC_A_COUNTER_TX_BYTES, FAKE_CPU_STORES(1) / reads));
	EXPECT_TRUE(ratio_settles(&self->genl, "cpu1", NVLFABRIC_A_COUNTER_RX_BYTES,
				  NVLFABRIC_A_COUNTER_TX_BYTES,
				  gpu_traffic(true, 1, 1, LOCAL) / reads));
	EXPECT_STREQ("rx_bytes tx_bytes", ls(CLASS "cpu1/ports/c2c1/counters"));
}

TEST_F(bare, multiplexed_counts_are_scaled)
{
	double reads = gpu_traffic(false, 0, 1, LOCAL_AND_REMOTE);

	load_fake("system=gb200 pmu=filter");
	load_module(QUICK " c2c_remote=1");
	genl_open(&self->genl);
	EXPECT_RATES(0, 0, 1, LOCAL_AND_REMOTE);
	EXPECT_RATES(0, 1, 2, LOCAL_AND_REMOTE);
	/* Eight events share six counters. The SCF's two are never off theirs. */
	EXPECT_LT(live_number(CPU0 "ports/c2c0/counted_ppm"), 1000000);
	EXPECT_TRUE(ratio_settles(&self->genl, "cpu0", NVLFABRIC_A_COUNTER_TX_BYTES,
				  NVLFABRIC_A_COUNTER_CPU_TX_BYTES, reads / FAKE_CPU_STORES(0)));
}

TEST_F(bare, two_counters_are_left_for_perf)
{
	int fds[2];

	load_fake("system=gb200 pmu=filter");
	load_module(QUICK);
	for (int i = 0; i < 2; i++) {
		fds[i] = open_perf_event("nvidia_nvlink_c2c0_pmu_0");
		EXPECT_TRUE(has_a_counter(fds[i]));
	}
	ASSERT_TRUE(keeps_growing(CPU0 "ports/c2c0/counters/tx_bytes"));
	AWAIT_FILE("1000000", CPU0 "ports/c2c0/counted_ppm");
	AWAIT_FILE("1000000", CPU0 "ports/c2c1/counted_ppm");
	close(fds[0]);
	close(fds[1]);
}

TEST_F(bare, with_no_counter_the_rate_is_unknown_not_zero)
{
	int fds[6];

	load_fake("system=gb200 pmu=filter");
	load_module(QUICK);
	EXPECT_RATES(0, 0, 1, LOCAL);
	for (int i = 0; i < 6; i++)
		fds[i] = open_perf_event("nvidia_nvlink_c2c1_pmu_0");
	AWAIT_FILE("0", CPU0 "ports/c2c0/counted_ppm");
	EXPECT_FILE("<ENODATA>", CPU0 "ports/c2c0/tx_bytes_per_sec");
	for (int i = 0; i < 6; i++)
		close(fds[i]);
	EXPECT_RATES(0, 0, 1, LOCAL);
}

TEST_F(bare, the_counters_can_be_released_and_taken_back)
{
	uint64_t epoch;

	load_fake("system=gb200 pmu=filter");
	load_module(QUICK);
	epoch = cat_number(CPU0 "epoch");
	ASSERT_EQ(0, put(PARAMETERS "c2c", "N"));
	EXPECT_FILE("0", FAKE_PARAMETERS "open_events");
	EXPECT_FILE("released", CPU0 "state");
	EXPECT_FILE("<ENODATA>", CPU0 "ports/c2c0/counters/tx_bytes");

	ASSERT_EQ(0, put(PARAMETERS "c2c", "Y"));
	EXPECT_GT(cat_number(CPU0 "epoch"), epoch);
	EXPECT_RATES(0, 0, 1, LOCAL);
	unload_module();
	EXPECT_FILE("0", FAKE_PARAMETERS "open_events");
}

TEST_F(bare, the_user_can_say_which_gpu_is_which)
{
	load_fake("system=gb200 pmu=filter");
	load_module(QUICK " c2c_port0_gpus=0009:01:00.0");
	EXPECT_FILE("gpu1", CPU0 "ports/c2c0/peer");
	EXPECT_FILE("gpu0", CPU0 "ports/c2c1/peer");
	EXPECT_FILE("0", CPU0 "ports/c2c0/peer_inferred");
	EXPECT_FILE("1", CLASS "cpu1/ports/c2c0/peer_inferred");

	/* As nvidia-smi prints them, from a file saved on Windows. */
	ASSERT_EQ(0, put(PARAMETERS "c2c_port0_gpus", "00000008:01:00.0, 00000019:01:00.0\r\n"));
	EXPECT_FILE("0008:01:00.0,0019:01:00.0", PARAMETERS "c2c_port0_gpus");
	EXPECT_FILE("gpu0", CPU0 "ports/c2c0/peer");
	EXPECT_FILE("gpu3", CLASS "cpu1/ports/c2c0/peer");

	EXPECT_EQ(-EINVAL, put(PARAMETERS "c2c_port0_gpus", "0009:01:00.0,gpu3"));
	EXPECT_FILE("0008:01:00.0,0019:01:00.0", PARAMETERS "c2c_port0_gpus");
	ASSERT_EQ(0, put(PARAMETERS "c2c_port0_gpus", "\n"));
	EXPECT_FILE("1", CPU0 "ports/c2c0/peer_inferred");
}

TEST_F(bare, the_interval_has_limits)
{
	EXPECT_EQ(-ERANGE, try_load_module("c2c_interval_ms=99"));
	load_module("");
	EXPECT_EQ(-ERANGE, put(PARAMETERS "c2c_interval_ms", "60001"));
	EXPECT_FILE("1000", PARAMETERS "c2c_interval_ms");
}

TEST_F(bare, pmus_may_come_late_and_go)
{
	load_fake("system=gb200");
	load_module(QUICK);
	ASSERT_EQ(0, put(FAKE_PARAMETERS "pmu", "filter"));
	EXPECT_RATES(1, 1, 2, LOCAL);

	ASSERT_EQ(0, put(PARAMETERS "c2c", "N"));
	ASSERT_EQ(0, put(FAKE_PARAMETERS "pmu", "none"));
	/* The count falls last. A device's state file goes before its folder, to wake pollers. */
	AWAIT_FILE("4", PARAMETERS "devices");
	EXPECT_FILE("<ENOENT>", CLASS "cpu1/state");
	EXPECT_STREQ("gpu0 gpu1 gpu2 gpu3", ls(CLASS));
}

TEST_F(bare, gpus_may_go_and_come)
{
	load_fake("system=gb200 pmu=filter");
	load_module(QUICK);
	remove_pci_device("0008:01:00.0");
	AWAIT_FILE("gpu1", CPU0 "ports/c2c0/peer");
	EXPECT_STREQ("c2c0", ls(CPU0 "ports"));
	rescan_pci();
	AWAIT_FILE("gpu1", CPU0 "ports/c2c1/peer");
}

TEST_F(bare, counting_goes_on_through_cpu_hotplug)
{
	uint64_t epoch;

	/* The guest has CPUs 2 and 3 on socket 1, and the first owns the PMUs. */
	ASSERT_EQ(0, access("/sys/devices/system/node/node1/cpu2", F_OK));
	load_fake("system=gb200 pmu=filter");
	load_module(QUICK);
	epoch = cat_number(CLASS "cpu1/epoch");

	set_cpu_online(2, false);
	ASSERT_TRUE(keeps_growing(CLASS "cpu1/ports/c2c0/counters/tx_bytes"));
	EXPECT_RATES(1, 0, 1, LOCAL);
	EXPECT_EQ(epoch, cat_number(CLASS "cpu1/epoch"));

	/* With its last CPU gone a socket cannot be counted. */
	set_cpu_online(3, false);
	EXPECT_STREQ("<ENODATA>", await(CLASS "cpu1/epoch", "<ENODATA>"));
	EXPECT_FILE("stale", CLASS "cpu1/state");
	EXPECT_CONTAINS("cpu1: cannot count", cat(PARAMETERS "c2c_status"));
	set_cpu_online(2, true);
	set_cpu_online(3, true);
	EXPECT_RATES(1, 0, 1, LOCAL);
	EXPECT_GT(cat_number(CLASS "cpu1/epoch"), epoch);
}

TEST_F(bare, a_feeder_cannot_overwrite_a_socket)
{
	load_fake("system=gb200 pmu=filter");
	load_module("");
	genl_open(&self->genl);
	EXPECT_REFUSED(EBUSY, "itself", &self->genl,
		       feed(&self->genl, FEED("cpu0", .type = NVLFABRIC_DEVICE_TYPE_CPU)));
}

TEST_HARNESS_MAIN
