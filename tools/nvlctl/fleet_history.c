// SPDX-License-Identifier: GPL-2.0
#include "fleet_history.h"

#include <errno.h>
#include <string.h>

#include "format/json.h"
#include "link_history/past.h"
#include "link_history/fleet.h"
#include "verb.h"

#define MAX_LINKS_SHOWN 20

struct ranking {
	const struct nvl_snapshot *snap;
	struct nvl_domains domains;
	struct nvl_fleet_ranking service;
	s64 period_ms;
};

static s64 hosts_unranked(const struct ranking *ranking)
{
	return max(ranking->domains.totals.nodes - ranking->service.hosts_ranked, 0LL);
}

static void print_text(const struct ranking *ranking)
{
	const struct nvl_domains *domains = &ranking->domains;
	const struct nvl_fleet_ranking *service = &ranking->service;

	printf("%s%sLinks to service in %s, last %s\n",
	       nvl_snapshot_simulated(ranking->snap) ? "[simulated] " : "",
	       ranking->snap->replayed ? "[replay] " : "",
	       domains->count == 1 ? nvl_domain_label(domains->list) :
				     nvl_textf("%zu domains", domains->count).text,
	       nvl_duration_text(ranking->period_ms).text);
	printf("%zu found; %lld of %lld hosts rank their links for Prometheus\n",
	       service->list.nr_links, service->hosts_ranked, domains->totals.nodes);
	if (hosts_unranked(ranking))
		puts("not known for the others: they are silent, or have an older nvld");
	if (!service->whole_period)
		puts("Prometheus has no rankings from the start of that time, so this covers less");
	if (service->cut)
		puts("the mildest links are left out; --domain narrows the list");
	if (!service->list.nr_links)
		return;
	putchar('\n');
	nvl_service_print(stdout, &service->list, MAX_LINKS_SHOWN);
	puts("\nFor a link's days, run \"nvlctl history TRAY/GPU/LINK\" on a tray of its rack.");
}

/* A row has its rack's label, which is for text. Programs get the id and the name. */
static void identify_racks(const struct ranking *ranking, struct json_object *links)
{
	const struct nvl_service_list *list = &ranking->service.list;

	array_for_each(link, list->links, list->nr_links) {
		struct json_object *item = nvl_json_item(links, link - list->links);
		const struct nvl_domain *domain =
			array_find(each, ranking->domains.list, ranking->domains.count,
				   !strcmp(nvl_domain_label(each), link->rack));

		json_object_object_del(item, "rack_name");
		nvl_json_add_text(item, "domain", domain ? domain->id : "");
		nvl_json_add_text(item, "rack_name", domain ? domain->name : "");
	}
}

static void print_json(const struct ranking *ranking)
{
	const struct nvl_snapshot *snap = ranking->snap;
	const struct nvl_fleet_ranking *service = &ranking->service;
	struct json_object *root = json_object_new_object();

	nvl_json_add_s64(root, "schema", NVL_JSON_SCHEMA);
	nvl_json_add(root, "simulated", json_object_new_boolean(nvl_snapshot_simulated(snap)));
	nvl_json_add(root, "replayed", json_object_new_boolean(snap->replayed));
	if (ranking->domains.count == 1)
		nvl_json_add_text(root, "rack_name", ranking->domains.list->name);
	nvl_json_add_s64(root, "since_ms", snap->time_ms - ranking->period_ms);
	nvl_json_add_s64(root, "time_ms", snap->time_ms);
	nvl_json_add_s64(root, "hosts_ranked", service->hosts_ranked);
	nvl_json_add_s64(root, "hosts_unranked", hosts_unranked(ranking));
	nvl_json_add(root, "whole_period", json_object_new_boolean(service->whole_period));
	nvl_json_add(root, "cut", json_object_new_boolean(service->cut));
	nvl_service_to_json(&service->list, root);
	identify_racks(ranking, nvl_json_at(root, "links"));
	nvl_json_print(root);
}

int fleet_history_run(const struct nvl_settings *settings, const char *part, s64 period_ms,
		      struct nvl_error *err)
{
	struct ranking ranking = { .period_ms = period_ms };
	struct nvl_snapshot *snap;
	int ret;

	if (part)
		return nvl_fail(
			err, EINVAL,
			"a part's days are in its rack's journals: run \"nvlctl history %s\" on a tray of that rack, or give --peers in place of --prometheus",
			part);
	if (nvl_arg(settings->args, "history"))
		return nvl_fail(err, EINVAL, "--history cannot be mixed with --prometheus");
	ret = verb_snapshot(settings, &snap, err);
	if (ret)
		return ret;
	ranking.snap = snap;
	nvl_domains_build(&ranking.domains, snap);
	ret = nvl_fleet_ranking_read(settings, &ranking.domains, period_ms, &ranking.service, err);
	if (!ret && !ranking.service.hosts_ranked && !ranking.service.list.nr_links)
		ret = nvl_fail(
			err, ENODATA,
			"cannot tell: no host ranks its links for Prometheus; they are silent, or have an older nvld");
	if (!ret)
		(nvl_arg(settings->args, "json") ? print_json : print_text)(&ranking);
	free(ranking.service.list.links);
	nvl_domains_free(&ranking.domains);
	nvl_snapshot_free(snap);
	return ret;
}
