// SPDX-License-Identifier: GPL-2.0
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "control.h"

void control_init(struct control *control, struct nvl_sampler *sampler)
{
	*control = (struct control){ .sampler = sampler, .lock = PTHREAD_MUTEX_INITIALIZER };
}

static const char *past_tense(const struct nvl_request *request)
{
	return request->kind == NVL_REQUEST_RELEASE ? "released" : "resumed";
}

static void *run(void *arg)
{
	struct control *control = arg;

	control->result = nvl_sampler_call(control->sampler, &control->request, &control->err);
	if (control->result)
		nvl_log("not %s: %s", past_tense(&control->request), control->err.text);
	else
		nvl_log("%s on request", past_tense(&control->request));
	MHD_resume_connection(control->connection);
	return NULL;
}

static void join(struct control *control)
{
	if (control->joinable)
		pthread_join(control->thread, NULL);
	control->joinable = false;
}

static bool permitted(struct MHD_Connection *connection)
{
	const union MHD_ConnectionInfo *info =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD);
	struct ucred peer;
	socklen_t len = sizeof(peer);

	if (!info || getsockopt(info->connect_fd, SOL_SOCKET, SO_PEERCRED, &peer, &len))
		return false;
	return peer.uid == 0 || peer.uid == geteuid();
}

static enum MHD_Result serve(struct control *control, struct MHD_Connection *connection,
			     const struct nvl_request *request)
{
	if (control->connection == connection) {
		join(control);
		control->connection = NULL;
		if (control->result)
			return reply_line(connection, MHD_HTTP_SERVICE_UNAVAILABLE,
					  control->err.text);
		return reply_line(connection, MHD_HTTP_OK, past_tense(request));
	}
	if (control->closed)
		return reply_line(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "nvld is stopping");
	if (control->connection)
		return reply_line(connection, MHD_HTTP_CONFLICT,
				  "another release or resume is under way; try again");

	control->connection = connection;
	control->request = *request;
	MHD_suspend_connection(connection);
	control->thread = nvl_thread_start(run, control);
	control->joinable = true;
	return MHD_YES;
}

enum MHD_Result control_serve(struct control *control, struct MHD_Connection *connection,
			      const struct nvl_request *request)
{
	enum MHD_Result result;

	if (!permitted(connection))
		return reply_line(connection, MHD_HTTP_FORBIDDEN,
				  "only root or nvld's own user may do this; try sudo");
	pthread_mutex_lock(&control->lock);
	result = serve(control, connection, request);
	pthread_mutex_unlock(&control->lock);
	return result;
}

void control_forget(struct control *control, const struct MHD_Connection *connection)
{
	pthread_mutex_lock(&control->lock);
	if (control->connection == connection) {
		join(control);
		control->connection = NULL;
	}
	pthread_mutex_unlock(&control->lock);
}

void control_finish(struct control *control)
{
	pthread_mutex_lock(&control->lock);
	control->closed = true;
	join(control);
	pthread_mutex_unlock(&control->lock);
}
