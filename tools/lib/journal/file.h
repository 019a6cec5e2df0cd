/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A journal's SQLite file, whose tables Documentation/journal.md describes. Each call opens and
 * closes it. They fail with -EBADMSG if it is damaged or not ours, and with -EPROTONOSUPPORT if a
 * later release wrote it.
 */
#ifndef NVL_JOURNAL_FILE_H
#define NVL_JOURNAL_FILE_H

#include "journal/database.h"
#include "journal/journal.h"
#include "journal/tables.h"

#define NVL_JOURNAL_VERSION 1
/* Leaves room before a new file's clock for what is imported. */
#define NVL_JOURNAL_FIRST_OFFSET_MS (24 * NVL_HISTORY_MS)

struct nvl_journal_file {
	char *path;
	const char *host_name;
	bool simulated;
	struct nvl_journal_table *tables;
	/* Loading sets these. For a new journal the caller sets the first two. */
	s64 id; /* tells this journal from any other that is put at its path */
	s64 clock_offset_ms; /* the file's clock when the monotonic clock was 0 */
	s64 written_ms; /* the file's clock at the last write, by which an older copy is known */
};

/* schema.c: open the file and begin a transaction. Returns false if it holds no journal. */
bool nvl_journal_file_begin(const struct nvl_journal_file *file, struct nvl_db *db, bool writing);
void nvl_journal_file_create(struct nvl_db *db);
/* Add the tables that it lacks, before each write. */
void nvl_journal_file_extend(struct nvl_db *db);
/* Read all of the file, to find damage in the parts that loading leaves out. */
int nvl_journal_file_verify(const struct nvl_journal_file *file, struct nvl_error *err);

/* compact.c: sum and drop what is old. @now_ms is on the file's own clock. */
void nvl_journal_file_compact(struct nvl_db *db, s64 now_ms);

/* load.c: what snapshots need, into the empty @journal. -ENOENT if there is none. */
int nvl_journal_load(struct nvl_journal_file *file, const char *boot_id,
		     struct nvl_journal *journal, struct nvl_error *err);

/*
 * save.c: write @changes, in one transaction. Of its links, those with a version before @since are
 * in the file already. Unless @since is 0, the file must exist, or this gives -ENOENT.
 */
int nvl_journal_save(struct nvl_journal_file *file, const struct nvl_journal *changes, u64 since,
		     struct nvl_error *err);
/* The same rows, into an open database. */
void nvl_journal_write(struct nvl_db *db, const struct nvl_journal_file *file,
		       const struct nvl_journal *changes, u64 since);

#endif
