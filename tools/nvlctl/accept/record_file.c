// SPDX-License-Identifier: GPL-2.0
/* The record's file. It is written at the start too, so a full disk shows then and not 8 h later. */
#include <errno.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "../verb.h"
#include "format/json.h"
#include "record.h"

#define NAME_TRIES 100

static int open_with_new_name(struct record_file *file, struct nvl_error *err)
{
	time_t now = time(NULL);
	char stamp[32];
	struct tm utc;
	int fd = -EEXIST;

	strftime(stamp, sizeof(stamp), "%Y%m%dT%H%M%SZ", gmtime_r(&now, &utc));
	for (int try = 1; fd == -EEXIST && try <= NAME_TRIES; try++) {
		struct nvl_args args = {};

		free(file->path);
		file->path = try == 1 ? xasprintf("nvlfabric-accept-%s.json", stamp) :
					xasprintf("nvlfabric-accept-%s-%d.json", stamp, try);
		nvl_args_add(&args, "output", file->path);
		fd = verb_open_output(&args, err);
		nvl_args_free(&args);
	}
	return fd < 0 ? nvl_fail(err, -fd, "%s; name another file with -o", err->text) : fd;
}

int record_open(struct record_file *file, const struct nvl_args *args, struct nvl_error *err)
{
	const char *path = nvl_arg(args, "output");
	struct stat status;

	file->path = path ? xstrdup(path) : NULL;
	file->fd = path ? verb_open_output(args, err) : open_with_new_name(file, err);
	if (file->fd < 0)
		return file->fd;
	file->rewritable = strcmp(file->path, "-") && !fstat(file->fd, &status) &&
			   S_ISREG(status.st_mode);
	return 0;
}

static bool write_over(const struct record_file *file, struct json_object *root)
{
	const int layout = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
			   JSON_C_TO_STRING_NOSLASHESCAPE;
	int size;

	if (file->rewritable && lseek(file->fd, 0, SEEK_SET))
		return false;
	size = dprintf(file->fd, "%s\n", json_object_to_json_string_ext(root, layout));
	return size >= 0 && (!file->rewritable || (!ftruncate(file->fd, size) && !fsync(file->fd)));
}

int record_write(const struct record_file *file, const struct burn_in *test, struct nvl_error *err)
{
	struct json_object *root;
	int ret = 0;

	if (!file->rewritable && test->state == BURN_IN_RUNNING)
		return 0;
	root = record_json(test);
	if (!write_over(file, root))
		ret = nvl_fail(err, EIO, "cannot write the record to %s: %m", file->path);
	json_object_put(root);
	return ret;
}

void record_close(struct record_file *file)
{
	if (file->fd >= 0)
		close(file->fd);
	free(file->path);
}
