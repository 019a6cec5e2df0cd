/* SPDX-License-Identifier: GPL-2.0 */
/* A PART, as users type it: "tray14", "tray14/gpu3" or "tray14/gpu3/nvlink11". */
#ifndef NVL_MODEL_PART_H
#define NVL_MODEL_PART_H

#include "base/error.h"
#include "model/snapshot.h"

/* Names as in the snapshot. Those below the part's own level are "". Zeroed means everything. */
struct nvl_part {
	char node[NVL_TEXT_SIZE];
	char device[NVL_TEXT_SIZE];
	char port[NVL_TEXT_SIZE];
};

struct nvl_part_text {
	char text[3 * NVL_TEXT_SIZE];
};

/* Also takes spaces between the names, as findings print them. -EINVAL for any other shape. */
int nvl_part_parse(struct nvl_part *part, const char *text, struct nvl_error *err);
/*
 * Find @part in @snap, and spell it as @snap does. -EINVAL, with the choices, if it is not there.
 * Of a silent host that lists no device, any device and port is accepted.
 */
int nvl_part_resolve(struct nvl_part *part, const struct nvl_snapshot *snap, struct nvl_error *err);
struct nvl_part_text nvl_part_text(const struct nvl_part *part);
/* Whether the place with these names, of which the last may be "", is @part or lies within it. */
bool nvl_part_covers(const struct nvl_part *part, const char *node, const char *device,
		     const char *port);

/* By its name, or by the part before the first dot if only one host has that. NULL if none. */
const struct nvl_node *nvl_host_find(const struct nvl_snapshot *snap, const char *name);

/* For an error that lists what is there. A longer list ends with a count of the rest. */
#define NVL_MAX_CHOICES_LEN 480

struct nvl_choices {
	char text[NVL_MAX_CHOICES_LEN + 32];
	size_t omitted;
};

void nvl_choices_add(struct nvl_choices *choices, const char *name);
const char *nvl_choices_text(struct nvl_choices *choices); /* call it once */

#endif
