// SPDX-License-Identifier: GPL-2.0
/* The course of a test: what is checked in each snapshot, and how much missing data is too much. */
#include "burn_in.h"

#include "../verdict.h"
#include "base/clock.h"

/* However long a gap the thresholds allow, this much of a short window must be observed. */
#define GAP_SHARE_OF_WINDOW 10

static void judge(const struct burn_in *test, struct nvl_snapshot *snap, struct nvl_health *health)
{
	/* One tray that cannot see the others is no complete rack. */
	snap->whole_domains = true;
	verdict_judge(health, snap, test->limits, test->only[0] ? test->only : NULL);
}

bool burn_in_ready(const struct burn_in *test, struct nvl_snapshot *snap)
{
	struct nvl_health health;
	bool ready;

	if (snap->pending)
		return false;
	judge(test, snap, &health);
	ready = !array_find(finding, health.findings, health.nr_findings,
			    finding->severity == NVL_VERDICT_UNKNOWN &&
				    nvl_finding_counts(&health, finding));
	nvl_health_free(&health);
	return ready;
}

static void check_snapshot(struct burn_in *test, struct nvl_snapshot *snap)
{
	struct nvl_domains domains;
	struct nvl_health health;

	judge(test, snap, &health);
	accept_check_verdict(test, &health);
	nvl_health_free(&health);

	nvl_domains_build(&domains, snap);
	accept_check_hosts(test, snap, &domains);
	nvl_for_each_domain(domain, &domains)
		accept_check_versions(test, domain);
	nvl_domains_free(&domains);
}

static double allowed_gap_ms(const struct burn_in *test)
{
	return fmin(test->limits->accept_gap_seconds * MSEC_PER_SEC,
		    (double)test->window_ms / GAP_SHARE_OF_WINDOW);
}

void burn_in_add(struct burn_in *test, struct nvl_snapshot *snap, s64 elapsed_ms)
{
	s64 step_ms = elapsed_ms - test->elapsed_ms;
	bool first = !test->samples++, ruled_out = accept_ruled_out(test);

	if (first)
		test->started_ms = snap->time_ms;
	test->latest_ms = snap->time_ms;
	test->elapsed_ms = elapsed_ms;
	test->simulated |= nvl_snapshot_simulated(snap);
	test->replayed |= snap->replayed;
	test->lacks_data = false;

	check_snapshot(test, snap);
	accept_check_load(test, false);

	/* Counters bridge a short gap, but only between two good samples. */
	if (test->lacks_data)
		test->unobserved_ms += step_ms;
	if (test->lacks_data && (first || test->unobserved_ms > allowed_gap_ms(test)))
		accept_count_gaps(test);
	if (!ruled_out)
		test->failed_ms = elapsed_ms;
}

void burn_in_end(struct burn_in *test, enum burn_in_state state)
{
	test->state = state;
	if (state == BURN_IN_FINISHED) {
		accept_count_gaps(test);
		accept_check_load(test, true);
	}
	accept_sort_findings(test);
}

void burn_in_free(struct burn_in *test)
{
	for_each_host(host, test) {
		for_each_gpu(gpu, host)
			free(gpu->links);
		free(host->gpus);
	}
	free(test->hosts);
	free(test->absent);
	free(test->findings);
}
