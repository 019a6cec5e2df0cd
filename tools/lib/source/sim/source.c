// SPDX-License-Identifier: GPL-2.0
/* The simulator as a source, on the wall clock that separate daemons share. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>

#include "base/clock.h"
#include "source/sim/sim.h"
#include "source/source.h"

struct sim_source {
	struct nvl_source source;
	struct nvl_sim *sim;
	s64 host; /* the only one to show, or NVL_UNKNOWN for all */
	const char *name; /* for that host, if the user gave one */
	bool released;
};

static const struct nvl_option sim_options[] = {
	{ "sim", "SYSTEM[:SCENARIO]", "simulate a system; \"list\" names the choices" },
	{ "sim-node", "N", "simulate only this host, counting from 0" },
	{ "sim-seed", "N", "choose the simulated identities, noise and fault sites" },
	{ "sim-racks", "N", "simulate this many copies of the system" },
	{ "sim-onset", "SECONDS", "start healthy; simulated faults strike after this long" },
	{ "sim-tray", "N", "give that host the GPUs of host N, or of a spare if N is higher" },
	{}
};

static int configure_swap(const struct nvl_args *args, struct nvl_sim_config *config,
			  struct nvl_error *err)
{
	s64 host, tray;
	int ret;

	if (!nvl_arg(args, "sim-tray"))
		return 0;
	if (!nvl_arg(args, "sim-node"))
		return nvl_fail(err, EINVAL,
				"--sim-tray needs --sim-node, to say which host has that tray");
	ret = nvl_arg_integer(args, "sim-node", 0, config->domains * config->system->hosts - 1,
			      &host, err);
	ret = ret ?: nvl_arg_integer(args, "sim-tray", 0, NVL_SIM_MAX_TRAY, &tray, err);
	if (ret)
		return ret;
	config->swapped_host = host;
	config->swapped_tray = tray;
	return 0;
}

static int configure(const struct nvl_args *args, struct nvl_sim_config *config,
		     struct nvl_error *err)
{
	s64 seed = 0, domains = 1, delay_ms = NVL_UNKNOWN;
	int ret;

	if (!nvl_arg(args, "sim"))
		return nvl_fail(err, EINVAL, "say what to simulate, such as --sim %s",
				nvl_systems[0].name);
	ret = nvl_sim_parse(config, nvl_arg(args, "sim"), err);
	ret = ret ?: nvl_arg_integer(args, "sim-seed", 0, LLONG_MAX, &seed, err);
	ret = ret ?: nvl_arg_integer(args, "sim-racks", 1, NVL_SIM_MAX_HOSTS, &domains, err);
	ret = ret ?: nvl_arg_duration(args, "sim-onset", 0, NVL_SIM_RESTART_MS, &delay_ms, err);
	if (ret)
		return ret;
	if (delay_ms != NVL_UNKNOWN && !config->faults)
		return nvl_fail(err, EINVAL, "--sim-onset needs a fault, such as --sim %s:%s",
				config->system->name, nvl_sim_fault_name(NVL_SIM_GPU_LOST));
	config->seed = seed;
	config->domains = domains;
	config->onset_ms = delay_ms == NVL_UNKNOWN ? 0 : nvl_wall_ms() + delay_ms;
	return configure_swap(args, config, err);
}

static int sim_open(const struct nvl_source_config *config, struct nvl_source **source,
		    struct nvl_error *err)
{
	const struct nvl_args *args = config->args;
	struct nvl_sim_config sim_config = {};
	struct sim_source *self;
	s64 host = NVL_UNKNOWN;
	struct nvl_sim *sim;
	int ret;

	/* Like --help, this ends whichever program was asked. */
	if (!strcasecmp(nvl_arg(args, "sim") ?: "", "list")) {
		nvl_sim_list(stdout);
		exit(fflush(stdout) ? NVL_EXIT_ERROR : 0);
	}
	ret = configure(args, &sim_config, err) ?: nvl_sim_new(&sim_config, &sim, err);
	if (ret)
		return ret;
	ret = nvl_arg_integer(args, "sim-node", 0, nvl_sim_nr_hosts(sim) - 1, &host, err);
	if (ret) {
		nvl_sim_free(sim);
		return ret;
	}

	self = xzalloc(sizeof(*self));
	self->sim = sim;
	self->host = host;
	self->name = nvl_arg(args, "name");
	*source = &self->source;
	return 0;
}

static int sim_read(struct nvl_source *source, struct nvl_snapshot *snap, struct nvl_error *err)
{
	struct sim_source *self = container_of(source, struct sim_source, source);
	unsigned int nr_hosts = nvl_sim_nr_hosts(self->sim);

	if (self->host != NVL_UNKNOWN) {
		nvl_sim_add_host(self->sim, self->host, snap->time_ms, snap);
	} else {
		snap->whole_domains = true;
		for (unsigned int host = 0; host < nr_hosts; host++)
			nvl_sim_add_host(self->sim, host, snap->time_ms, snap);
	}
	if (self->name && snap->nr_nodes == 1)
		nvl_text_set(snap->nodes[0].name, self->name);
	nvl_for_each_node(node, snap)
		nvl_for_each_device(dev, node)
			if (self->released && dev->type == NVL_DEVICE_TYPE_GPU)
				nvl_device_silence(dev, NVL_DEVICE_STATE_RELEASED,
						   "released on request");
	return 0;
}

static int sim_control(struct nvl_source *source, const struct nvl_request *request,
		       struct nvl_error *err)
{
	struct sim_source *self = container_of(source, struct sim_source, source);

	if (request->kind == NVL_REQUEST_RELEASE || request->kind == NVL_REQUEST_RESUME)
		self->released = request->kind == NVL_REQUEST_RELEASE;
	return 0;
}

static void sim_close(struct nvl_source *source)
{
	struct sim_source *self = container_of(source, struct sim_source, source);

	nvl_sim_free(self->sim);
	free(self);
}

static const struct nvl_source_type sim_type = {
	.name = "sim",
	.role = NVL_SOURCE_ALONE,
	.options = sim_options,
	.nr_selectors = ARRAY_SIZE(sim_options) - 1,
	.open = sim_open,
	.read = sim_read,
	.control = sim_control,
	.close = sim_close,
};
NVL_SOURCE(sim_type);
