/* SPDX-License-Identifier: GPL-2.0 */
/* What the report and the comparison both print. */
#ifndef NVLCTL_STAT_WORDS_H
#define NVLCTL_STAT_WORDS_H

#include <stdio.h>

#include "result.h"

#define REPORT_WIDTH 80
#define SIMULATED_LABEL "SIMULATED data, not from hardware"
#define WHOSE_TRAFFIC \
	"These are the GPUs' totals, whoever caused them. Links do not count by process."

extern const char *const direction_labels[NR_DIRECTIONS];

/* Print a paragraph within REPORT_WIDTH. Its later lines are indented. */
void print_wrapped(FILE *out, const char *fmt, ...) __printf(2, 3);

/* Each is "-" if unknown. */
struct nvl_short_text percent_text(double ratio); /* "87%"; "<1%" if it rounds to 0 and is not */
struct nvl_short_text change_text(double ratio); /* "+4%" */
struct nvl_short_text count_text(double count); /* "12", "3.4e+09" */
struct nvl_short_text clock_text(double hertz); /* "1965 MHz" */
struct nvl_short_text elapsed_text(double ms); /* "0.012 s", "2:05:10" */
/* "4 GPUs on tray03", "72 GPUs on 18 hosts" */
struct nvl_long_text gpus_text(const struct result *result);
/* "exit code 3", "killed by signal 9 (Killed)", or "" for a recording */
struct nvl_long_text ending_text(const struct result *result);

#endif
