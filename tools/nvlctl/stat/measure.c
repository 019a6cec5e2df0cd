// SPDX-License-Identifier: GPL-2.0
#include "measure.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "model/node.h"
#include "result_json.h"
#include "sampling/select.h"
#include "tally.h"

#define POLL_MS 100LL /* for a sample that cannot be asked for */
#define SEND_MS 300 /* left, before the deadline, to send the result */

struct measurement {
	int fd;
	const struct nvl_selection *selection;
	struct nvl_args direct_args; /* the user's, with --source nvml */
	struct nvl_source *source;
	bool direct; /* each read takes a new sample */
	s64 interval_ms;
	struct tally tally;
	bool pending;
	struct nvl_error failure; /* of the last read or of opening the source; or "" */
	struct nvl_error mismatch; /* why the selection has never matched in full; or "" */
	bool matched;
};

/* Opening NVML would undo "nvlctl release", and so block a reset. */
static bool daemon_released_gpus(const struct nvl_source_config *config)
{
	struct nvl_snapshot *snap;
	struct nvl_source *daemon;
	struct nvl_error ignored;
	bool released = false;

	if (nvl_source_open(nvl_source_type_find("daemon"), config, &daemon, &ignored))
		return false;
	if (!nvl_source_read(daemon, &snap, &ignored) && snap->nr_nodes)
		released = nvl_node_find_device(dev, snap->nodes,
						dev->state == NVL_DEVICE_STATE_RELEASED);
	nvl_snapshot_free(snap);
	nvl_source_close(daemon);
	return released;
}

/* A daemon's sample is up to an interval old, so this host's GPUs are read directly if possible. */
static int open_source(struct measurement *self, const struct nvl_settings *settings,
		       struct nvl_error *err)
{
	const struct nvl_args *args = settings->args;
	struct nvl_source_config config, direct;
	int ret = nvl_source_configure(&config, settings, err);

	if (ret)
		return ret;
	self->interval_ms = config.interval_ms;
	config.window_ms = 0;
	if (!nvl_source_chosen_by(args) && !daemon_released_gpus(&config)) {
		array_for_each(arg, args->given, args->nr_given)
			nvl_args_add(&self->direct_args, arg->name, arg->value);
		nvl_args_add(&self->direct_args, "source", "nvml");
		direct = config;
		direct.args = &self->direct_args;
		nvl_source_select(&direct, &self->source, err);
	}
	ret = self->source ? 0 : nvl_source_select(&config, &self->source, err);
	self->direct = !ret && nvl_text_is(self->source->type->name, "nvml", "sim");
	return ret;
}

static void take_sample(struct measurement *self)
{
	struct nvl_snapshot *snap;

	if (!self->source || nvl_source_read(self->source, &snap, &self->failure))
		return;
	self->failure.text[0] = '\0';
	array_for_each(problem, snap->problems, snap->nr_problems)
		if (!problem->has_gap && !snap->pending)
			nvl_error_set(&self->failure, "%s: %s", problem->source, problem->message);
	self->pending = snap->pending;
	snap->interval_ms = self->interval_ms;
	tally_select(&self->tally, snap, self->selection);
	tally_add(&self->tally, snap, nvl_monotonic_ms());
	if (!self->matched)
		self->matched = !nvl_selection_resolve(self->selection, snap, &self->mismatch);
	nvl_snapshot_free(snap);
}

/* False if @until_ms came first. Without a parent there is nobody to measure for. */
static bool wait_for_request(struct measurement *self, s64 until_ms,
			     struct measure_request *request)
{
	struct pollfd parent = { self->fd, POLLIN };

	if (poll(&parent, 1, max(until_ms - nvl_monotonic_ms(), 0LL)) <= 0)
		return false;
	if (read(self->fd, request, sizeof(*request)) != sizeof(*request))
		*request = (struct measure_request){};
	return true;
}

static void sample_until_request(struct measurement *self, struct measure_request *request)
{
	const char *warning = "";
	s64 due_ms;

	take_sample(self);
	for (; self->pending; take_sample(self))
		if (wait_for_request(self, nvl_monotonic_ms() + POLL_MS, request))
			return;
	if (!self->tally.nr_gpus)
		warning = self->failure.text;
	else if (!self->matched && !nvl_selection_by_process(self->selection))
		warning = self->mismatch.text;
	dprintf(self->fd, "%c%s\n", MEASURE_READY, warning);

	for (due_ms = nvl_monotonic_ms() + self->interval_ms;
	     !wait_for_request(self, due_ms, request);
	     due_ms = max(due_ms + self->interval_ms, nvl_monotonic_ms() + SHORTEST_RATE_MS)) {
		take_sample(self);
		tally_sum_rates(&self->tally, nvl_monotonic_ms());
	}
}

static void send_result(struct measurement *self)
{
	struct result result;
	char *line;

	result_init(&result);
	tally_result(&self->tally, !self->direct, &result);
	if (self->failure.text[0])
		result_note(&result, "%s%s",
			    result.nr_gpus ? "" : "not measured: ", self->failure.text);
	if (!self->matched && self->mismatch.text[0])
		result_note(&result, "%s", self->mismatch.text);
	if (!self->direct && result.nr_gpus)
		result_note(
			&result,
			"the GPUs were not read directly. Bytes run from a sample before the "
			"command to one after it, and errors of its last seconds may be missing");
	line = result_to_line(&result);
	dprintf(self->fd, "%s", line);
	free(line);
	result_free(&result);
}

static void finish(struct measurement *self, const struct measure_request *request)
{
	struct tally *tally = &self->tally;
	struct nvl_error ignored;

	tally->span = (struct span){ request->begin_ms, request->end_ms };
	take_sample(self);
	/* The bytes must not be lost if the driver hangs in what follows. */
	send_result(self);
	if (self->direct) {
		tally->errors_fresh_ms = nvl_monotonic_ms();
		nvl_source_control(self->source, &(struct nvl_request){ NVL_REQUEST_REFRESH },
				   &ignored);
		take_sample(self);
	}
	while (!self->direct && !tally_reached_end(tally) &&
	       nvl_monotonic_ms() + POLL_MS + SEND_MS < request->deadline_ms) {
		usleep(POLL_MS * MSEC_PER_SEC);
		take_sample(self);
	}
	tally_sum_rates(tally, nvl_monotonic_ms());
	send_result(self);
}

void measure(int fd, const struct nvl_settings *settings, const struct nvl_selection *selection)
{
	struct measurement self = {
		.fd = fd,
		.selection = selection,
		.interval_ms = MSEC_PER_SEC,
		.tally = { .span.end_ms = INT64_MAX, .errors_fresh_ms = INT64_MAX },
	};
	struct measure_request request;

	/* A mistake in the host's configuration is not the user's, and must not stop the job. */
	if (open_source(&self, settings, &self.failure) == -EINVAL &&
	    nvl_source_chosen_by(settings->args)) {
		dprintf(fd, "%c%s\n", MEASURE_USAGE, self.failure.text);
		return;
	}
	sample_until_request(&self, &request);
	if (request.end_ms)
		finish(&self, &request);
	if (self.source)
		nvl_source_close(self.source);
	tally_clear(&self.tally);
	nvl_args_free(&self.direct_args);
}
