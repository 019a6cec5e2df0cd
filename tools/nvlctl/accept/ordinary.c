// SPDX-License-Identifier: GPL-2.0
/* The findings of the ordinary verdict. A warning fails, and an acknowledgement excuses no fault. */
#include "burn_in.h"

static bool is_about_absence(const struct nvl_finding *finding)
{
	return nvl_text_is(finding->rule, "tray-silent", "trays-missing");
}

/* A tray under maintenance, if it has been silent from the start and harms no other. */
static bool is_declared_absent(const struct burn_in *test, const struct nvl_finding *finding)
{
	return is_about_absence(finding) && nvl_finding_acknowledged(finding) && !test->only[0] &&
	       !finding->nr_victims &&
	       !array_find(host, test->hosts, test->nr_hosts,
			   !strcmp(host->name, finding->at.node));
}

static void note_absence(struct burn_in *test, const struct nvl_finding *finding)
{
	const struct nvl_acknowledged *ack = &finding->acknowledged;

	if (finding->at.node[0])
		accept_note_absence(test, finding->at.node, "acknowledged: %s", ack->reason);
	else
		accept_note_absence(test, ack->part, "acknowledged: %s; %s", ack->reason,
				    finding->message);
}

static enum requirement requirement_of(const struct nvl_finding *finding)
{
	if (is_about_absence(finding) ||
	    nvl_text_is(finding->rule, "gpus-missing", "links-missing", "c2c-missing"))
		return NEED_PRESENT;
	if (nvl_text_is(finding->rule, "gpu-stale", "gpu-released", "no-data") ||
	    finding->scope == NVL_SCOPE_SOURCE)
		return NEED_OBSERVED;
	return NEED_VERDICT;
}

static void report(struct burn_in *test, const struct nvl_finding *finding)
{
	enum requirement requirement = requirement_of(finding);
	const char *mark = nvl_finding_acknowledged(finding) ? " (acknowledged)" : "";
	bool unknown = finding->severity == NVL_VERDICT_UNKNOWN;
	struct accept_finding *ours;

	if (requirement == NEED_OBSERVED || (unknown && requirement == NEED_PRESENT))
		ours = accept_report_gap(test, requirement, finding->key, finding->suspect, "%s%s",
					 finding->summary, mark);
	else
		ours = accept_report(test, requirement,
				     unknown ? NVL_VERDICT_UNKNOWN : NVL_VERDICT_FAIL, finding->key,
				     finding->suspect, "%s%s", finding->summary, mark);
	nvl_text_set(ours->node, finding->at.node);
	nvl_text_setf(ours->evidence, "%s: %s", finding->rule, finding->message);
	if (finding->repair_part[0])
		nvl_text_setf(ours->action,
			      "if it has been repaired, run nvlctl ack %s --repaired; otherwise %s",
			      finding->repair_part, finding->action);
	else
		nvl_text_set(ours->action, finding->action);
}

void accept_check_verdict(struct burn_in *test, const struct nvl_health *health)
{
	nvl_for_each_finding(finding, health) {
		if (is_declared_absent(test, finding))
			note_absence(test, finding);
		else
			report(test, finding);
	}
	if (health->verdict != NVL_VERDICT_PASS && !health->nr_findings)
		accept_report_gap(test, NEED_OBSERVED, "verdict", "the source",
				  "gives nothing to judge");
}
