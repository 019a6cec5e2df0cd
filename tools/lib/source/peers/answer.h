/* SPDX-License-Identifier: GPL-2.0 */
/* From a daemon's reply to a snapshot, or to the reason why it is none. */
#ifndef NVL_SOURCE_PEERS_ANSWER_H
#define NVL_SOURCE_PEERS_ANSWER_H

#include "format/json.h"
#include "net/http.h"

enum nvl_token_use {
	NVL_TOKEN_NONE,
	NVL_TOKEN_WITHHELD, /* it would have gone in clear text */
	NVL_TOKEN_SENT,
};

/* A whole snapshot, or an update to one of the same base; see format/update.h. */
struct nvl_answer {
	struct nvl_snapshot *snap;
	struct json_object *update;
	struct nvl_short_text base; /* empty if no update can follow */
};

int nvl_answer_read(const struct nvl_http_reply *reply, const struct nvl_address *address,
		    enum nvl_token_use token, struct nvl_answer *answer, struct nvl_error *why);
/* After a failure, @snap is good for nothing. */
int nvl_answer_update(struct nvl_snapshot *snap, struct json_object *update, struct nvl_error *why);

#endif
