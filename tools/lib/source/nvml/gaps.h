/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tells a value that a GPU does not support from one that could not be read. NVML's code alone does
 * not say: "not supported" is a failure if the same query has answered before.
 */
#ifndef NVL_SOURCE_NVML_GAPS_H
#define NVL_SOURCE_NVML_GAPS_H

#include "model/snapshot.h"
#include "source/nvml/library.h"

#define NVML_NR_FIELDS (NV_FI_DEV_NVLINK_PLR_XMIT_RETRY_BLOCKS + 1)
#define NVML_FROZEN 1000 /* our own return code, for a field whose timestamp does not advance */

/* A query is a field, by its id; a function; or one of several values that a function gives. */
enum {
	NVML_QUERY_FABRIC_HEALTH = NVML_NR_FIELDS,
	NVML_QUERY_C2C_RATE,
	NVML_QUERY_NVLINK_RATE,
	NVML_QUERY_GPM_ACTIVITY, /* its "link" is an enum nvml_activity_metric */
	NVML_QUERY_ERROR_KIND, /* plus an NV_NVLINK_ERROR_* */
	NVML_QUERY_LAST_ERROR_KIND = NVML_QUERY_ERROR_KIND + NV_NVLINK_ERROR_DL_ECC_DATA,
#define NVML_QUERY_ID(name, ...) NVML_QUERY_##name,
	NVML_FUNCTIONS(NVML_QUERY_ID)
#undef NVML_QUERY_ID
	NVML_NR_QUERIES
};

/* What a value is read for. */
struct nvml_use {
	enum nvl_reading reading;
	bool covered; /* no rule needs it, or another value stands in */
};

#define NVML_USE(reading, covered) ((struct nvml_use){ NVL_READING_##reading, covered })
#define NVML_NEEDED(reading) NVML_USE(reading, false)
#define NVML_OPTIONAL(reading) NVML_USE(reading, true)

/* Each is read on its own schedule, and its gaps last until it is read again. */
enum nvml_part {
	NVML_PART_MODES,
	NVML_PART_IDENTITY,
	NVML_PART_LINKS,
	NVML_PART_FAR_ENDS,
	NVML_PART_STATUS,
	NVML_PART_TEMPERATURE,
	NVML_PART_GPM_START,
	NVML_PART_GPM,
	NVML_PART_THROTTLE_REASONS,
	NVML_PART_CLOCK,
	NVML_PART_UTILIZATION,
	NVML_PART_PCIE,
	NVML_NR_PARTS
};

struct nvml_gaps {
	u64 answered[NVML_NR_QUERIES]; /* bit n: for link n, or 0 for the whole GPU */
	enum nvml_part reading_now;
	struct nvml_gap_list {
		struct nvl_gap *gaps;
		size_t nr_gaps;
	} parts[NVML_NR_PARTS];
};

void nvml_gaps_begin(struct nvml_gaps *gaps, enum nvml_part part);
/* Record the return code of a query. True if that is a gap. */
bool nvml_gaps_record(struct nvml_gaps *gaps, unsigned int query, unsigned int link,
		      unsigned int ret, struct nvml_use use);
/* Replace the gaps of @dev. */
void nvml_gaps_report(const struct nvml_gaps *gaps, struct nvl_device *dev);
void nvml_gaps_clear(struct nvml_gaps *gaps);

/* The gap for a return code that is no success. */
struct nvl_gap nvml_gap(unsigned int query, unsigned int ret, bool answered_before,
			struct nvml_use use);

#endif
