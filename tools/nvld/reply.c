// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "reply.h"

struct MHD_Response *reply_new(char *body, const char *content_type)
{
	struct MHD_Response *response =
		MHD_create_response_from_buffer(strlen(body), body, MHD_RESPMEM_MUST_FREE);

	if (!response) {
		free(body);
		return NULL;
	}
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, content_type);
	MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
	return response;
}

enum MHD_Result reply_line_with(struct MHD_Connection *connection, unsigned int status,
				const char *line, const char *header, const char *value)
{
	char *body = xasprintf("%s\n", line);
	struct MHD_Response *response = reply_new(body, "text/plain; charset=utf-8");
	enum MHD_Result result;

	if (!response)
		return MHD_NO;
	if (header)
		MHD_add_response_header(response, header, value);
	result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

s64 connection_uid(struct MHD_Connection *connection)
{
	struct ucred peer;
	socklen_t len = sizeof(peer);

	if (getsockopt(connection_fd(connection), SOL_SOCKET, SO_PEERCRED, &peer, &len) ||
	    peer.uid == (uid_t)-1)
		return -1;
	return peer.uid;
}
