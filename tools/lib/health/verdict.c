// SPDX-License-Identifier: GPL-2.0
/* From findings to verdicts: on everything, on a domain, and on one host. */
#include <stdlib.h>
#include <string.h>

#include "health/symptom.h"

NVL_NAMES(nvl_scopes, "link", "gpu", "tray", "switch", "domain", "sensor", "source");

enum nvl_verdict nvl_verdict_worse(enum nvl_verdict a, enum nvl_verdict b)
{
	if (a == NVL_VERDICT_FAIL || b == NVL_VERDICT_FAIL)
		return NVL_VERDICT_FAIL;
	return a > b ? a : b;
}

static int compare_findings(const void *left, const void *right)
{
	const struct nvl_finding *a = left, *b = right;
	int order = compare(b->weight, a->weight);

	if (a->severity != b->severity)
		return nvl_verdict_worse(a->severity, b->severity) == a->severity ? -1 : 1;
	order = order ?: strverscmp(a->suspect, b->suspect);
	return order ?: strcmp(a->rule, b->rule) ?: compare(b->age_ms, a->age_ms);
}

static int compare_acknowledged(const void *a, const void *b)
{
	return nvl_finding_acknowledged(a) - nvl_finding_acknowledged(b) ?: compare_findings(a, b);
}

void nvl_health_finish(struct nvl_health *health)
{
	array_sort(health->cleared, health->nr_cleared, compare_findings);
	array_sort(health->findings, health->nr_findings,
		   nvl_health_narrowed(health) ? compare_findings : compare_acknowledged);
	health->verdict = NVL_VERDICT_PASS;
	if (health->nr_findings && nvl_finding_counts(health, health->findings))
		health->verdict = health->findings->severity;
}

enum nvl_verdict nvl_health_domain_verdict(const struct nvl_health *health, const char *id)
{
	array_for_each(domain, health->domains, health->nr_domains)
		if (!strcmp(domain->id, id))
			return domain->verdict;
	return NVL_VERDICT_UNKNOWN;
}

static const struct nvl_domain_verdict *find_domain(const struct nvl_health *health, const char *id)
{
	return array_find(domain, health->domains, health->nr_domains, !strcmp(domain->id, id));
}

const char *nvl_health_domain_label(const struct nvl_health *health, const char *id)
{
	const struct nvl_domain_verdict *domain = find_domain(health, id);

	return domain ? domain->label : id;
}

const char *nvl_health_domain_name(const struct nvl_health *health, const char *id)
{
	const struct nvl_domain_verdict *domain = find_domain(health, id);

	return domain ? domain->name : "";
}

enum nvl_verdict nvl_finding_verdict_for(const struct nvl_finding *finding, place_test *has,
					 const void *context)
{
	enum nvl_verdict verdict = NVL_VERDICT_PASS;

	if (!finding->cleared && finding->at.node[0] && has(context, &finding->at))
		return finding->severity;
	nvl_for_each_victim(victim, finding) {
		if (!has(context, &victim->at))
			continue;
		if (finding->at.node[0] || finding->cleared)
			return NVL_VERDICT_WARN;
		if (!victim->only_warns)
			return finding->severity;
		verdict = NVL_VERDICT_WARN;
	}
	return verdict;
}

static bool is_on_host(const void *node, const struct nvl_place *at)
{
	return !strcmp(at->node, node);
}

static enum nvl_verdict verdict_for_host(const void *node, const struct nvl_finding *finding)
{
	return nvl_finding_verdict_for(finding, is_on_host, node);
}

enum nvl_verdict nvl_health_node_verdict(const struct nvl_health *health, const char *node)
{
	enum nvl_verdict verdict = NVL_VERDICT_PASS;

	nvl_for_each_finding(finding, health)
		verdict = nvl_verdict_worse(verdict, verdict_for_host(node, finding));
	return verdict;
}

void nvl_health_keep(struct nvl_health *health, finding_test *verdict_for, place_test *has,
		     const void *context)
{
	size_t findings = 0, cleared = 0, risks = 0;

	nvl_for_each_finding(finding, health) {
		finding->severity = verdict_for(context, finding);
		if (finding->severity)
			health->findings[findings++] = *finding;
		else
			free(finding->victims);
	}
	array_for_each(finding, health->cleared, health->nr_cleared) {
		if (verdict_for(context, finding) ||
		    (finding->at.node[0] && has(context, &finding->at)))
			health->cleared[cleared++] = *finding;
		else
			free(finding->victims);
	}
	for (size_t i = 0; i < health->nr_risks; i++)
		if (has(context, &health->risks[i].at))
			health->risks[risks++] = health->risks[i];
	health->nr_findings = findings;
	health->nr_cleared = cleared;
	health->nr_risks = risks;
}

void nvl_health_narrow(struct nvl_health *health, const char *node)
{
	nvl_coverage_narrow(health, node);
	nvl_health_keep(health, verdict_for_host, is_on_host, node);
	nvl_health_finish(health);
}

void nvl_health_free(struct nvl_health *health)
{
	nvl_for_each_finding(finding, health)
		free(finding->victims);
	array_for_each(finding, health->cleared, health->nr_cleared)
		free(finding->victims);
	free(health->findings);
	free(health->cleared);
	free(health->domains);
	array_for_each(text, health->texts, health->nr_texts)
		free(*text);
	free(health->texts);
	nvl_coverage_free(health->coverage);
	*health = (struct nvl_health){ .verdict = NVL_VERDICT_UNKNOWN };
}
