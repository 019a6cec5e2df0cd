// SPDX-License-Identifier: GPL-2.0
#include "journal/database.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <sqlite3.h>
#include <string.h>

#include "base/dynamic.h"
#include "journal/journal.h"

#define SONAME "libsqlite3.so.0"
/* How long a user's query may hold up a write before that is tried again later. */
#define BUSY_WAIT_MS 500
/* Headers before 3.30 lack its name, and such a library ignores it. */
#define DBCONFIG_ENABLE_VIEW 1015
/* A clock in the file that is past this is damage. It leaves room to add several. */
#define MAX_CLOCK_MS (1LL << 56)

/* clang-format off */
#define FUNCTIONS(each)                                                                        \
	each(sqlite3_open_v2) each(sqlite3_close) each(sqlite3_busy_timeout) each(sqlite3_exec) \
	each(sqlite3_prepare_v2) each(sqlite3_next_stmt) each(sqlite3_finalize)                \
	each(sqlite3_reset) each(sqlite3_step) each(sqlite3_bind_null) each(sqlite3_bind_int64) \
	each(sqlite3_bind_text) each(sqlite3_column_type) each(sqlite3_column_int64)           \
	each(sqlite3_column_text) each(sqlite3_errmsg) each(sqlite3_system_errno)            \
	each(sqlite3_bind_double) each(sqlite3_column_double) each(sqlite3_db_config)
/* clang-format on */

static struct {
	FUNCTIONS(NVL_DYNAMIC_POINTER)
} lib;

void nvl_db_fail(struct nvl_db *db, int code, const char *reason)
{
	if (!db->error)
		db->error = nvl_fail(&db->why, code, "%s", reason);
}

static void check(struct nvl_db *db, int result)
{
	const char *message;

	if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE)
		return;
	message = lib.sqlite3_errmsg(db->handle);
	switch (result) {
	case SQLITE_CORRUPT:
	case SQLITE_NOTADB:
	case SQLITE_ERROR: /* a table or column is missing */
	case SQLITE_CONSTRAINT:
	case SQLITE_MISMATCH:
		nvl_db_fail(db, EBADMSG, message);
		break;
	case SQLITE_IOERR:
	case SQLITE_CANTOPEN:
		result = lib.sqlite3_system_errno(db->handle);
		nvl_db_fail(db, EIO, result ? strerror(result) : message);
		break;
	default:
		nvl_db_fail(db, EIO, message);
	}
}

void nvl_db_open(struct nvl_db *db, const char *path)
{
	static const char *const names[] = { FUNCTIONS(NVL_DYNAMIC_NAME) NULL };
	static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
	/* One thread uses a connection, so it needs no lock of its own. */
	const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;

	*db = (struct nvl_db){ .path = path };
	pthread_mutex_lock(&loading);
	db->error = nvl_dynamic_load(SONAME, names, &lib, &db->why);
	pthread_mutex_unlock(&loading);
	if (db->error)
		return;
	check(db, lib.sqlite3_open_v2(path, &db->handle, flags, NULL));
	if (!db->error)
		lib.sqlite3_busy_timeout(db->handle, BUSY_WAIT_MS);
	nvl_db_exec(db, "PRAGMA trusted_schema = OFF; PRAGMA temp_store = MEMORY;"
			"PRAGMA cache_size = -128");
}

void nvl_db_refuse_views(struct nvl_db *db)
{
	if (!db->error)
		lib.sqlite3_db_config(db->handle, DBCONFIG_ENABLE_VIEW, 0, NULL);
}

int nvl_db_close(struct nvl_db *db, struct nvl_error *err)
{
	struct sqlite3_stmt *statement;

	if (db->handle) {
		while ((statement = lib.sqlite3_next_stmt(db->handle, NULL)))
			lib.sqlite3_finalize(statement);
		lib.sqlite3_close(db->handle);
	}
	if (db->error)
		nvl_error_set(err, "%s: %s", db->path, db->why.text);
	return db->error;
}

void nvl_db_unload(void)
{
	void *library = lib.sqlite3_open_v2 ? dlopen(SONAME, RTLD_NOW | RTLD_NOLOAD) : NULL;

	if (!library)
		return;
	lib.sqlite3_open_v2 = NULL;
	/* Once for the handle above, and once for nvl_dynamic_load()'s. */
	dlclose(library);
	dlclose(library);
	malloc_trim(0);
}

void nvl_db_exec(struct nvl_db *db, const char *sql)
{
	if (db->error)
		return;
	/* A query that was not read to its end would keep a transaction from ending. */
	for (struct sqlite3_stmt *open = NULL; (open = lib.sqlite3_next_stmt(db->handle, open));)
		lib.sqlite3_reset(open);
	check(db, lib.sqlite3_exec(db->handle, sql, NULL, NULL, NULL));
}

struct sqlite3_stmt *nvl_db_prepare(struct nvl_db *db, const char *sql)
{
	struct sqlite3_stmt *statement = NULL;

	if (!db->error)
		check(db, lib.sqlite3_prepare_v2(db->handle, sql, -1, &statement, NULL));
	return statement;
}

bool nvl_db_next(struct nvl_db *db, struct sqlite3_stmt *statement)
{
	int result;

	if (db->error)
		return false;
	result = lib.sqlite3_step(statement);
	check(db, result);
	return result == SQLITE_ROW;
}

static int bind_text(struct sqlite3_stmt *statement, int index, const char *text)
{
	/* The library's SQLITE_TRANSIENT is a cast of -1. */
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	return lib.sqlite3_bind_text(statement, index, *text ? text : NULL, -1, SQLITE_TRANSIENT);
}

static int bind_number(struct nvl_db *db, struct sqlite3_stmt *statement, int index, char type,
		       s64 value)
{
	if (value == (type == 'c' ? NVL_NEVER : NVL_UNKNOWN))
		return lib.sqlite3_bind_null(statement, index);
	return lib.sqlite3_bind_int64(statement, index,
				      type == 'c' ? value + db->clock_offset_ms : value);
}

bool nvl_db_run(struct nvl_db *db, struct sqlite3_stmt *statement, const char *types, ...)
{
	va_list args;

	if (db->error)
		return false;
	lib.sqlite3_reset(statement);
	va_start(args, types);
	for (int i = 0; types[i]; i++) {
		if (types[i] == 't')
			check(db, bind_text(statement, i + 1, va_arg(args, const char *)));
		else if (types[i] == 'd') /* SQLite stores NaN as NULL */
			check(db, lib.sqlite3_bind_double(statement, i + 1, va_arg(args, double)));
		else
			check(db, bind_number(db, statement, i + 1, types[i], va_arg(args, s64)));
	}
	va_end(args);
	return nvl_db_next(db, statement);
}

const char *nvl_db_raw_text(struct sqlite3_stmt *statement, int column)
{
	return (const char *)lib.sqlite3_column_text(statement, column) ?: "";
}

static s64 scan_number(struct nvl_db *db, struct sqlite3_stmt *statement, int column, char type)
{
	s64 value;

	if (lib.sqlite3_column_type(statement, column) == SQLITE_NULL)
		return type == 'c' ? NVL_NEVER : NVL_UNKNOWN;
	value = lib.sqlite3_column_int64(statement, column);
	if (type != 'c')
		return value;
	if (value > -MAX_CLOCK_MS && value < MAX_CLOCK_MS)
		return value - db->clock_offset_ms;
	nvl_db_fail(db, EBADMSG, "a time is out of range");
	return 0;
}

static double scan_double(struct sqlite3_stmt *statement, int column)
{
	if (lib.sqlite3_column_type(statement, column) == SQLITE_NULL)
		return NAN;
	return lib.sqlite3_column_double(statement, column);
}

void nvl_db_scan(struct nvl_db *db, struct sqlite3_stmt *statement, const char *types, ...)
{
	va_list args;

	va_start(args, types);
	for (int i = 0; types[i]; i++) {
		if (types[i] == 't')
			nvl_text_copy(va_arg(args, char *), NVL_TEXT_SIZE,
				      nvl_db_raw_text(statement, i));
		else if (types[i] == 'd')
			*va_arg(args, double *) = scan_double(statement, i);
		else
			*va_arg(args, s64 *) = scan_number(db, statement, i, types[i]);
	}
	va_end(args);
}

s64 nvl_db_integer(struct nvl_db *db, const char *sql)
{
	struct sqlite3_stmt *statement = nvl_db_prepare(db, sql);
	s64 value = NVL_UNKNOWN;

	if (nvl_db_next(db, statement))
		nvl_db_scan(db, statement, "i", &value);
	return value;
}

bool nvl_db_has_table(struct nvl_db *db, const char *name)
{
	return nvl_db_run(db, nvl_db_prepare(db, "SELECT 1 FROM sqlite_master WHERE name = ?"), "t",
			  name);
}
