// SPDX-License-Identifier: GPL-2.0
/* What a daemon answers to one reader: a line with a snapshot, then lines with updates of it. */
#include <string.h>

#include "fuzz.h"
#include "source/peers/answer.h"

static void take_reply(struct nvl_snapshot **snap, char *body)
{
	const struct nvl_address address = { NVL_SCHEME_UNIX, .path = "nvld.sock" };
	const struct nvl_http_reply reply = { .status = 200, .body = body, .len = strlen(body) };
	struct nvl_answer answer;
	struct nvl_error err;
	int ret = nvl_answer_read(&reply, &address, NVL_TOKEN_NONE, &answer, &err);

	if (!ret && answer.update && *snap)
		ret = nvl_answer_update(*snap, answer.update, &err);
	if (ret)
		fuzz_check_error(&err);
	if (ret || answer.snap) {
		nvl_snapshot_free(*snap);
		*snap = answer.snap;
	}
	json_object_put(answer.update);
}

static void run(char *input, size_t size)
{
	struct nvl_snapshot *snap = NULL;
	char *line;

	while ((line = strsep(&input, "\n")))
		if (*line)
			take_reply(&snap, line);
	if (snap)
		fuzz_check_snapshot(snap);
	nvl_snapshot_free(snap);
}

static const struct fuzz_target update_target = { "update", run, .json_lines = true };
FUZZ_TARGET(update_target);
