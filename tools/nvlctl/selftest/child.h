/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Child processes with a time limit. Whatever may hang on a broken GPU runs in one. Each has a
 * @name, which stands for it in an error.
 */
#ifndef NVLCTL_SELFTEST_CHILD_H
#define NVLCTL_SELFTEST_CHILD_H

#include <json-c/json.h>

#include "base/error.h"

/* Call a child's owner back this often while it runs. */
struct child_tick {
	void (*run)(void *arg);
	void *arg;
	s64 interval_ms;
};

/* Zeroed means empty. Free @text. */
struct child_output {
	char *text; /* what it wrote, even if it failed; terminated, unless nothing was started */
	size_t length;
	int status; /* its exit status, if it exited */
};

/*
 * Run @argv[0] from PATH, with no shell. Its exit status is not an error. Gives -ENOENT if there
 * is no such program, and -ETIMEDOUT if it had to be killed.
 */
int child_exec(const char *name, const char *const *argv, s64 timeout_ms,
	       const struct child_tick *tick, struct child_output *output, struct nvl_error *err);

/*
 * Run @task in a copy of this process, which must have no other thread yet. *@json is the text of
 * the task's result, to be freed.
 */
typedef int (*child_task)(const void *arg, struct json_object **result, struct nvl_error *err);
int child_fork(const char *name, child_task task, const void *arg, s64 timeout_ms, char **json,
	       struct nvl_error *err);

#endif
