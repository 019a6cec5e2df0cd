// SPDX-License-Identifier: GPL-2.0
#include "source/replay/timeline.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "format/recording.h"
#include "model/cache.h"
#include "model/domain.h"
#include "model/merge.h"
#include "record/folder.h"

#define DEEPEST_FOLDER 4
/* As for a live source. */
#define GAP_GRACE_MS 1000

static void add_recorder(struct nvl_timeline *timeline, const struct nvl_recorder *recorder)
{
	array_for_each(track, recorder->tracks, recorder->nr_tracks) {
		if (!timeline->nr_tracks || nvl_track_start(*track) < timeline->start_ms)
			timeline->start_ms = nvl_track_start(*track);
		timeline->end_ms = max(timeline->end_ms, nvl_track_end(*track));
		*array_add(timeline->tracks, timeline->nr_tracks) = *track;
	}
	timeline->latest_ms = max(timeline->latest_ms, recorder->latest_ms);
	*array_add(timeline->recorders, timeline->nr_recorders) = *recorder;
}

static int add_file(struct nvl_timeline *timeline, const char *path, struct nvl_error *err)
{
	struct nvl_recorder recorder;
	int ret = nvl_recorder_open_file(&recorder, path, err);

	if (!ret)
		add_recorder(timeline, &recorder);
	return ret;
}

static int add_host(struct nvl_timeline *timeline, const struct nvl_segment *segments, size_t count,
		    struct nvl_error *err)
{
	struct nvl_recorder recorder;
	int ret = nvl_recorder_open_history(&recorder, segments, count, err);

	if (!ret)
		add_recorder(timeline, &recorder);
	return ret;
}

static int add_folder(struct nvl_timeline *timeline, const char *dir, int depth,
		      struct nvl_error *err)
{
	struct nvl_folder folder;
	int ret = nvl_folder_list(&folder, dir, NULL, err);

	for (size_t i = 0, count; i < folder.nr_segments; i += count) {
		const struct nvl_segment *first = &folder.segments[i];
		struct nvl_error why;

		count = 1;
		while (first->host && i + count < folder.nr_segments &&
		       !strcmp(first->host, first[count].host))
			count++;
		/* One tray's unreadable history must not hide the others'. */
		if (first->host ? add_host(timeline, first, count, &why) :
				  add_file(timeline, first->path, &why))
			nvl_log("%s", why.text);
	}
	array_for_each(path, folder.subfolders, folder.nr_subfolders)
		if (!ret && depth < DEEPEST_FOLDER)
			ret = add_folder(timeline, *path, depth + 1, err);
	nvl_folder_free(&folder);
	return ret;
}

int nvl_timeline_add(struct nvl_timeline *timeline, const char *path, struct nvl_error *err)
{
	size_t before = timeline->nr_tracks;
	int ret;

	if (!nvl_is_folder(path))
		return add_file(timeline, path, err);
	ret = add_folder(timeline, path, 0, err);
	if (!ret && timeline->nr_tracks == before)
		return nvl_fail(err, ENODATA, "%s holds no readable " NVL_RECORDING_SUFFIX " file",
				path);
	return ret;
}

void nvl_timeline_close(struct nvl_timeline *timeline)
{
	array_for_each(recorder, timeline->recorders, timeline->nr_recorders)
		nvl_recorder_close(recorder);
	free(timeline->recorders);
	free(timeline->tracks);
	*timeline = (struct nvl_timeline){};
}

/* A recorder's last sample up to some time. */
struct sample {
	size_t recorder;
	bool is_over; /* its track has ended or has a gap */
	struct nvl_cache cache;
};

static bool is_overdue(const struct sample *sample, const struct nvl_node *node, s64 time_ms)
{
	struct nvl_cache cache = sample->cache;

	cache.interval_ms = max(cache.interval_ms, node->interval_ms);
	return nvl_cache_stale_reason(&cache, time_ms);
}

static bool take_sample(struct nvl_track *track, s64 time_ms, struct sample *sample)
{
	const struct nvl_snapshot *recorded;

	sample->is_over = nvl_track_next(track, time_ms) == NVL_UNKNOWN;
	recorded = nvl_track_at(track, time_ms, &sample->cache.latest_ms);
	if (!recorded)
		return false;
	sample->cache.interval_ms = recorded->interval_ms;
	sample->cache.grace_ms = GAP_GRACE_MS;
	sample->cache.overdue_reason = sample->is_over ? "its recording ends here" :
							 "its recording has a gap here";
	nvl_cache_store(&sample->cache, nvl_snapshot_share(recorded), sample->cache.latest_ms);
	nvl_for_each_node(node, recorded)
		sample->is_over |= is_overdue(sample, node, time_ms);
	return true;
}

/* A job's recording that has ended says nothing against the next one of the same host. */
static bool recorded_later(const struct nvl_snapshot *all, const struct nvl_node *node)
{
	const struct nvl_node *later = nvl_node_find(all, node->name);

	return later && later->nr_devices &&
	       !strcmp(nvl_node_cluster_uuid(later), nvl_node_cluster_uuid(node));
}

static void add_sample(struct nvl_snapshot *all, const struct sample *sample, s64 time_ms)
{
	struct nvl_snapshot *snap = nvl_cache_read(&sample->cache, time_ms);
	size_t before = all->nr_nodes;

	nvl_for_each_node(node, snap)
		if (!is_overdue(sample, node, time_ms) || !recorded_later(all, node))
			nvl_node_add_shared(all, node);
	if (!snap->nr_nodes || all->nr_nodes > before) {
		all->whole_domains |= snap->whole_domains;
		nvl_summaries_add_copies(all, snap);
		nvl_text_set(all->part, before ? "" : snap->part);
		nvl_problems_add_copies(all, snap);
	}
	nvl_snapshot_free(snap);
}

/* Of two samples of one host a merge believes the first, so those that stopped earlier go last. */
static int compare_samples(const void *left, const void *right)
{
	const struct sample *a = left, *b = right;
	int order = a->is_over - b->is_over;

	if (!order && a->is_over)
		order = compare(b->cache.latest_ms, a->cache.latest_ms);
	return order ?: compare(a->recorder, b->recorder);
}

static int compare_nodes(const void *left, const void *right)
{
	const struct nvl_node *a = left, *b = right;

	return strverscmp(a->name, b->name);
}

static void gather_samples(struct nvl_timeline *timeline, s64 time_ms, struct nvl_snapshot *all)
{
	struct sample *samples = NULL;
	size_t count = 0;

	for (size_t i = 0; i < timeline->nr_recorders; i++) {
		struct nvl_track *track = nvl_recorder_track_at(&timeline->recorders[i], time_ms);
		struct sample sample = { .recorder = i };

		if (take_sample(track, time_ms, &sample))
			*array_add(samples, count) = sample;
	}
	array_sort(samples, count, compare_samples);
	array_for_each(sample, samples, count) {
		add_sample(all, sample, time_ms);
		nvl_cache_clear(&sample->cache);
	}
	free(samples);
}

void nvl_timeline_read(struct nvl_timeline *timeline, s64 time_ms, struct nvl_snapshot *snap)
{
	struct nvl_snapshot *all = nvl_snapshot_new();

	gather_samples(timeline, time_ms, all);
	nvl_snapshot_merge(snap, all);
	nvl_text_set(snap->part, all->part);
	nvl_snapshot_free(all);
	if (snap->nr_nodes > 1 && timeline->nr_recorders > 1) {
		qsort(snap->nodes, snap->nr_nodes, sizeof(*snap->nodes), compare_nodes);
		/* Like daemons named as peers, several hosts' histories are meant as a rack. */
		snap->whole_domains = true;
	}

	snap->time_ms = time_ms;
	snap->clock_ms = time_ms;
	snap->replayed = true;
	snap->replay_start_ms = timeline->start_ms;
	snap->replay_end_ms = timeline->end_ms;
}

s64 nvl_timeline_step(struct nvl_timeline *timeline, s64 time_ms, bool back)
{
	s64 found_ms = time_ms;

	array_for_each(track, timeline->tracks, timeline->nr_tracks) {
		s64 near_ms = NVL_UNKNOWN;

		if (!back)
			near_ms = nvl_track_next(*track, time_ms);
		else if (!nvl_track_at(*track, time_ms - 1, &near_ms))
			continue;
		if (near_ms != NVL_UNKNOWN &&
		    (found_ms == time_ms || llabs(near_ms - time_ms) < llabs(found_ms - time_ms)))
			found_ms = near_ms;
	}
	/* Damage can leave the end without a sample. */
	return back || found_ms != time_ms ? found_ms : max(time_ms, timeline->end_ms);
}

void nvl_timeline_report_damage(struct nvl_timeline *timeline, struct nvl_snapshot *snap)
{
	struct nvl_error message;

	array_for_each(track, timeline->tracks, timeline->nr_tracks) {
		while (nvl_track_damage(*track, &message)) {
			if (snap)
				nvl_problem_add(snap, "replay", message.text);
			else
				nvl_log("%s", message.text);
		}
	}
}
