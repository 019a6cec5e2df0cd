// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>

#include "gather.h"
#include "sampling/select.h"
#include "verb.h"

static bool has_daemon(const struct nvl_snapshot *snap)
{
	return array_find(node, snap->nodes, snap->nr_nodes, node->address[0]);
}

int gather_open(struct gather *gather, const struct nvl_settings *settings, struct nvl_error *err)
{
	const struct nvl_args *args = settings->args;
	int ret;

	*gather = (struct gather){ settings };
	if (nvl_arg(args, "at"))
		return nvl_fail(err, EINVAL,
				"--at is for recordings, and this reads journals; use --since");
	if (nvl_arg(args, "replay"))
		return 0;
	ret = verb_snapshot_patient(settings, &gather->snap, err);
	if (!ret && !has_daemon(gather->snap)) {
		gather_close(gather);
		ret = nvl_fail(
			err, ENODATA,
			"only nvld keeps a history, and none was read; start it, name it with --socket or --peers, or give collected histories with --replay DIR");
	}
	if (ret && ret != -EINVAL && nvl_arg(args, "history") && !nvl_source_chosen_by(args))
		return 0;
	return ret;
}

static int compare_answers(const void *left, const void *right)
{
	const struct nvl_answer *a = left, *b = right;

	return strverscmp(a->node, b->node) ?: compare(a->time_ms, b->time_ms);
}

int gather_ask(const struct gather *gather, const struct nvl_journal_query *query,
	       const struct nvl_args *params, struct nvl_answers *answers, struct nvl_error *err)
{
	static const char *const file_options[] = { "replay", "history" };
	const struct nvl_args *args = gather->settings->args;
	const char *path;
	int ret = 0;

	if (gather->snap)
		nvl_gather_daemons(answers, gather->snap, gather->settings, query, params);
	array_for_each(option, &file_options[0], ARRAY_SIZE(file_options))
		for (size_t i = 0; !ret && (path = nvl_arg_nth(args, *option, i)); i++)
			ret = nvl_gather_files(answers, path, query, params, err);
	if (!ret && !answers->count)
		ret = nvl_fail(err, ENODATA, "the source shows no host");
	else if (!ret && !nvl_answers_replied(answers))
		ret = nvl_fail(err, ENODATA, "no journal could be asked; %s: %s",
			       answers->list->node, answers->list->reason);
	if (ret)
		nvl_answers_free(answers);
	array_sort(answers->list, answers->count, compare_answers);
	return ret;
}

void gather_close(struct gather *gather)
{
	nvl_snapshot_free(gather->snap);
	gather->snap = NULL;
}

static bool same_gap(const struct nvl_answer *a, const struct nvl_answer *b)
{
	return !a->reply == !b->reply && !strcmp(a->reason, b->reason);
}

void gather_print_gaps(FILE *out, const struct nvl_answers *answers)
{
	nvl_for_each_answer(answer, answers) {
		if (!answer->reason[0] || answer != array_find(first, answers->list, answers->count,
							       same_gap(first, answer)))
			continue;
		fputs(answer->reply ? "incomplete:" : "could not ask", out);
		nvl_for_each_answer(other, answers)
			if (same_gap(other, answer))
				fprintf(out, "%s %s", other == answer ? "" : ",", other->node);
		fprintf(out, ": %s\n", answer->reason);
	}
}

void gather_add_gaps(struct json_object *root, const struct nvl_answers *answers)
{
	struct json_object *not_asked = nvl_json_add_array(root, "not_asked");
	struct json_object *incomplete = nvl_json_add_array(root, "incomplete");

	nvl_for_each_answer(answer, answers) {
		struct json_object *item;

		if (!answer->reason[0])
			continue;
		item = nvl_json_append_object(answer->reply ? incomplete : not_asked);
		nvl_json_add_text(item, "node", answer->node);
		nvl_json_add_text(item, "origin", answer->origin);
		nvl_json_add_text(item, "reason", answer->reason);
	}
}
