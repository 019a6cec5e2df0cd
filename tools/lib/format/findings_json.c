// SPDX-License-Identifier: GPL-2.0
/* A verdict as JSON. */
#include "format/checks.h"
#include "format/findings.h"
#include "format/json.h"

static void add_place(struct json_object *object, const struct nvl_place *at)
{
	nvl_json_add_text(object, "node", at->node);
	nvl_json_add_s64(object, "tray", at->tray);
	nvl_json_add_s64(object, "slot", at->slot);
	nvl_json_add_text(object, "device", at->device);
	nvl_json_add_s64(object, "module_id", at->module_id);
	nvl_json_add_text(object, "pci", at->pci);
	nvl_json_add_text(object, "port", at->port);
}

static struct json_object *json_from_xid(const struct nvl_xid *xid)
{
	struct json_object *object = json_object_new_object();

	nvl_json_add_s64(object, "code", xid->code);
	nvl_json_add_text(object, "unit", xid->code == NVL_XID_RECOVERY_ACTION ? "" : xid->unit);
	nvl_json_add_s64(object, "link", xid->link);
	nvl_json_add_s64(object, "subcode", xid->subcode);
	nvl_json_add_text(object, "meaning", xid->meaning);
	return object;
}

static struct json_object *json_from_acknowledged(const struct nvl_acknowledged *mark)
{
	struct json_object *object = json_object_new_object();

	nvl_json_add_text(object, "reason", mark->reason);
	nvl_json_add_s64(object, "until_ms", mark->until_ms);
	nvl_json_add_s64(object, "left_ms", mark->left_ms);
	nvl_json_add_text(object, "part", mark->part);
	nvl_json_add_text(object, "user", mark->user);
	return object;
}

static struct json_object *json_from_past(const struct nvl_finding *finding)
{
	struct json_object *object = json_object_new_object();
	char command[sizeof(finding->repair_part) + 32];

	nvl_text_setf(command, "nvlctl ack %s --repaired", finding->repair_part);
	nvl_json_add_s64(object, "quiet_ms", finding->quiet_ms);
	nvl_json_add_text(object, "part", finding->repair_part);
	nvl_json_add_text(object, "command", finding->repair_part[0] ? command : "");
	return object;
}

struct json_object *nvl_json_from_finding(const struct nvl_finding *finding)
{
	struct json_object *object = json_object_new_object(), *victims;

	nvl_json_add_text(object, "severity", nvl_name(&nvl_verdicts, finding->severity));
	nvl_json_add_text(object, "rule", finding->rule);
	nvl_json_add_text(object, "key", finding->key);
	nvl_json_add_text(object, "scope", nvl_name(&nvl_scopes, finding->scope));
	nvl_json_add(object, "inferred", json_object_new_boolean(finding->inferred));
	if (finding->cleared)
		nvl_json_add(object, "cleared", json_object_new_boolean(true));
	if (nvl_finding_acknowledged(finding))
		nvl_json_add(object, "acknowledged",
			     json_from_acknowledged(&finding->acknowledged));
	if (finding->past)
		nvl_json_add(object, "past", json_from_past(finding));
	nvl_json_add_text(object, "domain", finding->domain);
	nvl_json_add_text(object, "rack_name", finding->rack_name);
	add_place(object, &finding->at);
	nvl_json_add_text(object, "suspect", finding->suspect);
	nvl_json_add_text(object, "summary", finding->summary);
	nvl_json_add_text(object, "message", nvl_finding_message(finding));
	nvl_json_add_text(object, "action", finding->action);
	nvl_json_add_text(object, "began", finding->began);
	nvl_json_add_s64(object, "age_ms", finding->age_ms);
	nvl_json_add_text(object, "culprit", nvl_culprit_name(finding->xid.culprit));
	if (finding->xid.code)
		nvl_json_add(object, finding->xid.kind == NVL_EVENT_SXID ? "sxid" : "xid",
			     json_from_xid(&finding->xid));

	victims = nvl_json_add_array(object, "victims");
	nvl_for_each_victim(victim, finding) {
		struct json_object *element = nvl_json_append_object(victims);

		add_place(element, &victim->at);
		nvl_json_add_text(element, "message", nvl_victim_message(victim));
		nvl_json_add_s64(element, "age_ms", victim->age_ms);
	}
	return object;
}

static struct json_object *json_from_coverage(const struct nvl_health *health)
{
	struct json_object *object = json_object_new_object();

	nvl_json_add_text(object, "selection", health->selection);
	nvl_json_add_s64(object, "log_lines", health->log_lines);
	nvl_json_add_s64(object, "log_events", health->log_events);
	if (nvl_health_of_logs(health))
		return object;
	nvl_json_add_s64(object, "nodes", health->totals.nodes);
	nvl_json_add_s64(object, "nodes_live", health->totals.nodes_live);
	nvl_json_add_s64(object, "gpus", health->totals.gpus);
	nvl_json_add_s64(object, "gpus_reporting", health->totals.gpus_reporting);
	nvl_json_add_s64(object, "links", health->totals.links);
	if (!nvl_totals_links_unknown(&health->totals))
		nvl_json_add_s64(object, "links_up", health->totals.links_up);
	nvl_json_add_s64(object, "window_ms", health->window_ms);
	return object;
}

struct json_object *nvl_json_from_health(const struct nvl_health *health)
{
	struct json_object *root = json_object_new_object(), *array;
	char headline[NVL_HEADLINE_SIZE];

	nvl_findings_headline(headline, health);
	nvl_json_add_s64(root, "schema", NVL_JSON_SCHEMA);
	nvl_json_add(root, "simulated", json_object_new_boolean(health->simulated));
	nvl_json_add(root, "replayed", json_object_new_boolean(health->replayed));
	nvl_json_add_saved(root, "saved", &health->saved);
	nvl_json_add_text(root, "verdict", nvl_name(&nvl_verdicts, health->verdict));
	nvl_json_add_text(root, "headline", headline);
	nvl_json_add(root, "covers", json_from_coverage(health));

	array = nvl_json_add_array(root, "findings");
	nvl_for_each_finding(finding, health)
		json_object_array_add(array, nvl_json_from_finding(finding));

	array = nvl_json_add_array(root, "cleared");
	array_for_each(finding, health->cleared, health->nr_cleared)
		json_object_array_add(array, nvl_json_from_finding(finding));

	nvl_json_add_checks(root, health);

	array = nvl_json_add_array(root, "notes");
	array_for_each(note, health->notes, health->nr_notes) {
		struct json_object *element = nvl_json_append_object(array);

		nvl_json_add_text(element, "rule", note->rule);
		nvl_json_add_text(element, "text", note->text);
	}

	array = nvl_json_add_array(root, "domains");
	array_for_each(domain, health->domains, health->nr_domains) {
		struct json_object *element = nvl_json_append_object(array);

		nvl_json_add_text(element, "id", domain->id);
		nvl_json_add_text(element, "rack_name", domain->name);
		nvl_json_add_text(element, "verdict", nvl_name(&nvl_verdicts, domain->verdict));
	}

	array = nvl_json_add_array(root, "risks");
	for (size_t i = 0; i < health->nr_risks; i++) {
		struct json_object *element = nvl_json_append_object(array);

		nvl_json_add_text(element, "domain", health->risks[i].domain);
		nvl_json_add_text(element, "rack_name",
				  nvl_health_domain_name(health, health->risks[i].domain));
		add_place(element, &health->risks[i].at);
		nvl_json_add_s64(element, "score", llround(health->risks[i].score));
		nvl_json_add_text(element, "reason", health->risks[i].reason);
	}
	if (health->hosts_unranked)
		nvl_json_add_s64(root, "hosts_unranked", health->hosts_unranked);
	return root;
}
