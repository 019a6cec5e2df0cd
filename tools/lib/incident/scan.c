// SPDX-License-Identifier: GPL-2.0
/* Incidents from a series of snapshots: a tracker for each host does what its daemon would have. */
#include "incident/merge.h"
#include "incident/tracker.h"

struct nvl_incident_scan {
	struct nvl_incident_sources *sources;
	struct tracker *trackers;
	size_t count;
	s64 time_ms;
	bool simulated;
};

struct nvl_incident_scan *nvl_incident_scan_new(const struct nvl_thresholds *limits)
{
	struct nvl_incident_scan *scan = xzalloc(sizeof(*scan));

	scan->sources = xzalloc(sizeof(*scan->sources));
	nvl_thresholds_init(&scan->sources->limits);
	if (limits)
		scan->sources->limits = *limits;
	return scan;
}

void nvl_incident_scan_add(struct nvl_incident_scan *scan, const struct nvl_snapshot *snap)
{
	scan->time_ms = snap->time_ms;
	scan->simulated |= nvl_snapshot_simulated(snap);
	nvl_for_each_node(node, snap) {
		struct tracker *tracker = array_find(known, scan->trackers, scan->count,
						     !strcmp(known->timeline.host, node->name));

		if (!tracker) {
			tracker = array_add(scan->trackers, scan->count);
			nvl_tracker_init(tracker, &scan->sources->limits);
		}
		nvl_tracker_update(tracker, snap, node, false);
	}
}

void nvl_incident_scan_finish(struct nvl_incident_scan *scan, struct nvl_incidents *incidents)
{
	struct nvl_incident_sources *sources = scan->sources;

	array_for_each(tracker, scan->trackers, scan->count)
		*array_add(sources->timelines, sources->nr_timelines) = tracker->timeline;
	if (incidents) {
		*incidents = (struct nvl_incidents){ .since_ms = NVL_UNKNOWN,
						     .time_ms = scan->time_ms,
						     .simulated = scan->simulated,
						     .sources = sources };
		nvl_incidents_merge(incidents, NULL);
	} else {
		nvl_sources_free(sources);
	}
	free(scan->trackers);
	free(scan);
}
