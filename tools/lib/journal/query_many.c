// SPDX-License-Identifier: GPL-2.0
/* Asks collected journals side by side, as the daemons of a rack answer. */
#include <sched.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "journal/query.h"

#define MAX_THREADS 18

struct queue {
	struct nvl_journal_task *tasks;
	size_t count;
	atomic_size_t next;
};

static void *take_tasks(void *context)
{
	struct queue *queue = context;

	for (size_t i = queue->next++; i < queue->count; i = queue->next++) {
		struct nvl_journal_task *task = &queue->tasks[i];

		task->error = nvl_journal_query_path(task->path, &task->request, &task->why);
	}
	return NULL;
}

static size_t count_cores(void)
{
	cpu_set_t cores;

	return sched_getaffinity(0, sizeof(cores), &cores) ? 1 : (size_t)CPU_COUNT(&cores);
}

void nvl_journal_query_paths(struct nvl_journal_task *tasks, size_t count)
{
	size_t wanted = min(count_cores(), count), started = 0;
	struct queue queue = { tasks, count };
	pthread_t helpers[MAX_THREADS - 1];

	while (started + 1 < wanted && started < ARRAY_SIZE(helpers))
		helpers[started++] = nvl_thread_start(take_tasks, &queue);
	take_tasks(&queue);
	while (started)
		pthread_join(helpers[--started], NULL);
}
