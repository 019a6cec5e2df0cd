// SPDX-License-Identifier: GPL-2.0
/* Replies to /v1/history, one a line. Each also answers the further questions to its journal. */
#include <string.h>

#include "fuzz.h"
#include "link_history/past.h"
#include "link_history/ranking.h"
#include "linkage.h"

#define NOW_MS 1798675200000LL
#define MAX_REPLIES 4

static struct nvl_answers replies;

int __wrap_nvl_gather_files(struct nvl_answers *answers, const char *path,
			    const struct nvl_journal_query *query, const struct nvl_args *params,
			    struct nvl_error *err)
{
	const struct nvl_answer *first = &replies.list[path[0] - '0'];

	*array_add(answers->list, answers->count) = *first;
	json_object_get(first->reply);
	return 0;
}

static void show(const struct nvl_stays *stays, const struct nvl_part *part, FILE *out)
{
	struct nvl_link_past past;
	struct nvl_error err;

	if (nvl_link_past_build(&past, stays, &replies, part, &err)) {
		fuzz_check_error(&err);
	} else {
		struct json_object *root = json_object_new_object();

		nvl_link_past_print(out, &past, false);
		nvl_link_past_to_json(&past, root);
		json_object_put(root);
	}
	nvl_link_past_free(&past);
}

static void run(char *input, size_t size)
{
	static const struct nvl_part parts[] = { { "tray14" }, { "tray14", "gpu3", "nvlink11" } };
	struct nvl_settings settings = {};
	struct nvl_stays stays = { .since_ms = NOW_MS - NVL_MONTH_MS,
				   .now_ms = NOW_MS,
				   .settings = &settings };
	struct nvl_service_list list = {};
	struct nvl_error err;
	char *line, *text;
	FILE *out = open_memstream(&text, &size);

	nvl_thresholds_init(&settings.limits);
	while (replies.count < MAX_REPLIES && (line = strsep(&input, "\n"))) {
		struct nvl_answer answer = { .origin = { (char)('0' + replies.count) } };

		if (nvl_json_parse(line, strlen(line), &answer.reply, &err))
			continue;
		nvl_text_set(answer.node, nvl_json_text_at(answer.reply, "node"));
		*array_add(replies.list, replies.count) = answer;
	}
	nvl_stays_read(&stays, &replies);
	array_for_each(part, &parts[0], ARRAY_SIZE(parts))
		show(&stays, part, out);
	array_for_each(stay, stays.list, stays.count)
		if (nvl_service_add_stay(&list, &stays, stay, "", &err))
			fuzz_check_error(&err);
	nvl_service_rank(&list, &settings.limits, NOW_MS);
	nvl_service_print(out, &list, list.nr_links);
	fclose(out);
	if (strpbrk(text, "\033\r\b"))
		fuzz_fail("a control character reached the terminal");
	free(text);
	free(list.links);
	nvl_stays_free(&stays);
	nvl_answers_free(&replies);
}

static const struct fuzz_target history_target = { "history", run, .json_lines = true };
FUZZ_TARGET(history_target);
