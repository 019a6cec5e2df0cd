/* SPDX-License-Identifier: GPL-2.0 */
/* The rack at a moment of the past, put together from each host's evidence. */
#ifndef NVL_INCIDENT_RACK_H
#define NVL_INCIDENT_RACK_H

#include "incident/read_ahead.h"

/* Daemons see one fault up to this far apart: they look every 5 s, at counters that old. */
#define SETTLE_MS (10 * MSEC_PER_SEC)

struct past_host {
	const struct timeline *timeline;

	/* At the last moment that was built. */
	const struct evidence *evidence; /* NULL if the host was left out */
	bool recent; /* it is from about that moment */
	const struct episode *silence; /* that the moment fell in, or NULL */
	struct host_state state; /* of the evidence */

	const struct evidence *decoded;
	struct nvl_snapshot *healthy;
};

struct past_rack {
	const struct nvl_incident_sources *sources;
	struct past_host *hosts; /* one for each timeline */
	size_t count;
	bool forced; /* the last anchor is not what would have been chosen for its host */
	struct read_ahead *ahead; /* or NULL */
};

#define for_each_past_host(host, rack) array_for_each(host, (rack)->hosts, (rack)->count)

/* Put the timelines in the order that the rest of the reader relies on. */
void nvl_sources_sort(struct nvl_incident_sources *sources);
const struct episode *nvl_episode_find(const struct timeline *timeline, s64 id);
/* Whether a later journal has the same host name, as after a tray was swapped. */
bool nvl_timeline_superseded(const struct nvl_incident_sources *sources,
			     const struct timeline *timeline);

void nvl_past_rack_init(struct past_rack *rack, const struct nvl_incident_sources *sources);
void nvl_past_rack_clear(struct past_rack *rack);
/* The rack at about @time_ms. The host that has @anchor, if that is given, is as it shows. */
struct nvl_snapshot *nvl_past_rack_build(struct past_rack *rack, s64 time_ms,
					 const struct evidence *anchor);
/* Only set each running daemon's host to its latest evidence. */
void nvl_past_rack_seek_latest(struct past_rack *rack);

#endif
