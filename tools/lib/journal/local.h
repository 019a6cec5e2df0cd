/* SPDX-License-Identifier: GPL-2.0 */
/* What history.c shares with the thread that writes a daemon's journal. Private to the folder. */
#ifndef NVL_JOURNAL_LOCAL_H
#define NVL_JOURNAL_LOCAL_H

#include "base/worker.h"
#include "journal/history.h"
#include "journal/journal.h"
#include "journal/tables.h"

/* A sample in which some devices reported for the first time in this run. */
struct nvl_first_sample {
	struct nvl_snapshot
		*snap; /* of one host; its other devices are marked as tracked elsewhere */
	u64 driver_id;
};

struct nvl_history {
	atomic_uint refs; /* nvl_history_free() drops one */
	bool follows_host;
	char host_name[NVL_TEXT_SIZE]; /* empty for a daemon */
	char boot_id[NVL_TEXT_SIZE];
	/* These four belong to the thread that takes samples in. */
	struct nvl_klog *log;
	struct nvl_service_watch *services; /* or NULL */
	u64 driver_id;
	s64 log_position; /* up to which restored holds the log; unknown if it has yet to be seen */

	struct nvl_journal_table *tables; /* constant once the writer has started */
	struct nvl_ack_store *acks; /* one of them, in a daemon; else NULL */
	pthread_mutex_t database_lock; /* held while SQLite is in use; taken before the next */

	pthread_mutex_t lock; /* covers the rest; never held during I/O */
	s64 clock_ms;
	struct nvl_map journals; /* of other hosts, by name */
	struct nvl_journal local;
	/* What the writer has read from disk. It takes the place of local at the next sample. */
	struct nvl_journal *restored;
	bool merged;
	struct nvl_first_sample *first_samples; /* kept until then */
	size_t nr_first_samples;
	struct nvl_worker *writer; /* woken by urgent changes; or NULL */
	u64 woken_version;
};

/* tables.c: take database_lock, or give -ETIMEDOUT if the disk keeps its holder waiting. */
int nvl_history_lock_database(struct nvl_history *history, struct nvl_error *err);

/* logs.c: enter what is new in the logs of @node, which is this host, and say which were read. */
void nvl_history_read_logs(struct nvl_history *history, struct nvl_node *node);
/* Whether an earlier run has read a service's log as far as @event. */
bool nvl_journal_has_service_line(const struct nvl_journal *journal, const struct nvl_event *event);

/* merge.c: keep what the merge will need of @node. Call it before the local journal takes it in. */
void nvl_history_keep_first(struct nvl_history *history, const struct nvl_snapshot *snap,
			    const struct nvl_node *node);
void nvl_history_drop_first(struct nvl_history *history);
/* Put what the local journal has gathered since the start after the restored one. */
void nvl_history_merge(struct nvl_history *history);

#endif
