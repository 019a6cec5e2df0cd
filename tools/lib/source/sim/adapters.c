// SPDX-License-Identifier: GPL-2.0
/* A host's scale-out adapters, and the traffic that its GPUs send through them. */
#include <string.h>

#include "source/sim/world.h"

#define GBITS(count) ((count)*1e9 / 8)
#define COUNTER_UNIT_BYTES 4 /* as InfiniBand counts */

enum placing {
	BY_SOCKET,
	IN_ORDER, /* adapter n has GPU n to itself */
	CROSSED, /* likewise, but each two change places */
};

static const enum nvl_pairing pairings[] = {
	[BY_SOCKET] = NVL_PAIRING_SOCKET,
	[IN_ORDER] = NVL_PAIRING_PCIE_SWITCH,
	[CROSSED] = NVL_PAIRING_DATA_DIRECT,
};

struct network {
	const char *gpu_family;
	unsigned int count;
	double bytes_per_sec;
	enum nvl_link_layer link_layer;
	enum placing placing;
	u16 pci[NVL_SYSTEM_MAX_GPUS]; /* domain << 8 | bus */
};

/* clang-format off */
#define TRAY_PCI { 0x0003, 0x0203, 0x1003, 0x1203 }
#define BOARD_PCI { 0x18, 0x40, 0x4f, 0x5e, 0x9a, 0xb0, 0xce, 0xdc }

static const struct network networks[] = {
	{ "GB200", 4, GBITS(400), NVL_LINK_LAYER_INFINIBAND, BY_SOCKET, TRAY_PCI },
	{ "GB300", 4, GBITS(800), NVL_LINK_LAYER_INFINIBAND, CROSSED, TRAY_PCI },
	{ "Rubin", 8, GBITS(800), NVL_LINK_LAYER_ROCE, BY_SOCKET,
	  { 0x0103, 0x0301, 0x0403, 0x0601, 0x0903, 0x0b01, 0x0c03, 0x0e01 } },
	{ "B200", 8, GBITS(400), NVL_LINK_LAYER_INFINIBAND, IN_ORDER, BOARD_PCI },
	{ "H100", 8, GBITS(400), NVL_LINK_LAYER_INFINIBAND, IN_ORDER, BOARD_PCI },
	{ "H200", 8, GBITS(400), NVL_LINK_LAYER_INFINIBAND, IN_ORDER, BOARD_PCI },
	{ "A100", 8, GBITS(200), NVL_LINK_LAYER_INFINIBAND, IN_ORDER, BOARD_PCI },
	{ "GH200", 4, GBITS(200), NVL_LINK_LAYER_INFINIBAND, BY_SOCKET,
	  { 0x0001, 0x1001, 0x2001, 0x3001 } },
};
/* clang-format on */

static const unsigned int error_counters[] = {
	NVLFABRIC_A_COUNTER_LINK_RECOVERIES, NVLFABRIC_A_COUNTER_LINK_DOWNS,
	NVLFABRIC_A_COUNTER_SYMBOL_ERRORS,   NVLFABRIC_A_COUNTER_RX_ERRORS,
	NVLFABRIC_A_COUNTER_TX_DISCARDS,
};

/* NULL for a server of PCIe cards. */
static const struct network *network_of(const struct nvl_system *system)
{
	if (system->wiring == NVL_WIRING_NONE || system->wiring == NVL_WIRING_BRIDGED)
		return NULL;
	return array_find(network, networks, ARRAY_SIZE(networks),
			  !strcmp(network->gpu_family, system->gpu_family));
}

/* What one GPU has sent by @time, in seconds at its share of the host's capacity. */
static double sent_seconds(const struct sim_work *work, double time)
{
	return work->network_share * sim_busy_seconds(work, work->steps, time);
}

static double sent_load(const struct sim_work *work, double time)
{
	return work->network_share * sim_load(work, work->steps, time, SIM_RATE_SPAN);
}

double sim_direct_network_rate(const struct nvl_sim *sim, const struct sim_work *work, double time)
{
	const struct network *network = network_of(sim->system);

	if (!network || network->placing == BY_SOCKET)
		return 0;
	return network->bytes_per_sec * sent_load(work, time);
}

/* @place and @gpu count within one host. */
static bool serves(const struct nvl_sim *sim, const struct network *network, unsigned int place,
		   unsigned int gpu)
{
	unsigned int nearest = place * sim->system->gpus_per_host / network->count;

	if (network->placing == BY_SOCKET)
		return sim_socket_of(sim, gpu) == sim_socket_of(sim, nearest);
	return gpu == (network->placing == CROSSED ? nearest ^ 1 : nearest);
}

/* An exchange brings in as much as it sends out. */
static void set_traffic(struct nvl_adapter *adapter, double seconds, double load)
{
	struct nvl_counters *counters = nvl_counters_edit(&adapter->counters);
	u64 units = (u64)(seconds * adapter->capacity_bytes_per_sec / COUNTER_UNIT_BYTES);

	adapter->tx_bytes_per_sec = round(load * adapter->capacity_bytes_per_sec);
	adapter->rx_bytes_per_sec = adapter->tx_bytes_per_sec;
	nvl_counter_set(counters, NVLFABRIC_A_COUNTER_TX_BYTES, units * COUNTER_UNIT_BYTES);
	nvl_counter_set(counters, NVLFABRIC_A_COUNTER_RX_BYTES, units * COUNTER_UNIT_BYTES);
}

static void set_no_errors(struct nvl_adapter *adapter)
{
	array_for_each(id, error_counters, ARRAY_SIZE(error_counters))
		nvl_counter_set(nvl_counters_edit(&adapter->counters), *id, 0);
	adapter->retransmits = 0;
	adapter->sequence_errors = 0;
	adapter->ack_timeouts = 0;
	if (adapter->link_layer == NVL_LINK_LAYER_ROCE)
		adapter->congestion_notifications = 0;
}

static void connect_gpus(const struct nvl_sim *sim, const struct sim_clock *clock,
			 unsigned int host, unsigned int place, struct nvl_adapter *adapter)
{
	const struct network *network = network_of(sim->system);
	unsigned int nr_gpus = sim->system->gpus_per_host, served = 0;
	double seconds = 0, load = 0;

	for (unsigned int gpu = 0; gpu < nr_gpus; gpu++) {
		struct sim_work work;

		if (!serves(sim, network, place, gpu))
			continue;
		work = sim_work_done(sim, clock, host * nr_gpus + gpu);
		seconds += sent_seconds(&work, clock->now);
		load += sent_load(&work, clock->now);
		served++;
		adapter->socket = sim_socket_of(sim, gpu);
		nvl_text_join(adapter->gpus, " ", "%s", sim_gpu_name(sim, gpu).text);
	}
	set_traffic(adapter, seconds / served, load / served);
}

void sim_add_adapters(const struct nvl_sim *sim, const struct sim_clock *clock, unsigned int host,
		      struct nvl_node *node)
{
	const struct network *network = network_of(sim->system);

	for (unsigned int place = 0; network && place < network->count; place++) {
		struct nvl_adapter *adapter =
			nvl_adapter_add(node, nvl_textf("mlx5_%u", place).text, 1);

		adapter->state = NVL_PORT_STATE_UP;
		adapter->link_layer = network->link_layer;
		adapter->pairing = pairings[network->placing];
		adapter->epoch = clock->wall_ms / NVL_SIM_RESTART_MS;
		adapter->sample_ns = sim_sample_ns(clock);
		adapter->capacity_bytes_per_sec = network->bytes_per_sec;
		nvl_text_setf(adapter->pci, "%04x:%02x:00.0", network->pci[place] >> 8,
			      network->pci[place] & 0xff);
		connect_gpus(sim, clock, host, place, adapter);
		set_no_errors(adapter);
	}
}
