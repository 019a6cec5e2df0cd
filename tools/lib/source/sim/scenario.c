// SPDX-License-Identifier: GPL-2.0
/* The words of "--sim SYSTEM[:SCENARIO]". */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "source/sim/sim.h"

struct word {
	const char *name;
	const char *help;
};

/* clang-format off */
static const struct word jobs[NVL_SIM_NR_JOBS] = {
	[NVL_SIM_ALL_REDUCE] = { "all-reduce", "every GPU busy, in step (the default)" },
	[NVL_SIM_IDLE] = { "idle", "no job; links sleep" },
	[NVL_SIM_TENSOR_PARALLEL] = { "tensor-parallel", "separate groups of 8 GPUs, some empty" },
	[NVL_SIM_PIPELINE_PARALLEL] = { "pipeline-parallel", "stages of 8 GPUs, with bubbles" },
	[NVL_SIM_ALL_TO_ALL] = { "all-to-all", "experts, a few of them far busier" },
	[NVL_SIM_SERVING] = { "serving", "bursts on partitions, each its own clique" },
	[NVL_SIM_OFFLOAD] = { "offload", "heavy traffic to and from the CPU over C2C" },
	[NVL_SIM_C2C_BOUND] = { "c2c-bound", "offload that keeps C2C nearly full" },
	[NVL_SIM_NETWORK_BOUND] = { "network-bound", "one clique, but the job uses the network" },
	[NVL_SIM_LIGHT] = { "light", "small jobs on pairs, at 1% to 14% of capacity" },
};

static const struct word faults[NVL_SIM_NR_FAULTS] = {
	[NVL_SIM_LINK_DOWN] = { "link-down", "a link is down; the job's other GPUs log errors" },
	[NVL_SIM_LINK_FLAPPING] = { "link-flapping", "a link goes down and up again and again" },
	[NVL_SIM_LINK_SLOW] = { "link-slow", "a link runs at half speed" },
	[NVL_SIM_LINK_DEGRADING] = { "link-degrading", "a link's errors grow ever faster" },
	[NVL_SIM_LINK_LAGGING] = { "link-lagging", "a link carries far less than its neighbours" },
	[NVL_SIM_GPU_LOST] = { "gpu-lost", "a GPU has fallen off the bus" },
	[NVL_SIM_TRAY_SILENT] = { "tray-silent", "a host no longer answers" },
	[NVL_SIM_SWITCH_FAILED] = { "switch-failed", "every link to one switch chip is down" },
	[NVL_SIM_CLIQUE_SPLIT] = { "clique-split", "a tray is in a clique of its own" },
	[NVL_SIM_COUNTER_RESET] = { "counter-reset", "a GPU's counters keep being cleared" },
	[NVL_SIM_LEAK] = { "leak", "a tray's cold plate leaks coolant" },
	[NVL_SIM_GPU_HOT] = { "gpu-hot", "a GPU is too hot, slows down and lags its job" },
	[NVL_SIM_GPU_STALLED] = { "gpu-stalled", "a job's GPU is idle, as with a stuck data loader" },
	[NVL_SIM_GPUS_LAGGING] = { "gpus-lagging", "two GPUs of a job do half as much as the rest" },
	[NVL_SIM_JOB_SLOW] = { "job-slow", "a whole job runs at 70% of its usual pace" },
};
/* clang-format on */

const char *nvl_sim_job_name(enum nvl_sim_job job)
{
	return jobs[job].name;
}

const char *nvl_sim_fault_name(enum nvl_sim_fault fault)
{
	return faults[fault].name;
}

static int find(const struct word *words, size_t count, const char *name)
{
	array_for_each(word, words, count)
		if (!strcasecmp(word->name, name))
			return (int)(word - words);
	return -1;
}

static int parse_words(struct nvl_sim_config *config, char *rest, struct nvl_error *err)
{
	const char *name = nvl_text_trim(strsep(&rest, ":"));
	bool has_job = false;

	config->system = nvl_system_find(name);
	config->job = NVL_SIM_ALL_REDUCE;
	config->faults = 0;
	if (!config->system)
		return nvl_fail(err, EINVAL,
				"no simulated system is called \"%s\"; try %s, or see --sim list",
				name, nvl_systems[0].name);
	while (rest) {
		int job, fault;

		name = nvl_text_trim(strsep(&rest, "+"));
		job = find(jobs, ARRAY_SIZE(jobs), name);
		fault = find(faults, ARRAY_SIZE(faults), name);
		if (job < 0 && fault < 0)
			return nvl_fail(err, EINVAL,
					"no job or fault is called \"%s\"; see --sim list", name);
		if (job >= 0 && has_job)
			return nvl_fail(err, EINVAL, "a scenario has one job: choose %s or %s",
					jobs[config->job].name, jobs[job].name);
		if (job >= 0)
			config->job = job;
		else
			config->faults |= 1U << fault;
		has_job |= job >= 0;
	}
	return 0;
}

int nvl_sim_parse(struct nvl_sim_config *config, const char *text, struct nvl_error *err)
{
	char *copy = xstrdup(text);
	int ret = parse_words(config, copy, err);

	free(copy);
	return ret;
}

static void list_words(FILE *out, const char *title, const struct word *words, size_t count)
{
	fprintf(out, "\n%s\n", title);
	array_for_each(word, words, count)
		fprintf(out, "  %-18s %s\n", word->name, word->help);
}

void nvl_sim_list(FILE *out)
{
	fprintf(out, "--sim SYSTEM[:JOB+FAULT+...], such as gb200-nvl72:all-to-all+link-down\n\n");
	fprintf(out, "%-37s %5s %5s %6s  %s\n", "Systems", "hosts", "GPUs", "links", "each way");
	array_for_each(system, nvl_systems, nvl_nr_systems) {
		unsigned int gpus = system->hosts * system->gpus_per_host;
		unsigned int links = gpus * system->links_per_gpu;

		fprintf(out, "  %-18s %-16s %5u %5u %6u  %s\n", system->name, system->title,
			system->hosts, gpus, links,
			nvl_rate_text(links ? links * system->link_bytes_per_sec : NAN).text);
	}
	list_words(out, "Jobs", jobs, ARRAY_SIZE(jobs));
	list_words(out, "Faults, placed by --sim-seed", faults, ARRAY_SIZE(faults));
}
