// SPDX-License-Identifier: GPL-2.0
#include "adapters/pairing.h"

#include <string.h>

#define DEVICE_CONNECTX7 0x1021
#define MANAGEMENT_FUNCTIONS 4

#define for_each_gpu(gpu, bus)          \
	nvl_for_each_function(gpu, bus) \
		if (gpu->kind == NVL_FUNCTION_GPU)

/* Pair @adapter with the GPUs that share the most bridges with @link, if any shares one. */
static bool pair_by_switch(const struct nvl_bus *bus, struct nvl_function *adapter,
			   const struct nvl_function *link)
{
	unsigned int most = 0;

	for_each_gpu(gpu, bus)
		most = max(most, nvl_shared_bridges(link, gpu));
	for_each_gpu(gpu, bus)
		if (most && nvl_shared_bridges(link, gpu) == most)
			nvl_text_join(adapter->gpus, " ", "%s", gpu->address);
	return most;
}

static bool pair_by_data_direct(const struct nvl_bus *bus, const struct nvl_vpd_table *vpd,
				struct nvl_function *adapter)
{
	const char *chip_id = nvl_vpd_of(vpd, adapter)->chip_id;
	const struct nvl_function *link =
		nvl_bus_find_if(other, bus,
				other->kind == NVL_FUNCTION_DATA_DIRECT && *chip_id &&
					!strcmp(nvl_vpd_of(vpd, other)->chip_id, chip_id));

	return link && pair_by_switch(bus, adapter, link);
}

static bool share_socket(const struct nvl_function *a, const struct nvl_function *b)
{
	if (a->socket != NVL_UNKNOWN)
		return a->socket == b->socket;
	return a->numa_node != NVL_UNKNOWN && a->numa_node == b->numa_node;
}

static enum nvl_pairing pair(const struct nvl_bus *bus, const struct nvl_vpd_table *vpd,
			     struct nvl_function *adapter)
{
	if (pair_by_data_direct(bus, vpd, adapter))
		return NVL_PAIRING_DATA_DIRECT;
	if (pair_by_switch(bus, adapter, adapter))
		return NVL_PAIRING_PCIE_SWITCH;

	for_each_gpu(gpu, bus)
		if (share_socket(adapter, gpu))
			nvl_text_join(adapter->gpus, " ", "%s", gpu->address);
	if (adapter->gpus[0])
		return NVL_PAIRING_SOCKET;

	for_each_gpu(gpu, bus)
		nvl_text_join(adapter->gpus, " ", "%s", gpu->address);
	return NVL_PAIRING_HOST;
}

/*
 * Only some functions of an HGX board's management adapter carry the mark, and only root can read
 * it. Others go by its shape: no ConnectX-7 card has four InfiniBand ports.
 */
static bool manages_switches(const struct nvl_bus *bus, const struct nvl_vpd_table *vpd,
			     const struct nvl_function *adapter)
{
	unsigned int functions = 0;

	nvl_for_each_function(other, bus) {
		if (other->kind != NVL_FUNCTION_PHYSICAL ||
		    !nvl_functions_share_card(adapter, other))
			continue;
		if (nvl_vpd_of(vpd, other)->manages_switches)
			return true;
		functions += other->device == DEVICE_CONNECTX7 &&
			     other->class == NVL_CLASS_INFINIBAND;
	}
	return functions >= MANAGEMENT_FUNCTIONS;
}

static bool same_model(const struct nvl_function *a, const struct nvl_function *b)
{
	return a->vendor == b->vendor && a->device == b->device && a->class == b->class;
}

/* How many cards of this model and link layer are still thought to be scale-out ones. */
static unsigned int count_cards(const struct nvl_bus *bus, const struct nvl_function *model)
{
	const struct nvl_function *last = NULL;
	unsigned int cards = 0;

	nvl_for_each_function(other, bus) {
		if (!other->scale_out || !same_model(other, model))
			continue;
		cards += !last || !nvl_functions_share_card(last, other);
		last = other;
	}
	return cards;
}

/* By its number of cards; InfiniBand wins a tie. */
static unsigned int rank_model(const struct nvl_bus *bus, const struct nvl_function *model)
{
	return 2 * count_cards(bus, model) + (model->class == NVL_CLASS_INFINIBAND);
}

/* A scale-out network has many adapters of one model: at least one for every two GPUs. */
static void keep_commonest_model(struct nvl_bus *bus)
{
	const struct nvl_function *best = NULL;
	unsigned int gpus = 0, best_rank = 0;

	for_each_gpu(gpu, bus)
		gpus++;
	nvl_for_each_function(adapter, bus) {
		unsigned int rank = adapter->scale_out ? rank_model(bus, adapter) : 0;

		if (rank > best_rank) {
			best = adapter;
			best_rank = rank;
		}
	}
	if (!best || 2 * count_cards(bus, best) < gpus)
		return;
	nvl_for_each_function(adapter, bus)
		if (adapter->scale_out && rank_model(bus, adapter) < best_rank)
			adapter->scale_out = false;
}

/* Where half of the adapters or more share a switch with a GPU, the rest serve storage. */
static void keep_those_beside_gpus(struct nvl_bus *bus)
{
	unsigned int all = 0, beside = 0;

	nvl_for_each_function(adapter, bus) {
		all += adapter->scale_out;
		beside += adapter->scale_out && adapter->pairing == NVL_PAIRING_PCIE_SWITCH;
	}
	nvl_for_each_function(adapter, bus)
		if (2 * beside >= all && adapter->pairing != NVL_PAIRING_PCIE_SWITCH)
			adapter->scale_out = false;
}

void nvl_pair_adapters(struct nvl_bus *bus, const struct nvl_vpd_table *vpd)
{
	nvl_for_each_function(adapter, bus) {
		if (!nvl_function_is_adapter(adapter))
			continue;
		adapter->pairing = pair(bus, vpd, adapter);
		adapter->scale_out = !manages_switches(bus, vpd, adapter);
	}
	keep_commonest_model(bus);
	keep_those_beside_gpus(bus);
}
