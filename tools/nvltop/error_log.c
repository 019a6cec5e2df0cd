// SPDX-License-Identifier: GPL-2.0
#include "error_log.h"

#include <string.h>

/* A daemon reads error counters less often than traffic, and its reply takes time to arrive. */
#define LATE_MS 10000

static u64 error_counters(void)
{
	static _Atomic u64 known;
	u64 mask = known;

	if (mask)
		return mask;
	nvl_for_each_counter(info)
		mask |= (u64)(info->class == NVL_COUNTER_ERROR) << info->id;
	known = mask;
	return mask;
}

static double sum(const struct nvl_counters *set, u64 mask)
{
	double total = 0;

	for (mask &= set->present; mask; mask &= mask - 1)
		total += (double)set->values[__builtin_ctzll(mask)];
	return total;
}

/* The growth within the window also falls, as old errors leave it. That can hide new ones. */
static double errors_by_growth(struct part link, double change, s64 elapsed_ms)
{
	s64 age_ms = nvl_age_ms(link.node, link.port->recent.error_age_ms);

	if (isnan(change))
		return NAN;
	if (age_ms > elapsed_ms + LATE_MS || (change < 0 && age_ms < 0))
		return 0;
	return change >= 0 ? change : NAN;
}

/* Counters are exact, but a daemon sends them only for the host that the screen shows. */
static double new_errors(struct error_log *log, struct part link, s64 elapsed_ms)
{
	const struct nvl_port *port = link.port;
	u64 mask = error_counters(), counted = port->counters->present & mask;
	double total = sum(port->counters, mask), growth = sum(port->recent.growth, mask), errors;

	if (link.dev->window_ms < 0 || !(growth || counted || port->recent.errors_counted))
		growth = NAN;
	if (counted && counted == log->counted && (u32)link.dev->epoch == log->epoch &&
	    total >= log->total)
		errors = total - log->total;
	else
		errors = errors_by_growth(link, growth - log->growth, elapsed_ms);
	log->epoch = (u32)link.dev->epoch;
	log->counted = counted;
	log->total = total;
	log->growth = growth;
	return errors;
}

static bool same(float a, float b)
{
	return a == b || (isnan(a) && isnan(b));
}

void error_log_add(struct error_log *log, u32 sample, struct part link, s64 elapsed_ms)
{
	struct error_point point = { sample, NAN, NAN };
	struct error_point last = error_log_at(log, sample);

	if (!log->points)
		log->growth = NAN;
	if (link.port && nvl_device_reporting(link.dev)) {
		point.errors = (float)new_errors(log, link, elapsed_ms);
		point.ber = (float)fmax(link.port->effective_ber, link.port->symbol_ber);
	}
	if (!log->points || !same(point.errors, last.errors) || !same(point.ber, last.ber))
		*array_add(log->points, log->nr_points) = point;
}

void error_log_trim(struct error_log *log, u32 sample)
{
	if (log->nr_points > 1 && log->points[1].sample <= sample)
		memmove(log->points, log->points + 1, --log->nr_points * sizeof(*log->points));
}

struct error_point error_log_at(const struct error_log *log, u32 sample)
{
	for (u32 count = log->nr_points; count; count--)
		if (log->points[count - 1].sample <= sample)
			return log->points[count - 1];
	return (struct error_point){ sample, NAN, NAN };
}

void error_log_clear(struct error_log *log)
{
	free(log->points);
	*log = (struct error_log){};
}
