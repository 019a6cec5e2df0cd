/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVL_SYSFS_TREE_H
#define NVL_SYSFS_TREE_H

int nvl_sysfs_init(void);
void nvl_sysfs_exit(void);

#endif /* NVL_SYSFS_TREE_H */
