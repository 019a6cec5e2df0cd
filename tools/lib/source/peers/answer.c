// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "format/update.h"
#include "source/peers/answer.h"

#define HTTP_OK 200
#define HTTP_UNAUTHORIZED 401
#define CLOCK_NOTE "its clock is "
#define MAX_CLOCK_ERROR_MS (60 * MSEC_PER_SEC)

static int explain_failure(const struct nvl_http_reply *reply, const struct nvl_address *address,
			   enum nvl_token_use token, struct nvl_error *why)
{
	const char *advice = "";

	if (reply->error == -ECONNREFUSED)
		advice = address->scheme == NVL_SCHEME_UNIX ? "; is nvld running?" :
							      "; is nvld listening there?";
	else if (reply->error == -EPROTO && address->scheme == NVL_SCHEME_HTTP &&
		 token == NVL_TOKEN_NONE)
		advice = "; if it serves TLS, install its credentials here";
	return nvl_fail(why, -reply->error, "%s%s", reply->why.text, advice);
}

static int explain_status(const struct nvl_http_reply *reply, enum nvl_token_use token,
			  struct nvl_error *why)
{
	static const char *const refusals[] = {
		[NVL_TOKEN_NONE] = "it asks for a token; install its credentials here",
		[NVL_TOKEN_WITHHELD] = "it asks for the token, which needs https:// or --insecure",
		[NVL_TOKEN_SENT] = "it refused the token; copy the same one to every host",
	};
	const char *type = nvl_http_header(reply, "Content-Type");
	int len = (int)strcspn(reply->body, "\r\n");

	if (reply->status == HTTP_UNAUTHORIZED)
		return nvl_fail(why, EACCES, "%s", refusals[token]);
	if (len && type && !strncasecmp(type, "text/plain", strlen("text/plain")))
		return nvl_fail(why, EIO, "HTTP %ld: %.*s", reply->status, len, reply->body);
	return nvl_fail(why, EIO, "HTTP %ld; is that nvld?", reply->status);
}

/* Ages and rates need no wall clock, so the data is good; but its logs will mislead. */
static void note_wrong_clock(struct nvl_node *node)
{
	double ahead_ms = (double)node->time_ms + (double)node->age_ms - (double)nvl_wall_ms();

	if (!strncmp(node->reason, CLOCK_NOTE, strlen(CLOCK_NOTE)))
		node->reason[0] = '\0';
	if (node->time_ms == NVL_UNKNOWN || node->reason[0] || fabs(ahead_ms) < MAX_CLOCK_ERROR_MS)
		return;
	nvl_text_setf(node->reason, CLOCK_NOTE "%s %s",
		      nvl_duration_text((s64)fmin(fabs(ahead_ms), 1e18)).text,
		      ahead_ms > 0 ? "ahead" : "behind");
}

static void note_wrong_clocks(struct nvl_snapshot *snap)
{
	if (!snap->replayed)
		nvl_for_each_node(node, snap)
			note_wrong_clock(node);
}

static int read_whole(struct json_object *root, const struct nvl_address *address,
		      struct nvl_snapshot **result, struct nvl_error *why)
{
	struct nvl_snapshot *snap;
	int ret = nvl_json_to_snapshot(root, &snap, why);

	if (ret)
		return ret;
	if (!snap->nr_nodes && !snap->nr_summaries) {
		nvl_snapshot_free(snap);
		return nvl_fail(why, EBADMSG, "it holds no host");
	}
	nvl_for_each_node(node, snap)
		nvl_text_set(node->address, nvl_address_text(address).text);
	note_wrong_clocks(snap);
	*result = snap;
	return 0;
}

static int read_document(const struct nvl_http_reply *reply, const struct nvl_address *address,
			 struct nvl_answer *answer, struct nvl_error *why)
{
	struct json_object *root;
	const char *base;
	int ret = nvl_json_parse(reply->body, reply->len, &root, why);

	if (ret)
		return ret;
	/* It goes back in a query. */
	base = json_object_get_string(json_object_object_get(root, "base"));
	if (base && strlen(base) < sizeof(answer->base.text) &&
	    !base[strspn(base, "0123456789abcdef")])
		nvl_text_set(answer->base.text, base);

	if (answer->base.text[0])
		answer->update = json_object_get(json_object_object_get(root, "update"));
	if (!answer->update)
		ret = read_whole(root, address, &answer->snap, why);
	json_object_put(root);
	return ret;
}

int nvl_answer_read(const struct nvl_http_reply *reply, const struct nvl_address *address,
		    enum nvl_token_use token, struct nvl_answer *answer, struct nvl_error *why)
{
	*answer = (struct nvl_answer){};
	if (reply->error)
		return explain_failure(reply, address, token, why);
	if (reply->status != HTTP_OK)
		return explain_status(reply, token, why);
	if (read_document(reply, address, answer, why))
		return nvl_fail(why, EBADMSG, "bad answer: %s", why->text);
	return 0;
}

int nvl_answer_update(struct nvl_snapshot *snap, struct json_object *update, struct nvl_error *why)
{
	if (nvl_update_apply(snap, update, why))
		return nvl_fail(why, EBADMSG, "bad answer: %s", why->text);
	note_wrong_clocks(snap);
	return 0;
}
