// SPDX-License-Identifier: GPL-2.0
#include "health/ack_match.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"

#define VACANCY_RULE "trays-missing"

/* Each is compared with each, so a reader takes only the newest. The others' faults then count. */
#define MAX_MATCHES 4096UL

#define find_domain_node(node, domain, condition) \
	array_find(node, (domain)->nodes, (domain)->nr_nodes, condition)

const struct nvl_domain *nvl_domain_of_node(const struct nvl_domains *domains,
					    const struct nvl_node *node)
{
	nvl_for_each_domain(domain, domains)
		if (find_domain_node(member, domain, *member == node))
			return domain;
	return NULL;
}

/* A reader adds "#2" to a name that two hosts share, and each reader may pick the other one. */
static bool has_name(const struct nvl_node *node, const struct nvl_ack *ack)
{
	size_t len = strcspn(node->name, "#");

	return len == strcspn(ack->node, "#") && !strncmp(node->name, ack->node, len);
}

static bool has_address(const struct nvl_node *node, const struct nvl_ack *ack)
{
	return ack->address[0] && !strcmp(node->address, ack->address);
}

static bool same_chassis(const struct nvl_node *node, const struct nvl_ack *ack)
{
	return ack->chassis_serial[0] && !strcmp(nvl_node_chassis(node), ack->chassis_serial);
}

static bool has_position(const struct nvl_node *node, const struct nvl_ack *ack)
{
	return ack->tray >= 0 && same_chassis(node, ack) &&
	       nvl_node_position(node)->tray == ack->tray;
}

/* Whether the record was made in this domain, as far as serial numbers tell. */
static bool belongs_to(const struct nvl_ack *ack, const struct nvl_domain *domain)
{
	return !ack->chassis_serial[0] ||
	       find_domain_node(node, domain, same_chassis(*node, ack)) ||
	       !find_domain_node(node, domain, *nvl_node_chassis(*node));
}

/* Two hosts of one rack may share a name, so a host with more in its favour goes first. */
static int score_host(const struct nvl_node *node, const struct nvl_ack *ack)
{
	return 4 * has_name(node, ack) + 2 * has_position(node, ack) + has_address(node, ack);
}

/* A tray whose fabric has failed, or that has never answered, may be in a domain of its own. */
static bool is_stray_of(const struct nvl_node *node, const struct nvl_domain *home,
			const struct nvl_ack *ack)
{
	if (!nvl_node_unheard(node))
		return same_chassis(node, ack);
	return has_address(node, ack) || (!ack->address[0] && home && home->nr_missing_trays);
}

struct nvl_ack_match nvl_ack_match_one(const struct nvl_domains *domains,
				       const struct nvl_node *holder, const struct nvl_ack *ack)
{
	struct nvl_ack_match match = {
		.ack = ack,
		.holder = holder,
		.domain = nvl_domain_of_node(domains, holder),
		.age_ms = nvl_age_ms(holder, ack->age_ms),
		.left_ms = nvl_ack_left_ms(holder, ack),
	};
	int best = 0;

	nvl_for_each_domain(domain, domains) {
		array_for_each(node, domain->nodes, domain->nr_nodes) {
			int score = 2 * score_host(*node, ack);

			if (!score)
				continue;
			if (domain == match.domain)
				score++;
			else if (!is_stray_of(*node, match.domain, ack))
				continue;
			if (score > best) {
				best = score;
				match.node = *node;
			}
		}
	}
	return match;
}

bool nvl_acks_same_tray(const struct nvl_ack_match *a, const struct nvl_ack_match *b)
{
	if (a->node && b->node)
		return a->node == b->node;
	return a->domain == b->domain &&
	       (!strcmp(a->ack->node, b->ack->node) ||
		(a->ack->tray >= 0 && a->ack->tray == b->ack->tray &&
		 !strcmp(a->ack->chassis_serial, b->ack->chassis_serial)));
}

static int compare_matches(const void *left, const void *right)
{
	const struct nvl_ack_match *a = left, *b = right;

	return compare(b->ack->sequence, a->ack->sequence) ?:
							     strcmp(a->holder->name, b->holder->name);
}

static void add_holder(struct nvl_ack_matches *all, const struct nvl_domain *domain,
		       const struct nvl_node *holder)
{
	nvl_for_each_ack(ack, holder)
		if (ack->kind && ack->node[0])
			*array_add(all->list, all->count) =
				(struct nvl_ack_match){ ack, holder, domain };
}

struct nvl_ack_matches nvl_acks_match(const struct nvl_domains *domains)
{
	struct nvl_ack_matches all = {};
	size_t kept = 0;

	nvl_for_each_domain(domain, domains)
		array_for_each(holder, domain->nodes, domain->nr_nodes)
			add_holder(&all, domain, *holder);
	array_sort(all.list, all.count, compare_matches);
	array_for_each(each, all.list, min(all.count, MAX_MATCHES))
		if (belongs_to(each->ack, each->domain))
			all.list[kept++] = nvl_ack_match_one(domains, each->holder, each->ack);
	all.count = kept;
	nvl_for_each_match(match, &all) {
		match->ended = array_find(later, all.list, match - all.list,
					  nvl_ack_ends(later->ack, match->ack) &&
						  nvl_acks_same_tray(later, match));
		if (match->ended)
			match->left_ms = 0;
	}
	return all;
}

static bool is_of_whole_tray(const struct nvl_ack_match *match)
{
	return match->left_ms && !match->ack->device[0];
}

static const struct nvl_ack_match *find_by_host(const struct nvl_ack_matches *all,
						const struct nvl_node *node)
{
	return array_find(match, all->list, all->count,
			  match->node == node && is_of_whole_tray(match));
}

static bool names_position(const struct nvl_ack *ack, const struct nvl_missing_tray *place)
{
	return ack->tray == place->tray &&
	       (!*place->chassis_serial || !strcmp(ack->chassis_serial, place->chassis_serial));
}

static const struct nvl_ack_match *find_by_position(const struct nvl_ack_matches *all,
						    const struct nvl_domain *domain,
						    const struct nvl_missing_tray *place)
{
	return array_find(match, all->list, all->count,
			  !match->node && match->domain == domain && is_of_whole_tray(match) &&
				  names_position(match->ack, place));
}

void nvl_ack_note_vacancies(struct nvl_ack *ack, const struct nvl_domain *domain)
{
	if (ack->kind != NVL_ACK_ACK || ack->device[0] || !domain->system ||
	    nvl_expected_hosts(domain->system, domain->declared_trays) == domain->system->hosts)
		return;
	array_for_each(place, domain->missing_trays, domain->nr_empty) {
		struct nvl_ack_cover *cover;

		if (names_position(ack, place) || ack->nr_covers >= NVL_MAX_ACK_COVERS)
			continue;
		cover = nvl_ack_add_cover(ack);
		cover->severity = NVL_VERDICT_UNKNOWN;
		nvl_text_set(cover->rule, VACANCY_RULE);
		nvl_text_setf(cover->device, "position%lld", place->tray);
		nvl_text_set(cover->uuid, place->chassis_serial);
		nvl_text_set(cover->summary, "is empty");
	}
}

bool nvl_cover_is_vacancy(const struct nvl_ack_cover *cover)
{
	return !strcmp(cover->rule, VACANCY_RULE);
}

static bool is_still_vacant(const struct nvl_ack_matches *all, const struct nvl_domain *domain,
			    const struct nvl_ack_cover *cover)
{
	struct nvl_missing_tray place = { cover->uuid };

	return nvl_cover_is_vacancy(cover) &&
	       sscanf(cover->device, "position%9lld", &place.tray) == 1 &&
	       !nvl_domain_has_tray(domain, place.chassis_serial, place.tray) &&
	       !find_by_position(all, domain, &place);
}

s64 nvl_acks_unknown_vacancies(const struct nvl_ack_matches *all, const struct nvl_domain *domain,
			       s64 vacant)
{
	struct nvl_map seen = {};

	nvl_for_each_match(match, all) {
		if (vacant <= 0 || match->node || match->domain != domain ||
		    !is_of_whole_tray(match))
			continue;
		nvl_for_each_cover(cover, match->ack) {
			bool *known = nvl_map_obtain(
				&seen, nvl_textf("%s %s", cover->uuid, cover->device).text,
				sizeof(*known));

			vacant -= !*known && is_still_vacant(all, domain, cover);
			*known = true;
		}
	}
	nvl_map_clear(&seen, free);
	return max(vacant, 0LL);
}

const struct nvl_ack_match *nvl_acks_find_absence(const struct nvl_ack_matches *all,
						  const struct nvl_domain *domain)
{
	const struct nvl_ack_match *soonest = NULL;
	s64 unexplained =
		domain->nodes_missing + nvl_acks_unknown_vacancies(all, domain, domain->nr_vacant);

	array_for_each(node, domain->nodes, domain->nr_nodes)
		unexplained += nvl_node_unheard(*node) && !find_by_host(all, *node);
	array_for_each(place, domain->missing_trays, domain->nr_missing_trays) {
		const struct nvl_ack_match *match = find_by_position(all, domain, place);

		if (!match)
			continue;
		unexplained--;
		if (!soonest || match->left_ms < soonest->left_ms)
			soonest = match;
	}
	return unexplained <= 0 ? soonest : NULL;
}

const struct nvl_ack_match *nvl_acks_find_maintenance(const struct nvl_ack_matches *all,
						      const struct nvl_domain *domain,
						      const struct nvl_node *node)
{
	return find_by_host(all, node) ?:
		       (nvl_node_unheard(node) ? nvl_acks_find_absence(all, domain) : NULL);
}
