/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Replaces serial numbers, UUIDs and process names with numbered stand-ins. Equal values stay
 * equal and empty ones stay empty, since both have a meaning. No stand-in derives from its value.
 */
#ifndef NVLCTL_CAPTURE_DISGUISE_H
#define NVLCTL_CAPTURE_DISGUISE_H

#include <json-c/json.h>

#include "base/util.h"

enum identifier {
	ID_NONE,
	ID_GPU_UUID,
	ID_SERIAL,
	ID_PROCESS,
	ID_CHASSIS,
	ID_CLUSTER,
	ID_GUID,
	ID_PDI, /* a GPU's "per device identifier", which only nvidia-smi shows */
	NR_IDENTIFIERS
};

struct disguise *disguise_new(void);
void disguise_free(struct disguise *disguise);

void disguise_capture(struct disguise *disguise, struct json_object *root);

/*
 * The stand-in for @value, both spelled as in a snapshot. It is the same one that a capture gets,
 * and lasts as long as @disguise.
 */
const char *disguise_value(struct disguise *disguise, enum identifier kind, const char *value);
/* The same for a value that has been replaced before, and NULL for any other. */
const char *disguise_known(const struct disguise *disguise, enum identifier kind,
			   const char *value);

#endif
