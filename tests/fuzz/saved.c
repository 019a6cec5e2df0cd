// SPDX-License-Identifier: GPL-2.0
/* Saved output. A form feed starts another file, so that hosts and times are matched across them. */
#include <string.h>

#include "fuzz.h"
#include "source/saved/saved.h"

static void run(char *input, size_t size)
{
	static const char *const names[] = { "a/before.txt", "a/after.txt", "b/tray1.log", "c" };
	struct nvl_saved *saved = nvl_saved_new(NULL);
	struct nvl_health health;
	struct nvl_error err;

	for (size_t start = 0, i = 0; start < size; i++) {
		const char *end = memchr(input + start, '\f', size - start) ?: input + size;
		size_t length = end - (input + start);

		if (nvl_saved_add_text(saved, names[i % ARRAY_SIZE(names)], input + start, length,
				       &err))
			fuzz_check_error(&err);
		start += length + 1;
	}
	fuzz_check_snapshot(nvl_saved_latest(saved));
	if (nvl_saved_earliest(saved))
		fuzz_check_snapshot(nvl_saved_earliest(saved));
	nvl_saved_judge(saved, &health);
	nvl_saved_free(saved);
	fuzz_check_health(&health);
}

static const struct fuzz_target saved_target = { "saved", run, .json_lines = true };
FUZZ_TARGET(saved_target);
