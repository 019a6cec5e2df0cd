// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "journal/query.h"
#include "journal/tables.h"
#include "journal_pages.h"

static int ask_journal(const struct view *view, struct nvl_journal_request *question,
		       struct nvl_error *err)
{
	const char *why = "its nvld has no history folder, so it knows only its last hour";
	struct nvl_snapshot *snap;
	struct nvl_error failure;
	int ret;

	nvl_history_refresh_tables(view->history);
	if (view->journal) {
		ret = nvl_journal_writer_query(view->journal, question, err);
		if (!ret || ret == -EINVAL || ret == -ETIMEDOUT)
			return ret;
		nvl_error_set(&failure, "it knows only its last hour: %s", err->text);
		why = failure.text;
	}
	snap = view_snapshot(view, 0);
	ret = nvl_journal_query_memory(view->history, snap->nodes, why, question, err);
	nvl_snapshot_free(snap);
	return ret;
}

void journal_page(struct deferred_request *request)
{
	struct nvl_journal_request question = { request->arg, &request->params };
	int ret = ask_journal(request->view, &question, &request->line);

	if (ret) {
		request->status = ret == -EINVAL ? MHD_HTTP_BAD_REQUEST :
						   MHD_HTTP_SERVICE_UNAVAILABLE;
		return;
	}
	request->status = MHD_HTTP_OK;
	request->json = xasprintf("%s\n", nvl_json_text(question.reply));
	json_object_put(question.reply);
}
