/* SPDX-License-Identifier: GPL-2.0 */
/* Private to acks.c and ack_table.c: the rows of the journal's "acks" table. */
#ifndef NVL_JOURNAL_ACK_TABLE_H
#define NVL_JOURNAL_ACK_TABLE_H

#include "journal/acks.h"

struct nvl_stored_ack {
	struct nvl_ack ack; /* has no age */
	s64 clock_ms; /* when it was made, on the journal's clock */
	u64 version; /* 0 if it was read from the file */
	bool replaced; /* it waits only to be saved */
};

/* The latest @limit rows that were to be kept beyond @time_ms, oldest first. Free the list. */
struct nvl_stored_ack *nvl_ack_table_read(struct nvl_db *db, s64 time_ms, s64 limit, size_t *count);
void nvl_ack_table_write(struct nvl_db *db, const struct nvl_stored_ack *list, size_t count);

#endif
