// SPDX-License-Identifier: GPL-2.0
/* A GPU's NVLinks: state, traffic and the error counters that its generation has. */
#include "source/sim/world.h"

#define PACKET_BYTES 256
#define FEC_BLOCK_BITS 5440
#define SLEEP_AFTER 0.05 /* seconds without traffic */
#define RESET_EVERY 7.0
#define SLOW_SPEED 0.5
#define LAGGING_SHARE 0.3

/* A flapping link is down, then training, then up until the cycle ends. */
#define FLAP_CYCLE 8.0
#define FLAP_TRAINING_AT 2.0
#define FLAP_UP_AT 3.0
/* While up it also retrains, too briefly for a sample to catch. */
#define FLAP_RETRAIN_EVERY 1.0

/* One direction of a link. */
struct flow {
	struct sim_work work;
	u64 key;
};

struct link {
	const struct nvl_system *system;
	enum nvl_sim_fault fault;
	double onset;
	struct flow tx, rx;
	u64 signal; /* draws its signal quality and its past */
};

static const unsigned int nvlink5_errors[] = {
	NVLFABRIC_A_COUNTER_LINK_RECOVERIES,   NVLFABRIC_A_COUNTER_LINK_RECOVERY_FAILURES,
	NVLFABRIC_A_COUNTER_SYMBOL_ERRORS,     NVLFABRIC_A_COUNTER_EFFECTIVE_ERRORS,
	NVLFABRIC_A_COUNTER_RX_ERRORS,	       NVLFABRIC_A_COUNTER_RX_REMOTE_ERRORS,
	NVLFABRIC_A_COUNTER_RX_GENERAL_ERRORS, NVLFABRIC_A_COUNTER_MALFORMED_PACKETS,
	NVLFABRIC_A_COUNTER_BUFFER_OVERRUNS,   NVLFABRIC_A_COUNTER_LINK_INTEGRITY_ERRORS,
	NVLFABRIC_A_COUNTER_TX_DISCARDS,
};

static const unsigned int earlier_errors[] = {
	NVLFABRIC_A_COUNTER_LINK_RECOVERIES, NVLFABRIC_A_COUNTER_REPLAY_ERRORS,
	NVLFABRIC_A_COUNTER_CRC_ERRORS,	     NVLFABRIC_A_COUNTER_CRC_DATA_ERRORS,
	NVLFABRIC_A_COUNTER_ECC_ERRORS,
};

static bool is_dead(const struct link *link)
{
	return link->fault == NVL_SIM_LINK_DOWN || link->fault == NVL_SIM_SWITCH_FAILED ||
	       link->fault == NVL_SIM_GPU_LOST;
}

/* Seconds since the link's fault struck; 0 before that, and on a healthy link. */
static double faulty_for(const struct link *link, double time)
{
	return link->fault == SIM_NO_FAULT ? 0 : fmax(time - link->onset, 0);
}

/* The part of @time for which the link was up. */
static double up_time(const struct link *link, double time)
{
	double since = faulty_for(link, time);

	if (since && is_dead(link))
		return link->onset;
	if (since && link->fault == NVL_SIM_LINK_FLAPPING)
		return link->onset + floor(since / FLAP_CYCLE) * (FLAP_CYCLE - FLAP_UP_AT) +
		       fmax(fmod(since, FLAP_CYCLE) - FLAP_UP_AT, 0);
	return time;
}

/* The noise is applied to the bytes, not the time, so an idle link stays exactly idle. */
static double flow_seconds(const struct flow *flow, double time)
{
	double busy = sim_busy_seconds(&flow->work, flow->work.nvlink, time);

	if (!flow->work.process)
		return 0;
	return sim_jitter(flow->key, busy, 0.4, 0.05) * sim_between(flow->key, -1ULL, 0.98, 1.02);
}

static u64 flow_bytes(const struct link *link, const struct flow *flow, double time)
{
	double seconds = flow_seconds(flow, up_time(link, time));

	if (faulty_for(link, time) &&
	    (link->fault == NVL_SIM_LINK_SLOW || link->fault == NVL_SIM_LINK_LAGGING)) {
		double share = link->fault == NVL_SIM_LINK_SLOW ? SLOW_SPEED : LAGGING_SHARE;
		double before = flow_seconds(flow, link->onset);

		seconds = before + share * (seconds - before);
	}
	/* NVML counts whole KiB. */
	return (u64)(seconds * link->system->link_bytes_per_sec / 1024) * 1024;
}

/* Errors of a degrading link: one a second at first, and ever more. */
static double decay(const struct link *link, double time)
{
	double since = link->fault == NVL_SIM_LINK_DEGRADING ? faulty_for(link, time) : 0;

	return since + since * since / 2e6;
}

static void count(struct nvl_counters *set, unsigned int id, double more)
{
	if (nvl_counter_known(set, id))
		set->values[id] += (u64)more;
}

/* One link in fifty had trouble once, and is no worse for it. */
static void count_old_errors(const struct link *link, struct nvl_counters *set)
{
	if (sim_between(link->signal, 0, 0, 1) >= 0.02)
		return;
	count(set, NVLFABRIC_A_COUNTER_LINK_RECOVERIES, exp(sim_between(link->signal, 1, -1, 3)));
	count(set, NVLFABRIC_A_COUNTER_RX_ERRORS, exp(sim_between(link->signal, 2, -3, 4)));
	count(set, NVLFABRIC_A_COUNTER_REPLAY_ERRORS, exp(sim_between(link->signal, 2, -3, 4)));
	count(set, NVLFABRIC_A_COUNTER_CRC_ERRORS, exp(sim_between(link->signal, 3, -1, 6)));
}

static void count_fault_errors(const struct link *link, double time, struct nvl_counters *set)
{
	double since = faulty_for(link, time);
	double errors = decay(link, time);

	if (since && is_dead(link))
		count(set, NVLFABRIC_A_COUNTER_LINK_RECOVERY_FAILURES, 1);
	if (link->fault == NVL_SIM_LINK_FLAPPING) {
		count(set, NVLFABRIC_A_COUNTER_LINK_RECOVERY_FAILURES, ceil(since / FLAP_CYCLE));
		count(set, NVLFABRIC_A_COUNTER_LINK_RECOVERIES,
		      ceil(fmax(up_time(link, time) - link->onset, 0) / FLAP_RETRAIN_EVERY));
	}
	count(set, NVLFABRIC_A_COUNTER_EFFECTIVE_ERRORS, errors);
	count(set, NVLFABRIC_A_COUNTER_CRC_ERRORS, 2 * errors);
	count(set, NVLFABRIC_A_COUNTER_LINK_RECOVERIES, errors / 420);
}

/* NVML packs a BER into one small integer and a power of ten. */
static double coarse(double ber)
{
	double unit = pow(10, floor(log10(ber)));

	return round(ber / unit) * unit;
}

static double healthy_raw_ber(const struct link *link)
{
	return pow(10, sim_between(link->signal, 4, -13.5, -12));
}

/* What forward error correction absorbs. It grows on every link. */
static void count_corrections(const struct link *link, double time, struct nvl_counters *set)
{
	double bits = up_time(link, time) * link->system->line_bytes_per_sec * 8;
	double noise = bits * healthy_raw_ber(link);
	double burst = decay(link, time) * 1e6;

	nvl_counter_set(set, NVLFABRIC_A_COUNTER_RAW_ERRORS_LANE0, (u64)(0.3 * noise + burst));
	nvl_counter_set(set, NVLFABRIC_A_COUNTER_RAW_ERRORS_LANE1, (u64)(0.7 * noise));
	nvl_counter_set(set, NVLFABRIC_A_COUNTER_FEC_BIN0, (u64)(bits / FEC_BLOCK_BITS));
	for (int id = NVLFABRIC_A_COUNTER_FEC_BIN1; id <= NVLFABRIC_A_COUNTER_FEC_BIN15; id++) {
		nvl_counter_set(set, id, (u64)(noise + 0.6 * burst));
		noise *= 0.003;
		burst *= 0.4;
	}
}

static void read_counters(const struct link *link, double time, struct nvl_counters *set)
{
	u64 tx = flow_bytes(link, &link->tx, time), rx = flow_bytes(link, &link->rx, time);

	nvl_counter_set(set, NVLFABRIC_A_COUNTER_TX_BYTES, tx);
	nvl_counter_set(set, NVLFABRIC_A_COUNTER_RX_BYTES, rx);
	if (link->system->generation >= 5) {
		nvl_counter_set(set, NVLFABRIC_A_COUNTER_TX_PACKETS, tx / PACKET_BYTES);
		nvl_counter_set(set, NVLFABRIC_A_COUNTER_RX_PACKETS, rx / PACKET_BYTES);
		array_for_each(id, nvlink5_errors, ARRAY_SIZE(nvlink5_errors))
			nvl_counter_set(set, *id, 0);
		count_corrections(link, time, set);
	} else {
		array_for_each(id, earlier_errors, ARRAY_SIZE(earlier_errors))
			nvl_counter_set(set, *id, 0);
	}
	count_old_errors(link, set);
	count_fault_errors(link, time, set);
}

/* As if another program had cleared the counters at @time. */
static void clear_counters(const struct link *link, double time, struct nvl_counters *set)
{
	struct nvl_counters then = {};

	read_counters(link, time, &then);
	for (size_t id = 0; id < ARRAY_SIZE(set->values); id++)
		set->values[id] -= then.values[id];
}

static void read_ber(const struct link *link, double time, struct nvl_port *port)
{
	double bits_per_sec = link->system->line_bytes_per_sec * 8;
	double errors_per_sec = decay(link, time + 1) - decay(link, time);

	port->symbol_ber = 0;
	port->effective_ber = 0;
	port->raw_ber = coarse(healthy_raw_ber(link) + errors_per_sec * 1e6 / bits_per_sec);
	/* A mean over the link's life, so it climbs slowly. */
	if (errors_per_sec)
		port->effective_ber = coarse(decay(link, time) / (time * bits_per_sec));
}

static bool quiet(const struct flow *flow, double time)
{
	return !sim_load(&flow->work, flow->work.nvlink, time, SLEEP_AFTER);
}

static enum nvl_port_state read_state(const struct link *link, double time)
{
	if (is_dead(link))
		return NVL_PORT_STATE_DOWN;
	if (link->fault == NVL_SIM_LINK_FLAPPING) {
		double at = fmod(faulty_for(link, time), FLAP_CYCLE);

		if (at < FLAP_TRAINING_AT)
			return NVL_PORT_STATE_DOWN;
		return at < FLAP_UP_AT ? NVL_PORT_STATE_TRAINING : NVL_PORT_STATE_UP;
	}
	if (link->system->generation >= 4 && quiet(&link->tx, time) && quiet(&link->rx, time))
		return NVL_PORT_STATE_SLEEP;
	return NVL_PORT_STATE_UP;
}

/* Name the far end as far as NVML would, and take what arrives from there. */
static void connect_link(const struct nvl_sim *sim, const struct sim_clock *clock,
			 struct sim_end end, struct link *link, struct nvl_peer *peer)
{
	struct sim_end far;

	if (sim_far_gpu(sim, end, &far)) {
		peer->type = NVL_DEVICE_TYPE_GPU;
		nvl_text_set(peer->name, sim_gpu_name(sim, far.gpu).text);
		peer->port = far.link;
		link->rx = (struct flow){ sim_work_done(sim, clock, far.gpu),
					  sim_end_key(sim, SIM_DRAW_LINK, far) };
		/* The slower end sets the pace of both. */
		link->tx.work.pace = fmin(link->tx.work.pace, link->rx.work.pace);
		link->rx.work.pace = link->tx.work.pace;
		if (link->rx.work.team != link->tx.work.team) {
			link->rx.work.process = NULL;
			link->tx.work.process = NULL;
		}
		return;
	}
	link->rx = (struct flow){ link->tx.work, ~link->tx.key };
	peer->type = NVL_DEVICE_TYPE_SWITCH;
	peer->inferred = !sim->system->switches_on_pci;
	if (sim->system->switches_on_pci)
		nvl_text_set(peer->name,
			     sim_switch_name(sim_far_switch(sim, end, &peer->port)).text);
}

void sim_add_links(const struct nvl_sim *sim, const struct sim_clock *clock, unsigned int gpu,
		   struct nvl_device *dev)
{
	const struct nvl_system *system = sim->system;
	const struct sim_work work = sim_work_done(sim, clock, gpu);
	struct sim_end end = { gpu };

	for (; end.link < system->links_per_gpu; end.link++) {
		struct nvl_port *port = nvl_port_add(dev, NVL_PORT_KIND_NVLINK, end.link);
		struct link link = {
			.system = system,
			.fault = sim_link_fault(sim, clock, end),
			.onset = clock->onset,
			.tx = { work, sim_end_key(sim, SIM_DRAW_LINK, end) },
			.signal = sim_end_key(sim, SIM_DRAW_SIGNAL, end),
		};
		double speed = link.fault == NVL_SIM_LINK_SLOW ? SLOW_SPEED : 1;

		connect_link(sim, clock, end, &link, &port->peer);
		port->state = read_state(&link, clock->now);
		port->generation = system->generation;
		port->capacity_bytes_per_sec = speed * system->link_bytes_per_sec;
		port->line_rate_bytes_per_sec = speed * system->line_bytes_per_sec;
		port->traffic_basis = NVL_TRAFFIC_BASIS_PAYLOAD;
		read_counters(&link, clock->now, nvl_counters_edit(&port->counters));
		if (sim_struck(sim, clock, NVL_SIM_COUNTER_RESET, gpu))
			clear_counters(&link,
				       clock->now - fmod(clock->now - clock->onset, RESET_EVERY),
				       nvl_counters_edit(&port->counters));
		if (system->generation >= 5 && nvl_port_working(port))
			read_ber(&link, clock->now, port);
	}
	for (; end.link < system->links_per_gpu + system->unused_links_per_gpu; end.link++)
		nvl_port_add(dev, NVL_PORT_KIND_NVLINK, end.link)->state = NVL_PORT_STATE_UNUSED;
}
