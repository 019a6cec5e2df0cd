// SPDX-License-Identifier: GPL-2.0
/* The rules for membership: silent trays, missing GPUs, and trays in the wrong domain or clique. */
#include <stdlib.h>
#include <string.h>

#include "health/symptom.h"
#include "model/gpu_models.h"

static bool registered(const struct nvl_device *dev)
{
	return dev->type == NVL_DEVICE_TYPE_GPU && dev->state == NVL_DEVICE_STATE_OK &&
	       dev->fabric.state == NVL_FABRIC_STATE_COMPLETED && dev->fabric.status <= 0;
}

/* As when a BMC's list of GPUs could not be read to its end. */
static bool list_is_short(const struct nvl_node *node)
{
	return array_find(gap, node->gaps, node->nr_gaps, gap->reading == NVL_READING_IDENTITY);
}

/* Whatever their model, GPUs that reach switches outside a rack come in boards of eight. */
static unsigned int gpus_of_board(const struct nvl_node *node)
{
	bool switched =
		nvl_node_find_device(dev, node,
				     dev->type == NVL_DEVICE_TYPE_GPU && dev->slot == NVL_UNKNOWN &&
					     nvl_device_has_switch_peer(dev));

	return switched && !node->saved && nvl_node_count_gpus(node) > NVL_HALF_BOARD_GPUS ?
		       2 * NVL_HALF_BOARD_GPUS :
		       0;
}

static void check_tray(const struct subject *at, unsigned int fullest)
{
	const struct nvl_system *system = at->ctx->domain->system;
	const struct nvl_node *node = at->node;
	unsigned int gpus = nvl_node_count_gpus(node),
		     expected = system ? system->gpus_per_host : gpus_of_board(node);
	struct symptom *symptom;

	/* Saved output may describe only some GPUs, so only its count of them is evidence. */
	if (node->saved && node->gpus_attached == NVL_UNKNOWN)
		fullest = 0;
	else if (node->saved && gpus && node->gpus_attached > gpus)
		gpus = min(node->gpus_attached, (s64)expected);

	if (node->state != NVL_NODE_LIVE) {
		symptom = nvl_symptom_add(at, RULE_TRAY_SILENT, NVL_VERDICT_UNKNOWN,
					  "is silent%s%s", node->age_ms >= 0 ? " for " : "",
					  node->age_ms >= 0 ? nvl_duration_text(node->age_ms).text :
							      "");
		if (nvl_node_out_of_band(node))
			symptom->action = CHECK_REPORTER "tray";
		nvl_text_set(symptom->detail, node->reason);
		nvl_symptom_set_age(symptom, node->age_ms);
	} else if (!gpus && (!node->nr_sensors || node->driver_version[0]) && !node->saved) {
		if (nvl_node_find_device(dev, node,
					 dev->type == NVL_DEVICE_TYPE_SWITCH &&
						 nvl_device_reporting(dev)))
			return;
		symptom = nvl_symptom_add(at, RULE_NO_DATA, NVL_VERDICT_UNKNOWN, "shows no GPU");
		symptom->action = "check that the host has GPUs and that their driver is loaded";
		nvl_text_set(symptom->detail, node->reason);
	} else if (gpus && gpus < expected &&
		   (fullest >= expected || 2 * gpus > expected || node->saved)) {
		symptom = nvl_symptom_add(at, RULE_GPUS_MISSING, NVL_VERDICT_FAIL,
					  "shows %u of %u GPUs", gpus, expected);
		/* On its own, a host may be a guest or container that was given only some. */
		if (fullest < expected || list_is_short(node)) {
			symptom->severity = NVL_VERDICT_UNKNOWN;
			nvl_symptom_treat_as(symptom, RULE_NO_DATA);
		}
	}
}

void nvl_check_trays(const struct subject *at)
{
	unsigned int fullest = 0;

	for_each_domain_node(node, at->ctx->domain)
		fullest = max(fullest, nvl_node_count_gpus(*node));
	for_each_domain_node(node, at->ctx->domain)
		check_tray(&(struct subject){ at->ctx, *node }, fullest);
}

/* Whether @node stands in a rack of @domain, in a place that the domain leaves empty. */
static bool belongs_in(const struct nvl_node *node, const struct nvl_domain *domain)
{
	const struct nvl_device *place = nvl_node_position(node);
	size_t neighbours = 0;

	if (!place || !place->chassis_serial[0] || !domain->cluster_uuid[0])
		return false;
	array_for_each(other, domain->nodes, domain->nr_nodes) {
		const struct nvl_device *there = nvl_node_position(*other);

		if (!there || strcmp(there->chassis_serial, place->chassis_serial))
			continue;
		if (there->tray == place->tray)
			return false;
		neighbours++;
	}
	return neighbours >= 2;
}

/* The domain that @node should be in: a larger one, if it stands in that one's rack. */
static const struct nvl_domain *home_domain(const struct context *ctx, const struct nvl_node *node)
{
	nvl_for_each_domain(other, ctx->domains)
		if (other->nr_nodes > ctx->domain->nr_nodes && belongs_in(node, other))
			return other;
	return ctx->domain;
}

void nvl_check_clusters(const struct subject *at)
{
	for_each_domain_node(node, at->ctx->domain) {
		const char *expected = home_domain(at->ctx, *node)->cluster_uuid;

		nvl_for_each_device(dev, *node) {
			struct symptom *symptom;

			if (!expected[0] || !registered(dev) || !dev->fabric.cluster_uuid[0] ||
			    !strcmp(dev->fabric.cluster_uuid, expected))
				continue;
			symptom = nvl_symptom_add(&(struct subject){ at->ctx, *node, dev },
						  RULE_WRONG_DOMAIN, NVL_VERDICT_FAIL,
						  "is not in its rack's NVLink domain");
			nvl_text_setf(symptom->detail, "cluster UUID %s instead of %s",
				      dev->fabric.cluster_uuid, expected);
		}
	}
}

struct clique {
	s64 id;
	size_t trays;
	const struct nvl_node *last_node;
};

struct cliques {
	struct clique *list;
	size_t count;
};

/* NULL for a GPU that is in none. */
static struct clique *clique_of(struct cliques *cliques, const struct nvl_device *dev)
{
	struct clique *clique;

	if (!registered(dev) || dev->fabric.clique_id < 0)
		return NULL;
	clique = array_find(known, cliques->list, cliques->count,
			    known->id == dev->fabric.clique_id);
	clique = clique ?: array_add(cliques->list, cliques->count);
	clique->id = dev->fabric.clique_id;
	return clique;
}

static void report_odd_cliques(struct context *ctx, struct cliques *cliques,
			       const struct nvl_node *node)
{
	nvl_for_each_device(dev, node) {
		const struct clique *clique = clique_of(cliques, dev);

		if (clique && (double)clique->trays <= ctx->limits->odd_clique_trays)
			nvl_symptom_add(&(struct subject){ ctx, node, dev }, RULE_WRONG_CLIQUE,
					NVL_VERDICT_WARN,
					"is in clique %lld, apart from the other trays",
					clique->id);
	}
}

/*
 * A GPU does not say whether its partition was meant. Partitions are legitimate, small ones too
 * where there are several, so only a lone tray among larger cliques is suspect.
 */
void nvl_check_cliques(const struct subject *at)
{
	struct context *ctx = at->ctx;
	const struct nvl_domain *domain = ctx->domain;
	struct cliques cliques = {};
	size_t odd = 0, usual = 0;

	for_each_domain_node(node, domain) {
		nvl_for_each_device(dev, *node) {
			struct clique *clique = clique_of(&cliques, dev);

			if (!clique)
				continue;
			clique->trays += clique->last_node != *node;
			clique->last_node = *node;
		}
	}
	array_for_each(clique, cliques.list, cliques.count) {
		if ((double)clique->trays <= ctx->limits->odd_clique_trays)
			odd += clique->trays;
		else
			usual += clique->trays;
	}
	if ((double)odd <= ctx->limits->odd_clique_trays && usual >= 3 * odd)
		for_each_domain_node(node, domain)
			report_odd_cliques(ctx, &cliques, *node);
	free(cliques.list);
}

/* Of the domain's missing trays, those that are not just in another domain by mistake. */
static s64 count_missing(const struct context *ctx)
{
	const struct nvl_domain *domain = ctx->domain;
	s64 missing = domain->nodes_missing;

	/* The domain that a stray tray forms is not a rack with the rest missing. */
	for_each_domain_node(node, domain)
		if (!missing || home_domain(ctx, *node) != domain)
			return 0;
	nvl_for_each_domain(other, ctx->domains)
		if (missing > 0 && other->nr_nodes < domain->nr_nodes)
			for_each_domain_node(node, other)
				missing -= belongs_in(*node, domain);
	return missing;
}

void nvl_check_missing_trays(const struct subject *at)
{
	const struct nvl_domain *domain = at->ctx->domain;
	s64 missing = count_missing(at->ctx);
	struct nvl_finding *finding;
	char trays[NVL_TEXT_SIZE] = "";

	if (missing <= 0)
		return;
	array_for_each(place, domain->missing_trays, domain->nr_missing_trays)
		nvl_text_setf(trays, "%s %lld", trays, place->tray);
	finding = nvl_finding_add(at->ctx, RULE_TRAYS_MISSING, NVL_VERDICT_UNKNOWN, "", "");
	nvl_finding_blame_domain(finding);
	nvl_text_setf(finding->summary, "has %lld tray%s that no source lists", missing,
		      missing == 1 ? "" : "s");
	nvl_text_setf(finding->message, "nothing reports from tray position%s%s of %s",
		      domain->nr_missing_trays == 1 ? "" : "s", trays, nvl_domain_label(domain));
	if (domain->nr_vacant)
		nvl_text_setf(finding->message, "%s; [rack] trays = %lld leaves %lld of them empty",
			      finding->message, domain->declared_trays, domain->nr_vacant);
	nvl_text_setf(finding->message, "%s.", finding->message);
	if (at->ctx->health->saved.any)
		nvl_text_set(finding->action,
			     "give the output of every tray, or judge one with --node NAME");
	else if (domain->declared_trays <= 0)
		nvl_text_setf(finding->action, "%s; if fewer are installed, set [rack] trays",
			      finding->action);
}

static bool same_declaration(const struct nvl_node *a, const struct nvl_node *b)
{
	return a->state == NVL_NODE_LIVE && b->state == NVL_NODE_LIVE &&
	       a->rack_trays == b->rack_trays && !strcmp(a->rack_name, b->rack_name);
}

/* "tray00 and 14 more: name = r7, trays = 16; tray15: trays = 18." */
static void list_declarations(struct nvl_finding *finding, const struct nvl_domain *domain)
{
	for_each_domain_node(node, domain) {
		char settings[2 * NVL_TEXT_SIZE] = "";
		size_t others = 0;

		if ((*node)->rack_name[0])
			nvl_text_setf(settings, "name = %s", (*node)->rack_name);
		if ((*node)->rack_trays > 0)
			nvl_text_join(settings, ", ", "trays = %lld", (*node)->rack_trays);
		if (!settings[0] || array_find(other, domain->nodes, domain->nr_nodes,
					       same_declaration(*other, *node)) != node)
			continue;
		for_each_domain_node(other, domain)
			others += other != node && same_declaration(*other, *node);
		nvl_text_join(finding->message, "; ", "%s%s: %s", (*node)->name,
			      others ? nvl_textf(" and %zu more", others).text : "", settings);
	}
	nvl_text_setf(finding->message, "%s.",
		      finding->message[0] ? finding->message : "only silent trays declare it");
}

/* A size that is too small would let a tray go missing unseen. */
void nvl_check_declarations(const struct subject *at)
{
	const struct nvl_domain *domain = at->ctx->domain;
	struct nvl_declared declared;
	struct nvl_long_text mismatch;
	struct nvl_finding *finding;
	s64 present = 0;

	if (!domain->name[0] && domain->declared_trays <= 0)
		return;
	for_each_domain_node(node, domain)
		present += (*node)->state == NVL_NODE_LIVE && nvl_node_count_gpus(*node);
	nvl_domain_declared(domain, &declared);
	mismatch = nvl_declared_mismatch(&declared, domain->system, present);
	nvl_declared_clear(&declared);
	if (!mismatch.text[0])
		return;
	finding = nvl_finding_add(at->ctx, RULE_RACK_MISMATCH, NVL_VERDICT_WARN, "", "");
	nvl_finding_blame_domain(finding);
	nvl_text_set(finding->summary, mismatch.text);
	list_declarations(finding, domain);
}
