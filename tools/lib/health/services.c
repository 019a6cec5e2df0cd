// SPDX-License-Identifier: GPL-2.0
/* The rules for NVIDIA's services: Fabric Manager and IMEX. */
#include <string.h>

#include "health/symptom.h"

void nvl_check_services(const struct subject *at)
{
	const struct nvl_services *services = &at->node->services;

	if (at->node->state != NVL_NODE_LIVE)
		return;
	if (services->fabric_manager >= NVL_SERVICE_STOPPED)
		nvl_symptom_add(at, RULE_FABRIC_MANAGER_DOWN, NVL_VERDICT_FAIL,
				"Fabric Manager is not running, and the NVSwitches need it");
	if (services->imex == NVL_SERVICE_FAILED)
		nvl_symptom_add(at, RULE_IMEX_DOWN, NVL_VERDICT_WARN,
				"IMEX has ended under a running job");
}

/* Many sites start IMEX for each job, so a domain that is wholly down is no fault. */
enum nvl_verdict nvl_imex_severity(const struct nvl_imex *imex)
{
	if (imex->mismatch[0])
		return NVL_VERDICT_FAIL;
	if (!strcmp(imex->state, "degraded") || imex->broken_connections > 0 ||
	    (imex->nodes_ready > 0 && imex->nodes_ready < imex->nodes))
		return NVL_VERDICT_WARN;
	return NVL_VERDICT_PASS;
}

static void describe_mismatch(struct nvl_finding *finding, const struct nvl_imex *imex)
{
	bool versions = !strcmp(imex->mismatch, "version");

	nvl_text_setf(finding->summary, "has nodes that refuse each other: %s %s", imex->mismatch,
		      strcmp(imex->mismatch, "authentication") ? "mismatch" : "error");
	nvl_text_setf(finding->message, "%s.",
		      versions && imex->versions[0] ? imex->versions : finding->summary);
	if (versions)
		nvl_text_set(finding->action, "install one driver and IMEX version on every node");
}

static void describe_degraded(struct nvl_health *health, struct nvl_finding *finding,
			      const struct nvl_imex *imex)
{
	if (imex->nodes_ready < imex->nodes)
		nvl_text_setf(finding->summary, "has %lld of %lld nodes ready", imex->nodes_ready,
			      imex->nodes);
	else if (imex->broken_connections > 0)
		nvl_text_setf(finding->summary, "has %lld broken connections",
			      imex->broken_connections);
	else
		nvl_text_set(finding->summary, "is degraded");
	nvl_message_append(health, &finding->full_message, "its state is %s%s%s.",
			   imex->state[0] ? imex->state : "not in the output",
			   imex->not_ready[0] ? "; not ready: " : "",
			   imex->all_not_ready && *imex->all_not_ready ? imex->all_not_ready :
									 imex->not_ready);
	nvl_text_shorten(finding->message, sizeof(finding->message), finding->full_message);
}

/* Every host sees the same table, so the worst view stands for all, and they are its victims. */
void nvl_check_imex(const struct subject *at)
{
	const struct nvl_domain *domain = at->ctx->domain;
	const struct nvl_imex *worst = NULL;
	struct nvl_finding *finding;

	for_each_domain_node(node, domain)
		if (nvl_imex_severity(&(*node)->imex) > (worst ? nvl_imex_severity(worst) : 0))
			worst = &(*node)->imex;
	if (!worst)
		return;

	finding = nvl_finding_add(at->ctx,
				  worst->mismatch[0] ? RULE_IMEX_MISMATCH : RULE_IMEX_DEGRADED,
				  nvl_imex_severity(worst), "", "");
	nvl_text_set(finding->suspect, "the IMEX domain");
	if (worst->mismatch[0])
		describe_mismatch(finding, worst);
	else
		describe_degraded(at->ctx->health, finding, worst);

	for_each_domain_node(node, domain) {
		struct nvl_victim *victim;

		if (!nvl_imex_severity(&(*node)->imex))
			continue;
		victim = array_add(finding->victims, finding->nr_victims);
		nvl_place_set(&victim->at, *node, NULL, NULL);
		nvl_text_set(victim->message, "nvidia-imex-ctl shows it here");
		victim->age_ms = NVL_UNKNOWN;
	}
}
