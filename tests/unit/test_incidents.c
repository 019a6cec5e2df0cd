// SPDX-License-Identifier: GPL-2.0
/* Trackers and the merging of their episodes, on simulated racks whose clock runs fast. */
#include "incident/output.h"
#include "journal/history.h"
#include "model/rates.h"
#include "support.h"

#define SECOND_MS 1000LL
#define MINUTE_MS (60 * SECOND_MS)
#define RACK "gb200-nvl72"
#define SECONDARY "RLW_SRC_TRACK Nonfatal XC1 i0 Link 12 (0x040988e2 0x8)"

#define test(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

static struct world {
	struct nvl_history *history;
	struct nvl_rates *rates;
	struct nvl_incident_scan *scan;
	struct nvl_sim_config config;
	s64 now_ms;
	void (*change)(struct nvl_snapshot *snap); /* what the simulator cannot do */
	struct nvl_health health; /* of the whole rack, at the last sample */
	struct nvl_incidents incidents;
} world;

static int setup(void **state)
{
	world = (struct world){ nvl_history_new(), nvl_rates_new(), nvl_incident_scan_new(NULL),
				.now_ms = SOME_TIME_MS };
	return 0;
}

static int teardown(void **state)
{
	if (world.scan)
		nvl_incident_scan_finish(world.scan, NULL);
	nvl_incidents_free(&world.incidents);
	nvl_health_free(&world.health);
	nvl_rates_free(world.rates);
	nvl_history_free(world.history);
	return 0;
}

static void run_for(s64 span_ms, s64 interval_ms)
{
	struct nvl_error err;
	struct nvl_sim *sim;

	assert_int_equal(nvl_sim_new(&world.config, &sim, &err), 0);
	for (s64 end_ms = world.now_ms + span_ms; world.now_ms < end_ms;) {
		struct nvl_snapshot *snap = nvl_sim_snapshot(sim, world.now_ms += interval_ms);

		if (world.change)
			world.change(snap);
		nvl_rates_apply(world.rates, snap);
		nvl_history_update(world.history, snap);
		nvl_history_annotate(world.history, snap, NVL_HISTORY_MS);
		nvl_incident_scan_add(world.scan, snap);
		if (world.now_ms >= end_ms) {
			nvl_health_free(&world.health);
			nvl_health_judge(&world.health, snap, NULL);
		}
		nvl_snapshot_free(snap);
	}
	nvl_sim_free(sim);
}

/* Its faults strike now, and that time is returned. */
static s64 play(const char *scenario, u64 seed, s64 span_ms, s64 interval_ms)
{
	struct nvl_error err;

	world.config = (struct nvl_sim_config){ .seed = seed, .onset_ms = world.now_ms + 1 };
	assert_int_equal(nvl_sim_parse(&world.config, scenario, &err), 0);
	run_for(span_ms, interval_ms);
	return world.config.onset_ms;
}

/* Each incident as "rule suspect+victims;", with a "." for the ";" if it has ended. */
static const struct nvl_incident *expect(const char *expected)
{
	char text[1024] = "";

	nvl_incident_scan_finish(world.scan, &world.incidents);
	world.scan = NULL;
	nvl_for_each_incident(incident, &world.incidents)
		nvl_text_setf(text, "%s%s %s+%zu%c", text, incident->finding.rule,
			      incident->finding.suspect, incident->finding.nr_victims,
			      incident->ended_ms == NVL_UNKNOWN ? ';' : '.');
	assert_string_equal(text, expected);
	return world.incidents.list;
}

#define assert_near(time_ms, expected_ms, within_ms) \
	assert_in_range(time_ms, (expected_ms) - (within_ms), (expected_ms) + (within_ms))

static void agrees_with_check(const char *system, enum nvl_sim_fault fault)
{
	const struct nvl_incident *incident;
	char expected[1024] = "";
	s64 onset_ms;

	play(system, fault, 4 * SECOND_MS, 2 * SECOND_MS);
	onset_ms = play(nvl_textf("%s:%s", system, nvl_sim_fault_name(fault)).text, fault,
			18 * SECOND_MS, 2 * SECOND_MS);
	assert_int_equal(world.health.nr_findings,
			 fault != NVL_SIM_COUNTER_RESET && fault <= NVL_SIM_GPU_HOT);
	nvl_for_each_finding(finding, &world.health)
		nvl_text_setf(expected, "%s %s+%zu;", finding->rule, finding->suspect,
			      finding->nr_victims);
	incident = expect(expected);
	nvl_for_each_finding(finding, &world.health) {
		assert_string_equal(incident->finding.key, finding->key);
		assert_string_equal(incident->finding.action, finding->action);
		assert_int_equal(incident->finding.severity, finding->severity);
		assert_near(incident->began_ms, onset_ms, 12 * SECOND_MS);
	}
}

static void each_fault_is_one_incident_as_check_saw_it(void **state)
{
	static const char *const systems[] = { RACK, "dgx-h100" };

	for (enum nvl_sim_fault fault = 0; fault < NVL_SIM_NR_FAULTS; fault++) {
		bool needs_rack = fault == NVL_SIM_CLIQUE_SPLIT || fault == NVL_SIM_LEAK;

		array_for_each(system, &systems[0], needs_rack ? 1 : ARRAY_SIZE(systems)) {
			printf("# %s:%s\n", *system, nvl_sim_fault_name(fault));
			agrees_with_check(*system, fault);
			teardown(NULL);
			setup(NULL);
		}
	}
}

static void a_link_that_degrades_flaps_and_fails_is_one_incident(void **state)
{
	const struct nvl_incident *incident;
	s64 onset_ms;

	play(RACK, 0, 10 * SECOND_MS, 5 * SECOND_MS);
	onset_ms = play(RACK ":link-degrading", 0, 3 * MINUTE_MS, 30 * SECOND_MS);
	play(RACK ":link-flapping", 0, 20 * SECOND_MS, 2 * SECOND_MS);
	play(RACK ":link-down", 0, 2 * MINUTE_MS, 30 * SECOND_MS);
	incident = expect("link-down tray14 gpu3 nvlink11+71;");
	assert_near(incident->began_ms, onset_ms, SECOND_MS);
	assert_string_equal(incident->finding.summary, "down (Xid 149, signal)");
}

static void a_fault_ends_when_it_stops_and_not_when_the_window_lets_go(void **state)
{
	const struct nvl_incident *incident;
	s64 stop_ms;

	play(RACK, 0, 10 * SECOND_MS, 5 * SECOND_MS);
	play(RACK ":link-flapping", 0, 20 * SECOND_MS, SECOND_MS);
	stop_ms = play(RACK, 0, 10 * SECOND_MS, 2 * SECOND_MS);
	run_for(70 * MINUTE_MS, 5 * MINUTE_MS);
	incident = expect("link-down tray14 gpu3 nvlink11+0.");
	assert_near(incident->ended_ms, stop_ms, 5 * SECOND_MS);
	assert_near(incident->cleared_ms, stop_ms + NVL_HISTORY_MS, 6 * MINUTE_MS);
}

static void a_fault_that_returns_after_hours_is_another_incident(void **state)
{
	const struct nvl_incident *list;

	play(RACK, 0, 10 * SECOND_MS, 5 * SECOND_MS);
	play(RACK ":link-slow", 0, 10 * SECOND_MS, 5 * SECOND_MS);
	play(RACK, 0, 20 * MINUTE_MS, 10 * MINUTE_MS);
	play(RACK ":link-slow", 0, 10 * SECOND_MS, 5 * SECOND_MS);
	play(RACK, 0, 2 * NVL_HISTORY_MS, 30 * MINUTE_MS);
	play(RACK ":link-slow", 0, 10 * SECOND_MS, 5 * SECOND_MS);
	list = expect(nvl_textf("link-slow %s+0.link-slow %s+0;", world.health.findings->suspect,
				world.health.findings->suspect)
			      .text);
	assert_string_not_equal(list[0].id, list[1].id);
}

static void log_xid(struct nvl_node *node, size_t gpu, s64 code, const char *text)
{
	struct nvl_event *event = nvl_event_add(node, NVL_EVENT_XID);

	event->code = code;
	event->age_ms = 0;
	event->time_ms = world.now_ms;
	nvl_text_set(event->device, node->devices[gpu].name);
	nvl_text_set(event->pci, node->devices[gpu].pci);
	nvl_text_set(event->text, text);
}

static void log_effects(struct nvl_snapshot *snap)
{
	for (size_t tray = 0; tray < 3; tray++)
		log_xid(&snap->nodes[tray], 0, 145, SECONDARY);
}

static void change_once(void (*change)(struct nvl_snapshot *snap))
{
	world.change = change;
	run_for(5 * SECOND_MS, 5 * SECOND_MS);
	world.change = NULL;
}

static void bursts_of_errors_with_no_cause_in_view_are_one_incident(void **state)
{
	play(RACK, 0, 10 * SECOND_MS, 5 * SECOND_MS);
	change_once(log_effects);
	run_for(4 * MINUTE_MS, 2 * MINUTE_MS);
	change_once(log_effects);
	run_for(4 * MINUTE_MS, 2 * MINUTE_MS);
	expect("cause-unseen the domain+3.");
}

static void lose_gpu_of_tray5(struct nvl_snapshot *snap)
{
	log_xid(&snap->nodes[5], 1, 79, "GPU has fallen off the bus.");
	log_effects(snap);
}

static void two_faults_within_an_hour_each_have_their_victims(void **state)
{
	play(RACK, 0, 10 * SECOND_MS, 5 * SECOND_MS);
	play(RACK ":link-down", 0, 10 * SECOND_MS, 5 * SECOND_MS);
	run_for(10 * MINUTE_MS, 5 * MINUTE_MS);
	change_once(lose_gpu_of_tray5);
	run_for(2 * NVL_HISTORY_MS, 30 * MINUTE_MS);
	expect("link-down tray14 gpu3 nvlink11+71;gpu-lost tray05 gpu1+3;");
}

static void log_effects_on_tray14(struct nvl_snapshot *snap)
{
	log_effects(snap);
	log_xid(&snap->nodes[14], 0, 145, SECONDARY);
}

static void effects_that_come_before_their_cause_are_no_incident_of_their_own(void **state)
{
	play(RACK, 0, 10 * SECOND_MS, 5 * SECOND_MS);
	change_once(log_effects_on_tray14);
	run_for(15 * SECOND_MS, 15 * SECOND_MS);
	play(RACK ":link-down", 0, 10 * SECOND_MS, 5 * SECOND_MS);
	expect("link-down tray14 gpu3 nvlink11+71;");
}

static void log_late_on_tray2(struct nvl_snapshot *snap)
{
	struct nvl_node *node = &snap->nodes[2];

	log_xid(node, 3, 79, "GPU has fallen off the bus.");
	node->events[node->nr_events - 1].age_ms = 23 * SECOND_MS;
	node->events[node->nr_events - 1].time_ms -= 23 * SECOND_MS;
}

/* Tray 5 is the only suspect, until tray 2 turns out to have lost a GPU just before it. */
static void two_faults_at_once_do_not_share_their_victims(void **state)
{
	play(RACK, 0, 20 * SECOND_MS, 5 * SECOND_MS);
	change_once(lose_gpu_of_tray5);
	assert_int_equal(world.health.findings->nr_victims, 3);
	run_for(15 * SECOND_MS, 15 * SECOND_MS);
	change_once(log_late_on_tray2);
	nvl_for_each_finding(finding, &world.health)
		assert_int_equal(finding->nr_victims, strcmp(finding->at.node, "tray02") ? 0 : 3);
	run_for(2 * NVL_HISTORY_MS, 30 * MINUTE_MS);
	expect("gpu-lost tray02 gpu3+3;gpu-lost tray05 gpu1+0;");
}

static s64 hang_ms;

/* Tray 5 loses a GPU. One GPU of tray 0, and all of tray 1, then hang and need a reset. */
static void hang_victims(struct nvl_snapshot *snap)
{
	if (world.now_ms == hang_ms)
		log_xid(&snap->nodes[5], 1, 79, "GPU has fallen off the bus.");
	for (size_t i = 3; i < 8; i++) {
		struct nvl_node *node = &snap->nodes[i / 4];

		if (world.now_ms == hang_ms)
			log_xid(node, i % 4, 145, SECONDARY);
		if (world.now_ms == hang_ms + 20 * SECOND_MS) {
			log_xid(node, i % 4, 119, "Timeout after 6s of waiting for RPC response");
			log_xid(node, i % 4, 154,
				"GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)");
		}
		if (world.now_ms >= hang_ms + 20 * SECOND_MS)
			nvl_text_set(node->devices[i % 4].recovery_action, "reset");
	}
}

static void victims_that_hang_and_need_a_reset_stay_victims(void **state)
{
	play(RACK, 0, 10 * SECOND_MS, 5 * SECOND_MS);
	world.change = hang_victims;
	hang_ms = world.now_ms + 5 * SECOND_MS;
	run_for(30 * SECOND_MS, 5 * SECOND_MS);
	assert_int_equal(world.health.nr_findings, 1);
	run_for(2 * NVL_HISTORY_MS, 30 * MINUTE_MS);
	play(RACK ":leak", 0, 10 * SECOND_MS, 5 * SECOND_MS);
	expect(nvl_textf("gpu-lost tray05 gpu1+5;leak %s+0;", world.health.findings->suspect).text);
}

static size_t gpus_cut;

static void cut_links_to_switch5(struct nvl_snapshot *snap)
{
	for (size_t i = 0; i < gpus_cut; i++)
		nvl_port_find(&snap->nodes[i % 18].devices[i / 18], NVL_PORT_KIND_NVLINK, 5)
			->state = NVL_PORT_STATE_DOWN;
}

static void a_switch_that_fails_and_returns_in_steps_is_one_incident(void **state)
{
	static const size_t steps[] = { 1, 20, 40, 72, 72, 30, 2, 0 };
	s64 onset_ms;

	play(RACK, 0, 10 * SECOND_MS, 5 * SECOND_MS);
	world.change = cut_links_to_switch5;
	onset_ms = world.now_ms;
	array_for_each(step, &steps[0], ARRAY_SIZE(steps)) {
		gpus_cut = *step;
		run_for(15 * SECOND_MS, 15 * SECOND_MS);
	}
	assert_near(expect("switch-down switch5 (inferred)+72.")->began_ms, onset_ms,
		    15 * SECOND_MS);
}

static void the_snapshot_of_an_incident_holds_what_a_ticket_needs(void **state)
{
	const struct nvl_incident *incident, *found;
	const struct nvl_device *gpu;
	struct nvl_snapshot *snap;
	struct nvl_error err;

	play(RACK, 0, 10 * SECOND_MS, 5 * SECOND_MS);
	play(RACK ":link-down", 0, 10 * SECOND_MS, 5 * SECOND_MS);
	incident = expect("link-down tray14 gpu3 nvlink11+71;");
	snap = nvl_incident_snapshot(&world.incidents, incident);
	gpu = nvl_device_find(nvl_node_find(snap, "tray14"), "gpu3");
	assert_true(gpu->serial[0] && gpu->uuid[0] && gpu->vbios_version[0] && gpu->slot == 24);
	assert_true(nvl_port_counts_errors(nvl_port_find(gpu, NVL_PORT_KIND_NVLINK, 11)));
	assert_true(nvl_node_find(snap, "tray14")->driver_version[0]);
	assert_non_null(array_find(event, snap->nodes[14].events, snap->nodes[14].nr_events,
				   strstr(event->text, "NETIR_LINK_EVT")));
	nvl_snapshot_free(snap);

	assert_int_equal(nvl_incident_find(&world.incidents, nvl_textf("%.4s", incident->id).text,
					   &found, &err),
			 0);
	assert_ptr_equal(found, incident);
	assert_int_not_equal(nvl_incident_find(&world.incidents, "nothing", &found, &err), 0);
	assert_contains(err.text, "(tray14 gpu3 nvlink11)");
}

/* Each GPU's job is named for its tray, and changes as soon as the fault has shown. */
static void give_each_tray_a_job(struct nvl_snapshot *snap)
{
	bool later = world.now_ms > world.config.onset_ms + 12 * SECOND_MS && world.config.faults;

	nvl_for_each_node(node, snap) {
		nvl_node_edit(node);
		nvl_for_each_device(dev, node)
			nvl_for_each_process(process, dev)
				nvl_text_setf(process->job.id, "%s%s", later ? "next-" : "",
					      node->name);
	}
}

static void the_jobs_on_the_suspect_and_on_victims_are_named_as_they_were(void **state)
{
	const struct nvl_incident *incident;
	char *text;

	world.change = give_each_tray_a_job;
	play(RACK, 1, 4 * SECOND_MS, 2 * SECOND_MS);
	play(RACK ":link-down", 1, 4 * MINUTE_MS, 6 * SECOND_MS);
	nvl_incident_scan_finish(world.scan, &world.incidents);
	world.scan = NULL;
	assert_int_equal(world.incidents.count, 1);
	incident = world.incidents.list;

	assert_int_equal(incident->nr_jobs, 18);
	assert_true(incident->jobs_complete);
	assert_string_equal(incident->jobs->job.id, incident->finding.at.node);
	array_for_each(hit, incident->jobs, incident->nr_jobs) {
		assert_int_equal(hit->on_suspect, hit == incident->jobs);
		assert_null(strstr(hit->job.id, "next"));
	}
	text = nvl_incident_jobs_text(incident, false);
	assert_non_null(strstr(text, ") and 12 more"));
	free(text);
}

static void slow_down(struct nvl_snapshot *snap, size_t gpu, enum nvl_throttle_reason reason)
{
	struct nvl_device *dev = &snap->nodes[14].devices[gpu];

	dev->throttle_reasons = 1 << reason;
	dev->sm_clock_hertz = 700000000;
}

static void heat_gpu3_every_other_minute(struct nvl_snapshot *snap)
{
	if (world.now_ms % (2 * MINUTE_MS) < 10 * SECOND_MS)
		slow_down(snap, 3, NVL_THROTTLE_SW_THERMAL);
}

static void a_slowdown_that_comes_and_goes_is_one_incident(void **state)
{
	const struct nvl_incident *incident;
	s64 start_ms, stop_ms;

	play(RACK, 0, 10 * SECOND_MS, 10 * SECOND_MS);
	world.change = heat_gpu3_every_other_minute;
	start_ms = play(RACK, 0, 10 * MINUTE_MS, 10 * SECOND_MS);
	world.change = NULL;
	stop_ms = play(RACK, 0, 6 * MINUTE_MS, MINUTE_MS);
	incident = expect("gpu-slowdown tray14 gpu3+0.");
	assert_near(incident->began_ms, start_ms + MINUTE_MS, MINUTE_MS);
	assert_near(incident->ended_ms, stop_ms - MINUTE_MS, MINUTE_MS);
	assert_non_null(strstr(incident->finding.message, "700 MHz"));
	assert_int_equal(world.health.nr_findings, 0);
}

static void heat_gpu3(struct nvl_snapshot *snap)
{
	slow_down(snap, 3, NVL_THROTTLE_HW_THERMAL);
}

static void heat_tray(struct nvl_snapshot *snap)
{
	for (size_t gpu = 0; gpu < 4; gpu++)
		slow_down(snap, gpu, NVL_THROTTLE_HW_THERMAL);
}

static void a_slowdown_that_spreads_is_one_incident_and_a_link_of_its_gpu_another(void **state)
{
	play(RACK, 0, 10 * SECOND_MS, 5 * SECOND_MS);
	world.change = heat_gpu3;
	play(RACK, 0, 20 * SECOND_MS, 5 * SECOND_MS);
	world.change = heat_tray;
	play(RACK, 0, 20 * SECOND_MS, 5 * SECOND_MS);
	play(RACK ":link-down", 0, 20 * SECOND_MS, 5 * SECOND_MS);
	expect("gpu-slowdown tray14+4;link-down tray14 gpu3 nvlink11+71;");
}

static void change_clocks(struct nvl_snapshot *snap)
{
	slow_down(snap, 3, NVL_THROTTLE_HW_SLOWDOWN);
}

static void a_hardware_slowdown_with_no_cause_counts_from_its_second_sample(void **state)
{
	for (int i = 0; i < 2; i++) {
		world.change = NULL;
		play(RACK, 0, 2 * MINUTE_MS, MINUTE_MS);
		world.change = change_clocks;
		run_for(SECOND_MS, SECOND_MS);
		assert_int_equal(world.health.nr_findings, 0);
	}
	run_for(6 * SECOND_MS, 3 * SECOND_MS);
	expect("gpu-slowdown tray14 gpu3+0;");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		test(the_jobs_on_the_suspect_and_on_victims_are_named_as_they_were),
		test(each_fault_is_one_incident_as_check_saw_it),
		test(a_link_that_degrades_flaps_and_fails_is_one_incident),
		test(a_fault_ends_when_it_stops_and_not_when_the_window_lets_go),
		test(a_fault_that_returns_after_hours_is_another_incident),
		test(bursts_of_errors_with_no_cause_in_view_are_one_incident),
		test(two_faults_within_an_hour_each_have_their_victims),
		test(two_faults_at_once_do_not_share_their_victims),
		test(effects_that_come_before_their_cause_are_no_incident_of_their_own),
		test(victims_that_hang_and_need_a_reset_stay_victims),
		test(a_switch_that_fails_and_returns_in_steps_is_one_incident),
		test(the_snapshot_of_an_incident_holds_what_a_ticket_needs),
		test(a_slowdown_that_comes_and_goes_is_one_incident),
		test(a_slowdown_that_spreads_is_one_incident_and_a_link_of_its_gpu_another),
		test(a_hardware_slowdown_with_no_cause_counts_from_its_second_sample),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
