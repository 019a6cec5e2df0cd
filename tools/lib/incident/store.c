// SPDX-License-Identifier: GPL-2.0
#include "incident/store.h"

#include <libgen.h>

#include "incident/tables.h"
#include "journal/tables.h"
#include "record/recorder.h"

/* In memory, for a daemon with no file and for one whose file is lost. */
#define MAX_CLOSED_EPISODES 128
#define MAX_ENDED_SPANS 128
#define MAX_EVIDENCE_BYTES (192 << 10)
#define PRUNE_EVERY_BYTES (64 << 10)
#define EPISODE_BYTES 1024
#define SPAN_BYTES 512
/* The wall clock has been set if it moves this far against the monotonic one. */
#define MIN_STEP_MS 2000
/* Without recordings, a daemon that was killed may have run this long after its last write. */
#define CHECKPOINT_MS (900 * MSEC_PER_SEC)

struct nvl_episode_store {
	struct nvl_journal_table table;
	nvl_episode_source *source;
	void *context;
	struct nvl_thresholds limits;

	pthread_mutex_t lock; /* covers the rest, and is never held while the disk is used */
	struct tracker tracker;
	struct last_run last_run;
	s64 last_sample_ms; /* that the last run recorded, if it did not stop in order */
	bool stopped;
	s64 wall_offset_ms; /* the wall clock less the monotonic one */
	s64 step_ms; /* that the file has yet to follow */
	u64 saved_version;
	size_t unpruned_bytes;
	struct {
		u64 version;
		s64 step_ms;
		size_t bytes;
		bool pruned;
	} saving;
};

static struct nvl_episode_store *to_store(struct nvl_journal_table *table)
{
	return container_of(table, struct nvl_episode_store, table);
}

static void shift(s64 *time_ms, s64 step_ms)
{
	if (*time_ms != NVL_UNKNOWN)
		*time_ms = max(*time_ms + step_ms, 0LL);
}

/* A host often boots with a wrong clock, and is set right a little later. */
static void follow_clock(struct nvl_episode_store *store, const struct nvl_snapshot *snap)
{
	s64 step_ms = snap->time_ms - snap->clock_ms - store->wall_offset_ms;
	struct tracker *tracker = &store->tracker;
	struct timeline *timeline = &tracker->timeline;

	store->wall_offset_ms += step_ms;
	if (!tracker->started || llabs(step_ms) < MIN_STEP_MS)
		return;
	store->step_ms += step_ms;
	shift(&tracker->started_ms, step_ms);
	shift(&timeline->first_ms, step_ms);
	shift(&timeline->last_ms, step_ms);
	for_each_evidence(evidence, timeline) {
		shift(&evidence->time_ms, step_ms);
		shift(&evidence->last_ms, step_ms);
	}
	array_for_each(span, timeline->spans, timeline->nr_spans) {
		shift(&span->absent_ms, step_ms);
		shift(&span->began_ms, step_ms);
		shift(&span->ended_ms, step_ms);
	}
	for_each_episode(episode, timeline) {
		if (!episode->version)
			continue;
		if (episode->run == tracker->run && episode->kind != EPISODE_SILENCE)
			shift(&episode->began_ms, step_ms);
		shift(&episode->ended_ms, step_ms);
		shift(&episode->cleared_ms, step_ms);
		if (episode->state) {
			shift(&episode->state->active_ms, step_ms);
			shift(&episode->state->event_ms, step_ms);
			shift(&episode->state->evidence_ms, step_ms);
		}
		nvl_tracker_touch(tracker, episode, TRACKER_URGENT);
	}
}

/* A short restart of the daemon is no incident, and nor is a pause that is only not ruled out. */
static void note_restart(struct nvl_episode_store *store, const struct nvl_snapshot *snap)
{
	s64 last_sample_ms = store->last_sample_ms;
	const struct last_run *last = &store->last_run;
	s64 from_ms = min(max(last->last_ms, last_sample_ms), snap->time_ms);
	s64 doubt_ms = last->stopped || last_sample_ms != NVL_UNKNOWN ? 0 : CHECKPOINT_MS;
	bool rebooted = array_find(event, snap->nodes->events, snap->nodes->nr_events,
				   event->kind == NVL_EVENT_REBOOT && event->seq > last->last_seq);

	if (last->last_ms != NVL_UNKNOWN &&
	    (rebooted || snap->time_ms - from_ms > window_ms_of(&store->limits) + doubt_ms))
		nvl_tracker_add_silence(&store->tracker, snap, from_ms, rebooted, last->stopped);
}

static void forget_episodes(struct timeline *timeline)
{
	size_t closed = 0, kept = 0;

	for_each_episode(episode, timeline)
		closed += !episode->state;
	for_each_episode(episode, timeline) {
		if (episode->state || closed <= MAX_CLOSED_EPISODES) {
			timeline->episodes[kept++] = *episode;
			continue;
		}
		timeline->first_ms = max(timeline->first_ms, episode->ended_ms);
		nvl_episode_clear(episode);
		closed--;
	}
	timeline->nr_episodes = kept;
}

static void forget_evidence(struct timeline *timeline)
{
	size_t bytes = 0, kept = 0;

	for_each_evidence(evidence, timeline)
		bytes += strlen(evidence->text);
	/* The best evidence of faults goes last. The latest always stays. */
	for (enum evidence_rank rank = 0; rank <= EVIDENCE_FAULT; rank++) {
		array_for_each(evidence, timeline->evidence, timeline->nr_evidence - 1) {
			if (bytes <= MAX_EVIDENCE_BYTES || evidence->rank != rank)
				continue;
			bytes -= strlen(evidence->text);
			free(evidence->text);
			evidence->text = NULL;
		}
	}
	for_each_evidence(evidence, timeline)
		if (evidence->text)
			timeline->evidence[kept++] = *evidence;
	timeline->nr_evidence = kept;

	kept = 0;
	array_for_each(hardware, timeline->hardware, timeline->nr_hardware) {
		if (array_find(evidence, timeline->evidence, timeline->nr_evidence,
			       evidence->hardware == hardware->id))
			timeline->hardware[kept++] = *hardware;
		else
			free(hardware->text);
	}
	timeline->nr_hardware = kept;
}

static void forget_job_spans(struct timeline *timeline)
{
	size_t ended = 0, kept = 0;

	array_for_each(span, timeline->spans, timeline->nr_spans)
		ended += span->ended_ms != NVL_UNKNOWN;
	array_for_each(span, timeline->spans, timeline->nr_spans) {
		if (span->ended_ms == NVL_UNKNOWN || ended <= MAX_ENDED_SPANS)
			timeline->spans[kept++] = *span;
		else
			ended--;
	}
	timeline->nr_spans = kept;
}

static enum tracker_change look(struct nvl_episode_store *store)
{
	struct nvl_snapshot *snap = store->source(store->context);
	struct tracker *tracker = &store->tracker;
	bool first = !tracker->started;

	if (!snap)
		return TRACKER_UNCHANGED;
	tracker->change = TRACKER_UNCHANGED;
	follow_clock(store, snap);
	nvl_tracker_update(tracker, snap, snap->nodes, true);
	if (first)
		note_restart(store, snap);
	nvl_snapshot_free(snap);
	if (tracker->change) {
		forget_episodes(&tracker->timeline);
		forget_evidence(&tracker->timeline);
		forget_job_spans(&tracker->timeline);
	}
	return tracker->change;
}

void nvl_episode_store_update(struct nvl_episode_store *store)
{
	enum tracker_change change = TRACKER_UNCHANGED;

	pthread_mutex_lock(&store->lock);
	if (!store->stopped)
		change = look(store);
	pthread_mutex_unlock(&store->lock);
	if (change)
		nvl_journal_table_changed(&store->table, change == TRACKER_URGENT);
}

void nvl_episode_store_stop(struct nvl_episode_store *store)
{
	nvl_episode_store_update(store);
	pthread_mutex_lock(&store->lock);
	store->stopped = true;
	pthread_mutex_unlock(&store->lock);
}

static void note_sample(const struct nvl_snapshot *snap, s64 time_ms, void *last_ms)
{
	*(s64 *)last_ms = time_ms;
}

/* A healthy host writes its journal rarely, so its recordings tell better when a run ended. */
static s64 find_last_sample(struct nvl_db *db)
{
	struct sqlite3_stmt *row = nvl_db_prepare(db, "SELECT name FROM host");
	char *path = xstrdup(db->path), host[NVL_TEXT_SIZE];
	s64 last_ms = NVL_UNKNOWN;

	if (nvl_db_next(db, row)) {
		nvl_db_scan(db, row, "t", host);
		nvl_recorder_skim(dirname(path), host, 0, note_sample, &last_ms);
	}
	free(path);
	return last_ms;
}

/* Nothing is tracked until the file has been read, so there is nothing to merge it with. */
static void store_load(struct nvl_journal_table *table, struct nvl_db *db)
{
	struct nvl_episode_store *store = to_store(table);
	s64 last_sample_ms = NVL_UNKNOWN;
	struct tracker loaded;
	struct last_run last;

	nvl_tracker_init(&loaded, &store->limits);
	nvl_timeline_load(db, &loaded, &last);
	if (!db->error && last.last_ms != NVL_UNKNOWN && !last.stopped)
		last_sample_ms = find_last_sample(db);
	pthread_mutex_lock(&store->lock);
	if (!db->error && !store->tracker.started) {
		nvl_timeline_clear(&store->tracker.timeline);
		store->tracker = loaded;
		store->last_run = last;
		store->last_sample_ms = last_sample_ms;
	} else {
		nvl_timeline_clear(&loaded.timeline);
	}
	pthread_mutex_unlock(&store->lock);
}

/* Returns about how many bytes they are. An open episode always counts, for its times move on. */
static size_t copy_changes(struct timeline *copy, const struct timeline *from, u64 since)
{
	size_t bytes = 0;

	*copy = (struct timeline){ .first_ms = from->first_ms, .last_ms = from->last_ms };
	for_each_episode(episode, from) {
		struct episode *added;

		if (episode->version < since &&
		    (episode->ended_ms != NVL_UNKNOWN || episode->kind == EPISODE_CLIQUE))
			continue;
		added = array_add(copy->episodes, copy->nr_episodes);
		*added = *episode;
		added->finding = episode->finding ? xstrdup(episode->finding) : NULL;
		added->state = episode->state ? array_dup(episode->state, 1) : NULL;
		bytes += episode->version < since ? 0 : EPISODE_BYTES;
	}
	for_each_evidence(evidence, from) {
		const struct hardware *hardware = nvl_hardware_find(from, evidence->hardware);
		struct evidence *added;

		if (evidence->version < since)
			continue;
		added = array_add(copy->evidence, copy->nr_evidence);
		*added = *evidence;
		added->text = xstrdup(evidence->text);
		bytes += strlen(evidence->text);
		if (!nvl_hardware_find(copy, hardware->id))
			*array_add(copy->hardware, copy->nr_hardware) =
				(struct hardware){ hardware->id, xstrdup(hardware->text) };
	}
	array_for_each(span, from->spans, from->nr_spans) {
		if (span->ended_ms != NVL_UNKNOWN && (!span->rank || span->version < since))
			continue;
		*array_add(copy->spans, copy->nr_spans) = *span;
		bytes += span->ended_ms == NVL_UNKNOWN ? 0 : SPAN_BYTES;
	}
	return bytes;
}

static void store_save(struct nvl_journal_table *table, struct nvl_db *db, bool whole)
{
	struct nvl_episode_store *store = to_store(table);
	struct timeline_changes changes = {};
	bool started;

	pthread_mutex_lock(&store->lock);
	started = store->tracker.started;
	store->saving.bytes = copy_changes(&changes.timeline, &store->tracker.timeline,
					   whole ? 0 : store->saved_version + 1);
	changes.run = store->tracker.run;
	changes.last_run_ended_ms = max(store->last_run.last_ms, store->last_sample_ms);
	changes.stopped = store->stopped;
	changes.step_ms = store->saving.step_ms = store->step_ms;
	changes.prune = store->unpruned_bytes + store->saving.bytes >= PRUNE_EVERY_BYTES;
	store->saving.version = store->tracker.version;
	store->saving.pruned = changes.prune && started;
	pthread_mutex_unlock(&store->lock);

	if (started)
		nvl_timeline_save(db, &changes);
	nvl_timeline_clear(&changes.timeline);
}

static void store_saved(struct nvl_journal_table *table)
{
	struct nvl_episode_store *store = to_store(table);

	pthread_mutex_lock(&store->lock);
	store->saved_version = store->saving.version;
	store->step_ms -= store->saving.step_ms;
	store->unpruned_bytes = store->saving.pruned ? 0 :
						       store->unpruned_bytes + store->saving.bytes;
	pthread_mutex_unlock(&store->lock);
}

static void store_refresh(struct nvl_journal_table *table)
{
	nvl_episode_store_update(to_store(table));
}

static void store_release(struct nvl_journal_table *table)
{
	struct nvl_episode_store *store = to_store(table);

	nvl_timeline_clear(&store->tracker.timeline);
	free(store);
}

static const struct nvl_journal_table_ops store_ops = {
	.load = store_load,
	.save = store_save,
	.saved = store_saved,
	.refresh = store_refresh,
	.release = store_release,
};

struct nvl_episode_store *nvl_episode_store_new(struct nvl_history *history,
						const struct nvl_thresholds *limits,
						nvl_episode_source *source, void *context)
{
	struct nvl_episode_store *store = xzalloc(sizeof(*store));

	store->source = source;
	store->context = context;
	store->limits = *limits;
	store->last_run.last_ms = store->last_sample_ms = NVL_UNKNOWN;
	store->unpruned_bytes = PRUNE_EVERY_BYTES;
	pthread_mutex_init(&store->lock, NULL);
	nvl_tracker_init(&store->tracker, &store->limits);
	nvl_history_add_table(history, &store->table, &store_ops);
	return store;
}
