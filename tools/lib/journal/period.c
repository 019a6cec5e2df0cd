// SPDX-License-Identifier: GPL-2.0
#include "journal/period.h"

#include <errno.h>
#include <string.h>

#include "journal/journal.h"

#define LATEST_MS (1LL << 50)

/* On the journal's clock. */
struct range {
	s64 from_ms;
	s64 to_ms;
};

static s64 count_or_unknown(s64 value)
{
	return value >= 0 && value <= NVL_FIELD_MAX_INTEGER ? value : NVL_UNKNOWN;
}

static void read_event(struct nvl_journal_reader *reader, struct sqlite3_stmt *row,
		       struct nvl_node *node)
{
	struct nvl_event *event = nvl_event_add(node, NVL_EVENT_UNKNOWN);
	char kind[NVL_TEXT_SIZE];
	s64 clock_ms;

	nvl_db_scan(&reader->db, row, "icitttttiitt", &event->seq, &clock_ms, &event->time_ms, kind,
		    event->device, event->uuid, event->pci, event->port, &event->code,
		    &event->count, event->from, event->to);
	nvl_event_set_text(event, nvl_db_raw_text(row, 12));
	event->kind = max(nvl_name_value(&nvl_event_kinds, kind), 0);
	event->age_ms = max(reader->clock_ms - clock_ms, 0LL);
}

/* A host lists only so many. The first show how a fault began, and the last how it ended. */
static s64 read_events(struct nvl_journal_reader *reader, struct range range, struct nvl_node *node)
{
	struct nvl_db *db = &reader->db;
	struct sqlite3_stmt *count = nvl_db_prepare(
		db, "SELECT count(*) FROM event WHERE clock_ms BETWEEN ? AND ? AND seq > 0");
	struct sqlite3_stmt *rows = nvl_db_prepare(
		db,
		"SELECT seq, clock_ms, time_ms, kind, device, uuid, pci, port, code, count, old, "
		"new, text FROM event WHERE clock_ms BETWEEN ? AND ? AND seq > 0 ORDER BY seq");
	s64 total = 0, omitted, number = 0;

	if (nvl_db_run(db, count, "ii", range.from_ms, range.to_ms))
		nvl_db_scan(db, count, "i", &total);
	omitted = max(total - NVL_MAX_EVENTS, 0LL);
	for (bool more = nvl_db_run(db, rows, "ii", range.from_ms, range.to_ms); more;
	     more = nvl_db_next(db, rows), number++)
		if (number < NVL_MAX_EVENTS / 2 || number >= NVL_MAX_EVENTS / 2 + omitted)
			read_event(reader, rows, node);
	return omitted;
}

static struct nvl_port *obtain_port(struct nvl_node *node, const char *device, int kind, s64 index)
{
	struct nvl_device *dev = nvl_device_find(node, device);

	if (!*device || kind < 0 || index < 0 || index >= NVL_MAX_PORTS ||
	    (dev ? dev->nr_ports == NVL_MAX_PORTS : node->nr_devices == NVL_MAX_DEVICES))
		return NULL;
	dev = dev ?: nvl_device_add(node, NVL_DEVICE_TYPE_UNKNOWN, device);
	return nvl_port_find(dev, kind, index) ?: nvl_port_add(dev, kind, index);
}

static void read_growth(struct nvl_journal_reader *reader, struct range range,
			struct nvl_node *node)
{
	struct nvl_db *db = &reader->db;
	struct sqlite3_stmt *rows = nvl_db_prepare(
		db, "SELECT name, kind, number, counter, CAST(total(count) AS INTEGER) "
		    "FROM growth JOIN device ON device.id = device_id "
		    "WHERE growth.last_ms >= ? AND clock_ms <= ? GROUP BY 1, 2, 3, 4");

	for (bool more = nvl_db_run(db, rows, "ii", range.from_ms, range.to_ms); more;
	     more = nvl_db_next(db, rows)) {
		char device[NVL_TEXT_SIZE], kind[NVL_TEXT_SIZE], counter[NVL_TEXT_SIZE];
		const struct nvl_counter_info *info;
		struct nvl_port *port;
		s64 index, count;

		nvl_db_scan(db, rows, "ttiti", device, kind, &index, counter, &count);
		info = nvl_counter_by_name(counter);
		port = obtain_port(node, device, nvl_name_value(&nvl_port_kinds, kind), index);
		if (port && info && count_or_unknown(count) > 0)
			nvl_counter_set(nvl_counters_edit(&port->recent.growth), info->id, count);
	}
}

static int read_range(const struct nvl_journal_reader *reader, const struct nvl_args *params,
		      struct range *range, struct nvl_error *err)
{
	s64 now_ms = reader->time_ms, offset_ms;
	int ret;

	*range = (struct range){ 0, LATEST_MS };
	ret = nvl_arg_integer(params, "from_ms", 0, LATEST_MS, &range->from_ms, err);
	ret = ret ?: nvl_arg_integer(params, "to_ms", 0, LATEST_MS, &range->to_ms, err);
	ret = ret ?: nvl_arg_integer(params, "now_ms", 0, LATEST_MS, &now_ms, err);
	if (!ret && range->from_ms > range->to_ms)
		return nvl_fail(err, EINVAL, "from_ms is later than to_ms");
	offset_ms = reader->clock_ms - (reader->live ? now_ms : reader->time_ms);
	range->from_ms += offset_ms;
	range->to_ms += offset_ms;
	return ret;
}

static int run(struct nvl_journal_reader *reader, const struct nvl_args *params,
	       struct json_object *reply, struct nvl_error *err)
{
	struct json_object *document;
	struct nvl_snapshot *snap;
	struct nvl_node *node;
	struct range range;
	char *line;
	int ret = read_range(reader, params, &range, err);

	if (ret)
		return ret;
	snap = nvl_snapshot_new();
	node = nvl_node_add(snap, reader->host_name[0] ? reader->host_name : "unknown");
	node->simulated = reader->simulated;
	nvl_json_add_s64(reply, "events_omitted", read_events(reader, range, node));
	read_growth(reader, range, node);

	line = nvl_json_snapshot_line(snap, NVL_JSON_FULL, NULL);
	ret = nvl_json_parse(line, strlen(line), &document, err);
	if (!ret) {
		nvl_json_add(reply, "nodes",
			     json_object_get(json_object_object_get(document, "nodes")));
		json_object_put(document);
	}
	free(line);
	nvl_snapshot_free(snap);
	return ret;
}

const struct nvl_journal_query nvl_period_query = { "period", run };

NVL_JOURNAL_QUERY(nvl_period_query);
