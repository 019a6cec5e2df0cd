/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the message of the driver, Fabric Manager or IMEX in one line of a log. */
#ifndef NVL_LOGTEXT_LINE_H
#define NVL_LOGTEXT_LINE_H

#include "catalog/xid.h"
#include "logtext/filter.h"
#include "logtext/prefix.h"

enum nvl_log_content {
	NVL_LOG_FOREIGN, /* not from the driver or one of the services */
	NVL_LOG_ORDINARY, /* theirs, and no fault */
	NVL_LOG_MESSAGE,
	NVL_LOG_BROKEN_XID, /* an Xid or SXid whose number cannot be read */
};

struct nvl_log_line {
	char host[NVL_TEXT_SIZE]; /* "" if the line names none */
	char file[NVL_TEXT_SIZE]; /* that grep found the line in, or "" */
	enum nvl_log_time time;
	s64 time_ms;
	s64 uptime_ms; /* since boot, even beside a date; or NVL_UNKNOWN */
	char stamp[NVL_STAMP_SIZE]; /* the time as it was written */
	enum nvl_log_writer writer;
	bool quoted; /* a driver's message within another program's line, or after other words */
	bool relayed; /* an SXid as Fabric Manager reports it */
	bool cut; /* an Xid that lacks its end */
	int repeats; /* how many messages the line stands for */
	int mentioned; /* with NVL_LOG_BROKEN_XID: the number in words such as "Xid 79"; or 0 */

	enum nvl_event_kind kind;
	char pci[32]; /* "" if it names none, or the address was masked */
	char text[NVL_SENTENCE_SIZE + 8]; /* more than an event holds, so that it can mark a cut */
	struct nvl_xid xid;
};

/*
 * Fabric Manager and IMEX share the layout of their log files. @service is the kind of event that
 * such a line gives, or NVL_EVENT_UNKNOWN to go by its words. With NVL_LOG_ORDINARY, @line has the
 * kind and the text; it is whole only with NVL_LOG_MESSAGE.
 */
enum nvl_log_content nvl_log_line_read(struct nvl_log_line *line, const char *text,
				       const struct nvl_log_clock *clock,
				       enum nvl_event_kind service);

/* The same for a part of a line or of a JSON record, whose @outer prefix may be NULL. */
enum nvl_log_content nvl_log_part_read(struct nvl_log_line *line, const char *text,
				       const struct nvl_log_clock *clock,
				       enum nvl_event_kind service,
				       const struct nvl_log_prefix *outer);

/* The service that @text names, such as a unit, a program or a file; or NVL_EVENT_UNKNOWN. */
enum nvl_event_kind nvl_log_service_named(const char *text);

#endif
