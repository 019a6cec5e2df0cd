/* SPDX-License-Identifier: GPL-2.0 */
/* What the rules need in order to run. The table of rules names these. */
#ifndef NVL_HEALTH_INPUTS_H
#define NVL_HEALTH_INPUTS_H

#include "model/snapshot.h"

#define SMI_LINKS "nvidia-smi nvlink -s"
#define SMI_ERRORS "nvidia-smi nvlink -e"
#define SMI_QUERY "nvidia-smi -q"

/*
 * INPUT(id, reading, noun, command). A gap in @reading stops the rules that need the input.
 * @command adds it to saved text. UNKNOWN and NULL stand for none.
 */
/* clang-format off */
#define NVL_INPUTS(INPUT) \
INPUT(LIVE, UNKNOWN, "host that is being sampled", NULL) \
INPUT(GPUS, UNKNOWN, "list of GPUs", SMI_QUERY) \
INPUT(IDENTITY, IDENTITY, "GPU model", SMI_QUERY) \
INPUT(STATES, LINK_STATES, "link states", SMI_LINKS) \
INPUT(SPEEDS, LINK_SPEEDS, "link speeds", SMI_LINKS) \
INPUT(PEERS, LINK_PEERS, "link peers", "nvidia-smi nvlink -R") \
INPUT(ERRORS, ERROR_COUNTERS, "error counters", SMI_ERRORS) \
INPUT(RECOVERIES, ERROR_COUNTERS, "count of recoveries", SMI_ERRORS) \
INPUT(DISCARDS, ERROR_COUNTERS, "count of discarded packets", SMI_ERRORS) \
INPUT(EARLIER, UNKNOWN, "earlier reading to compare with", NULL) \
INPUT(BER, BER, "BER", SMI_ERRORS) \
INPUT(TRAFFIC, TRAFFIC, "traffic rates", NULL) \
INPUT(C2C, C2C, "C2C link states", NULL) \
INPUT(FABRIC, FABRIC, "fabric registration", SMI_QUERY) \
INPUT(HEALTH, FABRIC, "fabric health", SMI_QUERY) \
INPUT(MANAGER, FABRIC, "flag for the fabric manager", SMI_QUERY) \
INPUT(PARTITION, FABRIC, "flag for the partition", SMI_QUERY) \
INPUT(ACTION, RECOVERY_ACTION, "recovery action", SMI_QUERY) \
INPUT(THROTTLE, THROTTLE_REASONS, "throttle reasons", SMI_QUERY) \
INPUT(TOPOLOGY, UNKNOWN, "saved topology", "nvidia-smi topo -m") \
INPUT(XIDS, KERNEL_LOG, "kernel log or Xid events", "dmesg") \
INPUT(KERNEL_LOG, KERNEL_LOG, "kernel log", "dmesg") \
INPUT(FM_LOG, FABRIC_MANAGER, "Fabric Manager log", "journalctl -u nvidia-fabricmanager") \
INPUT(FM_STATE, FABRIC_MANAGER, "Fabric Manager state", NULL) \
INPUT(IMEX_LOG, IMEX, "IMEX log", "journalctl -u nvidia-imex") \
INPUT(IMEX_STATE, IMEX, "IMEX state", NULL) \
INPUT(IMEX_TABLE, UNKNOWN, "table of IMEX nodes", "nvidia-imex-ctl -N") \
INPUT(ANY_LOG, KERNEL_LOG, "log", "dmesg") \
INPUT(SENSORS, SENSORS, "sensors", NULL) \
INPUT(LEAKS, SENSORS, "leak detectors", NULL) \
INPUT(HISTORY, UNKNOWN, "history on disk", NULL) \
INPUT(SYSTEM, UNKNOWN, "known system to compare with", NULL) \
INPUT(OTHERS, UNKNOWN, "other host to compare with", NULL) \
INPUT(RACK, UNKNOWN, "view of a whole rack", NULL) \
INPUT(SUMS, UNKNOWN, "domain that is known only by its sums", NULL)
/* clang-format on */

#define INPUT_ID(id, ...) INPUT_##id,

enum input_id {
	NVL_INPUTS(INPUT_ID) NR_INPUTS
};

/* A set of one to three inputs, by their ids: INPUTS(STATES, EARLIER). NONE adds nothing. */
#define INPUTS(...) __INPUTS(__VA_ARGS__, NONE, NONE)
#define __INPUTS(a, b, c, ...) \
	((1ULL << INPUT_##a | 1ULL << INPUT_##b | 1ULL << INPUT_##c) & ALL_INPUTS)
#define INPUT_NONE NR_INPUTS
#define ALL_INPUTS ((1ULL << NR_INPUTS) - 1)

struct input {
	enum nvl_reading reading;
	const char *noun; /* follows "no" */
	const char *command;
};

extern const struct input nvl_inputs[NR_INPUTS];

/* The inputs that a device or a host has values for, however old. A host's leave out its devices'. */
u64 nvl_device_inputs(const struct nvl_device *dev);
u64 nvl_host_inputs(const struct nvl_node *node);
u64 nvl_reading_inputs(enum nvl_reading reading);

#endif
