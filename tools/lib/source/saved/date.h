/* SPDX-License-Identifier: GPL-2.0 */
/* A line that date(1) printed, in English or as ISO 8601, and nvidia-smi's timestamp. */
#ifndef NVL_SOURCE_SAVED_DATE_H
#define NVL_SOURCE_SAVED_DATE_H

#include "base/util.h"

struct saved_date {
	s64 local_ms; /* as written, counted as if it were UTC */
	bool has_zone;
	s64 utc_offset_ms;
};

/* False unless the whole of @text is a date with a time. */
bool saved_date_parse(const char *text, struct saved_date *date);
/* "UTC", "CEST", "+0200" or "-03". False for a name that we do not know, or that is ambiguous. */
bool saved_zone_parse(const char *word, s64 *utc_offset_ms);
/* The end of the year that a date in any language names, or NVL_UNKNOWN. */
s64 saved_date_year_end(const char *text);

#endif
