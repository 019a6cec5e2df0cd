// SPDX-License-Identifier: GPL-2.0
#include "trend.h"

#include <stdlib.h>
#include <string.h>

/* A rate is kept as its logarithm in 16 bits: within 0.03% up to 1 PB/s. 0 stands for no rate. */
#define STEPS_PER_DOUBLING 1300

typedef u16 ring_t[TREND_SAMPLES][NR_DIRECTIONS];

/* Owners of a track other than devices. No device's name has a control character. */
#define WHOLE_NODE "\n"
#define WHOLE_DOMAIN "\t"

struct track {
	char *owner; /* a node's name or a domain's id */
	char *device;
	u64 seen; /* the last sample that had it */
	size_t nr_rings; /* the sum, then each port */
	ring_t *rings;
};

static u16 encode(double rate)
{
	return rate >= 0 ? (u16)fmin(1 + round(log2(1 + rate) * STEPS_PER_DOUBLING), UINT16_MAX) :
			   0;
}

static double decode(u16 code)
{
	return code ? exp2((code - 1.0) / STEPS_PER_DOUBLING) - 1 : NAN;
}

static struct track *find_track(const struct trend *trend, const char *owner, const char *device)
{
	for (size_t i = 0; i < trend->nr_tracks; i++) {
		struct track *track = &trend->tracks[(trend->expected + i) % trend->nr_tracks];

		if (!strcmp(track->owner, owner) && !strcmp(track->device, device))
			return track;
	}
	return NULL;
}

static ring_t *claim_rings(struct trend *trend, const char *owner, const char *device, size_t count)
{
	struct track *track = find_track(trend, owner, device);

	if (!track) {
		track = array_add(trend->tracks, trend->nr_tracks);
		track->owner = xstrdup(owner);
		track->device = xstrdup(device);
	}
	if (track->nr_rings != count) {
		free(track->rings);
		track->rings = xzalloc(count * sizeof(ring_t));
		track->nr_rings = count;
	}
	track->seen = trend->taken;
	trend->expected = track - trend->tracks + 1;
	return track->rings;
}

static void put(const struct trend *trend, ring_t ring, double tx, double rx)
{
	ring[trend->taken % TREND_SAMPLES][TX] = encode(tx);
	ring[trend->taken % TREND_SAMPLES][RX] = encode(rx);
}

static void put_totals(struct trend *trend, const char *owner, const char *device,
		       const struct nvl_totals *totals)
{
	ring_t *rings = claim_rings(trend, owner, device, 1);

	put(trend, rings[0], totals->tx_bytes_per_sec, totals->rx_bytes_per_sec);
}

static void record_node(struct trend *trend, const struct nvl_node *node)
{
	struct nvl_totals totals;

	nvl_totals_init(&totals);
	nvl_totals_add_node(&totals, node);
	put_totals(trend, node->name, WHOLE_NODE, &totals);

	nvl_for_each_device(dev, node) {
		ring_t *ring = claim_rings(trend, node->name, dev->name, 1 + dev->nr_ports);
		double tx, rx;

		nvl_device_rates(dev, NVLFABRIC_PORT_KIND_NVLINK, &tx, &rx);
		put(trend, *ring, tx, rx);
		nvl_for_each_port(port, dev)
			put(trend, *++ring, port->tx_bytes_per_sec, port->rx_bytes_per_sec);
	}
}

static void free_track(struct track *track)
{
	free(track->owner);
	free(track->device);
	free(track->rings);
}

/* What this sample lacked gets a gap, and is forgotten once its ring is all gap. */
static void age_tracks(struct trend *trend)
{
	size_t kept = 0;

	array_for_each(track, trend->tracks, trend->nr_tracks) {
		if (trend->taken - track->seen >= TREND_SAMPLES) {
			free_track(track);
			continue;
		}
		for (size_t i = 0; track->seen != trend->taken && i < track->nr_rings; i++)
			put(trend, track->rings[i], NAN, NAN);
		trend->tracks[kept++] = *track;
	}
	trend->nr_tracks = kept;
}

void trend_record(struct trend *trend, const struct scene *scene, s64 spacing_ms)
{
	s64 elapsed_ms = scene->snap->clock_ms - trend->clock_ms[trend->taken % TREND_SAMPLES];

	if (trend->taken && elapsed_ms < 0)
		trend_clear(trend);
	if (trend->taken && elapsed_ms < spacing_ms)
		return;

	trend->clock_ms[++trend->taken % TREND_SAMPLES] = scene->snap->clock_ms;
	nvl_for_each_domain(domain, &scene->domains)
		put_totals(trend, domain->id, WHOLE_DOMAIN, &domain->totals);
	nvl_for_each_node(node, scene->snap)
		record_node(trend, node);
	age_tracks(trend);
}

void trend_clear(struct trend *trend)
{
	array_for_each(track, trend->tracks, trend->nr_tracks)
		free_track(track);
	free(trend->tracks);
	*trend = (struct trend){};
}

static void unroll(const struct trend *trend, const struct track *track, size_t ring,
		   struct series *series)
{
	series->count =
		track && ring < track->nr_rings ? (int)min(trend->taken, (u64)TREND_SAMPLES) : 0;
	for (int i = 0; i < series->count; i++) {
		size_t slot = (trend->taken - i) % TREND_SAMPLES;

		series->rates[TX][i] = decode(track->rings[ring][slot][TX]);
		series->rates[RX][i] = decode(track->rings[ring][slot][RX]);
		series->age_ms[i] =
			trend->clock_ms[trend->taken % TREND_SAMPLES] - trend->clock_ms[slot];
	}
}

void trend_of_part(const struct trend *trend, struct part part, struct series *series)
{
	const char *device = part.dev ? part.dev->name : WHOLE_NODE;
	size_t ring = part.dev && part.port ? 1 + (part.port - part.dev->ports) : 0;

	unroll(trend, find_track(trend, part.node->name, device), ring, series);
}

void trend_of_domain(const struct trend *trend, const struct nvl_domain *domain,
		     struct series *series)
{
	unroll(trend, find_track(trend, domain->id, WHOLE_DOMAIN), 0, series);
}
