// SPDX-License-Identifier: GPL-2.0
#include "adapters/vpd.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "klog/probe.h"

#define TAG_LARGE 0x80
#define TAG_READ_ONLY 0x90
/* Of a large resource: a tag and 16 bits of length. Of a keyword: two letters and 8 bits. */
#define HEADER_SIZE 3

static const struct nvl_vpd unread = { .fd = -1 };

const struct nvl_vpd *nvl_vpd_of(const struct nvl_vpd_table *table,
				 const struct nvl_function *function)
{
	array_for_each(vpd, table->items, table->count)
		if (!strcmp(vpd->address, function->address))
			return vpd;
	return &unread;
}

void nvl_vpd_open(struct nvl_vpd_table *table, const struct nvl_bus *bus)
{
	nvl_for_each_function(function, bus) {
		struct nvl_vpd vpd = {};
		char *path;

		if (function->vendor != NVL_VENDOR_MELLANOX ||
		    function->kind == NVL_FUNCTION_VIRTUAL ||
		    nvl_vpd_of(table, function) != &unread)
			continue;
		path = xasprintf("%s/vpd", function->path);
		vpd.fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
		free(path);
		nvl_text_set(vpd.address, function->address);
		if (vpd.fd >= 0)
			*array_add(table->items, table->count) = vpd;
	}
}

struct nvl_vpd *nvl_vpd_next_unread(const struct nvl_vpd_table *table)
{
	return array_find(vpd, table->items, table->count, vpd->fd >= 0);
}

static void parse_keywords(struct nvl_vpd *vpd, const u8 *data, size_t size)
{
	for (size_t at = 0; at + HEADER_SIZE <= size; at += HEADER_SIZE + data[at + 2]) {
		size_t len = data[at + 2];

		/* An id that was cut short could equal another chip's. */
		if (memcmp(data + at, "V3", 2) != 0 || at + HEADER_SIZE + len > size ||
		    len >= sizeof(vpd->chip_id))
			continue;
		memcpy(vpd->chip_id, data + at + HEADER_SIZE, len);
		vpd->chip_id[len] = '\0';
	}
}

/* The only small resource in use is the end tag. */
void nvl_vpd_parse(struct nvl_vpd *vpd, const u8 *data, size_t size)
{
	vpd->manages_switches =
		memmem(data, size, NVL_SWITCH_ADAPTER_MARK, strlen(NVL_SWITCH_ADAPTER_MARK));

	while (size >= HEADER_SIZE && data[0] & TAG_LARGE) {
		size_t len = min((size_t)(data[1] | data[2] << 8), size - HEADER_SIZE);

		if (data[0] == TAG_READ_ONLY)
			parse_keywords(vpd, data + HEADER_SIZE, len);
		data += HEADER_SIZE + len;
		size -= HEADER_SIZE + len;
	}
}

void nvl_vpd_read(struct nvl_vpd *vpd)
{
	u8 data[1024];
	ssize_t size = read(vpd->fd, data, sizeof(data));

	close(vpd->fd);
	vpd->fd = -1;
	if (size > 0)
		nvl_vpd_parse(vpd, data, size);
}

void nvl_vpd_table_free(struct nvl_vpd_table *table)
{
	array_for_each(vpd, table->items, table->count)
		if (vpd->fd >= 0)
			close(vpd->fd);
	free(table->items);
}
