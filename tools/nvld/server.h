/* SPDX-License-Identifier: GPL-2.0 */
/* HTTP on one socket. Each server has one thread, which waits for neither a client nor a GPU. */
#ifndef NVLD_SERVER_H
#define NVLD_SERVER_H

#include "tcp.h"
#include "view.h"

struct server;

/* These take over the socket, which must be listening. @view and @tcp outlive the server. */
int server_start_local(int fd, const struct view *view, struct server **server,
		       struct nvl_error *err);
int server_start_tcp(struct tcp *tcp, const struct view *view, struct server **server,
		     struct nvl_error *err);
void server_stop(struct server *server); /* takes NULL */

#endif
