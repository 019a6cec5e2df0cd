// SPDX-License-Identifier: GPL-2.0
#include "source/nvml/gaps.h"

#include <assert.h>
#include <stdlib.h>

#include "model/nvml_status.h"

#define GET_ACCESS "run as root, or as a user whose cgroup and container may use /dev/nvidia*"

static struct nvl_long_text query_name(unsigned int query)
{
#define SYMBOL(name, symbol, ...) #symbol,
	static const char *const names[NVML_NR_QUERIES - NVML_NR_FIELDS] = {
		[NVML_QUERY_FABRIC_HEALTH - NVML_NR_FIELDS] = "NVML's fabric health",
		[NVML_QUERY_C2C_RATE - NVML_NR_FIELDS] = "GPM's rate of a C2C link",
		[NVML_QUERY_NVLINK_RATE - NVML_NR_FIELDS] = "GPM's rate of an NVLink",
		[NVML_QUERY_GPM_ACTIVITY - NVML_NR_FIELDS] = "a GPM metric of activity",
		[NVML_QUERY_LAST_ERROR_KIND + 1 - NVML_NR_FIELDS] = NVML_FUNCTIONS(SYMBOL)
	};

	if (query < NVML_NR_FIELDS)
		return nvl_textf("NVML field %u", query);
	if (query >= NVML_QUERY_ERROR_KIND && query <= NVML_QUERY_LAST_ERROR_KIND)
		query = NVML_QUERY_link_errors;
	return nvl_textf("%s", names[query - NVML_NR_FIELDS]);
}

struct nvl_gap nvml_gap(unsigned int query, unsigned int ret, bool answered_before,
			struct nvml_use use)
{
	bool refused = nvml_refused(ret) && !answered_before;
	struct nvl_gap gap = { use.reading, refused ? NVL_GAP_REFUSED : NVL_GAP_FAILED,
			       use.covered };
	struct nvl_long_text name = query_name(query);

	if (ret == NVML_FROZEN)
		nvl_text_setf(gap.reason, "%s is frozen: its timestamp does not advance",
			      name.text);
	else if (ret == NV_ERROR_NO_DATA)
		nvl_text_setf(gap.reason, "%s gives no value", name.text);
	else if (nvml_refused(ret))
		nvl_text_setf(gap.reason, "no permission for %s%s; " GET_ACCESS, name.text,
			      answered_before ? " any more" : "");
	else
		nvl_text_setf(gap.reason, "%s %sgives %s", name.text, answered_before ? "now " : "",
			      nvl_nvml_status_name(ret).text);
	return gap;
}

void nvml_gaps_begin(struct nvml_gaps *gaps, enum nvml_part part)
{
	gaps->reading_now = part;
	free(gaps->parts[part].gaps);
	gaps->parts[part] = (struct nvml_gap_list){};
}

bool nvml_gaps_record(struct nvml_gaps *gaps, unsigned int query, unsigned int link,
		      unsigned int ret, struct nvml_use use)
{
	struct nvl_gap gap;
	bool before;

	assert(query < NVML_NR_QUERIES);
	before = gaps->answered[query] >> link & 1;
	gaps->answered[query] |= (u64)!ret << link;
	if (!ret || (nvml_absent(ret) && !before))
		return false;

	gap = nvml_gap(query, ret, before, use);
	nvl_gap_add(&gaps->parts[gaps->reading_now], gap.reading, gap.cause, gap.covered, "%s",
		    gap.reason);
	return true;
}

void nvml_gaps_report(const struct nvml_gaps *gaps, struct nvl_device *dev)
{
	free(dev->gaps);
	dev->gaps = NULL;
	dev->nr_gaps = 0;
	array_for_each(part, gaps->parts, NVML_NR_PARTS)
		array_for_each(gap, part->gaps, part->nr_gaps)
			nvl_gap_add(dev, gap->reading, gap->cause, gap->covered, "%s", gap->reason);
}

void nvml_gaps_clear(struct nvml_gaps *gaps)
{
	array_for_each(part, gaps->parts, NVML_NR_PARTS)
		free(part->gaps);
}
