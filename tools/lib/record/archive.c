// SPDX-License-Identifier: GPL-2.0
#include "record/archive.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "record/queue.h"
#include "record/rotation.h"

#define MIB (1024LL * 1024)
#define CLOSE_WAIT_MS 2000
/* A loss that is over at once, such as a deleted folder, is still shown for this long. */
#define PROBLEM_HOLD_MS 5000

static const char *const history_keys[] = { "directory", "max_mib", "max_age", NULL };
static const struct nvl_config_section history_section = { "history", history_keys };

NVL_CONFIG_SECTION(history_section);

struct nvl_archive {
	struct nvl_queue queue;
	struct nvl_host_lock host_lock;
	struct nvl_rotation rotation; /* for the queue's thread alone */

	/* Under the queue's lock. */
	s64 lost;
	s64 lost_logged;
	bool failing;
	s64 problem_until_ms;
	struct nvl_error problem;
};

int nvl_archive_configure(struct nvl_archive_settings *settings, const struct nvl_args *args,
			  const struct nvl_config *config, struct nvl_error *err)
{
	const struct nvl_setting *line = nvl_config_find(config, "history", "directory");
	const char *option = nvl_arg(args, "history");
	const char *named = option ?: line ? line->value : getenv("STATE_DIRECTORY");
	s64 mib = 1024;
	int ret;

	*settings = (struct nvl_archive_settings){ .max_age_ms = 7 * NVL_DAY_MS };
	ret = nvl_config_integer(config, "history", "max_mib", 1, 1024 * 1024, &mib, err);
	if (!ret)
		ret = nvl_config_duration(config, "history", "max_age", MSEC_PER_SEC,
					  3650 * NVL_DAY_MS, &settings->max_age_ms, err);
	settings->max_bytes = mib * MIB;
	settings->turned_off = named && !strcasecmp(named, "none");
	if (!ret && named && !settings->turned_off)
		settings->dir = option ? xstrdup(option) :
					 nvl_config_file(config, "history", "directory", named);
	return ret;
}

/* With the lock held. */
static void count_loss(struct nvl_archive *archive, s64 samples, const char *cause)
{
	archive->lost += samples;
	archive->problem_until_ms = nvl_monotonic_ms() + PROBLEM_HOLD_MS;
	nvl_error_set(&archive->problem, "%s", cause);
}

static void store(struct nvl_queue *queue, const struct nvl_snapshot *snap)
{
	struct nvl_archive *archive = container_of(queue, struct nvl_archive, queue);
	struct nvl_error deletion, err;
	s64 deleted = nvl_rotation_check(&archive->rotation, &deletion), unlogged;
	int ret = nvl_rotation_add(&archive->rotation, snap, &err);
	bool was_failing;

	if (ret)
		nvl_error_set(&err, "%s; recording is paused until this is fixed", err.text);
	pthread_mutex_lock(&archive->queue.worker.lock);
	if (deleted)
		count_loss(archive, deleted, deletion.text);
	if (ret)
		count_loss(archive, 1, err.text);
	was_failing = archive->failing;
	archive->failing = ret;
	unlogged = ret ? 0 : archive->lost - archive->lost_logged;
	archive->lost_logged += unlogged;
	pthread_mutex_unlock(&archive->queue.worker.lock);

	if (deleted)
		nvl_log("history: %s", deletion.text);
	if (ret && !was_failing)
		nvl_log("history: %s; sampling goes on", err.text);
	if (unlogged)
		nvl_log("history: recording again; %lld samples were lost", unlogged);
}

static void archive_free(struct nvl_archive *archive)
{
	nvl_rotation_close(&archive->rotation);
	nvl_host_lock_free(&archive->host_lock);
	free(archive);
}

int nvl_archive_open(const struct nvl_archive_settings *settings, const char *host_name,
		     struct nvl_archive **result, struct nvl_error *err)
{
	struct nvl_archive *archive = xzalloc(sizeof(*archive));
	int ret;

	*result = NULL;
	nvl_host_lock_init(&archive->host_lock, settings->dir, host_name);
	archive->rotation = (struct nvl_rotation){ &archive->host_lock, settings->max_bytes,
						   settings->max_age_ms };
	ret = nvl_host_lock_take(&archive->host_lock, err);
	if (ret == -EBUSY || ret == -ENOTDIR) {
		archive_free(archive);
		return nvl_fail(err, -ret, "%s; choose another folder with --history, or none",
				err->text);
	}
	nvl_queue_start(&archive->queue, store);
	*result = archive;
	return 0;
}

void nvl_archive_add(struct nvl_archive *archive, struct nvl_snapshot *snap)
{
	if (nvl_queue_add(&archive->queue, snap))
		return;
	pthread_mutex_lock(&archive->queue.worker.lock);
	count_loss(archive, 1, "the disk is too slow, so samples are not being recorded");
	pthread_mutex_unlock(&archive->queue.worker.lock);
}

void nvl_archive_report(struct nvl_archive *archive, struct nvl_snapshot *snap)
{
	pthread_mutex_lock(&archive->queue.worker.lock);
	if (snap->nr_nodes)
		snap->nodes[0].history.samples_lost = archive->lost;
	if (archive->failing || nvl_monotonic_ms() < archive->problem_until_ms) {
		struct nvl_problem *problem =
			nvl_problem_add(snap, "history", archive->problem.text);

		nvl_text_set(problem->node, snap->nr_nodes ? snap->nodes[0].name : "");
	}
	pthread_mutex_unlock(&archive->queue.worker.lock);
}

int nvl_archive_lock(struct nvl_archive *archive, struct nvl_error *err)
{
	return nvl_host_lock_take(&archive->host_lock, err);
}

void nvl_archive_close(struct nvl_archive *archive)
{
	/* A dead disk must not keep the daemon from ending. */
	if (!nvl_queue_stop(&archive->queue, CLOSE_WAIT_MS))
		archive_free(archive);
}
