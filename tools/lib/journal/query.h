/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A question to one host's journal, answered in JSON. nvld serves each as GET /v1/NAME, and a
 * reader puts the same question to a collected file, so both give the same reply.
 *
 * Every reply has "schema", "node", "simulated", "live" (a daemon gave it) and "time_ms". It has
 * "journal_id" if it is from a file, and "incomplete", a sentence, if the journal is known to lack something.
 */
#ifndef NVL_JOURNAL_QUERY_H
#define NVL_JOURNAL_QUERY_H

#include "base/args.h"
#include "format/json.h"
#include "journal/database.h"

struct nvl_history;
struct nvl_journal_file;

/* An open journal, within one read transaction. Its clock_offset_ms is 0. */
struct nvl_journal_reader {
	struct nvl_db db;
	s64 id; /* tells this journal from any other; 0 for one in memory */
	char host_name[NVL_TEXT_SIZE];
	bool simulated;
	bool live; /* its daemon is running, and has saved all changes */
	/* One moment on the file's clock and on its host's wall clock: now, or the last write. */
	s64 clock_ms;
	s64 time_ms;
};

/**
 * struct nvl_journal_query - one kind of question
 * @name: the route is /v1/NAME
 * @run: add members to @reply. @params come from outside: give -EINVAL for a wrong one. A failure
 *	of the database is left in it, and reported by the caller. A reply may take up to 8 MiB
 * @reads_watches: it needs the time watched and the BER, which a healthy host saves rarely
 */
struct nvl_journal_query {
	const char *name;
	int (*run)(struct nvl_journal_reader *reader, const struct nvl_args *params,
		   struct json_object *reply, struct nvl_error *err);
	bool reads_watches;
};

#define NVL_JOURNAL_QUERY(query)                                   \
	static const struct nvl_journal_query *const query##_entry \
		__attribute__((used, section("nvl_journal_queries"))) = &(query)

extern const struct nvl_journal_query *const __start_nvl_journal_queries[] __attribute__((weak));
extern const struct nvl_journal_query *const __stop_nvl_journal_queries[] __attribute__((weak));

const struct nvl_journal_query *nvl_journal_query_find(const char *name); /* or NULL */

/* A question, and then its answer, which the caller frees with json_object_put(). */
struct nvl_journal_request {
	const struct nvl_journal_query *query;
	const struct nvl_args *params;
	struct json_object *reply; /* NULL after a failure */
};

/* Ask a collected file. */
int nvl_journal_query_path(const char *path, struct nvl_journal_request *request,
			   struct nvl_error *err);

/* A question to a collected file, and what nvl_journal_query_path() made of it. */
struct nvl_journal_task {
	char *path;
	struct nvl_journal_request request;
	int error;
	struct nvl_error why;
};

/* Ask several files at once, on as many cores as there are. */
void nvl_journal_query_paths(struct nvl_journal_task *tasks, size_t count);

/* Ask the file that this daemon is writing. For the writer. */
int nvl_journal_query_file(const struct nvl_journal_file *file, struct nvl_journal_request *request,
			   struct nvl_error *err);
/* Ask what a daemon holds in memory. @why, the reason for that, goes into "incomplete". */
int nvl_journal_query_memory(struct nvl_history *history, const struct nvl_node *host,
			     const char *why, struct nvl_journal_request *request,
			     struct nvl_error *err);

#endif
