// SPDX-License-Identifier: GPL-2.0
#include "incident/read_ahead.h"

#include "base/worker.h"

/* How many pieces may wait decoded, which bounds the memory. */
#define LEAD 128

struct piece {
	const struct timeline *timeline;
	const struct evidence *evidence;
	struct host_state *_Atomic state; /* from when it is decoded until it is taken */
	atomic_bool taken;
};

struct read_ahead {
	struct nvl_worker worker;
	struct piece *pieces;
	size_t count;
	size_t next; /* the worker's */
	atomic_size_t nr_taken;
};

static int compare_pieces(const void *left, const void *right)
{
	const struct evidence *a = ((const struct piece *)left)->evidence;
	const struct evidence *b = ((const struct piece *)right)->evidence;

	return compare(a->time_ms, b->time_ms) ?: compare((uintptr_t)a, (uintptr_t)b);
}

static s64 decode_some(struct nvl_worker *worker)
{
	struct read_ahead *ahead = container_of(worker, struct read_ahead, worker);

	while (ahead->next < ahead->count && ahead->next < ahead->nr_taken + LEAD &&
	       !worker->stopping) {
		struct piece *piece = &ahead->pieces[ahead->next++];
		struct host_state *state;

		if (piece->taken)
			continue;
		state = xzalloc(sizeof(*state));
		nvl_evidence_decode(state, piece->timeline, piece->evidence);
		piece->state = state;
	}
	return NVL_WORKER_NEVER;
}

struct read_ahead *nvl_read_ahead_start(const struct nvl_incident_sources *sources)
{
	static const struct nvl_worker_ops ops = { decode_some };
	struct read_ahead *ahead;
	size_t count = 0;

	for_each_timeline(timeline, sources)
		count += timeline->nr_evidence;
	if (count < LEAD)
		return NULL;
	ahead = xzalloc(sizeof(*ahead));
	for_each_timeline(timeline, sources) {
		for_each_evidence(evidence, timeline) {
			struct piece *piece = array_add(ahead->pieces, ahead->count);

			piece->timeline = timeline;
			piece->evidence = evidence;
			/* Both threads will read it. */
			nvl_hardware_node(timeline, evidence->hardware);
		}
	}
	array_sort(ahead->pieces, ahead->count, compare_pieces);
	nvl_worker_init(&ahead->worker, &ops);
	nvl_worker_start(&ahead->worker);
	return ahead;
}

void nvl_read_ahead_take(struct read_ahead *ahead, struct host_state *state,
			 const struct timeline *timeline, const struct evidence *evidence)
{
	const struct piece key = { timeline, evidence };
	struct piece *piece =
		ahead ? bsearch(&key, ahead->pieces, ahead->count, sizeof(key), compare_pieces) :
			NULL;
	struct host_state *ready = NULL;

	if (piece && !atomic_exchange(&piece->taken, true)) {
		ready = atomic_exchange(&piece->state, NULL);
		if (++ahead->nr_taken % (LEAD / 4) == 0)
			nvl_worker_wake(&ahead->worker);
	}
	/* To wait for a thread that may have no core would cost more than to do it twice. */
	if (ready)
		*state = *ready;
	else
		nvl_evidence_decode(state, timeline, evidence);
	free(ready);
}

void nvl_read_ahead_stop(struct read_ahead *ahead)
{
	if (!ahead)
		return;
	nvl_worker_stop(&ahead->worker, NVL_WORKER_NEVER);
	array_for_each(piece, ahead->pieces, ahead->count) {
		if (piece->state)
			nvl_host_state_clear(piece->state);
		free(piece->state);
	}
	free(ahead->pieces);
	free(ahead);
}
