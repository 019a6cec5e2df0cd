/* SPDX-License-Identifier: GPL-2.0 */
/* A result as text. */
#ifndef NVLCTL_STAT_REPORT_H
#define NVLCTL_STAT_REPORT_H

#include <stdio.h>

#include "result.h"

/* The totals come last, so that they stay on the screen below a rack's rows. */
void report_print(FILE *out, const struct result *result);

#endif
