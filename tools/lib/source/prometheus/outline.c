// SPDX-License-Identifier: GPL-2.0
#include "source/prometheus/outline.h"

#include <string.h>

#include "base/clock.h"
#include "source/prometheus/series.h"

#define MAX_FAULTS 256 /* of one host; with more, its rack keeps its daemons' verdict */

#define RECORDS PROM_ACK "{other_node=\"\"}"
#define IF_RECORDS " and on () " RECORDS
/* A tray whose fabric has failed is a domain of its own, though its rack may hold a record of it. */
#define FAULTY "(" NVL_METRIC_FAULT " or " NVL_METRIC_FINDING ")"
#define HOSTS                                                                              \
	"((" PROM_HOST_INFO " and on (domain) " RECORDS ") or (" PROM_HOST_INFO " and on " \
	"(instance) " FAULTY IF_RECORDS "))"
/* Hosts are scraped at different moments, and these ages are compared across them. */
#define AGE_NOW(ages) "(" ages " + (time() - timestamp(" ages ")))"
#define GPUS "nvlfabric_device_info{other_node=\"\",type=\"gpu\"}"

static struct prom_outline_host *host_of(struct prom_outline *outline,
					 const struct prom_series *series)
{
	struct nvl_long_text instance = nvl_textf("%s", prom_label(series, "instance"));
	void **slot = nvl_map_slot(&outline->by_instance, instance.text);
	struct prom_outline_host *host = *slot;

	if (host)
		return host;
	outline->snap = outline->snap ?: nvl_snapshot_new();
	*slot = host = xzalloc(sizeof(*host));
	nvl_text_set(host->instance, instance.text);
	host->index = outline->nr_hosts;
	host->xid_age_ms = NVL_UNKNOWN;
	*array_add(outline->hosts, outline->nr_hosts) = host;
	nvl_node_add(outline->snap, instance.text);
	return host;
}

static void add_host(struct prom_outline_host *host, struct nvl_node *node,
		     const struct prom_series *series)
{
	nvl_text_set(host->domain, prom_label(series, "domain"));
	if (*prom_label(series, "name"))
		nvl_text_set(node->name, prom_label(series, "name"));
}

static void add_gpu(struct prom_outline_host *host, struct nvl_node *node,
		    const struct prom_series *series)
{
	if (node->nr_devices < NVL_MAX_DEVICES)
		prom_series_store(series, prom_metric_find("nvlfabric_device_info"),
				  nvl_device_add(node, NVL_DEVICE_TYPE_GPU,
						 prom_label(series, "device")));
}

static void add_record(struct prom_outline_host *host, struct nvl_node *node,
		       const struct prom_series *series)
{
	prom_series_add_ack(series, node);
}

static void add_cover(struct prom_outline_host *host, struct nvl_node *node,
		      const struct prom_series *series)
{
	prom_series_add_cover(series, node);
}

static void add_xid(struct prom_outline_host *host, struct nvl_node *node,
		    const struct prom_series *series)
{
	host->xid_age_ms = prom_count(series->value * MSEC_PER_SEC);
}

static void add_links_down(struct prom_outline_host *host, struct nvl_node *node,
			   const struct prom_series *series)
{
	host->links_down = prom_count(series->value);
}

static struct prom_fault *fault_of(struct prom_outline_host *host, const char *text)
{
	struct nvl_long_text key = nvl_textf("%s", text);
	struct prom_fault *fault =
		array_find(each, host->faults, host->nr_faults, !strcmp(each->key, key.text));

	if (fault || host->nr_faults > MAX_FAULTS)
		return fault ?: &host->faults[MAX_FAULTS];
	fault = array_add(host->faults, host->nr_faults);
	nvl_text_set(fault->key, key.text);
	fault->quiet_ms = NVL_UNKNOWN;
	return fault;
}

static void describe_fault(struct prom_fault *fault, const struct prom_series *series)
{
	int severity = nvl_name_value(&nvl_verdicts, prom_label(series, "verdict"));

	fault->severity =
		nvl_verdict_worse(fault->severity, severity > 0 ? severity : NVL_VERDICT_UNKNOWN);
	nvl_text_set(fault->rule, prom_label(series, "rule"));
	nvl_text_set(fault->suspect, prom_label(series, "suspect"));
}

static void add_fault(struct prom_outline_host *host, struct nvl_node *node,
		      const struct prom_series *series)
{
	struct prom_fault *fault = fault_of(host, prom_label(series, "key"));
	int scope = nvl_name_value(&nvl_scopes, prom_label(series, "scope"));

	describe_fault(fault, series);
	fault->scope = scope < 0 ? NVL_SCOPE_DOMAIN : scope;
	fault->acknowledged = *prom_label(series, "acknowledged");
	nvl_text_set(fault->at.node, prom_label(series, "host"));
	nvl_text_set(fault->at.device, prom_label(series, "device"));
	nvl_text_set(fault->at.port, prom_label(series, "port"));
}

static void add_quiet(struct prom_outline_host *host, struct nvl_node *node,
		      const struct prom_series *series)
{
	fault_of(host, prom_label(series, "key"))->quiet_ms =
		prom_count(series->value * MSEC_PER_SEC);
}

/* An older daemon gives a finding's place only in its suspect: "tray14 gpu3 nvlink11". */
static void add_old_finding(struct prom_outline_host *host, struct nvl_node *node,
			    const struct prom_series *series)
{
	struct nvl_long_text words = nvl_textf("%s", prom_label(series, "suspect"));
	struct prom_fault *fault =
		fault_of(host, nvl_textf("%s:%s", prom_label(series, "rule"), words.text).text);
	char *rest = words.text;

	describe_fault(fault, series);
	fault->scope = !strcmp(fault->rule, "sensor") ? NVL_SCOPE_SENSOR : NVL_SCOPE_DOMAIN;
	if (!strcmp(rest, "the domain"))
		return;
	nvl_text_set(fault->at.node, strsep(&rest, " "));
	nvl_text_set(fault->at.device, strsep(&rest, " ") ?: "");
	nvl_text_set(fault->at.port, rest ?: "");
}

static const struct part {
	const char *name;
	const char *query;
	void (*add)(struct prom_outline_host *host, struct nvl_node *node,
		    const struct prom_series *series);
} parts[] = {
	{ "ack", AGE_NOW(RECORDS), add_record },
	{ "ack-cover", PROM_ACK_COVER "{other_node=\"\"}", add_cover },
	{ "ack-host", "max by (instance, domain, name) " HOSTS, add_host },
	/* The UUIDs show a tray swap. Of a tray without a fault, the position is enough. */
	{ "ack-gpu",
	  "(max by (instance, device, uuid, chassis_serial, tray, slot) (" GPUS
	  " and on (instance) " FAULTY IF_RECORDS ") or on (instance) "
	  "max by (instance, chassis_serial, tray, slot) (" GPUS " and on (instance) " HOSTS "))",
	  add_gpu },
	{ "ack-xid",
	  "min by (instance) (nvlfabric_event_age_seconds{other_node=\"\",kind=\"xid\"} "
	  "and on (instance) " HOSTS ")",
	  add_xid },
	{ "ack-down", "max by (instance) (nvlfabric_node_links_down > 0" IF_RECORDS ")",
	  add_links_down },
	{ "ack-fault",
	  "max by (instance, key, verdict, rule, suspect, scope, host, device, port, acknowledged) "
	  "(" NVL_METRIC_FAULT IF_RECORDS ")",
	  add_fault },
	{ "ack-quiet", "min by (instance, key) (" AGE_NOW(NVL_METRIC_FAULT_QUIET) IF_RECORDS ")",
	  add_quiet },
	{ "ack-old",
	  "max by (instance, verdict, rule, suspect) ((" NVL_METRIC_FINDING
	  " unless on (instance) " NVL_METRIC_RISKS ")" IF_RECORDS ")",
	  add_old_finding },
};

void prom_outline_ask(char **query)
{
	array_for_each(part, parts, ARRAY_SIZE(parts))
		prom_add_part(query, part->name, part->query);
}

bool prom_outline_add(struct prom_outline *outline, const struct prom_series *series)
{
	const struct part *part = array_find(each, parts, ARRAY_SIZE(parts),
					     !strcmp(each->name, prom_label(series, "part")));
	struct prom_outline_host *host;

	if (!part)
		return false;
	host = host_of(outline, series);
	part->add(host, &outline->snap->nodes[host->index], series);
	return true;
}

void prom_outline_add_silent(struct prom_outline *outline, const struct prom_series *series)
{
	struct prom_outline_host *host = host_of(outline, series);
	struct nvl_node *node = &outline->snap->nodes[host->index];

	add_host(host, node, series);
	node->state = NVL_NODE_DOWN;
}

/* Hosts are grouped by their GPUs' cluster UUID, so each gets a GPU that names its domain. */
static void place_host(const struct prom_outline_host *host, struct nvl_node *node)
{
	if (!node->nr_devices)
		nvl_device_add(node, NVL_DEVICE_TYPE_GPU, "");
	nvl_for_each_device(dev, node)
		nvl_text_set(dev->fabric.cluster_uuid, host->domain);
	/* What is past the limit must not pass for acknowledged. */
	if (host->nr_faults > MAX_FAULTS)
		host->faults[MAX_FAULTS] = (struct prom_fault){
			.rule = "and others",
			.severity = NVL_VERDICT_FAIL,
			.scope = NVL_SCOPE_DOMAIN,
			.quiet_ms = NVL_UNKNOWN,
		};
}

void prom_outline_finish(struct prom_outline *outline)
{
	if (!outline->snap ||
	    !array_find(node, outline->snap->nodes, outline->snap->nr_nodes, node->nr_acks))
		return;
	nvl_for_each_node(node, outline->snap)
		place_host(prom_outline_host(outline, node), node);
	nvl_domains_build(&outline->domains, outline->snap);
	outline->matches = nvl_acks_match(&outline->domains);
}

void prom_outline_clear(struct prom_outline *outline)
{
	array_for_each(host, outline->hosts, outline->nr_hosts)
		free((*host)->faults);
	nvl_map_clear(&outline->by_instance, free);
	free(outline->hosts);
	free(outline->matches.list);
	nvl_domains_free(&outline->domains);
	nvl_snapshot_free(outline->snap);
	*outline = (struct prom_outline){};
}
