// SPDX-License-Identifier: GPL-2.0
#include "incident/tables.h"

#include "base/json_path.h"

#define KIB 1024LL

static const char schema[] =
	"CREATE TABLE IF NOT EXISTS episode_watch (\n"
	"  id INTEGER PRIMARY KEY, first_run INTEGER NOT NULL, first_ms INTEGER NOT NULL,\n"
	"  run INTEGER NOT NULL, last_ms INTEGER NOT NULL, stopped INTEGER NOT NULL);\n"
	"CREATE TABLE IF NOT EXISTS episode (\n"
	"  id INTEGER NOT NULL UNIQUE, kind TEXT NOT NULL, began_ms INTEGER NOT NULL,\n"
	"  began_earlier INTEGER NOT NULL, ended_ms INTEGER, cleared_ms INTEGER, ended_by TEXT,\n"
	"  merged_into INTEGER, finding TEXT, run INTEGER NOT NULL, state TEXT);\n"
	"CREATE TABLE IF NOT EXISTS episode_evidence (\n"
	"  id INTEGER PRIMARY KEY, time_ms INTEGER NOT NULL, last_ms INTEGER NOT NULL,\n"
	"  rank INTEGER NOT NULL, run INTEGER NOT NULL, hardware INTEGER NOT NULL,\n"
	"  snapshot TEXT NOT NULL);\n"
	"CREATE TABLE IF NOT EXISTS episode_hardware (id INTEGER NOT NULL UNIQUE, snapshot TEXT NOT NULL);\n"
	"CREATE TABLE IF NOT EXISTS episode_job (\n"
	"  kind TEXT, job TEXT, name TEXT, user TEXT, gpus TEXT NOT NULL, absent_ms INTEGER NOT NULL,\n"
	"  began_ms INTEGER NOT NULL, ended_ms INTEGER, rank INTEGER NOT NULL, run INTEGER NOT NULL,\n"
	"  id INTEGER NOT NULL, UNIQUE (run, id));\n";

/* The room that a row may take, with what it leaves unused of its page. */
#define ROOM(text) "length(CAST(" text " AS BLOB)) + min(length(" text "), 2048) + 128"
/* The rows of @table that meet @condition and do not fit in ?1 bytes: the oldest ones. */
#define EXCESS(table, text, condition)                                                        \
	"rowid <= (SELECT number FROM (SELECT rowid AS number, sum(" ROOM(                    \
		text) ") OVER (ORDER BY rowid DESC) AS total FROM " table " WHERE " condition \
		      ") WHERE total > ?1 LIMIT 1) AND " condition
#define DELETE_EXCESS(table, text, condition) \
	"DELETE FROM " table " WHERE " EXCESS(table, text, condition)
#define FINDING "coalesce(finding, '')"
#define JOB_TEXTS "printf('%s%s%s%s', job, name, user, gpus)"
#define OLD_FAULTS "state IS NULL AND kind IN ('fault', 'silence')"
#define FAULTS_KIB 1536

/* Each sort of row has its own room, so that a storm of one sort leaves the others alone. */
static const struct limit {
	s64 kib;
	const char *sql;
} limits[] = {
	{ 1024, DELETE_EXCESS("episode_evidence", "snapshot", "rank = 0") },
	{ 2560, DELETE_EXCESS("episode_evidence", "snapshot", "rank = 1") },
	{ 2560, DELETE_EXCESS("episode_evidence", "snapshot", "rank = 2") },
	{ 512, DELETE_EXCESS("episode_hardware", "snapshot", "1") },
	{ 512, DELETE_EXCESS("episode_job", JOB_TEXTS, "ended_ms IS NOT NULL AND rank < 2") },
	{ 512, DELETE_EXCESS("episode_job", JOB_TEXTS, "ended_ms IS NOT NULL AND rank = 2") },
	{ 384,
	  DELETE_EXCESS("episode", FINDING, "state IS NULL AND kind IN ('effect', 'clique')") },
	/* With a fault gone, the time up to its end no longer counts as watched. */
	{ FAULTS_KIB,
	  "UPDATE episode_watch SET first_ms = max(first_ms, coalesce((SELECT max(ended_ms) FROM "
	  "episode WHERE " EXCESS("episode", FINDING, OLD_FAULTS) "), 0))" },
	{ FAULTS_KIB, DELETE_EXCESS("episode", FINDING, OLD_FAULTS) },
};

static char *encode_state(const struct episode_state *state)
{
	struct json_object *root = json_object_new_object(), *keys;
	char *text;

	nvl_json_add_text(root, "device", state->extent.device);
	nvl_json_add_text(root, "port", state->extent.port);
	nvl_json_add_text(root, "uuid", state->uuid);
	nvl_json_add(root, "hardware", json_object_new_boolean(state->extent.hardware));
	if (state->extent.slowdown)
		nvl_json_add(root, "slowdown", json_object_new_boolean(true));
	nvl_json_add(root, "present", json_object_new_boolean(state->present));
	nvl_json_add_text(root, "severity", nvl_name(&nvl_verdicts, state->severity));
	nvl_json_add_double(root, "weight", state->weight);
	nvl_json_add_s64(root, "active_ms", state->active_ms);
	nvl_json_add_s64(root, "event_ms", state->event_ms);
	keys = nvl_json_add_array(root, "keys");
	array_for_each(key, &state->keys[0], state->nr_keys)
		json_object_array_add(keys, json_object_new_int64(*key));
	text = xstrdup(nvl_json_text(root));
	json_object_put(root);
	return text;
}

static struct episode_state *decode_state(const struct episode *episode, const char *text)
{
	struct json_object *root, *keys;
	struct episode_state *state;
	struct nvl_error ignored;

	state = xzalloc(sizeof(*state));
	if (nvl_json_parse(text, strlen(text), &root, &ignored))
		root = NULL;
	nvl_text_set(state->extent.device, nvl_json_text_at(root, "device"));
	nvl_text_set(state->extent.port, nvl_json_text_at(root, "port"));
	nvl_text_set(state->uuid, nvl_json_text_at(root, "uuid"));
	state->extent.hardware = json_object_get_boolean(nvl_json_at(root, "hardware"));
	state->extent.slowdown = json_object_get_boolean(nvl_json_at(root, "slowdown"));
	state->extent.effects = episode->kind == EPISODE_EFFECT;
	state->present = json_object_get_boolean(nvl_json_at(root, "present"));
	state->severity = max(nvl_name_value(&nvl_verdicts, nvl_json_text_at(root, "severity")), 0);
	state->weight = json_object_get_double(nvl_json_at(root, "weight"));
	state->active_ms = max(nvl_timeline_number(root, "active_ms"), episode->began_ms);
	state->event_ms = nvl_timeline_number(root, "event_ms");
	keys = nvl_json_at(root, "keys");
	state->nr_keys = min(nvl_json_length(keys), (size_t)MAX_EPISODE_KEYS);
	for (size_t i = 0; i < state->nr_keys; i++)
		state->keys[i] = json_object_get_int64(nvl_json_item(keys, i));
	json_object_put(root);
	return state;
}

static s64 checked_time(s64 time_ms)
{
	return time_ms < 0 || time_ms > MAX_TIME_MS ? NVL_UNKNOWN : time_ms;
}

static void load_episode(struct nvl_db *db, struct sqlite3_stmt *row, struct timeline *timeline)
{
	char kind[NVL_TEXT_SIZE], end[NVL_TEXT_SIZE], finding[NVL_TEXT_SIZE];
	struct episode read = {}, *episode;
	s64 began_earlier;

	nvl_db_scan(db, row, "itiiiititi", &read.id, kind, &read.began_ms, &began_earlier,
		    &read.ended_ms, &read.cleared_ms, end, &read.merged_into, finding, &read.run);
	if (nvl_name_value(&nvl_episode_kinds, kind) < 0 || checked_time(read.began_ms) < 0)
		return;
	episode =
		nvl_episode_add(timeline, nvl_name_value(&nvl_episode_kinds, kind), read.began_ms);
	episode->id = read.id;
	episode->run = read.run;
	episode->began_earlier = began_earlier > 0;
	episode->ended_ms = checked_time(read.ended_ms);
	episode->cleared_ms = checked_time(read.cleared_ms);
	episode->end = max(nvl_name_value(&nvl_incident_ends, end), 0);
	episode->finding = finding[0] ? xstrdup(nvl_db_raw_text(row, 8)) : NULL;
	episode->state = decode_state(episode, nvl_db_raw_text(row, 10));
}

void nvl_timeline_load(struct nvl_db *db, struct tracker *tracker, struct last_run *last)
{
	struct sqlite3_stmt *row;

	*last = (struct last_run){ NVL_UNKNOWN, nvl_db_integer(db, "SELECT last_seq FROM host") };
	if (!nvl_db_has_table(db, "episode_watch"))
		return;
	last->last_ms = checked_time(nvl_db_integer(db, "SELECT last_ms FROM episode_watch"));
	last->stopped = nvl_db_integer(db, "SELECT stopped FROM episode_watch") > 0;
	tracker->timeline.last_ms = last->last_ms;
	tracker->run =
		max(checked_time(nvl_db_integer(db, "SELECT run FROM episode_watch")), 0LL) + 1;
	tracker->last_evidence_id =
		max(checked_time(nvl_db_integer(db, "SELECT max(id) FROM episode_evidence")), 0LL);
	row = nvl_db_prepare(db, "SELECT " EPISODE_COLUMNS ", run, state FROM episode "
				 "WHERE state IS NOT NULL ORDER BY began_ms LIMIT 1024");
	while (nvl_db_next(db, row))
		load_episode(db, row, &tracker->timeline);
}

/* This run's rows follow the clock, so that the error which a reader measures applies to them. */
static void follow_clock(struct nvl_db *db, const struct timeline_changes *changes)
{
	static const char *const updates[] = {
		"UPDATE episode_watch SET first_ms = first_ms + ?1 WHERE first_run = ?2",
		"UPDATE episode_evidence SET time_ms = time_ms + ?1, last_ms = last_ms + ?1 WHERE run = ?2",
		("UPDATE episode SET began_ms = began_ms + ?1 * (kind != 'silence'), "
		 "ended_ms = ended_ms + ?1, cleared_ms = cleared_ms + ?1 WHERE run = ?2"),
		("UPDATE episode_job SET absent_ms = absent_ms + ?1, began_ms = began_ms + ?1, "
		 "ended_ms = ended_ms + ?1 WHERE run = ?2"),
	};

	array_for_each(sql, &updates[0], ARRAY_SIZE(updates))
		nvl_db_run(db, nvl_db_prepare(db, *sql), "ii", changes->step_ms, changes->run);
}

static void save_episodes(struct nvl_db *db, const struct timeline *timeline)
{
	struct sqlite3_stmt *insert =
		nvl_db_prepare(db, "INSERT OR REPLACE INTO episode (" EPISODE_COLUMNS
				   ", run, state) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");

	for_each_episode(episode, timeline) {
		char *state = episode->state ? encode_state(episode->state) : NULL;

		nvl_db_run(db, insert, "itiiiititit", episode->id,
			   nvl_name(&nvl_episode_kinds, episode->kind), episode->began_ms,
			   (s64)episode->began_earlier, episode->ended_ms, episode->cleared_ms,
			   episode->end ? nvl_name(&nvl_incident_ends, episode->end) : "",
			   episode->merged_into, episode->finding ?: "", episode->run, state ?: "");
		free(state);
	}
}

static void save_evidence(struct nvl_db *db, const struct timeline *timeline, s64 run)
{
	struct sqlite3_stmt *insert = nvl_db_prepare(
		db, "INSERT OR REPLACE INTO episode_evidence VALUES (?, ?, ?, ?, ?, ?, ?)");

	for_each_evidence(item, timeline)
		nvl_db_run(db, insert, "iiiiiit", item->id, item->time_ms, item->last_ms,
			   (s64)item->rank, run, item->hardware, item->text);
	/* Replacing a row makes it the newest, so the ones in use are the last to go. */
	insert = nvl_db_prepare(db, "INSERT OR REPLACE INTO episode_hardware VALUES (?, ?)");
	array_for_each(hardware, timeline->hardware, timeline->nr_hardware)
		nvl_db_run(db, insert, "it", hardware->id, hardware->text);
}

/* Each write replaces this run's open spans. Those of an earlier run ended when it did. */
static void save_job_spans(struct nvl_db *db, const struct timeline_changes *changes)
{
	struct sqlite3_stmt *insert =
		nvl_db_prepare(db, "INSERT OR REPLACE INTO episode_job (" JOB_COLUMNS
				   ", rank, run, id) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");

	nvl_db_run(db,
		   nvl_db_prepare(db, "DELETE FROM episode_job WHERE ended_ms IS NULL AND run = ?"),
		   "i", changes->run);
	nvl_db_run(db,
		   nvl_db_prepare(db, "UPDATE episode_job SET ended_ms = max(began_ms, "
				      "coalesce(?2, 0) * (run = ?1 - 1)) WHERE ended_ms IS NULL"),
		   "ii", changes->run, changes->last_run_ended_ms);
	array_for_each(span, changes->timeline.spans, changes->timeline.nr_spans)
		nvl_db_run(db, insert, "tttttiiiiii",
			   span->job.kind || span->unknown ?
				   nvl_name(&nvl_job_kinds, span->job.kind) :
				   "",
			   span->job.id, span->job.name, span->user, span->gpus, span->absent_ms,
			   span->began_ms, span->ended_ms, (s64)span->rank, changes->run, span->id);
}

void nvl_timeline_save(struct nvl_db *db, const struct timeline_changes *changes)
{
	const struct timeline *timeline = &changes->timeline;

	nvl_db_exec(db, schema);
	if (changes->step_ms)
		follow_clock(db, changes);
	nvl_db_run(
		db,
		nvl_db_prepare(
			db,
			"INSERT INTO episode_watch VALUES (1, ?1, ?2, ?1, ?3, ?4) ON CONFLICT (id) "
			"DO UPDATE SET run = ?1, last_ms = ?3, stopped = ?4"),
		"iiii", changes->run, timeline->first_ms, timeline->last_ms, (s64)changes->stopped);
	save_episodes(db, timeline);
	save_evidence(db, timeline, changes->run);
	save_job_spans(db, changes);
	array_for_each(limit, &limits[0], changes->prune ? ARRAY_SIZE(limits) : 0)
		nvl_db_run(db, nvl_db_prepare(db, limit->sql), "i", limit->kib * KIB);
}
