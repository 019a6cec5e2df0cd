// SPDX-License-Identifier: GPL-2.0
/* Metric reports: every link of a tray in one request. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "source/redfish/walk.h"

#define PORTS "/Ports/"
#define NO_TIME INT64_MIN

/* "2025-01-06T22:56:02.131+00:00". Only differences matter, so the zone does not. */
static s64 parse_time(const char *text)
{
	struct tm time = {};
	const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &time);
	s64 ms = 0, unit = 100;

	if (!rest)
		return NO_TIME;
	if (*rest == '.')
		for (rest++; *rest >= '0' && *rest <= '9'; rest++, unit /= 10)
			ms += (*rest - '0') * unit;
	return timegm(&time) * MSEC_PER_SEC + ms;
}

static s64 newest_time(const struct rf_docs *pages)
{
	const char *newest = "";

	rf_for_each_doc(page, *pages) {
		struct json_object *values = rf_value((*page)->json, "MetricValues");

		for (size_t i = 0; i < rf_length(values); i++) {
			const char *text =
				rf_text(json_object_array_get_idx(values, i), "Timestamp");

			if (strcmp(text, newest) > 0 && parse_time(text) != NO_TIME)
				newest = text;
		}
	}
	return parse_time(newest);
}

/* The device whose path @property begins with. *@port_id is then what follows "/Ports/". */
static struct nvl_device *owner_of(const struct rf_walk *walk, const char *property,
				   const char **port_id)
{
	const char *ports = strstr(property, PORTS);

	if (!ports)
		return NULL;
	*port_id = ports + strlen(PORTS);
	nvl_for_each_device(dev, walk->node) {
		const char *path = walk->sources[dev - walk->node->devices]->path;

		if (!strncmp(path, property, ports - property) && !path[ports - property])
			return dev;
	}
	return NULL;
}

/* Returns whether the value is one of those that we read. */
static bool read_value(struct rf_walk *walk, const struct rf_doc *report, struct json_object *entry)
{
	const char *property = rf_text(entry, "MetricProperty"), *port_id;
	const char *key = strstr(property, "#/");
	struct json_object *value = rf_value(entry, "MetricValue");
	struct nvl_device *dev = owner_of(walk, property, &port_id);
	s64 time_ms = parse_time(rf_text(entry, "Timestamp"));
	bool stale = json_object_get_boolean(rf_value(entry, "Oem/Nvidia/MetricValueStale"));
	struct nvl_port *port;

	/* A BMC's clock may be anywhere, so its timestamps are held only against each other. */
	if (time_ms == NO_TIME)
		time_ms = report->fetched_ms;
	else if (report->fetched_ms - report->stamp_seen_ms > walk->stale_ms ||
		 report->stamp_ms - time_ms > walk->stale_ms)
		stale = true;

	if (!dev)
		return rf_note_vital(walk, rf_id(property), stale ? NAN : rf_number(value));
	port = rf_port(dev, port_id, strcspn(port_id, "/#"));
	if (!port || !key)
		return false;
	walk->reported[dev - walk->node->devices] |= !strcmp(key, "#/LinkStatus");
	if (stale)
		walk->lagging[dev - walk->node->devices] = true;
	else
		rf_port_set(walk, dev, port, key + strlen("#/"), value, time_ms);
	return true;
}

static bool read_report(struct rf_walk *walk, struct rf_doc *report)
{
	struct rf_docs pages = rf_pages(walk->tree, report, "MetricValues");
	s64 newest_ms = newest_time(&pages);
	/* NVIDIA's are empty, or not found, until the first value has been collected. */
	bool useful = !rf_length(rf_value(report->json, "MetricValues"));

	if (!pages.wanting && newest_ms != NO_TIME &&
	    (newest_ms != report->stamp_ms || !report->stamp_seen_ms)) {
		report->stamp_ms = newest_ms;
		report->stamp_seen_ms = report->fetched_ms;
	}
	rf_for_each_doc(page, pages) {
		struct json_object *values = rf_value((*page)->json, "MetricValues");

		for (size_t i = 0; !pages.wanting && i < rf_length(values); i++)
			useful |= read_value(walk, report, json_object_array_get_idx(values, i));
	}
	/* What a report holds, not its id, says whether it is worth asking for in every round. */
	rf_for_each_doc(page, pages)
		rf_open(walk->tree, (*page)->path, useful ? RF_LIVE : RF_LASTING);
	free(pages.list);
	return !pages.wanting;
}

bool rf_read_reports(struct rf_walk *walk)
{
	struct rf_doc *service = rf_follow(walk->tree, walk->root, "TelemetryService", RF_LASTING);
	struct rf_docs reports = rf_members(walk->tree, service->json, "MetricReports", RF_LASTING);
	bool settled = service->state != RF_WANTED && !reports.wanting;

	rf_for_each_doc(report, reports)
		settled &= read_report(walk, *report);
	free(reports.list);
	return settled;
}
