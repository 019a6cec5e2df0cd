// SPDX-License-Identifier: GPL-2.0
/* Pages of NMX-T, in Prometheus's text format, parted by form feeds. Each arrives in pieces. */
#include <string.h>

#include "fuzz.h"
#include "source/nmx/scrape.h"

#define STALE_MS 120000

static int scrape_page(struct nmx_scrape *last, const char *page, size_t size, s64 now_ms,
		       struct nvl_error *err)
{
	struct nmx_scrape scrape = { last->traffic };
	size_t piece = 1 + size % 512;
	int ret = 0;

	for (size_t at = 0; at < size && !ret; at += piece)
		ret = nmx_scrape_feed(&scrape, page + at, min(piece, size - at), err);
	if (!ret)
		ret = nmx_scrape_finish(&scrape, last, now_ms, err);
	nmx_scrape_clear(ret ? &scrape : last);
	if (!ret)
		*last = scrape;
	return ret;
}

static void run(char *input, size_t size)
{
	struct nmx_scrape last = { { "sent", "received", .unit_bytes = 4 } };
	struct nvl_snapshot *snap = nvl_snapshot_new();
	struct nvl_error err;
	s64 now_ms = 0;

	for (const char *page = input, *end; page < input + size; page = end + 1) {
		end = memchr(page, '\f', input + size - page) ?: input + size;
		now_ms += 30000;
		if (scrape_page(&last, page, end - page, now_ms, &err))
			fuzz_check_error(&err);
	}
	if (last.nr_chips) {
		nmx_add_nodes(&last, STALE_MS, snap);
		fuzz_check_snapshot(snap);
	}
	nvl_snapshot_free(snap);
	nmx_scrape_clear(&last);
}

static const struct fuzz_target nmx_target = { "nmx", run };
FUZZ_TARGET(nmx_target);
