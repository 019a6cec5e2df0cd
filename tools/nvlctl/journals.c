// SPDX-License-Identifier: GPL-2.0
#include "journals.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "journal/period.h"
#include "link_history/query.h"
#include "model/narrow.h"

int journals_open(struct journals *journals, const struct nvl_settings *settings,
		  const struct nvl_snapshot *snap, s64 span_ms, struct nvl_error *err)
{
	const struct nvl_args *args = settings->args;

	*journals = (struct journals){ .settings = *settings };
	array_for_each(arg, args->given, args->nr_given)
		if (strcmp(arg->name, "history") || strcmp(arg->value, "none"))
			nvl_args_add(&journals->args, arg->name, arg->value);
	journals->settings.args = &journals->args;
	journals->gather.settings = &journals->settings;
	if (snap && !nvl_arg(args, "replay") &&
	    array_find(node, snap->nodes, snap->nr_nodes, node->address[0]))
		journals->gather.snap = nvl_snapshot_share(snap);
	else if (!nvl_arg(args, "replay") && !nvl_arg(&journals->args, "history"))
		return nvl_fail(
			err, ENODATA,
			"only nvld keeps incidents, and none was read; name it with --socket or --peers, or give collected histories with --replay DIR");
	return incidents_gather(&journals->gather, span_ms, &journals->incidents, err);
}

static bool add_answer(struct nvl_period *period, struct nvl_answer *answer, bool with_growth)
{
	struct json_object *omitted = json_object_object_get(answer->reply, "events_omitted");
	struct nvl_snapshot *snap;
	struct nvl_error why;

	if (nvl_json_to_snapshot(answer->reply, &snap, &why)) {
		nvl_text_set(answer->reason, why.text);
		return false;
	}
	array_for_each(node, snap->nodes, min(snap->nr_nodes, (size_t)1)) {
		nvl_text_set(node->name, answer->node);
		nvl_period_add_events(period, node, answer->time_ms - answer->clock_error_ms);
		if (with_growth)
			nvl_period_add_growth(period, node);
	}
	if (nvl_json_is_count(omitted))
		period->events_omitted += max(json_object_get_int(omitted), 0);
	nvl_snapshot_free(snap);
	return true;
}

bool journals_read_period(struct journals *journals, struct nvl_period *period, bool with_growth)
{
	struct nvl_long_text from = nvl_textf("%lld", max(period->from_ms, 0LL));
	struct nvl_long_text to = nvl_textf("%lld", period->to_ms);
	struct nvl_long_text now = nvl_textf("%lld", nvl_wall_ms());
	struct nvl_args params = {};
	struct nvl_error ignored;
	bool answered = false;

	nvl_args_add(&params, "from_ms", from.text);
	nvl_args_add(&params, "to_ms", to.text);
	nvl_args_add(&params, "now_ms", now.text);
	/* If none answers, the answers about the incidents say why. */
	gather_ask(&journals->gather, &nvl_period_query, &params, &journals->answers, &ignored);
	nvl_args_free(&params);
	nvl_for_each_answer(answer, &journals->answers)
		if (answer->reply && nvl_part_overlaps(&period->part, answer->node, "", ""))
			answered |= add_answer(period, answer, with_growth);
	return answered;
}

void journals_add_stored_events(const struct journals *journals,
				const struct nvl_incident *incident, struct nvl_period *period)
{
	struct nvl_snapshot *then = nvl_incident_snapshot(&journals->incidents, incident);

	if (!then)
		return;
	nvl_for_each_node(node, then)
		nvl_period_add_events(period, node, incident->worst_ms);
	nvl_snapshot_free(then);
}

int journals_read_past(const struct journals *journals, const struct nvl_part *part, s64 since_ms,
		       struct nvl_link_past *past, struct nvl_error *err)
{
	struct nvl_stays stays = { .now_ms = nvl_wall_ms(),
				   .snap = journals->gather.snap,
				   .settings = &journals->settings };
	struct nvl_link_question question;
	struct nvl_answers answers = {};
	int ret;

	stays.since_ms = max(min(since_ms, stays.now_ms), stays.now_ms - NVL_RETENTION_MS);
	nvl_link_question_init(&question, stays.since_ms, stays.now_ms, part->port);
	ret = gather_ask(&journals->gather, &nvl_link_history_query, &question.args, &answers, err);
	if (!ret) {
		nvl_stays_read(&stays, &answers);
		ret = nvl_link_past_build(past, &stays, &answers, part, err);
	}
	nvl_stays_free(&stays);
	nvl_answers_free(&answers);
	nvl_args_free(&question.args);
	return ret;
}

const struct nvl_answers *journals_gaps(const struct journals *journals)
{
	const struct nvl_answers *first = &journals->incidents.answers;
	bool had_gaps = array_find(answer, first->list, first->count, answer->reason[0]);

	return had_gaps ? first : &journals->answers;
}

void journals_close(struct journals *journals)
{
	nvl_answers_free(&journals->answers);
	nvl_incidents_free(&journals->incidents);
	gather_close(&journals->gather);
	nvl_args_free(&journals->args);
}

struct nvl_long_text incident_times(const struct nvl_incident *incident)
{
	struct nvl_long_text start = nvl_textf("from %s%s",
					       incident->began_earlier ? "before " : "",
					       nvl_time_text(incident->began_ms).text);

	if (incident->ended_ms != NVL_UNKNOWN)
		return nvl_textf("%s to %s (%s)", start.text,
				 nvl_time_text(incident->ended_ms).text,
				 nvl_name(&nvl_incident_ends, incident->end));
	if (incident->last_seen_ms != NVL_UNKNOWN)
		return nvl_textf("%s, ongoing when last seen at %s", start.text,
				 nvl_time_text(incident->last_seen_ms).text);
	return nvl_textf("%s, ongoing", start.text);
}
