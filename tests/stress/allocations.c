// SPDX-License-Identifier: GPL-2.0
/* Make the first allocation of an operation fail, then the second, until it has no more. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/feed.h"
#include "lib/host.h"

#define FAILSLAB "/sys/kernel/debug/failslab/"
#define GH200_GPU0 "0009:01:00.0"

static struct genl genl, listener;
static int fail_nth;
static unsigned int nth;
static bool injected;

static void set_countdown(unsigned int count)
{
	const char *text = fmt("%u", count);

	/* The write itself can be the one to fail, which ends the countdown too. */
	if (pwrite(fail_nth, text, strlen(text), 0) < 0 && errno != EFAULT)
		die("cannot write fail-nth");
}

static void arm(void)
{
	set_countdown(nth);
}

static void disarm(void)
{
	char left[16] = "";

	/* If the read's own copy is what fails, the operation had just too few allocations. */
	injected = pread(fail_nth, left, sizeof(left) - 1, 0) > 0 && left[0] == '0';
	set_countdown(0);
}

/* The kernel handles a request, and fills the first part of a dump, inside send(). */
static int call(struct message *msg)
{
	int ret;

	if (!(msg->header.nlmsg_flags & NLM_F_DUMP))
		msg->header.nlmsg_flags |= NLM_F_ACK;
	msg->header.nlmsg_type = genl.family;
	arm();
	ret = send(genl.fd, msg, msg->header.nlmsg_len, 0) < 0 ? -errno : 0;
	disarm();
	while (genl_has_input(&genl)) {
		int result = genl_receive(&genl, NULL);

		ret = result < 0 ? result : ret;
	}
	while (genl_has_input(&listener))
		genl_receive(&listener, NULL);
	if (ret && (!injected || (ret != -ENOMEM && ret != -ENOBUFS && ret != -EFAULT)))
		die("allocation %u: %s: %s", nth, strerror(-ret), genl.extack);
	return ret;
}

static void expect(const char *path, const char *text)
{
	if (strcmp(cat(path), text) != 0)
		die("allocation %u: %s is %s, not %s", nth, path, cat(path), text);
}

static void load(void)
{
	int fd = open(getenv("NVLFABRIC_KO") ?: "", O_RDONLY | O_CLOEXEC);
	long ret;

	arm();
	ret = syscall(SYS_finit_module, fd, "", 0);
	disarm();
	close(fd);
	if (ret && (!injected || !access(CLASS, F_OK)))
		die("allocation %u: insmod failed, and not cleanly", nth);
	if (!ret)
		expect(CLASS "gpu1/ports/nvlink17/state", "unknown");
	unload_module();
}

static void unload(void)
{
	load_module("");
	arm();
	syscall(SYS_delete_module, "nvlfabric", O_NONBLOCK);
	disarm();
	unload_module();
}

static void create_and_end(void)
{
	int ret = call(
		feed_message(FEED(.name = "gpu7", .node = "peer", .nr_ports = 2, .full = true)));

	/* With ENOBUFS it may be just the answer that was lost. */
	if (ret != -ENOBUFS)
		expect(REMOTE_CLASS "peer:gpu7/ports/nvlink1/counters/fec_bin15",
		       ret ? "<ENOENT>" :
			     fmt("%llu", (unsigned long long)fed_counter(
						 1, NVLFABRIC_A_COUNTER_FEC_BIN15)));
	feed_end(&genl, "peer", "gpu7");
	expect(REMOTE_CLASS "peer:gpu7/state", "<ENOENT>");
}

static void grow(void)
{
	int ret;

	must_feed(&genl, FEED(.name = "gpu7", .nr_ports = 1, .state = NVLFABRIC_DEVICE_STATE_MIG));
	ret = call(feed_message(FEED(.name = "gpu7", .nr_ports = 2, .full = true)));
	if (ret != -ENOBUFS) {
		expect(CLASS "gpu7/state", ret ? "mig" : "ok");
		expect(CLASS "gpu7/ports/nvlink0/generation", ret ? "<ENOENT>" : "5");
		expect(CLASS "gpu7/ports/nvlink1/state", ret ? "<ENOENT>" : "up");
	}
	feed_end(&genl, NULL, "gpu7");
}

static void end_feed(void)
{
	struct genl feeder;

	genl_open(&feeder);
	must_feed(&feeder, FEED(.name = "gpu0", .pci = GH200_GPU0, .nr_ports = 1));
	must_feed(&feeder, FEED(.name = "gpu7", .nr_ports = 1));
	arm();
	genl_close(&feeder);
	disarm();
	expect(CLASS "gpu0/state", "stale");
	expect(CLASS "gpu7/state", "<ENOENT>");
}

static void get(void)
{
	struct message *msg = msg_new(NVLFABRIC_CMD_DEVICE_GET, 0);

	msg_text(msg, NVLFABRIC_A_DEVICE_NAME, "gpu0");
	call(msg);
}

static void dump(void)
{
	call(msg_new(NVLFABRIC_CMD_PORT_GET, NLM_F_DUMP));
	genl_close(&genl);
	genl_open(&genl);
}

static void take_pmus(void)
{
	int fd = open(PARAMETERS "c2c", O_WRONLY | O_CLOEXEC);

	if (fd < 0 || put(PARAMETERS "c2c", "N"))
		die("cannot release the PMUs");
	arm();
	if (write(fd, "Y", 1) < 0 && errno != ENOMEM && errno != EFAULT)
		die("allocation %u: cannot take the PMUs", nth);
	disarm();
	close(fd);
}

static void exhaust(const char *name, void (*operation)(void), unsigned int stride)
{
	unsigned int failures = 0;

	nth = 1;
	for (operation(); injected; operation()) {
		failures++;
		nth += stride;
	}
	printf("%s: %u failures, in steps of %u\n", name, failures, stride);
}

int main(int argc, char **argv)
{
	/* Each failure in loading costs a whole load, and most are of one port after another. */
	int load_stride = argc == 2 ? (int)strtol(argv[1], NULL, 10) : 0;

	if (load_stride <= 0)
		die("usage: allocations LOAD_STRIDE");
	fail_nth = open("/proc/self/fail-nth", O_RDWR | O_CLOEXEC);
	if (fail_nth < 0 || put(FAILSLAB "ignore-gfp-wait", "N") || put(FAILSLAB "verbose", "0") ||
	    put("/sys/kernel/debug/fail_usercopy/verbose", "0"))
		die("this kernel has no fault injection");
	setvbuf(stdout, NULL, _IOLBF, 0);

	/* Two GPUs take every path that four do, in a quarter of the time. */
	load_fake("system=gh200 pmu=filter");
	load_module("");
	genl_open(&genl);
	genl_open_monitor(&listener);
	exhaust("get", get, 1);
	exhaust("dump", dump, 1);
	exhaust("first feed", create_and_end, 1);
	exhaust("feed with new files", grow, 1);
	exhaust("feeder's exit", end_feed, 1);
	exhaust("taking the PMUs", take_pmus, 1);
	genl_close(&listener);
	genl_close(&genl);
	unload_module();
	exhaust("unload", unload, 1);
	exhaust("load", load, load_stride);
	return 0;
}
