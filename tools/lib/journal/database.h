/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A thin layer over SQLite, which is loaded on first use. After a failure every later call does
 * nothing, so a caller checks once, at the end. SQL's NULL is the model's "unknown".
 */
#ifndef NVL_JOURNAL_DATABASE_H
#define NVL_JOURNAL_DATABASE_H

#include "base/error.h"

struct sqlite3;
struct sqlite3_stmt;

struct nvl_db {
	struct sqlite3 *handle;
	const char *path;
	s64 clock_offset_ms; /* added to a clock_ms on its way into the file */
	int error; /* the first: -EBADMSG if the file is damaged, else another negative errno */
	struct nvl_error why;
};

/* The file must exist. Close it whatever the result; that rolls back an open transaction. */
void nvl_db_open(struct nvl_db *db, const char *path);
int nvl_db_close(struct nvl_db *db, struct nvl_error *err);
void nvl_db_fail(struct nvl_db *db, int code, const char *reason);
/* For a file from elsewhere, in which a view in the place of a table could give rows without end. */
void nvl_db_refuse_views(struct nvl_db *db);
/* Give back the library's megabyte until it is next needed. No file may be open. */
void nvl_db_unload(void);

/* Any number of statements that take no values. */
void nvl_db_exec(struct nvl_db *db, const char *sql);
/* Statements are freed when the file is closed. */
struct sqlite3_stmt *nvl_db_prepare(struct nvl_db *db, const char *sql);
/*
 * Run @statement from its start, with a value for each letter of @types: i for an s64, c for a
 * clock_ms, d for a double and t for text. These two return whether there is a row to read.
 */
bool nvl_db_run(struct nvl_db *db, struct sqlite3_stmt *statement, const char *types, ...);
bool nvl_db_next(struct nvl_db *db, struct sqlite3_stmt *statement);
/* Read the row's columns, likewise, through pointers. Text is a char[NVL_TEXT_SIZE]. */
void nvl_db_scan(struct nvl_db *db, struct sqlite3_stmt *statement, const char *types, ...);
/* A column as it is, or "". Valid until the next row. */
const char *nvl_db_raw_text(struct sqlite3_stmt *statement, int column);
/* The first column of the first row, or NVL_UNKNOWN. */
s64 nvl_db_integer(struct nvl_db *db, const char *sql);
bool nvl_db_has_table(struct nvl_db *db, const char *name);

#endif
