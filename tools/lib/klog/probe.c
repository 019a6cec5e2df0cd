// SPDX-License-Identifier: GPL-2.0
#include "klog/probe.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

#define PCI_DEVICES "%s/sys/bus/pci/devices"
#define MELLANOX "0x15b3"

/* Returns how many bytes were read, before the terminator that it adds; 0 after any error. */
static __printf(3, 4) size_t read_start(char *text, size_t size, const char *fmt, ...)
{
	char path[PATH_MAX];
	ssize_t len = 0;
	va_list args;
	int fd;

	va_start(args, fmt);
	vsnprintf(path, sizeof(path), fmt, args);
	va_end(args);
	fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
	if (fd >= 0) {
		len = max(read(fd, text, size - 1), (ssize_t)0);
		close(fd);
	}
	text[len] = '\0';
	return len;
}

static DIR *open_folder(char *path)
{
	DIR *folder = opendir(path);

	free(path);
	return folder;
}

/* "1500 (nv-fabricmanage) S 1 ...": the kernel keeps 15 bytes of the name. */
bool nvl_probe_is_process(const char *root, s64 pid, const char *program)
{
	char status[64], wanted[64];
	size_t len = snprintf(wanted, sizeof(wanted), "%lld (%.15s) ", pid, program);

	return read_start(status, sizeof(status), "%s/proc/%lld/stat", root, pid) > len &&
	       !strncmp(status, wanted, len) && status[len] != 'Z' && status[len] != 'X';
}

s64 nvl_probe_find_process(const char *root, const char *program)
{
	DIR *folder = open_folder(xasprintf("%s/proc", root));
	const struct dirent *entry;
	s64 found = 0;

	if (!folder)
		return 0;
	while (!found && (entry = readdir(folder))) {
		s64 pid = strtoll(entry->d_name, NULL, 10);

		if (pid > 0 && nvl_probe_is_process(root, pid, program))
			found = pid;
	}
	closedir(folder);
	return found;
}

bool nvl_probe_sees_all_processes(const char *root)
{
	return nvl_probe_is_process(root, 2, "kthreadd");
}

s64 nvl_probe_uptime_ms(const char *root)
{
	char text[32];

	read_start(text, sizeof(text), "%s/proc/uptime", root);
	return isdigit((u8)*text) ? min(strtoll(text, NULL, 10), (s64)INT_MAX) * MSEC_PER_SEC : -1;
}

bool nvl_probe_has_pci_device(const char *root, const char *pci)
{
	char vendor[16];

	return read_start(vendor, sizeof(vendor), PCI_DEVICES "/%s/vendor", root, pci);
}

bool nvl_probe_has_switches(const char *root)
{
	DIR *folder = open_folder(xasprintf("%s/proc/driver/nvidia-nvswitch/devices", root));
	const struct dirent *entry;

	if (!folder)
		return false;
	do
		entry = readdir(folder);
	while (entry && entry->d_name[0] == '.');
	closedir(folder);
	return entry;
}

static bool is_switch_adapter(const char *root, const char *pci)
{
	char data[1024];
	size_t len;

	read_start(data, sizeof(MELLANOX), PCI_DEVICES "/%s/vendor", root, pci);
	if (strcmp(data, MELLANOX) != 0)
		return false;
	len = read_start(data, sizeof(data), PCI_DEVICES "/%s/vpd", root, pci);
	return memmem(data, len, NVL_SWITCH_ADAPTER_MARK, strlen(NVL_SWITCH_ADAPTER_MARK));
}

bool nvl_probe_has_switch_adapter(const char *root)
{
	DIR *folder = open_folder(xasprintf(PCI_DEVICES, root));
	const struct dirent *entry;
	bool found = false;

	if (!folder)
		return false;
	while (!found && (entry = readdir(folder)))
		found = is_switch_adapter(root, entry->d_name);
	closedir(folder);
	return found;
}
