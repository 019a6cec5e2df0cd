/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVL_SYSFS_FILES_H
#define NVL_SYSFS_FILES_H

#include <linux/kobject.h>

#include "core/device.h"

/* The four kinds of directory that hold values. */
enum nvl_dir {
	NVL_DIR_DEVICE,
	NVL_DIR_FABRIC,
	NVL_DIR_PORT,
	NVL_DIR_COUNTERS,
	NVL_NR_DIRS,
};

/**
 * struct nvl_files - the files of one directory
 * @kobj: the directory, or the one above it if it is a named group
 * @dir: its kind
 * @shown: a bit for each attribute that has a file
 */
struct nvl_files {
	struct kobject *kobj;
	enum nvl_dir dir;
	u64 shown;
};

int nvl_files_create(struct nvl_files *files, struct kobject *kobj, enum nvl_dir dir);
int nvl_files_sync(struct nvl_files *files, const struct nvl_record *record);
void nvl_files_wake(struct nvl_files *files, unsigned int attr);
void nvl_files_hang_up(struct nvl_files *files, unsigned int attr);

ssize_t nvl_file_show(struct attribute *attr, const struct nvl_device *dev, unsigned int position,
		      char *buf);
void nvl_files_init(void);

#endif /* NVL_SYSFS_FILES_H */
