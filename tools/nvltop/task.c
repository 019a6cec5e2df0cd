// SPDX-License-Identifier: GPL-2.0
#include "task.h"

#include <sys/eventfd.h>

#define STOP_WAIT_MS 500

static int event_fd = -1;

int task_fd(void)
{
	return event_fd;
}

void task_wake_screen(void)
{
	eventfd_write(event_fd, 1);
}

static void discard(const struct task *task, void **job)
{
	if (*job)
		task->ops->free(*job);
	*job = NULL;
}

static s64 task_work(struct nvl_worker *worker)
{
	struct task *task = container_of(worker, struct task, worker);
	void *job;

	pthread_mutex_lock(&worker->lock);
	job = task->waiting;
	task->waiting = NULL;
	task->cancelled = false;
	pthread_mutex_unlock(&worker->lock);
	if (!job)
		return NVL_WORKER_NEVER;

	task->ops->run(task, job);

	pthread_mutex_lock(&worker->lock);
	if (task->cancelled)
		discard(task, &job);
	task->done = job;
	pthread_mutex_unlock(&worker->lock);
	task_wake_screen();
	return NVL_WORKER_NEVER;
}

static const struct nvl_worker_ops worker_ops = { .work = task_work };

static void replace_job(struct task *task, void *job)
{
	pthread_mutex_lock(&task->worker.lock);
	discard(task, &task->waiting);
	discard(task, &task->done);
	task->waiting = job;
	task->cancelled = true;
	pthread_mutex_unlock(&task->worker.lock);
	task->busy = job;
}

void task_submit(struct task *task, void *job)
{
	if (event_fd < 0)
		event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (!task->worker.started) {
		nvl_worker_init(&task->worker, &worker_ops);
		nvl_worker_start(&task->worker);
	}
	replace_job(task, job);
	nvl_worker_wake(&task->worker);
}

void task_cancel(struct task *task)
{
	if (task->busy)
		replace_job(task, NULL);
}

void *task_take(struct task *task)
{
	void *job;

	if (!task->busy)
		return NULL;
	pthread_mutex_lock(&task->worker.lock);
	job = task->done;
	task->done = NULL;
	pthread_mutex_unlock(&task->worker.lock);
	task->busy = !job;
	return job;
}

bool task_stop(struct task *task)
{
	task_cancel(task);
	return !task->worker.started || nvl_worker_stop(&task->worker, STOP_WAIT_MS);
}
