// SPDX-License-Identifier: GPL-2.0
/* The table, and GET /v1/acks. Only "record" and "clock_ms" are read back; the rest is for queries. */
#include "journal/ack_table.h"

#include <stdlib.h>

#include "journal/journal.h"
#include "journal/query.h"

#define MAX_ROWS 10000LL
#define MAX_REPLY_ROWS 1000
#define MAX_REPLY_COVERS 8192

static const char schema[] =
	"CREATE TABLE IF NOT EXISTS acks (sequence INTEGER PRIMARY KEY, kind TEXT NOT NULL, "
	"node TEXT NOT NULL, device TEXT, port TEXT, reason TEXT, user TEXT, "
	"clock_ms INTEGER NOT NULL, time_ms INTEGER NOT NULL, until_ms INTEGER, "
	"keep_until_ms INTEGER NOT NULL, chassis_serial TEXT, tray INTEGER, slot INTEGER, "
	"module_id INTEGER, uuid TEXT, serial TEXT, record TEXT NOT NULL)";

void nvl_ack_table_write(struct nvl_db *db, const struct nvl_stored_ack *list, size_t count)
{
	struct sqlite3_stmt *insert;

	if (!count)
		return;
	nvl_db_exec(db, schema);
	insert = nvl_db_prepare(db, "INSERT OR IGNORE INTO acks VALUES "
				    "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
	array_for_each(stored, list, count) {
		const struct nvl_ack *ack = &stored->ack;
		struct json_object *record = nvl_json_from_ack(ack);

		nvl_db_run(db, insert, "ittttttciiitiiittt", ack->sequence,
			   nvl_name(&nvl_ack_kinds, ack->kind), ack->node, ack->device, ack->port,
			   ack->reason, ack->user, stored->clock_ms, ack->time_ms, ack->until_ms,
			   ack->keep_until_ms, ack->chassis_serial, ack->tray, ack->slot,
			   ack->module_id, ack->uuid, ack->serial, nvl_json_text(record));
		json_object_put(record);
	}
	nvl_db_run(db,
		   nvl_db_prepare(db, "DELETE FROM acks WHERE clock_ms < ? OR sequence IN "
				      "(SELECT sequence FROM acks ORDER BY sequence DESC "
				      "LIMIT -1 OFFSET ?) AND keep_until_ms < ?"),
		   "cii", list[count - 1].clock_ms - 2 * NVL_MAX_ACK_MS, MAX_ROWS,
		   list[count - 1].ack.time_ms);
}

struct nvl_stored_ack *nvl_ack_table_read(struct nvl_db *db, s64 time_ms, s64 limit, size_t *count)
{
	struct nvl_stored_ack *list = NULL;
	struct sqlite3_stmt *rows;

	*count = 0;
	if (!nvl_db_has_table(db, "acks"))
		return NULL;
	rows = nvl_db_prepare(db, "SELECT clock_ms, record FROM (SELECT * FROM acks "
				  "WHERE keep_until_ms > ? ORDER BY sequence DESC LIMIT ?) "
				  "ORDER BY sequence");
	for (bool more = nvl_db_run(db, rows, "ii", time_ms, limit); more;
	     more = nvl_db_next(db, rows)) {
		struct nvl_stored_ack stored = {};
		struct nvl_error ignored;
		const char *record;

		nvl_db_scan(db, rows, "c", &stored.clock_ms);
		record = nvl_db_raw_text(rows, 1);
		/* A row that cannot be read only lets a fault count again, so the journal stays. */
		if (stored.clock_ms != NVL_NEVER &&
		    !nvl_json_parse_ack(record, strlen(record), &stored.ack, &ignored))
			*array_add(list, *count) = stored;
	}
	return list;
}

static int list_acks(struct nvl_journal_reader *reader, const struct nvl_args *params,
		     struct json_object *reply, struct nvl_error *err)
{
	struct json_object *array = nvl_json_add_array(reply, "acks");
	size_t count, covers = 0;
	struct nvl_stored_ack *list = nvl_ack_table_read(&reader->db, 0, MAX_REPLY_ROWS, &count);

	while (count--) {
		covers += list[count].ack.nr_covers;
		if (covers <= MAX_REPLY_COVERS)
			json_object_array_add(array, nvl_json_from_ack(&list[count].ack));
		nvl_ack_clear(&list[count].ack);
	}
	if (covers > MAX_REPLY_COVERS || json_object_array_length(array) == MAX_REPLY_ROWS)
		nvl_json_add_text(reply, "incomplete", "only its latest records fit in a reply");
	free(list);
	return 0;
}

static const struct nvl_journal_query acks_query = { "acks", list_acks };
NVL_JOURNAL_QUERY(acks_query);
