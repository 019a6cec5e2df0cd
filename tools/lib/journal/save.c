// SPDX-License-Identifier: GPL-2.0
/* Writes a journal's changes into its file. */
#include <errno.h>
#include <fcntl.h>
#include <json.h>
#include <unistd.h>

#include "journal/days.h"
#include "journal/file.h"

static void save_host(struct nvl_db *db, const struct nvl_journal_file *file,
		      const struct nvl_journal *journal)
{
	struct sqlite3_stmt *row = nvl_db_prepare(
		db,
		"INSERT INTO host (id, name, simulated, clock_ms, boot_id, driver_version, "
		"driver_id, last_seq, log_position, log_check) "
		"VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10) ON CONFLICT (id) DO UPDATE SET "
		"(clock_ms, boot_id, driver_version, driver_id, last_seq, log_position, log_check) "
		"= (?4, ?5, ?6, ?7, ?8, ?9, ?10)");

	nvl_db_run(db, row, "iticttiiii", file->id, file->host_name, (s64)file->simulated,
		   journal->clock_ms, journal->boot_id, journal->driver_version,
		   (s64)journal->driver_id ?: NVL_UNKNOWN, journal->last_seq,
		   journal->log_cursor.position, (s64)journal->log_cursor.check);

	row = nvl_db_prepare(
		db, "INSERT INTO boot VALUES (?1, coalesce(?2, -1)) ON CONFLICT (clock_ms) "
		    "DO UPDATE SET time_ms = excluded.time_ms "
		    "WHERE time_ms != excluded.time_ms");
	array_for_each(boot, journal->boots, journal->nr_boots)
		nvl_db_run(db, row, "ci", boot->clock_ms, boot->time_ms);
}

static void save_events(struct nvl_db *db, const struct nvl_journal *journal)
{
	struct sqlite3_stmt *row = nvl_db_prepare(
		db,
		"INSERT OR REPLACE INTO event (seq, clock_ms, time_ms, kind, device, uuid, pci, "
		"chassis_serial, slot, module_id, port, code, count, old, new, text, reporters, "
		"listed) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 1)");
	struct sqlite3_stmt *evict = nvl_db_prepare(db, "DELETE FROM event WHERE seq = ?");
	struct sqlite3_stmt *expire =
		nvl_db_prepare(db, "UPDATE event SET listed = 0 WHERE seq = ?");

	array_for_each(removal, journal->removals, journal->nr_removals)
		nvl_db_run(db, removal->evicted ? evict : expire, "i", removal->seq);
	for (size_t i = 0; i < journal->nr_entries; i++) {
		const struct nvl_entry *entry = journal->entries[i];
		const struct nvl_position *position = &entry->position;
		const struct nvl_event *event = &entry->event;

		nvl_db_run(db, row, "icitttttiitiittti", event->seq, entry->clock_ms,
			   event->time_ms, nvl_name(&nvl_event_kinds, event->kind), event->device,
			   event->uuid, event->pci, position->chassis_serial, position->slot,
			   position->module_id, event->port, event->code, event->count, event->from,
			   event->to, nvl_event_text(event), (s64)entry->reporters);
	}
}

static struct json_object *counters_json(const struct nvl_counters *counters)
{
	struct json_object *object = json_object_new_object();

	nvl_for_each_counter(info)
		if (nvl_counter_known(counters, info->id) && info->class != NVL_COUNTER_SIGNAL)
			json_object_object_add(object, info->name,
					       json_object_new_uint64(counters->values[info->id]));
	return object;
}

static const char *growth_name(const struct nvl_growth *growth)
{
	nvl_for_each_counter(info)
		if (info->id == growth->id)
			return info->name;
	return "downs";
}

static void save_links(struct nvl_db *db, const struct nvl_journal *journal,
		       const struct nvl_device_record *record, s64 id, u64 since)
{
	struct sqlite3_stmt *link_row = nvl_db_prepare(
		db, "INSERT OR REPLACE INTO link (device_id, kind, number, state, changed_ms, "
		    "traffic_basis, counters) VALUES (?, ?, ?, ?, ?, ?, ?)");
	struct sqlite3_stmt *growth_row = nvl_db_prepare(
		db, "INSERT OR REPLACE INTO growth (clock_ms, device_id, kind, number, counter, "
		    "count, last_ms, time_ms) VALUES (?, ?, ?, ?, ?, ?, ?, ?)");
	/* Growth from before this is in the hourly sums already. */
	s64 compacted_ms =
		max(nvl_db_integer(db, "SELECT compacted_ms FROM host"), 0LL) - db->clock_offset_ms;

	array_for_each(link, record->links, record->nr_links) {
		const char *kind = nvl_name(&nvl_port_kinds, link->kind);
		struct json_object *counters;

		if (link->version < since || link->index == NVL_UNKNOWN)
			continue;
		counters = counters_json(&link->counters);
		nvl_db_run(db, link_row, "ititctt", id, kind, link->index,
			   nvl_name(&nvl_port_states, link->state), link->changed_ms,
			   nvl_name(&nvl_traffic_bases, link->traffic_basis),
			   json_object_to_json_string_ext(counters, JSON_C_TO_STRING_PLAIN));
		json_object_put(counters);
		array_for_each(growth, link->growth, link->nr_growth)
			if (growth->first_ms >= compacted_ms)
				nvl_db_run(db, growth_row, "cititici", growth->first_ms, id, kind,
					   link->index, growth_name(growth),
					   (s64)min(growth->count, (u64)INT64_MAX), growth->last_ms,
					   nvl_journal_wall_ms(journal, growth->last_ms));
	}
}

static void save_peaks(struct nvl_db *db, const struct nvl_device_record *record, s64 id)
{
	struct sqlite3_stmt *clear, *row;

	if (!array_find(link, record->links, record->nr_links, link->nr_peaks))
		return;
	clear = nvl_db_prepare(db, "DELETE FROM peak WHERE (device_id, kind, number) = (?, ?, ?)");
	row = nvl_db_prepare(db, "INSERT OR REPLACE INTO peak VALUES (?, ?, ?, ?, ?, ?)");
	array_for_each(link, record->links, record->nr_links) {
		const char *kind = nvl_name(&nvl_port_kinds, link->kind);

		if (!link->nr_peaks || link->index == NVL_UNKNOWN)
			continue;
		nvl_db_run(db, clear, "iti", id, kind, link->index);
		array_for_each(peak, link->peaks, link->nr_peaks)
			nvl_db_run(db, row, "iticii", id, kind, link->index, peak->clock_ms,
				   peak->span_ms, (s64)min(peak->count, (u64)INT64_MAX));
	}
}

/* A device has a row for each name and position that it has had. */
static s64 obtain_row(struct nvl_db *db, const struct nvl_device_record *record, bool *has_links)
{
	static const char *const steps[] = {
		"INSERT INTO device (name, uuid, pci, chassis_serial, slot, module_id) "
		"SELECT ?1, ?2, ?3, ?4, ?5, ?6 WHERE NOT EXISTS (SELECT 1 FROM device WHERE "
		"(name, uuid, pci, chassis_serial, slot, module_id) IS (?1, ?2, ?3, ?4, ?5, ?6))",
		"SELECT id, EXISTS (SELECT 1 FROM link WHERE device_id = id) FROM device WHERE "
		"(name, uuid, pci, chassis_serial, slot, module_id) IS (?1, ?2, ?3, ?4, ?5, ?6)",
	};
	const struct nvl_position *position = &record->position;
	s64 id = NVL_UNKNOWN, any_links = 0;

	array_for_each(sql, &steps[0], ARRAY_SIZE(steps)) {
		struct sqlite3_stmt *step = nvl_db_prepare(db, *sql);

		if (nvl_db_run(db, step, "ttttii", record->name, record->uuid, position->pci,
			       position->chassis_serial, position->slot, position->module_id))
			nvl_db_scan(db, step, "ii", &id, &any_links);
	}
	*has_links = any_links;
	return id;
}

static void save_devices(struct nvl_db *db, const struct nvl_journal *journal, u64 since)
{
	struct sqlite3_stmt *row = nvl_db_prepare(
		db, "UPDATE device SET (installed, state, fabric_state, recovery_action, "
		    "energy_millijoules, first_ms, watched_ms, last_ms) = (1, ?, ?, ?, ?, ?, ?, ?) "
		    "WHERE id = ?");
	struct nvl_calendar calendar;

	nvl_calendar_load(&calendar, db);
	nvl_db_exec(db, "UPDATE device SET installed = 0 WHERE installed");
	array_for_each(record, journal->devices, journal->nr_devices) {
		bool has_links;
		s64 id = obtain_row(db, record, &has_links);

		nvl_db_run(db, row, "ttticcci", nvl_name(&nvl_device_states, record->state),
			   nvl_name(&nvl_fabric_states, record->fabric_state),
			   record->recovery_action, (s64)record->energy_millijoules ?: NVL_UNKNOWN,
			   record->first_ms, record->watched_ms, record->last_ms, id);
		save_links(db, journal, record, id, has_links ? since : 0);
		save_peaks(db, record, id);
		nvl_days_save_watches(db, &calendar, record, id);
	}
	free(calendar.boots);
	nvl_db_exec(
		db,
		"DELETE FROM link WHERE device_id IN (SELECT id FROM device WHERE NOT installed)");
}

void nvl_journal_write(struct nvl_db *db, const struct nvl_journal_file *file,
		       const struct nvl_journal *changes, u64 since)
{
	nvl_journal_file_extend(db);
	save_host(db, file, changes);
	save_events(db, changes);
	save_devices(db, changes, since);
	nvl_for_each_table(table, file->tables)
		table->ops->save(table, db, !since);
}

int nvl_journal_save(struct nvl_journal_file *file, const struct nvl_journal *changes, u64 since,
		     struct nvl_error *err)
{
	/* SQLite would let anyone read it. */
	int fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | (since ? 0 : O_CREAT), 0640);
	struct nvl_db db;

	if (fd < 0)
		return nvl_fail(err, errno, "%s: %m", file->path);
	close(fd);

	if (nvl_journal_file_begin(file, &db, true)) {
		if (nvl_db_integer(&db, "SELECT id FROM host") != file->id)
			nvl_db_fail(&db, EBADMSG, "another journal was put in its place");
		if (nvl_db_integer(&db, "SELECT clock_ms FROM host") < file->written_ms)
			nvl_db_fail(&db, EBADMSG, "an older copy was put in its place");
	} else if (since) {
		nvl_db_fail(&db, ENOENT, "it was emptied");
	} else {
		nvl_journal_file_create(&db);
	}
	nvl_journal_write(&db, file, changes, since);
	nvl_journal_file_compact(&db, changes->clock_ms + file->clock_offset_ms);
	nvl_db_exec(&db, "COMMIT");
	if (!db.error)
		file->written_ms = changes->clock_ms + file->clock_offset_ms;
	return nvl_db_close(&db, err);
}
