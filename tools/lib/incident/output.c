// SPDX-License-Identifier: GPL-2.0
#include "incident/output.h"

#include "base/clock.h"
#include "format/findings.h"
#include "model/jobs.h"

/* Daemons that were started this close together share a line. */
#define SAME_START_MS (600 * MSEC_PER_SEC)
#define FEW_NAMES 6

static const char *const end_phrases[] = {
	[NVL_END_RECOVERED] = "",
	[NVL_END_GPU_RESET] = ", by a GPU reset",
	[NVL_END_DRIVER_RELOAD] = ", by a driver reload",
	[NVL_END_REBOOT] = ", by a reboot",
	[NVL_END_GPU_REPLACED] = ", by replacing the GPU",
	[NVL_END_REPAIRED] = ", by a repair",
};

static void print_course(FILE *out, const struct nvl_incident *incident)
{
	const struct nvl_finding *finding = &incident->finding;
	const char *at_least = incident->began_earlier ? "at least " : "";

	fprintf(out, "  began    %s%s\n", finding->began,
		incident->began_earlier ? " or earlier" : "");
	if (incident->last_seen_ms != NVL_UNKNOWN)
		fprintf(out, "  ended    not by %s, where its journal ends\n",
			nvl_time_text(incident->last_seen_ms).text);
	else if (incident->ended_ms == NVL_UNKNOWN)
		fprintf(out, "  ongoing  for %s%s\n", at_least,
			nvl_duration_text(finding->age_ms).text);
	else
		fprintf(out, "  ended    %s, after %s%s%s\n",
			nvl_time_text(incident->ended_ms).text, at_least,
			nvl_duration_text(incident->ended_ms - incident->began_ms).text,
			strcmp(finding->rule, "tray-silent") ? end_phrases[incident->end] : "");
	if (incident->ended_ms != NVL_UNKNOWN && incident->cleared_ms == NVL_UNKNOWN)
		fputs("           its evidence is recent, so nvlctl check still counts it\n", out);
	if (incident->repaired_ms != NVL_UNKNOWN)
		fprintf(out, "  repaired %s%s%s\n", nvl_time_text(incident->repaired_ms).text,
			incident->repair_reason[0] ? ": " : "", incident->repair_reason);
	if (incident->reboots)
		fprintf(out, "  reboots  %u\n", incident->reboots);
}

static void print_folded_victims(FILE *out, const struct nvl_finding *finding)
{
	const struct nvl_victim *first = finding->victims;
	size_t count = finding->nr_victims, hosts = 0;
	char name[NVL_SENTENCE_SIZE];
	struct nvl_place at;

	if (!count)
		return;
	nvl_for_each_victim(victim, finding)
		hosts += victim ==
			 array_find(other, first, count, !strcmp(other->at.node, victim->at.node));
	at = first->at;
	at.port[0] = '\0';
	nvl_place_name(name, sizeof(name), &at);
	fprintf(out, "  victims  %zu on %zu host%s; first %s: %s\n", count, hosts,
		hosts == 1 ? "" : "s", name, first->message);
}

char *nvl_incident_jobs_text(const struct nvl_incident *incident, bool all)
{
	size_t shown = all ? incident->nr_jobs : min(incident->nr_jobs, (size_t)FEW_NAMES);
	struct nvl_buffer out = {};

	if (!incident->nr_jobs)
		return xstrdup(incident->jobs_complete ? "none" : "");
	array_for_each(hit, incident->jobs, shown) {
		nvl_buffer_add(&out, out.len ? ", " : "");
		nvl_buffer_add(&out, nvl_job_label(&hit->job));
		if (hit->user[0])
			nvl_buffer_add(&out, nvl_textf(" (%.200s)", hit->user).text);
	}
	if (shown < incident->nr_jobs)
		nvl_buffer_add(&out, nvl_textf(" and %zu more", incident->nr_jobs - shown).text);
	if (!incident->jobs_complete)
		nvl_buffer_add(&out, "; not known for every GPU");
	return nvl_buffer_text(&out);
}

void nvl_incident_print(FILE *out, const struct nvl_incident *incident, bool all)
{
	struct nvl_finding finding = incident->finding;
	char *jobs = nvl_incident_jobs_text(incident, all);

	finding.began[0] = '\0';
	if (!all)
		finding.nr_victims = 0;
	fprintf(out, "\nincident %s", incident->id);
	nvl_finding_print(out, &finding, false, all);
	if (!all)
		print_folded_victims(out, &incident->finding);
	if (*jobs)
		fprintf(out, "  jobs     %s\n", jobs);
	free(jobs);
	print_course(out, incident);
}

static bool share_line(const struct nvl_unwatched *a, const struct nvl_unwatched *b)
{
	/* Healthy hosts write rarely, so journals that were copied together end well apart. */
	if (a->from_ms != NVL_UNKNOWN || b->from_ms != NVL_UNKNOWN)
		return min(a->from_ms, b->from_ms) != NVL_UNKNOWN &&
		       llabs(a->from_ms - b->from_ms) <= NVL_HISTORY_MS;
	if (a->until_ms == NVL_UNKNOWN || b->until_ms == NVL_UNKNOWN)
		return a->until_ms == b->until_ms;
	return llabs(a->until_ms - b->until_ms) <= SAME_START_MS;
}

void nvl_incidents_print_unwatched(FILE *out, const struct nvl_incidents *incidents)
{
	const struct nvl_unwatched *list = incidents->unwatched;
	bool *printed = xzalloc(incidents->nr_unwatched + 1);

	array_for_each(first, list, incidents->nr_unwatched) {
		char names[NVL_SENTENCE_SIZE] = "";
		s64 until_ms = NVL_UNKNOWN, from_ms = first->from_ms;
		size_t count = 0;

		if (printed[first - list])
			continue;
		array_for_each(other, list, incidents->nr_unwatched) {
			if (printed[other - list] || !share_line(first, other))
				continue;
			printed[other - list] = true;
			until_ms = max(until_ms, other->until_ms);
			from_ms = min(from_ms, other->from_ms);
			count++;
			nvl_text_join(names, ", ", "%s", other->node);
		}
		if (count > FEW_NAMES && count == nvl_answers_replied(&incidents->answers))
			nvl_text_setf(names, "all %zu hosts", count);
		if (from_ms != NVL_UNKNOWN)
			fprintf(out, "not watched after %s: %s\n", nvl_time_text(from_ms).text,
				names);
		else if (until_ms == NVL_UNKNOWN)
			fprintf(out, "not watched, as the journal keeps no incidents: %s\n", names);
		else
			fprintf(out, "not watched before %s: %s\n", nvl_time_text(until_ms).text,
				names);
	}
	free(printed);
}

static void add_jobs(struct json_object *object, const struct nvl_incident *incident)
{
	struct json_object *array;

	if (!incident->nr_jobs && !incident->jobs_complete)
		return;
	array = nvl_json_add_array(object, "jobs");
	array_for_each(hit, incident->jobs, incident->nr_jobs) {
		struct json_object *item = nvl_json_append_object(array);

		nvl_json_add_text(item, "kind", nvl_name(&nvl_job_kinds, hit->job.kind));
		nvl_json_add_text(item, "id", hit->job.id);
		nvl_json_add_text(item, "name", hit->job.name);
		nvl_json_add_text(item, "user", hit->user);
		nvl_json_add(item, "on_suspect", json_object_new_boolean(hit->on_suspect));
	}
	nvl_json_add(object, "jobs_complete", json_object_new_boolean(incident->jobs_complete));
}

struct json_object *nvl_json_from_incident(const struct nvl_incident *incident)
{
	struct json_object *object = nvl_json_from_finding(&incident->finding);

	nvl_json_add_text(object, "id", incident->id);
	nvl_json_add_s64(object, "began_ms", incident->began_ms);
	if (incident->began_earlier)
		nvl_json_add(object, "began_earlier", json_object_new_boolean(true));
	nvl_json_add_s64(object, "worst_ms", incident->worst_ms);
	nvl_json_add_s64(object, "ended_ms", incident->ended_ms);
	nvl_json_add_text(object, "ended_by",
			  incident->end ? nvl_name(&nvl_incident_ends, incident->end) : "");
	nvl_json_add_s64(object, "cleared_ms", incident->cleared_ms);
	nvl_json_add_s64(object, "last_seen_ms", incident->last_seen_ms);
	nvl_json_add_s64(object, "reboots", incident->reboots);
	nvl_json_add_s64(object, "repaired_ms", incident->repaired_ms);
	nvl_json_add_text(object, "repair_reason", incident->repair_reason);
	add_jobs(object, incident);
	return object;
}

void nvl_json_add_unwatched(struct json_object *root, const struct nvl_incidents *incidents)
{
	struct json_object *array = nvl_json_add_array(root, "not_watched");

	array_for_each(unwatched, incidents->unwatched, incidents->nr_unwatched) {
		struct json_object *item = nvl_json_append_object(array);

		nvl_json_add_text(item, "node", unwatched->node);
		nvl_json_add_s64(item, "from_ms", unwatched->from_ms);
		nvl_json_add_s64(item, "until_ms", unwatched->until_ms);
	}
}
