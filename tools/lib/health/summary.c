// SPDX-License-Identifier: GPL-2.0
/* What a fleet-wide source says of a domain: its verdict, and its daemons' links to watch. */
#include <string.h>

#include "health/symptom.h"

/* A name that holds one of these cannot be pasted into a command line as it is. */
#define SHELL_CHARACTERS " !\"#$&'()*;<>?[\\]^`{|}~"

static bool same_link(const struct nvl_risk *risk, const struct nvl_reported_risk *reported)
{
	return !strcmp(risk->domain, reported->domain) && !strcmp(risk->at.node, reported->node) &&
	       !strcmp(risk->at.device, reported->device) && !strcmp(risk->at.port, reported->port);
}

/* In an opened rack too, since its daemons see FEC bins that Prometheus may not scrape. */
static void add_reported_risk(struct nvl_health *health, const struct nvl_reported_risk *reported)
{
	struct nvl_risk *risk =
		array_find(each, health->risks, health->nr_risks, same_link(each, reported));

	if (risk && risk->score >= reported->score)
		return;
	if (risk)
		memmove(risk, risk + 1,
			(--health->nr_risks - (size_t)(risk - health->risks)) * sizeof(*risk));
	risk = nvl_risk_insert(health, reported->score);
	if (!risk)
		return;
	risk->at = (struct nvl_place){ .tray = reported->tray,
				       .slot = reported->slot,
				       .module_id = NVL_UNKNOWN };
	nvl_text_set(risk->domain, reported->domain);
	nvl_text_set(risk->at.node, reported->node);
	nvl_text_set(risk->at.device, reported->device);
	nvl_text_set(risk->at.port, reported->port);
	nvl_text_set(risk->reason, reported->reason);
}

static void add_verdict(const struct context *ctx, const struct nvl_domain *domain)
{
	const struct nvl_summary *summary = domain->summary;
	struct nvl_finding *finding =
		nvl_finding_add(ctx, RULE_DOMAIN_VERDICT, summary->verdict, "", "");
	bool plain_name = domain->name[0] && !strcmp(domain->name, domain->label) &&
			  !strpbrk(domain->name, SHELL_CHARACTERS);

	if (domain->name[0])
		nvl_text_set(finding->suspect, nvl_domain_label(domain));
	else
		nvl_text_setf(finding->suspect, "domain %s", summary->id);
	nvl_text_setf(finding->summary, "has %lld/%lld GPUs and %lld/%lld links up",
		      summary->totals.gpus_reporting, summary->totals.gpus,
		      summary->totals.links_up, summary->totals.links);
	nvl_text_setf(finding->message, "%s; only the domain's sums were read.",
		      summary->reason[0] ? summary->reason : "its hosts do not all pass");
	if (summary->reason[0])
		nvl_text_setf(finding->summary, "(%s)", summary->reason);
	nvl_text_setf(finding->action, "add --domain %s to judge it link by link",
		      plain_name ? domain->name : summary->id);
}

void nvl_check_summary(const struct subject *at)
{
	const struct context *ctx = at->ctx;
	const struct nvl_summary *summary = ctx->domain->summary;

	array_for_each(reported, ctx->snap->risks, ctx->snap->nr_risks)
		if (reported->score > 0 && !strcmp(reported->domain, ctx->domain->id))
			add_reported_risk(ctx->health, reported);
	if (!summary)
		return;
	/* A recording from before daemons ranked their links does not say. */
	ctx->health->hosts_unranked += min(summary->hosts_unranked >= 0 ?
						   summary->hosts_unranked :
						   max(summary->totals.nodes, 0LL),
					   (s64)INT32_MAX);
	if (summary->acknowledged > 0)
		nvl_note_add(ctx, RULE_DOMAIN_VERDICT,
			     "%s has %lld acknowledged finding%s; --domain shows %s",
			     nvl_domain_label(ctx->domain), summary->acknowledged,
			     summary->acknowledged == 1 ? "" : "s",
			     summary->acknowledged == 1 ? "it" : "them");
	if (summary->verdict != NVL_VERDICT_PASS)
		add_verdict(ctx, ctx->domain);
}
