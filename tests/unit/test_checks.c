// SPDX-License-Identifier: GPL-2.0
/* The checks behind a verdict, and the gaps that stop them. */
#include "format/findings.h"
#include "model/merge.h"
#include "rack.h"

static unsigned int seed = 1;

static unsigned int below(unsigned int bound)
{
	return rand_r(&seed) % bound;
}

static struct nvl_check check_of(const char *rule)
{
	size_t count;
	struct nvl_check *checks = nvl_health_checks(&health, &count);
	struct nvl_check check = {};

	array_for_each(each, checks, count)
		if (!strcmp(each->rule, rule))
			check = *each;
	free(checks);
	assert_non_null(check.rule);
	return check;
}

#define expect_result(rule, expected) assert_int_equal(check_of(rule).result, NVL_CHECK_##expected)

static void a_check_passes_only_on_data(void **state)
{
	expect("");
	expect_result("link-ber", PASSED);
	expect_result("link-errors", NOT_APPLICABLE);
	expect_result("switch-sxid", NOT_APPLICABLE);
	assert_contains(health.notes->text, "has none: error counters");

	snap->nodes[4].logs.kernel = true;
	nvlink(4, 0, 0)->recent.errors_counted = true;
	expect("");
	expect_result("link-errors", PASSED);
	expect_result("switch-sxid", PASSED);
	assert_int_equal(health.nr_notes, 0);
}

static void a_gap_of_many_gpus_is_named_once(void **state)
{
	for (size_t i = 8; i < 20; i++)
		nvl_gap_add(gpu(i / 4, i % 4), NVL_READING_BER, NVL_GAP_FAILED, false, "Timeout");
	expect("unknown not-read 3 hosts+3;");
	expect_result("link-ber", NOT_RUN);
	expect_result("link-down", PASSED);
	assert_string_equal(check_of("link-ber").reason,
			    "tray02 and 2 more: could not read BER: Timeout");
	expect_node("tray02", NVL_VERDICT_UNKNOWN);

	nvl_health_narrow(&health, "tray05");
	assert_int_equal(health.verdict, NVL_VERDICT_PASS);
	expect_result("link-ber", PASSED);
}

static void a_refusal_warns_and_a_covered_gap_is_a_note(void **state)
{
	nvl_gap_add(gpu(1, 0), NVL_READING_TRAFFIC, NVL_GAP_REFUSED, true, "GPM needs root");
	expect("");
	expect_result("gpu-lag", PASSED);
	assert_contains(health.notes->text, "GPM needs root");

	nvl_gap_add(gpu(1, 0), NVL_READING_TRAFFIC, NVL_GAP_REFUSED, false, "run as root");
	expect("warn not-permitted tray01 gpu0+0;");
	expect_result("gpu-lag", NOT_RUN);
}

/* As in a snapshot of release 0.1, which lists no gaps. */
static void a_value_that_only_the_neighbours_give_is_a_gap(void **state)
{
	nvl_for_each_device(dev, &snap->nodes[3])
		if (dev->type == NVL_DEVICE_TYPE_GPU)
			dev->source = NVL_DATA_SOURCE_NVML;
	for (size_t index = 0; index < 4; index++) {
		nvl_for_each_port(port, gpu(3, index))
			port->effective_ber = port->symbol_ber = NAN;
		expect(index < 3 ? "unknown not-read tray03+0;" : "");
	}
}

static void a_first_sample_shows_no_growth(void **state)
{
	gpu(3, 1)->window_ms = 0;
	nvlink(3, 1, 0)->recent.errors_counted = true;
	expect("unknown not-read tray03+0;");
	expect_result("link-errors", NOT_RUN);
	expect_result("link-down", PASSED);
}

static void the_pci_bus_alone_does_not_pass(void **state)
{
	nvl_snapshot_free(snap);
	snap = nvl_snapshot_new();
	nvl_device_add(nvl_node_add(snap, "host"), NVL_DEVICE_TYPE_SWITCH, "switch0")->source =
		NVL_DATA_SOURCE_PCI;
	expect("unknown no-data host+0;");
	expect_result("link-down", NOT_APPLICABLE);

	nvl_device_add(snap->nodes, NVL_DEVICE_TYPE_GPU, "gpu0")->source = NVL_DATA_SOURCE_PCI;
	expect("unknown no-data host gpu0+0;");
	expect_result("link-down", NOT_RUN);
}

static void gaps_survive_a_merge(void **state)
{
	struct nvl_snapshot *other = nvl_snapshot_new();
	struct nvl_node *bmc = nvl_node_add(other, "tray03");
	struct nvl_device *dev = nvl_device_add(bmc, NVL_DEVICE_TYPE_GPU, "gpu1");

	dev->source = NVL_DATA_SOURCE_REDFISH;
	dev->state = NVL_DEVICE_STATE_OK;
	dev->module_id = gpu(3, 1)->module_id;
	nvl_gap_add(dev, NVL_READING_LINK_STATES, NVL_GAP_FAILED, false, "HTTP 500");
	nvl_snapshot_merge(snap, other);
	expect("");
	assert_true(gpu(3, 1)->gaps->covered);

	nvl_gap_add(dev, NVL_READING_ERROR_COUNTERS, NVL_GAP_REFUSED, false, "HTTP 403");
	nvl_gap_add(bmc, NVL_READING_SENSORS, NVL_GAP_FAILED, false, "HTTP 404");
	nvl_snapshot_merge(snap, other);
	expect("unknown not-read tray03+0;warn not-permitted tray03 gpu1+0;");
	expect_result("leak", NOT_RUN);
	nvl_snapshot_free(other);
}

static void a_victim_of_an_unseen_cause_warns_and_says_so(void **state)
{
	char line[NVL_HEADLINE_SIZE];

	for (size_t tray = 0; tray < 3; tray++) {
		add_event(tray, 0, NVL_EVENT_XID, 145, SECONDARY, MINUTE_MS);
		nvl_text_set(gpu(tray, 0)->recovery_action, "reset");
	}
	expect("fail cause-unseen the domain+3;");
	nvl_health_narrow(&health, "tray01");
	nvl_findings_headline(line, &health);
	assert_string_equal(line,
			    "WARN [simulated] tray01 is a victim of a fault that is not in view");
}

static void a_host_fails_for_a_switch_only_if_its_own_links_do(void **state)
{
	take_down(0, 17, 5, 1);
	add_event(17, 0, NVL_EVENT_XID, 145, SECONDARY, MINUTE_MS);
	nvl_health_judge(&health, snap, NULL);
	assert_string_equal(health.findings->rule, "switch-down");
	expect_node("tray16", NVL_VERDICT_FAIL);
	expect_node("tray17", NVL_VERDICT_WARN);
}

/* Returns whether the host's data now has a hole, apart from a refusal. */
static bool damage(struct nvl_node *node)
{
	struct nvl_device *dev = &node->devices[below(4)];
	enum nvl_reading reading = 1 + below(NVL_NR_READINGS - 1);
	enum nvl_gap_cause cause = below(2);
	/* Sources mark every gap in what no rule needs as covered. */
	bool covered = !below(4) || reading == NVL_READING_ACTIVITY ||
		       reading == NVL_READING_ADAPTERS || reading == NVL_READING_JOBS;

	switch (below(6)) {
	case 0:
		nvl_gap_add(dev, reading, cause, covered, "error");
		return !covered && cause == NVL_GAP_FAILED;
	case 1:
		nvl_gap_add(node, reading, cause, covered, "error");
		return !covered && cause == NVL_GAP_FAILED;
	case 2:
		nvl_node_silence(node, NVL_NODE_STALE, "no answer");
		return true;
	case 3:
		nvl_device_silence(dev, below(2) ? NVL_DEVICE_STATE_STALE : NVL_DEVICE_STATE_LOST,
				   "no answer");
		return true;
	case 4:
		nvl_port_find(dev, NVL_PORT_KIND_NVLINK, below(18))->state = NVL_PORT_STATE_UNKNOWN;
		return true;
	default:
		return false;
	}
}

/* Returns how many checks did not run. */
static size_t assert_checks_fit_findings(void)
{
	size_t count, not_run = 0, found = 0;
	struct nvl_check *checks = nvl_health_checks(&health, &count);

	array_for_each(check, checks, count) {
		bool leads = array_find(finding, health.findings, health.nr_findings,
					!strcmp(finding->rule, check->rule));

		assert_true(check->reason[0]);
		assert_int_equal(check->result == NVL_CHECK_FOUND,
				 leads || strstr(check->reason, "part of another finding"));
		not_run += check->result == NVL_CHECK_NOT_RUN;
		found += check->result == NVL_CHECK_FOUND;
	}
	assert_int_equal(health.verdict == NVL_VERDICT_PASS, !found);
	if (not_run)
		assert_int_not_equal(health.verdict, NVL_VERDICT_PASS);
	free(checks);
	return not_run;
}

static void the_checks_of_any_damaged_rack_fit_its_verdict(void **state)
{
	static const char *const scenarios[] = {
		"gb200-nvl72",
		"gb200-nvl72:link-down",
		"gb200-nvl72:switch-failed",
		"gb200-nvl72:gpu-lost+link-degrading",
		"gb200-nvl36x2:serving+link-flapping",
	};

	for (int round = 0; round < 200; round++) {
		bool healthy = round % 2, hole;
		struct nvl_node *node;

		teardown(state);
		snap = sim_snapshot(scenarios[healthy ? 0 : below(ARRAY_SIZE(scenarios))], round,
				    SOME_TIME_MS);
		node = &snap->nodes[below(snap->nr_nodes)];
		hole = damage(node);
		damage(&snap->nodes[below(snap->nr_nodes)]);

		nvl_health_judge(&health, snap, NULL);
		assert_true(assert_checks_fit_findings() || !hole);
		assert_true(health.verdict >= NVL_VERDICT_FAIL || !hole);
		nvl_health_narrow(&health, node->name);
		assert_true(assert_checks_fit_findings() || !hole);
		assert_true(health.verdict >= NVL_VERDICT_FAIL || !hole);
		if (healthy && health.verdict == NVL_VERDICT_FAIL)
			assert_string_equal(health.findings->rule, "gpu-lost");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		test(a_check_passes_only_on_data),
		test(a_gap_of_many_gpus_is_named_once),
		test(a_refusal_warns_and_a_covered_gap_is_a_note),
		test(a_value_that_only_the_neighbours_give_is_a_gap),
		test(a_first_sample_shows_no_growth),
		test(the_pci_bus_alone_does_not_pass),
		test(gaps_survive_a_merge),
		test(a_victim_of_an_unseen_cause_warns_and_says_so),
		test(a_host_fails_for_a_switch_only_if_its_own_links_do),
		test(the_checks_of_any_damaged_rack_fit_its_verdict),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
