/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The adapters' vital product data. Only root may open it, and a read polls the device for a long
 * time. So opening and reading are separate steps, and each function is read once.
 */
#ifndef NVL_ADAPTERS_VPD_H
#define NVL_ADAPTERS_VPD_H

#include "adapters/bus.h"

struct nvl_vpd {
	char address[32];
	int fd; /* until it has been read; then -1 */
	char chip_id[80]; /* keyword V3, which all functions of one chip share; or "" */
	bool manages_switches;
};

struct nvl_vpd_table {
	struct nvl_vpd *items;
	size_t count;
};

/* Open those that are not in the table yet, and that this user may read. */
void nvl_vpd_open(struct nvl_vpd_table *table, const struct nvl_bus *bus);
struct nvl_vpd *nvl_vpd_next_unread(const struct nvl_vpd_table *table);
void nvl_vpd_read(struct nvl_vpd *vpd);
void nvl_vpd_parse(struct nvl_vpd *vpd, const u8 *data, size_t size);
/* Never NULL: a function that has not been read has an empty one. */
const struct nvl_vpd *nvl_vpd_of(const struct nvl_vpd_table *table,
				 const struct nvl_function *function);
void nvl_vpd_table_free(struct nvl_vpd_table *table);

#endif
