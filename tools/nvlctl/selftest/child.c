// SPDX-License-Identifier: GPL-2.0
#include "child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "format/json.h"

#define MIB (1 << 20)
#define PROGRAM_MAX_BYTES (16 * MIB)
#define TASK_MAX_BYTES (256 * MIB)
#define READ_BYTES 65536
#define POLL_MS 10
#define KILL_WAIT_MS 1000

struct child {
	const char *name;
	pid_t pid;
	int fd; /* of its output; -1 after the end of that */
	s64 timeout_ms;
	size_t max_bytes;
	const struct child_tick *tick;
};

static void read_output(struct child *child, struct child_output *output)
{
	struct pollfd ready = { .fd = child->fd, .events = POLLIN };
	ssize_t count;

	if (poll(&ready, 1, POLL_MS) <= 0)
		return;
	output->text = xrealloc(output->text, output->length + READ_BYTES + 1, 1);
	count = read(child->fd, output->text + output->length, READ_BYTES);
	if (count > 0) {
		output->length += count;
	} else if (!count || errno != EINTR) {
		close(child->fd);
		child->fd = -1;
	}
	output->text[output->length] = '\0';
}

/* A process that is stuck in the driver cannot die, so it is not waited for long. */
static void kill_child(struct child *child)
{
	s64 deadline_ms = nvl_monotonic_ms() + KILL_WAIT_MS;

	kill(child->pid, SIGKILL);
	if (child->fd >= 0)
		close(child->fd);
	while (!waitpid(child->pid, NULL, WNOHANG) && nvl_monotonic_ms() < deadline_ms)
		poll(NULL, 0, POLL_MS);
}

static int collect(struct child *child, struct child_output *output, struct nvl_error *err)
{
	s64 start_ms = nvl_monotonic_ms(), tick_ms = start_ms;
	int status = 0;

	*output = (struct child_output){ .text = xstrdup("") };
	while (child->fd >= 0 || !waitpid(child->pid, &status, WNOHANG)) {
		if (nvl_monotonic_ms() - start_ms > child->timeout_ms) {
			kill_child(child);
			return nvl_fail(err, ETIMEDOUT,
					"%s did not finish within %s: look for Xid 119 in dmesg",
					child->name, nvl_duration_text(child->timeout_ms).text);
		}
		if (output->length > child->max_bytes) {
			kill_child(child);
			return nvl_fail(err, E2BIG, "%s wrote more than %zu MiB", child->name,
					child->max_bytes / MIB);
		}
		if (child->tick && nvl_monotonic_ms() - tick_ms >= child->tick->interval_ms) {
			child->tick->run(child->tick->arg);
			tick_ms = nvl_monotonic_ms();
		}
		read_output(child, output);
	}
	if (!WIFEXITED(status))
		return nvl_fail(err, EIO, "%s was ended by a signal: %s", child->name,
				strsignal(WTERMSIG(status)));
	output->status = WEXITSTATUS(status);
	return 0;
}

static int open_pipe(int fds[2], struct nvl_error *err)
{
	/* If our own parent ignored SIGCHLD, the kernel would discard the exit status. */
	signal(SIGCHLD, SIG_DFL);
	return pipe2(fds, O_CLOEXEC) ? nvl_fail(err, EIO, "cannot make a pipe: %m") : 0;
}

int child_exec(const char *name, const char *const *argv, s64 timeout_ms,
	       const struct child_tick *tick, struct child_output *output, struct nvl_error *err)
{
	struct child child = { name, 0, -1, timeout_ms, PROGRAM_MAX_BYTES, tick };
	posix_spawn_file_actions_t actions;
	int fds[2], error = open_pipe(fds, err);

	if (error)
		return error;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, fds[1], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, fds[1], STDERR_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	error = posix_spawnp(&child.pid, argv[0], &actions, NULL, (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(fds[1]);
	if (error) {
		close(fds[0]);
		if (error == ENOENT)
			return nvl_fail(err, ENOENT, "%s is not in PATH", argv[0]);
		return nvl_fail(err, error, "cannot run %s: %s", argv[0], strerror(error));
	}
	child.fd = fds[0];
	return collect(&child, output, err);
}

/* _exit(), because a thread of the task may be stuck in NVML, whose exit handlers would wait. */
static void __attribute__((noreturn)) run_task(child_task task, const void *arg, int fd)
{
	struct json_object *result;
	struct nvl_error err;
	bool failed = task(arg, &result, &err);

	if (dprintf(fd, "%s", failed ? err.text : nvl_json_text(result)) < 0)
		failed = true;
	_exit(failed);
}

int child_fork(const char *name, child_task task, const void *arg, s64 timeout_ms, char **json,
	       struct nvl_error *err)
{
	struct child child = { name, 0, -1, timeout_ms, TASK_MAX_BYTES };
	struct child_output output;
	int fds[2], ret = open_pipe(fds, err);

	if (ret)
		return ret;
	child.pid = fork();
	if (child.pid < 0) {
		ret = nvl_fail(err, EIO, "cannot start %s: %m", name);
		close(fds[0]);
		close(fds[1]);
		return ret;
	}
	if (!child.pid) {
		close(fds[0]);
		run_task(task, arg, fds[1]);
	}
	close(fds[1]);

	child.fd = fds[0];
	ret = collect(&child, &output, err);
	if (!ret && output.status == 1 && output.length)
		ret = nvl_fail(err, EIO, "%s", output.text);
	else if (!ret && (output.status || !output.length))
		ret = nvl_fail(err, EIO, "%s ended early, with status %d", name, output.status);
	if (ret)
		free(output.text);
	else
		*json = output.text;
	return ret;
}
