// SPDX-License-Identifier: GPL-2.0
/* A snapshot in JSON, as a peer sends it or a user saved it; and one of its acks alone. */
#include "format/json.h"
#include "fuzz.h"

static void run(char *input, size_t size)
{
	struct nvl_snapshot *snap;
	struct nvl_error err;
	struct nvl_ack ack;

	if (nvl_json_parse_ack(input, size, &ack, &err))
		fuzz_check_error(&err);
	nvl_ack_clear(&ack);

	if (nvl_json_parse_snapshot(input, size, &snap, &err))
		fuzz_check_error(&err);
	else
		fuzz_check_snapshot(snap);
	nvl_snapshot_free(snap);
}

static const struct fuzz_target snapshot_target = { "snapshot", run, .json_lines = true };
FUZZ_TARGET(snapshot_target);
