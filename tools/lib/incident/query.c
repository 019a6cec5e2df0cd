// SPDX-License-Identifier: GPL-2.0
/* Answers from the journal's tables. Snapshots and findings go out as the text that is stored. */
#include "incident/query.h"

#include <errno.h>

#include "incident/tables.h"

#define MAX_ROWS "LIMIT 20000"
#define MAX_COLUMNS 10

/* The last evidence from before the time still describes the host then. */
#define EVIDENCE_SINCE \
	"FROM episode_evidence WHERE last_ms >= ?1 OR id = (SELECT max(id) FROM episode_evidence WHERE last_ms < ?1)"

static const struct list {
	const char *key;
	const char *table;
	const char *sql;
	const char *types;
	const char *columns[MAX_COLUMNS];
} lists[] = {
	{ "episodes",
	  "episode",
	  "SELECT " EPISODE_COLUMNS " FROM episode WHERE coalesce(cleared_ms, ?1) >= ?1 " MAX_ROWS,
	  "itiiiitit",
	  { "id", "kind", "began_ms", "began_earlier", "ended_ms", "cleared_ms", "ended_by",
	    "merged_into", "finding" } },
	{ "evidence",
	  "episode_evidence",
	  "SELECT time_ms, last_ms, rank, hardware, snapshot " EVIDENCE_SINCE " " MAX_ROWS,
	  "iiiit",
	  { "time_ms", "last_ms", "rank", "hardware", "snapshot" } },
	{ "hardware",
	  "episode_hardware",
	  "SELECT id, snapshot FROM episode_hardware WHERE id IN (SELECT hardware " EVIDENCE_SINCE
	  ") " MAX_ROWS,
	  "it",
	  { "id", "snapshot" } },
	{ "jobs",
	  "episode_job",
	  "SELECT " JOB_COLUMNS " FROM episode_job WHERE coalesce(ended_ms, ?1) >= ?1 " MAX_ROWS,
	  "tttttiii",
	  { "kind", "id", "name", "user", "gpus", "absent_ms", "began_ms", "ended_ms" } },
	{ "acks",
	  "acks",
	  "SELECT kind, node, device, port, reason, user, time_ms, until_ms FROM acks "
	  "WHERE max(time_ms, coalesce(until_ms, 0)) >= ?1 ORDER BY time_ms DESC LIMIT 1000",
	  "ttttttii",
	  { "kind", "node", "device", "port", "reason", "user", "time_ms", "until_ms" } },
};

static void add_rows(struct nvl_db *db, const struct list *list, s64 from_ms,
		     struct json_object *reply)
{
	struct json_object *array = nvl_json_add_array(reply, list->key);
	struct sqlite3_stmt *row;

	if (!nvl_db_has_table(db, list->table))
		return;
	row = nvl_db_prepare(db, list->sql);
	for (bool more = nvl_db_run(db, row, "i", from_ms); more; more = nvl_db_next(db, row)) {
		struct json_object *item = nvl_json_append_object(array);

		for (int i = 0; list->types[i]; i++) {
			const char *text = nvl_db_raw_text(row, i);
			s64 number;

			if (list->types[i] == 't')
				nvl_json_add_text(item, list->columns[i], text);
			else if (nvl_parse_s64(text, &number))
				nvl_json_add_s64(item, list->columns[i], number);
		}
	}
}

/* A file's last write may be long ago, so "since" counts from the clock of whoever reads it. */
static int run(struct nvl_journal_reader *reader, const struct nvl_args *params,
	       struct json_object *reply, struct nvl_error *err)
{
	const char *since = nvl_arg(params, "since");
	struct nvl_db *db = &reader->db;
	s64 span_ms = MAX_TIME_MS;

	if (since && (!nvl_parse_duration(since, &span_ms) || span_ms < 0))
		return nvl_fail(err, EINVAL,
				"since takes seconds, or a number with ms, s, m, h or d");
	if (nvl_db_has_table(db, "episode_watch"))
		nvl_json_add_s64(reply, "watched_since_ms",
				 nvl_db_integer(db, "SELECT first_ms FROM episode_watch"));
	array_for_each(list, &lists[0], ARRAY_SIZE(lists))
		add_rows(db, list, max(nvl_wall_ms() - span_ms, 0LL), reply);
	return 0;
}

const struct nvl_journal_query nvl_incidents_query = { "incidents", run };
NVL_JOURNAL_QUERY(nvl_incidents_query);
