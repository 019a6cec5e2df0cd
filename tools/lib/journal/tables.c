// SPDX-License-Identifier: GPL-2.0
#include "journal/tables.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "journal/local.h"

#define LOCK_WAIT_MS 3000
#define LOCK_RETRY_US 2000

void nvl_history_add_table(struct nvl_history *history, struct nvl_journal_table *table,
			   const struct nvl_journal_table_ops *ops)
{
	*table = (struct nvl_journal_table){ ops, history, history->tables };
	history->tables = table;
}

void nvl_journal_table_changed(struct nvl_journal_table *table, bool urgent)
{
	struct nvl_history *history = table->history;

	pthread_mutex_lock(&history->lock);
	nvl_journal_change(&history->local, urgent);
	if (urgent && history->writer)
		nvl_worker_wake(history->writer);
	pthread_mutex_unlock(&history->lock);
}

int nvl_history_lock_database(struct nvl_history *history, struct nvl_error *err)
{
	s64 deadline_ms = nvl_monotonic_ms() + LOCK_WAIT_MS;

	/* pthread_mutex_timedlock() goes by the wall clock, which may be set meanwhile. */
	while (pthread_mutex_trylock(&history->database_lock)) {
		if (nvl_monotonic_ms() > deadline_ms)
			return nvl_fail(err, ETIMEDOUT, "the disk of its journal does not answer");
		usleep(LOCK_RETRY_US);
	}
	return 0;
}

void nvl_history_refresh_tables(struct nvl_history *history)
{
	nvl_for_each_table(table, history->tables)
		if (table->ops->refresh)
			table->ops->refresh(table);
}
