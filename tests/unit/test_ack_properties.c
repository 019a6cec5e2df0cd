// SPDX-License-Identifier: GPL-2.0
/*
 * Seeded racks that are damaged, acknowledged and damaged again. The damage falls on a few parts, so
 * that it often meets an acknowledgement. This file keeps its own record of what is new.
 */
#include "acks.h"

#define RACKS 1200
#define TRAYS 2
#define GPUS 2
#define LINKS 2

enum damage {
	/* Of a link, each worse than the one before. */
	RETRAINS,
	RETRAINS_OFTEN,
	GOES_DOWN,
	LOGS_DOWN,
	/* Of a GPU. */
	BAD_MEMORY,
	TIMES_OUT,
	NEEDS_RESET,
	LOSES_FABRIC,
	IS_LOST,
	/* Of a tray. */
	OVERHEATS,
	LEAKS,
	NR_DAMAGES,
};

struct strike {
	enum damage damage;
	size_t tray, gpu;
	s64 link;
};

struct record {
	struct strike strikes[4];
	size_t count;
};

static unsigned int seed;

static unsigned int draw(unsigned int choices)
{
	return rand_r(&seed) % choices;
}

static struct strike draw_strike(void)
{
	struct strike strike;

	strike.damage = draw(2) ? draw(BAD_MEMORY) : draw(NR_DAMAGES);
	strike.tray = draw(TRAYS);
	strike.gpu = draw(GPUS);
	strike.link = draw(LINKS);
	return strike;
}

static void log_failure(const struct strike *strike, s64 code, const char *text)
{
	journal_xid(strike->tray, (int)strike->gpu, code, text, 0);
	for (size_t victims = draw(4); victims; victims--)
		journal_xid(draw(6), (int)draw(4), 145, SECONDARY, 0);
}

static void apply(const struct strike *strike)
{
	struct nvl_port *port = nvlink(strike->tray, strike->gpu, strike->link);
	struct nvl_device *dev = gpu(strike->tray, strike->gpu);
	enum damage damage = strike->damage;

	if (damage == RETRAINS || damage == RETRAINS_OFTEN)
		retrain(port, damage == RETRAINS ? 2 : 100);
	if (damage == GOES_DOWN || (damage == LOGS_DOWN && draw(2)))
		fail_link(port);
	if (damage == LOGS_DOWN)
		log_failure(strike, 149,
			    nvl_textf("NETIR_LINK_EVT Fatal XC0 i0 Link %02lld (0x004505c6 0x0)",
				      strike->link)
				    .text);
	if (damage == BAD_MEMORY)
		log_failure(strike, 48, "An uncorrectable double bit error");
	if (damage == TIMES_OUT)
		log_failure(strike, 119, "Timeout waiting for RPC from GSP");
	if (damage == NEEDS_RESET)
		nvl_text_set(dev->recovery_action, "reboot");
	if (damage == LOSES_FABRIC)
		dev->fabric.state = NVL_FABRIC_STATE_NOT_STARTED;
	if (damage == IS_LOST)
		nvl_device_silence(dev, NVL_DEVICE_STATE_LOST, "");
	if (damage >= OVERHEATS)
		set_sensor(strike->tray, damage == LEAKS ? NVL_SENSOR_LEAK : NVL_SENSOR_TEMPERATURE,
			   NVL_SENSOR_CRITICAL);
}

static bool is_news(const struct record *record, const struct strike *strike)
{
	array_for_each(old, &record->strikes[0], record->count) {
		bool same_gpu = old->tray == strike->tray && old->gpu == strike->gpu;
		bool known;

		if (strike->damage >= OVERHEATS)
			known = old->damage == OVERHEATS && strike->damage == OVERHEATS &&
				old->tray == strike->tray;
		else if (old->damage == IS_LOST) /* nothing more can be seen of it */
			known = same_gpu;
		else if (strike->damage <= LOGS_DOWN)
			known = same_gpu && old->link == strike->link && old->damage <= LOGS_DOWN &&
				old->damage >= strike->damage;
		else
			known = same_gpu && old->damage == strike->damage;
		if (known)
			return false;
	}
	return true;
}

static void declare_around(enum nvl_ack_kind kind, const struct strike *strike)
{
	unsigned int depth =
		strike->damage >= OVERHEATS ? 0 : draw(strike->damage <= LOGS_DOWN ? 3 : 2);
	char part[64];

	nvl_text_setf(part, "tray%02zu", strike->tray);
	if (depth > 0)
		nvl_text_join(part, "/", "gpu%zu", strike->gpu);
	if (depth > 1)
		nvl_text_join(part, "/", "nvlink%lld", strike->link);
	declare(kind, draw(18), part);
}

static enum nvl_verdict judge(void)
{
	nvl_health_free(&health);
	nvl_health_judge(&health, snap, NULL);
	return health.verdict;
}

static void expect_hosts_unchanged(void)
{
	enum nvl_verdict with[18];
	size_t counts[18], findings;

	judge();
	findings = health.nr_findings;
	for (size_t i = 0; i < 18; i++) {
		with[i] = nvl_health_node_verdict(&health, snap->nodes[i].name);
		counts[i] = snap->nodes[i].nr_acks;
		snap->nodes[i].nr_acks = 0;
	}
	judge();
	for (size_t i = 0; i < 18; i++) {
		snap->nodes[i].nr_acks = counts[i];
		expect_node(snap->nodes[i].name, with[i]);
	}
	assert_int_equal(health.nr_findings, findings);
}

/* Returns whether the rack passed before the last strike, which is when there is something to hide. */
static bool play(unsigned int rack, bool with_repairs)
{
	static const s64 pauses_ms[] = { 1000, 30000, 5 * MINUTE_MS };
	struct record record = {};
	struct strike last;
	bool passed;

	seed = rack;
	for (size_t left = 1 + draw(3); left; left--) {
		record.strikes[record.count] = draw_strike();
		apply(&record.strikes[record.count++]);
		let_pass(pauses_ms[draw(3)]);
	}
	array_for_each(strike, &record.strikes[0], record.count) {
		declare_around(NVL_ACK_ACK, strike);
		if (with_repairs && draw(2))
			declare_around(NVL_ACK_REPAIR, strike);
	}
	let_pass(pauses_ms[draw(3)]);
	passed = judge() == NVL_VERDICT_PASS;

	do
		last = draw_strike();
	while (!is_news(&record, &last));
	apply(&last);
	judge();
	if (last.damage == RETRAINS ? health.verdict == NVL_VERDICT_PASS :
				      health.verdict != NVL_VERDICT_FAIL)
		fail_msg("rack %u: damage %d to tray %zu gpu %zu link %lld gives %s", rack,
			 last.damage, last.tray, last.gpu, last.link,
			 nvl_name(&nvl_verdicts, health.verdict));
	if (!with_repairs)
		expect_hosts_unchanged();
	return passed;
}

static void nothing_hides_a_leak_or_a_new_or_worse_fault(void **state)
{
	struct nvl_snapshot *healthy = snap;
	unsigned int passed = 0;

	for (unsigned int rack = 0; rack < RACKS; rack++) {
		snap = nvl_snapshot_copy(healthy);
		passed += play(rack, rack % 3 == 0);
		nvl_snapshot_free(snap);
	}
	snap = healthy;
	printf("# %u of %d racks passed before their last fault\n", passed, RACKS);
	assert_true(passed > RACKS / 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = { test(nothing_hides_a_leak_or_a_new_or_worse_fault) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
