/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Requests that wait for the GPUs or the disk. They are answered one after another by a thread of
 * their own, so that the server's thread never waits.
 */
#ifndef NVLD_DEFERRED_H
#define NVLD_DEFERRED_H

#include "base/args.h"
#include "reply.h"
#include "view.h"

struct deferred;

struct deferred_request {
	const struct view *view;
	const void *arg; /* as given to deferred_serve() */
	struct nvl_args params; /* of the URL's query: outside text */
	s64 uid; /* of a client of the local socket, or NVL_UNKNOWN */

	/* The answer. With no JSON, it is the line. */
	unsigned int status;
	char *json; /* is freed for you */
	struct nvl_error line;
};

typedef void deferred_handler(struct deferred_request *request);

/* Past @max_waiting unanswered requests, another is refused with @busy_status and @busy_line. */
struct deferred *deferred_new(const struct view *view, size_t max_waiting, unsigned int busy_status,
			      const char *busy_line);
/* The HTTP library calls again when the answer is there, and this then sends it. */
enum MHD_Result deferred_serve(struct deferred *deferred, struct MHD_Connection *connection,
			       deferred_handler *handler, const void *arg);
/* The request on @connection has ended, answered or not. */
void deferred_forget(struct deferred *deferred, const struct MHD_Connection *connection);

/* Finish the request in progress, and refuse the others. A server cannot stop before this. */
void deferred_finish(struct deferred *deferred);
void deferred_free(struct deferred *deferred);

#endif
