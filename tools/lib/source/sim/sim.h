/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The simulator: a snapshot as a pure function of a configuration and the time. Like NVML it gives
 * cumulative counters, from which model/rates.h and the journal make rates and growth.
 */
#ifndef NVL_SOURCE_SIM_SIM_H
#define NVL_SOURCE_SIM_SIM_H

#include <stdio.h>

#include "base/error.h"
#include "model/system.h"

#define NVL_SIM_MAX_HOSTS 1024
#define NVL_SIM_MAX_TRAY 9999 /* so that the number of each of its GPUs fits in a serial */

/* The machines restart, and so do their counters, at each multiple of this since 1970. */
#define NVL_SIM_RESTART_MS (30 * 86400000LL)

enum nvl_sim_job {
	NVL_SIM_ALL_REDUCE,
	NVL_SIM_IDLE,
	NVL_SIM_TENSOR_PARALLEL,
	NVL_SIM_PIPELINE_PARALLEL,
	NVL_SIM_ALL_TO_ALL,
	NVL_SIM_SERVING,
	NVL_SIM_OFFLOAD,
	NVL_SIM_C2C_BOUND,
	NVL_SIM_NETWORK_BOUND,
	NVL_SIM_LIGHT,
	NVL_SIM_NR_JOBS,
};

enum nvl_sim_fault {
	NVL_SIM_LINK_DOWN,
	NVL_SIM_LINK_FLAPPING,
	NVL_SIM_LINK_SLOW,
	NVL_SIM_LINK_DEGRADING,
	NVL_SIM_LINK_LAGGING,
	NVL_SIM_GPU_LOST,
	NVL_SIM_TRAY_SILENT,
	NVL_SIM_SWITCH_FAILED,
	NVL_SIM_CLIQUE_SPLIT,
	NVL_SIM_COUNTER_RESET, /* harms nothing: a trap for rates, and no cause for a finding */
	NVL_SIM_LEAK, /* shows on a sensor, and on no link */
	/* These slow a job's GPUs down, and their links stay healthy. */
	NVL_SIM_GPU_HOT, /* the only one of them that a rule finds */
	NVL_SIM_GPU_STALLED,
	NVL_SIM_GPUS_LAGGING,
	NVL_SIM_JOB_SLOW,
	NVL_SIM_NR_FAULTS,
};

/* With a system and all else zero: one healthy domain under all-reduce. */
struct nvl_sim_config {
	const struct nvl_system *system;
	enum nvl_sim_job job;
	unsigned int faults; /* bit n: fault n strikes, in one place that the seed chooses */
	u64 seed;
	unsigned int domains; /* copies of the system; 0 means 1 */
	s64 onset_ms; /* when the faults strike, on the wall clock; 0 means hours or days ago */
	/* One host may hold another tray than its own. Faults stay with the slot. */
	unsigned int swapped_host;
	unsigned int swapped_tray; /* another host's number, or a higher one for a spare */
};

/* Where a fault is. What does not apply is empty. */
struct nvl_sim_culprit {
	char node[32]; /* for a failed switch or a slow job, one of its hosts */
	char device[32];
	char port[32];
	/* The other end of a link between two GPUs, which is as right an answer. */
	char peer_device[32];
	char peer_port[32];
	/* As model/wiring.h names it. A B200 board gives no name that could be compared. */
	char switch_name[32];
	/* The other of two lagging GPUs. */
	char second_node[32];
	char second_device[32];
};

struct nvl_sim;

/* Read "SYSTEM[:SCENARIO]" into the system, job and faults of @config. */
int nvl_sim_parse(struct nvl_sim_config *config, const char *text, struct nvl_error *err);
void nvl_sim_list(FILE *out);
const char *nvl_sim_job_name(enum nvl_sim_job job);
const char *nvl_sim_fault_name(enum nvl_sim_fault fault);

/* -EINVAL if the system cannot run the job or have a fault: no switch to fail, no C2C to use. */
int nvl_sim_new(const struct nvl_sim_config *config, struct nvl_sim **sim, struct nvl_error *err);
void nvl_sim_free(struct nvl_sim *sim);

unsigned int nvl_sim_nr_hosts(const struct nvl_sim *sim);
/* Add one host as it is at @time_ms on the wall clock. */
struct nvl_node *nvl_sim_add_host(const struct nvl_sim *sim, unsigned int host, s64 time_ms,
				  struct nvl_snapshot *snap);
/* Every host, in a new snapshot whose clocks both read @time_ms. */
struct nvl_snapshot *nvl_sim_snapshot(const struct nvl_sim *sim, s64 time_ms);

/* The answer key, which no snapshot holds. @fault must be one of the configuration's. */
struct nvl_sim_culprit nvl_sim_culprit(const struct nvl_sim *sim, enum nvl_sim_fault fault);

#endif
