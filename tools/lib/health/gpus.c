// SPDX-License-Identifier: GPL-2.0
/* The rules for a GPU as a whole: its state, its count of links, and its place in the fabric. */
#include <string.h>

#include "health/symptom.h"

static const char check_manager[] =
	"check the fabric manager (on NVL72, NMX-C on the switch trays), then reset the GPU";

static const char check_outside[] = "check the BMC or NMX-T that tells of it, or ask its host";

static void examine_silence(struct symptom *symptom, const struct nvl_device *dev)
{
	switch (dev->state) {
	case NVLFABRIC_DEVICE_STATE_LOST:
		nvl_symptom_set(symptom, "gpu-lost", FAMILY_LOST, NVL_VERDICT_FAIL,
				"drain and restart the host", "is lost");
		symptom->weight = 1;
		break;
	case NVLFABRIC_DEVICE_STATE_RELEASED:
		nvl_symptom_set(symptom, "gpu-released", FAMILY_BLIND, NVL_VERDICT_UNKNOWN,
				"run nvlctl resume on its host", "not sampled: released");
		break;
	case NVLFABRIC_DEVICE_STATE_STALE:
		nvl_symptom_set(symptom, "gpu-stale", FAMILY_BLIND, NVL_VERDICT_UNKNOWN,
				"check nvld and the driver on its host; look for Xid 119",
				"no sample%s%s", dev->age_ms >= 0 ? " for " : "",
				dev->age_ms >= 0 ? nvl_duration_text(dev->age_ms).text : "");
		break;
	default:
		nvl_symptom_set(symptom, "no-data", FAMILY_BLIND, NVL_VERDICT_UNKNOWN,
				"load the NVIDIA driver and start nvld", "no link data");
		break;
	}
	if (nvl_device_seen_from_outside(dev))
		symptom->action = check_outside;
	nvl_text_set(symptom->detail, dev->reason);
}

static unsigned int count_wired(const struct nvl_device *dev, enum nvlfabric_port_kind kind)
{
	unsigned int count = 0;

	nvl_for_each_port(port, dev)
		count += port->kind == kind && port->state != NVLFABRIC_PORT_STATE_UNUSED;
	return count;
}

/* A GPU with no links is at fault only if a neighbour has some: hosts can run without NVLink. */
static bool host_is_wired(const struct nvl_node *node, enum nvlfabric_port_kind kind)
{
	bool wired = false;

	nvl_for_each_device(dev, node) {
		if (dev->state == NVLFABRIC_DEVICE_STATE_MIG)
			return false;
		wired |= dev->type == NVLFABRIC_DEVICE_TYPE_GPU && count_wired(dev, kind);
	}
	return wired;
}

static void examine_link_count(struct exam *exam, const struct nvl_node *node,
			       const struct nvl_device *dev, enum nvlfabric_port_kind kind,
			       unsigned int due)
{
	unsigned int count = count_wired(dev, kind);
	bool c2c = kind == NVLFABRIC_PORT_KIND_C2C;

	if (count < due && host_is_wired(node, kind))
		nvl_symptom_set(nvl_symptom_add(exam, node, dev, NULL),
				c2c ? "c2c-missing" : "links-missing", FAMILY_GPU, NVL_VERDICT_FAIL,
				"reset the GPU; if they stay missing, have it serviced",
				"has %u of %u %s", count, due, c2c ? "C2C links" : "links");
}

static void examine_link_data(struct exam *exam, const struct nvl_node *node,
			      const struct nvl_device *dev)
{
	unsigned int unknown = 0;

	nvl_for_each_port(port, dev)
		unknown += port->kind == NVLFABRIC_PORT_KIND_NVLINK &&
			   port->state == NVLFABRIC_PORT_STATE_UNKNOWN;
	if (unknown)
		nvl_symptom_set(nvl_symptom_add(exam, node, dev, NULL), "no-data", FAMILY_BLIND,
				NVL_VERDICT_UNKNOWN,
				nvl_device_seen_from_outside(dev) ?
					check_outside :
					"see what nvidia-smi nvlink -s says on its host",
				"state of %u link%s not known", unknown, unknown == 1 ? "" : "s");
}

/* The layout is NVML's: fields of two bits in which 1 is true and 2 is false, then one of four. */
static void examine_health_mask(struct exam *exam, const struct nvl_node *node,
				const struct nvl_device *dev)
{
	static const char *const flags[] = { "degraded bandwidth", "route recovery in progress",
					     "an unhealthy route", "access timeout recovery" };
	static const char *const mistakes[16] = {
		[2] = "wrong system GUID", "wrong chassis serial", "no partition",
		"too few links",	   "wrong GPU firmware",   "wrong location",
		"wrong GPU state",
	};
	s64 mask = dev->fabric.health_mask;
	struct symptom *symptom;

	for (size_t i = 0; mask > 0 && i < ARRAY_SIZE(flags); i++) {
		if ((mask >> 2 * i & 3) != 1)
			continue;
		symptom = nvl_symptom_add(exam, node, dev, NULL);
		nvl_symptom_set(symptom, "fabric-health", FAMILY_FABRIC, NVL_VERDICT_FAIL,
				check_manager, "fabric reports %s", flags[i]);
		nvl_text_setf(symptom->detail, "health mask %#llx", mask);
		symptom->weight = 1;
	}
	if (mask > 0 && (mask >> 8 & 15) > 1) {
		symptom = nvl_symptom_add(exam, node, dev, NULL);
		nvl_symptom_set(symptom, "fabric-health", FAMILY_FABRIC, NVL_VERDICT_FAIL,
				check_manager, "fabric is misconfigured: %s",
				mistakes[mask >> 8 & 15] ?: "reason not known");
		nvl_text_setf(symptom->detail, "health mask %#llx", mask);
		symptom->weight = 1;
	}
}

static void examine_fabric(struct exam *exam, const struct nvl_node *node,
			   const struct nvl_device *dev)
{
	const struct nvl_fabric *fabric = &dev->fabric;
	bool waiting = fabric->state == NVLFABRIC_FABRIC_STATE_IN_PROGRESS;
	bool ended = fabric->state == NVLFABRIC_FABRIC_STATE_COMPLETED ||
		     fabric->state == NVLFABRIC_FABRIC_STATE_FAILED;
	struct symptom *symptom = NULL;

	if (ended && fabric->status > 0) {
		symptom = nvl_symptom_add(exam, node, dev, NULL);
		nvl_symptom_set(symptom, "fabric-status", FAMILY_FABRIC, NVL_VERDICT_FAIL,
				check_manager, "fabric registration failed with NVML status %lld",
				fabric->status);
	} else if (waiting || fabric->state == NVLFABRIC_FABRIC_STATE_NOT_STARTED ||
		   fabric->state == NVLFABRIC_FABRIC_STATE_FAILED) {
		symptom = nvl_symptom_add(exam, node, dev, NULL);
		nvl_symptom_set(symptom, "fabric-state", FAMILY_FABRIC,
				waiting ? NVL_VERDICT_WARN : NVL_VERDICT_FAIL,
				"check that the fabric manager runs and the partition is active",
				"fabric registration: %s",
				nvl_name(&nvl_fabric_states, fabric->state));
	}
	if (symptom)
		symptom->weight = 2;

	examine_health_mask(exam, node, dev);
	if (fabric->health == NVLFABRIC_FABRIC_HEALTH_UNHEALTHY ||
	    fabric->health == NVLFABRIC_FABRIC_HEALTH_LIMITED)
		nvl_symptom_set(nvl_symptom_add(exam, node, dev, NULL), "fabric-health",
				FAMILY_FABRIC,
				fabric->health == NVLFABRIC_FABRIC_HEALTH_LIMITED ?
					NVL_VERDICT_WARN :
					NVL_VERDICT_FAIL,
				check_manager, "fabric health is %s",
				nvl_name(&nvl_fabric_healths, fabric->health));
}

void nvl_examine_gpu(struct exam *exam, const struct nvl_node *node, const struct nvl_device *dev)
{
	const struct nvl_system *system = exam->domain->system;

	if (!nvl_device_reporting(dev)) {
		examine_silence(nvl_symptom_add(exam, node, dev, NULL), dev);
		return;
	}
	if (dev->recovery_action[0] && strcmp(dev->recovery_action, "none"))
		nvl_symptom_set(nvl_symptom_add(exam, node, dev, NULL), "gpu-needs-reset",
				FAMILY_ECHO, NVL_VERDICT_FAIL, "do what the driver asks",
				"the driver asks for: %s", dev->recovery_action);
	if (dev->state == NVLFABRIC_DEVICE_STATE_MIG)
		return;

	if (system) {
		examine_link_count(exam, node, dev, NVLFABRIC_PORT_KIND_NVLINK,
				   system->links_per_gpu);
		examine_link_count(exam, node, dev, NVLFABRIC_PORT_KIND_C2C,
				   system->c2c_links_per_gpu);
	}
	examine_link_data(exam, node, dev);
	examine_fabric(exam, node, dev);
}
