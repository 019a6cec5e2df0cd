// SPDX-License-Identifier: GPL-2.0
/* That every GPU of a domain runs the same driver and firmware. Unknown is never a match. */
#include "burn_in.h"

#define NVLINK_FIRMWARE_GENERATION 5
#define NVLINK_FIRMWARE_DRIVER 580

enum version_kind {
	DRIVER,
	VBIOS,
	NVLINK_FIRMWARE,
	NR_VERSION_KINDS
};

static const char *const labels[NR_VERSION_KINDS] = { "driver", "VBIOS", "NVLink firmware" };

/* One GPU's version of one kind. */
struct version {
	const struct nvl_node *node;
	const struct nvl_device *dev;
	const char *text;
};

struct versions {
	enum version_kind kind;
	struct version *list;
	size_t count;
};

static const char *version_of(enum version_kind kind, const struct nvl_node *node,
			      const struct nvl_device *dev)
{
	if (kind == DRIVER)
		return node->driver_version;
	return kind == VBIOS ? dev->vbios_version : dev->nvlink_firmware_version;
}

/* Only where it is known that the GPU or its driver has no such version to give. */
static bool lacks_nvlink_firmware(const struct nvl_node *node, const struct nvl_device *dev)
{
	long branch = strtol(node->driver_version, NULL, 10);
	bool may_have =
		array_find(port, dev->ports, dev->nr_ports,
			   nvl_port_info(port)->fabric && port->state != NVL_PORT_STATE_UNUSED &&
				   (port->generation == NVL_UNKNOWN ||
				    port->generation >= NVLINK_FIRMWARE_GENERATION));

	return !dev->nvlink_firmware_version[0] &&
	       (!may_have || (branch > 0 && branch < NVLINK_FIRMWARE_DRIVER));
}

static void add_versions(struct burn_in *test, struct versions *all, const struct nvl_node *node)
{
	nvl_for_each_device(dev, node) {
		if (dev->type != NVL_DEVICE_TYPE_GPU || !nvl_device_is_current(node, dev))
			continue;
		if (all->kind == NVLINK_FIRMWARE && lacks_nvlink_firmware(node, dev))
			test->firmware_unsupported |= accept_covers(test, node);
		else
			*array_add(all->list, all->count) =
				(struct version){ node, dev, version_of(all->kind, node, dev) };
	}
}

/* The commonest known version and its count, among all GPUs or those of the hosts not under test. */
static size_t find_usual(const struct burn_in *test, const struct versions *all, bool others,
			 const char **usual)
{
	size_t best = 0;

	array_for_each(candidate, all->list, all->count) {
		size_t count = 0;

		if (!*candidate->text || (best && !strcmp(candidate->text, *usual)))
			continue;
		array_for_each(other, all->list, all->count)
			count += !(others && accept_covers(test, other->node)) &&
				 !strcmp(other->text, candidate->text);
		if (count > best) {
			best = count;
			*usual = candidate->text;
		}
	}
	return best;
}

/* The host, if all its GPUs have this version, and otherwise the GPU. */
static struct nvl_long_text owner_of(const struct versions *all, const struct version *version)
{
	if (array_find(other, all->list, all->count,
		       other->node == version->node && strcmp(other->text, version->text)))
		return nvl_textf("%s %s", version->node->name, version->dev->name);
	return nvl_textf("%s", version->node->name);
}

static void report_unknown(struct burn_in *test, const struct versions *all,
			   const struct version *version)
{
	const char *label = labels[all->kind];
	struct accept_finding *finding = accept_report(test, NEED_VERSIONS, NVL_VERDICT_UNKNOWN,
						       label, owner_of(all, version).text,
						       "does not report its %s version", label);

	nvl_text_set(
		finding->action,
		"upgrade nvld on that host; if it is current, see the GPU's gaps in nvlctl show");
}

static void report_mismatch(struct burn_in *test, const struct versions *all,
			    const struct version *version, const char *usual, size_t count)
{
	const char *label = labels[all->kind];
	struct accept_finding *finding = accept_report(test, NEED_VERSIONS, NVL_VERDICT_FAIL, label,
						       owner_of(all, version).text,
						       "has another %s version", label);

	nvl_text_setf(finding->evidence, "it has %s, and %zu other GPU%s %s", version->text, count,
		      count == 1 ? " has" : "s have", usual);
	nvl_text_setf(finding->action, "install the same %s on every tray", label);
}

static void report_alone(struct burn_in *test)
{
	struct accept_finding *finding =
		accept_report_gap(test, NEED_VERSIONS, "alone", test->only,
				  "has no other tray in view to compare its versions with");

	nvl_text_set(finding->action, "name the rack's other trays with --peers");
}

static bool expects_other_trays(const struct nvl_domain *domain)
{
	if (domain->declared_trays != NVL_UNKNOWN)
		return domain->declared_trays > 1;
	return domain->nr_nodes > 1 || (domain->system && domain->system->hosts > 1);
}

static void compare_versions(struct burn_in *test, const struct versions *all, bool with_others)
{
	const char *usual = NULL;
	size_t count = find_usual(test, all, with_others, &usual);

	array_for_each(version, all->list, all->count) {
		if (!accept_covers(test, version->node))
			continue;
		if (!*version->text)
			report_unknown(test, all, version);
		else if (!usual)
			report_alone(test);
		else if (strcmp(version->text, usual))
			report_mismatch(test, all, version, usual, count);
	}
}

void accept_check_versions(struct burn_in *test, const struct nvl_domain *domain)
{
	for (enum version_kind kind = 0; kind < NR_VERSION_KINDS; kind++) {
		struct versions all = { kind };

		array_for_each(node, domain->nodes, domain->nr_nodes)
			add_versions(test, &all, *node);
		compare_versions(test, &all, test->only[0] && expects_other_trays(domain));
		free(all.list);
	}
}
