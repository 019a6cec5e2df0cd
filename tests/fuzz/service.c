// SPDX-License-Identifier: GPL-2.0
/* Prometheus's replies about a fleet's links to service: the list, then each repaired link. */
#include <string.h>

#include "fuzz.h"
#include "link_history/past.h"
#include "link_history/fleet.h"

static const char *next_line(const struct nvl_http_request *request, void *cursor)
{
	return strsep(cursor, "\n");
}

static void run(char *input, size_t size)
{
	struct nvl_snapshot *snap = nvl_snapshot_new();
	struct json_object *root = json_object_new_object();
	struct nvl_settings settings;
	struct nvl_fleet_ranking service;
	struct nvl_domains domains;
	struct nvl_args args = {};
	struct nvl_error err;

	nvl_summary_add(snap, "r1");
	nvl_domains_build(&domains, snap);
	nvl_args_add(&args, "config", "/dev/null");
	nvl_args_add(&args, "prometheus", "http://127.0.0.1:1");
	nvl_settings_load(&settings, &args);
	fuzz_serve(next_line, &input);
	if (nvl_fleet_ranking_read(&settings, &domains, 30 * NVL_DAY_MS, &service, &err))
		fuzz_check_error(&err);
	array_for_each(link, service.list.links, service.list.nr_links)
		if (!(link->score > 0 && link->score <= 100) || !link->reason[0])
			fuzz_fail("a link has the score %g for \"%s\"", link->score, link->reason);
	nvl_service_to_json(&service.list, root);

	json_object_put(root);
	free(service.list.links);
	nvl_settings_free(&settings);
	nvl_args_free(&args);
	nvl_domains_free(&domains);
	nvl_snapshot_free(snap);
}

static const struct fuzz_target service_target = { "service", run, .json_lines = true };
FUZZ_TARGET(service_target);
