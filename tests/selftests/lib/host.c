// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "host.h"

#define TEXT_SIZE 8192

void die(const char *format, ...)
{
	int error = errno;
	va_list args;

	fputs("# ", stderr);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fprintf(stderr, " (errno: %s)\n", strerror(error));
	abort();
}

static char *scratch(void)
{
	static __thread char ring[16][TEXT_SIZE];
	static __thread unsigned int next;

	return ring[next++ % 16];
}

const char *fmt(const char *format, ...)
{
	char *text = scratch();
	va_list args;

	va_start(args, format);
	vsnprintf(text, TEXT_SIZE, format, args);
	va_end(args);
	return text;
}

bool in_test_guest(void)
{
	return getenv("NVLFABRIC_KO") && getenv("NVLFABRIC_FAKE_KO");
}

static int try_load(const char *variable, const char *parameters)
{
	const char *path = getenv(variable);
	int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	int err;

	if (fd < 0)
		die("cannot open $%s", variable);
	err = syscall(SYS_finit_module, fd, parameters, 0) ? -errno : 0;
	close(fd);
	return err;
}

int try_load_module(const char *parameters)
{
	return try_load("NVLFABRIC_KO", parameters);
}

void load_module(const char *parameters)
{
	if (try_load_module(parameters))
		die("cannot load nvlfabric %s", parameters);
}

void load_fake(const char *parameters)
{
	if (try_load("NVLFABRIC_FAKE_KO", parameters))
		die("cannot load nvlfabric_fake %s", parameters);
}

/* perf and netlink may give back their hold on a module a little after the close. */
static void unload(const char *name)
{
	uint64_t start = now_ms();

	/* Whatever a harness does after a skip, a real host keeps its module. */
	if (!in_test_guest())
		return;
	while (syscall(SYS_delete_module, name, O_NONBLOCK) && errno != ENOENT)
		if (errno != EWOULDBLOCK || !keep_waiting(start))
			die("cannot remove the module %s", name);
}

void unload_module(void)
{
	unload("nvlfabric");
}

void unload_all(void)
{
	unload_module();
	unload("nvlfabric_fake");
}

void remove_pci_device(const char *address)
{
	if (put(fmt("/sys/bus/pci/devices/%s/remove", address), "1"))
		die("cannot remove %s", address);
}

void rescan_pci(void)
{
	if (put("/sys/bus/pci/rescan", "1"))
		die("cannot rescan PCI");
}

const char *cat(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	char *text = scratch();
	ssize_t length = fd < 0 ? -1 : read(fd, text, TEXT_SIZE - 1);
	int error = errno;

	if (fd >= 0)
		close(fd);
	if (length < 0)
		return fmt("<%s>", strerrorname_np(error));
	if (!length || text[length - 1] != '\n')
		return "<no newline>";
	text[length - 1] = '\0';
	return text;
}

uint64_t cat_number(const char *path)
{
	const char *text = cat(path);
	char *end;
	uint64_t number = strtoull(text, &end, 10);

	if (end == text || *end)
		die("%s holds %s, not a number", path, text);
	return number;
}

int put(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	int err = fd < 0 || write(fd, text, strlen(text)) < 0 ? -errno : 0;

	if (fd >= 0)
		close(fd);
	return err;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

/* Returns how many there were. */
static int visit_entries(const char *path,
			 void (*visit)(const char *dir, const struct dirent *entry, void *arg),
			 void *arg)
{
	struct dirent **entries;
	int i, count = scandir(path, &entries, is_visible, versionsort);

	if (count < 0)
		die("cannot list %s", path);
	for (i = 0; i < count; i++) {
		if (visit)
			visit(path, entries[i], arg);
		free(entries[i]);
	}
	free(entries);
	return count;
}

static void append_name(const char *dir, const struct dirent *entry, void *arg)
{
	char *text = arg;
	size_t length = strlen(text);

	snprintf(text + length, TEXT_SIZE - length, "%s%s", length ? " " : "", entry->d_name);
}

const char *ls(const char *path)
{
	char *text = scratch();

	text[0] = '\0';
	visit_entries(path, append_name, text);
	return text;
}

unsigned int count_entries(const char *path)
{
	return visit_entries(path, NULL, NULL);
}

struct walk {
	const char *class;
	void (*visit)(const char *path, void *arg);
	void *arg;
};

static void walk_entry(const char *dir, const struct dirent *entry, void *arg)
{
	const struct walk *walk = arg;
	bool is_dir = dir == walk->class || entry->d_type == DT_DIR;
	char path[PATH_MAX];

	if (!strcmp(entry->d_name, "uevent") || !strcmp(entry->d_name, "subsystem"))
		return;
	snprintf(path, sizeof(path), "%s%s%s", dir, entry->d_name, is_dir ? "/" : "");
	if (is_dir)
		visit_entries(path, walk_entry, arg);
	else
		walk->visit(path, walk->arg);
}

void walk_class(const char *class, void (*visit)(const char *path, void *arg), void *arg)
{
	visit_entries(class, walk_entry, &(struct walk){ class, visit, arg });
}

uint64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000ULL + now.tv_nsec / 1000000;
}

bool keep_waiting(uint64_t start_ms)
{
	usleep(20000);
	return now_ms() - start_ms < PATIENCE_MS;
}

const char *await(const char *path, const char *text)
{
	char own_path[PATH_MAX], own_text[TEXT_SIZE];
	uint64_t start = now_ms();
	const char *found;

	/* Either may be from fmt(), whose buffers cat() goes on to reuse. */
	snprintf(own_path, sizeof(own_path), "%s", path);
	snprintf(own_text, sizeof(own_text), "%s", text);
	do
		found = cat(own_path);
	while (strcmp(found, own_text) != 0 && keep_waiting(start));
	return found;
}

void become_nobody(void)
{
	if (setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY))
		die("cannot become nobody");
}
