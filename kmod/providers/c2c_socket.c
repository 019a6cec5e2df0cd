// SPDX-License-Identifier: GPL-2.0
/* Documentation/module.md gives the formulas. They have not been confirmed on hardware. */
#include <linux/mm.h>
#include <linux/slab.h>

#include "providers/c2c_socket.h"

/* From Documentation/admin-guide/perf/ and drivers/perf/arm_cspmu/ in the kernel's source. */
#define C2C_RD_BYTES_LOC 0x0
#define C2C_RD_BYTES_REM 0x1
#define C2C_WR_BYTES_LOC 0x2
#define C2C_WR_BYTES_REM 0x3
#define SCF_GMEM_RD_DATA 0x16d
#define SCF_GMEM_WR_TOTAL_BYTES 0x1a0
#define SCF_BYTES_PER_BEAT 32

struct term {
	u16 config;
	u8 attr;
	u8 bytes_per_count;
	bool remote;
};

/* These count the GPU's requests, and a port is the CPU's end: what the GPU reads is sent. */
static const struct term c2c_terms[] = {
	{ C2C_RD_BYTES_LOC, NVLFABRIC_A_COUNTER_TX_BYTES, 1 },
	{ C2C_WR_BYTES_LOC, NVLFABRIC_A_COUNTER_RX_BYTES, 1 },
	{ C2C_RD_BYTES_REM, NVLFABRIC_A_COUNTER_TX_BYTES, 1, .remote = true },
	{ C2C_WR_BYTES_REM, NVLFABRIC_A_COUNTER_RX_BYTES, 1, .remote = true },
};

static const struct term scf_terms[] = {
	{ SCF_GMEM_WR_TOTAL_BYTES, NVLFABRIC_A_COUNTER_CPU_TX_BYTES, 1 },
	{ SCF_GMEM_RD_DATA, NVLFABRIC_A_COUNTER_CPU_RX_BYTES, SCF_BYTES_PER_BEAT },
};

static int open_terms(struct nvl_c2c_socket *socket, enum nvl_pmu_kind kind, unsigned int port,
		      u64 filter, const struct term *terms, unsigned int nr_terms)
{
	const struct term *term;
	int err;

	for (term = terms; term < terms + nr_terms; term++) {
		struct nvl_c2c_event *event = &socket->events[socket->nr_events];

		if (term->remote && !socket->plan.with_remote)
			continue;
		err = nvl_pmu_counter_open(&event->counter, socket->number, kind,
					   &socket->plan.pmus[kind], term->config, filter);
		if (err)
			return err;
		event->port = port;
		event->attr = term->attr;
		event->bytes_per_count = term->bytes_per_count;
		socket->nr_events++;
	}
	return 0;
}

static int open_port(struct nvl_c2c_socket *socket, unsigned int port)
{
	enum nvl_pmu_kind kind;
	int err = 0;

	for (kind = NVL_PMU_C2C0; !err && kind <= NVL_PMU_C2C1; kind++) {
		u64 filter = socket->plan.nr_ports > 1 ? BIT(port) : GENMASK(NVL_C2C_PORTS - 1, 0);

		/* A driver without the filter would ignore it today; do not rely on that. */
		if (!socket->plan.pmus[kind].has_port_filter)
			filter = 0;
		err = open_terms(socket, kind, port, filter, c2c_terms, ARRAY_SIZE(c2c_terms));
	}
	return err;
}

/* Start counting, from zero and in a new epoch. The plan has at least one port. */
int nvl_c2c_socket_open(struct nvl_c2c_socket *socket)
{
	unsigned int port;
	int err = 0;

	for (port = 0; !err && port < socket->plan.nr_ports; port++)
		err = open_port(socket, port);
	/* The SCF cannot tell GPUs apart. Its total is shown once, so that sums stay right. */
	if (!err && socket->plan.pmus[NVL_PMU_SCF].type)
		err = open_terms(socket, NVL_PMU_SCF, 0, 0, scf_terms, ARRAY_SIZE(scf_terms));

	if (err)
		nvl_c2c_socket_close(socket);
	else
		socket->epoch++;
	return err;
}

int nvl_c2c_socket_read(struct nvl_c2c_socket *socket)
{
	unsigned int i;
	int err = 0;

	for (i = 0; !err && i < socket->nr_events; i++)
		err = nvl_pmu_counter_read(&socket->events[i].counter);
	return err;
}

void nvl_c2c_socket_close(struct nvl_c2c_socket *socket)
{
	while (socket->nr_events)
		nvl_pmu_counter_close(&socket->events[--socket->nr_events].counter);
}

static void fill_wiring(struct nvl_port_values *port, const struct nvl_c2c_plan *plan)
{
	port->kind = NVLFABRIC_PORT_KIND_C2C;
	port->peer_type = NVLFABRIC_DEVICE_TYPE_GPU;
	port->peer_inferred = plan->peers_inferred;
	port->traffic_basis = NVLFABRIC_TRAFFIC_BASIS_PAYLOAD;
	port->record.known = BIT_ULL(NVLFABRIC_A_PORT_PEER_TYPE) |
			     BIT_ULL(NVLFABRIC_A_PORT_PEER_INFERRED) |
			     BIT_ULL(NVLFABRIC_A_PORT_TRAFFIC_BASIS);
	if (strscpy(port->peer, plan->peers[port->index], sizeof(port->peer)) > 0)
		nvl_mark_known(&port->record, NVLFABRIC_A_PORT_PEER);
}

static void fill_traffic(struct nvl_port_values *port, const struct nvl_c2c_socket *socket)
{
	const struct nvl_c2c_event *event;
	bool was_read = false, has_rates = true;

	port->counted_ppm = NVL_PPM;
	for (event = socket->events; event < socket->events + socket->nr_events; event++) {
		const struct nvl_pmu_counter *counter = &event->counter;

		if (event->port != port->index)
			continue;
		port->counters.value[event->attr] += counter->total * event->bytes_per_count;
		nvl_mark_known(&port->counters.record, event->attr);
		port->counted_ppm = min(port->counted_ppm, counter->counted_ppm);
		was_read |= counter->read_enabled != 0;

		if (event->attr == NVLFABRIC_A_COUNTER_TX_BYTES)
			port->tx_bytes_per_sec += counter->per_sec;
		else if (event->attr == NVLFABRIC_A_COUNTER_RX_BYTES)
			port->rx_bytes_per_sec += counter->per_sec;
		else
			continue;
		has_rates &= counter->counted_ppm != 0;
	}

	if (!was_read)
		return;
	nvl_mark_known(&port->record, NVLFABRIC_A_PORT_COUNTED_PPM);
	if (has_rates) {
		nvl_mark_known(&port->record, NVLFABRIC_A_PORT_TX_BYTES_PER_SEC);
		nvl_mark_known(&port->record, NVLFABRIC_A_PORT_RX_BYTES_PER_SEC);
	}
}

static void fill_device(struct nvl_device_values *device, const struct nvl_c2c_socket *socket,
			u32 state, u32 interval_ms)
{
	device->type = NVLFABRIC_DEVICE_TYPE_CPU;
	device->state = state;
	device->source = NVLFABRIC_SOURCE_PMU;
	device->socket = socket->number;
	strscpy(device->model, "NVIDIA Grace", sizeof(device->model));
	device->record.known = BIT_ULL(NVLFABRIC_A_DEVICE_SOCKET) |
			       BIT_ULL(NVLFABRIC_A_DEVICE_MODEL);
	if (!socket->nr_events)
		return;

	device->epoch = socket->epoch;
	device->interval_ms = interval_ms;
	device->age_ms.at = ktime_get();
	device->record.known |= BIT_ULL(NVLFABRIC_A_DEVICE_EPOCH) |
				BIT_ULL(NVLFABRIC_A_DEVICE_INTERVAL_MS) |
				BIT_ULL(NVLFABRIC_A_DEVICE_AGE_MS);
}

/* Show what has been read, making cpuN if need be. */
int nvl_c2c_socket_publish(struct nvl_c2c_socket *socket, u32 state, u32 interval_ms)
{
	struct nvl_device_info info = { .origin = NVL_ORIGIN_PMU, .number = socket->number };
	struct nvl_sample *sample;
	struct nvl_device *dev;
	unsigned int i;
	int err;

	sample = nvl_sample_alloc(socket->plan.nr_ports);
	if (!sample)
		return -ENOMEM;
	fill_device(&sample->device, socket, state, interval_ms);
	for (i = 0; i < sample->nr_ports; i++) {
		sample->ports[i].index = i;
		fill_wiring(&sample->ports[i], &socket->plan);
		fill_traffic(&sample->ports[i], socket);
	}

	mutex_lock(&nvl_lock);
	if (socket->dev) {
		err = nvl_device_update(socket->dev, sample);
	} else {
		dev = nvl_device_create(&info, sample);
		err = PTR_ERR_OR_ZERO(dev);
		socket->dev = err ? NULL : dev;
	}
	mutex_unlock(&nvl_lock);
	kvfree(sample);
	return err;
}

void nvl_c2c_socket_unpublish(struct nvl_c2c_socket *socket)
{
	mutex_lock(&nvl_lock);
	if (socket->dev)
		nvl_device_destroy(socket->dev);
	socket->dev = NULL;
	mutex_unlock(&nvl_lock);
}
