// SPDX-License-Identifier: GPL-2.0
/* Reads the part of a journal's file that snapshots need. Its size does not depend on the rest. */
#include <errno.h>
#include <json.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "journal/file.h"
#include "model/fields.h"

/* Two readings of one boot's start by the wall clock lie this close together. */
#define SAME_BOOT_MS 2000

/* The value of a word, or 0 ("unknown") if a later release made it up. */
static unsigned int value_of(const struct nvl_names *names, const char *word)
{
	return max(nvl_name_value(names, word), 0);
}

static s64 in_range(struct nvl_db *db, s64 value)
{
	if (value >= NVL_UNKNOWN && value < INT64_MAX / 8)
		return value;
	nvl_db_fail(db, EBADMSG, "a number is out of range");
	return 0;
}

static s64 required(struct nvl_db *db, s64 clock_ms)
{
	if (clock_ms != NVL_NEVER)
		return clock_ms;
	nvl_db_fail(db, EBADMSG, "a time is missing");
	return 0;
}

/*
 * The file's clock stands still while the host is off. Within a boot it follows the monotonic clock,
 * and a new boot goes on from the last write.
 */
static void load_boots(struct nvl_db *db, struct nvl_journal *journal, const char *boot_id)
{
	struct sqlite3_stmt *rows =
		nvl_db_prepare(db, "SELECT * FROM (SELECT clock_ms, time_ms FROM boot "
				   "ORDER BY clock_ms DESC LIMIT 32) ORDER BY clock_ms");
	s64 now_ms = nvl_monotonic_ms(), start_ms = nvl_wall_ms() - now_ms;
	struct nvl_boot last = {};

	while (nvl_db_next(db, rows)) {
		nvl_db_scan(db, rows, "cc", &last.clock_ms, &last.time_ms);
		last = (struct nvl_boot){ required(db, last.clock_ms), required(db, last.time_ms) };
		*array_add(journal->boots, journal->nr_boots) = last;
	}
	journal->time_ms = last.time_ms + journal->clock_ms - last.clock_ms;
	if (!journal->nr_boots || now_ms < journal->clock_ms - last.clock_ms ||
	    (strcmp(journal->boot_id, boot_id) && llabs(start_ms - last.time_ms) > SAME_BOOT_MS)) {
		last = (struct nvl_boot){ journal->clock_ms + 1, start_ms };
		*array_add(journal->boots, journal->nr_boots) = last;
	}
	db->clock_offset_ms = last.clock_ms;
	journal->clock_ms -= last.clock_ms;
	array_for_each(boot, journal->boots, journal->nr_boots)
		boot->clock_ms -= last.clock_ms;
}

static void load_host(struct nvl_db *db, struct nvl_journal *journal, s64 *id)
{
	struct sqlite3_stmt *row =
		nvl_db_prepare(db, "SELECT id, clock_ms, boot_id, driver_version, driver_id, "
				   "max(last_seq, (SELECT coalesce(max(seq), 0) FROM event)), "
				   "log_position, log_check FROM host");
	s64 driver_id, check;

	if (!nvl_db_next(db, row)) {
		nvl_db_fail(db, EBADMSG, "it names no host");
		return;
	}
	nvl_db_scan(db, row, "icttiiii", id, &journal->clock_ms, journal->boot_id,
		    journal->driver_version, &driver_id, &journal->last_seq,
		    &journal->log_cursor.position, &check);
	journal->clock_ms = required(db, journal->clock_ms);
	journal->saved_seq = journal->last_seq = in_range(db, journal->last_seq);
	journal->driver_id = max(driver_id, 0LL);
	journal->log_cursor.check = check;
}

static void load_events(struct nvl_db *db, struct nvl_journal *journal)
{
	struct sqlite3_stmt *rows = nvl_db_prepare(
		db, "SELECT seq, clock_ms, time_ms, kind, device, uuid, pci, chassis_serial, slot, "
		    "module_id, port, code, count, old, new, text, reporters "
		    "FROM event WHERE listed AND seq > 0 ORDER BY seq");

	while (nvl_db_next(db, rows)) {
		struct nvl_entry *entry = xzalloc(sizeof(*entry));
		struct nvl_position *position = &entry->position;
		struct nvl_event *event = &entry->event;
		char kind[NVL_TEXT_SIZE];
		s64 reporters;

		nvl_fields_init(nvl_event_fields, event);
		nvl_db_scan(db, rows, "icitttttiitiittti", &event->seq, &entry->clock_ms,
			    &event->time_ms, kind, event->device, event->uuid, event->pci,
			    position->chassis_serial, &position->slot, &position->module_id,
			    event->port, &event->code, &event->count, event->from, event->to,
			    event->text, &reporters);
		nvl_event_set_text(event, nvl_db_raw_text(rows, 15));
		event->kind = value_of(&nvl_event_kinds, kind);
		event->count = in_range(db, event->count);
		entry->clock_ms = required(db, entry->clock_ms);
		entry->source_time_ms = in_range(db, event->time_ms);
		entry->reporters = reporters & (NVL_REPORTER_SOURCE | NVL_REPORTER_LOG);
		nvl_journal_append(journal, entry);
	}
}

/* NULL for a kind of port that a later release added. */
static struct nvl_link_record *link_of(struct nvl_device_record *record, const char *kind,
				       s64 index)
{
	int value = nvl_name_value(&nvl_port_kinds, kind);

	if (value < 0)
		return NULL;
	return record->nr_links < NVL_MAX_PORTS ? nvl_record_link(record, value, index) :
						  nvl_record_find_link(record, value, index);
}

static void parse_counters(const char *text, struct nvl_counters *counters)
{
	struct json_object *object = json_tokener_parse(text), *value;

	nvl_for_each_counter(info)
		if (json_object_object_get_ex(object, info->name, &value))
			nvl_counter_set(counters, info->id, json_object_get_uint64(value));
	json_object_put(object);
}

static void load_links(struct nvl_db *db, struct nvl_device_record *record, s64 id)
{
	struct sqlite3_stmt *rows = nvl_db_prepare(
		db, "SELECT kind, number, state, changed_ms, traffic_basis, counters "
		    "FROM link WHERE device_id = ? ORDER BY kind DESC, number");

	for (bool more = nvl_db_run(db, rows, "i", id); more; more = nvl_db_next(db, rows)) {
		char kind[NVL_TEXT_SIZE], state[NVL_TEXT_SIZE], basis[NVL_TEXT_SIZE];
		struct nvl_link_record *link;
		s64 index, changed_ms;

		nvl_db_scan(db, rows, "titct", kind, &index, state, &changed_ms, basis);
		link = link_of(record, kind, index);
		if (!link)
			continue;
		link->state = value_of(&nvl_port_states, state);
		link->changed_ms = changed_ms;
		link->traffic_basis = value_of(&nvl_traffic_bases, basis);
		parse_counters(nvl_db_raw_text(rows, 5), &link->counters);
	}
}

/* A GPU's growth follows its UUID, whatever its name and position were. */
static void load_growth(struct nvl_db *db, struct nvl_device_record *record, s64 id, s64 since_ms)
{
	struct sqlite3_stmt *rows = nvl_db_prepare(
		db, "SELECT kind, number, counter, clock_ms, last_ms, count FROM growth "
		    "WHERE clock_ms >= ? AND +device_id IN "
		    "(SELECT id FROM device WHERE id = ? OR uuid = ?) ORDER BY clock_ms");

	for (bool more = nvl_db_run(db, rows, "cit", since_ms, id, record->uuid); more;
	     more = nvl_db_next(db, rows)) {
		char kind[NVL_TEXT_SIZE], counter[NVL_TEXT_SIZE];
		const struct nvl_counter_info *info;
		struct nvl_link_record *link;
		s64 index, first_ms, last_ms, count;

		nvl_db_scan(db, rows, "titcci", kind, &index, counter, &first_ms, &last_ms, &count);
		info = nvl_counter_by_name(counter);
		link = link_of(record, kind, index);
		if (link && count > 0 && (info || (!strcmp(counter, "downs") && count < INT32_MAX)))
			*array_add(link->growth, link->nr_growth) =
				(struct nvl_growth){ required(db, first_ms), required(db, last_ms),
						     info ? info->id : NVL_GROWTH_DOWNS, count };
	}
}

static void load_peaks(struct nvl_db *db, struct nvl_device_record *record, s64 id, s64 since_ms)
{
	struct sqlite3_stmt *rows = nvl_db_prepare(
		db, "SELECT kind, number, clock_ms, span_ms, count FROM peak "
		    "WHERE clock_ms >= ? AND device_id IN "
		    "(SELECT id FROM device WHERE id = ? OR uuid = ?) ORDER BY clock_ms");

	for (bool more = nvl_db_run(db, rows, "cit", since_ms, id, record->uuid); more;
	     more = nvl_db_next(db, rows)) {
		char kind[NVL_TEXT_SIZE];
		struct nvl_link_record *link;
		s64 index, clock_ms, span_ms, count;

		nvl_db_scan(db, rows, "ticii", kind, &index, &clock_ms, &span_ms, &count);
		link = link_of(record, kind, index);
		if (link && count > 0)
			nvl_link_add_peak(link, (struct nvl_peak){ required(db, clock_ms),
								   in_range(db, span_ms), count });
	}
}

static void load_devices(struct nvl_db *db, struct nvl_journal *journal)
{
	struct sqlite3_stmt *rows = nvl_db_prepare(
		db,
		"SELECT id, name, uuid, pci, chassis_serial, slot, module_id, state, fabric_state, "
		"recovery_action, energy_millijoules, first_ms, watched_ms, last_ms "
		"FROM device WHERE installed");
	/* A bucket is found by its start, which may be a few seconds before the hour. */
	s64 since_ms = journal->clock_ms - NVL_HISTORY_MS - 60 * MSEC_PER_SEC;
	bool has_peaks = nvl_db_has_table(db, "peak");

	while (journal->nr_devices < NVL_MAX_DEVICES && nvl_db_next(db, rows)) {
		struct nvl_device_record *record = nvl_journal_add_device(journal);
		char state[NVL_TEXT_SIZE], fabric_state[NVL_TEXT_SIZE];
		struct nvl_position *position = &record->position;
		s64 id, energy;

		nvl_db_scan(db, rows, "ittttiittticcc", &id, record->name, record->uuid,
			    position->pci, position->chassis_serial, &position->slot,
			    &position->module_id, state, fabric_state, record->recovery_action,
			    &energy, &record->first_ms, &record->watched_ms, &record->last_ms);
		record->state = value_of(&nvl_device_states, state);
		record->fabric_state = value_of(&nvl_fabric_states, fabric_state);
		record->energy_millijoules = max(energy, 0LL);
		record->was_lost = record->state == NVL_DEVICE_STATE_LOST;
		record->comparable = record->interrupted = record->restored = true;
		load_links(db, record, id);
		load_growth(db, record, id, since_ms);
		if (has_peaks)
			load_peaks(db, record, id, since_ms);
	}
}

int nvl_journal_load(struct nvl_journal_file *file, const char *boot_id,
		     struct nvl_journal *journal, struct nvl_error *err)
{
	s64 id = NVL_UNKNOWN;
	struct nvl_db db;

	if (access(file->path, F_OK) && errno == ENOENT)
		return nvl_fail(err, ENOENT, "%s does not exist", file->path);
	if (!nvl_journal_file_begin(file, &db, false))
		nvl_db_fail(&db, ENOENT, "it is empty");
	db.clock_offset_ms = 0;
	load_host(&db, journal, &id);
	load_boots(&db, journal, boot_id);
	journal->log_cursor.clock_ms = journal->clock_ms;
	load_events(&db, journal);
	load_devices(&db, journal);
	nvl_for_each_table(table, file->tables)
		table->ops->load(table, &db);
	if (!db.error) {
		file->id = id;
		file->clock_offset_ms = db.clock_offset_ms;
		file->written_ms = journal->clock_ms + db.clock_offset_ms;
	}
	return nvl_db_close(&db, err);
}
