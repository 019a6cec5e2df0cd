// SPDX-License-Identifier: GPL-2.0
/* What "nvlctl ack" prints: the list, and the outcome of a change. */
#include <errno.h>
#include <string.h>

#include "ack.h"
#include "format/findings.h"
#include "model/part.h"

#define FEW_FINDINGS 10

static const char *state_of(const struct nvl_ack_match *match)
{
	if (match->ack->kind != NVL_ACK_ACK)
		return match->ack->kind == NVL_ACK_REPAIR ? "repaired" : "cleared";
	return match->left_ms ? "acknowledged" : match->ended ? "ended" : "expired";
}

static struct json_object *json_from_match(const struct nvl_ack_match *match)
{
	struct json_object *object = nvl_json_from_ack(match->ack);

	nvl_json_add_s64(object, "age_ms", match->age_ms);
	nvl_json_add_text(object, "part", nvl_ack_part(match->ack).text);
	nvl_json_add_text(object, "state", state_of(match));
	nvl_json_add_s64(object, "left_ms", match->left_ms ?: NVL_UNKNOWN);
	nvl_json_add_text(object, "stored_on", match->holder->name);
	nvl_json_add_text(object, "domain", match->domain->id);
	nvl_json_add_text(object, "rack_name", match->domain->name);
	return object;
}

static struct json_object *new_document(const struct ack_view *view)
{
	struct json_object *root = json_object_new_object();

	nvl_json_add_s64(root, "schema", NVL_JSON_SCHEMA);
	nvl_json_add(root, "simulated",
		     json_object_new_boolean(nvl_snapshot_simulated(view->snap)));
	return root;
}

static const char *label_of(const struct ack_view *view)
{
	return nvl_snapshot_simulated(view->snap) ? "[simulated] " : "";
}

static void print_match(const struct ack_view *view, const struct nvl_ack_match *match)
{
	const struct nvl_ack *ack = match->ack;

	printf("%s%s %s", label_of(view), nvl_ack_part(ack).text, state_of(match));
	if (match->left_ms)
		printf(" until %s", nvl_time_text(ack->until_ms).text);
	putchar('\n');
	if (view->domains.count > 1 || match->domain->name[0])
		printf("  rack     %s\n", nvl_domain_label(match->domain));
	if (ack->reason[0])
		printf("  reason   %s\n", ack->reason);
	printf("  made     %s%s%s, stored on %s\n", nvl_time_text(ack->time_ms).text,
	       ack->user[0] ? " by " : "", ack->user, match->holder->name);
}

static void print_covers(const struct nvl_ack *ack, bool all)
{
	const char *title = "covers";
	size_t shown = 0;

	if (!ack->device[0]) {
		printf("  %-8s the tray being off, starting or released\n", title);
		title = "";
	}
	nvl_for_each_cover(cover, ack) {
		if (cover->victims || nvl_cover_is_vacancy(cover) ||
		    (shown++ >= FEW_FINDINGS && !all))
			continue;
		printf("  %-8s %s %s: %s%s%s%s%s\n", title,
		       nvl_name(&nvl_verdicts, cover->severity), cover->rule, cover->device,
		       cover->device[0] ? " " : "", cover->port, cover->port[0] ? " " : "",
		       cover->summary);
		title = "";
	}
	if (shown > FEW_FINDINGS && !all)
		printf("           and %zu more (--all lists them)\n", shown - FEW_FINDINGS);
}

static bool is_wanted(const struct nvl_ack_match *match, const struct nvl_part *part, bool all)
{
	const struct nvl_ack *ack = match->ack;
	bool same_tray = !part->node[0] || !strcmp(part->node, ack->node) ||
			 (match->node && !strcmp(part->node, match->node->name));

	/* A part lies within an acknowledgement, or holds it. */
	return (all || match->left_ms) && same_tray &&
	       (nvl_ack_holds(ack, part->device, part->port) ||
		nvl_part_covers(part, part->node, ack->device, ack->port));
}

static bool may_hold_more(const struct nvl_node *node)
{
	return node->state != NVL_NODE_LIVE && !node->nr_acks && nvl_node_is_host(node);
}

static void list_as_text(const struct ack_view *view, const struct nvl_part *part, bool all)
{
	const char *before = "";
	size_t shown = 0;

	nvl_for_each_match(match, &view->acks) {
		if (!is_wanted(match, part, all))
			continue;
		fputs(shown++ ? "\n" : "", stdout);
		print_match(view, match);
		if (match->ack->kind == NVL_ACK_ACK)
			print_covers(match->ack, all);
	}
	if (!shown)
		printf("%sNothing is acknowledged.\n", label_of(view));
	nvl_for_each_node(node, view->snap) {
		if (!may_hold_more(node))
			continue;
		printf("%s%s", *before ? before : "\nSilent, so what they store is not listed: ",
		       node->name);
		before = ", ";
	}
	fputs(*before ? "\n" : "", stdout);
}

static void list_as_json(const struct ack_view *view, const struct nvl_part *part, bool all)
{
	struct json_object *root = new_document(view), *array = nvl_json_add_array(root, "acks");

	nvl_for_each_match(match, &view->acks)
		if (is_wanted(match, part, all))
			json_object_array_add(array, json_from_match(match));
	array = nvl_json_add_array(root, "silent");
	nvl_for_each_node(node, view->snap)
		if (may_hold_more(node))
			json_object_array_add(array, json_object_new_string(node->name));
	nvl_json_print(root);
}

int ack_list(const struct ack_view *view, const char *text, bool all, bool json,
	     struct nvl_error *err)
{
	struct nvl_part part = {};
	int ret = text ? nvl_part_parse(&part, text, err) : 0;

	if (view->snap->nr_summaries)
		return nvl_fail(err, EINVAL,
				"a fleet's sums hold no acknowledgements; add --domain RACK");
	if (!ret && text &&
	    !array_find(match, view->acks.list, view->acks.count,
			!strcmp(nvl_ack_part(match->ack).text, nvl_part_text(&part).text)))
		ret = nvl_part_resolve(&part, view->snap, err);
	if (ret)
		return ret;
	if (json)
		list_as_json(view, &part, all);
	else
		list_as_text(view, &part, all);
	return 0;
}

static __printf(2, 3) void warn(struct json_object *warnings, const char *fmt, ...)
{
	char text[1024];
	va_list args;

	va_start(args, fmt);
	nvl_text_vformat(text, sizeof(text), fmt, args);
	va_end(args);
	json_object_array_add(warnings, json_object_new_string(text));
}

static void find_warnings(struct json_object *warnings, const struct ack_view *view,
			  const struct nvl_ack_match *match, const char *unsaved)
{
	const struct nvl_ack *ack = match->ack;
	const char *own = match->holder->name;
	bool here = match->node == match->holder;

	if (unsaved)
		warn(warnings, "%s's nvld holds this in memory only, and a restart loses it: %s",
		     own, unsaved);
	if (ack->kind == NVL_ACK_ACK && here && !ack->device[0] &&
	    nvl_domain_is_rack(match->domain))
		warn(warnings,
		     "this is stored on %s itself, and nobody sees it while %s is off; before you power it off, run the same command on another tray",
		     own, own);
	if (ack->kind == NVL_ACK_ACK && ack->device[0] && !ack->nr_covers)
		warn(warnings, "%s shows no fault now, so this covers none%s",
		     nvl_ack_part(ack).text,
		     match->node && match->node->state == NVL_NODE_LIVE ?
			     "; one that comes later will count" :
			     "; for a tray that is off, name the tray");
	if (ack->kind == NVL_ACK_ACK && !ack->device[0] && !match->node && match->domain->nr_vacant)
		warn(warnings,
		     "[rack] trays does not say which positions are meant to be empty; make sure that %s is the tray that is off",
		     ack->node);
	if (ack->kind == NVL_ACK_ACK && ack->tray < 0 && match->node &&
	    nvl_node_unheard(match->node) && match->domain->nr_missing_trays)
		warn(warnings,
		     "the position of %s is not known, so its alert ends only if that is its host name; if not, name it as positionN",
		     ack->node);
	if (ack->kind == NVL_ACK_REPAIR && !here)
		warn(warnings,
		     "%s's own nvld does not learn of this: its /metrics still count the earlier evidence, and so does every reader if a link's errors return within the hour; to avoid that, run the same command on %s",
		     ack->node, ack->node);
}

/* Those of the part, those of the GPU or tray that holds it, and any that this acknowledges. */
static bool concerns(const struct nvl_finding *finding, const struct nvl_ack_match *match)
{
	const struct nvl_ack *ack = match->ack;
	const struct nvl_place *at = &finding->at;

	if (!strcmp(finding->acknowledged.part, nvl_ack_part(ack).text))
		return true;
	if (!match->node)
		return false;
	if (!at->node[0] || finding->cleared)
		if (array_find(victim, finding->victims, finding->nr_victims,
			       !strcmp(victim->at.node, match->node->name)))
			return true;
	return !strcmp(at->node, match->node->name) &&
	       nvl_ack_holds(ack, at->device[0] ? at->device : ack->device,
			     at->port[0] ? at->port : ack->port);
}

static void report_as_text(const struct ack_view *view, const struct nvl_ack_match *match,
			   const struct nvl_health *health)
{
	char headline[NVL_HEADLINE_SIZE];
	size_t shown = 0;

	print_match(view, match);
	nvl_for_each_finding(finding, health)
		if (concerns(finding, match) && shown++ < FEW_FINDINGS)
			printf("  %-8s %s %s: %s %s\n",
			       nvl_finding_acknowledged(finding) ? "covered" : "counts",
			       nvl_name(&nvl_verdicts, finding->severity), finding->rule,
			       finding->suspect, finding->summary);
	if (shown > FEW_FINDINGS)
		printf("           and %zu more (nvlctl check lists them)\n", shown - FEW_FINDINGS);
	nvl_findings_headline(headline, health);
	printf("  verdict  %s\n", headline);
	if (match->ack->kind == NVL_ACK_REPAIR)
		puts("Earlier evidence no longer counts. A fault that is present, or returns, does.");
}

static void report_as_json(const struct ack_view *view, const struct nvl_ack_match *match,
			   const struct nvl_health *health, bool saved,
			   struct json_object *warnings)
{
	struct json_object *root = new_document(view), *findings;

	nvl_json_add(root, "ack", json_from_match(match));
	nvl_json_add(root, "saved", json_object_new_boolean(saved));
	nvl_json_add(root, "warnings", json_object_get(warnings));
	nvl_json_add_text(root, "verdict", nvl_name(&nvl_verdicts, health->verdict));
	findings = nvl_json_add_array(root, "findings");
	nvl_for_each_finding(finding, health)
		if (concerns(finding, match))
			json_object_array_add(findings, nvl_json_from_finding(finding));
	nvl_json_print(root);
}

void ack_report(const struct ack_view *view, const struct nvl_ack *ack, const char *unsaved,
		bool json)
{
	struct nvl_ack_match match = nvl_ack_match_one(&view->domains, view->own, ack);
	struct json_object *warnings = json_object_new_array();
	struct nvl_health health;

	nvl_health_judge_domains(&health, view->snap, &view->domains, view->limits);
	find_warnings(warnings, view, &match, unsaved);
	if (json)
		report_as_json(view, &match, &health, !unsaved, warnings);
	else
		report_as_text(view, &match, &health);
	fflush(stdout);
	for (size_t i = 0; !json && i < json_object_array_length(warnings); i++)
		nvl_log("warning: %s",
			json_object_get_string(json_object_array_get_idx(warnings, i)));
	json_object_put(warnings);
	nvl_health_free(&health);
}
