/* SPDX-License-Identifier: GPL-2.0 */
/* From a daemon's replies and stream to snapshots, or to the reason why there is none. */
#ifndef NVL_SOURCE_PEERS_ANSWER_H
#define NVL_SOURCE_PEERS_ANSWER_H

#include "model/snapshot.h"
#include "net/http.h"

enum nvl_token_use {
	NVL_TOKEN_NONE,
	NVL_TOKEN_WITHHELD, /* it would have gone in clear text */
	NVL_TOKEN_SENT,
};

/* What one daemon has sent so far. Zeroed but for the address means nothing yet. */
struct nvl_decoder {
	const struct nvl_address *address;
	struct nvl_snapshot *latest; /* or NULL; its ages were true when it was sent */
	struct nvl_short_text
		base; /* of that; empty if no update may follow. See format/update.h */
	bool mismatch; /* an update did not fit, as one from a later release may not */

	/* Of the current stream. */
	u64 nr_lines;
	char *partial; /* a line whose end has not arrived */
	size_t partial_len;
	size_t partial_room;
	s64 offset_ms; /* our clock minus the daemon's, from the line that was delayed least */
	s64 offset_time_ms; /* when that line arrived */
};

enum nvl_token_use nvl_token_use_for(const struct nvl_address *address, bool has_token,
				     bool insecure);
/* Fail, with the likely cause, unless a daemon's reply is a whole one with the status 200. */
int nvl_check_reply(const struct nvl_http_reply *reply, const struct nvl_address *address,
		    enum nvl_token_use token, struct nvl_error *why);

/* A reply to GET /v1/snapshot. On success, decoder->latest is the new snapshot. */
int nvl_decode_reply(struct nvl_decoder *decoder, const struct nvl_http_reply *reply,
		     enum nvl_token_use token, struct nvl_error *why);

/* One line of a stream: a new decoder->latest or a heartbeat, sent at @sent_ms on our clock. */
typedef void nvl_line_handler(bool is_sample, s64 sent_ms, void *context);

/* The next bytes of GET /v1/stream. After a failure, end the stream. */
int nvl_decode_stream(struct nvl_decoder *decoder, const char *data, size_t len,
		      nvl_line_handler *handle, void *context, struct nvl_error *why);
void nvl_decoder_end_stream(struct nvl_decoder *decoder);
void nvl_decoder_clear(struct nvl_decoder *decoder);

#endif
