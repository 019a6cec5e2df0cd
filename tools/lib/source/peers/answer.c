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
/* Two clocks may drift apart by one part in this many. */
#define CLOCK_DRIFT 5000
#define MAX_CLOCK_MS (1LL << 53)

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

enum nvl_token_use nvl_token_use_for(const struct nvl_address *address, bool has_token,
				     bool insecure)
{
	if (!has_token || address->scheme == NVL_SCHEME_UNIX)
		return NVL_TOKEN_NONE;
	return address->scheme == NVL_SCHEME_HTTPS || insecure ? NVL_TOKEN_SENT :
								 NVL_TOKEN_WITHHELD;
}

int nvl_check_reply(const struct nvl_http_reply *reply, const struct nvl_address *address,
		    enum nvl_token_use token, struct nvl_error *why)
{
	if (reply->error)
		return explain_failure(reply, address, token, why);
	return reply->status == HTTP_OK ? 0 : explain_status(reply, token, why);
}

/* Ages and rates need no wall clock, so the data is good; but its logs will mislead. */
static void note_wrong_clock(struct nvl_node *node, s64 wall_ms)
{
	double ahead_ms = (double)node->time_ms + (double)node->age_ms - (double)wall_ms;

	if (!strncmp(node->reason, CLOCK_NOTE, strlen(CLOCK_NOTE)))
		node->reason[0] = '\0';
	if (node->time_ms == NVL_UNKNOWN || node->reason[0] || fabs(ahead_ms) < MAX_CLOCK_ERROR_MS)
		return;
	nvl_text_setf(node->reason, CLOCK_NOTE "%s %s",
		      nvl_duration_text((s64)fmin(fabs(ahead_ms), 1e18)).text,
		      ahead_ms > 0 ? "ahead" : "behind");
}

static int read_snapshot(struct nvl_decoder *decoder, struct json_object *root,
			 struct nvl_error *why)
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
		nvl_text_set(node->address, nvl_address_text(decoder->address).text);
	nvl_snapshot_free(decoder->latest);
	decoder->latest = snap;
	return 0;
}

static int read_update(struct nvl_decoder *decoder, struct json_object *update, const char *base,
		       struct nvl_error *why)
{
	int ret;

	if (strcmp(base, decoder->base.text))
		return nvl_fail(why, EBADMSG, "an update that was not asked for");
	ret = nvl_update_apply(decoder->latest, update, why);
	if (ret) {
		decoder->mismatch = true;
		decoder->base.text[0] = '\0';
	}
	return ret;
}

/* A snapshot or an update that was sent @delay_ms ago. */
static int read_document(struct nvl_decoder *decoder, struct json_object *root, s64 delay_ms,
			 struct nvl_error *why)
{
	const char *base = json_object_get_string(json_object_object_get(root, "base"));
	struct json_object *update = json_object_object_get(root, "update");
	int ret;

	/* It goes back in a query. */
	if (!base || strlen(base) >= sizeof(decoder->base.text) ||
	    base[strspn(base, "0123456789abcdef")])
		base = "";
	ret = update && *base ? read_update(decoder, update, base, why) :
				read_snapshot(decoder, root, why);
	if (ret)
		return ret;
	nvl_text_set(decoder->base.text, base);
	if (!decoder->latest->replayed)
		nvl_for_each_node(node, decoder->latest)
			note_wrong_clock(node, nvl_wall_ms() - delay_ms);
	return 0;
}

int nvl_decode_reply(struct nvl_decoder *decoder, const struct nvl_http_reply *reply,
		     enum nvl_token_use token, struct nvl_error *why)
{
	struct json_object *root;
	int ret;

	ret = nvl_check_reply(reply, decoder->address, token, why);
	if (ret)
		return ret;
	ret = nvl_json_parse(reply->body, reply->len, &root, why);
	if (!ret) {
		ret = read_document(decoder, root, 0, why);
		json_object_put(root);
	}
	return ret ? nvl_fail(why, EBADMSG, "bad answer: %s", why->text) : 0;
}

/* When a line with the daemon's @clock_ms was sent, on our clock. Never after @now_ms. */
static s64 time_sent(struct nvl_decoder *decoder, s64 clock_ms, s64 now_ms)
{
	s64 offset_ms = decoder->offset_ms + (now_ms - decoder->offset_time_ms) / CLOCK_DRIFT;

	if (decoder->nr_lines++ && offset_ms < now_ms - clock_ms)
		return clock_ms + offset_ms;
	decoder->offset_ms = now_ms - clock_ms;
	decoder->offset_time_ms = now_ms;
	return now_ms;
}

static int read_line(struct nvl_decoder *decoder, const char *text, size_t len,
		     nvl_line_handler *handle, void *context, struct nvl_error *why)
{
	s64 now_ms = nvl_monotonic_ms();
	struct json_object *root, *clock;
	int ret = nvl_json_parse(text, len, &root, why);

	if (ret)
		return ret;
	clock = json_object_object_get(root, "monotonic_ms");
	if (nvl_json_is_count(clock) && json_object_get_int64(clock) <= MAX_CLOCK_MS) {
		s64 sent_ms = time_sent(decoder, json_object_get_int64(clock), now_ms);
		bool is_sample = json_object_object_get(root, "schema");

		ret = is_sample ? read_document(decoder, root, now_ms - sent_ms, why) : 0;
		if (!ret)
			handle(is_sample, sent_ms, context);
	} else {
		ret = nvl_fail(why, EBADMSG, "a line has no valid monotonic_ms");
	}
	json_object_put(root);
	return ret;
}

static void keep_partial(struct nvl_decoder *decoder, const char *data, size_t len)
{
	if (decoder->partial_len + len > decoder->partial_room) {
		decoder->partial_room = 2 * (decoder->partial_len + len);
		decoder->partial = xrealloc(decoder->partial, decoder->partial_room, 1);
	}
	memcpy(decoder->partial + decoder->partial_len, data, len);
	decoder->partial_len += len;
}

static void drop_partial(struct nvl_decoder *decoder)
{
	free(decoder->partial);
	decoder->partial = NULL;
	decoder->partial_len = 0;
	decoder->partial_room = 0;
}

int nvl_decode_stream(struct nvl_decoder *decoder, const char *data, size_t len,
		      nvl_line_handler *handle, void *context, struct nvl_error *why)
{
	int ret = 0;

	while (len && !ret) {
		const char *newline = memchr(data, '\n', len);
		size_t piece = newline ? (size_t)(newline - data) + 1 : len;

		if (decoder->partial_len + piece > NVL_HTTP_MAX_REPLY)
			return nvl_fail(why, EFBIG, "a line is longer than the limit of %d MiB",
					NVL_HTTP_MAX_REPLY >> 20);
		if (!newline || decoder->partial)
			keep_partial(decoder, data, piece);
		if (newline) {
			ret = read_line(decoder, decoder->partial ?: data,
					decoder->partial_len ?: piece, handle, context, why);
			drop_partial(decoder);
		}
		data += piece;
		len -= piece;
	}
	return ret;
}

void nvl_decoder_end_stream(struct nvl_decoder *decoder)
{
	drop_partial(decoder);
	decoder->nr_lines = 0;
}

void nvl_decoder_clear(struct nvl_decoder *decoder)
{
	drop_partial(decoder);
	nvl_snapshot_free(decoder->latest);
	*decoder = (struct nvl_decoder){ decoder->address };
}
