/* SPDX-License-Identifier: GPL-2.0 */
/* One line of a kernel log, in any of the forms that logs are kept in. */
#ifndef NVL_HEALTH_LOGLINE_H
#define NVL_HEALTH_LOGLINE_H

#include "health/xid.h"

#define NVL_STAMP_SIZE 48

/* For times that give no year or no zone. */
struct nvl_log_clock {
	s64 now_ms;
	s64 utc_offset_ms;
};

enum nvl_log_time {
	NVL_LOG_NO_TIME,
	NVL_LOG_UPTIME,
	NVL_LOG_WALL,
};

struct nvl_log_line {
	char host[NVL_TEXT_SIZE]; /* "" if the line names none */
	enum nvl_log_time time;
	s64 time_ms;
	s64 uptime_ms; /* since boot, even beside a date; or NVL_UNKNOWN */
	char stamp[NVL_STAMP_SIZE]; /* the time as it was written */

	enum nvl_event_kind kind;
	char pci[32];
	char text[NVL_TEXT_SIZE];
	struct nvl_xid xid;
};

/* False unless @text holds an Xid or SXid that bears on NVLink. Quick for any other line. */
bool nvl_log_line_parse(struct nvl_log_line *line, const char *text,
			const struct nvl_log_clock *clock);

/* Whether @text could be from the kernel, or from the fabric manager, at all. */
bool nvl_log_line_plausible(const char *text);

#endif
