// SPDX-License-Identifier: GPL-2.0
/* "nvlctl incidents": what happened in the rack, each fault once. */
#include "incidents.h"

#include <errno.h>

#include "base/clock.h"
#include "verb.h"

#define MAX_SPAN_MS (3650 * NVL_DAY_MS)
#define FEW_ENDED 20

static int ask_journals(void *gather, const struct nvl_journal_query *query,
			const struct nvl_args *params, struct nvl_answers *answers,
			struct nvl_error *err)
{
	return gather_ask(gather, query, params, answers, err);
}

int incidents_gather(const struct gather *gather, s64 span_ms, struct nvl_incidents *incidents,
		     struct nvl_error *err)
{
	const struct nvl_incident_request request = {
		.span_ms = span_ms,
		.now = gather->snap,
		.limits = &gather->settings->limits,
		.ask = ask_journals,
		.context = (void *)gather,
	};

	return nvl_incidents_gather(incidents, &request, err);
}

struct listing {
	struct nvl_incidents incidents;
	struct nvl_part part;
	s64 span_ms;
};

#define for_each_listed(incident, listing)                     \
	nvl_for_each_incident(incident, &(listing)->incidents) \
		if (nvl_incident_concerns(incident, &(listing)->part))

/* Whether every host was asked, and had watched all of the time. */
static bool is_complete(const struct nvl_incidents *incidents)
{
	const struct nvl_answers *answers = &incidents->answers;

	return !incidents->nr_unwatched &&
	       !array_find(answer, answers->list, answers->count, answer->reason[0]);
}

static void print_json(const struct listing *listing)
{
	const struct nvl_incidents *incidents = &listing->incidents;
	struct json_object *root = json_object_new_object(), *array;

	nvl_json_add_s64(root, "schema", NVL_JSON_SCHEMA);
	nvl_json_add(root, "simulated", json_object_new_boolean(incidents->simulated));
	nvl_json_add_text(root, "rack_name", incidents->rack_name);
	nvl_json_add_s64(root, "since_ms", incidents->since_ms);
	nvl_json_add_s64(root, "time_ms", incidents->time_ms);
	nvl_json_add(root, "complete", json_object_new_boolean(is_complete(incidents)));
	nvl_json_add_s64(root, "journals", (s64)nvl_answers_replied(&incidents->answers));
	gather_add_gaps(root, &incidents->answers);
	nvl_json_add_unwatched(root, incidents);
	array = nvl_json_add_array(root, "incidents");
	for_each_listed(incident, listing)
		json_object_array_add(array, nvl_json_from_incident(incident));
	nvl_json_print(root);
}

static void print_headline(const struct listing *listing, size_t count, size_t ongoing)
{
	const struct nvl_incidents *incidents = &listing->incidents;
	size_t journals = nvl_answers_replied(&incidents->answers);

	printf("%s%s%s", incidents->simulated ? "[simulated] " : "", incidents->rack_name,
	       incidents->rack_name[0] ? ": " : "");
	if (count)
		printf("%zu incident%s", count, count == 1 ? "" : "s");
	else
		fputs(is_complete(incidents) ? "no incidents" : "nothing on record", stdout);
	if (listing->part.node[0])
		printf(" of %s", nvl_part_text(&listing->part).text);
	if (listing->span_ms != NVL_UNKNOWN)
		printf(" in the last %s", nvl_duration_text(listing->span_ms).text);
	if (count)
		printf(", %zu ongoing", ongoing);
	printf("; %zu journal%s read\n", journals, journals == 1 ? "" : "s");
}

static void print_text(const struct listing *listing, bool all)
{
	const struct nvl_incidents *incidents = &listing->incidents;
	size_t count = 0, ongoing = 0, skipped = 0, excess;

	for_each_listed(incident, listing) {
		count++;
		ongoing += incident->ended_ms == NVL_UNKNOWN;
	}
	excess = all ? 0 : max(count - ongoing, (size_t)FEW_ENDED) - FEW_ENDED;
	print_headline(listing, count, ongoing);
	gather_print_gaps(stdout, &incidents->answers);
	nvl_incidents_print_unwatched(stdout, incidents);
	if (excess)
		printf("the %zu oldest that have ended are left out (--all lists them)\n", excess);
	for_each_listed(incident, listing) {
		if (incident->ended_ms != NVL_UNKNOWN && skipped < excess)
			skipped++;
		else
			nvl_incident_print(stdout, incident, all);
	}
}

static int list_incidents(const struct nvl_settings *settings, struct nvl_error *err)
{
	const struct nvl_args *args = settings->args;
	/* Collected histories may be of any age. */
	struct listing listing = { .span_ms = nvl_arg(args, "replay") ? NVL_UNKNOWN : NVL_DAY_MS };
	struct gather gather;
	int ret;

	if (args->nr_operands > 1)
		return nvl_fail(err, EINVAL, "give one PART, such as tray14/gpu3, or none");
	ret = nvl_arg_duration(args, "since", MSEC_PER_SEC, MAX_SPAN_MS, &listing.span_ms, err);
	if (!ret && args->nr_operands)
		ret = nvl_part_parse(&listing.part, args->operands[0], err);
	ret = ret ?: nvl_settings_need(settings, NVL_SETTINGS_LIMITS, err);
	ret = ret ?: gather_open(&gather, settings, err);
	if (ret)
		return ret;
	ret = incidents_gather(&gather, listing.span_ms, &listing.incidents, err);
	if (!ret && args->nr_operands)
		ret = nvl_incidents_resolve_part(&listing.incidents, gather.snap, &listing.part,
						 err);
	if (!ret && nvl_arg(args, "json"))
		print_json(&listing);
	else if (!ret)
		print_text(&listing, nvl_arg(args, "all"));
	nvl_incidents_free(&listing.incidents);
	gather_close(&gather);
	return ret;
}

static const struct nvl_option options[] = {
	{ "since", "T", "how far back to look (default 24h; with --replay, all)" },
	{ "all", NULL, "list every incident and every victim" },
	{ "json", NULL, "print JSON" },
	GATHER_HISTORY_OPTION,
	{},
};

static const struct verb incidents_verb = {
	.name = "incidents",
	.summary = "List what happened: each fault's start, end, cause, victims and action",
	.operands = "[PART]",
	.options = options,
	.reads_source = true,
	.run = list_incidents,
};
VERB(incidents_verb);
