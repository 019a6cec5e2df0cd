/* SPDX-License-Identifier: GPL-2.0 */
/* A snapshot cut down to one part. */
#ifndef NVL_MODEL_NARROW_H
#define NVL_MODEL_NARROW_H

#include "model/part.h"

/* Whether the place with these names, of which the last may be "", is in @part or holds it. */
bool nvl_part_overlaps(const struct nvl_part *part, const char *node, const char *device,
		       const char *port);

/* The part's host, with only the devices, links and events that overlap it. It may have no host. */
struct nvl_snapshot *nvl_snapshot_narrow(const struct nvl_snapshot *snap,
					 const struct nvl_part *part);
/* The same to be saved. It says what it holds, so that no reader of any release lets it pass. */
struct nvl_snapshot *nvl_snapshot_excerpt(const struct nvl_snapshot *snap,
					  const struct nvl_part *part);

#endif
