// SPDX-License-Identifier: GPL-2.0
#include "model/rates.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "model/fields.h"
#include "model/tracked.h"

#define COUNTER(name) (1ULL << NVLFABRIC_A_COUNTER_##name)

u64 nvl_link_error_counters;

/* Computed once, since walking the table of counters for each link would double a verdict's cost. */
static __attribute__((constructor)) void find_link_errors(void)
{
	/* These have rules of their own, or count the faults of other links. */
	const u64 others = COUNTER(LINK_RECOVERIES) | COUNTER(LINK_RECOVERY_FAILURES) |
			   COUNTER(LINK_DOWNS) | COUNTER(RX_REMOTE_ERRORS) | COUNTER(TX_DISCARDS);

	nvl_for_each_counter(info)
		if (info->class == NVL_COUNTER_ERROR)
			nvl_link_error_counters |= 1ULL << info->id & ~others;
}

struct baseline {
	struct nvl_device sample; /* with its rates, and with the source's own epoch */
	bool valid;
	bool interrupted; /* the GPU may have been reset since */
	s64 restarts; /* the epochs that the source did not announce */
};

struct nvl_rates {
	struct nvl_map baselines;
};

static void baseline_free(void *data)
{
	struct baseline *baseline = data;

	nvl_device_clear(&baseline->sample);
	free(baseline);
}

struct nvl_rates *nvl_rates_new(void)
{
	return xzalloc(sizeof(struct nvl_rates));
}

void nvl_rates_free(struct nvl_rates *rates)
{
	nvl_map_clear(&rates->baselines, baseline_free);
	free(rates);
}

static bool counters_restarted(const struct nvl_device *before, const struct nvl_device *now,
			       u64 watched)
{
	if (now->sample_ns < before->sample_ns)
		return true;
	nvl_for_each_port(port, now) {
		const struct nvl_port *old = nvl_port_find(before, port->kind, port->index);
		u64 both = old ? old->counters->present & port->counters->present & watched : 0;

		for (; both; both &= both - 1) {
			unsigned int id = __builtin_ctzll(both);

			if (port->counters->values[id] < old->counters->values[id])
				return true;
		}
	}
	return false;
}

static double rate_of(const struct nvl_port *old, const struct nvl_port *port, unsigned int id,
		      s64 span_ns)
{
	if (!nvl_counter_known(old->counters, id) || !nvl_counter_known(port->counters, id))
		return NAN;
	return (double)(port->counters->values[id] - old->counters->values[id]) * NSEC_PER_SEC /
	       span_ns;
}

static void fill_rates(const struct nvl_device *before, struct nvl_device *now, bool repeated)
{
	s64 span_ns = now->sample_ns - before->sample_ns;

	nvl_for_each_port(port, now) {
		const struct nvl_port *old = nvl_port_find(before, port->kind, port->index);

		/* Counters of another basis are other counters. */
		if (!old || old->traffic_basis != port->traffic_basis)
			continue;
		if (isnan(port->tx_bytes_per_sec))
			port->tx_bytes_per_sec =
				repeated ?
					old->tx_bytes_per_sec :
					rate_of(old, port, NVLFABRIC_A_COUNTER_TX_BYTES, span_ns);
		if (isnan(port->rx_bytes_per_sec))
			port->rx_bytes_per_sec =
				repeated ?
					old->rx_bytes_per_sec :
					rate_of(old, port, NVLFABRIC_A_COUNTER_RX_BYTES, span_ns);
	}
}

void nvl_rates_between(const struct nvl_device *before, struct nvl_device *now)
{
	if (nvl_device_reporting(before) && nvl_device_reporting(now) &&
	    before->sample_ns != NVL_UNKNOWN && before->epoch == now->epoch &&
	    now->sample_ns - before->sample_ns >= NVL_SHORTEST_SPAN_NS &&
	    !counters_restarted(before, now, NVL_BYTE_COUNTERS))
		fill_rates(before, now, false);
}

static void advance(struct baseline *baseline, struct nvl_device *dev)
{
	struct nvl_device *before = &baseline->sample;

	if (baseline->valid && before->epoch == dev->epoch) {
		if (baseline->interrupted || counters_restarted(before, dev, ~0ULL)) {
			baseline->restarts++;
		} else {
			bool repeated = dev->sample_ns - before->sample_ns < NVL_SHORTEST_SPAN_NS;

			fill_rates(before, dev, repeated);
			if (repeated)
				return;
		}
	}
	nvl_device_clear(before);
	before->sample_ns = dev->sample_ns;
	before->epoch = dev->epoch;
	before->ports = dev->ports;
	before->nr_ports = dev->nr_ports;
	nvl_lists_copy(nvl_device_fields, before);
	baseline->valid = true;
	baseline->interrupted = false;
}

void nvl_rates_apply(struct nvl_rates *rates, struct nvl_snapshot *snap)
{
	struct nvl_map kept = {};

	nvl_for_each_node(node, snap) {
		if (!nvl_node_needs_tracking(node))
			continue;
		nvl_node_edit(node);
		nvl_for_each_device(dev, node) {
			char key[2 * NVL_TEXT_SIZE];
			struct baseline *baseline;

			if (nvl_device_tracked_elsewhere(dev))
				continue;
			/* The model's text holds no newline, so two devices cannot share a key. */
			snprintf(key, sizeof(key), "%s\n%s", node->name, dev->name);
			baseline = nvl_carry_over(&rates->baselines, &kept, key, sizeof(*baseline));
			if (dev->state == NVL_DEVICE_STATE_LOST ||
			    dev->state == NVL_DEVICE_STATE_RELEASED)
				baseline->interrupted = true;
			if (dev->sample_ns == NVL_UNKNOWN)
				continue;
			if (nvl_device_reporting(dev))
				advance(baseline, dev);
			dev->epoch = (u64)max(dev->epoch, 0LL) + baseline->restarts;
		}
	}
	nvl_map_clear(&rates->baselines, baseline_free);
	rates->baselines = kept;
}
