// SPDX-License-Identifier: GPL-2.0
/* One simulated host: its GPUs first, then its CPUs, switches, adapters and sensors. */
#include "base/clock.h"
#include "model/driver.h"
#include "source/sim/world.h"

#define DRIVER_VERSION "595.45.04"
#define MIB (1024LL * 1024)

/* The machines have been up for a day when a period begins, and old faults for half of it. */
#define WARM_UP_MS 86400000LL

#define TRAY_WATTS_BESIDE_GPUS 450
#define INLET_CELSIUS 30
#define OVERHEATED_CELSIUS 92

#define WHOLE_DOMAIN_CLIQUE 32766
#define STRAY_CLIQUE 4026
#define HEALTH_MASK_GOOD 0x1aa
#define HEALTH_MASK_DEGRADED 0x1a9
#define HEALTH_MASK_MANAGED \
	(NVL_MASK_TRUE << NVL_MASK_PARTITION_ASSIGNED | NVL_MASK_TRUE << NVL_MASK_MANAGER_CONNECTED)

static struct sim_clock clock_at(const struct nvl_sim *sim, s64 wall_ms)
{
	s64 up_ms = (s64)((u64)wall_ms % NVL_SIM_RESTART_MS) + WARM_UP_MS;
	s64 onset_ms = WARM_UP_MS / 2;

	if (sim->config.onset_ms)
		onset_ms = max(onset_ms, up_ms - (wall_ms - sim->config.onset_ms));
	return (struct sim_clock){
		.now = (double)up_ms / MSEC_PER_SEC,
		.onset = (double)onset_ms / MSEC_PER_SEC,
		.wall_ms = wall_ms,
	};
}

/* The last moment at which a part that has gone silent was heard. */
static struct sim_clock at_onset(const struct sim_clock *clock)
{
	return (struct sim_clock){
		.now = clock->onset,
		.onset = clock->onset,
		.wall_ms = clock->wall_ms - llround((clock->now - clock->onset) * MSEC_PER_SEC),
	};
}

static struct nvl_device *add_device(struct nvl_node *node, enum nvl_device_type type,
				     const char *name, const struct sim_clock *clock)
{
	struct nvl_device *dev = nvl_device_add(node, type, name);

	dev->state = NVL_DEVICE_STATE_OK;
	dev->source = NVL_DATA_SOURCE_SIMULATED;
	dev->age_ms = 0;
	if (type != NVL_DEVICE_TYPE_CPU)
		dev->xids = 0;
	dev->sample_ns = sim_sample_ns(clock);
	return dev;
}

static struct nvl_port *add_c2c(struct nvl_device *dev, unsigned int index, double capacity,
				enum nvl_device_type peer_type, const char *peer)
{
	struct nvl_port *port = nvl_port_add(dev, NVL_PORT_KIND_C2C, index);

	port->state = NVL_PORT_STATE_UP;
	port->capacity_bytes_per_sec = capacity;
	port->traffic_basis = NVL_TRAFFIC_BASIS_PAYLOAD;
	port->peer.type = peer_type;
	nvl_text_set(port->peer.name, peer);
	return port;
}

static struct nvl_short_text cpu_name(s64 socket)
{
	struct nvl_short_text name;

	nvl_text_setf(name.text, "cpu%lld", socket);
	return name;
}

static void count_c2c(struct nvl_port *port, double tx_seconds, double rx_seconds)
{
	nvl_counter_set(nvl_counters_edit(&port->counters), NVLFABRIC_A_COUNTER_TX_BYTES,
			(u64)(port->capacity_bytes_per_sec * tx_seconds));
	nvl_counter_set(nvl_counters_edit(&port->counters), NVLFABRIC_A_COUNTER_RX_BYTES,
			(u64)(port->capacity_bytes_per_sec * rx_seconds));
}

static void add_gpu_c2c(const struct nvl_system *system, const struct sim_work *work, double time,
			struct nvl_device *dev)
{
	double tx = sim_busy_seconds(work, work->to_cpu, time);
	double rx = sim_busy_seconds(work, work->from_cpu, time);
	struct nvl_short_text cpu = cpu_name(dev->socket);

	for (unsigned int index = 0; index < system->c2c_links_per_gpu; index++) {
		struct nvl_port *port = add_c2c(dev, index, system->c2c_link_bytes_per_sec,
						NVL_DEVICE_TYPE_CPU, cpu.text);

		count_c2c(port, tx, rx);
		nvl_counter_set(nvl_counters_edit(&port->counters), NVLFABRIC_A_COUNTER_CRC_ERRORS,
				0);
		nvl_counter_set(nvl_counters_edit(&port->counters),
				NVLFABRIC_A_COUNTER_REPLAY_ERRORS, 0);
		nvl_counter_set(nvl_counters_edit(&port->counters),
				NVLFABRIC_A_COUNTER_REPLAY_B2B_ERRORS, 0);
	}
}

static void set_fabric(const struct nvl_system *system, const struct sim_work *work,
		       struct nvl_device *dev)
{
	struct nvl_fabric *fabric = &dev->fabric;
	bool degraded = false;

	if (!system->switches || system->generation < 4) {
		fabric->state = NVL_FABRIC_STATE_UNSUPPORTED;
		return;
	}
	fabric->state = NVL_FABRIC_STATE_COMPLETED;
	fabric->status = 0;
	fabric->clique_id = work->partition ?: WHOLE_DOMAIN_CLIQUE;
	if (system->hosts == 1) {
		fabric->clique_id = 0;
		nvl_text_set(fabric->cluster_uuid, "00000000-0000-0000-0000-000000000000");
	}
	if (system->generation < 5)
		return;
	nvl_for_each_port(port, dev)
		degraded |= !nvl_port_working(port);
	fabric->health = degraded ? NVL_FABRIC_HEALTH_LIMITED : NVL_FABRIC_HEALTH_HEALTHY;
	fabric->health_mask = degraded ? HEALTH_MASK_DEGRADED : HEALTH_MASK_GOOD;
	if (system->generation >= 6)
		fabric->health_mask |= HEALTH_MASK_MANAGED;
}

static void set_vitals(const struct nvl_system *system, const struct sim_work *work, u64 key,
		       double time, struct nvl_device *dev)
{
	double busy = work->process && work->pace ? 0.55 : 0.13;
	double drawn = busy + 0.45 * sim_load(work, work->steps, time, 1);
	double heat = busy + 0.45 * sim_load(work, work->steps, time, 20);

	dev->power_watts = round(system->gpu_watts * drawn * sim_between(key, 2, 0.95, 1.03));
	dev->temperature_celsius = round(sim_between(key, 3, 26, 32) + 42 * heat);
	dev->memory_total_bytes = system->gpu_memory_mib * MIB;
	dev->memory_used_bytes = 0;
	dev->memory_errors_corrected = sim_mix(key, 4) % 25 ? 0 : (s64)(sim_mix(key, 5) % 9);
	dev->memory_errors_uncorrected = 0;
	if (work->process)
		dev->memory_used_bytes =
			(s64)(system->gpu_memory_mib * sim_between(key, 6, 0.7, 0.93)) * MIB;
}

static void add_gpu(const struct nvl_sim *sim, const struct sim_clock *present, unsigned int gpu,
		    struct nvl_node *node)
{
	const bool lost = sim_struck(sim, present, NVL_SIM_GPU_LOST, gpu);
	const struct sim_clock clock = lost ? at_onset(present) : *present;
	const struct nvl_system *system = sim->system;
	const struct sim_work work = sim_work_done(sim, &clock, gpu);
	struct nvl_device *dev =
		add_device(node, NVL_DEVICE_TYPE_GPU, sim_gpu_name(sim, gpu).text, &clock);

	sim_identify_gpu(sim, gpu, dev);
	sim_add_links(sim, &clock, gpu, dev);
	add_gpu_c2c(system, &work, clock.now, dev);
	set_fabric(system, &work, dev);
	set_vitals(system, &work, sim_key(sim, SIM_DRAW_GPU, gpu), clock.now, dev);
	sim_set_activity(sim, &clock, gpu, dev);
	sim_add_process(sim, gpu, dev);

	nvl_text_set(dev->recovery_action, "none");
	if (sim_struck(sim, &clock, NVL_SIM_LINK_DOWN, gpu) && system->generation >= 5)
		nvl_text_set(dev->recovery_action, "drain-and-reset");
	if (sim_struck(sim, &clock, NVL_SIM_CLIQUE_SPLIT, gpu))
		dev->fabric.clique_id = STRAY_CLIQUE;
	if (sim_struck(sim, &clock, NVL_SIM_GPU_HOT, gpu))
		dev->temperature_celsius = OVERHEATED_CELSIUS;
	if (lost) {
		dev->age_ms = present->wall_ms - clock.wall_ms;
		nvl_device_silence(dev, NVL_DEVICE_STATE_LOST, "GPU is lost");
	}
}

/* As its PMUs see it: one port for each GPU, on which RX is from the GPU. */
static void add_grace(const struct nvl_sim *sim, const struct sim_clock *clock, unsigned int host,
		      unsigned int socket, struct nvl_node *node)
{
	const struct nvl_system *system = sim->system;
	unsigned int nr_gpus = system->gpus_per_host / system->cpus_per_host;
	double capacity = system->c2c_links_per_gpu * system->c2c_link_bytes_per_sec;
	struct nvl_device *dev =
		add_device(node, NVL_DEVICE_TYPE_CPU, cpu_name(socket).text, clock);

	nvl_text_set(dev->model, "NVIDIA Grace");
	nvl_text_setf(dev->numa_nodes, "%u", socket);
	dev->socket = socket;
	for (unsigned int index = 0; index < nr_gpus; index++) {
		unsigned int gpu = host * system->gpus_per_host + socket * nr_gpus + index;
		struct nvl_port *port = add_c2c(dev, index, capacity, NVL_DEVICE_TYPE_GPU,
						sim_gpu_name(sim, gpu).text);
		struct sim_work work = sim_work_done(sim, clock, gpu);

		count_c2c(port, sim_busy_seconds(&work, work.from_cpu, clock->now),
			  sim_busy_seconds(&work, work.to_cpu, clock->now));
	}
}

static void add_switch(const struct sim_clock *clock, unsigned int chip, struct nvl_node *node)
{
	struct nvl_device *dev =
		add_device(node, NVL_DEVICE_TYPE_SWITCH, sim_switch_name(chip).text, clock);

	nvl_text_set(dev->model, "NVIDIA NVSwitch");
	nvl_text_setf(dev->pci, "0000:%02x:00.0", 0xc3 + chip);
}

static void add_reading(struct nvl_node *node, enum nvl_sensor_kind kind, const char *name,
			double value, const char *unit)
{
	struct nvl_sensor *sensor = nvl_sensor_add(node, kind, name);

	sensor->state = NVL_SENSOR_OK;
	sensor->value = value;
	nvl_text_set(sensor->unit, unit);
}

/* A few of those that a tray's BMC has. */
static void add_sensors(struct nvl_node *node, bool leaking)
{
	double watts = TRAY_WATTS_BESIDE_GPUS;

	nvl_for_each_device(dev, node)
		watts += fmax(dev->power_watts, 0);
	nvl_sensor_add(node, NVL_SENSOR_LEAK, "ColdPlate")->state = leaking ? NVL_SENSOR_CRITICAL :
									      NVL_SENSOR_OK;
	nvl_sensor_add(node, NVL_SENSOR_LEAK, "Manifold")->state = NVL_SENSOR_OK;
	add_reading(node, NVL_SENSOR_POWER, "TrayPower", watts, "W");
	add_reading(node, NVL_SENSOR_TEMPERATURE, "InletTemp", INLET_CELSIUS + round(watts / 1000),
		    "Cel");
}

struct nvl_node *nvl_sim_add_host(const struct nvl_sim *sim, unsigned int host, s64 time_ms,
				  struct nvl_snapshot *snap)
{
	const struct nvl_system *system = sim->system;
	const unsigned int first_gpu = host * system->gpus_per_host;
	const struct sim_clock present = clock_at(sim, time_ms);
	const bool silent = sim_struck(sim, &present, NVL_SIM_TRAY_SILENT, first_gpu);
	const struct sim_clock clock = silent ? at_onset(&present) : present;
	struct nvl_node *node = nvl_node_add(snap, sim_host_name(sim, host).text);

	node->state = NVL_NODE_LIVE;
	node->simulated = true;
	node->age_ms = 0;
	node->time_ms = max(clock.wall_ms, 0LL);
	nvl_text_set(node->driver_version, system->driver_version ?: DRIVER_VERSION);

	for (unsigned int index = 0; index < system->gpus_per_host; index++)
		add_gpu(sim, &clock, first_gpu + index, node);
	for (unsigned int socket = 0; system->cpu_counters && socket < system->cpus_per_host;
	     socket++)
		add_grace(sim, &clock, host, socket, node);
	for (unsigned int chip = 0; system->switches_on_pci && chip < system->switches; chip++)
		add_switch(&clock, chip, node);
	sim_add_adapters(sim, &clock, host, node);
	if (system->wiring == NVL_WIRING_RACK)
		add_sensors(node, sim_struck(sim, &clock, NVL_SIM_LEAK, first_gpu));
	sim_add_events(sim, &clock, host, node);

	if (silent) {
		nvl_node_age(node, time_ms - clock.wall_ms);
		nvl_node_silence(node, NVL_NODE_DOWN, "no answer");
	}
	return node;
}
