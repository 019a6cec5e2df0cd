// SPDX-License-Identifier: GPL-2.0
#include "topo.h"

void topo_print_title(const struct nvl_domain *domain)
{
	const struct nvl_totals *totals = &domain->totals;

	printf("domain %s  ", nvl_domain_label(domain));
	if (domain->system)
		printf("%s  ", domain->system->title);
	printf("%lld/%lld GPUs  ", totals->gpus_reporting, totals->gpus);
	if (nvl_totals_links_unknown(totals))
		puts("link states unknown");
	else
		printf("%lld/%lld links up\n", totals->links_up, totals->links);
}
