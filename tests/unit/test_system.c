// SPDX-License-Identifier: GPL-2.0
/* Telling systems apart, and following their links. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "model/reach.h"
#include "source/sim/sim.h"

#define NOON 1780000000000LL

static struct nvl_snapshot *simulate(const char *scenario)
{
	struct nvl_sim_config config = {};
	struct nvl_snapshot *snap;
	struct nvl_error err;
	struct nvl_sim *sim;

	assert_int_equal(nvl_sim_parse(&config, scenario, &err), 0);
	assert_int_equal(nvl_sim_new(&config, &sim, &err), 0);
	snap = nvl_sim_snapshot(sim, NOON);
	nvl_sim_free(sim);
	return snap;
}

static const char *identify(const struct nvl_snapshot *snap, size_t first, size_t count)
{
	const struct nvl_node *nodes[18];
	const struct nvl_system *system;

	for (size_t i = 0; i < count; i++)
		nodes[i] = &snap->nodes[first + i];
	system = nvl_system_identify(nodes, count);
	return system ? system->name : "none";
}

static void rows_add_up(void **state)
{
	array_for_each(system, nvl_systems, nvl_nr_systems) {
		unsigned int links = 0;

		assert_ptr_equal(nvl_system_find(system->name), system);
		assert_in_range(system->gpus_per_host, 1, NVL_SYSTEM_MAX_GPUS);
		array_for_each(count, system->links_per_switch, NVL_SYSTEM_MAX_BOARD_SWITCHES)
			links += *count;
		if (system->wiring == NVL_WIRING_BOARD)
			assert_int_equal(links, system->links_per_gpu);
		if (system->wiring == NVL_WIRING_RACK)
			assert_int_equal(system->switches, system->racks * system->links_per_gpu);
	}
}

static void each_system_is_recognised(void **state)
{
	array_for_each(system, nvl_systems, nvl_nr_systems) {
		struct nvl_snapshot *snap = simulate(system->name);

		assert_string_equal(identify(snap, 0, snap->nr_nodes),
				    system->wiring > NVL_WIRING_BRIDGED ? system->name : "none");
		nvl_snapshot_free(snap);
	}
}

static void only_a_board_is_a_board(void **state)
{
	enum {
		UNKNOWN = NVL_DEVICE_TYPE_UNKNOWN,
		GPU,
		SWITCH = NVL_DEVICE_TYPE_SWITCH
	};
	static const struct {
		const char *model;
		int gpus, far_end;
		const char *system;
	} hosts[] = {
		{ "NVIDIA H100 80GB HBM3", 8, SWITCH, "dgx-h100" },
		{ "NVIDIA H100 80GB HBM3", 8, UNKNOWN, "dgx-h100" }, /* every link down */
		{ "NVIDIA H100 80GB HBM3", 7, SWITCH, "dgx-h100" },
		{ "NVIDIA H100 80GB HBM3", 4, SWITCH, "none" },
		{ "NVIDIA H100 80GB HBM3", 1, SWITCH, "none" },
		{ "NVIDIA H100 80GB HBM3", 4, GPU, "none" },
		{ "NVIDIA H100 PCIe", 8, GPU, "none" },
		{ "NVIDIA H100 NVL", 8, UNKNOWN, "none" },
		{ "NVIDIA H200 NVL", 8, GPU, "none" },
		{ "NVIDIA H200", 8, SWITCH, "dgx-h200" },
		{ "NVIDIA A100-SXM4-40GB", 8, UNKNOWN, "dgx-a100" },
		{ "NVIDIA A100-SXM4-40GB", 16, SWITCH, "none" },
		{ "NVIDIA A100-PCIE-40GB", 8, UNKNOWN, "none" },
		{ "NVIDIA A100", 8, UNKNOWN, "none" },
		{ "NVIDIA A100", 8, SWITCH, "dgx-a100" },
		{ "NVIDIA RTX A1000", 8, SWITCH, "none" },
		{ "NVIDIA GH200 480GB", 1, UNKNOWN, "none" },
		{ "NVIDIA GH200 144G HBM3e", 2, GPU, "none" },
		{ "NVIDIA GH200 120GB", 4, GPU, "gh200-quad" },
		{ "NVIDIA GB200", 4, GPU, "none" },
		{ "NVIDIA GB200", 1, SWITCH, "none" },
		{ "NVIDIA GB200", 4, SWITCH, "gb200-nvl72" },
		{ "", 8, SWITCH, "none" },
	};

	array_for_each(host, hosts, ARRAY_SIZE(hosts)) {
		struct nvl_snapshot *snap = nvl_snapshot_new();
		struct nvl_node *node = nvl_node_add(snap, "host");

		for (int i = 0; i < host->gpus; i++) {
			struct nvl_device *gpu = nvl_device_add(node, NVL_DEVICE_TYPE_GPU, "");

			nvl_text_set(gpu->model, host->model);
			nvl_port_add(gpu, NVL_PORT_KIND_NVLINK, 0)->peer.type = host->far_end;
		}
		assert_string_equal(identify(snap, 0, 1), host->system);
		nvl_snapshot_free(snap);
	}
}

/* As saved "nvidia-smi nvlink -s" gives them: no far ends, no position and no cluster. */
static void a_generic_name_needs_the_links_of_rubin(void **state)
{
	static const struct {
		int gpus, links;
		s64 generation, tray;
		const char *system;
	} hosts[] = {
		{ 4, 36, 6, NVL_UNKNOWN, "vr-nvl72" },
		{ 4, 30, 6, NVL_UNKNOWN, "vr-nvl72" }, /* some are missing */
		{ 4, 36, NVL_UNKNOWN, 3, "vr-nvl72" }, /* all are down, so none has a speed */
		{ 4, 36, NVL_UNKNOWN, NVL_UNKNOWN, "none" },
		{ 4, 0, NVL_UNKNOWN, 3, "none" },
		{ 4, 18, 5, 3, "none" },
		{ 4, 36, 7, 3, "none" },
		{ 4, 72, 6, 3, "none" },
		{ 8, 36, 6, NVL_UNKNOWN, "none" },
		{ 2, 36, 6, 3, "none" },
	};

	array_for_each(host, hosts, ARRAY_SIZE(hosts)) {
		struct nvl_snapshot *snap = nvl_snapshot_new();
		struct nvl_node *node = nvl_node_add(snap, "host");

		for (int i = 0; i < host->gpus; i++) {
			struct nvl_device *gpu = nvl_device_add(node, NVL_DEVICE_TYPE_GPU, "");

			nvl_text_set(gpu->model, "NVIDIA Graphics Device");
			gpu->tray = host->tray;
			for (int link = 0; link < host->links; link++)
				nvl_port_add(gpu, NVL_PORT_KIND_NVLINK, link)->generation =
					host->generation;
		}
		assert_string_equal(identify(snap, 0, 1), host->system);
		nvl_snapshot_free(snap);
	}
}

static void rubin_has_nine_switch_trays_of_four_chips(void **state)
{
	const struct nvl_system *rubin = nvl_system_find("vr-nvl72");

	assert_int_equal(nvl_system_slot(rubin, 3), 4); /* as a real tray reports */
	assert_int_equal(nvl_system_slot(rubin, 8) - nvl_system_slot(rubin, 7) - 1, 9);
	assert_int_equal(rubin->switches, 36);
}

static void slots_and_chassis_tell_the_racks_apart(void **state)
{
	struct nvl_snapshot *one = simulate("gb200-nvl72"), *two = simulate("gb200-nvl36x2");

	/* Positions that real trays have reported. */
	assert_int_equal(one->nodes[4].devices[0].slot, 5);
	assert_int_equal(one->nodes[15].devices[0].slot, 25);
	assert_int_equal(two->nodes[4].devices[0].slot, 14);

	assert_string_equal(identify(one, 4, 1), "gb200-nvl72");
	assert_string_equal(identify(two, 4, 1), "gb200-nvl36x2");
	assert_string_equal(identify(two, 0, 4), "gb200-nvl72"); /* these slots fit both */
	assert_string_equal(identify(two, 3, 7), "gb200-nvl36x2");

	/* One tray with another rack's serial does not make two racks. */
	nvl_for_each_device(dev, &one->nodes[2])
		nvl_text_set(dev->chassis_serial, "stray");
	assert_string_equal(identify(one, 0, 18), "gb200-nvl72");
	nvl_snapshot_free(one);
	nvl_snapshot_free(two);
}

static struct nvl_peer far_end(const struct nvl_snapshot *snap, size_t host, size_t link)
{
	const struct nvl_device *gpu = &snap->nodes[host].devices[0];
	struct nvl_peer end = {};
	struct nvl_domains domains;

	nvl_domains_build(&domains, snap);
	nvl_wiring_switch(domains.list, gpu, &gpu->ports[link], &end);
	nvl_domains_free(&domains);
	return end;
}

static void switches_are_inferred_in_racks_alone(void **state)
{
	struct nvl_snapshot *racks = simulate("gb200-nvl36x2"), *board = simulate("dgx-b200");
	struct nvl_peer *told = &racks->nodes[0].devices[0].ports[6].peer;

	assert_string_equal(far_end(racks, 8, 5).name, "switch5");
	assert_string_equal(far_end(racks, 9, 5).name, "switch23");
	assert_true(far_end(racks, 9, 5).inferred);
	assert_string_equal(far_end(racks, 0, 18).name, ""); /* C2C */
	assert_string_equal(far_end(board, 0, 5).name, "");

	nvl_text_set(told->name, "sw06/U1");
	told->inferred = false;
	assert_string_equal(far_end(racks, 0, 6).name, "sw06/U1");
	assert_false(far_end(racks, 0, 6).inferred);
	nvl_snapshot_free(racks);
	nvl_snapshot_free(board);
}

static struct nvl_reach_path path(const struct nvl_snapshot *snap, size_t a, size_t b)
{
	struct nvl_domains domains;
	struct nvl_reach reach;
	struct nvl_reach_path there;

	nvl_domains_build(&domains, snap);
	nvl_reach_build(&reach, domains.list);
	there = nvl_reach_path(&reach.gpus[a], &reach.gpus[b]);
	assert_int_equal(nvl_reach_path(&reach.gpus[b], &reach.gpus[a]).links, there.links);
	nvl_reach_free(&reach);
	nvl_domains_free(&domains);
	return there;
}

static void a_path_needs_a_switch_in_common(void **state)
{
	struct nvl_snapshot *snap = simulate("gb200-nvl72:idle");
	struct nvl_device *gpus = snap->nodes[0].devices;

	gpus[0].ports[5].state = NVL_PORT_STATE_DOWN;
	gpus[1].ports[7].state = NVL_PORT_STATE_DOWN;
	gpus[2].ports[5].state = NVL_PORT_STATE_TRAINING;
	assert_int_equal(path(snap, 3, 71).links, 18);
	assert_int_equal(path(snap, 0, 71).links, 17);
	assert_false(path(snap, 0, 71).inferred);
	assert_int_equal(path(snap, 0, 2).links, 17);
	assert_int_equal(path(snap, 0, 1).links, 16);
	assert_true(path(snap, 0, 1).inferred);
	nvl_snapshot_free(snap);
}

static void no_path_differs_from_an_unknown_one(void **state)
{
	struct nvl_snapshot *snap = simulate("gb200-nvl36x2");
	struct nvl_device *gpus = snap->nodes[0].devices;

	assert_int_equal(path(snap, 0, 71).links, 18);
	gpus[0].fabric.clique_id = 7;
	gpus[1].fabric.state = NVL_FABRIC_STATE_IN_PROGRESS;
	gpus[2].state = NVL_DEVICE_STATE_LOST;
	gpus[3].state = NVL_DEVICE_STATE_STALE;
	for (size_t gpu = 0; gpu < 3; gpu++)
		assert_int_equal(path(snap, gpu, 4).links, 0);
	assert_int_equal(path(snap, 3, 4).links, NVL_UNKNOWN);
	nvl_device_clear(&snap->nodes[1].devices[0]);
	assert_int_equal(path(snap, 4, 5).links, NVL_UNKNOWN);
	nvl_snapshot_free(snap);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rows_add_up),
		cmocka_unit_test(each_system_is_recognised),
		cmocka_unit_test(only_a_board_is_a_board),
		cmocka_unit_test(a_generic_name_needs_the_links_of_rubin),
		cmocka_unit_test(rubin_has_nine_switch_trays_of_four_chips),
		cmocka_unit_test(slots_and_chassis_tell_the_racks_apart),
		cmocka_unit_test(switches_are_inferred_in_racks_alone),
		cmocka_unit_test(a_path_needs_a_switch_in_common),
		cmocka_unit_test(no_path_differs_from_an_unknown_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
