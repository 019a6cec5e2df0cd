// SPDX-License-Identifier: GPL-2.0
/* Sorts a journal's stored days into dates, UTC, on the clock of whoever asks. */
#include "format/json.h"
#include "link_history/reader.h"

struct date {
	struct nvl_evidence sum;
	bool has_older_watch;
	struct nvl_day_counts counts; /* of the link that is being read */
};

struct dates {
	struct link_reader *reader;
	s64 first_ms;
	size_t count;
	struct date *list;
};

/* NULL before the first date. */
static struct date *date_at(const struct dates *dates, s64 clock_ms)
{
	s64 offset_ms = nvl_calendar_date(&dates->reader->calendar, clock_ms) - dates->first_ms;

	if (offset_ms < 0)
		return NULL;
	return &dates->list[min((size_t)(offset_ms / NVL_DAY_MS), dates->count - 1)];
}

static s64 date_start(const struct dates *dates, size_t index)
{
	return nvl_calendar_clock(&dates->reader->calendar,
				  dates->first_ms + (s64)index * NVL_DAY_MS);
}

static void add_watch(struct dates *dates, const struct watch_row *row)
{
	struct date *last = date_at(dates, row->last_ms);

	for (struct date *date = date_at(dates, row->first_ms) ?: dates->list; last && date <= last;
	     date++) {
		size_t index = date - dates->list;
		s64 to_ms = date == last ? row->last_ms + 1 : date_start(dates, index + 1);

		if (link_reader_add_watch(&date->sum, row, date_start(dates, index), to_ms))
			date->has_older_watch |= row->watched_ms < 0;
	}
}

static void add_counts(struct dates *dates, const struct nvl_day_counts *counts)
{
	struct date *date = counts->last_ms == NVL_NEVER ? NULL : date_at(dates, counts->last_ms);

	if (date)
		nvl_day_counts_add(&date->counts, counts);
}

static s64 zero_if_known(s64 count)
{
	return count < 0 ? NVL_UNKNOWN : 0;
}

static void add_stored_days(struct dates *dates, const struct link_key *link)
{
	struct link_reader *reader = dates->reader;

	for (bool more = nvl_db_run(reader->db, reader->days, "itic", link->device_id,
				    nvl_name(&nvl_port_kinds, link->kind), link->number,
				    date_start(dates, 0) - NVL_DAY_MS);
	     more; more = nvl_db_next(reader->db, reader->days)) {
		struct nvl_evidence readings = nvl_no_evidence;
		struct nvl_day_counts counts;
		s64 start_ms, end_ms;
		struct date *date;

		nvl_db_scan(reader->db, reader->days, "cciiiiiddd", &start_ms, &counts.last_ms,
			    &counts.downs, &counts.link_downs, &counts.link_recovery_failures,
			    &counts.retrains, &counts.errors, &readings.effective_ber,
			    &readings.symbol_ber, &readings.raw_ber);
		if (start_ms == NVL_NEVER)
			continue;
		add_counts(dates, &counts);
		readings.downs = zero_if_known(counts.downs);
		readings.retrains = zero_if_known(counts.retrains);
		readings.errors = zero_if_known(counts.errors);
		/* The clock may have been set by a little since, so a day's edges are no guide. */
		end_ms =
			min(nvl_calendar_day_end(&reader->calendar, start_ms + NVL_HISTORY_MS / 60),
			    reader->end_ms);
		date = date_at(dates, (start_ms + max(end_ms, start_ms)) / 2);
		if (date)
			nvl_evidence_add(&date->sum, &readings);
	}
}

static void add_link(struct dates *dates, const struct link_key *link)
{
	size_t nr_waiting;
	const struct nvl_day_growth *waiting =
		link_reader_waiting(dates->reader, link, &nr_waiting);
	struct nvl_evidence zeros = link->zeros;

	array_for_each(date, dates->list, dates->count)
		date->counts = (struct nvl_day_counts){ .last_ms = NVL_NEVER };
	if (dates->reader->days)
		add_stored_days(dates, link);
	array_for_each(row, waiting, nr_waiting)
		add_counts(dates, &row->counts);

	/* An older release stored only what grew. What grew on any day was counted on all. */
	array_for_each(date, dates->list, dates->count) {
		zeros.downs = date->counts.downs ? 0 : zeros.downs;
		zeros.retrains = date->counts.retrains ? 0 : zeros.retrains;
		zeros.errors = date->counts.errors ? 0 : zeros.errors;
	}
	array_for_each(date, dates->list, dates->count) {
		link_reader_add_counts(dates->reader, &date->sum, &date->counts);
		if (date->has_older_watch ||
		    (date->counts.last_ms != NVL_NEVER && date->sum.watched_ms < 0))
			nvl_evidence_add(&date->sum, &zeros);
	}
}

/* A day that the host's clock put on another date than ours may have left its zeros here. */
static bool is_known(const struct nvl_evidence *day)
{
	return day->watched_ms >= 0 || nvl_evidence_events(day) > 0 || day->effective_ber > 0 ||
	       day->raw_ber > 0;
}

void link_reader_list_days(struct link_reader *reader, s64 device_id, const struct link_key *links,
			   size_t nr_links, s64 since_ms, s64 now_ms, struct json_object *object)
{
	struct dates dates = { reader, since_ms / NVL_DAY_MS * NVL_DAY_MS };
	struct json_object *list = nvl_json_add_array(object, "days");

	dates.count = (now_ms - dates.first_ms) / NVL_DAY_MS + 1;
	dates.list = xzalloc(dates.count * sizeof(*dates.list));
	array_for_each(date, dates.list, dates.count)
		date->sum = nvl_no_evidence;
	array_for_each(row, reader->watches, reader->nr_watches)
		if (row->device_id == device_id)
			add_watch(&dates, row);
	array_for_each(link, links, nr_links)
		add_link(&dates, link);
	array_for_each(date, dates.list, dates.count) {
		struct json_object *item;

		if (!is_known(&date->sum))
			continue;
		item = nvl_json_append_object(list);
		nvl_json_add_s64(item, "time_ms",
				 dates.first_ms + (date - dates.list) * NVL_DAY_MS);
		nvl_evidence_to_json(&date->sum, item);
	}
	free(dates.list);
}
