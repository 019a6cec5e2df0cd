// SPDX-License-Identifier: GPL-2.0
/* What the module costs, beside baselines. Runs in a guest: "make bench-kernel". */
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "lib/feed.h"
#include "lib/host.h"

#define COUNTER CLASS "gpu2/ports/nvlink5/counters/tx_bytes"
#define LOOPBACK "/sys/class/net/lo/statistics/tx_bytes"
#define TRACING "/sys/kernel/tracing/"
#define READS 200
#define READ_BATCHES 101
#define TRAY_BATCHES 9
#define TRAYS 16
#define IDLE_SECONDS 10

static struct genl genl;
static bool missed;

/* The thread's own CPU time, which other work in the guest does not add to. */
static double cpu_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

static void judge(bool met, const char *target)
{
	printf("  %s: %s\n", target, met ? "met" : "MISSED");
	missed |= !met;
}

/* Every value that the protocol has, which is more than any real GPU gives. */
static void feed_tray(const char *node)
{
	static const char *const addresses[] = { "0008:01:00.0", "0009:01:00.0", GPU2_PCI,
						 "0019:01:00.0" };

	for (int gpu = 0; gpu < 4; gpu++)
		must_feed(&genl, FEED(.name = fmt("gpu%d", gpu), .node = node,
				      .pci = addresses[gpu], .nr_ports = 18, .full = true));
}

static double time_reads(const char *path, bool keep_open)
{
	int fd = open(path, O_RDONLY);
	double start = cpu_us();
	char text[64];

	for (int i = 0; i < READS; i++) {
		if (!keep_open) {
			close(fd);
			fd = open(path, O_RDONLY);
		}
		if (pread(fd, text, sizeof(text), 0) <= 0)
			die("cannot read %s", path);
	}
	close(fd);
	return (cpu_us() - start) / READS;
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

/* Not the least: an emulated CPU's clock now and then stands still. */
static double median(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare);
	return values[count / 2];
}

static void bench_counter(bool keep_open)
{
	double our_times[READ_BATCHES], their_times[READ_BATCHES], ours, theirs;

	for (int batch = 0; batch < READ_BATCHES; batch++) {
		our_times[batch] = time_reads(COUNTER, keep_open);
		their_times[batch] = time_reads(LOOPBACK, keep_open);
	}
	ours = median(our_times, READ_BATCHES);
	theirs = median(their_times, READ_BATCHES);
	printf("One counter, %s: %.2f us; loopback's: %.2f us; ratio %.2f\n",
	       keep_open ? "pread" : "open, read, close", ours, theirs, ours / theirs);
	judge(ours <= 1.2 * theirs, "at most 1.2");
}

static double time_dump(void)
{
	double start = cpu_us();

	if (genl_count(&genl, msg_new(NVLFABRIC_CMD_PORT_GET, NLM_F_DUMP)) < 72)
		die("the dump lacks ports");
	return cpu_us() - start;
}

static double time_files(const glob_t *files, size_t *count)
{
	double start = cpu_us();
	char text[300];

	*count = 0;
	for (size_t i = 0; i < files->gl_pathc; i++) {
		int fd = open(files->gl_pathv[i], O_RDONLY);

		*count += read(fd, text, sizeof(text)) > 0;
		close(fd);
	}
	return cpu_us() - start;
}

static void bench_dump(void)
{
	double dump_times[TRAY_BATCHES], sysfs_times[TRAY_BATCHES], dump, sysfs;
	size_t count;
	glob_t files;

	if (glob(CLASS "gpu?/ports/*/*", 0, NULL, &files) ||
	    glob(CLASS "gpu?/ports/*/counters/*", GLOB_APPEND, NULL, &files))
		die("the tray has no files");
	for (int batch = 0; batch < TRAY_BATCHES; batch++) {
		dump_times[batch] = time_dump();
		sysfs_times[batch] = time_files(&files, &count);
	}
	dump = median(dump_times, TRAY_BATCHES);
	sysfs = median(sysfs_times, TRAY_BATCHES);
	globfree(&files);
	printf("A tray's %zu port values: netlink %.0f us; sysfs %.0f us; %.0f times faster\n",
	       count, dump, sysfs, sysfs / dump);
	judge(sysfs >= 20 * dump, "at least 20");
}

/* The sum of the numbers that follow @label in a file. */
static long sum_of(const char *path, const char *label)
{
	FILE *file = fopen(path, "r");
	char line[256];
	long sum = 0;

	if (!file)
		die("cannot read %s", path);
	while (fgets(line, sizeof(line), file)) {
		const char *found = strstr(line, label);

		if (found)
			sum += strtol(found + strlen(label), NULL, 10);
	}
	fclose(file);
	return sum;
}

/* Large allocations bypass the slabs, so count free pages, with those on each CPU's own list. */
static long free_kib(void)
{
	put("/proc/sys/vm/drop_caches", "2");
	sleep(3);
	return sum_of("/proc/meminfo", "MemFree:") +
	       sum_of("/proc/zoneinfo", " count:") * (getpagesize() / 1024);
}

/* One tray is within the allocator's noise, so mirror many and divide. */
static void bench_memory(void)
{
	long code = cat_number("/sys/module/nvlfabric/coresize") / 1024;
	long before = free_kib(), tray;

	for (int i = 0; i < TRAYS; i++)
		feed_tray(fmt("tray%d", i));
	tray = (before - free_kib()) / TRAYS;
	printf("A tray: %ld KiB; the module's code and data: %ld KiB\n", tray, code);
	judge(tray + code < 1024, "together under 1024");
}

/* Work items and timers of the module that ran. */
static int count_wakeups(const char *hardware)
{
	char line[512];
	int count = 0;
	FILE *trace;

	unload_all();
	load_fake(hardware);
	load_module("");
	sleep(2);
	if (put(TRACING "events/workqueue/workqueue_execute_start/enable", "1") ||
	    put(TRACING "events/timer/timer_expire_entry/enable", "1") ||
	    put(TRACING "events/timer/hrtimer_expire_entry/enable", "1"))
		die("cannot trace");
	close(open(TRACING "trace", O_WRONLY | O_TRUNC));
	sleep(IDLE_SECONDS);
	put(TRACING "events/enable", "0");

	trace = fopen(TRACING "trace", "r");
	if (!trace)
		die("cannot read the trace");
	while (fgets(line, sizeof(line), trace))
		count += !!strstr(line, "[nvlfabric]");
	fclose(trace);
	return count;
}

static void bench_wakeups(void)
{
	int idle = count_wakeups("system=gb200"),
	    counting = count_wakeups("system=gb200 pmu=filter");

	printf("Wake-ups in %d s with no feeder: %d with no PMU; %d with PMUs\n", IDLE_SECONDS,
	       idle, counting);
	judge(!idle && counting, "none without a PMU");
}

int main(void)
{
	load_fake("system=gb200");
	load_module("");
	genl_open(&genl);
	feed_tray(NULL);
	bench_memory();
	genl_close(&genl);

	genl_open(&genl);
	feed_tray(NULL);
	bench_counter(false);
	bench_counter(true);
	bench_dump();
	genl_close(&genl);
	bench_wakeups();
	return missed;
}
