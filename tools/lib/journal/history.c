// SPDX-License-Identifier: GPL-2.0
#include "journal/history.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "journal/acks.h"
#include "journal/local.h"
#include "model/node.h"
#include "model/tracked.h"

#define BOOT_ID_PATH "/proc/sys/kernel/random/boot_id"
/* Sysfs gives this folder a new inode number each time that the module is loaded. */
#define DRIVER_PATH "/sys/module/nvidia"

struct nvl_history *nvl_history_new(void)
{
	struct nvl_history *history = xzalloc(sizeof(*history));

	atomic_init(&history->refs, 1);
	pthread_mutex_init(&history->lock, NULL);
	pthread_mutex_init(&history->database_lock, NULL);
	return history;
}

struct nvl_history *nvl_history_new_local(const char *host_name, struct nvl_klog *log)
{
	struct nvl_history *history = nvl_history_new();
	FILE *file = fopen(BOOT_ID_PATH, "re");
	char line[NVL_TEXT_SIZE];

	if (file && fgets(line, sizeof(line), file))
		nvl_text_set(history->boot_id, nvl_text_trim(line));
	if (file)
		fclose(file);
	nvl_text_set(history->host_name, host_name ?: "");
	history->follows_host = true;
	history->log = log;
	return history;
}

void nvl_history_watch_services(struct nvl_history *history, struct nvl_service_watch *services)
{
	history->services = services;
}

static void release_journal(void *journal)
{
	nvl_journal_free(journal);
}

void nvl_history_free(struct nvl_history *history)
{
	if (!history || --history->refs)
		return;
	nvl_map_clear(&history->journals, release_journal);
	nvl_journal_clear(&history->local);
	nvl_journal_free(history->restored);
	nvl_history_drop_first(history);
	nvl_klog_close(history->log);
	nvl_service_watch_close(history->services);
	for (struct nvl_journal_table *table; (table = history->tables);) {
		history->tables = table->next;
		table->ops->release(table);
	}
	pthread_mutex_destroy(&history->database_lock);
	pthread_mutex_destroy(&history->lock);
	free(history);
}

static bool is_daemon(const struct nvl_history *history)
{
	return history->follows_host && !history->host_name[0];
}

/* This machine's node, unless its daemon or a recording speaks for it. */
static struct nvl_node *local_node(const struct nvl_history *history,
				   const struct nvl_snapshot *snap)
{
	struct nvl_node *node;

	if (!history->follows_host || snap->replayed || !snap->nr_nodes)
		return NULL;
	node = is_daemon(history) ? snap->nodes : nvl_node_find(snap, history->host_name);
	if (!node || node->instance[0] || node->saved || (node->simulated && !is_daemon(history)))
		return NULL;
	return node;
}

/* Whether the node's Xids come straight from a driver, and not from another's journal. */
static bool reports_xids(const struct nvl_snapshot *snap, const struct nvl_node *node)
{
	return !snap->replayed &&
	       !nvl_node_find_device(dev, node, nvl_device_tracked_elsewhere(dev)) &&
	       nvl_node_find_device(dev, node, nvl_device_source(dev)->xids);
}

static bool is_recent_message(const struct nvl_node *node, const struct nvl_event *event)
{
	return nvl_event_is_message(event) &&
	       (u64)nvl_age_ms(node, event->age_ms) <= NVL_HISTORY_MS;
}

static s64 resume_log(struct nvl_history *history, const struct nvl_journal *saved)
{
	return nvl_klog_resume(history->log, &saved->log_cursor,
			       !strcmp(saved->boot_id, history->boot_id));
}

void nvl_history_read_kernel(struct nvl_history *history, struct nvl_snapshot *snap)
{
	struct nvl_node *node = local_node(history, snap);
	struct nvl_journal *restored;
	struct stat driver;

	if (!node)
		return;
	nvl_text_set(node->boot_id, history->boot_id);
	history->driver_id = node->simulated || stat(DRIVER_PATH, &driver) ? 0 : driver.st_ino;

	pthread_mutex_lock(&history->lock);
	restored = history->restored;
	pthread_mutex_unlock(&history->lock);
	history->log_position = restored ? resume_log(history, restored) : NVL_UNKNOWN;
	nvl_history_read_logs(history, node);
}

bool nvl_history_restoring(struct nvl_history *history)
{
	bool restoring;

	pthread_mutex_lock(&history->lock);
	restoring = history->restored;
	pthread_mutex_unlock(&history->lock);
	return restoring;
}

static void enter_source_messages(struct nvl_journal *journal, const struct nvl_node *node)
{
	nvl_for_each_event(event, node) {
		struct nvl_entry *entry;

		if (!is_recent_message(node, event) || nvl_journal_find_reported(journal, event))
			continue;
		/* The simulator logs a lasting fault afresh every few minutes. */
		if (node->simulated)
			nvl_journal_supersede(journal, event);
		entry = nvl_entry_from_event(event,
					     journal->clock_ms - nvl_age_ms(node, event->age_ms));
		entry->reporters = NVL_REPORTER_SOURCE;
		nvl_journal_add_message(journal, entry);
	}
}

/* A daemon remembers a missing GPU, to recognise it or its successor. */
static void forget_missing_devices(struct nvl_journal *journal, bool remembers)
{
	for (size_t i = journal->nr_devices; i--;)
		if (journal->devices[i].listed_ms != journal->clock_ms &&
		    (!remembers || journal->nr_devices > NVL_MAX_DEVICES))
			nvl_journal_remove_device(journal, &journal->devices[i]);
}

static void take_in(struct nvl_history *history, struct nvl_journal *journal,
		    const struct nvl_snapshot *snap, const struct nvl_node *node)
{
	bool local = journal == &history->local;

	nvl_journal_advance(journal, snap->clock_ms, snap->time_ms);
	journal->interval_ms = node->interval_ms;
	if (reports_xids(snap, node))
		enter_source_messages(journal, node);
	nvl_journal_detect_resets(journal, node, local ? history->driver_id : 0);
	nvl_for_each_device(dev, node)
		if (!nvl_device_tracked_elsewhere(dev))
			nvl_journal_track(journal, dev);
	forget_missing_devices(journal, local);
	nvl_journal_commit(journal, node);
}

static void take_in_local(struct nvl_history *history, const struct nvl_snapshot *snap,
			  const struct nvl_node *node)
{
	struct nvl_journal *journal = &history->local;
	bool restoring = history->restored && history->log_position != NVL_UNKNOWN;

	if (restoring)
		nvl_history_merge(history);
	else if (is_daemon(history) && !history->merged)
		nvl_history_keep_first(history, snap, node);
	if (history->acks)
		nvl_history_mark_repairs(history, node);
	take_in(history, journal, snap, node);
	if (nvl_klog_is_open(history->log))
		journal->log_cursor = nvl_klog_cursor(history->log);

	if (history->writer && (restoring || journal->urgent_version != history->woken_version)) {
		history->woken_version = journal->urgent_version;
		nvl_worker_wake(history->writer);
	}
}

void nvl_history_update(struct nvl_history *history, const struct nvl_snapshot *snap)
{
	const struct nvl_node *local = local_node(history, snap);
	struct nvl_map kept = {};

	pthread_mutex_lock(&history->lock);
	if (snap->clock_ms < history->clock_ms)
		nvl_map_clear(&history->journals, release_journal);
	history->clock_ms = snap->clock_ms;

	nvl_for_each_node(node, snap) {
		if (node == local)
			take_in_local(history, snap, node);
		else if (nvl_node_needs_tracking(node))
			take_in(history,
				nvl_carry_over(&history->journals, &kept, node->name,
					       sizeof(struct nvl_journal)),
				snap, node);
	}
	nvl_map_clear(&history->journals, release_journal);
	history->journals = kept;
	pthread_mutex_unlock(&history->lock);
}

/* The journal's own entries take their place. */
static void drop_entered_messages(const struct nvl_journal *journal, struct nvl_node *node)
{
	size_t kept = 0;

	nvl_for_each_event(event, node)
		if (!is_recent_message(node, event) && !nvl_journal_find_reported(journal, event))
			node->events[kept++] = *event;
	node->nr_events = kept;
}

void nvl_history_annotate(struct nvl_history *history, struct nvl_snapshot *snap, s64 window_ms)
{
	const struct nvl_node *local = local_node(history, snap);

	pthread_mutex_lock(&history->lock);
	nvl_for_each_node(node, snap) {
		const struct nvl_journal *journal =
			node == local ? &history->local :
					nvl_map_get(&history->journals, node->name);

		if (!journal)
			continue;
		nvl_node_edit(node);
		if (reports_xids(snap, node))
			drop_entered_messages(journal, node);
		nvl_journal_annotate(journal, node, min(window_ms, NVL_HISTORY_MS));
		if (node == local && history->acks)
			nvl_history_apply_repairs(history, node, min(window_ms, NVL_HISTORY_MS));

		/* Only for a GPU of a daemon's own host is it known that no message means none. */
		nvl_for_each_device(dev, node)
			if (node == local && is_daemon(history) &&
			    dev->type == NVL_DEVICE_TYPE_GPU && nvl_device_source(dev)->xids)
				dev->xids = max(dev->xids, 0LL);
	}
	pthread_mutex_unlock(&history->lock);
}
