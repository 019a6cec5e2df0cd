/* SPDX-License-Identifier: GPL-2.0 */
/* The syntax of Prometheus's text format: metrics, their series, and labels. */
#ifndef NVL_FORMAT_METRIC_PAGE_H
#define NVL_FORMAT_METRIC_PAGE_H

#include "format/buffer.h"

struct nvl_exposition {
	struct nvl_buffer out;
	bool replayed;
	/* The metric being written. Its header waits for its first series. */
	const char *name;
	const char *help; /* NULL once the header is written */
	/* The series being written. */
	size_t labels_start;
	bool simulated;
};

/* An empty or unknown label is the same as none. */
void nvl_label_add(struct nvl_buffer *out, const char *name, const char *value);
void nvl_label_add_count(struct nvl_buffer *out, const char *name, s64 value);

void nvl_metric_begin(struct nvl_exposition *page, const char *name, const char *help);
/* Add the labels to page->out between the beginning and the end. */
void nvl_series_begin(struct nvl_exposition *page, bool simulated);
void nvl_series_end(struct nvl_exposition *page, double value);
void nvl_series_end_count(struct nvl_exposition *page, u64 value);

#endif
