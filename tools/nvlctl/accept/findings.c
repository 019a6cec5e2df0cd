// SPDX-License-Identifier: GPL-2.0
/* The reasons not to pass, each listed once, and the verdict that follows from them. */
#include "burn_in.h"

NVL_NAMES(requirement_names, [NEED_VERDICT] = "verdict", [NEED_PRESENT] = "present",
	  [NEED_LINKS_UP] = "links-up", [NEED_NO_ERRORS] = "no-errors",
	  [NEED_NO_RESETS] = "no-resets", [NEED_VERSIONS] = "versions",
	  [NEED_OBSERVED] = "observed", [NEED_LOAD] = "load");

/* In a full list, a finding that counts takes the place of one that does not. */
static struct accept_finding *make_room(struct burn_in *test, bool tolerated)
{
	if (test->nr_findings < MAX_FINDINGS)
		return array_add(test->findings, test->nr_findings);
	test->findings_left_out = true;
	return array_find(old, test->findings, test->nr_findings, old->tolerated && !tolerated);
}

static struct accept_finding *obtain(struct burn_in *test, enum requirement requirement,
				     const char *what, const char *suspect, bool tolerated)
{
	/* So that callers can always write to the result. */
	static struct accept_finding left_out;
	char key[sizeof(left_out.key)];
	struct accept_finding *finding;

	nvl_text_setf(key, "%s %s", what, suspect);
	finding = array_find(old, test->findings, test->nr_findings,
			     old->requirement == requirement && !strcmp(old->key, key));
	if (!finding) {
		finding = make_room(test, tolerated) ?: &left_out;
		*finding = (struct accept_finding){ requirement, .first_ms = test->latest_ms,
						    .number = test->nr_findings,
						    .tolerated = true };
		nvl_text_set(finding->key, key);
		nvl_text_set(finding->suspect, suspect);
	}
	finding->tolerated &= tolerated;
	finding->last_sample = test->samples;
	return finding;
}

static void count(struct burn_in *test, enum requirement requirement, enum nvl_verdict severity)
{
	test->results[requirement] = nvl_verdict_worse(test->results[requirement], severity);
}

struct accept_finding *accept_report(struct burn_in *test, enum requirement requirement,
				     enum nvl_verdict severity, const char *what,
				     const char *suspect, const char *fmt, ...)
{
	struct accept_finding *finding = obtain(test, requirement, what, suspect, false);
	va_list args;

	finding->severity = nvl_verdict_worse(finding->severity, severity);
	count(test, requirement, severity);
	va_start(args, fmt);
	nvl_text_vformat(finding->summary, sizeof(finding->summary), fmt, args);
	va_end(args);
	return finding;
}

struct accept_finding *accept_report_gap(struct burn_in *test, enum requirement requirement,
					 const char *what, const char *suspect, const char *fmt,
					 ...)
{
	struct accept_finding *finding = obtain(test, requirement, what, suspect, true);
	va_list args;

	finding->severity = nvl_verdict_worse(finding->severity, NVL_VERDICT_UNKNOWN);
	test->lacks_data = true;
	va_start(args, fmt);
	nvl_text_vformat(finding->summary, sizeof(finding->summary), fmt, args);
	va_end(args);
	return finding;
}

void accept_count_gaps(struct burn_in *test)
{
	if (!test->lacks_data)
		return;
	count(test, NEED_OBSERVED, NVL_VERDICT_UNKNOWN);
	array_for_each(finding, test->findings, test->nr_findings) {
		if (finding->last_sample != test->samples)
			continue;
		finding->tolerated = false;
		count(test, finding->requirement, finding->severity);
	}
}

void accept_note_absence(struct burn_in *test, const char *name, const char *fmt, ...)
{
	struct accept_absence *absence;
	va_list args;

	if (array_find(known, test->absent, test->nr_absent, !strcmp(known->name, name)))
		return;
	absence = array_add(test->absent, test->nr_absent);
	nvl_text_set(absence->name, name);
	va_start(args, fmt);
	nvl_text_vformat(absence->reason, sizeof(absence->reason), fmt, args);
	va_end(args);
}

static int compare_findings(const void *left, const void *right)
{
	const struct accept_finding *a = left, *b = right;

	return compare(a->tolerated, b->tolerated)	       ?:
		       compare(a->severity, b->severity)       ?:
		       compare(a->requirement, b->requirement) ?:
		       compare(a->first_ms, b->first_ms)       ?:
								 compare(a->number, b->number);
}

void accept_sort_findings(struct burn_in *test)
{
	array_sort(test->findings, test->nr_findings, compare_findings);
}

bool accept_ruled_out(const struct burn_in *test)
{
	return array_find(result, test->results, NR_REQUIREMENTS, *result != NVL_VERDICT_PASS);
}

enum nvl_verdict accept_result(const struct burn_in *test, enum requirement requirement)
{
	/* What held whenever it could be seen is not known to have held throughout. */
	bool whole = test->state == BURN_IN_FINISHED && !test->results[NEED_OBSERVED];

	return test->results[requirement] ?: whole ? NVL_VERDICT_PASS : NVL_VERDICT_UNKNOWN;
}

enum nvl_verdict accept_verdict(const struct burn_in *test)
{
	enum nvl_verdict verdict = NVL_VERDICT_PASS;

	for (enum requirement requirement = 0; requirement < NR_REQUIREMENTS; requirement++)
		verdict = nvl_verdict_worse(verdict, accept_result(test, requirement));
	return verdict;
}
