// SPDX-License-Identifier: GPL-2.0
/* Which findings make incidents, and how one is stored. */
#include <ctype.h>

#include "base/json_path.h"
#include "format/findings.h"
#include "incident/timeline.h"

bool nvl_finding_is_effect(const struct nvl_finding *finding)
{
	return finding->cleared || nvl_text_is(finding->rule, "cause-unseen", "remote-errors");
}

bool nvl_finding_is_incident(const struct nvl_finding *finding)
{
	/* Registration takes minutes after each boot, and fails if it lasts. */
	if (!strcmp(finding->rule, "fabric-state"))
		return finding->severity == NVL_VERDICT_FAIL;
	if (finding->scope == NVL_SCOPE_DOMAIN && !finding->nr_victims)
		return false;
	return finding->scope != NVL_SCOPE_SOURCE && strcmp(finding->rule, "gpu-released");
}

bool nvl_finding_outranks(const struct nvl_finding *finding, enum nvl_verdict severity,
			  double weight)
{
	if (finding->severity != severity)
		return nvl_verdict_worse(finding->severity, severity) == finding->severity;
	return finding->weight > weight;
}

char *nvl_finding_encode(const struct nvl_finding *finding)
{
	struct nvl_finding bare = *finding;
	struct json_object *object;
	char *text;

	bare.nr_victims = 0;
	bare.past = false;
	bare.acknowledged.left_ms = 0;
	bare.full_message = NULL;
	bare.age_ms = NVL_UNKNOWN;
	bare.began[0] = '\0';
	object = nvl_json_from_finding(&bare);
	text = xstrdup(nvl_json_text(object));
	json_object_put(object);
	return text;
}

static s64 number_at(struct json_object *object, const char *path)
{
	struct json_object *value = nvl_json_at(object, path);

	return nvl_json_is_count(value) ? min((s64)json_object_get_int64(value), (s64)INT32_MAX) :
					  NVL_UNKNOWN;
}

static void decode_xid(struct nvl_xid *xid, struct json_object *root,
		       struct nvl_incident_sources *sources)
{
	struct json_object *sxid = nvl_json_at(root, "sxid");
	struct json_object *object = sxid ?: nvl_json_at(root, "xid");

	for (enum nvl_culprit culprit = 0; culprit <= NVL_CULPRIT_HOST; culprit++)
		if (!strcmp(nvl_culprit_name(culprit), nvl_json_text_at(root, "culprit")))
			xid->culprit = culprit;
	if (number_at(object, "code") <= 0)
		return;
	xid->kind = sxid ? NVL_EVENT_SXID : NVL_EVENT_XID;
	xid->code = (int)number_at(object, "code");
	xid->link = (int)number_at(object, "link");
	xid->subcode = (int)number_at(object, "subcode");
	xid->meaning = nvl_sources_keep(sources, nvl_json_text_at(object, "meaning"));
	nvl_text_set(xid->unit, nvl_json_text_at(object, "unit"));
}

bool nvl_finding_decode(struct nvl_finding *finding, const char *text,
			struct nvl_incident_sources *sources)
{
	struct nvl_error ignored;
	struct json_object *root;
	int severity, scope;

	if (!text || nvl_json_parse(text, strlen(text), &root, &ignored))
		return false;
	severity = nvl_name_value(&nvl_verdicts, nvl_json_text_at(root, "severity"));
	scope = nvl_name_value(&nvl_scopes, nvl_json_text_at(root, "scope"));
	*finding = (struct nvl_finding){
		.severity = severity > NVL_VERDICT_PASS ? severity : NVL_VERDICT_UNKNOWN,
		.rule = nvl_sources_keep(sources, nvl_json_text_at(root, "rule")),
		.scope = scope >= 0 ? scope : NVL_SCOPE_TRAY,
		.inferred = json_object_get_boolean(nvl_json_at(root, "inferred")),
		.at = { .tray = number_at(root, "tray"),
			.slot = number_at(root, "slot"),
			.module_id = number_at(root, "module_id") },
	};
	nvl_text_set(finding->key, nvl_json_text_at(root, "key"));
	nvl_text_set(finding->domain, nvl_json_text_at(root, "domain"));
	nvl_text_set(finding->rack_name, nvl_json_text_at(root, "rack_name"));
	nvl_text_set(finding->at.node, nvl_json_text_at(root, "node"));
	nvl_text_set(finding->at.device, nvl_json_text_at(root, "device"));
	nvl_text_set(finding->at.pci, nvl_json_text_at(root, "pci"));
	nvl_text_set(finding->at.port, nvl_json_text_at(root, "port"));
	nvl_text_set(finding->suspect, nvl_json_text_at(root, "suspect"));
	nvl_text_set(finding->summary, nvl_json_text_at(root, "summary"));
	nvl_text_set(finding->message, nvl_json_text_at(root, "message"));
	nvl_text_set(finding->action, nvl_json_text_at(root, "action"));
	decode_xid(&finding->xid, root, sources);
	json_object_put(root);
	return finding->rule[0];
}

/* Take out each " for 42 s" that follows the word for a state. */
static void drop_durations(char *text)
{
	static const char *const states[] = { "down",	"training", "disabled",
					      "silent", "sample",   "in-progress" };

	for (char *at = text; (at = strstr(at, " for "));) {
		char *end = at + strlen(" for ");

		if (!isdigit((u8)*end) ||
		    !array_find(state, &states[0], ARRAY_SIZE(states),
				(size_t)(at - text) >= strlen(*state) &&
					!strncmp(at - strlen(*state), *state, strlen(*state)))) {
			at++;
			continue;
		}
		end += strspn(end, "0123456789.");
		end += *end == ' ';
		end += strspn(end, "abcdefghijklmnopqrstuvwxyz");
		memmove(at, end, strlen(end) + 1);
	}
}

void nvl_finding_drop_durations(struct nvl_finding *finding)
{
	drop_durations(finding->summary);
	drop_durations(finding->message);
	if (finding->full_message)
		drop_durations((char *)finding->full_message);
	nvl_for_each_victim(victim, finding) {
		drop_durations(victim->message);
		if (victim->full_message)
			drop_durations((char *)victim->full_message);
	}
}
