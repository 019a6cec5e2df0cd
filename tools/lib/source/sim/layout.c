// SPDX-License-Identifier: GPL-2.0
/* Where each simulated part sits, what it is called, and what it is wired to. */
#include "source/sim/world.h"

/* Invented, in the driver's formats. */
#define VBIOS_VERSION "97.00.00.00.01"
#define NVLINK_FIRMWARE_VERSION \
	"MSE 1:0:0, NETIR 1:2000:1000, NETIR UPHY 1:0:0, NETIR CLN 0:1:0, NETIR DLN 0:1:0"

struct nvl_short_text sim_host_name(const struct nvl_sim *sim, unsigned int host)
{
	unsigned int trays = sim->system->hosts / sim->system->racks;
	struct nvl_short_text name;

	if (sim->system->wiring != NVL_WIRING_RACK)
		nvl_text_setf(name.text, "host%02u", host);
	else if (nvl_sim_nr_hosts(sim) == trays)
		nvl_text_setf(name.text, "tray%02u", host);
	else
		nvl_text_setf(name.text, "rack%02u-tray%02u", host / trays, host % trays);
	return name;
}

struct nvl_short_text sim_gpu_name(const struct nvl_sim *sim, unsigned int gpu)
{
	struct nvl_short_text name;

	nvl_text_setf(name.text, "gpu%u", gpu % sim->system->gpus_per_host);
	return name;
}

struct nvl_short_text sim_switch_name(unsigned int chip)
{
	struct nvl_short_text name;

	nvl_text_setf(name.text, "switch%u", chip);
	return name;
}

bool sim_far_gpu(const struct nvl_sim *sim, struct sim_end end, struct sim_end *far)
{
	const struct nvl_system *system = sim->system;
	unsigned int size, bundle, hops;

	if (system->wiring != NVL_WIRING_MESH && system->wiring != NVL_WIRING_BRIDGED)
		return false;
	size = system->wiring == NVL_WIRING_MESH ? system->gpus_per_host : 2;
	bundle = system->links_per_gpu / (size - 1);
	hops = end.link / bundle + 1;
	far->gpu = end.gpu - end.gpu % size + (end.gpu + hops) % size;
	far->link = (size - hops - 1) * bundle + end.link % bundle;
	return true;
}

unsigned int sim_far_switch(const struct nvl_sim *sim, struct sim_end end, s64 *port)
{
	/* Real boards follow no order, and another on each GPU. No link count has these factors. */
	static const unsigned int strides[] = { 5, 7, 11, 13 };
	const struct nvl_system *system = sim->system;
	unsigned int gpu = end.gpu % sim_gpus_per_domain(sim);
	unsigned int chip = 0, nth;

	if (system->wiring == NVL_WIRING_RACK) {
		unsigned int gpus_per_rack = sim_gpus_per_domain(sim) / system->racks;

		*port = gpu % gpus_per_rack;
		return gpu / gpus_per_rack * (system->switches / system->racks) + end.link;
	}
	nth = (end.link * strides[gpu % ARRAY_SIZE(strides)] + gpu * 3) % system->links_per_gpu;
	while (nth >= system->links_per_switch[chip])
		nth -= system->links_per_switch[chip++];
	*port = gpu * system->links_per_switch[chip] + nth;
	return chip;
}

static struct nvl_short_text serial_text(u64 key, unsigned int number)
{
	struct nvl_short_text serial;

	nvl_text_setf(serial.text, "SIM%05llu%05u", key % 100000, number);
	return serial;
}

void sim_set_uuid(char *text, size_t size, const char *prefix, u64 key)
{
	u64 more = sim_mix(key, 0);

	nvl_text_format(text, size, "%s%08llx-%04llx-%04llx-%04llx-%012llx", prefix, key >> 32,
			key >> 16 & 0xffff, key & 0xffff, more >> 48, more & 0xffffffffffff);
}

static void place_in_rack(const struct nvl_sim *sim, unsigned int gpu, struct nvl_device *dev)
{
	unsigned int trays = sim->system->hosts / sim->system->racks;
	unsigned int host = sim_host_of(sim, gpu);

	dev->tray = host % trays;
	dev->slot = nvl_system_slot(sim->system, dev->tray);
	nvl_text_set(dev->chassis_serial,
		     serial_text(sim_mix(sim->config.seed, 0), host / trays).text);
	sim_set_uuid(dev->fabric.cluster_uuid, sizeof(dev->fabric.cluster_uuid), "",
		     sim_key(sim, SIM_DRAW_DOMAIN, sim_domain_of(sim, gpu)));
}

/* The GPU that is now installed in place @gpu, by the place that it was built for. */
static unsigned int installed_gpu(const struct nvl_sim *sim, unsigned int gpu)
{
	unsigned int per_host = sim->system->gpus_per_host;

	if (sim_host_of(sim, gpu) != sim->config.swapped_host)
		return gpu;
	return sim->config.swapped_tray * per_host + gpu % per_host;
}

static unsigned int nr_sockets(const struct nvl_system *system)
{
	return system->cpus_per_host ?: 2;
}

unsigned int sim_socket_of(const struct nvl_sim *sim, unsigned int gpu)
{
	const struct nvl_system *system = sim->system;

	return gpu % system->gpus_per_host * nr_sockets(system) / system->gpus_per_host;
}

void sim_identify_gpu(const struct nvl_sim *sim, unsigned int gpu, struct nvl_device *dev)
{
	const struct nvl_system *system = sim->system;
	unsigned int index = gpu % system->gpus_per_host;
	unsigned int sockets = nr_sockets(system);
	unsigned int per_socket = system->gpus_per_host / sockets;
	unsigned int installed = installed_gpu(sim, gpu);
	/* The GPUs of one CPU are on one board. */
	unsigned int board = system->cpus_per_host ? installed / per_socket : installed;
	u64 key = sim_key(sim, SIM_DRAW_IDENTITY, installed);

	nvl_text_set(dev->model, system->gpu_model);
	nvl_text_setf(dev->pci, "%04x:%02x:00.0", system->gpu_pci[index] >> 8,
		      system->gpu_pci[index] & 0xff);
	sim_set_uuid(dev->uuid, sizeof(dev->uuid), "GPU-", key);
	nvl_text_set(dev->serial, serial_text(sim_mix(sim->config.seed, 1), board).text);
	if (system->module_ids[index])
		dev->module_id = system->module_ids[index];
	dev->socket = sim_socket_of(sim, gpu);
	if (system->cpus_per_host)
		nvl_text_setf(dev->numa_nodes, "%u-%u", sockets + index * 8,
			      sockets + index * 8 + 7);
	nvl_text_set(dev->vbios_version, VBIOS_VERSION);
	if (system->generation >= 5) {
		nvl_text_set(dev->nvlink_firmware_version, NVLINK_FIRMWARE_VERSION);
		nvl_text_setf(dev->fabric_guid, "0x%016llx", sim_mix(key, 1));
	}
	if (system->wiring == NVL_WIRING_RACK)
		place_in_rack(sim, gpu, dev);
}

unsigned int nvl_sim_nr_hosts(const struct nvl_sim *sim)
{
	return sim->config.domains * sim->system->hosts;
}
