/* SPDX-License-Identifier: GPL-2.0 */
/* Attributes, links and folders of sysfs, each named by a folder and a path below it. */
#ifndef NVL_ADAPTERS_SYSFS_H
#define NVL_ADAPTERS_SYSFS_H

#include <dirent.h>

#include "base/text.h"

/* Without the newline. Returns 0, or a negative errno and empty text. It may block. */
int nvl_sysfs_read(const char *folder, const char *name, struct nvl_short_text *value);
/* The number that the attribute begins with, decimal or "0x"; or -1. */
s64 nvl_sysfs_number(const char *folder, const char *name);
bool nvl_sysfs_exists(const char *folder, const char *name);
/* The path with every link followed, or NULL. Free it. */
char *nvl_sysfs_resolve(const char *folder, const char *name);

/* Entries in natural order, "mlx5_2" before "mlx5_10". A folder that cannot be read has none. */
struct nvl_listing {
	struct dirent **entries;
	size_t count;
};

struct nvl_listing nvl_sysfs_list(const char *folder, const char *name);
void nvl_listing_free(struct nvl_listing *listing);

#endif
