/* SPDX-License-Identifier: GPL-2.0 */
/*
 * State that a daemon keeps in memory, and in tables of its own in the journal's file. The owner
 * embeds a struct nvl_journal_table, and guards its state with a lock of its own.
 */
#ifndef NVL_JOURNAL_TABLES_H
#define NVL_JOURNAL_TABLES_H

#include "journal/database.h"

struct nvl_history;
struct nvl_journal_table;

/**
 * struct nvl_journal_table_ops - called by one thread at a time, and never by the sampler's
 * @load: read what earlier runs saved. An older file may lack the table: see nvl_db_has_table().
 *	It is not called if there is no file, and is called again if @db fails. With a slow disk,
 *	the state in memory may have changed before it is called
 * @save: create the table if it does not exist, and write what has changed since the last @saved;
 *	or everything if @whole, since the database is new. It is called in every write
 * @saved: what the last @save wrote is on the disk; may be NULL
 * @refresh: a query is about to run, so bring the state up to date. Unlike the others, it may be
 *	called by several threads at once. May be NULL
 * @release: free the owner, when the history is freed
 */
struct nvl_journal_table_ops {
	void (*load)(struct nvl_journal_table *table, struct nvl_db *db);
	void (*save)(struct nvl_journal_table *table, struct nvl_db *db, bool whole);
	void (*saved)(struct nvl_journal_table *table);
	void (*refresh)(struct nvl_journal_table *table);
	void (*release)(struct nvl_journal_table *table);
};

struct nvl_journal_table {
	const struct nvl_journal_table_ops *ops;
	struct nvl_history *history;
	struct nvl_journal_table *next;
};

#define nvl_for_each_table(table, first) \
	for (struct nvl_journal_table *table = (first); table; table = table->next)

/* Before the writer starts. */
void nvl_history_add_table(struct nvl_history *history, struct nvl_journal_table *table,
			   const struct nvl_journal_table_ops *ops);
/* Have it saved: at once if @urgent, or else within ten seconds. */
void nvl_journal_table_changed(struct nvl_journal_table *table, bool urgent);
void nvl_history_refresh_tables(struct nvl_history *history);

#endif
