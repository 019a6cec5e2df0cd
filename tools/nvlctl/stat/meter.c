// SPDX-License-Identifier: GPL-2.0
#include "meter.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "result_json.h"

/* If it hangs, it must not keep the job's pipes open. Nor may the terminal stop it. */
static void leave_job(void)
{
	int null = open("/dev/null", O_RDWR);

	for (int fd = STDIN_FILENO; null >= 0 && fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	setpgid(0, 0);
}

static void spawn(struct meter *meter, const struct nvl_settings *settings,
		  const struct nvl_selection *selection)
{
	int fds[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds)) {
		meter->error = errno;
		return;
	}
	meter->pid = fork();
	if (!meter->pid) {
		close(fds[0]);
		leave_job();
		measure(fds[1], settings, selection);
		_exit(0);
	}
	meter->fd = fds[0];
	if (meter->pid < 0) {
		meter->error = errno;
		meter->pid = 0;
		close(meter->fd);
	}
	close(fds[1]);
}

/* Valid until the next call. NULL at the deadline, or once the process has ended. */
static const char *next_line(struct meter *meter, s64 deadline_ms)
{
	struct pollfd child = { meter->fd, POLLIN };
	struct nvl_buffer *received = &meter->received;
	size_t start = meter->taken, searched = start;
	char chunk[16384], *end;
	ssize_t len;

	nvl_buffer_text(received);
	while (!(end = memchr(received->text + searched, '\n', received->len - searched))) {
		searched = received->len;
		if (poll(&child, 1, max(deadline_ms - nvl_monotonic_ms(), 0LL)) <= 0)
			return NULL;
		len = read(meter->fd, chunk, sizeof(chunk));
		if (len <= 0)
			return NULL;
		nvl_buffer_add_bytes(received, chunk, len);
	}
	*end = '\0';
	meter->taken = end + 1 - received->text;
	return received->text + start;
}

int meter_start(struct meter *meter, const struct nvl_settings *settings,
		const struct nvl_selection *selection, s64 wait_ms, struct nvl_error *err)
{
	const char *line;

	*meter = (struct meter){ .wait_ms = wait_ms };
	spawn(meter, settings, selection);
	line = meter->pid ? next_line(meter, nvl_monotonic_ms() + wait_ms) : NULL;
	if (line && line[0] == MEASURE_USAGE)
		return nvl_fail(err, EINVAL, "%s", line + 1);
	if (!line)
		nvl_log("no first sample of the GPUs yet; running the command anyway");
	else if (line[1])
		nvl_log("%s; running the command anyway", line + 1);
	return 0;
}

static bool parse_result(const char *line, struct result *result)
{
	struct json_object *root;
	struct nvl_error ignored;
	struct result parsed;
	int ret = nvl_json_parse(line, strlen(line), &root, &ignored);

	if (ret)
		return false;
	ret = result_from_json(&parsed, root, &ignored);
	json_object_put(root);
	result_free(ret ? &parsed : result);
	if (!ret)
		*result = parsed;
	return !ret;
}

void meter_result(struct meter *meter, s64 begin_ms, s64 end_ms, struct result *result)
{
	const struct measure_request request = { begin_ms, end_ms, end_ms + meter->wait_ms };
	const char *line;
	bool answered = false;

	result_init(result);
	if (!meter->pid) {
		result_note(result, "not measured: cannot start a process: %s",
			    strerror(meter->error));
		return;
	}
	send(meter->fd, &request, sizeof(request), MSG_NOSIGNAL);
	while ((line = next_line(meter, request.deadline_ms))) {
		if (line[0] == MEASURE_RESULT)
			answered |= parse_result(line, result);
		else if (line[0] == MEASURE_USAGE)
			result_note(result, "%s", line + 1);
	}
	if (answered)
		return;
	if (nvl_monotonic_ms() < request.deadline_ms)
		result_note(result, "not measured: the process that read the GPUs died");
	else
		result_note(
			result,
			"not measured: the GPUs gave no answer within %s of the end; see dmesg, or raise --wait",
			nvl_duration_text(meter->wait_ms).text);
}

void meter_stop(struct meter *meter)
{
	char byte;

	if (meter->pid) {
		/* One that is stuck in the driver may not even die, so it is not waited for. */
		bool ended = !recv(meter->fd, &byte, 1, MSG_DONTWAIT);

		kill(meter->pid, SIGKILL);
		waitpid(meter->pid, NULL, ended ? 0 : WNOHANG);
		close(meter->fd);
	}
	free(meter->received.text);
	*meter = (struct meter){};
}
