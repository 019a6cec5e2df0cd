/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the links' past from one open journal, for the queries. Private to the folder. */
#ifndef NVL_LINK_HISTORY_READER_H
#define NVL_LINK_HISTORY_READER_H

#include "journal/days.h"
#include "journal/journal.h"
#include "journal/query.h"
#include "link_history/evidence.h"

/* Every clock_ms here is on the file's own clock. */
struct watch_row {
	s64 device_id;
	s64 first_ms;
	s64 last_ms;
	s64 watched_ms; /* unknown if an older release watched, which kept no days */
	s64 loaded_ms;
};

struct link_key {
	s64 device_id;
	enum nvl_port_kind kind;
	s64 number;
	bool down; /* when it was last sampled */
	struct nvl_evidence zeros; /* 0 for each count that its last sample gave */
};

struct link_reader {
	struct nvl_db *db;
	struct nvl_calendar calendar;
	s64 end_ms; /* now, or the last write */
	s64 from_ms; /* where the span that was asked for begins */
	s64 last_day_ms;
	bool exact; /* leave out the part of a day before from_ms */
	struct watch_row *watches;
	size_t nr_watches;
	struct nvl_day_growths waiting; /* growth that is not in "link_day", by link */
	/* NULL in a file that has no days. */
	struct sqlite3_stmt *counts, *readings, *days, *next_link;
	struct sqlite3_stmt *sampled_links;
};

/* @since_ms and @now_ms are dates on the clock of whoever asks. Returns false if it is wrongly dated. */
bool link_reader_open(struct link_reader *reader, struct nvl_journal_reader *journal, s64 since_ms,
		      s64 now_ms, bool exact);
void link_reader_close(struct link_reader *reader);

/* The links of a row of "device", in order. The caller frees them. */
struct link_key *link_reader_links(struct link_reader *reader, s64 device_id, size_t *count);

/* A span of time for which several links of one device are summed. */
struct link_span {
	s64 from_ms;
	s64 to_ms;
	struct nvl_evidence watch;
	bool has_older_watch;
};

struct link_span link_reader_span(const struct link_reader *reader, s64 device_id, s64 from_ms,
				  s64 to_ms);
/*
 * The days whose last growth lies in @span, with the BER of its last month. @lowest, unless it is
 * NULL, gets the lowest of those days' BER.
 */
struct nvl_evidence link_reader_sum(struct link_reader *reader, const struct link_key *link,
				    const struct link_span *span, struct nvl_evidence *lowest);

/* What by_day.c shares with the above. */
bool link_reader_add_watch(struct nvl_evidence *sum, const struct watch_row *row, s64 from_ms,
			   s64 to_ms);
void link_reader_add_counts(const struct link_reader *reader, struct nvl_evidence *sum,
			    const struct nvl_day_counts *counts);
const struct nvl_day_growth *link_reader_waiting(const struct link_reader *reader,
						 const struct link_key *link, size_t *count);

/* by_day.c: add a list "days" to @object, with the sums of @links for each date from @since_ms. */
void link_reader_list_days(struct link_reader *reader, s64 device_id, const struct link_key *links,
			   size_t nr_links, s64 since_ms, s64 now_ms, struct json_object *object);

#endif
