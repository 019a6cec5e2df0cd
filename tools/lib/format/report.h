/* SPDX-License-Identifier: GPL-2.0 */
/* A snapshot as plain text, for a pipe or a ticket. */
#ifndef NVL_FORMAT_REPORT_H
#define NVL_FORMAT_REPORT_H

#include <stdio.h>

#include "model/domain.h"
#include "model/part.h"
#include "model/saved_info.h"

void nvl_report_heading(FILE *out, const char *title);
/* Whether it is down, or went down or had errors within the window. */
bool nvl_port_in_trouble(const struct nvl_port *port);

/* The lines that say that data is simulated, replayed or saved; nothing for live data. */
void nvl_report_labels(FILE *out, const struct nvl_snapshot *snap);
/* The last of those alone. */
void nvl_report_saved(FILE *out, const struct nvl_saved_info *saved);

/* A line for each source that failed. */
void nvl_report_problems(FILE *out, const struct nvl_snapshot *snap);
/* A line for each acknowledgement in force. @domain and @part, which may be NULL, choose some. */
void nvl_report_acks(FILE *out, const struct nvl_domains *domains, const struct nvl_domain *domain,
		     const struct nvl_part *part);
/* One host of nvl_report(), after an empty line. */
void nvl_report_node(FILE *out, const struct nvl_node *node, bool all_links);

/* One indented line. */
void nvl_report_totals(FILE *out, const struct nvl_totals *totals);

/* Labels, totals, a row for each device, and one for each link in trouble or, if asked, all. */
void nvl_report(FILE *out, const struct nvl_snapshot *snap, bool all_links);

#endif
