// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/signals.h"
#include "follow.h"
#include "format/json.h"
#include "model/narrow.h"
#include "record/dedup.h"
#include "record/queue.h"
#include "sampling/guard.h"
#include "sampling/select.h"

/* After a signal, how long to wait for a reader that has stopped reading. */
#define WRITE_TIMEOUT_MS 1000

struct follower {
	int end_fd; /* an eventfd: there is nothing more to print, or nowhere to print it */

	struct nvl_part part; /* zeroed for everything */
	const struct nvl_selection *selection; /* for the sampler's thread */

	/* For the sampler's thread. */
	struct nvl_dedup dedup;
	bool replay_ended;
	u64 dropped;

	/* For the queue's thread. */
	struct nvl_queue queue;
	int error;
};

/* Not through stdio, whose lock a blocked write would still hold when the program exits. */
static int write_all(const char *text)
{
	struct pollfd output = { STDOUT_FILENO, POLLOUT };

	for (size_t left = strlen(text); left;) {
		ssize_t written = write(STDOUT_FILENO, text, left);

		if (written >= 0) {
			text += written;
			left -= written;
		} else if (errno == EAGAIN) {
			poll(&output, 1, -1);
		} else if (errno != EINTR) {
			return errno;
		}
	}
	return 0;
}

static void print_snapshot(struct nvl_queue *queue, const struct nvl_snapshot *snap)
{
	struct follower *follower = container_of(queue, struct follower, queue);
	char *line;

	if (follower->error)
		return;
	line = nvl_json_snapshot_line(snap, NVL_JSON_FULL, NULL);
	follower->error = write_all(line);
	free(line);
	if (follower->error)
		eventfd_write(follower->end_fd, 1);
}

static void queue_snapshot(struct nvl_dedup *dedup, struct nvl_snapshot *snap)
{
	struct follower *follower = container_of(dedup, struct follower, dedup);

	if (!nvl_queue_add(&follower->queue, snap) && !follower->dropped++)
		nvl_log("the reader of standard output does not keep up, so samples are being dropped");
}

static bool is_last(const struct nvl_snapshot *snap)
{
	return nvl_saved_info_of(snap).any ||
	       (snap->replayed && snap->replay_end_ms != NVL_UNKNOWN &&
		snap->time_ms >= snap->replay_end_ms);
}

static void take_read(struct nvl_snapshot *snap, void *context)
{
	struct follower *follower = context;
	struct nvl_snapshot *excerpt;

	if (follower->replay_ended) {
		nvl_snapshot_free(snap);
		return;
	}
	follower->replay_ended = is_last(snap);
	excerpt = nvl_snapshot_excerpt_of(snap, &follower->part, follower->selection);
	if (excerpt) {
		nvl_snapshot_free(snap);
		snap = excerpt;
	}
	nvl_dedup_add(&follower->dedup, snap);
	if (follower->replay_ended)
		eventfd_write(follower->end_fd, 1);
}

static void wait_for_end(int signal_fd, int end_fd)
{
	/* With no events asked for, the output still reports that its pipe was closed. */
	struct pollfd fds[] = { { signal_fd, POLLIN }, { end_fd, POLLIN }, { STDOUT_FILENO } };

	while (poll(fds, ARRAY_SIZE(fds), -1) < 0)
		;
}

static bool has_backlog(struct nvl_queue *queue)
{
	size_t count;

	pthread_mutex_lock(&queue->worker.lock);
	count = queue->count;
	pthread_mutex_unlock(&queue->worker.lock);
	return count;
}

/* Frees @follower, unless its thread is stuck in a write. */
static int finish(struct follower *follower, int signal_fd, struct nvl_error *err)
{
	struct pollfd signals = { signal_fd, POLLIN };
	int error;

	nvl_dedup_finish(&follower->dedup);
	/* The end of a recording is no reason to leave a slow reader without its last lines. */
	while (follower->replay_ended && has_backlog(&follower->queue) && !poll(&signals, 1, 20))
		;
	if (nvl_queue_stop(&follower->queue, WRITE_TIMEOUT_MS))
		return 0;
	error = follower->error;
	close(follower->end_fd);
	free(follower);
	if (error && error != EPIPE)
		return nvl_fail(err, EIO, "cannot write to standard output: %s", strerror(error));
	return 0;
}

static int follow(struct nvl_sampler *sampler, s64 window_ms, struct nvl_part *part,
		  const struct nvl_selection *selection, struct nvl_error *err)
{
	struct follower *follower;
	struct nvl_snapshot *first;
	struct nvl_guard guard;
	int signal_fd, ret;

	/* A source that fails at the start is an error, as it is without --follow. */
	nvl_guard_start(&guard, sampler);
	ret = nvl_sampler_report(sampler, window_ms, &first, err);
	nvl_guard_lift(&guard);
	if (ret)
		return ret;
	ret = part->node[0] ? nvl_part_resolve(part, first, err) :
			      nvl_selection_resolve(selection, first, err);
	if (ret == -ENOENT) {
		nvl_log("waiting: %s", err->text);
		ret = 0;
	}
	nvl_snapshot_free(first);
	ret = ret ?: nvl_signals_catch(&signal_fd, err);
	if (ret)
		return ret;

	follower = xzalloc(sizeof(*follower));
	follower->end_fd = eventfd(0, EFD_CLOEXEC);
	follower->part = *part;
	follower->selection = selection;
	follower->dedup.emit = queue_snapshot;
	nvl_queue_start(&follower->queue, print_snapshot);
	nvl_sampler_tap(sampler, window_ms, take_read, follower);
	wait_for_end(signal_fd, follower->end_fd);
	nvl_sampler_tap(sampler, 0, NULL, NULL);
	ret = finish(follower, signal_fd, err);
	close(signal_fd);
	return ret;
}

int follow_run(const struct nvl_settings *settings, struct nvl_part *part,
	       const struct nvl_selection *selection, struct nvl_error *err)
{
	struct nvl_source_config config;
	struct nvl_sampler *sampler;
	int ret = nvl_source_configure(&config, settings, err);

	config.follows = true;
	if (!ret)
		ret = nvl_sampler_open(&config, &sampler, err);
	if (ret)
		return ret;
	ret = follow(sampler, config.window_ms, part, selection, err);
	nvl_sampler_stop(sampler);
	return ret;
}
