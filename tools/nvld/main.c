// SPDX-License-Identifier: GPL-2.0
/*
 * nvld starts in three steps. It opens what needs privileges, while it has one thread. It drops
 * them. Only then does it load NVML, start threads and listen.
 */
#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/signals.h"
#include "host.h"
#include "incidents.h"
#include "journal/acks.h"
#include "local_socket.h"
#include "mirror.h"
#include "privileges.h"
#include "server.h"
#include "settings.h"

/* Clients that come this early wait in the backlog, so that their first reply has rates. */
#define FIRST_RATES_MS 700
/* With a history they wait longer, because a reply from before it counts could pass a bad host. */
#define RESTORE_MS 3000

struct daemon {
	struct settings settings;
	struct host *host; /* until the sampler has it */
	struct view view;
	struct incidents *incidents;
	struct mirror *mirror;
	struct local_socket local;
	int local_fd;
	struct tcp tcp;
	struct server *local_server;
	struct server *tcp_server;
	int signal_fd;
};

static int bind_sockets(struct daemon *daemon, struct nvl_error *err)
{
	const struct settings *settings = &daemon->settings;
	const char *path = settings->common.network.socket_path;
	int ret;

	ret = tcp_bind(&daemon->tcp, nvl_arg(&settings->args, "listen"), &settings->common.network,
		       err);
	if (ret)
		return ret;
	ret = local_socket_bind(&daemon->local, path, err);
	if (ret >= 0) {
		daemon->local_fd = ret;
		return 0;
	}

	/* An ordinary user, or a second daemon, who asked for TCP alone can do without it. */
	if (!nvl_arg(&settings->args, "listen") || daemon->tcp.fd < 0 ||
	    nvl_arg(&settings->args, "socket") || strcmp(path, NVL_DAEMON_SOCKET))
		return ret;
	nvl_log("going on without a local socket: %s", err->text);
	return 0;
}

/* This machine's logs say nothing about simulated or recorded GPUs. */
static bool reads_this_machine(const struct daemon *daemon)
{
	return !nvl_arg(&daemon->settings.args, "sim") &&
	       !nvl_arg(&daemon->settings.args, "replay");
}

static int open_kernel_log(struct daemon *daemon, struct nvl_error *err)
{
	const struct nvl_args *args = &daemon->settings.args;
	struct nvl_klog *log = NULL;
	int ret = 0;

	if (reads_this_machine(daemon))
		ret = nvl_klog_open(args, &log, err);
	if (ret > 0)
		nvl_log("%s", err->text);
	daemon->view.history = nvl_history_new_local(NULL, log);
	nvl_history_keep_acks(daemon->view.history);
	daemon->incidents = incidents_open(&daemon->view);
	return min(ret, 0);
}

static int watch_services(struct daemon *daemon, struct nvl_error *err)
{
	struct nvl_service_watch *services;
	int ret = nvl_service_watch_open(&daemon->settings.common.file, &services, err);

	if (ret)
		return ret;
	if (reads_this_machine(daemon))
		nvl_service_watch_prepare(services);
	nvl_history_watch_services(daemon->view.history, services);
	return 0;
}

static int open_privileged(struct daemon *daemon, struct nvl_error *err)
{
	int ret = bind_sockets(daemon, err) ?: open_kernel_log(daemon, err);

	ret = ret ?: watch_services(daemon, err);
	if (ret)
		return ret;
	daemon->host = host_open(&daemon->settings.source);
	if (reads_this_machine(daemon))
		host_watch_adapters(daemon->host, &daemon->settings.common.file);
	if (daemon->settings.mirror)
		daemon->mirror = mirror_open();
	return 0;
}

static int start_sampling(struct daemon *daemon, struct nvl_error *err)
{
	const struct nvl_source_config *config = &daemon->settings.source;
	struct nvl_source *source;
	int ret = host_start(daemon->host, config, &source, err);

	daemon->host = NULL;
	if (!ret)
		daemon->view.sampler =
			nvl_sampler_start_with(source, config->interval_ms, daemon->view.history);
	return ret;
}

static void record_sample(struct nvl_snapshot *snap, void *view)
{
	view_label(view, snap);
	nvl_archive_add(((struct view *)view)->archive, snap);
}

/* The journal on disk counts from the first sample that begins after it was read. */
static void wait_for_restored_sample(struct daemon *daemon)
{
	const struct nvl_request read_now = { NVL_REQUEST_INTERVAL, daemon->view.interval_ms };
	s64 deadline_ms = nvl_monotonic_ms() + RESTORE_MS;
	struct nvl_sampler *sampler = daemon->view.sampler;
	u64 reads = nvl_sampler_wait(sampler, 0, 0);

	while (nvl_history_restoring(daemon->view.history) && nvl_monotonic_ms() < deadline_ms) {
		/* The second read comes soon by itself. */
		if (reads > 1)
			nvl_sampler_post(sampler, &read_now);
		reads = nvl_sampler_wait(sampler, reads, deadline_ms - nvl_monotonic_ms());
	}
}

/* The files are named after the node, and a simulated one brings its own name. */
static int start_history(struct daemon *daemon, struct nvl_error *err)
{
	const struct nvl_archive_settings *settings = &daemon->settings.history;
	struct view *view = &daemon->view;
	struct nvl_snapshot *snap;
	int ret;

	nvl_sampler_wait(view->sampler, 0, RESTORE_MS);
	snap = view_snapshot(view, 0);
	ret = nvl_archive_open(settings, snap->nodes->name, &view->archive, err);
	/* A replay brings its own events. */
	if (!ret && !snap->replayed)
		view->journal = nvl_journal_writer_start(daemon->view.history, view->archive,
							 settings->dir, snap->nodes);
	nvl_snapshot_free(snap);
	if (!ret)
		wait_for_restored_sample(daemon);
	return ret;
}

static int warm_up(struct daemon *daemon, struct nvl_error *err)
{
	struct view *view = &daemon->view;
	int ret;

	if ((daemon->local_fd >= 0 && listen(daemon->local_fd, SOMAXCONN)) ||
	    (daemon->tcp.fd >= 0 && listen(daemon->tcp.fd, SOMAXCONN)))
		return nvl_fail(err, errno, "cannot listen: %s", strerror(errno));
	ret = daemon->settings.history.dir ? start_history(daemon, err) : 0;
	if (ret)
		return ret;
	nvl_sampler_wait(view->sampler, 1, FIRST_RATES_MS);
	if (view->archive)
		nvl_sampler_tap(view->sampler, NVL_HISTORY_MS, record_sample, view);
	incidents_start(daemon->incidents);
	return 0;
}

static int start_serving(struct daemon *daemon, struct nvl_error *err)
{
	int local_fd = daemon->local_fd;
	int ret;

	if (daemon->tcp.fd >= 0) {
		ret = server_start_tcp(&daemon->tcp, &daemon->view, &daemon->tcp_server, err);
		if (ret)
			return ret;
		nvl_log("listening on %s", nvl_address_text(&daemon->tcp.address).text);
	}
	if (local_fd >= 0) {
		daemon->local_fd = -1;
		ret = server_start_local(local_fd, &daemon->view, &daemon->local_server, err);
		if (ret)
			return ret;
		nvl_log("listening on unix:%s", daemon->local.path);
	}
	return 0;
}

static int start(struct daemon *daemon, struct nvl_error *err)
{
	const struct settings *settings = &daemon->settings;
	int ret;

	view_init(&daemon->view, &settings->source, &settings->common.limits);
	ret = open_privileged(daemon, err);
	if (!ret)
		ret = privileges_drop(nvl_arg(&settings->args, "user"), err);
	if (!ret)
		ret = start_sampling(daemon, err);
	if (!ret)
		ret = warm_up(daemon, err);
	if (!ret && daemon->mirror)
		ret = mirror_start(daemon->mirror, &settings->common, &daemon->view, err);
	if (!ret)
		ret = start_serving(daemon, err);
	return ret;
}

static void stop(struct daemon *daemon)
{
	struct view *view = &daemon->view;

	mirror_close(daemon->mirror);
	server_stop(daemon->tcp_server);
	server_stop(daemon->local_server);
	incidents_close(daemon->incidents);
	local_socket_remove(&daemon->local);
	if (daemon->local_fd >= 0)
		close(daemon->local_fd);
	if (view->sampler)
		nvl_sampler_tap(view->sampler, 0, NULL, NULL);
	if (view->archive && (!view->journal || nvl_journal_writer_stop(view->journal)))
		nvl_archive_close(view->archive);
	if (view->sampler)
		nvl_sampler_stop(view->sampler);
	else
		nvl_history_free(daemon->view.history);
	host_close(daemon->host);
	tcp_free(&daemon->tcp);
	settings_free(&daemon->settings);
}

static void wait_for_signal(const struct daemon *daemon)
{
	struct pollfd wait = { .fd = daemon->signal_fd, .events = POLLIN };

	while (!wait.revents)
		poll(&wait, 1, -1);
}

int main(int argc, char **argv)
{
	struct daemon daemon = { .local_fd = -1, .tcp.fd = -1 };
	struct nvl_error err;
	int ret;

	/* The threads take turns with the same few hundred kilobytes; one heap serves them all. */
	mallopt(M_ARENA_MAX, 1);

	ret = settings_load(&daemon.settings, argc, argv, &err);
	if (!ret)
		ret = nvl_signals_catch(&daemon.signal_fd, &err);
	if (!ret)
		ret = start(&daemon, &err);
	if (!ret)
		wait_for_signal(&daemon);
	stop(&daemon);

	if (ret >= 0)
		return 0;
	nvl_log("%s", err.text);
	return ret == -EINVAL ? NVL_EXIT_USAGE : NVL_EXIT_ERROR;
}
