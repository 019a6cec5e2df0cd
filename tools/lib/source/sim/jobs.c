// SPDX-License-Identifier: GPL-2.0
/*
 * Traffic as a closed formula. A job repeats a cycle of phases on a clock that wanders, so any
 * moment's byte count comes without stepping through those before it, and a pause stays a pause.
 */
#include "source/sim/world.h"

#define GROUP_GPUS 8
#define LIGHTEST_LOAD 0.01
#define HEAVIEST_LIGHT_LOAD 0.14

/* Loads leave room for noise, which adds up to 16% on NVLink and 8% elsewhere. */
struct sim_cycle {
	struct {
		double seconds;
		double load;
	} phases[6];
};

/* clang-format off */
static const struct sim_cycle
	all_reduce =	{ { { 3, 0.84 }, { 2, 0.58 }, { 2.5, 0.76 }, { 1.5, 0.45 } } },
	/* The pause is a checkpoint. */
	tensor =	{ { { 9, 0.62 }, { 14, 0.78 }, { 8, 0.55 }, { 16, 0.74 }, { 5, 0 } } },
	/* Forward, a bubble, backward, the optimiser. */
	pipeline =	{ { { 2, 0.48 }, { 2.5, 0 }, { 4, 0.7 }, { 1, 0.15 } } },
	experts =	{ { { 1.2, 0.85 }, { 0.6, 0.2 }, { 1.2, 0.8 }, { 2, 0.5 } } },
	requests =	{ { { 2, 0.6 }, { 7, 0.18 }, { 1, 0.5 }, { 9, 0.12 }, { 4, 0 } } },
	gradients =	{ { { 4, 0.04 }, { 2, 0.35 } } },
	evict =		{ { { 2, 0.7 }, { 4, 0.1 } } },
	fetch =		{ { { 2, 0.25 }, { 3, 0.77 }, { 1, 0.4 } } },
	flood =		{ { { 7, 0.92 }, { 3, 0.9 } } },
	steady =	{ { { 1, 1 } } },
	silence =	{ { { 1, 0 } } },
	batches =	{ { { 1, 0.05 }, { 3, 0.01 } } },
	results =	{ { { 1, 0.002 } } };
/* clang-format on */

double sim_jitter(u64 key, double x, double step, double depth)
{
	double index = floor(x / step);
	double from = sim_between(key, (u64)index, 0, 1);
	double to = sim_between(key, (u64)index + 1, 0, 1);

	return x + depth * step * (from + (to - from) * (x / step - index));
}

static double planned_seconds(const struct sim_work *work, const struct sim_cycle *cycle,
			      double time)
{
	double length = 0, each = 0, part = 0, left, turns;

	if (!work->process)
		return 0;
	array_for_each(phase, cycle->phases, ARRAY_SIZE(cycle->phases)) {
		length += phase->seconds;
		each += phase->seconds * phase->load;
	}
	time = sim_jitter(work->rhythm, time + work->lead, 1.3, 0.08);
	left = fmod(time, length);
	turns = round((time - left) / length);
	array_for_each(phase, cycle->phases, ARRAY_SIZE(cycle->phases)) {
		part += fmin(left, phase->seconds) * phase->load;
		left = fmax(left - phase->seconds, 0);
	}
	return work->weight * (turns * each + part);
}

double sim_busy_seconds(const struct sim_work *work, const struct sim_cycle *cycle, double time)
{
	double seconds = planned_seconds(work, cycle, time), before;

	if (work->pace == 1 || time <= work->slowed_at)
		return seconds;
	before = planned_seconds(work, cycle, work->slowed_at);
	return before + work->pace * (seconds - before);
}

double sim_load(const struct sim_work *work, const struct sim_cycle *cycle, double time,
		double span)
{
	return (sim_busy_seconds(work, cycle, time) - sim_busy_seconds(work, cycle, time - span)) /
	       span;
}

/* A job of its own on part of the domain. The first always runs; others may stand empty. */
static void join_team(const struct nvl_sim *sim, unsigned int gpu, unsigned int team,
		      struct sim_work *work)
{
	u64 key = sim_mix(sim_key(sim, SIM_DRAW_GROUP, sim_domain_of(sim, gpu)), team);

	work->team = team;
	work->rhythm = key;
	work->lead = sim_between(key, 0, 0, 60);
	work->weight *= sim_between(key, 1, 0.45, 1);
	if (team && sim_between(key, 2, 0, 1) < 0.2)
		work->process = NULL;
}

/* Cut the domain into runs of two to five hosts; the last takes what is left. */
static unsigned int partition_of(const struct nvl_sim *sim, unsigned int gpu, unsigned int *rank)
{
	u64 key = sim_key(sim, SIM_DRAW_PARTITION, sim_domain_of(sim, gpu));
	unsigned int hosts = sim->system->hosts;
	unsigned int end = 0;

	for (unsigned int partition = 1;; partition++) {
		*rank = gpu % sim_gpus_per_domain(sim) - end * sim->system->gpus_per_host;
		end += 2 + sim_mix(key, partition) % 4;
		if (sim_host_of(sim, gpu) % hosts < end || end + 2 > hosts)
			return partition;
	}
}

/* Each pair is a job that never pauses, and each is a little busier than the one before. */
static void join_light_pair(const struct nvl_sim *sim, struct sim_work *work)
{
	unsigned int last = max(sim_gpus_per_domain(sim) / 2 - 1, 1U);

	work->team = work->rank / 2;
	work->rank %= 2;
	work->rhythm = sim_mix(work->rhythm, work->team);
	work->weight = LIGHTEST_LOAD + (HEAVIEST_LIGHT_LOAD - LIGHTEST_LOAD) * work->team / last;
}

struct sim_work sim_work(const struct nvl_sim *sim, unsigned int gpu)
{
	unsigned int nr_gpus = sim_gpus_per_domain(sim);
	unsigned int index = gpu % nr_gpus;
	unsigned int group_gpus = nr_gpus > GROUP_GPUS ? GROUP_GPUS : max(nr_gpus / 2, 2U);
	unsigned int group = index / group_gpus;
	u64 key = sim_key(sim, SIM_DRAW_GPU, gpu);
	struct sim_work work = {
		.process = "python3",
		.rank = index,
		.rhythm = sim_mix(sim_key(sim, SIM_DRAW_DOMAIN, gpu / nr_gpus), 1),
		.weight = sim_between(key, 0, 0.94, 1),
		.pace = 1,
		.nvlink = &all_reduce,
		.to_cpu = &results,
		.from_cpu = &batches,
		.network_share = 0.1,
	};

	work.lead = sim_between(work.rhythm, 0, 0, 60);
	switch (sim->config.job) {
	case NVL_SIM_IDLE:
		work.process = NULL;
		break;
	case NVL_SIM_TENSOR_PARALLEL:
		work.nvlink = &tensor;
		work.rank %= group_gpus;
		join_team(sim, gpu, group, &work);
		break;
	case NVL_SIM_PIPELINE_PARALLEL:
		work.nvlink = &pipeline;
		work.lead += 60 - group * 0.7;
		work.weight *= sim_between(work.rhythm, 1 + group, 0.7, 1);
		break;
	case NVL_SIM_ALL_TO_ALL:
		/* Tokens favour a few experts. */
		work.nvlink = &experts;
		work.weight = 0.3 + 0.7 * pow(sim_between(key, 1, 0, 1), 2);
		break;
	case NVL_SIM_SERVING:
		work.nvlink = &requests;
		work.process = "vllm";
		if (sim->system->hosts > 1)
			work.partition = partition_of(sim, gpu, &work.rank);
		else
			work.rank %= 2;
		join_team(sim, gpu, work.partition ? work.partition - 1 : index / 2, &work);
		break;
	case NVL_SIM_OFFLOAD:
		work.nvlink = &gradients;
		work.to_cpu = &evict;
		work.from_cpu = &fetch;
		break;
	case NVL_SIM_C2C_BOUND:
		work.nvlink = &gradients;
		work.to_cpu = &evict;
		work.from_cpu = &flood;
		work.weight = sim_between(key, 0, 0.99, 1);
		break;
	case NVL_SIM_NETWORK_BOUND:
		work.nvlink = &silence;
		work.steps = &all_reduce;
		work.network_share = 1.05;
		break;
	case NVL_SIM_LIGHT:
		work.nvlink = &steady;
		join_light_pair(sim, &work);
		break;
	default:
		break;
	}
	work.steps = work.steps ?: work.nvlink;
	return work;
}

bool sim_same_job(const struct nvl_sim *sim, unsigned int gpu, unsigned int other)
{
	return sim_domain_of(sim, gpu) == sim_domain_of(sim, other) &&
	       sim_work(sim, gpu).team == sim_work(sim, other).team;
}
