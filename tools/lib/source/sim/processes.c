// SPDX-License-Identifier: GPL-2.0
/* Who runs on a GPU. Each team is a Slurm job, but a server has a pod on each of its hosts. */
#include "source/sim/world.h"

#define FIRST_JOB_ID 4711
#define JOB_IDS_PER_DOMAIN 100
#define NR_USERS 5

static void set_pod(const struct nvl_sim *sim, const struct sim_work *work, unsigned int gpu,
		    unsigned int number, struct nvl_job *job)
{
	unsigned int worker = work->rank / sim->system->gpus_per_host;

	job->kind = NVL_JOB_POD;
	sim_set_uuid(job->id, sizeof(job->id), "",
		     sim_mix(sim_key(sim, SIM_DRAW_POD, sim_host_of(sim, gpu)), work->team));
	nvl_text_setf(job->name, "serving/model%u-%u", number, worker);
}

void sim_add_process(const struct nvl_sim *sim, unsigned int gpu, struct nvl_device *dev)
{
	const struct sim_work work = sim_work(sim, gpu);
	unsigned int domain = sim_domain_of(sim, gpu);
	unsigned int number = domain * JOB_IDS_PER_DOMAIN + work.team;
	struct nvl_process *process;

	dev->process_count = !!work.process;
	if (!work.process)
		return;
	process = nvl_process_add(dev);
	process->pid = 10000 + (s64)(sim_mix(sim_key(sim, SIM_DRAW_GPU, gpu), 7) % 900000);
	process->memory_bytes = dev->memory_used_bytes;
	process->rank = work.rank;
	nvl_text_set(process->name, work.process);
	nvl_text_setf(process->user, "user%u", 1 + (domain + work.team) % NR_USERS);
	if (sim->config.job == NVL_SIM_SERVING) {
		set_pod(sim, &work, gpu, number, &process->job);
		return;
	}
	process->job.kind = NVL_JOB_SLURM;
	nvl_text_setf(process->job.id, "%u", FIRST_JOB_ID + number);
}
