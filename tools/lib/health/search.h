/* SPDX-License-Identifier: GPL-2.0 */
/* Private to the search for causes: symptoms by device and by host, and how a cause claims them. */
#ifndef NVL_HEALTH_SEARCH_H
#define NVL_HEALTH_SEARCH_H

#include "health/symptom.h"

#define ANY_FAULT (~(GROUP_NO_DATA | GROUP_SLOWDOWN))
#define HARDWARE (GROUP_GPU | GROUP_DOWN | GROUP_SWITCH | GROUP_LOST)

/* The symptoms of one device, or of a host as a whole, worst first. */
struct part {
	struct symptom *symptoms;
	size_t count;
};

struct host {
	struct part *parts;
	size_t count;
	size_t gpus; /* with or without symptoms */
};

/* Over the symptoms that still count, or over the cleared ones. */
struct search {
	const struct context *ctx;
	struct cause **causes; /* the list that both searches add to */
	struct symptom *symptoms;
	size_t count;
	struct part *parts;
	size_t nr_parts;
	struct host *hosts;
	size_t nr_hosts;
	size_t live_gpus; /* in the domain, with or without symptoms */
	size_t live_hosts;
	bool single_host; /* by design, so that the domain's switches are that host's own */
};

#define for_each_host(host, search) array_for_each(host, (search)->hosts, (search)->nr_hosts)
#define for_each_part(part, search) array_for_each(part, (search)->parts, (search)->nr_parts)
#define for_each_host_part(part, host) array_for_each(part, (host)->parts, (host)->count)
/* Of a part or a search. */
#define for_each_symptom(symptom, set) array_for_each(symptom, (set)->symptoms, (set)->count)
#define find_symptom(symptom, set, condition) \
	array_find(symptom, (set)->symptoms, (set)->count, condition)
#define for_each_cause(cause, search) \
	for (struct cause *cause = *(search)->causes; cause; cause = cause->next)

static inline bool names_device(const struct symptom *symptom)
{
	return symptom->dev || symptom->pci[0];
}

static inline bool is_fatal(const struct symptom *symptom, unsigned int groups)
{
	return symptom->group & groups && symptom->severity == NVL_VERDICT_FAIL;
}

static inline bool unclaimed(const struct symptom *symptom, unsigned int groups)
{
	return !symptom->cause && !symptom->origin && symptom->group & groups;
}

/* Of two messages, whether @a is the better one to name: the worse, or else the earlier. */
bool nvl_symptom_leads(const struct symptom *a, const struct symptom *b);
/* By host and device, and then worst first. */
void nvl_symptoms_sort(struct symptom *symptoms, size_t count);
/* Sort the symptoms, and fill in the members after @count. */
void nvl_search_index(struct search *search);

/* The worst unclaimed symptom of these groups, or NULL. */
static inline struct symptom *nvl_part_worst(const struct part *part, unsigned int groups)
{
	return find_symptom(symptom, part, unclaimed(symptom, groups));
}

/* The cause of its worst symptom that has one, or NULL. */
static inline struct cause *nvl_part_cause(const struct part *part)
{
	const struct symptom *claimed = find_symptom(symptom, part, symptom->cause);

	return claimed ? claimed->cause : NULL;
}

/* How many of its NVLinks have one. */
unsigned int nvl_part_count_links(const struct part *part, unsigned int groups);

/* A cause of the rule and scope of @lead, which it claims. */
struct cause *nvl_cause_add(struct search *search, struct symptom *lead);
/* Give it the name, scope and action of another rule. */
void nvl_cause_set_rule(struct cause *cause, enum rule_id rule);
void nvl_cause_claim(struct cause *cause, struct symptom *symptom);
void nvl_cause_claim_part(struct cause *cause, const struct part *part, unsigned int groups);

/* effects.c. Set each symptom's origin. Those of one host must be together, and must not move. */
void nvl_find_origins(const struct context *ctx, struct symptom *symptoms, size_t count);
/* Add the effects that are failures of the hardware, and so may have victims, to their causes. */
void nvl_claim_later_faults(struct search *search);
/* Add each effect to the cause of its origin. One that fits none becomes an ordinary symptom. */
void nvl_claim_effects(struct search *search);

/* The start of the chain of origins, which is @symptom itself if it is no effect. */
static inline const struct symptom *nvl_first_origin(const struct symptom *symptom)
{
	while (symptom->origin)
		symptom = symptom->origin;
	return symptom;
}

/* The steps of nvl_find_causes() that look at switches, and at effects of faults elsewhere. */
void nvl_blame_switches(struct search *search);
void nvl_defer_route_errors(struct search *search);
/* @failed is the cause of a part that has failed, or NULL. */
void nvl_claim_route_errors(struct search *search, struct cause *failed);
/* Whether the tray may have answered at the time of @error, and was not healthy when last seen. */
bool nvl_may_hide_cause(const struct context *ctx, const struct symptom *silence,
			const struct symptom *error);
void nvl_blame_secondary_errors(struct search *search);

#endif
