// SPDX-License-Identifier: GPL-2.0
/* What a link's counters add up to, and the order in which links are likely to fail. */
#include "health/risk.h"

#include <string.h>

#include "health/symptom.h"
#include "model/rates.h"

#define MIN_BER 1e-15 /* that adds to a risk */
/* Before correction. Healthy links are below this, and FEC gives out near 2e-4. */
#define MIN_RAW_BER 1e-6
/* How many of the FEC histogram's highest bins add to a risk. */
#define RISKY_FEC_BINS 5

enum {
	SIGN_DOWNS,
	SIGN_RECOVERIES,
	SIGN_ERRORS,
	SIGN_EFFECTIVE_BER,
	SIGN_RAW_BER,
	SIGN_FEC_BIN,
	SIGN_OLD_RECOVERIES,
	SIGN_OLD_ERRORS,
	/* Without a history, nobody knows whether a count still grows. */
	SIGN_UNDATED_RECOVERIES,
	SIGN_UNDATED_ERRORS,
	NR_SIGNS,
};

static const struct {
	const char *name;
	const char *text;
	const char *peak_before; /* the amount */
	const char *peak_after;
} sign_table[NR_SIGNS] = {
	[SIGN_DOWNS] = { "downs", "times down in the window", "up to ", " downs in an hour" },
	[SIGN_RECOVERIES] = { "recoveries", "recoveries in the window", "up to ",
			      " retrains in an hour" },
	[SIGN_ERRORS] = { "errors", "errors in the window", "up to ", " errors in an hour" },
	[SIGN_EFFECTIVE_BER] = { "effective-ber", "effective BER now", "effective BER up to ", "" },
	[SIGN_RAW_BER] = { "raw-ber", "raw BER now", "raw BER up to ", "" },
	[SIGN_FEC_BIN] = { "fec-bin", "highest FEC bin with a count", "counts in FEC bin ", "" },
	[SIGN_OLD_RECOVERIES] = { NVL_SIGN_OLD "recoveries", "recoveries from before the window" },
	[SIGN_OLD_ERRORS] = { NVL_SIGN_OLD "errors", "errors from before the window" },
	[SIGN_UNDATED_RECOVERIES] = { NVL_SIGN_OLD "undated-recoveries",
				      "recoveries of unknown age" },
	[SIGN_UNDATED_ERRORS] = { NVL_SIGN_OLD "undated-errors", "errors of unknown age" },
};

double nvl_link_downs(const struct nvl_port *port)
{
	if (port->recent.downs <= 0 && !port->recent.growth->present)
		return 0;
	/* Three views of the same events; a short drop can fall between two samples. */
	return fmax(fmax((double)port->recent.downs, 0),
		    fmax(counter_or_zero(port->recent.growth, NVLFABRIC_A_COUNTER_LINK_DOWNS),
			 counter_or_zero(port->recent.growth,
					 NVLFABRIC_A_COUNTER_LINK_RECOVERY_FAILURES)));
}

double nvl_link_errors(const struct nvl_counters *set)
{
	double sum = 0;

	for (u64 left = set->present & nvl_link_error_counters; left; left &= left - 1)
		sum += (double)set->values[__builtin_ctzll(left)];
	return sum;
}

void nvl_symptom_list_errors(struct symptom *symptom, const struct nvl_counters *set)
{
	nvl_for_each_counter(info)
		if ((set->present & nvl_link_error_counters) >> info->id & 1 &&
		    set->values[info->id])
			nvl_text_join(symptom->detail, ", ", "%s +%llu", info->name,
				      set->values[info->id]);
}

/* From @min at a count of 1, by equal steps for each power of ten, up to @max. */
static double scale(double count, double min, double step, double max)
{
	return count >= 1 ? fmin(min + step * log10(count), max) : 0;
}

/*
 * Bin n counts the blocks in which FEC corrected n symbols, so a count in the last bin means that a
 * block was one error from being lost. Gives 0, or 1 to RISKY_FEC_BINS for the last bin.
 */
static unsigned int fec_pressure(const struct nvl_counters *set, unsigned int *bin)
{
	const unsigned int first = NVLFABRIC_A_COUNTER_FEC_BIN0;
	/* The lightest FEC in use corrects seven symbols. */
	unsigned int last = set->present >> (first + 8) & 0xff ? 15 : 7;

	for (unsigned int i = 0; i < RISKY_FEC_BINS; i++) {
		*bin = last - i;
		if (counter_or_zero(set, first + *bin))
			return RISKY_FEC_BINS - i;
	}
	return 0;
}

static double weigh_signs(const struct nvl_device *dev, const struct nvl_port *port,
			  struct nvl_sign *sign)
{
	const unsigned int recoveries = NVLFABRIC_A_COUNTER_LINK_RECOVERIES;
	double new_recoveries = counter_or_zero(port->recent.growth, recoveries);
	double new_errors = nvl_link_errors(port->recent.growth);
	double old_recoveries = counter_or_zero(port->counters, recoveries) - new_recoveries;
	double old_errors = nvl_link_errors(port->counters) - new_errors;
	double downs = nvl_link_downs(port), ber = port->effective_ber;
	unsigned int bin, pressure = fec_pressure(port->counters, &bin);
	bool dated = dev->window_ms > 0;
	const struct {
		double score;
		double amount;
		int id;
	} signs[] = {
		{ scale(downs, 45, 30, 85), downs, SIGN_DOWNS },
		{ scale(new_recoveries, 40, 15, 80), new_recoveries, SIGN_RECOVERIES },
		{ scale(new_errors, 20, 7, 70), new_errors, SIGN_ERRORS },
		{ ber > 1e-12 ? scale(ber / 1e-12, 40, 10, 80) : scale(ber / MIN_BER, 1, 4, 13),
		  ber, SIGN_EFFECTIVE_BER },
		{ scale(port->raw_ber / MIN_RAW_BER, 10, 25, 75), port->raw_ber, SIGN_RAW_BER },
		{ 2.0 * pressure * pressure, bin, SIGN_FEC_BIN },
		{ scale(old_recoveries, 4, 3, 15), old_recoveries,
		  dated ? SIGN_OLD_RECOVERIES : SIGN_UNDATED_RECOVERIES },
		{ scale(old_errors, 1, 1, 8), old_errors,
		  dated ? SIGN_OLD_ERRORS : SIGN_UNDATED_ERRORS },
	};
	size_t top = 0;
	double sum = 0;

	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		sum += signs[i].score;
		if (signs[i].score > signs[top].score)
			top = i;
	}
	if (sum)
		*sign = (struct nvl_sign){ sign_table[signs[top].id].name, signs[top].amount };
	/* The strongest sign decides; the others break ties. */
	return fmin(signs[top].score + (sum - signs[top].score) / 10, 99);
}

double nvl_link_risk_sign(const struct nvl_device *dev, const struct nvl_port *port,
			  struct nvl_sign *sign)
{
	unsigned int bin;

	*sign = (struct nvl_sign){};
	if (!nvl_device_reporting(dev) || port->state == NVL_PORT_STATE_UNKNOWN ||
	    port->state == NVL_PORT_STATE_UNUSED)
		return NAN;
	if (!nvl_port_working(port)) {
		*sign = (struct nvl_sign){ NVL_SIGN_DOWN, 1 };
		return 100;
	}
	/* A short cut for nearly all links of a healthy rack. */
	if (!port->recent.growth->present && port->recent.downs <= 0 &&
	    !(port->effective_ber >= MIN_BER) && !(port->raw_ber >= MIN_RAW_BER) &&
	    !fec_pressure(port->counters, &bin) && !nvl_link_errors(port->counters) &&
	    !counter_or_zero(port->counters, NVLFABRIC_A_COUNTER_LINK_RECOVERIES))
		return 0;
	return weigh_signs(dev, port, sign);
}

struct nvl_long_text nvl_sign_text(struct nvl_sign sign)
{
	__auto_type row = array_find(each, sign_table, NR_SIGNS, !strcmp(each->name, sign.name));
	const char *text = row ? row->text : sign.name;

	if (isnan(sign.amount) || !strcmp(sign.name, NVL_SIGN_DOWN))
		return nvl_textf("%s", text);
	return nvl_textf("%s: %.10g", text, sign.amount);
}

struct nvl_long_text nvl_sign_peak_text(struct nvl_sign sign)
{
	__auto_type row = array_find(each, sign_table, NR_SIGNS, !strcmp(each->name, sign.name));

	if (!row || !row->peak_before || isnan(sign.amount))
		return nvl_sign_text(sign);
	return nvl_textf("%s%.*g%s", row->peak_before, sign.amount < 1 ? 2 : 10, sign.amount,
			 row->peak_after);
}

double nvl_link_risk(const struct nvl_device *dev, const struct nvl_port *port, char *reason,
		     size_t size)
{
	struct nvl_sign sign;
	double score = nvl_link_risk_sign(dev, port, &sign);

	if (!reason)
		return score;
	if (!sign.name)
		reason[0] = '\0';
	else if (nvl_port_working(port))
		nvl_text_copy(reason, size, nvl_sign_text(sign).text);
	else
		nvl_text_copy(reason, size, nvl_name(&nvl_port_states, port->state));
	return score;
}

struct nvl_risk *nvl_risk_insert(struct nvl_health *health, double score)
{
	size_t place = health->nr_risks;
	struct nvl_risk *risk;

	while (place && health->risks[place - 1].score < score)
		place--;
	if (place == NVL_MAX_RISKS)
		return NULL;
	health->nr_risks += health->nr_risks < NVL_MAX_RISKS;
	risk = &health->risks[place];
	memmove(risk + 1, risk, (health->nr_risks - place - 1) * sizeof(*risk));
	*risk = (struct nvl_risk){ .score = score };
	return risk;
}
