// SPDX-License-Identifier: GPL-2.0
/* The file that a verb writes. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "verb.h"

static bool same_file(const char *a, const char *b)
{
	struct stat first, second;

	return !stat(a, &first) && !stat(b, &second) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

static bool is_input(const struct nvl_args *args, const char *path)
{
	array_for_each(operand, args->operands, args->nr_operands)
		if (same_file(*operand, path))
			return true;
	array_for_each(arg, args->given, args->nr_given)
		if (nvl_text_is(arg->name, "replay", "merge") && same_file(arg->value, path))
			return true;
	return false;
}

int verb_open_output(const struct nvl_args *args, struct nvl_error *err)
{
	const char *path = nvl_arg(args, "output") ?: "-";
	int flags = O_WRONLY | O_CREAT | O_CLOEXEC | (nvl_arg(args, "force") ? O_TRUNC : O_EXCL);
	int fd;

	if (is_input(args, path))
		return nvl_fail(err, EINVAL, "%s is also the input: choose another name", path);
	/* Traffic can tell what a job does, so it is not for every user to read. */
	fd = strcmp(path, "-") ? open(path, flags, 0640) : dup(STDOUT_FILENO);

	if (fd >= 0)
		return fd;
	if (errno == EEXIST)
		return nvl_fail(err, EEXIST, "%s exists: choose another name, or add --force",
				path);
	return nvl_fail(err, EIO, "cannot create %s: %m", path);
}

int verb_open_stream(const struct nvl_args *args, FILE **out, struct nvl_error *err)
{
	int fd = verb_open_output(args, err);

	if (fd < 0)
		return fd;
	*out = fdopen(fd, "w");
	return *out ? 0 : nvl_fail(err, ENOMEM, "out of memory");
}

int verb_close_stream(const struct nvl_args *args, FILE *out, struct nvl_error *err)
{
	bool failed = ferror(out);

	if (fclose(out) || failed)
		return nvl_fail(err, EIO, "cannot write %s: %m",
				nvl_arg(args, "output") ?: "the output");
	return 0;
}
