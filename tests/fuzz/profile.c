// SPDX-License-Identifier: GPL-2.0
/* A profiler's trace, as "nvlctl export --merge" scans and copies it. */
#include <string.h>

#include "fuzz.h"
#include "tools/nvlctl/export/profile.h"

static void check_copy(const struct profile *profile)
{
	struct nvl_error err;
	char *head;
	size_t len;
	FILE *out = open_memstream(&head, &len);
	int ret = profile_copy(profile, 0, profile->events_offset, out, &err);

	fclose(out);
	if (ret || !len || head[len - 1] != '[')
		fuzz_fail("our events would not go into a list");
	free(head);
}

static void run(char *input, size_t size)
{
	struct profile profile;
	struct nvl_error err;

	if (profile_scan(&profile, fuzz_file("profile.json", input, size), &err)) {
		fuzz_check_error(&err);
		return;
	}
	if (profile.first_ms < 0 || profile.first_ms >= profile.last_ms)
		fuzz_fail("it covers %lld to %lld", profile.first_ms, profile.last_ms);
	check_copy(&profile);
}

static const struct fuzz_target profile_target = { "profile", run, .json_lines = true };
FUZZ_TARGET(profile_target);
