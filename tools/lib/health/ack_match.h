/* SPDX-License-Identifier: GPL-2.0 */
/* The acknowledgements and repairs of a snapshot, each matched with the tray that it names. */
#ifndef NVL_HEALTH_ACK_MATCH_H
#define NVL_HEALTH_ACK_MATCH_H

#include "model/ack.h"
#include "model/domain.h"

/* Points into the snapshot and its domains. */
struct nvl_ack_match {
	const struct nvl_ack *ack;
	const struct nvl_node *holder; /* whose daemon stores it */
	const struct nvl_domain *domain; /* the holder's */
	const struct nvl_node *node; /* the tray that it names; NULL if that is not in view */
	s64 age_ms;
	s64 left_ms; /* above 0 only for an acknowledgement that is in force */
	bool ended; /* by a later record */
};

struct nvl_ack_matches {
	struct nvl_ack_match *list; /* newest first */
	size_t count;
};

#define nvl_for_each_match(match, all) array_for_each(match, (all)->list, (all)->count)

/* Records that a tray has brought along from another rack are left out. Free the list. */
struct nvl_ack_matches nvl_acks_match(const struct nvl_domains *domains);
/* Match one record, which need not be in @holder's list yet. */
struct nvl_ack_match nvl_ack_match_one(const struct nvl_domains *domains,
				       const struct nvl_node *holder, const struct nvl_ack *ack);
bool nvl_acks_same_tray(const struct nvl_ack_match *a, const struct nvl_ack_match *b);

/* The acknowledgement in force of @node as a whole, or NULL. */
const struct nvl_ack_match *nvl_acks_find_maintenance(const struct nvl_ack_matches *all,
						      const struct nvl_domain *domain,
						      const struct nvl_node *node);
/*
 * [rack] trays does not say which positions are empty. So a tray's acknowledgement lists those that
 * are when it is made, or else it could not tell them from a tray that goes missing later.
 */
void nvl_ack_note_vacancies(struct nvl_ack *ack, const struct nvl_domain *domain);
bool nvl_cover_is_vacancy(const struct nvl_ack_cover *cover);
/* How many of the @vacant positions that @domain declares no absent tray's record lists. */
s64 nvl_acks_unknown_vacancies(const struct nvl_ack_matches *all, const struct nvl_domain *domain,
			       s64 vacant);
/*
 * One of the acknowledgements of @domain's empty positions, if there are enough to account for every
 * missing tray and for every host that never answered and has no acknowledgement of its own.
 */
const struct nvl_ack_match *nvl_acks_find_absence(const struct nvl_ack_matches *all,
						  const struct nvl_domain *domain);

const struct nvl_domain *nvl_domain_of_node(const struct nvl_domains *domains,
					    const struct nvl_node *node);

/* A peer that is listed and has never answered, so that nothing says which rack it is in. */
static inline bool nvl_node_unheard(const struct nvl_node *node)
{
	return node->state != NVL_NODE_LIVE && !node->nr_devices && !node->nr_sensors &&
	       !node->instance[0];
}

#endif
