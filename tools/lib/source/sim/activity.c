// SPDX-License-Identifier: GPL-2.0
/* How hard a GPU works: its ratios, clock and PCIe rates follow the phases of its job. */
#include "source/sim/world.h"

#define HERTZ_PER_MHZ 1000000
#define IDLE_MHZ 120
#define HOT_CLOCK_SHARE 0.55

/* Under this load a job is mostly waiting. */
#define FULLY_BUSY_LOAD 0.12

/* A busy GPU is at its power cap for some of these spells. */
#define CAP_SPELL 20.0
#define CAP_CHANCE 0.15

#define PCIE_BYTES_PER_SEC 50e9
#define PCIE_IDLE_BYTES_PER_SEC 4e5

/* The GPM, which counts the work of SMs and tensor cores, came with Hopper. */
static bool has_gpm(const struct nvl_system *system)
{
	return system->generation >= 4;
}

static double ratio(double share)
{
	return round(fmin(share, 1) * 1000) / 1000;
}

/* @key is this GPU's own, and new every second. */
static void set_ratios(const struct nvl_system *system, const struct sim_work *work, bool hot,
		       u64 key, double time, struct nvl_device *dev)
{
	struct sim_work whole = *work;
	double load, busy, sm;

	whole.weight = 1;
	whole.pace = 1;
	load = fmin(sim_load(&whole, whole.steps, time, SIM_RATE_SPAN), 1);
	busy = (0.08 + 0.92 * fmin(load / FULLY_BUSY_LOAD, 1)) * sim_between(key, 0, 0.96, 1);
	/* A hot GPU takes longer over each kernel. Any other slow one waits between them. */
	if (!hot || !work->pace)
		busy *= work->process ? work->pace : 0;
	sm = busy * (0.5 + 0.4 * work->weight) * sim_between(key, 1, 0.97, 1.03);
	/* Kernels that wait for the network keep a GPU busy, but few of its SMs. */
	if (work->steps != work->nvlink)
		sm *= 0.3;

	dev->busy_ratio = ratio(busy);
	dev->memory_bandwidth_ratio = ratio(sm * (0.35 + 0.3 * load) * (hot ? work->pace : 1));
	if (!has_gpm(system))
		return;
	dev->sm_ratio = ratio(sm);
	dev->tensor_ratio = ratio(sm * (0.75 - 0.4 * load));
}

/* @key is this GPU's own, and new for each spell. */
static void set_clock(const struct nvl_system *system, const struct sim_work *work, bool hot,
		      u64 key, struct nvl_device *dev)
{
	double mhz = system->gpu_mhz;

	dev->throttle_reasons = 0;
	if (hot) {
		dev->throttle_reasons = 1 << NVL_THROTTLE_HW_SLOWDOWN |
					1 << NVL_THROTTLE_HW_THERMAL;
		mhz *= HOT_CLOCK_SHARE;
	} else if (!work->process || !work->pace) {
		dev->throttle_reasons = 1 << NVL_THROTTLE_IDLE;
		mhz = IDLE_MHZ;
	} else if (dev->busy_ratio > 0.9 && work->weight > 0.5 &&
		   sim_between(key, 2, 0, 1) < CAP_CHANCE) {
		dev->throttle_reasons = 1 << NVL_THROTTLE_POWER_CAP;
		mhz *= sim_between(key, 3, 0.92, 0.98);
	}
	dev->sm_clock_hertz = llround(mhz) * HERTZ_PER_MHZ;
}

static void set_pcie(const struct nvl_sim *sim, const struct sim_work *work, double time,
		     struct nvl_device *dev)
{
	double both = PCIE_IDLE_BYTES_PER_SEC + sim_direct_network_rate(sim, work, time);
	double to_host = sim->system->c2c_links_per_gpu ? 0 : PCIE_BYTES_PER_SEC;

	dev->pcie_tx_bytes_per_sec =
		round(both + to_host * sim_load(work, work->to_cpu, time, SIM_RATE_SPAN));
	dev->pcie_rx_bytes_per_sec =
		round(both + to_host * sim_load(work, work->from_cpu, time, SIM_RATE_SPAN));
}

void sim_set_activity(const struct nvl_sim *sim, const struct sim_clock *clock, unsigned int gpu,
		      struct nvl_device *dev)
{
	const struct sim_work work = sim_work_done(sim, clock, gpu);
	const bool hot = sim_struck(sim, clock, NVL_SIM_GPU_HOT, gpu);
	const u64 key = sim_key(sim, SIM_DRAW_ACTIVITY, gpu);
	const double spell = clock->now / CAP_SPELL + sim_between(key, -1ULL, 0, 1);

	set_ratios(sim->system, &work, hot, sim_mix(key, (u64)clock->now), clock->now, dev);
	set_clock(sim->system, &work, hot, sim_mix(key, (u64)spell), dev);
	set_pcie(sim, &work, clock->now, dev);
}
