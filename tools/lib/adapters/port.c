// SPDX-License-Identifier: GPL-2.0
#include "adapters/port.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "adapters/sysfs.h"
#include "base/clock.h"
#include "model/rates.h"

#define BYTES_PER_WORD 4
#define BYTES_PER_GIGABIT 125e6
/* The counters had their values at some moment of the read, so a slower one gives no rate. */
#define SLOW_READ_NS (250 * NSEC_PER_MSEC)

/* The numbers that begin "state" and "phys_state". */
enum {
	STATE_DOWN = 1,
	STATE_INIT,
	STATE_ARMED,
	STATE_ACTIVE,
	STATE_ACTIVE_DEFER
};
enum {
	PHYS_DISABLED = 3,
	PHYS_TRAINING
};

/**
 * struct counter - where one of an adapter's counts comes from
 * @id: in the adapter's counters; or 0, and then
 * @member: its offset in struct nvl_adapter
 * @standard: in counters/, which the InfiniBand specification defines
 * @bits: the width of that one, if it is narrow: it then stops at its maximum
 * @driver: in hw_counters/, by the names that drivers give it
 *
 * The narrow counters belong to the InfiniBand link. Every function shows the same ones, and an
 * Ethernet port has the files but counts its link's errors elsewhere.
 */
struct counter {
	unsigned int id;
	size_t member;
	const char *standard;
	unsigned int bits;
	const char *driver[2];
};

#define COUNTER(name) .id = NVLFABRIC_A_COUNTER_##name
#define MEMBER(name) .member = offsetof(struct nvl_adapter, name)

static const struct counter counters[] = {
	{ COUNTER(TX_BYTES), .standard = "port_xmit_data", .driver = { "tx_bytes" } },
	{ COUNTER(RX_BYTES), .standard = "port_rcv_data", .driver = { "rx_bytes" } },
	{ COUNTER(TX_PACKETS), .standard = "port_xmit_packets",
	  .driver = { "tx_pkts", "sent_pkts" } },
	{ COUNTER(RX_PACKETS), .standard = "port_rcv_packets",
	  .driver = { "rx_pkts", "rcvd_pkts" } },
	{ COUNTER(LINK_DOWNS), .standard = "link_downed", 8 },
	{ COUNTER(LINK_RECOVERIES), .standard = "link_error_recovery", 8 },
	{ COUNTER(SYMBOL_ERRORS), .standard = "symbol_error", 16 },
	{ COUNTER(RX_ERRORS), .standard = "port_rcv_errors", 16, { "rx_drops" } },
	{ COUNTER(RX_REMOTE_ERRORS), .standard = "port_rcv_remote_physical_errors", 16 },
	{ COUNTER(TX_DISCARDS), .standard = "port_xmit_discards", 16 },
	{ COUNTER(LINK_INTEGRITY_ERRORS), .standard = "local_link_integrity_errors", 4 },
	{ COUNTER(BUFFER_OVERRUNS), .standard = "excessive_buffer_overrun_errors", 4 },
	{ MEMBER(retransmits), .driver = { "roce_adp_retrans", "retrans_pkts" } },
	{ MEMBER(sequence_errors), .driver = { "packet_seq_err", "rcvd_seq_err" } },
	{ MEMBER(ack_timeouts), .driver = { "local_ack_timeout_err", "retrans_timeout_events" } },
	{ MEMBER(congestion_notifications), .driver = { "rp_cnp_handled" } },
};

_Static_assert(ARRAY_SIZE(counters) <= NVL_RDMA_MAX_COUNTERS, "struct nvl_rdma_view is too small");

static enum nvl_rdma_group group_of(const struct counter *counter)
{
	return NVL_BYTE_COUNTERS >> counter->id & 1 ? NVL_RDMA_BYTES : NVL_RDMA_ERRORS;
}

static void note_problem(struct nvl_rdma_port *port, enum nvl_rdma_group group, const char *what,
			 const char *why)
{
	if (!port->problems[group])
		port->problems[group] = xasprintf("%s: %s: %s", port->adapter.name, what, why);
}

/* -ENOENT if the device has no such counter. @max is the value at which it stops. */
static int read_count(const char *folder, const char *file, u64 max, u64 *value)
{
	struct nvl_short_text text;
	int ret = nvl_sysfs_read(folder, file, &text);

	if (ret)
		return ret;
	/* The kernel's "N/A (no PMA)" */
	if (!strncmp(text.text, "N/A", 3))
		return -ENOENT;
	if (!text.text[0] || text.text[strspn(text.text, "0123456789")])
		return -EBADMSG;
	*value = strtoull(text.text, NULL, 10);
	/* An adapter that lacks the 64-bit counters gives 32-bit ones under the same names. */
	return *value >= max || *value == UINT32_MAX ? -ERANGE : 0;
}

static int read_view(const struct nvl_rdma_port *port, const struct nvl_rdma_view *view,
		     const struct counter *counter, struct nvl_long_text *file, u64 *value)
{
	bool sees_link = view == port->views &&
			 port->adapter.link_layer == NVL_LINK_LAYER_INFINIBAND;
	u64 unit = group_of(counter) == NVL_RDMA_BYTES ? BYTES_PER_WORD : 1;
	int ret = -ENOENT;

	if (counter->standard && (!counter->bits || sees_link)) {
		*file = nvl_textf("counters/%s", counter->standard);
		ret = read_count(view->folder, file->text,
				 counter->bits ? (1ULL << counter->bits) - 1 : LLONG_MAX / unit,
				 value);
		*value *= unit;
	}
	array_for_each(name, counter->driver, ARRAY_SIZE(counter->driver)) {
		if (ret != -ENOENT || !*name)
			break;
		*file = nvl_textf("hw_counters/%s", *name);
		ret = read_count(view->folder, file->text, LLONG_MAX, value);
	}
	return ret;
}

static const char *explain(int error)
{
	if (error == -ERANGE)
		return "stuck at its maximum";
	return error == -EBADMSG ? "not a number" : strerror(-error);
}

/* The sum over the port's functions. A counter that falls, or is lost and back, has restarted. */
static s64 read_sum(struct nvl_rdma_port *port, const struct counter *counter)
{
	size_t index = counter - counters;
	bool any = false, complete = true;
	u32 bit = 1U << index;
	s64 sum = 0;

	array_for_each(view, port->views, port->nr_views) {
		struct nvl_long_text file;
		u64 value = 0;
		int ret = read_view(port, view, counter, &file, &value);

		if (ret == -ENOENT && !(view->seen & bit))
			continue;
		if (ret) {
			note_problem(port, group_of(counter),
				     ret == -ENOENT ? "a counter" : file.text,
				     ret == -ENOENT ? "no longer there" : explain(ret));
			view->known &= ~bit;
			complete = false;
			continue;
		}
		if (view->seen & bit && (!(view->known & bit) || value < view->values[index]))
			port->restarted = true;
		view->values[index] = value;
		view->seen |= bit;
		view->known |= bit;
		any = true;
		complete &= !__builtin_add_overflow(sum, value, &sum);
	}
	return any && complete ? sum : NVL_UNKNOWN;
}

static void read_counters(struct nvl_rdma_port *port, enum nvl_rdma_group group)
{
	struct nvl_adapter *adapter = &port->adapter;

	array_for_each(counter, counters, ARRAY_SIZE(counters)) {
		s64 sum = NVL_UNKNOWN;

		if (group_of(counter) != group)
			continue;
		/* A sum that lacks one function would be too low. */
		if (!port->hidden[0] || counter->bits)
			sum = read_sum(port, counter);
		if (!counter->id)
			*(s64 *)((char *)adapter + counter->member) = sum;
		else if (sum == NVL_UNKNOWN)
			nvl_counters_drop(&adapter->counters, 1ULL << counter->id);
		else
			nvl_counter_set(nvl_counters_edit(&adapter->counters), counter->id, sum);
	}
}

static void forget_rates(struct nvl_rdma_port *port)
{
	port->adapter.tx_bytes_per_sec = NAN;
	port->adapter.rx_bytes_per_sec = NAN;
	port->base_ns = 0;
}

static void update_rates(struct nvl_rdma_port *port)
{
	struct nvl_adapter *adapter = &port->adapter;
	u64 tx_bytes = adapter->counters->values[NVLFABRIC_A_COUNTER_TX_BYTES];
	u64 rx_bytes = adapter->counters->values[NVLFABRIC_A_COUNTER_RX_BYTES];
	s64 span_ns = adapter->sample_ns - port->base_ns;

	if ((adapter->counters->present & NVL_BYTE_COUNTERS) != NVL_BYTE_COUNTERS) {
		forget_rates(port);
		return;
	}
	if (port->base_ns && span_ns < NVL_SHORTEST_SPAN_NS)
		return;
	if (port->base_ns) {
		double per_sec = (double)NSEC_PER_SEC / span_ns;

		adapter->tx_bytes_per_sec = per_sec * (tx_bytes - port->base_tx_bytes);
		adapter->rx_bytes_per_sec = per_sec * (rx_bytes - port->base_rx_bytes);
	}
	port->base_ns = adapter->sample_ns;
	port->base_tx_bytes = tx_bytes;
	port->base_rx_bytes = rx_bytes;
}

static enum nvl_port_state read_view_state(const struct nvl_rdma_port *port, const char *folder)
{
	switch (nvl_sysfs_number(folder, "state")) {
	case STATE_ACTIVE:
	case STATE_ACTIVE_DEFER:
		return NVL_PORT_STATE_UP;
	case STATE_INIT:
	case STATE_ARMED:
		return NVL_PORT_STATE_TRAINING;
	case STATE_DOWN:
		break;
	default:
		return NVL_PORT_STATE_UNKNOWN;
	}

	/* An Ethernet port says "Disabled" whenever it is down. */
	if (port->adapter.link_layer != NVL_LINK_LAYER_INFINIBAND)
		return NVL_PORT_STATE_DOWN;
	switch (nvl_sysfs_number(folder, "phys_state")) {
	case PHYS_DISABLED:
		return NVL_PORT_STATE_DISABLED;
	case PHYS_TRAINING:
		return NVL_PORT_STATE_TRAINING;
	default:
		return NVL_PORT_STATE_DOWN;
	}
}

/* "400 Gb/sec (4X NDR)" */
static double read_capacity(const char *folder)
{
	struct nvl_short_text rate;
	double gigabits;
	char *unit;

	nvl_sysfs_read(folder, "rate", &rate);
	unit = strstr(rate.text, " Gb/sec");
	if (!unit)
		return NAN;
	*unit = '\0';
	if (!nvl_parse_double(rate.text, &gigabits) || gigabits <= 0)
		return NAN;
	return gigabits * BYTES_PER_GIGABIT;
}

/* The port is up if any function can use it. */
static void read_state(struct nvl_rdma_port *port)
{
	struct nvl_adapter *adapter = &port->adapter;

	adapter->capacity_bytes_per_sec = NAN;
	array_for_each(view, port->views, port->nr_views) {
		enum nvl_port_state state = read_view_state(port, view->folder);

		if (view == port->views || state == NVL_PORT_STATE_UP)
			adapter->state = state;
		if (state != NVL_PORT_STATE_UP)
			continue;
		if (!port->aggregated)
			adapter->capacity_bytes_per_sec = read_capacity(view->folder);
		return;
	}
	if (port->hidden[0])
		adapter->state = NVL_PORT_STATE_UNKNOWN;
	else if (adapter->state == NVL_PORT_STATE_UNKNOWN)
		note_problem(port, NVL_RDMA_STATE, "state", "no known value");
}

void nvl_rdma_port_read(struct nvl_rdma_port *port, enum nvl_rdma_group group)
{
	s64 start_ns = nvl_monotonic_ns();

	free(port->problems[group]);
	port->problems[group] = NULL;
	port->read_ms[group] = start_ns / NSEC_PER_MSEC;
	if (group == NVL_RDMA_STATE) {
		read_state(port);
		return;
	}

	read_counters(port, group);
	if (port->restarted)
		forget_rates(port);
	if (group != NVL_RDMA_BYTES)
		return;
	port->adapter.sample_ns = start_ns;
	if (nvl_monotonic_ns() - start_ns > SLOW_READ_NS)
		forget_rates(port);
	else
		update_rates(port);
	if (port->hidden[0])
		note_problem(port, group, port->hidden,
			     "its RDMA device is missing, or belongs to a container or a guest");
}

void nvl_rdma_port_free(struct nvl_rdma_port *port)
{
	array_for_each(view, port->views, port->nr_views)
		free(view->folder);
	free(port->views);
	array_for_each(problem, port->problems, NVL_NR_RDMA_GROUPS)
		free(*problem);
	nvl_counters_clear(&port->adapter.counters);
}
