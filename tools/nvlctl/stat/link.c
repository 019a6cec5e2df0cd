// SPDX-License-Identifier: GPL-2.0
#include "link.h"

#include "base/clock.h"
#include "model/cache.h"

/* No link carries this much more than its capacity, so its counter stuck and has caught up. */
#define IMPOSSIBLE_LOAD 1.5
/* A counter that gains more than the link can carry in this long holds something else. */
#define IMPOSSIBLE_SECONDS 3600
#define HIGHEST_CAPACITY 1e12 /* where a link's own is unknown */

static const unsigned int byte_counters[] = {
	[TX] = NVLFABRIC_A_COUNTER_TX_BYTES,
	[RX] = NVLFABRIC_A_COUNTER_RX_BYTES,
};

static bool has_counters(const struct link_sample *sample)
{
	return sample->counts_bytes && nvl_counter_known(sample->counters, byte_counters[TX]) &&
	       nvl_counter_known(sample->counters, byte_counters[RX]);
}

static void forget_rate(struct link *link)
{
	link->rate[TX] = link->rate[RX] = NAN;
}

static bool is_long(const struct link_sample *sample, double span_ns)
{
	return nvl_overdue(span_ns / NSEC_PER_MSEC - MSEC_PER_SEC, sample->interval_ms);
}

static void add_growth(struct link *link, const struct link_sample *sample, double span_ns)
{
	double seconds = span_ns / NSEC_PER_SEC, growth[NR_DIRECTIONS];
	double capacity = link->capacity > 0 ? link->capacity : HIGHEST_CAPACITY;

	for_each_direction(dir)
		growth[dir] = sample->counters->values[byte_counters[dir]] - link->base[dir];
	if (sample->origin != link->origin || span_ns < 0 ||
	    sample->counters->values[byte_counters[TX]] < link->base[TX] ||
	    sample->counters->values[byte_counters[RX]] < link->base[RX] ||
	    busier(growth) > capacity * (seconds + IMPOSSIBLE_SECONDS)) {
		link->restarted = true;
		forget_rate(link);
		return;
	}
	for_each_direction(dir)
		link->bytes[dir] += growth[dir];
	link->measured_ns += span_ns;

	if (span_ns < SHORTEST_RATE_MS * NSEC_PER_MSEC)
		return;
	if (is_long(sample, span_ns) || busier(growth) > IMPOSSIBLE_LOAD * capacity * seconds) {
		link->uneven = true;
		forget_rate(link);
		return;
	}
	for_each_direction(dir)
		link->rate[dir] = growth[dir] / seconds;
}

static void add_rate(struct link *link, const struct link_sample *sample, double span_ns)
{
	if (span_ns < 0 || is_long(sample, span_ns)) {
		link->gapped = true;
		forget_rate(link);
		return;
	}
	for_each_direction(dir) {
		link->rate[dir] = sample->rate[dir];
		link->bytes[dir] += sample->rate[dir] * span_ns / NSEC_PER_SEC;
	}
	link->measured_ns += span_ns;
	link->estimated = true;
}

static void add_traffic(struct link *link, const struct link_sample *sample)
{
	bool counted = has_counters(sample);
	bool rated = !isnan(sample->rate[TX]) && !isnan(sample->rate[RX]);
	double span_ns = (double)sample->clock_ns - (double)link->clock_ns;

	link->expected |= sample->working;
	link->capacity = fmax(link->capacity, sample->capacity);
	/* If the counters come back, they also cover this time. */
	if (link->has_base && !counted) {
		forget_rate(link);
		return;
	}
	/* A source needs more time than this for its first rate. */
	if (link->started && !counted && !rated && span_ns >= 0 &&
	    span_ns < SHORTEST_RATE_MS * NSEC_PER_MSEC)
		return;

	if (!link->started) {
		link->started = true;
		link->first_ms = sample->time_ms;
		forget_rate(link);
	} else if (link->has_base) {
		add_growth(link, sample, span_ns);
	} else if (rated) {
		add_rate(link, sample, span_ns);
	} else {
		link->gapped |= link->expected;
		forget_rate(link);
	}

	link->last_ms = sample->time_ms;
	link->clock_ns = sample->clock_ns;
	link->origin = sample->origin;
	link->has_base = counted;
	for_each_direction(dir)
		link->base[dir] = sample->counters->values[byte_counters[dir]];
}

static u64 error_counters(void)
{
	static u64 mask;

	if (!mask)
		nvl_for_each_counter(info)
			mask |= (u64)(info->class == NVL_COUNTER_ERROR) << info->id;
	return mask;
}

static void add_errors(struct link *link, const struct link_sample *sample)
{
	struct nvl_counters *base = &link->errors_base;
	u64 present = sample->counters->present & error_counters();

	if (link->errors_started) {
		if (sample->owner != link->errors_owner)
			base->present = 0;
		link->errors_gapped |= (present && sample->origin != link->errors_origin) ||
				       present & ~base->present;
	}
	for (u64 left = present; left; left &= left - 1) {
		unsigned int id = __builtin_ctzll(left);
		u64 now = sample->counters->values[id];

		if (nvl_counter_known(base, id) && now != base->values[id]) {
			bool fell = now < base->values[id];

			link->errors_gapped |= fell;
			/* A counter that fell may have been cleared or misread, so it proves nothing. */
			if (!fell)
				nvl_counter_set(&link->errors, id,
						link->errors.values[id] + now - base->values[id]);
		}
		nvl_counter_set(base, id, now);
	}
	if (present || !link->errors_started)
		link->errors_origin = sample->origin;
	link->errors_started = true;
	link->errors_owner = sample->owner;
	link->errors_present = present;
	link->errors_ms = sample->time_ms;
}

static bool is_repeat(const struct link *link, const struct link_sample *sample)
{
	double back_ns = (double)link->clock_ns - (double)sample->clock_ns;

	/* Two recorders that saw one host may give its samples slightly out of order. */
	return link->started && sample->origin == link->origin && back_ns >= 0 &&
	       !is_long(sample, back_ns);
}

bool link_reached_end(const struct link *link, const struct span *span)
{
	return link->started && link->last_ms >= span->end_ms;
}

void link_add(struct link *link, const struct link_sample *sample, const struct span *span)
{
	bool repeat = is_repeat(link, sample);

	if (!repeat || sample->clock_ns == link->clock_ns)
		add_errors(link, sample);
	if (!repeat && !link_reached_end(link, span))
		add_traffic(link, sample);
}

enum accuracy link_accuracy(const struct link *link, const struct span *span)
{
	if (!link->measured_ns)
		return link->expected ? ACCURACY_UNKNOWN : ACCURACY_ABSENT;
	if (link->restarted || link->gapped || link->first_ms - span->slack_ms > span->begin_ms ||
	    link->last_ms + span->slack_ms < span->end_ms)
		return ACCURACY_AT_LEAST;
	return link->estimated ? ACCURACY_ESTIMATED : ACCURACY_EXACT;
}

bool link_errors_complete(const struct link *link, s64 fresh_ms)
{
	return !link->errors_gapped && link->errors_present == link->errors_base.present &&
	       link->errors_ms >= fresh_ms;
}
