// SPDX-License-Identifier: GPL-2.0
/* A saved kernel log, read and judged as "nvlctl explain" does. */
#include "fuzz.h"
#include "source/saved/saved.h"

static void run(char *input, size_t size)
{
	struct nvl_saved *saved = nvl_saved_new(NULL);
	struct nvl_health health;
	struct nvl_error err;

	if (nvl_saved_add_text(saved, "input.log", input, size, &err))
		fuzz_check_error(&err);
	nvl_saved_judge(saved, &health);
	nvl_saved_free(saved);
	fuzz_check_health(&health);
}

static const struct fuzz_target log_target = { "log", run };
FUZZ_TARGET(log_target);
