/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A reader's [rack] name and trays describe one rack, and a reader can look at others. This finds
 * that rack among those in view, and fills in what its daemons leave unset.
 */
#ifndef NVL_SOURCE_OWN_RACK_H
#define NVL_SOURCE_OWN_RACK_H

#include "config/rack.h"
#include "discovery/candidates.h"
#include "model/domain.h"

/* Where this host is, by its own daemon. Both are "" if it has none, or is in no rack. */
struct nvl_own_place {
	char cluster_uuid[NVL_TEXT_SIZE];
	char chassis_serial[NVL_TEXT_SIZE];
};

struct nvl_own_rack {
	struct nvl_rack_settings settings;
	struct nvl_candidates listed; /* its peers lines */
	struct nvl_own_place place;
	char host_name[NVL_TEXT_SIZE];
	bool found_by_itself; /* the user named no source, so the rack in view is this host's */
	bool of_fleet; /* there may be racks that are not in view */
};

/* Free it whatever the result. */
int nvl_own_rack_load(struct nvl_own_rack *own, const struct nvl_settings *settings,
		      struct nvl_error *err);
void nvl_own_rack_follow(struct nvl_own_rack *own);
void nvl_own_rack_free(struct nvl_own_rack *own);

/* Write the settings into the hosts of the reader's rack, if that is in @snap. */
void nvl_own_rack_declare(struct nvl_own_rack *own, struct nvl_snapshot *snap);

/* For a rack that is known only by its @id, among @nr_racks. */
bool nvl_own_rack_has_id(const struct nvl_own_rack *own, const char *id, size_t nr_racks);
/* Add the settings that its daemons have not @declared, unless they call it something else. */
void nvl_own_rack_complete(const struct nvl_own_rack *own, struct nvl_declared *declared);

#endif
