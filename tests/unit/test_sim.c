// SPDX-License-Identifier: GPL-2.0
/* What holds of the simulator for every system, job and fault, at any time. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "format/json.h"
#include "model/jobs.h"
#include "model/reach.h"
#include "source/sim/sim.h"

#define NOON 1780000000000LL
#define TX NVLFABRIC_A_COUNTER_TX_BYTES
#define RX NVLFABRIC_A_COUNTER_RX_BYTES

/* NULL if the system cannot have that. */
static struct nvl_sim *make(struct nvl_sim_config config)
{
	struct nvl_error err;
	struct nvl_sim *sim;

	return nvl_sim_new(&config, &sim, &err) ? NULL : sim;
}

static const struct nvl_device *twin_device(const struct nvl_snapshot *snap,
					    const struct nvl_node *node,
					    const struct nvl_device *dev)
{
	return &nvl_node_find(snap, node->name)->devices[dev - node->devices];
}

static void check_growth(const struct nvl_port *before, const struct nvl_port *after, s64 ms,
			 bool healthy)
{
	assert_int_equal(after->counters->present, before->counters->present);
	nvl_for_each_counter(info) {
		u64 was = before->counters->values[info->id],
		    is = after->counters->values[info->id];

		assert_true(is >= was);
		assert_true(is <= INT64_MAX);
		if (healthy && info->class == NVL_COUNTER_ERROR)
			assert_int_equal(is, was);
		if (is != was && (info->id == TX || info->id == RX))
			assert_true(is - was <= before->capacity_bytes_per_sec * ms / 1000);
	}
	if (healthy)
		assert_true(nvl_port_working(after) || after->state == NVL_PORT_STATE_UNUSED);
}

static void check_adapter(const struct nvl_adapter *before, const struct nvl_adapter *after, s64 ms)
{
	u64 was = before->counters->values[TX], is = after->counters->values[TX];

	assert_true(is >= was && is - was <= before->capacity_bytes_per_sec * ms / 1000);
	assert_false(after->tx_bytes_per_sec > after->capacity_bytes_per_sec);
	/* The rate is that of the last second. */
	if (ms == 1000 && after->state == NVL_PORT_STATE_UP)
		assert_true(fabs((double)(is - was) - after->tx_bytes_per_sec) < 1000);
}

static void check_activity(const struct nvl_device *gpu, bool healthy)
{
	if (gpu->type != NVL_DEVICE_TYPE_GPU || !nvl_device_reporting(gpu))
		return;
	assert_true(gpu->busy_ratio >= 0 && gpu->busy_ratio <= 1);
	assert_true(gpu->memory_bandwidth_ratio >= 0 && gpu->memory_bandwidth_ratio <= 1);
	assert_false(gpu->sm_ratio > gpu->busy_ratio || gpu->tensor_ratio > gpu->sm_ratio);
	assert_true(gpu->sm_clock_hertz > 0);
	assert_true(gpu->pcie_tx_bytes_per_sec > 0 && gpu->pcie_rx_bytes_per_sec > 0);
	assert_false(healthy && gpu->throttle_reasons & NVL_THROTTLE_SLOWDOWNS);
}

static void check_steps(const struct nvl_sim *sim, s64 time_ms, bool healthy)
{
	static const s64 steps_ms[] = { 1, 100, 1000, 2500, 3600000 };
	struct nvl_snapshot *before = nvl_sim_snapshot(sim, time_ms);

	array_for_each(ms, steps_ms, ARRAY_SIZE(steps_ms)) {
		struct nvl_snapshot *after = nvl_sim_snapshot(sim, before->time_ms + *ms);

		nvl_for_each_node(node, before) {
			assert_true(node->simulated);
			for (size_t i = 0; i < node->nr_adapters; i++)
				check_adapter(&node->adapters[i],
					      &nvl_node_find(after, node->name)->adapters[i], *ms);
			nvl_for_each_device(dev, node) {
				const struct nvl_device *later = twin_device(after, node, dev);

				assert_int_equal(dev->source, NVL_DATA_SOURCE_SIMULATED);
				check_activity(later, healthy);
				for (size_t i = 0; i < dev->nr_ports; i++)
					check_growth(&dev->ports[i], &later->ports[i], *ms,
						     healthy);
			}
		}
		nvl_snapshot_free(before);
		before = after;
	}
	nvl_snapshot_free(before);
}

static void healthy_counters_rise_within_capacity(void **state)
{
	u64 seed = 0;

	array_for_each(system, nvl_systems, nvl_nr_systems) {
		for (int job = 0; job < NVL_SIM_NR_JOBS; job++) {
			struct nvl_sim *sim = make((struct nvl_sim_config){ system, job, 0, seed });

			/* From 1970 to the next century. */
			if (sim)
				check_steps(sim, (s64)seed * 67891234567, true);
			nvl_sim_free(sim);
			seed++;
		}
	}
}

static void counters_rise_through_a_faults_onset(void **state)
{
	u64 seed = 0;

	array_for_each(system, nvl_systems, nvl_nr_systems) {
		for (int fault = 0; fault < NVL_SIM_NR_FAULTS; fault++) {
			struct nvl_sim *sim = make((struct nvl_sim_config){
				system, seed % NVL_SIM_OFFLOAD, 1U << fault, seed, 1, NOON });

			if (sim && fault != NVL_SIM_COUNTER_RESET)
				check_steps(sim, NOON - 500, false);
			nvl_sim_free(sim);
			seed++;
		}
	}
}

static bool same_json(struct nvl_snapshot *a, struct nvl_snapshot *b)
{
	char *x = nvl_json_snapshot_line(a, NVL_JSON_FULL, NULL);
	char *y = nvl_json_snapshot_line(b, NVL_JSON_FULL, NULL);
	bool same = !strcmp(x, y);

	free(x);
	free(y);
	nvl_snapshot_free(a);
	nvl_snapshot_free(b);
	return same;
}

static void seed_and_time_decide_everything(void **state)
{
	struct nvl_sim_config config = { nvl_systems, NVL_SIM_SERVING,
					 (1U << NVL_SIM_NR_FAULTS) - 1, 7 };
	struct nvl_snapshot *joined = nvl_snapshot_new();
	struct nvl_sim *whole = make(config), *other;

	/* As 18 daemons would make it, each with a past of its own. */
	joined->time_ms = NOON;
	joined->whole_domains = true;
	for (unsigned int host = 0; host < 18; host++) {
		struct nvl_sim *part = make(config);

		nvl_snapshot_free(nvl_sim_snapshot(part, NOON + host * 1000LL));
		nvl_sim_add_host(part, host, NOON, joined);
		nvl_sim_free(part);
	}
	assert_true(same_json(joined, nvl_sim_snapshot(whole, NOON)));

	config.seed++;
	other = make(config);
	assert_false(same_json(nvl_sim_snapshot(other, NOON), nvl_sim_snapshot(whole, NOON)));
	nvl_sim_free(other);
	nvl_sim_free(whole);
}

static void both_ends_of_a_cable_agree(void **state)
{
	for (int fault = 0; fault <= NVL_SIM_LINK_LAGGING; fault++) {
		struct nvl_sim *sim = make((struct nvl_sim_config){
			nvl_system_find(fault % 2 ? "pcie-bridged" : "gh200-quad"),
			fault % 2 ? NVL_SIM_ALL_TO_ALL : NVL_SIM_SERVING, 1U << fault, fault });
		struct nvl_snapshot *snap = nvl_sim_snapshot(sim, NOON);
		size_t ends = 0;

		nvl_for_each_device(dev, snap->nodes) {
			nvl_for_each_port(port, dev) {
				const struct nvl_device *gpu = nvl_wiring_gpu(snap->nodes, port);
				const struct nvl_port *far;

				if (!gpu)
					continue;
				far = &gpu->ports[port->peer.port];
				assert_string_equal(far->peer.name, dev->name);
				assert_int_equal(far->peer.port, port->index);
				assert_int_equal(far->state, port->state);
				assert_int_equal(far->counters->values[RX],
						 port->counters->values[TX]);
				ends++;
			}
		}
		assert_int_equal(ends, fault % 2 ? 48 : 72);
		nvl_snapshot_free(snap);
		nvl_sim_free(sim);
	}
}

/* Whether @fault shows on @port, between two samples a second apart. */
static bool shows(enum nvl_sim_fault fault, const struct nvl_device *gpu,
		  const struct nvl_port *port, const struct nvl_device *later)
{
	const struct nvl_port *next = &later->ports[port->index];
	size_t beside = !port->index;

	switch (fault) {
	case NVL_SIM_LINK_SLOW:
		return port->capacity_bytes_per_sec < gpu->ports[beside].capacity_bytes_per_sec;
	case NVL_SIM_LINK_DEGRADING:
		nvl_for_each_counter(info)
			if (info->class == NVL_COUNTER_ERROR &&
			    next->counters->values[info->id] > port->counters->values[info->id])
				return true;
		return false;
	case NVL_SIM_LINK_LAGGING:
		return 2 * (next->counters->values[TX] - port->counters->values[TX]) <
		       later->ports[beside].counters->values[TX] -
			       gpu->ports[beside].counters->values[TX];
	case NVL_SIM_GPU_LOST:
		return gpu->state == NVL_DEVICE_STATE_LOST;
	case NVL_SIM_TRAY_SILENT:
		return gpu->state == NVL_DEVICE_STATE_STALE;
	case NVL_SIM_CLIQUE_SPLIT:
		return gpu->fabric.clique_id != 32766;
	case NVL_SIM_COUNTER_RESET:
		return next->counters->values[TX] < port->counters->values[TX];
	default:
		return !nvl_port_working(port);
	}
}

/* Count the links and sensors on which @fault shows at @time_ms. Each must be where the answer key says. */
static size_t count_symptoms(const struct nvl_sim *sim, enum nvl_sim_fault fault, s64 time_ms)
{
	struct nvl_snapshot *snap = nvl_sim_snapshot(sim, time_ms);
	struct nvl_snapshot *later = nvl_sim_snapshot(sim, time_ms + 1000);
	const struct nvl_sim_culprit key = nvl_sim_culprit(sim, fault);
	struct nvl_domains domains;
	size_t count = 0;

	nvl_domains_build(&domains, snap);
	nvl_for_each_node(node, snap) {
		nvl_for_each_sensor(sensor, node) {
			if (sensor->state != NVL_SENSOR_CRITICAL)
				continue;
			count++;
			assert_int_equal(fault, NVL_SIM_LEAK);
			assert_string_equal(node->name, key.node);
		}
		nvl_for_each_device(gpu, node) {
			nvl_for_each_port(port, gpu) {
				struct nvl_peer end = {};

				if (port->kind != NVL_PORT_KIND_NVLINK ||
				    !shows(fault, gpu, port, twin_device(later, node, gpu)))
					continue;
				count++;
				if (*key.switch_name) {
					nvl_wiring_switch(domains.list, gpu, port, &end);
					assert_string_equal(end.name, key.switch_name);
					continue;
				}
				assert_string_equal(node->name, key.node);
				assert_true(!*key.device || !strcmp(gpu->name, key.device));
				assert_true(!*key.port ||
					    !strcmp(nvl_port_name(port).text, key.port));
			}
		}
	}
	nvl_domains_free(&domains);
	nvl_snapshot_free(snap);
	nvl_snapshot_free(later);
	return count;
}

static void faults_show_within_seconds_where_the_key_says(void **state)
{
	static const char *const systems[] = { "gb200-nvl72", "gb200-nvl36x2", "dgx-h100" };
	s64 seed = 0;

	array_for_each(name, systems, ARRAY_SIZE(systems)) {
		for (int fault = 0; fault < NVL_SIM_GPU_HOT; fault++, seed++) {
			struct nvl_sim *sim = make((struct nvl_sim_config){
				nvl_system_find(*name), NVL_SIM_ALL_REDUCE, 1U << fault, seed });
			s64 second = 0;

			while (sim &&
			       !count_symptoms(sim, fault, seed * 98765432101 + second * 1000))
				assert_true(++second < 8);
			nvl_sim_free(sim);
		}
	}
}

/* What @gpu of @node sends over NVLink in the minute from NOON. */
static double sent(struct nvl_snapshot *const snaps[2], const struct nvl_node *node,
		   const struct nvl_device *gpu)
{
	const struct nvl_device *before = twin_device(snaps[0], node, gpu);
	const struct nvl_device *after = twin_device(snaps[1], node, gpu);
	double bytes = 0;

	nvl_for_each_port(port, after)
		if (port->kind == NVL_PORT_KIND_NVLINK)
			bytes += port->counters->values[TX] -
				 before->ports[port->index].counters->values[TX];
	return bytes;
}

static void sample_minute(struct nvl_sim_config config, struct nvl_snapshot *snaps[2])
{
	struct nvl_sim *sim = make(config);

	snaps[0] = nvl_sim_snapshot(sim, NOON);
	snaps[1] = nvl_sim_snapshot(sim, NOON + 60000);
	nvl_sim_free(sim);
}

static bool is_gpu(const struct nvl_node *node, const struct nvl_device *gpu, const char *node_name,
		   const char *gpu_name)
{
	return !strcmp(node->name, node_name) && !strcmp(gpu->name, gpu_name);
}

/* Against the same seed with no fault. Gives the number of GPUs that are down to @pace. */
static size_t count_slowed(struct nvl_sim_config config, enum nvl_sim_fault fault, double pace)
{
	struct nvl_snapshot *well[2], *ill[2];
	struct nvl_sim_culprit key;
	struct nvl_sim *sim;
	size_t count = 0;

	sample_minute(config, well);
	config.faults = 1U << fault;
	sample_minute(config, ill);
	sim = make(config);
	key = nvl_sim_culprit(sim, fault);
	nvl_for_each_node(node, ill[0]) {
		nvl_for_each_device(gpu, node) {
			bool slowed = sent(ill, node, gpu) != sent(well, node, gpu);

			if (gpu->type != NVL_DEVICE_TYPE_GPU)
				continue;
			count += slowed;
			assert_int_equal(!!(gpu->throttle_reasons & NVL_THROTTLE_SLOWDOWNS),
					 slowed && fault == NVL_SIM_GPU_HOT);
			if (*key.device)
				assert_int_equal(slowed, is_gpu(node, gpu, key.node, key.device) ||
								 is_gpu(node, gpu, key.second_node,
									key.second_device));
			if (slowed)
				assert_float_equal(sent(ill, node, gpu) / sent(well, node, gpu),
						   pace, 0.01);
			nvl_for_each_port(port, gpu)
				assert_true(nvl_port_working(port));
		}
	}
	for (size_t i = 0; i < 2; i++) {
		nvl_snapshot_free(well[i]);
		nvl_snapshot_free(ill[i]);
	}
	nvl_sim_free(sim);
	return count;
}

static void a_jobs_faults_slow_the_gpus_of_the_key_and_no_others(void **state)
{
	for (u64 seed = 0; seed < 6; seed++) {
		bool rack = seed % 2;
		struct nvl_sim_config config = { nvl_system_find(rack ? "gb200-nvl72" : "dgx-h100"),
						 NVL_SIM_TENSOR_PARALLEL, 0, seed, 2 };

		assert_int_equal(count_slowed(config, NVL_SIM_GPU_HOT, 0.55), 1);
		assert_int_equal(count_slowed(config, NVL_SIM_GPU_STALLED, 0), 1);
		assert_int_equal(count_slowed(config, NVL_SIM_GPUS_LAGGING, 0.5), 2);
		assert_int_equal(count_slowed(config, NVL_SIM_JOB_SLOW, 0.7), rack ? 8 : 4);
	}
}

/* A pod has the ranks of one host, so its first may be above 0. */
static void check_ranks(const struct nvl_job_group *group)
{
	s64 rank = group->job->kind == NVL_JOB_POD ? group->gpus->process->rank : 0;

	assert_in_range(group->nr_gpus, 2, 72);
	nvl_for_each_job_gpu(gpu, group) {
		assert_int_equal(gpu->process->rank, rank++);
		assert_string_equal(gpu->process->user, group->user);
		assert_int_equal(gpu->dev->fabric.clique_id, group->gpus->dev->fabric.clique_id);
		assert_true(group->job->kind == NVL_JOB_SLURM || gpu->node == group->gpus->node);
	}
}

static void each_job_has_one_user_one_clique_and_ranks_in_order(void **state)
{
	array_for_each(system, nvl_systems, nvl_nr_systems) {
		for (int job = 0; job < NVL_SIM_NR_JOBS; job++) {
			struct nvl_sim *sim = make((struct nvl_sim_config){ system, job, 0, 1, 2 });
			struct nvl_snapshot *snap;
			struct nvl_jobs jobs;

			if (!sim)
				continue;
			snap = nvl_sim_snapshot(sim, NOON);
			nvl_jobs_build(&jobs, snap);
			assert_int_equal(jobs.count >= 2, job != NVL_SIM_IDLE);
			nvl_for_each_job(group, &jobs) {
				assert_int_equal(group->job->kind, job == NVL_SIM_SERVING ?
									   NVL_JOB_POD :
									   NVL_JOB_SLURM);
				check_ranks(group);
			}
			nvl_jobs_free(&jobs);
			nvl_snapshot_free(snap);
			nvl_sim_free(sim);
		}
	}
}

static void a_busy_rack_has_a_few_gpus_at_their_power_cap(void **state)
{
	struct nvl_sim *sim = make((struct nvl_sim_config){ nvl_system_find("gb200-nvl72") });
	struct nvl_snapshot *snap = nvl_sim_snapshot(sim, NOON);
	size_t capped = 0;

	nvl_for_each_node(node, snap)
		nvl_for_each_device(dev, node)
			capped += dev->throttle_reasons == 1 << NVL_THROTTLE_POWER_CAP;
	assert_in_range(capped, 3, 24);
	nvl_snapshot_free(snap);
	nvl_sim_free(sim);
}

static void nothing_shows_before_the_onset(void **state)
{
	struct nvl_sim_config config = { nvl_system_find("dgx-b200") };
	struct nvl_sim *healthy = make(config), *doomed;

	config.faults = ((1U << NVL_SIM_NR_FAULTS) - 1) &
			~(1U << NVL_SIM_CLIQUE_SPLIT | 1U << NVL_SIM_LEAK);
	config.onset_ms = NOON;
	doomed = make(config);
	assert_true(same_json(nvl_sim_snapshot(healthy, NOON), nvl_sim_snapshot(doomed, NOON)));
	assert_false(
		same_json(nvl_sim_snapshot(healthy, NOON + 1), nvl_sim_snapshot(doomed, NOON + 1)));
	nvl_sim_free(healthy);
	nvl_sim_free(doomed);
}

static void one_link_degrades_flaps_and_fails(void **state)
{
	static const enum nvl_sim_fault stages[] = { NVL_SIM_LINK_DEGRADING, NVL_SIM_LINK_FLAPPING,
						     NVL_SIM_LINK_DOWN };
	struct nvl_sim_config config = { .system = nvl_system_find("gb200-nvl72") };

	for (; config.seed < 50; config.seed++) {
		struct nvl_sim_culprit culprits[ARRAY_SIZE(stages)];

		for (size_t i = 0; i < ARRAY_SIZE(stages); i++) {
			struct nvl_sim *sim;

			config.faults = 1U << stages[i];
			sim = make(config);
			culprits[i] = nvl_sim_culprit(sim, stages[i]);
			nvl_sim_free(sim);
			assert_string_equal(culprits[i].node, culprits[0].node);
			assert_string_equal(culprits[i].device, culprits[0].device);
			assert_string_equal(culprits[i].port, culprits[0].port);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(healthy_counters_rise_within_capacity),
		cmocka_unit_test(counters_rise_through_a_faults_onset),
		cmocka_unit_test(seed_and_time_decide_everything),
		cmocka_unit_test(both_ends_of_a_cable_agree),
		cmocka_unit_test(faults_show_within_seconds_where_the_key_says),
		cmocka_unit_test(a_jobs_faults_slow_the_gpus_of_the_key_and_no_others),
		cmocka_unit_test(each_job_has_one_user_one_clique_and_ranks_in_order),
		cmocka_unit_test(a_busy_rack_has_a_few_gpus_at_their_power_cap),
		cmocka_unit_test(nothing_shows_before_the_onset),
		cmocka_unit_test(one_link_degrades_flaps_and_fails),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
