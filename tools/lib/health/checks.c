// SPDX-License-Identifier: GPL-2.0
/* From a verdict's coverage to the result of each rule. Only outputs that list them pay for it. */
#include <stdlib.h>
#include <string.h>

#include "health/coverage.h"

NVL_NAMES(nvl_check_results, "passed", "found", "not-applicable", "not-run");

#define for_each_host(host, health) \
	array_for_each(host, (health)->coverage->hosts, (health)->coverage->nr_hosts)

/* "tray03: ", "tray03 and 2 more: ", or "" where the verdict is about one host. */
static struct nvl_sentence name_hosts(const struct nvl_health *health,
				      const struct host_coverage *first, size_t count)
{
	struct nvl_sentence text = {};

	if (count > 1)
		nvl_text_setf(text.text, "%s and %zu more: ", first->name, count - 1);
	else if (first->name[0] && (health->coverage->nr_hosts > 2 || health->selection[0]))
		nvl_text_setf(text.text, "%s: ", first->name);
	return text;
}

/* By name, so that the order in which hosts answered changes no reason. The whole comes last. */
static const struct host_coverage *first_of(const struct host_coverage *first,
					    const struct host_coverage *host)
{
	return !first || (host->name[0] && strverscmp(host->name, first->name) < 0) ? host : first;
}

static bool was_found(struct nvl_check *check, const struct nvl_health *health, enum rule_id rule)
{
	const struct nvl_finding *finding = array_find(other, health->findings, health->nr_findings,
						       !strcmp(other->rule, check->rule));
	const struct host_coverage *first = NULL;

	if (finding) {
		nvl_text_setf(check->reason, "%s %s%s", finding->suspect, finding->summary,
			      nvl_finding_counts(health, finding) ? "" : " (acknowledged)");
		return true;
	}
	for_each_host(host, health)
		if (host->found[rule] && health->nr_findings)
			first = first_of(first, host);
	if (first)
		nvl_text_setf(check->reason, "%sit is part of another finding",
			      name_hosts(health, first, 1).text);
	return first;
}

/* On the hosts that are @acknowledged, or else on the others. */
static bool was_stopped(struct nvl_check *check, const struct nvl_health *health, u64 needs,
			bool acknowledged)
{
	const struct host_coverage *first = NULL;
	const struct miss *miss;
	size_t hosts = 0;

	for_each_host(host, health) {
		if ((host->acknowledged && !nvl_health_narrowed(health)) != acknowledged)
			continue;
		/* An earlier sample is missed only by the rules that have something to compare. */
		if (!(host->missed & needs) || ((host->missed & needs) == INPUTS(EARLIER) &&
						needs & ~(host->seen | host->missed)))
			continue;
		first = first_of(first, host);
		hosts += !!host->name[0];
	}
	if (!first)
		return false;
	miss = array_find(each, first->misses, first->nr_misses, each->inputs & needs);
	nvl_text_setf(check->reason, "%s%s", name_hosts(health, first, hosts).text, miss->reason);
	return true;
}

/* One saved reading of error counts is judged as it stands, so it needs no earlier one. */
static u64 find_lacking(const struct host_coverage *host, u64 needs)
{
	if (host->saved && needs & INPUTS(ERRORS, RECOVERIES))
		needs &= ~INPUTS(EARLIER);
	return needs & ~host->seen;
}

static bool was_waived(struct nvl_check *check, const struct nvl_health *health, u64 lacking)
{
	for_each_host(host, health) {
		const struct miss *waiver =
			array_find(each, host->waivers, host->nr_waivers, each->inputs & lacking);

		if (waiver) {
			nvl_text_set(check->reason, waiver->reason);
			return true;
		}
	}
	return false;
}

static bool has_passed(struct nvl_check *check, const struct nvl_health *health, u64 needs)
{
	const struct input *input;
	u64 fewest = needs, left_out = 0;
	bool saved = false;

	for_each_host(host, health) {
		u64 lacking = find_lacking(host, needs);

		if (__builtin_popcountll(lacking) < __builtin_popcountll(fewest))
			fewest = lacking;
		saved |= host->saved;
		left_out |= host->left_out & needs;
	}
	if (!fewest && left_out) {
		nvl_text_setf(check->reason, "for some GPUs or links, the saved text holds no %s",
			      nvl_inputs[__builtin_ctzll(left_out)].noun);
		return false;
	}
	if (!fewest) {
		nvl_text_set(check->reason, "it ran and found nothing");
		return true;
	}
	if (was_waived(check, health, fewest))
		return false;
	input = &nvl_inputs[__builtin_ctzll(fewest)];
	if (!saved)
		nvl_text_setf(check->reason, "the hardware or the source gives no %s", input->noun);
	else if (input->command)
		nvl_text_setf(check->reason, "the saved text holds no %s (see %s)", input->noun,
			      input->command);
	else
		nvl_text_setf(check->reason, "the saved text holds no %s", input->noun);
	return false;
}

static void name_exceptions(struct nvl_check *check, const struct nvl_health *health, u64 needs)
{
	struct nvl_check stopped;

	if (was_stopped(&stopped, health, needs, true))
		nvl_text_setf(check->reason, "%s; left out as acknowledged: %s", check->reason,
			      stopped.reason);
}

struct nvl_check *nvl_health_checks(const struct nvl_health *health, size_t *count)
{
	struct nvl_check *checks = xzalloc(NR_RULES * sizeof(*checks));

	for (enum rule_id rule = 0; rule < NR_RULES; rule++) {
		struct nvl_check *check = &checks[rule];

		check->rule = nvl_rules[rule].name;
		if (was_found(check, health, rule))
			check->result = NVL_CHECK_FOUND;
		else if (was_stopped(check, health, nvl_rules[rule].needs, false))
			check->result = NVL_CHECK_NOT_RUN;
		else if (has_passed(check, health, nvl_rules[rule].needs))
			check->result = NVL_CHECK_PASSED;
		else
			check->result = NVL_CHECK_NOT_APPLICABLE;
		if (check->result == NVL_CHECK_PASSED || check->result == NVL_CHECK_NOT_APPLICABLE)
			name_exceptions(check, health, nvl_rules[rule].needs);
	}
	*count = NR_RULES;
	return checks;
}
