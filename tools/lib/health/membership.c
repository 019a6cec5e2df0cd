// SPDX-License-Identifier: GPL-2.0
/* The rules for who belongs: silent trays, missing GPUs, and trays in the wrong domain or clique. */
#include <string.h>

#include "health/symptom.h"

static bool is_gpu(const struct nvl_device *dev)
{
	return dev->type == NVLFABRIC_DEVICE_TYPE_GPU;
}

static bool registered(const struct nvl_device *dev)
{
	return is_gpu(dev) && dev->state == NVLFABRIC_DEVICE_STATE_OK &&
	       dev->fabric.state == NVLFABRIC_FABRIC_STATE_COMPLETED && dev->fabric.status <= 0;
}

static unsigned int count_gpus(const struct nvl_node *node)
{
	unsigned int count = 0;

	nvl_for_each_device(dev, node)
		count += is_gpu(dev);
	return count;
}

static void examine_presence(struct exam *exam, const struct nvl_node *node, unsigned int fullest)
{
	const struct nvl_system *system = exam->domain->system;
	unsigned int gpus = count_gpus(node), due = system ? system->gpus_per_host : 0;
	struct symptom *symptom;

	if (node->state != NVL_NODE_LIVE) {
		symptom = nvl_symptom_add(exam, node, NULL, NULL);
		nvl_symptom_set(symptom, "tray-silent", FAMILY_BLIND, NVL_VERDICT_UNKNOWN,
				"check the host, its network and its nvld", "is silent%s%s",
				node->age_ms >= 0 ? " for " : "",
				node->age_ms >= 0 ? nvl_duration_text(node->age_ms).text : "");
		nvl_text_set(symptom->detail, node->reason);
		nvl_symptom_set_age(symptom, node->age_ms);
	} else if (!gpus && !node->nr_sensors) {
		nvl_for_each_device(dev, node)
			if (dev->type == NVLFABRIC_DEVICE_TYPE_SWITCH && nvl_device_reporting(dev))
				return;
		symptom = nvl_symptom_add(exam, node, NULL, NULL);
		nvl_symptom_set(symptom, "no-data", FAMILY_BLIND, NVL_VERDICT_UNKNOWN,
				"check that the host has GPUs and that their driver is loaded",
				"shows no GPU");
		nvl_text_set(symptom->detail, node->reason);
	} else if (gpus && gpus < due && (fullest >= due || 2 * gpus > due)) {
		/* On its own, a host may be a guest or container that was given only some. */
		nvl_symptom_set(
			nvl_symptom_add(exam, node, NULL, NULL), "gpus-missing",
			fullest >= due ? FAMILY_LOST : FAMILY_BLIND,
			fullest >= due ? NVL_VERDICT_FAIL : NVL_VERDICT_UNKNOWN,
			"compare lspci with nvidia-smi on the host; restart it if one is gone",
			"shows %u of %u GPUs", gpus, due);
	}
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

static const char *due_cluster(const struct exam *exam, const struct nvl_node *node,
			       const struct nvl_domains *domains)
{
	nvl_for_each_domain(other, domains)
		if (other->nr_nodes > exam->domain->nr_nodes && belongs_in(node, other))
			return other->cluster_uuid;
	return exam->domain->cluster_uuid;
}

static void examine_cluster(struct exam *exam, const struct nvl_node *node, const char *due)
{
	nvl_for_each_device(dev, node) {
		struct symptom *symptom;

		if (!due[0] || !registered(dev) || !dev->fabric.cluster_uuid[0] ||
		    !strcmp(dev->fabric.cluster_uuid, due))
			continue;
		symptom = nvl_symptom_add(exam, node, dev, NULL);
		nvl_symptom_set(
			symptom, "wrong-domain", FAMILY_FABRIC, NVL_VERDICT_FAIL,
			"reset the tray's GPUs, so that they register with the rack's fabric",
			"is not in its rack's NVLink domain");
		nvl_text_setf(symptom->detail, "cluster UUID %s instead of %s",
			      dev->fabric.cluster_uuid, due);
	}
}

/* The clique that more than half of the GPUs are in, if there is one (Boyer and Moore's vote). */
static s64 leading_clique(const struct nvl_domain *domain)
{
	s64 leader = NVL_UNKNOWN, lead = 0;

	array_for_each(node, domain->nodes, domain->nr_nodes) {
		nvl_for_each_device(dev, *node) {
			if (!registered(dev) || dev->fabric.clique_id < 0)
				continue;
			if (!lead)
				leader = dev->fabric.clique_id;
			lead += dev->fabric.clique_id == leader ? 1 : -1;
		}
	}
	return leader;
}

static bool outside_clique(const struct nvl_device *dev, s64 clique)
{
	return registered(dev) && dev->fabric.clique_id >= 0 && dev->fabric.clique_id != clique;
}

/* Partitions are legitimate, so only a lone tray beside one big clique is suspect. */
static void examine_cliques(struct exam *exam)
{
	const struct nvl_domain *domain = exam->domain;
	s64 clique = leading_clique(domain);
	size_t odd = 0, usual = 0;

	array_for_each(node, domain->nodes, domain->nr_nodes) {
		bool outside = false, inside = false;

		nvl_for_each_device(dev, *node) {
			outside |= outside_clique(dev, clique);
			inside |= registered(dev);
		}
		odd += outside;
		usual += inside && !outside;
	}
	if (!odd || (double)odd > exam->limits->odd_clique_trays || usual < 3 * odd)
		return;

	array_for_each(node, domain->nodes, domain->nr_nodes)
		nvl_for_each_device(dev, *node)
			if (outside_clique(dev, clique))
				nvl_symptom_set(
					nvl_symptom_add(exam, *node, dev, NULL), "wrong-clique",
					FAMILY_FABRIC, NVL_VERDICT_WARN,
					"unless a partition is meant, reset the tray's GPUs",
					"is in clique %lld; the other trays are in %lld",
					dev->fabric.clique_id, clique);
}

s64 nvl_examine_membership(struct exam *exam, const struct nvl_domains *domains)
{
	const struct nvl_domain *domain = exam->domain;
	unsigned int fullest = 0;
	s64 strays = 0;

	array_for_each(node, domain->nodes, domain->nr_nodes)
		fullest = max(fullest, count_gpus(*node));
	array_for_each(node, domain->nodes, domain->nr_nodes) {
		const char *due = due_cluster(exam, *node, domains);

		examine_presence(exam, *node, fullest);
		examine_cluster(exam, *node, due);
		/* The domain that a stray tray forms is not a rack with the rest missing. */
		if (due != domain->cluster_uuid)
			strays = domain->nodes_missing;
	}
	examine_cliques(exam);

	nvl_for_each_domain(other, domains)
		if (other->nr_nodes < domain->nr_nodes && domain->nodes_missing > 0)
			array_for_each(node, other->nodes, other->nr_nodes)
				strays += belongs_in(*node, domain);
	return strays;
}
