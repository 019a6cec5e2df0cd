// SPDX-License-Identifier: GPL-2.0
/* Where each fault strikes. links.c, host.c and log.c show what it does. */
#include <errno.h>

#include "source/sim/world.h"

#define PLACEMENT_TRIES 200
#define LAGGING_JOB_MIN_GPUS 4 /* so that two can lag behind the rest */

/* The share of its work that a GPU still does. */
#define HOT_PACE 0.55
#define LAGGING_PACE 0.5
#define SLOW_JOB_PACE 0.7

static bool configured(const struct nvl_sim *sim, enum nvl_sim_fault fault)
{
	return sim->config.faults >> fault & 1;
}

static bool strikes_link(enum nvl_sim_fault fault)
{
	return fault <= NVL_SIM_LINK_LAGGING;
}

static bool strikes_tray(enum nvl_sim_fault fault)
{
	return fault == NVL_SIM_TRAY_SILENT || fault == NVL_SIM_CLIQUE_SPLIT ||
	       fault == NVL_SIM_LEAK;
}

static bool strikes_job(enum nvl_sim_fault fault)
{
	return fault >= NVL_SIM_GPU_HOT;
}

/* What @fault needs and the configuration lacks, or NULL. */
static const char *lacks(const struct nvl_sim *sim, enum nvl_sim_fault fault)
{
	if ((strikes_link(fault) || fault == NVL_SIM_COUNTER_RESET) && !sim->system->links_per_gpu)
		return "a system with NVLink";
	if (fault == NVL_SIM_LINK_LAGGING && sim->config.job == NVL_SIM_IDLE)
		return "a job with traffic";
	if (fault == NVL_SIM_LINK_LAGGING && sim->config.job == NVL_SIM_NETWORK_BOUND)
		return "a job that uses NVLink";
	if (strikes_job(fault) && sim->config.job == NVL_SIM_IDLE)
		return "a running job";
	if (fault == NVL_SIM_GPUS_LAGGING && !sim_same_job(sim, 0, LAGGING_JOB_MIN_GPUS - 1))
		return "a job of 4 GPUs or more";
	if (fault == NVL_SIM_SWITCH_FAILED && !sim->system->switches)
		return "a system with switches";
	if (fault == NVL_SIM_CLIQUE_SPLIT && sim->system->hosts == 1)
		return "a system of several hosts";
	if (fault == NVL_SIM_LEAK && sim->system->wiring != NVL_WIRING_RACK)
		return "a liquid-cooled rack";
	return NULL;
}

static bool carries_traffic(const struct nvl_sim *sim, struct sim_end end)
{
	struct sim_work work = sim_work(sim, end.gpu);
	struct sim_end far;

	return work.process &&
	       (!sim_far_gpu(sim, end, &far) || sim_work(sim, far.gpu).team == work.team);
}

/* Whether an earlier fault could hide one at @site. */
static bool crowded(const struct nvl_sim *sim, enum nvl_sim_fault fault, struct sim_end site)
{
	unsigned int apart = nvl_sim_nr_hosts(sim) > 1 ? sim->system->gpus_per_host : 1;

	for (enum nvl_sim_fault other = 0; other < fault; other++)
		if (configured(sim, other) && (sim->sites[other].gpu / apart == site.gpu / apart ||
					       sim->sites[other].link == site.link))
			return true;
	return false;
}

/* One link can degrade, flap and then fail, so these faults share their first choice of a site. */
static enum nvl_sim_fault site_draw(enum nvl_sim_fault fault)
{
	if (fault == NVL_SIM_LINK_FLAPPING || fault == NVL_SIM_LINK_DEGRADING)
		return NVL_SIM_LINK_DOWN;
	return fault;
}

static void place(struct nvl_sim *sim, enum nvl_sim_fault fault)
{
	unsigned int nr_gpus = nvl_sim_nr_hosts(sim) * sim->system->gpus_per_host;
	u64 key = sim_key(sim, SIM_DRAW_FAULT, site_draw(fault));
	struct sim_end *site = &sim->sites[fault];

	/* This ends, since the first team of a job always runs. A small system may stay crowded. */
	for (u64 try = 0;; try++) {
		site->gpu = sim_mix(key, 2 * try) % nr_gpus;
		site->link = sim_mix(key, 2 * try + 1) % (sim->system->links_per_gpu ?: 1);
		if (fault == NVL_SIM_LINK_LAGGING && !carries_traffic(sim, *site))
			continue;
		if (strikes_job(fault) && !sim_work(sim, site->gpu).process)
			continue;
		if (try >= PLACEMENT_TRIES || !crowded(sim, fault, *site))
			return;
	}
}

/* On the first one's host. That host's daemon would take one alone for the rule gpu-lag. */
static void place_second_lagging_gpu(struct nvl_sim *sim)
{
	unsigned int first = sim->sites[NVL_SIM_GPUS_LAGGING].gpu;
	unsigned int nr_gpus = sim->system->gpus_per_host;
	u64 key = sim_mix(sim_key(sim, SIM_DRAW_FAULT, NVL_SIM_GPUS_LAGGING), -1ULL);

	for (u64 try = 0;; try++) {
		struct sim_end site = { first - first % nr_gpus + sim_mix(key, try) % nr_gpus,
					-1U };

		sim->second_lagging_gpu = site.gpu;
		if (site.gpu != first && sim_same_job(sim, site.gpu, first) &&
		    (try >= PLACEMENT_TRIES || !crowded(sim, NVL_SIM_GPUS_LAGGING, site)))
			return;
	}
}

int sim_place_faults(struct nvl_sim *sim, struct nvl_error *err)
{
	for (enum nvl_sim_fault fault = 0; fault < NVL_SIM_NR_FAULTS; fault++) {
		if (!configured(sim, fault))
			continue;
		if (lacks(sim, fault))
			return nvl_fail(err, EINVAL, "the fault %s needs %s; see --sim list",
					nvl_sim_fault_name(fault), lacks(sim, fault));
		place(sim, fault);
		if (fault == NVL_SIM_GPUS_LAGGING)
			place_second_lagging_gpu(sim);
	}
	return 0;
}

bool sim_struck(const struct nvl_sim *sim, const struct sim_clock *clock, enum nvl_sim_fault fault,
		unsigned int gpu)
{
	if (!configured(sim, fault) || clock->now <= clock->onset)
		return false;
	if (strikes_tray(fault))
		return sim_host_of(sim, gpu) == sim_host_of(sim, sim->sites[fault].gpu);
	if (fault == NVL_SIM_JOB_SLOW)
		return sim_same_job(sim, gpu, sim->sites[fault].gpu);
	if (fault == NVL_SIM_GPUS_LAGGING && gpu == sim->second_lagging_gpu)
		return true;
	return gpu == sim->sites[fault].gpu;
}

struct sim_work sim_work_done(const struct nvl_sim *sim, const struct sim_clock *clock,
			      unsigned int gpu)
{
	struct sim_work work = sim_work(sim, gpu);

	work.slowed_at = clock->onset;
	if (sim_struck(sim, clock, NVL_SIM_GPU_HOT, gpu))
		work.pace *= HOT_PACE;
	if (sim_struck(sim, clock, NVL_SIM_GPUS_LAGGING, gpu))
		work.pace *= LAGGING_PACE;
	if (sim_struck(sim, clock, NVL_SIM_JOB_SLOW, gpu))
		work.pace *= SLOW_JOB_PACE;
	if (sim_struck(sim, clock, NVL_SIM_GPU_STALLED, gpu) ||
	    sim_struck(sim, clock, NVL_SIM_GPU_LOST, gpu))
		work.pace = 0;
	return work;
}

static bool on_failed_switch(const struct nvl_sim *sim, struct sim_end end)
{
	struct sim_end site = sim->sites[NVL_SIM_SWITCH_FAILED];
	s64 port;

	return configured(sim, NVL_SIM_SWITCH_FAILED) &&
	       sim_domain_of(sim, end.gpu) == sim_domain_of(sim, site.gpu) &&
	       sim_far_switch(sim, end, &port) == sim_far_switch(sim, site, &port);
}

static bool same_end(struct sim_end a, struct sim_end b)
{
	return a.gpu == b.gpu && a.link == b.link;
}

enum nvl_sim_fault sim_link_fault(const struct nvl_sim *sim, const struct sim_clock *clock,
				  struct sim_end end)
{
	struct sim_end far = end;

	if (!sim->config.faults || clock->now <= clock->onset)
		return SIM_NO_FAULT;
	if (on_failed_switch(sim, end))
		return NVL_SIM_SWITCH_FAILED;
	if (sim_far_gpu(sim, end, &far) && sim_struck(sim, clock, NVL_SIM_GPU_LOST, far.gpu))
		return NVL_SIM_GPU_LOST;

	for (enum nvl_sim_fault fault = 0; strikes_link(fault); fault++) {
		if (!configured(sim, fault))
			continue;
		/* Bad signal shows at the receiver alone. */
		if (same_end(sim->sites[fault], end) ||
		    (fault != NVL_SIM_LINK_DEGRADING && same_end(sim->sites[fault], far)))
			return fault;
	}
	return SIM_NO_FAULT;
}

struct nvl_sim_culprit nvl_sim_culprit(const struct nvl_sim *sim, enum nvl_sim_fault fault)
{
	struct sim_end site = sim->sites[fault], far;
	struct nvl_sim_culprit culprit = {};
	s64 port;

	nvl_text_set(culprit.node, sim_host_name(sim, sim_host_of(sim, site.gpu)).text);
	if (fault == NVL_SIM_SWITCH_FAILED)
		nvl_text_set(culprit.switch_name,
			     sim_switch_name(sim_far_switch(sim, site, &port)).text);
	else if (!strikes_tray(fault) && fault != NVL_SIM_JOB_SLOW)
		nvl_text_set(culprit.device, sim_gpu_name(sim, site.gpu).text);
	if (fault == NVL_SIM_GPUS_LAGGING) {
		unsigned int gpu = sim->second_lagging_gpu;

		nvl_text_set(culprit.second_node, sim_host_name(sim, sim_host_of(sim, gpu)).text);
		nvl_text_set(culprit.second_device, sim_gpu_name(sim, gpu).text);
	}
	if (!strikes_link(fault))
		return culprit;

	nvl_text_setf(culprit.port, "nvlink%u", site.link);
	if (sim_far_gpu(sim, site, &far)) {
		nvl_text_set(culprit.peer_device, sim_gpu_name(sim, far.gpu).text);
		nvl_text_setf(culprit.peer_port, "nvlink%u", far.link);
	}
	return culprit;
}
