// SPDX-License-Identifier: GPL-2.0
/* From causes to findings, in words. */
#include <stdlib.h>
#include <string.h>

#include "health/policy.h"

#define MAX_EVIDENCE 5 /* on a screen */
#define BRIEF_VICTIM_LEN 128
/* Ten points of priority outweigh the victims and a link's risk together. */
#define PRIORITY_WEIGHT 100.0
#define MAX_VICTIMS_WEIGHT 800

#define append(array, fmt, ...) nvl_text_setf(array, "%s" fmt, array, ##__VA_ARGS__)

void nvl_place_set(struct nvl_place *place, const struct nvl_node *node,
		   const struct nvl_device *dev, const struct nvl_port *port)
{
	const struct nvl_device *position = node ? nvl_node_position(node) : NULL;

	nvl_text_set(place->node, node ? node->name : "");
	nvl_text_set(place->device, dev ? dev->name : "");
	nvl_text_set(place->pci, dev ? dev->pci : "");
	nvl_text_set(place->port, port ? nvl_port_name(port).text : "");
	place->tray = position ? position->tray : NVL_UNKNOWN;
	place->slot = position ? position->slot : NVL_UNKNOWN;
	place->module_id = dev ? dev->module_id : NVL_UNKNOWN;
}

void nvl_place_name(char *name, size_t size, const struct nvl_place *place)
{
	const char *device = place->device[0] ? place->device : place->pci;

	nvl_text_format(name, size, "%s%s%s%s%s", place->node,
			place->node[0] && device[0] ? " " : "", device, place->port[0] ? " " : "",
			place->port);
}

static void place_symptom(struct nvl_place *place, const struct symptom *symptom)
{
	nvl_place_set(place, symptom->node, symptom->dev, NULL);
	nvl_text_set(place->pci, symptom->pci);
	nvl_text_set(place->port, nvl_symptom_port(symptom).text);
}

/* Whether the suspect is the lead's device, or a link of it. */
static bool blames_device(const struct cause *cause)
{
	return cause->scope == NVL_SCOPE_LINK || cause->scope == NVL_SCOPE_GPU ||
	       cause->lead->xid.class == NVL_XID_SWITCH;
}

void nvl_finding_blame_domain(struct nvl_finding *finding)
{
	nvl_text_set(finding->suspect, finding->rack_label[0] ? finding->rack_label : "the domain");
}

static void place_cause(struct nvl_finding *finding, const struct cause *cause)
{
	const struct symptom *lead = cause->lead;
	const char *switches = cause->switches;
	struct nvl_place *at = &finding->at;

	if (blames_device(cause))
		place_symptom(at, lead);
	else if (!cause->hostless)
		nvl_place_set(at, lead->node, nvl_device_find(lead->node, switches), NULL);
	if (cause->scope != NVL_SCOPE_LINK)
		at->port[0] = '\0';

	nvl_place_name(finding->suspect, sizeof(finding->suspect), at);
	if (lead->xid.class == NVL_XID_SWITCH && !at->device[0])
		nvl_text_setf(finding->suspect, "%s%sswitch %s", at->node, at->node[0] ? " " : "",
			      at->pci);
	else if (cause->scope == NVL_SCOPE_SWITCH && !at->device[0])
		append(finding->suspect, "%s%s%s", at->node[0] ? ": " : "",
		       strchr(switches, ':') ? "switch " : "", *switches ? switches : "a switch");
	else if (!finding->suspect[0] && cause->scope == NVL_SCOPE_TRAY)
		nvl_text_set(finding->suspect, "the host");
	else if (!finding->suspect[0])
		nvl_finding_blame_domain(finding);
	if (cause->inferred)
		append(finding->suspect, " (inferred)");
}

/* A switch says that a GPU did not answer, and at that moment a GPU logs a fault of its own. */
static bool is_of_blamed_gpu(const struct cause *cause, const struct symptom *symptom)
{
	return cause->companion && cause->lead->xid.class == NVL_XID_SWITCH &&
	       cause->lead->xid.culprit == NVL_CULPRIT_GPU &&
	       nvl_symptoms_same_device(symptom, cause->companion);
}

/* Whether a symptom is the suspect's own, as against a victim's. */
static bool is_own(const struct cause *cause, const struct symptom *symptom)
{
	if (is_of_blamed_gpu(cause, symptom))
		return true;
	if (symptom->origin && !symptom->dev && !symptom->pci[0] && blames_device(cause))
		return symptom->node == cause->lead->node;
	return (blames_device(cause) || (!cause->lead->dev && !cause->lead->pci[0])) &&
	       nvl_symptoms_same_device(symptom, cause->lead);
}

/* The logged message about the lead's fault, if there is one. */
static const struct symptom *find_xid(const struct symptom *lead)
{
	if (lead->xid.kind)
		return lead;
	for_each_member(symptom, lead->cause)
		if (symptom->xid.kind && symptom->group == lead->group &&
		    symptom->link == lead->link && nvl_symptoms_same_device(symptom, lead))
			return symptom;
	return NULL;
}

static void name_companion(struct nvl_finding *finding, const struct cause *cause)
{
	const struct symptom *other = cause->companion;

	if (nvl_symptoms_same_device(other, cause->lead))
		append(finding->summary, ", then %s", other->summary);
	else
		append(finding->summary, ", with %s %d on %s",
		       other->xid.kind == NVL_EVENT_SXID ? "SXid" : "Xid", other->xid.code,
		       other->dev ? other->dev->name : other->pci);
}

static void write_summary(struct nvl_finding *finding, const struct cause *cause)
{
	const struct symptom *lead = cause->lead, *xid = find_xid(lead);

	if (cause->rule == RULE_CAUSE_UNSEEN)
		nvl_text_setf(finding->summary,
			      "has %zu victims, but no evidence on the GPUs of a cause",
			      finding->nr_victims);
	else if (cause->rule == RULE_TRAY_SILENT && finding->nr_victims)
		nvl_text_setf(finding->summary,
			      "%s, and is the likely cause of errors on %zu GPU%s", lead->summary,
			      finding->nr_victims, finding->nr_victims == 1 ? "" : "s");
	else if (cause->summary[0])
		nvl_text_set(finding->summary, cause->summary);
	else if (xid != lead)
		nvl_text_set(finding->summary, lead->summary);
	else if (lead->group == GROUP_DOWN)
		nvl_text_set(finding->summary, "went down");

	if (xid && !finding->summary[0])
		nvl_text_setf(finding->summary, "logged %s", xid->summary);
	else if (xid && xid->group != GROUP_SECONDARY)
		append(finding->summary, " (%s)", xid->summary);
	if (cause->companion)
		name_companion(finding, cause);
	if (xid)
		finding->xid = xid->xid;
	/* Many symptoms together, or a victim's alone, may point away from the usual culprit. */
	if ((cause->rule != lead->rule && !blames_device(cause)) || cause->inferred ||
	    lead->rule == RULE_REMOTE_ERRORS)
		finding->xid.culprit = NVL_CULPRIT_UNKNOWN;
	if (!xid || xid->severity != lead->severity)
		xid = lead;
	nvl_text_set(finding->action, cause->action ?: xid->action);
	if (!lead->cleared_by)
		return;
	append(finding->summary, "; cleared by %s", lead->cleared_by);
	nvl_text_set(finding->action, "no action needed unless it recurs");
}

struct item {
	char text[2 * NVL_SENTENCE_SIZE];
};

static struct item describe(const struct symptom *symptom, bool with_link, bool with_detail)
{
	bool linked = with_link && nvl_symptom_port(symptom).text[0];
	bool detailed = with_detail && symptom->detail[0];
	struct item item;

	nvl_text_setf(item.text, "%s%s%s%s%s%s", linked ? nvl_symptom_port(symptom).text : "",
		      linked ? " " : "", symptom->summary, detailed ? " (" : "",
		      detailed ? symptom->detail : "", detailed ? ")" : "");
	return item;
}

/* Add the suspect's own symptoms that are @effects, or else the others. */
static void list_evidence(struct message_list *list, const struct cause *cause, bool effects)
{
	for_each_member(symptom, cause) {
		bool other_link = cause->scope != NVL_SCOPE_LINK ||
				  symptom->link != cause->lead->link;
		struct item item;

		if (!is_own(cause, symptom) || !!symptom->origin != effects)
			continue;
		item = describe(symptom, other_link, true);
		if (is_of_blamed_gpu(cause, symptom))
			nvl_text_setf(item.text, "%s %s",
				      symptom->dev ? symptom->dev->name : symptom->pci, item.text);
		nvl_message_list_add(list, item.text, list->count < MAX_EVIDENCE);
	}
}

static void write_evidence(struct nvl_finding *finding, const struct context *ctx,
			   const struct cause *cause)
{
	struct message_list list = {};

	list_evidence(&list, cause, false);
	list_evidence(&list, cause, true);
	if (!list.count) {
		char name[NVL_SENTENCE_SIZE], *example;
		struct nvl_place at;

		place_symptom(&at, cause->lead);
		nvl_place_name(name, sizeof(name), &at);
		example =
			xasprintf("for one, %s: %s", name, describe(cause->lead, false, true).text);
		nvl_message_list_add(&list, example, true);
		free(example);
	}
	nvl_message_list_write(&list,
			       nvl_textf(".%s%s", cause->note ? " " : "", cause->note ?: "").text,
			       ctx->health, finding->message, sizeof(finding->message),
			       &finding->full_message);
}

static s64 age_of(const struct context *ctx, const struct symptom *symptom)
{
	if (nvl_health_of_logs(ctx->health) || !nvl_symptom_timed(symptom) ||
	    symptom->when.clock != SPAN_COMMON)
		return NVL_UNKNOWN;
	return -symptom->when.first_ms;
}

static void write_onset(struct nvl_finding *finding, const struct context *ctx,
			const struct cause *cause)
{
	const struct symptom *first = NULL;

	for_each_member(symptom, cause)
		if (nvl_symptom_timed(symptom) && symptom->group == cause->lead->group &&
		    (!first || symptom->when.first_ms < first->when.first_ms))
			first = symptom;
	if (!first)
		return;
	finding->age_ms = age_of(ctx, first);
	if (first->stamp[0])
		nvl_text_set(finding->began, first->stamp);
	else if (ctx->snap->time_ms > finding->age_ms)
		nvl_text_set(finding->began,
			     nvl_time_text(ctx->snap->time_ms - finding->age_ms).text);
}

static int compare_victims(const void *left, const void *right)
{
	const struct nvl_victim *a = left, *b = right;
	int order = compare(b->age_ms, a->age_ms);

	order = order ?: strverscmp(a->at.node, b->at.node);
	order = order ?: strverscmp(a->at.device, b->at.device);
	return order ?: strcmp(a->at.pci, b->at.pci);
}

static void finish_victim(struct nvl_victim *victim, const struct context *ctx,
			  struct message_list *list)
{
	if (victim)
		nvl_message_list_write(list, "", ctx->health, victim->message,
				       sizeof(victim->message), &victim->full_message);
}

/* One victim for each device with symptoms that are @cleared, or else that still count. */
static void write_victims(struct nvl_finding *finding, const struct context *ctx,
			  const struct cause *cause, bool cleared)
{
	const struct symptom *first = NULL;
	struct nvl_victim *victim = NULL;
	struct message_list list = {};

	for_each_member(symptom, cause) {
		bool secondary = symptom->group == GROUP_SECONDARY;

		if (is_own(cause, symptom) || !!symptom->cleared_by != cleared)
			continue;
		if (!victim || !nvl_symptoms_same_device(symptom, first)) {
			finish_victim(victim, ctx, &list);
			first = symptom;
			victim = array_add(finding->victims, finding->nr_victims);
			place_symptom(&victim->at, symptom);
			victim->age_ms = NVL_UNKNOWN;
			victim->only_warns = true;
			if (secondary)
				victim->at.port[0] = '\0';
		}
		victim->only_warns &= secondary || symptom->origin;
		victim->age_ms = max(victim->age_ms, age_of(ctx, symptom));
		nvl_message_list_add(&list, describe(symptom, !secondary, false).text,
				     list.brief_len <= BRIEF_VICTIM_LEN);
	}
	finish_victim(victim, ctx, &list);
	array_sort(finding->victims, finding->nr_victims, compare_victims);
}

static void init_finding(struct nvl_finding *finding, const struct context *ctx, enum rule_id rule,
			 enum nvl_verdict severity)
{
	*finding = (struct nvl_finding){ .severity = severity,
					 .rule = nvl_rules[rule].name,
					 .scope = nvl_rules[rule].scope,
					 .age_ms = NVL_UNKNOWN,
					 .quiet_ms = NVL_UNKNOWN,
					 .weight = PRIORITY_WEIGHT * nvl_rules[rule].priority };
	nvl_place_set(&finding->at, NULL, NULL, NULL);
	nvl_text_set(finding->action, nvl_rules[rule].action ?: "");
	if (!ctx->domain || nvl_health_of_logs(ctx->health))
		return;
	nvl_text_set(finding->domain, ctx->domain->id);
	nvl_text_set(finding->rack_name, ctx->domain->name);
	nvl_text_set(finding->rack_label, ctx->domain->label);
}

/* One bad link goes from rule to rule as it retrains, drops and returns, so they share a key. */
static void write_key(struct nvl_finding *finding, const char *part)
{
	const struct nvl_place *at = &finding->at;
	const char *device = at->device[0] ? at->device : at->pci;
	const char *const names[] = { at->node[0] ? at->node : finding->domain,
				      *device ? device : part, at->port };
	char path[sizeof(finding->key)] = "";

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (*names[i])
			nvl_text_join(path, "/", "%s", names[i]);
	nvl_text_setf(finding->key, "%s:%s",
		      finding->scope == NVL_SCOPE_LINK ? "link" : finding->rule, path);
}

struct nvl_finding *nvl_finding_add(const struct context *ctx, enum rule_id rule,
				    enum nvl_verdict severity, const char *host, const char *part)
{
	struct nvl_finding *finding = array_add(ctx->health->findings, ctx->health->nr_findings);

	init_finding(finding, ctx, rule, severity);
	nvl_text_set(finding->at.node, host);
	write_key(finding, part);
	return finding;
}

static void write_finding(struct nvl_finding *finding, const struct context *ctx,
			  const struct cause *cause, bool cleared)
{
	const struct symptom *lead = cause->lead;

	init_finding(finding, ctx, cause->rule, NVL_VERDICT_WARN);
	/* Its victims do not turn a silent tray into a failed one: it may only be unreachable. */
	for_each_member(symptom, cause)
		if (!!symptom->cleared_by == cleared &&
		    (symptom == lead || lead->group != GROUP_NO_DATA))
			finding->severity = nvl_verdict_worse(finding->severity, symptom->severity);
	finding->scope = cause->scope;
	finding->inferred = cause->inferred;
	finding->cleared = lead->cleared_by;
	place_cause(finding, cause);
	write_key(finding, cause->switches);
	write_victims(finding, ctx, cause, cleared);
	write_summary(finding, cause);
	write_evidence(finding, ctx, cause);
	write_onset(finding, ctx, cause);
	if (cause->rule == lead->rule)
		finding->weight = PRIORITY_WEIGHT * lead->priority;
	finding->weight += lead->weight + fmin((double)finding->nr_victims, MAX_VICTIMS_WEIGHT);
}

void nvl_write_findings(const struct context *ctx, const struct cause *cause)
{
	struct nvl_health *health = ctx->health;
	struct nvl_finding *finding;
	bool counts = false;

	if (cause->lead->cleared_by)
		write_finding(array_add(health->cleared, health->nr_cleared), ctx, cause, true);
	for_each_member(symptom, cause)
		counts |= !symptom->cleared_by;
	if (!counts)
		return;
	finding = array_add(health->findings, health->nr_findings);
	write_finding(finding, ctx, cause, false);
	if (finding->cleared && finding->severity == NVL_VERDICT_FAIL)
		nvl_text_set(finding->action, "reset the victims' GPUs");
	nvl_mark_past(ctx, cause, finding);
	nvl_acknowledge_cause(ctx, cause, finding);
	nvl_note_cause(ctx, cause, finding);
}
