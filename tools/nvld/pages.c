// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "format/metrics.h"
#include "format/update.h"
#include "pages.h"
#include "query.h"
#include "status.h"

/*
 * Clients that ask within this time of each other share one reply, which bounds the cost of a
 * crowd. The ages in a reply are too small by this much at most.
 */
#define SHARE_MS 20

static struct MHD_Response *render_json(const struct nvl_snapshot *snap, enum page_kind kind,
					struct nvl_short_text *base)
{
	struct MHD_Response *response;
	char *body;

	if (kind != PAGE_FULL)
		*base = nvl_base_digest(snap, NVL_JSON_BRIEF);
	if (kind == PAGE_UPDATE)
		body = nvl_update_line(snap, NVL_JSON_BRIEF, base->text);
	else if (kind == PAGE_BRIEF)
		body = nvl_json_snapshot_line(snap, NVL_JSON_BRIEF, base->text);
	else
		body = nvl_json_snapshot_line(snap, NVL_JSON_FULL, NULL);
	response = reply_new(body, "application/json");
	/* Readers learn from this that /v1/stream exists, which it does not in release 0.1. */
	if (response)
		MHD_add_response_header(response, MHD_HTTP_HEADER_LINK,
					"<stream>; rel=\"monitor\"");
	return response;
}

static struct MHD_Response *render_metrics(const struct nvl_snapshot *snap, const struct view *view,
					   bool fec_bins)
{
	unsigned int extras = (fec_bins ? NVL_METRICS_FEC_BINS : 0) |
			      (view->job_labels ? NVL_METRICS_JOBS : 0);
	struct nvl_health health;
	char *body;

	nvl_health_judge(&health, snap, view->limits);
	body = nvl_metrics_text(snap, &health, view->limits, extras);
	nvl_health_free(&health);
	return reply_new(body, NVL_METRICS_CONTENT_TYPE);
}

static const struct page *current_page(struct pages *pages, enum page_kind kind, s64 window_ms)
{
	u64 reads = nvl_sampler_wait(pages->view->sampler, 0, 0);
	struct page *page = &pages->last[kind];
	struct nvl_snapshot *snap;

	if (page->response && page->reads == reads && page->window_ms == window_ms &&
	    nvl_monotonic_ms() - page->made_ms < SHARE_MS)
		return page;
	if (page->response)
		MHD_destroy_response(page->response);
	page->reads = reads;
	page->window_ms = window_ms;
	page->made_ms = nvl_monotonic_ms();

	snap = view_snapshot(pages->view, window_ms);
	if (kind == PAGE_METRICS || kind == PAGE_METRICS_FEC)
		page->response = render_metrics(snap, pages->view, kind == PAGE_METRICS_FEC);
	else
		page->response = render_json(snap, kind, &page->base);
	nvl_snapshot_free(snap);
	return page;
}

static enum MHD_Result send_page(struct MHD_Connection *connection, const struct page *page)
{
	if (!page->response)
		return MHD_NO;
	return MHD_queue_response(connection, MHD_HTTP_OK, page->response);
}

enum MHD_Result page_snapshot(struct pages *pages, struct MHD_Connection *connection)
{
	const struct page *page;
	struct query query;
	const char *mistake = query_parse(&query, connection);
	bool brief = query.detail == NVL_JSON_BRIEF;

	if (!mistake && query.base && !brief)
		mistake = "base needs detail=brief";
	if (mistake)
		return reply_line(connection, MHD_HTTP_BAD_REQUEST, mistake);
	/* The page that is compared is the one that is sent: the next may have another base. */
	page = query.base ? current_page(pages, PAGE_UPDATE, query.window_ms) : NULL;
	if (!page || strcmp(query.base, page->base.text))
		page = current_page(pages, brief ? PAGE_BRIEF : PAGE_FULL, query.window_ms);
	return send_page(connection, page);
}

enum MHD_Result page_metrics(struct pages *pages, struct MHD_Connection *connection)
{
	const char *fec = query_value(connection, "fec") ?: "0";
	enum page_kind kind = strcmp(fec, "1") ? PAGE_METRICS : PAGE_METRICS_FEC;

	if (kind == PAGE_METRICS && strcmp(fec, "0"))
		return reply_line(connection, MHD_HTTP_BAD_REQUEST, "fec must be 0 or 1");
	return send_page(connection, current_page(pages, kind, NVL_HISTORY_MS));
}

/* Whether the daemon has current data. A faulty fabric, faithfully reported, is "ok". */
enum MHD_Result page_health(struct pages *pages, struct MHD_Connection *connection)
{
	struct nvl_snapshot *snap = view_snapshot(pages->view, 0);
	const struct nvl_node *own = &snap->nodes[0];
	const char *no_data = status_no_data_reason(own);
	enum MHD_Result result;

	if (!no_data)
		result = reply_line(connection, MHD_HTTP_OK,
				    own->simulated ? "ok (simulated)" : "ok");
	else
		result = reply_line(connection, MHD_HTTP_SERVICE_UNAVAILABLE, no_data);
	nvl_snapshot_free(snap);
	return result;
}

void pages_free(struct pages *pages)
{
	array_for_each(page, pages->last, NR_PAGE_KINDS) {
		if (page->response)
			MHD_destroy_response(page->response);
	}
}
