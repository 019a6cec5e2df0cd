// SPDX-License-Identifier: GPL-2.0
/* Hints on a rack whose job is shaped in ways that the simulator's are not. */
#include "hints/hints.h"
#include "model/figures.h"
#include "rack.h"

#define TRAYS 18UL
#define for_each_gpu(dev, first_tray, trays)                                   \
	for (size_t n = (first_tray)*4; n < ((first_tray) + (trays)) * 4; n++) \
		for (struct nvl_device *dev = gpu(n / 4, n % 4); dev; dev = NULL)

static char causes[4096];

static void carry(struct nvl_device *dev, enum nvl_port_kind kind, double load)
{
	nvl_for_each_port(port, dev)
		if (port->kind == kind)
			port->tx_bytes_per_sec = port->rx_bytes_per_sec =
				port->recent.tx_bytes_per_sec = port->recent.rx_bytes_per_sec =
					load * port->capacity_bytes_per_sec;
}

static void use_network(size_t first_tray, size_t trays, double tx, double rx)
{
	for (size_t i = first_tray; i < first_tray + trays; i++) {
		nvl_for_each_adapter(adapter, &snap->nodes[i]) {
			adapter->tx_bytes_per_sec = tx;
			adapter->rx_bytes_per_sec = rx;
		}
	}
}

static void use_nvlink(double load)
{
	for_each_gpu(dev, 0, TRAYS)
		carry(dev, NVL_PORT_KIND_NVLINK, load);
}

static int setup_job(void **state)
{
	if (setup(state))
		return -1;
	for_each_gpu(dev, 0, TRAYS) {
		carry(dev, NVL_PORT_KIND_C2C, 0.01);
		dev->busy_ratio = 1;
		dev->sm_ratio = 0.8;
		dev->power_watts = 1000;
		dev->sm_clock_hertz = 2000000000;
		dev->throttle_reasons = 0;
	}
	use_nvlink(0.5);
	use_network(0, TRAYS, 0, 0);
	return 0;
}

/* Leave the job so many GPUs, from the first on. */
static void shrink(size_t gpus)
{
	for_each_gpu(dev, 0, TRAYS)
		if (n >= gpus)
			dev->nr_processes = dev->process_count = 0;
}

/* Each hint as "name GPUs;", and the first one's causes in causes[]. */
static void expect_selected(const struct nvl_selection *selection, const char *expected)
{
	struct nvl_hints hints;
	char text[1024] = "";

	causes[0] = '\0';
	nvl_hints_build(&hints, snap, selection);
	nvl_for_each_hint(hint, &hints) {
		nvl_text_setf(text, "%s%s %zu;", text, nvl_name(&nvl_hint_kinds, hint->kind),
			      hint->nr_gpus);
		array_for_each(cause, hint->causes, hint == hints.list ? hint->nr_causes : 0)
			nvl_text_join(causes, "|", "%s", *cause);
	}
	nvl_hints_free(&hints);
	assert_string_equal(text, expected);
}

static void expect_hints(const char *expected)
{
	expect_selected(NULL, expected);
}

static void expect_first_cause(const char *start)
{
	assert_ptr_equal(strstr(causes, start), causes);
}

static void network_with_idle_nvlink_orders_causes_by_what_is_known(void **state)
{
	expect_hints("");
	use_nvlink(0);
	use_network(0, TRAYS, 30e9, 30e9);
	expect_hints("network-not-nvlink 72;");
	expect_first_cause("maybe NCCL_MNNVL_ENABLE=0");
	assert_contains(causes, "maybe IMEX is not running");

	nvl_for_each_node(node, snap)
		node->services.imex = NVL_SERVICE_RUNNING;
	expect_hints("network-not-nvlink 72;");
	assert_null(strstr(causes, "IMEX is not"));
	snap->nodes[5].services.imex = NVL_SERVICE_STOPPED;
	expect_hints("network-not-nvlink 72;");
	expect_first_cause("IMEX is not running on tray05");
	gpu(7, 1)->fabric.state = NVL_FABRIC_STATE_IN_PROGRESS;
	expect_hints("network-not-nvlink 68;");
	expect_first_cause("tray07 gpu1 has not joined");
}

static void storage_and_unknown_rates_are_no_collective(void **state)
{
	use_nvlink(0);
	use_network(0, TRAYS, 40e9, 2e9);
	expect_hints("");
	use_network(0, TRAYS, 2e9, 40e9);
	expect_hints("");
	use_network(0, TRAYS, 30e9, NAN);
	expect_hints("");
	use_network(0, TRAYS, 30e9, 30e9);
	use_nvlink(NAN);
	expect_hints("");
}

static void nvlink_inside_each_tray_counts_unless_the_job_goes_further(void **state)
{
	use_network(0, TRAYS, 30e9, 30e9);
	expect_hints("");
	use_nvlink(0.1);
	expect_hints("network-not-nvlink 72;");
	assert_contains(causes, "another rack");

	gpu(17, 3)->processes->rank = 143;
	expect_hints("");
	gpu(17, 3)->processes->rank = 71;
	for_each_gpu(dev, 9, 9)
		dev->fabric.clique_id = 7;
	expect_hints("");
}

static void trays_of_different_cliques_need_the_network(void **state)
{
	shrink(8);
	use_nvlink(0);
	use_network(0, 2, 30e9, 30e9);
	expect_hints("network-not-nvlink 8;");
	for_each_gpu(dev, 1, 1)
		dev->fabric.clique_id = 7;
	expect_hints("");
}

static void another_jobs_traffic_on_a_shared_adapter_is_not_blamed(void **state)
{
	shrink(8);
	use_nvlink(0);
	use_network(0, 2, 30e9, 30e9);
	nvl_text_set(gpu(1, 3)->processes->job.id, "99");
	expect_hints("");
}

static void pods_are_one_job_only_by_a_pattern(void **state)
{
	char pattern[] = "worker-*", *patterns[] = { pattern };

	use_nvlink(0);
	use_network(0, TRAYS, 30e9, 30e9);
	for_each_gpu(dev, 0, TRAYS) {
		dev->processes->job.kind = NVL_JOB_POD;
		nvl_text_setf(dev->processes->job.id, "uid%zu", n / 4);
		nvl_text_setf(dev->processes->job.name, "team/worker-%zu", n / 4);
	}
	expect_hints("");
	expect_selected(&(struct nvl_selection){ patterns, 1, .text = "pods" },
			"network-not-nvlink 72;");
	expect_first_cause("maybe the pods claim no channel of a ComputeDomain");
}

static void a_low_clock_lags_even_with_equal_traffic(void **state)
{
	struct nvl_device *slow = gpu(3, 1);

	slow->sm_clock_hertz = 1200000000;
	slow->throttle_reasons = 1 << NVL_THROTTLE_POWER_CAP;
	expect_hints("straggler 1;");
	assert_string_equal(
		causes, "tray03 gpu1 is at its power cap: 1200 MHz, against the job's 2000 MHz");
	/* The others are in a bubble, and it is not. */
	slow->power_watts = 1200;
	expect_hints("");
	slow->throttle_reasons = 1 << NVL_THROTTLE_SW_THERMAL;
	expect_hints("straggler 1;");
	expect_first_cause("tray03 gpu1 is in a thermal slowdown");
}

static void a_mild_slowdown_lags_and_a_mild_power_cap_does_not(void **state)
{
	struct nvl_device *slow = gpu(3, 1);

	slow->sm_clock_hertz = 1750000000;
	slow->throttle_reasons = 1 << NVL_THROTTLE_POWER_CAP;
	expect_hints("");
	slow->throttle_reasons = 1 << NVL_THROTTLE_SW_THERMAL;
	expect_hints("straggler 1;");
	expect_first_cause("tray03 gpu1 is in a thermal slowdown: 1750 MHz");
	slow->sm_clock_hertz = 1985000000;
	expect_hints("");
}

/* The others spin in NCCL's kernels, and every GPU sends the same bytes in the end. */
static void a_gpu_that_waits_for_its_loader_lags_with_equal_traffic(void **state)
{
	shrink(8);
	gpu(1, 1)->busy_ratio = 0.45;
	expect_hints("straggler 1;");
	expect_first_cause("tray01 gpu1 is 45% busy, against the job's 100%");
	gpu(1, 1)->window_ms = 2000;
	expect_hints("");
	gpu(1, 1)->window_ms = MINUTE_MS;

	/* Replicas exchange nothing, and a pause stops the traffic. */
	use_nvlink(0);
	expect_hints("");
	use_nvlink(0.5);
	nvl_for_each_port(port, gpu(1, 1))
		port->tx_bytes_per_sec = port->rx_bytes_per_sec = 5e9;
	expect_hints("");
	use_nvlink(0.5);
	gpu(0, 0)->busy_ratio = 0.75;
	expect_hints("");

	/* Half of a job may be a stage of a pipeline, in its bubble. */
	shrink(4);
	gpu(0, 0)->busy_ratio = gpu(0, 1)->busy_ratio = 0.45;
	expect_hints("");
}

static void little_traffic_is_explained_as_far_as_the_data_goes(void **state)
{
	struct nvl_device *slow = gpu(3, 1);

	carry(slow, NVL_PORT_KIND_NVLINK, 0.2);
	expect_hints("straggler 1;");
	expect_first_cause("maybe ");
	slow->busy_ratio = 0.05;
	expect_hints("straggler 1;");
	expect_first_cause("tray03 gpu1 is 5% busy");
	carry(slow, NVL_PORT_KIND_C2C, 0.5);
	expect_hints("straggler 1;");
	assert_contains(causes, "over C2C");
	nvlink(3, 1, 4)->state = NVL_PORT_STATE_DOWN;
	expect_hints("straggler 1;");
	expect_first_cause("tray03 gpu1 has 1 link down");
}

static void two_gpus_or_a_tray_lag_also_at_zero_but_a_third_of_the_job_does_not(void **state)
{
	carry(gpu(3, 1), NVL_PORT_KIND_NVLINK, 0);
	carry(gpu(9, 0), NVL_PORT_KIND_NVLINK, 0.2);
	expect_hints("straggler 2;");
	for_each_gpu(dev, 3, 1)
		carry(dev, NVL_PORT_KIND_NVLINK, 0);
	expect_hints("straggler 5;");
	for_each_gpu(dev, 0, TRAYS)
		dev->window_ms = 2000;
	expect_hints("");
	for_each_gpu(dev, 0, TRAYS) {
		dev->window_ms = MINUTE_MS;
		carry(dev, NVL_PORT_KIND_NVLINK, n < 24 ? 0 : 0.5);
	}
	expect_hints("");
}

static void the_ends_of_a_pipeline_and_a_users_other_run_do_not_lag(void **state)
{
	shrink(8);
	carry(gpu(0, 0), NVL_PORT_KIND_NVLINK, 0.25);
	carry(gpu(1, 3), NVL_PORT_KIND_NVLINK, 0.25);
	expect_hints("");

	shrink(4);
	carry(gpu(0, 0), NVL_PORT_KIND_NVLINK, 0);
	for_each_gpu(dev, 0, 1)
		dev->processes->job = (struct nvl_job){};
	expect_hints("straggler 1;");
	gpu(0, 0)->processes->rank = NVL_UNKNOWN;
	expect_hints("");
}

static void an_idle_gpu_is_named_once_the_others_have_spun_for_long(void **state)
{
	for_each_gpu(dev, 0, TRAYS)
		dev->sm_ratio = 0.1;
	gpu(3, 1)->busy_ratio = 0;
	use_nvlink(0.05);
	expect_hints("");
	use_nvlink(0);
	expect_hints("straggler 1;");
	assert_contains(causes, "waits for its host");
}

static void a_silent_gpu_is_no_straggler_and_in_no_sum(void **state)
{
	struct nvl_jobs jobs;
	size_t rated;

	nvl_node_silence(&snap->nodes[3], NVL_NODE_STALE, "no answer");
	expect_hints("");
	nvl_jobs_build(&jobs, snap);
	assert_int_equal(jobs.list->nr_gpus, 72);
	assert_true(nvl_job_traffic(jobs.list, NVL_PATH_NVLINK, &rated).tx == 68 * 450e9);
	assert_int_equal(rated, 68);
	assert_true(nvl_job_spread(jobs.list, NVL_FIGURE_RECENT_NVLINK).min == 450e9);
	nvl_jobs_free(&jobs);
}

static void c2c_must_be_fuller_over_a_short_watch(void **state)
{
	carry(gpu(2, 0), NVL_PORT_KIND_C2C, 0.79);
	expect_hints("");
	carry(gpu(2, 0), NVL_PORT_KIND_C2C, 0.82);
	expect_hints("c2c-near-capacity 1;");
	assert_null(strstr(causes, "--window"));
	gpu(2, 0)->window_ms = 2000;
	expect_hints("");
	carry(gpu(2, 0), NVL_PORT_KIND_C2C, 0.9);
	expect_hints("c2c-near-capacity 1;");
	assert_contains(causes, "rests on 2 s");
}

static void gpu_lag_does_not_blame_a_gpu_of_another_job(void **state)
{
	carry(gpu(3, 1), NVL_PORT_KIND_NVLINK, 0.2);
	expect("warn gpu-lag tray03 gpu1+0;");
	nvl_text_set(gpu(3, 1)->processes->job.id, "99");
	expect("");
	gpu(3, 1)->nr_processes = 0;
	expect("warn gpu-lag tray03 gpu1+0;");
}

static void gpu_lag_takes_the_pods_of_one_namespace_for_one_job(void **state)
{
	for_each_gpu(dev, 0, TRAYS) {
		dev->processes->job.kind = NVL_JOB_POD;
		nvl_text_setf(dev->processes->job.id, "uid%zu", n);
		nvl_text_setf(dev->processes->job.name, "team/worker-%zu", n);
	}
	carry(gpu(3, 1), NVL_PORT_KIND_NVLINK, 0.2);
	expect("warn gpu-lag tray03 gpu1+0;");
	nvl_text_set(gpu(3, 1)->processes->job.name, "");
	expect("warn gpu-lag tray03 gpu1+0;");
	nvl_text_set(gpu(3, 1)->processes->job.name, "team2/worker-0");
	expect("");
}

#define job_test(name) cmocka_unit_test_setup_teardown(name, setup_job, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		job_test(network_with_idle_nvlink_orders_causes_by_what_is_known),
		job_test(storage_and_unknown_rates_are_no_collective),
		job_test(nvlink_inside_each_tray_counts_unless_the_job_goes_further),
		job_test(trays_of_different_cliques_need_the_network),
		job_test(another_jobs_traffic_on_a_shared_adapter_is_not_blamed),
		job_test(pods_are_one_job_only_by_a_pattern),
		job_test(a_low_clock_lags_even_with_equal_traffic),
		job_test(a_mild_slowdown_lags_and_a_mild_power_cap_does_not),
		job_test(a_gpu_that_waits_for_its_loader_lags_with_equal_traffic),
		job_test(little_traffic_is_explained_as_far_as_the_data_goes),
		job_test(two_gpus_or_a_tray_lag_also_at_zero_but_a_third_of_the_job_does_not),
		job_test(the_ends_of_a_pipeline_and_a_users_other_run_do_not_lag),
		job_test(an_idle_gpu_is_named_once_the_others_have_spun_for_long),
		job_test(a_silent_gpu_is_no_straggler_and_in_no_sum),
		job_test(c2c_must_be_fuller_over_a_short_watch),
		job_test(gpu_lag_does_not_blame_a_gpu_of_another_job),
		job_test(gpu_lag_takes_the_pods_of_one_namespace_for_one_job),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
