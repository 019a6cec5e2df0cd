// SPDX-License-Identifier: GPL-2.0
/*
 * Readers, dumps, a listener and feeds run flat out against hot removal, CPU hotplug and the release
 * of the PMUs, while ROUNDS times a feeder is killed and then the module is unloaded and loaded.
 */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/feed.h"
#include "lib/host.h"

enum role {
	READER,
	DUMPER,
	LISTENER,
	FEEDER,
	VICTIM,
	REMOVER,
	MEDDLER,
	NR_ROLES
};

struct shared {
	atomic_uint family;
	atomic_uint monitor_group;
	atomic_ulong done[NR_ROLES];
};

static struct shared *shared;
static struct genl genl;

static bool read_files(unsigned long turn)
{
	static const char *const patterns[] = {
		CLASS "gpu2/*",
		CLASS "gpu2/ports/nvlink[01]/*",
		CLASS "gpu2/ports/nvlink0/counters/?x_*",
		CLASS "cpu?/ports/*/*",
		REMOTE_CLASS "*/ports/nvlink0/*",
	};
	bool any = false;
	glob_t found;

	if (glob(patterns[turn % (sizeof(patterns) / sizeof(*patterns))], GLOB_NOSORT, NULL,
		 &found))
		return false;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *text = cat(found.gl_pathv[i]);

		if (text[0] != '<')
			any = true;
		else if (!strstr("<ENOENT> <ENODEV> <ENODATA> <EISDIR> <EINVAL>", text) &&
			 !strstr(found.gl_pathv[i], "uevent"))
			die("%s gave %s", found.gl_pathv[i], text);
	}
	globfree(&found);
	return any;
}

/* The family may be gone, or going. */
static bool succeeded(int ret, const char *what)
{
	if (ret < 0 && ret != -ENOENT && ret != -ESHUTDOWN && ret != -EPROTONOSUPPORT)
		die("%s gave %s: %s", what, strerror(-ret), genl.extack);
	return ret >= 0;
}

static bool dump(unsigned long turn)
{
	uint8_t command = turn % 2 ? NVLFABRIC_CMD_PORT_GET : NVLFABRIC_CMD_DEVICE_GET;

	/* A dump pins the module, so leave the unload a gap. */
	usleep(5000);
	return succeeded(genl_count(&genl, msg_new(command, NLM_F_DUMP)), "a listing");
}

static bool listen_once(unsigned long turn)
{
	unsigned int group = shared->monitor_group;

	setsockopt(genl.fd, SOL_NETLINK, NETLINK_ADD_MEMBERSHIP, &group, sizeof(group));
	if (genl_has_input(&genl))
		return genl_receive(&genl, NULL) > 0;
	usleep(20000);
	return false;
}

/* Short intervals and flapping links keep the timer and the events busy too. */
static bool feed_gpu(unsigned long turn)
{
	struct message *msg = feed_message(FEED(.name = "gpu2", .pci = GPU2_PCI, .nr_ports = 1,
						.full = true, .interval_ms = 100));

	feed_port(msg, 1, turn % 2 ? NVLFABRIC_PORT_STATE_UP : NVLFABRIC_PORT_STATE_DOWN);
	return succeeded(genl_call(&genl, msg, NULL), "a feed");
}

static bool feed_mirror(unsigned long turn)
{
	const char *name = fmt("gpu%lu", turn % 3);
	int ret = feed(&genl, FEED(.name = name, .node = "peer", .nr_ports = 2));

	if (turn % 4 == 0)
		feed_end(&genl, "peer", name);
	return succeeded(ret, "a mirror feed");
}

static bool remove_gpu(unsigned long turn)
{
	remove_pci_device(GPU2_PCI);
	if (put("/sys/bus/pci/devices/0018:00:00.0/rescan", "1"))
		die("cannot rescan the GPU's bridge");
	usleep(turn % 5 * 100000);
	return true;
}

static bool meddle(unsigned long turn)
{
	const char *cpu = fmt("/sys/devices/system/cpu/cpu%lu/online", 2 + turn / 2 % 2);

	usleep(100000);
	if (put(cpu, turn % 2 ? "1" : "0"))
		die("cannot write %s", cpu);
	return !put(PARAMETERS "c2c", turn % 3 ? "Y" : "N");
}

static const struct {
	const char *name;
	bool (*step)(unsigned long turn);
} roles[NR_ROLES] = {
	[READER] = { "sysfs sweeps", read_files },	[DUMPER] = { "dumps", dump },
	[LISTENER] = { "events", listen_once },		[FEEDER] = { "feeds", feed_gpu },
	[VICTIM] = { "mirror feeds", feed_mirror },	[REMOVER] = { "hot removals", remove_gpu },
	[MEDDLER] = { "CPU and PMU switches", meddle },
};

static pid_t start(enum role role)
{
	pid_t pid;

	genl_open(&genl);
	shared->family = genl.family;
	shared->monitor_group = genl.monitor_group;
	pid = fork();
	if (pid < 0)
		die("cannot fork");
	if (pid) {
		genl_close(&genl);
		return pid;
	}
	for (unsigned long turn = 0;; turn++) {
		genl.family = shared->family;
		shared->done[role] += roles[role].step(turn);
	}
}

static void stop(pid_t pid)
{
	int status;

	kill(pid, SIGKILL);
	if (waitpid(pid, &status, 0) != pid || !WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL)
		die("a worker had failed");
}

/* Each round, everyone gets somewhere: a race that nobody ran proves nothing. */
static void await_progress(void)
{
	unsigned long before[NR_ROLES];
	uint64_t start_ms = now_ms();

	for (int role = 0; role < NR_ROLES; role++)
		before[role] = shared->done[role];
	for (int role = 0; role < NR_ROLES; role++)
		while (shared->done[role] == before[role])
			if (!keep_waiting(start_ms))
				die("no more %s", roles[role].name);
}

int main(int argc, char **argv)
{
	long rounds = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
	pid_t workers[NR_ROLES];

	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	if (rounds <= 0 || shared == MAP_FAILED)
		die("usage: races ROUNDS");
	load_fake("system=gb200 pmu=filter");
	load_module("");
	for (int role = 0; role < NR_ROLES; role++)
		workers[role] = start(role);

	for (long round = 0; round < rounds; round++) {
		await_progress();
		stop(workers[VICTIM]);
		if (count_entries(REMOTE_CLASS))
			die("a killed feeder left %s", ls(REMOTE_CLASS));
		workers[VICTIM] = start(VICTIM);
		usleep(round % 10 * 20000);
		unload_module();
		load_module("");
		stop(workers[VICTIM]);
		workers[VICTIM] = start(VICTIM);
	}

	printf("%ld unloads, %ld killed feeders", rounds, 2 * rounds);
	for (int role = 0; role < NR_ROLES; role++) {
		stop(workers[role]);
		printf(", %lu %s", shared->done[role], roles[role].name);
	}
	putchar('\n');
	return 0;
}
