// SPDX-License-Identifier: GPL-2.0
/* --job, --gpus and --mine: what they choose, and the verdict on that. */
#include <errno.h>

#include "config/selection.h"
#include "format/findings.h"
#include "model/narrow.h"
#include "rack.h"

static struct nvl_selection selection;
static struct nvl_error err;

static int parse(const char *option, const char *value)
{
	struct nvl_args args = {};
	int ret;

	nvl_selection_free(&selection);
	nvl_args_add(&args, option, value);
	ret = nvl_selection_parse(&selection, &args, &err);
	nvl_args_free(&args);
	return ret ?: nvl_selection_resolve(&selection, snap, &err);
}

static s64 count_gpus(const char *option, const char *value)
{
	struct nvl_snapshot *narrow;
	struct nvl_domains domains;
	s64 count;

	if (parse(option, value))
		fail_msg("--%s '%s': %s", option, value, err.text);
	narrow = nvl_snapshot_select(snap, &selection);
	nvl_domains_build(&domains, narrow);
	count = domains.totals.gpus;
	nvl_domains_free(&domains);
	nvl_snapshot_free(narrow);
	return count;
}

/* Job 100 + N holds the first two GPUs of tray N, and job 200 + N the others. */
static int setup_jobs(void **state)
{
	if (setup(state))
		return -1;
	for (size_t i = 0; i < 72; i++)
		nvl_text_setf(gpu(i / 4, i % 4)->processes->job.id, "%zu",
			      (i % 4 < 2 ? 100 : 200) + i / 4);
	return 0;
}

static int teardown_jobs(void **state)
{
	nvl_selection_free(&selection);
	return teardown(state);
}

static void expect_headline(const char *option, const char *value, const char *start)
{
	char headline[NVL_HEADLINE_SIZE], *label;
	struct nvl_check *checks;
	size_t count;

	parse(option, value);
	nvl_health_free(&health);
	nvl_health_judge(&health, snap, NULL);
	nvl_health_select(&health, snap, &selection);
	nvl_findings_headline(headline, &health);
	label = strstr(headline, "[simulated] ");
	assert_non_null(label);
	nvl_text_setf(headline, "%.*s%s", (int)(label - headline), headline,
		      label + strlen("[simulated] "));
	if (strncmp(headline, start, strlen(start)))
		fail_msg("\"%s\" does not begin \"%s\"", headline, start);

	checks = nvl_health_checks(&health, &count);
	array_for_each(check, checks, health.verdict == NVL_VERDICT_PASS ? count : 0)
		assert_true(check->result == NVL_CHECK_PASSED ||
			    check->result == NVL_CHECK_NOT_APPLICABLE);
	free(checks);
}

static void end_processes(size_t tray, size_t index)
{
	gpu(tray, index)->nr_processes = gpu(tray, index)->process_count = 0;
}

static void gpus_are_read_as_users_type_them(void **state)
{
	static const struct {
		const char *text;
		s64 gpus;
	} lists[] = {
		{ "0,1", 36 },
		{ " 0, 1 ,", 36 },
		{ "0 1\r\n", 36 },
		{ "0-2", 54 },
		{ "gpu2", 18 },
		{ "GPU2", 18 },
		{ "gpu0-gpu1", 36 },
		{ "gpu0 gpu1", 36 },
		{ "gpu[0,3]", 36 },
		{ "all", 72 },
		{ "tray03/gpu1", 1 },
		{ "tray03 gpu1", 1 },
		{ "tray03 gpu1, tray04 gpu2", 2 },
		{ "Tray03.example.com/1-2", 2 },
		{ "tray03", 4 },
		{ "tray03/", 4 },
		{ "tray[01-04,09]", 20 },
		{ "tray[01-02]/gpu[0-1]", 4 },
		{ "tray03,tray03/gpu1", 4 },
	};

	array_for_each(list, lists, ARRAY_SIZE(lists))
		if (count_gpus("gpus", list->text) != list->gpus)
			fail_msg("'%s' has %lld GPUs", list->text, count_gpus("gpus", list->text));
	assert_int_equal(count_gpus("gpus",
				    nvl_textf("%s,%.12s", gpu(2, 1)->uuid, gpu(5, 0)->uuid).text),
			 2);

	nvl_text_set(snap->nodes[0].name, "gpu01");
	nvl_text_set(snap->nodes[1].name, "gpu7");
	nvl_text_set(snap->nodes[2].name, "gpu2");
	nvl_text_set(snap->nodes[3].name, "gpu-12");
	assert_int_equal(count_gpus("gpus", "gpu01,gpu7,gpu2/,gpu-12"), 16);
}

static void mistakes_are_named(void **state)
{
	static const char *const cases[][3] = {
		{ "gpus", "", "is empty" },
		{ "gpus", "3-1", "names no GPU" },
		{ "gpus", "-1", "names no GPU" },
		{ "gpus", "0-99999999999999999999", "names no GPU" },
		{ "gpus", "tray03/cpu0", "names no GPU" },
		{ "gpus", "/", "names no GPU" },
		{ "gpus", "0,4", "no host has gpu4" },
		{ "gpus", "tray44", "tray00, tray01" },
		{ "gpus", "tray03/7", "gpu0, gpu1" },
		{ "gpus", "tray[01-", "not closed" },
		{ "gpus", "t[1-999999999]", "limit of 4096" },
		{ "gpus", "t[1-99]/0-99", "limit of 4096" },
		{ "gpus", "GPU-ffffffff", "UUID" },
		{ "gpus", "MIG-1234", "MIG instance" },
		{ "job", " ,", "is empty" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(parse(cases[i][0], cases[i][1]), -EINVAL);
		assert_contains(err.text, cases[i][2]);
	}
	assert_int_equal(parse("job", "103,10"), -ENOENT);
	assert_contains(err.text, "job 10 has no process");
	assert_contains(err.text, "100, 200, 101");
	nvl_problem_add(snap, "configuration", "line 2 is wrong");
	assert_int_equal(parse("job", "10"), -ENOENT);
	assert_contains(err.text, "; configuration: line 2 is wrong");
}

static void jobs_are_found_by_id_name_or_pattern(void **state)
{
	gpu(0, 0)->processes->job = (struct nvl_job){ NVL_JOB_POD, "ab-12", "team/worker-0" };
	gpu(0, 1)->processes->job = (struct nvl_job){ NVL_JOB_POD, "ab-34", "other/worker-1" };
	assert_int_equal(count_gpus("job", "103, 204"), 4);
	assert_int_equal(count_gpus("job", "ab-12"), 1);
	assert_int_equal(count_gpus("job", "worker-1"), 1);
	assert_int_equal(count_gpus("job", "team/*"), 1);
	assert_int_equal(count_gpus("job", "worker-*"), 2);
	assert_int_equal(parse("job", "ab*"), -ENOENT);

	expect_headline("job", "worker-*", "PASS");
	gpu(1, 0)->processes->job = (struct nvl_job){ NVL_JOB_POD, "ab-56" };
	expect_headline("job", "worker-*", "UNKNOWN job worker-* may also have used tray01");
}

static void a_neighbours_fault_is_left_out_and_ones_own_is_not(void **state)
{
	expect_headline("job", "103", "PASS job 103: 2/2 GPUs, 36/36 links up");
	nvlink(3, 2, 5)->state = NVL_PORT_STATE_DOWN;
	nvl_device_silence(gpu(3, 3), NVL_DEVICE_STATE_LOST, "gone");
	expect_headline("job", "103", "PASS job 103: 2/2 GPUs");
	expect_headline("job", "203", "FAIL job 203: tray03 gpu");
	expect_headline("gpus", "tray03/2", "FAIL GPUs tray03/2: tray03 gpu2 nvlink5");
	assert_int_equal(health.nr_findings, 1);
}

static void the_tray_a_switch_and_a_fault_elsewhere_reach_the_job(void **state)
{
	struct nvl_sensor *leak = &snap->nodes[3].sensors[0];

	leak->state = NVL_SENSOR_CRITICAL;
	expect_headline("job", "103", "FAIL job 103: tray03 ColdPlate");
	expect_headline("job", "104", "PASS");
	leak->state = NVL_SENSOR_OK;

	nvlink(9, 0, 5)->state = NVL_PORT_STATE_DOWN;
	add_event(9, 0, NVL_EVENT_XID, 149, SIGNAL, 5000);
	add_event(3, 0, NVL_EVENT_XID, 145, SECONDARY, 4000);
	expect_headline("job", "103", "WARN job 103 is a victim: tray09 gpu0 nvlink5");
	expect_headline("job", "203", "PASS");

	take_down(0, 18, 5, 1);
	expect_headline("job", "203", "FAIL job 203 is a victim: ");
	assert_int_equal(health.findings->scope, NVL_SCOPE_SWITCH);
}

static void a_gap_counts_only_on_a_selected_gpu(void **state)
{
	nvl_gap_add(gpu(3, 0), NVL_READING_BER, NVL_GAP_FAILED, false, "Unknown Error");
	nvl_gap_add(gpu(4, 0), NVL_READING_BER, NVL_GAP_FAILED, false, "Unknown Error");
	expect_headline("job", "103", "UNKNOWN job 103: tray03 gpu0 could not read");
	expect_headline("job", "103,104", "UNKNOWN jobs 103,104: 2 hosts");
	expect_headline("job", "203", "PASS");
}

static void a_job_that_may_be_on_an_unseen_gpu_does_not_pass(void **state)
{
	struct nvl_device *other = gpu(8, 0);

	nvl_gap_add(other, NVL_READING_JOBS, NVL_GAP_FAILED, true, "no such process");
	expect_headline("job", "103", "PASS");
	other->processes->job = (struct nvl_job){};
	expect_headline("job", "103", "UNKNOWN job 103 may also have used tray08: the owner");
	other->nr_gaps = 0;
	expect_headline("job", "103", "PASS");
	nvl_text_set(other->processes->user, "");
	expect_headline("job", "103", "UNKNOWN job 103 may also have used tray08: the owner");
	end_processes(8, 0);
	other->process_count = NVL_UNKNOWN;
	expect_headline("job", "103", "UNKNOWN job 103 may also have used tray08: its processes");

	nvl_node_silence(&snap->nodes[8], NVL_NODE_STALE, "no answer");
	expect_headline("job", "103", "UNKNOWN job 103 may also have used tray08: the host is");
	expect_headline("job", "9", "UNKNOWN job 9 was not found, but may be on tray08");
	expect_headline("gpus", "tray03", "PASS");
	expect_headline("gpus", "tray08/1", "UNKNOWN GPUs tray08/1: tray08");
}

static void a_missing_tray_or_a_failed_source_may_hide_gpus(void **state)
{
	nvl_node_clear(&snap->nodes[--snap->nr_nodes]);
	expect_headline("job", "103", "UNKNOWN job 103: ");
	assert_string_equal(health.findings->rule, "trays-missing");
	expect_headline("gpus", "0", "UNKNOWN");
	expect_headline("gpus", "tray03", "PASS");
	nvl_problem_add(snap, "nmx", "no answer");
	expect_headline("gpus", "tray03", "UNKNOWN GPUs tray03: nmx");
}

static void a_job_whose_processes_died_is_explained(void **state)
{
	end_processes(3, 0);
	end_processes(3, 1);
	expect_headline("job", "103", "UNKNOWN job 103 has no process on a GPU in view");
	assert_int_equal(health.findings->nr_victims, 0);
	expect_headline("job", "104", "PASS");

	add_event(3, 1, NVL_EVENT_XID, 48, "An uncorrectable double bit error", MINUTE_MS);
	expect_headline("job", "103", "UNKNOWN job 103 has no process on a GPU in view");
	assert_contains(health.findings->victims->message, "Xid 48");
	/* Its other ranks would wait for the dead one for some minutes. */
	expect_headline("job", "104", "UNKNOWN job 104 may also have used tray03 gpu1");
	snap->nodes[3].events->age_ms = 11 * MINUTE_MS;
	expect_headline("job", "104", "PASS");
}

static void a_fault_of_a_whole_tray_may_have_ended_the_jobs_ranks_there(void **state)
{
	take_down(3, 1, 0, 18);
	for (size_t i = 0; i < 4; i++) {
		end_processes(3, i);
		add_event(3, i, NVL_EVENT_XID, 149, SIGNAL, MINUTE_MS);
	}
	expect_headline("job", "104", "UNKNOWN job 104 may also have used tray03 gpu0");
	nvl_for_each_event(event, &snap->nodes[3])
		event->age_ms = 11 * MINUTE_MS;
	expect_headline("job", "104", "PASS");
}

static void a_fault_of_unknown_age_is_old_only_after_a_long_watch(void **state)
{
	nvlink(3, 1, 5)->state = NVL_PORT_STATE_DOWN;
	end_processes(3, 1);
	expect_headline("job", "103", "PASS");
	gpu(3, 1)->window_ms = 2000;
	expect_headline("job", "103", "UNKNOWN job 103 may also have used tray03 gpu1");
}

static void a_fault_that_recurs_is_as_old_as_its_latest_evidence(void **state)
{
	end_processes(3, 1);
	add_event(3, 1, NVL_EVENT_XID, 48, "An uncorrectable double bit error", 20 * MINUTE_MS);
	expect_headline("job", "103", "PASS");
	add_event(3, 1, NVL_EVENT_XID, 48, "An uncorrectable double bit error", MINUTE_MS);
	expect_headline("job", "103", "UNKNOWN job 103 may also have used tray03 gpu1");
}

static void a_neighbouring_jobs_own_error_is_left_out(void **state)
{
	add_event(3, 2, NVL_EVENT_XID, 94, "Contained: SM", MINUTE_MS);
	expect_headline("job", "103", "PASS");
	add_event(3, 3, NVL_EVENT_XID, 94, "Contained: SM", MINUTE_MS);
	expect_headline("job", "103", "PASS");
	expect_headline("job", "203", "WARN job 203");
	end_processes(3, 2);
	end_processes(3, 3);
	expect_headline("job", "103", "UNKNOWN job 103 may also have used tray03 gpu2");
	expect_headline("job", "104", "PASS");
}

/* Faults merge into findings about trays, switches and racks, and none may lose a GPU so. */
static void no_gpu_with_a_fault_of_its_own_passes(void **state)
{
	for (unsigned int i = 0; i < 40; i++) {
		unsigned int seed = i, trays = 1 + rand_r(&seed) % 3;
		bool faulty[12] = {};

		teardown_jobs(state);
		setup_jobs(state);
		for (int left = 1 + rand_r(&seed) % 12; left--;) {
			size_t n = rand_r(&seed) % (4 * trays);
			struct nvl_device *dev = gpu(n / 4, n % 4);

			faulty[n] = true;
			switch (rand_r(&seed) % (1 + i % 5)) {
			case 0:
				nvlink(n / 4, n % 4, rand_r(&seed) % 2)->state =
					NVL_PORT_STATE_DOWN;
				break;
			case 1:
				dev->throttle_reasons = 1 << NVL_THROTTLE_HW_THERMAL;
				break;
			case 2:
				add_event(n / 4, n % 4, NVL_EVENT_XID, 145, SECONDARY, 4000);
				break;
			case 3:
				nvl_text_set(dev->recovery_action, "gpu-reset");
				break;
			default:
				nvl_device_silence(dev, NVL_DEVICE_STATE_LOST, "gone");
			}
		}
		for (size_t n = 0; n < ARRAY_SIZE(faulty); n++) {
			if (!faulty[n])
				continue;
			expect_headline("gpus", nvl_textf("tray%02zu/%zu", n / 4, n % 4).text, "");
			if (health.verdict == NVL_VERDICT_PASS)
				fail_msg("seed %u: GPU %zu passes", i, n);
		}
	}
}

static void a_job_on_every_gpu_has_the_racks_verdict(void **state)
{
	unsigned int faulty = 0;

	for (unsigned int seed = 0; seed < 3 * NVL_SIM_NR_FAULTS; seed++) {
		const char *fault = nvl_sim_fault_name(seed % NVL_SIM_NR_FAULTS);
		enum nvl_verdict whole;

		teardown(state);
		snap = sim_snapshot(nvl_textf("gb200-nvl72:%s", fault).text, seed, SOME_TIME_MS);
		nvl_for_each_node(node, snap)
			nvl_for_each_device(dev, node)
				dev->window_ms = MINUTE_MS;
		nvl_health_judge(&health, snap, NULL);
		whole = health.verdict;
		faulty += whole != NVL_VERDICT_PASS;
		assert_int_equal(parse("job", "4711"), 0);
		nvl_health_select(&health, snap, &selection);
		if (health.verdict != whole)
			fail_msg("%s, seed %u: %d, not %d", fault, seed, health.verdict, whole);
	}
	assert_in_range(faulty, NVL_SIM_NR_FAULTS, 3 * NVL_SIM_NR_FAULTS - 1);
}

#define job_test(name) cmocka_unit_test_setup_teardown(name, setup_jobs, teardown_jobs)

int main(void)
{
	const struct CMUnitTest tests[] = {
		job_test(gpus_are_read_as_users_type_them),
		job_test(mistakes_are_named),
		job_test(jobs_are_found_by_id_name_or_pattern),
		job_test(a_neighbours_fault_is_left_out_and_ones_own_is_not),
		job_test(the_tray_a_switch_and_a_fault_elsewhere_reach_the_job),
		job_test(a_gap_counts_only_on_a_selected_gpu),
		job_test(a_job_that_may_be_on_an_unseen_gpu_does_not_pass),
		job_test(a_missing_tray_or_a_failed_source_may_hide_gpus),
		job_test(a_job_whose_processes_died_is_explained),
		job_test(a_fault_of_a_whole_tray_may_have_ended_the_jobs_ranks_there),
		job_test(a_fault_of_unknown_age_is_old_only_after_a_long_watch),
		job_test(a_fault_that_recurs_is_as_old_as_its_latest_evidence),
		job_test(a_neighbouring_jobs_own_error_is_left_out),
		job_test(no_gpu_with_a_fault_of_its_own_passes),
		job_test(a_job_on_every_gpu_has_the_racks_verdict),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
