// SPDX-License-Identifier: GPL-2.0
#include "reader.h"

#include "sampling/select.h"

#define FRAMES_MEASURED 3

static void request(struct reader *reader, int kind, s64 value)
{
	struct nvl_error err;

	nvl_source_control(reader->source, &(struct nvl_request){ .kind = kind, .value = value },
			   &err);
}

static struct nvl_snapshot *read_here(struct reader *reader)
{
	struct nvl_snapshot *snap;
	struct nvl_error err;

	nvl_source_read(reader->source, &snap, &err);
	return snap;
}

struct nvl_snapshot *reader_at(struct reader *reader, s64 time_ms)
{
	request(reader, NVL_REQUEST_SEEK, time_ms);
	return read_here(reader);
}

struct nvl_snapshot *reader_after(struct reader *reader, s64 time_ms)
{
	struct nvl_snapshot *snap;

	/* Daemons are out of step, so a rack's histories have 18 frames in each interval. */
	request(reader, NVL_REQUEST_SEEK, time_ms + reader->interval_ms * 3 / 4);
	request(reader, NVL_REQUEST_STEP, 1);
	snap = read_here(reader);
	if (snap && snap->time_ms > time_ms)
		return snap;
	nvl_snapshot_free(snap);
	return NULL;
}

/* Only a daemon's samples state their interval, and a recording may have kept fewer than all. */
static s64 measure_interval(struct reader *reader)
{
	struct nvl_snapshot *snap = reader_at(reader, 0);
	s64 stated_ms = 0, shortest_ms = 0;

	for (int i = 0; snap && i < FRAMES_MEASURED; i++) {
		s64 time_ms = snap->time_ms;

		nvl_for_each_node(node, snap)
			if (node->interval_ms > 0)
				stated_ms = min(stated_ms ?: INT64_MAX, node->interval_ms);
		nvl_snapshot_free(snap);
		snap = reader_after(reader, time_ms);
		if (snap)
			shortest_ms = min(shortest_ms ?: INT64_MAX, snap->time_ms - time_ms);
	}
	nvl_snapshot_free(snap);
	return max(stated_ms, shortest_ms);
}

bool reader_open(struct reader *reader, const struct nvl_source_config *config)
{
	struct nvl_error err;

	if (reader->source)
		return true;
	if (nvl_source_select(config, &reader->source, &err)) {
		reader->source = NULL;
		return false;
	}
	request(reader, NVL_REQUEST_SPEED, 0);
	reader->interval_ms = measure_interval(reader);
	return true;
}

void reader_close(struct reader *reader)
{
	if (reader->source)
		nvl_source_close(reader->source);
	*reader = (struct reader){};
}
