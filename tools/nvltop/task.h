/* SPDX-License-Identifier: GPL-2.0 */
/* Slow work, kept off the drawing thread. Only the latest request counts. */
#ifndef NVLTOP_TASK_H
#define NVLTOP_TASK_H

#include "base/worker.h"

struct task;

/**
 * struct task_ops - one kind of work. A job holds both a request and its result
 * @run: fill in the result, on the task's thread. Long work should look at task_cancelled()
 * @free: free a job, whether it has run or not
 */
struct task_ops {
	void (*run)(struct task *task, void *job);
	void (*free)(void *job);
};

/* Zeroed but for @ops, it is idle. It gets a thread with its first job. */
struct task {
	const struct task_ops *ops;
	bool busy; /* a job was submitted and has not been taken yet */

	struct nvl_worker worker;
	atomic_bool cancelled; /* the job that is running */
	void *waiting;
	void *done;
};

/* Takes over @job, and cancels the one before. */
void task_submit(struct task *task, void *job);
void task_cancel(struct task *task);
/* The finished job, which the caller then owns; or NULL. */
void *task_take(struct task *task);
/* False if a job is stuck. What it uses must then not be freed. */
bool task_stop(struct task *task);

static inline bool task_cancelled(const struct task *task)
{
	return task->cancelled;
}

/* An eventfd that is readable once any task has something new to show; -1 before the first job. */
int task_fd(void);
/* From a job: have the screen drawn again. */
void task_wake_screen(void);

#endif
