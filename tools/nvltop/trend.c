// SPDX-License-Identifier: GPL-2.0
#include "trend.h"

#include <stdlib.h>
#include <string.h>

#include "error_log.h"

/* A rate is kept as its logarithm in 16 bits: within 0.03% up to 1 PB/s. 0 stands for no rate. */
#define STEPS_PER_DOUBLING 1300

struct point {
	u16 rates[NR_DIRECTIONS];
};

/* Owners of a track other than devices. No device's name has a control character. */
#define NODE_TOTAL "\n"
#define DOMAIN_TOTAL "\t"

struct track {
	char *owner; /* a node's name or a domain's id */
	char *device;
	u64 seen; /* the last sample that had it */
	size_t width; /* points in a sample: the sum, then each port */
	s64 first_port; /* narrowing may leave a CPU one port, and later the other */
	struct point *ring; /* sample by sample, so that taking one writes to one place */
	struct error_log *errors; /* one for each port */
};

static u16 encode(double rate)
{
	return rate >= 0 ? (u16)min(1.5 + log2(1 + rate) * STEPS_PER_DOUBLING, (double)UINT16_MAX) :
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

static struct point *points_of(const struct track *track, u64 sample)
{
	return &track->ring[sample % TREND_SAMPLES * track->width];
}

static void free_samples(struct track *track)
{
	array_for_each(log, track->errors, track->width - 1)
		error_log_clear(log);
	free(track->errors);
	free(track->ring);
}

static struct track *claim_track(struct trend *trend, const char *owner, const char *device,
				 const struct nvl_port *ports, size_t nr_ports)
{
	s64 first_port = nr_ports ? ports->index : 0;
	struct track *track = find_track(trend, owner, device);

	if (!track) {
		track = array_add(trend->tracks, trend->nr_tracks);
		track->owner = xstrdup(owner);
		track->device = xstrdup(device);
	}
	if (track->width != 1 + nr_ports || track->first_port != first_port) {
		free_samples(track);
		track->first_port = first_port;
		track->width = 1 + nr_ports;
		track->ring = xzalloc(TREND_SAMPLES * track->width * sizeof(*track->ring));
		track->errors = nr_ports ? xzalloc(nr_ports * sizeof(*track->errors)) : NULL;
	}
	track->seen = trend->taken;
	trend->expected = track - trend->tracks + 1;
	return track;
}

static void put_errors(const struct trend *trend, struct error_log *log, struct part link)
{
	const s64 *clock_ms = trend->clock_ms;

	error_log_add(log, (u32)trend->taken, link,
		      clock_ms[trend->taken % TREND_SAMPLES] -
			      clock_ms[(trend->taken - 1) % TREND_SAMPLES]);
	if (trend->taken > TREND_SAMPLES)
		error_log_trim(log, (u32)trend->taken - TREND_SAMPLES);
}

static void put(struct point *point, double tx, double rx)
{
	point->rates[TX] = encode(tx);
	point->rates[RX] = encode(rx);
}

static void put_totals(struct trend *trend, const char *owner, const char *device,
		       const struct nvl_totals *totals)
{
	put(points_of(claim_track(trend, owner, device, NULL, 0), trend->taken),
	    totals->tx_bytes_per_sec, totals->rx_bytes_per_sec);
}

static double add_known(double sum, double rate)
{
	return isnan(sum) ? rate : sum + fmax(rate, 0);
}

static void record_node(struct trend *trend, const struct nvl_node *node)
{
	struct nvl_totals totals;

	nvl_totals_init(&totals);
	nvl_totals_add_node(&totals, node);
	put_totals(trend, node->name, NODE_TOTAL, &totals);

	nvl_for_each_device(dev, node) {
		struct track *track =
			claim_track(trend, node->name, dev->name, dev->ports, dev->nr_ports);
		struct point *sum = points_of(track, trend->taken), *point = sum;
		double tx = NAN, rx = NAN;

		nvl_for_each_port(port, dev) {
			put(++point, port->tx_bytes_per_sec, port->rx_bytes_per_sec);
			put_errors(trend, &track->errors[port - dev->ports],
				   (struct part){ node, dev, port });
			if (nvl_port_info(port)->fabric) {
				tx = add_known(tx, port->tx_bytes_per_sec);
				rx = add_known(rx, port->rx_bytes_per_sec);
			}
		}
		put(sum, tx, rx);
	}
}

static void free_track(struct track *track)
{
	free(track->owner);
	free(track->device);
	free_samples(track);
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
		for (size_t i = 0; track->seen != trend->taken && i < track->width; i++) {
			put(points_of(track, trend->taken) + i, NAN, NAN);
			if (i)
				put_errors(trend, &track->errors[i - 1], (struct part){});
		}
		trend->tracks[kept++] = *track;
	}
	trend->nr_tracks = kept;
}

static s64 oldest_ms(const struct trend *trend)
{
	return trend
		->clock_ms[trend->taken < TREND_SAMPLES ? 1 : (trend->taken + 1) % TREND_SAMPLES];
}

void trend_record(struct trend *trend, const struct nvl_snapshot *snap,
		  const struct nvl_domains *domains, s64 spacing_ms)
{
	s64 elapsed_ms = snap->clock_ms - trend->clock_ms[trend->taken % TREND_SAMPLES];

	if (trend->taken && snap->clock_ms < oldest_ms(trend))
		trend_clear(trend);
	trend->now_ms = snap->clock_ms;
	if (trend->taken && elapsed_ms < max(spacing_ms, trend->recorded_ms * 3 / 4))
		return;

	trend->clock_ms[++trend->taken % TREND_SAMPLES] = snap->clock_ms;
	nvl_for_each_domain(domain, domains)
		put_totals(trend, domain->id, DOMAIN_TOTAL, &domain->totals);
	nvl_for_each_node(node, snap)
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

static void unroll(const struct trend *trend, const struct track *track, size_t place,
		   struct series *series)
{
	series->count = track && place < track->width ? (int)min(trend->taken, (u64)TREND_SAMPLES) :
							0;
	for (int i = 0; i < series->count; i++) {
		size_t slot = (trend->taken - i) % TREND_SAMPLES;
		const struct point *point = points_of(track, slot) + place;
		struct error_point errors = { .errors = NAN, .ber = NAN };

		if (place)
			errors = error_log_at(&track->errors[place - 1], (u32)trend->taken - i);
		series->errors[i] = errors.errors;
		series->ber[i] = errors.ber;
		series->rates[TX][i] = decode(point->rates[TX]);
		series->rates[RX][i] = decode(point->rates[RX]);
		series->age_ms[i] = trend->now_ms - trend->clock_ms[slot];
	}
}

void trend_of_part(const struct trend *trend, struct part part, struct series *series)
{
	const char *device = part.dev ? part.dev->name : NODE_TOTAL;
	size_t place = part.dev && part.port ? 1 + (part.port - part.dev->ports) : 0;

	unroll(trend, find_track(trend, part.node->name, device), place, series);
}

void trend_of_gpus(const struct trend *trend, const struct nvl_job_gpu *gpus, size_t count,
		   struct series *series)
{
	struct series next;

	series->count = 0;
	array_for_each(gpu, gpus, count) {
		next.count = 0;
		trend_of_part(trend, (struct part){ gpu->node, gpu->dev },
			      series->count ? &next : series);
		for (int way = 0; way < NR_DIRECTIONS; way++)
			for (int i = 0; i < next.count; i++)
				series->rates[way][i] =
					add_known(series->rates[way][i], next.rates[way][i]);
	}
}

void trend_of_domain(const struct trend *trend, const struct nvl_domain *domain,
		     struct series *series)
{
	unroll(trend, find_track(trend, domain->id, DOMAIN_TOTAL), 0, series);
}

void series_add(struct series *sum, const struct series *other)
{
	for (int i = 0; i < min(sum->count, other->count); i++) {
		sum->rates[TX][i] = add_known(sum->rates[TX][i], other->rates[TX][i]);
		sum->rates[RX][i] = add_known(sum->rates[RX][i], other->rates[RX][i]);
	}
}
