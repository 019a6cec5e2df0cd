// SPDX-License-Identifier: GPL-2.0
/* What an acknowledgement covers and a repair clears, and what they leave to count. */
#include "acks.h"

#define LINK "tray03/gpu1/nvlink5"

/* The verdict, and how many findings are acknowledged. A peer's brief reply must give the same. */
#define expect_verdict(word, marked) __expect_verdict(NVL_VERDICT_##word, marked, __LINE__)

static void __expect_verdict(enum nvl_verdict verdict, size_t marked, int line)
{
	char *text = nvl_json_snapshot_line(snap, NVL_JSON_BRIEF, NULL);
	struct nvl_snapshot *views[] = { NULL, snap };
	struct nvl_error err;

	assert_int_equal(nvl_json_parse_snapshot(text, strlen(text), &views[0], &err), 0);
	free(text);
	array_for_each(view, views, ARRAY_SIZE(views)) {
		size_t count = 0;

		nvl_health_free(&health);
		nvl_health_judge(&health, *view, NULL);
		nvl_for_each_finding(finding, &health)
			count += nvl_finding_acknowledged(finding);
		if (health.verdict != verdict || count != marked)
			fail_msg("line %d: %s, with %zu of %zu findings acknowledged", line,
				 nvl_name(&nvl_verdicts, health.verdict), count,
				 health.nr_findings);
		if (health.nr_domains == 1)
			assert_int_equal(health.domains->verdict, verdict);
	}
	nvl_snapshot_free(views[0]);
}

static void log_victims(void)
{
	journal_xid(4, 0, 145, SECONDARY, 0);
	journal_xid(5, 2, 145, SECONDARY, 0);
}

static void break_link(void)
{
	fail_link(nvlink(3, 1, 5));
	journal_xid(3, 1, 149, SIGNAL, 0);
	log_victims();
	let_pass(5 * MINUTE_MS);
}

static void mend_link(void)
{
	nvlink(3, 1, 5)->state = NVL_PORT_STATE_UP;
	nvlink(3, 1, 5)->recent.state_age_ms = 0;
}

/* As a reader sees a tray that was off when it started. NULL for one that nobody lists. */
static void lose_tray(size_t tray, const char *name)
{
	struct nvl_node *node = &snap->nodes[tray];

	nvl_node_clear(node);
	memmove(node, node + 1, (--snap->nr_nodes - tray) * sizeof(*node));
	if (name)
		nvl_node_silence(nvl_node_add(snap, name), NVL_NODE_DOWN, "connection refused");
}

static size_t count_checks(enum nvl_check_result result)
{
	size_t count, found = 0;
	struct nvl_check *checks = nvl_health_checks(&health, &count);

	array_for_each(check, checks, count)
		found += check->result == result;
	free(checks);
	return found;
}

static void a_fault_stays_visible_and_still_fails_its_host(void **state)
{
	break_link();
	declare(NVL_ACK_ACK, 0, LINK);
	expect_verdict(PASS, 1);
	assert_int_equal(health.findings->nr_victims, 2);
	assert_string_equal(health.findings->acknowledged.reason, "RMA-123");
	assert_int_equal(health.findings->acknowledged.until_ms, SOME_TIME_MS + DAY_MS);
	expect_node("tray03", NVL_VERDICT_FAIL);
	nvl_health_narrow(&health, "tray03");
	assert_int_equal(health.verdict, NVL_VERDICT_FAIL);

	retrain(nvlink(9, 0, 0), 1);
	expect_verdict(WARN, 1);
	assert_string_equal(health.findings->suspect, "tray09 gpu0 nvlink0");
}

/* Its dates are months from the reader's clock. */
static void it_expires_by_its_age(void **state)
{
	fail_link(nvlink(3, 1, 5));
	declare(NVL_ACK_ACK, 0, LINK);
	let_pass(DAY_MS - 1);
	expect_verdict(PASS, 1);
	let_pass(1);
	expect_verdict(FAIL, 0);
}

static void a_later_record_on_any_tray_ends_it(void **state)
{
	fail_link(nvlink(3, 1, 5));
	declare(NVL_ACK_ACK, 0, LINK);
	declare(NVL_ACK_CLEAR, 1, "tray03/gpu0");
	declare(NVL_ACK_CLEAR, 1, "tray04");
	expect_verdict(PASS, 1);
	declare(NVL_ACK_CLEAR, 1, "tray03")->time_ms -= 30 * DAY_MS;
	expect_verdict(FAIL, 0);
	declare(NVL_ACK_ACK, 2, LINK);
	expect_verdict(PASS, 1);
	declare(NVL_ACK_ACK, 7, LINK)->until_ms = SOME_TIME_MS + MINUTE_MS;
	let_pass(2 * MINUTE_MS);
	expect_verdict(FAIL, 0);
}

static void a_link_may_change_its_rule_but_not_get_worse(void **state)
{
	struct nvl_port *port = nvlink(3, 1, 5);

	retrain(port, 3);
	declare(NVL_ACK_ACK, 0, LINK);
	retrain(port, 3);
	grow(port, NVLFABRIC_A_COUNTER_CRC_ERRORS, 5);
	expect_verdict(PASS, 1);
	retrain(port, 100);
	expect_verdict(FAIL, 0);
	declare(NVL_ACK_ACK, 0, LINK);
	expect_verdict(PASS, 1);
	fail_link(port);
	expect_verdict(FAIL, 0);
	declare(NVL_ACK_ACK, 0, LINK);
	mend_link();
	port->recent.downs = 9;
	expect_verdict(PASS, 1);
}

static void a_message_counts_again_after_a_reset(void **state)
{
	break_link();
	declare(NVL_ACK_ACK, 0, LINK);
	let_pass(10 * MINUTE_MS);
	journal_xid(3, 1, 149, SIGNAL, 0);
	log_victims();
	expect_verdict(PASS, 1);
	let_pass(MINUTE_MS);
	journal(3, 1, NVL_EVENT_GPU_RESET, 0);
	let_pass(MINUTE_MS);
	/* The link that is still down, and the victims of what the reset has cleared. */
	expect_verdict(PASS, 2);
	journal_xid(3, 1, 149, SIGNAL, 0);
	expect_verdict(FAIL, 1);
}

static void another_gpu_in_the_slot_is_a_new_fault(void **state)
{
	fail_link(nvlink(3, 1, 5));
	declare(NVL_ACK_ACK, 0, "tray03");
	expect_verdict(PASS, 1);
	nvl_text_set(gpu(3, 1)->uuid, "GPU-spare");
	expect_verdict(FAIL, 0);
}

static void one_gpu_fewer_is_worse(void **state)
{
	struct nvl_node *node = &snap->nodes[3];

	gpu(3, 3)->type = NVL_DEVICE_TYPE_CPU;
	declare(NVL_ACK_ACK, 0, node->name);
	expect_verdict(PASS, 1);
	gpu(3, 2)->type = NVL_DEVICE_TYPE_CPU;
	expect_verdict(FAIL, 0);
}

/* A fault with no time of its own would explain them. */
static void later_errors_elsewhere_are_not_its_victims(void **state)
{
	nvlink(3, 1, 5)->effective_ber = 1e-6;
	log_victims();
	let_pass(MINUTE_MS);
	declare(NVL_ACK_ACK, 0, LINK);
	let_pass(10 * MINUTE_MS);
	expect_verdict(PASS, 1);
	journal_xid(8, 0, 145, SECONDARY, 0);
	expect_verdict(FAIL, 0);
}

static void a_leak_and_a_blind_detector_always_count(void **state)
{
	set_sensor(3, NVL_SENSOR_TEMPERATURE, NVL_SENSOR_WARNING);
	set_sensor(3, NVL_SENSOR_LEAK, NVL_SENSOR_CRITICAL);
	declare(NVL_ACK_ACK, 0, "tray03");
	expect_verdict(FAIL, 1);
	set_sensor(3, NVL_SENSOR_LEAK, NVL_SENSOR_UNKNOWN);
	declare(NVL_ACK_ACK, 0, "tray03");
	expect_verdict(UNKNOWN, 1);
	set_sensor(3, NVL_SENSOR_LEAK, NVL_SENSOR_OK);
	expect_verdict(PASS, 1);
	set_sensor(3, NVL_SENSOR_TEMPERATURE, NVL_SENSOR_CRITICAL);
	expect_verdict(FAIL, 0);
}

static void maintenance_covers_what_cannot_be_read(void **state)
{
	struct nvl_node *node = &snap->nodes[3];

	declare(NVL_ACK_ACK, 0, "tray03");
	nvl_gap_add(gpu(3, 0), NVL_READING_BER, NVL_GAP_FAILED, false, "Unknown Error");
	gpu(3, 1)->fabric.state = NVL_FABRIC_STATE_IN_PROGRESS;
	nvl_device_silence(gpu(3, 2), NVL_DEVICE_STATE_RELEASED, "");
	expect_verdict(PASS, 3);
	assert_int_equal(count_checks(NVL_CHECK_NOT_RUN), 0);
	nvl_gap_add(gpu(4, 0), NVL_READING_BER, NVL_GAP_FAILED, false, "Unknown Error");
	expect_verdict(UNKNOWN, 2);
	gpu(4, 0)->nr_gaps = 0;

	nvl_node_silence(node, NVL_NODE_DOWN, "connection refused");
	expect_verdict(PASS, 1);
	assert_int_equal(count_checks(NVL_CHECK_NOT_RUN), 0);
	nvl_health_narrow(&health, "tray03");
	assert_int_equal(health.verdict, NVL_VERDICT_UNKNOWN);
	assert_true(count_checks(NVL_CHECK_NOT_RUN) > 10);
}

static void a_links_acknowledgement_is_no_maintenance(void **state)
{
	fail_link(nvlink(3, 1, 5));
	declare(NVL_ACK_ACK, 0, LINK);
	nvl_node_silence(&snap->nodes[3], NVL_NODE_DOWN, "connection refused");
	expect_verdict(UNKNOWN, 0);
}

static void every_absent_tray_must_be_accounted_for(void **state)
{
	declare(NVL_ACK_ACK, 0, "tray14");
	lose_tray(14, "10.0.0.14");
	expect_verdict(PASS, 1);
	lose_tray(12, NULL);
	expect_verdict(UNKNOWN, 0);
	declare(NVL_ACK_ACK, 0, "tray12")->tray = 12;
	expect_verdict(PASS, 2);
	assert_int_equal(count_checks(NVL_CHECK_NOT_RUN), 0);
	lose_tray(9, "tray09");
	expect_verdict(UNKNOWN, 0);
	declare(NVL_ACK_ACK, 1, "tray09");
	expect_verdict(PASS, 3);
}

static void a_tray_that_is_no_longer_declared_excuses_no_other(void **state)
{
	declare(NVL_ACK_ACK, 0, "tray17");
	lose_tray(17, NULL);
	snap->nodes[0].rack_trays = 17;
	expect_verdict(PASS, 0);
	lose_tray(5, NULL);
	expect_verdict(UNKNOWN, 0);
	declare(NVL_ACK_ACK, 0, "tray05")->tray = 5;
	expect_verdict(PASS, 1);
}

static void a_vacant_position_excuses_no_tray_that_goes_missing_later(void **state)
{
	lose_tray(17, NULL);
	lose_tray(16, NULL);
	snap->nodes[0].rack_trays = 16;
	declare(NVL_ACK_ACK, 0, "tray16")->tray = 16;
	lose_tray(5, "10.0.0.5");
	expect_verdict(UNKNOWN, 0);
	declare(NVL_ACK_CLEAR, 0, "tray16");
	declare(NVL_ACK_ACK, 0, "tray05")->tray = 5;
	expect_verdict(PASS, 1);
	declare(NVL_ACK_ACK, 0, "tray03");
	lose_tray(3, NULL);
	expect_verdict(PASS, 2);
}

static void a_gpu_that_hangs_during_maintenance_counts(void **state)
{
	declare(NVL_ACK_ACK, 0, "tray03");
	nvl_device_silence(gpu(3, 2), NVL_DEVICE_STATE_STALE, "");
	expect_verdict(UNKNOWN, 0);
	declare(NVL_ACK_ACK, 0, "tray03");
	expect_verdict(PASS, 1);
	nvl_device_silence(gpu(3, 1), NVL_DEVICE_STATE_STALE, "");
	nvl_health_free(&health);
	nvl_health_judge(&health, snap, NULL);
	assert_int_equal(health.verdict, NVL_VERDICT_UNKNOWN);
}

static void a_switch_is_acknowledged_once_every_tray_is(void **state)
{
	take_down(0, 18, 5, 1);
	nvl_for_each_node(node, snap) {
		if (node == &snap->nodes[17])
			expect_verdict(FAIL, 0);
		declare(NVL_ACK_ACK, 0, node->name);
	}
	expect_verdict(PASS, 1);
	nvl_for_each_device(dev, &snap->nodes[10])
		dev->fabric.clique_id = 7;
	expect_verdict(FAIL, 0);
}

static void move_to_another_rack(struct nvl_node *node)
{
	nvl_for_each_device(dev, node) {
		nvl_text_set(dev->chassis_serial, "OTHER");
		nvl_text_set(dev->fabric.cluster_uuid, "11111111-2222-3333-4444-555555555555");
	}
}

static void it_stays_in_its_rack(void **state)
{
	snap->whole_domains = false;
	fail_link(nvlink(3, 1, 5));
	declare(NVL_ACK_ACK, 0, LINK);
	move_to_another_rack(&snap->nodes[3]);
	expect_verdict(FAIL, 0);
	/* Its holder has moved too, journal and all. */
	move_to_another_rack(&snap->nodes[0]);
	expect_verdict(FAIL, 0);
	declare(NVL_ACK_ACK, 0, LINK);
	expect_verdict(PASS, 1);
}

static void a_repair_clears_the_past_and_its_victims(void **state)
{
	nvl_text_set(snap->nodes[3].instance, "1");
	retrain(nvlink(3, 1, 5), 100);
	break_link();
	expect_verdict(FAIL, 0);
	assert_false(health.findings->past);
	mend_link();
	expect_verdict(FAIL, 0);
	assert_true(health.findings->past);
	assert_int_equal(health.findings->quiet_ms, 5 * MINUTE_MS);
	assert_string_equal(health.findings->repair_part, LINK);

	declare(NVL_ACK_REPAIR, 0, "tray03/gpu1/nvlink6");
	declare(NVL_ACK_REPAIR, 0, "tray02");
	expect_verdict(FAIL, 0);
	declare(NVL_ACK_REPAIR, 0, LINK);
	expect("");
	assert_contains(health.cleared->summary, "cleared by a repair");
	assert_int_equal(health.cleared->nr_victims, 2);

	let_pass(MINUTE_MS);
	retrain(nvlink(3, 1, 5), 1);
	expect("fail link-recoveries tray03 gpu1 nvlink5+0;");
	assert_false(health.findings->past);
}

static void a_repair_ends_the_acknowledgement_and_leaves_a_present_fault(void **state)
{
	break_link();
	declare(NVL_ACK_ACK, 0, LINK);
	declare(NVL_ACK_ACK, 0, "tray03");
	declare(NVL_ACK_REPAIR, 1, LINK);
	expect("fail link-down tray03 gpu1 nvlink5+2;");
	assert_int_equal(health.findings->xid.code, 149);
}

static void a_victim_that_needs_a_reset_stays_a_victim(void **state)
{
	break_link();
	nvl_text_set(gpu(4, 0)->recovery_action, "reset");
	mend_link();
	declare(NVL_ACK_REPAIR, 0, LINK);
	expect("fail link-down tray03 gpu1 nvlink5+1;");
	expect_node("tray03", NVL_VERDICT_PASS);
	expect_node("tray04", NVL_VERDICT_WARN);
}

static void the_victims_of_a_swapped_tray_end_with_its_repair(void **state)
{
	break_link();
	declare(NVL_ACK_ACK, 0, LINK);
	mend_link();
	snap->nodes[3].nr_events = 0;
	gpu(3, 0)->window_ms = MINUTE_MS;
	expect_verdict(PASS, 1);
	declare(NVL_ACK_CLEAR, 0, LINK);
	declare(NVL_ACK_REPAIR, 0, "tray09");
	expect("warn cause-unseen the domain+2;");
	declare(NVL_ACK_REPAIR, 0, "tray03");
	expect("");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		test(a_fault_stays_visible_and_still_fails_its_host),
		test(it_expires_by_its_age),
		test(a_later_record_on_any_tray_ends_it),
		test(a_link_may_change_its_rule_but_not_get_worse),
		test(a_message_counts_again_after_a_reset),
		test(another_gpu_in_the_slot_is_a_new_fault),
		test(one_gpu_fewer_is_worse),
		test(later_errors_elsewhere_are_not_its_victims),
		test(a_leak_and_a_blind_detector_always_count),
		test(maintenance_covers_what_cannot_be_read),
		test(a_links_acknowledgement_is_no_maintenance),
		test(every_absent_tray_must_be_accounted_for),
		test(a_tray_that_is_no_longer_declared_excuses_no_other),
		test(a_vacant_position_excuses_no_tray_that_goes_missing_later),
		test(a_gpu_that_hangs_during_maintenance_counts),
		test(a_switch_is_acknowledged_once_every_tray_is),
		test(it_stays_in_its_rack),
		test(a_repair_clears_the_past_and_its_victims),
		test(a_repair_ends_the_acknowledgement_and_leaves_a_present_fault),
		test(a_victim_that_needs_a_reset_stays_a_victim),
		test(the_victims_of_a_swapped_tray_end_with_its_repair),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
