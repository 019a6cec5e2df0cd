// SPDX-License-Identifier: GPL-2.0
#include "format/segment.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "format/recording.h"

#define TAIL_SHAPE "-00000000T000000.000Z" NVL_RECORDING_SUFFIX

char *nvl_segment_name(const char *host_name, s64 time_ms)
{
	time_t seconds = time_ms / MSEC_PER_SEC;
	char stamp[32], host[128];
	struct tm utc;

	nvl_text_set(host, host_name);
	/* A name from outside must not become a path, an option or a hidden file. */
	for (char *letter = host; *letter; letter++)
		if (!isalnum((u8)*letter) && (letter == host || !strchr(".-", *letter)))
			*letter = '_';
	strftime(stamp, sizeof(stamp), "%Y%m%dT%H%M%S", gmtime_r(&seconds, &utc));
	return xasprintf("%s-%s.%03lldZ" NVL_RECORDING_SUFFIX, host, stamp, time_ms % MSEC_PER_SEC);
}

size_t nvl_segment_host_len(const char *name)
{
	size_t len = strlen(name), tail_len = strlen(TAIL_SHAPE);

	if (len <= tail_len)
		return 0;
	for (size_t i = 0; i < tail_len; i++) {
		u8 letter = name[len - tail_len + i];

		if (TAIL_SHAPE[i] == '0' ? !isdigit(letter) : letter != (u8)TAIL_SHAPE[i])
			return 0;
	}
	return len - tail_len;
}

bool nvl_segments_same_host(const char *a, const char *b)
{
	size_t len = nvl_segment_host_len(a);

	return len && len == nvl_segment_host_len(b) && !strncmp(a, b, len);
}
