// SPDX-License-Identifier: GPL-2.0
#include "journal/query.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "journal/file.h"
#include "journal/local.h"

const struct nvl_journal_query *nvl_journal_query_find(const char *name)
{
	size_t count = __stop_nvl_journal_queries - __start_nvl_journal_queries;

	for (size_t i = 0; i < count; i++)
		if (!strcmp(__start_nvl_journal_queries[i]->name, name))
			return __start_nvl_journal_queries[i];
	return NULL;
}

static void read_host(struct nvl_journal_reader *reader)
{
	struct nvl_db *db = &reader->db;
	struct sqlite3_stmt *row = nvl_db_prepare(
		db,
		"SELECT id, name, simulated, host.clock_ms, time_ms + host.clock_ms - boot.clock_ms "
		"FROM host LEFT JOIN boot ORDER BY boot.clock_ms DESC LIMIT 1");
	s64 simulated;

	if (!nvl_db_next(db, row)) {
		nvl_db_fail(db, EBADMSG, "it names no host");
		return;
	}
	nvl_db_scan(db, row, "iticc", &reader->id, reader->host_name, &simulated, &reader->clock_ms,
		    &reader->time_ms);
	reader->simulated = simulated;
	if (!reader->live && (reader->clock_ms == NVL_NEVER || reader->time_ms == NVL_NEVER))
		nvl_db_fail(db, EBADMSG, "a time is missing");
}

/* Closes the reader's database. */
static int answer(struct nvl_journal_reader *reader, struct nvl_journal_request *request,
		  struct nvl_error *err)
{
	struct json_object *reply = json_object_new_object();
	s64 clock_offset_ms = reader->db.clock_offset_ms;
	int ret = 0;

	reader->db.clock_offset_ms = 0;
	read_host(reader);
	if (reader->live) {
		reader->clock_ms = nvl_monotonic_ms() + clock_offset_ms;
		reader->time_ms = nvl_wall_ms();
	}
	nvl_json_add_s64(reply, "schema", NVL_JSON_SCHEMA);
	nvl_json_add_text(reply, "node", reader->host_name);
	nvl_json_add_text(reply, "journal_id",
			  reader->id ? nvl_textf("%016llx", reader->id).text : "");
	nvl_json_add(reply, "simulated", json_object_new_boolean(reader->simulated));
	nvl_json_add(reply, "live", json_object_new_boolean(reader->live));
	nvl_json_add_s64(reply, "time_ms", reader->time_ms);
	if (!reader->db.error)
		ret = request->query->run(reader, request->params, reply, err);
	ret = nvl_db_close(&reader->db, err) ?: ret;
	if (ret)
		json_object_put(reply);
	request->reply = ret ? NULL : reply;
	return ret;
}

static int ask_file(const struct nvl_journal_file *file, bool live,
		    struct nvl_journal_request *request, struct nvl_error *err)
{
	struct nvl_journal_reader reader = { .live = live };

	if (!nvl_journal_file_begin(file, &reader.db, false))
		nvl_db_fail(&reader.db, ENOENT, "it is empty");
	if (!live)
		nvl_db_refuse_views(&reader.db);
	return answer(&reader, request, err);
}

int nvl_journal_query_path(const char *path, struct nvl_journal_request *request,
			   struct nvl_error *err)
{
	const struct nvl_journal_file file = { .path = (char *)path };

	return ask_file(&file, false, request, err);
}

int nvl_journal_query_file(const struct nvl_journal_file *file, struct nvl_journal_request *request,
			   struct nvl_error *err)
{
	return ask_file(file, true, request, err);
}

int nvl_journal_query_memory(struct nvl_history *history, const struct nvl_node *host,
			     const char *why, struct nvl_journal_request *request,
			     struct nvl_error *err)
{
	const struct nvl_journal_file file = {
		.host_name = host->name,
		.simulated = host->simulated,
		.tables = history->tables,
		.clock_offset_ms = NVL_JOURNAL_FIRST_OFFSET_MS,
	};
	struct nvl_journal_reader reader = { .live = true };
	struct nvl_journal *copy;
	int ret = nvl_history_lock_database(history, err);

	if (ret)
		return ret;
	pthread_mutex_lock(&history->lock);
	copy = nvl_journal_copy(&history->local, 0);
	pthread_mutex_unlock(&history->lock);

	nvl_db_open(&reader.db, ":memory:");
	reader.db.clock_offset_ms = file.clock_offset_ms;
	nvl_journal_file_create(&reader.db);
	nvl_journal_write(&reader.db, &file, copy, 0);
	nvl_journal_free(copy);
	ret = answer(&reader, request, err);
	pthread_mutex_unlock(&history->database_lock);
	if (!ret)
		nvl_json_add_text(request->reply, "incomplete", why);
	return ret;
}
