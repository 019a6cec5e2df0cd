// SPDX-License-Identifier: GPL-2.0
/* The tables of a journal's file. New tables and nullable columns need no new version. */
#include <errno.h>
#include <string.h>

#include "journal/days.h"
#include "journal/file.h"

#define APPLICATION_ID 0x4e564c4a /* "NVLJ" */

static const char schema[] =
	"CREATE TABLE host (\n"
	"  id INTEGER PRIMARY KEY, name TEXT NOT NULL, simulated INTEGER NOT NULL,\n"
	"  clock_ms INTEGER NOT NULL, boot_id TEXT, driver_version TEXT, driver_id INTEGER,\n"
	"  last_seq INTEGER NOT NULL, log_position INTEGER, log_check INTEGER,\n"
	"  compacted_ms INTEGER NOT NULL DEFAULT 0);\n"
	"CREATE TABLE boot (clock_ms INTEGER PRIMARY KEY, time_ms INTEGER NOT NULL);\n"
	"CREATE TABLE device (\n"
	"  id INTEGER PRIMARY KEY, name TEXT, uuid TEXT, pci TEXT, chassis_serial TEXT,\n"
	"  slot INTEGER, module_id INTEGER, installed INTEGER NOT NULL DEFAULT 0, state TEXT,\n"
	"  fabric_state TEXT, recovery_action TEXT, energy_millijoules INTEGER,\n"
	"  first_ms INTEGER, watched_ms INTEGER, last_ms INTEGER);\n"
	"CREATE TABLE link (\n"
	"  device_id INTEGER NOT NULL REFERENCES device, kind TEXT NOT NULL,\n"
	"  number INTEGER NOT NULL, state TEXT, changed_ms INTEGER, traffic_basis TEXT,\n"
	"  counters TEXT, PRIMARY KEY (device_id, kind, number));\n"
	"CREATE TABLE growth (\n"
	"  clock_ms INTEGER NOT NULL, device_id INTEGER NOT NULL REFERENCES device,\n"
	"  kind TEXT NOT NULL, number INTEGER NOT NULL, counter TEXT NOT NULL,\n"
	"  count INTEGER NOT NULL, last_ms INTEGER NOT NULL, time_ms INTEGER,\n"
	"  PRIMARY KEY (clock_ms, device_id, kind, number, counter)) WITHOUT ROWID;\n"
	"CREATE TABLE event (\n"
	"  seq INTEGER PRIMARY KEY, clock_ms INTEGER NOT NULL, time_ms INTEGER, kind TEXT NOT NULL,\n"
	"  device TEXT, uuid TEXT, pci TEXT, chassis_serial TEXT, slot INTEGER, module_id INTEGER,\n"
	"  port TEXT, code INTEGER, count INTEGER, old TEXT, new TEXT, text TEXT,\n"
	"  reporters INTEGER NOT NULL, listed INTEGER NOT NULL);\n"
	"CREATE INDEX listed_events ON event (seq) WHERE listed;\n"
	"CREATE VIEW link_errors AS\n"
	"  SELECT time_ms, name AS device, uuid, pci, chassis_serial, slot, module_id,\n"
	"    kind || number AS port, counter, count\n"
	"  FROM growth JOIN device ON device.id = device_id;\n";

/* Tables that an older file may lack. */
static const char additions[] =
	"CREATE TABLE IF NOT EXISTS peak (\n"
	"  device_id INTEGER NOT NULL REFERENCES device, kind TEXT NOT NULL,\n"
	"  number INTEGER NOT NULL, clock_ms INTEGER NOT NULL, span_ms INTEGER NOT NULL,\n"
	"  count INTEGER NOT NULL, PRIMARY KEY (device_id, kind, number, clock_ms)) WITHOUT ROWID;\n";

bool nvl_journal_file_begin(const struct nvl_journal_file *file, struct nvl_db *db, bool writing)
{
	s64 application, version;

	nvl_db_open(db, file->path);
	application = nvl_db_integer(db, "PRAGMA application_id");
	version = nvl_db_integer(db, "PRAGMA user_version");
	if (application == APPLICATION_ID && version > NVL_JOURNAL_VERSION)
		nvl_db_fail(db, EPROTONOSUPPORT, "a later release of nvlfabric wrote it");
	else if ((application != APPLICATION_ID || version != NVL_JOURNAL_VERSION) &&
		 nvl_db_integer(db, "SELECT count(*) FROM sqlite_master"))
		nvl_db_fail(db, EBADMSG, "it is not a journal");

	/* Unlike a write-ahead log, this leaves one whole file that users can copy and read. */
	nvl_db_exec(db, writing ? "PRAGMA journal_mode = TRUNCATE; BEGIN IMMEDIATE" : "BEGIN");
	db->clock_offset_ms = file->clock_offset_ms;
	return !db->error && application == APPLICATION_ID;
}

void nvl_journal_file_create(struct nvl_db *db)
{
	nvl_db_exec(db, schema);
	nvl_db_exec(db, nvl_textf("PRAGMA application_id = %d; PRAGMA user_version = %d",
				  APPLICATION_ID, NVL_JOURNAL_VERSION)
				.text);
}

void nvl_journal_file_extend(struct nvl_db *db)
{
	nvl_db_exec(db, additions);
	nvl_days_create(db);
}

int nvl_journal_file_verify(const struct nvl_journal_file *file, struct nvl_error *err)
{
	struct nvl_db db;

	if (nvl_journal_file_begin(file, &db, false)) {
		struct sqlite3_stmt *check = nvl_db_prepare(&db, "PRAGMA quick_check(1)");

		if (nvl_db_next(&db, check) && strcmp(nvl_db_raw_text(check, 0), "ok"))
			nvl_db_fail(&db, EBADMSG, "it fails SQLite's integrity check");
	}
	return nvl_db_close(&db, err);
}
