// SPDX-License-Identifier: GPL-2.0
#include "sampling/sampler.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/worker.h"
#include "model/cache.h"

#define SECOND_READ_MS 250LL
#define STOP_WAIT_MS 2000
/* A read may take this long, on top of the three intervals after which data is stale. */
#define READ_GRACE_MS 1000
#define REPORT_WAIT_MS 30000
/* While a source that has begun to answer still reads: a BMC is asked gently, so it takes long. */
#define PENDING_WAIT_MS 180000

struct answer {
	bool done;
	int ret;
	struct nvl_error *err;
};

struct queued_request {
	struct nvl_request request;
	struct answer *answer; /* of a caller that waits, or NULL */
};

struct nvl_sampler {
	struct nvl_worker worker;
	struct nvl_source *source;
	struct nvl_source_reader reader;
	atomic_bool pushed; /* the source has asked to be read */
	int event_fd; /* the first subscriber's */
	/* The worker's alone. */
	s64 due_ms;
	s64 earliest_ms; /* of the next read that the source asks for */

	/* Under the worker's lock, which is never held while the source works. */
	struct queued_request *queue;
	size_t nr_queued;
	int *subscribers; /* eventfds */
	size_t nr_subscribers;
	bool interrupted;
	u64 reads;
	void (*tap)(struct nvl_snapshot *snap, void *arg);
	void *tap_arg;
	s64 tap_window_ms;
	struct nvl_cache cache;
	struct nvl_history *history;
};

static struct nvl_sampler *to_sampler(struct nvl_worker *worker)
{
	return container_of(worker, struct nvl_sampler, worker);
}

static void sampler_free(struct nvl_worker *worker)
{
	struct nvl_sampler *sampler = to_sampler(worker);

	nvl_cache_clear(&sampler->cache);
	nvl_history_free(sampler->history);
	array_for_each(fd, sampler->subscribers, sampler->nr_subscribers)
		close(*fd);
	free(sampler->subscribers);
	free(sampler->queue);
	free(sampler);
}

static struct nvl_snapshot *read_cache(const struct nvl_sampler *sampler, s64 window_ms)
{
	const struct nvl_cache *cache = &sampler->cache;
	/* A recording's ages are those of its own time. */
	s64 now_ms = cache->latest->replayed && !cache->error ? cache->latest_ms :
								nvl_monotonic_ms();
	const char *stale = nvl_cache_stale_reason(cache, now_ms);
	const char *name = sampler->source->type->name;
	struct nvl_cache annotated = *cache;
	struct nvl_snapshot *snap;

	annotated.latest = nvl_snapshot_share(cache->latest);
	if (window_ms)
		nvl_history_annotate(sampler->history, annotated.latest, window_ms);
	snap = nvl_cache_read(&annotated, now_ms);
	nvl_cache_clear(&annotated);
	if (stale && snap->nr_summaries &&
	    !array_find(problem, snap->problems, snap->nr_problems, !strcmp(problem->source, name)))
		nvl_problem_add(snap, name, stale);
	return snap;
}

static void feed_tap(struct nvl_sampler *sampler)
{
	if (sampler->tap && sampler->cache.latest)
		sampler->tap(read_cache(sampler, sampler->tap_window_ms), sampler->tap_arg);
}

/* This and serve_request() are called with the lock held, and drop it while the source works. */
static void read_source(struct nvl_sampler *sampler)
{
	struct nvl_cache *cache = &sampler->cache;
	struct nvl_snapshot *snap;
	struct nvl_error err;
	int ret;

	pthread_mutex_unlock(&sampler->worker.lock);
	ret = nvl_source_read(sampler->source, &snap, &err);
	if (!ret)
		nvl_history_read_kernel(sampler->history, snap);
	pthread_mutex_lock(&sampler->worker.lock);

	if (ret) {
		nvl_cache_fail(cache, ret, NVL_NODE_STALE, err.text);
		/* Replace the pending placeholder with the error. */
		if (cache->latest && cache->latest->pending && !cache->latest->nr_nodes)
			nvl_cache_clear(cache);
	} else {
		snap->interval_ms = cache->interval_ms;
		nvl_history_update(sampler->history, snap);
		nvl_cache_store(cache, snap, nvl_monotonic_ms());
	}
	feed_tap(sampler);
	sampler->reads++;
	pthread_cond_broadcast(&sampler->worker.changed);
	array_for_each(fd, sampler->subscribers, sampler->nr_subscribers)
		eventfd_write(*fd, 1);
}

static void serve_request(struct nvl_sampler *sampler)
{
	struct queued_request next = sampler->queue[0];
	struct nvl_error ignored;
	int ret;

	memmove(sampler->queue, sampler->queue + 1, --sampler->nr_queued * sizeof(next));
	if (next.request.kind == NVL_REQUEST_INTERVAL)
		sampler->cache.interval_ms = next.request.value;

	pthread_mutex_unlock(&sampler->worker.lock);
	ret = nvl_source_control(sampler->source, &next.request,
				 next.answer ? next.answer->err : &ignored);
	pthread_mutex_lock(&sampler->worker.lock);

	if (next.answer) {
		/* What the caller reads next must already show the change. */
		read_source(sampler);
		next.answer->ret = ret;
		next.answer->done = true;
		pthread_cond_broadcast(&sampler->worker.changed);
	}
}

static void schedule(struct nvl_sampler *sampler, bool pushed)
{
	const struct nvl_cache *cache = &sampler->cache;
	s64 now_ms = nvl_monotonic_ms();

	if (sampler->reads == 1 || (cache->latest && cache->latest->pending))
		sampler->due_ms =
			min(sampler->due_ms, now_ms) + min(cache->interval_ms, SECOND_READ_MS);
	else if (pushed) /* While pushes keep coming, the timer never fires. */
		sampler->due_ms = now_ms + cache->interval_ms * 3 / 2;
	else
		sampler->due_ms += cache->interval_ms;
	/* After a slow read, skip the intervals that were missed. */
	sampler->earliest_ms = now_ms + NVL_MIN_INTERVAL_MS * 2 / 3;
	sampler->due_ms = max(sampler->due_ms, sampler->earliest_ms);
}

static s64 next_read_ms(const struct nvl_sampler *sampler)
{
	return sampler->pushed ? min(sampler->earliest_ms, sampler->due_ms) : sampler->due_ms;
}

static s64 sampler_work(struct nvl_worker *worker)
{
	struct nvl_sampler *sampler = to_sampler(worker);

	pthread_mutex_lock(&worker->lock);
	while (sampler->nr_queued && !worker->stopping) {
		serve_request(sampler);
		sampler->due_ms = nvl_monotonic_ms();
	}
	if (!worker->stopping && nvl_monotonic_ms() >= next_read_ms(sampler)) {
		bool pushed = atomic_exchange(&sampler->pushed, false);

		read_source(sampler);
		schedule(sampler, pushed);
	}
	pthread_mutex_unlock(&worker->lock);
	return next_read_ms(sampler);
}

static void sampler_wake(struct nvl_source_reader *reader)
{
	struct nvl_sampler *sampler = container_of(reader, struct nvl_sampler, reader);

	if (!atomic_exchange(&sampler->pushed, true))
		nvl_worker_wake(&sampler->worker);
}

static void sampler_finish(struct nvl_worker *worker)
{
	nvl_source_close(to_sampler(worker)->source);
}

static const struct nvl_worker_ops sampler_ops = {
	.work = sampler_work,
	.finish = sampler_finish,
	.release = sampler_free,
};

struct nvl_sampler *nvl_sampler_start(struct nvl_source *source, s64 interval_ms)
{
	return nvl_sampler_start_with(source, interval_ms, nvl_history_new());
}

struct nvl_sampler *nvl_sampler_start_with(struct nvl_source *source, s64 interval_ms,
					   struct nvl_history *history)
{
	struct nvl_sampler *sampler = xzalloc(sizeof(*sampler));

	sampler->source = source;
	sampler->due_ms = nvl_monotonic_ms();
	sampler->cache = (struct nvl_cache){ interval_ms, READ_GRACE_MS,
					     "its source has stopped answering" };
	sampler->history = history;
	nvl_worker_init(&sampler->worker, &sampler_ops);
	sampler->event_fd = nvl_sampler_subscribe(sampler);
	if (sampler->event_fd < 0) {
		nvl_log("cannot make an eventfd: %s", strerror(-sampler->event_fd));
		abort();
	}
	sampler->reader.wake = sampler_wake;
	source->reader = &sampler->reader;
	nvl_worker_start(&sampler->worker);
	return sampler;
}

void nvl_sampler_stop(struct nvl_sampler *sampler)
{
	if (nvl_worker_stop(&sampler->worker, STOP_WAIT_MS))
		sampler_free(&sampler->worker);
}

int nvl_sampler_fd(const struct nvl_sampler *sampler)
{
	return sampler->event_fd;
}

int nvl_sampler_subscribe(struct nvl_sampler *sampler)
{
	int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	if (fd < 0)
		return -errno;
	pthread_mutex_lock(&sampler->worker.lock);
	*array_add(sampler->subscribers, sampler->nr_subscribers) = fd;
	pthread_mutex_unlock(&sampler->worker.lock);
	return fd;
}

void nvl_sampler_unsubscribe(struct nvl_sampler *sampler, int fd)
{
	pthread_mutex_lock(&sampler->worker.lock);
	for (size_t i = 0; i < sampler->nr_subscribers; i++)
		if (sampler->subscribers[i] == fd)
			sampler->subscribers[i] = sampler->subscribers[--sampler->nr_subscribers];
	pthread_mutex_unlock(&sampler->worker.lock);
	close(fd);
}

u64 nvl_sampler_wait(struct nvl_sampler *sampler, u64 seen, s64 timeout_ms)
{
	s64 deadline_ms = nvl_monotonic_ms() + timeout_ms;
	struct nvl_worker *worker = &sampler->worker;
	u64 reads;

	pthread_mutex_lock(&worker->lock);
	while (sampler->reads <= seen && !sampler->interrupted && timeout_ms > 0 &&
	       nvl_cond_wait_until(&worker->changed, &worker->lock, deadline_ms))
		;
	reads = sampler->reads;
	pthread_mutex_unlock(&worker->lock);
	return reads;
}

void nvl_sampler_interrupt(struct nvl_sampler *sampler)
{
	pthread_mutex_lock(&sampler->worker.lock);
	sampler->interrupted = true;
	pthread_cond_broadcast(&sampler->worker.changed);
	pthread_mutex_unlock(&sampler->worker.lock);
}

void nvl_sampler_tap(struct nvl_sampler *sampler, s64 window_ms,
		     void (*tap)(struct nvl_snapshot *snap, void *arg), void *arg)
{
	pthread_mutex_lock(&sampler->worker.lock);
	sampler->tap = tap;
	sampler->tap_arg = arg;
	sampler->tap_window_ms = window_ms;
	feed_tap(sampler);
	pthread_mutex_unlock(&sampler->worker.lock);
}

int nvl_sampler_get(struct nvl_sampler *sampler, s64 window_ms, struct nvl_snapshot **snap,
		    struct nvl_error *err)
{
	const struct nvl_cache *cache = &sampler->cache;
	int ret = 0;

	*snap = NULL;
	pthread_mutex_lock(&sampler->worker.lock);
	if (cache->latest)
		*snap = read_cache(sampler, window_ms);
	else if (cache->error)
		ret = nvl_fail(err, -cache->error, "%s", cache->why.text);
	else
		ret = nvl_fail(err, EAGAIN, "no answer yet");
	pthread_mutex_unlock(&sampler->worker.lock);
	return ret;
}

static bool lacks_rates(const struct nvl_snapshot *snap)
{
	nvl_for_each_node(node, snap)
		nvl_for_each_adapter(adapter, node)
			if (!node->instance[0] && isnan(adapter->tx_bytes_per_sec) &&
			    nvl_counter_known(adapter->counters, NVLFABRIC_A_COUNTER_TX_BYTES))
				return true;
	nvl_for_each_node(node, snap)
		nvl_for_each_device(dev, node)
			nvl_for_each_port(port, dev)
				if (nvl_device_reporting(dev) && isnan(port->tx_bytes_per_sec) &&
				    nvl_counter_known(port->counters, NVLFABRIC_A_COUNTER_TX_BYTES))
					return true;
	return false;
}

int nvl_sampler_report_until(struct nvl_sampler *sampler, s64 window_ms, s64 limit_ms,
			     struct nvl_snapshot **snap, struct nvl_error *err)
{
	s64 start_ms = nvl_monotonic_ms(), deadline_ms = start_ms + REPORT_WAIT_MS;

	for (u64 seen = 0;;) {
		u64 reads = nvl_sampler_wait(sampler, seen, deadline_ms - nvl_monotonic_ms());
		bool incomplete;
		int ret;

		if (!reads)
			return nvl_fail(err, ETIMEDOUT, "the %s source gave no answer in %s",
					sampler->source->type->name,
					nvl_duration_text(REPORT_WAIT_MS).text);
		ret = nvl_sampler_get(sampler, window_ms, snap, err);
		if (!*snap)
			return ret;
		if ((*snap)->pending)
			deadline_ms = min(start_ms + ((*snap)->nr_nodes ? PENDING_WAIT_MS :
									  REPORT_WAIT_MS),
					  limit_ms);
		incomplete = (*snap)->pending ||
			     (reads == 1 && !(*snap)->replayed && lacks_rates(*snap));
		if (!incomplete || reads == seen || nvl_monotonic_ms() >= deadline_ms)
			return 0;
		nvl_snapshot_free(*snap);
		seen = reads;
	}
}

static void submit(struct nvl_sampler *sampler, const struct nvl_request *request,
		   struct answer *answer)
{
	struct nvl_worker *worker = &sampler->worker;

	pthread_mutex_lock(&worker->lock);
	*array_add(sampler->queue, sampler->nr_queued) =
		(struct queued_request){ *request, answer };
	pthread_mutex_unlock(&worker->lock);
	nvl_worker_wake(worker);

	pthread_mutex_lock(&worker->lock);
	while (answer && !answer->done)
		pthread_cond_wait(&worker->changed, &worker->lock);
	pthread_mutex_unlock(&worker->lock);
}

void nvl_sampler_post(struct nvl_sampler *sampler, const struct nvl_request *request)
{
	submit(sampler, request, NULL);
}

int nvl_sampler_call(struct nvl_sampler *sampler, const struct nvl_request *request,
		     struct nvl_error *err)
{
	struct answer answer = { .err = err };

	submit(sampler, request, &answer);
	return answer.ret;
}
