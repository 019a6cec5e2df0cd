/* SPDX-License-Identifier: GPL-2.0 */
/* One name and one size for a rack, from what each of its hosts declares. */
#ifndef NVL_MODEL_DECLARED_H
#define NVL_MODEL_DECLARED_H

#include "model/system.h"

struct nvl_name_vote {
	char name[NVL_TEXT_SIZE];
	s64 hosts;
};

/* Zeroed means that nothing is declared. A host that declares nothing disagrees with nobody. */
struct nvl_declared {
	struct nvl_name_vote *names; /* the commonest first, then in alphabetical order */
	size_t nr_names;
	s64 min_trays; /* both 0 if no host declares a size */
	s64 max_trays; /* the one that counts, so that no mistake hides a missing tray */
};

/* Add what so many @hosts declare. @name may be "", and @trays NVL_UNKNOWN. */
void nvl_declared_add(struct nvl_declared *declared, const char *name, s64 trays, s64 hosts);
void nvl_declared_clear(struct nvl_declared *declared);

static inline const char *nvl_declared_name(const struct nvl_declared *declared)
{
	return declared->nr_names ? declared->names[0].name : "";
}

/* How many hosts a complete domain of @system has, if @trays are declared; 0 or less for none. */
s64 nvl_expected_hosts(const struct nvl_system *system, s64 trays);

/* What is wrong with the declarations of a rack in which @present trays answer; or "". */
struct nvl_long_text nvl_declared_mismatch(const struct nvl_declared *declared,
					   const struct nvl_system *system, s64 present);

#endif
