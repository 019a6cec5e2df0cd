// SPDX-License-Identifier: GPL-2.0
/* libFuzzer's entry points. It passes over options with two dashes, so --target=NAME is ours. */
#include <err.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fuzz.h"
#include "linkage.h"

#define TARGET_OPTION "--target="

static const struct fuzz_target *target;
static char *scratch;

void fuzz_fail(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vwarnx(fmt, args);
	va_end(args);
	abort();
}

const char *fuzz_path(const char *name)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", scratch, name);
	return path;
}

const char *fuzz_file(const char *name, const void *data, size_t size)
{
	const char *path = fuzz_path(name);
	int fd;

	/* Truncating a file instead would make ext4 write it to the disk. */
	unlink(path);
	fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0 || write(fd, data, size) != (ssize_t)size)
		err(EXIT_FAILURE, "%s", path);
	close(fd);
	return path;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *where)
{
	return remove(path);
}

static void remove_scratch(void)
{
	nftw(scratch, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	size_t count = __stop_fuzz_targets - __start_fuzz_targets;

	array_for_each(arg, *argv, *argc)
		array_for_each(entry, __start_fuzz_targets, count)
			if (!strncmp(*arg, TARGET_OPTION, strlen(TARGET_OPTION)) &&
			    !strcmp(*arg + strlen(TARGET_OPTION), (*entry)->name))
				target = *entry;
	if (!target) {
		array_for_each(entry, __start_fuzz_targets, count)
			puts((*entry)->name);
		errx(NVL_EXIT_USAGE, "choose one of these with " TARGET_OPTION "NAME");
	}

	scratch = xasprintf("%s/nvlfuzz.XXXXXX", getenv("TMPDIR") ?: P_tmpdir);
	if (!mkdtemp(scratch))
		err(EXIT_FAILURE, "%s", scratch);
	atexit(remove_scratch);
	return 0;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	char *input = xzalloc(size + 1);

	memcpy(input, data, size);
	target->run(input, size);
	free(input);
	return 0;
}

size_t LLVMFuzzerCustomMutator(u8 *data, size_t size, size_t max_size, unsigned int seed)
{
	size_t new_size = 0;

	if (target->json_lines && seed % 4)
		new_size = fuzz_mutate_json(data, size, max_size, seed / 4);
	return new_size ?: LLVMFuzzerMutate(data, size, max_size);
}

/* Most of a run is small allocations, and ASan's defaults make each of them costly. */
const char *__asan_default_options(void)
{
	return "malloc_context_size=6:quarantine_size_mb=16";
}
