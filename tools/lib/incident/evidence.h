/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A host at one moment, small enough to keep for a year and complete enough for the rules. It has
 * two parts, each a snapshot in JSON: the hardware as it is when healthy, and the evidence, which
 * holds only the devices, links, sensors and messages that differ from that.
 */
#ifndef NVL_INCIDENT_EVIDENCE_H
#define NVL_INCIDENT_EVIDENCE_H

#include "incident/timeline.h"

/* Ties one of the host's own findings to its episode. */
struct evidence_entry {
	s64 episode;
	char key[NVL_SENTENCE_SIZE];
	/* A part that shows the symptom, by which it is known in a wider finding. */
	char device[NVL_TEXT_SIZE];
	char port[32];
};

struct evidence_entries {
	struct evidence_entry *list;
	size_t count;
};

/* Evidence, read back. */
struct host_state {
	struct nvl_snapshot *snap; /* one node: the hardware with the evidence laid over it */
	struct evidence_entries entries;
	char cliques[NVL_TEXT_SIZE];
	s64 hardware;
};

/* The clique of each GPU, as "5,5,5,5". One that is not registered has "-". */
struct nvl_long_text nvl_host_cliques(const struct nvl_node *node);

/* The caller frees these. @health is the verdict on @node. */
char *nvl_hardware_encode(const struct nvl_node *node);
char *nvl_evidence_encode(const struct nvl_node *node, const struct nvl_health *health,
			  const struct evidence_entries *entries,
			  const struct nvl_thresholds *limits);

/* Parsed at the first call, and only read after it. NULL if it is missing or damaged. */
const struct nvl_node *nvl_hardware_node(const struct timeline *timeline, s64 id);
/* False, with @state empty, if either part is missing or damaged. */
bool nvl_evidence_decode(struct host_state *state, const struct timeline *timeline,
			 const struct evidence *evidence);
/* The host of @state with nothing wrong, in the same cliques. */
struct nvl_snapshot *nvl_host_state_healthy(const struct host_state *state,
					    const struct timeline *timeline);
void nvl_host_state_clear(struct host_state *state);

#endif
