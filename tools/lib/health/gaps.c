// SPDX-License-Identifier: GPL-2.0
/* The rules for readings that a source could not take. Each is named once, whoever shares it. */
#include <string.h>

#include "health/coverage.h"

/* The gaps of one reading and one cause on one host. */
struct host_gaps {
	const struct nvl_gap *first; /* NULL if there is none */
	const struct nvl_device *dev; /* the device that has them, if it is only one */
	size_t devices;
};

static bool same_kind(const struct nvl_gap *a, const struct nvl_gap *b)
{
	return a->reading == b->reading && a->covered == b->covered &&
	       (a->covered || a->cause == b->cause);
}

static const struct host_coverage *coverage_of(const struct context *ctx,
					       const struct nvl_node *node)
{
	return &ctx->health->coverage->hosts[node - ctx->snap->nodes];
}

/* A silent host or device has a finding of its own, and its gaps are old. */
static struct host_gaps find_gaps(const struct context *ctx, const struct nvl_node *node,
				  const struct nvl_gap *kind)
{
	const struct host_coverage *host = coverage_of(ctx, node);
	struct host_gaps found = {};

	nvl_for_each_device(dev, node) {
		const struct nvl_gap *gap =
			array_find(other, dev->gaps, dev->nr_gaps, same_kind(other, kind));

		if (!gap || !nvl_device_is_current(node, dev))
			continue;
		found.first = found.first ?: gap;
		found.dev = found.devices++ ? NULL : dev;
	}
	if (!found.first && node->state == NVL_NODE_LIVE)
		found.first = array_find(gap, node->gaps, node->nr_gaps, same_kind(gap, kind));
	if (!found.first)
		found.first = array_find(gap, host->gaps, host->nr_gaps, same_kind(gap, kind));
	return found;
}

static void add_host(struct nvl_finding *finding, const struct nvl_node *node,
		     const struct host_gaps *gaps)
{
	struct nvl_victim *host = array_add(finding->victims, finding->nr_victims);
	char where[40] = "";

	if (gaps->devices > 1)
		nvl_text_setf(where, " on %zu devices", gaps->devices);
	nvl_place_set(&host->at, node, gaps->dev, NULL);
	nvl_text_set(host->message, nvl_gap_text(gaps->first, where).text);
	host->age_ms = NVL_UNKNOWN;
}

static void report(struct context *ctx, const struct nvl_gap *kind)
{
	struct nvl_health *health = ctx->health;
	bool refused = kind->cause == NVL_GAP_REFUSED;
	struct nvl_finding *finding =
		nvl_finding_add(ctx, refused ? RULE_NOT_PERMITTED : RULE_NOT_READ,
				refused ? NVL_VERDICT_WARN : NVL_VERDICT_UNKNOWN, "",
				nvl_name(&nvl_readings, kind->reading));
	const struct nvl_domain *first = NULL, *last = NULL;

	nvl_for_each_domain(domain, ctx->domains) {
		for_each_domain_node(node, domain) {
			struct host_gaps gaps = find_gaps(ctx, *node, kind);

			if (!gaps.first)
				continue;
			add_host(finding, *node, &gaps);
			first = first ?: domain;
			last = domain;
		}
		if (last == domain && health->nr_domains) {
			enum nvl_verdict *verdict =
				&health->domains[domain - ctx->domains->list].verdict;

			*verdict = nvl_verdict_worse(*verdict, finding->severity);
		}
	}
	if (first && first == last && health->nr_domains) {
		nvl_text_set(finding->domain, first->id);
		nvl_text_set(finding->rack_name, first->name);
		nvl_text_set(finding->rack_label, first->label);
	}
	nvl_text_setf(finding->suspect, "%zu hosts", finding->nr_victims);
	nvl_gap_finding_describe(finding, nvl_gap_text(kind, "").text);
	if (finding->nr_victims == 1)
		nvl_gap_finding_narrow(finding, finding->victims);
}

static void note(struct context *ctx, const struct host_coverage *host, const struct nvl_gap *gap)
{
	enum rule_id rule = gap->cause == NVL_GAP_REFUSED ? RULE_NOT_PERMITTED : RULE_NOT_READ;
	u64 inputs = nvl_reading_inputs(gap->reading);

	if (array_find(waiver, host->waivers, host->nr_waivers, waiver->inputs & inputs))
		nvl_note_add(ctx, rule, "some checks are left out: %s", nvl_gap_text(gap, "").text);
	else
		nvl_note_add(ctx, rule, "the checks ran, but %s",
			     nvl_gap_text(gap, " in full").text);
}

/* @done has an entry for each reading, with a bit for each kind of gap that has been named. */
static void report_new(struct context *ctx, const struct host_coverage *host,
		       const struct nvl_gap *gaps, size_t count, u8 *done)
{
	array_for_each(gap, gaps, count) {
		unsigned int bit = gap->covered ? 4 : gap->cause == NVL_GAP_REFUSED ? 2 : 1;

		if (done[gap->reading] & bit)
			continue;
		done[gap->reading] |= bit;
		if (!gap->covered)
			report(ctx, gap);
		else
			note(ctx, host, gap);
	}
}

static void report_host(struct context *ctx, const struct nvl_node *node, u8 *done)
{
	const struct host_coverage *host = coverage_of(ctx, node);

	nvl_for_each_device(dev, node)
		if (dev->nr_gaps && nvl_device_is_current(node, dev))
			report_new(ctx, host, dev->gaps, dev->nr_gaps, done);
	if (node->state == NVL_NODE_LIVE)
		report_new(ctx, host, node->gaps, node->nr_gaps, done);
	report_new(ctx, host, host->gaps, host->nr_gaps, done);
}

void nvl_check_gaps(const struct subject *at)
{
	u8 done[NVL_NR_READINGS] = {};

	nvl_for_each_domain(domain, at->ctx->domains)
		for_each_domain_node(node, domain)
			report_host(at->ctx, *node, done);
}
