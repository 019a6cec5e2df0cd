// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>

#include "source/sim/world.h"

/* What the job needs and the system lacks, or NULL. */
static const char *job_lacks(const struct nvl_sim_config *config)
{
	bool offloads = config->job == NVL_SIM_OFFLOAD || config->job == NVL_SIM_C2C_BOUND;

	if (offloads && !config->system->c2c_links_per_gpu)
		return "a system with C2C";
	if (config->job == NVL_SIM_NETWORK_BOUND && config->system->hosts == 1)
		return "a system of several hosts";
	return NULL;
}

int nvl_sim_new(const struct nvl_sim_config *config, struct nvl_sim **sim, struct nvl_error *err)
{
	const struct nvl_system *system = config->system;
	struct nvl_sim made = { .config = *config, .system = system };
	int ret;

	made.config.domains = config->domains ?: 1;
	if (made.config.domains > NVL_SIM_MAX_HOSTS / system->hosts)
		return nvl_fail(err, EINVAL,
				"the simulator holds %d hosts, so --sim-racks for %s is at most %u",
				NVL_SIM_MAX_HOSTS, system->name, NVL_SIM_MAX_HOSTS / system->hosts);
	if (job_lacks(config))
		return nvl_fail(err, EINVAL, "the job %s needs %s; see --sim list",
				nvl_sim_job_name(config->job), job_lacks(config));
	ret = sim_place_faults(&made, err);
	if (ret)
		return ret;

	*sim = xzalloc(sizeof(**sim));
	**sim = made;
	return 0;
}

void nvl_sim_free(struct nvl_sim *sim)
{
	free(sim);
}

struct nvl_snapshot *nvl_sim_snapshot(const struct nvl_sim *sim, s64 time_ms)
{
	struct nvl_snapshot *snap = nvl_snapshot_new();

	snap->time_ms = time_ms;
	snap->clock_ms = time_ms;
	snap->whole_domains = true;
	for (unsigned int host = 0; host < nvl_sim_nr_hosts(sim); host++)
		nvl_sim_add_host(sim, host, time_ms, snap);
	return snap;
}
