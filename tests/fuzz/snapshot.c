// SPDX-License-Identifier: GPL-2.0
/* A snapshot in JSON, as a peer sends it or a user saved it. */
#include "format/json.h"
#include "fuzz.h"

static void run(char *input, size_t size)
{
	struct nvl_snapshot *snap;
	struct nvl_error err;

	if (nvl_json_parse_snapshot(input, size, &snap, &err))
		fuzz_check_error(&err);
	else
		fuzz_check_snapshot(snap);
	nvl_snapshot_free(snap);
}

static const struct fuzz_target snapshot_target = { "snapshot", run, .json_lines = true };
FUZZ_TARGET(snapshot_target);
