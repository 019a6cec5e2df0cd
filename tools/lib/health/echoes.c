// SPDX-License-Identifier: GPL-2.0
/* The search for causes: whose fault made healthy GPUs log errors. */
#include <string.h>

#include "health/group.h"

static bool asks_for_reset(const struct symptom *symptom)
{
	return !strcmp(symptom->rule, "gpu-needs-reset");
}

/* How well a cause explains an echo; 0 if it does not. */
static int fitness(const struct exam *exam, const struct cause *cause, const struct symptom *echo)
{
	const struct symptom *lead = cause->lead;
	bool timed = false, close = false;
	int score;

	if (lead->family == FAMILY_BLIND)
		score = !strcmp(lead->rule, "tray-silent") && lead->when.clock ? 2 : 0;
	else if (lead->family == FAMILY_FABRIC)
		score = 0;
	else if (lead->severity == NVL_VERDICT_FAIL)
		score = lead->family == FAMILY_NOISE ? 3 : 4;
	else if (lead->family == FAMILY_GPU)
		/* NVML's events do not say whether they were fatal. */
		score = !lead->xid.unit[0] && (lead->xid.code == 149 || lead->xid.code == 74);
	else
		/* A noisy link spoils packets and shows at its far end, but ends no job. */
		score = !echo->xid.code ? echo->severity != NVL_VERDICT_FAIL :
					  echo->xid.class == NVL_XID_SWITCH;
	if (!score)
		return 0;

	for (const struct symptom *member = cause->witnesses; member && !timed;
	     member = member->next) {
		if (member->family == FAMILY_ECHO || !nvl_symptoms_close(exam, member, echo))
			continue;
		close = true;
		timed = member->when.clock && echo->when.clock && member->when.first_ms != LONG_AGO;
	}
	/* A GPU can need a reset for reasons of its own, so a mere possibility is no excuse. */
	if (asks_for_reset(echo) && !timed)
		return 0;
	return close ? 2 * score + timed : 0;
}

static struct cause *explain_echo(const struct exam *exam, const struct symptom *echo)
{
	struct cause *best = NULL;
	int best_score = 0;

	for (struct cause *cause = exam->causes; cause; cause = cause->next) {
		int score = fitness(exam, cause, echo);

		if (score && (score > best_score ||
			      (score == best_score &&
			       cause->lead->when.first_ms <= best->lead->when.first_ms))) {
			best = cause;
			best_score = score;
		}
	}
	return best;
}

/* Where no time ties a request to a cause, the same GPU's other messages can. */
static void blame_reset_request(const struct unit *unit)
{
	struct cause *cause = NULL;

	for_each_unit_symptom(symptom, unit)
		if (symptom->family == FAMILY_ECHO && !cause)
			cause = symptom->cause;
	for_each_unit_symptom(symptom, unit)
		if (cause && unclaimed(symptom, ONLY(ECHO)) && asks_for_reset(symptom))
			nvl_cause_claim(cause, symptom);
}

/* The echoes of a fault that has been repaired are no news. */
static bool echoes_cleared(const struct exam *exam, const struct symptom *echo)
{
	if (echo->severity == NVL_VERDICT_FAIL || !echo->when.clock || !exam->domain)
		return false;
	for_each_symptom(symptom, exam)
		if (symptom->family == FAMILY_CLEARED && symptom->xid.class != NVL_XID_ECHO &&
		    nvl_symptoms_close(exam, symptom, echo))
			return true;
	return false;
}

/* A request for a reset, alone, is no sign of the fabric. */
static struct symptom *fabric_echo(const struct unit *unit)
{
	for_each_unit_symptom(symptom, unit)
		if (unclaimed(symptom, ONLY(ECHO)) && !strcmp(symptom->rule, "remote-errors"))
			return symptom;
	return NULL;
}

static void blame_unseen(struct groups *groups)
{
	struct cause *cause = NULL;
	size_t count = 0;

	for_each_unit(unit, groups)
		count += !!fabric_echo(unit);

	for_each_unit(unit, groups) {
		struct symptom *lead = count >= 2 ? fabric_echo(unit) : NULL;

		if (lead) {
			cause = cause ?: nvl_cause_add(groups->exam, NVL_SCOPE_DOMAIN, lead);
			nvl_cause_claim_unit(cause, unit, ONLY(ECHO));
		}
		lead = nvl_unit_open(unit, ONLY(ECHO));
		if (lead) {
			struct cause *own = nvl_cause_add(groups->exam,
							  lead->xid.class == NVL_XID_SWITCH ?
								  NVL_SCOPE_SWITCH :
								  NVL_SCOPE_GPU,
							  lead);

			if (!strcmp(lead->rule, "remote-errors"))
				own->note =
					"A healthy GPU logs this too when the fault is elsewhere.";
			nvl_cause_claim_unit(own, unit, ONLY(ECHO));
		}
	}
	if (!cause)
		return;
	cause->rule = "cause-unseen";
	cause->hostless = !nvl_exam_single_host(groups->exam);
	nvl_text_setf(cause->summary, "has %zu victims, but no evidence on the GPUs of a cause",
		      count);
	cause->note = "These GPUs show only the effects of a fault elsewhere.";
	cause->action = "read the switches' logs, and those of any tray that is not in view";
}

void nvl_blame_echoes(struct groups *groups)
{
	struct exam *exam = groups->exam;

	for (struct cause *cause = exam->causes; cause; cause = cause->next)
		cause->witnesses = cause->members;

	for_each_symptom(echo, exam) {
		struct cause *cause;

		if (!unclaimed(echo, ONLY(ECHO)))
			continue;
		cause = explain_echo(exam, echo);
		if (cause)
			nvl_cause_claim(cause, echo);
		else if (echoes_cleared(exam, echo))
			echo->family = FAMILY_CLEARED;
	}
	for_each_unit(unit, groups)
		blame_reset_request(unit);
	blame_unseen(groups);
}
