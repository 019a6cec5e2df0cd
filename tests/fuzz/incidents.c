// SPDX-License-Identifier: GPL-2.0
/* Replies to /v1/incidents, one a line. */
#include <string.h>

#include "base/json_path.h"
#include "fuzz.h"
#include "incident/output.h"

#define MAX_REPLIES 4

/* A reply holds documents as text. Here they are objects, so that their values are mutated too. */
static void turn_into_text(struct json_object *list, const char *key)
{
	for (size_t i = 0; i < nvl_json_length(list); i++) {
		struct json_object *item = nvl_json_item(list, i), *value = nvl_json_at(item, key);

		if (json_object_is_type(value, json_type_object))
			json_object_object_add(item, key,
					       json_object_new_string(nvl_json_text(value)));
	}
}

static int answer(void *input, const struct nvl_journal_query *query, const struct nvl_args *params,
		  struct nvl_answers *answers, struct nvl_error *err)
{
	for (char *rest = input, *line;
	     answers->count < MAX_REPLIES && (line = strsep(&rest, "\n"));) {
		struct nvl_answer added = { .live = answers->count % 2 };

		if (nvl_json_parse(line, strlen(line), &added.reply, err))
			continue;
		turn_into_text(nvl_json_at(added.reply, "episodes"), "finding");
		turn_into_text(nvl_json_at(added.reply, "evidence"), "snapshot");
		turn_into_text(nvl_json_at(added.reply, "hardware"), "snapshot");
		nvl_text_set(added.node, nvl_json_text_at(added.reply, "node"));
		*array_add(answers->list, answers->count) = added;
	}
	return 0;
}

static void run(char *input, size_t size)
{
	const struct nvl_incident_request request = { NVL_UNKNOWN, .ask = answer,
						      .context = input };
	struct nvl_part part = { "tray14", "gpu3" };
	struct nvl_incidents incidents;
	struct nvl_error err;
	char *text;
	FILE *out = open_memstream(&text, &size);

	if (nvl_incidents_gather(&incidents, &request, &err))
		fuzz_fail("%s", err.text);
	if (nvl_incidents_resolve_part(&incidents, NULL, &part, &err))
		fuzz_check_error(&err);
	nvl_incidents_print_unwatched(out, &incidents);
	nvl_for_each_incident(incident, &incidents) {
		struct nvl_snapshot *snap = nvl_incident_snapshot(&incidents, incident);

		if (incident->ended_ms != NVL_UNKNOWN && incident->ended_ms < incident->began_ms)
			fuzz_fail("an incident ends before it begins");
		nvl_incident_print(out, incident, nvl_incident_concerns(incident, &part));
		json_object_put(nvl_json_from_incident(incident));
		nvl_snapshot_free(snap);
	}
	fclose(out);
	if (strpbrk(text, "\033\r\b"))
		fuzz_fail("a control character reached the terminal");
	free(text);
	nvl_incidents_free(&incidents);
}

static const struct fuzz_target incidents_target = { "incidents", run, .json_lines = true };
FUZZ_TARGET(incidents_target);
