// SPDX-License-Identifier: GPL-2.0
/* An acknowledgement's list of symptoms: what goes into it, and what counts as the same again. */
#include <string.h>

#include "health/acks.h"
#include "health/policy.h"

static bool is_rule(const char *name, enum rule_id rule)
{
	return !strcmp(name, nvl_rules[rule].name);
}

static bool is_no_worse(enum nvl_verdict severity, const struct nvl_ack_cover *cover)
{
	return nvl_verdict_worse(severity, cover->severity) == cover->severity;
}

static bool takes_link_down(const char *rule)
{
	return is_rule(rule, RULE_LINK_DOWN) || is_rule(rule, RULE_C2C_DOWN) ||
	       is_rule(rule, RULE_LINK_FLAPPING);
}

/* A bad link goes from rule to rule. But one that stops is worse than one that is only noisy. */
static bool same_link_fault(const struct nvl_ack_cover *cover, const char *rule)
{
	return takes_link_down(cover->rule) || !takes_link_down(rule);
}

/* Where one rule stands for many faults, or counts what is missing, the words tell them apart. */
static bool words_matter(const struct symptom *symptom)
{
	switch (symptom->rule) {
	case RULE_LINKS_MISSING:
	case RULE_C2C_MISSING:
	case RULE_GPUS_MISSING:
	case RULE_GPU_NEEDS_RESET:
	case RULE_FABRIC_STATUS:
	case RULE_FABRIC_HEALTH:
		return true;
	default:
		return symptom->xid.kind;
	}
}

static struct nvl_ack_cover cover_of(const struct symptom *symptom)
{
	struct nvl_ack_cover cover = { .severity = symptom->severity };

	nvl_text_set(cover.rule, nvl_rules[symptom->rule].name);
	nvl_text_set(cover.device, nvl_symptom_device(symptom));
	nvl_text_set(cover.uuid, symptom->dev ? symptom->dev->uuid : "");
	/* A secondary error's link is only the one that the lost traffic happened to use. */
	if (symptom->group != GROUP_SECONDARY)
		nvl_text_set(cover.port, nvl_symptom_port(symptom).text);
	nvl_text_set(cover.summary, symptom->summary);
	if (symptom->rule == RULE_UNRECOGNIZED_ERROR)
		nvl_text_join(cover.summary, ": ", "%s", symptom->detail);
	return cover;
}

static bool same_place(const struct nvl_ack_cover *a, const struct nvl_ack_cover *b)
{
	return !a->victims && !strcmp(a->port, b->port) &&
	       (a->uuid[0] && b->uuid[0] ? !strcmp(a->uuid, b->uuid) :
					   !strcmp(a->device, b->device));
}

bool nvl_ack_lists_symptom(const struct nvl_ack *ack, const struct symptom *symptom)
{
	struct nvl_ack_cover wanted = cover_of(symptom);
	bool fatal_message = symptom->xid.kind && symptom->severity == NVL_VERDICT_FAIL;

	nvl_for_each_cover(cover, ack) {
		if (!same_place(cover, &wanted) || !is_no_worse(symptom->severity, cover))
			continue;
		if (wanted.port[0] && !fatal_message ?
			    same_link_fault(cover, wanted.rule) :
			    !strcmp(cover->rule, wanted.rule) &&
				    (!words_matter(symptom) ||
				     !strcmp(cover->summary, wanted.summary)))
			return true;
	}
	return false;
}

bool nvl_ack_lists_effect(const struct nvl_ack *ack, const struct symptom *symptom)
{
	return array_find(cover, ack->covers, ack->nr_covers,
			  cover->victims && is_rule(cover->rule, symptom->rule) &&
				  is_no_worse(symptom->severity, cover));
}

static void note_effect(struct nvl_ack *ack, const struct symptom *symptom)
{
	struct nvl_ack_cover *cover;

	if (nvl_ack_lists_effect(ack, symptom))
		return;
	cover = nvl_ack_add_cover(ack);
	nvl_text_set(cover->rule, nvl_rules[symptom->rule].name);
	cover->severity = symptom->severity;
	cover->victims = true;
}

void nvl_note_cause(const struct context *ctx, const struct cause *cause,
		    const struct nvl_finding *finding)
{
	struct nvl_ack *ack = ctx->new_ack;
	bool suspect;

	if (!ack)
		return;
	suspect = !cause->hostless && cause->lead->node == ctx->new_ack_node &&
		  nvl_ack_holds(ack, finding->at.device, finding->at.port);
	for_each_member(member, cause) {
		bool here = member->node == ctx->new_ack_node;
		bool held = here && nvl_ack_holds(ack, nvl_symptom_device(member),
						  nvl_symptom_port(member).text);
		bool victim = nvl_is_effect(cause, member) &&
			      !nvl_symptoms_same_device(member, cause->lead);

		if (!held && suspect && victim)
			note_effect(ack, member);
		else if ((held || (here && suspect)) && !nvl_ack_lists_symptom(ack, member))
			*nvl_ack_add_cover(ack) = cover_of(member);
	}
}

/* The sensor, source or reading that such a finding is about is the end of its key. */
static const char *subject_of(const struct nvl_finding *finding)
{
	const char *path = strchr(finding->key, ':');
	size_t len = strlen(finding->at.node);

	path = path ? path + 1 : "";
	return len && !strncmp(path, finding->at.node, len) && path[len] == '/' ? path + len + 1 :
										  path;
}

/* Whatever was declared, someone must hear of a leak, and of a detector that would miss one. */
static bool is_about_leak(const struct nvl_finding *finding)
{
	return is_rule(finding->rule, RULE_LEAK) ||
	       (finding->scope == NVL_SCOPE_SENSOR && finding->severity == NVL_VERDICT_UNKNOWN);
}

bool nvl_ack_lists_finding(const struct nvl_ack *ack, const struct nvl_finding *finding)
{
	return !is_about_leak(finding) &&
	       array_find(cover, ack->covers, ack->nr_covers,
			  !strcmp(cover->rule, finding->rule) &&
				  !strcmp(cover->device, subject_of(finding)) &&
				  is_no_worse(finding->severity, cover));
}

void nvl_note_findings(const struct context *ctx)
{
	struct nvl_ack *ack = ctx->new_ack;

	if (!ack || ack->device[0])
		return;
	nvl_for_each_finding(finding, ctx->health) {
		const char *host = ctx->new_ack_node->name;
		struct nvl_ack_cover *cover;

		if (!nvl_finding_has_no_symptoms(finding) || is_about_leak(finding) ||
		    (strcmp(finding->at.node, host) &&
		     !array_find(other, finding->victims, finding->nr_victims,
				 !strcmp(other->at.node, host))))
			continue;
		cover = nvl_ack_add_cover(ack);
		cover->severity = finding->severity;
		nvl_text_set(cover->rule, finding->rule);
		nvl_text_set(cover->device, subject_of(finding));
		nvl_text_set(cover->summary, finding->summary);
	}
}

/* A cause's rule is none of its symptoms', so it is compared by what they have in common. */
static bool stands_for(const struct nvl_ack_cover *cover, const struct nvl_finding *finding)
{
	const struct nvl_place *at = &finding->at;

	if (cover->victims || !is_no_worse(finding->severity, cover) ||
	    (at->device[0] && strcmp(cover->device, at->device)))
		return false;
	if (at->port[0])
		return !strcmp(cover->port, at->port) && same_link_fault(cover, finding->rule);
	if (is_rule(finding->rule, RULE_GPU_LINKS_DOWN) ||
	    is_rule(finding->rule, RULE_TRAY_LINKS_DOWN) ||
	    is_rule(finding->rule, RULE_TRAY_ISOLATED))
		return is_rule(cover->rule, RULE_LINK_DOWN);
	return !strcmp(cover->rule, finding->rule);
}

bool nvl_ack_covers_finding(const struct nvl_ack *ack, const struct nvl_finding *finding)
{
	if (ack->kind != NVL_ACK_ACK || is_about_leak(finding) ||
	    !nvl_ack_holds(ack, finding->at.device, finding->at.port))
		return false;
	if (!ack->device[0] && finding->severity == NVL_VERDICT_UNKNOWN &&
	    !is_rule(finding->rule, RULE_UNRECOGNIZED_ERROR) &&
	    !is_rule(finding->rule, RULE_GPU_STALE) && !is_rule(finding->rule, RULE_GPUS_MISSING) &&
	    !is_rule(finding->rule, RULE_LINKS_MISSING))
		return true;
	return array_find(cover, ack->covers, ack->nr_covers, stands_for(cover, finding));
}
