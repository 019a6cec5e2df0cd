// SPDX-License-Identifier: GPL-2.0
/* The journal in memory, over seeded histories that no test could wait for. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "journal/calendar.h"
#include "journal/history.h"
#include "journal/journal.h"
#include "model/rates.h"
#include "support.h"

#define HOUR_MS NVL_HISTORY_MS
#define NR_LINKS 18
#define FATAL "NETIR_LINK_EVT Fatal XC0 i0 Link 05 (0x004505c6 0x0)"

/* One GPU, followed as the sampler follows it. */
struct host {
	struct nvl_rates *rates;
	struct nvl_history *history;
	struct nvl_snapshot *snap;
	s64 now_ms;
	u64 session;
	u64 energy_millijoules;
	u64 bytes[NR_LINKS];
	bool down[NR_LINKS];
	u64 errors; /* of link 0 */
	enum nvl_fabric_state fabric;
	s64 window_ms;
};

static int setup(void **state)
{
	struct host *host = xzalloc(sizeof(*host));

	host->rates = nvl_rates_new();
	host->history = nvl_history_new();
	host->window_ms = 1000;
	*state = host;
	return 0;
}

static int teardown(void **state)
{
	struct host *host = *state;

	nvl_rates_free(host->rates);
	nvl_history_free(host->history);
	nvl_snapshot_free(host->snap);
	free(host);
	return 0;
}

/* With an Xid, unless @code is 0. */
static const struct nvl_node *sample(struct host *host, s64 elapsed_ms, int code, const char *text)
{
	struct nvl_device *dev;
	struct nvl_node *node;

	nvl_snapshot_free(host->snap);
	host->snap = nvl_snapshot_new();
	host->snap->clock_ms = host->snap->time_ms = host->now_ms += elapsed_ms;
	node = nvl_node_add(host->snap, "host");
	dev = nvl_device_add(node, NVL_DEVICE_TYPE_GPU, "gpu0");
	dev->state = NVL_DEVICE_STATE_OK;
	dev->source = NVL_DATA_SOURCE_NVML;
	dev->sample_ns = host->now_ms * NSEC_PER_MSEC;
	dev->epoch = dev->session = host->session;
	dev->energy_millijoules = host->energy_millijoules;
	nvl_text_set(dev->uuid, "GPU-0");
	nvl_text_set(dev->recovery_action, "none");
	for (int i = 0; i < NR_LINKS; i++) {
		struct nvl_port *port = nvl_port_add(dev, NVL_PORT_KIND_NVLINK, i);

		port->state = host->down[i] ? NVL_PORT_STATE_DOWN : NVL_PORT_STATE_UP;
		nvl_counter_set(nvl_counters_edit(&port->counters), NVLFABRIC_A_COUNTER_TX_BYTES,
				++host->bytes[i]);
	}
	nvl_counter_set(nvl_counters_edit(&dev->ports->counters), NVLFABRIC_A_COUNTER_SYMBOL_ERRORS,
			host->errors);
	dev->fabric.state = host->fabric;
	if (code) {
		struct nvl_event *event = nvl_event_add(node, NVL_EVENT_XID);

		event->code = code;
		event->age_ms = 0;
		event->time_ms = host->now_ms;
		nvl_text_set(event->device, "gpu0");
		nvl_text_set(event->text, text);
	}
	nvl_rates_apply(host->rates, host->snap);
	nvl_history_update(host->history, host->snap);
	nvl_history_annotate(host->history, host->snap, host->window_ms);
	return node;
}

static s64 last_seq(const struct nvl_node *node, enum nvl_event_kind kind, s64 code)
{
	s64 seq = 0;

	nvl_for_each_event(event, node)
		if (event->kind == kind && event->code == code)
			seq = max(seq, event->seq);
	return seq;
}

/* Floods, flaps, cleared counters, new sessions and long pauses, between faults and resets. */
static void a_fault_is_listed_without_a_later_reset_until_it_had_one(void **state)
{
	struct host *host = *state;
	unsigned int seed = 13, resets = 0, full = 0;
	bool faulty = false;

	for (int round = 0; round < 6000; round++) {
		int draw = rand_r(&seed) % 1000, link = rand_r(&seed) % NR_LINKS;
		int code = draw < 3 ? 149 : draw % 2 ? 145 : 13;
		const struct nvl_node *node;

		for (int i = 0; i < NR_LINKS; i++)
			host->bytes[i] += 1000;
		if (round && draw >= 3 && draw < 6) {
			memset(host->bytes, 0, sizeof(host->bytes));
			memset(host->down, 0, sizeof(host->down));
			sample(host, 1000, 0, "");
			assert_true(!faulty ||
				    last_seq(host->snap->nodes, NVL_EVENT_XID, 149) >
					    last_seq(host->snap->nodes, NVL_EVENT_GPU_RESET, -1));
			for (int i = 0; i < NR_LINKS; i++)
				host->bytes[i] = 1000;
			sample(host, 1000, 0, "");
			memset(host->bytes, 0, sizeof(host->bytes));
			host->session++;
			faulty = false;
			resets++;
			sample(host, 1000, 0, "");
			continue;
		}
		if (draw > 900)
			host->bytes[link] = 0;
		host->session += draw % 10 == 0;
		host->down[link] ^= draw % 3 == 0;
		node = sample(host, draw == 7 ? 30 * 24 * HOUR_MS : 1000, code,
			      code == 149 ? FATAL : "");
		faulty |= code == 149 && round;
		full += node->nr_events > NVL_MAX_EVENTS / 4;
		if (round)
			assert_int_equal(faulty, last_seq(node, NVL_EVENT_XID, 149) >
							 last_seq(node, NVL_EVENT_GPU_RESET, -1));
	}
	assert_true(resets > 5 && full > 1000);
}

static void a_cleared_fault_leaves_after_a_week_with_its_reset(void **state)
{
	struct host *host = *state;

	for (int i = 0; i < NR_LINKS; i++)
		host->bytes[i] = 1000;
	sample(host, 1000, 0, "");
	sample(host, 1000, 149, FATAL);
	memset(host->bytes, 0, sizeof(host->bytes));
	host->session++;
	sample(host, 1000, 0, "");
	assert_int_equal(sample(host, 6 * 24 * HOUR_MS, 0, "")->nr_events, 2);
	assert_int_equal(sample(host, 2 * 24 * HOUR_MS, 0, "")->nr_events, 0);
}

/* Whether a new session, @gap_ms later, with no bytes counted and @energy, is taken for a reset. */
static bool looks_reset(struct host *host, s64 gap_ms, u64 energy)
{
	s64 before;

	for (int i = 0; i < NR_LINKS; i++)
		host->bytes[i] = 1000;
	host->energy_millijoules = 100000000;
	before = last_seq(sample(host, 1000, 0, ""), NVL_EVENT_GPU_RESET, -1);
	memset(host->bytes, 0, sizeof(host->bytes));
	host->energy_millijoules = energy;
	host->session++;
	return last_seq(sample(host, gap_ms, 0, ""), NVL_EVENT_GPU_RESET, -1) > before;
}

static void an_energy_counter_that_ran_on_rules_out_a_reset(void **state)
{
	assert_false(looks_reset(*state, 1000, 100070000));
	assert_true(looks_reset(*state, 1000, 70000));
	assert_true(looks_reset(*state, 1000, 0));
	/* In an hour, a counter that started again can pass its old value. */
	assert_true(looks_reset(*state, HOUR_MS, 250000000));
}

static void ages_across_a_reboot_come_right_when_the_clock_does(void **state)
{
	const s64 boot_ms = SOME_TIME_MS, off_ms = 300000, ran_ms = 50 * HOUR_MS;
	struct nvl_journal journal = {};

	*array_add(journal.boots, journal.nr_boots) =
		(struct nvl_boot){ -ran_ms, boot_ms - off_ms - ran_ms };
	array_add(journal.boots, journal.nr_boots);

	nvl_journal_advance(&journal, 9000, 9000);
	assert_int_equal(nvl_journal_age(&journal, -1000), 10000);
	nvl_journal_advance(&journal, 19000, boot_ms + 8 * 24 * HOUR_MS);
	assert_int_equal(nvl_journal_age(&journal, 4000), 15000);
	nvl_journal_advance(&journal, 29000, boot_ms + 29000);
	assert_int_equal(nvl_journal_age(&journal, -1000), 30000 + off_ms);
	nvl_journal_clear(&journal);
}

/* The peak after @errors more in each of @samples, which are @interval_ms apart. */
static double peak_after(struct host *host, int samples, s64 interval_ms, u64 errors)
{
	const struct nvl_node *node = NULL;

	while (samples--) {
		host->errors += errors;
		node = sample(host, interval_ms, 0, "");
	}
	return node->devices->ports->recent.peak_errors_per_sec;
}

static void a_burst_has_one_peak_whatever_came_before_or_after(void **state)
{
	struct host *host = *state;

	host->window_ms = HOUR_MS;
	assert_true(isnan(peak_after(host, 1, 1000, 0)));
	assert_true(peak_after(host, 10, 1000, 1000) == 1000);
	assert_true(peak_after(host, 59, 60000, 60) == 1000);
	assert_true(peak_after(host, 2, 60000, 60) == 1);

	/* Within a trickle, and at another pace of sampling. */
	assert_true(peak_after(host, 3, 1000, 2) == 2);
	assert_true(peak_after(host, 10, 100, 15) == 150);
	assert_true(peak_after(host, 20, 1000, 2) == 150);
	host->window_ms = 15000;
	assert_true(peak_after(host, 1, 1000, 0) == 2);
}

static void neither_a_gap_nor_a_short_sample_is_a_burst(void **state)
{
	struct host *host = *state;

	host->window_ms = HOUR_MS;
	peak_after(host, 2, 1000, 0);
	assert_true(peak_after(host, 1, 600000, 6000) == 10);
	assert_true(peak_after(host, 1, 100, 20) == 20);
}

static void an_unfinished_registration_is_timed(void **state)
{
	struct host *host = *state;

	host->fabric = NVL_FABRIC_STATE_NOT_STARTED;
	sample(host, 1000, 0, "");
	host->fabric = NVL_FABRIC_STATE_IN_PROGRESS;
	assert_int_equal(sample(host, 7000, 0, "")->devices->fabric.state_age_ms, 7000);
	host->fabric = NVL_FABRIC_STATE_COMPLETED;
	assert_int_equal(sample(host, 1000, 0, "")->devices->fabric.state_age_ms, NVL_UNKNOWN);
	host->fabric = NVL_FABRIC_STATE_IN_PROGRESS;
	assert_int_equal(sample(host, 1000, 0, "")->devices->fabric.state_age_ms, 0);
}

static void a_past_date_follows_a_clock_that_is_set_but_not_its_rounding(void **state)
{
	const s64 offset_ms = 20000 * NVL_DAY_MS, now_ms = 5 * HOUR_MS;
	const s64 errors_ms[] = { -1, 0, 1, 40, 3000 }, moves_ms[] = { 0, 0, 0, 0, 3000 };
	struct nvl_calendar_boot boot = { .own_offset_ms = offset_ms };
	struct nvl_calendar calendar = { &boot, 1 };

	for (size_t i = 0; i < ARRAY_SIZE(errors_ms); i++) {
		nvl_calendar_anchor(&calendar, now_ms, now_ms + offset_ms + errors_ms[i], 0);
		assert_int_equal(nvl_calendar_date(&calendar, HOUR_MS),
				 HOUR_MS + offset_ms + moves_ms[i]);
	}
}

#define test(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		test(a_fault_is_listed_without_a_later_reset_until_it_had_one),
		test(a_cleared_fault_leaves_after_a_week_with_its_reset),
		test(an_energy_counter_that_ran_on_rules_out_a_reset),
		cmocka_unit_test(ages_across_a_reboot_come_right_when_the_clock_does),
		test(a_burst_has_one_peak_whatever_came_before_or_after),
		test(neither_a_gap_nor_a_short_sample_is_a_burst),
		test(an_unfinished_registration_is_timed),
		cmocka_unit_test(a_past_date_follows_a_clock_that_is_set_but_not_its_rounding),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
