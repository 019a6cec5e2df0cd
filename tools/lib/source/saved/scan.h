/* SPDX-License-Identifier: GPL-2.0 */
/* Sorts the lines of one text by host and by output, into samples of the store. */
#ifndef NVL_SOURCE_SAVED_SCAN_H
#define NVL_SOURCE_SAVED_SCAN_H

#include "base/error.h"
#include "source/saved/store.h"

struct saved_scan;

struct saved_scan *saved_scan_new(struct saved_store *store, const struct saved_file *file);
/* @unfinished: the text ends within this line. */
void saved_scan_line(struct saved_scan *scan, char *line, bool unfinished);
/* Frees @scan. Returns whether any line was understood; @problem is empty or says what was lost. */
bool saved_scan_end(struct saved_scan *scan, struct nvl_error *problem);

#endif
