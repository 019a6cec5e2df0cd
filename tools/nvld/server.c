// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <gnutls/gnutls.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "acks.h"
#include "clients.h"
#include "control.h"
#include "journal_pages.h"
#include "pages.h"
#include "server.h"
#include "stream.h"

#define ACK_PATH "/v1/ack"
#define MAX_WAITING_QUERIES 32
#define IDLE_SECONDS 120
#define REQUEST_BYTES (16 << 10) /* the library's memory for one connection's headers */
#define TLS_PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"

struct server {
	struct MHD_Daemon *http;
	bool local;
	const char *token; /* or NULL */
	struct clients clients;
	struct pages pages;
	struct stream *stream;
	struct deferred *controls; /* wait for the GPUs */
	struct deferred *queries; /* wait for the disk */
};

static const struct route {
	const char *path;
	enum MHD_Result (*page)(struct pages *pages, struct MHD_Connection *connection);
	deferred_handler *control; /* or else this; with neither, it is the stream */
} routes[] = {
	{ "/v1/snapshot", .page = page_snapshot },     { "/v1/stream" },
	{ "/metrics", .page = page_metrics },	       { "/healthz", .page = page_health },
	{ "/v1/release", .control = control_release }, { "/v1/resume", .control = control_resume },
	{ ACK_PATH, .control = acks_store },
};

static bool has_token(struct MHD_Connection *connection, const char *token)
{
	static const char scheme[] = "Bearer ";
	const char *given = MHD_lookup_connection_value(connection, MHD_HEADER_KIND,
							MHD_HTTP_HEADER_AUTHORIZATION);

	if (!given || strncasecmp(given, scheme, strlen(scheme)))
		return false;
	given += strlen(scheme);
	given += strspn(given, " ");
	/* In constant time, so that a guess learns nothing but the length. */
	return strlen(given) == strlen(token) && !gnutls_memcmp(given, token, strlen(token));
}

static enum MHD_Result wrong_method(struct MHD_Connection *connection, const char *allowed)
{
	return reply_line_with(connection, MHD_HTTP_METHOD_NOT_ALLOWED,
			       "wrong method; see the Allow header", MHD_HTTP_HEADER_ALLOW,
			       allowed);
}

static bool is_read(const char *method)
{
	return !strcmp(method, MHD_HTTP_METHOD_GET) || !strcmp(method, MHD_HTTP_METHOD_HEAD);
}

static bool may_control(struct MHD_Connection *connection)
{
	s64 uid = connection_uid(connection);

	return uid == 0 || uid == geteuid();
}

static enum MHD_Result dispatch(struct server *server, const struct route *route,
				struct MHD_Connection *connection, const char *method,
				const struct nvl_buffer *body)
{
	if (!route->control) {
		if (!is_read(method))
			return wrong_method(connection, "GET, HEAD");
		return route->page ? route->page(&server->pages, connection) :
				     stream_serve(server->stream, connection);
	}
	if (!server->local)
		return reply_line(connection, MHD_HTTP_FORBIDDEN,
				  "ack, release and resume work on nvld's local socket alone");
	if (strcmp(method, MHD_HTTP_METHOD_POST))
		return wrong_method(connection, "POST");
	if (!may_control(connection))
		return reply_line(connection, MHD_HTTP_FORBIDDEN,
				  "only root or nvld's own user may do this; try sudo");
	if (!body)
		return deferred_serve(server->controls, connection, route->control, NULL);
	if (body->len > MAX_ACK_BYTES)
		return reply_line(connection, MHD_HTTP_CONTENT_TOO_LARGE,
				  "the request is past the limit of 256 KiB");
	return deferred_serve(server->queries, connection, route->control, body);
}

static bool takes_body(const struct server *server, struct MHD_Connection *connection,
		       const char *path)
{
	return server->local && !strcmp(path, ACK_PATH) && may_control(connection);
}

static enum MHD_Result on_request(void *arg, struct MHD_Connection *connection, const char *path,
				  const char *method, const char *version, const char *body,
				  size_t *body_len, void **state)
{
	const struct nvl_journal_query *query;
	struct server *server = arg;
	struct nvl_buffer *kept;

	/* The first call has the headers alone, and a reply to it ends the connection. */
	if (!*state) {
		if (server->token && !has_token(connection, server->token))
			return reply_line_with(
				connection, MHD_HTTP_UNAUTHORIZED,
				"the token is missing or wrong; send Authorization: Bearer TOKEN",
				MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
		*state = takes_body(server, connection, path) ? xzalloc(sizeof(*kept)) : server;
		return MHD_YES;
	}
	kept = *state == server ? NULL : *state;
	if (*body_len) {
		if (kept && kept->len <= MAX_ACK_BYTES)
			nvl_buffer_add_bytes(kept, body, *body_len);
		*body_len = 0;
		return MHD_YES;
	}

	clients_served(&server->clients, connection_client(connection));
	array_for_each(route, routes, ARRAY_SIZE(routes)) {
		if (!strcmp(path, route->path))
			return dispatch(server, route, connection, method, kept);
	}
	query = strncmp(path, "/v1/", 4) ? NULL : nvl_journal_query_find(path + 4);
	if (!query)
		return reply_line(
			connection, MHD_HTTP_NOT_FOUND,
			"no such page; try /v1/snapshot, /v1/stream, /metrics or /healthz");
	if (!is_read(method))
		return wrong_method(connection, "GET, HEAD");
	return deferred_serve(server->queries, connection, journal_page, query);
}

static void on_request_end(void *arg, struct MHD_Connection *connection, void **state,
			   enum MHD_RequestTerminationCode why)
{
	struct server *server = arg;

	deferred_forget(server->controls, connection);
	deferred_forget(server->queries, connection);
	if (*state && *state != server) {
		free(((struct nvl_buffer *)*state)->text);
		free(*state);
	}
}

static void on_connection(void *arg, struct MHD_Connection *connection, void **client,
			  enum MHD_ConnectionNotificationCode event)
{
	struct server *server = arg;

	if (event == MHD_CONNECTION_NOTIFY_STARTED) {
		*client = clients_add(&server->clients, connection_fd(connection));
		stream_reap(server->stream);
	} else {
		clients_remove(*client);
	}
}

static void server_free(struct server *server)
{
	deferred_free(server->controls);
	deferred_free(server->queries);
	stream_free(server->stream);
	pages_free(&server->pages);
	free(server);
}

static int server_start(int fd, const struct tcp *tcp, const struct view *view,
			struct server **result, struct nvl_error *err)
{
	/* With epoll, libmicrohttpd 0.9.75 spins for as long as a TLS handshake is unfinished. */
	unsigned int flags = MHD_USE_POLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME;
	struct MHD_OptionItem tls[4] = { { MHD_OPTION_END } };
	struct server *server = xzalloc(sizeof(*server));

	server->local = !tcp;
	server->pages.view = view;
	clients_init(&server->clients);
	server->stream = stream_new(view, &server->clients);
	server->controls = deferred_new(view, 1, MHD_HTTP_CONFLICT,
					"another release or resume is under way; try again");
	server->queries = deferred_new(view, MAX_WAITING_QUERIES, MHD_HTTP_SERVICE_UNAVAILABLE,
				       "too many requests wait for the journal; try again");
	if (tcp && tcp->token) {
		server->token = tcp->token;
		flags |= MHD_USE_TLS;
		tls[0] = (struct MHD_OptionItem){ MHD_OPTION_HTTPS_MEM_CERT, 0, tcp->cert };
		tls[1] = (struct MHD_OptionItem){ MHD_OPTION_HTTPS_MEM_KEY, 0, tcp->key };
		tls[2] = (struct MHD_OptionItem){ MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_PRIORITIES };
	}

	/* The library's own limit leaves room for those pushed out and not yet closed. */
	/* clang-format off */
	server->http = MHD_start_daemon(flags, 0, NULL, NULL, on_request, server,
		MHD_OPTION_LISTEN_SOCKET, fd,
		MHD_OPTION_CONNECTION_LIMIT, MAX_CLIENTS + MAX_CLIENTS / 4,
		MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
		MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)REQUEST_BYTES,
		MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
		MHD_OPTION_NOTIFY_COMPLETED, on_request_end, server,
		MHD_OPTION_ARRAY, tls,
		MHD_OPTION_END);
	/* clang-format on */
	if (!server->http) {
		server_free(server);
		return nvl_fail(err, EIO, "cannot start the HTTP server: %s", strerror(errno));
	}
	*result = server;
	return 0;
}

int server_start_local(int fd, const struct view *view, struct server **server,
		       struct nvl_error *err)
{
	return server_start(fd, NULL, view, server, err);
}

int server_start_tcp(struct tcp *tcp, const struct view *view, struct server **server,
		     struct nvl_error *err)
{
	int fd = tcp->fd;

	tcp->fd = -1;
	return server_start(fd, tcp, view, server, err);
}

void server_stop(struct server *server)
{
	if (!server)
		return;
	deferred_finish(server->controls);
	deferred_finish(server->queries);
	stream_stop(server->stream);
	MHD_stop_daemon(server->http);
	server_free(server);
}
