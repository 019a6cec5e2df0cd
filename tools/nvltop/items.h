/* SPDX-License-Identifier: GPL-2.0 */
/* The rows of the Findings view, with victims folded or not. Nothing here draws. */
#ifndef NVLTOP_ITEMS_H
#define NVLTOP_ITEMS_H

#include "events.h"
#include "past.h"

/* In the order of the list, but for victims, which follow their cause. */
enum item_kind {
	ITEM_FINDING,
	ITEM_HINT,
	ITEM_CLEARED,
	ITEM_INCIDENT,
	ITEM_VICTIM,
	ITEM_NOT_ASKED, /* the hosts that share the answer's reason */
	ITEM_EVENT,
	ITEM_CHECKS,
};

struct item {
	enum item_kind kind;
	/* Of a victim, its cause. Of an event, the finding whose victim logged it, or NULL. */
	const struct nvl_finding *finding;
	const struct nvl_incident *incident; /* that the finding belongs to, or NULL */
	const struct nvl_victim *victim;
	const struct nvl_answer *answer;
	const struct nvl_hint *hint;
	struct host_event event;
	size_t folded; /* how many victims or further events it hides */
};

/* Zeroed means empty. */
struct items {
	struct item *list;
	size_t count;
	size_t nr_ongoing; /* incidents that have no row, since they are among the findings */
	size_t nr_left_out; /* likewise, since they are about GPUs that are not selected */
	char unfolded[NVL_SENTENCE_SIZE + NVL_INCIDENT_ID_SIZE]; /* names one cause, or is "" */
};

/* @incidents may be NULL. The rows point into both. */
void items_build(struct items *items, const struct scene *scene,
		 const struct nvl_incidents *incidents);
/* Unfold the victims of the cause that @row belongs to, or fold them. Returns that cause's row. */
int items_toggle(struct items *items, int row);

#endif
