// SPDX-License-Identifier: GPL-2.0
#include "model/declared.h"

#include <string.h>

static int compare_votes(const void *left, const void *right)
{
	const struct nvl_name_vote *a = left, *b = right;

	return compare(b->hosts, a->hosts) ?: strcmp(a->name, b->name);
}

void nvl_declared_add(struct nvl_declared *declared, const char *name, s64 trays, s64 hosts)
{
	struct nvl_name_vote *vote, new = {};

	if (trays > 0) {
		declared->min_trays = min(declared->min_trays ?: trays, trays);
		declared->max_trays = max(declared->max_trays, trays);
	}
	if (!*name)
		return;
	nvl_text_set(new.name, name);
	vote = array_find(each, declared->names, declared->nr_names, !strcmp(each->name, new.name));
	if (!vote) {
		vote = array_add(declared->names, declared->nr_names);
		*vote = new;
	}
	vote->hosts += hosts;
	array_sort(declared->names, declared->nr_names, compare_votes);
}

void nvl_declared_clear(struct nvl_declared *declared)
{
	free(declared->names);
	*declared = (struct nvl_declared){};
}

s64 nvl_expected_hosts(const struct nvl_system *system, s64 trays)
{
	return trays > 0 ? min(trays, (s64)system->hosts) : system->hosts;
}

struct nvl_long_text nvl_declared_mismatch(const struct nvl_declared *declared,
					   const struct nvl_system *system, s64 present)
{
	s64 trays = declared->max_trays;

	if (trays && present > trays)
		return nvl_textf("has %lld trays, but [rack] trays declares %lld", present, trays);
	if (system && trays > system->hosts)
		return nvl_textf("has room for %u trays, but [rack] trays declares %lld",
				 system->hosts, trays);
	if (declared->min_trays != trays)
		return nvl_textf("has trays that disagree on [rack] trays, from %lld to %lld",
				 declared->min_trays, trays);
	if (declared->nr_names > 1)
		return nvl_textf("has trays that disagree on [rack] name");
	return (struct nvl_long_text){};
}
