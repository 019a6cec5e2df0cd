// SPDX-License-Identifier: GPL-2.0
#include "source/prometheus/fleet.h"

#include <errno.h>
#include <string.h>

#include "base/map.h"
#include "health/risk.h"
#include "model/domain.h"
#include "source/prometheus/acks.h"

#define MAX_COUNT 32767LL /* of hosts or findings; keeps sums of absurd values in range */
#define KNOWN_HOSTS "last_over_time(" PROM_HOST_INFO PROM_LOOKBACK ")"
#define MAX_RISKS 4096 /* that a snapshot can carry */

struct fleet {
	struct nvl_map by_id;
	struct tally **tallies;
	size_t count;
	struct prom_outline outline;
	bool replayed;
};

static s64 small_count(const struct prom_series *series)
{
	return min(max(prom_count(series->value), 0LL), MAX_COUNT);
}

static void add_identity(struct tally *tally, const struct prom_series *series)
{
	if (*prom_label(series, "system"))
		nvl_text_set(tally->summary.system, prom_label(series, "system"));
	tally->summary.simulated |= *prom_label(series, "simulated") != '\0';
}

static void add_sum(struct tally *tally, const struct prom_series *series)
{
	const struct nvl_metric *metric = prom_metric_find(prom_label(series, "__name__"));

	if (metric && metric->scope == NVL_METRIC_TOTALS)
		prom_series_store(series, metric, &tally->summary.totals);
}

static void add_declaration(struct nvl_declared *declared, const struct prom_series *series,
			    s64 hosts)
{
	nvl_declared_add(declared, prom_label(series, "rack_name"),
			 min(prom_label_count(series, "rack_trays"), MAX_COUNT), hosts);
}

static void add_hosts(struct tally *tally, const struct prom_series *series)
{
	tally->answering += small_count(series);
	add_declaration(&tally->declared, series, small_count(series));
	add_identity(tally, series);
}

static void add_verdict(struct tally *tally, const struct prom_series *series)
{
	s64 verdict;

	if (!nvl_parse_s64(prom_label(series, "code"), &verdict) || verdict < 0 ||
	    verdict >= nvl_verdicts.count)
		verdict = NVL_VERDICT_UNKNOWN;
	tally->summary.verdict = nvl_verdict_worse(tally->summary.verdict, verdict);
	tally->with_verdict += small_count(series);
}

static void add_finding(struct tally *tally, const struct prom_series *series)
{
	int verdict = nvl_name_value(&nvl_verdicts, prom_label(series, "verdict"));

	if (verdict < 0 ||
	    nvl_verdict_worse(tally->reason_verdict, verdict) == tally->reason_verdict)
		return;
	tally->reason_verdict = verdict;
	nvl_text_setf(tally->summary.reason, "%s: %s", prom_label(series, "suspect"),
		      prom_label(series, "rule"));
}

static void add_findings(struct tally *tally, const struct prom_series *series)
{
	tally->findings = small_count(series);
}

static void add_clique(struct tally *tally, const struct prom_series *series)
{
	tally->in_cliques += small_count(series);
	tally->in_largest_clique = max(tally->in_largest_clique, small_count(series));
}

static void add_silent(struct tally *tally, const struct prom_series *series)
{
	const char *name = prom_label(series, "name");

	if (!tally->silent++ || strcmp(name, tally->silent_name) < 0)
		nvl_text_set(tally->silent_name, *name ? name : prom_label(series, "instance"));
	add_identity(tally, series);
	add_declaration(&tally->declared_by_silent, series, 1);
}

static void add_ranked(struct tally *tally, const struct prom_series *series)
{
	tally->ranked = small_count(series);
}

static void add_risk(struct tally *tally, const struct prom_series *series)
{
	struct nvl_reported_risk *risk;

	if (!(series->value > 0) || tally->nr_risks == NVL_MAX_RISKS)
		return;
	risk = array_add(tally->risks, tally->nr_risks);
	nvl_text_set(risk->domain, tally->summary.id);
	nvl_text_set(risk->node, prom_label(series, "host"));
	nvl_text_set(risk->device, prom_label(series, "device"));
	nvl_text_set(risk->port, prom_label(series, "port"));
	risk->tray = prom_label_count(series, "tray");
	risk->slot = prom_label_count(series, "slot");
	risk->score = fmin(series->value, 100);
	nvl_text_set(risk->reason, nvl_sign_text(prom_series_sign(series)).text);
}

/* Grouping by instance first counts a daemon once, however many jobs scrape it. */
static const struct part {
	const char *name;
	const char *query;
	void (*add)(struct tally *tally, const struct prom_series *series);
} parts[] = {
	{ "sum",
	  "sum by (__name__, domain) (max by (__name__, domain, instance) "
	  "({__name__=~\"nvlfabric_node_(live|gpus.*|links.*|.*_bytes_per_second)\"}))",
	  add_sum },
	{ "hosts",
	  "count by (domain, system, simulated, replayed, rack_name, rack_trays) "
	  "(max by (domain, system, simulated, replayed, rack_name, rack_trays, instance) (" PROM_HOST_INFO
	  "))",
	  add_hosts },
	{ "verdict",
	  "count_values by (domain) (\"code\", max by (domain, instance) (" NVL_METRIC_VERDICT "))",
	  add_verdict },
	{ "finding", "topk by (domain, verdict) (1, " NVL_METRIC_FINDING ")", add_finding },
	{ "findings", "count by (domain) (max by (domain, rule, suspect) (" NVL_METRIC_FINDING "))",
	  add_findings },
	{ "clique",
	  "count by (domain, clique) (count_values by (instance) "
	  "(\"clique\", nvlfabric_device_fabric_clique_id{other_node=\"\"}) "
	  "* on (instance) group_left (domain) topk by (instance) (1, " PROM_HOST_INFO "))",
	  add_clique },
	{ "ranked", PROM_RANKED_HOSTS, add_ranked },
	{ "risk",
	  PROM_TOP_RISKS("by (domain) (10, ", NVL_METRIC_RISK_SCORE "{sign!=\"" NVL_SIGN_DOWN "\"}",
			 NVL_METRIC_RISK_AMOUNT),
	  add_risk },
	{ "silent", "topk by (instance) (1, " PROM_SILENT_HOSTS ")", add_silent },
	/* A target with no past series has no known rack, so it is a domain of its own. */
	{ "unknown",
	  "label_replace(max by (instance) ((up{job=\"nvlfabric\"} or (up == 0 and on (job) " KNOWN_HOSTS
	  ")) unless on (instance) " KNOWN_HOSTS "), "
	  "\"domain\", \"$1\", \"instance\", \"(.*)\")",
	  add_silent },
};

/* All the parts in one query, so that they describe one instant. */
static char *fleet_query(void)
{
	char *text = NULL;

	array_for_each(part, parts, ARRAY_SIZE(parts))
		prom_add_part(&text, part->name, part->query);
	prom_outline_ask(&text);
	return text;
}

static struct tally *tally_of(struct fleet *fleet, const char *domain)
{
	struct nvl_long_text id = nvl_textf("%s", domain);
	struct tally *tally = nvl_map_obtain(&fleet->by_id, id.text, sizeof(*tally));

	if (tally->summary.id[0])
		return tally;
	nvl_text_set(tally->summary.id, id.text);
	nvl_totals_init(&tally->summary.totals);
	*array_add(fleet->tallies, fleet->count) = tally;
	return tally;
}

static int add_series(const struct prom_series *series, void *context, struct nvl_error *err)
{
	const char *domain = prom_label(series, "domain");
	struct fleet *fleet = context;

	fleet->replayed |= *prom_label(series, "replayed") != '\0';
	if (prom_outline_add(&fleet->outline, series))
		return 0;
	if (!strcmp(prom_label(series, "part"), "silent"))
		prom_outline_add_silent(&fleet->outline, series);
	array_for_each(part, parts, ARRAY_SIZE(parts)) {
		if (*domain && !strcmp(part->name, prom_label(series, "part"))) {
			part->add(tally_of(fleet, domain), series);
			return 0;
		}
	}
	return nvl_fail(err, EBADMSG,
			"a series in its reply has no domain; keep nvld's labels when relabelling");
}

/* Hosts with no data still count, with the GPUs and links that their system should have. */
static s64 add_absent_hosts(struct tally *tally)
{
	const struct nvl_system *system = nvl_system_find(tally->summary.system);
	struct nvl_totals *totals = &tally->summary.totals;
	s64 known = tally->answering + tally->silent, gpus;

	totals->nodes = known;
	if (!system)
		return 0;
	totals->nodes = max(known, nvl_expected_hosts(system, tally->summary.rack_trays));
	gpus = min(totals->nodes - tally->answering, MAX_COUNT) * system->gpus_per_host;
	totals->gpus += gpus;
	totals->links += gpus * system->links_per_gpu;
	return totals->nodes - known;
}

/* A tray outside any cluster is a domain of its own, and gives no system. */
static bool is_rack(const struct tally *tally)
{
	const struct nvl_system *system = nvl_system_find(tally->summary.system);

	return system ? system->hosts > 1 : tally->answering + tally->silent > 1;
}

/* As nvl_domain_declared() and nvl_own_rack_declare() do for hosts. */
static void take_declaration(struct tally *tally, const struct nvl_own_rack *own, size_t nr_racks)
{
	struct nvl_declared *declared = &tally->declared;
	struct nvl_summary *summary = &tally->summary;

	summary->rack_trays = NVL_UNKNOWN;
	if (!is_rack(tally)) {
		nvl_declared_clear(declared);
		return;
	}
	if (!declared->nr_names && !declared->max_trays) {
		*declared = tally->declared_by_silent;
		tally->declared_by_silent = (struct nvl_declared){};
	}
	if (nvl_own_rack_has_id(own, summary->id, nr_racks))
		nvl_own_rack_complete(own, declared);
	nvl_text_set(summary->rack_name, nvl_declared_name(declared));
	summary->rack_trays = declared->max_trays ?: NVL_UNKNOWN;
}

static void finish_summary(struct tally *tally)
{
	struct nvl_summary *summary = &tally->summary;
	s64 missing = add_absent_hosts(tally), excused = min(tally->absent_excused, missing);
	struct nvl_long_text mismatch = nvl_declared_mismatch(
		&tally->declared, nvl_system_find(summary->system), tally->answering);
	char gap[NVL_TEXT_SIZE];

	summary->hosts_unranked = max(summary->totals.nodes - tally->ranked, 0LL);
	summary->acknowledged += tally->silent_excused + excused;
	if (tally->findings > 1)
		nvl_text_setf(summary->reason, "%s, +%lld", summary->reason, tally->findings - 1);

	/* No daemon can see this by itself. Larger partitions are assumed to be intended. */
	if (summary->verdict == NVL_VERDICT_PASS && tally->in_largest_clique >= 3 &&
	    tally->in_cliques == tally->in_largest_clique + 1) {
		summary->verdict = NVL_VERDICT_WARN;
		nvl_text_set(summary->reason, "one tray: wrong-clique");
	}
	if (summary->verdict == NVL_VERDICT_PASS && mismatch.text[0]) {
		summary->verdict = NVL_VERDICT_WARN;
		nvl_text_setf(summary->reason, "rack-mismatch: it %s", mismatch.text);
	}

	if (tally->silent > tally->silent_excused)
		nvl_text_setf(gap, "%s: not scraped (%lld of %lld hosts silent)",
			      tally->silent_name, tally->silent, summary->totals.nodes);
	else if (missing > excused)
		nvl_text_setf(gap, "%lld of %lld hosts are not in Prometheus", missing,
			      summary->totals.nodes);
	else if ((!tally->answering && !tally->silent) || tally->with_verdict < tally->answering)
		nvl_text_set(gap, "Prometheus lacks some of its hosts' verdicts");
	else
		return;
	if (summary->verdict == NVL_VERDICT_FAIL)
		return;
	summary->verdict = NVL_VERDICT_UNKNOWN;
	nvl_text_set(summary->reason, gap);
}

static int compare_risks(const void *left, const void *right)
{
	const struct nvl_reported_risk *a = left, *b = right;
	int order = compare(b->score, a->score) ?: strcmp(a->domain, b->domain);

	order = order ?: strverscmp(a->node, b->node);
	return order ?: strverscmp(a->device, b->device) ?: strverscmp(a->port, b->port);
}

static void add_domains(struct fleet *fleet, const struct nvl_own_rack *own,
			const struct nvl_thresholds *limits, struct nvl_snapshot *snap)
{
	size_t nr_racks = 0;

	prom_outline_finish(&fleet->outline);
	array_for_each(tally, fleet->tallies, fleet->count)
		nr_racks += is_rack(*tally);
	array_for_each(tally, fleet->tallies, fleet->count) {
		take_declaration(*tally, own, nr_racks);
		prom_acks_apply(&fleet->outline, limits, *tally);
		finish_summary(*tally);
		*nvl_summary_add(snap, (*tally)->summary.id) = (*tally)->summary;
		array_for_each(risk, (*tally)->risks, (*tally)->nr_risks)
			*array_add(snap->risks, snap->nr_risks) = *risk;
	}
	array_sort(snap->risks, snap->nr_risks, compare_risks);
	snap->nr_risks = min(snap->nr_risks, (size_t)MAX_RISKS);
}

static void free_tally(void *value)
{
	struct tally *tally = value;

	nvl_declared_clear(&tally->declared);
	nvl_declared_clear(&tally->declared_by_silent);
	free(tally->risks);
	free(tally);
}

int prom_fleet_read(struct prom_api *api, const struct nvl_own_rack *own,
		    const struct nvl_thresholds *limits, struct nvl_snapshot *snap,
		    struct nvl_error *err)
{
	struct fleet fleet = {};
	struct prom_query query = { fleet_query(), add_series, &fleet };
	int ret = prom_api_run(api, &query, 1, err);

	if (!ret && !fleet.count)
		ret = nvl_fail(err, ENODATA,
			       "it has no nvlfabric series; add the trays' nvld as scrape targets");
	if (!ret)
		add_domains(&fleet, own, limits, snap);
	snap->replayed |= fleet.replayed;
	nvl_map_clear(&fleet.by_id, free_tally);
	prom_outline_clear(&fleet.outline);
	free(fleet.tallies);
	return ret;
}
