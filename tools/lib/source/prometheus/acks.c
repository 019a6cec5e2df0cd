// SPDX-License-Identifier: GPL-2.0
#include "source/prometheus/acks.h"

#include <string.h>

#include "base/clock.h"
#include "base/hostlist.h"
#include "health/acks.h"

/* One finding of one daemon, and what it is judged with. */
struct exported {
	const struct prom_outline *outline;
	const struct nvl_domain *domain;
	const struct nvl_node *exporter;
	const struct prom_fault *fault;
	s64 incident_ms;
};

/* Whether this pair of texts is seen for the first time. */
static bool is_new(struct nvl_map *seen, const char *first, const char *second)
{
	void **slot = nvl_map_slot(seen, nvl_textf("%s %s", first, second).text);
	bool new = !*slot;

	*slot = seen;
	return new;
}

/* A daemon that reads the switches reports on other trays too. */
static bool names_suspect(const struct nvl_ack_match *match, const struct exported *at)
{
	const char *suspect = at->fault->at.node;

	if (!suspect[0] || !strcmp(suspect, at->exporter->name))
		return match->node == at->exporter;
	return match->node && match->domain == at->domain && !strcmp(match->node->name, suspect);
}

/* A repair of one link leaves its tray acknowledged, but not that link's fault. */
static bool was_repaired_since(const struct nvl_ack_match *match, const struct exported *at)
{
	const struct nvl_ack_matches *all = &at->outline->matches;
	const struct nvl_place *place = &at->fault->at;

	return array_find(later, all->list, match - all->list,
			  later->node == match->node && later->ack->kind == NVL_ACK_REPAIR &&
				  nvl_ack_holds(later->ack, place->device, place->port));
}

/* One finding stands for any number of a GPU's or tray's links, so they have to be counted. */
static bool lost_more_links(const struct nvl_ack_match *match, const struct exported *at)
{
	const struct nvl_ack_matches *all = &at->outline->matches;
	struct nvl_map known = {};
	s64 count = 0;

	if (!nvl_text_is(at->fault->rule, "gpu-links-down", "tray-links-down", "tray-isolated"))
		return false;
	nvl_for_each_match(other, all) {
		if (!other->left_ms || other->node != match->node)
			continue;
		nvl_for_each_cover(cover, other->ack)
			count += !strcmp(cover->rule, "link-down") &&
				 is_new(&known, cover->device, cover->port);
	}
	nvl_map_clear(&known, NULL);
	return prom_outline_host(at->outline, match->node)->links_down > count;
}

static bool covers_suspect(const struct nvl_ack_match *match, const struct exported *at)
{
	const struct prom_fault *fault = at->fault;
	struct nvl_finding finding = { .severity = fault->severity,
				       .rule = fault->rule,
				       .scope = fault->scope,
				       .at = fault->at };

	if (!names_suspect(match, at))
		return false;
	/* The daemon that stores the record has compared each symptom with it. */
	if (match->holder == at->exporter)
		return fault->acknowledged &&
		       (!fault->at.port[0] ||
			nvl_ack_holds(match->ack, fault->at.device, fault->at.port));
	if (fault->severity != NVL_VERDICT_UNKNOWN &&
	    (nvl_ack_gpu_is_gone(match->ack, match->node) || was_repaired_since(match, at) ||
	     lost_more_links(match, at)))
		return false;
	return nvl_ack_covers_finding(match->ack, &finding);
}

/* What a tray makes of the errors that another tray's fault causes on its GPUs. */
static bool is_effect(const struct nvl_ack_match *match, const struct exported *at)
{
	const struct prom_fault *fault = at->fault;
	bool unexplained = !strcmp(fault->rule, "cause-unseen");

	if (match->domain != at->domain || match->node == at->exporter)
		return false;
	return array_find(cover, match->ack->covers, match->ack->nr_covers,
			  cover->victims && (unexplained || !strcmp(cover->rule, fault->rule)) &&
				  nvl_verdict_worse(fault->severity, cover->severity) ==
					  cover->severity);
}

/* A victim's Xid is news unless it came before the record, or with one of the suspect's own. */
static bool has_no_news(const struct nvl_ack_match *match, const struct exported *at)
{
	s64 victim_ms = prom_outline_host(at->outline, at->exporter)->xid_age_ms;
	s64 suspect_ms = match->node ? prom_outline_host(at->outline, match->node)->xid_age_ms :
				       NVL_UNKNOWN;

	return victim_ms < 0 || match->age_ms - victim_ms <= at->incident_ms ||
	       (suspect_ms >= 0 && llabs(suspect_ms - victim_ms) <= at->incident_ms);
}

static bool is_acknowledged(const struct exported *at)
{
	const struct nvl_ack_matches *all = &at->outline->matches;

	return array_find(match, all->list, all->count,
			  match->left_ms && covers_suspect(match, at));
}

static bool is_acknowledged_effect(const struct exported *at)
{
	const struct nvl_ack_matches *all = &at->outline->matches;

	return array_find(match, all->list, all->count,
			  match->left_ms && is_effect(match, at) && has_no_news(match, at));
}

static bool is_repaired(const struct exported *at)
{
	const struct nvl_ack_matches *all = &at->outline->matches;
	const struct prom_fault *fault = at->fault;

	nvl_for_each_match(match, all) {
		if (match->ack->kind != NVL_ACK_REPAIR || match->age_ms < 0 ||
		    fault->quiet_ms <= match->age_ms || match->holder == at->exporter)
			continue;
		if (is_effect(match, at) ||
		    (names_suspect(match, at) &&
		     nvl_ack_holds(match->ack, fault->at.device, fault->at.port)))
			return true;
	}
	return false;
}

/* The findings of a domain that still count. */
struct remainder {
	enum nvl_verdict exported; /* what its daemons made of them all */
	enum nvl_verdict verdict;
	const struct prom_fault *worst;
	struct nvl_map counted; /* several trays may report one finding */
	struct nvl_map acknowledged;
	bool effects; /* acknowledged ones, which an opened rack folds into their cause */
};

static void judge_findings(struct exported at, struct tally *tally)
{
	struct remainder left = {};
	s64 findings = 0;

	array_for_each(node, at.domain->nodes, at.domain->nr_nodes) {
		const struct prom_outline_host *host = prom_outline_host(at.outline, *node);

		array_for_each(fault, host->faults, host->nr_faults) {
			at.exporter = *node;
			at.fault = fault;
			if (!fault->acknowledged)
				left.exported = nvl_verdict_worse(left.exported, fault->severity);
			if (!fault->severity || is_repaired(&at))
				continue;
			if (is_acknowledged(&at)) {
				tally->summary.acknowledged +=
					is_new(&left.acknowledged, fault->rule, fault->suspect);
				continue;
			}
			if (is_acknowledged_effect(&at)) {
				left.effects = true;
				continue;
			}
			findings += is_new(&left.counted, fault->rule, fault->suspect);
			if (nvl_verdict_worse(left.verdict, fault->severity) != left.verdict)
				left.worst = fault;
			left.verdict = nvl_verdict_worse(left.verdict, fault->severity);
		}
	}
	nvl_map_clear(&left.counted, NULL);
	nvl_map_clear(&left.acknowledged, NULL);
	tally->summary.acknowledged = tally->summary.acknowledged ?: left.effects;
	/* A verdict that these findings do not explain, as when series are dropped, has to stand. */
	if (nvl_verdict_worse(left.exported, tally->summary.verdict) != left.exported)
		return;
	tally->summary.verdict = left.verdict;
	tally->summary.reason[0] = '\0';
	tally->findings = findings;
	if (left.worst)
		nvl_text_setf(tally->summary.reason, "%s: %s", left.worst->suspect,
			      left.worst->rule);
}

static void excuse_silent_hosts(const struct prom_outline *outline, const struct nvl_domain *domain,
				struct tally *tally)
{
	const char *first = NULL;

	array_for_each(node, domain->nodes, domain->nr_nodes) {
		if ((*node)->state == NVL_NODE_LIVE)
			continue;
		if (nvl_acks_find_maintenance(&outline->matches, domain, *node))
			tally->silent_excused++;
		else if (!first || strcmp((*node)->name, first) < 0)
			first = (*node)->name;
	}
	if (first)
		nvl_text_set(tally->silent_name, first);
}

/* A tray under maintenance that has been off for so long that Prometheus has forgotten it. */
static bool is_absence(const struct nvl_ack_match *match)
{
	return match->left_ms && !match->node && !match->ack->device[0];
}

static void excuse_absent_hosts(const struct nvl_ack_matches *all, const struct nvl_domain *domain,
				struct tally *tally)
{
	const struct nvl_system *system = nvl_system_find(tally->summary.system);
	s64 vacant =
		system ? system->hosts - nvl_expected_hosts(system, tally->summary.rack_trays) : 0;
	s64 absent = 0;

	nvl_for_each_match(match, all)
		absent += is_absence(match) && match->domain == domain && match->ack->tray >= 0;
	tally->absent_excused = max(absent - nvl_acks_unknown_vacancies(all, domain, vacant), 0LL);
}

/* Its target is then a domain of its own, whose id is the target's address. */
static bool is_target_of(const struct nvl_ack *ack, const char *target)
{
	struct nvl_address scraped, reached;
	struct nvl_error ignored;

	if (nvl_address_parse(&scraped, target, &ignored))
		return false;
	return nvl_same_host_name(scraped.host, ack->node) ||
	       (!nvl_address_parse(&reached, ack->address, &ignored) &&
		!strcmp(scraped.host, reached.host) && scraped.port == reached.port);
}

void prom_acks_apply(const struct prom_outline *outline, const struct nvl_thresholds *limits,
		     struct tally *tally)
{
	const struct nvl_ack_matches *all = &outline->matches;
	const char *id = tally->summary.id;
	const struct nvl_domain *domain = array_find(each, outline->domains.list,
						     outline->domains.count, !strcmp(each->id, id));

	if (!domain) {
		if (tally->silent && array_find(match, all->list, all->count,
						is_absence(match) && is_target_of(match->ack, id)))
			tally->silent_excused = tally->silent;
		return;
	}
	judge_findings((struct exported){ outline, domain,
					  .incident_ms =
						  (s64)(fmin(limits->incident_seconds, INT32_MAX) *
							MSEC_PER_SEC) },
		       tally);
	excuse_silent_hosts(outline, domain, tally);
	excuse_absent_hosts(all, domain, tally);
}
