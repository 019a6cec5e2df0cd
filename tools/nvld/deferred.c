// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <unistd.h>

#include "base/worker.h"
#include "deferred.h"

/* A handler that waits for the GPUs gives up before this. One that is still stuck is in the disk. */
#define STOP_WAIT_MS 15000
#define STOPPING "nvld is stopping"

struct job {
	struct job *next;
	struct MHD_Connection *connection;
	deferred_handler *handler;
	struct deferred_request request;
	bool answered;
};

/* The worker's lock covers the list. Only the server's thread adds and removes jobs. */
struct deferred {
	struct nvl_worker worker;
	const struct view *view;
	size_t max_waiting;
	unsigned int busy_status;
	const char *busy_line;
	struct job *jobs; /* oldest first */
	bool closed;
};

static struct job *next_job(struct deferred *deferred)
{
	struct job *job = deferred->jobs;

	while (job && job->answered)
		job = job->next;
	return job;
}

static s64 deferred_work(struct nvl_worker *worker)
{
	struct deferred *deferred = container_of(worker, struct deferred, worker);
	struct MHD_Connection *connection;
	struct job *job;

	pthread_mutex_lock(&worker->lock);
	job = next_job(deferred);
	pthread_mutex_unlock(&worker->lock);
	if (!job)
		return NVL_WORKER_NEVER;
	job->handler(&job->request);

	pthread_mutex_lock(&worker->lock);
	job->answered = true;
	connection = job->connection;
	pthread_mutex_unlock(&worker->lock);
	MHD_resume_connection(connection);
	return 0;
}

static const struct nvl_worker_ops deferred_ops = { .work = deferred_work };

struct deferred *deferred_new(const struct view *view, size_t max_waiting, unsigned int busy_status,
			      const char *busy_line)
{
	struct deferred *deferred = xzalloc(sizeof(*deferred));

	nvl_worker_init(&deferred->worker, &deferred_ops);
	deferred->view = view;
	deferred->max_waiting = max_waiting;
	deferred->busy_status = busy_status;
	deferred->busy_line = busy_line;
	return deferred;
}

/* The library keeps these strings until the request ends, which a suspended one cannot. */
static enum MHD_Result add_param(void *params, enum MHD_ValueKind kind, const char *name,
				 const char *value)
{
	nvl_args_add(params, name, value ?: "");
	return MHD_YES;
}

static struct job *job_new(const struct deferred *deferred, struct MHD_Connection *connection,
			   deferred_handler *handler, const void *arg)
{
	struct job *job = xzalloc(sizeof(*job));

	job->connection = connection;
	job->handler = handler;
	job->request.view = deferred->view;
	job->request.arg = arg;
	job->request.uid = connection_uid(connection);
	MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_param,
				  &job->request.params);
	return job;
}

static enum MHD_Result send_answer(struct job *job)
{
	struct deferred_request *request = &job->request;
	struct MHD_Response *response;
	enum MHD_Result result;

	if (!request->json)
		return reply_line(job->connection, request->status, request->line.text);
	response = reply_new(request->json, "application/json");
	request->json = NULL;
	if (!response)
		return MHD_NO;
	result = MHD_queue_response(job->connection, request->status, response);
	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result serve(struct deferred *deferred, struct MHD_Connection *connection,
			     deferred_handler *handler, const void *arg)
{
	struct job **last = &deferred->jobs;
	size_t waiting = 0;

	for (; *last; last = &(*last)->next) {
		if ((*last)->connection == connection)
			return send_answer(*last);
		waiting += !(*last)->answered;
	}
	if (deferred->closed)
		return reply_line(connection, MHD_HTTP_SERVICE_UNAVAILABLE, STOPPING);
	if (waiting >= deferred->max_waiting)
		return reply_line(connection, deferred->busy_status, deferred->busy_line);

	*last = job_new(deferred, connection, handler, arg);
	MHD_suspend_connection(connection);
	/* Most daemons are never asked, and so never need the thread. */
	if (!deferred->worker.started)
		nvl_worker_start(&deferred->worker);
	return MHD_YES;
}

enum MHD_Result deferred_serve(struct deferred *deferred, struct MHD_Connection *connection,
			       deferred_handler *handler, const void *arg)
{
	enum MHD_Result result;

	pthread_mutex_lock(&deferred->worker.lock);
	result = serve(deferred, connection, handler, arg);
	pthread_mutex_unlock(&deferred->worker.lock);
	nvl_worker_wake(&deferred->worker);
	return result;
}

void deferred_forget(struct deferred *deferred, const struct MHD_Connection *connection)
{
	pthread_mutex_lock(&deferred->worker.lock);
	for (struct job **link = &deferred->jobs, *job; (job = *link); link = &job->next) {
		if (job->connection != connection)
			continue;
		*link = job->next;
		nvl_args_free(&job->request.params);
		free(job->request.json);
		free(job);
		break;
	}
	pthread_mutex_unlock(&deferred->worker.lock);
}

void deferred_finish(struct deferred *deferred)
{
	struct nvl_worker *worker = &deferred->worker;

	pthread_mutex_lock(&worker->lock);
	deferred->closed = true;
	pthread_mutex_unlock(&worker->lock);
	/* The handler uses all that the caller would go on to free. */
	if (!nvl_worker_stop(worker, STOP_WAIT_MS)) {
		nvl_log("a request is stuck, so the latest events may not be saved");
		_exit(NVL_EXIT_ERROR);
	}

	pthread_mutex_lock(&worker->lock);
	for (struct job *job; (job = next_job(deferred));) {
		job->request.status = MHD_HTTP_SERVICE_UNAVAILABLE;
		nvl_error_set(&job->request.line, STOPPING);
		job->answered = true;
		MHD_resume_connection(job->connection);
	}
	pthread_mutex_unlock(&worker->lock);
}

void deferred_free(struct deferred *deferred)
{
	free(deferred);
}
