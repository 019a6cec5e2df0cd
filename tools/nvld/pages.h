/* SPDX-License-Identifier: GPL-2.0 */
/* What a client may GET. */
#ifndef NVLD_PAGES_H
#define NVLD_PAGES_H

#include "reply.h"
#include "view.h"

enum page_kind {
	PAGE_FULL,
	PAGE_BRIEF,
	PAGE_UPDATE,
	PAGE_METRICS,
	PAGE_METRICS_FEC,
	NR_PAGE_KINDS,
};

struct page {
	struct MHD_Response *response;
	s64 window_ms;
	s64 made_ms;
	u64 reads; /* of the source, by then */
	struct nvl_short_text base; /* of a brief snapshot or an update */
};

/* For one thread. Zeroed but for the view means empty. */
struct pages {
	const struct view *view;
	struct page last[NR_PAGE_KINDS];
};

enum MHD_Result page_snapshot(struct pages *pages, struct MHD_Connection *connection);
enum MHD_Result page_metrics(struct pages *pages, struct MHD_Connection *connection);
enum MHD_Result page_health(struct pages *pages, struct MHD_Connection *connection);
void pages_free(struct pages *pages);

#endif
