// SPDX-License-Identifier: GPL-2.0
/* The "nvml" source: this host's GPUs, straight from the driver. */
#include "source/source.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "jobs/lookup.h"
#include "model/driver.h"
#include "source/nvml/session.h"

#define IDENTITY_INTERVALS 60
#define PROCESSES_MS 60000

#define READ_WAIT_MS 500LL
#define ATTACH_WAIT_MS 20000 /* without persistence mode, each GPU takes a second or so to wake */
#define DAEMON_ATTACH_WAIT_MS 900
#define REFRESH_WAIT_MS 10000
#define RELEASE_WAIT_MS 3000

struct nvml_source {
	struct nvl_source source;
	struct nvml_session *session;
	char host_name[NVL_TEXT_SIZE];
	s64 interval_ms;
	bool read_activity;
	struct nvl_job_lookup *jobs; /* NULL if processes are not listed */
};

static const struct nvl_config_section nvml_section = { "nvml", (const char *const[]){
									"list_processes", NULL } };
NVL_CONFIG_SECTION(nvml_section);

static struct nvml_periods periods_of(const struct nvml_source *nvml)
{
	/* Half an interval early, so that jitter does not put a reading off by a whole one. */
	s64 early_ms = nvml->interval_ms / 2;

	return (struct nvml_periods){
		.status_ms =
			nvl_samples_per_status(nvml->interval_ms) * nvml->interval_ms - early_ms,
		.identity_ms = IDENTITY_INTERVALS * nvml->interval_ms - early_ms,
		.activity = nvml->read_activity,
		.processes_ms = nvml->jobs ? PROCESSES_MS : 0,
	};
}

static bool attached(const struct nvml_session *session)
{
	return session->phase == NVML_ATTACHED && !session->broken;
}

static int why_detached(const struct nvml_session *session, struct nvl_error *err)
{
	if (session->released)
		return nvl_fail(err, EAGAIN, "released on request: run 'nvlctl resume' to go on");
	if (session->error)
		return nvl_fail(err, -session->error, "%s", session->why.text);
	return nvl_fail(err, ETIMEDOUT,
			"the NVIDIA driver has not answered yet: if this lasts, see dmesg");
}

/* Being barred from every GPU is an error of the user's, not a state of the GPUs. */
static int check_usable(const struct nvml_session *session, struct nvl_error *err)
{
	if (!attached(session))
		return why_detached(session, err);

	array_for_each(slot, session->table.slots, session->table.nr_slots)
		if (!nvml_refused(slot->fault))
			return 0;
	nvml_explain(session->table.slots[0].fault, err);
	return -EACCES;
}

static void nvml_close(struct nvl_source *source)
{
	struct nvml_source *nvml = container_of(source, struct nvml_source, source);

	nvml_session_stop(nvml->session);
	nvl_job_lookup_free(nvml->jobs);
	free(nvml);
}

static int nvml_open(const struct nvl_source_config *config, struct nvl_source **source,
		     struct nvl_error *err)
{
	/* A file that cannot be read does not stop the GPUs being read, but it may have said no. */
	bool list_processes = !nvl_settings_need(config->settings, NVL_SETTINGS_FILE, err);
	int error = nvl_config_bool(&config->settings->file, nvml_section.name, "list_processes",
				    &list_processes, err);
	struct nvml_periods periods;
	struct nvml_source *nvml;

	if (error)
		return error;
	nvml = xzalloc(sizeof(*nvml));
	nvl_text_set(nvml->host_name, config->host_name);
	nvml->interval_ms = config->interval_ms;
	nvml->read_activity = !config->verdict_only;
	nvml->jobs = list_processes ? nvl_job_lookup_new(&config->settings->file, !config->daemon) :
				      NULL;
	periods = periods_of(nvml);
	nvml->session = nvml_session_start(&periods);

	pthread_mutex_lock(&nvml->session->lock);
	nvml_session_wait_attached(nvml->session,
				   config->daemon ? DAEMON_ATTACH_WAIT_MS : ATTACH_WAIT_MS);
	if (!config->daemon)
		error = check_usable(nvml->session, err);
	pthread_mutex_unlock(&nvml->session->lock);

	if (error)
		nvml_close(&nvml->source);
	else
		*source = &nvml->source;
	return error;
}

static int report(const struct nvml_source *nvml, struct nvl_snapshot *snap, struct nvl_error *err)
{
	struct nvml_session *session = nvml->session;
	struct nvl_error why;
	struct nvl_node *node;

	if (!session->table.nr_slots)
		return why_detached(session, err);

	node = nvl_node_add(snap, nvml->host_name);
	node->age_ms = 0;
	/* The ages below count back from now, which may be long after the read began. */
	node->time_ms = nvl_wall_ms();
	node->interval_ms = nvml->interval_ms;
	node->driver_unloads = session->driver_unloads;
	nvl_text_set(node->driver_version, session->driver_version);
	nvml_table_report(&session->table, node);
	if (attached(session) && !session->released) {
		nvml_session_report_xid_gaps(session, node);
		return 0;
	}

	why_detached(session, &why);
	nvl_for_each_device(dev, node)
		nvl_device_silence(
			dev, session->released ? NVL_DEVICE_STATE_RELEASED : NVL_DEVICE_STATE_STALE,
			why.text);
	return 0;
}

static int nvml_read(struct nvl_source *source, struct nvl_snapshot *snap, struct nvl_error *err)
{
	struct nvml_source *nvml = container_of(source, struct nvml_source, source);
	struct nvml_session *session = nvml->session;
	int error;

	pthread_mutex_lock(&session->lock);
	session->periods = periods_of(nvml);
	if (!session->released)
		nvml_session_sample(session, min(nvml->interval_ms * 3 / 4, READ_WAIT_MS));
	error = report(nvml, snap, err);
	pthread_mutex_unlock(&session->lock);
	if (!error && nvml->jobs)
		nvl_job_lookup_apply(nvml->jobs, &snap->nodes[snap->nr_nodes - 1]);
	return error;
}

static int release(struct nvml_session *session, struct nvl_error *err)
{
	if (nvml_session_release(session, RELEASE_WAIT_MS))
		return 0;

	nvml_for_each_reader(reader, session) {
		if (!reader->busy)
			continue;
		/* The other GPUs must not go unwatched for a release that cannot happen. */
		session->released = false;
		return nvl_fail(err, EBUSY,
				"gpu%zu is stuck in a call to NVML, which keeps every "
				"handle open: stop nvld to free them",
				reader->has_slot ? reader->slot : reader->gpu.index);
	}
	return nvl_fail(err, EBUSY,
			"NVML has not closed yet: try again, or stop nvld to free the GPUs now");
}

static int resume(struct nvml_session *session, struct nvl_error *err)
{
	session->released = false;
	session->retry_ms = 0;
	if (session->phase == NVML_DETACHED)
		session->error = 0;
	nvl_worker_wake(&session->supervisor);
	nvml_session_wait_attached(session, DAEMON_ATTACH_WAIT_MS);
	if (session->phase == NVML_DETACHED && session->error)
		return nvl_fail(err, EIO, "%s; it keeps trying", session->why.text);
	return 0;
}

static int nvml_control(struct nvl_source *source, const struct nvl_request *request,
			struct nvl_error *err)
{
	struct nvml_source *nvml = container_of(source, struct nvml_source, source);
	struct nvml_session *session = nvml->session;
	int error = 0;

	pthread_mutex_lock(&session->lock);
	if (request->kind == NVL_REQUEST_RELEASE)
		error = release(session, err);
	else if (request->kind == NVL_REQUEST_RESUME)
		error = resume(session, err);
	else if (request->kind == NVL_REQUEST_INTERVAL)
		nvml->interval_ms = request->value;
	else if (request->kind == NVL_REQUEST_REFRESH && !session->released)
		nvml_session_refresh(session, REFRESH_WAIT_MS);
	pthread_mutex_unlock(&session->lock);
	return error;
}

static const struct nvl_source_type nvml_source_type = {
	.name = "nvml",
	.role = NVL_SOURCE_LOCAL,
	.rank = 30,
	.asks_driver = true,
	.reads_hardware = true,
	.open = nvml_open,
	.read = nvml_read,
	.control = nvml_control,
	.close = nvml_close,
};
NVL_SOURCE(nvml_source_type);
