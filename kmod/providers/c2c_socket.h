/* SPDX-License-Identifier: GPL-2.0 */
/* One Grace: which events measure its C2C link, and the device cpuN that shows them. */
#ifndef NVL_PROVIDERS_C2C_SOCKET_H
#define NVL_PROVIDERS_C2C_SOCKET_H

#include "core/device.h"
#include "providers/c2c_pmu.h"

#define NVL_C2C_PORTS 2
/* For each port, two PMUs, two directions, local and remote memory; and two on the SCF. */
#define NVL_C2C_MAX_EVENTS (NVL_C2C_PORTS * 2 * 2 * 2 + 2)

/**
 * struct nvl_c2c_plan - what to count on a socket. Compared with memcmp(), so zero it first.
 * @pmus: the socket's PMUs
 * @nr_gpus: GPUs on the socket
 * @nr_ports: 0 with no GPU; 2 if the PMUs can tell two GPUs apart; otherwise 1, for the total
 * @with_remote: also count the GPUs' traffic to other sockets' memory
 * @peers: the GPU on each port, or "" where a port is the total of several
 * @peers_inferred: @peers is a guess
 */
struct nvl_c2c_plan {
	struct nvl_pmu pmus[NVL_NR_PMU_KINDS];
	unsigned int nr_gpus;
	unsigned int nr_ports;
	bool with_remote;
	bool peers_inferred;
	char peers[NVL_C2C_PORTS][NVL_NAME_SIZE];
};

/**
 * struct nvl_c2c_event - one term of a counter's sum
 * @counter: the perf event
 * @port: the port that it adds to
 * @attr: the counter that it adds to, an NVLFABRIC_A_COUNTER_*
 * @bytes_per_count: its unit
 */
struct nvl_c2c_event {
	struct nvl_pmu_counter counter;
	u8 port;
	u8 attr;
	u8 bytes_per_count;
};

/**
 * struct nvl_c2c_socket - a socket's state
 * @number: the N of cpuN
 * @plan: what @dev and @events were made for
 * @dev: the device, or NULL
 * @epoch: rises each time that counting starts anew
 * @nr_events: open events; 0 when not counting
 * @events: those events
 */
struct nvl_c2c_socket {
	unsigned int number;
	struct nvl_c2c_plan plan;
	struct nvl_device *dev;
	u64 epoch;
	unsigned int nr_events;
	struct nvl_c2c_event events[NVL_C2C_MAX_EVENTS];
};

int nvl_c2c_socket_open(struct nvl_c2c_socket *socket);
int nvl_c2c_socket_read(struct nvl_c2c_socket *socket);
void nvl_c2c_socket_close(struct nvl_c2c_socket *socket);

int nvl_c2c_socket_publish(struct nvl_c2c_socket *socket, u32 state, u32 interval_ms);
void nvl_c2c_socket_unpublish(struct nvl_c2c_socket *socket);

#endif /* NVL_PROVIDERS_C2C_SOCKET_H */
