// SPDX-License-Identifier: GPL-2.0
/* The rule for slowdowns: what counts, for how long, and beside which other faults. */
#include "acks.h"

#define REASON(name) (1 << NVL_THROTTLE_##name)
#define HOT "warn gpu-slowdown tray03 gpu1+0;"

static void heat(size_t tray, size_t index)
{
	struct nvl_device *dev = gpu(tray, index);

	dev->throttle_reasons = REASON(SW_THERMAL);
	dev->slowdown = (struct nvl_slowdown){ REASON(SW_THERMAL), MINUTE_MS, 0, 900000000, 91 };
}

static void only_heat_and_hardware_warn(void **state)
{
	for (int bit = 0; bit <= NVL_THROTTLE_OTHER; bit++) {
		bool warns = bit == NVL_THROTTLE_SW_THERMAL || bit == NVL_THROTTLE_HW_THERMAL ||
			     bit == NVL_THROTTLE_HW_POWER_BRAKE;

		gpu(3, 1)->throttle_reasons = 1 << bit;
		expect(warns ? HOT : "");
	}
}

static void it_counts_for_five_minutes_after_it_ends(void **state)
{
	heat(3, 1);
	expect(HOT);
	assert_non_null(strstr(health.findings->message, "SM clock down to 900 MHz, up to 91 C"));
	gpu(3, 1)->throttle_reasons = 0;
	let_pass(4 * MINUTE_MS);
	expect(HOT);
	assert_true(health.findings->past);
	let_pass(MINUTE_MS);
	expect("");
}

static void a_source_that_gives_no_reasons_passes_and_one_that_fails_does_not(void **state)
{
	nvl_for_each_node(node, snap)
		nvl_for_each_device(dev, node)
			dev->throttle_reasons = NVL_UNKNOWN;
	expect("");
	nvl_gap_add(gpu(3, 1), NVL_READING_THROTTLE_REASONS, NVL_GAP_FAILED, false, "error");
	expect("unknown not-read tray03 gpu1+0;");
}

static void a_whole_tray_or_rack_is_one_finding(void **state)
{
	for (size_t index = 0; index < 4; index++)
		heat(3, index);
	expect("warn gpu-slowdown tray03+4;");
	expect_node("tray04", NVL_VERDICT_PASS);
	for (size_t index = 0; index < 72; index++)
		heat(index / 4, index % 4);
	expect("warn gpu-slowdown the domain+72;");
}

static void it_stands_beside_the_faults_of_its_gpus_links(void **state)
{
	heat(3, 1);
	retrain(nvlink(3, 1, 5), 2);
	expect("warn link-recoveries tray03 gpu1 nvlink5+0;" HOT);
	fail_link(nvlink(3, 1, 5));
	expect("fail link-down tray03 gpu1 nvlink5+0;" HOT);
	take_down(3, 1, 0, 18);
	expect("fail tray-isolated tray03+4;" HOT);
}

static void it_explains_no_errors_and_takes_in_no_other_warning(void **state)
{
	heat(3, 1);
	add_event(4, 0, NVL_EVENT_XID, 145, SECONDARY, MINUTE_MS);
	add_event(3, 1, NVL_EVENT_XID, 145, SECONDARY, MINUTE_MS);
	expect(HOT "warn cause-unseen the domain+2;");
	gpu(3, 1)->fabric.health = NVL_FABRIC_HEALTH_LIMITED;
	expect("warn fabric-health tray03 gpu1+0;" HOT "warn cause-unseen the domain+2;");
}

static void it_explains_its_gpus_lag(void **state)
{
	nvl_for_each_port(port, gpu(3, 1))
		port->recent.tx_bytes_per_sec = port->recent.rx_bytes_per_sec = 15e9;
	expect("warn gpu-lag tray03 gpu1+0;");
	heat(3, 1);
	expect(HOT);
	assert_non_null(strstr(health.findings->message, "30% of capacity"));
}

static enum nvl_verdict verdict(void)
{
	nvl_health_free(&health);
	nvl_health_judge(&health, snap, NULL);
	return health.verdict;
}

static void its_acknowledgement_covers_no_link(void **state)
{
	heat(3, 1);
	declare(NVL_ACK_ACK, 3, "tray03/gpu1");
	assert_int_equal(verdict(), NVL_VERDICT_PASS);
	retrain(nvlink(3, 1, 5), 2);
	assert_int_equal(verdict(), NVL_VERDICT_WARN);
}

static void a_links_acknowledgement_does_not_cover_it(void **state)
{
	fail_link(nvlink(3, 1, 5));
	declare(NVL_ACK_ACK, 3, "tray03/gpu1");
	assert_int_equal(verdict(), NVL_VERDICT_PASS);
	heat(3, 1);
	assert_int_equal(verdict(), NVL_VERDICT_WARN);
}

static void a_repair_clears_it_once_it_has_ended(void **state)
{
	heat(3, 1);
	let_pass(1000);
	declare(NVL_ACK_REPAIR, 3, "tray03/gpu1");
	expect(HOT);
	gpu(3, 1)->throttle_reasons = 0;
	expect("");
	assert_int_equal(health.nr_cleared, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		test(only_heat_and_hardware_warn),
		test(it_counts_for_five_minutes_after_it_ends),
		test(a_source_that_gives_no_reasons_passes_and_one_that_fails_does_not),
		test(a_whole_tray_or_rack_is_one_finding),
		test(it_stands_beside_the_faults_of_its_gpus_links),
		test(it_explains_no_errors_and_takes_in_no_other_warning),
		test(it_explains_its_gpus_lag),
		test(its_acknowledgement_covers_no_link),
		test(a_links_acknowledgement_does_not_cover_it),
		test(a_repair_clears_it_once_it_has_ended),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
