// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/clock.h"
#include "net/http.h"

#define PATIENCE_MS 60000

/* Listens on a socket of its own. serve() takes one request, which ends with @last_words. */
struct server {
	char dir[32];
	struct nvl_address address;
	int fd;
	const char *last_words;
	char request[4096];
	struct nvl_http *http;
};

static int server_setup(void **state)
{
	struct server *server = xzalloc(sizeof(*server));
	struct sockaddr_un name = { .sun_family = AF_UNIX };

	*state = server;
	nvl_text_set(server->dir, "/tmp/nvl-http-XXXXXX");
	assert_non_null(mkdtemp(server->dir));
	nvl_text_setf(name.sun_path, "%s/socket", server->dir);
	nvl_text_set(server->address.path, name.sun_path);
	server->address.scheme = NVL_SCHEME_UNIX;
	server->http = nvl_http_new();
	server->fd = socket(AF_UNIX, SOCK_STREAM, 0);
	return bind(server->fd, (struct sockaddr *)&name, sizeof(name)) || listen(server->fd, 4);
}

static int server_teardown(void **state)
{
	struct server *server = *state;

	nvl_http_free(server->http);
	close(server->fd);
	unlink(server->address.path);
	rmdir(server->dir);
	free(server);
	return 0;
}

static void *serve(void *context)
{
	struct server *server = context;
	int fd = accept(server->fd, NULL, NULL);
	ssize_t len = 0, got = 1;

	while (got > 0 && !strstr(server->request, server->last_words)) {
		got = read(fd, server->request + len, sizeof(server->request) - 1 - len);
		len += got;
	}
	dprintf(fd, "HTTP/1.1 201 Created\r\nX-Auth-Token:  abc \r\nContent-Length: 2\r\n\r\nok");
	close(fd);
	return NULL;
}

static void a_post_carries_its_parts_and_the_reply_its_headers(void **state)
{
	struct server *server = *state;
	const struct nvl_http_request request = {
		.address = &server->address,
		.path = "/sessions?a=b",
		.method = "POST",
		.body = "{}",
		.headers = (const char *const[]){ "Content-Type: application/json", NULL },
		.user = "me",
		.password = "secret",
		.timeout_ms = PATIENCE_MS,
	};
	struct nvl_http_reply reply;
	pthread_t thread;

	server->last_words = "\r\n\r\n{}";
	thread = nvl_thread_start(serve, server);
	assert_int_equal(nvl_http_fetch(server->http, &request, &reply), 0);
	pthread_join(thread, NULL);

	assert_non_null(strstr(server->request, "POST /sessions?a=b HTTP/1.1\r\n"));
	assert_non_null(strstr(server->request, "\r\nContent-Type: application/json\r\n"));
	assert_non_null(strstr(server->request, "\r\nAuthorization: Basic bWU6c2VjcmV0\r\n"));
	assert_int_equal(reply.status, 201);
	assert_string_equal(reply.body, "ok");
	assert_string_equal(nvl_http_header(&reply, "x-auth-token"), "abc");
	assert_null(nvl_http_header(&reply, "X-Auth"));
	nvl_http_reply_free(&reply);
}

static void outside_text_cannot_add_a_header_or_change_the_host(void **state)
{
	struct server *server = *state;
	struct nvl_http_request request = {
		.address = &server->address,
		.path = "/",
		.headers = (const char *const[]){ "A: b\r\nC: d", NULL },
		.timeout_ms = PATIENCE_MS,
	};
	struct nvl_http_reply reply;

	assert_int_equal(nvl_http_fetch(server->http, &request, &reply), -EIO);
	assert_non_null(strstr(reply.why.text, "line break"));
	request.headers = NULL;
	request.path = "@localhost/";
	assert_int_equal(nvl_http_fetch(server->http, &request, &reply), -EIO);
	assert_non_null(strstr(reply.why.text, "does not begin with /"));
}

static void note_error(struct nvl_http_reply *reply, void *context)
{
	*(int *)context = reply->error;
}

static void a_request_ends_at_its_deadline_unless_cancelled(void **state)
{
	struct server *server = *state;
	const struct nvl_http_request request = { &server->address, "/", .timeout_ms = 20 };
	int kept = 0, cancelled = 0;

	nvl_http_start(server->http, &request, note_error, &kept);
	nvl_http_start(server->http, &request, note_error, &cancelled);
	nvl_http_cancel(server->http, &cancelled);
	assert_int_equal(nvl_http_run(server->http, nvl_monotonic_ms() + PATIENCE_MS), 0);
	assert_int_equal(kept, -ETIMEDOUT);
	assert_int_equal(cancelled, 0);
}

static bool permitted(const char *text)
{
	struct nvl_address address;
	struct nvl_error err;

	assert_int_equal(nvl_address_parse(&address, text, &err), 0);
	assert_int_equal(nvl_address_permit(&address, true, &err), 0);
	return !nvl_address_permit(&address, false, &err);
}

static void plain_http_is_for_loopback(void **state)
{
	assert_true(permitted("http://LocalHost:1"));
	assert_true(permitted("http://127.9.9.9"));
	assert_true(permitted("http://[0::1]"));
	assert_true(permitted("http://[::ffff:127.0.0.1]"));
	assert_true(permitted("https://tray01"));
	assert_true(permitted("unix:/socket"));
	assert_false(permitted("http://tray01"));
	assert_false(permitted("http://128.0.0.1"));
	assert_false(permitted("http://127.0.0.1.example"));
	assert_false(permitted("http://localhost.example"));
	assert_false(permitted("http://[::ffff:10.0.0.127]"));
}

#define server_test(test) cmocka_unit_test_setup_teardown(test, server_setup, server_teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		server_test(a_post_carries_its_parts_and_the_reply_its_headers),
		server_test(outside_text_cannot_add_a_header_or_change_the_host),
		server_test(a_request_ends_at_its_deadline_unless_cancelled),
		cmocka_unit_test(plain_http_is_for_loopback),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
