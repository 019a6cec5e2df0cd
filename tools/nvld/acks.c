// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "acks.h"
#include "journal/acks.h"

/* Far above any date, and far enough below the largest number that a snapshot may hold. */
#define MAX_SEQUENCE (1LL << 53)

static int check_record(const struct nvl_ack *ack, struct nvl_error *err)
{
	s64 keep_ms = ack->keep_until_ms - ack->time_ms;

	if (!ack->kind)
		return nvl_fail(err, EINVAL, "\"kind\" must be ack, clear or repair");
	if (!ack->node[0] || (ack->port[0] && !ack->device[0]))
		return nvl_fail(err, EINVAL,
				"it needs a \"node\", and a \"port\" needs a \"device\"");
	if (ack->time_ms < 0 || keep_ms <= 0 || keep_ms > NVL_MAX_ACK_MS)
		return nvl_fail(err, EINVAL,
				"\"keep_until_ms\" must follow \"time_ms\" by at most 365 days");
	if (ack->kind == NVL_ACK_ACK &&
	    (ack->until_ms <= ack->time_ms || ack->until_ms > ack->keep_until_ms))
		return nvl_fail(err, EINVAL,
				"\"until_ms\" must lie between \"time_ms\" and \"keep_until_ms\"");
	if (ack->sequence > MAX_SEQUENCE)
		return nvl_fail(err, EINVAL, "\"sequence\" is above 2^53");
	return 0;
}

static char *write_answer(const struct view *view, const struct nvl_ack *ack)
{
	struct json_object *answer = json_object_new_object();
	struct nvl_error why = { "it has no history folder" };
	bool saved = view->journal && !nvl_journal_writer_sync(view->journal, &why);
	char *text;

	nvl_json_add_s64(answer, "schema", NVL_JSON_SCHEMA);
	nvl_json_add(answer, "ack", nvl_json_from_ack(ack));
	nvl_json_add(answer, "saved", json_object_new_boolean(saved));
	nvl_json_add_text(answer, "why_not_saved", saved ? "" : why.text);
	text = xasprintf("%s\n", nvl_json_text(answer));
	json_object_put(answer);
	return text;
}

void acks_store(struct deferred_request *request)
{
	const struct nvl_buffer *body = request->arg;
	struct nvl_ack ack;
	int ret = nvl_json_parse_ack(body->text, body->len, &ack, &request->line);

	request->status = MHD_HTTP_BAD_REQUEST;
	if (ret)
		return;
	if (!ack.user[0])
		nvl_text_setf(ack.user, "uid %lld", request->uid);
	ret = check_record(&ack, &request->line) ?:
		      nvl_history_add_ack(request->view->history, &ack, &request->line);
	if (ret == -ENOSPC)
		request->status = MHD_HTTP_CONFLICT;
	if (!ret) {
		nvl_log("%s of %s by %s%s%s", nvl_name(&nvl_ack_kinds, ack.kind),
			nvl_ack_part(&ack).text, ack.user, ack.reason[0] ? ": " : "", ack.reason);
		request->status = MHD_HTTP_OK;
		request->json = write_answer(request->view, &ack);
	}
	nvl_ack_clear(&ack);
}
