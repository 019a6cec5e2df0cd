/* SPDX-License-Identifier: GPL-2.0 */
/* A snapshot cut down to one part, or to the GPUs that a user selected. */
#ifndef NVL_MODEL_NARROW_H
#define NVL_MODEL_NARROW_H

#include "model/part.h"
#include "model/selection.h"

/* Whether the place with these names, of which the last may be "", is in @part or holds it. */
bool nvl_part_overlaps(const struct nvl_part *part, const char *node, const char *device,
		       const char *port);

/* The part's host, with only the devices, links and events that overlap it. It may have no host. */
struct nvl_snapshot *nvl_snapshot_narrow(const struct nvl_snapshot *snap,
					 const struct nvl_part *part);
/* The same to be saved. It says what it holds, so that no reader of any release lets it pass. */
struct nvl_snapshot *nvl_snapshot_excerpt(const struct nvl_snapshot *snap,
					  const struct nvl_part *part);

/*
 * A snapshot of the selected GPUs, with their hosts, CPUs, switches and adapters. It is for
 * display alone: judge the whole snapshot, and find hints in the whole.
 */
struct nvl_snapshot *nvl_snapshot_select(const struct nvl_snapshot *snap,
					 const struct nvl_selection *selection);

/* An excerpt to be saved, of @part or else of @selection. NULL if both stand for everything. */
struct nvl_snapshot *nvl_snapshot_excerpt_of(const struct nvl_snapshot *snap,
					     const struct nvl_part *part,
					     const struct nvl_selection *selection);

#endif
