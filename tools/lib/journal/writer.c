// SPDX-License-Identifier: GPL-2.0
#include "journal/writer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "journal/file.h"
#include "journal/local.h"
#include "record/folder.h"
#include "record/recorder.h"

#define LOAD_WAIT_MS 3000
#define STOP_WAIT_MS 2000
#define SYNC_WAIT_MS 3000
#define POLL_MS 2000 /* for a deleted file, and after a failure */
/* News is saved at once, but over a long run no more often than other changes are. */
#define SAVE_INTERVAL_MS (10 * MSEC_PER_SEC)
#define BURST_SAVES 60
/* Saves the time and the traffic counters, which bound what happened if the daemon is killed. */
#define CHECKPOINT_MS (900 * MSEC_PER_SEC)
/* How long a loss is a problem when the last hour, which is in memory, was not part of it. */
#define NOTICE_MS (10 * MSEC_PER_SEC)
/* The source of the problem while the file is unread. Unlike "journal", it does more than warn. */
#define UNREAD_SOURCE "journal-read"
#define UNREAD_TEXT "earlier events have not been read yet"

/* The last sample that an earlier run recorded. Zeroed if there is none. */
struct last_sample {
	s64 time_ms;
	s64 last_seq;
	bool has_journal; /* as against release 0.1 */
	bool unread; /* it lists events, and its run had not read the file */
};

struct nvl_journal_writer {
	struct nvl_worker worker;
	struct nvl_history *history;
	struct nvl_archive *archive;
	char *dir;
	char host_name[NVL_TEXT_SIZE];
	char instance[NVL_TEXT_SIZE];

	/* The thread changes these, with the history's database_lock held. */
	struct nvl_journal_file file;
	struct last_sample recorded;
	bool loaded;
	bool verified;
	bool beside_later; /* a later release's file has the usual name */
	u64 since; /* the first version that is not in the file; 0 to write everything */
	struct stat written; /* the file after our last write */
	s64 saved_ms;
	s64 checkpoint_ms;
	s64 next_urgent_ms;
	s64 retry_ms;
	s64 next_aside_ms;

	/* Under the worker's lock. */
	bool tried; /* to load */
	bool handed_over; /* the history has what was loaded */
	u64 syncs_asked, syncs_done;
	s64 losses;
	struct nvl_error failure; /* empty while writing works */
	struct nvl_error notice;
	s64 notice_until_ms;
};

static struct nvl_journal_writer *to_writer(struct nvl_worker *worker)
{
	return container_of(worker, struct nvl_journal_writer, worker);
}

static void note_loss(struct nvl_journal_writer *writer, const struct nvl_error *what)
{
	s64 until_ms = nvl_monotonic_ms() + (writer->loaded ? NOTICE_MS : NVL_HISTORY_MS);

	nvl_log("journal: %s", what->text);
	pthread_mutex_lock(&writer->worker.lock);
	writer->losses++;
	writer->notice = *what;
	writer->notice_until_ms = max(writer->notice_until_ms, until_ms);
	pthread_mutex_unlock(&writer->worker.lock);
}

static void note_result(struct nvl_journal_writer *writer, int ret, const struct nvl_error *err)
{
	struct nvl_error failure = {};

	if (ret)
		nvl_error_set(&failure, "%s: %s",
			      writer->loaded ? "cannot save events, which stay in memory" :
					       "cannot read earlier events",
			      err->text);
	if (strcmp(failure.text, writer->failure.text))
		nvl_log("journal: %s", ret ? failure.text : "saving events again");
	writer->retry_ms = ret ? nvl_monotonic_ms() + POLL_MS : 0;

	pthread_mutex_lock(&writer->worker.lock);
	writer->losses += !!ret;
	writer->failure = failure;
	writer->tried = true;
	writer->handed_over = writer->loaded;
	pthread_cond_broadcast(&writer->worker.changed);
	pthread_mutex_unlock(&writer->worker.lock);
}

/* Simulated events must never be taken for those of the real host of that name. */
static void choose_path(struct nvl_journal_writer *writer)
{
	const char *label = writer->file.simulated ? ".simulated" : "";
	struct nvl_long_text suffix = writer->beside_later ? nvl_textf("%s.journal-v%d.sqlite",
								       label, NVL_JOURNAL_VERSION) :
							     nvl_textf("%s.journal.sqlite", label);

	free(writer->file.path);
	writer->file.path = nvl_folder_path(writer->dir, writer->host_name, suffix.text);
}

/* A later release's file stays as it is, for when that release comes back. */
static void move_beside_later(struct nvl_journal_writer *writer, struct nvl_error *err)
{
	writer->beside_later = true;
	choose_path(writer);
	nvl_error_set(err, "%s; going on in %s", err->text, strrchr(writer->file.path, '/') + 1);
	if (access(writer->file.path, F_OK))
		note_loss(writer, err);
}

/* SQLite's rollback file belongs to the database of its name, so it moves too. */
static int set_aside(struct nvl_journal_writer *writer, struct nvl_error *err)
{
	const char *path = writer->file.path;
	char *aside = NULL, *rollback, *rollback_aside;
	struct nvl_error ignored;
	int ret = 0;

	/* A disk that damages every file must not be filled with them. */
	if (nvl_monotonic_ms() < writer->next_aside_ms ||
	    nvl_archive_lock(writer->archive, &ignored))
		return -EBADMSG;
	for (int number = 1; !aside || !access(aside, F_OK); number++) {
		free(aside);
		aside = xasprintf("%s.damaged-%d", path, number);
	}
	rollback = xasprintf("%s-journal", path);
	rollback_aside = xasprintf("%s-journal", aside);
	if (rename(path, aside) || (rename(rollback, rollback_aside) && errno != ENOENT)) {
		ret = nvl_fail(err, EIO, "%s, and cannot be set aside: %m", err->text);
	} else {
		nvl_error_set(err, "set aside a damaged file as %s (%s)", strrchr(aside, '/') + 1,
			      err->text);
		note_loss(writer, err);
		writer->next_aside_ms = writer->loaded ? nvl_monotonic_ms() + CHECKPOINT_MS : 0;
	}
	free(rollback_aside);
	free(rollback);
	free(aside);
	return ret;
}

static int load_file(struct nvl_journal_writer *writer, struct nvl_journal *journal,
		     struct nvl_error *err)
{
	const char *boot_id = writer->history->boot_id;
	int ret = nvl_journal_load(&writer->file, boot_id, journal, err);

	if (ret == -EPROTONOSUPPORT && !writer->beside_later) {
		nvl_journal_clear(journal);
		move_beside_later(writer, err);
		ret = nvl_journal_load(&writer->file, boot_id, journal, err);
	}
	/* If it cannot be moved now, the first write tries again. */
	if (ret == -EBADMSG)
		set_aside(writer, err);
	return ret == -EBADMSG ? -ENOENT : ret;
}

static void note_last_sample(const struct nvl_snapshot *snap, s64 time_ms, void *arg)
{
	struct nvl_journal_writer *writer = arg;
	struct last_sample *last = &writer->recorded;
	const struct nvl_node *node = snap->nodes;

	if (!snap->nr_nodes || node->simulated != writer->file.simulated ||
	    !strcmp(node->instance, writer->instance))
		return;
	*last = (struct last_sample){ .time_ms = time_ms, .has_journal = node->boot_id[0] };
	nvl_for_each_event(event, node)
		last->last_seq = max(last->last_seq, event->seq);
	last->unread = node->nr_events && array_find(problem, snap->problems, snap->nr_problems,
						     !strcmp(problem->source, UNREAD_SOURCE));
}

/* What the recordings show that the file lacks, or NULL. @saved is NULL if there is no file. */
static const char *find_loss(const struct last_sample *last, const struct nvl_journal *saved)
{
	if (!saved)
		return last->has_journal ? "is missing; at most the last hour is rebuilt" : NULL;
	if (last->time_ms && !last->has_journal && last->time_ms > saved->time_ms)
		return "lacks the time in which release 0.1 ran; see the recordings";
	if (last->unread || last->last_seq > saved->last_seq)
		return "lacks events of the last run; see the recordings";
	return NULL;
}

static void compare_with_recordings(struct nvl_journal_writer *writer,
				    const struct nvl_journal *saved)
{
	const char *loss = find_loss(&writer->recorded, saved);
	struct nvl_error what;

	/* A file that was set aside or left alone has been reported. */
	if (!loss || writer->notice.text[0])
		return;
	nvl_error_set(&what, "%s %s", strrchr(writer->file.path, '/') + 1, loss);
	note_loss(writer, &what);
}

/* A read-only disk may refuse the lock, and its journal is still good to read. */
static int load(struct nvl_journal_writer *writer, struct nvl_error *err)
{
	struct nvl_history *history = writer->history;
	struct nvl_journal *journal;
	int ret = nvl_archive_lock(writer->archive, err);

	if (!writer->tried)
		nvl_recorder_skim(writer->dir, writer->host_name, 0, note_last_sample, writer);
	if (ret == -EBUSY)
		return ret;
	journal = xzalloc(sizeof(*journal));
	ret = load_file(writer, journal, err);
	if (ret) {
		nvl_journal_free(journal);
		if (ret != -ENOENT)
			return ret;
		/* On a later try the recordings would hold this run's own events. */
		journal = writer->tried ?
				  xzalloc(sizeof(*journal)) :
				  nvl_journal_import(writer->dir, writer->host_name,
						     writer->file.simulated, history->boot_id);
	}
	compare_with_recordings(writer, ret ? NULL : journal);
	writer->since = ret ? 0 : journal->version + 1;
	writer->verified = ret;
	writer->loaded = true;
	pthread_mutex_lock(&history->lock);
	history->restored = journal;
	pthread_mutex_unlock(&history->lock);
	return 0;
}

/* With the history's lock held. */
static struct nvl_journal *copy_changes(struct nvl_journal *journal, u64 since, bool checkpoint)
{
	/* The counters at a fault are what will show whether a reset followed. */
	for (size_t i = 0; i < journal->nr_entries; i++) {
		const struct nvl_entry *entry = journal->entries[i];

		checkpoint |= entry->version >= since && entry->event.seq != NVL_UNKNOWN &&
			      entry->open;
	}
	array_for_each(record, journal->devices, checkpoint ? journal->nr_devices : 0) {
		array_for_each(link, record->links, record->nr_links) {
			if (link->moved)
				link->version = nvl_journal_change(journal, false);
			link->moved = false;
		}
	}
	journal->saved_seq = journal->last_seq;
	return nvl_journal_copy(journal, since);
}

static int save_changes(struct nvl_journal_writer *writer, bool checkpoint, struct nvl_error *err)
{
	struct nvl_history *history = writer->history;
	struct nvl_journal *journal = &history->local, *changes;
	int ret;

	pthread_mutex_lock(&history->lock);
	changes = copy_changes(journal, writer->since, checkpoint);
	pthread_mutex_unlock(&history->lock);

	ret = nvl_journal_save(&writer->file, changes, writer->since, err);
	if (!ret) {
		writer->since = changes->version + 1;
		nvl_for_each_table(table, history->tables)
			if (table->ops->saved)
				table->ops->saved(table);
		pthread_mutex_lock(&history->lock);
		journal->nr_removals -= changes->nr_removals;
		for (size_t i = 0; i < journal->nr_removals; i++)
			journal->removals[i] = journal->removals[i + changes->nr_removals];
		pthread_mutex_unlock(&history->lock);
	}
	nvl_journal_free(changes);
	return ret;
}

/* Make way for a new file, if @ret is a failure that a new file would fix. */
static int recover(struct nvl_journal_writer *writer, int ret, struct nvl_error *err)
{
	if (ret == -ENOENT && writer->since) {
		nvl_error_set(err, "%s was deleted; only the last hour is saved again",
			      writer->file.path);
		note_loss(writer, err);
	} else if (ret == -EPROTONOSUPPORT && !writer->beside_later) {
		move_beside_later(writer, err);
	} else if (ret != -EBADMSG || set_aside(writer, err)) {
		return ret;
	}
	writer->since = 0;
	writer->verified = true;
	return 0;
}

static int save(struct nvl_journal_writer *writer, bool checkpoint, struct nvl_error *err)
{
	int ret = nvl_archive_lock(writer->archive, err);

	if (ret)
		return ret;
	if (!writer->verified && !writer->worker.stopping && !access(writer->file.path, F_OK)) {
		ret = nvl_journal_file_verify(&writer->file, err);
		writer->verified = !ret;
	}
	ret = ret ?: save_changes(writer, checkpoint, err);
	if (ret && !recover(writer, ret, err))
		ret = save_changes(writer, checkpoint, err);
	if (!ret)
		stat(writer->file.path, &writer->written);
	return ret;
}

static bool changed_by_others(const struct nvl_journal_writer *writer)
{
	const struct stat *then = &writer->written;
	struct stat now;

	return then->st_ino &&
	       (stat(writer->file.path, &now) || now.st_ino != then->st_ino ||
		now.st_size != then->st_size || now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
		now.st_mtim.tv_nsec != then->st_mtim.tv_nsec);
}

/* When the next write is due. NVL_WORKER_NEVER until a sample has been compared with the file. */
static s64 save_due_ms(struct nvl_journal_writer *writer, bool sync)
{
	struct nvl_history *history = writer->history;
	s64 due_ms = writer->checkpoint_ms;

	pthread_mutex_lock(&history->lock);
	if (history->local.version >= writer->since)
		due_ms = sync ? 0 : min(due_ms, writer->saved_ms + SAVE_INTERVAL_MS);
	if (history->local.urgent_version >= writer->since)
		due_ms = min(due_ms, writer->next_urgent_ms);
	if (history->restored)
		due_ms = NVL_WORKER_NEVER;
	pthread_mutex_unlock(&history->lock);
	return due_ms;
}

static s64 load_or_save(struct nvl_journal_writer *writer, bool sync)
{
	s64 now_ms = nvl_monotonic_ms(), due_ms;
	bool checkpoint = now_ms >= writer->checkpoint_ms;
	struct nvl_error err;
	int ret;

	if (now_ms < writer->retry_ms)
		return writer->retry_ms;
	if (!writer->loaded) {
		note_result(writer, load(writer, &err), &err);
		return now_ms + POLL_MS;
	}
	due_ms = save_due_ms(writer, sync);
	if (changed_by_others(writer)) {
		writer->verified = false;
	} else if (now_ms < due_ms && !writer->retry_ms) {
		if (due_ms == writer->checkpoint_ms)
			nvl_db_unload();
		return min(due_ms, now_ms + POLL_MS);
	}

	ret = save(writer, checkpoint, &err);
	note_result(writer, ret, &err);
	if (now_ms < writer->saved_ms + SAVE_INTERVAL_MS)
		writer->next_urgent_ms =
			max(writer->next_urgent_ms, now_ms - BURST_SAVES * SAVE_INTERVAL_MS) +
			SAVE_INTERVAL_MS;
	writer->saved_ms = now_ms;
	if (checkpoint)
		writer->checkpoint_ms = now_ms + CHECKPOINT_MS;
	return now_ms + POLL_MS;
}

static s64 writer_work(struct nvl_worker *worker)
{
	struct nvl_journal_writer *writer = to_writer(worker);
	s64 next_ms;
	u64 asked;

	pthread_mutex_lock(&worker->lock);
	asked = writer->syncs_asked;
	pthread_mutex_unlock(&worker->lock);

	pthread_mutex_lock(&writer->history->database_lock);
	next_ms = load_or_save(writer, asked != writer->syncs_done);
	pthread_mutex_unlock(&writer->history->database_lock);

	pthread_mutex_lock(&worker->lock);
	writer->syncs_done = asked;
	pthread_cond_broadcast(&worker->changed);
	pthread_mutex_unlock(&worker->lock);
	return next_ms;
}

static void writer_finish(struct nvl_worker *worker)
{
	struct nvl_journal_writer *writer = to_writer(worker);
	struct nvl_error err;

	if (!writer->loaded || save_due_ms(writer, false) == NVL_WORKER_NEVER)
		nvl_log("journal: the file was never read, so this run's events are not saved");
	else if (save(writer, true, &err))
		nvl_log("journal: stopping without saving the latest events: %s", err.text);
}

static void writer_free(struct nvl_worker *worker)
{
	struct nvl_journal_writer *writer = to_writer(worker);

	nvl_history_free(writer->history);
	free(writer->file.path);
	free(writer->dir);
	free(writer);
}

static const struct nvl_worker_ops writer_ops = {
	.work = writer_work,
	.finish = writer_finish,
	.release = writer_free,
};

static void set_listener(struct nvl_history *history, struct nvl_worker *worker)
{
	pthread_mutex_lock(&history->lock);
	history->writer = worker;
	pthread_mutex_unlock(&history->lock);
}

struct nvl_journal_writer *nvl_journal_writer_start(struct nvl_history *history,
						    struct nvl_archive *archive, const char *dir,
						    const struct nvl_node *host)
{
	struct nvl_journal_writer *writer = xzalloc(sizeof(*writer));
	s64 deadline_ms = nvl_monotonic_ms() + LOAD_WAIT_MS;
	struct nvl_worker *worker = &writer->worker;

	history->refs++;
	writer->history = history;
	writer->archive = archive;
	writer->dir = xstrdup(dir);
	nvl_text_set(writer->host_name, host->name);
	nvl_text_set(writer->instance, host->instance);
	writer->file = (struct nvl_journal_file){
		.host_name = writer->host_name,
		.simulated = host->simulated,
		.id = (nvl_wall_ms() ^ nvl_monotonic_ns()) & INT64_MAX,
		.tables = history->tables,
		.clock_offset_ms = NVL_JOURNAL_FIRST_OFFSET_MS,
	};
	writer->next_urgent_ms = -BURST_SAVES * SAVE_INTERVAL_MS;
	choose_path(writer);
	nvl_worker_init(worker, &writer_ops);
	pthread_mutex_lock(&history->lock);
	history->local.partial = true;
	pthread_mutex_unlock(&history->lock);
	set_listener(history, worker);
	nvl_worker_start(worker);

	pthread_mutex_lock(&worker->lock);
	while (!writer->tried && nvl_cond_wait_until(&worker->changed, &worker->lock, deadline_ms))
		;
	pthread_mutex_unlock(&worker->lock);
	return writer;
}

bool nvl_journal_writer_unread(struct nvl_journal_writer *writer)
{
	bool handed_over;

	pthread_mutex_lock(&writer->worker.lock);
	handed_over = writer->handed_over;
	pthread_mutex_unlock(&writer->worker.lock);
	return !handed_over || nvl_history_restoring(writer->history);
}

int nvl_journal_writer_sync(struct nvl_journal_writer *writer, struct nvl_error *err)
{
	s64 deadline_ms = nvl_monotonic_ms() + SYNC_WAIT_MS;
	bool unread = nvl_journal_writer_unread(writer);
	struct nvl_worker *worker = &writer->worker;
	int ret = 0;
	u64 mine;

	pthread_mutex_lock(&worker->lock);
	mine = ++writer->syncs_asked;
	pthread_mutex_unlock(&worker->lock);
	nvl_worker_wake(worker);

	pthread_mutex_lock(&worker->lock);
	while (writer->syncs_done < mine &&
	       nvl_cond_wait_until(&worker->changed, &worker->lock, deadline_ms))
		;
	if (writer->syncs_done < mine)
		ret = nvl_fail(err, ETIMEDOUT, "the disk of its journal does not answer");
	else if (writer->failure.text[0])
		ret = nvl_fail(err, EIO, "%s", writer->failure.text);
	else if (unread)
		ret = nvl_fail(err, EAGAIN, UNREAD_TEXT);
	pthread_mutex_unlock(&worker->lock);
	return ret;
}

int nvl_journal_writer_query(struct nvl_journal_writer *writer, struct nvl_journal_request *request,
			     struct nvl_error *err)
{
	struct nvl_error unsaved;
	int synced, ret;

	if (request->query->reads_watches) {
		pthread_mutex_lock(&writer->history->lock);
		nvl_journal_want_watches(&writer->history->local);
		pthread_mutex_unlock(&writer->history->lock);
	}
	synced = nvl_journal_writer_sync(writer, &unsaved);
	ret = nvl_history_lock_database(writer->history, err);
	if (ret)
		return ret;
	/* Until it is loaded, the file's clock is not known. */
	if (writer->loaded)
		ret = nvl_journal_query_file(&writer->file, request, err);
	else
		ret = nvl_fail(err, EAGAIN, "%s", unsaved.text);
	pthread_mutex_unlock(&writer->history->database_lock);
	if (!ret && synced)
		nvl_json_add_text(request->reply, "incomplete", unsaved.text);
	return ret;
}

void nvl_journal_writer_report(struct nvl_journal_writer *writer, struct nvl_snapshot *snap)
{
	bool unread = nvl_journal_writer_unread(writer);
	const char *message = NULL;

	pthread_mutex_lock(&writer->worker.lock);
	snap->nodes->history.journal_losses = writer->losses;
	if (writer->failure.text[0])
		message = writer->failure.text;
	else if (unread)
		message = UNREAD_TEXT;
	else if (nvl_monotonic_ms() < writer->notice_until_ms)
		message = writer->notice.text;
	if (message)
		nvl_text_set(
			nvl_problem_add(snap, unread ? UNREAD_SOURCE : "journal", message)->node,
			snap->nodes->name);
	pthread_mutex_unlock(&writer->worker.lock);
}

bool nvl_journal_writer_stop(struct nvl_journal_writer *writer)
{
	set_listener(writer->history, NULL);
	if (!nvl_worker_stop(&writer->worker, STOP_WAIT_MS)) {
		nvl_log("journal: the disk is too slow; the latest events may not be saved");
		return false;
	}
	writer_free(&writer->worker);
	return true;
}
