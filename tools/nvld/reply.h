/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVLD_REPLY_H
#define NVLD_REPLY_H

#include <microhttpd.h>

#include "base/util.h"

/* Takes over @body. */
struct MHD_Response *reply_new(char *body, const char *content_type);

/* Queue one line of plain text, with one more header unless @header is NULL. */
enum MHD_Result reply_line_with(struct MHD_Connection *connection, unsigned int status,
				const char *line, const char *header, const char *value);

static inline enum MHD_Result reply_line(struct MHD_Connection *connection, unsigned int status,
					 const char *line)
{
	return reply_line_with(connection, status, line, NULL, NULL);
}

/* The user at the other end of a Unix socket, or -1. */
s64 connection_uid(struct MHD_Connection *connection);

static inline int connection_fd(struct MHD_Connection *connection)
{
	return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

static inline struct client *connection_client(struct MHD_Connection *connection)
{
	return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
		->socket_context;
}

#endif
