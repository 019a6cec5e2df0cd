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

	if (!log->latest.sample)
		log->growth = NAN;
	if (link.port && nvl_device_reporting(link.dev)) {
		const struct nvl_port *port = link.port;

		point.errors = (float)new_errors(log, link, elapsed_ms);
		point.ber = (float)fmax(port->effective_ber, port->symbol_ber);
	}
	if (!log->errors_from && isnan(point.errors))
		point.errors = 0;
	else if (!log->errors_from)
		log->errors_from = sample;

	if (log->latest.sample) {
		if (same(point.errors, log->latest.errors) && same(point.ber, log->latest.ber))
			return;
		*array_add(log->earlier, log->nr_earlier) = log->latest;
	}
	log->latest = point;
}

void error_log_trim(struct error_log *log, u32 sample)
{
	if (log->nr_earlier > 1 && log->earlier[1].sample <= sample)
		memmove(log->earlier, log->earlier + 1, --log->nr_earlier * sizeof(*log->earlier));
}

struct error_point error_log_at(const struct error_log *log, u32 sample)
{
	struct error_point point = log->latest;

	for (u32 count = log->nr_earlier; count && point.sample > sample; count--)
		point = log->earlier[count - 1];
	if (!point.sample || point.sample > sample)
		return (struct error_point){ sample, NAN, NAN };
	if (!log->errors_from || sample < log->errors_from)
		point.errors = NAN;
	return point;
}

void error_log_clear(struct error_log *log)
{
	free(log->earlier);
	*log = (struct error_log){};
}
