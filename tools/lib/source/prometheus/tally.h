/* SPDX-License-Identifier: GPL-2.0 */
/* One domain of the fleet, as the parts of the fleet's query come in. */
#ifndef NVL_SOURCE_PROMETHEUS_TALLY_H
#define NVL_SOURCE_PROMETHEUS_TALLY_H

#include "model/declared.h"

struct tally {
	struct nvl_summary summary;
	s64 answering; /* hosts whose last scrape worked */
	s64 with_verdict;
	s64 ranked;
	s64 silent;
	s64 silent_excused; /* under maintenance */
	s64 absent_excused; /* likewise, and unknown to Prometheus */
	s64 findings;
	s64 in_cliques; /* hosts, once for each clique that they are in */
	s64 in_largest_clique;
	char silent_name[NVL_TEXT_SIZE];
	enum nvl_verdict reason_verdict;
	struct nvl_declared declared;
	struct nvl_declared declared_by_silent;
	struct nvl_reported_risk *risks;
	size_t nr_risks;
};

#endif
