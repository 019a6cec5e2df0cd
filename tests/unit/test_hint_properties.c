// SPDX-License-Identifier: GPL-2.0
/* Hints against seeded simulated systems, whose hosts are sampled at different moments. */
#include "hints/hints.h"
#include "journal/history.h"
#include "model/rates.h"
#include "support.h"

#define SEEDS_EACH 2
#define INTERVAL_MS 1000
#define SAMPLES 20

struct watch {
	struct nvl_sim_config config;
	struct nvl_sim *sim;
	struct nvl_history *history;
	struct nvl_rates *rates;
	s64 time_ms;
	struct nvl_snapshot *snap;
	struct nvl_hints hints;
};

/* False if the system cannot run that. */
static bool begin(struct watch *watch, struct nvl_sim_config config)
{
	unsigned int seed = config.seed;
	struct nvl_error err;

	*watch = (struct watch){ config, .time_ms = SOME_TIME_MS + rand_r(&seed) };
	if (nvl_sim_new(&config, &watch->sim, &err))
		return false;
	watch->history = nvl_history_new();
	watch->rates = nvl_rates_new();
	return true;
}

static void forget(struct watch *watch)
{
	nvl_hints_free(&watch->hints);
	nvl_snapshot_free(watch->snap);
}

static void step(struct watch *watch)
{
	unsigned int seed = watch->config.seed;

	forget(watch);
	watch->time_ms += INTERVAL_MS;
	watch->snap = nvl_snapshot_new();
	watch->snap->time_ms = watch->snap->clock_ms = watch->time_ms;
	for (unsigned int host = 0; host < nvl_sim_nr_hosts(watch->sim); host++)
		nvl_sim_add_host(watch->sim, host, watch->time_ms - rand_r(&seed) % INTERVAL_MS,
				 watch->snap);
	nvl_rates_apply(watch->rates, watch->snap);
	nvl_history_update(watch->history, watch->snap);
	nvl_history_annotate(watch->history, watch->snap, NVL_HISTORY_MS);
	nvl_hints_build(&watch->hints, watch->snap, NULL);
}

static void end(struct watch *watch)
{
	forget(watch);
	nvl_rates_free(watch->rates);
	nvl_history_free(watch->history);
	nvl_sim_free(watch->sim);
}

static void report(const struct watch *watch, int sample, const char *text)
{
	printf("# %s:%s seed %llu, sample %d: %s\n", watch->config.system->name,
	       nvl_sim_job_name(watch->config.job), watch->config.seed, sample, text);
}

static bool is_meant(const struct watch *watch, const struct nvl_hint *hint)
{
	return (hint->kind == NVL_HINT_NETWORK && watch->config.job == NVL_SIM_NETWORK_BOUND) ||
	       (hint->kind == NVL_HINT_C2C && watch->config.job == NVL_SIM_C2C_BOUND);
}

/* From the first sample on, since a reader with no daemon has only a few. */
static unsigned int count_false_hints(struct watch *watch)
{
	unsigned int count = 0;

	for (int sample = 1; sample <= SAMPLES; sample++) {
		step(watch);
		nvl_for_each_hint(hint, &watch->hints)
			if (!is_meant(watch, hint) && !count++)
				report(watch, sample, nvl_hint_text(hint).text);
	}
	return count;
}

static void healthy_jobs_get_no_hint(void **state)
{
	unsigned int wrong = 0, runs = 0;
	struct watch watch;
	u64 seed = 0;

	array_for_each(system, nvl_systems, nvl_nr_systems) {
		for (unsigned int i = 0; i < NVL_SIM_NR_JOBS * SEEDS_EACH; i++) {
			struct nvl_sim_config config = { system, i % NVL_SIM_NR_JOBS,
							 .seed = ++seed };

			if (!begin(&watch, config))
				continue;
			runs++;
			wrong += count_false_hints(&watch);
			end(&watch);
		}
	}
	assert_true(runs > nvl_nr_systems * NVL_SIM_NR_JOBS);
	assert_int_equal(wrong, 0);
}

/* Traffic has two ends, so where GPUs are wired to each other, two that lag slow all the rest. */
static bool can_show(const struct nvl_sim_config *config)
{
	enum nvl_wiring wiring = config->system->wiring;

	if (config->faults == 1 << NVL_SIM_GPUS_LAGGING)
		return wiring == NVL_WIRING_BOARD || wiring == NVL_WIRING_RACK;
	return config->system->links_per_gpu;
}

/* Calls @is_right on each system that can run and show @config, after a settled watch. */
static void expect_everywhere(struct nvl_sim_config config, bool (*is_right)(struct watch *watch))
{
	unsigned int wrong = 0, runs = 0;
	struct watch watch;

	for (size_t i = 0; i < nvl_nr_systems * SEEDS_EACH; i++) {
		config.system = &nvl_systems[i % nvl_nr_systems];
		config.seed++;
		if (!can_show(&config) || !begin(&watch, config))
			continue;
		runs++;
		for (int sample = 0; sample < 12; sample++)
			step(&watch);
		if (watch.hints.count != 1 || !is_right(&watch)) {
			report(&watch, 12,
			       watch.hints.count ? watch.hints.list->summary : "no hint");
			wrong++;
		}
		end(&watch);
	}
	assert_true(runs > 0);
	assert_int_equal(wrong, 0);
}

static bool names_culprits(struct watch *watch)
{
	struct nvl_sim_culprit key =
		nvl_sim_culprit(watch->sim, __builtin_ctz(watch->config.faults));
	const struct nvl_hint *hint = watch->hints.list;
	bool hot = watch->config.faults == 1 << NVL_SIM_GPU_HOT;
	bool stops_pair = watch->config.faults == 1 << NVL_SIM_GPU_STALLED &&
			  !strcmp(watch->config.system->name, "pcie-bridged");

	return hint->kind == NVL_HINT_STRAGGLER &&
	       hint->nr_gpus == (key.second_node[0] || stops_pair ? 2 : 1) &&
	       nvl_hint_has_gpu(hint, key.node, key.device) &&
	       (!key.second_node[0] ||
		nvl_hint_has_gpu(hint, key.second_node, key.second_device)) &&
	       strstr(hint->causes[0], hot ? "thermal slowdown" : "waits for its host");
}

static void stragglers_are_named_with_their_cause(void **state)
{
	static const enum nvl_sim_fault faults[] = { NVL_SIM_GPU_HOT, NVL_SIM_GPU_STALLED,
						     NVL_SIM_GPUS_LAGGING };

	array_for_each(fault, faults, ARRAY_SIZE(faults))
		expect_everywhere((struct nvl_sim_config){ .faults = 1 << *fault }, names_culprits);
}

static bool names_the_limit(struct watch *watch)
{
	return is_meant(watch, watch->hints.list);
}

static void bound_jobs_get_their_hint(void **state)
{
	expect_everywhere((struct nvl_sim_config){ .job = NVL_SIM_NETWORK_BOUND }, names_the_limit);
	expect_everywhere((struct nvl_sim_config){ .job = NVL_SIM_C2C_BOUND }, names_the_limit);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(healthy_jobs_get_no_hint),
		cmocka_unit_test(stragglers_are_named_with_their_cause),
		cmocka_unit_test(bound_jobs_get_their_hint),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
