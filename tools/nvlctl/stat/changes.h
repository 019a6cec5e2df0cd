/* SPDX-License-Identifier: GPL-2.0 */
/* What differs between two runs. */
#ifndef NVLCTL_STAT_CHANGES_H
#define NVLCTL_STAT_CHANGES_H

#include "result.h"

enum unit {
	UNIT_MS,
	UNIT_BYTES,
	UNIT_RATE,
	UNIT_RATIO,
	UNIT_COUNT,
	UNIT_HERTZ,
};

struct change {
	char figure[64]; /* in JSON: "c2c.mean_rx_bytes_per_sec" */
	char label[64]; /* "C2C RX mean" */
	const struct gpu_result *gpu; /* of the second run; NULL for a figure of the whole run */
	enum unit unit;
	double before;
	double after;
	bool inexact; /* one of the two is a lower bound */
	/* From 0 to 1: the difference, against the larger of the two and of what would matter. */
	double weight;
	int topic; /* figures that share one say much the same, such as TX and RX */
};

struct changes {
	const struct result *before;
	const struct result *after;
	bool per_gpu; /* the runs differ in size, so bytes and rates are divided by their GPUs */
	bool same_gpus;
	struct change *list; /* every figure that either run has, in the order of the table */
	size_t count;
	const struct change **leading; /* the notable ones, greatest first, one for each topic */
	size_t nr_leading;
};

void changes_find(struct changes *changes, const struct result *before, const struct result *after);
void changes_free(struct changes *changes);

#endif
