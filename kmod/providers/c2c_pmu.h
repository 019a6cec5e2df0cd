/* SPDX-License-Identifier: GPL-2.0 */
/* Grace's uncore PMUs: finding them by name, and counting bytes with them. */
#ifndef NVL_PROVIDERS_C2C_PMU_H
#define NVL_PROVIDERS_C2C_PMU_H

#include <linux/types.h>

/* Grace systems have at most four. */
#define NVL_MAX_SOCKETS 8

struct perf_event;

/* The two C2C PMUs count classes of traffic, not GPUs. */
enum nvl_pmu_kind {
	NVL_PMU_C2C0,
	NVL_PMU_C2C1,
	NVL_PMU_SCF,
	NVL_NR_PMU_KINDS,
};

/**
 * struct nvl_pmu - one PMU of one socket
 * @type: perf's number for it, or 0 if there is none
 * @has_port_filter: it can count one C2C port. Without this it silently counts both.
 */
struct nvl_pmu {
	int type;
	bool has_port_filter;
};

/**
 * struct nvl_pmu_counter - one perf event, and what it has counted
 * @event: the event
 * @count: its raw value when last used
 * @enabled: its enabled time then
 * @running: its running time then
 * @read_enabled: its enabled time when last read, used or not
 * @total: the count so far, scaled up for the time spent off the hardware
 * @per_sec: the rate in the last interval; valid if @counted_ppm is not 0
 * @counted_ppm: the part of the last interval spent on the hardware
 */
struct nvl_pmu_counter {
	struct perf_event *event;
	u64 count;
	u64 enabled;
	u64 running;
	u64 read_enabled;
	u64 total;
	u64 per_sec;
	u32 counted_ppm;
};

int nvl_pmu_watch(void (*changed)(void));
void nvl_pmu_unwatch(void);
void nvl_pmu_scan(struct nvl_pmu pmus[NVL_MAX_SOCKETS][NVL_NR_PMU_KINDS]);

int nvl_pmu_counter_open(struct nvl_pmu_counter *counter, unsigned int socket,
			 enum nvl_pmu_kind kind, const struct nvl_pmu *pmu, u64 config, u64 filter);
int nvl_pmu_counter_read(struct nvl_pmu_counter *counter);
void nvl_pmu_counter_close(struct nvl_pmu_counter *counter);

#endif /* NVL_PROVIDERS_C2C_PMU_H */
