// SPDX-License-Identifier: GPL-2.0
/* Cuts a verdict's coverage down to one host. */
#include <stdlib.h>
#include <string.h>

#include "health/coverage.h"

/* A reason ends with how to get access, which is too long for a headline. */
void nvl_gap_finding_describe(struct nvl_finding *finding, const char *text)
{
	nvl_text_setf(finding->summary, "%.*s", (int)strcspn(text, ";"), text);
	nvl_text_setf(finding->message, "%s.", text);
}

void nvl_gap_finding_narrow(struct nvl_finding *finding, const struct nvl_victim *host)
{
	const struct nvl_place *at = &host->at;

	finding->at = *at;
	nvl_text_setf(finding->suspect, "%s%s%s", at->node, at->node[0] && at->device[0] ? " " : "",
		      at->device);
	if (!finding->suspect[0])
		nvl_text_set(finding->suspect, "the host");
	nvl_gap_finding_describe(finding, host->message);
	finding->nr_victims = 0;
}

static void clear_host(struct host_coverage *host)
{
	free(host->misses);
	free(host->waivers);
	free(host->gaps);
}

void nvl_coverage_keep(struct nvl_coverage *coverage, const struct nvl_map *names)
{
	size_t kept = 0;

	array_for_each(host, coverage->hosts, coverage->nr_hosts) {
		if (host->name[0] && nvl_map_get(names, host->name))
			coverage->hosts[kept++] = *host;
		else
			clear_host(host);
	}
	coverage->nr_hosts = kept;
}

void nvl_coverage_narrow(struct nvl_health *health, const char *node)
{
	struct nvl_map names = {};

	nvl_text_set(health->only, node);
	*nvl_map_slot(&names, node) = health;
	nvl_coverage_keep(health->coverage, &names);
	nvl_map_clear(&names, NULL);

	nvl_for_each_finding(finding, health) {
		const struct nvl_victim *host = array_find(other, finding->victims,
							   finding->nr_victims,
							   !strcmp(other->at.node, node));

		if (host && finding->scope == NVL_SCOPE_SOURCE)
			nvl_gap_finding_narrow(finding, host);
	}
}

void nvl_coverage_free(struct nvl_coverage *coverage)
{
	for (size_t i = 0; coverage && i < coverage->nr_hosts; i++)
		clear_host(&coverage->hosts[i]);
	free(coverage);
}
