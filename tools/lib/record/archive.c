// SPDX-License-Identifier: GPL-2.0
#include "record/archive.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "format/segment.h"
#include "record/writer.h"

#define MIB (1024LL * 1024)
#define HOUR_MS (3600 * MSEC_PER_SEC)
/* The oldest file goes whole, so each holds at most this share of the size and of the age. */
#define SEGMENTS 16
#define QUEUE_LENGTH 16
#define CLOSE_WAIT_MS 2000

static const char *const history_keys[] = { "directory", "max_mib", "max_age", NULL };
static const struct nvl_config_section history_section = { "history", history_keys };

NVL_CONFIG_SECTION(history_section);

struct nvl_archive {
	struct nvl_archive_settings settings;
	char *host_name;
	DIR *dir;
	struct nvl_writer writer; /* has no path between files */
	s64 opened_ms;
	u64 lost; /* samples since the last one that was written */
	pthread_t thread;

	pthread_mutex_t lock; /* covers the rest */
	pthread_cond_t changed;
	struct nvl_snapshot *queue[QUEUE_LENGTH];
	size_t nr_queued;
	u64 overflowed;
	bool closing, finished;
};

int nvl_archive_configure(struct nvl_archive_settings *settings, const struct nvl_args *args,
			  const struct nvl_config *config, struct nvl_error *err)
{
	const struct nvl_setting *line = nvl_config_find(config, "history", "directory");
	const char *option = nvl_arg(args, "history");
	const char *named = option ?: line ? line->value : getenv("STATE_DIRECTORY");
	s64 mib = 1024;
	int ret;

	*settings = (struct nvl_archive_settings){ .max_age_ms = 7 * 24 * HOUR_MS };
	ret = nvl_config_integer(config, "history", "max_mib", 1, 1024 * 1024, &mib, err);
	if (!ret)
		ret = nvl_config_duration(config, "history", "max_age", MSEC_PER_SEC,
					  3650 * 24 * HOUR_MS, &settings->max_age_ms, err);
	settings->max_bytes = mib * MIB;
	settings->turned_off = named && !strcasecmp(named, "none");
	if (!ret && named && !settings->turned_off)
		settings->dir = option ? xstrdup(option) :
					 nvl_config_file(config, "history", "directory", named);
	return ret;
}

struct segment {
	char *name;
	s64 size;
	s64 changed_ms;
};

static int compare_segments(const void *left, const void *right)
{
	const struct segment *a = left, *b = right;

	return strcmp(a->name, b->name);
}

/* This host's files, oldest first. */
static size_t list_segments(struct nvl_archive *archive, struct segment **segments)
{
	char *own = nvl_segment_name(archive->host_name, 0);
	const struct dirent *entry;
	size_t count = 0;
	struct stat info;

	*segments = NULL;
	rewinddir(archive->dir);
	while ((entry = readdir(archive->dir)))
		if (nvl_segments_same_host(own, entry->d_name) &&
		    !fstatat(dirfd(archive->dir), entry->d_name, &info, AT_SYMLINK_NOFOLLOW))
			*array_add(*segments, count) =
				(struct segment){ xstrdup(entry->d_name), info.st_size,
						  info.st_mtim.tv_sec * MSEC_PER_SEC +
							  info.st_mtim.tv_nsec / NSEC_PER_MSEC };
	free(own);
	if (count)
		qsort(*segments, count, sizeof(**segments), compare_segments);
	return count;
}

/* Called between files: leave room for one more, and remove what is too old. */
static void prune(struct nvl_archive *archive)
{
	const struct nvl_archive_settings *settings = &archive->settings;
	s64 room = settings->max_bytes - 2 * (settings->max_bytes / SEGMENTS);
	struct segment *segments;
	size_t count = list_segments(archive, &segments);

	while (count--) {
		struct segment *segment = &segments[count];

		room -= segment->size;
		if (room < 0 || !segment->size ||
		    nvl_wall_ms() - segment->changed_ms > settings->max_age_ms)
			unlinkat(dirfd(archive->dir), segment->name, 0);
		free(segment->name);
	}
	free(segments);
}

static int open_segment(struct nvl_archive *archive, s64 time_ms, struct nvl_error *err)
{
	char *name = nvl_segment_name(archive->host_name, time_ms);
	char *path = xasprintf("%s/%s", archive->settings.dir, name);
	int fd, ret = 0;

	prune(archive);
	fd = openat(dirfd(archive->dir), name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0640);
	if (fd < 0)
		ret = nvl_fail(err, errno, "cannot create %s: %m", path);
	else
		nvl_writer_start(&archive->writer, fd, path);
	archive->opened_ms = nvl_monotonic_ms();
	free(path);
	free(name);
	return ret;
}

static int store(struct nvl_archive *archive, const struct nvl_snapshot *snap,
		 struct nvl_error *err)
{
	const struct nvl_archive_settings *settings = &archive->settings;
	struct nvl_writer *writer = &archive->writer;
	int ret = 0;

	if (writer->path && (writer->size >= settings->max_bytes / SEGMENTS ||
			     nvl_monotonic_ms() - archive->opened_ms >=
				     min(settings->max_age_ms / SEGMENTS, HOUR_MS)))
		nvl_writer_close(writer);
	if (!writer->path)
		ret = open_segment(archive, snap->time_ms, err);
	return ret ?: nvl_writer_add(writer, snap, err);
}

static void store_and_report(struct nvl_archive *archive, const struct nvl_snapshot *snap)
{
	struct nvl_error err;

	if (store(archive, snap, &err)) {
		if (!archive->lost++)
			nvl_log("history: %s; sampling goes on, unrecorded until this is mended",
				err.text);
	} else if (archive->lost) {
		nvl_log("history: recording again; %llu samples were lost", archive->lost);
		archive->lost = 0;
	}
}

static void *archive_run(void *arg)
{
	struct nvl_archive *archive = arg;

	pthread_mutex_lock(&archive->lock);
	while (archive->nr_queued || !archive->closing) {
		struct nvl_snapshot *snap = archive->queue[0];

		if (!archive->nr_queued) {
			pthread_cond_wait(&archive->changed, &archive->lock);
			continue;
		}
		memmove(archive->queue, archive->queue + 1, --archive->nr_queued * sizeof(snap));
		archive->lost += archive->overflowed;
		archive->overflowed = 0;
		pthread_mutex_unlock(&archive->lock);
		store_and_report(archive, snap);
		nvl_snapshot_free(snap);
		pthread_mutex_lock(&archive->lock);
	}
	archive->finished = true;
	pthread_cond_broadcast(&archive->changed);
	pthread_mutex_unlock(&archive->lock);
	return NULL;
}

int nvl_archive_open(const struct nvl_archive_settings *settings, const char *host_name,
		     struct nvl_archive **archive, struct nvl_error *err)
{
	DIR *dir = mkdir(settings->dir, 0750) && errno != EEXIST ? NULL : opendir(settings->dir);

	*archive = NULL;
	if (!dir)
		return nvl_fail(
			err, EIO,
			"cannot keep the history in %s: %m; choose another folder with --history, or none",
			settings->dir);
	*archive = xzalloc(sizeof(**archive));
	(*archive)->settings = *settings;
	(*archive)->settings.dir = xstrdup(settings->dir);
	(*archive)->host_name = xstrdup(host_name);
	(*archive)->dir = dir;
	pthread_mutex_init(&(*archive)->lock, NULL);
	pthread_cond_init(&(*archive)->changed, NULL);
	(*archive)->thread = nvl_thread_start(archive_run, *archive);
	return 0;
}

void nvl_archive_add(struct nvl_archive *archive, struct nvl_snapshot *snap)
{
	pthread_mutex_lock(&archive->lock);
	if (archive->nr_queued < QUEUE_LENGTH) {
		archive->queue[archive->nr_queued++] = snap;
		pthread_cond_broadcast(&archive->changed);
	} else {
		archive->overflowed++;
		nvl_snapshot_free(snap);
	}
	pthread_mutex_unlock(&archive->lock);
}

void nvl_archive_close(struct nvl_archive *archive)
{
	s64 deadline_ms = nvl_monotonic_ms() + CLOSE_WAIT_MS;
	bool finished;

	pthread_mutex_lock(&archive->lock);
	archive->closing = true;
	pthread_cond_broadcast(&archive->changed);
	while (!archive->finished &&
	       nvl_cond_wait_until(&archive->changed, &archive->lock, deadline_ms))
		;
	finished = archive->finished;
	pthread_mutex_unlock(&archive->lock);
	/* A dead disk must not keep the daemon from ending. */
	if (!finished) {
		pthread_detach(archive->thread);
		return;
	}

	pthread_join(archive->thread, NULL);
	if (archive->writer.path)
		nvl_writer_close(&archive->writer);
	closedir(archive->dir);
	free(archive->settings.dir);
	free(archive->host_name);
	free(archive);
}
