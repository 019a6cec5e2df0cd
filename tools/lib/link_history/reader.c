// SPDX-License-Identifier: GPL-2.0
#include "link_history/reader.h"

#include <string.h>

#include "model/domain.h"
#include "model/rates.h"

/* 2020, before any GPU that we read. A clock that shows an earlier date was never set. */
#define EARLIEST_DATE_MS 1577836800000LL
#define MAX_LINKS (2 * (size_t)NVL_MAX_PORTS)

#define OF_LINK "FROM link_day WHERE device_id = ?1 AND kind = ?2 AND number = ?3 "

static void prepare_days(struct link_reader *reader)
{
	/* A day lasts 24 hours at most, which narrows the search for its last_ms. */
	reader->counts = nvl_db_prepare(
		reader->db,
		"SELECT total(downs), total(link_downs), total(link_recovery_failures), "
		"total(retrains), total(errors), max(last_ms) " OF_LINK
		"AND clock_ms >= ?4 AND clock_ms < ?6 AND last_ms >= ?5 AND last_ms < ?6");
	reader->readings = nvl_db_prepare(
		reader->db,
		"SELECT 0 * max(downs), 0 * max(retrains), 0 * max(errors), "
		"max(effective_ber), max(symbol_ber), max(raw_ber), "
		"min(effective_ber), min(raw_ber) " OF_LINK "AND clock_ms >= ?4 AND clock_ms < ?5");
	reader->days = nvl_db_prepare(
		reader->db,
		"SELECT clock_ms, last_ms, downs, link_downs, link_recovery_failures, retrains, "
		"errors, effective_ber, symbol_ber, raw_ber " OF_LINK "AND clock_ms >= ?4");
	reader->next_link = nvl_db_prepare(
		reader->db, "SELECT min(number) FROM link_day WHERE device_id = ? AND kind = ? "
			    "AND number > coalesce(?, -1)");
}

static void read_watches(struct link_reader *reader)
{
	struct nvl_db *db = reader->db;
	struct sqlite3_stmt *rows = nvl_db_prepare(db, nvl_days_watch_query(db));

	while (nvl_db_next(db, rows)) {
		struct watch_row row;

		nvl_db_scan(db, rows, "iccii", &row.device_id, &row.first_ms, &row.last_ms,
			    &row.watched_ms, &row.loaded_ms);
		if (row.first_ms != NVL_NEVER && row.last_ms >= row.first_ms)
			*array_add(reader->watches, reader->nr_watches) = row;
	}
}

static int compare_link(const struct nvl_day_growth *row, const struct link_key *link)
{
	return compare(row->device_id, link->device_id) ?:
		       compare(row->kind, link->kind)	?:
							  compare(row->number, link->number);
}

static int by_link(const void *left, const void *right)
{
	const struct nvl_day_growth *b = right;

	return compare_link(left, &(struct link_key){ b->device_id, b->kind, b->number });
}

static void read_waiting(struct link_reader *reader)
{
	const struct nvl_calendar *calendar = &reader->calendar;
	s64 summed_ms = nvl_days_summed_ms(reader->db), from_ms = reader->from_ms;

	/* The day that holds from_ms is left out, and its growth stands in for it. */
	if (reader->exact && summed_ms != NVL_NEVER &&
	    nvl_calendar_day_start(calendar, from_ms) < from_ms) {
		s64 end_ms = nvl_calendar_day_end(calendar, from_ms);
		size_t kept = 0;

		nvl_days_read_growth(reader->db, calendar, from_ms - NVL_HISTORY_MS,
				     min(end_ms, summed_ms), from_ms, &reader->waiting);
		array_for_each(row, reader->waiting.rows, reader->waiting.nr_rows)
			if (row->clock_ms < from_ms)
				reader->waiting.rows[kept++] = *row;
		while (reader->waiting.nr_rows > kept)
			reader->waiting.rows[--reader->waiting.nr_rows] = (struct nvl_day_growth){};
	}
	nvl_days_read_growth(reader->db, calendar, summed_ms, INT64_MAX / 2,
			     reader->exact ? from_ms : NVL_NEVER, &reader->waiting);
	array_sort(reader->waiting.rows, reader->waiting.nr_rows, by_link);
}

bool link_reader_open(struct link_reader *reader, struct nvl_journal_reader *journal, s64 since_ms,
		      s64 now_ms, bool exact)
{
	s64 skew_ms = journal->time_ms - now_ms;
	bool wrong = journal->live ?
			     llabs(skew_ms) > NVL_CLOCK_SLACK_MS :
			     skew_ms > NVL_HISTORY_MS || journal->time_ms < EARLIEST_DATE_MS;
	struct nvl_calendar *calendar = &reader->calendar;

	*reader = (struct link_reader){ &journal->db, .end_ms = journal->clock_ms, .exact = exact };
	nvl_calendar_load(calendar, reader->db);
	nvl_calendar_anchor(calendar, journal->clock_ms, wrong ? now_ms : journal->time_ms,
			    wrong ? skew_ms : 0);
	reader->from_ms = nvl_calendar_clock(calendar, since_ms);
	reader->last_day_ms =
		max(nvl_calendar_clock(calendar, now_ms - NVL_DAY_MS), reader->from_ms);
	if (nvl_db_has_table(reader->db, "link_day"))
		prepare_days(reader);
	reader->sampled_links = nvl_db_prepare(
		reader->db, "SELECT kind, state, number, counters FROM link WHERE device_id = ?");
	read_watches(reader);
	read_waiting(reader);
	return !wrong || journal->live;
}

void link_reader_close(struct link_reader *reader)
{
	free(reader->calendar.boots);
	free(reader->watches);
	free(reader->waiting.rows);
}

struct link_keys {
	struct link_key *list;
	size_t count;
};

/* NULL if there is no room. */
static struct link_key *obtain_key(struct link_keys *keys, s64 device_id, enum nvl_port_kind kind,
				   s64 number)
{
	struct link_key *key = array_find(known, keys->list, keys->count,
					  known->kind == kind && known->number == number);

	if (key || keys->count == MAX_LINKS)
		return key;
	key = array_add(keys->list, keys->count);
	*key = (struct link_key){ device_id, kind, number, .zeros = nvl_no_evidence };
	return key;
}

static void note_counters(struct link_key *key, const char *counters)
{
	nvl_for_each_counter(info) {
		s64 *zero = info->id == NVLFABRIC_A_COUNTER_LINK_RECOVERIES ? &key->zeros.retrains :
			    nvl_link_error_counters >> info->id & 1	    ? &key->zeros.errors :
									      NULL;

		if (zero && *zero && strstr(counters, info->name))
			*zero = 0;
	}
}

static void add_sampled_links(struct link_reader *reader, s64 device_id, struct link_keys *keys)
{
	struct sqlite3_stmt *rows = reader->sampled_links;

	for (bool more = nvl_db_run(reader->db, rows, "i", device_id); more;
	     more = nvl_db_next(reader->db, rows)) {
		char kind_name[NVL_TEXT_SIZE], state_name[NVL_TEXT_SIZE];
		struct nvl_port port = {};
		struct link_key *key;
		int kind;

		nvl_db_scan(reader->db, rows, "tti", kind_name, state_name, &port.index);
		kind = nvl_name_value(&nvl_port_kinds, kind_name);
		port.state = max(nvl_name_value(&nvl_port_states, state_name), 0);
		if (kind < 0 || port.index < 0 || !port.state)
			continue;
		key = obtain_key(keys, device_id, kind, port.index);
		if (!key || port.state == NVL_PORT_STATE_UNUSED)
			continue;
		key->down = nvl_port_failed(&port);
		key->zeros.downs = 0;
		note_counters(key, nvl_db_raw_text(rows, 3));
	}
}

static int by_port(const void *left, const void *right)
{
	const struct link_key *a = left, *b = right;

	return compare(a->kind, b->kind) ?: compare(a->number, b->number);
}

struct link_key *link_reader_links(struct link_reader *reader, s64 device_id, size_t *count)
{
	struct link_keys keys = {};

	add_sampled_links(reader, device_id, &keys);
	for (unsigned int kind = 0; reader->next_link && kind < nvl_port_kinds.count; kind++) {
		s64 number = NVL_UNKNOWN, before;

		do {
			before = number;
			if (nvl_db_run(reader->db, reader->next_link, "iti", device_id,
				       nvl_name(&nvl_port_kinds, kind), before))
				nvl_db_scan(reader->db, reader->next_link, "i", &number);
		} while (number > before && obtain_key(&keys, device_id, kind, number));
	}
	array_for_each(row, reader->waiting.rows, reader->waiting.nr_rows)
		if (row->device_id == device_id)
			obtain_key(&keys, device_id, row->kind, row->number);
	array_sort(keys.list, keys.count, by_port);
	*count = keys.count;
	return keys.list;
}

/* Add the share of @row that lies between two moments. Returns whether it has one. */
bool link_reader_add_watch(struct nvl_evidence *sum, const struct watch_row *row, s64 from_ms,
			   s64 to_ms)
{
	s64 length_ms = row->last_ms - row->first_ms;
	s64 inside_ms = min(row->last_ms, to_ms) - max(row->first_ms, from_ms);
	double share = length_ms ? (double)inside_ms / (double)length_ms : 1;
	s64 watched_ms = row->watched_ms < 0 ? length_ms : min(row->watched_ms, length_ms);

	if (inside_ms < 0 || row->first_ms >= to_ms || (!inside_ms && length_ms))
		return false;
	sum->watched_ms = nvl_count_add(sum->watched_ms, llround(share * (double)watched_ms));
	if (row->loaded_ms >= 0)
		sum->loaded_ms = nvl_count_add(
			sum->loaded_ms, llround(share * (double)min(row->loaded_ms, length_ms)));
	return true;
}

/* Counts come by whole days, so the time that they are compared with does too. */
static s64 round_down(const struct link_reader *reader, s64 clock_ms)
{
	s64 start_ms = nvl_calendar_day_start(&reader->calendar, clock_ms);

	if (clock_ms > reader->end_ms)
		return clock_ms;
	return reader->exact ? max(start_ms, reader->from_ms) : start_ms;
}

struct link_span link_reader_span(const struct link_reader *reader, s64 device_id, s64 from_ms,
				  s64 to_ms)
{
	struct link_span span = { from_ms, to_ms, nvl_no_evidence };

	from_ms = round_down(reader, from_ms);
	to_ms = round_down(reader, to_ms);
	array_for_each(row, reader->watches, reader->nr_watches)
		if (row->device_id == device_id &&
		    link_reader_add_watch(&span.watch, row, from_ms, to_ms))
			span.has_older_watch |= row->watched_ms < 0;
	return span;
}

const struct nvl_day_growth *link_reader_waiting(const struct link_reader *reader,
						 const struct link_key *link, size_t *count)
{
	size_t low = 0, high = reader->waiting.nr_rows;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (compare_link(&reader->waiting.rows[middle], link) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	while (high < reader->waiting.nr_rows && !compare_link(&reader->waiting.rows[high], link))
		high++;
	*count = high - low;
	return *count ? &reader->waiting.rows[low] : NULL;
}

static s64 if_any(s64 count)
{
	return count > 0 ? count : NVL_UNKNOWN;
}

void link_reader_add_counts(const struct link_reader *reader, struct nvl_evidence *sum,
			    const struct nvl_day_counts *counts)
{
	struct nvl_evidence more = nvl_no_evidence;

	if (counts->last_ms == NVL_NEVER)
		return;
	more.downs = max(counts->link_downs, counts->link_recovery_failures);
	more.downs = if_any(max(more.downs, counts->downs));
	more.retrains = if_any(counts->retrains);
	more.errors = if_any(counts->errors);
	more.last_ms = nvl_calendar_date(&reader->calendar, counts->last_ms);
	nvl_evidence_add(sum, &more);
}

static void add_readings(struct link_reader *reader, const struct link_key *link,
			 const struct link_span *span, struct nvl_evidence *sum,
			 struct nvl_evidence *lowest)
{
	struct nvl_evidence high = nvl_no_evidence, low = nvl_no_evidence;
	s64 from_ms = max(span->from_ms, min(span->to_ms, reader->end_ms) - NVL_MONTH_MS);

	if (!nvl_db_run(reader->db, reader->readings, "iticc", link->device_id,
			nvl_name(&nvl_port_kinds, link->kind), link->number,
			round_down(reader, from_ms), round_down(reader, span->to_ms)))
		return;
	nvl_db_scan(reader->db, reader->readings, "iiiddddd", &high.downs, &high.retrains,
		    &high.errors, &high.effective_ber, &high.symbol_ber, &high.raw_ber,
		    &low.effective_ber, &low.raw_ber);
	nvl_evidence_add(sum, &high);
	if (lowest)
		*lowest = low;
}

struct nvl_evidence link_reader_sum(struct link_reader *reader, const struct link_key *link,
				    const struct link_span *span, struct nvl_evidence *lowest)
{
	struct nvl_day_counts counts = { .last_ms = NVL_NEVER };
	struct nvl_evidence sum = span->watch;
	size_t nr_waiting;
	const struct nvl_day_growth *waiting = link_reader_waiting(reader, link, &nr_waiting);
	s64 earliest_ms = span->from_ms - NVL_DAY_MS;

	if (reader->counts &&
	    nvl_db_run(reader->db, reader->counts, "iticcc", link->device_id,
		       nvl_name(&nvl_port_kinds, link->kind), link->number,
		       reader->exact ? max(earliest_ms, reader->from_ms) : earliest_ms,
		       span->from_ms, span->to_ms)) {
		nvl_db_scan(reader->db, reader->counts, "iiiiic", &counts.downs, &counts.link_downs,
			    &counts.link_recovery_failures, &counts.retrains, &counts.errors,
			    &counts.last_ms);
		add_readings(reader, link, span, &sum, lowest);
	}
	array_for_each(row, waiting, nr_waiting)
		if (row->counts.last_ms >= span->from_ms && row->counts.last_ms < span->to_ms)
			nvl_day_counts_add(&counts, &row->counts);
	link_reader_add_counts(reader, &sum, &counts);
	/* Neither has a day that says what was counted. */
	if (span->has_older_watch || (reader->exact && span->watch.watched_ms >= 0))
		nvl_evidence_add(&sum, &link->zeros);
	return sum;
}
