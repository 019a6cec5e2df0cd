// SPDX-License-Identifier: GPL-2.0
#include "adapters/sysfs.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

int nvl_sysfs_read(const char *folder, const char *name, struct nvl_short_text *value)
{
	char *path = xasprintf("%s/%s", folder, name);
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	int ret = 0;

	*value = (struct nvl_short_text){};
	if (fd < 0 || read(fd, value->text, sizeof(value->text) - 1) < 0)
		ret = -errno;
	if (fd >= 0)
		close(fd);
	free(path);
	value->text[strcspn(value->text, "\n")] = '\0';
	return ret;
}

s64 nvl_sysfs_number(const char *folder, const char *name)
{
	struct nvl_short_text value;
	s64 number;
	char *end;

	nvl_sysfs_read(folder, name, &value);
	number = strtoll(value.text, &end, 0);
	return end == value.text || number < 0 ? -1 : number;
}

bool nvl_sysfs_exists(const char *folder, const char *name)
{
	char *path = xasprintf("%s/%s", folder, name);
	bool exists = !access(path, F_OK);

	free(path);
	return exists;
}

char *nvl_sysfs_resolve(const char *folder, const char *name)
{
	char *path = xasprintf("%s/%s", folder, name);
	char *resolved = realpath(path, NULL);

	free(path);
	return resolved;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

struct nvl_listing nvl_sysfs_list(const char *folder, const char *name)
{
	char *path = xasprintf("%s/%s", folder, name);
	struct nvl_listing listing = {};

	listing.count = max(scandir(path, &listing.entries, is_visible, versionsort), 0);
	free(path);
	return listing;
}

void nvl_listing_free(struct nvl_listing *listing)
{
	array_for_each(entry, listing->entries, listing->count)
		free(*entry);
	free(listing->entries);
	*listing = (struct nvl_listing){};
}
