// SPDX-License-Identifier: GPL-2.0
#include "link_history/fleet.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/map.h"
#include "health/risk.h"
#include "model/ack.h"
#include "source/prometheus/fleet.h"

#define MAX_ROWS 500 /* pairs of a link and a sign, in each span */
/* Below this a link shows only weak signs; see nvl_link_risk(). */
#define MIN_RISING_RISK 20
#define MIN_RISE 5

enum span {
	SPAN_NOW,
	SPAN_LAST_DAY,
	SPAN_EARLIER,
	NR_SPANS
};

NVL_NAMES(span_names, "now", "day", "earlier");

struct peak {
	double risk; /* of a working link; 0 if there was none */
	char text[128];
	bool down;
};

struct link {
	char domain[NVL_TEXT_SIZE];
	struct nvl_place at;
	struct peak peaks[NR_SPANS];
	bool repaired;
};

struct record {
	char domain[NVL_TEXT_SIZE];
	struct nvl_ack ack; /* without its covers */
};

struct reading {
	struct nvl_fleet_ranking *service;
	const struct nvl_domains *domains;
	struct nvl_map by_place;
	struct link **links;
	size_t nr_links;
	size_t rows[NR_SPANS];
	struct record *records;
	size_t nr_records;
};

static const struct nvl_domain *find_domain(const struct reading *reading, const char *id)
{
	return array_find(domain, reading->domains->list, reading->domains->count,
			  !strcmp(domain->id, id));
}

/* @range_ms of 0 asks for the present. */
static void ask_span(char **query, enum span span, const char *filter, s64 range_ms, s64 offset_ms)
{
	const char *const names[] = { NVL_METRIC_RISK_SCORE, NVL_METRIC_RISK_AMOUNT };
	char *series[ARRAY_SIZE(names)], *text;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		series[i] = range_ms ?
				    xasprintf("max_over_time(%s{%s}[%lldms]%s)", names[i], filter,
					      range_ms,
					      offset_ms ?
						      nvl_textf(" offset %lldms", offset_ms).text :
						      "") :
				    xasprintf("%s{%s}", names[i], filter);
	text = xasprintf(PROM_TOP_RISKS("(%d, ", "%s", "%s"), MAX_ROWS, series[0], series[1]);
	prom_add_part(query, nvl_name(&span_names, span), text);
	free(text);
	free(series[0]);
	free(series[1]);
}

static void ask_past(char **query, const char *filter, s64 period_ms)
{
	if (period_ms > 0)
		ask_span(query, SPAN_LAST_DAY, filter, min(period_ms, NVL_DAY_MS), 0);
	if (period_ms > NVL_DAY_MS)
		ask_span(query, SPAN_EARLIER, filter, period_ms - NVL_DAY_MS, NVL_DAY_MS);
}

/* Counts from before a daemon's window say nothing about the period, and most series are such. */
#define DATED "sign!~\"" NVL_SIGN_OLD ".*\""

static char *fleet_query(const struct nvl_domains *domains, s64 period_ms)
{
	char *id = prom_quote(domains->count ? domains->list->id : ""), *query = NULL;
	char *filter = domains->count == 1 ? xasprintf(DATED ",domain=%s", id) : xstrdup(DATED);

	ask_span(&query, SPAN_NOW, filter, 0, 0);
	ask_past(&query, filter, period_ms);
	prom_add_part(&query, "ranked", PROM_RANKED_HOSTS);
	prom_add_part(&query, "start",
		      nvl_textf("count by (domain) (" NVL_METRIC_RISKS " offset %lldms)", period_ms)
			      .text);
	prom_add_part(&query, "ack", PROM_ACK "{kind!=\"repair\"}");
	/* A daemon does not keep a repair for as long as Prometheus keeps what came before it. */
	prom_add_part(
		&query, "ack",
		nvl_textf("last_over_time(" PROM_ACK "{kind=\"repair\"}[%lldms])", period_ms).text);
	free(filter);
	free(id);
	return query;
}

static struct link *link_of(struct reading *reading, const struct prom_series *series)
{
	struct link new = { .at.module_id = NVL_UNKNOWN }, *link;
	char *key;

	nvl_text_set(new.domain, prom_label(series, "domain"));
	nvl_text_set(new.at.node, prom_label(series, "host"));
	nvl_text_set(new.at.device, prom_label(series, "device"));
	nvl_text_set(new.at.port, prom_label(series, "port"));
	new.at.tray = prom_label_count(series, "tray");
	new.at.slot = prom_label_count(series, "slot");
	key = xasprintf("%s\n%s\n%s\n%s\n%lld", new.domain, new.at.node, new.at.device, new.at.port,
			new.at.slot);
	link = nvl_map_obtain(&reading->by_place, key, sizeof(*link));
	free(key);
	if (!link->domain[0]) {
		*link = new;
		*array_add(reading->links, reading->nr_links) = link;
	}
	return link;
}

static void add_peak(struct reading *reading, enum span span, const struct prom_series *series)
{
	struct peak *peak = &link_of(reading, series)->peaks[span];
	struct nvl_sign sign = prom_series_sign(series);

	if (!strcmp(sign.name, NVL_SIGN_DOWN)) {
		peak->down = true;
	} else if (series->value > peak->risk) {
		peak->risk = fmin(series->value, 100);
		nvl_text_set(peak->text, nvl_sign_peak_text(sign).text);
	}
}

static void add_record(struct reading *reading, const struct prom_series *series)
{
	struct record *record = array_add(reading->records, reading->nr_records);
	struct nvl_ack *ack = &record->ack;

	nvl_text_set(record->domain, prom_label(series, "domain"));
	nvl_ack_init(ack);
	prom_series_store(series, prom_metric_find(PROM_ACK), ack);
	/* The value of a series that has ended is out of date. */
	if (ack->kind == NVL_ACK_REPAIR && ack->time_ms >= 0)
		ack->age_ms =
			max(ack->age_ms, prom_count(series->time * MSEC_PER_SEC) - ack->time_ms);
}

static int add_series(const struct prom_series *series, void *context, struct nvl_error *err)
{
	const char *part = prom_label(series, "part");
	int span = nvl_name_value(&span_names, part);
	struct reading *reading = context;
	struct nvl_fleet_ranking *service = reading->service;

	if (span >= 0 && ++reading->rows[span] > 2 * MAX_ROWS)
		return nvl_fail(err, EBADMSG, "its reply has more links than were asked for");
	if (!find_domain(reading, nvl_textf("%s", prom_label(series, "domain")).text))
		return 0;
	if (span >= 0)
		add_peak(reading, span, series);
	else if (!strcmp(part, "ranked"))
		service->hosts_ranked += min(max(prom_count(series->value), 0LL), (s64)INT16_MAX);
	else if (!strcmp(part, "start"))
		service->whole_period = true;
	else if (!strcmp(part, "ack"))
		add_record(reading, series);
	return 0;
}

static bool names_link(const struct record *record, const struct link *link)
{
	return !strcmp(record->domain, link->domain) && !strcmp(record->ack.node, link->at.node) &&
	       nvl_ack_holds(&record->ack, link->at.device, link->at.port);
}

/* Of the link's latest repair, or INT64_MAX. */
static s64 repair_age(const struct reading *reading, const struct link *link)
{
	s64 age_ms = INT64_MAX;

	array_for_each(record, reading->records, reading->nr_records)
		if (record->ack.kind == NVL_ACK_REPAIR && record->ack.age_ms >= 0 &&
		    names_link(record, link))
			age_ms = min(age_ms, record->ack.age_ms);
	return age_ms;
}

/*
 * A daemon that does not store the repair goes on counting what came before it for one window. Until
 * that has passed, only the signs that are present states can be trusted.
 */
static char *repaired_query(const struct link *link, s64 age_ms)
{
	char *domain = prom_quote(link->domain), *host = prom_quote(link->at.node);
	char *device = prom_quote(link->at.device), *port = prom_quote(link->at.port);
	const char *signs = age_ms > NVL_HISTORY_MS ? DATED : "sign=~\"" NVL_SIGN_DOWN "|.*-ber\"";
	char *filter = xasprintf("domain=%s,host=%s,device=%s,port=%s,%s", domain, host, device,
				 port, signs);
	char *query = NULL;

	ask_span(&query, SPAN_NOW, filter, 0, 0);
	ask_past(&query, filter, age_ms - NVL_HISTORY_MS);
	free(port);
	free(device);
	free(host);
	free(domain);
	free(filter);
	return query;
}

static int reread_repaired(struct prom_api *api, struct reading *reading, s64 period_ms,
			   struct nvl_error *err)
{
	struct prom_query *queries = NULL;
	size_t count = 0;
	int ret;

	memset(reading->rows, 0, sizeof(reading->rows));
	array_for_each(link, reading->links, reading->nr_links) {
		s64 age_ms = repair_age(reading, *link);

		if (age_ms >= period_ms + NVL_HISTORY_MS)
			continue;
		memset((*link)->peaks, 0, sizeof((*link)->peaks));
		(*link)->repaired = true;
		*array_add(queries, count) =
			(struct prom_query){ repaired_query(*link, age_ms), add_series, reading };
	}
	ret = prom_api_run(api, queries, count, err);
	free(queries);
	return ret;
}

static void mark_acknowledged(struct nvl_service_link *row, const struct reading *reading,
			      const struct link *link)
{
	static const struct nvl_node holder;

	array_for_each(record, reading->records, reading->nr_records) {
		if (!names_link(record, link) || !nvl_ack_left_ms(&holder, &record->ack) ||
		    array_find(later, reading->records, reading->nr_records,
			       names_link(later, link) && nvl_ack_ends(&later->ack, &record->ack)))
			continue;
		row->acknowledged = true;
		row->ack_until_ms = record->ack.until_ms;
		nvl_text_set(row->ack_reason, record->ack.reason);
	}
}

/* In the bands that link_history/service.c gives each trend. */
static void score(struct nvl_service_link *row, const struct peak *day, const struct peak *earlier)
{
	bool rose = day->risk >= MIN_RISING_RISK && day->risk >= earlier->risk + MIN_RISE;
	double risk = day->down ? 1 : day->risk / 100;

	if (rose) {
		row->trend = NVL_TREND_DEGRADING;
		row->score = row->down ? 100 : 80 + 19 * risk;
	} else if (row->down) {
		row->trend = NVL_TREND_DOWN;
		row->score = 75 + 4 * day->risk / 100;
	} else if (day->down || day->risk) {
		row->trend = NVL_TREND_ACTIVE;
		row->score = 40 + 34 * risk;
	} else {
		row->score = 1 + 38 * (earlier->down ? 1 : earlier->risk / 100);
	}
}

static void add_row(const struct reading *reading, const struct link *link, s64 period_ms)
{
	const struct peak *now = &link->peaks[SPAN_NOW], *earlier = &link->peaks[SPAN_EARLIER];
	struct peak day = link->peaks[SPAN_LAST_DAY];
	struct nvl_service_link *row;

	if (!day.risk && now->risk)
		day = *now;
	if (!now->down && !day.down && !day.risk && !earlier->down && !earlier->risk)
		return;
	row = nvl_service_add(&reading->service->list);
	row->at = link->at;
	row->down = now->down;
	nvl_text_set(row->rack, nvl_domain_label(find_domain(reading, link->domain)));
	mark_acknowledged(row, reading, link);
	score(row, &day, earlier);

	if (now->down || day.down)
		nvl_text_set(row->reason, now->down ? "down now" : "was down");
	if (day.risk)
		nvl_text_join(row->reason, "; ", "%s", day.text);
	if (period_ms > NVL_DAY_MS && (day.risk || (day.down && !now->down)))
		nvl_text_join(row->reason, " ", "%s", "(last day)");
	if (earlier->down || earlier->risk)
		nvl_text_join(row->reason, "; ", "%s (earlier)",
			      earlier->down ? "was down" : earlier->text);
	if (link->repaired)
		nvl_text_join(row->reason, "; ", "%s", "after a repair");
}

int nvl_fleet_ranking_read(const struct nvl_settings *settings, const struct nvl_domains *domains,
			   s64 period_ms, struct nvl_fleet_ranking *service, struct nvl_error *err)
{
	struct reading reading = { service, domains };
	struct prom_query query = { .each = add_series, .context = &reading };
	struct prom_api api = {};
	int ret = prom_api_open(&api, settings, err);

	*service = (struct nvl_fleet_ranking){};
	if (ret) {
		prom_api_close(&api);
		return ret;
	}
	query.text = fleet_query(domains, period_ms);
	ret = prom_api_run(&api, &query, 1, err);
	service->cut = array_find(rows, reading.rows, NR_SPANS, *rows >= MAX_ROWS);
	ret = ret ?: reread_repaired(&api, &reading, period_ms, err);
	if (!ret && api.warning.text[0])
		ret = nvl_fail(err, EIO, "%s", api.warning.text);
	if (ret)
		prom_api_name_server(&api, err);
	array_for_each(link, reading.links, ret ? 0 : reading.nr_links)
		add_row(&reading, *link, period_ms);
	nvl_service_rank(&service->list, &settings->limits, nvl_wall_ms());

	nvl_map_clear(&reading.by_place, free);
	free(reading.links);
	free(reading.records);
	prom_api_close(&api);
	return ret;
}
