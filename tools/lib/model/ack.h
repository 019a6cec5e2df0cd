/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What operators have declared about a rack's parts: acknowledgements, their withdrawals, and
 * repairs. Each is in the list of the host whose daemon stores it, and may name any tray of that
 * host's rack. health/acks.h applies them. See Documentation/maintenance.md.
 */
#ifndef NVL_MODEL_ACK_H
#define NVL_MODEL_ACK_H

#include "model/snapshot.h"

#define NVL_MAX_ACKS 128 /* that one daemon stores */
#define NVL_MAX_ACK_COVERS 256 /* of one */
#define NVL_MAX_ACK_MS (365 * 24 * 3600000LL)

enum nvl_ack_kind {
	NVL_ACK_UNKNOWN, /* from a later release */
	NVL_ACK_ACK,
	NVL_ACK_CLEAR, /* ends the earlier acknowledgements of the part and of what is in it */
	NVL_ACK_REPAIR, /* does the same, and sets the part's earlier evidence aside */
};

/* A symptom that the part showed when it was acknowledged or repaired. */
struct nvl_ack_cover {
	char rule[NVL_TEXT_SIZE];
	enum nvl_verdict severity;
	bool victims; /* an effect on other trays; it then has no place or summary */
	char device[NVL_TEXT_SIZE]; /* or a PCI address, a sensor or a source; "" for the host */
	char uuid[NVL_TEXT_SIZE];
	char port[NVL_TEXT_SIZE];
	char summary[NVL_TEXT_SIZE];
};

struct nvl_ack {
	enum nvl_ack_kind kind;
	/* The part. */
	char node[NVL_TEXT_SIZE];
	char device[NVL_TEXT_SIZE]; /* "" for a tray */
	char port[NVL_TEXT_SIZE]; /* "" unless it is a link */
	char reason[NVL_TEXT_SIZE];
	char user[NVL_TEXT_SIZE];

	/* Higher than that of every record in view when it was made, whatever the clocks said. */
	s64 sequence;
	s64 time_ms; /* these three are on the wall clock of the host that stores it */
	s64 until_ms; /* of an acknowledgement */
	s64 keep_until_ms; /* it must outlast the acknowledgements that it ends on other hosts */
	s64 age_ms; /* compare with the ages of other hosts by this; see nvl_age_ms() */

	/* What was known of the part then. For a tray, the GPU is its first one. */
	char address[NVL_TEXT_SIZE];
	char boot_id[NVL_TEXT_SIZE];
	char chassis_serial[NVL_TEXT_SIZE];
	s64 tray;
	s64 slot;
	s64 module_id;
	char uuid[NVL_TEXT_SIZE];
	char serial[NVL_TEXT_SIZE];

	struct nvl_ack_cover *covers;
	size_t nr_covers;
};

#define nvl_for_each_ack(ack, node) array_for_each(ack, (node)->acks, (node)->nr_acks)
#define nvl_for_each_cover(cover, ack) array_for_each(cover, (ack)->covers, (ack)->nr_covers)

/* Everything is unknown in these three. */
void nvl_ack_init(struct nvl_ack *ack);
struct nvl_ack *nvl_ack_add(struct nvl_node *node);
struct nvl_ack_cover *nvl_ack_add_cover(struct nvl_ack *ack);
/* Overwrite @copy, which must hold nothing. */
void nvl_ack_copy(struct nvl_ack *copy, const struct nvl_ack *ack);
void nvl_ack_clear(struct nvl_ack *ack);

struct nvl_long_text nvl_ack_part(const struct nvl_ack *ack); /* "tray14/gpu3/nvlink11" */
/* Whether the part is, or holds, that device and port of its tray. They may be "". */
bool nvl_ack_holds(const struct nvl_ack *ack, const char *device, const char *port);
/* The time until an acknowledgement in @holder's list expires; 0 if it has, or is no such record. */
s64 nvl_ack_left_ms(const struct nvl_node *holder, const struct nvl_ack *ack);
/* Whether @tray has GPUs, and none of them is the one that was acknowledged. */
bool nvl_ack_gpu_is_gone(const struct nvl_ack *ack, const struct nvl_node *tray);
/* Whether @later ends @ack, given that they name one tray. */
bool nvl_ack_ends(const struct nvl_ack *later, const struct nvl_ack *ack);
/* Whether a repair was of @dev, or of its @port if that is given. It is of the same tray. */
bool nvl_repair_holds(const struct nvl_ack *repair, const struct nvl_device *dev,
		      const struct nvl_port *port);

#endif
