/* SPDX-License-Identifier: GPL-2.0 */
/* The names of the files in a history folder: HOST-20260301T120000.000Z.nvlrec */
#ifndef NVL_FORMAT_SEGMENT_H
#define NVL_FORMAT_SEGMENT_H

#include "base/util.h"

/* Free the result. */
char *nvl_segment_name(const char *host_name, s64 time_ms);
/* The length of the HOST part of such a name or path, or 0 if it is no such name. */
size_t nvl_segment_host_len(const char *name);
bool nvl_segments_same_host(const char *a, const char *b);

#endif
