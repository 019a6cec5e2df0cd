// SPDX-License-Identifier: GPL-2.0
#include "destination.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "format/buffer.h"
#include "task.h"

static bool add_field(struct nvl_buffer *out, char letter)
{
	char host[NVL_TEXT_SIZE] = "";

	switch (letter) {
	case 'h':
	case 'N':
		gethostname(host, sizeof(host) - 1);
		nvl_buffer_add_bytes(out, host, strcspn(host, "./"));
		return true;
	case 'j':
		nvl_buffer_add_u64(out, max(task_slurm_job(), 0LL));
		return true;
	case 'p':
		nvl_buffer_add_u64(out, getpid());
		return true;
	case 't':
		nvl_buffer_add_u64(out, max(task_rank(), 0LL));
		return true;
	case '%':
		nvl_buffer_add(out, "%");
		return true;
	}
	return false;
}

/* *@unique: it differs between the tasks of a job. */
static int expand(const char *pattern, char **path, bool *unique, struct nvl_error *err)
{
	struct nvl_buffer out = {};

	for (const char *at = pattern; *at; at++) {
		if (*at != '%') {
			nvl_buffer_add_bytes(&out, at, 1);
		} else if (add_field(&out, *++at)) {
			*unique |= *at == 't' || *at == 'p';
		} else {
			free(out.text);
			return nvl_fail(
				err, EINVAL,
				"--output %s: %% must be followed by h (host), t (task), j (job), p (process) or %%",
				pattern);
		}
	}
	*path = nvl_buffer_text(&out);
	return 0;
}

/* "run.json" becomes "run.3.json". */
static void add_rank(char **path, s64 rank)
{
	char *old = *path;
	const char *name = basename(old), *dot = strrchr(name, '.');
	int len = dot && dot != name ? dot - old : (int)strlen(old);

	*path = xasprintf("%.*s.%lld%s", len, old, rank, old + len);
	free(old);
}

static bool is_stream(const char *path)
{
	struct stat info;

	return nvl_text_is(path, "/dev/stdout", "/dev/stderr") ||
	       (!stat(path, &info) && !S_ISREG(info.st_mode));
}

static int open_file(struct destination *self, const struct nvl_args *args, bool unique,
		     struct nvl_error *err)
{
	bool shares = nvl_arg(args, "append") || is_stream(self->path);
	int flags = O_WRONLY | O_CLOEXEC | O_NOCTTY | (shares ? O_APPEND : 0);

	if (!shares && !unique && task_rank() != NVL_UNKNOWN)
		add_rank(&self->path, task_rank());
	/* Traffic can tell what a job does, so it is not for every user to read. */
	self->fd = open(self->path, flags | O_CREAT | O_EXCL, 0640);
	self->created = self->fd >= 0 && !shares;
	if (self->fd < 0 && errno == EEXIST) {
		if (!shares && !nvl_arg(args, "force"))
			return nvl_fail(
				err, EEXIST,
				"%s exists: choose another name, or add --force or --append",
				self->path);
		/* A pipe that nobody reads is an error, not a wait. */
		self->fd = open(self->path, flags | O_NONBLOCK);
		self->replaces = !shares;
	}
	if (self->fd < 0 || fcntl(self->fd, F_SETFL, flags))
		return nvl_fail(err, EIO, "cannot write %s: %m", self->path);
	return 0;
}

int destination_open(struct destination *destination, const struct nvl_args *args,
		     struct nvl_error *err)
{
	const char *pattern = nvl_arg(args, "output");
	bool unique = false;
	int ret;

	*destination = (struct destination){ .fd = pattern ? STDOUT_FILENO : STDERR_FILENO };
	if (!pattern || !strcmp(pattern, "-"))
		return 0;
	if (!*pattern)
		return nvl_fail(err, EINVAL, "--output needs the name of a file");
	ret = expand(pattern, &destination->path, &unique, err) ?:
		      open_file(destination, args, unique, err);
	if (ret)
		free(destination->path);
	return ret;
}

static bool write_all(int fd, const char *text)
{
	for (size_t left = strlen(text); left;) {
		ssize_t len = write(fd, text, left);

		if (len <= 0)
			return false;
		text += len;
		left -= len;
	}
	return true;
}

void destination_write(struct destination *destination, const char *text)
{
	int fd = destination->fd;
	bool written = !(destination->replaces && ftruncate(fd, 0)) && write_all(fd, text);

	/* A network file system may report a full disk only on closing. */
	if (destination->path && close(fd))
		written = false;
	if (!written && fd != STDERR_FILENO) {
		nvl_log("cannot write %s: %s; the report follows",
			destination->path ?: "the output", strerror(errno));
		write_all(STDERR_FILENO, text);
	}
	free(destination->path);
}

void destination_abandon(struct destination *destination)
{
	if (!destination->path)
		return;
	if (destination->created)
		unlink(destination->path);
	close(destination->fd);
	free(destination->path);
}
