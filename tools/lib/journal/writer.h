/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The thread that keeps a daemon's journal on disk. Sampling never waits for it: the journal in
 * memory is complete, so a write that fails is tried again and a lost file is written anew.
 */
#ifndef NVL_JOURNAL_WRITER_H
#define NVL_JOURNAL_WRITER_H

#include "journal/history.h"
#include "journal/query.h"
#include "record/archive.h"

struct nvl_journal_writer;

/*
 * Read the journal of @host in @dir into @history, where it counts from the next sample, and keep
 * it up to date. @archive holds the folder's lock. Waits a few seconds at most for the reading.
 */
struct nvl_journal_writer *nvl_journal_writer_start(struct nvl_history *history,
						    struct nvl_archive *archive, const char *dir,
						    const struct nvl_node *host);
/* Whether snapshots still lack the events of earlier runs. */
bool nvl_journal_writer_unread(struct nvl_journal_writer *writer);
/* Wait, a few seconds at most, until every change so far is on the disk. */
int nvl_journal_writer_sync(struct nvl_journal_writer *writer, struct nvl_error *err);
/* Save the changes, and ask the file. -ETIMEDOUT if the disk hangs. */
int nvl_journal_writer_query(struct nvl_journal_writer *writer, struct nvl_journal_request *request,
			     struct nvl_error *err);
/* Set history.journal_losses of @snap's first node, and add a problem if there is one. No I/O. */
void nvl_journal_writer_report(struct nvl_journal_writer *writer, struct nvl_snapshot *snap);
/* Save and free. False if the disk does not answer: the archive must then be left open. */
bool nvl_journal_writer_stop(struct nvl_journal_writer *writer);

#endif
