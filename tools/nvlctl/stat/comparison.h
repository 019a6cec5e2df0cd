/* SPDX-License-Identifier: GPL-2.0 */
/* Two runs side by side, as text or JSON. */
#ifndef NVLCTL_STAT_COMPARISON_H
#define NVLCTL_STAT_COMPARISON_H

#include <stdio.h>

#include "changes.h"

/* @names are those of the two runs' files. */
void comparison_print(FILE *out, const struct changes *changes, char *const names[2]);
void comparison_print_json(FILE *out, const struct changes *changes);

#endif
