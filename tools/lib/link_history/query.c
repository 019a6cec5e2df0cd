// SPDX-License-Identifier: GPL-2.0
#include "link_history/query.h"

#include <errno.h>
#include <glob.h>
#include <string.h>

#include "base/clock.h"
#include "link_history/reader.h"

#define MAX_DATE_MS (1LL << 47)
/* The newest rows of each table that a reply holds. */
#define MAX_DEVICES "512"
#define MAX_ACKS "2000"

struct question {
	s64 since_ms;
	s64 now_ms;
	s64 device_id; /* the only one that is asked for, or unknown */
	const char *port; /* likewise, or "" */
	bool by_day;
	bool exact;
};

void nvl_link_question_init(struct nvl_link_question *question, s64 since_ms, s64 now_ms,
			    const char *port)
{
	*question = (struct nvl_link_question){};
	nvl_text_setf(question->since.text, "%lld", max(since_ms, 0LL));
	nvl_text_setf(question->now.text, "%lld", now_ms);
	nvl_args_add(&question->args, "since_ms", question->since.text);
	nvl_args_add(&question->args, "now_ms", question->now.text);
	if (port[0])
		nvl_args_add(&question->args, "port", port);
}

static int read_number(const struct nvl_args *params, const char *name, s64 *value,
		       struct nvl_error *err)
{
	const char *text = nvl_arg(params, name);

	if (text && (!nvl_parse_s64(text, value) || *value < 0 || *value > MAX_DATE_MS))
		return nvl_fail(err, EINVAL, "%s takes a whole number from 0 to %lld", name,
				MAX_DATE_MS);
	return 0;
}

static int read_question(struct question *question, const struct nvl_args *params,
			 struct nvl_error *err)
{
	int ret;

	*question = (struct question){
		.now_ms = nvl_wall_ms(),
		.device_id = NVL_UNKNOWN,
		.port = nvl_arg(params, "port") ?: "",
		.by_day = nvl_arg(params, "days"),
		.exact = nvl_arg(params, "exact"),
	};
	ret = read_number(params, "now_ms", &question->now_ms, err);
	question->since_ms = max(question->now_ms - NVL_MONTH_MS, 0LL);
	ret = ret ?: read_number(params, "since_ms", &question->since_ms, err);
	ret = ret ?: read_number(params, "device_id", &question->device_id, err);
	if (!ret && (question->since_ms > question->now_ms ||
		     question->now_ms - question->since_ms > NVL_RETENTION_MS))
		ret = nvl_fail(err, EINVAL, "since_ms must lie in the %s up to now_ms",
			       nvl_duration_text(NVL_RETENTION_MS).text);
	if (!ret && question->by_day && question->device_id == NVL_UNKNOWN)
		ret = nvl_fail(err, EINVAL, "days needs device_id");
	return ret;
}

static struct nvl_short_text port_name(const struct link_key *link)
{
	return nvl_port_name(&(struct nvl_port){ .kind = link->kind, .index = link->number });
}

static bool is_asked_for(const struct question *question, const struct link_key *link)
{
	return !question->port[0] || !strcasecmp(question->port, port_name(link).text);
}

static void add_evidence(struct json_object *object, const char *key,
			 const struct nvl_evidence *evidence)
{
	struct json_object *value = json_object_new_object();

	nvl_evidence_to_json(evidence, value);
	nvl_json_add(object, key, value);
}

/* @first_ms and @last_ms bound the device's stay in its position. */
static void add_links(struct link_reader *reader, const struct question *question,
		      const struct link_key *links, size_t nr_links, s64 first_ms, s64 last_ms,
		      struct json_object *device)
{
	s64 id = links->device_id, end_ms = max(reader->end_ms, last_ms) + NVL_DAY_MS;
	const struct link_span spans[] = {
		link_reader_span(reader, id, reader->last_day_ms, end_ms),
		link_reader_span(reader, id, reader->from_ms, reader->last_day_ms),
		link_reader_span(reader, id, first_ms, first_ms + NVL_MONTH_MS),
		link_reader_span(reader, id, max(first_ms, last_ms - NVL_MONTH_MS),
				 last_ms + NVL_DAY_MS),
	};
	static const char *const keys[] = { "last_day", "earlier", "first_month", "last_month" };
	struct json_object *list = nvl_json_add_array(device, "links");

	array_for_each(link, links, nr_links) {
		struct json_object *item = nvl_json_append_object(list);
		struct nvl_evidence lowest = nvl_no_evidence;

		nvl_json_add_text(item, "port", port_name(link).text);
		if (!is_asked_for(question, link))
			continue;
		if (link->down)
			nvl_json_add(item, "down", json_object_new_boolean(true));
		for (size_t i = 0; i < ARRAY_SIZE(spans); i++) {
			struct nvl_evidence sum =
				link_reader_sum(reader, link, &spans[i], i == 1 ? &lowest : NULL);

			add_evidence(item, keys[i], &sum);
		}
		add_evidence(item, "lowest", &lowest);
	}
}

struct device_row {
	s64 id;
	char name[NVL_TEXT_SIZE];
	char uuid[NVL_TEXT_SIZE];
	struct nvl_position position;
	s64 installed;
	s64 first_ms; /* NVL_NEVER if nothing is known of it */
	s64 last_ms;
};

static void widen(struct device_row *row, s64 clock_ms)
{
	row->first_ms = row->first_ms == NVL_NEVER ? clock_ms : min(row->first_ms, clock_ms);
	row->last_ms = max(row->last_ms, clock_ms);
}

static void find_stay(struct link_reader *reader, struct device_row *row)
{
	struct sqlite3_stmt *first;
	s64 clock_ms = NVL_NEVER;

	row->first_ms = row->last_ms = NVL_NEVER;
	array_for_each(watch, reader->watches, reader->nr_watches) {
		if (watch->device_id == row->id) {
			widen(row, watch->first_ms);
			widen(row, watch->last_ms);
		}
	}
	/* An older release may have left growth from before the first watch on record. */
	array_for_each(growth, reader->waiting.rows, reader->waiting.nr_rows)
		if (growth->device_id == row->id)
			widen(row, growth->counts.last_ms);
	if (!reader->days || !array_find(watch, reader->watches, reader->nr_watches,
					 watch->device_id == row->id && watch->watched_ms < 0))
		return;
	first = nvl_db_prepare(reader->db, "SELECT min(last_ms) FROM link_day WHERE device_id = ?");
	if (nvl_db_run(reader->db, first, "i", row->id))
		nvl_db_scan(reader->db, first, "c", &clock_ms);
	if (clock_ms != NVL_NEVER)
		widen(row, clock_ms);
}

static struct device_row *read_devices(struct link_reader *reader, size_t *count)
{
	struct sqlite3_stmt *query = nvl_db_prepare(
		reader->db,
		"SELECT id, name, uuid, pci, chassis_serial, slot, module_id, installed "
		"FROM device ORDER BY installed DESC, id DESC LIMIT " MAX_DEVICES);
	struct device_row *rows = NULL;

	*count = 0;
	while (nvl_db_next(reader->db, query)) {
		struct device_row *row = array_add(rows, *count);
		struct nvl_position *position = &row->position;

		nvl_db_scan(reader->db, query, "ittttiii", &row->id, row->name, row->uuid,
			    position->pci, position->chassis_serial, &position->slot,
			    &position->module_id, &row->installed);
		find_stay(reader, row);
	}
	/* A GPU that came back has its old row. Its stay begins when the one in between ended. */
	array_for_each(row, rows, *count)
		array_for_each(other, rows, *count)
			if (other->last_ms > row->first_ms && other->last_ms < row->last_ms &&
			    (!strcmp(other->name, row->name) ||
			     (row->uuid[0] && !strcmp(other->uuid, row->uuid))))
				row->first_ms = other->last_ms + 1;
	return rows;
}

static void add_device(struct link_reader *reader, const struct question *question,
		       const struct device_row *row, struct json_object *list)
{
	size_t nr_links, kept = 0;
	struct link_key *links = link_reader_links(reader, row->id, &nr_links);
	struct json_object *item;

	if (!nr_links)
		return;
	item = nvl_json_append_object(list);
	nvl_json_add_s64(item, "id", row->id);
	nvl_json_add_text(item, "name", row->name);
	nvl_json_add_text(item, "uuid", row->uuid);
	nvl_json_add_text(item, "pci", row->position.pci);
	nvl_json_add_text(item, "chassis_serial", row->position.chassis_serial);
	nvl_json_add_s64(item, "slot", row->position.slot);
	nvl_json_add_s64(item, "module_id", row->position.module_id);
	nvl_json_add(item, "installed", json_object_new_boolean(row->installed > 0));
	nvl_json_add_s64(item, "first_ms", nvl_calendar_date(&reader->calendar, row->first_ms));
	nvl_json_add_s64(item, "last_ms", nvl_calendar_date(&reader->calendar, row->last_ms));
	if (question->by_day) {
		array_for_each(link, links, nr_links)
			if (is_asked_for(question, link))
				links[kept++] = *link;
		link_reader_list_days(reader, row->id, links, kept, question->since_ms,
				      question->now_ms, item);
	} else {
		add_links(reader, question, links, nr_links, row->first_ms, row->last_ms, item);
	}
	free(links);
}

/* Each record with its dates as the links' are, and with only the symptoms that are of a link. */
static void add_acks(const struct link_reader *reader, struct json_object *reply)
{
	struct json_object *list = nvl_json_add_array(reply, "acks");
	struct nvl_db *db = reader->db;
	struct sqlite3_stmt *rows;

	if (!nvl_db_has_table(db, "acks"))
		return;
	rows = nvl_db_prepare(db, "SELECT clock_ms, until_ms - time_ms, record FROM acks "
				  "ORDER BY sequence DESC LIMIT " MAX_ACKS);
	while (nvl_db_next(db, rows)) {
		struct json_object *record = json_tokener_parse(nvl_db_raw_text(rows, 2));
		struct json_object *covers = json_object_object_get(record, "covers");
		s64 clock_ms, length_ms, date_ms;

		nvl_db_scan(db, rows, "cc", &clock_ms, &length_ms);
		if (clock_ms == NVL_NEVER || !json_object_is_type(record, json_type_object)) {
			json_object_put(record);
			continue;
		}
		date_ms = nvl_calendar_date(&reader->calendar, clock_ms);
		json_object_object_add(record, "time_ms", json_object_new_int64(date_ms));
		if (length_ms >= 0)
			json_object_object_add(record, "until_ms",
					       json_object_new_int64(date_ms + length_ms));
		for (size_t i = nvl_json_length(covers); i--;)
			if (!nvl_json_text_at(nvl_json_item(covers, i), "port")[0])
				json_object_array_del_idx(covers, i, 1);
		json_object_array_add(list, record);
	}
}

static bool shares_gpu(struct json_object *reply, struct json_object *other)
{
	struct json_object *ours = json_object_object_get(reply, "devices");
	struct json_object *theirs = json_object_object_get(other, "installed");

	for (size_t i = 0; i < nvl_json_length(ours); i++)
		for (size_t j = 0; j < nvl_json_length(theirs); j++)
			if (!strcmp(nvl_json_text_at(nvl_json_item(ours, i), "uuid"),
				    json_object_get_string(nvl_json_item(theirs, j))))
				return true;
	return false;
}

static int list_installed(struct nvl_journal_reader *journal, const struct nvl_args *params,
			  struct json_object *reply, struct nvl_error *err)
{
	struct sqlite3_stmt *rows = nvl_db_prepare(
		&journal->db,
		"SELECT uuid FROM device WHERE installed AND uuid != '' LIMIT " MAX_DEVICES);
	struct json_object *list = nvl_json_add_array(reply, "installed");

	while (nvl_db_next(&journal->db, rows))
		json_object_array_add(list, json_object_new_string(nvl_db_raw_text(rows, 0)));
	return 0;
}

/* NULL if it cannot be read. */
static struct json_object *ask_beside(const char *path, const struct nvl_journal_query *query,
				      const struct nvl_args *params)
{
	struct nvl_journal_request request = { query, params };
	struct nvl_error ignored;

	nvl_journal_query_path(path, &request, &ignored);
	return request.reply;
}

/*
 * A tray that moves may get its new slot's host name, and with that a new journal. The old one is
 * still in its folder, and is known by the GPUs in it. With @id, only that one is asked.
 */
static void add_former_journals(const struct nvl_journal_reader *journal, const char *id,
				const struct nvl_args *params, struct json_object *reply)
{
	static const struct nvl_journal_query installed = { "installed", list_installed };
	struct json_object *list = nvl_json_add_array(reply, "former_journals");
	const char *path = journal->db.path, *name = strrchr(path, '/');
	char *pattern;
	glob_t found;

	if (!name)
		return;
	pattern = xasprintf("%.*s/*.journal.sqlite", (int)(name - path), path);
	if (glob(pattern, 0, NULL, &found))
		found.gl_pathc = 0;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *other = found.gl_pathv[i];
		struct json_object *head =
			strcmp(other, path) ? ask_beside(other, &installed, params) : NULL;

		if (head &&
		    json_object_get_boolean(json_object_object_get(head, "simulated")) ==
			    journal->simulated &&
		    (id ? !strcmp(nvl_json_text_at(head, "journal_id"), id) :
			  shares_gpu(reply, head)))
			json_object_array_add(list,
					      ask_beside(other, &nvl_link_history_query, params));
		json_object_put(head);
	}
	globfree(&found);
	free(pattern);
}

static int run(struct nvl_journal_reader *journal, const struct nvl_args *params,
	       struct json_object *reply, struct nvl_error *err)
{
	const char *former_id = journal->live ? nvl_arg(params, "former_journal") : NULL;
	struct link_reader reader;
	struct question question;
	struct json_object *list;
	struct device_row *rows;
	size_t nr_rows;
	int ret = read_question(&question, params, err);

	if (ret)
		return ret;
	if (former_id) {
		add_former_journals(journal, former_id, params, reply);
		return 0;
	}
	if (!link_reader_open(&reader, journal, question.since_ms, question.now_ms, question.exact))
		nvl_json_add_text(
			reply, "incomplete",
			"its clock was wrong, so its journal is dated as if it ended now");
	list = nvl_json_add_array(reply, "devices");
	rows = read_devices(&reader, &nr_rows);
	array_for_each(row, rows, nr_rows)
		if (row->first_ms != NVL_NEVER &&
		    (question.device_id == NVL_UNKNOWN || question.device_id == row->id))
			add_device(&reader, &question, row, list);
	free(rows);
	if (question.device_id == NVL_UNKNOWN)
		add_acks(&reader, reply);
	link_reader_close(&reader);
	if (question.device_id == NVL_UNKNOWN && journal->live)
		add_former_journals(journal, NULL, params, reply);
	return 0;
}

const struct nvl_journal_query nvl_link_history_query = { "history", run, .reads_watches = true };
NVL_JOURNAL_QUERY(nvl_link_history_query);
